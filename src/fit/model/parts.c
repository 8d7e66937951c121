/* Split models: PREFIX-00001-of-0000N.gguf has the keys, and each part has its own tensors. */
#include "base/error.h"
#include "fit/model/gguf.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define PART_SUFFIX "-%05d-of-%05d.gguf"

berth_status brt_gguf_read_parts(const char *path, brt_opener *remote, brt_gguf *gguf,
                                 berth_error *error) {
    berth_status status = brt_gguf_read(path, remote, gguf, error);
    int64_t parts = brt_gguf_integer(gguf, "split.count", 1);
    if (status || parts <= 1) {
        return status;
    }
    if (parts > BRT_MOST_PARTS) {
        return brt_fail(error, BERTH_BAD_FILE, "%s: %" PRId64 " parts are past the limit of %d",
                        path, parts, BRT_MOST_PARTS);
    }
    char suffix[32];
    const char *query = strchrnul(path, brt_is_url(path) ? '?' : '\0');
    int prefix = (int)(query - path) - snprintf(suffix, sizeof suffix, PART_SUFFIX, 1, (int)parts);
    if (brt_gguf_integer(gguf, "split.no", 0) != 0) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s is a later part of a split model; name the one that ends in %s", path,
                        suffix);
    }
    if (prefix < 0 || strncmp(path + prefix, suffix, strlen(suffix)) != 0) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s is the first of %" PRId64 " parts, so its name must end in %s", path,
                        parts, suffix);
    }
    for (int part = 2; part <= parts && !status; part++) {
        char next[PATH_MAX];
        snprintf(next, sizeof next, "%.*s" PART_SUFFIX "%s", prefix, path, part, (int)parts, query);
        status = brt_gguf_read(next, remote, gguf, error);
    }
    int64_t expected = brt_gguf_integer(gguf, "split.tensors.count", gguf->tensor_count);
    if (!status && expected != gguf->tensor_count) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s: the parts hold %d tensors, and split.tensors.count is %" PRId64
                        "; they are not parts of one model",
                        path, gguf->tensor_count, expected);
    }
    return status;
}
