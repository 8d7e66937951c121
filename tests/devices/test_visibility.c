/* Each vendor's rules for its variables, partitions, and what `berth pick` makes of them. */
#include "devices/expect.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *value;
    const char *visible; /* a character for each device: a digit, or - if it is hidden */
} rule;

static void expect_visible(const char *variable, const char *value, const char *visible) {
    setenv(variable, value, 1);
    survey_files();
    for (int i = 0; visible[i]; i++) {
        expect_status(i, visible[i] == '-' ? "hidden" : "unchecked");
    }
}

static void expect_rules(const char *variable, const rule *rules, size_t count) {
    for (size_t k = 0; k < count; k++) {
        expect_visible(variable, rules[k].value, rules[k].visible);
        const char *hidden = strchr(rules[k].visible, '-');
        if (hidden) {
            expect_problem((int)(hidden - rules[k].visible), "hidden", variable);
        }
    }
    unsetenv(variable);
}

static void add_amd_cards(void) {
    put_amd_gpu((amd_gpu){"0000:03:00.0", 90010, .vram = 64 * GIB, .unique_id = 0xab1});
    put_amd_gpu((amd_gpu){"0000:04:00.0", 90010, .vram = 64 * GIB, .unique_id = 0xab2});
    put_amd_gpu((amd_gpu){"0000:05:00.0", 90010, .vram = 64 * GIB, .vram_used = 60 * GIB});
}

static void cuda_rules(void **state) {
    (void)state;
    static const rule rules[] = {{"", "---"},          {"2,0", "0-2"},   {"0,2,-1,1", "0-2"},
                                 {"1,7,2", "-1-"},     {"0,0", "---"},   {" 1, 2", "-12"},
                                 {"GPU-02", "-1-"},    {"GPU-0", "---"}, {"GPU-0334,0", "0-2"},
                                 {"NoDevFiles", "---"}};
    /* What driver 580 does on a machine with one card. */
    static const rule observed[] = {{"", "-"},       {"0,0", "-"},  {"0x", "0"},
                                    {" 0", "0"},     {"1,0", "-"},  {"0,-1", "0"},
                                    {"GPU-01", "0"}, {"GPU-", "-"}, {"00", "0"}};
    add_nvidia_card(1, NULL);
    expect_rules("CUDA_VISIBLE_DEVICES", observed, BRT_LENGTH(observed));
    add_nvidia_card(2, NULL);
    add_nvidia_card(3, NULL);
    expect_rules("CUDA_VISIBLE_DEVICES", rules, BRT_LENGTH(rules));
}

static void rocr_rules(void **state) {
    (void)state;
    static const rule rules[] = {{"", "---"},       {" 2 , 0", "0-2"},
                                 {"0x1", "-1-"},    {"0,0,1", "0--"},
                                 {"1,x,2", "-1-"},  {"gpu-0000000000000AB2", "-1-"},
                                 {"GPU-00", "---"}, {"GPU-XX", "---"}};
    add_amd_cards();
    expect_rules("ROCR_VISIBLE_DEVICES", rules, BRT_LENGTH(rules));
}

static void hip_rules(void **state) {
    (void)state;
    static const rule rules[] = {{"", "---"},
                                 {"0,0,1", "01-"},
                                 {"0, 1", "0--"},
                                 {"0x1", "---"},
                                 {"2,9,0", "--2"},
                                 {"GPU-0000000000000ab2", "-1-"},
                                 {"GPU-0000000000000AB2", "---"}};
    add_amd_cards();
    expect_rules("HIP_VISIBLE_DEVICES", rules, BRT_LENGTH(rules));
    expect_rules("CUDA_VISIBLE_DEVICES", rules, BRT_LENGTH(rules));
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    expect_visible("HIP_VISIBLE_DEVICES", "1", "-1-");
}

