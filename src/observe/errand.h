/* One request to a berth-probe child, for work that may abort, crash or hang. */
#ifndef BERTH_OBSERVE_ERRAND_H
#define BERTH_OBSERVE_ERRAND_H

#include "observe/protocol.h"

#include <berth/berth.h>

#include <stdbool.h>

typedef struct {
    const char *subject; /* what a message blames, such as "HIP" */
    const char *command; /* see probe/serve.c */
    int file;            /* the child's standard input, or -1 */
    int timeouts;        /* once it has started up, it may take so many times a discovery's time */
    char *answer;        /* NULL, or BRT_LINE_BYTES for the line of that name */
} brt_errand;

/* No part of the API. It is exported under a symbol version of this release alone, so the loader
 * refuses a libberth-sparse of another. */
BERTH_API berth_status berth_private_errand(const brt_errand *errand, berth_error *error);

/* The solver's part of a probe. It reports its stages, and is false for a request that it does not
 * know. */
typedef bool brt_solver_service(const char *request, void (*stage)(const char *name),
                                char answer[BRT_LINE_BYTES]);

BERTH_API void berth_private_offer_solver(brt_solver_service *service);

/* NULL in a program without the solver. */
brt_solver_service *brt_offered_solver(void);

#endif
