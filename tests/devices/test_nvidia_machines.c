/* NVIDIA machines from public reports, on which other tools went wrong. A test's name starts with
 * its case in the corpus's facts/machines.md. A figure that the report does not give is marked as
 * chosen, but for addresses, UUIDs and the 16 GiB of a card whose memory does not matter, which all
 * are. */
#include "devices/expect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPARK "000f:01:00.0"

static void expect_attributes(const char *level, int pageable) {
    char expected[300];
    snprintf(
        expected, sizeof expected,
        "{\"pageableMemoryAccess\": %d, \"hostNativeAtomicSupported\": 0, "
        "\"pageableMemoryAccessUsesHostPageTables\": 0, \"directManagedMemAccessFromHost\": 0, "
        "\"concurrentManagedAccess\": 1, \"managedMemory\": 1}",
        pageable);
    expect("0.unified.attributes", expected);
    expect("0.unified.level", level);
}

static void s7_before_and_after_hmm(void **state) {
    (void)state;
    add_nvidia_card(1, "name=NVIDIA GeForce RTX 4070; capability=89; pageable=0");
    put_nvidia_module("535.183.01" /* chosen */, false);
    SURVEY();
    expect_attributes("managed", 0);
    expect("0.problems.0.severity", "advice");
    expect_problem(0, "hmm-off", "it needs the open kernel modules");
    shell_result doctor = run_berth("doctor");
    assert_int_equal(doctor.status, 0);
    assert_contains(doctor.out, "pageableMemoryAccess : 0\n");
    assert_contains(doctor.out, "0 errors, 1 piece of advice");

    put_nvidia_module("535.183.01", true);
    script("cuda/0", "pageable=1");
    SURVEY();
    expect_attributes("software", 1);
    expect("0.problems", "[]");
}

static void c8_igpu_beside_a_card(void **state) {
    (void)state;
    put_pci_gpu("0000:00:02.0", 0x8086, 0xa788, "i915");
    add_nvidia_card(1, "name=RTX 4070; capability=89; total=12G; free=10.8G");
    list_device("vulkan", "name=Intel UHD Graphics; vendor=0x8086; device=0xa788; integrated=1; "
                          "total=31.8G");
    list_device("vulkan", "name=RTX 4070; vendor=0x10de; device=0x2786; total=12G");
    SURVEY();
    expect_devices(2);
    expect("0.integrated", "true");
    expect_view(0, "vulkan", "usable", 0);
    expect("1.integrated", "false");
    expect_view(1, "vulkan", "usable", 1);
    expect_view(1, "cuda", "usable", 0);
    assert_in_range(number_at("1.memory.available_bytes"), 11055 * MIB, 11060 * MIB);
    assert_contains(run_berth("pick").out, nvidia_uuid(1));
}

static void add_gb10(int64_t available, const char *cuda) {
    put_meminfo(127600748 * KIB, available);
    put_file("proc/sys/kernel/arch", "aarch64\n");
    put_pci_gpu(SPARK, 0x10de, 0x2e12, "nvidia");
    list_device("nvml", "name=NVIDIA GB10; pci=" SPARK "; uuid=%s; capability=121; memory=3",
                nvidia_uuid(1));
    list_device("cuda",
                "pci=" SPARK "; uuid=%s; capability=121; integrated=1; total=127600748K; %s",
                nvidia_uuid(1), cuda);
}

static void c11_cuda_escapes_the_cgroup(void **state) {
    (void)state;
    add_gb10(110 * GIB, "free=100G" /* both chosen */);
    put_cgroup(8 * GIB, 6 * MIB, "");
    SURVEY();
    expect_bytes(0, "available", 110 * GIB);
    expect("host.limited_by", "cgroup");
    assert_int_equal(number_at("host.cgroup_limit_bytes"), 8 * GIB);
    assert_int_equal(number_at("host.available_bytes"), 8 * GIB - 6 * MIB);
}

