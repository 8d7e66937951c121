/* The judge of answers: it sees every row, escalates, and tells singular systems apart. */
#include "methods/checks.h"

#include "base/memory.h"
#include "sparse/matrix/market.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static double *filled(int32_t n, double value) {
    double *v = held(n, sizeof *v);
    for (int32_t i = 0; i < n; i++) {
        v[i] = value;
    }
    return v;
}

/* The largest |b - A x| / (|A| |x| + |b|) of any row. */
static double componentwise_error(const triplets *a, const double *b, const double *x) {
    long double *residual = held(a->n, sizeof *residual);
    long double *size = held(a->n, sizeof *size);
    for (int32_t k = 0; k < a->entries; k++) {
        const long double term = (long double)a->values[k] * x[a->columns[k]];
        residual[a->rows[k]] += term;
        size[a->rows[k]] += fabsl(term);
    }
    double largest = 0;
    for (int32_t i = 0; i < a->n; i++) {
        largest = fmax(largest, (double)(fabsl(b[i] - residual[i]) / (size[i] + fabs(b[i]))));
    }
    return largest;
}

static void assert_meets_every_row(berth_solver *solver, const triplets *a, const double *b) {
    double *x = held(a->n, sizeof *x);
    OK(berth_solve(solver, b, x, 1, &error));
    assert_at_most(componentwise_error(a, b, x), 1e-12);
    assert_at_most(statistics(solver).componentwise_error, 1e-12);
    assert_false(statistics(solver).singular);
}

static void large_rows_hide_no_small_one(void **state) {
    (void)state;
    const triplets *matrices[] = {
        from_dense(3, (double[]){1e-13, 0, 2, 0, 1e17, 1, 2, 1, -1e-11}),
        from_dense(3, (double[]){1e-13, 3, 0, 3, 2e-13, 0, 0, 0, 1e14}),
        from_dense(3, (double[]){-0.07, 5e3, 3e8, 5e3, -2e-12, 4e-7, 3e8, 4e-7, 1e-9}),
        from_dense(3, (double[]){-2e-7, 4e7, 3e8, 4e7, 1e-9, 5e-3, 3e8, 5e-3, -2e-6})};
    for (size_t i = 0; i < BRT_LENGTH(matrices); i++) {
        berth_solver *solver = factored(symmetric(matrices[i]), OPTIONS());
        assert_meets_every_row(solver, matrices[i], (double[]){700, 300, 100});
        berth_solver_free(solver);
    }
}

static void new_values_are_judged_like_the_first(void **state) {
    (void)state;
    for (int trial = 0; trial < sized(60, 8); trial++) {
        triplets *a = ragged(6, 2, false);
        berth_solver *solver = factored(general(a), OPTIONS());
        for (int32_t k = 0; k < a->entries; k++) {
            a->values[k] = fabs(a->values[k]) * pow(10, random_below(15) - 7);
        }
        OK(berth_factor(solver, a->values, &error));
        assert_meets_every_row(solver, a, filled(a->n, 1));
        berth_solver_free(solver);
    }
}

/* Its unknowns differ so much in size that every row gets an allowance. */
static triplets *far_flung(void) {
    double a[8][8] = {{2.1e-1},
                      {-4.6, -5.4e-14},
                      {9.6e11, 4.8e-4, 1.5e9},
                      {0, 0, -2.3e-2, -6.1e-14},
                      {0, 2.8e-6, 0, 0, 3.6e3},
                      {0, 3.5e-5, 0, 1.2e-4, 0, 3.4e-15},
                      {0, 0, -4.2e3, 0, 2.5, 0, -2.5e-3},
                      {-3.3e3, 1.8e-11, -2.5e-1, 0, 0, 1.8e-2, 0, 3.4e-16}};
    for (int i = 0; i < 8; i++) {
        for (int j = 0; j <= i; j++) {
            a[j][i] = a[i][j] *= 1 + 1e-5 * (random_below(2001) - 1000);
        }
    }
    return from_dense(8, (const double *)a);
}

static void static_pivots_give_a_right_answer_or_none(void **state) {
    (void)state;
    const berth_options *options[] = {OPTIONS(.pivoting = BERTH_PIVOTING_NEVER),
                                      OPTIONS(.batch = 2)};
    for (int members = 1; members <= 2; members++) {
        const berth_matrix pattern = symmetric(far_flung());
        berth_solver *solver;
        OK(berth_analyse(&pattern, options[members - 1], &solver, &error));
        double *values = held(2 * pattern.entries, sizeof *values);
        int solved = 0;
        for (int trial = 0; trial < sized(400, 40); trial++) {
            const triplets *a = far_flung();
            const size_t bytes = (size_t)pattern.entries * sizeof *values;
            memcpy(values + pattern.entries, memcpy(values, symmetric(a).values, bytes), bytes);
            double b[16] = {0};
            double x[16];
            b[trial % 8] = b[8 + trial % 8] = 1;
            if (!berth_factor(solver, values, &error) && !berth_solve(solver, b, x, 1, &error)) {
                assert_at_most(componentwise_error(a, b, x), 1e-7);
                solved++;
            }
        }
        assert_true(solved > 0);
        berth_solver_free(solver);
    }
}

