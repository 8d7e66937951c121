/* One solve: loading the device, the loop, and its end. The host waits for the device only to test
 * convergence, and then reads a few hundred bytes. */
#include "conic/solver.h"

#include "base/progress.h"
#include "os/clock.h"

#include <math.h>
#include <stdio.h>

enum { ITERATIONS_BETWEEN_TESTS = 25 };

typedef struct {
    berth_conic *solver;
    berth_conic_solution *solution;
    berth_conic_info *info;
    bool warm_start;
    double start_ms;

    /* Of one attempt. */
    conic_state state; /* as it was last read */
    brt_balance balance;
    berth_conic_outcome candidate; /* what the last test found */
    const char *limit;             /* the setting that ends the solve, once one does */
} solve_job;

static berth_status put_array(berth_conic *solver, brt_conic_array array, void *host, int64_t bytes,
                              berth_error *error) {
    return berth_private_copy(solver->linear, false, array, 0, host, bytes, error);
}

/* A new device has the factor of the first metric. */
static berth_status load_problem(berth_conic *solver, berth_error *error) {
    const conic_numbers *shape = &solver->shape;
    const int64_t block_bytes = solver->cones.starts[BRT_BLOCK_RUNS] * (int64_t)sizeof(cone_block);
    const int64_t bound_bytes =
        (int64_t)(shape->box_end - shape->linear_end) * 2 * (int64_t)sizeof(double);
    berth_status status;
    if ((status = put_array(solver, ARRAY_blocks, solver->cones.blocks, block_bytes, error)) ||
        (status = put_array(solver, ARRAY_bounds, solver->cones.bounds, bound_bytes, error)) ||
        (status = brt_put_items(solver, VECTOR_SCALING, 0, shape->size, solver->scaling, error)) ||
        (status = brt_put_items(solver, VECTOR_SIZES, 0, shape->size, solver->sizes, error)) ||
        (status = brt_put_items(solver, VECTOR_DIAGONAL, 0, shape->n, solver->diagonal, error))) {
        return status;
    }
    brt_reset_metric(solver);
    solver->has_h = false;
    solver->extension.is_loaded = true;
    return BERTH_OK;
}

static berth_status load_guess(const solve_job *job, berth_error *error) {
    berth_conic *solver = job->solver;
    const int n = solver->shape.n;
    const int m = solver->shape.size - n;
    berth_status status = BERTH_OK;
    if (job->warm_start &&
        !(status = brt_put_items(solver, VECTOR_U, 0, n, job->solution->x, error)) &&
        !(status = brt_put_items(solver, VECTOR_U, n, m, job->solution->y, error))) {
        status = brt_put_items(solver, VECTOR_S, n, m, job->solution->s, error);
    }
    conic_numbers with = brt_in_mode(brt_over_all(solver), job->warm_start);
    with.a = solver->sigma;
    brt_conic_run(solver, CONIC_scale_guess, with);
    return status;
}

static berth_status start(solve_job *job, berth_error *error) {
    berth_conic *solver = job->solver;
    const berth_conic_settings *settings = &solver->settings;
    job->balance = (brt_balance){0};
    job->candidate = BERTH_CONIC_UNFINISHED;
    const double untimed = solver->extension.is_on_gpu ? NAN : 0;
    solver->times = (brt_conic_times){untimed, untimed, untimed};
    job->state = (conic_state){.alpha = settings->alpha,
                               .box.t = 1,
                               .anderson = {.regularisation = settings->acceleration_regularization,
                                            .relaxation = settings->acceleration_relaxation,
                                            .is_type_1 = settings->acceleration_type_1,
                                            .last_norm = NAN}};
    berth_status status = solver->extension.is_loaded ? BERTH_OK : load_problem(solver, error);
    if (!status && !solver->has_h) {
        status = brt_load_costs(solver, error);
        solver->has_h = !status;
    }
    if (status ||
        (status = put_array(solver, ARRAY_state, &job->state, sizeof job->state, error)) ||
        (status = load_guess(job, error))) {
        return status;
    }
    brt_restart(solver);
    return BERTH_OK;
}

/* A limit is never called solved. */
static void name_outcome(berth_conic *solver, berth_conic_outcome outcome, const char *limit) {
    static const char *const words[] = {"infeasible",    "unbounded",  "",          "failure",
                                        "indeterminate", "infeasible", "unbounded", "unfinished",
                                        "solved",        "stopped"};
    snprintf(solver->status, sizeof solver->status, limit ? "%s (inaccurate - reached %s)" : "%s",
             words[outcome - BERTH_CONIC_MAYBE_INFEASIBLE], limit);
}

