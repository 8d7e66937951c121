/* The back end for a card without doubles. The card holds a factor of floats and sweeps with it.
 * The host holds the matrix and the vectors, and refines in double. It takes host arrays only. */
#include "sparse/backend.h"

#include "base/memory.h"
#include "sparse/matrix/norms.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { B, X, RESIDUAL, EARLIER_X, VECTOR_KINDS };

typedef struct {
    brt_problem problem;
    brt_pattern gathered; /* the pattern, for values that come in its own order */
    void *card;           /* the GPU's back end, whose arrays of doubles hold floats */
    int members;          /* the batch, or L D U's two */
    int columns;
    int count; /* the vectors of each member in the solve under way */

    double *matrices;
    double *scales; /* powers of two that bring each member's rows within a float's range */
    double *vectors[VECTOR_KINDS];
    double *sizes; /* what each vector was divided by on its way to the card */
    float *floats;
} narrow_card;

static int64_t most_vectors(const narrow_card *self) {
    return (int64_t)self->problem.batch * self->columns;
}

static int64_t float_count(const narrow_card *self) {
    const int64_t values = (int64_t)self->members * self->gathered.entries;
    const int64_t unknowns = most_vectors(self) * self->gathered.n;
    return values > unknowns ? values : unknowns;
}

static int64_t double_count(const narrow_card *self) {
    const int64_t n = self->gathered.n;
    return self->members * (self->gathered.entries + n) +
           most_vectors(self) * (VECTOR_KINDS * n + 1);
}

static void destroy(void *state) {
    narrow_card *self = state;
    if (self->card) {
        brt_gpu_backend.destroy(self->card);
    }
    brt_free(self->gathered.sources);
    brt_free(self->matrices);
    brt_free(self->floats);
    brt_free(self);
}

static berth_status plan(const brt_problem *problem, const brt_elimination *elimination,
                         void **state, brt_needs *needs, berth_error *error) {
    const brt_pattern *pattern = problem->pattern;
    narrow_card *self = BRT_NEW_ZEROED(narrow_card, 1);
    int32_t *sources = self ? BRT_NEW(int32_t, pattern->entries) : NULL;
    if (!sources) {
        brt_free(self);
        return brt_no_memory(error, "the GPU's plan");
    }
    for (int32_t e = 0; e < pattern->entries; e++) {
        sources[e] = e;
    }
    self->problem = *problem;
    self->members = problem->is_lu ? 2 : problem->batch;
    self->gathered = (brt_pattern){.n = pattern->n,
                                   .entries = pattern->entries,
                                   .starts = pattern->starts,
                                   .rows = pattern->rows,
                                   .given = pattern->entries,
                                   .sources = sources};
    brt_problem narrowed = *problem;
    narrowed.pattern = &self->gathered;
    berth_status status = brt_gpu_backend.plan(&narrowed, elimination, &self->card, needs, error);
    if (status) {
        destroy(self);
        return status;
    }
    self->columns = needs->columns;
    needs->host_bytes += double_count(self) * (int64_t)sizeof(double) +
                         (float_count(self) + pattern->entries) * (int64_t)sizeof(float);
    *state = self;
    return BERTH_OK;
}

static berth_status reserve(void *state, berth_error *error) {
    narrow_card *self = state;
    self->matrices = self->matrices ? self->matrices : BRT_NEW(double, double_count(self));
    self->floats = self->floats ? self->floats : BRT_NEW(float, float_count(self));
    if (!self->matrices || !self->floats) {
        return brt_no_memory(error, "refinement");
    }
    const int64_t n = self->gathered.n;
    self->scales = self->matrices + (int64_t)self->members * self->gathered.entries;
    self->sizes = self->scales + self->members * n;
    for (int kind = 0; kind < VECTOR_KINDS; kind++) {
        self->vectors[kind] = self->sizes + most_vectors(self) * (1 + kind * n);
    }
    return brt_gpu_backend.reserve(self->card, error);
}

static double *matrix_of(const narrow_card *self, int64_t member) {
    return self->matrices + member * self->gathered.entries;
}

