/* Solving through the change of variables, with refinement and as a last resort GMRES. */
#include "base/memory.h"
#include "base/numbers.h"
#include "sparse/accuracy.h"
#include "sparse/pivoting/pivoted.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { RESTART = 20, MOST_ITERATIONS = 100 };

/* One right-hand side, which lies in the machine with its answer. */
typedef struct {
    brt_pivoted *self;
    bool transposed;
    int most_steps;
    int steps;
    brt_norms norms;
} attempt;

static brt_direction *direction_of(const attempt *a) {
    return &a->self->resident.directions[a->transposed];
}

static double backward_error(const attempt *a) {
    return brt_error_of_norms(&a->norms, direction_of(a)->norm);
}

static bool looks_singular(const attempt *a) {
    return brt_lost_pivots(a->self) > 0 &&
           !(a->norms.residual <= BRT_SINGULAR_RESIDUAL * a->norms.b);
}

static bool falls_short(const attempt *a, double limit) {
    return backward_error(a) > limit || looks_singular(a);
}

static void apply_factor(void *context, brt_vector from, brt_vector to) {
    const attempt *a = context;
    brt_resident *r = &a->self->resident;
    brt_sweep_pivoted(a->self, a->transposed, from);
    brt_apply(&r->machine, &direction_of(a)->out_of, brt_whole(r->y), to);
}

static void apply_matrix(void *context, brt_vector from, brt_vector to) {
    const attempt *a = context;
    brt_resident *r = &a->self->resident;
    brt_multiply(&r->machine, &direction_of(a)->product, r->matrix.values, from, to);
}

static void measure(attempt *a) {
    brt_resident *r = &a->self->resident;
    brt_direction *direction = direction_of(a);
    if (direction->norm == 0) {
        brt_add_magnitudes(&r->machine, &direction->product, r->matrix.values,
                           brt_whole(r->residual));
        direction->norm = brt_largest(&r->machine, r->matrix.n, brt_whole(r->residual));
    }
    brt_subtract_product(&r->machine, &direction->product, r->matrix.values, brt_whole(r->x),
                         brt_whole(r->b), brt_whole(r->residual));
    a->norms.residual = brt_largest(&r->machine, r->matrix.n, brt_whole(r->residual));
    a->norms.x = brt_largest(&r->machine, r->matrix.n, brt_whole(r->x));
}

static void save_answer(const attempt *a) {
    brt_resident *r = &a->self->resident;
    brt_scale_add(&r->machine, r->matrix.n, 1, brt_whole(r->x), 0, brt_whole(r->earlier_x));
}

/* Goes back to the saved answer if the new one is no better, unless both are as good as can be. */
static bool keep_if_better(attempt *a) {
    brt_resident *r = &a->self->resident;
    brt_norms before = a->norms;
    measure(a);
    if (a->norms.residual < before.residual || !falls_short(a, BRT_AIMED_ERROR)) {
        a->steps++;
        return true;
    }
    brt_scale_add(&r->machine, r->matrix.n, 1, brt_whole(r->earlier_x), 0, brt_whole(r->x));
    a->norms = before;
    return false;
}

/* A badly scaled matrix hides the errors of its small rows from the backward error. So steps also
 * go on until the next one, in the scaled variables, would be lost in rounding. */
static void refine(attempt *a) {
    brt_resident *r = &a->self->resident;
    int32_t n = r->matrix.n;
    apply_factor(a, brt_whole(r->b), brt_whole(r->x));
    const double size = brt_largest(&r->machine, n, brt_whole(r->y));
    measure(a);
    bool goes_on = isfinite(backward_error(a));
    for (double last = size; goes_on && a->norms.residual > 0 && a->steps < a->most_steps;) {
        double residual = a->norms.residual;
        save_answer(a);
        apply_factor(a, brt_whole(r->residual), brt_whole(r->residual));
        brt_scale_add(&r->machine, n, 1, brt_whole(r->residual), 1, brt_whole(r->x));
        double change = brt_largest(&r->machine, n, brt_whole(r->y));
        bool is_settling = change < last / 2 && change / last * change > DBL_EPSILON * size;
        goes_on =
            keep_if_better(a) && (is_settling || (falls_short(a, BRT_AIMED_ERROR) &&
                                                  a->norms.residual < BRT_SLOWEST_FALL * residual));
        last = change;
    }
}

/* A factor that is wrong in only a few directions leaves GMRES as few steps. */
static berth_status iterate(attempt *a, berth_error *error) {
    brt_resident *r = &a->self->resident;
    if (!r->krylov.machine) {
        brt_machine_start(&r->krylov_machine, r->machine.gpu, r->machine.threads);
        brt_krylov_plan(&r->krylov_machine, BRT_GMRES, r->matrix.n, RESTART, &r->krylov);
    }
    berth_status status = brt_machine_status(&r->krylov_machine, error);
    if (status || (status = brt_machine_reserve(&r->krylov_machine, error))) {
        brt_krylov_free(&r->krylov);
        brt_machine_free(&r->krylov_machine);
        r->krylov.machine = NULL;
        return status;
    }
    save_answer(a);
    const brt_krylov_problem problem = {apply_matrix,
                                        apply_factor,
                                        a,
                                        DBL_EPSILON * a->norms.b,
                                        MOST_ITERATIONS,
                                        a->self->direct.problem.progress};
    int iterations =
        brt_krylov_solve(&r->krylov, &problem, brt_whole(r->b), brt_whole(r->x)).iterations;
    a->steps += keep_if_better(a) ? iterations - 1 : 0;
    return brt_machine_status(&r->krylov_machine, error);
}

