#include "os/throttle.h"

#include <math.h>
#include <stdbool.h>

/* Enough to forgive a rare preemption, but not a run of them. */
static const double FIRST_CREDIT_MS = 2;
static const double MOST_CREDIT_MS = 20;
/* A job of many time slices gains from threads even on shared cores. */
static const double LONG_JOB_MS = 100;
/* Time alone for each unit of time that threads lost. */
static const double REST = 8;

brt_throttle brt_throttle_of(int threads, double estimated_alone_ms) {
    return (brt_throttle){threads, estimated_alone_ms, FIRST_CREDIT_MS};
}

int brt_throttle_threads(const brt_throttle *throttle) {
    return throttle->credit_ms < 0 ? 1 : throttle->threads;
}

void brt_throttle_record(brt_throttle *throttle, double units, double ms) {
    bool rested = throttle->credit_ms < 0;
    double alone_ms = throttle->alone_ms * units;
    if (rested) {
        throttle->alone_ms = ms / units;
        throttle->credit_ms += ms / REST;
    } else if (alone_ms < LONG_JOB_MS) {
        throttle->credit_ms =
            fmax(-MOST_CREDIT_MS, fmin(throttle->credit_ms + alone_ms - ms, MOST_CREDIT_MS));
    }
}
