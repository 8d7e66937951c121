/* ILU0 and IC0 against the textbook algorithms on dense arrays. */
#include "toolbox/suite.h"

#include <math.h>

typedef struct {
    int64_t n;
    double *values;
    bool *is_entry;
} dense;

static dense dense_of(const triplets *a) {
    const int64_t n = a->n;
    dense d = {n, held(n * n, sizeof(double)), held(n * n, sizeof(bool))};
    for (int32_t k = 0; k < a->entries; k++) {
        d.values[a->rows[k] * n + a->columns[k]] += a->values[k];
        d.is_entry[a->rows[k] * n + a->columns[k]] = true;
    }
    return d;
}

/* Elimination that drops all fill. For Cholesky both sides hold the factor. */
static dense reference(const triplets *a, bool is_cholesky) {
    const dense d = dense_of(a);
    const int64_t n = d.n;
    for (int64_t k = 0; k < n; k++) {
        const double pivot = is_cholesky ? sqrt(d.values[k * n + k]) : d.values[k * n + k];
        d.values[k * n + k] = pivot;
        for (int64_t i = k + 1; i < n; i++) {
            d.values[i * n + k] /= pivot;
            d.values[k * n + i] /= is_cholesky ? pivot : 1;
        }
        for (int64_t i = k + 1; i < n; i++) {
            for (int64_t j = k + 1; j < n && d.is_entry[i * n + k]; j++) {
                d.values[i * n + j] -=
                    d.is_entry[i * n + j] ? d.values[i * n + k] * d.values[k * n + j] : 0;
            }
        }
    }
    return d;
}

/* Relative, over the entries that `given` has. */
static double distance(berth_solver *solver, const triplets *given, dense expected) {
    triplets read = *given;
    read.values = held(given->entries, sizeof(double));
    double *diagonal = held(given->n, sizeof(double));
    OK(berth_read_incomplete_factor(solver, read.values, diagonal, &error));
    const dense found = dense_of(&read);
    const int64_t count = found.n * found.n;
    for (int64_t k = 0; k < count; k++) {
        found.values[k] = found.is_entry[k] ? found.values[k] : expected.values[k];
    }
    for (int64_t i = 0; i < found.n; i++) {
        assert_true(diagonal[i] == found.values[i * found.n + i]);
    }
    return largest_difference(count, found.values, expected.values) /
           largest_difference(count, expected.values, NULL);
}

static triplets *dense_side(dense d, berth_triangle side, bool has_unit_diagonal) {
    triplets *t = side_of(from_dense((int32_t)d.n, d.values), side);
    for (int32_t k = 0; k < t->entries && has_unit_diagonal; k++) {
        t->values[k] = t->rows[k] == t->columns[k] ? 1 : t->values[k];
    }
    return t;
}

void check_incomplete_factor(const triplets *a, berth_method method, int sweeps) {
    const dense expected = reference(a, method == BERTH_METHOD_IC0);
    berth_solver *solver = factored(general(a), OPTIONS(.method = method, .sweeps = sweeps));
    assert_at_most(distance(solver, a, expected), 1e-14);

    const triplets *lower = dense_side(expected, BERTH_LOWER, method == BERTH_METHOD_ILU0);
    const triplets *upper = dense_side(expected, BERTH_UPPER, false);
    const double *x = random_vector(a->n);
    for (int transpose = 0; transpose < 2; transpose++) {
        double *b = transpose ? times(transposed(upper), times(transposed(lower), x))
                              : times(lower, times(upper, x));
        OK(berth_solve_with(solver, WITH(.transpose = transpose), b, b, 1, &error));
        assert_at_most(largest_difference(a->n, b, x), 1e-12);
    }
    berth_solver_free(solver);
}

static void exact_factors_match_a_dense_reference(void **state) {
    (void)state;
    check_incomplete_factor(grid(20, 3), BERTH_METHOD_ILU0, 0);
    check_incomplete_factor(grid(20, 0), BERTH_METHOD_IC0, 0);
    for (int per_row = 1; per_row < 100; per_row *= 4) {
        check_incomplete_factor(ragged(300, per_row, false), BERTH_METHOD_ILU0, 0);
        check_incomplete_factor(ragged(300, per_row, true), BERTH_METHOD_IC0, 0);
    }
}

