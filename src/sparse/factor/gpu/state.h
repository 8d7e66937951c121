/* The state of a GPU's factor, which its files share. */
#ifndef BERTH_SPARSE_GPU_STATE_H
#define BERTH_SPARSE_GPU_STATE_H

#include "sparse/factor/gpu/programs.h"

/* They follow the plan's tables. Each holds every member's share in turn. */
enum {
    ARRAY_POOL = TABLE_COUNT, /* in turn the update matrices and the solve's rows */
    ARRAY_FACTOR,             /* its first piece */
    ARRAY_PASSING,            /* the host's piece that is being factored or solved with */
    ARRAY_SOURCE,             /* an earlier piece or update matrices, from the host */
    ARRAY_SCALES,
    ARRAY_PIVOTS,
    ARRAY_OUTCOMES,
    ARRAY_PARTIALS,
    ARRAY_SUMMARY, /* tallies, one for each work-group */
    ARRAY_COUNT
};

typedef struct {
    brt_solve_kernels kernels;
    brt_sequence sweeps[2]; /* the second is L D U's transpose */
} brt_gpu_sweeper;

typedef struct {
    brt_factor_spec spec;
    brt_gpu_plan plan;
    int members; /* the batch, or L D U's two */
    int64_t real_bytes;
    int64_t number_bytes; /* of values and vectors, which narrowing.c gives as floats */
    const double *values;
    const double *row_norms;
    int summary_groups;
    int64_t bytes[ARRAY_COUNT];
    void *arrays[ARRAY_COUNT];
    void *summary; /* the host's copy */
    int64_t device_bytes;

    /* The pieces after the first lie on the host up to `host_pieces`, and then on the device. */
    int host_pieces;
    int64_t streamed_bytes;
    int64_t host_bytes;
    char *host;
    void **resident;
    int passing_piece; /* what ARRAY_PASSING and ARRAY_SOURCE hold, or 0 */
    int source_piece;

    brt_factor_kernels factor_kernels;
    brt_sequence factoring;
    brt_gpu_sweeper narrow;
    brt_gpu_sweeper wide;
    bool transposed;
} brt_gpu_state;

static inline int64_t brt_groups_for(int64_t items) {
    return (items + THREADS - 1) / THREADS;
}

static inline bool brt_is_cut(const brt_gpu_state *self) {
    return self->plan.pieces.count > 1;
}

/* Builds the plan and sizes the arrays, cutting the factor if it does not fit. */
berth_status brt_plan_within_limits(brt_gpu_state *self, const brt_elimination *elimination,
                                    berth_error *error);
int64_t brt_piece_bytes(const brt_gpu_state *self, int64_t piece);

typedef struct {
    void *array;
    window held;
} brt_panels;

/* Where a piece is now. */
brt_panels brt_find_panels(const brt_gpu_state *self, int piece);
berth_status brt_stream_factoring(brt_gpu_state *self, berth_error *error);
berth_status brt_stream_sweeps(brt_gpu_state *self, const brt_solve_kernels *kernels,
                               berth_error *error);

/* The arrays of result[target] = base[target] - Σ left[l] right[r]. */
typedef struct {
    void *result;
    void *base;
    void *left;
    void *right;
} brt_sum_arrays;

brt_launch brt_sum_launch(const brt_gpu_state *self, const brt_solve_kernels *kernels,
                          const brt_stage *stage, brt_sum_arrays arrays, sum_step step);
brt_launch brt_factor_launch(const brt_gpu_state *self, const brt_stage *stage);
brt_launch brt_sweep_launch(const brt_gpu_state *self, const brt_solve_kernels *kernels,
                            const brt_stage *stage);

berth_status brt_gpu_record_factoring(brt_gpu_state *self, berth_error *error);
berth_status brt_gpu_factor(void *state, brt_pivot_stats *stats, berth_error *error);

berth_status brt_gpu_record_sweeps(brt_gpu_state *self, brt_gpu_sweeper *sweeper,
                                   berth_error *error);
berth_status brt_gpu_solve(void *state, brt_op op, brt_dense b, brt_dense x, berth_error *error);

#endif
