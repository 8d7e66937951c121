/* A solve by a Krylov method: its preconditioner, and its verdict. */
#include "sparse/driver/steps.h"

#include "sparse/solve/accuracy.h"

enum { USUAL_LIMIT = 10000 };

/* The earlier factor takes host arrays, unless it shares this queue. */
static void apply_earlier_factor(const void *self, brt_op op, brt_dense from, brt_dense to) {
    const berth_solver *solver = self;
    brt_queue *queue = solver->system.matrix.queue;
    berth_solver *earlier = solver->options.factor;
    const berth_solve_options unrefined = {.transpose = op == BRT_TRANSPOSE,
                                           .conjugate =
                                               op == BRT_TRANSPOSE && solver->matrix.is_hermitian,
                                           .refinement_steps = -1};
    const bool crosses = queue->gpu && !brt_same_queue(queue->gpu, earlier->place.gpu);
    const brt_dense on_host = brt_vector(queue->spare, from.rows);
    if (crosses) {
        brt_export(queue, from, on_host);
    } else if (queue->gpu) {
        earlier->place.is_automatic = false; /* an array in a device's memory ties it there */
    }
    if (!queue->failure.status) {
        brt_solve(earlier, &unrefined, crosses ? on_host : from, crosses ? on_host : to, 1,
                  &queue->failure);
    }
    if (crosses) {
        brt_import(queue, on_host, to);
    }
}

static void apply_identity(const void *self, brt_op op, brt_dense from, brt_dense to) {
    (void)op;
    brt_axpby(((const berth_solver *)self)->system.matrix.queue, 1, from, 0, to);
}

static brt_operator preconditioner_of(const berth_solver *solver) {
    switch (solver->preconditioner) {
    case BERTH_PRECONDITION_FACTOR:
        return (brt_operator){apply_earlier_factor, solver};
    case BERTH_PRECONDITION_NONE:
        return (brt_operator){apply_identity, solver};
    default:
        return brt_inverse_of(solver).factor;
    }
}

static const char *explain(brt_krylov_end end) {
    switch (end) {
    case BRT_REACHED_LIMIT:
        return "it reached the limit; raise --iterations (the option iteration_limit), or take a "
               "stronger preconditioner";
    case BRT_DROWNED:
        return "x is so large that rounding hides its residual: the matrix is singular, or nearly "
               "so";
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

static void describe_failure(const berth_solver *solver, const brt_krylov_result *result,
                             double tolerance, berth_error *verdict) {
    const bool is_above = !(result->residual <= tolerance);
    brt_describe(verdict, BERTH_NOT_CONVERGED,
                 "%s did not converge: after %d iteration%s the relative residual is %.2e, %s the "
                 "tolerance of %.3g%s; %s",
                 brt_method_name(solver->options.method), result->iterations,
                 result->iterations == 1 ? "" : "s", result->residual,
                 is_above ? "above" : "within", tolerance,
                 is_above || result->end == BRT_DROWNED ? "" : ", but not in the smaller rows",
                 explain(result->end));
}

berth_status brt_iterate(berth_solver *solver, brt_block_job *job, berth_error *error) {
    const berth_options *options = &solver->options;
    brt_system *s = &solver->system;
    if (options->factor && !options->factor->has_factor) {
        return brt_fail(
            error, BERTH_OUT_OF_ORDER,
            "the preconditioner holds no factor; berth_factor must succeed on it first");
    }
    berth_status status = brt_check_vector(solver, job, job->b, 0, "right-hand side", error);
    if (!status && job->options->warm_start) {
        status = brt_check_vector(solver, job, job->x, 0, "first guess", error);
    } else if (!status) {
        brt_axpby(&s->queue, 0, job->x, 0, job->x);
    }
    if (status) {
        return status;
    }
    const brt_krylov_problem problem = {
        .op = job->op,
        .preconditioner = preconditioner_of(solver),
        .tolerance = job->options->tolerance > 0 ? job->options->tolerance
                     : options->tolerance > 0    ? options->tolerance
                                                 : brt_limits_of(brt_type_of(solver))->tolerance,
        .limit = options->iteration_limit ? options->iteration_limit : USUAL_LIMIT,
        .progress = brt_progress_of(solver)};
    const brt_krylov_result result =
        brt_krylov_solve(&s->krylov, &s->matrix, &problem, job->b, job->x);
    job->record =
        (brt_solve_record){0, result.iterations, result.residual,
                           brt_normwise_error(&result.measure), result.measure.relaxed_error};
    if (result.end != BRT_CONVERGED) {
        describe_failure(solver, &result, problem.tolerance, &job->verdict);
    } else if (brt_is_out_of_range(brt_type_of(solver), result.measure.x)) {
        brt_out_of_range(&job->verdict);
    }
    return brt_queue_status(&s->queue, error);
}
