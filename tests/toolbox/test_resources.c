/* Bits, memory and device arrays, for every method. */
#include "sparse/driver/solver.h"

#include "toolbox/suite.h"

#include <string.h>

#define EACH_METHOD(method) \
    for (berth_method method = BERTH_METHOD_TRIANGULAR; (method) <= BERTH_METHOD_IC0; (method)++)

static berth_options options_for(berth_method method) {
    return *OPTIONS(.method = method, .right_hand_sides = 2, .tolerance = 1e-4,
                    .triangle = method == BERTH_METHOD_TRIANGULAR ? BERTH_LOWER : BERTH_BOTH);
}

static void bits_repeat_at_any_thread_count(void **state) {
    (void)state;
    const triplets *a = ragged(20000, 2, true);
    const double *b = random_vector(2L * a->n);
    EACH_METHOD(method) {
        double *answers[2];
        for (int run = 0; run < 2; run++) {
            berth_options options = options_for(method);
            options.threads = run ? 3 : 1;
            berth_solver *solver = factored(general(a), &options);
            answers[run] = held(2L * a->n, sizeof(double));
            for (int repeat = 0; repeat <= run; repeat++) {
                OK(berth_factor(solver, a->values, &error));
                OK(berth_solve(solver, b, answers[run], 2, &error));
            }
            berth_solver_free(solver);
        }
        assert_memory_equal(answers[0], answers[1], 2UL * a->n * sizeof(double));
    }
}

static void nothing_is_allocated_after_the_first_factor(void **state) {
    (void)state;
    const triplets *a = grid(6, 0);
    double *x = random_vector(3L * a->n);
    EACH_METHOD(method) {
        const berth_options options = options_for(method);
        fail_allocation(0);
        berth_solver *solver = factored(general(a), &options);
        const int64_t calls = tally_allocations().calls;
        OK(berth_factor(solver, a->values, &error));
        OK(berth_solve_with(solver, WITH(.transpose = 1), x, x, 3, &error));
        assert_int_equal(tally_allocations().calls, calls);
        if (!on_cpu()) {
            assert_at_most((double)brt_gpu_peak_bytes(solver->place.gpu),
                           (double)statistics(solver).device_bytes);
        }
        berth_solver_free(solver);
        berth_set_allocator(NULL);
    }
}

static void device_arrays_give_the_same_bits(void **state) {
    (void)state;
    const triplets *a = grid(9, 0);
    const int64_t count = 3L * a->n;
    const double *b = random_vector(count);
    EACH_METHOD(method) {
        const berth_options options = options_for(method);
        berth_solver *solver = factored(general(a), &options);
        brt_gpu *gpu = solver->place.gpu;
        double *expected = held(count, sizeof *b);
        double *found = held(count, sizeof *b);
        OK(berth_solve(solver, b, expected, 3, &error));
        double *values = on_device(gpu, a->values, a->entries);
        OK(berth_factor(solver, values, &error));
        for (int steps = -1; steps <= 0; steps++) {
            double *x = on_device(gpu, b, count);
            OK(berth_solve_with(solver, WITH(.refinement_steps = steps), x, found, 3, &error));
            assert_memory_equal(found, expected, (size_t)count * sizeof *b);
            OK(berth_solve_with(solver, WITH(.refinement_steps = steps), x, x, 3, &error));
            memset(found, 0, (size_t)count * sizeof *b);
            OK(brt_gpu_download(gpu, x, 0, found, count * (int64_t)sizeof *b, &error));
            assert_memory_equal(found, expected, (size_t)count * sizeof *b);
            brt_gpu_release(gpu, x);
        }
        brt_gpu_release(gpu, values);
        berth_solver_free(solver);
    }
}

int run_resource_tests(void) {
    const struct CMUnitTest resources[] = {TEST(bits_repeat_at_any_thread_count),
                                           TEST(nothing_is_allocated_after_the_first_factor)};
    const struct CMUnitTest device_arrays[] = {TEST(device_arrays_give_the_same_bits)};
    return cmocka_run_group_tests(resources, NULL, NULL) +
           (on_cpu() ? 0 : cmocka_run_group_tests(device_arrays, NULL, NULL));
}