static void describe(const solve_job *job, int iteration, berth_conic_outcome outcome) {
    berth_conic *solver = job->solver;
    const anderson_state *anderson = &job->state.anderson;
    berth_statistics statistics = {.size = sizeof statistics};
    berth_read_statistics(solver->linear, &statistics, NULL);
    name_outcome(solver, outcome, job->limit);
    *job->info = (berth_conic_info){.size = sizeof *job->info,
                                    .status = solver->status,
                                    .device = statistics.device,
                                    .why = statistics.why,
                                    .status_val = outcome,
                                    .iter = iteration,
                                    .scale_updates = job->balance.updates,
                                    .threads = statistics.threads,
                                    .scale = solver->scale,
                                    .setup_time = solver->setup_ms,
                                    .solve_time = brt_now_ms() - job->start_ms,
                                    .lin_sys_time = solver->times.linear_ms,
                                    .cone_time = solver->times.cone_ms,
                                    .accel_time = solver->times.acceleration_ms,
                                    .accepted_accel_steps = anderson->accepted,
                                    .rejected_accel_steps = anderson->rejected,
                                    .accel_not_finite = anderson->not_finite,
                                    .accel_too_large = anderson->too_large,
                                    .accel_calls = anderson->calls,
                                    .accel_norm = anderson->last_norm,
                                    .accel_regularization = anderson->last_regularisation};
    brt_describe_iterate(solver, job->state.totals, job->info);
}

/* An accelerated step may pass for a certificate in passing, so one must hold at two tests in a
 * row.
 */
static berth_status test(solve_job *job, int iteration, berth_error *error) {
    const berth_conic_settings *settings = &job->solver->settings;
    const berth_status status = brt_get_state(job->solver, &job->state, error);
    if (status) {
        return status;
    }
    const berth_conic_outcome found = brt_test_iterate(job->solver, job->state.totals);
    const bool is_certificate = found == BERTH_CONIC_INFEASIBLE || found == BERTH_CONIC_UNBOUNDED;
    const bool is_doubtful = is_certificate
                                 ? found != job->candidate
                                 : found == BERTH_CONIC_DIVERGED && job->state.anderson.is_rejected;
    berth_conic_outcome outcome = is_doubtful ? BERTH_CONIC_UNFINISHED : found;
    job->candidate = found;
    if (outcome) {
        job->limit = NULL;
    } else if (job->limit) {
        outcome = brt_guess_outcome(job->state.totals);
    }
    describe(job, iteration, outcome);
    return settings->monitor && settings->monitor(job->info, settings->monitor_context)
               ? brt_fail(error, BERTH_CANCELLED, "cancelled at iteration %d", iteration)
               : BERTH_OK;
}

/* The limit that makes `iteration` the last, if any does. */
static const char *limit_at(const solve_job *job, int iteration) {
    const berth_conic_settings *settings = &job->solver->settings;
    const double allowed_ms = 1e3 * settings->time_limit_secs;
    return iteration == settings->max_iters                               ? "max_iters"
           : allowed_ms > 0 && brt_now_ms() - job->start_ms >= allowed_ms ? "time_limit_secs"
                                                                          : NULL;
}

/* Prepares the iteration after a finished one, and says whether that has a step to judge. The last
 * iteration never has, so no rejected step is returned. */
static berth_status prepare_next(solve_job *job, int done, brt_iteration *iteration,
                                 berth_error *error) {
    berth_conic *solver = job->solver;
    const berth_conic_settings *settings = &solver->settings;
    const bool was_tested = iteration->is_measured;
    job->limit = limit_at(job, done + 1);
    *iteration = (brt_iteration){job->limit || (done + 1) % ITERATIONS_BETWEEN_TESTS == 0, false};
    if (was_tested && settings->adaptive_scale && !job->state.anderson.is_rejected && !job->limit) {
        const berth_status status =
            brt_adapt_metric(solver, job->state.totals, done, &job->balance, error);
        if (status || job->balance.since == done) {
            return status;
        }
    }
    iteration->is_guarded =
        solver->shape.lookback && done % settings->acceleration_interval == 0 && !job->limit;
    if (iteration->is_guarded) {
        brt_accelerate(solver);
    }
    if (was_tested) {
        brt_mend_solves(solver);
    }
    return BERTH_OK;
}

static berth_status attempt_solve(void *context, berth_error *error) {
    solve_job *job = context;
    berth_conic *solver = job->solver;
    const brt_progress progress = {solver->settings.progress, solver->settings.progress_context};
    berth_status status = start(job, error);
    job->limit = limit_at(job, 1);
    brt_iteration iteration = {.is_measured = true};
    for (int done = 1; !status; done++) {
        if ((status = brt_take_iteration(solver, iteration, error)) ||
            (iteration.is_measured && (status = test(job, done, error)))) {
            break;
        }
        if (job->info->status_val) {
            return brt_give_solution(solver, job->state.totals, job->info->status_val,
                                     job->solution, error);
        }
        status = brt_report(&progress, "iterate", (double)done / solver->settings.max_iters, error);
        status = status ? status : prepare_next(job, done, &iteration, error);
    }
    return status;
}

berth_status brt_conic_solve(berth_conic *solver, berth_conic_solution *solution,
                             berth_conic_info *info, bool warm_start, berth_error *error) {
    solve_job job = {solver, solution, info, warm_start, .start_ms = brt_now_ms()};
    const berth_status status = berth_private_attempt(solver->linear, attempt_solve, &job, error);
    info->solve_time = brt_now_ms() - job.start_ms;
    if (status || !(job.limit || info->status_val == BERTH_CONIC_DIVERGED)) {
        return status;
    }
    return job.limit
               ? brt_fail(error, BERTH_NOT_CONVERGED,
                          "the solve reached %s after %d iterations, short of its tolerances",
                          job.limit, info->iter)
               : brt_fail(error, BERTH_NOT_CONVERGED,
                          "the iterate overflowed by iteration %d; scale the data", info->iter);
}