static double power_of_two_near(double size) {
    return isnormal(size) ? ldexp(1, ilogb(size)) : 1;
}

/* Regularisation is in the matrix's own units, and L D U's values come scaled. False if a value is
 * then too large for a float. */
static bool narrow_values(narrow_card *self, int64_t member) {
    const brt_pattern *pattern = &self->gathered;
    const brt_pivot_rule *rule = &self->problem.rule;
    const bool may_scale = rule->shift == 0 && rule->replacement == 0 && !self->problem.is_lu;
    const double *matrix = matrix_of(self, member);
    double *scales = self->scales + member * pattern->n;
    float *floats = self->floats + member * pattern->entries;
    const double norm = brt_measure_rows(pattern, matrix, scales);
    if (!may_scale && norm > FLT_MAX / 2) {
        return false;
    }
    for (int32_t j = 0; j < pattern->n; j++) {
        scales[j] = may_scale ? 1 / power_of_two_near(sqrt(scales[j])) : 1;
    }
    for (int32_t j = 0; j < pattern->n; j++) {
        for (int32_t e = pattern->starts[j]; e < pattern->starts[j + 1]; e++) {
            floats[e] = (float)(matrix[e] * scales[j] * scales[pattern->rows[e]]);
        }
    }
    return true;
}

static berth_status factor_matrices(narrow_card *self, brt_factor_result *results,
                                    berth_error *error) {
    for (int member = 0; member < self->members; member++) {
        if (!narrow_values(self, member)) {
            brt_describe(error, BERTH_NOT_FINITE,
                         "the values are too large for %s, which has only single precision",
                         brt_gpu_traits_of(self->problem.gpu)->spelling);
            return brt_name_member(self->problem.batch, member, BERTH_NOT_FINITE, error);
        }
    }
    berth_status status = brt_gpu_backend.factor(self->card, (void *)self->floats, results, error);
    for (int member = 0; member < self->problem.batch && !status; member++) {
        results[member].norm =
            brt_measure_rows(&self->gathered, matrix_of(self, member), self->vectors[RESIDUAL]);
    }
    return status;
}

static berth_status factor(void *state, const double *values, brt_factor_result *results,
                           berth_error *error) {
    narrow_card *self = state;
    const brt_pattern *pattern = self->problem.pattern;
    for (int member = 0; member < self->members; member++, values += pattern->given) {
        berth_status status = brt_pattern_gather(pattern, values, matrix_of(self, member), error);
        if (status) {
            return brt_name_member(self->problem.batch, member, status, error);
        }
    }
    return factor_matrices(self, results, error);
}

static berth_status refactor_diagonal(void *state, const double *diagonal,
                                      brt_factor_result *results, berth_error *error) {
    narrow_card *self = state;
    const brt_pattern *pattern = self->problem.pattern;
    for (int member = 0; member < self->members; member++, diagonal += pattern->n) {
        berth_status status = brt_set_diagonal(pattern, diagonal, matrix_of(self, member), error);
        if (status) {
            return brt_name_member(self->problem.batch, member, status, error);
        }
    }
    return factor_matrices(self, results, error);
}

static int64_t held_count(const narrow_card *self) {
    return (int64_t)self->problem.batch * self->count;
}

static double *held(const narrow_card *self, int kind, int64_t vector) {
    return self->vectors[kind] + vector * self->gathered.n;
}

static int64_t callers_start(const narrow_card *self, const brt_columns *columns, int64_t vector) {
    return (vector / self->count * columns->stride + columns->first + vector % self->count) *
           self->gathered.n;
}

static void copy_vector(const narrow_card *self, double *to, const double *from) {
    memcpy(to, from, (size_t)self->gathered.n * sizeof *to);
}

