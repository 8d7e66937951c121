/* AMD machines from public reports, on which other tools went wrong. A test's name starts with its
 * case in the corpus's facts/machines.md. A figure that the report does not give is marked as
 * chosen. */
#include "devices/expect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HALO "0000:c2:00.0"

static void add_halo(int64_t bank, int64_t vram, int64_t gtt, int64_t hip_free) {
    put_amd_gpu((amd_gpu){HALO, 110501, .is_apu = true, .bank = bank, .vram = vram, .gtt = gtt});
    list_device("hip", "pci=" HALO "; arch=gfx1151; integrated=1; total=%lld; free=%lld",
                (long long)bank, (long long)hip_free);
}

static void add_card(const char *pci, int target, const char *arch, uint64_t unique_id) {
    put_amd_gpu((amd_gpu){pci, target, .vram = 16 * GIB, .gtt = 32 * GIB, .unique_id = unique_id});
    list_device("hip", "pci=%s; arch=%s; total=16G; free=16G", pci, arch);
}

static void expect_figures(int capacity, int driver_free, int available, int managed,
                           int reachable) {
    expect_devices(1);
    expect_status(0, "usable");
    expect_bytes(0, "capacity", capacity * MIB);
    expect_bytes(0, "driver_free", driver_free * MIB);
    expect_bytes(0, "available", available * MIB);
    expect_bytes(0, "managed", managed * MIB);
    expect_bytes(0, "reachable", reachable * MIB);
    expect("0.memory.pool", "host");
}

static void s1_raised_ttm_limit(void **state) {
    (void)state;
    put_meminfo(126400 * MIB /* chosen */, 91152 * MIB);
    add_halo(122880 * MIB, 2 * GIB /* chosen */, 122880 * MIB, 122879 * MIB);
    SURVEY();
    expect_figures(122880, 122879, 91152, 91152, 122879);
    expect("0.memory.limited_by", "ram");

    /* In a container, a plain allocation of 80000 MiB passed, and a managed one did not. */
    put_meminfo(126400 * MIB, 116587 * MIB);
    put_cgroup(72 * GIB, 0, "");
    SURVEY();
    expect_bytes(0, "available", 116587 * MIB);
    expect_bytes(0, "managed", 72 * GIB);
    expect("0.memory.figures.managed.limited_by", "cgroup");
}

static void s2_more_ram_than_the_quota(void **state) {
    (void)state;
    put_meminfo(124412 * MIB, 121595 * MIB);
    add_halo(62206 * MIB, 512 * MIB /* chosen */, 62206 * MIB, 62060 * MIB);
    SURVEY();
    expect_figures(62206, 62060, 62060, 121595, 121595);
    expect("0.memory.limited_by", "ttm");
    expect_problem(0, "ttm-limit", "options ttm pages_limit=27868288");
}

static void s5_laptop_apu(void **state) {
    (void)state;
    put_meminfo(28504680 * KIB, 20 * GIB /* chosen */);
    put_amd_gpu((amd_gpu){"0000:c3:00.0", 110003, .is_apu = true, .bank = 14252340 * KIB,
                          .vram = 4 * GIB /* chosen */, .gtt = 14252340 * KIB});
    survey_files();
    expect_devices(1);
    expect("0.arch", "gfx1103");
    expect("0.integrated", "true");
    expect("0.uuid", "null");
    expect_bytes(0, "capacity", 14252340 * KIB);
    expect_bytes(0, "available", 14252340 * KIB);
}

static void expect_only_gfx1030(const char *rocblas, const char *code, const char *part) {
    char flags[512];
    snprintf(flags, sizeof flags, "--rocblas %s", rocblas);
    survey("%s", flags);
    expect_status(0, "usable");
    expect_bytes(0, "available", 16 * GIB);
    expect_status(1, "unusable");
    expect_problem(1, code, part);

    shell_result doctor = run_berth("doctor %s", flags);
    assert_int_equal(doctor.status, 1);
    assert_contains(doctor.out, "(gfx1030): usable");
    assert_contains(doctor.out, "(gfx906): unusable");
    assert_contains(doctor.out, part);
    snprintf(flags, sizeof flags, "--rocblas %s --count all", rocblas);
    expect_pick(flags, "export ROCR_VISIBLE_DEVICES=GPU-00000000000000aa\n");
}

