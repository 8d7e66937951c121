/* Solves that are substitutions: with a triangular matrix, or with an incomplete factor. */
#include "sparse/iterative/state.h"

#include "base/numbers.h"
#include "sparse/accuracy.h"

#include <math.h>

/* The vectors that go through together. */
typedef struct {
    brt_iterative *self;
    const berth_solve_options *options;
    double alpha;
    int64_t first;
    int count;
    brt_vector b; /* the caller's */
    brt_vector x;
} turn;

static brt_vector kth(const turn *t, brt_vector first, int64_t k) {
    return brt_vector_at(first.array, first.first + k * t->self->matrix.n);
}

static void substitute(const turn *t, double alpha, int count, brt_vector b, brt_vector x) {
    brt_iterative *self = t->self;
    const brt_stored_matrix *m = &self->matrix;
    if (m->form.is_triangular) {
        const brt_substitution how = {m->values, m->diagonals, self->work,
                                      alpha,     MODE_PLAIN,   count};
        brt_substitute(&self->machine, &self->triangles[brt_side_of(self, t->options)], how, b, x);
    } else {
        const brt_application how = {alpha, t->options->transpose, false, count};
        brt_apply_incomplete(&self->incomplete, how, b, x);
    }
}

static void import_all(const turn *t, brt_vector to) {
    for (int k = 0; k < t->count; k++) {
        brt_import_vector(&t->self->machine, t->self->matrix.n, kth(t, t->b, k), kth(t, to, k));
    }
}

static void export_all(const turn *t, brt_vector from) {
    for (int k = 0; k < t->count; k++) {
        brt_export_vector(&t->self->machine, t->self->matrix.n, kth(t, from, k), kth(t, t->x, k));
    }
}

static void solve_unchecked(const turn *t) {
    brt_iterative *self = t->self;
    const bool has_b = brt_is_resident(&self->machine, t->b.array);
    const bool has_x = brt_is_resident(&self->machine, t->x.array);
    const brt_vector b = has_b ? t->b : brt_vector_at(self->b, 0);
    const brt_vector x = has_x ? t->x : brt_vector_at(self->x, 0);
    if (!has_b) {
        import_all(t, b);
    }
    substitute(t, t->alpha, t->count, b, x);
    if (!has_x) {
        export_all(t, x);
    }
}

/* Substitution is backward stable, so only the sums of very long rows ever need a step. */
static double refine(const turn *t, brt_vector b, brt_vector x) {
    brt_iterative *self = t->self;
    const int32_t n = self->matrix.n;
    const int side = brt_side_of(self, t->options);
    const brt_vector r = brt_vector_at(self->spare, 0);
    const brt_vector trial = brt_vector_at(self->spare, n);
    if (t->alpha != 1) {
        brt_scale_add(&self->machine, n, 0, b, t->alpha, b);
    }
    double error = brt_backward_error(self, side, b, x, r);
    bool falls = isfinite(error);
    for (int step = 1; falls && error > BRT_AIMED_ERROR && step <= t->options->refinement_steps;
         step++) {
        substitute(t, 1, 1, r, trial);
        brt_scale_add(&self->machine, n, 1, x, 1, trial);
        const double trial_error = brt_backward_error(self, side, b, trial, r);
        falls = trial_error < BRT_SLOWEST_FALL * error;
        if (trial_error < error) {
            brt_scale_add(&self->machine, n, 1, trial, 0, x);
            error = trial_error;
            self->steps = (int)brt_max(self->steps, step);
        }
    }
    self->backward_error = fmax(self->backward_error, error);
    return error;
}

/* An incomplete factor makes no claim on the residual. */
static berth_status judge(const turn *t, brt_vector b, brt_vector x, berth_error *error) {
    brt_iterative *self = t->self;
    const double backward_error = self->matrix.form.is_triangular ? refine(t, b, x)
                                  : isinf(brt_largest(&self->machine, self->matrix.n, x)) ? INFINITY
                                                                                          : 0;
    if (isinf(backward_error)) {
        return brt_fail(error, BERTH_INACCURATE,
                        "the solution overflows; scale the matrix or the right-hand side");
    }
    return backward_error <= BRT_LARGEST_ERROR
               ? BERTH_OK
               : brt_fail(error, BERTH_INACCURATE,
                          "the backward error stays at %.1e, above the limit of %.0e; scale the "
                          "matrix or the right-hand side",
                          backward_error, BRT_LARGEST_ERROR);
}

/* Records the first bad answer in `verdict`, and goes on. */
static berth_status solve_checked(const turn *t, berth_error *verdict, berth_error *error) {
    brt_iterative *self = t->self;
    const brt_vector b = brt_vector_at(self->b, 0);
    const brt_vector x = brt_vector_at(self->x, 0);
    import_all(t, b);
    for (int k = 0; k < t->count; k++) {
        const berth_status status =
            brt_check_vector(self, kth(t, b, k), "right-hand side", t->first + k, error);
        if (status) {
            return status;
        }
    }
    substitute(t, t->alpha, t->count, b, x);
    for (int k = 0; k < t->count; k++) {
        judge(t, kth(t, b, k), kth(t, x, k), verdict->status ? NULL : verdict);
    }
    export_all(t, x);
    return BERTH_OK;
}

berth_status brt_solve_by_substitution(brt_iterative *self, const berth_solve_options *options,
                                       const double *b, double *x, int64_t count,
                                       berth_error *error) {
    const brt_progress progress = {self->solver->options.progress,
                                   self->solver->options.progress_context};
    const int64_t n = self->matrix.n;
    turn t = {.self = self, .options = options, .alpha = options->alpha ? *options->alpha : 1};
    if (!isfinite(t.alpha)) {
        return brt_fail(error, BERTH_NOT_FINITE, "alpha is not finite");
    }
    berth_error verdict;
    verdict.status = BERTH_OK;
    berth_status status = BERTH_OK;
    for (; t.first < count && !status; t.first += t.count) {
        t.count = (int)brt_min(self->columns, count - t.first);
        t.b = brt_vector_at(b, t.first * n);
        t.x = brt_vector_at(x, t.first * n);
        if (t.first > 0 &&
            (status = brt_report(&progress, "solve", (double)t.first / (double)count, error))) {
            return status;
        }
        if (options->refinement_steps < 0) {
            solve_unchecked(&t);
        } else {
            status = solve_checked(&t, &verdict, error);
        }
        status = status ? status : brt_machine_status(&self->machine, error);
    }
    return status || !verdict.status ? status : brt_pass_on(error, &verdict);
}
