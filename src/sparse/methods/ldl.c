/* Static pivots while they will do, and otherwise a scaled and pivoted factor. */
#include "sparse/methods/ldl.h"

#include "base/memory.h"
#include "sparse/accuracy.h"
#include "sparse/arrays.h"
#include "sparse/pivoting/pivoted.h"

#include <string.h>

typedef struct {
    berth_solver *solver;
    brt_pattern pattern;
    brt_direct plain;
    bool is_checked;      /* that factor has passed its check */
    brt_pivoted *pivoted; /* once there is one, it has replaced the plain factor for good */
} ldl;

bool brt_prescribes_pivots(const berth_solver *solver) {
    const berth_options *options = &solver->options;
    return options->signs || options->static_regularisation > 0 ||
           options->dynamic_regularisation > 0 || options->refuse_tiny_pivots ||
           options->batch > 1 || solver->place.is_mpi;
}

static bool may_pivot(const berth_solver *solver) {
    return solver->options.pivoting != BERTH_PIVOTING_NEVER && !brt_prescribes_pivots(solver);
}

static berth_status start_pivoted(ldl *self, const berth_matrix *matrix, berth_error *error) {
    brt_pivoted *pivoted = BRT_NEW(brt_pivoted, 1);
    berth_status status = pivoted ? brt_pivoted_start(self->solver, matrix, true, pivoted, error)
                                  : brt_no_memory(error, "the solver");
    if (status && pivoted) {
        brt_pivoted_free(pivoted);
        brt_free(pivoted);
    }
    self->pivoted = status ? NULL : pivoted;
    return status;
}

/* Values that are all zero, or cannot be read, are taken to stand in for later ones. */
static bool has_zero_diagonal(const ldl *self, const double *values) {
    const brt_pattern *pattern = &self->pattern;
    brt_gpu_api api;
    if (!values || brt_is_device_array(values, &api)) {
        return false;
    }
    bool has_zero = false;
    for (int32_t j = 0; j < pattern->n; j++) {
        int32_t source = pattern->sources[pattern->starts[j]];
        has_zero |= source < 0 || (values[source] == 0 && pattern->duplicate_count == 0);
    }
    for (int32_t k = 0; has_zero && k < pattern->given; k++) {
        if (values[k] != 0) {
            return true;
        }
    }
    return false;
}

static berth_status analyse(berth_solver *solver, const berth_matrix *matrix, berth_error *error) {
    const berth_options *options = &solver->options;
    if (matrix->kind != BERTH_SYMMETRIC && matrix->triangle != BERTH_BOTH) {
        return brt_fail(error, BERTH_NOT_SYMMETRIC,
                        "one triangle of a general matrix is a triangular system; if it stands for "
                        "a symmetric one, set kind to BERTH_SYMMETRIC");
    }
    if (options->pivoting == BERTH_PIVOTING_ALWAYS && brt_prescribes_pivots(solver)) {
        return brt_fail(error, BERTH_BAD_OPTION, "pivoting does not go with " BRT_STATIC_OPTIONS);
    }
    ldl *self = solver->state = BRT_NEW_ZEROED(ldl, 1);
    if (!self) {
        return brt_no_memory(error, "the solver");
    }
    self->solver = solver;
    self->plain = brt_direct_for(solver, &self->pattern);
    self->plain.may_give_up = may_pivot(solver);
    berth_status status = brt_pattern_build(matrix, options->threads, &self->pattern, error);
    if (status || (status = brt_read_ordering_file(solver, &self->pattern, error))) {
        return status;
    }
    bool needs_pivots = may_pivot(solver) && has_zero_diagonal(self, matrix->values);
    if (needs_pivots && solver->chose_method) {
        solver->why_method = "the matrix is symmetric, with zeros on its diagonal";
    }
    if (needs_pivots || options->pivoting == BERTH_PIVOTING_ALWAYS) {
        status = start_pivoted(self, matrix, error);
        return status ? status : brt_pivoted_analyse(self->pivoted, matrix->values, error);
    }
    status = brt_direct_order(&self->plain, options, options->permutation, error);
    return status ? status : brt_direct_plan(&self->plain, error);
}

static void destroy(void *state) {
    ldl *self = state;
    if (self->pivoted) {
        brt_pivoted_free(self->pivoted);
    }
    brt_direct_free(&self->plain);
    brt_pattern_free(&self->pattern);
    brt_free(self->pivoted);
    brt_free(self);
}

/* From its diagonal on, a row holds the pattern's column. The rest fills up in the same order. */
static void unfold_values(const brt_pattern *pattern, const double *values, int32_t *next,
                          const brt_stored_matrix *whole) {
    memcpy(next, whole->starts, (size_t)whole->n * sizeof *next);
    for (int32_t j = 0; j < pattern->n; j++) {
        for (int32_t e = pattern->starts[j]; e < pattern->starts[j + 1]; e++) {
            whole->values[whole->diagonals[j] + e - pattern->starts[j]] = values[e];
            whole->values[next[pattern->rows[e]]++] = values[e];
        }
    }
}

