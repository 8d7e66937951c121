/* What the system's files alone say, and what is left when one of them is damaged. */
#include "devices/expect.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CARD "0000:03:00.0"
#define APU "0000:c2:00.0"

static void cgroup_v2_is_the_least_of_the_ancestors(void **state) {
    (void)state;
    put_file("proc/self/cgroup", "0::/job/step\n");
    put_file("sys/groups/job/step/memory.max", "max\n");
    put_cgroup(16 * GIB, 10 * GIB, "file 9\nactive_file 1073741824\ninactive_file 2147483648\n");
    survey_files();
    expect_number("host.available_bytes", 9 * GIB);
    expect("host.limited_by", "cgroup");

    put_file("sys/groups/job/step/memory.high", "4294967296\n");
    put_file("sys/groups/job/step/memory.current", "5368709120\n");
    survey_files();
    expect_number("host.available_bytes", 0);
    expect_number("host.cgroup_limit_bytes", 4 * GIB);
}

/* A container sees the host's path for its group, but has that group mounted as the top. */
static void cgroup_v1_in_a_container(void **state) {
    (void)state;
    put_file("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/1f\n");
    put_file("proc/self/mountinfo",
             "1 1 0:1 /other /sys/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
             "2 1 0:2 /docker/1f /sys/memory rw master:9 - cgroup cgroup rw,memory\n");
    put_file("sys/memory/memory.limit_in_bytes", "9223372036854771712\n");
    survey_files();
    expect("host.limited_by", "ram");
    expect("host.cgroup_limit_bytes", "null");

    put_file("sys/memory/memory.limit_in_bytes", "8589934592\n");
    put_file("sys/memory/memory.usage_in_bytes", "3221225472\n");
    put_file("sys/memory/memory.stat", "total_inactive_file 1073741824\ntotal_active_file 0\n");
    survey_files();
    expect_number("host.available_bytes", 6 * GIB);
}

static void the_dmem_controller_caps_a_card(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){CARD, 110000, .vram = 24 * GIB});
    put_file("sys/groups/job/dmem.max", "drm/" CARD "/vram 8589934592\n");
    put_file("sys/groups/job/dmem.current", "drm/" CARD "/vram 1073741824\n");
    survey_files();
    expect_bytes(0, "capacity", 8 * GIB);
    expect_bytes(0, "available", 7 * GIB);
    expect("0.memory.limited_by", "dmem");
}

static void drivers_that_cannot_compute(void **state) {
    (void)state;
    put_pci_gpu("0000:01:00.0", 0x10de, 0x2786, NULL);
    put_pci_gpu("0000:02:00.0", 0x1002, 0x744c, "vfio-pci");
    put_pci_gpu("0000:03:00.0", 0x10de, 0x1b06, "nouveau");
    put_file("usr/share/misc/pci.ids", "1002  AMD\n\t2786  Other\n10de  NVIDIA\n\t2786  AD104\n");
    survey_files();
    expect("0.name", "AD104");
    expect_status(0, "unusable");
    expect_problem(0, "no-driver", "sudo modprobe nvidia");
    expect_status(1, "unusable");
    expect_problem(1, "passed-through", "driverctl unset-override 0000:02:00.0");
    expect_problem(2, "other-driver", "CUDA does not run");
}

static void a_container_without_kfd(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){CARD, 110000, .vram = 24 * GIB});
    remove_file("dev/kfd");
    survey_files();
    expect("0.problems", "[]");
    SURVEY();
    expect_problem(0, "node-missing", "--device /dev/kfd");
}

static void modes_that_forbid_contexts(void **state) {
    (void)state;
    add_nvidia_card(1, "prohibited=1");
    add_nvidia_card(2, "mig=1");
    SURVEY();
    expect_problem(0, "compute-prohibited", "-c DEFAULT");
    expect_problem(1, "mig-without-instances", "nvidia-smi mig");
    assert_null(strstr(logged_calls(), "/context"));
}

static void a_jetson_is_on_no_bus(void **state) {
    (void)state;
    put_file("etc/nv_tegra_release", "# R36 (release), REVISION: 4.0\n");
    survey_files();
    expect_devices(1);
    expect("0.integrated", "true");
    expect_bytes(0, "available", 48 * GIB);

    /* umockdev shows the command no /etc, so CUDA alone finds it here. */
    list_device("cuda", "name=Orin; pci=0000:00:00.0; capability=87; integrated=1; total=62G; "
                        "free=20G; concurrent=0; pageable=0");
    SURVEY();
    expect_devices(1);
    expect_bytes(0, "available", 48 * GIB);
    expect("0.unified.level", "limited");
}

