/* Solves that are substitutions: with a triangular matrix, or with an incomplete factor. */
#include "sparse/iterative/state.h"

#include "base/numbers.h"
#include "sparse/accuracy.h"

#include <math.h>

static double alpha_of(const brt_turn *t) {
    return t->options->alpha ? *t->options->alpha : 1;
}

static brt_vector kth(const brt_turn *t, brt_vector first, int64_t k) {
    return brt_vector_at(first.array, first.first + k * t->self->matrix.n);
}

static void substitute(const brt_turn *t, double alpha, int count, brt_vector b, brt_vector x) {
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

static void import_all(const brt_turn *t, brt_vector to) {
    for (int k = 0; k < t->count; k++) {
        brt_import_vector(&t->self->machine, t->self->matrix.n, kth(t, t->b, k), kth(t, to, k));
    }
}

static void export_all(const brt_turn *t, brt_vector from) {
    for (int k = 0; k < t->count; k++) {
        brt_export_vector(&t->self->machine, t->self->matrix.n, kth(t, from, k), kth(t, t->x, k));
    }
}

static void solve_unchecked(const brt_turn *t) {
    brt_iterative *self = t->self;
    const bool has_b = brt_is_resident(&self->machine, t->b.array);
    const bool has_x = brt_is_resident(&self->machine, t->x.array);
    const brt_vector b = has_b ? t->b : brt_vector_at(self->b, 0);
    const brt_vector x = has_x ? t->x : brt_vector_at(self->x, 0);
    if (!has_b) {
        import_all(t, b);
    }
    substitute(t, alpha_of(t), t->count, b, x);
    if (!has_x) {
        export_all(t, x);
    }
}

/* Substitution is backward stable, so only the sums of very long rows ever need a step. */
static double refine(const brt_turn *t, brt_vector b, brt_vector x) {
    brt_iterative *self = t->self;
    const int32_t n = self->matrix.n;
    const int side = brt_side_of(self, t->options);
    const brt_vector r = brt_vector_at(self->spare, 0);
    const brt_vector trial = brt_vector_at(self->spare, n);
    if (alpha_of(t) != 1) {
        brt_scale_add(&self->machine, n, 0, b, alpha_of(t), b);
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
            self->last.steps = (int)brt_max(self->last.steps, step);
        }
    }
    self->last.backward_error = fmax(self->last.backward_error, error);
    return error;
}

/* An incomplete factor makes no claim on the residual. */
static berth_status judge(const brt_turn *t, brt_vector b, brt_vector x, berth_error *error) {
    brt_iterative *self = t->self;
    const double backward_error = self->matrix.form.is_triangular ? refine(t, b, x)
                                  : isinf(brt_largest(&self->machine, self->matrix.n, x)) ? INFINITY
                                                                                          : 0;
    return brt_judge_error(backward_error, self->last.steps,
                           "scale the matrix or the right-hand side", error);
}

static berth_status solve_checked(const brt_turn *t, berth_error *error) {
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
    substitute(t, alpha_of(t), t->count, b, x);
    for (int k = 0; k < t->count; k++) {
        judge(t, kth(t, b, k), kth(t, x, k), t->verdict->status ? NULL : t->verdict);
    }
    export_all(t, x);
    return brt_machine_status(&self->machine, error);
}

berth_status brt_solve_by_substitution(const brt_turn *turn, berth_error *error) {
    if (turn->options->refinement_steps > 0) {
        return solve_checked(turn, error);
    }
    solve_unchecked(turn);
    return brt_machine_status(&turn->self->machine, error);
}
