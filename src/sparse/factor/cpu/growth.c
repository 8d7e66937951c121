/* The test of each pivot against the rows under its panel. */
#include "sparse/factor/cpu/kernels.h"

/* Sets the growth of each of the panel's columns, and its row where it may be delayed. */
static void measure_side(const brt_cpu_plan *plan, const brt_panel *panel, const scalar *lower,
                         const pivot_record *pivots, pivot_record *records) {
    const int64_t width = brt_panel_width(panel);
    int32_t below = brt_panel_below(panel);
    while (plan->kept && below > 0 &&
           brt_slot_row(plan, plan->rows[panel->rows + below - 1]) >= plan->n - plan->kept) {
        below--;
    }
    const scalar *rows = lower + panel->values + brt_triangle(width);
    real largest[PIVOT_BLOCK];
    for (int k = 0; k < width; k++) {
        largest[k] = 0;
    }
    for (int32_t i = 0; i < below; i++) {
        for (int k = 0; k < width; k++) {
            const real size = magnitude(rows[i * width + k]);
            largest[k] = size > largest[k] ? size : largest[k];
        }
    }
    for (int k = 0; k < width; k++) {
        records[k] = pivots[k];
        records[k].growth = (float)largest[k];
        if (largest[k] > (pivots[k].outcome == PIVOT_PERTURBED ? 0 : HARMLESS_GROWTH)) {
            int32_t i = 0;
            while (magnitude(rows[i * width + k]) != largest[k]) {
                i++;
            }
            records[k].largest = brt_slot_row(plan, plan->rows[panel->rows + i]);
        }
    }
}

static void test_panel(brt_factor_job *job, const brt_panel *panel) {
    const brt_cpu_member *lower = &job->member;
    const brt_cpu_member *upper = job->partner ? &job->partner->member : lower;
    const int width = brt_panel_width(panel);
    pivot_record *records = lower->records + panel->column;
    pivot_record sides[2][PIVOT_BLOCK];
    measure_side(job->plan, panel, lower->lower, records, sides[0]);
    if (job->partner) {
        measure_side(job->plan, panel, upper->lower, records, sides[1]);
    }
    for (int k = 0; k < width; k++) {
        const int32_t j = panel->column + k;
        const brt_interchange taken = width > 1 ? upper->interchanges[j] : (brt_interchange){0};
        sides[0][k].size = (float)magnitude(lower->pivots[j]);
        pivot_record *record = &records[taken.own];
        *record = test_pivot(sides[0][k], sides[job->partner != NULL][k], (real)lower->scales[0],
                             (real)job->rule->most_growth);
        record->other = panel->column + (job->partner || taken.sign ? taken.other : taken.own);
        job->stats.failed += record->has_failed;
        job->stats.pairs += taken.sign != 0;
    }
}

void BRT_TYPED(brt_test_pivots)(brt_factor_job *job, int32_t task) {
    const brt_cpu_plan *plan = job->plan;
    for (int32_t p = plan->tasks[task].panel; p < plan->tasks[task + 1].panel; p++) {
        test_panel(job, &plan->panels[p]);
    }
}
