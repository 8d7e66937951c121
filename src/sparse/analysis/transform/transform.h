/* Pivoting as a change of variables: M = R A Cᵀ, where M can do with static 1 × 1 pivots.
 *
 * R and C scale. For LU, R also brings a row to each column. For a symmetric matrix they are one
 * congruence, which keeps the inertia and may rotate a 2 × 2 pivot into two 1 × 1 ones. */
#ifndef BERTH_SPARSE_TRANSFORM_TRANSFORM_H
#define BERTH_SPARSE_TRANSFORM_TRANSFORM_H

#include "base/progress.h"
#include "sparse/matrix/matrix.h"

/* In order of cost. */
typedef enum {
    BRT_IDENTITY, /* nothing else of the transform is set */
    BRT_SCALED,   /* for a symmetric matrix with a whole diagonal; it keeps the pattern */
    BRT_MATCHED,
    BRT_SEARCHED
} brt_transform_stage;

/* Row and column u of M are `own` times those of unknown u plus `other` times its partner's. Both
 * are zero for a null pivot, whose unknown depends on the others and is left out. */
typedef struct {
    int32_t row;     /* of A */
    int32_t partner; /* or -1 */
    int32_t after;   /* an unknown that must be eliminated first, or -1 */
    double own;
    double other;
} brt_pivot;

/* A sparse matrix of any shape. */
typedef struct {
    brt_csr rows;
    double *weights;
} brt_map;

typedef struct {
    brt_transform_stage stage;
    int32_t n;
    brt_pivot *of;
    double *row_scales; /* powers of two, by A's rows and columns */
    double *column_scales;
    int32_t pairs;
    brt_pattern pattern; /* of M, or for LU of M + Mᵀ */

    /* Only from a search. */
    int32_t *order;
    int32_t null_pivots;
    int32_t first_null;
    int64_t inertia[3]; /* a pivot near rounding error counts as zero */

    /* Only from brt_map_transform. A symmetric matrix has the first of each pair. */
    brt_map values;    /* from A's values to those that a factor takes */
    brt_map left[2];   /* R, and for Aᵀ C */
    brt_map right[2];  /* Cᵀ, and for Aᵀ Rᵀ */
    double *row_norms; /* the scale of M's rows: one, or zero for a null pivot */
} brt_transform;

typedef struct {
    const brt_matrix *matrix;
    const double *values; /* finite, and on the host */
    int threads;
    brt_progress progress;

    /* A search starts from the matched transform and its pivot order. */
    const brt_transform *matched;
    const int32_t *order;
} brt_transform_request;

/* Where a search would take too long, it succeeds with the identity. Free the result after a
 * failure too. */
berth_status brt_choose_transform(const brt_transform_request *request, brt_transform_stage stage,
                                  brt_transform *transform, berth_error *error);

/* Brings each pair together where its first member stood, and obeys `after`. Here and below, false
 * is a lack of memory. */
bool brt_arrange_pivots(const brt_transform *transform, const int32_t *order, int32_t *arranged);

/* Makes the maps for that pivot order. */
bool brt_map_transform(const brt_matrix *matrix, const int32_t *order, brt_transform *transform);

int64_t brt_transform_bytes(const brt_transform *transform);
void brt_transform_free(brt_transform *transform);

/* The rest is what the files of this folder share. */

/* R = C = I. */
bool brt_start_transform(int32_t n, brt_transform *transform);

/* The members of a pair have one structure, even where they are not rotated. */
bool brt_find_transformed_pattern(const brt_matrix *matrix, brt_transform *transform);

/* Eliminates on the host with threshold pivoting, and keeps only the choice of pivots. The
 * transform comes with its scales, and keeps `order` NULL if that would take too long. */
berth_status brt_search_pivots(const brt_transform_request *request, brt_transform *transform,
                               berth_error *error);

#endif
