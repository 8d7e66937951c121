/* A solver's first plan, and its end. */
#include "sparse/driver/steps.h"

#include "base/memory.h"
#include "sparse/analysis/order/saved.h"

#include <math.h>

brt_pattern brt_pattern_for_saving(const berth_solver *solver) {
    const brt_matrix *m = &solver->matrix;
    return m->is_symmetric ? m->triangle
                           : (brt_pattern){m->n, m->entries, m->rows.rowptr, m->rows.columns};
}

static berth_status read_ordering_file(berth_solver *solver, berth_error *error) {
    const brt_pattern pattern = brt_pattern_for_saving(solver);
    int32_t *order = BRT_NEW(int32_t, pattern.n);
    solver->options.permutation = order;
    return order ? brt_load_ordering(solver->options.ordering_file, &pattern, order, error)
                 : brt_no_memory(error, "the ordering");
}

/* These methods have no symbolic factorisation, so the prediction comes from a plan for the CPU. */
static void place_by_passes(berth_solver *solver) {
    const berth_options *options = &solver->options;
    const brt_passes passes = {.method = options->method,
                               .solves = options->expected_solves,
                               .rows = &solver->matrix.rows,
                               .levels = solver->factor.needs.levels,
                               .bytes = solver->factor.needs.host_bytes};
    brt_place_for_passes(&passes, &solver->place);
    solver->is_placed = true;
    if (solver->place.gpu) {
        brt_drop_system(solver);
    }
}

static berth_status plan_first(berth_solver *solver, void *job, berth_error *error) {
    (void)job;
    brt_prefetch_kernels(solver, solver->pivoting.is_on);
    berth_status status = brt_plan(solver, error);
    if (!status && !solver->is_placed && solver->place.is_automatic) {
        place_by_passes(solver);
        status = brt_plan(solver, error);
    }
    return status || !solver->place.gpu ? status : brt_reserve(solver, error);
}

static berth_status adopt_allocator(berth_solver *solver, berth_error *error) {
    if (!solver->place.gpu) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "an allocator is for one GPU: name it, or give its stream");
    }
    brt_gpu_use_allocator(solver->place.gpu, solver->options.allocator);
    solver->options.allocator = NULL;
    return BERTH_OK;
}

berth_status brt_analyse(berth_solver *solver, const berth_matrix *given, berth_error *error) {
    const berth_options *options = &solver->options;
    solver->preconditioner = brt_first_preconditioner(options);
    solver->precision = brt_is_single(brt_type_of(solver)) ? BERTH_SINGLE : options->precision;
    solver->ordering = brt_has_complete_factor(solver) ? BERTH_ORDER_AUTO : BERTH_ORDER_NATURAL;
    solver->last = (brt_solve_record){0, 0, NAN, NAN, NAN};
    berth_status status = brt_import_matrix(solver, given, error);
    if (!status && options->ordering_file) {
        status = read_ordering_file(solver, error);
    }
    if (!status && options->factor) {
        brt_gpu_api api;
        const bool is_tied = options->stream || brt_is_device_array(given->values, &api);
        status = brt_follow(&options->factor->place, is_tied, &solver->place, error);
    }
    if (!status && options->allocator) {
        status = adopt_allocator(solver, error);
    }
    if (status ||
        (status = brt_order_first(solver, solver->matrix.n ? given->values : NULL, false, error))) {
        return status;
    }
    if (options->precision == BERTH_SINGLE &&
        (solver->place.is_mpi || !brt_has_complete_factor(solver))) {
        brt_log(BERTH_LOG_WARNING, "single precision is for Berth's own complete factors, so this "
                                   "solver works in double");
    }
    const bool waits_for_values = brt_has_complete_factor(solver) && !solver->symbolic.order;
    if (solver->matrix.n > 0 && !waits_for_values) {
        status = brt_recover(solver, plan_first, NULL, error);
    }
    if (solver->place.gpu) {
        brt_gpu_await_prefetch(solver->place.gpu);
    }
    return status;
}

void brt_end_solver(berth_solver *solver) {
    brt_drop_system(solver);
    brt_place_free(&solver->place);
    brt_transform_free(&solver->transform);
    brt_symbolic_free(&solver->symbolic);
    brt_forget_splitting(solver);
    brt_release_matrix(&solver->matrix);
    brt_free(solver->inputs.kept);
    brt_free(solver->least_squares.damping);
}
