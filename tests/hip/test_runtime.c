/* The HIP driver in a program that uses HIP itself. It is linked with a stand-in. */
#include "sparse/driver/placement/budget.h"

#include "hip/programs.h"
#include "hip/stand-in/machine.h"
#include "sparse/systems.h"

#include <berth/devices.h>

#include <errno.h>
#include <hip/hip_runtime_api.h>
#include <stdlib.h>
#include <string.h>

static int start_afresh(void **state) {
    (void)state;
    ledger = (hip_ledger){.live_objects = ledger.live_objects};
    return setenv("STAND_IN_TARGETS", "gfx906,gfx1103", 1) || unsetenv("STAND_IN_MIB") ||
           unsetenv("STAND_IN_FAULT") || unsetenv("BERTH_GPU_TIMEOUT") ||
           unsetenv("BERTH_FAST_PATHS") || hipSetDevice(0);
}

static berth_status solve_with(berth_options options, const char **device) {
    const test_system *system = grid_system(4);
    const berth_matrix matrix = lower_triplets(system);
    const double *b = random_vector(system->n);
    double *x = held(system->n, sizeof *x);
    options.size = sizeof options;
    berth_solver *solver;
    berth_status status = berth_analyse(&matrix, &options, &solver, &error);
    status = status ? status : berth_factor(solver, system->values, &error);
    status = status ? status : berth_solve(solver, b, x, 1, &error);
    berth_statistics statistics = {.size = sizeof statistics};
    if (!status && device) {
        OK(berth_read_statistics(solver, &statistics, &error));
        *device = strcpy(held(32, 1), statistics.device); /* NOLINT(*.strcpy) */
    }
    if (!status) {
        assert_backward_error(system, b, x, 1e-14);
    }
    berth_solver_free(solver);
    return status;
}

static void the_callers_device_and_last_error_are_left_alone(void **state) {
    (void)state;
    OK(solve_with((berth_options){.device = "hip:1"}, NULL));
    int current = -1;
    assert_int_equal(hipGetLastError(), hipSuccess);
    assert_int_equal(hipGetDevice(&current), hipSuccess);
    assert_int_equal(current, 0);
    assert_int_equal(solve_with((berth_options){.device = "hip:2"}, NULL), BERTH_NO_DEVICE);
    assert_contains(error.message, "HIP shows 2 devices");
}

static void a_stream_fixes_the_device(void **state) {
    (void)state;
    hipStream_t stream;
    assert_int_equal(hipSetDevice(1) | hipStreamCreate(&stream) | hipSetDevice(0), hipSuccess);
    const char *device = "";
    OK(solve_with((berth_options){.device = "hip", .stream = stream}, &device));
    assert_string_equal(device, "hip:1");
    assert_int_equal(solve_with((berth_options){.device = "hip:0", .stream = stream}, NULL),
                     BERTH_BAD_OPTION);
}

static void an_array_of_another_device_is_refused(void **state) {
    (void)state;
    void *array;
    assert_int_equal(hipMalloc(&array, 64), hipSuccess);
    brt_gpu *gpu = opened(BRT_HIP, 1);
    assert_int_equal(brt_gpu_check_array(gpu, array, 8, "b", &error), BERTH_BAD_OPTION);
    brt_gpu_close(gpu);
    assert_int_equal(hipFree(array), hipSuccess);
}

static void an_apu_works_in_the_hosts_memory_when_its_own_is_short(void **state) {
    (void)state;
    OK(solve_with((berth_options){.device = "hip:1"}, NULL));
    assert_int_equal(ledger.host_bytes, 0);
    setenv("STAND_IN_MIB", "1", 1);
    OK(solve_with((berth_options){.device = "hip:1"}, NULL));
    assert_true(ledger.host_bytes > 0);
    assert_int_equal(solve_with((berth_options){.device = "hip:0"}, NULL), BERTH_OUT_OF_MEMORY);
    assert_contains(error.message, "hip:0");
    assert_int_equal(ledger.live_objects, 0);
}

static void a_named_apu_is_one_pool_with_the_host(void **state) {
    (void)state;
    for (int device = 0; device < 2; device++) {
        brt_place place = {.gpu = opened(BRT_HIP, device)};
        brt_budget budget;
        OK(brt_read_budget(&place, 0, &budget, &error));
        const bool would_stream = budget.limit_bytes > 0;
        assert_int_equal(would_stream, device == 0);
        brt_gpu_close(place.gpu);
    }
}

