/* Ten machines from public reports, as captures. No report is a whole capture, so each value is
 * either reported() or made_up(). LUIDs, addresses, versions and the outcomes of checks are made up
 * throughout. */
#include "support/support.h"

#include "base/numbers.h"
#include "base/words.h"

#include <berth/devices.h>
#include <berth/fit.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GIB ((double)BRT_GIB)
#define MIB ((double)BRT_MIB)

static json_t *facts;
static berth_machine *machine;
static berth_device gpu;
static berth_error error;

/* The pairs are as in "total=12G; name=A card". */
static void put(const char *prefix, const char *pairs) {
    for (char pair[128]; brt_next_item(&pairs, ";", pair, sizeof pair);) {
        char key[256];
        char digits[24];
        char *value = strchr(pair, '=');
        char *unit;
        *value++ = '\0';
        const double size = strtod(value, &unit);
        if (unit > value && brt_lists("G M", unit)) {
            snprintf(digits, sizeof digits, "%.0f", size * (*unit == 'G' ? GIB : MIB));
            value = digits;
        }
        snprintf(key, sizeof key, "%s/%s", prefix, pair + strspn(pair, " "));
        json_object_set_new(facts, key, json_string(value));
    }
}

#define reported put
#define made_up put

#define ADAPTER "adapters/c3f2"
#define USAGE "usage/c3f2"

static int start(void **state) {
    (void)state;
    json_decref(facts);
    facts = json_object();
    made_up("host", "system=windows; ram_total=32G; ram_available=24G; commit_available=200G");
    made_up("adapters", "end=done");
    made_up(ADAPTER, "name=A GPU; pci=0000:c5:00.0; integrated=0; dedicated_system=0");
    return 0;
}

/* The API lists the adapter by its LUID alone, and its check passes. */
static void list_in(const char *api, const char *vendor) {
    char record[32];
    snprintf(record, sizeof record, "%s/0", api);
    made_up(api, "count=1; end=done; version=60400000");
    made_up(record, "name=A GPU; luid=c3f2; check/stage=kernel; check/end=done");
    made_up(record, vendor);
    made_up(ADAPTER, vendor);
}

static void assert_no_linux_in(const berth_problem *problems, int count) {
    static const char *const signs[] = {"sudo", "export ", "unset ", ".so",
                                        "/dev", "dmesg",   "apt "};
    for (int i = 0; i < count; i++) {
        for (size_t k = 0; k < sizeof signs / sizeof *signs; k++) {
            if (strstr(problems[i].remedy, signs[k]) || strstr(problems[i].reason, signs[k])) {
                fail_msg("%s %s", problems[i].reason, problems[i].remedy);
            }
        }
    }
}

static void replay(void) {
    json_t *capture = json_pack("{s:i, s:O}", "capture", 1, "facts", facts);
    char *text = json_dumps(capture, 0);
    const berth_discovery_options options = {sizeof options,
                                             .replay = scratch_file("c.json", text)};
    free(text);
    json_decref(capture);
    berth_machine_free(machine);
    assert_ok(berth_discover(&options, &machine, &error), &error);
    assert_int_equal(berth_device_count(machine), 1);
    gpu = (berth_device){.size = sizeof gpu};
    assert_ok(berth_read_device(machine, 0, &gpu, &error), &error);
    assert_no_linux_in(gpu.problems, json_object_get(facts, "host/system") ? gpu.problem_count : 0);
}

static void expect(berth_figure figure, double bytes, const char *limit) {
    if (fabs((double)figure.bytes - bytes) > 4 * MIB || strcmp(figure.limited_by, limit) != 0) {
        fail_msg("%.3f GiB by '%s', and not %.3f by '%s'", (double)figure.bytes / GIB,
                 figure.limited_by, bytes / GIB, limit);
    }
}

static const char *remedy_for(const char *code) {
    for (int i = 0; i < gpu.problem_count; i++) {
        if (!strcmp(gpu.problems[i].code, code)) {
            return gpu.problems[i].remedy;
        }
    }
    return NULL;
}

static bool has_room_for(double bytes, berth_budget budget) {
    int index;
    int count;
    assert_ok(berth_find_room(machine, (int64_t)bytes, budget, &index, &count, &error), &error);
    return count == 1;
}

