/* A solver's work in a graph of the caller's. The graph replays launches at fixed addresses, and
 * the host sees nothing of what they find. */
#include "sparse/driver/steps.h"

bool brt_is_being_captured(const berth_solver *solver) {
    return solver->place.gpu && brt_gpu_is_in_callers_graph(solver->place.gpu);
}

static berth_status fix_plan(berth_solver *solver, const char *obstacle, berth_error *error) {
    if (!solver->has_factor || !solver->factor.is_current) {
        obstacle = "the solver must be factored before the capture";
    } else if (solver->factor.needs.streamed_bytes > 0) {
        obstacle = "the factor does not fit on the GPU";
    }
    if (obstacle) {
        return brt_fail(error, BERTH_UNSUPPORTED, "the stream is being captured in a graph, but %s",
                        obstacle);
    }
    solver->is_in_graph = true;
    return BERTH_OK;
}

berth_status brt_capture_factoring(berth_solver *solver, const void *input, berth_error *error) {
    if (!brt_is_being_captured(solver)) {
        return BERTH_OK;
    }
    const berth_method method = solver->options.method;
    brt_gpu_api api;
    const berth_status status =
        fix_plan(solver,
                 method != BERTH_METHOD_LDL && method != BERTH_METHOD_LU
                     ? "only ldl and lu factor without the host"
                 : !brt_is_device_array(input, &api) ? "the values are on the host"
                                                     : NULL,
                 error);
    solver->is_graphs_factor |= !status;
    return status;
}

berth_status brt_capture_solve(berth_solver *solver, const berth_solve_options *options,
                               berth_error *error) {
    const bool iterates = brt_is_krylov(solver->options.method);
    const bool judges = options->refinement_steps > 0;
    if (brt_is_being_captured(solver)) {
        return fix_plan(solver,
                        iterates ? "a Krylov method needs the host"
                        : solver->matrix.tall &&
                                (solver->least_squares.qr_level || brt_null_pivots(solver))
                            ? "this least-squares problem is solved with the host's help"
                        : judges ? "refinement needs the host; turn it off"
                                 : NULL,
                        error);
    }
    if (judges) {
        brt_forget_graphs_factor(solver);
    }
    return BERTH_OK;
}

void brt_forget_graphs_factor(berth_solver *solver) {
    solver->factor.is_current &= !solver->is_graphs_factor || brt_is_being_captured(solver);
}
