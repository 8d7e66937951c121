#include "os/library.h"

#include "base/error.h"
#include "base/words.h"
#include "os/system.h"
#include "os/windows/wide.h"

#include <pthread.h>

#define ABSENT ": there is no such file"

/* As on Linux, $ORIGIN is the folder of the file that holds this code. */
static bool locate(const char *soname, wchar_t wide[PATH_MAX]) {
    char folder[PATH_MAX] = "";
    char path[PATH_MAX];
    const char *own = brt_after(soname, "$ORIGIN/");
    if (brt_is_absolute(soname)) {
        return brt_widen_path(soname, wide);
    }
    if (own && *brt_module_of(ABSENT, folder)) {
        *strrchr(folder, '/') = '\0';
    } else if (!strpbrk(soname, BRT_SLASHES) && GetSystemDirectoryW(wide, PATH_MAX)) {
        brt_narrow_path(wide, folder);
    }
    return *folder && snprintf(path, PATH_MAX, "%s/%s", folder, own ? own : soname) < PATH_MAX &&
           brt_widen_path(path, wide);
}

/* A bare name is looked for in the system's folder alone, and what a library needs only there and
 * beside it. The working directory and PATH are never searched. */
static void *load(const char *soname, berth_error *error) {
    wchar_t path[PATH_MAX];
    if (!locate(soname, path) || GetFileAttributesW(path) == INVALID_FILE_ATTRIBUTES) {
        brt_describe(error, BERTH_MISSING_LIBRARY, "%s" ABSENT, soname);
        return NULL;
    }
    DWORD mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
    HMODULE library =
        LoadLibraryExW(path, NULL, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32);
    const DWORD cause = GetLastError();
    SetThreadErrorMode(mode, NULL);
    if (!library) {
        brt_describe(error, BERTH_MISSING_LIBRARY, "%s: %s (error %lu)", soname,
                     cause == ERROR_MOD_NOT_FOUND     ? "a DLL that it needs is missing"
                     : cause == ERROR_PROC_NOT_FOUND  ? "a DLL that it needs is too old"
                     : cause == ERROR_DLL_INIT_FAILED ? "it fails as it starts"
                                                      : "Windows cannot load it",
                     cause);
    }
    return library;
}

berth_status brt_library_open(const char *const *sonames, void **library, berth_error *error) {
    berth_error first = {.status = BERTH_MISSING_LIBRARY};
    for (const char *const *soname = sonames; *soname; soname++) {
        *library = load(*soname, soname == sonames ? &first : NULL);
        if (*library) {
            return BERTH_OK;
        }
    }
    return brt_fail(error, BERTH_MISSING_LIBRARY, "%s", first.message);
}

bool brt_is_absent(const char *soname, const berth_error *error) {
    return brt_after(brt_after(error->message, soname), ABSENT) != NULL;
}

bool brt_library_path(void *library, const char *name, char path[PATH_MAX]) {
    return GetProcAddress(library, name) && *brt_module_of(library, path);
}

static atomic_ullong loads; /* 0 unless the loader reports them */

static void CALLBACK count_load(ULONG reason, const void *library, void *context) {
    (void)reason, (void)library, (void)context;
    loads++;
}

static void watch_loads(void) {
    LONG(NTAPI * subscribe)(ULONG, __typeof__(count_load) *, void *, void **);
    void *subscription;
    brt_stay_loaded();
    loads =
        !brt_library_bind(GetModuleHandleW(L"ntdll.dll"),
                          (const char *[]){"LdrRegisterDllNotification", NULL}, &subscribe, NULL) &&
        !subscribe(0, count_load, NULL, &subscription);
}

void *brt_library_if_loaded(const char *const *sonames, atomic_ullong *loads_when_absent) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_loads);
    const unsigned long long seen = loads;
    if (seen && seen == *loads_when_absent) {
        return NULL;
    }
    for (HMODULE library; *sonames; sonames++) {
        if (GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_PIN, *sonames, &library)) {
            return library;
        }
    }
    *loads_when_absent = seen;
    return NULL;
}

berth_status brt_library_bind(void *library, const char *const *names, void *functions,
                              berth_error *error) {
    berth_status status = BERTH_OK;
    for (size_t i = 0; names[i]; i++) {
        FARPROC function = GetProcAddress(library, names[i]);
        if (!function && !status) {
            char path[PATH_MAX];
            status = brt_fail(error, BERTH_MISSING_LIBRARY, "%s: it has no %s",
                              brt_module_of(library, path), names[i]);
        }
        memcpy((char *)functions + i * sizeof function, &function, sizeof function);
    }
    return status;
}
