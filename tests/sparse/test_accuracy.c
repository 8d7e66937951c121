/* Right answers, and the same ones every time. */
#include "sparse/suite.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

static void random_systems_match_lapack(void **state) {
    (void)state;
    static const int32_t sizes[] = {2, 3, 7, 16, 31, 33, 64, 65, 129, 257, 400, 700};
    static const int densities[] = {0, 1, 3, 12, 2};
    berth_options options = suite_options();
    for (size_t k = 0; k < 2 * BRT_LENGTH(sizes); k++) {
        int32_t n = sizes[k % BRT_LENGTH(sizes)];
        test_system *system =
            random_system(n, random_below(n + 1), densities[k % BRT_LENGTH(densities)]);
        options.ordering = (berth_ordering)((k + k / BRT_LENGTH(sizes)) % BERTH_ORDER_GIVEN);
        options.signs = k % 3 ? NULL : signs_of(system);
        berth_solver *solver = factored(system, &options);
        double *b = random_vector(n);
        double *x = random_vector(n);
        OK(berth_solve(solver, b, x, 1, &error));
        assert_backward_error(system, b, x, 1e-14);
        assert_matches_lapack(system, b, x, 1e-11);
        assert_inertia(solver, 0, system->positive, n - system->positive, 0);
        berth_solver_free(solver);
    }
}

/* Refinement would hide a small fault in the factor or the sweeps. */
static void large_fronts_and_deep_trees_are_right_unrefined(void **state) {
    (void)state;
    berth_options options = suite_options();
    options.refinement_steps = -1;
    options.right_hand_sides = 5;
    test_system *systems[] = {random_system(1500, 700, 4), random_system(6000, 1000, 1)};
    for (size_t k = 0; k < BRT_LENGTH(systems); k++) {
        berth_solver *solver = factored(systems[k], &options);
        assert_solves(solver, systems[k], 1, 1e-13);
        assert_solves(solver, systems[k], 5, 1e-13);
        assert_int_equal(statistics(solver).refinement_steps, 0);
        assert_true(isnan(statistics(solver).backward_error));
        berth_solver_free(solver);
    }
}

static void any_number_of_vectors_solves_in_place(void **state) {
    (void)state;
    enum { COUNT = 37 };
    test_system *system = random_system(150, 60, 3);
    for (int k = 0; k < 4; k++) {
        berth_options options = suite_options();
        options.right_hand_sides = k & 1 ? 16 : 0;
        options.refinement_steps = k & 2 ? -1 : 0;
        berth_solver *solver = factored(system, &options);
        int64_t values = (int64_t)COUNT * system->n;
        double *b = random_vector(values);
        double *x = memcpy(held(values, sizeof *x), b, (size_t)values * sizeof *x);
        OK(berth_solve(solver, x, x, 0, &error));
        OK(berth_solve(solver, x, x, COUNT, &error));
        for (int64_t start = 0; start < values; start += system->n) {
            assert_backward_error(system, b + start, x + start, k & 2 ? 1e-13 : 1e-14);
        }
        berth_solver_free(solver);
    }
}

static void bits_repeat_across_runs_solvers_and_thread_counts(void **state) {
    (void)state;
    test_system *system = grid_system(on_cpu() ? 130 : 50);
    double *b = random_vector(system->n);
    double *first = random_vector(system->n);
    double *x = random_vector(system->n);
    berth_options options = suite_options();
    options.ordering = BERTH_ORDER_DISSECTION;
    for (options.threads = 1; options.threads <= 3; options.threads++) {
        berth_solver *solver = analysed(system, &options);
        for (int run = 0; run < 2; run++) {
            bool is_first = options.threads == 1 && run == 0;
            OK(berth_factor(solver, system->values, &error));
            OK(berth_solve(solver, b, is_first ? first : x, 1, &error));
            assert_true(is_first || memcmp(first, x, (size_t)system->n * sizeof *x) == 0);
        }
        berth_solver_free(solver);
    }
    assert_backward_error(system, b, first, 1e-14);
}

