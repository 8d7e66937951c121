/* Making the factor again from a host copy of the values: in double, or on another device. */
#include "base/memory.h"
#include "sparse/arrays.h"
#include "sparse/direct/direct.h"

static bool may_widen(const brt_direct *direct) {
    return direct->engine->problem.precision == BERTH_SINGLE &&
           brt_gpu_traits_of(direct->place->gpu)->has_fp64;
}

void brt_drop_copies(brt_direct *direct) {
    brt_free(direct->copies.values);
    direct->copies = (brt_copies){0};
}

berth_status brt_keep_values(brt_direct *direct, const double *values, berth_error *error) {
    if (!brt_may_move(direct->place) && !may_widen(direct)) {
        brt_drop_copies(direct);
        return BERTH_OK;
    }
    brt_copies *copies = &direct->copies;
    int64_t count = (int64_t)direct->problem.batch * direct->problem.pattern->given;
    if (!copies->values) {
        int64_t unknowns = (int64_t)direct->problem.batch * direct->problem.pattern->n;
        copies->columns = brt_may_move(direct->place) ? direct->engine->needs.columns : 0;
        copies->values = BRT_NEW(double, count + unknowns * (1 + copies->columns));
        if (!copies->values) {
            return brt_no_memory(error, "a copy of the values");
        }
        copies->diagonal = copies->values + count;
        copies->b = copies->diagonal + unknowns;
    }
    copies->diagonal_is_newer = false;
    return brt_fetch(direct->place->gpu, values, 0, copies->values, count * (int64_t)sizeof *values,
                     error);
}

berth_status brt_keep_diagonal(brt_direct *direct, const double *diagonal, berth_error *error) {
    if (!direct->copies.values) {
        return BERTH_OK;
    }
    int64_t count = (int64_t)direct->problem.batch * direct->problem.pattern->n;
    direct->copies.diagonal_is_newer = true;
    return brt_fetch(direct->place->gpu, diagonal, 0, direct->copies.diagonal,
                     count * (int64_t)sizeof *diagonal, error);
}

berth_status brt_replan(const brt_direct *direct, berth_precision precision, brt_engine **engine,
                        berth_error *error) {
    brt_elimination elimination = {0};
    *engine = NULL;
    berth_status status = brt_eliminate(direct->problem.pattern, direct->shape.order,
                                        direct->problem.threads, &elimination, error);
    if (!status) {
        brt_engine *planned;
        status = brt_engine_plan(direct, precision, &elimination, &planned, error);
        *engine = planned;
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

bool brt_widen(brt_direct *direct, const char *reason) {
    if (!direct->copies.values || !may_widen(direct)) {
        return false;
    }
    berth_error error;
    brt_engine *wide = NULL;
    brt_factor_result *results = BRT_NEW(brt_factor_result, direct->problem.batch);
    berth_status status = results ? brt_replan(direct, BERTH_DOUBLE, &wide, &error)
                                  : brt_no_memory(&error, "the factor");
    if (status || factor_copies(&direct->copies, wide, results, &error)) {
        brt_log(BERTH_LOG_WARNING, "%s in single precision, and double is out of reach: %s", reason,
                error.message);
        brt_engine_free(wide);
        brt_free(results);
        return false;
    }
    brt_log(BERTH_LOG_WARNING, "%s in single precision, so the factor is now in double", reason);
    brt_engine_free(direct->engine);
    brt_free(direct->results);
    direct->engine = wide;
    direct->results = results;
    direct->problem.precision = BERTH_DOUBLE;
    brt_find_first_failed(direct);
    return true;
}

berth_status brt_move_on(brt_direct *direct, berth_error *cause) {
    berth_status status = cause->status;
    while (brt_should_leave(direct->place, status)) {
        brt_engine_free(direct->engine);
        brt_leave_device(direct->place, cause->message);
        status = brt_replan(direct, direct->problem.precision, &direct->engine, cause);
        if (!status && direct->has_values) {
            status = factor_copies(&direct->copies, direct->engine, direct->results, cause);
            brt_find_first_failed(direct);
        }
        if (status && !brt_should_leave(direct->place, status)) {
            direct->has_values = direct->has_factor = false;
        }
    }
    return status;
}
