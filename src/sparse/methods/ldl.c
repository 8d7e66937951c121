#include "sparse/methods/ldl.h"

#include "base/memory.h"
#include "sparse/methods/dump.h"

typedef struct {
    brt_pattern pattern;
    brt_direct plain;
    brt_dumper dumper;
} ldl;

static berth_status analyse(berth_solver *solver, const berth_matrix *matrix, berth_error *error) {
    if (matrix->kind != BERTH_SYMMETRIC && matrix->triangle != BERTH_BOTH) {
        return brt_fail(error, BERTH_NOT_SYMMETRIC,
                        "one triangle of a general matrix is a triangular system; if it stands for "
                        "a symmetric one, set kind to BERTH_SYMMETRIC");
    }
    ldl *self = solver->state = BRT_NEW_ZEROED(ldl, 1);
    if (!self) {
        return brt_no_memory(error, "the solver");
    }
    self->plain = brt_direct_for(solver, &self->pattern);
    self->dumper = (brt_dumper){solver, &self->pattern, NULL};
    const berth_options *options = &solver->options;
    berth_status status = brt_pattern_build(matrix, options->threads, &self->pattern, error);
    if (status || (status = brt_direct_order(&self->plain, options, options->permutation, error))) {
        return status;
    }
    return brt_direct_plan(&self->plain, error);
}

static void destroy(void *state) {
    ldl *self = state;
    brt_direct_free(&self->plain);
    brt_pattern_free(&self->pattern);
    brt_free(self->dumper.values);
    brt_free(self);
}

static berth_status factor(void *state, const double *values, berth_error *error) {
    ldl *self = state;
    brt_dump(&self->dumper, values, false);
    return brt_direct_factor(&self->plain, values, error);
}

static berth_status refactor_diagonal(void *state, const double *diagonal, berth_error *error) {
    ldl *self = state;
    brt_dump(&self->dumper, diagonal, true);
    return brt_direct_refactor_diagonal(&self->plain, diagonal, error);
}

static berth_status solve(void *state, const berth_solve_options *options, const double *b,
                          double *x, int64_t count, berth_error *error) {
    ldl *self = state;
    return brt_direct_solve(&self->plain, options, b, x, count, error);
}

static berth_status inertia(void *state, int member, int64_t counts[3], berth_error *error) {
    const ldl *self = state;
    return brt_direct_inertia(&self->plain, member, counts, error);
}

static void describe(const void *state, berth_statistics *statistics) {
    const ldl *self = state;
    brt_direct_describe(&self->plain, statistics);
}

static const int32_t *order(const void *state, const brt_pattern **pattern) {
    const ldl *self = state;
    *pattern = &self->pattern;
    return self->plain.shape.order;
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
