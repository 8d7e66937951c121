/* Tiny, wrong and regularised pivots, and the verdicts that follow from them. */
#include "sparse/suite.h"

#include <math.h>

static berth_options natural_options(void) {
    berth_options options = suite_options();
    options.ordering = BERTH_ORDER_NATURAL;
    return options;
}

static void a_singular_system_fails_unless_it_is_consistent(void **state) {
    (void)state;
    test_system *system = small_system(2, 1, (double[]){1, 1, 1});
    berth_solver *solver = factored(system, NULL);
    assert_inertia(solver, 0, 1, 0, 1);
    assert_int_equal(statistics(solver).perturbed_pivots, 1);
    double x[2];
    REFUSED(berth_solve(solver, (double[]){1, 2}, x, 1, &error), BERTH_SINGULAR, "column");
    OK(berth_solve(solver, (double[]){3, 3}, x, 1, &error));
    assert_backward_error(system, (double[]){3, 3}, x, 1e-14);
    berth_solver_free(solver);
}

/* x is so large that its backward error is 1e-12. */
static void static_regularisation_hides_no_singular_matrix(void **state) {
    (void)state;
    berth_solver *solver = factored(small_system(2, 1, (double[]){1e4, 1e4, 1e4}),
                                    OPTIONS(.static_regularisation = 1e-8));
    double x[2];
    REFUSED(berth_solve(solver, (double[]){1, 2}, x, 1, &error), BERTH_SINGULAR, "regularised");
    OK(berth_solve(solver, (double[]){3, 3}, x, 1, &error));
    berth_solver_free(solver);
}

/* A row's magnitudes add up to infinity, and the true x is below the smallest double. */
static void a_norm_that_overflows_excuses_no_answer(void **state) {
    (void)state;
    berth_solver *solver =
        factored(small_system(2, 1, (double[]){1.5e308, 1e308, -1.5e308}), OPTIONS());
    double x[2];
    REFUSED(berth_solve(solver, (double[]){1e-300, 1e-300}, x, 1, &error), BERTH_INACCURATE,
            "underflows");
    berth_solver_free(solver);
}

static void refinement_mends_a_perturbed_pivot(void **state) {
    (void)state;
    test_system *system = small_system(2, 1, (double[]){0, 1, 0});
    berth_options options = suite_options();
    options.pivoting = BERTH_PIVOTING_NEVER;
    berth_solver *solver = factored(system, &options);
    assert_solves(solver, system, 1, 1e-14);
    assert_int_equal(statistics(solver).perturbed_pivots, 1);
    assert_in_range(statistics(solver).refinement_steps, 1, 4);
    berth_solver_free(solver);
}

static void ill_conditioning_and_scale_alone_fail_nothing(void **state) {
    (void)state;
    enum { N = 9 };
    double hilbert[N * N];
    for (int exponent = -200; exponent <= 200; exponent += 200) {
        for (int i = 0, k = 0; i < N; i++) {
            for (int j = 0; j <= i; j++) {
                hilbert[k++] = pow(10, exponent) / (i + j + 1);
            }
        }
        test_system *system = small_system(N, N, hilbert);
        berth_solver *solver = factored(system, NULL);
        assert_solves(solver, system, 1, 1e-14);
        assert_inertia(solver, 0, N, 0, 0);
        berth_solver_free(solver);
    }
}

static void refused_wrong_and_overflowing_pivots_name_their_column(void **state) {
    (void)state;
    test_system *system = small_system(3, 3, (double[]){1, 1, 2, 0, 1, 2});
    berth_options options = natural_options();
    options.refuse_tiny_pivots = 1;
    options.signs = signs_of(system);
    berth_solver *solver = factored(system, &options);
    REFUSED(berth_refactor_diagonal(solver, (double[]){1, 2, 1}, &error), BERTH_FAILED_PIVOT,
            "column 2 is zero or tiny");
    REFUSED(berth_refactor_diagonal(solver, (double[]){1, -2, 2}, &error), BERTH_FAILED_PIVOT,
            "column 1 is not positive");
    REFUSED(berth_factor(solver, (double[]){1e296, 1e305, 1, 1, 1}, &error), BERTH_FAILED_PIVOT,
            "column 1 is not finite");
    double x[3] = {0};
    int64_t inertia[3];
    REFUSED(berth_solve(solver, x, x, 1, &error), BERTH_OUT_OF_ORDER, "no factor");
    REFUSED(berth_inertia(solver, 0, inertia, &error), BERTH_FAILED_PIVOT, "column 1");
    OK(berth_factor(solver, system->values, &error));
    assert_solves(solver, system, 1, 1e-14);
    berth_solver_free(solver);
}

