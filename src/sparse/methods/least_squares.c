/* Rectangular systems, through [I T; Tᵀ 0]. T is A or Aᵀ, whichever is tall, with scaled columns.
 *
 * A right-hand side in the upper part gives the least-squares solution for T in the lower part. One
 * in the lower part gives the solution of least norm for Tᵀ in the upper part. */
#include "base/memory.h"
#include "sparse/accuracy.h"
#include "sparse/arrays.h"
#include "sparse/matrix/norms.h"
#include "sparse/methods/ldl.h"
#include "sparse/pivoting/pivoted.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Pivots from the identity square T's condition number. A search avoids them once they are scaled
 * by the square of this, and T is left as it is. */
#define SEARCH_SCALE 0x1p-13

typedef struct {
    const berth_solver *solver;
    bool is_wide;
    int32_t tall; /* T's rows */
    int32_t narrow;
    int32_t *rows; /* of the lower triangle: the caller's entries, and then the identity */
    int32_t *columns;
    double *values;
    double *scales; /* of T's columns */
    double *search_scales;
    double *vector;
    double *residual; /* of the equations that a solution of least norm must meet */
    brt_pivoted pivoted;
} least_squares;

static bool list_entries(least_squares *self, const berth_matrix *given) {
    int64_t count = given->entries + self->tall;
    int64_t n = (int64_t)self->tall + self->narrow;
    self->rows = BRT_NEW(int32_t, count);
    self->columns = BRT_NEW(int32_t, count);
    self->values = BRT_NEW(double, count);
    self->scales = BRT_NEW(double, self->narrow);
    self->search_scales = BRT_NEW(double, n);
    self->vector = BRT_NEW(double, n);
    self->residual = BRT_NEW(double, self->narrow);
    if (!self->rows || !self->columns || !self->values || !self->scales || !self->search_scales ||
        !self->vector || !self->residual) {
        return false;
    }
    const int32_t *tall_indices = self->is_wide ? given->column_indices : given->indices;
    const int32_t *narrow_indices = self->is_wide ? given->indices : given->column_indices;
    for (int32_t k = 0; k < given->entries; k++) {
        self->rows[k] = self->tall + narrow_indices[k] - given->base;
        self->columns[k] = tall_indices[k] - given->base;
    }
    for (int32_t i = 0; i < self->tall; i++) {
        self->rows[given->entries + i] = self->columns[given->entries + i] = i;
        self->values[given->entries + i] = 1;
    }
    for (int32_t i = 0; i < n; i++) {
        self->search_scales[i] = i < self->tall ? SEARCH_SCALE : 1 / SEARCH_SCALE;
    }
    return true;
}

static berth_status take_values(least_squares *self, const double *values, berth_error *error) {
    const berth_solver *solver = self->solver;
    berth_status status = brt_fetch(solver->place.gpu, values, 0, self->values,
                                    solver->given * (int64_t)sizeof *values, error);
    memset(self->scales, 0, (size_t)self->narrow * sizeof *self->scales);
    for (int32_t k = 0; !status && k < solver->given; k++) {
        int32_t row = self->columns[k];
        int32_t column = self->rows[k] - self->tall;
        if (!isfinite(self->values[k])) {
            return brt_fail(error, BERTH_NOT_FINITE, "the value at row %d, column %d is %s",
                            (self->is_wide ? column : row) + solver->base,
                            (self->is_wide ? row : column) + solver->base,
                            isnan(self->values[k]) ? "NaN" : "infinite");
        }
        self->scales[column] = fmax(self->scales[column], fabs(self->values[k]));
    }
    for (int32_t column = 0; column < self->narrow; column++) {
        self->scales[column] =
            isnormal(self->scales[column]) ? ldexp(1, -ilogb(self->scales[column])) : 1;
    }
    for (int32_t k = 0; !status && k < solver->given; k++) {
        self->values[k] *= self->scales[self->rows[k] - self->tall];
    }
    return status;
}