static void c13_container_loses_its_gpus(void **state) {
    (void)state;
    for (int bus = 1; bus <= 4; bus++) {
        add_nvidia_card(bus, NULL);
    }
    put_nvidia_module("570.133.20", false);
    script("nvml", "nvmlInit=999");
    SURVEY();
    expect_devices(4);
    for (int i = 0; i < 4; i++) {
        expect_status(i, "unusable");
        expect_problem(i, "access-withdrawn", "restart the container");
    }
}

static void c14_nvml_has_no_figures(void **state) {
    (void)state;
    add_gb10(118566368 * KIB, "free=60G" /* chosen */);
    /* With and without CUDA's word, and whether NVML refuses or not. */
    for (int i = 0; i < 4; i++) {
        script("nvml/0", "%s", i < 2 ? "memory=3" : "memory=0; total=127600748K; free=60G");
        survey("%s", i % 2 ? "--quick" : "");
        expect_devices(1);
        expect_status(0, i % 2 ? "unchecked" : "usable");
        expect("0.integrated", "true");
        expect_bytes(0, "capacity", 127600748 * KIB);
        expect_bytes(0, "available", 118566368 * KIB);
    }
}

static void c15_page_cache_hides_free_memory(void **state) {
    (void)state;
    add_gb10(118426 * MIB, "free=41.52G");
    SURVEY();
    expect_bytes(0, "driver_free", (int64_t)(41.52 * GIB));
    expect_bytes(0, "available", 118426 * MIB);
}

static void c16_thor_after_unloading(void **state) {
    (void)state;
    put_meminfo(122 * GIB, 115 * GIB /* both chosen */);
    list_device("cuda", "name=NVIDIA Thor; pci=0000:01:00.0; capability=110; integrated=1; "
                        "total=122G; free=59.8G");
    SURVEY();
    expect_devices(1);
    expect_status(0, "usable");
    expect_bytes(0, "available", 115 * GIB);
}

/* As the driver installs it: under its version, with the soname a link. */
static void move_library(const char *soname, const char *file) {
    assert_int_equal(run_shell("cd %s && mkdir -p compat && cp -L %s %s && ln -sf %s %s",
                               library_folder(), soname, file, file, soname)
                         .status,
                     0);
}

static void c17_module_and_library_differ(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    put_nvidia_module("580.173.02", true);
    script("nvml", "nvmlInit=18");
    script("cuda", "cuInit=803");
    move_library("libnvidia-ml.so.1", "libnvidia-ml.so.580.178.04");
    for (int i = 0; i < 2; i++) {
        survey("%s", i ? "--quick" : "");
        expect_status(0, "unusable");
        expect_problem(0, "driver-mismatch", "module is version 580.173.02");
        expect_problem(0, "driver-mismatch", "libnvidia-ml.so.580.178.04");
    }
}

static void c18_compat_library_shadows_the_hosts(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    add_nvidia_card(2, "");
    put_nvidia_module("580.105.08", true);
    script("cuda", "cuDeviceGetCount=803");
    move_library("libcuda.so.1", "compat/libcuda.so.580.82.07" /* chosen */);
    SURVEY();
    for (int i = 0; i < 2; i++) {
        expect_status(i, "unusable");
        expect_problem(i, "driver-mismatch", "/lib/compat/libcuda.so.580.82.07");
        expect_problem(i, "driver-mismatch", "Take that compat folder out");
    }
}

static void c19_after_suspend(void **state) {
    (void)state;
    add_nvidia_card(1, "context=999");
    put_file("sys/module/nvidia_uvm/refcnt", "0\n");
    for (int i = 0; i < 2; i++) {
        script("cuda", "cuInit=%d", i ? 999 : 0);
        SURVEY();
        expect_status(0, "unusable");
        expect_problem(0, "uvm-stale",
                       "Stop every program that uses an NVIDIA GPU, then: sudo rmmod");
    }
}

