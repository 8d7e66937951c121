/* Partial copies of real machines' files, read through --root. They are under BERTH_CORPUS. */
#include "devices/expect.h"

#include <stdio.h>
#include <string.h>

static void read_machine(const char *name, int devices) {
    take_report(run_shell("env -i " BERTH " --json --root %s/%s", corpus_path("data/sysfs"), name));
    expect_devices(devices);
}

static const char *text_at(int device, const char *field) {
    char path[64];
    snprintf(path, sizeof path, "%d.%s", device, field);
    return json_string_value(report_part(path));
}

static int count_distinct(int devices, const char *field) {
    json_t *seen = json_object();
    for (int i = 0; i < devices; i++) {
        json_object_set_new(seen, text_at(i, field), json_true());
    }
    int count = (int)json_object_size(seen);
    json_decref(seen);
    return count;
}

static void read_amd_node(const char *name, int cards, int devices, const char *arch) {
    read_machine(name, devices);
    for (int i = 0; i < devices; i++) {
        assert_string_equal(text_at(i, "vendor"), "amd");
        assert_string_equal(text_at(i, "arch"), arch);
        expect_status(i, "unchecked");
    }
    assert_int_equal(count_distinct(devices, "id"), devices);
    assert_int_equal(count_distinct(devices, "pci"), cards);
}

static void vega10_in_an_old_topology(void **state) {
    (void)state;
    read_machine("amd-vega10-kfd", 1);
    expect("0.arch", "null");
    expect_bytes(0, "capacity", 17163091968);
    expect_bytes(0, "available", 17163091968 - 14102528);
}

static void vega10_by_its_drm_files(void **state) {
    (void)state;
    read_machine("amd-vega10-drm", 1);
    expect("0.pci", "0000:09:00.0");
    expect("0.integrated", "false");
    expect_bytes(0, "capacity", 8573157376);
    expect_bytes(0, "available", 8573157376 - 1490378752);
}

static void eight_mi210(void **state) {
    (void)state;
    read_amd_node("amd-mi210-x8-kfd", 8, 8, "gfx90a");
    assert_int_equal(count_distinct(8, "uuid"), 8);
    expect("0.integrated", "false");
    expect_bytes(0, "capacity", BERTH_UNKNOWN);
}

static void mi300x_in_63_partitions(void **state) {
    (void)state;
    read_amd_node("amd-mi300x-cpx-kfd", 8, 63, "gfx942");
    expect("0.uuid", "null");
}

static void mi308_in_32_partitions(void **state) {
    (void)state;
    read_amd_node("amd-mi308-x8-kfd", 8, 32, "gfx942");
    assert_int_equal(count_distinct(32, "memory.pool"), 32);
    for (int i = 0; i < 32; i++) {
        char path[64];
        snprintf(path, sizeof path, "%d.memory.capacity_bytes", i);
        assert_true(number_at(path) == 51522830336 || number_at(path) == 51539607552);
    }
    expect_bytes(0, "available", 51539607552 - 2907979776);
}

static void four_mi300a(void **state) {
    (void)state;
    read_amd_node("amd-mi300a-x4-kfd", 4, 4, "gfx942");
    expect("3.pci", "0003:02:00.0");
    expect("3.integrated", "true");
    assert_int_equal(count_distinct(4, "memory.pool"), 1);
}

static void laptop_with_an_apu(void **state) {
    (void)state;
    read_amd_node("laptop-amd-gfx1152-apu", 1, 1, "gfx1152");
    expect("0.integrated", "true");
    expect_bytes(0, "capacity", 46206824448);
    expect_bytes(0, "available", 46206824448);
    expect_bytes(0, "managed", 78959124 * KIB);
}

static void laptop_with_intel_and_amd(void **state) {
    (void)state;
    read_machine("laptop-intel-igpu-amd-w6600m", 2);
    expect("0.vendor", "intel");
    expect("0.integrated", "true");
    expect("1.arch", "gfx1032");
    expect("1.integrated", "false");
    expect_bytes(1, "capacity", 8573157376);
}

static void laptop_with_intel_and_nvidia(void **state) {
    (void)state;
    read_machine("laptop-intel-igpu-nvidia", 2);
    expect("0.name", "Intel GPU a788");
    expect("1.name", "NVIDIA GPU 28a1");
    expect_status(1, "unchecked");
    expect_bytes(1, "available", BERTH_UNKNOWN);
}

static void desktop_with_three(void **state) {
    (void)state;
    read_machine("desktop-arc-a580-gtx1080ti", 3);
    expect("0.integrated", "true");
    expect("1.name", "NVIDIA GPU 1b06");
    expect("2.name", "Intel GPU 56a2");
}

static void machines_with_no_entry_for_a_gpu(void **state) {
    (void)state;
    static const struct {
        const char *name;
        int64_t total_kib, available_kib;
    } machines[] = {{"nvidia-dgx-spark-gb10", 125508468, 121737812},
                    {"power9-v100-numa", 358162944, 346254144},
                    {"server-aspeed-bmc", 32836008, BERTH_UNKNOWN},
                    {"server-matrox-bmc", 529428392, BERTH_UNKNOWN},
                    {"vm-cirrus-vga", 2052540, 1507196},
                    {"server-hugepages", 97445600, 83337000}};
    for (size_t i = 0; i < sizeof machines / sizeof *machines; i++) {
        read_machine(machines[i].name, 0);
        expect_number("host.total_bytes", machines[i].total_kib * KIB);
        expect_number("host.available_bytes", machines[i].available_kib * KIB);
    }
    expect_number("host.huge_pages_free_bytes", 8 * GIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vega10_in_an_old_topology),
        cmocka_unit_test(vega10_by_its_drm_files),
        cmocka_unit_test(eight_mi210),
        cmocka_unit_test(mi300x_in_63_partitions),
        cmocka_unit_test(mi308_in_32_partitions),
        cmocka_unit_test(four_mi300a),
        cmocka_unit_test(laptop_with_an_apu),
        cmocka_unit_test(laptop_with_intel_and_amd),
        cmocka_unit_test(laptop_with_intel_and_nvidia),
        cmocka_unit_test(desktop_with_three),
        cmocka_unit_test(machines_with_no_entry_for_a_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