/* The second card's memory and both UUIDs are chosen. */
static void add_s6_cards(void) {
    add_card("0000:06:00.0", 100300, "gfx1030", 0xaa);
    add_card("0000:0d:00.0", 90006, "gfx906:sramecc+:xnack-", 0xbb);
    script("rocblas/1", "rocblas_initialize=abort");
}

static void s6_rejected_by_the_files(void **state) {
    (void)state;
    add_s6_cards();
    SURVEY();
    expect_status(1, "usable");
    expect_only_gfx1030(put_rocblas("TensileLibrary_lazy_gfx1030.dat "
                                    "TensileLibrary_Type_HH_fallback_gfx906.hsaco"),
                        "build-lacks-target", "has no kernels for gfx906");
    assert_contains(logged_calls(), "rocblas/0/rocblas_sgemm");
    assert_null(strstr(logged_calls(), "rocblas/1/"));
}

static void s6_rejected_by_its_abort(void **state) {
    (void)state;
    add_s6_cards();
    expect_only_gfx1030(put_rocblas("TensileLibrary.dat"), "build-fails",
                        "aborted while loading its kernels, after printing: stand-in: giving up");
}

static void s6_no_target_is_refused_on_principle(void **state) {
    (void)state;
    add_s6_cards();
    script("rocblas/1", "rocblas_initialize=0");
    const char *build =
        put_rocblas("TensileLibrary_gfx906.dat TensileLibrary_lazy_gfx10-3-generic.dat");
    script("rocblas/0", "miscomputes=1");
    survey("--rocblas %s", build);
    expect_problem(0, "build-fails", "wrong product");
    expect_status(0, "unusable");
    expect_status(1, "usable");
}

static void c1_small_carve_out(void **state) {
    (void)state;
    put_meminfo(125 * GIB /* chosen */, 84378 * MIB);
    add_halo(118111600640, 536870912, 118111600640, 95744 * MIB);
    SURVEY();
    expect_bytes(0, "capacity", 110 * GIB);
    expect_bytes(0, "available", 84378 * MIB);
}

static void c2_large_carve_out(void **state) {
    (void)state;
    put_meminfo(31 * GIB /* chosen */, 26 * GIB);
    put_amd_gpu((amd_gpu){HALO, 110501, .is_apu = true, .vram = 103079215104,
                          .vram_used = 25631309824, .gtt = 15 * GIB /* chosen */});
    setenv("HSA_OVERRIDE_GFX_VERSION", "11.5.1", 1);
    survey_files();
    expect("0.integrated", "true");
    expect_bytes(0, "available", 77447905280);
    expect("0.memory.limited_by", "carve-out");
    expect("0.memory.pool", HALO);
    expect("0.problems", "[]");
}

static void c3_carve_out_out_of_reach(void **state) {
    (void)state;
    put_meminfo(16651264 * KIB * 2, 28 * GIB /* both chosen */);
    add_halo(16651264 * KIB, 103079215104, 16651264 * KIB, 16651264 * KIB);
    SURVEY();
    expect_bytes(0, "capacity", 16651264 * KIB);
    expect_bytes(0, "available", 16651264 * KIB);
    expect_problem(0, "carve-out-unused", "Upgrade the kernel");
}

/* Open, so only bounded. */
static void c4_pools_larger_than_the_machine(void **state) {
    (void)state;
    put_meminfo(118 * GIB, 110 * GIB /* both chosen */);
    add_halo(133143986176, 8589934592, 133143986176, 133143986176);
    SURVEY();
    assert_in_range(number_at("0.memory.capacity_bytes"), 8 * GIB, 128 * GIB - 1);
    assert_in_range(number_at("0.memory.available_bytes"), 8 * GIB, 110 * GIB);
}

static void c4_free_larger_than_the_total(void **state) {
    (void)state;
    put_meminfo(127918 * MIB, 120 * GIB /* chosen */);
    add_halo(63969 * MIB, 536870912, 137438953472, 120 * GIB);
    SURVEY();
    assert_in_range(number_at("0.memory.capacity_bytes"), GIB, 127918 * MIB);
    assert_in_range(number_at("0.memory.available_bytes"), GIB,
                    number_at("0.memory.capacity_bytes"));
}

