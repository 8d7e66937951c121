/* One small system for each path. */
#include "methods/checks.h"

static void a_zero_diagonal_takes_paired_pivots(void **state) {
    (void)state;
    const triplets *a = from_dense(3, (double[]){0, 1, 2, 1, 0, 3, 2, 3, 0});
    berth_solver *solver = factored(symmetric(a), OPTIONS());
    assert_inertia(solver, (int64_t[]){1, 2, 0});
    assert_solves(solver, a, false);
    assert_int_equal(statistics(solver).pivot_pairs, 1);
    assert_int_equal(statistics(solver).perturbed_pivots, 0);
    berth_solver_free(solver);
}

static void lu_solves_a_system_and_its_transpose(void **state) {
    (void)state;
    const triplets *a = with_rows_shuffled(grid(7, 3));
    berth_solver *solver = factored(general(a), OPTIONS());
    assert_int_equal(statistics(solver).method, BERTH_METHOD_LU);
    assert_solves(solver, a, false);
    assert_solves(solver, a, true);
    berth_solver_free(solver);
}

static void lu_takes_a_batch_of_reducible_matrices(void **state) {
    (void)state;
    check_small_batches();
}

static void small_and_tiled_fronts_pivot(void **state) {
    (void)state;
    check_pivots_alone(random_square(30, 4, 0, REAL_VALUES, false), false, 0);
    check_pivots_alone(random_square(90, 24, 0, REAL_VALUES, true), true, 0);
}

static void a_factor_gives_more_than_solutions(void **state) {
    (void)state;
    check_factors_of_batch(30, 3);
}

int run_suite(bool only_small) {
    const struct CMUnitTest small[] = {
        TEST(a_zero_diagonal_takes_paired_pivots), TEST(lu_solves_a_system_and_its_transpose),
        TEST(lu_takes_a_batch_of_reducible_matrices), TEST(small_and_tiled_fronts_pivot),
        TEST(a_factor_gives_more_than_solutions)};
    int failed = cmocka_run_group_tests(small, NULL, NULL);
    if (!only_small) {
        failed += run_indefinite_tests() + run_pivoting_tests() + run_lu_tests() +
                  run_split_tests() + run_least_squares_tests() + run_choice_tests() +
                  run_judge_tests() + run_option_tests() + run_type_tests() + run_factor_tests() +
                  run_resource_tests();
    }
    return failed;
}
