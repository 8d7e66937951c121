/* The solver's budget on made-up machines, beside what `berth devices` shows there. */
#include "devices/expect.h"

#include <stdlib.h>
#include <string.h>

#define APU "0000:c2:00.0"
#define SPARK "000f:01:00.0"
#define REAL_OPENCL_AS_RADEON                                          \
    "LD_LIBRARY_PATH= OCL_ICD_VENDORS=pocl.icd SMALL_CARD=gpu,radeon " \
    "OPENCL_LAYERS='" SMALL_CARD_LAYER "'"

/* Also checks that the two agree. */
static void plan(const char *api, int device_mib, int host_mib, int limit_mib) {
    SURVEY();
    const int64_t shown = number_at("0.memory.available_bytes");
    take_report(run_shell("%s '" BUILD_DIR "/tests/planner' %s %d %d %d", on_machine(), api,
                          device_mib, host_mib, limit_mib));
    expect_number("available", shown);
}

static void expect_refusal(const char *part) {
    assert_contains(json_string_value(report_part("refusal")), part);
}

static void add_apu(int64_t bank, int64_t vram, int64_t gtt, int64_t hip_free) {
    put_amd_gpu((amd_gpu){APU, 110501, .is_apu = true, .bank = bank, .vram = vram, .gtt = gtt});
    list_device("hip", "pci=" APU "; arch=gfx1151; integrated=1; total=%lld; free=%lld",
                (long long)(bank ? bank : vram), (long long)hip_free);
}

static void a_strix_halo_with_a_raised_quota_is_bound_by_ram(void **state) {
    (void)state;
    put_meminfo(126400 * MIB, 91152 * MIB);
    add_apu(122880 * MIB, 2 * GIB, 122880 * MIB, 122879 * MIB);
    plan("hip", 91000, 152, 0);
    expect_number("available", 91152 * MIB);
    expect_number("limit", 0);
    expect_refusal("none");
    plan("hip", 91000, 153, 0);
    expect_refusal("needs 91153 MiB on memory that the GPU shares with the host");
}

static void a_strix_halo_with_more_ram_is_bound_by_its_quota(void **state) {
    (void)state;
    put_meminfo(124412 * MIB, 121595 * MIB);
    add_apu(62206 * MIB, 512 * MIB, 62206 * MIB, 62060 * MIB);
    plan("hip", 62060, 1000, 0);
    expect_refusal("none");
    plan("hip", 62061, 0, 0);
    expect_refusal("needs 62061 MiB on hip, which has 62060 MiB available");
}

static void a_large_carve_out_is_not_charged_to_the_host(void **state) {
    (void)state;
    put_meminfo(31 * GIB, 26 * GIB);
    add_apu(0, 96 * GIB, 15 * GIB, 96 * GIB);
    plan("hip", 96 << 10, 26 << 10, 0);
    expect_number("available", 96 * GIB);
    expect_number("limit", 96 * GIB - 128 * MIB);
    expect_refusal("none");
}

static void a_small_carve_out_overflows_into_the_host(void **state) {
    (void)state;
    put_meminfo(16 * GIB, 10 * GIB);
    add_apu(0, 512 * MIB, 8 * GIB, 420 * MIB);
    plan("hip", 420, 10 << 10, 0);
    expect_number("available", 420 * MIB);
    expect_refusal("none");
    plan("hip", 9 << 10, 1 << 10, 0);
    expect_refusal("none");
    plan("hip", 421, 10 << 10, 0);
    expect_refusal("shares with the host, which has 10240 MiB available");
}

static void a_dgx_spark_has_its_page_cache_too(void **state) {
    (void)state;
    put_meminfo(120 * GIB, 110 * GIB);
    put_pci_gpu(SPARK, 0x10de, 0x2e12, "nvidia");
    list_device("cuda", "pci=" SPARK "; uuid=%s; capability=121; integrated=1; total=120G; free=1G",
                nvidia_uuid(1));
    plan("cuda", 100 << 10, 0, 0);
    expect_number("available", 110 * GIB);
    expect_refusal("none");
}

