#include "toolbox/suite.h"

#include <math.h>
#include <string.h>

#define TRIANGULAR(...) OPTIONS(.method = BERTH_METHOD_TRIANGULAR, __VA_ARGS__)

/* Both sides of a matrix, transposed or not, in turns of two right-hand sides. */
void check_triangles(const triplets *a, int count) {
    const int64_t n = a->n;
    const double alpha = -0.5;
    for (berth_triangle side = BERTH_LOWER; side <= BERTH_UPPER; side++) {
        berth_solver *solver =
            factored(general(a), TRIANGULAR(.triangle = side, .right_hand_sides = 2));
        for (int transpose = 0; transpose < 2; transpose++) {
            const triplets *t = transpose ? transposed(side_of(a, side)) : side_of(a, side);
            double *b = random_vector(n * count);
            double *x = memcpy(held(n * count, sizeof *x), b, (size_t)(n * count) * sizeof *x);
            OK(berth_solve_with(solver,
                                WITH(.transpose = transpose, .alpha = &alpha,
                                     .refinement_steps = side == BERTH_UPPER ? -1 : 0),
                                x, x, count, &error));
            for (int64_t i = 0; i < n * count; i++) {
                b[i] *= alpha;
            }
            for (int k = 0; k < count; k++) {
                assert_at_most(backward_error(t, b + k * n, x + k * n), 1e-14);
            }
        }
        berth_solver_free(solver);
    }
}

/*  2 0 0 0
 *  0 1 0 0
 *  3 0 3 0
 *  4 1 0 2 */
static berth_matrix four_by_four(berth_layout layout, berth_kind kind, berth_triangle triangle) {
    static const int32_t starts[] = {0, 3, 5, 6, 7};
    static const int32_t indices[] = {0, 2, 3, 1, 3, 2, 3};
    static const double values[] = {2, 3, 4, 1, 1, 3, 2};
    return (berth_matrix){
        4, 4, layout, kind, triangle, .starts = starts, .indices = indices, .values = values};
}

static void assert_solution(berth_solver *solver, int transpose, const double *b) {
    double x[4];
    OK(berth_solve_with(solver, WITH(.transpose = transpose), b, x, 1, &error));
    assert_at_most(largest_difference(4, x, (double[]){1, 2, 3, 4}), 0);
}

static void columns_solve_as_transposed_rows_under_every_kind(void **state) {
    (void)state;
    for (berth_kind kind = BERTH_GENERAL; kind <= BERTH_TRIANGULAR; kind++) {
        for (int by_rows = 0; by_rows < 2; by_rows++) {
            for (int declared = 0; declared < 2; declared++) {
                const berth_triangle side = by_rows ? BERTH_UPPER : BERTH_LOWER;
                berth_solver *solver = factored(four_by_four(by_rows ? BERTH_CSR : BERTH_CSC, kind,
                                                             declared ? side : BERTH_BOTH),
                                                TRIANGULAR());
                assert_solution(solver, by_rows, (double[]){2, 2, 12, 14});
                assert_solution(solver, !by_rows, (double[]){27, 6, 9, 8});
                assert_at_most(statistics(solver).backward_error, 0);
                berth_solver_free(solver);
            }
        }
    }
}

static void a_symmetric_matrix_has_the_side_that_is_not_stored(void **state) {
    (void)state;
    berth_solver *solver = factored(four_by_four(BERTH_CSC, BERTH_SYMMETRIC, BERTH_LOWER),
                                    TRIANGULAR(.triangle = BERTH_UPPER));
    assert_solution(solver, false, (double[]){27, 6, 9, 8});
    berth_solver_free(solver);
    solver = factored(four_by_four(BERTH_CSC, BERTH_GENERAL, BERTH_LOWER),
                      TRIANGULAR(.triangle = BERTH_UPPER));
    assert_solution(solver, false, (double[]){2, 2, 9, 8});
    berth_solver_free(solver);
}

static void a_unit_diagonal_ignores_the_stored_one(void **state) {
    (void)state;
    berth_matrix matrix = four_by_four(BERTH_CSC, BERTH_TRIANGULAR, BERTH_LOWER);
    matrix.values = (double[]){0, 3, 4, NAN, 1, 3, 2};
    berth_solver *solver = factored(matrix, TRIANGULAR(.unit_diagonal = 1));
    assert_solution(solver, false, (double[]){1, 2, 6, 10});
    OK(berth_refactor_diagonal(solver, (double[]){5, 5, 5, 5}, &error));
    assert_solution(solver, false, (double[]){1, 2, 6, 10});
    berth_solver_free(solver);
}

static void one_analysis_serves_new_values(void **state) {
    (void)state;
    berth_solver *solver =
        factored(four_by_four(BERTH_CSC, BERTH_GENERAL, BERTH_BOTH), TRIANGULAR());
    OK(berth_factor(solver, (double[]){1, 1, 1, 1, 1, 1, 1}, &error));
    assert_solution(solver, false, (double[]){1, 2, 4, 7});
    OK(berth_refactor_diagonal(solver, (double[]){2, 2, 2, 2}, &error));
    assert_solution(solver, false, (double[]){2, 4, 7, 11});
    berth_solver_free(solver);
}

