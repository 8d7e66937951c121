/* Where a header's bytes come from: a file, or whatever the caller opens for a URL. */
#ifndef BERTH_FIT_MODEL_SOURCE_H
#define BERTH_FIT_MODEL_SOURCE_H

#include <berth/berth.h>

#include <stdbool.h>
#include <stdint.h>

typedef struct brt_source {
    const char *name;
    int64_t size;
    void *context;
    /* Gives all `count` bytes, which lie within `size`. */
    berth_status (*read)(struct brt_source *source, int64_t at, void *bytes, int64_t count,
                         berth_error *error);
    void (*close)(struct brt_source *source);
} brt_source;

/* Fills in all but the name. After a failure there is nothing to close. */
typedef berth_status brt_opener(brt_source *source, berth_error *error);

bool brt_is_url(const char *name);

/* `remote` opens URLs, and may be NULL. */
berth_status brt_open_source(const char *name, brt_opener *remote, brt_source *source,
                             berth_error *error);

#endif