static void c20_hmm_stops_cuda(void **state) {
    (void)state;
    add_nvidia_card(1, "name=RTX PRO 6000 Blackwell; capability=120");
    put_nvidia_module("575.57.08", true);
    script("cuda", "cuInit=3");
    SURVEY();
    expect_status(0, "unusable");
    expect_problem(0, "hmm-blocks-cuda", "options nvidia_uvm uvm_disable_hmm=1");
}

#define SLICE "MIG-11111111-2222-3333-4444-555555555555"

static void add_divided_card(const char *slice) {
    add_nvidia_card(1, NULL);
    list_device("nvml", "name=H200; pci=0000:01:00.0; uuid=%s; mig=1; total=141G; memory=4",
                nvidia_uuid(1));
    list_device("nvml", "name=H200 MIG; card=0; uuid=" SLICE "; instance=10; %s", slice);
    list_device("cuda", "pci=0000:01:00.0; uuid=" SLICE "; %s", slice);
}

static void c21_mig_slice(void **state) {
    (void)state;
    add_divided_card("total=16G; free=15.9G" /* free is chosen */);
    SURVEY();
    expect_devices(1);
    expect_status(0, "usable");
    expect("0.uuid", SLICE);
    expect_bytes(0, "capacity", 16 * GIB);
    expect_pick("", "export CUDA_VISIBLE_DEVICES=" SLICE "\n");
}

static void c21_slice_of_an_a100(void **state) {
    (void)state;
    add_divided_card("total=4864M; free=4860M");
    survey("--quick");
    expect_devices(1);
    expect_bytes(0, "capacity", 4864 * MIB);
    expect_bytes(0, "driver_free", 4860 * MIB);
}

static void c24_opposite_orders(void **state) {
    (void)state;
    add_nvidia_card(1, NULL);
    add_nvidia_card(2, NULL);
    const char *const cards[] = {"name=GTX 1660 SUPER; capability=75; total=6144M; free=6000M",
                                 "name=RTX 3090; capability=86; total=24576M; free=24000M"};
    for (int i = 0; i < 2; i++) {
        list_device("nvml", "%s; pci=0000:0%d:00.0; uuid=%s", cards[i], 1 + i, nvidia_uuid(1 + i));
        list_device("cuda", "%s; pci=0000:0%d:00.0; uuid=%s", cards[1 - i], 2 - i,
                    nvidia_uuid(2 - i));
    }
    SURVEY();
    expect_devices(2);
    expect("0.name", "GTX 1660 SUPER");
    expect_view(0, "nvml", "null", 0);
    expect_view(0, "cuda", "usable", 1);
    expect_view(1, "cuda", "usable", 0);
    expect_bytes(1, "capacity", 24576 * MIB);
    assert_contains(run_berth("pick").out, nvidia_uuid(2));
}

static void c25_one_gpu_under_two_apis(void **state) {
    (void)state;
    add_gb10(110 * GIB, "free=100G" /* both chosen */);
    list_device("vulkan", "vendor=0x10de; device=0x2e12; integrated=1; uuid=%s; total=90G",
                nvidia_uuid(1));
    SURVEY();
    expect_devices(1);
    expect_view(0, "cuda", "usable", 0);
    expect_view(0, "vulkan", "usable", 0);
    expect("0.memory.pool", "host");
}

static void c25_twins_stay_apart(void **state) {
    (void)state;
    for (int bus = 1; bus <= 4; bus++) {
        add_nvidia_card(bus, "name=RTX 3090");
        list_device("vulkan",
                    "name=RTX 3090; vendor=0x10de; device=0x2786; pci=0000:00:00.0; uuid=%s",
                    nvidia_uuid(5 - bus));
    }
    SURVEY();
    expect_devices(4);
    for (int i = 0; i < 4; i++) {
        expect_view(i, "vulkan", "usable", 3 - i);
    }
}

