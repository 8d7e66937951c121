/* `auto` on a card that HIP and OpenCL both show. Discovery is a double, HIP is the stand-in,
 * OpenCL is PoCL, and a GPU is predicted to be all but free. */
#include "conic/programs.h"
#include "faults/one_gpu.h"
#include "sparse/driver/placement/predict.h"
#include "sparse/systems.h"

#include <stdlib.h>
#include <string.h>

berth_status __wrap_brt_gpu_measure(brt_gpu *gpu, brt_gpu_rates *rates, berth_error *error) {
    (void)gpu, (void)error;
    *rates = (brt_gpu_rates){.flops_per_ms = 1, .bytes_per_ms = 1};
    return BERTH_OK;
}

double __wrap_brt_gpu_job_ms(const brt_workload *job, const brt_symbolic *shape,
                             const brt_gpu_record *gpu) {
    (void)job, (void)shape;
    return 1 / gpu->rates.flops_per_ms;
}

double __wrap_brt_cpu_job_ms(const brt_workload *job, const brt_symbolic *shape) {
    (void)job, (void)shape;
    return 1e9;
}

static void assert_ends_on(const char *device, const char *why) {
    const test_system *system = grid_system(5);
    const berth_matrix matrix = lower_triplets(system);
    const double *b = random_vector(system->n);
    double *x = held(system->n, sizeof *x);
    berth_options options = {.size = sizeof options, .threads = 1};
    berth_statistics statistics = {.size = sizeof statistics};
    berth_solver *solver;
    berth_error error;
    assert_ok(berth_analyse(&matrix, &options, &solver, &error), &error);
    assert_ok(berth_factor(solver, system->values, &error), &error);
    assert_ok(berth_solve(solver, b, x, 1, &error), &error);
    assert_backward_error(system, b, x, 1e-14);
    assert_ok(berth_read_statistics(solver, &statistics, &error), &error);
    assert_string_equal(statistics.device, device);
    assert_contains(statistics.why, why);
    berth_solver_free(solver);
}

static void hip_comes_first_and_opencl_takes_over(void **state) {
    (void)state;
    setenv("XDG_CACHE_HOME", scratch_path("working"), 1);
    unsetenv("STAND_IN_FAULT");
    assert_ends_on("hip:0", "predicted");
    setenv("STAND_IN_FAULT", "hipModuleLaunchKernel=fail", 1);
    assert_ends_on("opencl:0", "moved from hip:0");
}

static void a_card_that_hiprtc_crashes_on_runs_through_opencl(void **state) {
    (void)state;
    setenv("XDG_CACHE_HOME", scratch_path("crashing"), 1);
    setenv("STAND_IN_FAULT", "hiprtcCompileProgram=crash", 1);
    assert_ends_on("opencl:0", "predicted");
}

static void a_runtime_that_aborts_at_its_first_launch_leaves_the_caller_alive(void **state) {
    (void)state;
    setenv("XDG_CACHE_HOME", scratch_path("aborting"), 1);
    setenv("STAND_IN_FAULT", "hipModuleLaunchKernel=abort", 1);
    assert_ends_on("opencl:0", "predicted");
    const berth_matrix matrix = lower_triplets(grid_system(2));
    berth_options options = {.size = sizeof options, .device = "hip"};
    berth_solver *solver;
    berth_error error;
    assert_int_equal(berth_analyse(&matrix, &options, &solver, &error), BERTH_NO_DEVICE);
    assert_contains(error.message, "HIP aborted while running the solver's first kernels");
}

static int fail_after_first_test(const berth_conic_info *info, void *context) {
    *(int *)context += strcmp(info->device, "hip:0") == 0;
    setenv("STAND_IN_FAULT", "hipModuleLaunchKernel=fail", 1);
    return 0;
}

static void a_cone_program_starts_again_on_the_next_device(void **state) {
    (void)state;
    setenv("XDG_CACHE_HOME", scratch_path("working"), 1);
    unsetenv("STAND_IN_FAULT");
    const test_program *program = planted_program(&(berth_conic_cone){.z = 5, .l = 40}, 15);
    int tests_on_hip = 0;
    berth_conic_settings settings = {.size = sizeof settings};
    berth_conic_info info = {.size = sizeof info};
    berth_conic_solution solution = solution_for(program);
    berth_conic *solver;
    berth_error error;
    assert_ok(berth_conic_defaults(&settings, &error), &error);
    settings.monitor = fail_after_first_test;
    settings.monitor_context = &tests_on_hip;
    assert_ok(berth_conic_init(&program->data, &program->cone, &settings, &solver, &error), &error);
    assert_ok(berth_conic_solve(solver, &solution, &info, 0, &error), &error);
    assert_int_equal(tests_on_hip, 1);
    assert_string_equal(info.device, "opencl:0");
    assert_contains(info.why, "moved from hip:0");
    assert_solution(program, &solution, settings.eps_abs);
    berth_conic_free(solver);
}

int main(int argc, char **argv) {
    berth_probe_main(argc, argv);
    card = (berth_device){.id = "card",
                          .name = "Some Radeon",
                          .status = BERTH_USABLE,
                          .eligible = 1,
                          .apis[BERTH_HIP] = {0, BERTH_USABLE, 1},
                          .apis[BERTH_OPENCL] = {0, BERTH_USABLE, 1},
                          .memory = {.available.bytes = INT32_MAX, .pool = "card"}};
    unsetenv("BERTH_DEVICE");
    setenv("STAND_IN_TARGETS", "gfx1103", 1);
    /* A process remembers a device that has passed, so those that never pass come first. */
    const struct CMUnitTest tests[] = {
        TEST(a_card_that_hiprtc_crashes_on_runs_through_opencl),
        TEST(a_runtime_that_aborts_at_its_first_launch_leaves_the_caller_alive),
        TEST(hip_comes_first_and_opencl_takes_over),
        TEST(a_cone_program_starts_again_on_the_next_device)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
