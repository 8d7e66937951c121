/* The life cycle: it checks each call, and hands it to the driver. */
#include "sparse/api/options.h"

#include "base/memory.h"
#include "base/options.h"
#include "sparse/api/arrays.h"
#include "sparse/api/dump.h"

#include <inttypes.h>
#include <math.h>

static berth_status analyse(berth_solver *solver, const berth_matrix *matrix,
                            const berth_options *asked, berth_error *error) {
    berth_status status = brt_place_as_asked(matrix, asked, &solver->place, error);
    if (status) {
        return status;
    }
    brt_host_indices host;
    if (!(status =
              brt_bring_indices(solver->place.gpu, matrix, asked->permutation, &host, error)) &&
        !(status = brt_check_entries(&host.matrix, solver->options.threads, error))) {
        solver->given = brt_entry_count(&host.matrix);
        status = matrix->values ? brt_check_array(solver->place.gpu, matrix->values, solver->given,
                                                  (size_t)brt_scalar_bytes(brt_type_of(solver)),
                                                  "the array of values", error)
                                : BERTH_OK;
    }
    host.matrix.kind = matrix->kind == BERTH_HERMITIAN ? BERTH_SYMMETRIC : matrix->kind;
    if (!status && !(status = brt_import_option_arrays(solver, asked, host.permutation, error)) &&
        !(status = brt_choose_method(solver, &host.matrix, error)) &&
        !(status = brt_check_method_options(solver, error))) {
        status = brt_analyse(solver, &host.matrix, error);
    }
    if (!status) {
        status = brt_dumper_start(&host.matrix, solver, &solver->dumper, error);
    }
    brt_host_indices_free(&host);
    return status;
}

berth_status berth_private_analyse(const berth_matrix *matrix, const berth_options *options,
                                   brt_extension *extension, berth_solver **result,
                                   berth_error *error) {
    if (!result) {
        return brt_fail(error, BERTH_NULL_POINTER, "the place for the solver is NULL");
    }
    *result = NULL;
    berth_options asked;
    berth_status status = brt_check_shape(matrix, error);
    if (status || (status = brt_import_options(options, &asked, error))) {
        return status;
    }
    berth_solver *solver = BRT_NEW(berth_solver, 1);
    if (!solver) {
        return brt_no_memory(error, "the solver");
    }
    *solver = (berth_solver){.options = asked,
                             .rows = matrix->rows,
                             .cols = matrix->cols,
                             .base = matrix->base,
                             .index_bits = matrix->index_bits,
                             .kind = matrix->kind,
                             .extension = extension};
    if (extension) {
        extension->form = &solver->matrix;
        extension->threads = asked.threads;
    }
    solver->options.device = solver->options.ordering_file = NULL;
    solver->options.permutation = solver->options.keep = solver->options.signs = NULL;
    if ((status = analyse(solver, matrix, &asked, error))) {
        berth_solver_free(solver);
        return status;
    }
    *result = solver;
    return BERTH_OK;
}

berth_status berth_analyse(const berth_matrix *matrix, const berth_options *options,
                           berth_solver **result, berth_error *error) {
    return berth_private_analyse(matrix, options, NULL, result, error);
}

void berth_solver_free(berth_solver *solver) {
    if (!solver) {
        return;
    }
    brt_end_solver(solver);
    brt_free_option_arrays(solver);
    brt_dumper_free(solver->dumper);
    brt_free(solver);
}

static berth_status check_type(const berth_solver *solver, berth_scalar type, bool is_vector,
                               berth_error *error) {
    if (!solver) {
        return brt_fail(error, BERTH_NULL_POINTER, "the solver is NULL");
    }
    if ((unsigned)type > BERTH_COMPLEX64) {
        return brt_fail(error, BERTH_BAD_OPTION, "the type %d is no berth_scalar", type);
    }
    const berth_scalar own = brt_type_of(solver);
    return type == own || (is_vector && type == brt_scalar_type(true, brt_is_single(own)))
               ? BERTH_OK
               : brt_fail(error, BERTH_BAD_OPTION,
                          "the solver is for %s values, and this call gives it %s ones; the option "
                          "scalar sets the type",
                          brt_scalar_name(own), brt_scalar_name(type));
}

berth_status brt_accept_array(berth_solver *solver, berth_scalar type, const void *array,
                              int64_t count, const char *name, berth_error *error) {
    brt_place *place = &solver->place;
    brt_gpu_api api;
    berth_status status =
        brt_check_array(place->gpu, array, count, (size_t)brt_scalar_bytes(type), name, error);
    if (!status && brt_may_move(place) && brt_is_device_array(array, &api)) {
        place->is_automatic = false;
    }
    return status;
}

/* One member's failed pivot leaves the others factored. */
static berth_status record_factor(berth_solver *solver, berth_status status) {
    solver->has_factor = !status || (status == BERTH_FAILED_PIVOT && solver->options.batch > 1);
    return status;
}

berth_status berth_factor_as(berth_solver *solver, berth_scalar type, const void *values,
                             berth_error *error) {
    berth_status status = check_type(solver, type, false, error);
    if (status ||
        (status = brt_accept_array(solver, type, values, solver->options.batch * solver->given,
                                   "the array of values", error)) ||
        (status = brt_capture_factoring(solver, values, error))) {
        return status;
    }
    static const double no_values;
    values = values ? values : &no_values; /* NULL would mean that only the diagonal is new */
    brt_dump(solver->dumper, solver->place.gpu, values, false);
    status = brt_factorise(solver, values, NULL, error);
    solver->has_values = !status || status == BERTH_FAILED_PIVOT;
    return record_factor(solver, status);
}

berth_status berth_factor(berth_solver *solver, const double *values, berth_error *error) {
    return berth_factor_as(solver, BERTH_FLOAT64, values, error);
}

