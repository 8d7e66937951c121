#include "base/library.h"

#include "base/error.h"

#include <dlfcn.h>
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
