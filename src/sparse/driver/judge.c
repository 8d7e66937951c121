/* The one judge of a direct solve's answers. It refines them, asks for a better factor, tries
 * GMRES, and only then fails. */
#include "sparse/driver/steps.h"

#include "base/numbers.h"
#include "sparse/solve/accuracy.h"

#include <inttypes.h>

enum { GMRES_RESTART = 20 };

berth_status brt_check_vector(berth_solver *solver, const brt_block_job *job, brt_dense block,
                              int index, const char *what, berth_error *error) {
    brt_queue *queue = &solver->system.queue;
    const int64_t row = brt_first_not_finite(queue, brt_vector_of(block, index));
    if (row < 0) {
        return brt_queue_status(queue, error);
    }
    brt_describe(error, BERTH_NOT_FINITE, "row %" PRId64 " of %s %" PRId64 " is not finite",
                 row - job->first_b_row + solver->base, what,
                 job->first + index % block.cols + solver->base);
    return brt_name_member(block.batch, index / block.cols, BERTH_NOT_FINITE, error);
}

static const brt_limits *limits_of(const berth_solver *solver) {
    return brt_limits_of(brt_type_of(solver));
}

static bool has_factor(const berth_solver *solver, int member) {
    return !brt_pivot_status(solver, member, NULL);
}

/* Least squares gives up the equation of a dependent column, which its check has shown to follow
 * from the others, but only to within the rounding errors of them all. */
static bool has_dropped_rows(const berth_solver *solver) {
    return solver->matrix.tall && solver->system.checks[0] == BRT_NULL_SPACE;
}

static bool falls_short(const berth_solver *solver, const brt_measure *m) {
    const brt_limits *limits = limits_of(solver);
    return has_dropped_rows(solver) ? !(brt_normwise_error(m) <= limits->most)
                                    : !brt_is_within(m, limits->normwise, limits->componentwise);
}

static berth_status reserve_gmres(berth_solver *solver, berth_error *error) {
    brt_system *s = &solver->system;
    brt_arena *arenas = s->gmres_memory;
    if (s->krylov.queue) {
        return BERTH_OK;
    }
    arenas[0] = brt_arena_on(&s->queue);
    arenas[1] = (brt_arena){.failure = &s->queue.failure};
    brt_krylov_plan(&s->queue, &arenas[0], &arenas[1], BRT_GMRES, solver->matrix.n, GMRES_RESTART,
                    &s->krylov);
    BRT_DECLARE(&arenas[0], BRT_SPACE, s->sizes, solver->matrix.n);
    berth_status status = brt_queue_status(&s->queue, error);
    if (status || (status = brt_arena_reserve(&arenas[0], error)) ||
        (status = brt_arena_reserve(&arenas[1], error))) {
        brt_arena_free(&arenas[0]);
        brt_arena_free(&arenas[1]);
        s->krylov.queue = NULL;
    }
    return status;
}

static berth_status go_on_by_gmres(berth_solver *solver, brt_block_job *job, brt_refinement work,
                                   int index, berth_error *error) {
    brt_system *s = &solver->system;
    const berth_status status = reserve_gmres(solver, error);
    if (status) {
        return status;
    }
    work.b = brt_vector_of(work.b, index);
    work.x = brt_vector_of(work.x, index);
    work.r = brt_vector_of(work.r, index);
    work.trial = brt_vector_of(work.trial, index);
    work.sizes = s->sizes;
    work.answers += index;
    work.answers->is_active = true;
    const brt_inverse inverse = brt_inverse_of(solver);
    const int iterations = brt_refine_by_gmres(&s->krylov, &work, brt_inverse_operator(&inverse));
    job->record.iterations = (int)brt_max(job->record.iterations, iterations);
    return brt_queue_status(&s->queue, error);
}

/* A caller who allows only a few steps, and sees them all taken, has set the limit of the effort.
 */
static berth_status mend(berth_solver *solver, brt_block_job *job, const brt_refinement *work,
                         int index, berth_error *error) {
    const brt_answer *answer = &work->answers[index];
    const bool was_cut_short =
        answer->steps == job->options->refinement_steps && answer->steps < BRT_REFINEMENT_STEPS;
    if (!falls_short(solver, &answer->measure) || (was_cut_short && !brt_may_promote(solver))) {
        return BERTH_OK;
    }
    if (!solver->matrix.tall && solver->system.checks[0] == BRT_NULL_SPACE &&
        brt_leaves_b(limits_of(solver), &answer->measure)) {
        return BERTH_OK; /* the system has no solution */
    }
    const berth_status status = brt_ask_for_better(solver, BRT_STALL);
    const bool gmres_may_help = solver->options.batch == 1 &&
                                solver->system.checks[0] != BRT_NULL_SPACE &&
                                isfinite(brt_normwise_error(&answer->measure));
    return status || !gmres_may_help ? status : go_on_by_gmres(solver, job, *work, index, error);
}

/* Small backward errors prove little where x drowns b, or where some rows had an allowance. Small
 * pivots that the caller did not ask for may be all that shows a singular matrix. */