berth_status berth_refactor_diagonal_as(berth_solver *solver, berth_scalar type,
                                        const void *diagonal, berth_error *error) {
    berth_status status = check_type(solver, type, false, error);
    if (status) {
        return status;
    }
    if (solver->options.method == BERTH_METHOD_LEAST_SQUARES) {
        return brt_fail(
            error, BERTH_UNSUPPORTED,
            "the method %s takes no new diagonal alone; call berth_factor or berth_set_damping",
            brt_method_name(solver->options.method));
    }
    if (!solver->has_values) {
        return brt_fail(error, BERTH_OUT_OF_ORDER,
                        "the solver holds no values to give a new diagonal; call berth_factor");
    }
    int64_t count = solver->options.batch * solver->rows;
    if ((status = brt_accept_array(solver, type, diagonal, count, "the diagonal", error)) ||
        (status = brt_capture_factoring(solver, diagonal, error))) {
        return status;
    }
    brt_dump(solver->dumper, solver->place.gpu, diagonal, true);
    return record_factor(solver, brt_factorise(solver, NULL, diagonal, error));
}

berth_status berth_refactor_diagonal(berth_solver *solver, const double *diagonal,
                                     berth_error *error) {
    return berth_refactor_diagonal_as(solver, BERTH_FLOAT64, diagonal, error);
}

berth_status berth_set_damping(berth_solver *solver, const double *d, int64_t count,
                               berth_error *error) {
    if (!solver) {
        return brt_fail(error, BERTH_NULL_POINTER, "the solver is NULL");
    }
    if (solver->options.method != BERTH_METHOD_LEAST_SQUARES) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "damping is for least-squares, and the method is %s",
                        brt_method_name(solver->options.method));
    }
    if (count != 1 && count != solver->cols) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "the damping has %" PRId64 " values, not 1 or one for each of %" PRId64
                        " columns",
                        count, solver->cols);
    }
    const berth_status status =
        brt_accept_array(solver, BERTH_FLOAT64, d, count, "the damping", error);
    return status ? status : brt_keep_damping(solver, d, count, error);
}

static berth_status import_solve_options(const berth_solver *solver,
                                         const berth_solve_options *given,
                                         berth_solve_options *options, berth_error *error) {
    berth_status status =
        brt_import_struct(options, sizeof *options, given, "berth_solve_options", error);
    if (status) {
        return status;
    }
    if (options->alpha && !isfinite(*options->alpha)) {
        return brt_fail(error, BERTH_NOT_FINITE, "alpha is not finite");
    }
    if (!(options->tolerance >= 0 && isfinite(options->tolerance))) {
        return brt_fail(error, BERTH_BAD_OPTION, "the tolerance is %g, not a positive number",
                        options->tolerance);
    }
    if (!options->refinement_steps) {
        options->refinement_steps = solver->options.refinement_steps;
    }
    return BERTH_OK;
}

static berth_status accept_vectors(berth_solver *solver, berth_scalar type, const void *array,
                                   int64_t length, int64_t count, const char *name,
                                   berth_error *error) {
    int64_t values;
    if (count < 0 || __builtin_mul_overflow(count, solver->options.batch * length, &values) ||
        values > INT64_MAX / brt_scalar_bytes(type)) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "the count of right-hand sides, %" PRId64 ", is negative or too large",
                        count);
    }
    return brt_accept_array(solver, type, array, values, name, error);
}

berth_status berth_solve_as(berth_solver *solver, const berth_solve_options *given,
                            berth_scalar type, const void *b, void *x, int64_t count,
                            berth_error *error) {
    berth_status status = check_type(solver, type, true, error);
    if (status) {
        return status;
    }
    if (!solver->has_factor) {
        return brt_lacks_factor(error);
    }
    berth_solve_options options;
    if ((status = import_solve_options(solver, given, &options, error)) ||
        (status = brt_check_part(solver, &options, error))) {
        return status;
    }
    int64_t b_length = options.transpose ? solver->cols : solver->rows;
    int64_t x_length = options.part == BERTH_SOLVE_CONDENSE ? solver->kept.count
                       : options.transpose                  ? solver->rows
                                                            : solver->cols;
    if (x && x == b && b_length != x_length) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "x cannot be b: a solution has %" PRId64
                        " values, and a right-hand side %" PRId64,
                        x_length, b_length);
    }
    if ((status = accept_vectors(solver, type, b, b_length, count, "the right-hand side", error)) ||
        ((!x || x != b) &&
         (status = accept_vectors(solver, type, x, x_length, count, "the solution", error))) ||
        (options.part == BERTH_SOLVE_EXPAND &&
         (status = accept_vectors(solver, type, options.kept_x, solver->kept.count, count,
                                  "the option kept_x", error)))) {
        return status;
    }
    const int batch = solver->options.batch;
    const int format = (brt_is_single(type) ? GIVEN_SINGLE : 0) |
                       (type != brt_type_of(solver) ? GIVEN_REAL_PART : 0);
    const brt_dense b_block = {(double *)b, {0, b_length, count * b_length}, b_length, 0, batch,
                               format};
    const brt_dense x_block = {x, {0, x_length, count * x_length}, x_length, 0, batch, format};
    return brt_solve(solver, &options, b_block, x_block, count, error);
}

berth_status berth_solve_with(berth_solver *solver, const berth_solve_options *options,
                              const double *b, double *x, int64_t count, berth_error *error) {
    return berth_solve_as(solver, options, BERTH_FLOAT64, b, x, count, error);
}

berth_status berth_solve(berth_solver *solver, const double *b, double *x, int64_t count,
                         berth_error *error) {
    return berth_solve_with(solver, NULL, b, x, count, error);
}
