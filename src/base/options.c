#include "base/options.h"

#include "base/error.h"

#include <string.h>

/* No struct will grow past this, so a larger size is an uninitialised one. */
enum { LARGEST_STRUCT = 4096 };

static berth_status stated_size(const void *theirs, const char *name, size_t *size,
                                berth_error *error) {
    memcpy(size, theirs, sizeof *size);
    if (*size <= sizeof *size || *size > LARGEST_STRUCT) {
        return brt_fail(error, BERTH_WRONG_SIZE, "%s.size is %zu: set it to sizeof(%s)", name,
                        *size, name);
    }
    return BERTH_OK;
}

berth_status brt_import_struct(void *ours, size_t bytes, const void *theirs, const char *name,
                               berth_error *error) {
    memset(ours, 0, bytes);
    if (theirs) {
        size_t size;
        berth_status status = stated_size(theirs, name, &size, error);
        if (status) {
            return status;
        }
        for (size_t i = bytes; i < size; i++) {
            if (((const char *)theirs)[i]) {
                return brt_fail(error, BERTH_UNSUPPORTED,
                                "%s sets a field that Berth %s does not know", name, BERTH_VERSION);
            }
        }
        memcpy(ours, theirs, size < bytes ? size : bytes);
    }
    memcpy(ours, &bytes, sizeof bytes);
    return BERTH_OK;
}

berth_status brt_export_struct(void *theirs, const void *ours, size_t bytes, const char *name,
                               berth_error *error) {
    if (!theirs) {
        return brt_fail(error, BERTH_NULL_POINTER, "the %s to fill is NULL", name);
    }
    size_t size;
    berth_status status = stated_size(theirs, name, &size, error);
    if (!status) {
        memset(theirs, 0, size);
        memcpy(theirs, ours, size < bytes ? size : bytes);
        memcpy(theirs, &size, sizeof size);
    }
    return status;
}
