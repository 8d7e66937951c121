#include "sparse/factor/cpu/crew.h"

#include <math.h>
#include <stdbool.h>

/* Enough to forgive a rare preemption, but not a run of them. */
static const double FIRST_CREDIT_MS = 2;
static const double MOST_CREDIT_MS = 20;
/* A job of many time slices gains from threads even on shared cores. */
static const double LONG_JOB_MS = 100;
/* Time alone for each unit of time that threads lost. */
static const double REST = 8;

brt_crew brt_crew_of(int threads, double estimated_alone_ms) {
    return (brt_crew){threads, estimated_alone_ms, FIRST_CREDIT_MS};
}

int brt_crew_size(const brt_crew *crew) {
    return crew->credit_ms < 0 ? 1 : crew->threads;
}

void brt_crew_record(brt_crew *crew, double units, double ms) {
    bool rested = crew->credit_ms < 0;
    double alone_ms = crew->alone_ms * units;
    if (rested) {
        crew->alone_ms = ms / units;
        crew->credit_ms += ms / REST;
    } else if (alone_ms < LONG_JOB_MS) {
        crew->credit_ms =
            fmax(-MOST_CREDIT_MS, fmin(crew->credit_ms + alone_ms - ms, MOST_CREDIT_MS));
    }
}
