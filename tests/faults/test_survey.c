/* Self-testing and remembering GPUs. Discovery is a double, which shows the CPU's OpenCL as a GPU.
 */
#include "faults/failing_opencl.h"
#include "faults/one_gpu.h"
#include "observe/errand.h"
#include "sparse/driver/placement/predict.h"
#include "support/support.h"

#include <berth/sparse.h>

#include <stdlib.h>

static int self_tests;

berth_status __real_berth_private_errand(const brt_errand *errand, berth_error *error);

berth_status __wrap_berth_private_errand(const brt_errand *errand, berth_error *error) {
    self_tests++;
    return __real_berth_private_errand(errand, error);
}

static int start_afresh(void **state) {
    (void)state;
    card = (berth_device){.id = "card",
                          .name = "Some GPU",
                          .status = BERTH_USABLE,
                          .eligible = 1,
                          .apis[BERTH_OPENCL] = {0, BERTH_USABLE, 1},
                          .memory = {.available.bytes = 12345, .pool = "host"}};
    faults = (opencl_faults){.poses_as_gpu = true};
    quick_looks = probes = self_tests = 0;
    return unsetenv("MISCOMPUTES") || setenv("XDG_CACHE_HOME", scratch_path("cache"), 1) ||
           run_shell("rm -rf '%s/berth'", scratch_path("cache")).status;
}

static brt_survey survey(void) {
    brt_survey found;
    brt_survey_gpus(&found);
    return found;
}

static berth_status analyse_on(const char *device, berth_error *error) {
    const int32_t zero = 0;
    berth_matrix matrix = {.rows = 1,
                           .cols = 1,
                           .layout = BERTH_TRIPLETS,
                           .kind = BERTH_SYMMETRIC,
                           .indices = &zero,
                           .column_indices = &zero,
                           .entries = 1};
    berth_options options = {.size = sizeof options, .device = device};
    berth_solver *solver;
    berth_status status = berth_analyse(&matrix, &options, &solver, error);
    berth_solver_free(solver);
    return status;
}

static void a_gpu_is_measured_once_and_its_memory_read_each_time(void **state) {
    (void)state;
    brt_survey first = survey();
    assert_int_equal(first.count, 1);
    assert_true(first.candidates->record.rates.flops_per_ms > 1e3);
    assert_true(first.candidates->record.rates.bytes_per_ms > 1e3);
    assert_true(first.candidates->record.rates.launch_ms > 1e-5);
    assert_true(first.candidates->shares_host_memory);

    card.memory.available.bytes = 678;
    brt_survey second = survey();
    assert_int_equal(self_tests, 1);
    assert_int_equal(probes, 1);
    assert_int_equal(faults.calls, 0);
    assert_memory_equal(&first.candidates->record, &second.candidates->record,
                        sizeof(brt_gpu_record));
    assert_int_equal(second.candidates->available_bytes, 678);
}

static void a_damaged_or_outdated_record_is_made_again(void **state) {
    (void)state;
    survey();
    run_shell("for f in '%s'/berth/gpu-*; do printf X | dd of=$f bs=1 seek=20 conv=notrunc; done",
              scratch_path("cache"));
    assert_int_equal(survey().count, 1);
    assert_int_equal(probes, 2);
    setenv("HIP_VISIBLE_DEVICES", "1", 1);
    assert_int_equal(survey().count, 1);
    assert_int_equal(probes, 3);
    setenv("XDG_CACHE_HOME", scratch_file("not-a-folder", ""), 1);
    assert_int_equal(survey().count, 1);
}

static void a_gpu_that_miscomputes_is_never_used(void **state) {
    (void)state;
    setenv("MISCOMPUTES", "1", 1);
    for (int look = 0; look < 2; look++) {
        brt_survey found = survey();
        assert_int_equal(found.count, 0);
        assert_contains(found.obstacle, "Some GPU was passed over: opencl:0 misses a known answer");
    }
    assert_int_equal(probes, 1);

    berth_error error;
    assert_int_equal(analyse_on("opencl:0", &error), BERTH_DEVICE_FAILED);
    assert_contains(error.message, "opencl:0 misses a known answer");
}

