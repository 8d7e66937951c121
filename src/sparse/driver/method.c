/* The choice of method, and the form of the matrix that each one takes. */
#include "sparse/driver/steps.h"

#include "base/memory.h"

#define NOT_SYMMETRIC "the matrix is square and not symmetric"

const char *brt_method_name(berth_method method) {
    static const char *const names[] = {"auto", "ldl",    "lu",    "least-squares", "triangular",
                                        "cg",   "minres", "gmres", "ilu0",          "ic0"};
    return names[method];
}

static bool needs_ldl(const berth_solver *solver) {
    const berth_options *options = &solver->options;
    return brt_needs_real_pivots(options) || options->refuse_tiny_pivots || solver->place.is_mpi;
}

bool brt_prescribes_pivots(const berth_solver *solver) {
    return needs_ldl(solver) || solver->options.batch > 1;
}

berth_preconditioner brt_first_preconditioner(const berth_options *options) {
    if (!brt_is_krylov(options->method)) {
        return options->method > BERTH_METHOD_LEAST_SQUARES ? BERTH_PRECONDITION_NONE
                                                            : BERTH_PRECONDITION_AUTO;
    }
    if (options->preconditioner != BERTH_PRECONDITION_AUTO) {
        return options->preconditioner;
    }
    return options->factor                          ? BERTH_PRECONDITION_FACTOR
           : options->method == BERTH_METHOD_CG     ? BERTH_PRECONDITION_IC0
           : options->method == BERTH_METHOD_MINRES ? BERTH_PRECONDITION_JACOBI
                                                    : BERTH_PRECONDITION_ILU0;
}

static void settle(berth_solver *solver, berth_method method, const char *why) {
    solver->options.method = method;
    solver->why_method = why;
}

/* A general complex matrix is first taken for Hermitian, which is the stronger property. */
static void set_type(berth_solver *solver) {
    solver->matrix.type = brt_type_of(solver);
    solver->matrix.is_hermitian = brt_is_complex(solver->matrix.type) &&
                                  (solver->kind != BERTH_SYMMETRIC || solver->matrix.tall);
}

static berth_status import_symmetric(berth_solver *solver, const berth_matrix *given,
                                     berth_error *error) {
    const berth_status status =
        brt_import_symmetric(given, solver->options.threads, &solver->matrix, error);
    set_type(solver);
    return status;
}

/* Values that are not finite count as symmetric here, and are named when they are factored. */
static berth_status find_symmetry(const berth_solver *solver, const double *given,
                                  bool *is_symmetric, berth_error *error) {
    double *values;
    berth_error cause;
    const berth_status status = brt_gather_on_host(&solver->matrix, solver->place.gpu, given,
                                                   solver->options.threads, &values, &cause);
    brt_free(values);
    *is_symmetric = status != BERTH_NOT_SYMMETRIC;
    return !status || !*is_symmetric || status == BERTH_NOT_FINITE ? BERTH_OK
                                                                   : brt_pass_on(error, &cause);
}

static berth_status choose_by_entries(berth_solver *solver, const berth_matrix *given,
                                      berth_error *error) {
    berth_status status = import_symmetric(solver, given, error);
    if (status) {
        return status;
    }
    const brt_sides count = brt_count_sides(&solver->matrix);
    bool is_symmetric = count.below == count.both && count.above == count.both;
    if (given->values && given->rows > 0) {
        status = find_symmetry(solver, given->values, &is_symmetric, error);
        if (!status && !is_symmetric && solver->matrix.is_hermitian) {
            solver->matrix.is_hermitian = false;
            status = find_symmetry(solver, given->values, &is_symmetric, error);
        }
    }
    solver->may_become_lu = is_symmetric;
    if (is_symmetric) {
        settle(solver, BERTH_METHOD_LDL,
               !given->values                ? "the pattern is symmetric"
               : solver->matrix.is_hermitian ? "the general matrix is numerically Hermitian"
                                             : "the general matrix is numerically symmetric");
    } else if ((count.below == 0 || count.above == 0) && solver->options.batch == 1 &&
               !solver->options.keep_count) {
        settle(solver, BERTH_METHOD_TRIANGULAR,
               count.above == 0 ? "the matrix has no entries above its diagonal"
                                : "the matrix has no entries below its diagonal");
    } else {
        settle(solver, BERTH_METHOD_LU, NOT_SYMMETRIC);
    }
    return status;
}

berth_status brt_choose_method(berth_solver *solver, const berth_matrix *given,
                               berth_error *error) {
    const berth_options *options = &solver->options;
    if (options->method != BERTH_METHOD_AUTO) {
        return BERTH_OK;
    }
    if (given->rows != given->cols) {
        settle(solver, BERTH_METHOD_LEAST_SQUARES,
               given->rows > given->cols ? "the matrix has more rows than columns"
                                         : "the matrix has more columns than rows");
    } else if (options->triangle != BERTH_BOTH || options->unit_diagonal) {
        settle(solver, BERTH_METHOD_TRIANGULAR, "the options are those of a triangular solve");
    } else if (given->kind == BERTH_SYMMETRIC) {
        settle(solver, BERTH_METHOD_LDL,
               solver->kind == BERTH_HERMITIAN ? "the matrix is Hermitian"
                                               : "the matrix is symmetric");
    } else if (given->kind == BERTH_TRIANGULAR || given->triangle != BERTH_BOTH) {
        settle(solver, BERTH_METHOD_TRIANGULAR, "the matrix is triangular");
    } else if (needs_ldl(solver)) {
        settle(solver, BERTH_METHOD_LDL, "no other method has those options");
    } else if (given->values && !brt_is_device_array(given->values, &(brt_gpu_api){0}) &&
               brt_is_plainly_unsymmetric(given, brt_type_of(solver))) {
        settle(solver, BERTH_METHOD_LU, NOT_SYMMETRIC);
    } else {
        return choose_by_entries(solver, given, error);
    }
    return BERTH_OK;
}

