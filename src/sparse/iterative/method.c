/* The life cycle's calls for the triangular, incomplete and Krylov methods. */
#include "sparse/iterative/state.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "sparse/accuracy.h"

#include <math.h>
#include <string.h>

static berth_status prepare_to_move(brt_iterative *self, const berth_matrix *matrix,
                                    berth_error *error) {
    brt_kept_inputs *kept = &self->kept;
    const int64_t given = self->solver->given;
    kept->values = BRT_NEW(double, given + (1 + self->columns) * matrix->rows);
    if (!kept->values) {
        return brt_no_memory(error, "a copy of the values");
    }
    kept->diagonal = kept->values + given;
    kept->x = kept->diagonal + matrix->rows;
    return brt_copy_as_triplets(matrix, &kept->matrix, error);
}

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
    const berth_status status = brt_iterative_place(self, matrix, error);
    return status || !brt_may_move(&solver->place) ? status : prepare_to_move(self, matrix, error);
}

static void destroy(void *state) {
    brt_iterative *self = state;
    brt_iterative_unplan(self);
    brt_matrix_free(&self->kept.matrix);
    brt_free(self->kept.values);
    brt_free(self);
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

/* An array that is NULL leaves its part of the matrix as it is. */
static berth_status run_factor(brt_iterative *self, const double *values, const double *diagonal,
                               berth_error *error) {
    berth_status status = brt_machine_reserve(&self->machine, error);
    if (!status && values) {
        status = brt_take_values(&self->matrix, values, error);
    }
    if (!status && diagonal && !self->matrix.form.has_unit_diagonal) {
        status = brt_take_diagonal(&self->matrix, diagonal, error);
    }
    return status ? status : use_new_values(self, error);
}

/* After a failure the state holds no plan, and the next berth_factor tries again. */
static berth_status replan(brt_iterative *self, berth_error *error) {
    const berth_status status = brt_plan_where_it_works(self, &self->kept.matrix, error);
    if (status) {
        brt_iterative_unplan(self);
    }
    return status;
}

/* If `cause` is the failure of a GPU that Berth chose, factors the kept inputs on the next device
 * that works. Otherwise it passes the failure on. */
static berth_status move_on(brt_iterative *self, berth_error *cause, berth_error *error) {
    berth_solver *solver = self->solver;
    const brt_kept_inputs *kept = &self->kept;
    berth_status status = cause->status;
    while (brt_should_leave(&solver->place, status)) {
        brt_iterative_unplan(self);
        brt_leave_device(&solver->place, cause->message);
        if (!(status = replan(self, cause))) {
            status = run_factor(self, kept->values, kept->diagonal_is_newer ? kept->diagonal : NULL,
                                cause);
        }
        solver->has_values = self->machine.is_reserved;
        solver->has_factor = !status;
    }
    return status ? brt_pass_on(error, cause) : BERTH_OK;
}

static berth_status factor(void *state, const double *values, berth_error *error) {
    brt_iterative *self = state;
    const berth_status status = self->matrix.machine ? BERTH_OK : replan(self, error);
    if (status) {
        return status;
    }
    if (brt_may_move(&self->solver->place)) {
        memcpy(self->kept.values, values, (size_t)self->solver->given * sizeof *values);
        self->kept.diagonal_is_newer = false;
    }
    berth_error cause;
    return run_factor(self, values, NULL, &cause) ? move_on(self, &cause, error) : BERTH_OK;
}

static berth_status refactor_diagonal(void *state, const double *diagonal, berth_error *error) {
    brt_iterative *self = state;
    if (brt_may_move(&self->solver->place) && diagonal) {
        memcpy(self->kept.diagonal, diagonal, (size_t)self->matrix.n * sizeof *diagonal);
        self->kept.diagonal_is_newer = true;
    }
    berth_error cause;
    return run_factor(self, NULL, diagonal, &cause) ? move_on(self, &cause, error) : BERTH_OK;
}

berth_status brt_check_vector(brt_iterative *self, brt_vector vector, const char *what,
                              int64_t index, berth_error *error) {
    const int32_t row = brt_first_not_finite(&self->machine, self->matrix.n, vector);
    return row < 0 ? brt_machine_status(&self->machine, error)
                   : brt_bad_vector(what, row, index, self->matrix.base, error);
}

double brt_backward_error(brt_iterative *self, int side, brt_vector b, brt_vector x, brt_vector r) {
    brt_machine *machine = &self->machine;
    const int32_t n = self->matrix.n;
    if (isnan(self->norms[side])) {
        brt_add_magnitudes(machine, &self->products[side], self->matrix.values, r);
        self->norms[side] = brt_largest(machine, n, r);
    }
    brt_subtract_product(machine, &self->products[side], self->matrix.values, x, b, r);
    const brt_norms norms = {brt_largest(machine, n, r), brt_largest(machine, n, x),
                             brt_largest(machine, n, b)};
    return brt_error_of_norms(&norms, self->norms[side]);
}

/* A GPU that fails may have spoilt an x that is also an input, and the turn's findings. */
static berth_status take_turn(const brt_turn *turn, berth_error *error) {
    brt_iterative *self = turn->self;
    const brt_solve_record record = self->last;
    const berth_status verdict = turn->verdict->status;
    const bool is_input = turn->x.array == turn->b.array || turn->options->warm_start;
    const size_t bytes = brt_may_move(&self->solver->place) && is_input
                             ? sizeof(double) * turn->count * self->matrix.n
                             : 0;
    if (bytes > 0) {
        memcpy(self->kept.x, turn->x.array + turn->x.first, bytes);
    }
    berth_error cause;
    while (brt_is_krylov(self->solver->options.method) ? brt_solve_by_iteration(turn, &cause)
                                                       : brt_solve_by_substitution(turn, &cause)) {
        if (bytes > 0) {
            memcpy(turn->x.array + turn->x.first, self->kept.x, bytes);
        }
        const berth_status status = move_on(self, &cause, error);
        if (status) {
            return status;
        }
        self->last = record;
        turn->verdict->status = verdict;
    }
    return BERTH_OK;
}

static berth_status solve(void *state, const berth_solve_options *options, const double *b,
                          double *x, int64_t count, berth_error *error) {
    brt_iterative *self = state;
    const berth_options *usual = &self->solver->options;
    const brt_progress progress = {usual->progress, usual->progress_context};
    self->last = (brt_solve_record){.residual = NAN, .backward_error = NAN};
    berth_error verdict;
    verdict.status = BERTH_OK;
    for (int64_t first = 0; first < count; first += self->columns) {
        const brt_turn turn = {self,
                               options,
                               first,
                               (int)brt_min(self->columns, count - first),
                               brt_vector_at(b, first * self->matrix.n),
                               brt_vector_at(x, first * self->matrix.n),
                               &verdict};
        berth_status status =
            first > 0 && !brt_is_krylov(usual->method)
                ? brt_report(&progress, "solve", (double)first / (double)count, error)
                : BERTH_OK;
        if (status || (status = take_turn(&turn, error))) {
            return status;
        }
    }
    return verdict.status ? brt_pass_on(error, &verdict) : BERTH_OK;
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
    statistics->refinement_steps = self->last.steps;
    statistics->backward_error = self->last.backward_error;
    statistics->preconditioner = self->preconditioner;
    statistics->iterations = self->last.iterations;
    statistics->residual = self->last.residual;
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
