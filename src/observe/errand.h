/* One request to a berth-probe child, for work that may abort, crash or hang. */
#ifndef BERTH_OBSERVE_ERRAND_H
#define BERTH_OBSERVE_ERRAND_H

#include <berth/berth.h>

typedef struct {
    const char *subject; /* what a message blames, such as "HIP" */
    const char *command; /* see probe/serve.c */
    int file;            /* the child's standard input, or -1 */
    int timeouts;        /* it may take this many times as long as a discovery */
} brt_errand;

/* No part of the API. It is exported under a symbol version of this release alone, so the loader
 * refuses a libberth-sparse of another. */
BERTH_API berth_status berth_private_errand(const brt_errand *errand, berth_error *error);

#endif
