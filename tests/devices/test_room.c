/* When a GPU is busy, who makes it so, and memory that is there though a figure leaves it out. */
#include "devices/expect.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APU "0000:04:00.0"

static void put_process(int pid, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "proc/%d/comm", pid);
    put_file(path, "%s\n", name);
}

static void put_descriptor(int pid, int number, const char *target, const char *details) {
    char path[64];
    snprintf(path, sizeof path, "proc/%d/fdinfo/%d", pid, number);
    put_file(path, "pos:\t0\n%s", details);
    assert_int_equal(run_shell("cd %s/proc/%d && mkdir -p fd && ln -s %s fd/%d", machine_root(),
                               pid, target, number)
                         .status,
                     0);
}

static void add_apu(int64_t vram, int64_t used, int64_t gtt) {
    put_amd_gpu(
        (amd_gpu){APU, 110003, .is_apu = true, .vram = vram, .vram_used = used, .gtt = gtt});
    list_device("hip", "pci=" APU "; arch=gfx1103; integrated=1; total=%lld; free=%lld",
                (long long)vram, (long long)vram - used);
    /* RADV offers both memories, whatever the host has free. */
    list_device("vulkan", "pci=" APU "; vendor=0x1002; integrated=1; total=%lld; budget=%lld",
                (long long)vram + gtt, (long long)vram + gtt - used);
}

static void an_idle_small_carve_out_is_not_busy(void **state) {
    (void)state;
    add_apu(512 * MIB, 90 * MIB, 8 * GIB);
    SURVEY();
    expect_view(0, "hip", "usable", 0);
    expect_no_problem(0, "busy");
}

static void a_full_carve_out_leaves_vulkan_the_gtt(void **state) {
    (void)state;
    add_apu(512 * MIB, 490 * MIB, 8 * GIB);
    SURVEY();
    expect_view(0, "hip", "busy", 0);
    expect_view(0, "vulkan", "usable", 0);
    assert_null(strstr(logged_calls(), "hip/0/context"));
    expect_pick("--api vulkan --need 6G", "export GGML_VK_VISIBLE_DEVICES=0\n");
    assert_int_equal(run_berth("pick --api hip").status, 1);
}

static void vulkan_gets_the_carve_out_and_the_gtt_that_the_host_can_back(void **state) {
    (void)state;
    add_apu(2 * GIB, 0, 31 * GIB);
    SURVEY();
    expect_bytes(0, "available", 2 * GIB);
    expect_bytes(0, "vulkan_budget", 33 * GIB);
    expect_pick("--api vulkan --need 8G", "export GGML_VK_VISIBLE_DEVICES=0\n");
    put_meminfo(64 * GIB, 4 * GIB);
    SURVEY();
    expect_bytes(0, "vulkan_budget", 6 * GIB);
    assert_int_equal(run_berth("pick --api vulkan --need 8G").status, 1);
}

static void hip_before_6_2_does_not_make_an_apu_a_card(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){APU, 110003, .is_apu = true, .bank = 4 * GIB, .vram = 512 * MIB,
                          .vram_used = 90 * MIB, .gtt = 4 * GIB});
    list_device("hip", "pci=" APU "; arch=gfx1103; integrated=1; total=4G; free=4G");
    list_device("opencl", "pci=" APU "; vendor=0x1002; integrated=0; total=4G");
    SURVEY();
    expect("0.integrated", "true");
    expect_status(0, "usable");
    expect_bytes(0, "available", 4 * GIB);
}

static void the_cache_of_zfs_is_available_down_to_its_floor(void **state) {
    (void)state;
    put_meminfo(64 * GIB, 5 * GIB);
    put_file("proc/spl/kstat/zfs/arcstats",
             "9 1 0x01 3 1 4 9\nname    type data\nc_min     4    %lld\ndata_size 4    7\n"
             "size      4    %lld\n",
             2LL * GIB, 50LL * GIB);
    survey_files();
    expect_number("host.available_bytes", 53 * GIB);
    put_cgroup(8 * GIB, GIB, "");
    survey_files();
    expect_number("host.available_bytes", 7 * GIB);
}

static void the_mps_server_is_no_rival(void **state) {
    (void)state;
    add_nvidia_card(1, "exclusive=1; compute=4100001:30M");
    add_nvidia_card(2, "exclusive=1; compute=4100002:30M; mps=4100003:1G");
    put_process(4100001, "nvidia-cuda-mps");
    SURVEY();
    expect_status(0, "usable");
    expect_status(1, "usable");
}

