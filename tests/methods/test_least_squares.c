#include "methods/checks.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

static berth_matrix rectangle(const triplets *a, int32_t cols) {
    berth_matrix matrix = general(a);
    matrix.cols = cols;
    return matrix;
}

/* It has full rank. Some entries come twice. */
static triplets *random_rectangle(int32_t rows, int32_t cols) {
    int32_t longer = rows > cols ? rows : cols;
    triplets *a = new_triplets(rows, 4 * longer);
    const double *values = random_vector(4L * longer);
    for (int32_t k = 0; k < 4 * longer; k++) {
        put(a, k < longer ? k % rows : random_below(rows),
            k < longer ? k % cols : random_below(cols), values[k] + (k < longer ? 3 : 0));
    }
    return a;
}

static void compare_with_lapack(const triplets *a, int32_t cols, const double *given,
                                bool transpose, double limit) {
    int32_t longer = a->n > cols ? a->n : cols;
    int32_t equations = transpose ? cols : a->n;
    int32_t unknowns = transpose ? a->n : cols;
    int count = given ? 1 : 2;
    const double *b = given ? given : random_vector(2L * equations);
    double *x = held((int64_t)count * unknowns, sizeof *x);
    berth_solver *solver =
        factored(rectangle(a, cols), OPTIONS(.method = BERTH_METHOD_LEAST_SQUARES));
    OK(berth_solve_with(solver, WITH(.transpose = transpose), b, x, count, &error));
    assert_at_most(statistics(solver).backward_error, 1e-14);
    berth_solver_free(solver);
    for (int64_t k = 0; k < count; k++) {
        double *expected = held(longer, sizeof *expected);
        memcpy(expected, b + k * equations, (size_t)equations * sizeof *b);
        assert_int_equal(LAPACKE_dgels(LAPACK_COL_MAJOR, transpose ? 'T' : 'N', a->n, cols, 1,
                                       as_dense(a, cols), a->n, expected, longer),
                         0);
        assert_at_most(largest_difference(unknowns, x + k * unknowns, expected),
                       limit * largest_difference(unknowns, expected, NULL));
    }
}

static void least_squares_and_least_norms_agree_with_lapack(void **state) {
    (void)state;
    static const int32_t shapes[][2] = {{2, 1},   {1, 3},     {9, 9},     {40, 13},
                                        {13, 40}, {300, 170}, {170, 300}, {900, 5}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        const triplets *a = random_rectangle(shapes[i][0], shapes[i][1]);
        compare_with_lapack(a, shapes[i][1], NULL, false, 1e-12);
        compare_with_lapack(a, shapes[i][1], NULL, true, 1e-12);
    }
}

static void the_scale_of_a_column_does_not_matter(void **state) {
    (void)state;
    triplets *a = random_rectangle(80, 30);
    for (int32_t k = 0; k < a->entries; k++) {
        a->values[k] *= pow(10, 100 + a->columns[k] % 7 * 5);
    }
    compare_with_lapack(a, 30, NULL, false, 1e-12);
}

/* The condition number reaches 4e9, whose square the normal equations cannot hold. */
static void polynomial_fits_lose_no_more_digits_than_lapack(void **state) {
    (void)state;
    enum { POINTS = 50 };
    for (int32_t terms = 4; terms <= 14; terms += 2) {
        triplets *a = new_triplets(POINTS, POINTS * terms);
        double *b = held(POINTS, sizeof *b);
        for (int32_t i = 0; i < POINTS; i++) {
            for (int32_t j = 0; j < terms; j++) {
                put(a, i, j, pow(i / (POINTS - 1.0), j));
                b[i] += a->values[a->entries - 1];
            }
        }
        compare_with_lapack(a, terms, b, false, 1e-15 * pow(6, terms));
    }
}

static void a_lack_of_rank_is_reported(void **state) {
    (void)state;
    triplets *a = new_triplets(2, 6);
    for (int32_t k = 0; k < 6; k++) {
        put(a, k % 2, k / 2, 1);
    }
    berth_solver *solver = factored(rectangle(a, 3), OPTIONS());
    double x[3];
    assert_int_equal(statistics(solver).rank, 1);
    OK(berth_solve(solver, (double[]){1, 2}, x, 1, &error));
    assert_at_most(largest_difference(3, x, (double[]){0.5, 0.5, 0.5}), 1e-15);
    OK(berth_solve(solver, (double[]){3, 3}, x, 1, &error));
    assert_at_most(largest_difference(3, x, (double[]){1, 1, 1}), 1e-15);
    berth_solver_free(solver);
}

/* Heights from their differences on a grid lack only a constant. */
static void one_missing_rank_costs_a_large_fit_little(void **state) {
    (void)state;
    const int32_t side = sized(150, 30);
    const int32_t steps = side * (side - 1);
    triplets *a = new_triplets(2 * steps, 4 * steps);
    for (int32_t k = 0; k < steps; k++) {
        put(a, k, k, -1);
        put(a, k, k + side, 1);
        put(a, steps + k, k + k / (side - 1), -1);
        put(a, steps + k, k + k / (side - 1) + 1, 1);
    }
    berth_solver *solver = factored(rectangle(a, side * side), OPTIONS());
    double *residual = random_vector(a->n);
    double *x = held(a->n, sizeof *x);
    OK(berth_solve(solver, residual, x, 1, &error));
    const double *fitted = times(a, x);
    for (int32_t i = 0; i < a->n; i++) {
        residual[i] -= fitted[i];
    }
    assert_at_most(largest_difference(a->n, times(transposed(a), residual), NULL), 1e-11);
    assert_int_equal(statistics(solver).perturbed_pivots, 1);
    assert_in_range(statistics(solver).delayed_pivots, 0, side);
    berth_solver_free(solver);
}