static berth_status take_b(attempt *a, brt_vector b, berth_error *error) {
    brt_resident *r = &a->self->resident;
    int32_t n = r->matrix.n;
    brt_import_vector(&r->machine, n, b, brt_whole(r->b));
    a->norms.b = brt_largest(&r->machine, n, brt_whole(r->b));
    int32_t row = isinf(a->norms.b) ? brt_first_not_finite(&r->machine, n, brt_whole(r->b)) : -1;
    return row < 0 ? brt_machine_status(&r->machine, error)
                   : brt_bad_vector("right-hand side", row, b.first / n, r->matrix.base, error);
}

static berth_status solve_refined(attempt *a, brt_vector b, brt_vector x, berth_error *error) {
    brt_pivoted *self = a->self;
    brt_resident *r = &self->resident;
    berth_status status = take_b(a, b, error);
    if (status) {
        return status;
    }
    refine(a);
    bool was_cut_short = a->steps == a->most_steps && a->steps < BRT_REFINEMENT_STEPS;
    bool blames_pivots =
        !self->is_checked && !was_cut_short &&
        falls_short(a, brt_lost_pivots(self) > 0 ? BRT_TARGET_ERROR : BRT_STALLED_ERROR);
    if ((status = brt_machine_status(&r->machine, error))) {
        return status;
    }
    if (blames_pivots && !self->pivots_are_fresh &&
        self->solver->options.pivoting != BERTH_PIVOTING_NEVER) {
        a->steps = -1;
        return brt_pivot_afresh(self, error);
    }
    if (blames_pivots && self->pivots.dropped == 0 && isfinite(backward_error(a)) &&
        (status = iterate(a, error))) {
        return status;
    }
    brt_export_vector(&r->machine, r->matrix.n, brt_whole(r->x), x);
    return brt_machine_status(&r->machine, error);
}

static berth_status solve_unrefined(attempt *a, brt_vector b, brt_vector x, berth_error *error) {
    brt_resident *r = &a->self->resident;
    bool uploads = !brt_is_resident(&r->machine, b.array);
    bool downloads = !brt_is_resident(&r->machine, x.array);
    if (uploads) {
        brt_import_vector(&r->machine, r->matrix.n, b, brt_whole(r->b));
    }
    apply_factor(a, uploads ? brt_whole(r->b) : b, downloads ? brt_whole(r->x) : x);
    if (downloads) {
        brt_export_vector(&r->machine, r->matrix.n, brt_whole(r->x), x);
    }
    return brt_machine_status(&r->machine, error);
}

static berth_status judge(const attempt *a, berth_error *error) {
    const brt_pivoted *self = a->self;
    double left = a->norms.residual / a->norms.b;
    if (looks_singular(a) && self->pivots.dropped > 0) {
        return brt_fail(error, BERTH_SINGULAR,
                        "the matrix is singular: column %d depends on others, and the residual "
                        "stays at %.1e of the right-hand side",
                        self->pivots.first_dropped + self->matrix.base, left);
    }
    if (looks_singular(a)) {
        return brt_fail(error, BERTH_SINGULAR,
                        "the matrix seems singular: %" PRId64
                        " of its pivots are zero or tiny, and the residual stays at %.1e of the "
                        "right-hand side",
                        brt_lost_pivots(self), left);
    }
    return brt_judge_error(backward_error(a), a->steps, "the matrix may be nearly singular", error);
}

/* A GPU that fails may have overwritten part of a b that is also x. */
static berth_status guard_in_place(brt_pivoted *self, brt_vector b, berth_error *error) {
    if (!self->kept_b && !(self->kept_b = BRT_NEW(double, self->matrix.n))) {
        return brt_no_memory(error, "a copy of the right-hand side");
    }
    memcpy(self->kept_b, b.array + b.first, (size_t)self->matrix.n * sizeof(double));
    return BERTH_OK;
}

/* It starts again after a move to another device, or on new pivots. */
static berth_status solve_one(attempt *a, brt_vector b, brt_vector x, berth_error *error) {
    brt_pivoted *self = a->self;
    bool guards = b.array == x.array && brt_may_move(&self->solver->place);
    berth_status status = guards ? guard_in_place(self, b, error) : BERTH_OK;
    for (a->steps = -1; !status && a->steps < 0;) {
        berth_error cause;
        a->steps = 0;
        if (!(a->most_steps < 0 ? solve_unrefined : solve_refined)(a, b, x, &cause)) {
            continue;
        }
        if (guards) {
            memcpy(b.array + b.first, self->kept_b, (size_t)self->matrix.n * sizeof(double));
        }
        a->steps = -1;
        status = brt_move_pivoted(self, true, &cause) ? brt_pass_on(error, &cause) : BERTH_OK;
    }
    return status;
}

berth_status brt_pivoted_solve(brt_pivoted *self, const berth_solve_options *options,
                               const double *b, double *x, int64_t first, int64_t count,
                               berth_error *error) {
    if (!self->has_factor) {
        return brt_lacks_factor(error);
    }
    int64_t n = self->matrix.n;
    self->steps = 0;
    self->backward_error = n * count == 0 ? 0 : NAN;
    berth_status verdict = BERTH_OK;
    for (int64_t k = first; n > 0 && k < count; k++) {
        attempt a = {.self = self,
                     .transposed = options->transpose && !self->matrix.form.is_symmetric,
                     .most_steps = options->refinement_steps};
        berth_status status =
            brt_report(&self->direct.problem.progress, "solve", (double)k / (double)count, error);
        if (status ||
            (status = solve_one(&a, brt_vector_at(b, k * n), brt_vector_at(x, k * n), error))) {
            return status;
        }
        if (a.most_steps > 0) {
            self->steps = (int)brt_max(self->steps, a.steps);
            self->backward_error = fmax(self->backward_error, backward_error(&a));
            verdict = verdict ? verdict : judge(&a, error);
        }
    }
    return verdict;
}
