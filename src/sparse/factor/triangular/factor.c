/* A triangular matrix as its own factor. */
#include "sparse/factor/factor.h"

#include "base/memory.h"
#include "sparse/factor/triangular/substitution.h"

typedef struct {
    const brt_spmat *matrix;
    brt_arena memory;
    brt_substitution plans[2]; /* for each brt_op */
    double *work;
} triangular;

static void destroy(void *state) {
    triangular *self = state;
    brt_substitution_free(&self->plans[BRT_PLAIN]);
    brt_substitution_free(&self->plans[BRT_TRANSPOSE]);
    brt_arena_free(&self->memory);
    brt_free(self);
}

static berth_status plan(const brt_factor_spec *spec, const brt_symbolic *symbolic, void **state,
                         brt_needs *needs, berth_error *error) {
    (void)symbolic;
    const brt_matrix *form = spec->matrix->form;
    triangular *self = *state = BRT_NEW(triangular, 1);
    if (!self) {
        return brt_no_memory(error, "the plan");
    }
    *self = (triangular){.matrix = spec->matrix, .memory = brt_arena_on(spec->matrix->queue)};
    const brt_levels *levels = spec->is_lower ? &form->lower_levels : &form->upper_levels;
    brt_substitution_planner planners[] = {
        {&form->rows, levels, &self->plans[BRT_PLAIN], .is_lower = spec->is_lower},
        {&form->columns, levels, &self->plans[BRT_TRANSPOSE], .is_lower = !spec->is_lower,
         .is_transposed = true}};
    brt_plan_substitutions(&self->memory, planners, 2, spec->threads, NULL, NULL);
    BRT_DECLARE_COLUMNS(&self->memory, self->work, brt_doubles(spec->matrix->queue, form->n),
                        spec->columns);
    *needs = (brt_needs){.levels = self->plans[BRT_PLAIN].levels};
    brt_add_needs(needs, &self->memory);
    return brt_queue_status(spec->matrix->queue, error);
}

static berth_status reserve(void *state, const double *values, const double *row_norms,
                            berth_error *error) {
    (void)values, (void)row_norms;
    triangular *self = state;
    const berth_status status = brt_arena_reserve(&self->memory, error);
    for (brt_op op = BRT_PLAIN; !status && op <= BRT_TRANSPOSE; op++) {
        brt_list_terms(&self->plans[op], self->matrix, op, self->work);
    }
    return status ? status : brt_queue_status(self->matrix->queue, error);
}

static berth_status factor(void *state, brt_pivot_stats *stats, berth_error *error) {
    const brt_spmat *a = ((triangular *)state)->matrix;
    double pivot = 0;
    const int32_t row = brt_find_bad_pivot(a, a->values, false, &pivot);
    *stats = brt_no_pivots;
    if (row < 0) {
        return brt_queue_status(a->queue, error);
    }
    return brt_fail(error, BERTH_FAILED_PIVOT,
                    "the triangular matrix is singular: row %d has a zero on the diagonal; if the "
                    "diagonal stands for ones, add --unit-diagonal (the option unit_diagonal)",
                    row + a->form->base);
}

static berth_status solve(void *state, brt_op op, brt_dense b, brt_dense x, berth_error *error) {
    const triangular *self = state;
    brt_substitute(
        &self->plans[op],
        &(brt_triangle_values){self->matrix, self->matrix->values, self->work, .mode = MODE_PLAIN},
        b, x);
    return brt_queue_status(self->matrix->queue, error);
}

static berth_status widen(void *state, int columns, berth_error *error) {
    return brt_arena_widen(&((triangular *)state)->memory, columns, error);
}

static void add_wide_needs(const void *state, int columns, brt_needs *needs) {
    brt_add_wide_needs(needs, &((const triangular *)state)->memory, columns);
}

const brt_factor_ops brt_triangular_factor_ops = {plan,
                                                  reserve,
                                                  factor,
                                                  solve,
                                                  .destroy = destroy,
                                                  .widen = widen,
                                                  .add_wide_needs = add_wide_needs};
