#include "sparse/suite.h"

berth_options suite_options(void) {
    return (berth_options){.size = sizeof(berth_options), .device = suite_device};
}

berth_solver *analysed(const test_system *system, const berth_options *options) {
    berth_options usual = suite_options();
    berth_matrix matrix = lower_triplets(system);
    berth_solver *solver;
    OK(berth_analyse(&matrix, options ? options : &usual, &solver, &error));
    return solver;
}

berth_solver *factored(const test_system *system, const berth_options *options) {
    berth_solver *solver = analysed(system, options);
    OK(berth_factor(solver, system->values, &error));
    return solver;
}

void assert_inertia(berth_solver *solver, int member, int64_t positive, int64_t negative,
                    int64_t zero) {
    int64_t inertia[3];
    OK(berth_inertia(solver, member, inertia, &error));
    assert_int_equal(inertia[0], positive);
    assert_int_equal(inertia[1], negative);
    assert_int_equal(inertia[2], zero);
}

void assert_solves(berth_solver *solver, const test_system *system, int count, double limit) {
    int64_t n = system->n;
    double *b = random_vector(n * count);
    double *x = random_vector(n * count);
    OK(berth_solve(solver, b, x, count, &error));
    for (int k = 0; k < count; k++) {
        assert_backward_error(system, b + k * n, x + k * n, limit);
    }
}

int run_suite(bool only_small) {
    int failed = run_small_tests();
    if (!only_small) {
        failed += run_input_tests() + run_accuracy_tests() + run_pivot_tests() + run_error_tests() +
                  run_device_tests();
    }
    return failed;
}
