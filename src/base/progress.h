#ifndef BERTH_BASE_PROGRESS_H
#define BERTH_BASE_PROGRESS_H

#include "base/error.h"

#include <berth/sparse.h>

typedef struct {
    berth_progress *report; /* may be NULL */
    void *context;
} brt_progress;

/* Call it only on the thread that entered the library. */
static inline berth_status brt_report(const brt_progress *progress, const char *phase, double done,
                                      berth_error *error) {
    if (progress->report && progress->report(phase, done, progress->context)) {
        return brt_fail(error, BERTH_CANCELLED, "cancelled during the %s phase", phase);
    }
    return BERTH_OK;
}

#endif