/* Static pivots find a zero eigenvalue in the second member, and lose a sign of the third. */
static void a_batchs_inertia_is_checked(void **state) {
    (void)state;
    berth_options options = natural_options();
    options.batch = 4;
    berth_solver *solver = analysed(small_system(3, 3, (double[]){2, 1, 2, 1, 1, 2}), &options);
    const double values[][6] = {{2, 1, 2, 1, 1, 2},
                                {0, 1, 0, 1, 1, 0},
                                {1e-15, 0.7, 0.1, 0.9, 0.3, 0.61},
                                {1, 1, 1, 1, 1, 2}};
    OK(berth_factor(solver, values[0], &error));
    int64_t inertia[3];
    assert_inertia(solver, 0, 3, 0, 0);
    REFUSED(berth_inertia(solver, 1, inertia, &error), BERTH_INACCURATE, "need pivoting");
    REFUSED(berth_inertia(solver, 2, inertia, &error), BERTH_INACCURATE, "need pivoting");
    assert_inertia(solver, 3, 2, 0, 1);
    assert_false(statistics(solver).inertia_certain);
    berth_solver_free(solver);
}

static void one_bad_member_spoils_no_other(void **state) {
    (void)state;
    test_system *system = small_system(2, 1, (double[]){2, 1, -3});
    berth_options options = natural_options();
    options.signs = signs_of(system);
    options.batch = 3;
    berth_solver *solver = analysed(system, &options);
    REFUSED(berth_factor(solver, (double[]){2, 1, -3, 2, 1, 3, 2, 1, -3}, &error),
            BERTH_FAILED_PIVOT, "member 1: the pivot of column 1 is not negative");
    int64_t inertia[3];
    REFUSED(berth_inertia(solver, 1, inertia, &error), BERTH_FAILED_PIVOT, "member 1");
    assert_inertia(solver, 2, 1, 1, 0);
    double *b = random_vector(6);
    double x[6];
    REFUSED(berth_solve(solver, b, x, 1, &error), BERTH_FAILED_PIVOT, "member 1");
    assert_backward_error(system, b, x, 1e-14);
    assert_backward_error(system, b + 4, x + 4, 1e-14);
    berth_solver_free(solver);
}

static void static_regularisation_is_factored_and_then_refined_away(void **state) {
    (void)state;
    test_system *saddle = small_system(2, 1, (double[]){0, 1, 0});
    berth_options options = suite_options();
    options.signs = signs_of(saddle);
    options.static_regularisation = 1e-3;
    berth_solver *solver = factored(saddle, &options);
    assert_inertia(solver, 0, 1, 1, 0);
    assert_solves(solver, saddle, 1, 1e-14);
    berth_solver_free(solver);

    options.refinement_steps = -1;
    solver = factored(saddle, &options);
    assert_solves(solver, small_system(2, 1, (double[]){1e-3, 1, -1e-3}), 1, 1e-12);
    berth_solver_free(solver);

    options.refinement_steps = 1;
    solver = factored(saddle, &options);
    double x[] = {1, 2};
    REFUSED(berth_solve(solver, x, x, 1, &error), BERTH_INACCURATE, "after 1 refinement step");
    assert_backward_error(saddle, (double[]){1, 2}, x, 1e-5);
    berth_solver_free(solver);
}

static void dynamic_regularisation_replaces_only_the_bad_pivots(void **state) {
    (void)state;
    test_system *system = small_system(3, 2, (double[]){4, 0, -1e-9, 0, 0, -2});
    berth_options options = suite_options();
    options.signs = signs_of(system);
    options.dynamic_threshold = 1e-12;
    options.dynamic_regularisation = 0.5;
    options.refinement_steps = -1;
    berth_solver *solver = factored(system, &options);
    assert_inertia(solver, 0, 2, 1, 0);
    assert_int_equal(statistics(solver).regularised_pivots, 1);
    assert_solves(solver, small_system(3, 2, (double[]){4, 0, 0.5, 0, 0, -2}), 1, 1e-15);
    berth_solver_free(solver);
}

static void a_solution_that_overflows_is_a_failure(void **state) {
    (void)state;
    berth_solver *solver = factored(small_system(1, 1, (double[]){1e-200}), NULL);
    double x = 1e200;
    REFUSED(berth_solve(solver, &x, &x, 1, &error), BERTH_INACCURATE, "overflows");
    berth_solver_free(solver);
}

int run_pivot_tests(void) {
    const struct CMUnitTest pivots[] = {
        TEST(a_singular_system_fails_unless_it_is_consistent),
        TEST(static_regularisation_hides_no_singular_matrix),
        TEST(a_norm_that_overflows_excuses_no_answer),
        TEST(refinement_mends_a_perturbed_pivot),
        TEST(ill_conditioning_and_scale_alone_fail_nothing),
        TEST(refused_wrong_and_overflowing_pivots_name_their_column),
        TEST(a_batchs_inertia_is_checked),
        TEST(one_bad_member_spoils_no_other),
        TEST(static_regularisation_is_factored_and_then_refined_away),
        TEST(dynamic_regularisation_replaces_only_the_bad_pivots),
        TEST(a_solution_that_overflows_is_a_failure),
    };
    return cmocka_run_group_tests(pivots, NULL, NULL);
}