static void two_right_hand_sides_take_no_block(void **state) {
    (void)state;
    const test_system *system = grid_system(4);
    const berth_matrix matrix = lower_triplets(system);
    const double *b = random_vector(3 * (int64_t)system->n);
    double *x = held(3 * (int64_t)system->n, sizeof *x);
    const berth_options options = {
        .size = sizeof options, .device = "hip", .right_hand_sides = 3, .refinement_steps = -1};
    berth_solver *solver;
    OK(berth_analyse(&matrix, &options, &solver, &error));
    OK(berth_factor(solver, system->values, &error));
    long launches[4];
    for (int count = 3; count > 0; count--) {
        ledger.launches = 0;
        OK(berth_solve(solver, b, x, count, &error));
        launches[count] = ledger.launches;
        const int64_t last = (int64_t)(count - 1) * system->n;
        assert_backward_error(system, b + last, x + last, 1e-8);
    }
    assert_true(launches[2] > launches[3]);
    berth_solver_free(solver);
}

static void queued_copies_take_their_turn(void **state) {
    (void)state;
    brt_gpu *gpu = opened(BRT_HIP, 1);
    void *kernel;
    OK(load_test_kernel(gpu, numbering_kernel, &kernel));
    assert_numbers(gpu, kernel, 5, 3, 0);
    brt_gpu_close(gpu);
}

static void a_kernel_knows_its_groups_in_either_code_object(void **state) {
    (void)state;
    brt_gpu *gpu = opened(BRT_HIP, 0);
    void *kernel;
    void *array;
    int groups = 0;
    OK(load_test_kernel(gpu, "KERNEL(64, 1) test(GLOBAL int *to, int unused) { *to = GROUPS; }\n",
                        &kernel));
    OK(brt_gpu_allocate(gpu, sizeof groups, &array, &error));
    const brt_launch launch = BRT_LAUNCH(kernel, 5, TEST_THREADS, groups, array);
    OK(brt_gpu_launch(gpu, &launch, &error));
    OK(brt_gpu_download(gpu, array, 0, &groups, sizeof groups, &error));
    assert_int_equal(groups, 5);
    brt_gpu_release(gpu, array);
    brt_gpu_close(gpu);
}

/* This is what gives the suite's two runs their meaning. */
static void a_kernel_that_counts_on_waves_of_64_fails_with_32(void **state) {
    (void)state;
    for (int device = 0; device < 2; device++) {
        brt_gpu *gpu = opened(BRT_HIP, device);
        void *kernel;
        void *array;
        int result = 0;
        OK(load_test_kernel(gpu,
                            "KERNEL(64, 1) test(GLOBAL int *result, int sent) {\n"
                            "    SHARED volatile int passed;\n"
                            "    if (THREAD == 0) passed = sent;\n"
                            "    if (THREAD == 63) *result = passed;\n"
                            "}\n",
                            &kernel));
        OK(brt_gpu_allocate(gpu, sizeof result, &array, &error));
        const int sent = 7;
        const brt_launch launch = BRT_LAUNCH(kernel, 1, TEST_THREADS, sent, array);
        OK(brt_gpu_launch(gpu, &launch, &error));
        OK(brt_gpu_download(gpu, array, 0, &result, sizeof result, &error));
        assert_int_equal(result == sent, device == 0);
        brt_gpu_release(gpu, array);
        brt_gpu_close(gpu);
    }
}

static void any_call_may_fail_once_or_for_good(void **state) {
    (void)state;
    const berth_options options = {.device = "hip:1"};
    setenv("STAND_IN_TARGETS", "gfx906,gfx906", 1);
    OK(solve_with(options, NULL));
    ledger.calls = 0;
    OK(solve_with(options, NULL));
    const long calls = ledger.calls;
    long failures = 0;
    for (long k = 0; k < 2 * calls; k++) {
        ledger = (hip_ledger){0};
        assert_int_equal(hipSetDevice(0), hipSuccess);
        ledger = (hip_ledger){.failing_call = 1 + k / 2, .is_lost = k % 2};
        fail_allocation(0);
        if (solve_with(options, NULL)) {
            failures++;
            assert_contains(error.message, "hip:1");
        }
        release_all(NULL);
        assert_int_equal(ledger.live_objects, 0);
        assert_int_equal(tally_allocations().live_blocks, 0);
    }
    assert_true(calls > 50 && failures > calls);
}

