/* Solving with iterative refinement, and judging the answers. */
#include "base/numbers.h"
#include "sparse/arrays.h"
#include "sparse/solver.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define TARGET_ERROR 1e-14
#define LARGEST_ERROR 1e-10

/* A little under the target, so that a check which sums in another order agrees. */
#define AIMED_ERROR (0.8 * TARGET_ERROR)

/* A huge x hides a singular matrix from the backward error, but not from the residual. */
#define SINGULAR_RESIDUAL 1e-6

/* A step that leaves more of the residual than this has stopped making it fall. */
#define SLOWEST_FALL 0.9

enum { SCANNED_AT_ONCE = 1024 };

/* The vectors that the back end takes in one go. */
typedef struct {
    berth_solver *solver;
    brt_columns columns;
    int vectors; /* over all members */
    int steps;
} turn;

static const brt_factor_result *factor_of(const turn *t, int vector) {
    return &t->solver->results[vector / t->columns.count];
}

static bool has_factor(const turn *t, int vector) {
    return t->solver->first_failed < 0 ||
           !brt_member_status(t->solver, vector / t->columns.count, NULL);
}

/* Infinite where the answer is not finite. */
static double backward_error(const turn *t, int vector) {
    const brt_norms *norms = &t->solver->engine->norms[vector];
    if (!isfinite(norms->residual) || !isfinite(norms->x)) {
        return INFINITY;
    }
    return norms->residual == 0
               ? 0
               : norms->residual / (factor_of(t, vector)->norm * norms->x + norms->b);
}

static bool looks_singular(const turn *t, int vector) {
    const brt_factor_result *factor = factor_of(t, vector);
    const brt_norms *norms = &t->solver->engine->norms[vector];
    return factor->perturbed + factor->regularised > 0 &&
           !(norms->residual <= SINGULAR_RESIDUAL * norms->b);
}

static bool falls_short(const turn *t, int vector, double limit) {
    return has_factor(t, vector) &&
           (backward_error(t, vector) > limit || looks_singular(t, vector));
}

static berth_status name_bad_entry(const turn *t, const double *b, int vector, berth_error *error) {
    const berth_solver *solver = t->solver;
    int member = vector / t->columns.count;
    int64_t column = t->columns.first + vector % t->columns.count;
    int64_t start = (member * t->columns.stride + column) * solver->pattern.n;
    double piece[SCANNED_AT_ONCE];
    for (int64_t row = 0; row < solver->pattern.n; row++) {
        if (row % SCANNED_AT_ONCE == 0) {
            int64_t count = brt_min(SCANNED_AT_ONCE, solver->pattern.n - row);
            berth_status status =
                brt_fetch(solver->place.gpu, b, (start + row) * (int64_t)sizeof *b, piece,
                          count * (int64_t)sizeof *b, error);
            if (status) {
                return status;
            }
        }
        if (!isfinite(piece[row % SCANNED_AT_ONCE])) {
            brt_describe(error, BERTH_NOT_FINITE,
                         "row %" PRId64 " of right-hand side %" PRId64 " is not finite",
                         row + solver->pattern.base, column + solver->pattern.base);
            return brt_name_member(solver, member, BERTH_NOT_FINITE, error);
        }
    }
    return BERTH_OK;
}

/* Corrects the chosen vectors once, and leaves chosen those that are worth another step. */
static berth_status refine_once(turn *t, bool *any_left, berth_error *error) {
    brt_engine *engine = t->solver->engine;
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
        bool better = engine->chosen[v] && after < before;
        if (better) {
            engine->norms[v] = engine->trial_norms[v];
        }
        engine->worse[v] = engine->chosen[v] && !better;
        engine->chosen[v] =
            better && after < SLOWEST_FALL * before && falls_short(t, v, AIMED_ERROR);
        any_better |= better;
        any_worse |= engine->worse[v];
        *any_left |= engine->chosen[v];
    }
    t->steps += any_better;
    return any_worse ? engine->backend->undo(engine->self, engine->worse, error) : BERTH_OK;
}

/* Leaves the answers inside the back end, and b as it was. */
static berth_status refine(turn *t, const double *b, berth_error *error) {
    brt_engine *engine = t->solver->engine;
    berth_status status =
        engine->backend->begin(engine->self, b, &t->columns, engine->norms, error);
    bool any_left = false;
    for (int v = 0; v < t->vectors && !status; v++) {
        if (!isfinite(engine->norms[v].b)) {
            status = name_bad_entry(t, b, v, error);
        }
        engine->chosen[v] = falls_short(t, v, AIMED_ERROR) && isfinite(backward_error(t, v));
        any_left |= engine->chosen[v];
    }
    while (!status && any_left && t->steps < t->solver->most_steps) {
        status = refine_once(t, &any_left, error);
    }
    return status;
}

static bool has_stalled(const turn *t) {
    bool stalled = false;
    for (int v = 0; v < t->vectors; v++) {
        stalled |= falls_short(t, v, TARGET_ERROR);
    }
    return stalled;
}

