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
    char *panels;
    char *scratch; /* these two are for each thread */
    int32_t *rows;
} brt_cpu_inverse;

typedef struct {
    bool is_hermitian;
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
    char *slots;                /* brt_cpu_slot_count values for each column of each member */

    char *wide_slots; /* or NULL; a widened factor solves in these instead */
    brt_cpu_inverse inverse;
} brt_cpu;

/* A matrix's first side. */
static inline const brt_cpu_member *brt_cpu_member_of(const brt_cpu *cpu, int64_t matrix) {
    return &cpu->members[matrix * cpu->sides];
}

static inline int64_t brt_cpu_slot_count(const brt_cpu_plan *plan) {
    return plan->tasks[plan->task_count].slot;
}

/* Fill decays into a float's subnormal range, where x86 is a hundred times slower. The thread is
 * the caller's, so its mode is put back after each task. */
static inline unsigned brt_flush_subnormals(const brt_cpu *cpu) {
#ifdef __x86_64__
    enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
    if (brt_is_single(cpu->plan.type)) {
        const unsigned mode = __builtin_ia32_stmxcsr();
        __builtin_ia32_ldmxcsr(mode | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
        return mode;
    }
#endif
    (void)cpu;
    return 0;
}

static inline void brt_restore_subnormals(const brt_cpu *cpu, unsigned mode) {
#ifdef __x86_64__
    if (brt_is_single(cpu->plan.type)) {
        __builtin_ia32_ldmxcsr(mode);
    }
#endif
    (void)cpu, (void)mode;
}

/* These are the factor's operations of the same names. */
berth_status brt_cpu_factor(void *self, brt_pivot_stats *stats, berth_error *error);
berth_status brt_cpu_solve(void *self, brt_op op, brt_dense b, brt_dense x, berth_error *error);
berth_status brt_cpu_solve_half(void *self, brt_op op, brt_dense b, brt_dense x,
                                berth_error *error);
berth_status brt_cpu_plan_inverse(void *self, brt_arena *arena, berth_error *error);
berth_status brt_cpu_invert(void *self, brt_dense results, berth_error *error);

#endif