/* Open on memory beyond the carve-out. */
static void c6_steam_deck(void **state) {
    (void)state;
    put_meminfo(14800 * MIB, 12 * GIB /* both chosen */);
    put_amd_gpu((amd_gpu){"0000:04:00.0", 100303, .is_apu = true, .vram = GIB, .gtt = 8 * GIB});
    survey_files();
    expect("0.integrated", "true");
    expect_problem(0, "uncommon-target", "export HSA_OVERRIDE_GFX_VERSION=10.3.0");
    assert_in_range(number_at("0.memory.capacity_bytes"), GIB, 16 * GIB);
}

/* Every size is chosen. */
static void c7_mi300a_without_vram(void **state) {
    (void)state;
    put_meminfo(500 * GIB, 480 * GIB);
    for (int i = 0; i < 4; i++) {
        char pci[16];
        snprintf(pci, sizeof pci, "000%d:02:00.0", i);
        put_amd_gpu((amd_gpu){pci, 90402, .is_apu = true, .bank = 96 * GIB, .gtt = 384 * GIB});
        list_device("hip", "pci=%s; arch=gfx942; integrated=1; total=96G; free=95G", pci);
    }
    setenv("ROCR_VISIBLE_DEVICES", "0,1,2,3", 1);
    SURVEY();
    expect_devices(4);
    for (int i = 0; i < 4; i++) {
        expect_view(i, "hip", "usable", i);
        expect_bytes(i, "available", 95 * GIB);
    }
    expect("3.memory.pool", "host");
}

static void c9_needs_an_override(void **state) {
    (void)state;
    add_card("0000:03:00.0", 100301, "gfx1031", 0); /* the address and the memory are chosen */
    const char *build =
        put_rocblas("$(for t in 900 906 908 90a 940 941 942 1030 1100 1101 1102; do echo "
                    "TensileLibrary_lazy_gfx$t.dat; done)");
    survey("--rocblas %s", build);
    expect_status(0, "unusable");
    expect_problem(0, "build-lacks-target", "export HSA_OVERRIDE_GFX_VERSION=10.3.0");
    assert_null(strstr(logged_calls(), "rocblas_initialize"));

    setenv("HSA_OVERRIDE_GFX_VERSION", "10.3.0", 1);
    script("hip/0", "arch=gfx1030");
    survey("--rocblas %s", build);
    expect_status(0, "usable");
    expect("0.arch", "gfx1031");
    expect_problem(0, "override", "makes this gfx1031 pass for a gfx1030");
}

/* Reads the machine's files as an account that is in none of their groups. */
static void survey_as_stranger(void) {
    const char *capture = scratch_path("denied.json");
    assert_int_equal(chmod(scratch_path("."), 0755), 0);
    berth_discovery_options options = {.size = sizeof options, .root = machine_root()};
    berth_machine *machine = NULL;
    berth_error error;
    assert_true(setegid(996) == 0 && seteuid(996) == 0);
    berth_status status = berth_discover(&options, &machine, &error);
    assert_true(seteuid(0) == 0 && setegid(0) == 0);
    assert_ok(status, &error);
    assert_ok(berth_write_capture(machine, capture, &error), &error);
    berth_machine_free(machine);
    take_report(run_shell(BERTH " --json --replay %s", capture));
}

static void set_node_owners(const char *kfd, const char *render) {
    if (geteuid() != 0) {
        print_message("skipped: only root can give the nodes to other groups\n");
        skip();
    }
    put_amd_gpu((amd_gpu){HALO, 110501, .is_apu = true, .bank = 32 * GIB, .gtt = 32 * GIB});
    assert_int_equal(run_shell("cd %s/dev && chmod 660 kfd dri/* && chown %s kfd && chown %s dri/*",
                               machine_root(), kfd, render)
                         .status,
                     0);
}

static void c10_kfd_belongs_to_root(void **state) {
    (void)state;
    set_node_owners("0:0", "0:996");
    survey_as_stranger();
    expect_problem(0, "node-denied", "/dev/kfd exists, but this account may not open it");
    expect_problem(0, "node-denied", "No group that you could join has access");
    expect_no_problem(0, "node-missing");
    survey_files();
    expect_no_problem(0, "node-denied");
}

