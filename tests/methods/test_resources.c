/* Bits, memory and device arrays, on each way to a pivoted factor. */
#include "sparse/solver.h"

#include "methods/checks.h"

#include <string.h>

enum { RETRIED, SEARCHED, UNSYMMETRIC, RECTANGULAR, CASES };

static berth_matrix matrix_for(int kind, int32_t n) {
    berth_matrix matrix =
        general(random_square(n, 8, kind == SEARCHED ? 0 : 2,
                              kind == RECTANGULAR ? REAL_VALUES : UNIT_VALUES, kind <= SEARCHED));
    matrix.rows += kind == RECTANGULAR;
    return matrix;
}

static berth_status whole_life(berth_matrix matrix, bool hides_values, const berth_options *options,
                               const double *b, double *x) {
    const double *values = matrix.values;
    matrix.values = hides_values ? NULL : values;
    berth_solver *solver = NULL;
    berth_status status = berth_analyse(&matrix, options, &solver, &error);
    if (!status && (status = berth_factor(solver, values, &error))) {
        OK(berth_factor(solver, values, &error));
    }
    status = status ? status : berth_solve(solver, b, x, 1, &error);
    berth_solver_free(solver);
    return status;
}

static void bits_repeat_at_any_thread_count(void **state) {
    (void)state;
    const berth_matrix matrices[] = {general(with_rows_shuffled(grid(sized(140, 30), 2))),
                                     matrix_for(SEARCHED, sized(700, 100))};
    for (int i = 0; i < 2; i++) {
        const int64_t n = matrices[i].rows;
        const double *b = random_vector(n);
        double *x = held(2 * n, sizeof *x);
        OK(whole_life(matrices[i], false, OPTIONS(.threads = 1), b, x));
        OK(whole_life(matrices[i], false, OPTIONS(.threads = 3), b, x + n));
        assert_memory_equal(x, x + n, (size_t)n * sizeof *x);
    }
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    enum { N = 24 };
    double x[N];
    for (int kind = 0; kind < CASES; kind++) {
        const berth_matrix matrix = matrix_for(kind, N);
        const double *b = random_vector(N + 1);
        for (int64_t k = 1, calls = 1; k <= calls; k += on_cpu() ? 1 : 47) {
            fail_allocation(k);
            const berth_status status =
                whole_life(matrix, kind == RETRIED, OPTIONS(.threads = 1), b, x);
            const allocation_tally tally = tally_allocations();
            berth_set_allocator(NULL);
            assert_int_equal(status, tally.calls < k ? BERTH_OK : BERTH_OUT_OF_MEMORY);
            assert_int_equal(tally.live_blocks, 0);
            calls = status ? k + 47 : 0;
        }
    }
}

static void device_arrays_give_the_same_bits(void **state) {
    (void)state;
    enum { N = 40 };
    for (int kind = 0; kind < CASES; kind++) {
        const berth_matrix matrix = matrix_for(kind, N);
        const double *b = random_vector(2 * matrix.rows);
        double expected[2 * N];
        double found[2 * N] = {0};
        berth_solver *solver = factored(matrix, OPTIONS());
        brt_gpu *gpu = solver->place.gpu;
        double *arrays[] = {on_device(gpu, matrix.values, matrix.entries),
                            on_device(gpu, b, 2 * matrix.rows), on_device(gpu, found, 2L * N)};
        for (int steps = -1; steps <= 0; steps++) {
            OK(berth_factor(solver, matrix.values, &error));
            OK(berth_solve_with(solver, WITH(.refinement_steps = steps), b, expected, 2, &error));
            OK(berth_factor(solver, arrays[0], &error));
            OK(berth_solve_with(solver, WITH(.refinement_steps = steps), arrays[1], arrays[2], 2,
                                &error));
            OK(brt_gpu_download(gpu, arrays[2], 0, found, sizeof found, &error));
            assert_memory_equal(found, expected, sizeof found);
        }
        for (int i = 0; i < 3; i++) {
            brt_gpu_release(gpu, arrays[i]);
        }
        berth_solver_free(solver);
    }
}

/* Under the old scales every pivot is lost. */
static void values_on_the_device_may_need_new_pivots(void **state) {
    (void)state;
    triplets *a = grid(8, 1);
    berth_solver *solver = factored(general(a), OPTIONS());
    for (int32_t k = 0; k < a->entries; k++) {
        a->values[k] *= 1e-20;
    }
    double *values = on_device(solver->place.gpu, a->values, a->entries);
    OK(berth_factor(solver, values, &error));
    assert_int_equal(statistics(solver).perturbed_pivots, 0);
    assert_solves(solver, a, false);
    brt_gpu_release(solver->place.gpu, values);
    berth_solver_free(solver);
}

int run_resource_tests(void) {
    const struct CMUnitTest resources[] = {TEST(bits_repeat_at_any_thread_count),
                                           TEST(any_allocation_may_fail)};
    const struct CMUnitTest device_arrays[] = {TEST(device_arrays_give_the_same_bits),
                                               TEST(values_on_the_device_may_need_new_pivots)};
    return cmocka_run_group_tests(resources, NULL, NULL) +
           (on_cpu() ? 0 : cmocka_run_group_tests(device_arrays, NULL, NULL));
}
