/* What the CPU back end holds, and the calls that its files share. */
#ifndef BERTH_SPARSE_CPU_STATE_H
#define BERTH_SPARSE_CPU_STATE_H

#include "os/throttle.h"
#include "sparse/factor/cpu/kernels.h"

typedef struct {
    const brt_pattern *pattern;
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

    /* A refined solve: n values for each of `count` vectors of each member. */
    int count;
    double *b;
    double *x;
    double *earlier_x;
    double *residual;
} brt_cpu;

static inline int64_t brt_cpu_slot_count(const brt_cpu_plan *plan) {
    return plan->tasks[plan->task_count].slot;
}

/* Where a member's k-th vector starts. */
static inline int64_t brt_cpu_vector(const brt_cpu *cpu, const brt_columns *columns, int64_t member,
                                     int64_t k) {
    return (member * columns->stride + columns->first + k) * cpu->plan.n;
}

/* These are the back end's calls of the same names. */
berth_status brt_cpu_factor(void *self, const double *values, brt_factor_result *results,
                            berth_error *error);
berth_status brt_cpu_refactor_diagonal(void *self, const double *diagonal,
                                       brt_factor_result *results, berth_error *error);
berth_status brt_cpu_begin(void *self, const double *b, const brt_columns *columns,
                           brt_norms *norms, berth_error *error);
berth_status brt_cpu_correct(void *self, const bool *chosen, brt_norms *norms, berth_error *error);
berth_status brt_cpu_undo(void *self, const bool *chosen, berth_error *error);
berth_status brt_cpu_end(void *self, double *x, const brt_columns *columns, berth_error *error);

/* x = A⁻¹ b for the chosen vectors, or for all if `chosen` is NULL. x may be b. */
void brt_cpu_sweep(brt_cpu *cpu, const double *b, double *x, const brt_columns *columns,
                   const bool *chosen);

#endif
