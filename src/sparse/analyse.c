/* From the caller's matrix and options to a planned solver. */
#include "base/memory.h"
#include "base/numbers.h"
#include "base/options.h"
#include "sparse/arrays.h"
#include "sparse/order/saved.h"
#include "sparse/solver.h"
#include "sparse/threads.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_BATCH = 1 << 24 };

static berth_status check_numbers(const berth_options *options, berth_error *error) {
    const struct {
        const char *name;
        double value;
        double most;
    } fields[] = {
        {"threads", options->threads, BRT_MOST_THREADS},
        {"ordering", (int)options->ordering, BERTH_ORDER_GIVEN},
        {"expected_factorisations", options->expected_factorisations, 1e18},
        {"expected_solves", options->expected_solves, 1e18},
        {"static_regularisation", options->static_regularisation, 1e300},
        {"dynamic_threshold", options->dynamic_threshold, 1e300},
        {"dynamic_regularisation", options->dynamic_regularisation, 1e300},
        {"right_hand_sides", options->right_hand_sides, INT32_MAX},
        {"batch", options->batch, MOST_BATCH},
        {"precision", (int)options->precision, BERTH_SINGLE},
    };
    for (size_t i = 0; i < BRT_LENGTH(fields); i++) {
        if (!(fields[i].value >= 0 && fields[i].value <= fields[i].most)) {
            return brt_fail(error, BERTH_BAD_OPTION, "the option %s is %g, outside 0 to %.10g",
                            fields[i].name, fields[i].value, fields[i].most);
        }
    }
    return BERTH_OK;
}

static berth_status import_options(const berth_options *given, berth_options *options,
                                   berth_error *error) {
    berth_status status =
        brt_import_struct(options, sizeof *options, given, "berth_options", error);
    if (status || (status = check_numbers(options, error))) {
        return status;
    }
    if (options->dynamic_threshold > 0 && options->dynamic_regularisation == 0) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "the option dynamic_threshold needs a dynamic_regularisation");
    }
    int given_orderings = (options->permutation != NULL) + (options->ordering_file != NULL);
    if (options->ordering == BERTH_ORDER_GIVEN && given_orderings == 0) {
        return brt_fail(error, BERTH_NULL_POINTER,
                        "the ordering is BERTH_ORDER_GIVEN, but the permutation is NULL");
    }
    bool computes = options->ordering != BERTH_ORDER_AUTO && options->ordering != BERTH_ORDER_GIVEN;
    if (given_orderings + computes > 1) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "the options ask for two orderings: set one of ordering, permutation and "
                        "ordering_file");
    }
    return BERTH_OK;
}

static berth_status copy_signs(berth_solver *solver, const int8_t *signs, berth_error *error) {
    if (!signs) {
        return BERTH_OK;
    }
    solver->problem.rule.signs = solver->signs = BRT_NEW(int8_t, solver->pattern.n);
    if (!solver->signs) {
        return brt_no_memory(error, "the pivots' signs");
    }
    for (int32_t i = 0; i < solver->pattern.n; i++) {
        if (signs[i] < -1 || signs[i] > 1) {
            return brt_fail(error, BERTH_BAD_OPTION, "the sign of column %d is %d, not 1, -1 or 0",
                            i + solver->pattern.base, signs[i]);
        }
        solver->signs[i] = signs[i];
    }
    return BERTH_OK;
}

static berth_status import_permutation(const berth_solver *solver, const void *permutation,
                                       int32_t **order, berth_error *error) {
    int32_t n = solver->pattern.n;
    int base = solver->pattern.base;
    bool *seen = BRT_NEW_ZEROED(bool, n);
    *order = BRT_NEW(int32_t, n);
    berth_status status = seen && *order ? BERTH_OK : brt_no_memory(error, "the permutation");
    for (int32_t k = 0; k < n && !status; k++) {
        int64_t unknown = brt_index_at(permutation, solver->index_bits, k);
        bool outside = unknown < base || unknown >= n + base;
        if (outside || seen[unknown - base]) {
            status = brt_fail(error, BERTH_BAD_INDEX,
                              "item %d of the permutation is %" PRId64 ", which %s", k + base,
                              unknown, outside ? "is not an unknown" : "came before");
        } else {
            seen[unknown - base] = true;
            (*order)[k] = (int32_t)(unknown - base);
        }
    }
    brt_free(seen);
    return status;
}

