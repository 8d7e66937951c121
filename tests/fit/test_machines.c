/* Plans on discovered budgets: the real probe, on made-up system files and stand-in libraries. */
#include "devices/fake_machine.h"
#include "fit/plans.h"

#include "base/memory.h"

#include <berth/fit.h>

#include <stdlib.h>
#include <string.h>

#define MANAGED "GGML_CUDA_ENABLE_UNIFIED_MEMORY"

static shell_result fit_here(shape model, const char *flags) {
    return take_plan(run_berth("fit %s --json --no-check %s", write_model(model), flags));
}

static bool needs_managed_memory(void) {
    return json_object_get(plan_field("env"), MANAGED);
}

static void add_apu(int available, int quota, int driver_free) {
    put_meminfo(126400 * MIB, available * MIB);
    put_amd_gpu((amd_gpu){"0000:c2:00.0", 110501, .is_apu = true, .bank = quota * MIB,
                          .vram = 512 * MIB, .gtt = quota * MIB});
    list_device("hip", "pci=0000:c2:00.0; arch=gfx1151; integrated=1; total=%dM; free=%dM", quota,
                driver_free);
}

static void add_amd_card(const char *pci, int target, const char *arch, int size) {
    put_amd_gpu((amd_gpu){pci, target, .vram = size * GIB, .gtt = 32 * GIB, .unique_id = target});
    list_device("hip", "pci=%s; arch=%s; total=%dG; free=%dG", pci, arch, size, size);
}

/* Models from a third of the pool to more than all of it, dense and with experts. */
static void expect_one_pool(int pool, int device_limit) {
    int refused = 0, filled = 0;
    for (int step = 0; step < 12; step++) {
        shape model = step % 2 ? mixtral : llama3_70b;
        model.layers = model.layers * (2 + step) / (step % 2 ? 2 : 3);
        shell_result result = fit_here(model, step % 3 ? "" : "-c 65536");
        refused += result.status == 1;
        if (result.status == 0) {
            int device = gpu_count() ? used_mib(0) : 0;
            assert_in_range(device, 0, device_limit - MARGIN);
            assert_in_range(device + used_mib(HOST), 1, pool - MARGIN);
            filled += device + used_mib(HOST) > pool * 3 / 4;
        }
    }
    assert_true(refused > 0 && filled > 0);
}

static void an_apu_with_a_quota_above_its_free_ram(void **state) {
    (void)state;
    add_apu(91152, 122880, 122879);
    expect_one_pool(91152, 91152);

    shape model = llama3_70b;
    model.context = 1 << 20;
    shell_result result = fit_here(model, "");
    assert_in_range(mib(0, "left"), MARGIN, MARGIN + 100);
    assert_int_equal(mib(0, "left"), mib(HOST, "left"));
    assert_contains(plan_text("limited_by"), "limited by ram, which it shares with ROCm0");
    assert_contains(result.err, "(shares the host's memory)");

    fit_here(model, "--budget reachable");
    assert_in_range(used_mib(0) + used_mib(HOST), 120000, 122879 - MARGIN);
    assert_false(needs_managed_memory());

    fit_here(model, "--host-free 50000");
    assert_in_range(used_mib(0) + used_mib(HOST), 48000, 50000 - MARGIN);
}

static void an_apu_with_more_ram_than_its_quota(void **state) {
    (void)state;
    add_apu(121595, 62206, 62060);
    expect_one_pool(121595, 62060);

    shape model = llama3_70b;
    model.context = 1 << 20;
    fit_here(model, "");
    assert_contains(plan_text("limited_by"), "ROCm0's available memory, limited by ttm");
    assert_false(needs_managed_memory());

    static const char *const ways[] = {"--budget managed", "--budget reachable", ""};
    for (size_t i = 0; i < BRT_LENGTH(ways); i++) {
        if (!*ways[i]) {
            setenv(MANAGED, "1", 1);
        }
        assert_contains(fit_here(model, ways[i]).err, "set " MANAGED "=1");
        assert_true(needs_managed_memory());
        assert_in_range(used_mib(0) + used_mib(HOST), 120000, 121595 - MARGIN);
    }
    fit_here(model, "--budget available");
    unsetenv(MANAGED);
    assert_int_equal(mib(0, "available"), 62060);
}