static void a_named_gpu_is_tested_once(void **state) {
    (void)state;
    berth_error error;
    assert_ok(analyse_on("opencl:0", &error), &error);
    setenv("MISCOMPUTES", "1", 1);
    assert_ok(analyse_on("opencl:0", &error), &error);
    assert_int_equal(self_tests, 1);
}

static void a_gpu_that_fails_its_probe_is_not_loaded(void **state) {
    (void)state;
    card.status = BERTH_UNUSABLE;
    card.problems = &(berth_problem){.reason = "its driver aborts"};
    card.problem_count = 1;
    assert_string_equal(survey().obstacle, "Some GPU was passed over: its driver aborts");
    assert_int_equal(self_tests + faults.calls, 0);
}

static void a_busy_gpu_is_tried_again(void **state) {
    (void)state;
    card.status = BERTH_BUSY;
    assert_int_equal(survey().count, 0);
    card.status = BERTH_USABLE;
    assert_int_equal(survey().count, 1);
}

static void a_small_job_looks_for_no_gpu(void **state) {
    (void)state;
    assert_int_equal(analyse_on("auto", NULL), BERTH_OK);
    assert_int_equal(quick_looks + probes + faults.calls, 0);
}

static void slow_launches_count_against_a_gpu(void **state) {
    (void)state;
    const brt_workload job = {.factorisations = 10, .solves = 1000, .batch = 1};
    const brt_symbolic shape = {.n = 100000, .entries = 4000000, .height = 2000};
    brt_gpu_record gpu = {.rates = {30e9, 2.7e9, .launch_ms = 1e-3, .chains = true}};
    const double graphs_ms = brt_gpu_job_ms(&job, &shape, &gpu);
    gpu.rates.launch_ms = 1e-2;
    const double chains_ms = brt_gpu_job_ms(&job, &shape, &gpu);
    gpu.rates.chains = false;
    assert_true(graphs_ms < chains_ms && chains_ms < brt_gpu_job_ms(&job, &shape, &gpu));
}

/* Threads share a solve of a third of a millisecond, but would only wait on one of 20 µs. */
static void more_threads_count_for_a_small_factor_but_not_a_tiny_one(void **state) {
    (void)state;
    const brt_workload two = {.factorisations = 1, .solves = 1000, .batch = 1, .threads = 2};
    brt_workload sixteen = two;
    sixteen.threads = 16;
    const brt_symbolic small = {.n = 5000, .entries = 500000};
    const brt_symbolic tiny = {.n = 1000, .entries = 20000};
    assert_true(brt_cpu_job_ms(&sixteen, &small) < brt_cpu_job_ms(&two, &small) / 2);
    assert_true(brt_cpu_job_ms(&sixteen, &tiny) >= brt_cpu_job_ms(&two, &tiny));
}

int main(int argc, char **argv) {
    faults = (opencl_faults){.poses_as_gpu = true, .miscomputes = getenv("MISCOMPUTES")};
    berth_probe_main(argc, argv);
    /* The process remembers a pass, so these two come first. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_gpu_that_miscomputes_is_never_used, start_afresh),
        cmocka_unit_test_setup(a_named_gpu_is_tested_once, start_afresh),
        cmocka_unit_test_setup(a_gpu_is_measured_once_and_its_memory_read_each_time, start_afresh),
        cmocka_unit_test_setup(a_damaged_or_outdated_record_is_made_again, start_afresh),
        cmocka_unit_test_setup(a_gpu_that_fails_its_probe_is_not_loaded, start_afresh),
        cmocka_unit_test_setup(a_busy_gpu_is_tried_again, start_afresh),
        cmocka_unit_test_setup(a_small_job_looks_for_no_gpu, start_afresh),
        cmocka_unit_test(slow_launches_count_against_a_gpu),
        cmocka_unit_test(more_threads_count_for_a_small_factor_but_not_a_tiny_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