static void c28_driver_never_returns(void **state) {
    (void)state;
    add_nvidia_card(0x61, "");
    script("nvml", "nvmlInit=hang");
    script("cuda", "cuInit=hang");
    survey("--timeout 2");
    expect_status(0, "unchecked");
    expect_problem(0, "timeout", "unresponsive");
    expect_problem(0, "timeout", "reboot");
}

static void c29_pascal_and_cuda_13(void **state) {
    (void)state;
    add_nvidia_card(1, "name=GTX 1060 6GB; capability=61; total=6144M; free=4645M; pageable=0");
    put_nvidia_module("580.82.09", false);
    survey("--cuda-archs '7.5;8.0;8.6;9.0;12.0+PTX'" /* chosen */);
    expect_status(0, "unusable");
    expect_view(0, "cuda", "usable", 0);
    expect_problem(0, "build-lacks-target", "made with CUDA 12");
    assert_int_equal(run_berth("pick --cuda-archs 75,120+PTX").status, 1);
    survey("--cuda-archs 60,75");
    expect_status(0, "usable");
}

static void x5_kernel_without_sva(void **state) {
    (void)state;
    add_gb10(100 * GIB /* chosen */, "total=124534M; free=44410M");
    put_nvidia_module("580.95.05" /* chosen */, true);
    put_file("proc/config.gz", "CONFIG_ARM64=y\n# CONFIG_ARM_SMMU_V3_SVA is not set\n");
    script("nvml/0", "addressing=0");
    script("cuda", "cuInit=3");
    SURVEY();
    expect_status(0, "unusable");
    expect_problem(0, "kernel-without-sva", "CONFIG_ARM_SMMU_V3_SVA=y");
    expect_no_problem(0, "hmm-blocks-cuda");

    put_file("proc/config.gz", "CONFIG_ARM_SMMU_V3_SVA=y\n");
    script("cuda", "cuInit=0");
    SURVEY();
    expect_status(0, "usable");
    expect_bytes(0, "driver_free", 44410 * MIB);
}

static void x7_one_dead_card(void **state) {
    (void)state;
    add_nvidia_card(0x18, NULL);
    list_device("nvml", "handle=999");
    for (int bus = 0x3b; bus < 0x3e; bus++) {
        add_nvidia_card(bus, "name=RTX 2080 Ti; capability=75");
    }
    SURVEY();
    expect_devices(4);
    expect_status(0, "unusable");
    expect_problem(0, "gpu-lost", "999 (Unknown Error)");
    for (int i = 1; i < 4; i++) {
        expect_status(i, "usable");
        expect_view(i, "nvml", "null", i);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(s7_before_and_after_hmm),
        MACHINE_TEST(c8_igpu_beside_a_card),
        MACHINE_TEST(c11_cuda_escapes_the_cgroup),
        MACHINE_TEST(c13_container_loses_its_gpus),
        MACHINE_TEST(c14_nvml_has_no_figures),
        MACHINE_TEST(c15_page_cache_hides_free_memory),
        MACHINE_TEST(c16_thor_after_unloading),
        MACHINE_TEST(c17_module_and_library_differ),
        MACHINE_TEST(c18_compat_library_shadows_the_hosts),
        MACHINE_TEST(c19_after_suspend),
        MACHINE_TEST(c20_hmm_stops_cuda),
        MACHINE_TEST(c21_mig_slice),
        MACHINE_TEST(c21_slice_of_an_a100),
        MACHINE_TEST(c24_opposite_orders),
        MACHINE_TEST(c25_one_gpu_under_two_apis),
        MACHINE_TEST(c25_twins_stay_apart),
        MACHINE_TEST(c28_driver_never_returns),
        MACHINE_TEST(c29_pascal_and_cuda_13),
        MACHINE_TEST(x5_kernel_without_sva),
        MACHINE_TEST(x7_one_dead_card),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
