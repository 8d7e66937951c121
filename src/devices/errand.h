/* One request to a berth-probe child, for work that may abort, crash or hang. */
#ifndef BERTH_DEVICES_ERRAND_H
#define BERTH_DEVICES_ERRAND_H

#include <berth/berth.h>

typedef struct {
    const char *subject; /* what a message blames, such as "HIP" */
    const char *command; /* see probe/serve.c */
    int file;            /* the child's standard input, or -1 */
    int timeouts;        /* it may take this many times as long as a discovery */
} brt_errand;

/* Exported for libberth-sparse of the same release, and no part of the API. */
BERTH_API berth_status berth_private_errand(const brt_errand *errand, berth_error *error);

#endif
