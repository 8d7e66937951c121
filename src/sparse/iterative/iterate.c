/* Solves by a Krylov method: the preconditioners, and the verdict. */
#include "sparse/iterative/state.h"

#include "base/numbers.h"

#include <math.h>

#define USUAL_TOLERANCE 1e-8
enum { USUAL_LIMIT = 10000 };

static void multiply(void *context, brt_vector from, brt_vector to) {
    const brt_turn *t = context;
    brt_iterative *self = t->self;
    brt_multiply(&self->machine, &self->products[brt_side_of(self, t->options)],
                 self->matrix.values, from, to);
}

/* The factor takes whole arrays, and host ones unless it shares this queue. */
static void apply_factor(const brt_turn *t, brt_vector from, brt_vector to) {
    brt_iterative *self = t->self;
    brt_machine *machine = &self->machine;
    berth_solver *factor = self->solver->options.factor;
    const bool shares = !machine->gpu || brt_same_queue(machine->gpu, factor->place.gpu);
    double *array = shares ? self->spare : self->host_copy;
    const berth_solve_options unrefined = {
        .size = sizeof unrefined, .transpose = t->options->transpose, .refinement_steps = -1};
    brt_export_vector(machine, self->matrix.n, from, brt_vector_at(array, 0));
    if (!machine->failure.status) {
        machine->failure.status =
            berth_solve_with(factor, &unrefined, array, array, 1, &machine->failure);
    }
    brt_import_vector(machine, self->matrix.n, brt_vector_at(array, 0), to);
}

/* CG and MINRES need a definite preconditioner, so for them pivots count without their signs. */
static void precondition(void *context, brt_vector from, brt_vector to) {
    const brt_turn *t = context;
    brt_iterative *self = t->self;
    const brt_stored_matrix *m = &self->matrix;
    const bool is_positive = self->krylov.kind != BRT_GMRES;
    switch (self->preconditioner) {
    case BERTH_PRECONDITION_JACOBI:
        brt_run(&self->machine,
                &(brt_work){.operation = OPERATION_divide_by_diagonal,
                            .on = {.values = m->values,
                                   .diagonals = m->diagonals,
                                   .from = from.array,
                                   .to = to.array},
                            .with = {.from = from.first,
                                     .to = to.first,
                                     .b = self->solver->options.diagonal_shift,
                                     .count = m->n,
                                     .mode = is_positive ? MODE_MAGNITUDES : MODE_PLAIN}});
        break;
    case BERTH_PRECONDITION_ILU0:
    case BERTH_PRECONDITION_IC0:
        brt_apply_incomplete(&self->incomplete,
                             (brt_application){1, t->options->transpose, is_positive, 1}, from, to);
        break;
    case BERTH_PRECONDITION_FACTOR:
        apply_factor(t, from, to);
        break;
    default:
        brt_scale_add(&self->machine, m->n, 1, from, 0, to);
    }
}

static const char *explain(brt_krylov_end end) {
    switch (end) {
    case BRT_REACHED_LIMIT:
        return "it reached the limit; raise --iterations (the option iteration_limit), or take a "
               "stronger preconditioner";
    case BRT_INDEFINITE_MATRIX:
        return "the matrix is indefinite or singular; minres takes any symmetric one";
    case BRT_INDEFINITE_PRECONDITIONER:
        return "the preconditioner is not positive definite; gmres takes any";
    case BRT_OVERFLOWED:
        return "its numbers overflow; scale the matrix, or take another preconditioner";
    default:
        return "the residual has stopped falling: the matrix is singular, the tolerance is below "
               "rounding, or the preconditioner is too weak";
    }
}

static berth_status take_vectors(const brt_turn *t, berth_error *error) {
    brt_iterative *self = t->self;
    const int32_t n = self->matrix.n;
    const brt_vector own_b = brt_vector_at(self->b, 0);
    const brt_vector own_x = brt_vector_at(self->x, 0);
    brt_import_vector(&self->machine, n, t->b, own_b);
    const berth_status status = brt_check_vector(self, own_b, "right-hand side", t->first, error);
    if (status || !t->options->warm_start) {
        return status;
    }
    brt_import_vector(&self->machine, n, t->x, own_x);
    return brt_check_vector(self, own_x, "first guess", t->first, error);
}

static void iterate(const brt_turn *t) {
    brt_iterative *self = t->self;
    const berth_options *options = &self->solver->options;
    const int32_t n = self->matrix.n;
    const brt_vector b = brt_vector_at(self->b, 0);
    const brt_vector x = brt_vector_at(self->x, 0);
    const double tolerance = t->options->tolerance > 0 ? t->options->tolerance
                             : options->tolerance > 0  ? options->tolerance
                                                       : USUAL_TOLERANCE;
    const double size = brt_norm(&self->machine, n, b);
    if (!t->options->warm_start || size == 0) {
        brt_scale_add(&self->machine, n, 0, x, 0, x);
    }
    const brt_krylov_problem problem = {.multiply = multiply,
                                        .precondition = precondition,
                                        .context = (void *)t,
                                        .target = isfinite(size) ? tolerance * size : 0,
                                        .limit = options->iteration_limit ? options->iteration_limit
                                                                          : USUAL_LIMIT,
                                        .progress = {options->progress, options->progress_context}};
    const brt_krylov_result result = brt_krylov_solve(&self->krylov, &problem, b, x);
    const double residual = size > 0 ? result.residual / size : 0;
    self->last.iterations = (int)brt_max(self->last.iterations, result.iterations);
    self->last.residual = fmax(self->last.residual, residual);
    self->last.backward_error =
        fmax(self->last.backward_error, brt_backward_error(self, brt_side_of(self, t->options), b,
                                                           x, brt_vector_at(self->spare, 0)));
    if (result.end != BRT_CONVERGED && !t->verdict->status) {
        brt_describe(t->verdict, BERTH_NOT_CONVERGED,
                     "%s did not converge: after %d iteration%s the relative residual is %.2e, "
                     "above the tolerance of %.3g; %s",
                     brt_method_name(options->method), result.iterations,
                     result.iterations == 1 ? "" : "s", residual, tolerance, explain(result.end));
    }
}

berth_status brt_solve_by_iteration(const brt_turn *turn, berth_error *error) {
    brt_iterative *self = turn->self;
    const berth_solver *factor = self->solver->options.factor;
    if (factor && !factor->has_factor) {
        return brt_fail(
            error, BERTH_OUT_OF_ORDER,
            "the preconditioner holds no factor; berth_factor must succeed on it first");
    }
    const berth_status status = take_vectors(turn, error);
    if (status) {
        return status;
    }
    iterate(turn);
    brt_export_vector(&self->machine, self->matrix.n, brt_vector_at(self->x, 0), turn->x);
    return brt_machine_status(&self->machine, error);
}