/* github.com/unslothai/unsloth/pull/10418 */
static void m1_strix_halo_reaches_past_its_carve_out(void **state) {
    (void)state;
    list_in("hip", "vendor=0x1002");
    list_in("vulkan", "vendor=0x1002");
    reported("host", "ram_total=63.65G");
    reported(ADAPTER, "dedicated=64G; integrated=1");
    reported("hip/0", "total=99.74G; arch=gfx1151");
    reported("vulkan/0", "total=111.65G");
    made_up(ADAPTER, "shared=47.65G"); /* what Vulkan's heaps have beyond the carve-out */
    made_up(USAGE, "dedicated=0.5G; shared=0");
    made_up("hip/0", "check/free=99.6G");
    made_up("host", "ram_available=56G");
    replay();
    expect(gpu.memory.capacity, 111.65 * GIB, "shared");
    expect(gpu.memory.available, 111.15 * GIB, "shared");
    assert_true(has_room_for(110.2 * GIB, BERTH_BUDGET_DEFAULT));
    assert_null(remedy_for("large-carve-out"));

    made_up("host", "ram_available=10G");
    replay();
    expect(gpu.memory.available, 73.5 * GIB, "ram");
    assert_false(has_room_for(77 * GIB, BERTH_BUDGET_REACHABLE));
}

/* github.com/ggml-org/llama.cpp/issues/16832. The probe adds the heaps up: see test_discovery.py.
 */
static void m2_a_split_heap_counts_whole(void **state) {
    (void)state;
    list_in("vulkan", "vendor=0x1002");
    reported(ADAPTER, "dedicated=96G; integrated=1");
    made_up("vulkan/0", "total=96G; free=91.2G"); /* the reported 32 and 30.4, three times */
    made_up(ADAPTER, "shared=16G");
    made_up(USAGE, "dedicated=0; shared=0");
    replay();
    expect(gpu.memory.vulkan_budget, 91.2 * GIB, "budget");
    expect(gpu.memory.capacity, 112 * GIB, "shared");
}

/* github.com/ROCm/legacy-rocm-build/issues/5940 */
static void m3_a_large_carve_out_comes_with_a_warning(void **state) {
    (void)state;
    list_in("hip", "vendor=0x1002");
    reported(ADAPTER, "dedicated=96G; integrated=1");
    made_up(ADAPTER, "shared=16G");
    made_up(USAGE, "dedicated=0; shared=0");
    replay();
    expect(gpu.memory.capacity, (96 + 16) * GIB, "shared");
    assert_int_equal(gpu.status, BERTH_USABLE);
    assert_contains(remedy_for("large-carve-out"), "one large allocation");
}

/* github.com/ggml-org/llama.cpp/issues/26089, which has no readings: only the model's size. */
static void m4_a_tiny_carve_out_leaves_the_shared_allowance(void **state) {
    (void)state;
    list_in("hip", "vendor=0x1002");
    made_up(ADAPTER, "dedicated=512M; shared=15.75G; integrated=1");
    made_up(USAGE, "dedicated=512M; shared=0.75G");
    made_up("hip/0", "total=512M; check/free=0");
    replay();
    assert_int_equal(gpu.status, BERTH_USABLE);
    expect(gpu.memory.available, 15 * GIB, "shared");
    assert_true(has_room_for(12.56e9, BERTH_BUDGET_DEFAULT));

    made_up("host", "ram_available=9G");
    replay();
    expect(gpu.memory.available, 9 * GIB, "ram");
}

/* github.com/likelovewant/ROCmLibs-for-gfx1103-AMD780M-APU/issues/67 */
static void m5_the_780m_has_dedicated_plus_shared(void **state) {
    (void)state;
    list_in("hip", "vendor=0x1002");
    reported(ADAPTER, "dedicated=16G");
    reported("hip/0", "arch=gfx1103");
    made_up("hip", "version=50700000"); /* which calls it a card */
    made_up("hip/0", "integrated=0");
    json_object_del(facts, ADAPTER "/integrated");
    made_up(ADAPTER, "shared=16G");
    made_up(USAGE, "dedicated=1G; shared=0");
    replay();
    assert_int_equal(gpu.integrated, 1);
    expect(gpu.memory.capacity, 32 * GIB, "shared");
    expect(gpu.memory.available, 31 * GIB, "shared");
}

