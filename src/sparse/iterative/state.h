/* The state of the triangular, incomplete and Krylov methods, which their files share. */
#ifndef BERTH_SPARSE_ITERATIVE_STATE_H
#define BERTH_SPARSE_ITERATIVE_STATE_H

#include "sparse/iterative/incomplete.h"
#include "sparse/iterative/krylov.h"
#include "sparse/solver.h"

/* Of the last solve. */
typedef struct {
    int steps;
    int iterations;
    double residual;
    double backward_error;
} brt_solve_record;

/* What a solver on a GPU that Berth chose keeps on the host, so that it can move to another. */
typedef struct {
    berth_matrix matrix;
    double *values; /* one block, which the other two arrays lie in */
    double *diagonal;
    double *x; /* one turn's, where it is also an input */
    bool diagonal_is_newer;
} brt_kept_inputs;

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

    brt_solve_record last;
    brt_kept_inputs kept;
} brt_iterative;

/* The vectors that go through together. */
typedef struct {
    brt_iterative *self;
    const berth_solve_options *options;
    int64_t first;
    int count;
    brt_vector b; /* the caller's */
    brt_vector x;
    berth_error *verdict; /* takes the solve's first bad answer, which does not end it */
} brt_turn;

static inline int brt_side_of(const brt_iterative *self, const berth_solve_options *options) {
    return options->transpose && !self->matrix.form.is_symmetric;
}

/* Plans for the solver's present place, on a state that holds no plan. */
berth_status brt_iterative_plan(brt_iterative *self, const berth_matrix *matrix,
                                berth_error *error);

/* Leaves only the solver and the kept inputs. */
void brt_iterative_unplan(brt_iterative *self);

/* Plans for the present place, or for the next ones if it is a chosen GPU that fails. */
berth_status brt_plan_where_it_works(brt_iterative *self, const berth_matrix *matrix,
                                     berth_error *error);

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

berth_status brt_solve_by_substitution(const brt_turn *turn, berth_error *error);
berth_status brt_solve_by_iteration(const brt_turn *turn, berth_error *error);

#endif
