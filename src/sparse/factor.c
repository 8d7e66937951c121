/* Factoring, judging the pivots, and starting again in double or on the CPU. */
#include "base/memory.h"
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

static void find_first_failed(berth_solver *solver) {
    solver->first_failed = -1;
    for (int member = solver->problem.batch - 1; member >= 0; member--) {
        if (brt_member_status(solver, member, NULL)) {
            solver->first_failed = member;
        }
    }
}

/* Plans and reserves another engine with the same ordering. */
static berth_status replan(const berth_solver *solver, brt_gpu *gpu, berth_precision precision,
                           brt_engine **engine, berth_error *error) {
    brt_problem problem = solver->problem;
    problem.gpu = gpu;
    problem.precision = precision;
    brt_elimination elimination = {0};
    *engine = NULL;
    berth_status status =
        brt_eliminate(&solver->pattern, solver->shape.order, problem.threads, &elimination, error);
    if (!status) {
        status = brt_engine_plan(&problem, &elimination, engine, error);
        brt_elimination_free(&elimination);
    }
    if (!status && (status = brt_engine_reserve(*engine, error))) {
        brt_engine_free(*engine);
        *engine = NULL;
    }
    return status;
}

static void drop_kept_values(berth_solver *solver) {
    brt_free(solver->kept_values);
    brt_free(solver->kept_diagonal);
    solver->kept_values = solver->kept_diagonal = NULL;
}

bool brt_widen(berth_solver *solver, const char *reason) {
    if (!solver->kept_values) {
        return false;
    }
    berth_error error;
    brt_engine *wide = NULL;
    brt_factor_result *results = BRT_NEW(brt_factor_result, solver->problem.batch);
    berth_status status = results ? replan(solver, solver->place.gpu, BERTH_DOUBLE, &wide, &error)
                                  : brt_no_memory(&error, "the factor");
    if (!status) {
        status = wide->backend->factor(wide->self, solver->kept_values, results, &error);
    }
    if (!status && solver->diagonal_is_newer) {
        status =
            wide->backend->refactor_diagonal(wide->self, solver->kept_diagonal, results, &error);
    }
    if (status) {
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
    drop_kept_values(solver);
    find_first_failed(solver);
    return true;
}

static bool may_widen(const berth_solver *solver) {
    return solver->engine->problem.precision == BERTH_SINGLE &&
           brt_gpu_traits_of(solver->place.gpu)->has_fp64;
}

static berth_status keep_values(berth_solver *solver, const double *values, berth_error *error) {
    int64_t count = (int64_t)solver->problem.batch * solver->pattern.given;
    if (!solver->kept_values) {
        solver->kept_values = BRT_NEW(double, count);
        solver->kept_diagonal = BRT_NEW(double, (int64_t)solver->problem.batch * solver->pattern.n);
    }
    if (!solver->kept_values || !solver->kept_diagonal) {
        drop_kept_values(solver);
        return brt_no_memory(error, "a copy of the values");
    }
    solver->diagonal_is_newer = false;
    return brt_fetch(solver->place.gpu, values, 0, solver->kept_values,
                     count * (int64_t)sizeof *values, error);
}

static berth_status finish_factor(berth_solver *solver, berth_error *error) {
    solver->has_factor = true;
    find_first_failed(solver);
    if (solver->kept_values) {
        bool doubtful = solver->first_failed >= 0;
        for (int member = 0; member < solver->problem.batch; member++) {
            doubtful |= solver->results[member].perturbed > 0;
        }
        if (doubtful) {
            brt_widen(solver, "a pivot was lost");
        }
    }
    return solver->first_failed < 0 ? BERTH_OK
                                    : brt_member_status(solver, solver->first_failed, error);
}

static berth_status run_factor(berth_solver *solver, const double *values, berth_error *error) {
    brt_engine *engine = solver->engine;
    berth_status status = brt_engine_reserve(engine, error);
    if (status || (may_widen(solver) && (status = keep_values(solver, values, error)))) {
        return status;
    }
    return engine->backend->factor(engine->self, values, solver->results, error);
}

/* A GPU that Berth chose, and that then fails, is not the caller's fault. */
static berth_status factor_somewhere(berth_solver *solver, const double *values,
                                     berth_error *error) {
    berth_error cause;
    brt_gpu_api api;
    berth_status status = run_factor(solver, values, &cause);
    brt_engine *on_cpu;
    if (brt_should_leave(&solver->place, status) && !brt_is_device_array(values, &api) &&
        !replan(solver, NULL, solver->engine->problem.precision, &on_cpu, NULL)) {
        brt_engine_free(solver->engine);
        solver->engine = on_cpu;
        drop_kept_values(solver);
        brt_move_to_cpu(&solver->place, cause.message);
        return run_factor(solver, values, error);
    }
    return status ? brt_fail(error, status, "%s", cause.message) : BERTH_OK;
}

berth_status berth_factor(berth_solver *solver, const double *values, berth_error *error) {
    if (!solver) {
        return brt_fail(error, BERTH_NULL_POINTER, "the solver is NULL");
    }
    int64_t count = (int64_t)solver->problem.batch * solver->pattern.given;
    berth_status status = brt_check_array(solver->place.gpu, values, count, sizeof *values,
                                          "the array of values", error);
    if (status) {
        return status;
    }
    solver->has_values = solver->has_factor = false;
    if (solver->pattern.n > 0 && (status = factor_somewhere(solver, values, error))) {
        return status;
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
    berth_status status = brt_check_array(solver->place.gpu, diagonal, count, sizeof *diagonal,
                                          "the diagonal", error);
    if (status || count == 0) {
        return status;
    }
    solver->has_factor = false;
    if (solver->kept_values) {
        solver->diagonal_is_newer = true;
        status = brt_fetch(solver->place.gpu, diagonal, 0, solver->kept_diagonal,
                           count * (int64_t)sizeof *diagonal, error);
    }
    const brt_engine *engine = solver->engine;
    if (!status) {
        status = engine->backend->refactor_diagonal(engine->self, diagonal, solver->results, error);
    }
    return status ? status : finish_factor(solver, error);
}
