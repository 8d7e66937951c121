/* What the suites that run on every back end share: test-NAME DEVICE [small]. */
#ifndef BERTH_TESTS_SPARSE_HARNESS_H
#define BERTH_TESTS_SPARSE_HARNESS_H

#include "sparse/systems.h"

#include <stdbool.h>

extern const char *suite_device;
bool on_cpu(void);

/* The last call's error. */
extern berth_error error;

#define OK(call) assert_ok(call, &error)

/* Fails the test unless the call fails with `status` and a message that holds `words`. */
#define REFUSED(call, expected, words)            \
    do {                                          \
        assert_int_equal(call, expected);         \
        assert_int_equal(error.status, expected); \
        assert_contains(error.message, words);    \
    } while (0)

#define OPTIONS(...) \
    (&(berth_options){.size = sizeof(berth_options), .device = suite_device, __VA_ARGS__})
#define WITH(...) (&(berth_solve_options){.size = sizeof(berth_solve_options), __VA_ARGS__})

berth_statistics statistics(const berth_solver *solver);

/* Each suite defines it, to return how many tests failed. The small group is what a simulator has
 * time for. */
int run_suite(bool only_small);

#endif
