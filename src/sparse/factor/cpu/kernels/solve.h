/* A task's part in a solve: forward with L, and backward with D and Lᵀ. For a Hermitian matrix the
 * backward half works on conjugates, since conj(x) = L⁻ᵀ D⁻¹ conj(y). */
#ifndef BERTH_SPARSE_CPU_KERNELS_SOLVE_H
#define BERTH_SPARSE_CPU_KERNELS_SOLVE_H

#include "sparse/factor/cpu/kernels/substitute.h"

#include <string.h>

/* With several vectors, each takes its turn on this many values while they are in the cache. */
enum { CACHED_VALUES = 32768 };

static inline row_range rows_of(const brt_solve_job *job, const brt_panel *panel, int32_t first,
                                int32_t end) {
    int width = brt_panel_width(panel);
    return (row_range){job->member.lower + panel->values + brt_triangle(width) +
                           (int64_t)first * width,
                       job->plan->rows + panel->rows + first, end - first};
}

static inline void divide_by_pivots(const brt_solve_job *job, const brt_panel *panel, scalar *own) {
    const scalar *inverses = job->member.inverses + panel->column;
    for (int k = 0, width = brt_panel_width(panel); k < width; k++) {
        own[k] = mul(conjugate_if(job->is_hermitian, own[k]), inverses[k]);
    }
}

/* From the panel's unknowns to its pivots. */
static inline void to_pivots(const brt_solve_job *job, const brt_panel *panel, scalar *own) {
    const int width = brt_panel_width(panel);
    if (job->member.interchanges) {
        scalar given[PIVOT_BLOCK];
        memcpy(given, own, (size_t)width * sizeof *own);
        brt_interchange_line(false, job->member.interchanges + panel->column, width, given, own);
    }
}

/* The transpose of that. A pair's second unknown is a later pivot. */
static inline void from_pivots(const brt_solve_job *job, const brt_panel *panel, scalar *own) {
    const int width = brt_panel_width(panel);
    if (job->member.interchanges) {
        const brt_interchange *taken = job->member.interchanges + panel->column;
        scalar solved[PIVOT_BLOCK];
        memcpy(solved, own, (size_t)width * sizeof *own);
        for (int k = width - 1; k >= 0; k--) {
            own[taken[k].own] = solved[k];
            if (taken[k].sign) {
                own[taken[k].other] += signed_by(taken[k].sign, solved[k]);
            }
        }
    }
}

APART void forward_block(const brt_solve_job *job, const brt_panel *panel, scalar *x) {
    const scalar *values = job->member.lower + panel->values;
    const int32_t *slots = job->plan->rows + panel->rows;
    scalar *own = x + panel->column;
    const int32_t below = brt_panel_below(panel);
    const int width = brt_panel_width(panel);
    to_pivots(job, panel, own);
    if (width > NARROW) {
        forward_triangle(values, width, own);
        forward_rows(rows_of(job, panel, 0, below), width, own, x);
        return;
    }
    UNROLLED for (int narrow = 2; narrow <= NARROW; narrow++) {
        if (width == narrow) {
            forward_narrow(values, slots, below, narrow, own, x);
        }
    }
}

/* Most panels are single columns, whose loop stays in registers if the others are apart. */
APART void forward_panels(const brt_solve_job *job, const brt_panel *panel, const brt_panel *end,
                          scalar *x) {
    const scalar *lower = job->member.lower;
    const int32_t *rows = job->plan->rows;
    for (; panel < end; panel++) {
        if (__builtin_expect(brt_panel_width(panel) == 1, 1)) {
            forward_narrow(lower + panel->values, rows + panel->rows, brt_panel_below(panel), 1,
                           x + panel->column, x);
        } else {
            forward_block(job, panel, x);
        }
    }
}

APART void backward_block(const brt_solve_job *job, const brt_panel *panel, scalar *x) {
    const scalar *values = job->member.lower + panel->values;
    const scalar *inverses = job->member.inverses + panel->column;
    const int32_t *slots = job->plan->rows + panel->rows;
    scalar *own = x + panel->column;
    const int32_t below = brt_panel_below(panel);
    const int width = brt_panel_width(panel);
    if (width > NARROW) {
        divide_by_pivots(job, panel, own);
        backward_rows(rows_of(job, panel, 0, below), width, own, x);
        backward_triangle(values, width, own);
    }
    UNROLLED for (int narrow = 2; narrow <= NARROW; narrow++) {
        if (width == narrow) {
            backward_narrow(values, slots, below, narrow, inverses, job->is_hermitian, own, x);
        }
    }
    from_pivots(job, panel, own);
}

APART void backward_panels(const brt_solve_job *job, const brt_panel *first, const brt_panel *end,
                           scalar *x) {
    const scalar *lower = job->member.lower;
    const scalar *inverses = job->member.inverses;
    const int32_t *rows = job->plan->rows;
    while (end > first) {
        const brt_panel *panel = --end;
        if (__builtin_expect(brt_panel_width(panel) == 1, 1)) {
            backward_narrow(lower + panel->values, rows + panel->rows, brt_panel_below(panel), 1,
                            inverses + panel->column, job->is_hermitian, x + panel->column, x);
        } else {
            backward_block(job, panel, x);
        }
    }
}

