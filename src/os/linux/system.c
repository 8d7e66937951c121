#include "os/system.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

char **brt_begin_program(int *argc, char **argv) {
    (void)argc;
    /* A write that fails is then an error like any other. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return argv;
}

bool brt_is_absolute(const char *path) {
    return path[0] == '/';
}

const char *brt_module_of(const void *address, char buffer[PATH_MAX]) {
    Dl_info module;
    if (address) {
        return dladdr(address, &module) && module.dli_fname ? module.dli_fname : "";
    }
    const ssize_t length = readlink("/proc/self/exe", buffer, PATH_MAX - 1);
    buffer[length > 0 ? length : 0] = '\0';
    return buffer;
}

/* This name holds even once the file is replaced. */
const char *brt_own_program(char buffer[PATH_MAX]) {
    (void)buffer;
    return "/proc/self/exe";
}

bool brt_cache_folder(char path[PATH_MAX]) {
    const char *cache = secure_getenv("XDG_CACHE_HOME");
    const bool is_set = cache && brt_is_absolute(cache);
    const char *base = is_set ? cache : secure_getenv("HOME");
    return base && snprintf(path, PATH_MAX, "%s%s", base, is_set ? "" : "/.cache") < PATH_MAX;
}

void brt_host_name(char *name, size_t bytes) {
    struct utsname system = {0};
    uname(&system);
    snprintf(name, bytes, "%.*s", (int)strcspn(system.nodename, "."), system.nodename);
}

bool brt_is_privileged(void) {
    return getauxval(AT_SECURE) != 0;
}

bool brt_has_wddm(void) {
    return access("/dev/dxg", F_OK) == 0;
}

/* /proc's time is the boot's. */
uint64_t brt_driver_stamp(void) {
    static const char *const paths[] = {"/proc", "/etc/ld.so.cache", "/etc/OpenCL/vendors"};
    uint64_t stamp = getuid();
    for (size_t i = 0; i < BRT_LENGTH(paths); i++) {
        struct stat file;
        stamp = stamp * 1000003 + (stat(paths[i], &file) == 0 ? (uint64_t)file.st_mtime : 0);
    }
    return stamp;
}

void brt_prefer_huge_pages(void *start, size_t bytes) {
    const size_t into_page = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)start - into_page, bytes + into_page, MADV_HUGEPAGE);
}

void brt_discard_pages(void *start, size_t bytes) {
    madvise(start, bytes, MADV_DONTNEED);
}
