/* The state of the triangular, incomplete and Krylov methods, which their files share. */
#ifndef BERTH_SPARSE_ITERATIVE_STATE_H
#define BERTH_SPARSE_ITERATIVE_STATE_H

#include "sparse/iterative/incomplete.h"
#include "sparse/iterative/krylov.h"
#include "sparse/solver.h"

/* Pairs are for A and for Aᵀ. A symmetric matrix has only the first. */
typedef struct {
    berth_solver *solver;
    brt_machine machine;
    brt_stored_matrix matrix;
    brt_row_sums products[2];
    double norms[2]; /* infinity norms of the present values, or NaN until one is needed */

    brt_row_sums triangles[2];
    brt_incomplete incomplete; /* planned if it has a matrix */
    brt_krylov krylov;
    berth_preconditioner preconditioner; /* the one in use */

    int columns; /* the right-hand sides of one turn */
    double *b;
    double *x;
    double *work;
    double *spare;     /* two vectors */
    double *host_copy; /* of a vector on its way to a factor on another device */

    /* Of the last solve. */
    int steps;
    int iterations;
    double residual;
    double backward_error;
} brt_iterative;

static inline bool brt_is_krylov(berth_method method) {
    return method == BERTH_METHOD_CG || method == BERTH_METHOD_MINRES ||
           method == BERTH_METHOD_GMRES;
}

static inline int brt_side_of(const brt_iterative *self, const berth_solve_options *options) {
    return options->transpose && !self->matrix.form.is_symmetric;
}

/* Plans for the solver's present place, on a state that holds only the solver. */
berth_status brt_iterative_plan(brt_iterative *self, const berth_matrix *matrix,
                                berth_error *error);

/* Leaves only the solver. */
void brt_iterative_unplan(brt_iterative *self);

/* Settles an automatic place, or one that should follow an earlier factor, and plans there. */
berth_status brt_iterative_place(brt_iterative *self, const berth_matrix *matrix,
                                 berth_error *error);

/* Whether work on both is queued in one order on one device. */
bool brt_same_queue(const brt_gpu *a, const brt_gpu *b);

/* Names the first item that is not finite, as one of vector `index` of the caller's `what`. */
berth_status brt_check_vector(brt_iterative *self, brt_vector vector, const char *what,
                              int64_t index, berth_error *error);

/* That of x, with the residual left in r. It is infinite where x is not finite. */
double brt_backward_error(brt_iterative *self, int side, brt_vector b, brt_vector x, brt_vector r);

berth_status brt_solve_by_substitution(brt_iterative *self, const berth_solve_options *options,
                                       const double *b, double *x, int64_t count,
                                       berth_error *error);
berth_status brt_solve_by_iteration(brt_iterative *self, const berth_solve_options *options,
                                    const double *b, double *x, int64_t count, berth_error *error);

#endif