/* A symmetric matrix's upper triangle is the transpose of its lower one, and shares its levels. */
static berth_status complete(const berth_solver *solver, brt_matrix *matrix, berth_error *error) {
    const berth_options *options = &solver->options;
    const bool is_triangular = options->method == BERTH_METHOD_TRIANGULAR;
    const bool is_incomplete = brt_has_incomplete_factor(solver);
    return brt_complete_matrix(
        matrix, is_triangular ? options->triangle == BERTH_LOWER : is_incomplete,
        is_triangular ? options->triangle != BERTH_LOWER : is_incomplete && !matrix->is_symmetric,
        options->threads, error);
}

static berth_status unfold(berth_solver *solver, brt_unfolding how, berth_error *error) {
    brt_matrix unfolded;
    berth_status status = brt_unfold(&solver->matrix, how, &unfolded, error);
    status = status ? status : complete(solver, &unfolded, error);
    brt_release_matrix(status ? &unfolded : &solver->matrix);
    if (!status) {
        solver->matrix = unfolded;
    }
    return status;
}

/* Settles options.triangle. */
static berth_status choose_triangle(berth_solver *solver, berth_error *error) {
    const brt_sides count = brt_count_sides(&solver->matrix);
    if (count.below > 0 && count.above > 0) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "the matrix has entries on both sides of its diagonal, and a triangular "
                        "solve is not a factorisation: to solve the whole system use the method lu "
                        "(ldl if it is symmetric); to solve with one side, name it with --triangle "
                        "lower|upper (the option triangle)");
    }
    solver->options.triangle = count.above > 0 ? BERTH_UPPER : BERTH_LOWER;
    return BERTH_OK;
}

berth_status brt_import_matrix(berth_solver *solver, const berth_matrix *given,
                               berth_error *error) {
    const berth_options *options = &solver->options;
    const berth_method method = options->method;
    const bool is_symmetric = given->kind == BERTH_SYMMETRIC;
    if (method == BERTH_METHOD_LEAST_SQUARES) {
        const berth_status status = brt_import_augmented(
            given, solver->kind == BERTH_HERMITIAN && brt_is_complex(brt_type_of(solver)),
            options->threads, &solver->matrix, error);
        set_type(solver);
        return status;
    }
    const bool needs_symmetry = method == BERTH_METHOD_LDL || method == BERTH_METHOD_CG ||
                                method == BERTH_METHOD_MINRES || method == BERTH_METHOD_IC0 ||
                                solver->preconditioner == BERTH_PRECONDITION_IC0;
    if (needs_symmetry && !is_symmetric && given->triangle != BERTH_BOTH) {
        return brt_fail(error, BERTH_NOT_SYMMETRIC,
                        "the method needs a symmetric matrix, and one triangle of a general matrix "
                        "is a triangular system; if it stands for both, set kind to "
                        "BERTH_SYMMETRIC");
    }
    if (needs_symmetry && method != BERTH_METHOD_LDL && solver->kind == BERTH_SYMMETRIC &&
        brt_is_complex(brt_type_of(solver))) {
        return brt_fail(error, BERTH_NOT_SYMMETRIC,
                        "cg, minres and ic0 need a Hermitian matrix, not a complex symmetric one; "
                        "ldl, gmres and ilu0 take that");
    }
    const bool stays_symmetric =
        needs_symmetry || (is_symmetric && method > BERTH_METHOD_TRIANGULAR);
    const brt_unfolding how = {is_symmetric, options->triangle, options->unit_diagonal};
    berth_status status = BERTH_OK;
    if (!solver->matrix.is_symmetric && (stays_symmetric || is_symmetric)) {
        status = import_symmetric(solver, given, error);
    } else if (!solver->matrix.is_symmetric) {
        status = brt_import_general(given, how, options->threads, &solver->matrix, error);
        solver->matrix.type = brt_type_of(solver);
    }
    if (!status && method == BERTH_METHOD_TRIANGULAR && options->triangle == BERTH_BOTH) {
        status = choose_triangle(solver, error);
    }
    if (status) {
        return status;
    }
    return stays_symmetric || !solver->matrix.is_symmetric
               ? complete(solver, &solver->matrix, error)
               : unfold(solver,
                        (brt_unfolding){how.mirrors, options->triangle, how.has_unit_diagonal},
                        error);
}

void brt_allow_conjugation(berth_solver *solver) {
    solver->may_conjugate = brt_is_complex(brt_type_of(solver)) && solver->kind == BERTH_GENERAL &&
                            solver->options.method == BERTH_METHOD_LDL &&
                            !brt_needs_real_pivots(&solver->options);
}

bool brt_may_change_form(const berth_solver *solver) {
    return solver->inputs.are_new && !solver->is_in_graph &&
           (solver->may_conjugate || solver->may_become_lu);
}

berth_status brt_change_form(berth_solver *solver, berth_error *error) {
    if (solver->may_conjugate) {
        solver->may_conjugate = false;
        solver->matrix.is_hermitian = !solver->matrix.is_hermitian;
        return BERTH_OK;
    }
    const berth_status status = unfold(solver, (brt_unfolding){0}, error);
    if (!status) {
        brt_transform_free(&solver->transform);
        brt_symbolic_free(&solver->symbolic);
        solver->pivoting = (brt_threshold_pivoting){0};
        solver->may_become_lu = false;
        settle(solver, BERTH_METHOD_LU, "its values turned out not to be symmetric");
    }
    return status;
}
