/* Plans against the memory that there is. The host's and the driver's figures are doubles. */
#include "base/numbers.h"
#include "sparse/driver/placement/budget.h"
#include "sparse/systems.h"

#include <berth/devices.h>

static int64_t host_bytes;
static int64_t driver_bytes;
static brt_gpu_traits traits;
static brt_place on_gpu;

berth_status __real_berth_read_host(const berth_machine *machine, berth_host *host,
                                    berth_error *error);

berth_status __wrap_berth_read_host(const berth_machine *machine, berth_host *host,
                                    berth_error *error) {
    berth_status status = __real_berth_read_host(machine, host, error);
    assert_true(host->available_bytes > 0);
    host->available_bytes = host_bytes;
    host->swap_free_bytes = 0;
    return status;
}

int64_t __wrap_brt_gpu_free_bytes(brt_gpu *gpu) {
    (void)gpu;
    return driver_bytes;
}

const brt_gpu_traits *__wrap_brt_gpu_traits_of(const brt_gpu *gpu) {
    (void)gpu;
    return &traits;
}

static int start_afresh(void **state) {
    (void)state;
    host_bytes = 3 * BRT_GIB;
    driver_bytes = 2 * BRT_GIB;
    on_gpu = (brt_place){.gpu = (brt_gpu *)&traits, .spelling = "cuda:1"};
    return 0;
}

static const char *refusal(int64_t device_mib, int64_t host_mib) {
    static berth_error error;
    brt_needs needs = {.device_bytes = device_mib * BRT_MIB, .host_bytes = host_mib * BRT_MIB};
    return brt_check_budget(&on_gpu, &needs, 0, &error) == BERTH_OUT_OF_MEMORY ? error.message : "";
}

static void a_refusal_gives_both_numbers(void **state) {
    (void)state;
    assert_string_equal(refusal(2048, 3072), "");
    assert_string_equal(refusal(2049, 0),
                        "the plan needs 2049 MiB on cuda:1, which has 2048 MiB available");
    assert_string_equal(refusal(0, 3073),
                        "the plan needs 3073 MiB on the host, which has 3072 MiB available");
    on_gpu.memory_limit = BRT_GIB;
    assert_string_equal(refusal(1025, 0),
                        "the plan needs 1025 MiB on cuda:1, which has 1024 MiB under the limit");
}

static void shared_memory_is_one_pool(void **state) {
    (void)state;
    on_gpu.chosen.shares_host_memory = true;
    assert_string_equal(refusal(2000, 1072), "");
    assert_contains(refusal(2000, 1073), "needs 3073 MiB");
    assert_int_equal(brt_device_limit(&on_gpu, 0), 0);
}

static void the_least_figure_bounds_the_plan(void **state) {
    (void)state;
    assert_in_range(brt_device_limit(&on_gpu, 0), 1800 * BRT_MIB, 2047 * BRT_MIB);
    on_gpu.chosen.available_bytes = BRT_GIB;
    assert_in_range(brt_device_limit(&on_gpu, 0), 800 * BRT_MIB, 1023 * BRT_MIB);
    on_gpu.memory_limit = 500 * BRT_MIB;
    assert_int_equal(brt_device_limit(&on_gpu, 100 * BRT_MIB), 500 * BRT_MIB);
    driver_bytes = -1;
    assert_int_equal(brt_device_limit(&(brt_place){.gpu = on_gpu.gpu}, 0), 0);
}

static void the_cpu_refuses_in_the_analysis(void **state) {
    (void)state;
    host_bytes = 50 * BRT_MIB;
    berth_matrix matrix = lower_triplets(grid_system(30));
    berth_options options = {.size = sizeof options, .device = "cpu", .batch = 2000};
    berth_solver *solver;
    berth_error error;
    assert_int_equal(berth_analyse(&matrix, &options, &solver, &error), BERTH_OUT_OF_MEMORY);
    assert_contains(error.message, "on the host, which has 50 MiB available");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_refusal_gives_both_numbers, start_afresh),
        cmocka_unit_test_setup(shared_memory_is_one_pool, start_afresh),
        cmocka_unit_test_setup(the_least_figure_bounds_the_plan, start_afresh),
        TEST(the_cpu_refuses_in_the_analysis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