static void a_zero_on_the_diagonal_names_its_row(void **state) {
    (void)state;
    berth_matrix matrix = {3,
                           3,
                           BERTH_CSR,
                           .base = 1,
                           .index_bits = 64,
                           .starts = (int64_t[]){1, 2, 3, 4},
                           .indices = (int64_t[]){1, 1, 3}};
    berth_solver *solver = NULL;
    double x[3] = {1, 1, 1};
    OK(berth_analyse(&matrix, TRIANGULAR(), &solver, &error));
    REFUSED(berth_factor(solver, x, &error), BERTH_FAILED_PIVOT, "row 2 has a zero");
    REFUSED(berth_solve(solver, x, x, 1, &error), BERTH_OUT_OF_ORDER, "berth_factor");
    REFUSED(berth_refactor_diagonal(solver, (double[]){1, 1, 0}, &error), BERTH_FAILED_PIVOT,
            "row 3 has a zero");
    OK(berth_refactor_diagonal(solver, (double[]){1, 2, 4}, &error));
    OK(berth_solve(solver, x, x, 1, &error));
    assert_at_most(largest_difference(3, x, (double[]){1, 0, 0.25}), 0);
    berth_solver_free(solver);
}

static void two_sides_need_a_choice(void **state) {
    (void)state;
    const berth_matrix matrix = general(grid(3, 1));
    berth_solver *solver = NULL;
    REFUSED(berth_analyse(&matrix, TRIANGULAR(), &solver, &error), BERTH_BAD_OPTION,
            "not a factorisation");
    assert_contains(error.message, "method lu");
    assert_contains(error.message, "--triangle");
}

static void bad_numbers_are_named(void **state) {
    (void)state;
    berth_solver *solver =
        factored(four_by_four(BERTH_CSC, BERTH_GENERAL, BERTH_BOTH), TRIANGULAR());
    double x[8] = {1, 1, 1, 1, 1, 1, INFINITY, 1};
    REFUSED(berth_solve(solver, x, x, 2, &error), BERTH_NOT_FINITE, "row 2 of right-hand side 1");
    REFUSED(berth_solve_with(solver, WITH(.alpha = &x[6]), x, x, 1, &error), BERTH_NOT_FINITE,
            "alpha");
    REFUSED(berth_factor(solver, (double[]){2, 3, 4, 1, NAN, 3, 2}, &error), BERTH_NOT_FINITE,
            "row 3, column 1 is NaN");
    OK(berth_factor(solver, (double[]){1e-200, 1e200, 4, 1, 1, 3, 2}, &error));
    REFUSED(berth_solve(solver, x, x, 1, &error), BERTH_INACCURATE, "overflows");
    berth_solver_free(solver);
}

/* On a GPU, this NaN is also the mark of an unknown that is still awaited. */
static void a_nan_with_every_bit_set_passes_through(void **state) {
    (void)state;
    berth_solver *solver = factored(four_by_four(BERTH_CSC, BERTH_GENERAL, BERTH_BOTH),
                                    TRIANGULAR(.refinement_steps = -1));
    double x[4] = {0, 2, 12, 14};
    memset(x, 0xff, sizeof *x);
    OK(berth_solve(solver, x, x, 1, &error));
    assert_true(isnan(x[0]) && x[1] == 2 && isnan(x[2]) && isnan(x[3]));
    berth_solver_free(solver);
}

static void large_and_ragged_triangles(void **state) {
    (void)state;
    check_triangles(ragged(5000, 6, false), 5);
    check_triangles(grid(300, 2), 1);
}

static void empty_and_diagonal_matrices(void **state) {
    (void)state;
    berth_solver *solver = factored((berth_matrix){.layout = BERTH_TRIPLETS}, TRIANGULAR());
    OK(berth_solve(solver, NULL, NULL, 3, &error));
    berth_solver_free(solver);
    check_triangles(from_dense(1, (double[]){4}), 1);
}

int run_triangular_tests(void) {
    const struct CMUnitTest triangular[] = {
        TEST(columns_solve_as_transposed_rows_under_every_kind),
        TEST(a_symmetric_matrix_has_the_side_that_is_not_stored),
        TEST(a_unit_diagonal_ignores_the_stored_one),
        TEST(one_analysis_serves_new_values),
        TEST(a_zero_on_the_diagonal_names_its_row),
        TEST(two_sides_need_a_choice),
        TEST(bad_numbers_are_named),
        TEST(a_nan_with_every_bit_set_passes_through),
        TEST(large_and_ragged_triangles),
        TEST(empty_and_diagonal_matrices),
    };
    return cmocka_run_group_tests(triangular, NULL, NULL);
}
