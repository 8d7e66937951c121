/* The numeric work of one task, compiled from one text for each instruction set. */
#ifndef BERTH_SPARSE_CPU_KERNELS_H
#define BERTH_SPARSE_CPU_KERNELS_H

#include "sparse/factor/cpu/plan.h"
#include "sparse/factor/cpu/signal.h"
#include "sparse/factor/factor.h"

typedef uint64_t bit_set;
#define first_of(set) __builtin_ctzll(set)
#include "kernels/threshold.h"

/* A panel's pivot stands for its row or column `own`, plus `sign` times the `other`. */
typedef struct {
    uint8_t own;
    uint8_t other;
    int8_t sign;
} brt_interchange;

static inline void brt_interchange_line(const brt_interchange *taken, int width, const double *from,
                                        double *to) {
    for (int k = 0; k < width; k++) {
        to[k] = from[taken[k].own] + (taken[k].sign ? taken[k].sign * from[taken[k].other] : 0);
    }
}

/* One matrix of a batch. */
typedef struct {
    const double *matrix; /* in the pattern's order */
    const double *scales; /* the sum of the magnitudes in each unknown's row */
    double *lower;        /* the panels of L */
    double *pivots;       /* D, by column */
    double *inverses;     /* of the pivots */
    brt_signal *signals;

    /* NULL for static pivots. L has the interchanges of the rows, and Uᵀ those of the columns. */
    brt_interchange *interchanges;
    pivot_record *records;
} brt_cpu_member;

/* One thread's scratch for factoring. The arrays of doubles are aligned for any vector. */
typedef struct {
    double *front;      /* the panel at hand: brt_cpu_plan.largest_front values */
    double *packed;     /* brt_packed_values */
    int32_t *positions; /* n: where each row lies in that panel */
} brt_cpu_scratch;

static inline int64_t brt_packed_values(const brt_cpu_plan *plan) {
    int64_t side = plan->widest + 2 * BRT_MOST_LANES;
    return side * side;
}

typedef struct brt_factor_job {
    const brt_cpu_plan *plan;
    const brt_pivot_rule *rule;
    brt_cpu_member member;
    brt_cpu_scratch scratch;
    brt_pivot_stats stats;          /* it names columns, not unknowns */
    struct brt_factor_job *partner; /* for LU, the same for Uᵀ */
} brt_factor_job;

typedef struct {
    const brt_cpu_plan *plan;
    brt_cpu_member member;
    int count;
    const double *b[BRT_MOST_COLUMNS];
    double *slots[BRT_MOST_COLUMNS];
} brt_solve_job;

enum { BRT_SQUARE_STRIDE = BRT_WIDEST_PANEL + BRT_MOST_LANES };

/* A panel of the inverse is stored by rows: its whole square, and then the rows below. */
typedef struct {
    const brt_cpu_plan *plan;
    brt_cpu_member member;
    const int32_t *panel_of; /* each column */
    const int64_t *starts;   /* of each panel */
    double *panels;
    double *results; /* in the pattern's order */
    struct {
        double *x; /* these two are as large as a front */
        double *y;
        double *square; /* BRT_WIDEST_PANEL rows of BRT_SQUARE_STRIDE */
        int32_t *rows;  /* under the panel at hand */
        int32_t *positions;
    } scratch;
} brt_inverse_job;

typedef void brt_inverse_kernel(const brt_inverse_job *job, int32_t task);
typedef void brt_factor_kernel(brt_factor_job *job, int32_t task);
typedef void brt_solve_kernel(const brt_solve_job *job, int32_t task);

typedef struct {
    brt_factor_kernel *factor;
    brt_solve_kernel *forward;
    brt_solve_kernel *backward;
    brt_inverse_kernel *invert;
} brt_cpu_kernels;

brt_factor_kernel brt_factor_portable, brt_factor_avx2, brt_factor_avx512;
brt_solve_kernel brt_forward_portable, brt_forward_avx2;
brt_solve_kernel brt_backward_portable, brt_backward_avx2;
brt_inverse_kernel brt_invert_portable, brt_invert_avx2, brt_invert_avx512;

/* The best that this processor runs, or those that BERTH_CPU_KERNELS names. */
berth_status brt_cpu_choose_kernels(brt_cpu_kernels *kernels, berth_error *error);

#endif