/* github.com/ollama/ollama/issues/13153 */
static void m6_arc_130v_is_held_to_free_ram(void **state) {
    (void)state;
    list_in("level-zero", "vendor=0x8086");
    reported(ADAPTER, "name=Intel(R) Arc(TM) 130V GPU (16GB); dedicated=134217728; "
                      "shared=29470189240; integrated=1");
    reported(USAGE, "shared=1070800896");
    reported("adapters/c4a0", "name=Microsoft Basic Render Driver; shared=29470189240");
    made_up("adapters/c4a0", "vendor=0x1414; dedicated=0");
    made_up(USAGE, "dedicated=0");
    made_up("host", "ram_available=28G");
    replay();
    expect(gpu.memory.available, 134217728.0 + 29470189240.0 - 1070800896.0, "shared");

    made_up("host", "ram_available=19G");
    replay();
    expect(gpu.memory.available, 19.125 * GIB, "ram");
    assert_string_equal(gpu.memory.pool, "host");
}

/* github.com/ROCm/librocdxg/issues/57 */
static void m7_hip_ignores_other_programs(void **state) {
    (void)state;
    list_in("hip", "vendor=0x1002");
    reported("hip/0", "total=24560M; check/free=24410M");
    reported(ADAPTER, "dedicated=24517M"); /* WSL2's total, and next its total less its free */
    reported(USAGE, "dedicated=18204M");
    made_up(ADAPTER, "shared=16G");
    made_up(USAGE,
            "shared=0; local/budget=23G; local/used=0; non-local/budget=15G; non-local/used=0");
    made_up("hip/0", "managedMemory=1");
    replay();
    expect(gpu.memory.driver_free, 24410 * MIB, "vram");
    expect(gpu.memory.available, 6313 * MIB, "vram");
    assert_false(has_room_for(6400 * MIB, BERTH_BUDGET_MANAGED));
    assert_false(has_room_for(6400 * MIB, BERTH_BUDGET_REACHABLE));

    json_object_del(facts, USAGE "/dedicated");
    replay();
    expect(gpu.memory.available, 23 * GIB, "budget");
    assert_contains(remedy_for("usage-unknown"), "lodctr");
    json_object_del(facts, USAGE "/local/budget");
    replay();
    assert_int_equal(gpu.memory.available.bytes, BERTH_UNKNOWN);
}

static void list_in_nvml(const char *pairs) {
    made_up("nvml", "count=1; end=done");
    made_up("nvml/0", "name=A GPU; card=0; pci=0000:c5:00.0");
    made_up("nvml/0", pairs);
}

/* github.com/ollama/ollama/issues/9167 */
static void m8_the_budget_binds_and_not_the_card(void **state) {
    (void)state;
    list_in("cuda", "vendor=0x10de");
    list_in_nvml("total=22G; free=21.5G"); /* the reported 18.3 and 3.2 together */
    reported(ADAPTER, "dedicated=22G");
    reported("cuda/0", "total=22G; check/free=18.3G");
    made_up(ADAPTER, "shared=16G");
    made_up(USAGE, "dedicated=0.5G; shared=0; local/budget=18.7G; local/used=0"); /* 85% */
    replay();
    expect(gpu.memory.capacity, 22 * GIB, "vram");
    expect(gpu.memory.available, 18.7 * GIB - 460 * MIB, "budget"); /* 18.3, after a context */
    assert_false(has_room_for(20.2 * GIB, BERTH_BUDGET_REACHABLE));
}

/* github.com/Joakimpalm-Zen/xyntetik-runner/pull/105, from a process that has its context. */
static void m9_the_lesser_of_the_driver_and_the_budget(void **state) {
    (void)state;
    list_in("cuda", "vendor=0x10de");
    reported("asked", "holds_context=1");
    reported(USAGE, "local/budget=7600000000; local/used=140000000");
    reported(ADAPTER, "dedicated=8G");
    list_in_nvml("total=8G; free=7.5G");
    made_up(USAGE, "dedicated=0.5G; shared=0");
    replay();
    expect(gpu.memory.available, 7.46e9, "budget");

    made_up("nvml/0", "free=5G");
    replay();
    expect(gpu.memory.available, 5 * GIB, "vram");
}