/* On a five-point grid only the pivots change, each by its two earlier neighbours. */
static void a_large_grid_follows_its_recurrence(void **state) {
    (void)state;
    enum { SIDE = 400 };
    triplets *a = grid(SIDE, 2);
    const double *noise = random_vector(a->n);
    double *expected = held(a->n, sizeof *expected);
    for (int32_t k = 0; k < a->entries; k++) {
        const int32_t i = a->rows[k];
        if (i == a->columns[k]) {
            a->values[k] += 1 + noise[i];
            expected[i] = a->values[k] - (i % SIDE > 0 ? 3 / expected[i - 1] : 0) -
                          (i >= SIDE ? 2 / expected[i - SIDE] : 0);
        }
    }
    berth_solver *solver = factored(general(a), OPTIONS(.method = BERTH_METHOD_ILU0));
    double *pivots = held(a->n, sizeof *pivots);
    OK(berth_read_incomplete_factor(solver, a->values, pivots, &error));
    assert_at_most(largest_difference(a->n, pivots, expected), 1e-14);
    berth_solver_free(solver);
}

static void one_triangle_stands_for_both(void **state) {
    (void)state;
    const triplets *a = ragged(60, 5, true);
    for (berth_method method = BERTH_METHOD_ILU0; method <= BERTH_METHOD_IC0; method++) {
        for (berth_triangle side = BERTH_LOWER; side <= BERTH_UPPER; side++) {
            const triplets *given = side_of(a, side);
            berth_matrix matrix = general(given);
            matrix.kind = BERTH_SYMMETRIC;
            matrix.triangle = side;
            berth_solver *solver = factored(matrix, OPTIONS(.method = method));
            assert_at_most(distance(solver, given, reference(a, method == BERTH_METHOD_IC0)),
                           1e-14);
            berth_solver_free(solver);
        }
    }
}

static void sweeps_converge_to_the_exact_factor(void **state) {
    (void)state;
    for (berth_method method = BERTH_METHOD_ILU0; method <= BERTH_METHOD_IC0; method++) {
        const triplets *a = grid(15, method == BERTH_METHOD_ILU0 ? 2 : 0);
        const dense expected = reference(a, method == BERTH_METHOD_IC0);
        double earlier = 1;
        for (int sweeps = 1; sweeps <= 8; sweeps *= 2) {
            berth_solver *solver =
                factored(general(a), OPTIONS(.method = method, .sweeps = sweeps));
            const double now = distance(solver, a, expected);
            assert_true(now > 0 && now < earlier / 2);
            earlier = now;
            berth_solver_free(solver);
        }
        check_incomplete_factor(a, method, 30);
        check_incomplete_factor(ragged(200, 8, method == BERTH_METHOD_IC0), method, 40);
    }
}

static void sweeps_can_start_from_the_last_factor(void **state) {
    (void)state;
    double distances[2];
    for (int from_last = 0; from_last < 2; from_last++) {
        triplets *a = grid(15, 2);
        berth_solver *solver =
            factored(general(a), OPTIONS(.method = BERTH_METHOD_ILU0, .sweeps = 1,
                                         .sweeps_from_last = from_last));
        for (int change = 0; change < 20; change++) {
            for (int32_t k = 0; k < a->entries; k++) {
                a->values[k] *= 1 + 1e-7 * (k % 3);
            }
            OK(berth_factor(solver, a->values, &error));
        }
        distances[from_last] = distance(solver, a, reference(a, false));
        berth_solver_free(solver);
    }
    assert_true(distances[0] > 1e-3);
    assert_at_most(distances[1], 1e-6);
}

