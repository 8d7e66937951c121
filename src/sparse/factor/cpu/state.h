/* What the CPU's factor holds, and the calls that its files share. */
#ifndef BERTH_SPARSE_CPU_STATE_H
#define BERTH_SPARSE_CPU_STATE_H

#include "os/throttle.h"
#include "sparse/factor/cpu/kernels.h"

/* The memory of the selected inverse, once one has been asked for. */
typedef struct {
    int64_t entries; /* for each member */
    int64_t most_rows;
    int64_t *starts;
    int32_t *panel_of;
    double *panels;
    double *scratch; /* these two are for each thread */
    int32_t *rows;
} brt_cpu_inverse;

typedef struct {
    int64_t value_stride;
    brt_pivot_rule rule;
    brt_progress progress;
    int batch;
    int sides; /* 2 for LU, whose Uᵀ is a second member with the first one's pivots; else 1 */
    int columns;
    brt_throttle factor_throttle;
    brt_throttle solve_throttle; /* its unit is a vector for each member */
    brt_cpu_plan plan;
    brt_cpu_kernels kernels;

    void *block; /* everything below lies in it */
    brt_cpu_member *members;
    brt_cpu_scratch *scratches; /* for each side of each thread */
    double *slots;              /* brt_cpu_slot_count values for each column of each member */

    double *wide_slots; /* or NULL; a widened factor solves in these instead */
    brt_cpu_inverse inverse;
} brt_cpu;

static inline int64_t brt_cpu_slot_count(const brt_cpu_plan *plan) {
    return plan->tasks[plan->task_count].slot;
}

/* Completes the records of a task that is factored, and counts its failures and pairs. */
void brt_cpu_test_pivots(brt_factor_job *job, int32_t task);

/* These are the factor's operations of the same names. */
berth_status brt_cpu_factor(void *self, brt_pivot_stats *stats, berth_error *error);
berth_status brt_cpu_solve(void *self, brt_op op, brt_dense b, brt_dense x, berth_error *error);
berth_status brt_cpu_plan_inverse(void *self, brt_arena *arena, berth_error *error);
berth_status brt_cpu_invert(void *self, brt_dense results, berth_error *error);

#endif
