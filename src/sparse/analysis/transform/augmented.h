/* The scales and the first pivots of an augmented matrix. */
#ifndef BERTH_SPARSE_TRANSFORM_AUGMENTED_H
#define BERTH_SPARSE_TRANSFORM_AUGMENTED_H

#include "sparse/analysis/transform/transform.h"

int32_t brt_count_dense_rows(const brt_matrix *a);

/* For each unknown, whether it is a row of T that is not dense. NULL is a lack of memory. */
bool *brt_mark_sparse_rows(const brt_matrix *a);

/* Brings α near one, and so the norm of each column of T's sparse rows. No dense row stays longer.
 */
void brt_scale_augmented(const brt_matrix *a, const double *values, brt_transform *transform);

#endif
