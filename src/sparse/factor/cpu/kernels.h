/* The numeric work of one task, compiled from one text for each instruction set and scalar type.
 * The other files of this folder take the scalars' arrays by their size in bytes. */
#ifndef BERTH_SPARSE_CPU_KERNELS_H
#define BERTH_SPARSE_CPU_KERNELS_H

#include "os/task_signal.h"
#include "sparse/factor/cpu/plan.h"
#include "sparse/factor/factor.h"

typedef uint64_t bit_set;
#define first_of(set) __builtin_ctzll(set)
#include "kernels/threshold.h"

/* A task's signal. Its lower stages are the slot up to which a forward solve's results stand. */
enum { BRT_FORWARD_DONE = INT32_MAX - 1, BRT_TASK_DONE = INT32_MAX };

/* A panel's pivot stands for its row or column `own`, plus `sign` times the `other`. */
typedef struct {
    uint8_t own;
    uint8_t other;
    int8_t sign;
} brt_interchange;

static inline void brt_interchange_line(bool is_of_columns, const brt_interchange *taken, int width,
                                        const scalar *from, scalar *to) {
    for (int k = 0; k < width; k++) {
        const int sign = is_of_columns ? conjugate_sign(taken[k].sign) : taken[k].sign;
        to[k] = from[taken[k].own] + (sign ? signed_by(sign, from[taken[k].other]) : 0);
    }
}

/* One matrix of a batch. */
typedef struct {
    const wide_scalar *matrix; /* in the pattern's order */
    const double *scales;      /* the sum of the magnitudes in each unknown's row */
    scalar *lower;             /* the panels of L */
    scalar *pivots;            /* D, by column */
    scalar *inverses;          /* of the pivots */
    brt_signal *signals;
    wide_scalar *complement; /* of the kept columns; L's member has that of LU */

    /* NULL for static pivots. L has the interchanges of the rows, and Uᵀ those of the columns. */
    brt_interchange *interchanges;
    pivot_record *records;
} brt_cpu_member;

/* One thread's scratch for factoring. The arrays of scalars are aligned for any vector. */
typedef struct {
    scalar *front;      /* the panel at hand: brt_cpu_plan.largest_front values */
    scalar *packed;     /* brt_packed_values */
    int32_t *positions; /* n: where each row lies in that panel */
} brt_cpu_scratch;

static inline int64_t brt_packed_values(const brt_cpu_plan *plan) {
    int64_t side = plan->widest + 2 * plan->lanes;
    return side * side;
}

typedef struct brt_factor_job {
    const brt_cpu_plan *plan;
    const brt_pivot_rule *rule;
    bool is_hermitian;
    brt_cpu_member member;
    brt_cpu_scratch scratch;
    brt_pivot_stats stats;          /* it names columns, not unknowns */
    struct brt_factor_job *partner; /* for LU, the same for Uᵀ */
} brt_factor_job;

typedef struct {
    const brt_cpu_plan *plan;
    brt_cpu_member member;
    bool is_hermitian;
    int count;
    const wide_scalar *b[BRT_MOST_COLUMNS];
    scalar *slots[BRT_MOST_COLUMNS];
} brt_solve_job;

enum { BRT_SQUARE_STRIDE = BRT_WIDEST_PANEL + 8 };

/* A panel of the inverse is stored by rows: its whole square, and then the rows below. */
typedef struct {
    const brt_cpu_plan *plan;
    brt_cpu_member member;
    const int32_t *panel_of; /* each column */
    const int64_t *starts;   /* of each panel */
    bool is_hermitian;
    scalar *panels;
    wide_scalar *results; /* in the pattern's order */
    struct {
        scalar *x; /* these two are as large as a front */
        scalar *y;
        scalar *square; /* BRT_WIDEST_PANEL rows of BRT_SQUARE_STRIDE */
        int32_t *rows;  /* under the panel at hand */
        int32_t *positions;
    } scratch;
} brt_inverse_job;

typedef void brt_inverse_kernel(const brt_inverse_job *job, int32_t task);
typedef void brt_factor_kernel(brt_factor_job *job, int32_t task);
typedef void brt_solve_kernel(const brt_solve_job *job, int32_t task);

/* Puts the unknowns from `first` to `end` of a solved vector into x. */
typedef void brt_output_kernel(const brt_cpu_plan *plan, bool is_hermitian, const void *slots,
                               int64_t first, int64_t end, void *x);

/* For a half solve: the same after the forward half, and the reverse before the backward one. */
typedef void brt_half_kernel(const brt_cpu_plan *plan, const void *pivots, void *slots,
                             int64_t first, int64_t end, void *vector);

typedef struct {
    brt_factor_kernel *factor;
    brt_solve_kernel *forward;
    brt_solve_kernel *backward;
    brt_inverse_kernel *invert;
    brt_factor_kernel *test_pivots; /* completes the records of a task that is factored */
    brt_output_kernel *output;
    brt_half_kernel *output_half;
    brt_half_kernel *input_half;
} brt_cpu_kernels;

brt_factor_kernel BRT_TYPED(brt_factor_portable), BRT_TYPED(brt_factor_avx2),
    BRT_TYPED(brt_factor_avx512), BRT_TYPED(brt_test_pivots);
brt_solve_kernel BRT_TYPED(brt_forward_portable), BRT_TYPED(brt_forward_avx2);
brt_solve_kernel BRT_TYPED(brt_backward_portable), BRT_TYPED(brt_backward_avx2);
brt_inverse_kernel BRT_TYPED(brt_invert_portable), BRT_TYPED(brt_invert_avx2),
    BRT_TYPED(brt_invert_avx512);

/* The best that this processor runs, or those that BERTH_CPU_KERNELS names. */
typedef berth_status brt_kernel_chooser(brt_cpu_kernels *kernels, berth_error *error);
brt_kernel_chooser BRT_EACH_TYPE(brt_cpu_choose_kernels);

#endif
