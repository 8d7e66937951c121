/* Room for blocks of right-hand sides that the options did not announce. It is added beside the
 * plan, so the factor stays as it is, and a solve can always do without it. */
#include "sparse/driver/steps.h"

#include "base/numbers.h"
#include "sparse/driver/placement/budget.h"

/* A narrower block gains too little to repay its memory and a GPU's further kernels. */
enum { FEWEST_COLUMNS = 4 };

static berth_status set_width(berth_solver *solver, int columns, berth_error *error) {
    brt_system *s = &solver->system;
    brt_factor *f = &solver->factor;
    berth_status status;
    if ((status = brt_arena_widen(&s->queue.memory, columns, error)) ||
        (status = brt_arena_widen(&s->on_host, columns, error)) ||
        (status = brt_arena_widen(&f->memory, columns, error)) ||
        (status = f->ops->widen(f->self, columns, error))) {
        return status;
    }
    s->columns = columns;
    return BERTH_OK;
}

static void record_needs(brt_factor *f, brt_needs widening) {
    f->needs.host_bytes += widening.host_bytes - f->widening.host_bytes;
    f->needs.device_bytes += widening.device_bytes - f->widening.device_bytes;
    f->widening = widening;
}

void brt_drop_widening(berth_solver *solver) {
    if (solver->factor.widest_tried) {
        (void)set_width(solver, 1, NULL); /* it only frees */
        record_needs(&solver->factor, (brt_needs){0});
    }
}

static brt_needs needs_for(const berth_solver *solver, int columns) {
    const brt_factor *f = &solver->factor;
    brt_needs more = {0};
    brt_add_wide_needs(&more, &solver->system.queue.memory, columns);
    brt_add_wide_needs(&more, &solver->system.on_host, columns);
    brt_add_wide_needs(&more, &f->memory, columns);
    f->ops->add_wide_needs(f->self, columns, &more);
    return more;
}

/* It leaves the caller at least half of the host's free memory. */
static bool fits(const berth_solver *solver, brt_needs more) {
    const int64_t held = solver->factor.needs.device_bytes;
    brt_budget budget;
    more.host_bytes *= 2;
    return !brt_read_budget(&solver->place, held, &budget, NULL) &&
           (!budget.limit_bytes || held + more.device_bytes <= budget.limit_bytes) &&
           !brt_check_budget(&solver->place, &budget, &more, NULL);
}

void brt_widen(berth_solver *solver, int64_t count) {
    brt_factor *f = &solver->factor;
    const int wanted = (int)brt_min(count, brt_most_columns(solver));
    if (solver->options.right_hand_sides || wanted < FEWEST_COLUMNS || wanted <= f->widest_tried ||
        !f->ops->widen || solver->is_in_graph) {
        return;
    }
    f->widest_tried = wanted;
    brt_drop_widening(solver);
    for (int columns = wanted; columns >= FEWEST_COLUMNS; columns /= 2) {
        const brt_needs more = needs_for(solver, columns);
        berth_error cause;
        if (fits(solver, more) && !set_width(solver, columns, &cause)) {
            record_needs(f, more);
            break;
        }
        brt_drop_widening(solver);
    }
    brt_log(BERTH_LOG_DETAIL, "solve: blocks of %d right-hand sides, of %d wanted",
            solver->system.columns, wanted);
}