/* Such a task hands over flow by flow, so the panels of a large front overlap in time. */
static inline bool is_one_wide_panel(const brt_cpu_plan *plan, const brt_task *task) {
    return task[1].panel == task->panel + 1 && brt_panel_width(&plan->panels[task->panel]) > NARROW;
}

static inline void receive_forward(const brt_solve_job *job, const brt_task *task) {
    const brt_cpu_plan *plan = job->plan;
    int32_t end = plan->panels[task[1].panel].column;
    for (int v = 0; v < job->count; v++) {
        scalar *x = job->slots[v];
        for (int32_t j = plan->panels[task->panel].column; j < end; j++) {
            x[j] = from_wide(job->b[v][plan->order[j]]);
        }
        memset(x + task->slot, 0, (size_t)(task[1].slot - task->slot) * sizeof *x);
    }
    for (int32_t f = task->inflow; f < task[1].inflow; f++) {
        brt_flow flow = plan->inflows[f];
        brt_await(&job->member.signals[flow.task], flow.end);
        for (int v = 0; v < job->count; v++) {
            scalar *x = job->slots[v];
            for (int32_t slot = flow.begin; slot < flow.end; slot++) {
                x[plan->shared_rows[slot - plan->n]] += x[slot];
            }
        }
    }
}

static inline void receive_backward(const brt_solve_job *job, brt_flow flow) {
    brt_await(&job->member.signals[flow.task], BRT_TASK_DONE);
    for (int v = 0; v < job->count; v++) {
        scalar *x = job->slots[v];
        for (int32_t slot = flow.begin; slot < flow.end; slot++) {
            x[slot] = x[job->plan->shared_rows[slot - job->plan->n]];
        }
    }
}

static inline void forward_wide_panel(const brt_solve_job *job, int32_t t) {
    const brt_task *task = &job->plan->tasks[t];
    const brt_panel *panel = &job->plan->panels[task->panel];
    int width = brt_panel_width(panel);
    for (int v = 0; v < job->count; v++) {
        to_pivots(job, panel, job->slots[v] + panel->column);
        forward_triangle(job->member.lower + panel->values, width, job->slots[v] + panel->column);
    }
    for (int32_t f = task->outflow; f < task[1].outflow; f++) {
        brt_flow flow = job->plan->outflows[f];
        row_range range = rows_of(job, panel, flow.begin - task->slot, flow.end - task->slot);
        for (int v = 0; v < job->count; v++) {
            forward_rows(range, width, job->slots[v] + panel->column, job->slots[v]);
        }
        brt_announce(&job->member.signals[t], flow.end);
    }
}

static inline void backward_wide_panel(const brt_solve_job *job, const brt_task *task) {
    const brt_panel *panel = &job->plan->panels[task->panel];
    int width = brt_panel_width(panel);
    for (int v = 0; v < job->count; v++) {
        divide_by_pivots(job, panel, job->slots[v] + panel->column);
    }
    for (int32_t f = task[1].outflow - 1; f >= task->outflow; f--) {
        brt_flow flow = job->plan->outflows[f];
        row_range range = rows_of(job, panel, flow.begin - task->slot, flow.end - task->slot);
        receive_backward(job, flow);
        for (int v = 0; v < job->count; v++) {
            backward_rows(range, width, job->slots[v] + panel->column, job->slots[v]);
        }
    }
    for (int v = 0; v < job->count; v++) {
        backward_triangle(job->member.lower + panel->values, width, job->slots[v] + panel->column);
        from_pivots(job, panel, job->slots[v] + panel->column);
    }
}

static inline void forward_task(const brt_solve_job *job, int32_t t) {
    const brt_task *task = &job->plan->tasks[t];
    receive_forward(job, task);
    if (is_one_wide_panel(job->plan, task)) {
        forward_wide_panel(job, t);
        return;
    }
    const brt_panel *last = &job->plan->panels[task[1].panel];
    for (const brt_panel *first = &job->plan->panels[task->panel], *end; first < last;
         first = end) {
        end = job->count > 1 ? first + 1 : last;
        while (end < last && end[1].values - first->values <= CACHED_VALUES) {
            end++;
        }
        for (int v = 0; v < job->count; v++) {
            forward_panels(job, first, end, job->slots[v]);
        }
    }
}

static inline void backward_task(const brt_solve_job *job, int32_t t) {
    const brt_task *task = &job->plan->tasks[t];
    if (is_one_wide_panel(job->plan, task)) {
        backward_wide_panel(job, task);
        return;
    }
    for (int32_t f = task[1].outflow - 1; f >= task->outflow; f--) {
        receive_backward(job, job->plan->outflows[f]);
    }
    const brt_panel *start = &job->plan->panels[task->panel];
    for (const brt_panel *end = &job->plan->panels[task[1].panel], *first; end > start;
         end = first) {
        first = job->count > 1 ? end - 1 : start;
        while (first > start && end->values - first[-1].values <= CACHED_VALUES) {
            first--;
        }
        for (int v = 0; v < job->count; v++) {
            backward_panels(job, first, end, job->slots[v]);
        }
    }
}

#endif