static void overrides_of_the_target(void **state) {
    (void)state;
    static const char *const malformed[] = {"", "gfx1030", "10.3", "10.3.0.0", "9.0.a", "64.0.0"};
    put_amd_gpu((amd_gpu){CARD, 100301, .vram = 12 * GIB});
    put_amd_gpu((amd_gpu){"0000:04:00.0", 110000, .vram = 24 * GIB});
    survey_files();
    expect_problem(0, "uncommon-target", "ROCR_VISIBLE_DEVICES=0 HSA_OVERRIDE_GFX_VERSION=10.3.0");
    for (size_t i = 0; i < BRT_LENGTH(malformed); i++) {
        setenv("HSA_OVERRIDE_GFX_VERSION", malformed[i], 1);
        survey_files();
        expect_problem(1, "bad-override", "three decimal numbers");
    }

    list_device("hip", "pci=" CARD "; arch=gfx1031; total=12G; free=11G");
    list_device("hip", "pci=0000:04:00.0; arch=gfx1100; total=24G; free=23G");
    SURVEY();
    expect_status(0, "unusable");
    expect_problem(0, "bad-override", "finds no GPU at all");

    setenv("HSA_OVERRIDE_GFX_VERSION", "10.3.0", 1);
    SURVEY();
    expect_status(0, "usable");
    expect_status(1, "unusable");
    expect_problem(1, "unsafe-override", "gfx1100 pass for a gfx1030");
    assert_null(strstr(logged_calls(), "hip/1/context"));
}

static void rocblas_is_found_however_it_is_named(void **state) {
    (void)state;
    static const char *const folders[] = {"", "/lib", "/lib/rocblas/library"};
    put_amd_gpu((amd_gpu){CARD, 90006, .vram = 16 * GIB});
    const char *build = put_rocblas("TensileLibrary_lazy_gfx1030.dat");
    for (size_t i = 0; i < BRT_LENGTH(folders); i++) {
        survey("--quick --rocblas %s%s", build, folders[i]);
        expect_problem(0, "build-lacks-target", "It has: gfx1030");
    }
    put_file("other/gfx906/TensileLibrary_lazy_gfx906.dat", "%s", "");
    take_report(run_shell("cd %s && ROCBLAS_TENSILE_LIBPATH=other " BERTH " --json --root . "
                          "--rocblas build",
                          machine_root()));
    expect("0.problems", "[]");
}

/* Most facts have a second source. Those that have none are unknown. */
static void expect_the_rest_unharmed(const char *damaged) {
    bool has_ram = !strstr(damaged, "meminfo");
    expect_devices(2);
    expect_number("host.total_bytes", has_ram ? 64 * GIB : BERTH_UNKNOWN);
    expect_status(0, "unchecked");
    expect("0.integrated", "false");
    expect_bytes(0, "capacity", 24 * GIB);
    expect_bytes(0, "available",
                 strstr(damaged, CARD "/mem_info_vram_") ? BERTH_UNKNOWN : 20 * GIB);
    if (strstr(damaged, "nodes/2/properties")) {
        expect("1.integrated", "null");
        return;
    }
    expect_bytes(1, "capacity", 32 * GIB);
    expect_bytes(1, "available", has_ram ? 32 * GIB : BERTH_UNKNOWN);
    expect_bytes(1, "managed", has_ram ? 48 * GIB : BERTH_UNKNOWN);
}

static void any_one_file_may_be_damaged(void **state) {
    (void)state;
    static const char *const damages[] = {":",
                                          ": >$f",
                                          "printf '\\377\\033-1x\\0 9' >$f",
                                          "mkdir $f",
                                          "mkfifo $f",
                                          "ln -s $f $f",
                                          "ln -s /dev/zero $f",
                                          "yes 99999999999999999999 | head -9999 >$f"};
    put_amd_gpu((amd_gpu){CARD, 110000, .vram = 24 * GIB, .vram_used = 4 * GIB, .gtt = 32 * GIB});
    put_amd_gpu((amd_gpu){APU, 110501, true, 32 * GIB, .vram = GIB, .gtt = 32 * GIB});
    put_cgroup(60 * GIB, GIB, "file 0\n");
    char *files =
        strdup(run_shell("find %s/sys %s/proc -type f", machine_root(), machine_root()).out);
    int count = 0;
    for (char *rest = files, *file; (file = strtok_r(rest, "\n", &rest)); count++) {
        run_shell("mv %s %s/kept", file, machine_root());
        for (size_t k = 0; k < BRT_LENGTH(damages); k++) {
            take_report(run_shell("f=%s; %s; " BERTH " --json --root %s && rm -rf $f", file,
                                  damages[k], machine_root()));
            expect_the_rest_unharmed(file);
        }
        run_shell("mv %s/kept %s", machine_root(), file);
    }
    free(files);
    assert_true(count > 30);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(cgroup_v2_is_the_least_of_the_ancestors),
        MACHINE_TEST(cgroup_v1_in_a_container),
        MACHINE_TEST(the_dmem_controller_caps_a_card),
        MACHINE_TEST(drivers_that_cannot_compute),
        MACHINE_TEST(a_container_without_kfd),
        MACHINE_TEST(modes_that_forbid_contexts),
        MACHINE_TEST(a_jetson_is_on_no_bus),
        MACHINE_TEST(overrides_of_the_target),
        MACHINE_TEST(rocblas_is_found_however_it_is_named),
        MACHINE_TEST(any_one_file_may_be_damaged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
