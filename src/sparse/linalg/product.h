/* Passes over the rows of a sparse matrix in a queue's memory, such as y = A x. */
#ifndef BERTH_SPARSE_LINALG_PRODUCT_H
#define BERTH_SPARSE_LINALG_PRODUCT_H

#include "sparse/linalg/dense.h"
#include "sparse/matrix/pattern.h"

/* It must not move. Pairs are for a GPU's two launches, of which the second finishes long rows. */
typedef struct {
    brt_csr rows;
    sum_group *groups; /* on the CPU, each is only a range of rows */
    int group_ends[2];
    int parts[2]; /* of a vector's measure */
    int partial_count;
    double *partials;
} brt_product;

/* The rows outlive the arena. A pass has at most `cols` vectors for each matrix of the batch. */
void brt_plan_product(brt_arena *arena, const brt_csr *rows, int cols, int batch, int threads,
                      brt_product *product);

/* The product and the blocks fill in their parts of `on` and `with`. There are as many vectors as y
 * has. */
typedef struct {
    int pass;
    const brt_product *product;
    brt_dense x;
    brt_dense b;
    brt_dense earlier;
    brt_dense y;
    row_arrays on;
    row_numbers with;
} brt_row_pass;

void brt_pass_over_rows(brt_queue *queue, brt_row_pass pass);

typedef struct {
    int64_t first_finishing;
    int partials;
} brt_sum_grouping;

/* Appends the work-groups for the sums `first` to `end`, and then those that finish the long ones.
 * Sum i has the terms from starts[i] to starts[i + 1]. */
brt_sum_grouping brt_group_sums(const int32_t *starts, int32_t first, int32_t end, int threads,
                                brt_list *groups);

#endif
