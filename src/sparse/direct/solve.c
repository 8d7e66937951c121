/* Solving with iterative refinement, and judging the answers. */
#include "base/numbers.h"
#include "device/host.h"
#include "sparse/accuracy.h"
#include "sparse/arrays.h"
#include "sparse/direct/direct.h"

#include <math.h>
#include <string.h>

/* A backward error this far below rounding comes of bad scaling, which hides the errors of the
 * small rows from it. One step mends those. */
#define HIDING_ERROR 1e-19

enum { SCANNED_AT_ONCE = 1024 };

/* The vectors that the back end takes in one go. */
typedef struct {
    brt_direct *direct;
    brt_columns columns;
    int vectors; /* over all members */
    int steps;
    int most_steps;
} turn;

static const brt_factor_result *factor_of(const turn *t, int vector) {
    return &t->direct->results[vector / t->columns.count];
}

static bool has_factor(const turn *t, int vector) {
    return t->direct->first_failed < 0 ||
           !brt_member_status(t->direct, vector / t->columns.count, NULL);
}

static double backward_error(const turn *t, int vector) {
    return brt_error_of_norms(&t->direct->engine->norms[vector], factor_of(t, vector)->norm);
}

static bool looks_singular(const turn *t, int vector) {
    const brt_factor_result *factor = factor_of(t, vector);
    const brt_norms *norms = &t->direct->engine->norms[vector];
    bool is_of_another_matrix =
        factor->perturbed + factor->regularised > 0 || t->direct->problem.rule.shift > 0;
    return is_of_another_matrix && !(norms->residual <= BRT_SINGULAR_RESIDUAL * norms->b);
}

static bool falls_short(const turn *t, int vector, double limit) {
    return has_factor(t, vector) &&
           (backward_error(t, vector) > limit || looks_singular(t, vector));
}

static berth_status name_bad_entry(const turn *t, const double *b, int vector, berth_error *error) {
    const brt_direct *direct = t->direct;
    int member = vector / t->columns.count;
    int64_t column = t->columns.first + vector % t->columns.count;
    int64_t start = (member * t->columns.stride + column) * direct->problem.pattern->n;
    double piece[SCANNED_AT_ONCE];
    for (int64_t row = 0; row < direct->problem.pattern->n; row++) {
        if (row % SCANNED_AT_ONCE == 0) {
            int64_t count = brt_min(SCANNED_AT_ONCE, direct->problem.pattern->n - row);
            berth_status status =
                brt_fetch(direct->place->gpu, b, (start + row) * (int64_t)sizeof *b, piece,
                          count * (int64_t)sizeof *b, error);
            if (status) {
                return status;
            }
        }
        if (!isfinite(piece[row % SCANNED_AT_ONCE])) {
            return brt_name_member(direct->problem.batch, member,
                                   brt_bad_vector("right-hand side", row, column,
                                                  direct->problem.pattern->base, error),
                                   error);
        }
    }
    return BERTH_OK;
}

/* Corrects the chosen vectors once, and leaves chosen those that are worth another step. */
static berth_status refine_once(turn *t, bool *any_left, berth_error *error) {
    brt_engine *engine = t->direct->engine;
    memcpy(engine->trial_norms, engine->norms, (size_t)t->vectors * sizeof(brt_norms));
    berth_status status =
        engine->backend->correct(engine->self, engine->chosen, engine->trial_norms, error);
    if (status) {
        return status;
    }
    bool any_better = false;
    bool any_worse = false;
    *any_left = false;
    for (int v = 0; v < t->vectors; v++) {
        double before = engine->norms[v].residual;
        double after = engine->trial_norms[v].residual;
        bool is_no_worse =
            !falls_short(t, v, BRT_AIMED_ERROR) &&
            brt_error_of_norms(&engine->trial_norms[v], factor_of(t, v)->norm) <= BRT_AIMED_ERROR;
        bool better = engine->chosen[v] && (after < before || is_no_worse);
        if (better) {
            engine->norms[v] = engine->trial_norms[v];
        }
        engine->worse[v] = engine->chosen[v] && !better;
        engine->chosen[v] =
            better && after < BRT_SLOWEST_FALL * before && falls_short(t, v, BRT_AIMED_ERROR);
        any_better |= better;
        any_worse |= engine->worse[v];
        *any_left |= engine->chosen[v];
    }
    t->steps += any_better;
    return any_worse ? engine->backend->undo(engine->self, engine->worse, error) : BERTH_OK;
}

/* Leaves the answers inside the back end, and b as it was. */
static berth_status refine(turn *t, const double *b, berth_error *error) {
    brt_engine *engine = t->direct->engine;
    berth_status status =
        engine->backend->begin(engine->self, b, &t->columns, engine->norms, error);
    bool any_left = false;
    for (int v = 0; v < t->vectors && !status; v++) {
        if (!isfinite(engine->norms[v].b)) {
            status = name_bad_entry(t, b, v, error);
        }
        double first_error = backward_error(t, v);
        bool may_hide = first_error > 0 && first_error < HIDING_ERROR && has_factor(t, v);
        engine->chosen[v] =
            (falls_short(t, v, BRT_AIMED_ERROR) || may_hide) && isfinite(first_error);
        any_left |= engine->chosen[v];
    }
    while (!status && any_left && t->steps < t->most_steps) {
        status = refine_once(t, &any_left, error);
    }
    return status;
}

