/* The state of a GPU's factor, which its files share. */
#ifndef BERTH_SPARSE_GPU_STATE_H
#define BERTH_SPARSE_GPU_STATE_H

#include "sparse/factor/gpu/programs.h"

/* It needs the words that the header above defines. */
#include "kernels/invert_layout.h"

/* They follow the plan's tables. Each holds the shares of the batch's matrices in order. */
enum {
    ARRAY_WORKSPACE = TABLE_COUNT, /* in turn the contribution blocks and the solve's rows */
    ARRAY_FACTOR,                  /* its first partition */
    ARRAY_PASSING,                 /* the host's partition that is being factored or solved with */
    ARRAY_SOURCE,                  /* an earlier partition or contribution blocks, from the host */
    ARRAY_SCALES,
    ARRAY_PIVOTS,
    ARRAY_OUTCOMES,
    ARRAY_RECORDS,
    ARRAY_COMPLEMENT,
    ARRAY_PARTIALS,
    ARRAY_SUMMARY, /* pivot statistics, for each work-group */
    ARRAY_COUNT
};

typedef struct {
    brt_solve_kernels kernels;
    brt_sequence sequences[2]; /* the second is L D U's transpose */
    brt_sequence halves[2];    /* forward and backward, once they have been asked for */
} brt_gpu_solves;

typedef struct {
    brt_inverse_work work;
    int first; /* task */
    int count;
    int phase;
    int lane;
    int64_t group_flops;
} brt_inverse_stage;

/* The selected inverse, once one has been asked for. Its arrays are in the caller's arena. */
typedef struct {
    inverse_step step;
    inverse_front *places;
    int32_t *front_of; /* each column after the simplicial ones */
    tile_task *tasks;
    void *entries;
    void *squares;
    void *columns;
    void *kernels[INVERSE_KERNEL_COUNT];
    brt_list stages;
    brt_sequence sequence;
} brt_gpu_inverse;

typedef struct {
    brt_factor_spec spec;
    brt_gpu_plan plan;
    int batch_count; /* the batch, or for L D U twice that */
    int64_t scalar_bytes;
    int64_t number_bytes; /* of a real among the values and vectors, which narrowing.c gives as
                             floats */
    const double *values;
    const double *row_norms;
    int summary_groups;
    int64_t bytes[ARRAY_COUNT];
    void *arrays[ARRAY_COUNT];
    void *summary; /* the host's copy */
    int64_t device_bytes;

    /* The partitions after the first lie on the host up to `host_partitions`, and then on the
     * device. */
    int host_partitions;
    int64_t streamed_bytes;
    int64_t host_bytes;
    char *host;
    void **resident;
    int passing_partition; /* what ARRAY_PASSING and ARRAY_SOURCE hold, or 0 */
    int source_partition;

    brt_factor_kernels factor_kernels;
    brt_sequence factoring;
    brt_gpu_solves narrow;
    brt_gpu_solves wide;
    void
        *widened[2]; /* the wide solves' workspace and partials, if the plan's are for one column */
    bool transposed;
    brt_gpu_inverse inverse;
} brt_gpu_state;

static inline int64_t brt_groups_for(int64_t items) {
    return (items + THREADS - 1) / THREADS;
}

/* A block of right-hand sides costs about two or three single solves, however few it holds. */
static inline bool brt_takes_wide_kernels(int columns) {
    return columns > 2;
}

/* ARRAY_WORKSPACE or ARRAY_PARTIALS, for those kernels. */
static inline void *brt_solve_array(const brt_gpu_state *self, const brt_solve_kernels *kernels,
                                    int array) {
    return kernels == &self->wide.kernels && self->widened[0]
               ? self->widened[array == ARRAY_PARTIALS]
               : self->arrays[array];
}

static inline bool brt_is_cut(const brt_gpu_state *self) {
    return self->plan.partitions.count > 1;
}

/* Builds the plan and sizes the arrays, cutting the factor if it does not fit. */
berth_status brt_plan_within_limits(brt_gpu_state *self, const brt_symbolic *elimination,
                                    berth_error *error);
int64_t brt_partition_bytes(const brt_gpu_state *self, int64_t partition);

/* Of the workspace and the partials that solves for so many columns need. */
void brt_size_solves(const brt_gpu_state *self, int columns, int64_t bytes[2]);

typedef struct {
    void *array;
    window held;
} brt_panels;

/* Where a partition is now. */
brt_panels brt_find_panels(const brt_gpu_state *self, int partition);
berth_status brt_stream_factoring(brt_gpu_state *self, berth_error *error);
berth_status brt_stream_solves(brt_gpu_state *self, const brt_solve_kernels *kernels,
                               brt_range range, berth_error *error);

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
brt_launch brt_solve_launch(const brt_gpu_state *self, const brt_solve_kernels *kernels,
                            const brt_stage *stage);

berth_status brt_gpu_record_factoring(brt_gpu_state *self, berth_error *error);
berth_status brt_gpu_factor(void *state, brt_pivot_stats *stats, berth_error *error);

berth_status brt_gpu_record_solves(brt_gpu_state *self, brt_gpu_solves *solves, berth_error *error);
berth_status brt_gpu_solve(void *state, brt_op op, brt_dense b, brt_dense x, berth_error *error);
berth_status brt_gpu_solve_half(void *state, brt_op op, brt_dense b, brt_dense x,
                                berth_error *error);

berth_status brt_gpu_plan_inverse(void *state, brt_arena *arena, berth_error *error);
berth_status brt_gpu_invert(void *state, brt_dense results, berth_error *error);
void brt_gpu_forget_inverse(brt_gpu_state *self);

#endif
