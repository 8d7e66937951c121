/* Factoring, and judging the pivots. */
#include "sparse/direct/direct.h"

static berth_status judge_pivots(const brt_direct *direct, const brt_factor_result *result,
                                 berth_error *error) {
    int base = direct->problem.pattern->base;
    if (result->first_not_finite >= 0) {
        return brt_fail(error, BERTH_FAILED_PIVOT,
                        "the pivot of column %d is not finite; scale or regularise the matrix",
                        result->first_not_finite + base);
    }
    if (result->first_wrong_sign >= 0) {
        return brt_fail(error, BERTH_FAILED_PIVOT,
                        "the pivot of column %d is not %s, as its sign says it should be",
                        result->first_wrong_sign + base,
                        direct->problem.rule.signs[result->first_wrong_sign] > 0 ? "positive"
                                                                                 : "negative");
    }
    if (result->first_perturbed >= 0 && direct->refuse_tiny_pivots) {
        return brt_fail(error, BERTH_FAILED_PIVOT,
                        "the pivot of column %d is zero or tiny: the matrix is singular, or not "
                        "quasi-definite",
                        result->first_perturbed + base);
    }
    return BERTH_OK;
}

berth_status brt_member_status(const brt_direct *direct, int member, berth_error *error) {
    berth_status status = direct->problem.pattern->n > 0
                              ? judge_pivots(direct, &direct->results[member], error)
                              : BERTH_OK;
    return brt_name_member(direct->problem.batch, member, status, error);
}

void brt_find_first_failed(brt_direct *direct) {
    direct->first_failed = -1;
    for (int member = direct->problem.batch - 1; member >= 0; member--) {
        if (brt_member_status(direct, member, NULL)) {
            direct->first_failed = member;
        }
    }
}

static berth_status finish_factor(brt_direct *direct, berth_error *error) {
    direct->has_factor = true;
    brt_find_first_failed(direct);
    bool doubtful = direct->first_failed >= 0;
    for (int member = 0; member < direct->problem.batch; member++) {
        doubtful |= direct->results[member].perturbed > 0;
    }
    if (doubtful) {
        brt_widen(direct, "a pivot was lost");
    }
    return direct->first_failed < 0 ? BERTH_OK
                                    : brt_member_status(direct, direct->first_failed, error);
}

static berth_status run_factor(brt_direct *direct, const double *values, berth_error *error) {
    berth_status status =
        direct->engine ? BERTH_OK
                       : brt_replan(direct, direct->problem.precision, &direct->engine, error);
    if (status || (status = brt_engine_reserve(direct->engine, error)) ||
        (status = brt_keep_values(direct, values, error))) {
        return status;
    }
    return direct->engine->backend->factor(direct->engine->self, values, direct->results, error);
}

berth_status brt_direct_factor(brt_direct *direct, const double *values, berth_error *error) {
    direct->has_values = direct->has_factor = false;
    berth_error cause;
    while (direct->problem.pattern->n > 0 && run_factor(direct, values, &cause)) {
        if (brt_move_on(direct, &cause)) {
            return brt_pass_on(error, &cause);
        }
    }
    direct->has_values = true;
    return finish_factor(direct, error);
}

berth_status brt_direct_refactor_diagonal(brt_direct *direct, const double *diagonal,
                                          berth_error *error) {
    if (!direct->has_values) {
        return brt_lacks_values(error);
    }
    if (direct->problem.pattern->n == 0) {
        return BERTH_OK;
    }
    direct->has_factor = false;
    berth_status status = brt_keep_diagonal(direct, diagonal, error);
    if (status) {
        return status;
    }
    berth_error cause;
    const brt_engine *engine = direct->engine;
    if (engine->backend->refactor_diagonal(engine->self, diagonal, direct->results, &cause) &&
        brt_move_on(direct, &cause)) {
        return brt_pass_on(error, &cause);
    }
    return finish_factor(direct, error);
}

berth_status brt_direct_inertia(const brt_direct *direct, int member, int64_t inertia[3],
                                berth_error *error) {
    berth_status status =
        direct->has_factor ? brt_member_status(direct, member, error) : brt_lacks_factor(error);
    if (!status) {
        const brt_factor_result *result = &direct->results[member];
        inertia[0] = result->positive;
        inertia[1] = result->negative;
        inertia[2] = result->perturbed;
    }
    return status;
}
