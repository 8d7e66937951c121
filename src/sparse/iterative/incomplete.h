/* ILU0 and IC0, both kept as M = (D + L) D⁻¹ (D + U) on the matrix's own pattern. In that form a
 * stencil's pivots wait only for each other, and a sweep needs no scaling of the matrix. */
#ifndef BERTH_SPARSE_ITERATIVE_INCOMPLETE_H
#define BERTH_SPARSE_ITERATIVE_INCOMPLETE_H

#include "sparse/iterative/stored.h"

typedef struct {
    bool is_cholesky; /* pivots must be positive */
    int sweeps;       /* 0 for the exact factor */
    bool sweeps_from_last;
    double shift;
    int vectors; /* the most of one application */
} brt_incomplete_rule;

/* Of a symmetric matrix only the lower triangle is computed and read. It must not move. */
typedef struct {
    const brt_stored_matrix *matrix;
    brt_incomplete_rule rule;

    brt_schedule schedule; /* of the pivots, and the entries that elimination changes */
    factor_entry *entries;
    int32_t *column_rows;
    int32_t *column_places;
    double flops;

    double *buffers[2]; /* a sweep reads one and writes the other */
    double *factor;     /* one of them, or NULL */

    brt_row_sums forward[2]; /* for M, and for Mᵀ */
    brt_row_sums backward[2];
    double *work;
} brt_incomplete;

/* `transpose` is the matrix's. */
void brt_plan_incomplete(const brt_stored_matrix *matrix, brt_rows transpose,
                         brt_incomplete_rule rule, brt_incomplete *self);
void brt_incomplete_free(brt_incomplete *self);

/* Factors the matrix's present values. A breakdown is BERTH_FAILED_PIVOT. */
berth_status brt_factor_incomplete(brt_incomplete *self, berth_error *error);

typedef struct {
    double alpha;
    bool transposed;
    bool is_positive; /* with |D| in the middle, which makes a symmetric M positive definite */
    int vectors;
} brt_application;

/* x = alpha M⁻¹ b, where x may be b. */
void brt_apply_incomplete(const brt_incomplete *self, brt_application how, brt_vector b,
                          brt_vector x);

/* As berth_read_incomplete_factor. */
berth_status brt_read_incomplete(const brt_incomplete *self, double *values, double *diagonal,
                                 berth_error *error);

#endif
