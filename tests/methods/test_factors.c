/* What a factor gives beside solutions: in batches, in device arrays, and from a factor in
 * partitions. tests/bindings/test_factors.py has the kinds of matrix and the scalar types. */
#include "methods/checks.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 2, VECTORS = 4 };

/* The caller's side of the device, or NULL for host arrays. */
static brt_gpu *gpu;

static void open_device(void) {
    const char *index = strchr(suite_device, ':');
    brt_gpu_request request = {.api = BRT_CUDA,
                               .index = index ? (int)strtol(index + 1, NULL, 10) : -1};
    while (!on_cpu() && !strstr(suite_device, brt_gpu_api_name(request.api))) {
        request.api++;
    }
    OK(on_cpu() ? BERTH_OK : brt_gpu_open(&request, &gpu, &error));
}

static double *given(const double *host, int64_t count) {
    return gpu ? on_device(gpu, host, count)
               : memcpy(held(count, sizeof *host), host, (size_t)count * sizeof *host);
}

static double *room(int64_t count) {
    return given(held(count, sizeof(double)), count);
}

static double *taken_back(double *array, int64_t count) {
    if (!gpu) {
        return array;
    }
    double *host = held(count, sizeof *host);
    OK(brt_gpu_download(gpu, array, 0, host, count * (int64_t)sizeof *host, &error));
    brt_gpu_release(gpu, array);
    return host;
}

/* A batch of positive definite matrices with one pattern, and LAPACK's inverse of each. */
typedef struct {
    const test_system *pattern;
    int64_t n;
    double *values;
    double *inverses;
    double logarithms[BATCH];
} problem;

