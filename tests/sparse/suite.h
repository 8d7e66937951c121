/* One suite for every back end: test-sparse DEVICE [small]. */
#ifndef BERTH_TESTS_SPARSE_SUITE_H
#define BERTH_TESTS_SPARSE_SUITE_H

#include "sparse/harness.h"

/* The default options, on the device under test. */
berth_options suite_options(void);

/* A solver of the system's lower triangle. `options` may be NULL for suite_options. */
berth_solver *analysed(const test_system *system, const berth_options *options);
berth_solver *factored(const test_system *system, const berth_options *options);

void assert_inertia(berth_solver *solver, int member, int64_t positive, int64_t negative,
                    int64_t zero);

/* Solves for `count` random right-hand sides, and checks the backward errors. */
void assert_solves(berth_solver *solver, const test_system *system, int count, double limit);

/* Each returns how many tests failed. */
int run_small_tests(void);
int run_input_tests(void);
int run_accuracy_tests(void);
int run_pivot_tests(void);
int run_error_tests(void);
int run_device_tests(void);

#endif