/* github.com/microsoft/WSL/issues/11050, where 30 GiB could be allocated. */
static void m10_wsl2_never_counts_the_spill(void **state) {
    (void)state;
    json_object_clear(facts);
    reported("host", "dxg=present");
    reported("nvml", "driver=546.33");
    reported("cuda/0", "total=16G");
    list_in_nvml("total=16G; free=15G");
    made_up("host", "meminfo=MemTotal: 67108864 kB\nMemAvailable: 60000000 kB");
    made_up("cuda", "count=1; end=done");
    /* A driver that claims all that it could. */
    made_up("cuda/0", "name=A GPU; pci=0000:c5:00.0; managedMemory=1; concurrentManagedAccess=1; "
                      "check/free=30G; check/end=done");
    replay();
    expect(gpu.memory.capacity, 16 * GIB, "vram");
    expect(gpu.memory.available, 15 * GIB, "vram");
    expect(gpu.memory.managed, 15 * GIB, "vram");
    expect(gpu.memory.reachable, 15 * GIB, "vram");
}

/* From here on everything is made up. */
static void the_commit_limit_binds_the_host(void **state) {
    (void)state;
    list_in("hip", "vendor=0x1002");
    made_up("host", "commit_available=3G");
    replay();
    berth_host host = {.size = sizeof host};
    assert_ok(berth_read_host(machine, &host, &error), &error);
    assert_int_equal(host.available_bytes, 3 * BRT_GIB);
    assert_string_equal(host.limited_by, "commit");
}

static void problems_get_remedies_for_windows(void **state) {
    static const char *const cases[][5] = {
        {"cuda", "cuda/0", "check/end=crashed", "probe-crashed", "graphics driver"},
        {"cuda", "cuda/0", "check/end=timeout", "timeout", "set BERTH_TIMEOUT"},
        {"cuda", "cuda/0", "check/end=failed; check/code=999", "probe-failed", "restart"},
        {"cuda", "cuda/0", "check/end=failed; check/code=803", "driver-mismatch", "Restart"},
        {"cuda", "cuda/0", "check/end=failed; check/code=2", "busy", "Close the programs"},
        {"cuda", "cuda", "count=0; end=failed; stage=load", "probe-failed", "graphics driver"},
        {"cuda", "nvml/0", "compute_mode=2", "compute-prohibited", "As an administrator"},
        {"hip", "hip/0", "check/end=skipped; check/stage=compile", "not-checked", "HIP SDK"},
        {"hip", "env", "HSA_OVERRIDE_GFX_VERSION=11.0.0", "override-ignored", "Vulkan"},
        {"hip", "build", "rocblas=C:/x; rocblas_targets=gfx1030 ", "build-lacks-target", "Vulkan"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const bool is_cuda = !strcmp(cases[i][0], "cuda");
        start(state);
        list_in(cases[i][0], is_cuda ? "vendor=0x10de" : "vendor=0x1002; arch=gfx1031");
        if (is_cuda) {
            list_in_nvml("total=8G; free=7G");
        }
        made_up(cases[i][1], cases[i][2]);
        replay();
        assert_contains(remedy_for(cases[i][3]), cases[i][4]);
    }
    start(state);
    made_up(ADAPTER, "vendor=0x10de");
    made_up("env", "CUDA_VISIBLE_DEVICES=-1");
    replay();
    assert_contains(remedy_for("hidden"), "Remove-Item Env:CUDA_VISIBLE_DEVICES");
}

static int finish(void **state) {
    (void)state;
    berth_machine_free(machine);
    json_decref(facts);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(m1_strix_halo_reaches_past_its_carve_out, start),
        cmocka_unit_test_setup(m2_a_split_heap_counts_whole, start),
        cmocka_unit_test_setup(m3_a_large_carve_out_comes_with_a_warning, start),
        cmocka_unit_test_setup(m4_a_tiny_carve_out_leaves_the_shared_allowance, start),
        cmocka_unit_test_setup(m5_the_780m_has_dedicated_plus_shared, start),
        cmocka_unit_test_setup(m6_arc_130v_is_held_to_free_ram, start),
        cmocka_unit_test_setup(m7_hip_ignores_other_programs, start),
        cmocka_unit_test_setup(m8_the_budget_binds_and_not_the_card, start),
        cmocka_unit_test_setup(m9_the_lesser_of_the_driver_and_the_budget, start),
        cmocka_unit_test_setup(m10_wsl2_never_counts_the_spill, start),
        cmocka_unit_test_setup(the_commit_limit_binds_the_host, start),
        cmocka_unit_test(problems_get_remedies_for_windows),
    };
    return cmocka_run_group_tests(tests, NULL, finish);
}