static void a_refusal_gives_both_numbers(void **state) {
    (void)state;
    put_meminfo(4 * GIB, 3 * GIB);
    add_nvidia_card(1, "total=4G; free=2050M");
    plan("cuda", 2048, 3072, 0);
    expect_refusal("none");
    assert_in_range(number_at("limit"), 1800 * MIB, 2047 * MIB);
    plan("cuda", 2049, 0, 0);
    expect_refusal("the plan needs 2049 MiB on cuda, which has 2048 MiB available");
    plan("cuda", 0, 3073, 0);
    expect_refusal("the plan needs 3073 MiB on the host, which has 3072 MiB available");
    plan("cuda", 1025, 0, 1024);
    expect_refusal("the plan needs 1025 MiB on cuda, which has 1024 MiB under the limit");
    expect_number("limit", GIB);
}

static void the_cpu_refuses_in_the_analysis(void **state) {
    (void)state;
    put_meminfo(4 * GIB, 50 * MIB);
    shell_result run = run_shell("'" BUILD_DIR "/make-kkt' 30 | %s " BERTH
                                 " bench /dev/stdin --device cpu --batch 4000",
                                 on_machine());
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "on the host, which has 50 MiB available");
}

static void a_display_watchdog_shortens_cudas_launches(void **state) {
    (void)state;
    add_nvidia_card(1, "total=4G; free=2G");
    plan("cuda", 0, 0, 0);
    expect_number("cuts_launches", 0);
    expect_number("chained_launches", 1);
    script("cuda/0", "watchdog=1");
    plan("cuda", 0, 0, 0);
    expect_number("cuts_launches", 1);
    expect_number("chained_launches", 3);
}

static void a_named_card_gets_no_code_of_another_instruction_set(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){"0000:03:00.0", 100300, .vram = 16 * GIB});
    list_device("hip", "pci=0000:03:00.0; arch=gfx1030; total=16G; free=16G");
    setenv("HSA_OVERRIDE_GFX_VERSION", "11.0.0", 1);
    static const char *const apis[] = {"hip", "opencl"};
    for (int i = 0; i < 2; i++) {
        shell_result run =
            run_shell("'" BUILD_DIR "/make-kkt' 4 | %s %s " BERTH " solve - --device %s",
                      on_machine(), i ? REAL_OPENCL_AS_RADEON : "", apis[i]);
        assert_int_equal(run.status, 1);
        assert_contains(run.err, "makes this gfx1030 pass for a gfx1100");
        assert_contains(run.err, "unset HSA_OVERRIDE_GFX_VERSION");
    }
    assert_null(strstr(logged_calls(), "allocate"));
    assert_null(strstr(logged_calls(), "launch"));
}

static void a_named_opencl_card_is_not_saved_by_a_variable_that_rocm_ignores(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){"0000:03:00.0", 100301, .vram = 12 * GIB});
    setenv("HSA_OVERRIDE_GFX_VERSION", "11.0.0", 1);
    setenv("HSA_OVERRIDE_GFX_VERSION_1", "10.3.0", 1);
    shell_result run = run_shell("'" BUILD_DIR "/make-kkt' 4 | %s " REAL_OPENCL_AS_RADEON " " BERTH
                                 " solve - --device opencl",
                                 on_machine());
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "VERSION=11.0.0 makes this gfx1031 pass for a gfx1100");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(a_strix_halo_with_a_raised_quota_is_bound_by_ram),
        MACHINE_TEST(a_strix_halo_with_more_ram_is_bound_by_its_quota),
        MACHINE_TEST(a_large_carve_out_is_not_charged_to_the_host),
        MACHINE_TEST(a_small_carve_out_overflows_into_the_host),
        MACHINE_TEST(a_dgx_spark_has_its_page_cache_too),
        MACHINE_TEST(a_refusal_gives_both_numbers),
        MACHINE_TEST(the_cpu_refuses_in_the_analysis),
        MACHINE_TEST(a_display_watchdog_shortens_cudas_launches),
        MACHINE_TEST(a_named_card_gets_no_code_of_another_instruction_set),
        MACHINE_TEST(a_named_opencl_card_is_not_saved_by_a_variable_that_rocm_ignores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
