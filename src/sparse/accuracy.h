/* The limits that every direct solve is held to. */
#ifndef BERTH_SPARSE_ACCURACY_H
#define BERTH_SPARSE_ACCURACY_H

#include "base/error.h"
#include "sparse/analysis/order/graph.h"
#include "sparse/backend.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#define BRT_TARGET_ERROR 1e-14
#define BRT_LARGEST_ERROR 1e-10

/* A little under the target, so that a check which sums in another order agrees. */
#define BRT_AIMED_ERROR (0.8 * BRT_TARGET_ERROR)

/* The residual of a long row is itself rounded, so a stall below this does not blame the pivots. */
#define BRT_STALLED_ERROR 1e-12

/* A huge x hides a singular matrix from the backward error, but not from the residual. */
#define BRT_SINGULAR_RESIDUAL 1e-6

/* A step that leaves more of the residual than this has stopped making it fall. */
#define BRT_SLOWEST_FALL 0.9

/* Infinite where the answer is not finite. A scale that overflowed would make any answer pass. */
static inline double brt_error_of_norms(const brt_norms *norms, double matrix_norm) {
    if (!isfinite(norms->residual) || !isfinite(norms->x)) {
        return INFINITY;
    }
    long double scale = (long double)fmin(matrix_norm, DBL_MAX) * norms->x + norms->b;
    return norms->residual == 0 ? 0 : (double)(norms->residual / scale);
}

static inline berth_status brt_out_of_range(berth_error *error) {
    return brt_fail(error, BERTH_INACCURATE,
                    "the solution overflows or underflows; scale the matrix or the right-hand "
                    "side");
}

/* `advice` ends the message of a failure. */
static inline berth_status brt_judge_error(double backward_error, int steps, const char *advice,
                                           berth_error *error) {
    if (backward_error <= BRT_LARGEST_ERROR) {
        return BERTH_OK;
    }
    return isinf(backward_error)
               ? brt_out_of_range(error)
               : brt_fail(error, BERTH_INACCURATE,
                          "the backward error stays at %.1e after %d refinement steps, above the "
                          "limit of %.0e; %s",
                          backward_error, steps, BRT_LARGEST_ERROR, advice);
}

/* The row and the vector count from 0. */
static inline berth_status brt_bad_vector(const char *what, int64_t row, int64_t vector, int base,
                                          berth_error *error) {
    return brt_fail(error, BERTH_NOT_FINITE, "row %" PRId64 " of %s %" PRId64 " is not finite",
                    row + base, what, vector + base);
}

/* A factor passes its check if so many steps of refinement leave this much of a random vector. */
enum { BRT_CHECK_STEPS = 12 };
#define BRT_CHECK_TARGET 1e-6

/* Item i of that vector, from -1 to 1. */
static inline double brt_random_number(int32_t i) {
    return (double)(brt_scramble((uint64_t)i) >> 11) * 0x1p-52 - 1;
}

static inline berth_status brt_doubt_inertia(berth_error *error) {
    return brt_fail(error, BERTH_INACCURATE,
                    "the inertia cannot be trusted: the factor's errors are as large as the "
                    "matrix's smallest eigenvalue, so it may be singular");
}

#endif
