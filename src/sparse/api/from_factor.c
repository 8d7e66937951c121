/* What a factor gives beside solutions, and which solvers can give it. */
#include "sparse/api/options.h"

#define ONLY(method) (1U << BERTH_METHOD_##method)

static berth_status check_solver(const berth_solver *solver, const char *what, unsigned methods,
                                 const char *names, berth_error *error) {
    if (!solver) {
        return brt_fail(error, BERTH_NULL_POINTER, "the solver is NULL");
    }
    if (solver->rows != solver->cols) {
        return brt_fail(error, BERTH_WRONG_SIZE, "the matrix is not square, so it has no %s", what);
    }
    if (!(methods >> solver->options.method & 1)) {
        return brt_fail(error, BERTH_UNSUPPORTED, "the method %s gives no %s; that needs %s",
                        brt_method_name(solver->options.method), what, names);
    }
    if (solver->place.is_mpi) {
        return brt_fail(error, BERTH_UNSUPPORTED, "the device mpi gives no %s", what);
    }
    return solver->has_factor ? BERTH_OK : brt_lacks_factor(error);
}

berth_status berth_log_determinant(berth_solver *solver, berth_determinant *determinants,
                                   berth_error *error) {
    if (!determinants) {
        return brt_fail(error, BERTH_NULL_POINTER, "the determinant to fill is NULL");
    }
    const berth_status status =
        check_solver(solver, "determinant", ONLY(LDL) | ONLY(LU) | ONLY(TRIANGULAR),
                     "ldl, lu or triangular", error);
    return status ? status : brt_find_determinants(solver, determinants, error);
}

berth_status berth_selected_inverse(berth_solver *solver, void *values, void *diagonal,
                                    berth_error *error) {
    berth_status status = check_solver(solver, "selected inverse", ONLY(LDL),
                                       "ldl, and so a symmetric matrix", error);
    if (status) {
        return status;
    }
    const int64_t batch = solver->options.batch;
    if (!values && !diagonal && solver->rows > 0) {
        return brt_fail(error, BERTH_NULL_POINTER, "the values and the diagonal are both NULL");
    }
    if ((values &&
         (status = brt_accept_array(solver, brt_type_of(solver), values, batch * solver->given,
                                    "the array of values", error))) ||
        (diagonal && (status = brt_accept_array(solver, brt_type_of(solver), diagonal,
                                                batch * solver->rows, "the diagonal", error)))) {
        return status;
    }
    return brt_select_inverse(solver, values, diagonal, error);
}
