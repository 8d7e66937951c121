/* What is read straight from a factor cannot be refined, so the factor must be of A itself. */
#include "sparse/driver/steps.h"

#include "sparse/solve/accuracy.h"

static bool is_regularised(const berth_solver *solver, int member) {
    return solver->factor.spec.rule.shift > 0 ||
           (!brt_is_transformed(solver) && solver->system.stats[member].regularised > 0);
}

static bool has_replaced_pivots(const brt_pivot_stats *stats) {
    return stats->perturbed > 0 || stats->regularised > 0;
}

/* Kept columns count as positive. */
static bool has_both_signs(const berth_solver *solver, const brt_pivot_stats *stats) {
    return stats->positive > solver->kept.count && stats->negative > 0;
}

static bool is_plainly_definite(const berth_solver *solver, int member) {
    const brt_pivot_stats *stats = &solver->system.stats[member];
    return solver->options.method == BERTH_METHOD_LDL && brt_has_real_pivots(solver) &&
           !has_replaced_pivots(stats) && stats->first_small < 0 && !has_both_signs(solver, stats);
}

bool brt_are_plainly_definite(const berth_solver *solver) {
    bool are_all = true;
    for (int member = 0; member < solver->options.batch; member++) {
        are_all &= is_plainly_definite(solver, member);
    }
    return are_all;
}

static bool needs_check(const berth_solver *solver, int member) {
    return !brt_pivot_status(solver, member, NULL) && !is_regularised(solver, member) &&
           !is_plainly_definite(solver, member);
}

static bool is_settled(const berth_solver *solver, int member) {
    return solver->system.checks[member] ==
           (has_replaced_pivots(&solver->system.stats[member]) ? BRT_NULL_SPACE : BRT_CONVERGES);
}

/* Scaling from a unit diagonal makes an indefinite matrix's small pivots look firm. The errors that
 * they cause are then small in M's variables only. */
static bool hides_small_pivots(const berth_solver *solver) {
    const brt_pivot_stats *stats = solver->system.stats;
    return solver->transform.stage == BRT_SCALED &&
           (!brt_has_real_pivots(solver) || has_both_signs(solver, stats));
}

static berth_status match_precision(berth_solver *solver, const char *what, berth_error *error) {
    if (solver->factor.ops == &brt_narrowed_factor_ops) {
        return brt_fail(error, BERTH_NO_DEVICE,
                        "%s has no double precision, so it cannot give %s; take the device cpu",
                        solver->place.spelling, what);
    }
    if (solver->factor.spec.precision != BERTH_SINGLE || brt_is_single(brt_type_of(solver))) {
        return BERTH_OK;
    }
    if (solver->is_in_graph) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "%s needs a factor in double, but a graph holds this one", what);
    }
    brt_log(BERTH_LOG_WARNING, "nothing can refine %s, so the factor is now in double", what);
    solver->precision = BERTH_DOUBLE;
    brt_drop_factor(solver);
    return brt_make_factor(solver, error);
}

berth_status brt_start_unrefined(berth_solver *solver, const char *what, berth_error *error) {
    if (brt_is_being_captured(solver)) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "the stream is being captured in a graph, but %s needs the host", what);
    }
    brt_forget_graphs_factor(solver);
    return BERTH_OK;
}

berth_status brt_make_unrefined_factor(berth_solver *solver, const char *what, berth_error *error) {
    berth_status status = brt_make_factor(solver, error);
    status = status ? status : brt_check_scaled_symmetry(solver, error);
    status = status ? status : match_precision(solver, what, error);
    for (int member = 0; !status && member < solver->options.batch; member++) {
        if (needs_check(solver, member) && !(status = brt_check_factor(solver, error)) &&
            !is_settled(solver, member)) {
            status = brt_ask_for_better(solver, BRT_FAILED_CHECK);
        }
    }
    return status || !hides_small_pivots(solver) ? status : brt_ask_for_better(solver, BRT_STALL);
}

static berth_status judge_member(const berth_solver *solver, int member, const char *what,
                                 berth_error *error) {
    const brt_pivot_stats *stats = &solver->system.stats[member];
    if (is_regularised(solver, member)) {
        return brt_fail(
            error, BERTH_UNSUPPORTED,
            "the factor is regularised, so %s would be another matrix's; factor without "
            "regularisation",
            what);
    }
    if (is_plainly_definite(solver, member) ||
        (!has_replaced_pivots(stats) && solver->system.checks[member] == BRT_CONVERGES)) {
        return BERTH_OK;
    }
    if (brt_is_singular(solver, member)) {
        return brt_fail(error, BERTH_SINGULAR,
                        "the %s is singular to working precision, so %s does not exist",
                        solver->kept.count ? "block to eliminate" : "matrix", what);
    }
    return brt_fail(error, BERTH_INACCURATE, "%s cannot be trusted: %s; the matrix may %s", what,
                    has_replaced_pivots(stats) ? "a zero or tiny pivot was perturbed"
                                               : "the factor fails its check",
                    brt_may_pivot(solver) ? "be singular" : "be singular, or need pivoting");
}

berth_status brt_unrefined_status(const berth_solver *solver, int member, const char *what,
                                  berth_error *error) {
    const berth_status status = brt_pivot_status(solver, member, error);
    return status ? status
                  : brt_name_member(solver->options.batch, member,
                                    judge_member(solver, member, what, error), error);
}

