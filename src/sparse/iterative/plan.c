/* What each method needs of a machine. */
#include "sparse/iterative/state.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <math.h>

enum { USUAL_RESTART = 30, MOST_RESTART = 10000, MOST_COLUMNS = 16 };

static berth_preconditioner first_preconditioner(const berth_options *options) {
    if (!brt_is_krylov(options->method)) {
        return BERTH_PRECONDITION_NONE;
    }
    if (options->preconditioner != BERTH_PRECONDITION_AUTO) {
        return options->preconditioner;
    }
    return options->factor                          ? BERTH_PRECONDITION_FACTOR
           : options->method == BERTH_METHOD_CG     ? BERTH_PRECONDITION_IC0
           : options->method == BERTH_METHOD_MINRES ? BERTH_PRECONDITION_JACOBI
                                                    : BERTH_PRECONDITION_ILU0;
}

static berth_status check_loan(const brt_iterative *self, berth_error *error) {
    const berth_solver *solver = self->solver;
    const berth_solver *factor = solver->options.factor;
    if (self->preconditioner != BERTH_PRECONDITION_FACTOR) {
        return factor ? brt_fail(error, BERTH_BAD_OPTION,
                                 "the option factor is for cg, minres and gmres, with the "
                                 "preconditioner left automatic or BERTH_PRECONDITION_FACTOR")
                      : BERTH_OK;
    }
    if (!factor) {
        return brt_fail(error, BERTH_NULL_POINTER,
                        "the preconditioner is an earlier factor, but the option factor is NULL");
    }
    if (factor->rows != solver->rows || factor->cols != solver->cols) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "the earlier factor is of a %d by %d matrix, and this one has %d rows",
                        (int)factor->rows, (int)factor->cols, (int)solver->rows);
    }
    if (factor->options.batch > 1 || factor->place.is_mpi) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "the earlier factor must be of one matrix, in one process");
    }
    return BERTH_OK;
}

static berth_status check_request(const brt_iterative *self, berth_error *error) {
    const berth_options *options = &self->solver->options;
    const brt_gpu *gpu = self->solver->place.gpu;
    if (gpu && !brt_gpu_traits_of(gpu)->has_fp64) {
        return brt_fail(error, BERTH_NO_DEVICE, "%s (%s) has no double precision",
                        brt_gpu_traits_of(gpu)->spelling, brt_gpu_traits_of(gpu)->name);
    }
    if (options->method != BERTH_METHOD_TRIANGULAR &&
        (options->triangle != BERTH_BOTH || options->unit_diagonal)) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "the options triangle and unit_diagonal are for triangular solves, and the "
                        "method is %s",
                        brt_method_name(options->method));
    }
    if (options->restart > MOST_RESTART) {
        return brt_fail(error, BERTH_BAD_OPTION, "the option restart is %d, above %d",
                        options->restart, MOST_RESTART);
    }
    return check_loan(self, error);
}

static bool needs_cholesky(const brt_iterative *self) {
    return self->solver->options.method == BERTH_METHOD_IC0 ||
           self->preconditioner == BERTH_PRECONDITION_IC0;
}

static brt_matrix_form form_of(const brt_iterative *self, berth_kind kind) {
    const berth_options *options = &self->solver->options;
    if (options->method == BERTH_METHOD_TRIANGULAR) {
        return (brt_matrix_form){.is_triangular = true,
                                 .triangle = options->triangle,
                                 .has_unit_diagonal = options->unit_diagonal};
    }
    return (brt_matrix_form){.is_symmetric = kind == BERTH_SYMMETRIC || needs_cholesky(self) ||
                                             options->method == BERTH_METHOD_CG ||
                                             options->method == BERTH_METHOD_MINRES};
}

