/* For the stand-ins, under Wine. */
#include <windows.h>

enum { PROT_NONE, PROT_READ, PROT_WRITE };

#define MAP_FAILED NULL
#define PAGE_RIGHTS(rights) ((rights) == PROT_NONE ? PAGE_NOACCESS : PAGE_READWRITE)
#define mmap(address, bytes, rights, ...) \
    VirtualAlloc(address, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_RIGHTS(rights))
#define munmap(address, bytes) VirtualFree(address, 0, MEM_RELEASE)

static inline int mprotect(void *address, size_t bytes, int rights) {
    return !VirtualProtect(address, bytes, PAGE_RIGHTS(rights), &(DWORD){0});
}