/* The second equation says 0 = 1. */
static void an_impossible_equation_hides_no_small_one(void **state) {
    (void)state;
    triplets *a = new_triplets(2, 1);
    put(a, 0, 0, 1e-12);
    berth_solver *solver = factored(rectangle(a, 3), OPTIONS());
    double x[3];
    OK(berth_solve(solver, (double[]){1e-12, 1}, x, 1, &error));
    assert_at_most(largest_difference(3, x, (double[]){1, 0, 0}), 1e-15);
    berth_solver_free(solver);
}

static void damping_lasts_until_it_is_changed(void **state) {
    (void)state;
    triplets *a = new_triplets(2, 2);
    put(a, 0, 0, 1);
    put(a, 1, 0, 1);
    berth_solver *solver = factored(rectangle(a, 1), OPTIONS());
    const double b[] = {2, 4};
    double x;
    OK(berth_set_damping(solver, &(double){2}, 1, &error));
    OK(berth_solve(solver, b, &x, 1, &error));
    assert_at_most(fabs(x - 1), 1e-15);
    REFUSED(berth_set_damping(solver, NULL, 1, &error), BERTH_NULL_POINTER, "damping");
    REFUSED(berth_set_damping(solver, &(double){-1}, 1, &error), BERTH_BAD_OPTION, "-1");
    OK(berth_factor(solver, (double[]){0, 2}, &error));
    OK(berth_solve(solver, b, &x, 1, &error));
    assert_at_most(fabs(x - 1), 1e-15);
    OK(berth_set_damping(solver, &(double){0}, 1, &error));
    OK(berth_solve(solver, b, &x, 1, &error));
    assert_at_most(fabs(x - 2), 1e-15);
    berth_solver_free(solver);
}

static void an_answer_beyond_the_doubles_is_a_failure(void **state) {
    (void)state;
    for (int exponent = -300; exponent <= 300; exponent += 600) {
        triplets *a = new_triplets(2, 2);
        put(a, 0, 0, pow(10, exponent));
        put(a, 1, 0, pow(10, exponent));
        const double b[] = {pow(10, -exponent), pow(10, -exponent)};
        double x[2];
        berth_solver *solver = factored(rectangle(a, 1), OPTIONS());
        for (int transpose = 0; transpose < 2; transpose++) {
            REFUSED(berth_solve_with(solver, WITH(.transpose = transpose), b, x, 1, &error),
                    BERTH_INACCURATE, "overflows or underflows");
        }
        berth_solver_free(solver);
    }
}

static void compressed_layouts_and_mistakes(void **state) {
    (void)state;
    const berth_matrix layouts[] = {{.rows = 3,
                                     .cols = 2,
                                     .layout = BERTH_CSC,
                                     .base = 1,
                                     .starts = (int32_t[]){1, 3, 5},
                                     .indices = (int32_t[]){1, 3, 2, 3}},
                                    {.rows = 3,
                                     .cols = 2,
                                     .layout = BERTH_CSR,
                                     .base = 1,
                                     .index_bits = 64,
                                     .starts = (int64_t[]){1, 2, 3, 5},
                                     .indices = (int64_t[]){1, 2, 1, 2}}};
    for (int i = 0; i < 2; i++) {
        berth_solver *solver;
        double x[3];
        REFUSED(berth_analyse(&layouts[i], OPTIONS(.method = BERTH_METHOD_LU), &solver, &error),
                BERTH_WRONG_SIZE, "least-squares");
        OK(berth_analyse(&layouts[i], OPTIONS(), &solver, &error));
        REFUSED(berth_factor(solver, (double[]){1, 1, 1, NAN}, &error), BERTH_NOT_FINITE,
                "row 3, column 2");
        OK(berth_factor(solver, (double[]){1, 1, 1, 1}, &error));
        REFUSED(berth_solve(solver, x, x, 1, &error), BERTH_WRONG_SIZE, "x cannot be b");
        REFUSED(berth_solve(solver, (double[]){1, 2, NAN}, x, 1, &error), BERTH_NOT_FINITE,
                "row 3");
        OK(berth_solve(solver, (double[]){1, 2, 6}, x, 1, &error));
        assert_at_most(largest_difference(2, x, (double[]){2, 3}), 1e-15);
        berth_solver_free(solver);
    }
}

int run_least_squares_tests(void) {
    const struct CMUnitTest least_squares[] = {
        TEST(least_squares_and_least_norms_agree_with_lapack),
        TEST(the_scale_of_a_column_does_not_matter),
        TEST(polynomial_fits_lose_no_more_digits_than_lapack),
        TEST(a_lack_of_rank_is_reported),
        TEST(one_missing_rank_costs_a_large_fit_little),
        TEST(an_impossible_equation_hides_no_small_one),
        TEST(damping_lasts_until_it_is_changed),
        TEST(an_answer_beyond_the_doubles_is_a_failure),
        TEST(compressed_layouts_and_mistakes),
    };
    return cmocka_run_group_tests(least_squares, NULL, NULL);
}
