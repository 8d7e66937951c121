/* The method for any square matrix. */
#include "base/memory.h"
#include "sparse/methods/ldl.h"
#include "sparse/pivoting/pivoted.h"

typedef struct {
    brt_pivoted pivoted;
    brt_pattern rows; /* only what a saved ordering is known by, which no matching changes */
} lu;

static berth_status analyse(berth_solver *solver, const berth_matrix *matrix, berth_error *error) {
    if (brt_prescribes_pivots(solver)) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "the method lu does not go with " BRT_STATIC_OPTIONS);
    }
    lu *self = solver->state = BRT_NEW(lu, 1);
    berth_status status = self ? brt_pivoted_start(solver, matrix, false, &self->pivoted, error)
                               : brt_no_memory(error, "the solver");
    if (status) {
        return status;
    }
    const brt_stored_matrix *a = &self->pivoted.matrix;
    self->rows =
        (brt_pattern){.n = a->n, .entries = a->entries, .starts = a->starts, .rows = a->columns};
    status = brt_read_ordering_file(solver, &self->rows, error);
    return status ? status : brt_pivoted_analyse(&self->pivoted, matrix->values, error);
}

static void destroy(void *state) {
    lu *self = state;
    brt_pivoted_free(&self->pivoted);
    brt_free(self);
}

static berth_status factor(void *state, const double *values, berth_error *error) {
    lu *self = state;
    return brt_pivoted_factor(&self->pivoted, values, error);
}

static berth_status refactor_diagonal(void *state, const double *diagonal, berth_error *error) {
    lu *self = state;
    const brt_stored_matrix *a = &self->pivoted.matrix;
    for (int32_t row = 0; row < a->n; row++) {
        if (a->sources[a->diagonals[row]] == SOURCE_ZERO) {
            return brt_fail(error, BERTH_UNSUPPORTED,
                            "row %d has no diagonal entry, so the method lu has no place for a new "
                            "one; store a zero there",
                            row + a->base);
        }
    }
    return brt_pivoted_refactor_diagonal(&self->pivoted, diagonal, error);
}

static berth_status solve(void *state, const berth_solve_options *options, const double *b,
                          double *x, int64_t count, berth_error *error) {
    lu *self = state;
    return brt_pivoted_solve(&self->pivoted, options, b, x, 0, count, error);
}

static void describe(const void *state, berth_statistics *statistics) {
    const lu *self = state;
    brt_pivoted_describe(&self->pivoted, statistics);
    statistics->entries = self->rows.entries;
    statistics->factor_entries +=
        statistics->factor_entries > 0 ? statistics->factor_entries - self->rows.n : 0;
    statistics->flops *= 2;
}

static const int32_t *order(const void *state, const brt_pattern **pattern) {
    const lu *self = state;
    *pattern = &self->rows;
    return self->pivoted.direct.shape.order;
}

const brt_method brt_lu_method = {.analyse = analyse,
                                  .destroy = destroy,
                                  .factor = factor,
                                  .refactor_diagonal = refactor_diagonal,
                                  .solve = solve,
                                  .describe = describe,
                                  .order = order};
