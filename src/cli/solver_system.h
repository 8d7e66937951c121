/* From the files and flags of `berth solve` and `berth bench` to a system and its solver. */
#ifndef BERTH_CLI_SOLVER_SYSTEM_H
#define BERTH_CLI_SOLVER_SYSTEM_H

#include "cli/solver_options.h"
#include "sparse/matrix/scalars.h"

static inline berth_scalar type_of(const solver_flags *flags) {
    return (berth_scalar)flags->options.scalar;
}

/* Between these two, whatever a driver prints as it loads goes to standard error. */
int divert_output(void);
void restore_output(int output);

/* Sets the option scalar. Free the matrix with brt_matrix_free, after a failure too. */
berth_status read_system(const char *path, solver_flags *flags, berth_matrix *matrix,
                         berth_error *error);

/* Sorts the triplets by row, and gives where each row starts, from 1. Free that after a failure
 * too.
 */
berth_status sort_by_rows(berth_matrix *matrix, berth_scalar type, int32_t **starts,
                          berth_error *error);

/* Adds A x to y, and the magnitudes in A's rows to `row_sums` unless that is NULL. A is what the
 * flags make of the matrix: perhaps one triangle, or its transpose. The vectors have its type. */
void multiply_add(const berth_matrix *matrix, const solver_flags *flags, const double *x, double *y,
                  double *row_sums);

/* berth_analyse, with the output diverted. */
berth_status analyse_quietly(const berth_matrix *matrix, const berth_options *options,
                             berth_solver **solver, berth_error *error);

/* Does what --save-ordering asks, if anything. */
berth_status save_ordering(const berth_solver *solver, const solver_flags *flags,
                           berth_error *error);

/* Does what --factor-of asks. Free flags->options.factor after the solver that uses it. */
berth_status make_earlier_factor(solver_flags *flags, berth_error *error);

#endif