static void an_arc_a770(void **state) {
    (void)state;
    put_pci_gpu("0000:03:00.0", 0x8086, 0x56a0, "xe");
    list_device("level-zero", "name=Arc A770; pci=0000:03:00.0; device=0x56a0; total=15473M; "
                              "sysman_total=16288M; sysman_free=10282M");
    assert_contains(fit_here(llama2_7b, "").err, "SYCL0       16288     10282      3577      2048");
    assert_string_equal(arguments(), "-c 4096 -ngl 33 -np 1");
    assert_in_range(mib(0, "compute"), 92 - 16, 92 + 16);

    fit_here(llama2_7b, "--api sycl --budget managed");
    assert_int_equal(mib(0, "available"), 10282);
    assert_false(needs_managed_memory());

    script("level-zero/0", "sysman_free=16288M"); /* which is how the driver refuses to tell */
    assert_contains(fit_here(llama3_8b, "").err, "so its whole capacity is used instead");
    assert_contains(plan_text("limited_by"), "SYCL0's whole capacity");
}

static void cards_that_rocblas_rejects(void **state) {
    (void)state;
    add_amd_card("0000:06:00.0", 90006, "gfx906", 32);
    add_amd_card("0000:0d:00.0", 100300, "gfx1030", 16);
    fit_here(llama3_8b, "");
    assert_int_equal(gpu_count(), 2);
    shell_result result = run_berth("fit %s --no-check --rocblas %s", write_model(llama3_8b),
                                    put_rocblas("TensileLibrary_lazy_gfx1030.dat"));
    assert_contains(result.out, "-dev ROCm1 ");
    assert_contains(result.err, "has no kernels for gfx906");
}

static void cards_that_are_old_busy_broken_or_hidden(void **state) {
    (void)state;
    add_nvidia_card(1, "capability=61");
    add_nvidia_card(2, "capability=89; free=512M");
    add_nvidia_card(3, "capability=89; miscomputes=1");
    add_nvidia_card(4, "capability=89");
    fit_here(llama3_8b, "");
    assert_contains(arguments(), "-dev CUDA0,CUDA3 ");
    assert_contains(fit_here(llama3_8b, "--cuda-archs 75,89").err, "is left out");
    assert_contains(arguments(), "-dev CUDA3 ");

    script("cuda", "count=0");
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    fit_here(llama3_8b, "");
    assert_int_equal(gpu_count(), 0);
    assert_contains(arguments(), "-ngl 0 -dev none");
}

static void an_integrated_gpu_yields_to_a_card(void **state) {
    (void)state;
    add_amd_card("0000:06:00.0", 100300, "gfx1030", 16);
    add_apu(91152, 62206, 62060);
    assert_contains(fit_here(llama3_8b, "").err, "it is integrated, and there is a discrete GPU");
    assert_contains(arguments(), "-dev ROCm0 ");
}

static void a_capture_gives_the_same_plan(void **state) {
    (void)state;
    add_apu(20000, 62206, 62060);
    const char *capture = scratch_path("capture.json");
    assert_int_equal(run_berth("capture >%s", capture).status, 0);
    fit_here(llama3_8b, "");
    int context = argument("-c");
    assert_in_range(context, 4096, 131071);
    take_plan(run_shell(BERTH " fit %s --json --replay %s", write_model(llama3_8b), capture));
    assert_int_equal(argument("-c"), context);
}

