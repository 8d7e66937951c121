/* From a pattern and the options to a planned factor. */
#include "base/memory.h"
#include "sparse/analysis/order/saved.h"
#include "sparse/direct/direct.h"

#include <math.h>

brt_direct brt_direct_for(berth_solver *solver, const brt_pattern *pattern) {
    const berth_options *options = &solver->options;
    return (brt_direct){.problem = {.pattern = pattern,
                                    .rule = {.signs = options->signs,
                                             .shift = options->static_regularisation,
                                             .threshold = options->dynamic_threshold,
                                             .replacement = options->dynamic_regularisation},
                                    .threads = options->threads,
                                    .batch = options->batch,
                                    .right_hand_sides = options->right_hand_sides,
                                    .precision = options->precision,
                                    .progress = {options->progress, options->progress_context}},
                        .refuse_tiny_pivots = options->refuse_tiny_pivots,
                        .place = &solver->place,
                        .first_failed = -1,
                        .backward_error = NAN};
}

berth_status brt_read_ordering_file(berth_solver *solver, const brt_pattern *pattern,
                                    berth_error *error) {
    berth_options *options = &solver->options;
    if (!options->ordering_file || options->permutation) {
        return BERTH_OK;
    }
    int32_t *order = BRT_NEW(int32_t, pattern->n);
    options->permutation = order;
    return order ? brt_load_ordering(options->ordering_file, pattern, order, error)
                 : brt_no_memory(error, "the ordering");
}

berth_status brt_direct_order(brt_direct *direct, const berth_options *options,
                              const int32_t *given, berth_error *error) {
    brt_order_request request = {.method = given ? BERTH_ORDER_GIVEN : options->ordering,
                                 .given = given,
                                 .factorisations = options->expected_factorisations,
                                 .solves = options->expected_solves,
                                 .threads = direct->problem.threads,
                                 .progress = direct->problem.progress};
    return brt_order_for_place(&direct->problem, options->refinement_steps > 0, &request,
                               direct->place, &direct->shape, &direct->ordering, error);
}

berth_status brt_direct_plan(brt_direct *direct, berth_error *error) {
    berth_error cause;
    if (brt_engine_plan(direct, direct->problem.precision, &direct->shape, &direct->engine,
                        &cause) &&
        brt_move_on(direct, &cause)) {
        return brt_pass_on(error, &cause);
    }
    brt_free(direct->shape.parent);
    brt_free(direct->shape.counts);
    direct->shape.parent = direct->shape.counts = NULL;
    direct->results = BRT_NEW_ZEROED(brt_factor_result, direct->problem.batch);
    return direct->results ? BERTH_OK : brt_no_memory(error, "the solver");
}

void brt_direct_describe(const brt_direct *direct, berth_statistics *statistics) {
    const brt_engine *engine = direct->engine ? direct->engine : &(brt_engine){0};
    statistics->ordering = direct->ordering;
    statistics->precision = engine->problem.precision;
    statistics->entries = direct->problem.pattern->entries;
    statistics->factor_entries = direct->shape.entries;
    statistics->stored_entries = engine->needs.stored_entries;
    statistics->flops = direct->shape.flops;
    statistics->host_bytes = engine->needs.host_bytes;
    statistics->device_bytes = engine->needs.device_bytes;
    statistics->streamed_bytes = engine->needs.streamed_bytes;
    statistics->refinement_steps = direct->steps;
    statistics->backward_error = direct->backward_error;
    statistics->mpi_rank = engine->needs.rank;
    for (int member = 0; direct->has_factor && member < direct->problem.batch; member++) {
        statistics->perturbed_pivots += direct->results[member].perturbed;
        statistics->regularised_pivots += direct->results[member].regularised;
    }
}

void brt_direct_free(brt_direct *direct) {
    brt_engine_free(direct->engine);
    brt_elimination_free(&direct->shape);
    brt_free(direct->results);
    brt_drop_copies(direct);
    *direct = (brt_direct){0};
}
