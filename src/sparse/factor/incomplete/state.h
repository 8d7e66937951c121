/* ILU0 and IC0, both kept as M = (D + L) D⁻¹ (D + U) on the matrix's own pattern. In that form a
 * stencil's pivots wait only for each other, and a sweep needs no scaling of the matrix.
 * J. A. Meijerink and H. A. van der Vorst, "An iterative solution method for linear systems of
 * which the coefficient matrix is a symmetric M-matrix", Math. Comp. 31(137), 1977, 148-162. E.
 * Chow and A. Patel, "Fine-grained parallel incomplete LU factorization", SIAM J. Sci. Comput.
 * 37(2), 2015, C169-C193. */
#ifndef BERTH_SPARSE_INCOMPLETE_STATE_H
#define BERTH_SPARSE_INCOMPLETE_STATE_H

#include "sparse/factor/factor.h"
#include "sparse/factor/triangular/substitution.h"

typedef struct {
    brt_factor_spec spec;
    brt_arena memory;

    brt_schedule schedule; /* of the pivots, and the entries that elimination changes */
    factor_entry *entries;

    double *buffers[2]; /* a sweep reads one and writes the other */
    double *factor;     /* one of them, or NULL */

    brt_substitution forward[2]; /* for M, and for Mᵀ unless it is symmetric */
    brt_substitution backward[2];
    double *work;
} brt_incomplete;

/* The factor's operation of that name. */
berth_status brt_plan_incomplete(const brt_factor_spec *spec, const brt_symbolic *symbolic,
                                 void **state, brt_needs *needs, berth_error *error);

#endif