berth_status brt_judge_unrefined(const berth_solver *solver, int member, const char *what,
                                 berth_error *error) {
    const berth_status status = brt_unrefined_status(solver, member, what, error);
    const double found = solver->system.measures[member].relaxed_error;
    if (status || found <= brt_limits_of(brt_type_of(solver))->most_unrefined) {
        return status;
    }
    brt_describe(error, BERTH_INACCURATE,
                 "%s has a backward error of %.1e, above the limit of %.0e; the matrix may %s",
                 what, found, brt_limits_of(brt_type_of(solver))->most_unrefined,
                 brt_may_pivot(solver) ? "be nearly singular" : "need pivoting");
    return brt_name_member(solver->options.batch, member, BERTH_INACCURATE, error);
}

berth_status brt_find_unrefined(berth_solver *solver, brt_attempt *attempt, void *job,
                                const char *what, berth_error *error) {
    berth_status status = brt_start_unrefined(solver, what, error);
    status = status ? status : brt_recover(solver, attempt, job, error);
    for (int member = 0; !status && member < solver->options.batch; member++) {
        status = brt_judge_unrefined(solver, member, what, error);
        if (!status &&
            brt_is_out_of_range(brt_type_of(solver), solver->system.check_sizes[member])) {
            brt_describe(error, BERTH_INACCURATE, "%s overflows or underflows; scale the matrix",
                         what);
            status = brt_name_member(solver->options.batch, member, BERTH_INACCURATE, error);
        }
    }
    return status;
}

void brt_measure_range(berth_solver *solver, brt_dense result) {
    brt_reduce(&solver->system.queue, (brt_call){OPERATION_largest, .from = result},
               solver->system.check_sizes);
}

berth_status brt_mend_unrefined(berth_solver *solver, berth_error *error) {
    berth_status status = brt_queue_status(&solver->system.queue, error);
    for (int member = 0; !status && member < solver->options.batch; member++) {
        if (!brt_unrefined_status(solver, member, "", NULL) &&
            !(solver->system.measures[member].relaxed_error <=
              brt_limits_of(brt_type_of(solver))->unrefined)) {
            status = brt_ask_for_better(solver, BRT_STALL);
        }
    }
    return status;
}

static void measure_solve(berth_solver *solver, brt_dense b, brt_dense x) {
    const brt_inverse inverse = brt_inverse_of(solver);
    const brt_spmat a = brt_solved_matrix(solver);
    brt_apply(brt_inverse_operator(&inverse), BRT_PLAIN, b, x);
    brt_find_residual(&a, &(brt_residual){.x = x, .b = b, .r = brt_work_vectors(solver, BRT_X, 1)},
                      solver->system.measures);
}

/* Without scales, the large entries of a row hide the errors of its small ones from an even x.
 * Changing each entry of b by its own size gives an x that has the matrix's scales. */
static void measure_uneven_solve(berth_solver *solver, brt_dense b, brt_dense x) {
    brt_system *s = &solver->system;
    for (int member = 0; member < solver->options.batch; member++) {
        s->check_sizes[member] = s->measures[member].relaxed_error;
    }
    brt_run(&s->queue, (brt_call){OPERATION_randomise, .to = x, .with.terms = 1});
    brt_run(&s->queue, (brt_call){OPERATION_multiply_items, b, x, .to = x});
    brt_axpby(&s->queue, 1, x, 2, b);
    measure_solve(solver, b, x);
    for (int member = 0; member < solver->options.batch; member++) {
        s->measures[member].relaxed_error =
            fmax(s->measures[member].relaxed_error, s->check_sizes[member]);
    }
}

/* The solution's entries are from 1 to 3 in M's variables, so that every row has a size. */
void brt_measure_factor(berth_solver *solver) {
    brt_system *s = &solver->system;
    for (int member = 0; member < solver->options.batch; member++) {
        s->measures[member] = (brt_measure){0};
    }
    if (brt_are_plainly_definite(solver) || solver->options.method == BERTH_METHOD_TRIANGULAR) {
        return;
    }
    const brt_inverse inverse = brt_inverse_of(solver);
    const brt_dense b = brt_work_vectors(solver, BRT_RESIDUAL, 1);
    const brt_dense x = brt_work_vectors(solver, BRT_TRIAL, 1);
    brt_run(&s->queue, (brt_call){OPERATION_randomise, .to = b});
    brt_run(&s->queue, (brt_call){OPERATION_fill, .to = x, .with.a = 2});
    if (inverse.work) {
        brt_axpby(&s->queue, 1, x, 1, b);
        brt_apply(inverse.right, BRT_PLAIN, b, x);
    } else {
        brt_axpby(&s->queue, 1, b, 1, x);
    }
    const brt_spmat a = brt_solved_matrix(solver);
    brt_multiply(&a, BRT_PLAIN, x, b);
    measure_solve(solver, b, x);
    if (!inverse.work) {
        measure_uneven_solve(solver, b, x);
    }
}

/* A conversion on the host has room for one vector at a time. */
void brt_give_result(berth_solver *solver, brt_dense result, void *callers) {
    brt_queue *queue = &solver->system.queue;
    const int format = brt_is_single(brt_type_of(solver)) ? GIVEN_SINGLE : 0;
    const int64_t most = format && !brt_is_resident(queue, callers)
                             ? (int64_t)solver->matrix.n * solver->options.batch
                             : result.rows;
    for (int64_t done = 0; done < result.rows; done += most) {
        const int64_t count = brt_min(most, result.rows - done);
        brt_dense part = brt_block_at(callers, done, count, 1, 1);
        part.format = format;
        brt_export(queue, brt_block_at(result.base, done, count, 1, 1), part);
    }
}
