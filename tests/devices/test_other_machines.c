/* Intel and other machines from public reports, on which other tools went wrong. A test's name
 * starts with its case in the corpus's facts/machines.md. A figure that the report does not give is
 * marked as chosen, but for addresses, which all are. */
#include "devices/expect.h"

#include <stdlib.h>
#include <string.h>

#define ARC "0000:03:00.0"

static void s3_arc_a770(void **state) {
    (void)state;
    put_pci_gpu(ARC, 0x8086, 0x56a0, "xe");
    list_device("level-zero", "name=Arc A770; pci=" ARC "; device=0x56a0; total=15473M; "
                              "sysman_total=16288M; sysman_free=10282M");
    /* Sysman's two modes: the second run's driver has only the legacy one. */
    for (int i = 0; i < 2; i++) {
        script("level-zero", "zesInit=%d", i ? 0x78000003 : 0);
        setenv("ZES_ENABLE_SYSMAN", "1", 1);
        SURVEY();
        expect_devices(1);
        expect_status(0, "usable");
        expect_bytes(0, "capacity", 16288 * MIB);
        expect_bytes(0, "driver_free", 10282 * MIB);
        expect_bytes(0, "available", 10282 * MIB);
        expect("0.memory.source", "sysman");
    }
    survey("--memory-source level-zero");
    expect_bytes(0, "capacity", 15473 * MIB);
    expect_bytes(0, "available", BERTH_UNKNOWN);
    expect_problem(0, "memory-source-silent", "level-zero");
}

static void s4_arc_pro_b70(void **state) {
    (void)state;
    put_pci_gpu(ARC, 0x8086, 0xe223, "xe");
    list_device("level-zero", "pci=" ARC "; device=0xe223; total=31023M; sysman_total=32656M; "
                              "sysman_free=9207M" /* the totals are chosen */);
    SURVEY();
    expect_status(0, "usable");
    expect_bytes(0, "available", 9207 * MIB);
}

static void c12_page_cache_in_a_container(void **state) {
    (void)state;
    put_meminfo(32 * GIB, 32666 * MIB);
    put_cgroup(32 * GIB, 22763326669 + 36700160,
               "anon 36700160\nfile 22763326669\ninactive_file 22655952486\n");
    survey_files();
    assert_int_equal(number_at("host.available_bytes"), 32666 * MIB);
}

static void c26_llvmpipe_is_no_gpu(void **state) {
    (void)state;
    put_meminfo(8052 * MIB, 7 * GIB /* chosen */);
    list_device("vulkan", "name=llvmpipe (LLVM 15.0.6, 128 bits); software=1; vendor=0x10005; "
                          "total=8052M");
    list_device("vulkan", "name=V3D 7.1.7.0; vendor=0x14e4; integrated=1; total=4096M");
    SURVEY();
    expect_devices(1);
    expect("0.name", "V3D 7.1.7.0");
    expect("0.vendor", "other");
    expect_view(0, "vulkan", "usable", 1);
    expect_bytes(0, "capacity", 4096 * MIB);
    expect_pick("", "export GGML_VK_VISIBLE_DEVICES=1\n");
}

static void c27_free_equals_total(void **state) {
    (void)state;
    put_pci_gpu(ARC, 0x8086, 0x56a0 /* chosen */, "i915");
    list_device("level-zero", "pci=" ARC "; device=0x56a0; total=16225243136; "
                              "sysman_total=16225243136; sysman_free=16225243136");
    SURVEY();
    expect_status(0, "usable");
    expect_bytes(0, "capacity", 16225243136);
    expect_bytes(0, "driver_free", BERTH_UNKNOWN);
    expect_bytes(0, "available", BERTH_UNKNOWN);
    expect_problem(0, "free-memory-refused", "CAP_PERFMON");
    shell_result pick = run_berth("pick --need 12G");
    assert_string_equal(pick.out, "export ZE_AFFINITY_MASK=0\n");
    assert_contains(pick.err, "going by its capacity");

    script("level-zero/0", "sysman_free=10125414400");
    SURVEY();
    expect_bytes(0, "available", 10125414400);
    assert_int_equal(run_berth("pick --need 12G").status, 1);
}

static void x8_budget_above_its_heap(void **state) {
    (void)state;
    put_meminfo(64 * GIB, 60 * GIB /* both chosen */);
    put_pci_gpu("0000:00:02.0", 0x8086, 0xb080, "xe");
    list_device("vulkan", "name=Arc B390; pci=0000:00:02.0; vendor=0x8086; device=0xb080; "
                          "integrated=1; total=38868971888; budget=50206003200; usage=4096");
    SURVEY();
    expect_bytes(0, "capacity", 38868971888);
    expect_bytes(0, "vulkan_budget", 38868971888 - 4096);
    assert_true(number_at("0.memory.available_bytes") <= 38868971888);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(s3_arc_a770),
        MACHINE_TEST(s4_arc_pro_b70),
        MACHINE_TEST(c12_page_cache_in_a_container),
        MACHINE_TEST(c26_llvmpipe_is_no_gpu),
        MACHINE_TEST(c27_free_equals_total),
        MACHINE_TEST(x8_budget_above_its_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