static berth_status check_request(const berth_solver *solver, const berth_matrix *matrix,
                                  berth_error *error) {
    if (brt_prescribes_pivots(solver) || solver->options.permutation ||
        solver->options.ordering_file) {
        return brt_fail(
            error, BERTH_BAD_OPTION,
            "the method least-squares does not go with a given ordering, " BRT_STATIC_OPTIONS);
    }
    if (matrix->kind == BERTH_SYMMETRIC && matrix->triangle != BERTH_BOTH) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "the method least-squares needs every entry, not one triangle of a "
                        "symmetric matrix; ldl solves that");
    }
    if (solver->given + 2 * (solver->rows + solver->cols) > BRT_MOST_ENTRIES) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "the augmented system of a %" PRId64 " by %" PRId64 " matrix with %" PRId64
                        " entries has more than %d",
                        solver->rows, solver->cols, solver->given, BRT_MOST_ENTRIES);
    }
    return BERTH_OK;
}

static berth_status analyse(berth_solver *solver, const berth_matrix *matrix, berth_error *error) {
    berth_status status = check_request(solver, matrix, error);
    if (status) {
        return status;
    }
    least_squares *self = solver->state = BRT_NEW(least_squares, 1);
    if (!self) {
        return brt_no_memory(error, "the solver");
    }
    *self = (least_squares){.solver = solver,
                            .is_wide = solver->rows < solver->cols,
                            .tall = (int32_t)brt_max(solver->rows, solver->cols),
                            .narrow = (int32_t)brt_min(solver->rows, solver->cols)};
    berth_matrix given;
    if (!(status = brt_copy_as_triplets(matrix, &given, error)) && !list_entries(self, &given)) {
        status = brt_no_memory(error, "the augmented system");
    }
    brt_matrix_free(&given);
    const berth_matrix augmented = {.rows = solver->rows + solver->cols,
                                    .cols = solver->rows + solver->cols,
                                    .layout = BERTH_TRIPLETS,
                                    .kind = BERTH_SYMMETRIC,
                                    .triangle = BERTH_LOWER,
                                    .indices = self->rows,
                                    .column_indices = self->columns,
                                    .entries = solver->given + self->tall};
    if (status || (status = brt_pivoted_start(solver, &augmented, true, &self->pivoted, error))) {
        return status;
    }
    self->pivoted.search_scales = self->search_scales;
    bool has_values = matrix->values && !take_values(self, matrix->values, NULL);
    return brt_pivoted_analyse(&self->pivoted, has_values ? self->values : NULL, error);
}

static void destroy(void *state) {
    least_squares *self = state;
    brt_pivoted_free(&self->pivoted);
    brt_free(self->rows);
    brt_free(self->columns);
    brt_free(self->values);
    brt_free(self->scales);
    brt_free(self->search_scales);
    brt_free(self->vector);
    brt_free(self->residual);
    brt_free(self);
}

static berth_status factor(void *state, const double *values, berth_error *error) {
    least_squares *self = state;
    berth_status status = take_values(self, values, error);
    return status ? status : brt_pivoted_factor(&self->pivoted, self->values, error);
}

/* The upper or the lower part of the augmented vector. */
typedef struct {
    double *values;
    int32_t length;
    const double *scales; /* or NULL */
} part;

/* False if that takes the largest value out of a double's range. */
static bool scale(part p) {
    if (!p.scales) {
        return true;
    }
    bool is_zero = brt_infinity_norm(p.values, p.length) == 0;
    for (int32_t i = 0; i < p.length; i++) {
        p.values[i] *= p.scales[i];
    }
    return is_zero || isnormal(brt_infinity_norm(p.values, p.length));
}

static berth_status take_b(const least_squares *self, const double *b, int64_t k, part to,
                           berth_error *error) {
    int64_t bytes = to.length * (int64_t)sizeof *b;
    memset(self->vector, 0, ((size_t)self->tall + (size_t)self->narrow) * sizeof *b);
    berth_status status = brt_fetch(self->solver->place.gpu, b, k * bytes, to.values, bytes, error);
    for (int32_t row = 0; !status && row < to.length; row++) {
        if (!isfinite(to.values[row])) {
            return brt_bad_vector("right-hand side", row, k, self->solver->base, error);
        }
    }
    return status;
}

