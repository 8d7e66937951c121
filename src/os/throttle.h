/* The thread throttle: how many threads a repeated job gets. Where other programs hold the cores,
 * a task that loses its core holds up the rest for a whole time slice, and a short job is quicker
 * alone. So threads must keep earning their place. No result depends on the choice. */
#ifndef BERTH_OS_THROTTLE_H
#define BERTH_OS_THROTTLE_H

typedef struct {
    int threads;      /* the most */
    double alone_ms;  /* for one unit of work: an estimate, until it has run alone */
    double credit_ms; /* what threads have saved of late; while it is negative they rest */
} brt_throttle;

brt_throttle brt_throttle_of(int threads, double estimated_alone_ms);

int brt_throttle_threads(const brt_throttle *throttle);

/* Records that `units` of work took `ms` on brt_throttle_threads threads. */
void brt_throttle_record(brt_throttle *throttle, double units, double ms);

#endif
