/* Factoring, and judging the pivots. */
#include "sparse/arrays.h"
#include "sparse/solver.h"

berth_status brt_name_member(const berth_solver *solver, int member, berth_status status,
                             berth_error *error) {
    if (status && error && solver->problem.batch > 1) {
        brt_describe(error, status, "member %d: %s", member, error->message);
    }
    return status;
}

static berth_status judge_pivots(const berth_solver *solver, const brt_factor_result *result,
                                 berth_error *error) {
    int base = solver->pattern.base;
    if (result->first_not_finite >= 0) {
        return brt_fail(error, BERTH_FAILED_PIVOT,
                        "the pivot of column %d is not finite; scale or regularise the matrix",
                        result->first_not_finite + base);
    }
    if (result->first_wrong_sign >= 0) {
        return brt_fail(error, BERTH_FAILED_PIVOT,
                        "the pivot of column %d is not %s, as its sign says it should be",
                        result->first_wrong_sign + base,
                        solver->signs[result->first_wrong_sign] > 0 ? "positive" : "negative");
    }
    if (result->first_perturbed >= 0 && solver->refuse_tiny_pivots) {
        return brt_fail(error, BERTH_FAILED_PIVOT,
                        "the pivot of column %d is zero or tiny: the matrix is singular, or not "
                        "quasi-definite",
                        result->first_perturbed + base);
    }
    return BERTH_OK;
}

berth_status brt_member_status(const berth_solver *solver, int member, berth_error *error) {
    berth_status status =
        solver->pattern.n > 0 ? judge_pivots(solver, &solver->results[member], error) : BERTH_OK;
    return brt_name_member(solver, member, status, error);
}

void brt_find_first_failed(berth_solver *solver) {
    solver->first_failed = -1;
    for (int member = solver->problem.batch - 1; member >= 0; member--) {
        if (brt_member_status(solver, member, NULL)) {
            solver->first_failed = member;
        }
    }
}

berth_status brt_accept_array(berth_solver *solver, const double *array, int64_t count,
                              const char *name, berth_error *error) {
    brt_place *place = &solver->place;
    brt_gpu_api api;
    berth_status status = brt_check_array(place->gpu, array, count, sizeof *array, name, error);
    if (!status && place->gpu && place->is_automatic && brt_is_device_array(array, &api)) {
        place->is_automatic = false;
    }
    return status;
}

static berth_status finish_factor(berth_solver *solver, berth_error *error) {
    solver->has_factor = true;
    brt_find_first_failed(solver);
    bool doubtful = solver->first_failed >= 0;
    for (int member = 0; member < solver->problem.batch; member++) {
        doubtful |= solver->results[member].perturbed > 0;
    }
    if (doubtful) {
        brt_widen(solver, "a pivot was lost");
    }
    return solver->first_failed < 0 ? BERTH_OK
                                    : brt_member_status(solver, solver->first_failed, error);
}

static berth_status run_factor(berth_solver *solver, const double *values, berth_error *error) {
    berth_status status =
        solver->engine ? BERTH_OK
                       : brt_replan(solver, solver->problem.precision, &solver->engine, error);
    if (status || (status = brt_engine_reserve(solver->engine, error)) ||
        (status = brt_keep_values(solver, values, error))) {
        return status;
    }
    return solver->engine->backend->factor(solver->engine->self, values, solver->results, error);
}

berth_status berth_factor(berth_solver *solver, const double *values, berth_error *error) {
    if (!solver) {
        return brt_fail(error, BERTH_NULL_POINTER, "the solver is NULL");
    }
    int64_t count = (int64_t)solver->problem.batch * solver->pattern.given;
    berth_status status = brt_accept_array(solver, values, count, "the array of values", error);
    if (status) {
        return status;
    }
    brt_dump(solver, values, false);
    solver->has_values = solver->has_factor = false;
    berth_error cause;
    while (solver->pattern.n > 0 && run_factor(solver, values, &cause)) {
        if (brt_move_on(solver, &cause)) {
            return brt_pass_on(error, &cause);
        }
    }
    solver->has_values = true;
    return finish_factor(solver, error);
}

berth_status berth_refactor_diagonal(berth_solver *solver, const double *diagonal,
                                     berth_error *error) {
    if (!solver) {
        return brt_fail(error, BERTH_NULL_POINTER, "the solver is NULL");
    }
    if (!solver->has_values) {
        return brt_fail(error, BERTH_OUT_OF_ORDER,
                        "the solver holds no values to give a new diagonal; call berth_factor");
    }
    int64_t count = (int64_t)solver->problem.batch * solver->pattern.n;
    berth_status status = brt_accept_array(solver, diagonal, count, "the diagonal", error);
    if (status || count == 0) {
        return status;
    }
    brt_dump(solver, diagonal, true);
    solver->has_factor = false;
    if ((status = brt_keep_diagonal(solver, diagonal, error))) {
        return status;
    }
    berth_error cause;
    const brt_engine *engine = solver->engine;
    if (engine->backend->refactor_diagonal(engine->self, diagonal, solver->results, &cause) &&
        brt_move_on(solver, &cause)) {
        return brt_pass_on(error, &cause);
    }
    return finish_factor(solver, error);
}