static berth_device discover_here(int holds_context, int index) {
    berth_discovery_options options = {.size = sizeof options,
                                       .apis = "cuda",
                                       .holds_context = holds_context,
                                       .probe = BUILD_DIR "/berth-probe"};
    berth_device device = {.size = sizeof device};
    berth_machine *machine;
    berth_error error;
    assert_ok(berth_discover(&options, &machine, &error), &error);
    int found = 0;
    for (int i = 0; i < berth_device_count(machine); i++) {
        assert_ok(berth_read_device(machine, i, &device, &error), &error);
        if (!strcmp(device.name, "NVIDIA card") && found++ == index) {
            break;
        }
    }
    berth_machine_free(machine);
    return device;
}

static void the_caller_is_no_rival(void **state) {
    (void)state;
    add_nvidia_card(0xe1, "exclusive=1");
    add_nvidia_card(0xe2, "exclusive=1; compute=4100001:1G");
    script("nvml/0", "compute=%d:500M", (int)getpid());
    assert_true(discover_here(0, 0).eligible);
    assert_int_equal(discover_here(1, 1).status, BERTH_BUSY);
    assert_null(strstr(logged_calls(), "/context"));

    /* In a container, under the host's number for it. */
    script("nvml/0", "compute=4100002:500M");
    assert_false(discover_here(0, 0).eligible);
    assert_true(discover_here(1, 0).eligible);
}

static void nvml_says_who_holds_a_card(void **state) {
    (void)state;
    add_nvidia_card(1, "compute=4100001:2G,4100002:-1; graphics=4100001:2G,4100003:300M");
    add_nvidia_card(2, "");
    put_process(4100001, "trainer");
    survey_once("--processes");
    expect("0.processes.0", "{\"pid\": 4100001, \"name\": \"trainer\", \"used_bytes\": 2147483648, "
                            "\"host_bytes\": null}");
    expect("0.processes.1.name", "null");
    expect("0.processes.1.used_bytes", "null");
    expect_number("0.processes.2.used_bytes", 300 * MIB);
    expect("1.processes", "[]");
    assert_contains(run_berth("devices --processes").out, "4100001  trainer            2.0 GiB");

    script("nvml/0", "free=100M");
    survey_once("");
    expect_problem(0, "busy", "Process 4100001 (trainer) holds 2048 MiB");
    assert_null(strstr(run_berth("capture").out, "trainer"));
    take_report(run_berth("capture | " BERTH " --json --replay /dev/stdin"));
    expect_problem(0, "busy", "Process 4100001 holds 2048 MiB");
}

static void fdinfo_says_who_holds_a_card(void **state) {
    (void)state;
    static const char first[] = "drm-pdev:\t0000:03:00.0\ndrm-client-id:\t7\n"
                                "drm-memory-vram:\t15728640 KiB\ndrm-memory-gtt: \t2048 KiB\n";
    put_amd_gpu((amd_gpu){"0000:03:00.0", 100300, .vram = 16 * GIB, .vram_used = 16000 * MIB});
    put_pci_gpu("0000:05:00.0", 0x8086, 0xe20b, "xe");
    put_process(20, "ollama");
    put_descriptor(20, 5, "/dev/dri/renderD128", first);
    put_descriptor(20, 6, "/dev/dri/renderD128", first);
    put_descriptor(20, 7, "/dev/dri/card0",
                   "drm-pdev:\t0000:03:00.0\ndrm-client-id:\t8\ndrm-total-vram:\t9 MiB\n"
                   "drm-resident-vram:\t4 MiB\ndrm-memory-vram:\t4096 KiB\n");
    put_descriptor(31, 3, "/dev/dri/renderD129",
                   "drm-client-id:\t7\ndrm-pdev:\t0000:05:00.0\ndrm-resident-system:\t0\n"
                   "drm-resident-gtt:\t192 KiB\ndrm-resident-vram0:\t23992 KiB\n");
    take_report(run_shell(BERTH " devices --processes --json --root %s", machine_root()));
    expect_number("0.processes.0.used_bytes", 15 * GIB + 4 * MIB);
    expect_number("0.processes.0.host_bytes", 2 * MIB);
    expect_number("1.processes.0.pid", 31);
    expect_number("1.processes.0.used_bytes", 23992 * KIB);
    survey_files();
    expect_problem(0, "busy", "Process 20 (ollama) holds 15364 MiB");
    assert_null(strstr(run_shell(BERTH " capture --root %s", machine_root()).out, "ollama"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(an_idle_small_carve_out_is_not_busy),
        MACHINE_TEST(a_full_carve_out_leaves_vulkan_the_gtt),
        MACHINE_TEST(vulkan_gets_the_carve_out_and_the_gtt_that_the_host_can_back),
        MACHINE_TEST(hip_before_6_2_does_not_make_an_apu_a_card),
        MACHINE_TEST(the_cache_of_zfs_is_available_down_to_its_floor),
        MACHINE_TEST(the_mps_server_is_no_rival),
        MACHINE_TEST(the_caller_is_no_rival),
        MACHINE_TEST(nvml_says_who_holds_a_card),
        MACHINE_TEST(fdinfo_says_who_holds_a_card),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
