/* One dense front of a multifrontal QR. */
#ifndef BERTH_SPARSE_FACTOR_QR_FRONT_H
#define BERTH_SPARSE_FACTOR_QR_FRONT_H

#include "sparse/factor/factor.h"

/* This folder is compiled for real and for complex values. */
#define brt_factor_qr_front BRT_TYPED(brt_factor_qr_front)
#define brt_reflect BRT_TYPED(brt_reflect)

/* Once it is factored, the first `pivots` rows are R's, and the others down to `steps` go to the
 * parent. Reflection k is I - scales[k] v vᴴ, where v is one in row k, and then column k down to
 * row ends[k]. */
typedef struct {
    int32_t rows;
    int32_t cols;
    int32_t pivots;
    int32_t steps;
    int64_t bytes;
    scalar *values; /* by columns; the one allocation, which also holds the arrays below */
    double *scales;
    double *row_sizes; /* what a row's rounding errors are relative to */
    int32_t *row_ids;
    int32_t *column_ids;
    int32_t *ends; /* at first, of each column's entries */
} brt_qr_front;

typedef struct {
    double threshold; /* the least that a pivot may be beside any other column */
    double tolerance; /* of a dependent column's norm, with each row divided by its size */
    int threads;
} brt_qr_rule;

static inline scalar *brt_qr_column(const brt_qr_front *front, int32_t j) {
    return front->values + (int64_t)j * front->rows;
}

/* Takes pivots from the first `candidates` columns, drops the dependent ones, and leaves the rest
 * for the parent. `norms` is work space for each column. */
void brt_factor_qr_front(brt_qr_front *front, int32_t candidates, const brt_qr_rule *rule,
                         double *norms);

/* Applies reflection k to a vector of the front's rows. */
void brt_reflect(const brt_qr_front *front, int32_t k, scalar *vector);

#endif
