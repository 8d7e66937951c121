/* What a solver can tell about itself. */
#include "base/options.h"
#include "sparse/order/saved.h"
#include "sparse/solver.h"

berth_status berth_inertia(const berth_solver *solver, int member, int64_t inertia[3],
                           berth_error *error) {
    if (!solver || !inertia) {
        return brt_fail(error, BERTH_NULL_POINTER, "the %s is NULL",
                        solver ? "inertia to fill" : "solver");
    }
    if (member < 0 || member >= solver->problem.batch) {
        return brt_fail(error, BERTH_BAD_INDEX, "there is no member %d: members run from 0 to %d",
                        member, solver->problem.batch - 1);
    }
    if (!solver->has_factor) {
        return brt_fail(error, BERTH_OUT_OF_ORDER,
                        "the solver holds no factor; berth_factor must succeed first");
    }
    berth_status status = brt_member_status(solver, member, error);
    if (!status) {
        const brt_factor_result *result = &solver->results[member];
        inertia[0] = result->positive;
        inertia[1] = result->negative;
        inertia[2] = result->perturbed;
    }
    return status;
}

berth_status berth_read_statistics(const berth_solver *solver, berth_statistics *statistics,
                                   berth_error *error) {
    if (!solver) {
        return brt_fail(error, BERTH_NULL_POINTER, "the solver is NULL");
    }
    const brt_engine *engine = solver->engine ? solver->engine : &(brt_engine){0};
    berth_statistics ours = {.device = solver->place.spelling,
                             .why = solver->place.why,
                             .threads = solver->problem.threads,
                             .ordering = solver->ordering,
                             .precision = engine->problem.precision,
                             .entries = solver->pattern.entries,
                             .factor_entries = solver->shape.entries,
                             .stored_entries = engine->needs.stored_entries,
                             .flops = solver->shape.flops,
                             .host_bytes = engine->needs.host_bytes,
                             .device_bytes = engine->needs.device_bytes,
                             .refinement_steps = solver->steps,
                             .backward_error = solver->backward_error,
                             .rank = engine->needs.rank};
    for (int member = 0; solver->has_factor && member < solver->problem.batch; member++) {
        ours.perturbed_pivots += solver->results[member].perturbed;
        ours.regularised_pivots += solver->results[member].regularised;
    }
    return brt_export_struct(statistics, &ours, sizeof ours, "berth_statistics", error);
}

berth_status berth_read_permutation(const berth_solver *solver, void *permutation,
                                    berth_error *error) {
    if (!solver || (!permutation && solver->pattern.n > 0)) {
        return brt_fail(error, BERTH_NULL_POINTER, "the %s is NULL",
                        solver ? "permutation to fill" : "solver");
    }
    for (int32_t k = 0; k < solver->pattern.n; k++) {
        int32_t unknown = solver->shape.order[k] + solver->pattern.base;
        if (solver->index_bits == 64) {
            ((int64_t *)permutation)[k] = unknown;
        } else {
            ((int32_t *)permutation)[k] = unknown;
        }
    }
    return BERTH_OK;
}

berth_status berth_save_ordering(const berth_solver *solver, const char *path, berth_error *error) {
    if (!solver || !path) {
        return brt_fail(error, BERTH_NULL_POINTER, "the %s is NULL", solver ? "path" : "solver");
    }
    return brt_save_ordering(path, &solver->pattern, solver->shape.order, error);
}
