/* For the stand-ins, under Wine. */
#include <windows.h>

#define dlopen(path, flags) (void *)LoadLibraryA(path)
#define dlsym(library, name) (void *)GetProcAddress((HMODULE)(library), name)
#define dlclose(library) ((void)(library), 0)
