/* OpenCL as a small card has it: PoCL, under the layer of small_card.c. */
#include "device/opencl.h"
#include "sparse/driver/placement/budget.h"
#include "sparse/driver/solver.h"

#include "hip/programs.h"
#include "sparse/systems.h"

#include <stdlib.h>

static int start_afresh(void **state) {
    (void)state;
    return setenv("SMALL_CARD", "gpu", 1) || unsetenv("BERTH_GPU_TIMEOUT") ||
           setenv("XDG_CACHE_HOME", scratch_path("cache"), 1) ||
           run_shell("rm -rf \"$XDG_CACHE_HOME/berth\"").status;
}

static berth_status run_on(const char *card) {
    setenv("SMALL_CARD", card, 1);
    brt_gpu *gpu = opened(BRT_OPENCL, -1);
    void *kernel;
    berth_status status = load_test_kernel(gpu, numbering_kernel, &kernel);
    if (!status) {
        assert_numbers(gpu, kernel, 3, 2, 0);
    }
    brt_gpu_close(gpu);
    return status;
}

static void a_cached_binary_needs_no_compiler(void **state) {
    (void)state;
    assert_int_equal(run_on("gpu sourceless"), BERTH_DEVICE_FAILED);
    OK(run_on("gpu"));
    OK(run_on("gpu sourceless"));
}

static void a_binary_that_the_driver_refuses_is_compiled_again(void **state) {
    (void)state;
    OK(run_on("gpu"));
    OK(run_on("gpu choosy"));
}

static __typeof__(clEnqueueNDRangeKernel) *enqueue;
static size_t most_groups;
static int chunks;

static cl_int count_chunk(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                          const size_t *first, const size_t *total, const size_t *group,
                          cl_uint waits, const cl_event *events, cl_event *event) {
    const size_t groups = total[0] / group[0] * total[1];
    most_groups = groups > most_groups ? groups : most_groups;
    chunks++;
    return enqueue(queue, kernel, axes, first, total, group, waits, events, event);
}

static void a_long_launch_is_cut_into_short_ones(void **state) {
    (void)state;
    static const struct {
        int groups, members, allowed, chunks;
    } cases[] = {{10, 1, 10, 1}, {10, 1, 9, 2}, {10, 3, 3, 12}, {2, 7, 5, 4}, {3, 2, 1, 6}};
    brt_gpu *gpu = opened(BRT_OPENCL, -1);
    assert_in_range(gpu->traits.launch_flops, 1, INT64_C(1) << 40);
    void *kernel;
    OK(load_test_kernel(gpu, numbering_kernel, &kernel));
    enqueue = ((opencl_gpu *)gpu)->api.clEnqueueNDRangeKernel;
    ((opencl_gpu *)gpu)->api.clEnqueueNDRangeKernel = count_chunk;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        most_groups = chunks = 0;
        assert_numbers(gpu, kernel, cases[i].groups, cases[i].members,
                       brt_gpu_traits_of(gpu)->launch_flops / cases[i].allowed);
        assert_in_range(most_groups, 1, cases[i].allowed);
        assert_int_equal(chunks, cases[i].chunks);
    }
    brt_gpu_close(gpu);
}

static int factor_and_solve(berth_solver *solver, const test_system *system, double *x) {
    chunks = 0;
    OK(berth_factor(solver, system->values, &error));
    const int launches = chunks;
    OK(berth_solve(solver, system->values, x, 1, &error));
    return launches;
}

static void cutting_a_factorisations_launches_changes_no_bit(void **state) {
    (void)state;
    unsetenv("SMALL_CARD");
    const test_system *system = random_system(400, 150, 4);
    const berth_matrix matrix = lower_triplets(system);
    const berth_options options = {
        .size = sizeof options, .device = "opencl", .refinement_steps = -1};
    double *whole = held(system->n, sizeof *whole);
    double *cut = held(system->n, sizeof *cut);
    berth_solver *solver;
    OK(berth_analyse(&matrix, &options, &solver, &error));
    opencl_gpu *gpu = (opencl_gpu *)solver->place.gpu;
    enqueue = gpu->api.clEnqueueNDRangeKernel;
    gpu->api.clEnqueueNDRangeKernel = count_chunk;
    const int launches = factor_and_solve(solver, system, whole);
    gpu->gpu.traits.launch_flops = 1;
    assert_true(factor_and_solve(solver, system, cut) > launches);
    assert_memory_equal(whole, cut, (size_t)system->n * sizeof *cut);
    assert_backward_error(system, system->values, cut, 1e-13);
    berth_solver_free(solver);
}