/* Builds the pattern, and leaves the caller's ordering, if there is one, in `given`. */
static berth_status import_matrix(berth_solver *solver, const berth_matrix *matrix,
                                  const berth_options *options, int32_t **given,
                                  berth_error *error) {
    brt_host_indices host;
    berth_status status =
        brt_bring_indices(solver->place.gpu, matrix, options->permutation, &host, error);
    if (!status) {
        status = brt_pattern_build(&host.matrix, solver->problem.threads, &solver->pattern, error);
    }
    if (!status && host.permutation) {
        status = import_permutation(solver, host.permutation, given, error);
    }
    brt_host_indices_free(&host);
    if (!status && options->ordering_file) {
        *given = BRT_NEW(int32_t, solver->pattern.n);
        status = *given ? brt_load_ordering(options->ordering_file, &solver->pattern, *given, error)
                        : brt_no_memory(error, "the ordering");
    }
    return status ? status : copy_signs(solver, options->signs, error);
}

static berth_status plan(berth_solver *solver, berth_error *error) {
    berth_error cause;
    if (brt_engine_plan(solver, solver->problem.precision, &solver->shape, &solver->engine,
                        &cause) &&
        brt_move_on(solver, &cause)) {
        return brt_pass_on(error, &cause);
    }
    return BERTH_OK;
}

static berth_status analyse(berth_solver *solver, const berth_matrix *matrix,
                            const berth_options *options, berth_error *error) {
    int32_t *given = NULL;
    berth_status status = brt_place_as_asked(matrix, options, &solver->place, error);
    if (!status && !(status = import_matrix(solver, matrix, options, &given, error))) {
        brt_order_request request = {.method = given ? BERTH_ORDER_GIVEN : options->ordering,
                                     .given = given,
                                     .factorisations = options->expected_factorisations,
                                     .solves = options->expected_solves,
                                     .threads = solver->problem.threads,
                                     .progress = solver->problem.progress};
        status = brt_order_for_place(&solver->problem, solver->most_steps > 0, &request,
                                     &solver->place, &solver->shape, &solver->ordering, error);
    }
    brt_free(given);
    if (status || (status = plan(solver, error))) {
        return status;
    }
    brt_free(solver->shape.parent);
    brt_free(solver->shape.counts);
    solver->shape.parent = solver->shape.counts = NULL;
    solver->results = BRT_NEW_ZEROED(brt_factor_result, solver->problem.batch);
    const char *folder = secure_getenv("BERTH_DUMP");
    if (!solver->results || (folder && *folder && !(solver->dump_folder = brt_copy_text(folder)))) {
        return brt_no_memory(error, "the solver");
    }
    return BERTH_OK;
}

berth_status berth_analyse(const berth_matrix *matrix, const berth_options *given_options,
                           berth_solver **result, berth_error *error) {
    if (!result) {
        return brt_fail(error, BERTH_NULL_POINTER, "the place for the solver is NULL");
    }
    *result = NULL;
    berth_options options;
    berth_status status = brt_check_shape(matrix, error);
    if (status || (status = import_options(given_options, &options, error))) {
        return status;
    }
    berth_solver *solver = BRT_NEW(berth_solver, 1);
    if (!solver) {
        return brt_no_memory(error, "the solver");
    }
    *solver = (berth_solver){
        .index_bits = matrix->index_bits,
        .problem = {.pattern = &solver->pattern,
                    .rule = {.shift = options.static_regularisation,
                             .threshold = options.dynamic_threshold,
                             .replacement = options.dynamic_regularisation},
                    .threads = brt_thread_count(options.threads),
                    .batch = (int)brt_max(options.batch, 1),
                    .right_hand_sides = (int)brt_max(options.right_hand_sides, 1),
                    .precision = options.precision,
                    .progress = {options.progress, options.progress_context}},
        .refuse_tiny_pivots = options.refuse_tiny_pivots,
        .most_steps = options.refinement_steps ? options.refinement_steps : BRT_REFINEMENT_STEPS,
        .first_failed = -1,
        .backward_error = NAN};
    status = analyse(solver, matrix, &options, error);
    if (status) {
        berth_solver_free(solver);
        return status;
    }
    *result = solver;
    return BERTH_OK;
}

void berth_solver_free(berth_solver *solver) {
    if (!solver) {
        return;
    }
    brt_engine_free(solver->engine);
    brt_place_free(&solver->place);
    brt_elimination_free(&solver->shape);
    brt_pattern_free(&solver->pattern);
    brt_free(solver->signs);
    brt_free(solver->results);
    brt_drop_copies(solver);
    brt_free(solver->dump_folder);
    brt_free(solver->dumped);
    brt_free(solver);
}
