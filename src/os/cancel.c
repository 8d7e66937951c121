#include "os/cancel.h"

#include "base/error.h"
#include "os/clock.h"

/* Its address also identifies the thread. */
static _Thread_local brt_phase *current;

void brt_begin_phase(brt_phase *phase, const char *name, brt_progress progress) {
    *phase = (brt_phase){name, progress, .next_report_ms = brt_now_ms() + BRT_MS_BETWEEN_REPORTS,
                         .owner = &current, .outer = current};
    current = phase;
}

berth_status brt_end_phase(const brt_phase *phase, berth_status status, berth_error *error) {
    status = phase->is_cancelled ? brt_stopped(error, phase->name) : status;
    current = phase->outer;
    return status;
}

brt_phase *brt_swap_phase(brt_phase *phase) {
    brt_phase *before = current;
    current = phase;
    return before;
}

brt_phase *brt_current_phase(void) {
    return current;
}

bool brt_reports_here(void) {
    return current && current->progress.report && current->owner == &current &&
           !current->is_cancelled;
}

/* The user's function may call another solver, which is no part of this phase. */
void brt_advance_phase(double done) {
    if (brt_reports_here()) {
        brt_phase *phase = brt_swap_phase(NULL);
        phase->done = done;
        phase->is_cancelled =
            phase->progress.report(phase->name, done, phase->progress.context) != 0;
        phase->next_report_ms = brt_now_ms() + BRT_MS_BETWEEN_REPORTS;
        current = phase;
    }
}

bool brt_is_cancelled(void) {
    if (brt_reports_here() && brt_now_ms() >= current->next_report_ms) {
        brt_advance_phase(current->done);
    }
    return current && current->is_cancelled;
}

berth_status brt_stopped(berth_error *error, const char *what) {
    return current && current->is_cancelled
               ? brt_fail(error, BERTH_CANCELLED, "cancelled during the %s phase", current->name)
               : brt_no_memory(error, what);
}
