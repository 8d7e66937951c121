/* What a solver can tell about itself. */
#include "base/options.h"
#include "sparse/analysis/order/saved.h"
#include "sparse/solver.h"

#include <math.h>

berth_status berth_inertia(berth_solver *solver, int member, int64_t inertia[3],
                           berth_error *error) {
    if (!solver || !inertia) {
        return brt_fail(error, BERTH_NULL_POINTER, "the %s is NULL",
                        solver ? "inertia to fill" : "solver");
    }
    if (member < 0 || member >= solver->options.batch) {
        return brt_fail(error, BERTH_BAD_INDEX, "there is no member %d: members run from 0 to %d",
                        member, solver->options.batch - 1);
    }
    if (!solver->method->inertia) {
        return brt_fail(error, BERTH_UNSUPPORTED, "the method %s gives no inertia; ldl does",
                        brt_method_name(solver->options.method));
    }
    return solver->has_values ? solver->method->inertia(solver->state, member, inertia, error)
                              : brt_lacks_factor(error);
}

berth_status berth_read_statistics(const berth_solver *solver, berth_statistics *statistics,
                                   berth_error *error) {
    if (!solver) {
        return brt_fail(error, BERTH_NULL_POINTER, "the solver is NULL");
    }
    berth_statistics ours = {.device = solver->place.spelling,
                             .why = solver->place.why,
                             .threads = solver->options.threads,
                             .backward_error = NAN,
                             .method = solver->options.method,
                             .why_method = solver->why_method,
                             .residual = NAN};
    solver->method->describe(solver->state, &ours);
    return brt_export_struct(statistics, &ours, sizeof ours, "berth_statistics", error);
}

static berth_status find_order(const berth_solver *solver, const int32_t **order,
                               const brt_pattern **pattern, berth_error *error) {
    if (!solver->method->order) {
        return brt_fail(error, BERTH_UNSUPPORTED, "the method %s has no ordering of the unknowns",
                        brt_method_name(solver->options.method));
    }
    *order = solver->method->order(solver->state, pattern);
    return *order ? BERTH_OK
                  : brt_fail(error, BERTH_OUT_OF_ORDER,
                             "this ordering depends on the values; call berth_factor first");
}

berth_status berth_read_permutation(const berth_solver *solver, void *permutation,
                                    berth_error *error) {
    if (!solver || (!permutation && solver->cols > 0)) {
        return brt_fail(error, BERTH_NULL_POINTER, "the %s is NULL",
                        solver ? "permutation to fill" : "solver");
    }
    const int32_t *order;
    const brt_pattern *pattern;
    berth_status status = find_order(solver, &order, &pattern, error);
    for (int32_t k = 0; !status && k < solver->cols; k++) {
        int32_t unknown = order[k] + solver->base;
        if (solver->index_bits == 64) {
            ((int64_t *)permutation)[k] = unknown;
        } else {
            ((int32_t *)permutation)[k] = unknown;
        }
    }
    return status;
}

berth_status berth_save_ordering(const berth_solver *solver, const char *path, berth_error *error) {
    if (!solver || !path) {
        return brt_fail(error, BERTH_NULL_POINTER, "the %s is NULL", solver ? "path" : "solver");
    }
    const int32_t *order;
    const brt_pattern *pattern;
    berth_status status = find_order(solver, &order, &pattern, error);
    return status ? status : brt_save_ordering(path, pattern, order, error);
}