/* Replaces each held vector of that kind by its solution. */
static berth_status sweep(narrow_card *self, int kind, bool transposed, berth_error *error) {
    const int32_t n = self->gathered.n;
    for (int64_t v = 0; v < held_count(self); v++) {
        double *vector = held(self, kind, v);
        for (int32_t i = 0; i < n; i++) {
            vector[i] *= self->scales[v / self->count * n + i];
        }
        self->sizes[v] = power_of_two_near(brt_infinity_norm(vector, n));
        for (int32_t i = 0; i < n; i++) {
            self->floats[v * n + i] = (float)(vector[i] / self->sizes[v]);
        }
    }
    const brt_columns all = {.stride = self->count, .count = self->count, .transposed = transposed};
    berth_status status =
        brt_gpu_backend.solve(self->card, (void *)self->floats, (void *)self->floats, &all, error);
    for (int64_t v = 0; v < held_count(self) && !status; v++) {
        double *vector = held(self, kind, v);
        for (int32_t i = 0; i < n; i++) {
            vector[i] =
                self->floats[v * n + i] * self->sizes[v] * self->scales[v / self->count * n + i];
        }
    }
    return status;
}

static berth_status solve_into_x(narrow_card *self, const double *b, const brt_columns *columns,
                                 berth_error *error) {
    self->count = columns->count;
    for (int64_t v = 0; v < held_count(self); v++) {
        copy_vector(self, held(self, X, v), b + callers_start(self, columns, v));
    }
    return sweep(self, X, columns->transposed, error);
}

static berth_status end(void *state, double *x, const brt_columns *columns, berth_error *error) {
    (void)error;
    const narrow_card *self = state;
    for (int64_t v = 0; v < held_count(self); v++) {
        copy_vector(self, x + callers_start(self, columns, v), held(self, X, v));
    }
    return BERTH_OK;
}

static berth_status solve(void *state, const double *b, double *x, const brt_columns *columns,
                          berth_error *error) {
    berth_status status = solve_into_x(state, b, columns, error);
    return status ? status : end(state, x, columns, error);
}

static brt_norms measure(const narrow_card *self, int64_t v) {
    const int32_t n = self->gathered.n;
    brt_find_residual(&self->gathered, matrix_of(self, v / self->count), held(self, B, v),
                      held(self, X, v), held(self, RESIDUAL, v));
    return (brt_norms){brt_infinity_norm(held(self, RESIDUAL, v), n),
                       brt_infinity_norm(held(self, X, v), n),
                       brt_infinity_norm(held(self, B, v), n)};
}

static berth_status begin(void *state, const double *b, const brt_columns *columns,
                          brt_norms *norms, berth_error *error) {
    narrow_card *self = state;
    berth_status status = solve_into_x(self, b, columns, error);
    for (int64_t v = 0; v < held_count(self) && !status; v++) {
        copy_vector(self, held(self, B, v), b + callers_start(self, columns, v));
        norms[v] = measure(self, v);
    }
    return status;
}

static berth_status correct(void *state, const bool *chosen, brt_norms *norms, berth_error *error) {
    narrow_card *self = state;
    berth_status status = sweep(self, RESIDUAL, false, error);
    for (int64_t v = 0; v < held_count(self) && !status; v++) {
        if (chosen[v]) {
            double *x = held(self, X, v);
            copy_vector(self, held(self, EARLIER_X, v), x);
            for (int32_t i = 0; i < self->gathered.n; i++) {
                x[i] += held(self, RESIDUAL, v)[i];
            }
            norms[v] = measure(self, v);
        }
    }
    return status;
}

static berth_status undo(void *state, const bool *chosen, berth_error *error) {
    (void)error;
    const narrow_card *self = state;
    for (int64_t v = 0; v < held_count(self); v++) {
        if (chosen[v]) {
            copy_vector(self, held(self, X, v), held(self, EARLIER_X, v));
        }
    }
    return BERTH_OK;
}

static berth_status read_values(void *state, double *values, berth_error *error) {
    (void)error;
    const narrow_card *self = state;
    memcpy(values, self->matrices, (size_t)self->gathered.entries * sizeof *values);
    return BERTH_OK;
}

const brt_backend brt_backend_without_doubles = {.plan = plan,
                                                 .reserve = reserve,
                                                 .destroy = destroy,
                                                 .factor = factor,
                                                 .refactor_diagonal = refactor_diagonal,
                                                 .solve = solve,
                                                 .begin = begin,
                                                 .correct = correct,
                                                 .undo = undo,
                                                 .end = end,
                                                 .read_values = read_values};
