/* The limits that every direct solve is held to. */
#ifndef BERTH_SPARSE_SOLVE_ACCURACY_H
#define BERTH_SPARSE_SOLVE_ACCURACY_H

#include "sparse/linalg/queue.h"

#include <float.h>
#include <math.h>

/* Refinement goes on until both backward errors are within their targets. Above the componentwise
 * one the factor is to blame, and if nothing mends that, an answer above the limit fails. */
#define BRT_NORMWISE_TARGET 1e-14
#define BRT_COMPONENTWISE_TARGET 1e-12
#define BRT_ERROR_LIMIT 1e-10

/* The same for what is read from a factor, which only a better factor improves. */
#define BRT_UNREFINED_TARGET 1e-11
#define BRT_UNREFINED_LIMIT 1e-8

/* A huge x hides a singular matrix from both backward errors. Its sign is a residual, or the
 * rounding of one, above this share of b. */
#define BRT_SINGULAR_RESIDUAL 1e-6

/* ‖r‖ / (‖A‖ ‖x‖ + ‖b‖), which is infinite where the answer is not finite. */
static inline double brt_normwise_error(const brt_measure *m) {
    if (!isfinite(m->residual) || !isfinite(m->x)) {
        return INFINITY;
    }
    const double scale = m->matrix_norm * m->x + m->b;
    return m->residual == 0  ? 0
           : isfinite(scale) ? m->residual / scale
                             : m->residual / m->matrix_norm / (m->x + m->b / m->matrix_norm);
}

static inline bool brt_is_within(const brt_measure *m, double normwise, double componentwise) {
    return brt_normwise_error(m) <= normwise && m->relaxed_error <= componentwise;
}

/* Whether x is so large that rounding alone leaves more than `share` of b. Each row counts beside
 * its own norm, so that large rows hide nothing. */
static inline bool brt_drowns_b(const brt_measure *m, double share) {
    return !(DBL_EPSILON * m->scaled_size <= share * m->scaled_b);
}

static inline bool brt_leaves_b(const brt_measure *m) {
    return brt_drowns_b(m, BRT_SINGULAR_RESIDUAL) ||
           !(m->scaled_residual <= BRT_SINGULAR_RESIDUAL * m->scaled_b);
}

#endif
