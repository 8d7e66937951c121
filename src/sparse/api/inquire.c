/* What a solver can tell about itself. */
#include "base/memory.h"
#include "base/options.h"
#include "sparse/analysis/order/saved.h"
#include "sparse/api/options.h"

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
    if (solver->options.method != BERTH_METHOD_LDL) {
        return brt_fail(error, BERTH_UNSUPPORTED, "the method %s gives no inertia; ldl does",
                        brt_method_name(solver->options.method));
    }
    if (!brt_has_real_pivots(solver)) {
        return brt_fail(
            error, BERTH_UNSUPPORTED,
            solver->matrix.is_hermitian
                ? "the device mpi gives no inertia of a complex matrix"
                : "a complex symmetric matrix has complex eigenvalues, and so no inertia; a "
                  "Hermitian one has");
    }
    if (solver->kept.count) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "with the option keep the factor is partial, and gives no inertia");
    }
    /* A factor whose pivots failed says why. */
    return solver->has_factor || solver->factor.is_current
               ? brt_find_inertia(solver, member, inertia, error)
               : brt_lacks_factor(error);
}

berth_status berth_read_statistics(const berth_solver *solver, berth_statistics *statistics,
                                   berth_error *error) {
    if (!solver) {
        return brt_fail(error, BERTH_NULL_POINTER, "the solver is NULL");
    }
    berth_statistics ours;
    brt_describe_solver(solver, &ours);
    return brt_export_struct(statistics, &ours, sizeof ours, "berth_statistics", error);
}

static berth_status check_has_order(const berth_solver *solver, berth_error *error) {
    if (solver->options.method != BERTH_METHOD_LDL && solver->options.method != BERTH_METHOD_LU) {
        return brt_fail(error, BERTH_UNSUPPORTED, "the method %s has no ordering of the unknowns",
                        brt_method_name(solver->options.method));
    }
    return solver->symbolic.order
               ? BERTH_OK
               : brt_fail(error, BERTH_OUT_OF_ORDER,
                          "this ordering depends on the values; call berth_factor first");
}

berth_status berth_read_permutation(const berth_solver *solver, void *permutation,
                                    berth_error *error) {
    if (!solver || (!permutation && solver->cols > 0)) {
        return brt_fail(error, BERTH_NULL_POINTER, "the %s is NULL",
                        solver ? "permutation to fill" : "solver");
    }
    berth_status status = check_has_order(solver, error);
    for (int32_t k = 0; !status && k < solver->cols; k++) {
        int32_t unknown = brt_pivot_column(solver, k) + solver->base;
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
    berth_status status = check_has_order(solver, error);
    if (status) {
        return status;
    }
    const brt_pattern pattern = brt_pattern_for_saving(solver);
    int32_t *order = BRT_NEW(int32_t, pattern.n);
    for (int32_t k = 0; order && k < pattern.n; k++) {
        order[k] = brt_pivot_column(solver, k);
    }
    status = order ? brt_save_ordering(path, &pattern, order, error)
                   : brt_no_memory(error, "the ordering");
    brt_free(order);
    return status;
}

berth_status berth_read_incomplete_factor(berth_solver *solver, double *values, double *diagonal,
                                          berth_error *error) {
    if (!solver || (!values && solver->given > 0)) {
        return brt_fail(error, BERTH_NULL_POINTER, "the %s is NULL",
                        solver ? "array of values to fill" : "solver");
    }
    brt_gpu_api api;
    if (brt_is_device_array(values, &api) || brt_is_device_array(diagonal, &api)) {
        return brt_fail(error, BERTH_BAD_OPTION, "an incomplete factor is read into host arrays");
    }
    if (!brt_has_incomplete_factor(solver)) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "the solver has no incomplete factor: neither its method nor its "
                        "preconditioner is ilu0 or ic0");
    }
    brt_factor_copy copy = {.values = values, .diagonal = diagonal};
    return solver->has_factor ? brt_extract(solver, &copy, error) : brt_lacks_factor(error);
}
