/* BERTH_METHOD_AUTO. */
#include "sparse/solver.h"

berth_status brt_choose_method(berth_solver *solver, const berth_matrix *matrix,
                               berth_error *error) {
    (void)error;
    solver->why_method = "it was asked for";
    if (solver->options.method == BERTH_METHOD_AUTO) {
        bool is_triangular = matrix->kind != BERTH_SYMMETRIC &&
                             (matrix->kind == BERTH_TRIANGULAR || matrix->triangle != BERTH_BOTH);
        solver->options.method = is_triangular ? BERTH_METHOD_TRIANGULAR : BERTH_METHOD_LDL;
        solver->why_method = is_triangular ? "the matrix is triangular" : "the matrix is symmetric";
    }
    return BERTH_OK;
}