static void plan_triangles(brt_iterative *self, brt_rows transpose) {
    const bool is_lower = self->matrix.form.triangle == BERTH_LOWER;
    brt_plan_substitution(&self->machine, brt_rows_of(&self->matrix), is_lower,
                          &self->triangles[0]);
    brt_plan_substitution(&self->machine, transpose, !is_lower, &self->triangles[1]);
    brt_declare_space(&self->machine, &self->work, (int64_t)self->columns * self->matrix.n);
}

static void plan_krylov(brt_iterative *self) {
    const berth_options *options = &self->solver->options;
    const brt_krylov_kind kind = options->method == BERTH_METHOD_CG       ? BRT_CG
                                 : options->method == BERTH_METHOD_MINRES ? BRT_MINRES
                                                                          : BRT_GMRES;
    brt_krylov_plan(&self->machine, kind, self->matrix.n,
                    options->restart ? options->restart : USUAL_RESTART, &self->krylov);
    if (options->factor && self->machine.gpu &&
        !(self->host_copy = BRT_NEW(double, self->matrix.n))) {
        brt_machine_lacks_memory(&self->machine);
    }
}

static void plan_method(brt_iterative *self, brt_rows transpose) {
    const berth_options *options = &self->solver->options;
    brt_machine *machine = &self->machine;
    const int64_t n = self->matrix.n;
    const bool applies_only =
        options->method == BERTH_METHOD_ILU0 || options->method == BERTH_METHOD_IC0;
    brt_declare_space(machine, &self->b, self->columns * n);
    brt_declare_space(machine, &self->x, self->columns * n);
    if (!applies_only) {
        brt_declare_space(machine, &self->spare, 2 * n);
        brt_plan_product(machine, brt_rows_of(&self->matrix), &self->products[0]);
    }
    if (!applies_only && !self->matrix.form.is_symmetric) {
        brt_plan_product(machine, transpose, &self->products[1]);
    }
    if (applies_only || needs_cholesky(self) || self->preconditioner == BERTH_PRECONDITION_ILU0) {
        const brt_incomplete_rule rule = {.is_cholesky = needs_cholesky(self),
                                          .sweeps = options->sweeps,
                                          .sweeps_from_last = options->sweeps_from_last,
                                          .shift = options->diagonal_shift,
                                          .vectors = self->columns};
        brt_plan_incomplete(&self->matrix, transpose, rule, &self->incomplete);
    }
    if (options->method == BERTH_METHOD_TRIANGULAR) {
        plan_triangles(self, transpose);
    } else if (!applies_only) {
        plan_krylov(self);
    }
}

berth_status brt_iterative_plan(brt_iterative *self, const berth_matrix *matrix,
                                berth_error *error) {
    const berth_options *options = &self->solver->options;
    brt_machine_start(&self->machine, self->solver->place.gpu, options->threads);
    self->preconditioner = first_preconditioner(options);
    self->last = (brt_solve_record){.residual = NAN, .backward_error = NAN};
    self->columns = self->machine.most_vectors =
        brt_is_krylov(options->method) ? 1 : (int)brt_min(options->right_hand_sides, MOST_COLUMNS);
    berth_status status = check_request(self, error);
    if (status || (status = brt_store_matrix(&self->machine, matrix, form_of(self, matrix->kind),
                                             &self->matrix, error))) {
        return status;
    }
    brt_rows transpose = brt_transpose(&self->matrix);
    if (!self->machine.failure.status) {
        plan_method(self, transpose);
    }
    brt_rows_free(&transpose);
    return brt_machine_status(&self->machine, error);
}

void brt_iterative_unplan(brt_iterative *self) {
    for (int side = 0; side < 2; side++) {
        brt_row_sums_free(&self->products[side]);
        brt_row_sums_free(&self->triangles[side]);
    }
    brt_incomplete_free(&self->incomplete);
    brt_krylov_free(&self->krylov);
    brt_machine_free(&self->machine);
    brt_free(self->host_copy);
    *self = (brt_iterative){.solver = self->solver, .kept = self->kept};
}
