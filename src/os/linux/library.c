#include "os/library.h"

#include "base/error.h"
#include "base/words.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

berth_status brt_library_open(const char *const *sonames, void **library, berth_error *error) {
    berth_error first = {.status = BERTH_MISSING_LIBRARY};
    for (const char *const *soname = sonames; *soname; soname++) {
        *library = dlopen(*soname, RTLD_NOW | RTLD_LOCAL);
        if (*library) {
            return BERTH_OK;
        }
        if (soname == sonames) {
            brt_describe(&first, BERTH_MISSING_LIBRARY, "%s", dlerror());
        }
    }
    return brt_fail(error, BERTH_MISSING_LIBRARY, "%s", first.message);
}

bool brt_is_absent(const char *soname, const berth_error *error) {
    return brt_after(error->message, soname) &&
           strstr(error->message, "cannot open shared object file");
}

bool brt_library_path(void *library, const char *name, char path[PATH_MAX]) {
    Dl_info found;
    return dladdr(dlsym(library, name), &found) && realpath(found.dli_fname, path);
}

static int read_load_count(struct dl_phdr_info *object, size_t size, void *count) {
    (void)size;
    *(unsigned long long *)count = object->dlpi_adds;
    return 1;
}

/* The loader's lock on its list would stay held in a forked child, so a fork waits for this one. */
static pthread_mutex_t reading_list = PTHREAD_MUTEX_INITIALIZER;

static void begin_reading(void) {
    pthread_mutex_lock(&reading_list);
}

static void end_reading(void) {
    pthread_mutex_unlock(&reading_list);
}

static void watch_for_forks(void) {
    pthread_atfork(begin_reading, end_reading, end_reading);
}

void *brt_library_if_loaded(const char *const *sonames, atomic_ullong *loads_when_absent) {
    unsigned long long loads = 0;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    begin_reading();
    dl_iterate_phdr(read_load_count, &loads);
    end_reading();
    if (loads == *loads_when_absent) {
        return NULL;
    }
    for (; *sonames; sonames++) {
        void *library = dlopen(*sonames, RTLD_LAZY | RTLD_NOLOAD);
        if (library) {
            return library;
        }
    }
    *loads_when_absent = loads;
    return NULL;
}

berth_status brt_library_bind(void *library, const char *const *names, void *functions,
                              berth_error *error) {
    berth_status status = BERTH_OK;
    for (size_t i = 0; names[i]; i++) {
        void *function = dlsym(library, names[i]);
        if (!function && !status) {
            status = brt_fail(error, BERTH_MISSING_LIBRARY, "%s", dlerror());
        }
        memcpy((char *)functions + i * sizeof function, &function, sizeof function);
    }
    return status;
}
