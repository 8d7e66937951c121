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
    if (solver->kept.count) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "with the option keep the factor is partial, and gives no %s", what);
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

static berth_status lacks_kept(berth_error *error) {
    return brt_fail(error, BERTH_UNSUPPORTED,
                    "the solver has no Schur complement; name its unknowns in the option keep");
}

berth_status brt_check_part(const berth_solver *solver, const berth_solve_options *options,
                            berth_error *error) {
    if (options->kept_x && options->part != BERTH_SOLVE_EXPAND) {
        return brt_fail(error, BERTH_BAD_OPTION, "the option kept_x is for BERTH_SOLVE_EXPAND");
    }
    switch (options->part) {
    case BERTH_SOLVE_WHOLE:
        return solver->kept.count
                   ? brt_fail(error, BERTH_UNSUPPORTED,
                              "with the option keep the factor is partial: condense b, solve with "
                              "the Schur complement, and expand")
                   : BERTH_OK;
    case BERTH_SOLVE_HALF: {
        const berth_status status = check_solver(solver, "half solve", ONLY(LDL),
                                                 "ldl, and a positive definite matrix", error);
        return status || brt_has_real_pivots(solver)
                   ? status
                   : brt_fail(error, BERTH_UNSUPPORTED,
                              "a half solve needs a Hermitian matrix, not a complex symmetric one");
    }
    case BERTH_SOLVE_CONDENSE:
    case BERTH_SOLVE_EXPAND:
        return solver->kept.count ? BERTH_OK : lacks_kept(error);
    }
    return brt_fail(error, BERTH_BAD_OPTION, "the option part is %d, which is no berth_solve_part",
                    (int)options->part);
}

berth_status berth_schur_complement(berth_solver *solver, void *complement, berth_error *error) {
    if (!solver) {
        return brt_fail(error, BERTH_NULL_POINTER, "the solver is NULL");
    }
    const int64_t kept = solver->kept.count;
    const berth_status status =
        !kept ? lacks_kept(error)
        : !solver->has_factor
            ? brt_lacks_factor(error)
            : brt_accept_array(solver, brt_type_of(solver), complement,
                               solver->options.batch * kept * kept, "the Schur complement", error);
    return status ? status : brt_find_complement(solver, complement, error);
}
