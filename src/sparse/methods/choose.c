/* BERTH_METHOD_AUTO. */
#include "base/memory.h"
#include "sparse/arrays.h"
#include "sparse/methods/ldl.h"

static void settle(berth_solver *solver, berth_method method, const char *why) {
    solver->options.method = method;
    solver->why_method = why;
}

/* How many of the pattern's entries off the diagonal are given below it, above it, and on both
 * sides. */
typedef struct {
    int32_t below;
    int32_t above;
    int32_t both;
} sides;

static sides count_sides(const brt_pattern *pattern) {
    sides count = {0};
    for (int32_t j = 0; j < pattern->n; j++) {
        for (int32_t e = pattern->starts[j] + 1; e < pattern->starts[j + 1]; e++) {
            count.below += pattern->sources[e] >= 0;
        }
    }
    for (int32_t k = 0; k < pattern->mirror_count; k++) {
        if (k == 0 || pattern->mirrors[k].entry != pattern->mirrors[k - 1].entry) {
            count.above++;
            count.both += pattern->sources[pattern->mirrors[k].entry] >= 0;
        }
    }
    return count;
}

/* Values that are not finite count as symmetric here, and are named when they are factored. */
static berth_status find_symmetry(const berth_solver *solver, const brt_pattern *pattern,
                                  const double *values, bool *is_symmetric, berth_error *error) {
    double *host = BRT_NEW(double, pattern->given);
    berth_status status = host ? brt_fetch(solver->place.gpu, values, 0, host,
                                           pattern->given * (int64_t)sizeof *host, error)
                               : brt_no_memory(error, "a copy of the values");
    *is_symmetric = status || brt_pattern_gather(pattern, host, NULL, NULL) != BERTH_NOT_SYMMETRIC;
    brt_free(host);
    return status;
}

static berth_status choose_by_entries(berth_solver *solver, const berth_matrix *matrix,
                                      berth_error *error) {
    brt_pattern pattern;
    berth_status status = brt_pattern_build(matrix, solver->options.threads, &pattern, error);
    if (status) {
        return status;
    }
    sides count = count_sides(&pattern);
    bool is_symmetric = count.below == count.both && count.above == count.both;
    if (matrix->values) {
        status = find_symmetry(solver, &pattern, matrix->values, &is_symmetric, error);
    }
    brt_pattern_free(&pattern);
    solver->may_become_lu = is_symmetric;
    if (is_symmetric) {
        settle(solver, BERTH_METHOD_LDL,
               matrix->values ? "the general matrix is numerically symmetric"
                              : "the pattern is symmetric");
    } else if (count.below == 0 || count.above == 0) {
        settle(solver, BERTH_METHOD_TRIANGULAR,
               count.above == 0 ? "the matrix has no entries above its diagonal"
                                : "the matrix has no entries below its diagonal");
    } else {
        settle(solver, BERTH_METHOD_LU, "the matrix is square and not symmetric");
    }
    return status;
}

berth_status brt_choose_method(berth_solver *solver, const berth_matrix *matrix,
                               berth_error *error) {
    const berth_options *options = &solver->options;
    solver->chose_method = options->method == BERTH_METHOD_AUTO;
    if (!solver->chose_method) {
        solver->why_method = "it was asked for";
    } else if (matrix->rows != matrix->cols) {
        settle(solver, BERTH_METHOD_LEAST_SQUARES,
               matrix->rows > matrix->cols ? "the matrix has more rows than columns"
                                           : "the matrix has more columns than rows");
    } else if (options->triangle != BERTH_BOTH || options->unit_diagonal) {
        settle(solver, BERTH_METHOD_TRIANGULAR, "the options are those of a triangular solve");
    } else if (matrix->kind == BERTH_SYMMETRIC) {
        settle(solver, BERTH_METHOD_LDL, "the matrix is symmetric");
    } else if (matrix->kind == BERTH_TRIANGULAR || matrix->triangle != BERTH_BOTH) {
        settle(solver, BERTH_METHOD_TRIANGULAR, "the matrix is triangular");
    } else if (brt_prescribes_pivots(solver)) {
        settle(solver, BERTH_METHOD_LDL, "no other method has those options");
    } else {
        return choose_by_entries(solver, matrix, error);
    }
    return BERTH_OK;
}

berth_status brt_become_lu(berth_solver *solver, berth_error *error) {
    const brt_pattern *pattern;
    void *symmetric = solver->state;
    berth_matrix matrix;
    solver->method->order(symmetric, &pattern);
    berth_status status = brt_pattern_triplets(pattern, &matrix, error);
    solver->state = NULL;
    status = status ? status : brt_lu_method.analyse(solver, &matrix, error);
    brt_matrix_free(&matrix);
    if (status) {
        if (solver->state) {
            brt_lu_method.destroy(solver->state);
        }
        solver->state = symmetric;
        return status;
    }
    solver->method->destroy(symmetric);
    solver->method = &brt_lu_method;
    solver->may_become_lu = false;
    settle(solver, BERTH_METHOD_LU, "its values turned out not to be symmetric");
    return BERTH_OK;
}