static void each_member_of_a_batch_has_its_own_answer_and_inertia(void **state) {
    (void)state;
    enum { BATCH = 5, COUNT = 3, N = 120 };
    test_system *system = random_system(N, 50, 4);
    test_system members[BATCH];
    double *values = held(BATCH * (int64_t)system->entries, sizeof *values);
    double *diagonals = held((int64_t)BATCH * N, sizeof *values);
    for (int64_t m = 0; m < BATCH; m++) {
        members[m] = *system;
        members[m].values = values + m * system->entries;
        for (int32_t k = 0; k < system->entries; k++) {
            members[m].values[k] = system->values[k] * (double)(m % 2 ? -1 - m : 1 + m);
        }
    }
    berth_options options = suite_options();
    options.batch = BATCH;
    options.right_hand_sides = 2;
    berth_solver *solver = analysed(system, &options);
    OK(berth_factor(solver, values, &error));
    for (int round = 0; round < 2; round++) {
        double *b = random_vector((int64_t)BATCH * COUNT * N);
        double *x = random_vector((int64_t)BATCH * COUNT * N);
        OK(berth_solve(solver, b, x, COUNT, &error));
        for (int64_t v = 0; v < (int64_t)BATCH * COUNT; v++) {
            assert_backward_error(&members[v / COUNT], b + v * N, x + v * N, 1e-14);
        }
        for (int m = 0; m < BATCH; m++) {
            assert_inertia(solver, m, m % 2 ? 70 : 50, m % 2 ? 50 : 70, 0);
            for (int i = 0; i < N; i++) {
                diagonals[m * N + i] = members[m].values[i] *= 2 + m;
            }
        }
        OK(berth_refactor_diagonal(solver, diagonals, &error));
    }
    berth_solver_free(solver);
}

static void a_single_precision_factor_refines_to_double_accuracy(void **state) {
    (void)state;
    test_system *system = random_system(300, 120, 4);
    berth_options options = suite_options();
    options.precision = BERTH_SINGLE;
    berth_solver *solver = factored(system, &options);
    assert_solves(solver, system, 2, 1e-14);
    assert_int_equal(statistics(solver).precision, BERTH_SINGLE);
    assert_in_range(statistics(solver).refinement_steps, 1, 4);
    assert_inertia(solver, 0, 120, 180, 0);
    berth_solver_free(solver);
}

static void keep_warning(berth_log_level level, const char *line, void *text) {
    if (level == BERTH_LOG_WARNING) {
        strncpy(text, line, sizeof error.message - 1);
    }
}

static void single_precision_gives_way_to_double_and_says_so(void **state) {
    (void)state;
    char *warning = held(1, sizeof error.message);
    berth_options options = suite_options();
    options.precision = BERTH_SINGLE;
    berth_set_log(&(berth_log){keep_warning, warning});

    /* Single precision rounds the new diagonal to that of a singular matrix. */
    berth_solver *solver = factored(small_system(2, 2, (double[]){2, 1, 2}), &options);
    assert_int_equal(statistics(solver).precision, BERTH_SINGLE);
    OK(berth_refactor_diagonal(solver, (double[]){1, 1 + 1e-10}, &error));
    assert_int_equal(statistics(solver).precision, BERTH_DOUBLE);
    assert_contains(warning, "a pivot was lost in single precision");
    assert_inertia(solver, 0, 2, 0, 0);
    assert_solves(solver, small_system(2, 2, (double[]){1, 1, 1 + 1e-10}), 1, 1e-14);
    berth_solver_free(solver);

    /* One step cannot take a factor with such growth from single to double accuracy. */
    test_system *system = grid_system(10);
    options.refinement_steps = 1;
    options.ordering = BERTH_ORDER_NATURAL;
    solver = factored(system, &options);
    assert_solves(solver, system, 2, 1e-14);
    berth_set_log(NULL);
    assert_contains(warning, "so the factor is now in double");
    assert_int_equal(statistics(solver).precision, BERTH_DOUBLE);
    berth_solver_free(solver);
}

int run_accuracy_tests(void) {
    const struct CMUnitTest accuracy[] = {
        TEST(random_systems_match_lapack),
        TEST(large_fronts_and_deep_trees_are_right_unrefined),
        TEST(any_number_of_vectors_solves_in_place),
        TEST(bits_repeat_across_runs_solvers_and_thread_counts),
        TEST(each_member_of_a_batch_has_its_own_answer_and_inertia),
        TEST(a_single_precision_factor_refines_to_double_accuracy),
        TEST(single_precision_gives_way_to_double_and_says_so),
    };
    return cmocka_run_group_tests(accuracy, NULL, NULL);
}
