/* Making the factor again from a host copy of the values: in double, or on another device. */
#include "base/memory.h"
#include "sparse/arrays.h"
#include "sparse/solver.h"

static bool may_move(const berth_solver *solver) {
    return solver->place.gpu && solver->place.is_automatic;
}

static bool may_widen(const berth_solver *solver) {
    return solver->engine->problem.precision == BERTH_SINGLE &&
           brt_gpu_traits_of(solver->place.gpu)->has_fp64;
}

void brt_drop_copies(berth_solver *solver) {
    brt_free(solver->copies.values);
    solver->copies = (brt_copies){0};
}

berth_status brt_keep_values(berth_solver *solver, const double *values, berth_error *error) {
    if (!may_move(solver) && !may_widen(solver)) {
        brt_drop_copies(solver);
        return BERTH_OK;
    }
    brt_copies *copies = &solver->copies;
    int64_t count = (int64_t)solver->problem.batch * solver->pattern.given;
    if (!copies->values) {
        int64_t unknowns = (int64_t)solver->problem.batch * solver->pattern.n;
        copies->columns = may_move(solver) ? solver->engine->needs.columns : 0;
        copies->values = BRT_NEW(double, count + unknowns * (1 + copies->columns));
        if (!copies->values) {
            return brt_no_memory(error, "a copy of the values");
        }
        copies->diagonal = copies->values + count;
        copies->b = copies->diagonal + unknowns;
    }
    copies->diagonal_is_newer = false;
    return brt_fetch(solver->place.gpu, values, 0, copies->values, count * (int64_t)sizeof *values,
                     error);
}

berth_status brt_keep_diagonal(berth_solver *solver, const double *diagonal, berth_error *error) {
    if (!solver->copies.values) {
        return BERTH_OK;
    }
    int64_t count = (int64_t)solver->problem.batch * solver->pattern.n;
    solver->copies.diagonal_is_newer = true;
    return brt_fetch(solver->place.gpu, diagonal, 0, solver->copies.diagonal,
                     count * (int64_t)sizeof *diagonal, error);
}

berth_status brt_replan(const berth_solver *solver, berth_precision precision, brt_engine **engine,
                        berth_error *error) {
    brt_elimination elimination = {0};
    *engine = NULL;
    berth_status status = brt_eliminate(&solver->pattern, solver->shape.order,
                                        solver->problem.threads, &elimination, error);
    if (!status) {
        status = brt_engine_plan(solver, precision, &elimination, engine, error);
        brt_elimination_free(&elimination);
    }
    return status;
}

static berth_status factor_copies(const brt_copies *copies, brt_engine *engine,
                                  brt_factor_result *results, berth_error *error) {
    berth_status status = brt_engine_reserve(engine, error);
    if (status ||
        (status = engine->backend->factor(engine->self, copies->values, results, error)) ||
        !copies->diagonal_is_newer) {
        return status;
    }
    return engine->backend->refactor_diagonal(engine->self, copies->diagonal, results, error);
}

bool brt_widen(berth_solver *solver, const char *reason) {
    if (!solver->copies.values || !may_widen(solver)) {
        return false;
    }
    berth_error error;
    brt_engine *wide = NULL;
    brt_factor_result *results = BRT_NEW(brt_factor_result, solver->problem.batch);
    berth_status status = results ? brt_replan(solver, BERTH_DOUBLE, &wide, &error)
                                  : brt_no_memory(&error, "the factor");
    if (status || factor_copies(&solver->copies, wide, results, &error)) {
        brt_log(BERTH_LOG_WARNING, "%s in single precision, and double is out of reach: %s", reason,
                error.message);
        brt_engine_free(wide);
        brt_free(results);
        return false;
    }
    brt_log(BERTH_LOG_WARNING, "%s in single precision, so the factor is now in double", reason);
    brt_engine_free(solver->engine);
    brt_free(solver->results);
    solver->engine = wide;
    solver->results = results;
    solver->problem.precision = BERTH_DOUBLE;
    brt_find_first_failed(solver);
    return true;
}

berth_status brt_move_on(berth_solver *solver, berth_error *cause) {
    berth_status status = cause->status;
    while (brt_should_leave(&solver->place, status)) {
        brt_engine_free(solver->engine);
        brt_leave_device(&solver->place, cause->message);
        status = brt_replan(solver, solver->problem.precision, &solver->engine, cause);
        if (!status && solver->has_values) {
            status = factor_copies(&solver->copies, solver->engine, solver->results, cause);
            brt_find_first_failed(solver);
        }
        if (status && !brt_should_leave(&solver->place, status)) {
            solver->has_values = solver->has_factor = false;
        }
    }
    return status;
}