static bool is_doubtful(const berth_solver *solver, int member, const brt_measure *m) {
    const berth_options *options = &solver->options;
    const brt_pivot_stats *stats = &solver->system.stats[member];
    const bool is_regularised =
        options->static_regularisation > 0 || options->dynamic_regularisation > 0;
    return brt_leaves_b(limits_of(solver), m) ||
           m->strict_error > limits_of(solver)->componentwise ||
           (!is_regularised && (stats->first_small >= 0 || stats->perturbed > 0));
}

/* Unknowns of very different sizes give every row an allowance. It then hides a factor so poor that
 * refinement stopped while x was still moving. */
static bool is_excused_too_soon(const berth_solver *solver, const brt_block_job *job,
                                const brt_answer *answer) {
    const brt_limits *limits = limits_of(solver);
    return !solver->matrix.tall && answer->steps < job->options->refinement_steps &&
           answer->measure.strict_error > limits->most &&
           answer->next_correction > limits->most_unrefined * answer->measure.x;
}

static berth_status settle_doubt(berth_solver *solver, const brt_block_job *job, int member,
                                 const brt_answer *answer, berth_error *error) {
    const brt_measure *m = &answer->measure;
    if (!is_doubtful(solver, member, m)) {
        return BERTH_OK;
    }
    const berth_status status = brt_check_factor(solver, error);
    const brt_check_outcome outcome = solver->system.checks[member];
    if (!status && outcome == BRT_CONVERGES && is_excused_too_soon(solver, job, answer)) {
        return brt_ask_for_better(solver, BRT_STALL);
    }
    const bool is_settled = outcome == BRT_CONVERGES || outcome == BRT_NULL_SPACE ||
                            (outcome == BRT_NULL_VECTOR && !brt_leaves_b(limits_of(solver), m) &&
                             !falls_short(solver, m));
    return status || is_settled ? status : brt_ask_for_better(solver, BRT_FAILED_CHECK);
}

/* One launch takes a column of the whole batch, or all of one matrix's. */
bool brt_is_in_range(berth_solver *solver, brt_dense x) {
    brt_system *s = &solver->system;
    double each_column[BRT_MOST_COLUMNS];
    double *sizes = x.batch > 1 ? s->check_sizes : each_column;
    const int passes = x.batch > 1 ? x.cols : 1;
    bool is_finite = true;
    x.cols /= passes;
    for (int pass = 0; pass < passes; pass++, x.at.offset += x.at.ld) {
        brt_reduce(&s->queue, (brt_call){OPERATION_largest, .from = x}, sizes);
        for (int k = 0; k < x.cols * x.batch; k++) {
            is_finite &= !brt_is_out_of_range(brt_type_of(solver), sizes[k]);
        }
    }
    return is_finite;
}

berth_status brt_out_of_range(berth_error *error) {
    return brt_fail(error, BERTH_INACCURATE,
                    "the solution overflows or underflows; scale the matrix or the right-hand "
                    "side");
}

static berth_status no_solution(const berth_solver *solver, int member, const brt_measure *m,
                                berth_error *error) {
    const brt_pivot_stats *stats = &solver->system.stats[member];
    berth_error cause;
    if (brt_null_pivots(solver) > 0) {
        brt_describe(&cause, BERTH_SINGULAR, "column %d depends on others",
                     stats->first_perturbed + solver->base);
    } else if (stats->perturbed > 0 && !brt_is_transformed(solver)) {
        brt_describe(&cause, BERTH_SINGULAR, "the pivot of column %d is zero or tiny",
                     stats->first_perturbed + solver->base);
    } else {
        brt_describe(&cause, BERTH_SINGULAR, "refinement with its %sfactor does not converge",
                     solver->factor.spec.rule.shift > 0 || stats->regularised > 0 ? "regularised "
                                                                                  : "");
    }
    return brt_fail(error, BERTH_SINGULAR,
                    "the matrix is singular%s: %s; x is as large as %.1e, and the residual is %.1e "
                    "of the right-hand side",
                    brt_is_singular(solver, member) ? ""
                    : brt_may_pivot(solver)         ? " or very nearly so"
                                                    : ", or needs pivoting",
                    cause.message, m->x, m->residual / m->b);
}

/* Delays have reached their limit, so the factor is no evidence about the matrix. */
static bool has_unstable_pivots(const berth_solver *solver) {
    return !solver->matrix.tall && solver->system.stats->failed > 0;
}

static const char *likely_cause(const berth_solver *solver) {
    return has_unstable_pivots(solver)
               ? "be singular, or need the method least-squares, since no stable pivots were found"
           : brt_may_pivot(solver) ? "be nearly singular"
                                   : "be badly scaled, or need pivoting";
}

