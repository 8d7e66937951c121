/* Pivoting as a change of variables: M = R A Cᵀ, where M can do with static 1 × 1 pivots.
 *
 * R and C scale. For LU, R also brings a row to each column. For a symmetric matrix they are one
 * congruence, which keeps the inertia and may rotate a 2 × 2 pivot into two 1 × 1 ones. */
#ifndef BERTH_SPARSE_PIVOTING_PIVOTS_H
#define BERTH_SPARSE_PIVOTING_PIVOTS_H

#include "sparse/analysis/symbolic/elimination.h"
#include "sparse/iterative/stored.h"
#include "sparse/progress.h"

/* Row and column u of M are `own` times those of unknown u plus `other` times its partner's. Both
 * are zero for an unknown that is dropped, because it depends on the others. */
typedef struct {
    int32_t row;     /* of A */
    int32_t partner; /* or -1 */
    int32_t after;   /* an unknown that must be eliminated first, or -1 */
    double own;
    double other;
} brt_pivot;

typedef struct {
    int32_t n;
    brt_pivot *of;
    double *row_scales; /* powers of two, by A's rows and columns */
    double *column_scales;
    int32_t pairs;

    /* Only from a search. */
    int32_t *order;
    int32_t dropped;
    int32_t first_dropped;
    int64_t inertia[3]; /* a pivot near rounding error counts as zero */
} brt_pivots;

/* The matrix is on the host. These three fail only for lack of memory, and may be freed either way.
 * The first leaves the matrix as it is, and the second needs a symmetric one with a whole diagonal.
 */
bool brt_plain_pivots(int32_t n, brt_pivots *pivots);
bool brt_scaled_pivots(const brt_stored_matrix *matrix, brt_pivots *pivots);
bool brt_matched_pivots(const brt_stored_matrix *matrix, brt_pivots *pivots);

void brt_pivots_free(brt_pivots *pivots);

/* Brings each pair together where its first member stood, and obeys `after`. */
bool brt_arrange_pivots(const brt_pivots *pivots, const int32_t *order, int32_t *arranged);

typedef struct {
    const brt_stored_matrix *matrix;
    const brt_pivots *start;    /* only its rows and scales are used */
    const brt_pattern *pattern; /* of M for that start */
    const int32_t *order;
    brt_progress progress;
} brt_pivot_search;

/* Eliminates on the host with threshold pivoting, and keeps only the choice of pivots. Where that
 * would take too long, it succeeds and leaves `pivots->order` NULL. */
berth_status brt_search_pivots(const brt_pivot_search *search, brt_pivots *pivots,
                               berth_error *error);

#endif