static berth_status judge_vector(const turn *t, int vector, berth_error *error) {
    const brt_factor_result *factor = factor_of(t, vector);
    const brt_norms *norms = &t->solver->engine->norms[vector];
    if (looks_singular(t, vector) && factor->perturbed > 0) {
        return brt_fail(error, BERTH_SINGULAR,
                        "the matrix is singular, or needs pivoting: the pivot of column %d is zero "
                        "or tiny, and the residual stays at %.1e of the right-hand side",
                        factor->first_perturbed + t->solver->pattern.base,
                        norms->residual / norms->b);
    }
    if (looks_singular(t, vector)) {
        return brt_fail(error, BERTH_SINGULAR,
                        "the matrix is singular, or too far from its regularised factor: the "
                        "residual stays at %.1e of the right-hand side",
                        norms->residual / norms->b);
    }
    if (isinf(backward_error(t, vector))) {
        return brt_fail(error, BERTH_INACCURATE,
                        "the solution overflows; scale the matrix or the right-hand side");
    }
    return brt_fail(
        error, BERTH_INACCURATE,
        "the backward error stays at %.1e after %d refinement steps, above the limit of "
        "%.0e; the matrix may be badly scaled, or not quasi-definite",
        backward_error(t, vector), t->steps, LARGEST_ERROR);
}

/* Records the turn in the statistics, and its first bad answer unless `verdict` has one. */
static void judge_turn(const turn *t, berth_status *verdict, berth_error *error) {
    berth_solver *solver = t->solver;
    solver->steps = (int)brt_max(solver->steps, t->steps);
    for (int v = 0; v < t->vectors; v++) {
        if (has_factor(t, v)) {
            solver->backward_error = fmax(solver->backward_error, backward_error(t, v));
        }
        if (!*verdict && falls_short(t, v, LARGEST_ERROR)) {
            *verdict =
                brt_name_member(solver, v / t->columns.count, judge_vector(t, v, error), error);
        }
    }
}

/* Saves the turn's part of a b that is also x, or with `restore` puts it back. */
static void guard_in_place(const turn *t, double *b, bool restore) {
    const berth_solver *solver = t->solver;
    int64_t count = (int64_t)t->columns.count * solver->pattern.n;
    for (int64_t member = 0; member < solver->problem.batch; member++) {
        double *theirs = b + (member * t->columns.stride + t->columns.first) * solver->pattern.n;
        double *ours = solver->copies.b + member * count;
        memcpy(restore ? theirs : ours, restore ? ours : theirs, (size_t)count * sizeof *b);
    }
}

/* Leaves the turn with no vectors if it must be taken again on a new factor. */
static berth_status take_turn(turn *t, const double *b, double *x, berth_error *error) {
    const brt_engine *engine = t->solver->engine;
    if (t->solver->most_steps < 0) {
        return engine->backend->solve(engine->self, b, x, &t->columns, error);
    }
    berth_status status = refine(t, b, error);
    if (!status && has_stalled(t) && brt_widen(t->solver, "refinement stalled")) {
        t->vectors = 0;
        return BERTH_OK;
    }
    return status ? status : engine->backend->end(engine->self, x, &t->columns, error);
}

static berth_status solve_in_turns(berth_solver *solver, const double *b, double *x, int64_t count,
                                   berth_error *error) {
    berth_status verdict = BERTH_OK;
    for (int64_t first = 0; first < count;) {
        berth_error cause;
        if (brt_report(&solver->problem.progress, "solve", (double)first / (double)count, error)) {
            return BERTH_CANCELLED;
        }
        bool guards = x == b && solver->place.gpu && solver->place.is_automatic;
        int width = (int)brt_min(solver->engine->needs.columns, count - first);
        width = guards ? (int)brt_min(width, solver->copies.columns) : width;
        turn t = {solver, {first, count, width}, solver->problem.batch * width, 0};
        if (guards) {
            guard_in_place(&t, x, false);
        }
        if (take_turn(&t, b, x, &cause)) {
            if (guards) {
                guard_in_place(&t, x, true);
            }
            if (brt_move_on(solver, &cause)) {
                return brt_pass_on(error, &cause);
            }
        } else if (t.vectors > 0) {
            if (solver->most_steps > 0) {
                judge_turn(&t, &verdict, error);
            }
            first += width;
        }
    }
    return verdict;
}

berth_status berth_solve(berth_solver *solver, const double *b, double *x, int64_t count,
                         berth_error *error) {
    if (!solver) {
        return brt_fail(error, BERTH_NULL_POINTER, "the solver is NULL");
    }
    if (!solver->has_factor || (solver->problem.batch == 1 && solver->first_failed == 0)) {
        return brt_fail(error, BERTH_OUT_OF_ORDER,
                        "the solver holds no factor; berth_factor must succeed first");
    }
    int64_t values;
    if (count < 0 ||
        __builtin_mul_overflow(count, (int64_t)solver->problem.batch * solver->pattern.n,
                               &values) ||
        values > INT64_MAX / (int64_t)sizeof *b) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "the count of right-hand sides, %" PRId64 ", is negative or too large",
                        count);
    }
    berth_status status = brt_accept_array(solver, b, values, "the right-hand side", error);
    if (status ||
        (x != b && (status = brt_accept_array(solver, x, values, "the solution", error)))) {
        return status;
    }
    solver->steps = 0;
    solver->backward_error = values == 0 ? 0 : NAN;
    status = solve_in_turns(solver, b, x, values == 0 ? 0 : count, error);
    return status || solver->first_failed < 0
               ? status
               : brt_member_status(solver, solver->first_failed, error);
}
