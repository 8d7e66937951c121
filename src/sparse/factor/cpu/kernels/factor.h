/* Factoring a task's panels: single short columns with scalars, and the rest as dense fronts. */
#ifndef BERTH_SPARSE_CPU_KERNELS_FACTOR_H
#define BERTH_SPARSE_CPU_KERNELS_FACTOR_H

#include "sparse/factor/cpu/kernels/rook.h"

#define SHORT_COLUMN 24

static inline scalar diagonal_entry(const brt_factor_job *job, int32_t column) {
    const brt_cpu_plan *plan = job->plan;
    scalar entry = from_wide(job->member.matrix[plan->inputs[plan->input_starts[column]].entry]);
    if (job->rule->shift == 0) {
        return entry;
    }
    int sign = job->rule->signs ? job->rule->signs[plan->order[column]] : 0;
    return regularised_diagonal(entry, sign, (real)job->rule->shift);
}

/* The pivot order may take an entry from the other triangle. */
static inline scalar input_value(const brt_factor_job *job, int32_t column, brt_input input) {
    return conjugate_if(COMPLEX && job->is_hermitian &&
                            job->plan->order[input.row] < job->plan->order[column],
                        from_wide(job->member.matrix[input.entry]));
}

/* Returns what the source leaves of the pivot. */
SPECIALISED scalar subtract_from_column(const brt_factor_job *job, const update_source *source,
                                        int width, scalar pivot, scalar *column) {
    for (int k = 0; k < width; k++) {
        const scalar *values = source->values + k;
        scalar scaled = mul(conjugate_if(job->is_hermitian, *values), source->pivots[k]);
        pivot = minus_product(pivot, scaled, *values);
        for (int32_t i = 1; i < source->rows; i++) {
            scalar *entry = column + position_of(job, source->slots[i]);
            *entry = minus_product(*entry, scaled, values[(int64_t)i * width]);
        }
    }
    return pivot;
}

static inline void factor_column(brt_factor_job *job, const brt_panel *panel) {
    const brt_cpu_plan *plan = job->plan;
    const int32_t *slots = plan->rows + panel->rows;
    scalar *column = job->member.lower + panel->values;
    int32_t below = brt_panel_below(panel);
    int32_t j = panel->column;
    for (int32_t i = 0; i < below; i++) {
        job->scratch.positions[brt_slot_row(plan, slots[i])] = i;
        column[i] = 0;
    }
    for (int32_t e = plan->input_starts[j] + 1; e < plan->input_starts[j + 1]; e++) {
        brt_input input = plan->inputs[e];
        column[job->scratch.positions[input.row]] = input_value(job, j, input);
    }
    scalar pivot = diagonal_entry(job, j);
    for (int64_t u = panel->updates; u < panel[1].updates; u++) {
        update_source source = await_source(job, plan->updates[u], panel->task);
        pivot = __builtin_expect(source.width == 1, 1)
                    ? subtract_from_column(job, &source, 1, pivot, column)
                    : subtract_from_column(job, &source, source.width, pivot, column);
    }
    scalar inverse = accept_pivot(job, j, pivot);
    for (int32_t i = 0; i < below; i++) {
        column[i] = mul(column[i], inverse);
    }
}

static inline bool is_short_column(const brt_panel *panel) {
    return brt_panel_width(panel) == 1 && brt_panel_below(panel) <= SHORT_COLUMN;
}

/* Returns the first panel that is no short column. It works on copies that no store can reach, so
 * the compiler need not fetch every array's address again after each. */
APART const brt_panel *factor_columns(brt_factor_job *job, const brt_panel *panel,
                                      const brt_panel *end) {
    const brt_cpu_plan plan = *job->plan;
    const brt_pivot_rule rule = *job->rule;
    brt_factor_job own = *job;
    own.plan = &plan;
    own.rule = &rule;
    do {
        factor_column(&own, panel++);
    } while (panel < end && is_short_column(panel));
    job->stats = own.stats;
    return panel;
}

static inline front assemble_front(const brt_factor_job *job, const brt_panel *panel) {
    const brt_cpu_plan *plan = job->plan;
    int32_t *positions = job->scratch.positions;
    front made = {.values = job->scratch.front,
                  .stride = (int64_t)vectors_for(brt_panel_width(panel)) * LANES,
                  .column = panel->column,
                  .width = brt_panel_width(panel),
                  .below = brt_panel_below(panel)};
    memset(made.values, 0, (size_t)((made.width + made.below) * made.stride) * sizeof(scalar));
    for (int k = 0; k < made.width; k++) {
        positions[made.column + k] = k;
    }
    for (int32_t i = 0; i < made.below; i++) {
        positions[brt_slot_row(plan, plan->rows[panel->rows + i])] = made.width + i;
    }
    for (int k = 0; k < made.width; k++) {
        int32_t j = made.column + k;
        made.values[k * made.stride + k] = diagonal_entry(job, j);
        for (int32_t e = plan->input_starts[j] + 1; e < plan->input_starts[j + 1]; e++) {
            brt_input input = plan->inputs[e];
            made.values[positions[input.row] * made.stride + k] = input_value(job, j, input);
        }
    }
    return made;
}

SPECIALISED void subtract_source(const brt_factor_job *job, const update_source *source,
                                 const front *target) {
    if (source->width == 1 && source->rows <= SHORT_COLUMN) {
        subtract_column(job, source, target);
    } else {
        subtract_panel(job, source, target);
    }
}

APART void factor_panel(brt_factor_job *job, const brt_panel *panel) {
    front target = assemble_front(job, panel);
    for (int64_t u = panel->updates; u < panel[1].updates; u++) {
        update_source source = await_source(job, job->plan->updates[u], panel->task);
        subtract_source(job, &source, &target);
    }
    if (job->member.interchanges && target.width > 1) {
        choose_pivots(job, &target, &target);
    }
    eliminate_square(job, &target);
    finish_front(job, &target, job->member.lower + panel->values);
}

static inline void factor_task(brt_factor_job *job, int32_t first_panel, int32_t end_panel) {
    const brt_cpu_plan *plan = job->plan;
    const brt_panel *end = &plan->panels[end_panel];
    for (const brt_panel *panel = &plan->panels[first_panel]; panel < end;) {
        if (is_short_column(panel)) {
            panel = factor_columns(job, panel, end);
        } else {
            factor_panel(job, panel++);
        }
    }
}

#endif