static void a_breakdown_names_its_row_and_a_shift_mends_it(void **state) {
    (void)state;
    const struct {
        berth_method method;
        double values[9];
        const char *words;
    } cases[] = {
        {BERTH_METHOD_ILU0,
         {1, 2, 0, 3, 6, 1, 0, 1, 1},
         "ILU0 breaks down at row 1: its pivot is zero"},
        {BERTH_METHOD_ILU0, {0, 1, 0, 1, 1, 0, 0, 0, 1}, "row 0: its pivot is zero"},
        {BERTH_METHOD_IC0,
         {1, 0, 0, 0, 1, 2, 0, 2, 1},
         "IC0 breaks down at row 2: its pivot is negative"},
    };
    const double first_pivots[] = {4, 3, 2};
    for (int i = 0; i < 3; i++) {
        const berth_matrix matrix = general(from_dense(3, cases[i].values));
        for (int sweeps = 0; sweeps <= 3; sweeps += 3) {
            berth_solver *solver = NULL;
            OK(berth_analyse(&matrix, OPTIONS(.method = cases[i].method, .sweeps = sweeps), &solver,
                             &error));
            REFUSED(berth_factor(solver, matrix.values, &error), BERTH_FAILED_PIVOT,
                    cases[i].words);
            assert_contains(error.message, "--shift");
            berth_solver_free(solver);

            solver = factored(
                matrix, OPTIONS(.method = cases[i].method, .sweeps = sweeps, .diagonal_shift = 3));
            double diagonal[3];
            OK(berth_read_incomplete_factor(solver, held(9, sizeof(double)), diagonal, &error));
            assert_true(diagonal[0] == first_pivots[i]);
            berth_solver_free(solver);
        }
    }
}

static void cholesky_needs_symmetry(void **state) {
    (void)state;
    berth_matrix matrix = general(from_dense(2, (double[]){4, 0, 1, 4}));
    berth_solver *solver = NULL;
    OK(berth_analyse(&matrix, OPTIONS(.method = BERTH_METHOD_IC0), &solver, &error));
    REFUSED(berth_factor(solver, matrix.values, &error), BERTH_NOT_SYMMETRIC,
            "row 1, column 0 holds 1, but row 0, column 1 holds 0");
    REFUSED(berth_read_incomplete_factor(solver, (double[3]){0}, NULL, &error), BERTH_OUT_OF_ORDER,
            "berth_factor");
    berth_solver_free(solver);
    matrix.triangle = BERTH_LOWER;
    REFUSED(berth_analyse(&matrix, OPTIONS(.method = BERTH_METHOD_IC0), &solver, &error),
            BERTH_NOT_SYMMETRIC, "BERTH_SYMMETRIC");
    solver = factored(matrix, OPTIONS(.method = BERTH_METHOD_TRIANGULAR));
    REFUSED(berth_read_incomplete_factor(solver, (double[3]){0}, NULL, &error), BERTH_UNSUPPORTED,
            "no incomplete factor");
    berth_solver_free(solver);
}

/* A tridiagonal matrix has no fill to drop, and every row waits for the one before. */
static void a_long_chain_factors_completely(void **state) {
    (void)state;
    triplets *a = new_triplets(20000, 60000);
    for (int32_t i = 0; i < a->n; i++) {
        put(a, i, i, 3);
        put(a, i, i > 0 ? i - 1 : i, -1.5);
        put(a, i > 0 ? i - 1 : i, i, 1);
    }
    berth_solver *solver =
        factored(general(a), OPTIONS(.method = BERTH_METHOD_ILU0, .right_hand_sides = 3));
    const double *b = random_vector(3L * a->n);
    double *x = held(3L * a->n, sizeof *x);
    OK(berth_solve(solver, b, x, 3, &error));
    for (int64_t k = 0; k < 3; k++) {
        assert_at_most(backward_error(a, b + k * a->n, x + k * a->n), 1e-15);
    }
    berth_solver_free(solver);
}

int run_incomplete_tests(void) {
    const struct CMUnitTest incomplete[] = {
        TEST(exact_factors_match_a_dense_reference),
        TEST(a_large_grid_follows_its_recurrence),
        TEST(one_triangle_stands_for_both),
        TEST(sweeps_converge_to_the_exact_factor),
        TEST(sweeps_can_start_from_the_last_factor),
        TEST(a_breakdown_names_its_row_and_a_shift_mends_it),
        TEST(cholesky_needs_symmetry),
        TEST(a_long_chain_factors_completely),
    };
    return cmocka_run_group_tests(incomplete, NULL, NULL);
}