static problem make_problem(int32_t n, int per_row) {
    const test_system *a = random_system(n, n, per_row);
    problem p = {a, n, held((int64_t)BATCH * a->entries, sizeof(double)),
                 .inverses = held((int64_t)BATCH * n * n, sizeof(double))};
    for (int64_t m = 0; m < BATCH; m++) {
        double *dense = p.inverses + m * n * n;
        for (int64_t k = 0; k < a->entries; k++) {
            p.values[m * a->entries + k] = a->values[k] * (k < n ? (double)(1 + m) : 1);
            dense[a->rows[k] + a->columns[k] * p.n] += p.values[m * a->entries + k];
        }
        assert_int_equal(LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', n, dense, n), 0);
        for (int64_t i = 0; i < n; i++) {
            p.logarithms[m] += 2 * log(dense[i + i * n]);
        }
        assert_int_equal(LAPACKE_dpotri(LAPACK_COL_MAJOR, 'L', n, dense, n), 0);
    }
    return p;
}

static double inverse_at(const problem *p, int64_t member, int64_t i, int64_t j) {
    return p->inverses[member * p->n * p->n + (i > j ? i + j * p->n : j + i * p->n)];
}

static berth_solver *batch_of(const problem *p, berth_options options) {
    const berth_matrix matrix = lower_triplets(p->pattern);
    berth_solver *solver;
    options.batch = BATCH;
    options.stream = gpu ? brt_gpu_stream(gpu) : NULL;
    OK(berth_analyse(&matrix, &options, &solver, &error));
    OK(berth_factor(solver, p->values, &error));
    return solver;
}

static void assert_solutions(const problem *p, const double *b, const double *x) {
    for (int64_t v = 0; v < (int64_t)BATCH * VECTORS; v++) {
        for (int64_t i = 0; i < p->n; i++) {
            double expected = 0;
            for (int64_t j = 0; j < p->n; j++) {
                expected += inverse_at(p, v / VECTORS, i, j) * b[v * p->n + j];
            }
            assert_at_most(fabs(x[v * p->n + i] - expected), 1e-11);
        }
    }
}

static void check_determinants_and_halves(berth_solver *solver, const problem *p) {
    berth_determinant found[BATCH];
    OK(berth_log_determinant(solver, found, &error));
    for (int m = 0; m < BATCH; m++) {
        assert_true(found[m].sign[0] == 1 && found[m].sign[1] == 0);
        assert_at_most(fabs(found[m].logarithm - p->logarithms[m]), 1e-10);
    }
    const int64_t count = p->n * BATCH * VECTORS;
    const double *b = random_vector(count);
    double *x = given(b, count);
    OK(berth_solve_with(solver, WITH(.part = BERTH_SOLVE_HALF), x, x, VECTORS, &error));
    OK(berth_solve_with(solver, WITH(.part = BERTH_SOLVE_HALF, .transpose = 1), x, x, VECTORS,
                        &error));
    assert_solutions(p, b, taken_back(x, count));
}

static void check_selected_inverses(berth_solver *solver, const problem *p) {
    const test_system *a = p->pattern;
    double *values = room((int64_t)BATCH * a->entries);
    double *diagonal = room(BATCH * p->n);
    OK(berth_selected_inverse(solver, values, diagonal, &error));
    values = taken_back(values, (int64_t)BATCH * a->entries);
    diagonal = taken_back(diagonal, BATCH * p->n);
    for (int64_t m = 0; m < BATCH; m++) {
        for (int64_t k = 0; k < a->entries; k++) {
            const double expected = inverse_at(p, m, a->rows[k], a->columns[k]);
            assert_at_most(fabs(values[m * a->entries + k] - expected), 1e-12);
        }
        assert_memory_equal(diagonal + m * p->n, values + m * a->entries, p->n * sizeof *values);
    }
}

/* The complement's inverse is a block of A's. It gives the kept unknowns, and they the rest. */
static void check_complements(berth_solver *solver, const problem *p, const int32_t *keep,
                              int32_t kept) {
    const int64_t count = p->n * BATCH * VECTORS;
    const int64_t short_count = (int64_t)kept * BATCH * VECTORS;
    const int64_t entries = (int64_t)kept * kept;
    const double *b = random_vector(count);
    double *s = room(BATCH * entries);
    double *x = given(b, count);
    double *kept_x = room(short_count);
    OK(berth_schur_complement(solver, s, &error));
    OK(berth_solve_with(solver, WITH(.part = BERTH_SOLVE_CONDENSE), x, kept_x, VECTORS, &error));
    s = taken_back(s, BATCH * entries);
    kept_x = taken_back(kept_x, short_count);
    for (int64_t m = 0; m < BATCH; m++) {
        assert_int_equal(LAPACKE_dgesv(LAPACK_COL_MAJOR, kept, VECTORS, s + m * entries, kept,
                                       held(kept, sizeof(int)), kept_x + m * kept * VECTORS, kept),
                         0);
    }
    kept_x = given(kept_x, short_count);
    OK(berth_solve_with(solver, WITH(.part = BERTH_SOLVE_EXPAND, .kept_x = kept_x), x, x, VECTORS,
                        &error));
    x = taken_back(x, count);
    assert_true(x[keep[0]] == *taken_back(kept_x, short_count));
    assert_solutions(p, b, x);
}

static int32_t *every_third_backwards(int32_t kept) {
    int32_t *keep = held(kept, sizeof *keep);
    for (int32_t k = 0; k < kept; k++) {
        keep[k] = 3 * (kept - 1 - k);
    }
    return keep;
}

void check_factors_of_batch(int32_t n, int per_row) {
    const problem p = make_problem(n, per_row);
    const int32_t *keep = every_third_backwards(n / 3);
    open_device();
    berth_solver *solver = batch_of(&p, *OPTIONS());
    check_determinants_and_halves(solver, &p);
    check_selected_inverses(solver, &p);
    berth_solver_free(solver);
    for (berth_method method = BERTH_METHOD_LDL; method <= BERTH_METHOD_LU; method++) {
        solver = batch_of(&p, *OPTIONS(.method = method, .keep = keep, .keep_count = n / 3));
        check_complements(solver, &p, keep, n / 3);
        berth_solver_free(solver);
    }
    if (gpu) {
        brt_gpu_close(gpu);
        gpu = NULL;
    }
}

static void a_batch_gives_each_members_results(void **state) {
    (void)state;
    check_factors_of_batch(400, 4);
}

static berth_solver *in_partitions(const problem *p, berth_options options) {
    const berth_matrix matrix = lower_triplets(p->pattern);
    options.batch = BATCH;
    for (berth_statistics planned = {0}; planned.streamed_bytes == 0;) {
        berth_solver *solver;
        options.memory_limit = planned.device_bytes * 9 / 10;
        OK(berth_analyse(&matrix, &options, &solver, &error));
        planned = statistics(solver);
        berth_solver_free(solver);
    }
    return batch_of(p, options);
}

static void a_factor_in_partitions_gives_all_but_the_inverse(void **state) {
    (void)state;
    if (on_cpu()) {
        skip();
    }
    enum { N = 900, KEPT = 300 };
    const problem p = make_problem(N, 10);
    const int32_t *keep = every_third_backwards(KEPT);
    berth_solver *solver = in_partitions(&p, *OPTIONS());
    REFUSED(berth_selected_inverse(solver, NULL, room(BATCH * p.n), &error), BERTH_OUT_OF_MEMORY,
            "in one piece");
    check_determinants_and_halves(solver, &p);
    berth_solver_free(solver);
    solver = in_partitions(&p, *OPTIONS(.keep = keep, .keep_count = KEPT));
    check_complements(solver, &p, keep, KEPT);
    berth_solver_free(solver);
}

static void a_members_failure_leaves_the_others_results(void **state) {
    (void)state;
    const test_system *a = small_system(2, 2, (double[]){4, 1, 3});
    const berth_matrix matrix = lower_triplets(a);
    double values[2 * 3];
    for (int k = 0; k < 3; k++) {
        values[k] = a->rows[k] != a->columns[k];
        values[3 + k] = a->values[k];
    }
    berth_solver *solver;
    berth_determinant found[2];
    OK(berth_analyse(&matrix, OPTIONS(.batch = 2), &solver, &error));
    REFUSED(berth_log_determinant(solver, found, &error), BERTH_OUT_OF_ORDER, "berth_factor");
    OK(berth_factor(solver, values, &error));
    REFUSED(berth_log_determinant(solver, found, &error), BERTH_INACCURATE, "member 0");
    assert_true(isnan(found[0].logarithm));
    assert_at_most(fabs(found[1].logarithm - log(11)), 1e-15);
    REFUSED(berth_selected_inverse(solver, NULL, NULL, &error), BERTH_NULL_POINTER, "both NULL");
    REFUSED(berth_solve_with(solver, WITH(.part = 9), values, values, 1, &error), BERTH_BAD_OPTION,
            "no berth_solve_part");
    berth_solver_free(solver);
}

int run_factor_tests(void) {
    const struct CMUnitTest factors[] = {TEST(a_batch_gives_each_members_results),
                                         TEST(a_factor_in_partitions_gives_all_but_the_inverse),
                                         TEST(a_members_failure_leaves_the_others_results)};
    return cmocka_run_group_tests(factors, NULL, NULL);
}
