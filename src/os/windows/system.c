#include "os/system.h"

#include "os/windows/wide.h"

#include <ctype.h>

/* The C runtime's own parser of the command line, which its headers leave out. */
int __wgetmainargs(int *argc, wchar_t ***argv, wchar_t ***settings, int expands, int *mode);

static void allow_escapes(int stream) {
    HANDLE console = brt_handle(_get_osfhandle(stream));
    DWORD mode;
    if (GetConsoleMode(console, &mode)) {
        SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
}

char **brt_begin_program(int *argc, char **argv) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        _setmode(stream, O_BINARY);
    }
    allow_escapes(STDOUT_FILENO);
    allow_escapes(STDERR_FILENO);
    wchar_t **wide;
    wchar_t **settings;
    int count;
    __wgetmainargs(&count, &wide, &settings, false, &(int){0});
    size_t bytes = 0;
    for (int i = 0; i < count; i++) {
        bytes += 3 * wcslen(wide[i]) + 1;
    }
    char **arguments = calloc(1, (size_t)(count + 1) * sizeof(char *) + bytes);
    if (!arguments) {
        return argv;
    }
    char *text = (char *)(arguments + count + 1);
    for (int i = 0; i < count; i++, text += strlen(text) + 1) {
        arguments[i] = text;
        brt_narrow(wide[i], text, 3 * wcslen(wide[i]) + 1);
    }
    *argc = count;
    return arguments;
}

static bool is_slash(char character) {
    return character == '/' || character == '\\';
}

bool brt_is_absolute(const char *path) {
    return (isalpha((unsigned char)path[0]) && path[1] == ':' && is_slash(path[2])) ||
           (is_slash(path[0]) && is_slash(path[1]));
}

const char *brt_module_of(const void *address, char buffer[PATH_MAX]) {
    const DWORD flags =
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    HMODULE module = NULL;
    wchar_t wide[PATH_MAX];
    return (!address || GetModuleHandleExW(flags, address, &module)) &&
                   GetModuleFileNameW(module, wide, PATH_MAX) && brt_narrow_path(wide, buffer)
               ? buffer
               : "";
}

const char *brt_own_program(char buffer[PATH_MAX]) {
    return brt_module_of(NULL, buffer);
}

bool brt_cache_folder(char path[PATH_MAX]) {
    const char *folder = getenv("LOCALAPPDATA");
    return folder && brt_is_absolute(folder) && snprintf(path, PATH_MAX, "%s", folder) < PATH_MAX;
}

void brt_host_name(char *name, size_t bytes) {
    wchar_t wide[MAX_COMPUTERNAME_LENGTH + 1] = L"";
    GetComputerNameW(wide, &(DWORD){MAX_COMPUTERNAME_LENGTH + 1});
    brt_narrow(wide, name, bytes);
}

bool brt_is_privileged(void) {
    return false;
}

bool brt_has_wddm(void) {
    return true;
}

/* Installing a driver writes to its store. The boot's time is known only to a few milliseconds. */
uint64_t brt_driver_stamp(void) {
    wchar_t wide[MAX_PATH] = L"";
    char path[PATH_MAX];
    struct stat store = {0};
    GetSystemDirectoryW(wide, MAX_PATH);
    brt_narrow_path(wide, path);
    stpcpy(strchr(path, '\0'), "/DriverStore/FileRepository");
    stat(path, &store);
    const uint64_t boot_hour = ((uint64_t)time(NULL) - GetTickCount64() / 1000) / 3600;
    return boot_hour << 32 ^ (uint64_t)store.st_mtime;
}

/* Windows's large pages need a privilege. */
void brt_prefer_huge_pages(void *start, size_t bytes) {
    (void)start, (void)bytes;
}

void brt_discard_pages(void *start, size_t bytes) {
    VirtualAlloc(start, bytes, MEM_RESET, PAGE_READWRITE);
}
