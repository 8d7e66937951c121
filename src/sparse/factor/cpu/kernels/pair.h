/* L D U: the panels of L and of Uᵀ are factored as two members, each with the other's rows where
 * L D Lᵀ has its own. The partner's job shares the pivots. */
#ifndef BERTH_SPARSE_CPU_KERNELS_PAIR_H
#define BERTH_SPARSE_CPU_KERNELS_PAIR_H

#include "sparse/factor/cpu/kernels/factor.h"

enum { SIDES = 2 };

/* As eliminate_block, but a side's `lines` come from the other side's square. */
static inline void eliminate_blocks(brt_factor_job *job, const front panels[SIDES], int start,
                                    int size, vector *const strips[SIDES]) {
    int vectors = vectors_for(size);
    int64_t stride = panels->stride;
    scalar *squares[SIDES];
    vector *lines[SIDES];
    for (int side = 0; side < SIDES; side++) {
        squares[side] = panels[side].values + start * stride + start;
        lines[side] = strips[side] + (int64_t)start * vectors;
        memset(lines[side], 0, (size_t)vectors * vectors * LANES * sizeof(vector));
    }
    for (int64_t k = 0; k < size; k++) {
        scalar inverse =
            accept_pivot(job, (int32_t)(panels->column + start + k), squares[0][k * stride + k]);
        for (int side = 0; side < SIDES; side++) {
            for (int64_t i = k + 1; i < size; i++) {
                ((scalar *)(lines[side] + k * vectors))[i] =
                    mul(squares[!side][i * stride + k], inverse);
            }
        }
        for (int side = 0; side < SIDES; side++) {
            for (int64_t i = k + 1; i < size; i++) {
                scalar scaled = squares[side][i * stride + k];
                vector *row = (vector *)(squares[side] + i * stride);
                for (int v = 0; v < vectors; v++) {
                    row[v] = minus_multiple(row[v], scaled, lines[side][k * vectors + v]);
                }
            }
        }
    }
}

static inline void eliminate_squares(brt_factor_job *const jobs[SIDES], const front panels[SIDES]) {
    vector *strips[SIDES] = {(vector *)jobs[0]->scratch.packed, (vector *)jobs[1]->scratch.packed};
    int width = panels->width;
    for (int start = 0; start < width; start += BLOCK) {
        int size = width - start < BLOCK ? width - start : BLOCK;
        for (int side = 0; side < SIDES && start > 0; side++) {
            prepare_block(jobs[side], &panels[side], &panels[!side], start, size, strips[side]);
        }
        eliminate_blocks(jobs[0], panels, start, size, strips);
        for (int side = 0; side < SIDES; side++) {
            substitute_in_square(&panels[side], strips[side], start);
            strips[side] += (start + BLOCK) * INT64_C(2);
        }
    }
}

static inline void factor_panels(brt_factor_job *const jobs[SIDES], const brt_panel *panel) {
    const front targets[SIDES] = {assemble_front(jobs[0], panel), assemble_front(jobs[1], panel)};
    for (int64_t u = panel->updates; u < panel[1].updates; u++) {
        update_source sources[SIDES];
        sources[0] = sources[1] = await_source(jobs[0], jobs[0]->plan->updates[u], panel->task);
        sources[0].across = sources[1].values =
            jobs[1]->member.lower + (sources[0].values - jobs[0]->member.lower);
        for (int side = 0; side < SIDES; side++) {
            subtract_source(jobs[side], &sources[side], &targets[side]);
        }
    }
    if (jobs[0]->member.interchanges && targets->width > 1) {
        choose_pivots(jobs[0], &targets[0], &targets[1]);
    }
    eliminate_squares(jobs, targets);
    for (int side = 0; side < SIDES; side++) {
        finish_front(jobs[side], &targets[side], jobs[side]->member.lower + panel->values);
    }
}

/* As factor_column, for a column of L and the row of U that crosses it. */
static inline void factor_cross(brt_factor_job *job, const brt_cpu_member *other,
                                const brt_panel *panel) {
    const brt_cpu_plan *plan = job->plan;
    const int32_t *slots = plan->rows + panel->rows;
    scalar *column = job->member.lower + panel->values;
    scalar *row = other->lower + panel->values;
    const int32_t below = brt_panel_below(panel);
    const int32_t j = panel->column;
    for (int32_t i = 0; i < below; i++) {
        job->scratch.positions[brt_slot_row(plan, slots[i])] = i;
        column[i] = row[i] = 0;
    }
    for (int32_t e = plan->input_starts[j] + 1; e < plan->input_starts[j + 1]; e++) {
        const brt_input input = plan->inputs[e];
        column[job->scratch.positions[input.row]] = from_wide(job->member.matrix[input.entry]);
        row[job->scratch.positions[input.row]] = from_wide(other->matrix[input.entry]);
    }
    scalar pivot = diagonal_entry(job, j);
    for (int64_t u = panel->updates; u < panel[1].updates; u++) {
        const update_source source = await_source(job, plan->updates[u], panel->task);
        for (int k = 0; k < source.width; k++) {
            const scalar *lower = source.values + k;
            const scalar *upper = other->lower + (lower - job->member.lower);
            const scalar for_column = mul(*upper, source.pivots[k]);
            const scalar for_row = mul(*lower, source.pivots[k]);
            pivot = minus_product(pivot, for_column, *lower);
            for (int64_t i = 1; i < source.rows; i++) {
                const int32_t position = position_of(job, source.slots[i]);
                column[position] =
                    minus_product(column[position], for_column, lower[i * source.width]);
                row[position] = minus_product(row[position], for_row, upper[i * source.width]);
            }
        }
    }
    const scalar inverse = accept_pivot(job, j, pivot);
    for (int32_t i = 0; i < below; i++) {
        column[i] = mul(column[i], inverse);
        row[i] = mul(row[i], inverse);
    }
}

/* As factor_columns. */
APART const brt_panel *factor_crosses(brt_factor_job *job, const brt_panel *panel,
                                      const brt_panel *end) {
    const brt_cpu_plan plan = *job->plan;
    const brt_pivot_rule rule = *job->rule;
    const brt_cpu_member other = job->partner->member;
    brt_factor_job own = *job;
    own.plan = &plan;
    own.rule = &rule;
    do {
        factor_cross(&own, &other, panel++);
    } while (panel < end && is_short_column(panel));
    job->stats = own.stats;
    return panel;
}

static inline void factor_pair_task(brt_factor_job *job, int32_t first_panel, int32_t end_panel) {
    const brt_cpu_plan *plan = job->plan;
    brt_factor_job *const jobs[SIDES] = {job, job->partner};
    const brt_panel *end = &plan->panels[end_panel];
    for (const brt_panel *panel = &plan->panels[first_panel]; panel < end;) {
        if (is_short_column(panel)) {
            panel = factor_crosses(job, panel, end);
        } else {
            factor_panels(jobs, panel++);
        }
    }
}

#endif
