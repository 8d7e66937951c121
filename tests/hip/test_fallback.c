/* `auto` on a card that HIP and OpenCL both show. Discovery is a double, HIP is the stand-in,
 * OpenCL is PoCL, and a GPU is predicted to be all but free. */
#include "conic/programs.h"
#include "faults/one_gpu.h"
#include "os/clock.h"
#include "sparse/driver/placement/placement.h"
#include "sparse/systems.h"

#include <stdatomic.h>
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

/* With `is_held`, the next GPU opens only once an ordering has ended, and then with this outcome.
 */
static atomic_bool is_held, has_ordered, has_overlapped;
static berth_status held_outcome;
static atomic_int opened, closed;

__typeof__(brt_gpu_open) __real_brt_gpu_open;
__typeof__(brt_gpu_close) __real_brt_gpu_close;
__typeof__(brt_order) __real_brt_order;

berth_status __wrap_brt_gpu_open(const brt_gpu_request *request, brt_gpu **gpu,
                                 berth_error *error) {
    if (atomic_exchange(&is_held, false)) {
        for (const double start = brt_now_ms(); !has_ordered && brt_now_ms() < start + 60e3;) {
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        }
        has_overlapped = has_ordered;
        if (held_outcome) {
            *gpu = NULL;
            return brt_fail(error, held_outcome, "the card has gone");
        }
    }
    const berth_status status = __real_brt_gpu_open(request, gpu, error);
    opened += !status;
    return status;
}

void __wrap_brt_gpu_close(brt_gpu *gpu) {
    closed += gpu != NULL;
    __real_brt_gpu_close(gpu);
}

berth_status __wrap_brt_order(const brt_pattern *pattern, const brt_order_request *request,
                              brt_symbolic *symbolic, berth_ordering *used, berth_error *error) {
    const berth_status status = __real_brt_order(pattern, request, symbolic, used, error);
    has_ordered = true;
    return status;
}

static int cancel_at_once(const char *phase, double done, void *context) {
    (void)phase, (void)done, (void)context;
    return 1;
}

static void a_gpu_starts_beside_the_ordering(void **state) {
    (void)state;
    setenv("XDG_CACHE_HOME", scratch_path("working"), 1);
    unsetenv("STAND_IN_FAULT");
    const berth_matrix small = lower_triplets(grid_system(2));
    const berth_matrix large = lower_triplets(grid_system(64));
    berth_options options = {.size = sizeof options, .device = "hip", .threads = 1};
    berth_statistics alone = {.size = sizeof alone};
    berth_solver *solver;
    berth_error error;
    assert_ok(berth_analyse(&small, NULL, &solver, &error), &error);
    berth_solver_free(solver);
    assert_ok(berth_analyse(&large, &options, &solver, &error), &error);
    assert_ok(berth_read_statistics(solver, &alone, &error), &error);
    berth_solver_free(solver);

    const struct {
        const char *device;
        berth_status outcome;
        berth_status status;
        berth_progress *progress;
        const char *place;
    } cases[] = {{"hip", .place = "hip:0"},
                 {"auto", .place = "hip:0"},
                 {"hip", BERTH_NO_DEVICE, .status = BERTH_NO_DEVICE},
                 {"auto", BERTH_NO_DEVICE, .place = "opencl:0"},
                 {"hip", .progress = cancel_at_once, .status = BERTH_CANCELLED},
                 {"auto", .progress = cancel_at_once, .status = BERTH_CANCELLED}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        options.threads = 2;
        options.device = cases[i].device;
        options.progress = cases[i].progress;
        held_outcome = cases[i].outcome;
        opened = closed = 0;
        has_ordered = has_overlapped = false;
        is_held = true;
        assert_int_equal(berth_analyse(&large, &options, &solver, &error), cases[i].status);
        assert_true(has_overlapped);
        if (cases[i].place) {
            berth_statistics statistics = {.size = sizeof statistics};
            assert_ok(berth_read_statistics(solver, &statistics, &error), &error);
            assert_string_equal(statistics.device, cases[i].place);
            assert_true(i > 0 || statistics.factor_entries == alone.factor_entries);
        }
        berth_solver_free(solver);
        assert_int_equal(opened, cases[i].status != BERTH_NO_DEVICE);
        assert_int_equal(closed, opened);
    }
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
        TEST(hip_comes_first_and_opencl_takes_over), TEST(a_gpu_starts_beside_the_ordering),
        TEST(a_cone_program_starts_again_on_the_next_device)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
