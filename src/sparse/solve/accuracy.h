/* The limits that every direct solve is held to. */
#ifndef BERTH_SPARSE_SOLVE_ACCURACY_H
#define BERTH_SPARSE_SOLVE_ACCURACY_H

#include "sparse/linalg/queue.h"

#include <float.h>
#include <math.h>

/* Refinement goes on until both backward errors are within their targets. If it stalls above
 * either, the factor is to blame, and if nothing mends that, an answer above `most` fails.
 *
 * A huge x hides a singular matrix from both backward errors. Its sign is a residual, or the
 * rounding of one, above the share `singular` of b. */
typedef struct {
    double normwise;
    double componentwise;
    double most;
    double singular;
    double epsilon;   /* of the caller's type */
    double tolerance; /* a Krylov method's usual one */
    double unrefined; /* the target and the limit of what is read straight from a factor */
    double most_unrefined;
} brt_limits;

/* Answers are found in double precision, and rounded to the caller's type afterwards. */
static inline const brt_limits *brt_limits_of(berth_scalar type) {
    static const brt_limits limits[] = {{1e-14, 1e-12, 1e-10, 1e-6, DBL_EPSILON, 1e-8, 1e-11, 1e-8},
                                        {1e-6, 1e-5, 1e-4, 1e-4, FLT_EPSILON, 1e-5, 1e-5, 1e-4}};
    return &limits[brt_is_single(type)];
}

/* What that rounding may add to a backward error. */
static inline double brt_rounding_error(berth_scalar type) {
    return brt_is_single(type) ? FLT_EPSILON / 2 : 0;
}

static inline bool brt_is_out_of_range(berth_scalar type, double x_norm) {
    return isinf(x_norm) ||
           (brt_is_single(type) && (x_norm > FLT_MAX || (x_norm > 0 && x_norm < FLT_MIN)));
}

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
static inline bool brt_drowns_b(const brt_measure *m, double epsilon, double share) {
    return !(epsilon * m->scaled_size <= share * m->scaled_b);
}

static inline bool brt_leaves_b(const brt_limits *limits, const brt_measure *m) {
    return brt_drowns_b(m, limits->epsilon, limits->singular) ||
           !(m->scaled_residual <= limits->singular * m->scaled_b);
}

#endif
