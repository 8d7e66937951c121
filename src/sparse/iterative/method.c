/* The life cycle's calls for the triangular, incomplete and Krylov methods. */
#include "sparse/iterative/state.h"

#include "base/memory.h"

#include <inttypes.h>
#include <math.h>

static berth_status analyse(berth_solver *solver, const berth_matrix *matrix, berth_error *error) {
    brt_iterative *self = solver->state = BRT_NEW_ZEROED(brt_iterative, 1);
    if (!self) {
        return brt_no_memory(error, "the solver");
    }
    self->solver = solver;
    if (solver->options.precision == BERTH_SINGLE) {
        brt_log(BERTH_LOG_WARNING, "the method %s works in double precision only",
                brt_method_name(solver->options.method));
    }
    return brt_iterative_place(self, matrix, error);
}

static void destroy(void *state) {
    brt_iterative_unplan(state);
    brt_free(state);
}

static berth_status check_diagonal(brt_iterative *self, berth_error *error) {
    double pivot = 0;
    const int32_t row = brt_find_bad_pivot(&self->matrix, self->matrix.values, false, &pivot);
    if (row < 0) {
        return brt_machine_status(&self->machine, error);
    }
    return brt_fail(error, BERTH_FAILED_PIVOT,
                    "the triangular matrix is singular: row %d has a zero on the diagonal; if the "
                    "diagonal stands for ones, add --unit-diagonal (the option unit_diagonal)",
                    row + self->matrix.base);
}

/* A preconditioner that Berth chose, and that then breaks down, is not the caller's fault. */
static berth_status factor_incompletely(brt_iterative *self, berth_error *error) {
    const berth_options *options = &self->solver->options;
    berth_error cause;
    const berth_status status = brt_factor_incomplete(&self->incomplete, &cause);
    if (brt_is_krylov(options->method) && options->preconditioner == BERTH_PRECONDITION_AUTO) {
        self->preconditioner =
            self->incomplete.rule.is_cholesky ? BERTH_PRECONDITION_IC0 : BERTH_PRECONDITION_ILU0;
        if (status == BERTH_FAILED_PIVOT) {
            brt_log(BERTH_LOG_WARNING, "the preconditioner is Jacobi, since %s", cause.message);
            self->preconditioner = BERTH_PRECONDITION_JACOBI;
            return BERTH_OK;
        }
    }
    return status ? brt_pass_on(error, &cause) : BERTH_OK;
}

static berth_status use_new_values(brt_iterative *self, berth_error *error) {
    self->norms[0] = self->norms[1] = NAN;
    if (self->matrix.form.is_triangular) {
        return check_diagonal(self, error);
    }
    return self->incomplete.matrix ? factor_incompletely(self, error) : BERTH_OK;
}

static berth_status factor(void *state, const double *values, berth_error *error) {
    brt_iterative *self = state;
    berth_status status = brt_machine_reserve(&self->machine, error);
    status = status ? status : brt_take_values(&self->matrix, values, error);
    return status ? status : use_new_values(self, error);
}

static berth_status refactor_diagonal(void *state, const double *diagonal, berth_error *error) {
    brt_iterative *self = state;
    const berth_status status = self->matrix.form.has_unit_diagonal
                                    ? BERTH_OK
                                    : brt_take_diagonal(&self->matrix, diagonal, error);
    return status ? status : use_new_values(self, error);
}

berth_status brt_check_vector(brt_iterative *self, brt_vector vector, const char *what,
                              int64_t index, berth_error *error) {
    const int32_t row = brt_first_not_finite(&self->machine, self->matrix.n, vector);
    return row < 0 ? brt_machine_status(&self->machine, error)
                   : brt_fail(error, BERTH_NOT_FINITE, "row %d of %s %" PRId64 " is not finite",
                              row + self->matrix.base, what, index + self->matrix.base);
}

double brt_backward_error(brt_iterative *self, int side, brt_vector b, brt_vector x, brt_vector r) {
    brt_machine *machine = &self->machine;
    const int32_t n = self->matrix.n;
    if (isnan(self->norms[side])) {
        brt_add_magnitudes(machine, &self->products[side], self->matrix.values, r);
        self->norms[side] = brt_largest(machine, n, r);
    }
    brt_subtract_product(machine, &self->products[side], self->matrix.values, x, b, r);
    const double residual = brt_largest(machine, n, r);
    const double size = brt_largest(machine, n, x);
    if (!isfinite(residual) || !isfinite(size)) {
        return INFINITY;
    }
    return residual == 0 ? 0 : residual / (self->norms[side] * size + brt_largest(machine, n, b));
}

static berth_status solve(void *state, const berth_solve_options *options, const double *b,
                          double *x, int64_t count, berth_error *error) {
    brt_iterative *self = state;
    self->steps = self->iterations = 0;
    self->residual = self->backward_error = NAN;
    return brt_is_krylov(self->solver->options.method)
               ? brt_solve_by_iteration(self, options, b, x, count, error)
               : brt_solve_by_substitution(self, options, b, x, count, error);
}

static void describe(const void *state, berth_statistics *statistics) {
    const brt_iterative *self = state;
    const brt_stored_matrix *m = &self->matrix;
    statistics->ordering = BERTH_ORDER_NATURAL;
    statistics->entries = m->form.is_symmetric ? ((int64_t)m->entries + m->n) / 2 : m->entries;
    if (self->incomplete.matrix) {
        statistics->factor_entries = statistics->entries;
        statistics->stored_entries = m->entries;
        statistics->flops = self->incomplete.flops * fmax(self->incomplete.rule.sweeps, 1);
    }
    *(self->machine.gpu ? &statistics->device_bytes : &statistics->host_bytes) =
        brt_machine_bytes(&self->machine);
    statistics->refinement_steps = self->steps;
    statistics->backward_error = self->backward_error;
    statistics->preconditioner = self->preconditioner;
    statistics->iterations = self->iterations;
    statistics->residual = self->residual;
}

const brt_method brt_iterative_method = {.analyse = analyse,
                                         .destroy = destroy,
                                         .factor = factor,
                                         .refactor_diagonal = refactor_diagonal,
                                         .solve = solve,
                                         .describe = describe};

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
    const brt_iterative *self = solver->state;
    if (solver->method != &brt_iterative_method || !self->incomplete.matrix) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "the solver has no incomplete factor: neither its method nor its "
                        "preconditioner is ilu0 or ic0");
    }
    return solver->has_factor && self->incomplete.factor
               ? brt_read_incomplete(&self->incomplete, values, diagonal, error)
               : brt_lacks_factor(error);
}
