#include "sparse/suite.h"

#include <berth/devices.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77 };

berth_error error;
const char *suite_device;

berth_options suite_options(void) {
    return (berth_options){.size = sizeof(berth_options), .device = suite_device};
}

bool on_cpu(void) {
    return strcmp(suite_device, "cpu") == 0;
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

berth_statistics statistics(const berth_solver *solver) {
    berth_statistics result = {.size = sizeof result};
    OK(berth_read_statistics(solver, &result, &error));
    return result;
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

/* Only CUDA may be absent: the CPU and PoCL are on every machine that is set up for the tests. */
static bool is_absent(void) {
    berth_options options = suite_options();
    berth_solver *solver;
    berth_status status =
        berth_analyse(&(berth_matrix){.layout = BERTH_TRIPLETS}, &options, &solver, &error);
    berth_solver_free(solver);
    return strcmp(suite_device, "cuda") == 0 &&
           (status == BERTH_NO_DEVICE || status == BERTH_MISSING_LIBRARY);
}

int main(int argc, char **argv) {
    berth_probe_main(argc, argv);
    suite_device = argc > 1 ? argv[1] : "cpu";
    if (is_absent()) {
        printf("skipped: %s\n", error.message);
        return EXIT_SKIPPED;
    }
    int failed = run_small_tests();
    if (argc <= 2) {
        /* A driver's context lasts while any solver does, which spares each test its start. */
        berth_solver *anchor = analysed(seed_system(), NULL);
        failed += run_input_tests() + run_accuracy_tests() + run_pivot_tests() + run_error_tests() +
                  run_device_tests();
        berth_solver_free(anchor);
    }
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