static void a_device_below_the_limits_is_refused_with_its_figures(void **state) {
    (void)state;
    setenv("SMALL_CARD", "tiny", 1);
    brt_gpu *gpu;
    assert_int_equal(brt_gpu_open(&(brt_gpu_request){.api = BRT_OPENCL}, &gpu, &error),
                     BERTH_NO_DEVICE);
    assert_contains(error.message, "work-groups of 64");
}

static void a_wait_ends_at_its_deadline(void **state) {
    (void)state;
    setenv("SMALL_CARD", "stuck", 1);
    setenv("BERTH_GPU_TIMEOUT", "1", 1);
    brt_gpu *gpu = opened(BRT_OPENCL, -1);
    assert_int_equal(brt_gpu_wait(gpu, &error), BERTH_DEVICE_FAILED);
    assert_contains(error.message, "opencl:0 did not finish its work in 1 s");
    brt_gpu_close(gpu);

    setenv("BERTH_GPU_TIMEOUT", "soon", 1);
    assert_int_equal(brt_gpu_open(&(brt_gpu_request){.api = BRT_OPENCL}, &gpu, &error),
                     BERTH_BAD_OPTION);
}

static void a_reset_is_noticed_long_before_the_deadline(void **state) {
    start_afresh(state);
    setenv("SMALL_CARD", "reset", 1);
    setenv("BERTH_GPU_TIMEOUT", "30", 1);
    brt_gpu *gpu = opened(BRT_OPENCL, -1);
    assert_int_equal(brt_gpu_wait(gpu, &error), BERTH_DEVICE_FAILED);
    assert_contains(error.message, "failed to finish its work: OpenCL error -14");
    unsetenv("SMALL_CARD");
    brt_gpu_close(gpu);
}

static void a_named_card_has_a_limit_without_being_given_one(void **state) {
    (void)state;
    static const struct {
        const char *words;
        int64_t bytes;
    } cards[] = {{"gpu cramped", 1 << 20}, {"cramped", 1 << 20}, {"gpu cramped radeon", 512 << 10}};
    for (size_t i = 0; i < sizeof cards / sizeof *cards; i++) {
        setenv("SMALL_CARD", cards[i].words, 1);
        const brt_place place = {.gpu = opened(BRT_OPENCL, -1)};
        brt_budget budget;
        OK(brt_read_budget(&place, 0, &budget, &error));
        assert_int_equal(budget.available_bytes, cards[i].bytes);
        assert_in_range(budget.limit_bytes, 1, cards[i].bytes);
        brt_gpu_close(place.gpu);
    }
}

int main(void) {
    setenv("OPENCL_LAYERS", SMALL_CARD_LAYER, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_cached_binary_needs_no_compiler, start_afresh),
        cmocka_unit_test_setup(a_binary_that_the_driver_refuses_is_compiled_again, start_afresh),
        cmocka_unit_test_setup(a_long_launch_is_cut_into_short_ones, start_afresh),
        cmocka_unit_test_setup_teardown(cutting_a_factorisations_launches_changes_no_bit,
                                        start_afresh, release_all),
        cmocka_unit_test_setup(a_device_below_the_limits_is_refused_with_its_figures, start_afresh),
        cmocka_unit_test_setup(a_wait_ends_at_its_deadline, start_afresh),
        cmocka_unit_test(a_reset_is_noticed_long_before_the_deadline),
        cmocka_unit_test_setup(a_named_card_has_a_limit_without_being_given_one, start_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