static berth_status read_values(brt_direct *plain, double *values, berth_error *error) {
    berth_error cause;
    while (plain->engine->backend->read_values(plain->engine->self, values, &cause)) {
        if (brt_move_on(plain, &cause)) {
            return brt_pass_on(error, &cause);
        }
    }
    return BERTH_OK;
}

static berth_status hand_over(ldl *self, berth_error *error) {
    double *values = BRT_NEW(double, self->pattern.entries);
    int32_t *next = BRT_NEW(int32_t, self->pattern.n);
    berth_matrix matrix = {0};
    berth_status status = values && next ? read_values(&self->plain, values, error)
                                         : brt_no_memory(error, "a copy of the values");
    if (!status && !(status = brt_pattern_triplets(&self->pattern, &matrix, error)) &&
        !(status = start_pivoted(self, &matrix, error))) {
        unfold_values(&self->pattern, values, next, &self->pivoted->matrix);
        self->pivoted->is_placed = true;
        self->pivoted->base_order = self->plain.shape.order;
        self->pivoted->base_ordering = self->plain.ordering;
        self->plain.shape.order = NULL;
        brt_direct_free(&self->plain);
    }
    brt_matrix_free(&matrix);
    brt_free(values);
    brt_free(next);
    return status;
}

static berth_status retry(ldl *self, const char *reason, berth_error *error) {
    brt_log(BERTH_LOG_DETAIL, "%s, so the matrix is scaled and pivoted", reason);
    berth_status status = hand_over(self, error);
    return status ? status : brt_pivot_afresh(self->pivoted, error);
}

static berth_status judge_plain(ldl *self, berth_status status, const berth_error *cause,
                                berth_error *error) {
    self->is_checked = false;
    if (self->plain.may_give_up &&
        (status == BERTH_FAILED_PIVOT || (!status && self->plain.results->perturbed > 0))) {
        return retry(self, "a static pivot was lost", error);
    }
    return status ? brt_pass_on(error, cause) : BERTH_OK;
}

static berth_status factor(void *state, const double *values, berth_error *error) {
    ldl *self = state;
    berth_error cause;
    return self->pivoted
               ? brt_pivoted_factor(self->pivoted, values, error)
               : judge_plain(self, brt_direct_factor(&self->plain, values, &cause), &cause, error);
}

static berth_status refactor_diagonal(void *state, const double *diagonal, berth_error *error) {
    ldl *self = state;
    berth_error cause;
    return self->pivoted
               ? brt_pivoted_refactor_diagonal(self->pivoted, diagonal, error)
               : judge_plain(self, brt_direct_refactor_diagonal(&self->plain, diagonal, &cause),
                             &cause, error);
}

static berth_status solve(void *state, const berth_solve_options *options, const double *b,
                          double *x, int64_t count, berth_error *error) {
    ldl *self = state;
    int64_t first = 0;
    if (!self->pivoted) {
        berth_status status = brt_direct_solve(&self->plain, options, b, x, count, error);
        first = self->plain.given_up_at;
        if (status || first < 0 || (status = retry(self, "refinement stalled", error))) {
            return status;
        }
    }
    return brt_pivoted_solve(self->pivoted, options, b, x, first, count, error);
}

/* Only those who ask for the inertia pay for the check of a plain factor. */
static berth_status inertia(void *state, int member, int64_t counts[3], berth_error *error) {
    ldl *self = state;
    if (!self->pivoted) {
        berth_status status = brt_direct_inertia(&self->plain, member, counts, error);
        if (status || self->is_checked || counts[2] > 0 || brt_prescribes_pivots(self->solver)) {
            return status;
        }
        if ((status = brt_direct_check(&self->plain, &self->is_checked, error)) ||
            self->is_checked) {
            return status ? status : brt_direct_inertia(&self->plain, member, counts, error);
        }
        if ((status = self->plain.may_give_up ? retry(self, "the inertia was in doubt", error)
                                              : brt_doubt_inertia(error))) {
            return status;
        }
    }
    return brt_pivoted_inertia(self->pivoted, counts, error);
}

static void describe(const void *state, berth_statistics *statistics) {
    const ldl *self = state;
    if (self->pivoted) {
        brt_pivoted_describe(self->pivoted, statistics);
    } else {
        brt_direct_describe(&self->plain, statistics);
        statistics->inertia_certain = self->is_checked;
    }
    statistics->entries = self->pattern.entries;
}

static const int32_t *order(const void *state, const brt_pattern **pattern) {
    const ldl *self = state;
    *pattern = &self->pattern;
    return self->pivoted ? self->pivoted->direct.shape.order : self->plain.shape.order;
}

const brt_direct *brt_ldl_factor(const berth_solver *solver) {
    return &((const ldl *)solver->state)->plain;
}

const brt_method brt_ldl_method = {.analyse = analyse,
                                   .destroy = destroy,
                                   .factor = factor,
                                   .refactor_diagonal = refactor_diagonal,
                                   .solve = solve,
                                   .inertia = inertia,
                                   .describe = describe,
                                   .order = order,
                                   .takes_batches = true};