static void x2_outside_the_render_group(void **state) {
    (void)state;
    set_node_owners("0:993", "0:993");
    survey_as_stranger();
    expect_status(0, "unusable");
    expect_problem(0, "node-denied", "sudo usermod -aG 993");
    expect_no_problem(0, "no-runtime");
}

static void c22_wsl2(void **state) {
    (void)state;
    put_file("dev/dxg", "%s", "");
    put_pci_gpu("5582:00:00.0", 0x1414, 0x008e, "dxgkrnl"); /* chosen, as is HIP's address */
    list_device("hip", "pci=0000:03:00.0; arch=gfx1100; total=24517M; free=6313M");
    SURVEY();
    expect_devices(1);
    expect_status(0, "usable");
    expect_bytes(0, "capacity", 24517 * MIB);
    expect_bytes(0, "available", 6313 * MIB);
}

static void expect_visible(const char *rocr, const char *cuda, const char *first,
                           const char *second) {
    unsetenv("ROCR_VISIBLE_DEVICES");
    unsetenv("CUDA_VISIBLE_DEVICES");
    assert_true(!rocr || !setenv("ROCR_VISIBLE_DEVICES", rocr, 1));
    assert_true(!cuda || !setenv("CUDA_VISIBLE_DEVICES", cuda, 1));
    survey_files();
    expect_status(0, first);
    expect_status(1, second);
}

/* The cards are chosen. */
static void c23_two_variables_in_turn(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){"0000:03:00.0", 90010, .vram = 64 * GIB});
    put_amd_gpu((amd_gpu){"0000:26:00.0", 90010, .vram = 64 * GIB});
    expect_visible(NULL, "1", "hidden", "unchecked");
    expect_visible("1", NULL, "hidden", "unchecked");
    expect_visible("1", "0", "hidden", "unchecked");
    expect_visible("1", "1", "hidden", "hidden");
    expect_problem(0, "hidden", "ROCR_VISIBLE_DEVICES='1' hides it");
    expect_problem(1, "hidden", "CUDA_VISIBLE_DEVICES='1' hides it");
    expect_problem(1, "hidden", "count only what ROCR_VISIBLE_DEVICES leaves");
}

/* The addresses and ids are chosen. */
static void c30_among_bmc_and_partition_nodes(void **state) {
    (void)state;
    for (int card = 0; card <= 64; card++) {
        char path[64];
        bool is_physical = card % 8 == 1;
        snprintf(path, sizeof path, "sys/class/drm/card%d/device/uevent", card);
        if (card == 0 || is_physical) {
            put_file(path, "DRIVER=%s\nPCI_ID=%s\nPCI_SLOT_NAME=0000:%02x:00.0\n",
                     card ? "amdgpu" : "ast", card ? "1002:75A0" : "1A03:2000", card + 1);
        } else {
            put_file(path, "MODALIAS=platform:amdgpu_xcp_%d\n", card);
        }
    }
    survey_files();
    expect_devices(8);
    expect("7.pci", "0000:3a:00.0");
    expect("7.vendor", "amd");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(s1_raised_ttm_limit),
        MACHINE_TEST(s2_more_ram_than_the_quota),
        MACHINE_TEST(s5_laptop_apu),
        MACHINE_TEST(s6_rejected_by_the_files),
        MACHINE_TEST(s6_rejected_by_its_abort),
        MACHINE_TEST(s6_no_target_is_refused_on_principle),
        MACHINE_TEST(c1_small_carve_out),
        MACHINE_TEST(c2_large_carve_out),
        MACHINE_TEST(c3_carve_out_out_of_reach),
        MACHINE_TEST(c4_pools_larger_than_the_machine),
        MACHINE_TEST(c4_free_larger_than_the_total),
        MACHINE_TEST(c6_steam_deck),
        MACHINE_TEST(c7_mi300a_without_vram),
        MACHINE_TEST(c9_needs_an_override),
        MACHINE_TEST(c10_kfd_belongs_to_root),
        MACHINE_TEST(x2_outside_the_render_group),
        MACHINE_TEST(c22_wsl2),
        MACHINE_TEST(c23_two_variables_in_turn),
        MACHINE_TEST(c30_among_bmc_and_partition_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