/* Cards come before the integrated GPU, unless the order of addresses is asked for. */
static void level_zero_rules(void **state) {
    (void)state;
    static const rule rules[] = {{"", "012"}, {"0", "-1-"}, {"7,2", "0--"}, {"1.0", "---"}};
    put_pci_gpu("0000:00:02.0", 0x8086, 0xa788, "i915");
    put_pci_gpu("0000:03:00.0", 0x8086, 0x56a0, "i915");
    put_pci_gpu("0000:04:00.0", 0x8086, 0x56a0, "xe");
    expect_rules("ZE_AFFINITY_MASK", rules, BRT_LENGTH(rules));
    setenv("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE", 1);
    expect_visible("ZE_AFFINITY_MASK", "1.0", "--2");
    setenv("ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1", 1);
    expect_visible("ZE_AFFINITY_MASK", "0", "0--");
}

/* CUDA's default order is not published, so its own list overrules the guess. */
static void the_runtimes_list_decides(void **state) {
    (void)state;
    for (int bus = 1; bus <= 2; bus++) {
        add_nvidia_card(bus, NULL);
        list_device("nvml", "pci=0000:0%d:00.0; uuid=%s; total=16G; free=15G", bus,
                    nvidia_uuid(bus));
    }
    list_device("cuda", "pci=0000:02:00.0; uuid=%s; total=16G; free=14G", nvidia_uuid(2));
    setenv("CUDA_VISIBLE_DEVICES", "0", 1);
    SURVEY();
    expect_status(0, "hidden");
    expect_view(1, "cuda", "usable", 0);
    assert_int_equal(run_berth("doctor").status, 0);
    assert_int_equal(run_berth("pick --count 2").status, 1);
}

static void a_container_is_given_one_of_three(void **state) {
    (void)state;
    add_amd_cards();
    remove_file("dev/dri/renderD128");
    remove_file("dev/dri/renderD130");
    put_pci_gpu("0000:06:00.0", 0x1ed5, 0x0100, "mtgpu");
    remove_file("dev/dri/renderD131");
    list_device("hip", "pci=0000:04:00.0; arch=gfx90a; total=64G; free=63G");
    setenv("ROCR_VISIBLE_DEVICES", "0", 1);
    SURVEY();
    expect_problem(0, "withheld", "was not given it");
    expect_problem(3, "withheld", "was not given it");
    expect_status(0, "hidden");
    expect_view(1, "hip", "usable", 0);
}

static void opencl_counts_every_device(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    list_device("opencl", "name=The CPU; software=1");
    list_device("opencl", "pci=0000:01:00.0; vendor=0x10de; fp64=0");
    list_device("opencl", "pci=0000:01:00.0; vendor=0x10de; addressed=nvidia");
    SURVEY();
    expect_devices(1);
    expect_view(0, "opencl", "usable", 2);
}

#define SLICE(n) "MIG-" #n "1111111-2222-3333-4444-555555555555"

/* CUDA lists only the first, so the others are checked by UUID in children of their own. */
static void mig_slices_are_devices(void **state) {
    (void)state;
    static const char *const slices[] = {SLICE(a), SLICE(b), SLICE(c)};
    add_nvidia_card(1, NULL);
    list_device("nvml", "pci=0000:01:00.0; uuid=%s; mig=1; memory=4", nvidia_uuid(1));
    for (int i = 0; i < 3; i++) {
        list_device("nvml", "card=0; uuid=%s; instance=%d; total=%dG; free=%d.9G", slices[i], i > 0,
                    i ? 20 : 10, i ? 19 : 9);
        list_device("slices", "pci=0000:01:00.0; uuid=%s; total=%dG; free=%d.5G; launch=%d",
                    slices[i], i ? 20 : 10, i ? 19 : 9, i == 1 ? 719 : 0);
    }
    list_device("cuda", "pci=0000:01:00.0; uuid=" SLICE(a) "; total=10G; free=9.5G");
    SURVEY();
    expect_devices(3);
    expect_status(0, "usable");
    expect_status(1, "unusable");
    expect_status(2, "usable");
    expect("2.id", "0000:01:00.0/2");
    expect("1.memory.pool", "0000:01:00.0/instance1");
    expect("2.memory.pool", "0000:01:00.0/instance1");
    expect_pick("", "export CUDA_VISIBLE_DEVICES=" SLICE(c) "\n");

    setenv("CUDA_VISIBLE_DEVICES", SLICE(c), 1);
    SURVEY();
    expect_status(0, "hidden");
    expect_view(2, "cuda", "usable", 0);
}

