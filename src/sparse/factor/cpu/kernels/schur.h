/* The panels of the kept unknowns. Each takes the updates of the eliminated ones, and is then a
 * part of the Schur complement. What it leaves in the factor makes its unknowns zero in every
 * solve. */
#ifndef BERTH_SPARSE_CPU_KERNELS_SCHUR_H
#define BERTH_SPARSE_CPU_KERNELS_SCHUR_H

#include "sparse/factor/cpu/kernels/pair.h"

/* The complement is stored by columns, and a front by rows. */
static inline void store_complement(const brt_factor_job *job, const front *panel, wide_scalar *to,
                                    bool is_lower, bool is_upper) {
    const int64_t kept = job->plan->kept;
    to += (panel->column - (job->plan->n - kept)) * (kept + 1);
    for (int64_t i = 0; i < panel->width + panel->below; i++) {
        for (int64_t k = 0; k < panel->width && k <= i; k++) {
            const scalar value =
                real_if(job->is_hermitian && i == k, panel->values[i * panel->stride + k]);
            if (is_lower) {
                to[i + k * kept] = to_wide(value);
            }
            if (is_upper && i > k) {
                to[k + i * kept] = to_wide(conjugate_if(job->is_hermitian, value));
            }
        }
    }
}

static inline void leave_out(const brt_cpu_member *member, const brt_panel *panel) {
    const int64_t width = brt_panel_width(panel);
    memset(member->lower + panel->values, 0,
           (size_t)(brt_triangle(width) + width * brt_panel_below(panel)) * sizeof(scalar));
    for (int k = 0; k < width; k++) {
        member->pivots[panel->column + k] = 1;
        member->inverses[panel->column + k] = 0;
        if (member->interchanges) {
            member->interchanges[panel->column + k] = (brt_interchange){k, k, 0};
        }
    }
}

APART void complement_panel(const brt_factor_job *job, const brt_panel *panel) {
    const brt_factor_job *const jobs[SIDES] = {job, job->partner ? job->partner : job};
    for (int side = 0; side < (job->partner ? SIDES : 1); side++) {
        const front target = assemble_front(jobs[side], panel);
        for (int64_t u = panel->updates; u < panel[1].updates; u++) {
            update_source source = await_source(job, job->plan->updates[u], panel->task);
            const int64_t start = source.values - job->member.lower;
            source.values = jobs[side]->member.lower + start;
            source.across = jobs[!side]->member.lower + start;
            subtract_source(jobs[side], &source, &target);
        }
        store_complement(job, &target, job->member.complement, side == 0,
                         side == 1 || !job->partner);
        leave_out(&jobs[side]->member, panel);
    }
}

static inline void factor_any_task(brt_factor_job *job, int32_t task) {
    const brt_cpu_plan *plan = job->plan;
    const int32_t first = plan->tasks[task].panel;
    const int32_t end = plan->tasks[task + 1].panel;
    const int32_t first_kept = (int32_t)brt_max(first, brt_min(end, plan->eliminated_panels));
    (job->partner ? factor_pair_task : factor_task)(job, first, first_kept);
    for (int32_t p = first_kept; p < end; p++) {
        complement_panel(job, &plan->panels[p]);
    }
}

#endif