/* The KKT matrix of a linear programme, with nothing but regularisation on its diagonal. */
static void a_quasi_definite_matrix_is_never_singular(void **state) {
    (void)state;
    enum { COLS = 6, ROWS = 4, N = COLS + ROWS };
    for (int trial = 0; trial < sized(40, 6); trial++) {
        triplets *a = new_triplets(N, N * N);
        for (int32_t i = 0; i < N; i++) {
            put(a, i, i, i < COLS ? pow(10, -8 - random_below(3)) : -1e-9);
            for (int32_t j = 0; i >= COLS && j < COLS; j++) {
                const double value = random_below(7) - 3;
                put(a, i, j, value);
                put(a, j, i, value);
            }
        }
        berth_solver *solver = factored(symmetric(a), OPTIONS());
        assert_meets_every_row(solver, a, random_vector(N));
        assert_inertia(solver, (int64_t[]){COLS, ROWS, 0});
        berth_solver_free(solver);
    }
}

static void a_zero_pivot_in_a_regular_matrix_raises_no_doubt(void **state) {
    (void)state;
    const triplets *a = from_dense(3, (double[]){3, 3, 3, 3, -1, 3, -3, 3, 0});
    berth_solver *solver = factored(general(a), OPTIONS());
    assert_meets_every_row(solver, a, (double[]){1, 2, 3});
    berth_solver_free(solver);
}

/* Its rows sum to zero. With `weighted` each has a factor of its own. */
static triplets *neumann(int32_t side, bool weighted) {
    triplets *a = grid(side, 0);
    const double *sums = times(a, filled(a->n, 1));
    for (int32_t k = 0; k < a->entries; k++) {
        a->values[k] -= a->rows[k] == a->columns[k] ? sums[a->rows[k]] : 0;
        a->values[k] *= weighted ? 1 + a->rows[k] % 5 : 1;
    }
    return a;
}

/* Of odd order, and so singular. */
static triplets *skew(int32_t n) {
    triplets *a = new_triplets(n, 4 * n);
    for (int32_t k = 0; k < 2 * (n - 1); k++) {
        const int32_t i = k / 2 + 1;
        const int32_t j = k % 2 ? i - 1 : random_below(i);
        const double value = 1 + random_below(8);
        put(a, i, j, value);
        put(a, j, i, -value);
    }
    return a;
}

static void a_singular_system_succeeds_only_with_a_solution(void **state) {
    (void)state;
    const triplets *matrices[] = {neumann(sized(70, 20), false), neumann(sized(70, 20), true),
                                  skew(31)};
    for (size_t i = 0; i < BRT_LENGTH(matrices); i++) {
        const triplets *a = matrices[i];
        berth_solver *solver = factored(general(a), OPTIONS());
        double *b = times(a, random_vector(a->n));
        double *x = held(a->n, sizeof *x);
        OK(berth_solve(solver, b, x, 1, &error));
        assert_at_most(relative_residual(a, b, x), 1e-10);
        assert_true(statistics(solver).singular);
        b[0] += 1;
        REFUSED(berth_solve(solver, b, x, 1, &error), BERTH_SINGULAR, "singular");
        berth_solver_free(solver);

        solver = factored(general(a), OPTIONS());
        REFUSED(berth_solve(solver, b, x, 1, &error), BERTH_SINGULAR, "singular");
        berth_solver_free(solver);
    }
}

static void a_fit_is_right_or_refused(void **state) {
    (void)state;
    const int32_t points = sized(5000, 500);
    int fitted = 0;
    for (int32_t terms = 9; terms <= 17; terms += 2) {
        triplets *a = new_triplets(points, points * terms);
        for (int32_t k = 0; k < points * terms; k++) {
            const int32_t power = k / points;
            put(a, k % points, power, pow((k % points) / (points - 1.0), power));
        }
        berth_matrix matrix = general(a);
        matrix.cols = terms;
        berth_solver *solver = factored(matrix, OPTIONS());
        double *x = held(terms, sizeof *x);
        if (!berth_solve(solver, times(a, filled(points, 1)), x, 1, &error) &&
            !statistics(solver).singular) {
            /* The condition number grows about sixfold with each term. */
            assert_at_most(largest_difference(terms, x, filled(terms, 1)), 1e-15 * pow(6, terms));
            fitted++;
        }
        berth_solver_free(solver);
    }
    assert_true(fitted > 0);
}

static void rounding_does_not_break_symmetry(void **state) {
    (void)state;
    triplets *a = from_dense(3, (double[]){5e10, -2e10, 3e-8, -2e10, 5e10, -2e10, 0, -2e10, 5e10});
    a->values[1] = nextafter(a->values[1], 0);
    berth_solver *solver = factored(general(a), OPTIONS());
    assert_int_equal(statistics(solver).method, BERTH_METHOD_LDL);
    assert_meets_every_row(solver, a, (double[]){1, 2, 3});
    berth_solver_free(solver);
}

