/* What the factor of a split matrix holds, and the calls that its files share.
 *
 * Each simplicial row ends divided by its pivot. So a solve divides b by the pivots, and then only
 * subtracts sums of products, in place. */
#ifndef BERTH_SPARSE_FACTOR_SPLIT_STATE_H
#define BERTH_SPARSE_FACTOR_SPLIT_STATE_H

#include "sparse/factor/split/split.h"
#include "sparse/factor/triangular/schedule.h"

typedef struct {
    void *self;
    brt_pattern pattern; /* its own, where there are several stages */
    double *values;      /* a copy, or NULL where it reads M's */
} brt_core;

/* On the CPU: a line of the split that is not empty. */
typedef struct {
    int32_t target;
    int32_t first;
    int32_t end;
} brt_sum;

/* On a GPU: sums by levels, as the operation subtract_products takes them. */
typedef struct {
    brt_schedule schedule;
    int32_t *targets;
    int32_t *scales;
    int32_t *rowptr;
    int32_t *left;
    int32_t *right;
} brt_sum_program;

/* A solve has a segment of sums before each stage's core, and one after the last. */
typedef struct {
    brt_factor_spec spec;
    const brt_split *split;
    brt_split_layout layout;
    brt_queue *queue;
    int way; /* 0 or 1 for real or complex values on the CPU, and 2 on a GPU */
    brt_arena memory;
    double *values;
    double *all_pivots;
    brt_core *cores;
    int32_t reserved_cores;

    brt_arena on_host;
    brt_pivot_stats *core_stats; /* for each matrix of the batch, as are the sizes */
    double *sizes; /* at least every entry and 1 / pivot; infinite if one of them is */

    brt_sum *sums;
    int32_t *segment_starts;
    double *rows; /* n for each thread */
    brt_throttle factor_throttle;
    brt_throttle solve_throttle;

    brt_sum_program elimination;
    brt_sum_program *segments[2]; /* for each brt_op */
} brt_split_factor;

/* A pivot of at most the limit gives way to this, with threshold pivoting too, where it fails. */
#define BRT_SIMPLICIAL_REPLACEMENT 2e-6

static inline double brt_pivot_limit(const brt_pivot_rule *rule) {
    return fmax(rule->threshold, NEGLIGIBLE_PIVOT);
}

static inline int32_t brt_segment_start(const brt_split *split, int32_t segment) {
    return segment > 0 ? split->stages[segment - 1].first_sum : 0;
}

/* `rows` values of each matrix, from `first` on. */
static inline brt_dense brt_split_values(const brt_split_factor *self, int64_t first,
                                         int64_t rows) {
    return (brt_dense){self->values, {first, 0, self->layout.end}, rows, 1, self->spec.batch, 0};
}

/* Rows are the CPU's way, and programs a GPU's. Elimination also sets the sizes. Failures go
 * into the queue. */
typedef void brt_eliminator(brt_split_factor *self);
typedef void brt_substituter(brt_split_factor *self, brt_op op, int32_t segment, brt_dense x);

void brt_plan_rows(brt_split_factor *self);
brt_eliminator BRT_EACH_WIDE_TYPE(brt_eliminate_rows);
brt_substituter BRT_EACH_WIDE_TYPE(brt_subtract_rows);

void brt_plan_programs(brt_split_factor *self);
brt_eliminator brt_run_elimination;
brt_substituter brt_run_segment;
void brt_free_programs(brt_split_factor *self);

/* pivots.c. It sets the statistics of one matrix's simplicial pivots, which name M's unknowns. */
berth_status brt_count_simplicial(const brt_split_factor *self, int member, brt_pivot_stats *stats,
                                  berth_error *error);

#endif
