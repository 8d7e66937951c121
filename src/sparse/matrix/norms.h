/* Norms and residuals on the host. `matrix` holds values in the pattern's order. */
#ifndef BERTH_SPARSE_MATRIX_NORMS_H
#define BERTH_SPARSE_MATRIX_NORMS_H

#include "sparse/matrix/pattern.h"

/* NaN if the vector holds one. */
double brt_infinity_norm(const double *vector, int32_t n);

/* Fills in the sum of the magnitudes in each row, and returns the largest. */
double brt_measure_rows(const brt_pattern *pattern, const double *matrix, double *scales);

void brt_find_residual(const brt_pattern *pattern, const double *matrix, const double *b,
                       const double *x, double *residual);

/* The same, slower, with sums whose rounding does not grow with their length. `lost` is scratch for
 * n values. */
void brt_find_residual_closely(const brt_pattern *pattern, const double *matrix, const double *b,
                               const double *x, double *residual, double *lost);

#endif