static void penalty_rows_fool_no_krylov_method(void **state) {
    (void)state;
    static const berth_method methods[] = {BERTH_METHOD_CG, BERTH_METHOD_MINRES,
                                           BERTH_METHOD_GMRES};
    for (int trial = 0; trial < 6; trial++) {
        const double penalty = trial < 3 ? 1e12 : 1e30;
        triplets *a = grid(12, 0);
        for (int32_t k = 0; k < a->entries; k++) {
            a->values[k] = a->rows[k] == a->columns[k] && a->rows[k] < 12 ? penalty : a->values[k];
        }
        const double *truth = random_vector(a->n);
        double *x = held(a->n, sizeof *x);
        berth_solver *solver = factored(general(a), OPTIONS(.method = methods[trial % 3]));
        OK(berth_solve(solver, times(a, truth), x, 1, &error));
        assert_at_most(largest_difference(a->n, x, truth), 1e-4);
        berth_solver_free(solver);
    }
}

/* A Markov generator's columns sum to zero, so no x gives a b of ones. */
static void a_huge_x_is_not_convergence(void **state) {
    (void)state;
    for (int trial = 0; trial < sized(30, 6); trial++) {
        triplets *a = new_triplets(3, 12);
        for (int32_t k = 0; k < 6; k++) {
            const double rate = 0.1 * (1 + random_below(9));
            put(a, (k / 2 + 1 + k % 2) % 3, k / 2, rate);
            put(a, k / 2, k / 2, -rate);
        }
        berth_solver *solver = factored(general(a), OPTIONS(.method = BERTH_METHOD_GMRES));
        assert_int_not_equal(berth_solve(solver, filled(3, 1), held(3, sizeof(double)), 1, &error),
                             BERTH_OK);
        berth_solver_free(solver);
    }
}

/* Rounding in the sum of a long row must not keep refinement from its target. */
static void a_long_row_is_refined_like_a_short_one(void **state) {
    (void)state;
    const int32_t n = sized(300000, 30000);
    triplets *a = new_triplets(n, 3 * n);
    for (int32_t i = 1; i < n; i++) {
        put(a, i, i, 1e-7);
        put(a, i, 0, 0.1);
        put(a, 0, i, 0.1);
    }
    put(a, 0, 0, -1e-7);
    berth_solver *solver = factored(symmetric(a), OPTIONS(.pivoting = BERTH_PIVOTING_NEVER));
    assert_meets_every_row(solver, a, times(a, filled(n, 1.1)));
    berth_solver_free(solver);
}

/* The shift spoils the second unknown only, so the vectors of one block need different steps. */
static void each_vector_of_a_block_is_refined_as_if_alone(void **state) {
    (void)state;
    const triplets *a = from_dense(2, (double[]){1e12, 0, 0, 1e-3});
    berth_solver *solver =
        factored(symmetric(a), OPTIONS(.static_regularisation = 1e-5, .right_hand_sides = 3));
    const double b[] = {3, 0, 1, 1, 0, 0};
    double together[6];
    OK(berth_solve(solver, b, together, 3, &error));
    assert_true(statistics(solver).refinement_steps > 2);
    for (int64_t v = 0; v < 3; v++) {
        double alone[2];
        OK(berth_solve(solver, b + 2 * v, alone, 1, &error));
        assert_memory_equal(alone, together + 2 * v, sizeof alone);
    }
    berth_solver_free(solver);
}

static berth_matrix hard_file(const char *name) {
    char path[128];
    snprintf(path, sizeof path, "data/hard/%s.mtx.gz", name);
    berth_matrix file;
    OK(brt_read_matrix(corpus_path(path), 1, &file, NULL, &error));
    return file;
}

static void a_real_skew_system_has_no_solution(void **state) {
    (void)state;
    berth_matrix file = hard_file("plsk1919");
    berth_solver *solver = factored(file, OPTIONS());
    double *b = filled((int32_t)file.rows, 1);
    REFUSED(berth_solve(solver, b, b, 1, &error), BERTH_SINGULAR, "singular");
    berth_solver_free(solver);
    brt_matrix_free(&file);
}

int run_judge_tests(void) {
    const struct CMUnitTest tests[] = {TEST(large_rows_hide_no_small_one),
                                       TEST(new_values_are_judged_like_the_first),
                                       TEST(static_pivots_give_a_right_answer_or_none),
                                       TEST(a_quasi_definite_matrix_is_never_singular),
                                       TEST(a_zero_pivot_in_a_regular_matrix_raises_no_doubt),
                                       TEST(a_singular_system_succeeds_only_with_a_solution),
                                       TEST(a_fit_is_right_or_refused),
                                       TEST(rounding_does_not_break_symmetry),
                                       TEST(penalty_rows_fool_no_krylov_method),
                                       TEST(a_huge_x_is_not_convergence),
                                       TEST(a_long_row_is_refined_like_a_short_one),
                                       TEST(each_vector_of_a_block_is_refined_as_if_alone),
                                       TEST(a_real_skew_system_has_no_solution)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