static berth_status give_x(const least_squares *self, part from, double *x, int64_t k,
                           berth_error *error) {
    int64_t bytes = from.length * (int64_t)sizeof *x;
    brt_gpu_api api;
    if (bytes > 0 && brt_is_device_array(x, &api)) {
        return brt_gpu_upload(self->solver->place.gpu, x, k * bytes, from.values, bytes, error);
    }
    for (int32_t i = 0; i < from.length; i++) {
        x[k * from.length + i] = from.values[i];
    }
    return BERTH_OK;
}

/* The augmented system's verdict misses an equation that is dwarfed by the others' scales, or by
 * the multipliers of a matrix that lacks rank. `residual` holds the caller's b. */
static bool meets_equations(const least_squares *self, part x) {
    brt_norms norms = {.x = brt_infinity_norm(x.values, x.length),
                       .b = brt_infinity_norm(self->residual, self->narrow)};
    double largest = 0;
    for (int32_t k = 0; k < self->solver->given; k++) {
        int32_t equation = self->rows[k] - self->tall;
        double value = self->values[k] / self->scales[equation];
        self->residual[equation] -= value * x.values[self->columns[k]];
        largest = fmax(largest, fabs(value));
    }
    norms.residual = brt_infinity_norm(self->residual, self->narrow);
    return norms.residual <= BRT_SINGULAR_RESIDUAL * norms.b ||
           (brt_lost_pivots(&self->pivoted) == 0 &&
            brt_error_of_norms(&norms, largest) <= BRT_LARGEST_ERROR);
}

static berth_status solve_one(least_squares *self, const berth_solve_options *options, part b,
                              part x, berth_error *error) {
    bool checks = options->refinement_steps > 0;
    bool seeks_least_norm = b.scales != NULL;
    if (seeks_least_norm) {
        memcpy(self->residual, b.values, (size_t)b.length * sizeof *b.values);
    }
    if (!scale(b) && checks) {
        return brt_out_of_range(error);
    }
    berth_status status =
        brt_pivoted_solve(&self->pivoted, options, self->vector, self->vector, 0, 1, error);
    if (!scale(x) && checks && !status) {
        return brt_out_of_range(error);
    }
    if (!status && checks && seeks_least_norm && !meets_equations(self, x)) {
        status = BERTH_SINGULAR;
    }
    return status != BERTH_SINGULAR
               ? status
               : brt_fail(error, status,
                          "the matrix is singular: it lacks full rank to working precision, and no "
                          "x meets every equation");
}

static berth_status solve(void *state, const berth_solve_options *options, const double *b,
                          double *x, int64_t count, berth_error *error) {
    least_squares *self = state;
    brt_pivoted *pivoted = &self->pivoted;
    const part parts[2] = {{self->vector, self->tall, NULL},
                           {self->vector + self->tall, self->narrow, self->scales}};
    bool seeks_least_norm = self->is_wide != (options->transpose != 0);
    const part own_b = parts[seeks_least_norm];
    const part own_x = parts[!seeks_least_norm];
    berth_status verdict = BERTH_OK;
    int steps = 0;
    double backward_error = count == 0 ? 0 : NAN;
    for (int64_t k = 0; k < count; k++) {
        berth_error cause;
        berth_status status = take_b(self, b, k, own_b, &cause);
        status = status ? status : solve_one(self, options, own_b, own_x, &cause);
        if (status && status != BERTH_SINGULAR && status != BERTH_INACCURATE) {
            return brt_pass_on(error, &cause);
        }
        if (status && !verdict) {
            verdict = brt_pass_on(error, &cause);
        }
        if ((status = give_x(self, own_x, x, k, error))) {
            return status;
        }
        steps = (int)brt_max(steps, pivoted->steps);
        backward_error = fmax(backward_error, pivoted->backward_error);
    }
    pivoted->steps = steps;
    pivoted->backward_error = backward_error;
    return verdict;
}

static void describe(const void *state, berth_statistics *statistics) {
    const least_squares *self = state;
    brt_pivoted_describe(&self->pivoted, statistics);
    statistics->inertia_certain = false;
}

const brt_method brt_least_squares_method = {
    .analyse = analyse, .destroy = destroy, .factor = factor, .solve = solve, .describe = describe};