static bool has_stalled(const turn *t, double limit) {
    bool stalled = false;
    for (int v = 0; v < t->vectors; v++) {
        stalled |= falls_short(t, v, limit);
    }
    return stalled;
}

static berth_status judge_vector(const turn *t, int vector, berth_error *error) {
    const brt_factor_result *factor = factor_of(t, vector);
    const brt_norms *norms = &t->direct->engine->norms[vector];
    double left = isnan(norms->residual) ? INFINITY : norms->residual / norms->b;
    if (looks_singular(t, vector) && factor->perturbed > 0) {
        return brt_fail(error, BERTH_SINGULAR,
                        "the matrix is singular, or needs pivoting: the pivot of column %d is zero "
                        "or tiny, and the residual stays at %.1e of the right-hand side",
                        factor->first_perturbed + t->direct->problem.pattern->base, left);
    }
    if (looks_singular(t, vector) &&
        (factor->regularised > 0 || backward_error(t, vector) <= BRT_LARGEST_ERROR)) {
        return brt_fail(error, BERTH_SINGULAR,
                        "the matrix is singular, or too far from its regularised factor: the "
                        "residual stays at %.1e of the right-hand side",
                        left);
    }
    return brt_judge_error(backward_error(t, vector), t->steps,
                           "the matrix may be badly scaled, or not quasi-definite", error);
}

/* Records the turn in the statistics, and its first bad answer unless `verdict` has one. */
static void judge_turn(const turn *t, berth_status *verdict, berth_error *error) {
    brt_direct *direct = t->direct;
    direct->steps = (int)brt_max(direct->steps, t->steps);
    for (int v = 0; v < t->vectors; v++) {
        if (has_factor(t, v)) {
            direct->backward_error = fmax(direct->backward_error, backward_error(t, v));
        }
        if (!*verdict && falls_short(t, v, BRT_LARGEST_ERROR)) {
            *verdict = brt_name_member(direct->problem.batch, v / t->columns.count,
                                       judge_vector(t, v, error), error);
        }
    }
}

/* Saves the turn's part of a b that is also x, or with `restore` puts it back. */
static void guard_in_place(const turn *t, double *b, bool restore) {
    const brt_direct *direct = t->direct;
    int64_t count = (int64_t)t->columns.count * direct->problem.pattern->n;
    for (int64_t member = 0; member < direct->problem.batch; member++) {
        double *theirs =
            b + (member * t->columns.stride + t->columns.first) * direct->problem.pattern->n;
        double *ours = direct->copies.b + member * count;
        brt_host_copy(restore ? theirs : ours, restore ? ours : theirs, count * (int64_t)sizeof *b,
                      direct->place->threads);
    }
}

/* Leaves the turn with no vectors if it must be taken again on a new factor. */
static berth_status take_turn(turn *t, const double *b, double *x, berth_error *error) {
    const brt_engine *engine = t->direct->engine;
    if (t->most_steps < 0) {
        return engine->backend->solve(engine->self, b, x, &t->columns, error);
    }
    berth_status status = refine(t, b, error);
    if (!status && has_stalled(t, BRT_TARGET_ERROR) && brt_widen(t->direct, "refinement stalled")) {
        t->vectors = 0;
        return BERTH_OK;
    }
    bool was_cut_short = t->steps == t->most_steps && t->steps < BRT_REFINEMENT_STEPS;
    if (!status && t->direct->may_give_up && !was_cut_short && has_stalled(t, BRT_STALLED_ERROR)) {
        t->direct->given_up_at = t->columns.first;
        t->vectors = 0;
        return BERTH_OK;
    }
    return status ? status : engine->backend->end(engine->self, x, &t->columns, error);
}

static berth_status solve_in_turns(brt_direct *direct, const berth_solve_options *options,
                                   const double *b, double *x, int64_t count, berth_error *error) {
    berth_status verdict = BERTH_OK;
    for (int64_t first = 0; first < count && direct->given_up_at < 0;) {
        berth_error cause;
        if (brt_report(&direct->problem.progress, "solve", (double)first / (double)count, error)) {
            return BERTH_CANCELLED;
        }
        bool guards = x == b && brt_may_move(direct->place);
        int width = (int)brt_min(direct->engine->needs.columns, count - first);
        width = guards ? (int)brt_min(width, direct->copies.columns) : width;
        turn t = {direct,
                  {first, count, width, options->transpose},
                  direct->problem.batch * width,
                  0,
                  options->refinement_steps};
        if (guards) {
            guard_in_place(&t, x, false);
        }
        if (take_turn(&t, b, x, &cause)) {
            if (guards) {
                guard_in_place(&t, x, true);
            }
            if (brt_move_on(direct, &cause)) {
                return brt_pass_on(error, &cause);
            }
        } else if (t.vectors > 0) {
            if (t.most_steps > 0) {
                judge_turn(&t, &verdict, error);
            }
            first += width;
        }
    }
    return verdict;
}

berth_status brt_direct_solve(brt_direct *direct, const berth_solve_options *options,
                              const double *b, double *x, int64_t count, berth_error *error) {
    if (!direct->has_factor) {
        return brt_lacks_factor(error);
    }
    count = direct->problem.pattern->n == 0 ? 0 : count;
    direct->given_up_at = -1;
    direct->steps = 0;
    direct->backward_error = count == 0 ? 0 : NAN;
    berth_status status = solve_in_turns(direct, options, b, x, count, error);
    return status || direct->first_failed < 0
               ? status
               : brt_member_status(direct, direct->first_failed, error);
}