static void pick_prefers_room_and_uuids(void **state) {
    (void)state;
    add_amd_cards();
    expect_pick("--quick --count 2",
                "export ROCR_VISIBLE_DEVICES=GPU-0000000000000ab1,GPU-0000000000000ab2\n");
    expect_pick("--quick --count all", "export ROCR_VISIBLE_DEVICES=0,1,2\n");
    shell_result refusal = run_berth("pick --quick --count 3 --need 12G");
    assert_int_equal(refusal.status, 1);
    assert_null(strstr(refusal.out, "export"));
    assert_contains(refusal.err, "0000:05:00.0: It has 4.0 GiB");

    setenv("HIP_VISIBLE_DEVICES", "1,2", 1);
    expect_pick("--quick", "export ROCR_VISIBLE_DEVICES=GPU-0000000000000ab2\n"
                           "export HIP_VISIBLE_DEVICES=0\n");
    take_report(run_berth("pick --quick --json"));
    expect("devices", "[\"0000:04:00.0\"]");
    expect("env.HIP_VISIBLE_DEVICES", "0");
}

static void pick_goes_by_api_and_build(void **state) {
    (void)state;
    add_nvidia_card(1, "capability=61; total=24G; free=23G");
    add_nvidia_card(2, "capability=89");
    put_amd_gpu((amd_gpu){"0000:03:00.0", 110000, .vram = 8 * GIB});
    list_device("hip", "pci=0000:03:00.0; arch=gfx1100; total=8G; free=7G");
    assert_contains(run_berth("pick").out, nvidia_uuid(1));
    assert_contains(run_berth("pick --cuda-archs 86").out, nvidia_uuid(2));
    expect_pick("--api hip", "export ROCR_VISIBLE_DEVICES=0\n");
    assert_int_equal(run_berth("pick --cuda-archs 90").status, 1);
}

static void pick_counts_a_shared_pool_once(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){"0000:02:00.0", 90402, true, .bank = 32 * GIB, .gtt = 64 * GIB});
    put_amd_gpu((amd_gpu){"0001:02:00.0", 90402, true, .bank = 32 * GIB, .gtt = 64 * GIB});
    list_device("hip", "pci=0000:02:00.0; arch=gfx942; integrated=1; total=32G; free=32G");
    list_device("hip", "pci=0001:02:00.0; arch=gfx942; integrated=1; total=32G; free=32G");
    expect_pick("--count 2 --need 24G", "export ROCR_VISIBLE_DEVICES=0,1\n");
    assert_int_equal(run_berth("pick --count 2 --need 25G").status, 1);
}

static void which_cuda_builds_run_on_an_sm_89(void **state) {
    (void)state;
    static const char *const run[] = {"89",         "sm_80", "8.6",        "75+PTX",
                                      "compute_52", "89a",   "70-virtual", "'61 86-real'"};
    static const char *const fail[] = {"90", "75", "90+PTX", "86a", "75-real,120"};
    add_nvidia_card(1, "capability=89");
    for (size_t i = 0; i < BRT_LENGTH(run); i++) {
        assert_int_equal(run_berth("pick --quick --cuda-archs %s", run[i]).status, 0);
    }
    for (size_t i = 0; i < BRT_LENGTH(fail); i++) {
        assert_int_equal(run_berth("pick --quick --cuda-archs %s", fail[i]).status, 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(cuda_rules),
        MACHINE_TEST(rocr_rules),
        MACHINE_TEST(hip_rules),
        MACHINE_TEST(level_zero_rules),
        MACHINE_TEST(the_runtimes_list_decides),
        MACHINE_TEST(a_container_is_given_one_of_three),
        MACHINE_TEST(opencl_counts_every_device),
        MACHINE_TEST(mig_slices_are_devices),
        MACHINE_TEST(pick_prefers_room_and_uuids),
        MACHINE_TEST(pick_goes_by_api_and_build),
        MACHINE_TEST(pick_counts_a_shared_pool_once),
        MACHINE_TEST(which_cuda_builds_run_on_an_sm_89),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