static void kernels_load_beside_the_analysis(void **state) {
    (void)state;
    const test_system *system = grid_system(64);
    const berth_matrix matrix = lower_triplets(system);
    berth_options options = {.size = sizeof options, .device = "hip"};
    berth_solver *solver;
    for (options.threads = 1; options.threads <= 2; options.threads++) {
        OK(berth_analyse(&matrix, &options, &solver, &error));
        assert_non_null(ledger.loader);
        assert_int_equal(ledger.loader == &errno, options.threads == 1);
        ledger.loader = NULL;
        OK(berth_factor(solver, system->values, &error));
        assert_null(ledger.loader);
        berth_solver_free(solver);
    }
    OK(berth_analyse(&matrix, &options, &solver, &error));
    berth_solver_free(solver);
    assert_int_equal(ledger.live_objects, 0);
    setenv("STAND_IN_FAULT", "hipModuleLoadData=fail", 1);
    assert_int_equal(berth_analyse(&matrix, &options, &solver, &error), BERTH_DEVICE_FAILED);
    assert_contains(error.message, "hip:0");
    assert_int_equal(ledger.live_objects, 0);
}

static void a_wait_ends_at_its_deadline(void **state) {
    (void)state;
    setenv("STAND_IN_FAULT", "hipStreamQuery=stall", 1);
    setenv("BERTH_GPU_TIMEOUT", "1", 1);
    assert_int_equal(solve_with((berth_options){.device = "hip"}, NULL), BERTH_DEVICE_FAILED);
    assert_contains(error.message, "hip:0 did not finish its work in 1 s");
}

#define FRESH(name) cmocka_unit_test_setup_teardown(name, start_afresh, release_all)

static void only_an_apu_is_given_the_callers_own_memory(void **state) {
    (void)state;
    enum { COUNT = 700001 }; /* three stages, the last of them part full */
    const double *sent = random_vector(COUNT);
    for (int device = 0; device < 2; device++) {
        double *back = held(COUNT, sizeof *back);
        const int64_t bytes = COUNT * (int64_t)sizeof *back;
        brt_gpu *gpu = opened(BRT_HIP, device);
        void *array;
        assert_int_equal(brt_gpu_traits_of(gpu)->shares_host_memory, device);
        OK(brt_gpu_allocate(gpu, bytes + 8, &array, &error));
        OK(brt_gpu_upload(gpu, array, 8, sent, bytes, &error));
        OK(brt_gpu_download(gpu, array, 8, back, bytes, &error));
        assert_memory_equal(sent, back, bytes);
        assert_int_equal(ledger.pageable_copies, 2L * device);
        brt_gpu_release(gpu, array);
        brt_gpu_close(gpu);
    }
}

static void graphs_wait_to_be_asked_for(void **state) {
    (void)state;
    OK(solve_with((berth_options){.device = "hip"}, NULL));
    assert_int_equal(ledger.graph_launches, 0);
    setenv("BERTH_FAST_PATHS", "all", 1);
    const long live = ledger.live_objects;
    OK(solve_with((berth_options){.device = "hip"}, NULL));
    assert_int_equal(ledger.graph_launches > 0, HIP_VERSION >= 50700000);
    assert_int_equal(ledger.live_objects, live);
    setenv("BERTH_FAST_PATHS", "some", 1);
    assert_int_equal(solve_with((berth_options){.device = "hip"}, NULL), BERTH_BAD_OPTION);
}

int main(int argc, char **argv) {
    berth_probe_main(argc, argv);
    const struct CMUnitTest tests[] = {
        FRESH(a_kernel_knows_its_groups_in_either_code_object),
        FRESH(the_callers_device_and_last_error_are_left_alone),
        FRESH(a_stream_fixes_the_device),
        FRESH(an_array_of_another_device_is_refused),
        FRESH(an_apu_works_in_the_hosts_memory_when_its_own_is_short),
        FRESH(a_named_apu_is_one_pool_with_the_host),
        FRESH(two_right_hand_sides_take_no_block),
        FRESH(queued_copies_take_their_turn),
        FRESH(a_kernel_that_counts_on_waves_of_64_fails_with_32),
        FRESH(any_call_may_fail_once_or_for_good),
        FRESH(only_an_apu_is_given_the_callers_own_memory),
        FRESH(graphs_wait_to_be_asked_for),
        FRESH(kernels_load_beside_the_analysis),
        FRESH(a_wait_ends_at_its_deadline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