static berth_status verdict_on(const berth_solver *solver, const brt_block_job *job, int member,
                               const brt_answer *answer, berth_error *error) {
    const brt_measure *m = &answer->measure;
    const bool converges = solver->system.checks[member] == BRT_CONVERGES;
    const bool is_singular = brt_is_singular(solver, member);
    const bool is_accurate = brt_is_within(m, limits_of(solver)->most, limits_of(solver)->most);
    /* No allowance may excuse an equation that a singular matrix cannot meet. */
    const bool is_excused = is_singular && m->strict_error > limits_of(solver)->most &&
                            m->residual > limits_of(solver)->singular * m->b;
    if (solver->matrix.tall && !converges && !has_dropped_rows(solver)) {
        return brt_fail(error, BERTH_INACCURATE,
                        "the fit cannot be confirmed: the matrix is too ill-conditioned for "
                        "refinement to converge; take better separated columns, or add damping");
    }
    /* Along a null vector, x may move and stay a solution. */
    if (solver->system.checks[member] < BRT_NULL_VECTOR &&
        is_excused_too_soon(solver, job, answer)) {
        return brt_fail(error, BERTH_INACCURATE,
                        "refinement stopped while x was still changing by %.1e of its size; the "
                        "matrix may %s",
                        answer->next_correction / m->x, likely_cause(solver));
    }
    if (has_dropped_rows(solver)
            ? !falls_short(solver, m)
            : is_accurate && !is_excused && (converges || !brt_leaves_b(limits_of(solver), m))) {
        return brt_is_out_of_range(brt_type_of(solver), m->x) ? brt_out_of_range(error) : BERTH_OK;
    }
    if (!solver->matrix.tall &&
        (is_singular || is_accurate ||
         (!converges && brt_leaves_b(limits_of(solver), m) &&
          solver->system.stats[member].perturbed > 0 && !has_unstable_pivots(solver)))) {
        return no_solution(solver, member, m, error);
    }
    if (isinf(brt_normwise_error(m)) || m->scaled_b < DBL_MIN) {
        return brt_out_of_range(error);
    }
    return brt_fail(error, BERTH_INACCURATE,
                    "the backward error stays at %.1e after %d refinement step%s, above the limit "
                    "of %.0e; the matrix may %s",
                    fmax(brt_normwise_error(m), m->relaxed_error), answer->steps,
                    answer->steps == 1 ? "" : "s", limits_of(solver)->most, likely_cause(solver));
}

static void pass_verdict(const berth_solver *solver, brt_block_job *job, int index) {
    const brt_answer *answer = &solver->system.answers[index];
    const int member = index / job->x.cols;
    brt_solve_record *record = &job->record;
    record->steps = (int)brt_max(record->steps, answer->steps);
    record->backward_error = fmax(record->backward_error, brt_normwise_error(&answer->measure));
    record->componentwise_error = fmax(record->componentwise_error, answer->measure.relaxed_error);
    if (!job->verdict.status) {
        brt_name_member(job->x.batch, member,
                        verdict_on(solver, job, member, answer, &job->verdict), &job->verdict);
    }
}

/* An incomplete factor makes no claim on the residual. */
static berth_status check_range(berth_solver *solver, brt_block_job *job, berth_error *error) {
    brt_queue *queue = &solver->system.queue;
    berth_status status = BERTH_OK;
    for (int v = 0; !status && v < job->x.cols; v++) {
        if (brt_is_out_of_range(brt_type_of(solver),
                                brt_largest(queue, brt_vector_of(job->x, v))) &&
            !(status = brt_check_vector(solver, job, job->b, v, "right-hand side", error))) {
            brt_out_of_range(&job->verdict);
        }
    }
    return status ? status : brt_queue_status(queue, error);
}

berth_status brt_judge(berth_solver *solver, brt_block_job *job, berth_error *error) {
    if (brt_has_incomplete_factor(solver)) {
        return check_range(solver, job, error);
    }
    brt_system *s = &solver->system;
    const int cols = job->x.cols;
    const int vectors = cols * job->x.batch;
    const brt_inverse inverse = brt_inverse_of(solver);
    const brt_spmat a = brt_solved_matrix(solver);
    const brt_refinement work = {.a = &a,
                                 .op = job->op,
                                 .b = job->b,
                                 .x = job->x,
                                 .answers = s->answers,
                                 .progress = brt_progress_of(solver),
                                 .r = brt_work_vectors(solver, BRT_RESIDUAL, cols),
                                 .trial = brt_work_vectors(solver, BRT_TRIAL, cols),
                                 .chosen = s->chosen,
                                 .measures = s->measures,
                                 .is_better = s->is_better};
    for (int v = 0; v < vectors; v++) {
        s->answers[v] = (brt_answer){.is_active = has_factor(solver, v / cols)};
    }
    brt_refine(&work, brt_inverse_operator(&inverse), job->options->refinement_steps);
    berth_status status = brt_queue_status(&s->queue, error);
    for (int v = 0; !status && v < vectors; v++) {
        if (isinf(s->answers[v].measure.b)) {
            status = brt_check_vector(solver, job, job->b, v, "right-hand side", error);
        }
    }
    for (int v = 0; !status && v < vectors; v++) {
        if (has_factor(solver, v / cols) && !(status = mend(solver, job, &work, v, error)) &&
            !(status = settle_doubt(solver, job, v / cols, &s->answers[v], error))) {
            pass_verdict(solver, job, v);
        }
    }
    return status;
}
