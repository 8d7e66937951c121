/* Cancelling long work from deep inside it.
 *
 * A thread begins a phase, and the pool hands it on to the tasks that the thread starts. Their long
 * loops ask whether it is cancelled, and if so stop and leave their results unfinished. Only the
 * thread that began the phase calls the user's function, which it also does while it waits. */
#ifndef BERTH_OS_CANCEL_H
#define BERTH_OS_CANCEL_H

#include "base/progress.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { BRT_MS_BETWEEN_REPORTS = 25 };

typedef struct brt_phase {
    const char *name;
    brt_progress progress;

    double done;
    double next_report_ms;
    const void *owner;
    struct brt_phase *outer;
    atomic_bool is_cancelled;
} brt_phase;

void brt_begin_phase(brt_phase *phase, const char *name, brt_progress progress);

/* Passes on the work's status, but fails work that ended without seeing that it was cancelled. */
berth_status brt_end_phase(const brt_phase *phase, berth_status status, berth_error *error);

/* Sets this thread's phase, and returns the one that it had. Either may be NULL. */
brt_phase *brt_swap_phase(brt_phase *phase);
brt_phase *brt_current_phase(void);

/* Whether this thread has a function to report to. */
bool brt_reports_here(void);

/* Reports at once, on the thread that began the phase. */
void brt_advance_phase(double done);

/* Once true it stays so, on every thread of the phase. Outside a phase it is false. */
bool brt_is_cancelled(void);

/* The same for a loop, which asks only once in many steps. */
static inline bool brt_is_cancelled_at(int64_t step) {
    return __builtin_expect((step & 1023) == 1023, 0) && brt_is_cancelled();
}

/* The failure of work that stops only if it is cancelled or lacks memory for `what`. */
berth_status brt_stopped(berth_error *error, const char *what);

#endif