static void the_servers_back_end_is_followed(void **state) {
    (void)state;
    add_amd_card("0000:06:00.0", 110000, "gfx1100", 24);
    list_device("vulkan", "name=Radeon RX 7900 XTX; pci=0000:06:00.0; vendor=0x1002; total=24G");
    const char *model = write_model(llama3_8b);
    run_shell("rm -r %s/proc/self", machine_root()); /* the check needs the real one */
    setenv("FAKE_GPU", "Vulkan", 1);
    take_plan(run_berth("fit %s --json --host-free 1T --server " FAKE_SERVER, model));
    assert_contains(arguments(), "-dev Vulkan0 ");
    assert_string_equal(plan_text("source"), "llama-server");
    assert_int_equal(
        json_integer_value(json_object_get(json_array_get(plan_field("devices"), 0), "bandwidth")),
        960000000000);

    setenv("FAKE_GPU", "", 1);
    assert_contains(
        take_plan(run_berth("fit %s --json --host-free 1T --server " FAKE_SERVER, model)).err,
        "sees no GPU");
    unsetenv("FAKE_GPU");
    assert_contains(arguments(), "-ngl 0 -dev none");
    assert_string_equal(plan_text("source"), "llama-server");
}

static void the_margin_covers_the_back_ends_own_memory(void **state) {
    (void)state;
    add_nvidia_card(1, "capability=89; free=8G");
    fit_here(llama3_8b, "--margin 0");
    int dense = mib(0, "runtime");
    assert_in_range(dense, 64, 128);
    assert_in_range(mib(0, "left"), dense, dense + 40);
    fit_here(mixtral, "--margin 0");
    assert_in_range(mib(0, "runtime"), dense + 64, mib(0, "left"));
    fit_here(llama3_8b, "--margin 0 --gpu-free 8G");
    assert_in_range(mib(0, "left"), 0, 40);
}

static void a_container_limits_the_host(void **state) {
    (void)state;
    put_cgroup(8 * GIB, GIB, "");
    take_plan(run_berth("fit %s --json --gpu-free none --root %s", write_model(llama3_8b),
                        machine_root()));
    assert_int_equal(mib(HOST, "available"), 7 * 1024);
    assert_contains(plan_text("limited_by"), "limited by cgroup");
}

static void room_for_any_bytes(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){"0000:03:00.0", 100300, .vram = 16 * GIB, .vram_used = 6 * GIB});
    put_amd_gpu((amd_gpu){"0000:06:00.0", 110000, .vram = 24 * GIB});
    put_pci_gpu("0000:09:00.0", 0x10de, 0x2786, NULL);
    berth_machine *machine;
    berth_error error;
    berth_discovery_options files = {.size = sizeof files, .root = machine_root()};
    assert_ok(berth_discover(&files, &machine, &error), &error);
    static const struct {
        int64_t bytes;
        int count;
    } cases[] = {{0, 2}, {10 * GIB, 2}, {10 * GIB + 1, 1}, {25 * GIB, 0}};
    int indices[3], count;
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        assert_ok(berth_find_room(machine, cases[i].bytes, 0, indices, &count, &error), &error);
        assert_int_equal(count, cases[i].count);
        assert_memory_equal(indices, ((int[]){1, 0}), count * sizeof(int));
    }
    assert_int_equal(berth_find_room(machine, -1, 0, indices, &count, NULL), BERTH_WRONG_SIZE);
    assert_int_equal(berth_find_room(machine, 1, 0, NULL, &count, NULL), BERTH_NULL_POINTER);
    fail_allocation(1);
    assert_int_equal(berth_find_room(machine, 1, 0, indices, &count, NULL), BERTH_OUT_OF_MEMORY);
    berth_set_allocator(NULL);
    berth_machine_free(machine);
}

int main(void) {
    unsetenv(MANAGED);
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(an_apu_with_a_quota_above_its_free_ram),
        MACHINE_TEST(an_apu_with_more_ram_than_its_quota),
        MACHINE_TEST(an_arc_a770),
        MACHINE_TEST(cards_that_rocblas_rejects),
        MACHINE_TEST(cards_that_are_old_busy_broken_or_hidden),
        MACHINE_TEST(an_integrated_gpu_yields_to_a_card),
        MACHINE_TEST(a_capture_gives_the_same_plan),
        MACHINE_TEST(the_servers_back_end_is_followed),
        MACHINE_TEST(the_margin_covers_the_back_ends_own_memory),
        MACHINE_TEST(a_container_limits_the_host),
        MACHINE_TEST(room_for_any_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
