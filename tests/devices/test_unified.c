/* The levels of unified memory, and each condition of HMM and XNACK. */
#include "devices/expect.h"

#include "base/memory.h"

#include <stdlib.h>

#define UVM "sys/module/nvidia_uvm/parameters/"

static void each_attribute_lifts_the_level(void **state) {
    (void)state;
    static const char *const steps[][2] = {{"managed=0", "none"},
                                           {"managed=1", "limited"},
                                           {"concurrent=1", "managed"},
                                           {"pageable=1", "software"},
                                           {"host_tables=1; direct=1; atomics=1", "hardware"}};
    add_nvidia_card(1, "concurrent=0; pageable=0");
    list_device("hip", "pci=0000:02:00.0; arch=gfx942; total=64G; free=63G; concurrent=0");
    for (size_t i = 0; i < BRT_LENGTH(steps); i++) {
        script("cuda/0", "%s", steps[i][0]);
        script("hip/0", "%s", steps[i][0]);
        survey_once("");
        expect("0.unified.level", steps[i][1]);
        assert_true(json_equal(report_part("0.unified"), report_part("1.unified")));
    }
    expect("1.unified.attributes.hostNativeAtomicSupported", "1");
    expect("1.unified.attributes.directManagedMemAccessFromHost", "1");
    survey_once("--quick");
    expect("0.unified.level", "null");
}

static void expect_hmm_off(const char *because) {
    survey_once("");
    expect_status(0, "usable");
    expect_problem(0, "hmm-off", because);
}

static void every_unmet_condition_of_hmm_is_named(void **state) {
    (void)state;
    add_nvidia_card(1, "pageable=0");
    put_nvidia_module("580.95.05", true);
    expect_hmm_off("every condition that can be read here is met");

    put_nvidia_module("530.41.03", false);
    put_file("proc/sys/kernel/osrelease", "6.2.10-arch1\n");
    put_file(UVM "uvm_disable_hmm", "Y\n");
    put_file(UVM "uvm_enable_va_space_mm", "0\n");
    run_shell("echo CONFIG_HMM_MIRROR=y | gzip >%s/proc/config.gz", machine_root());
    script("nvml", "confidential=1");
    expect_hmm_off("open kernel modules");
    expect_problem(0, "hmm-off", "needs driver 535, and this is 530.41.03");
    expect_problem(0, "hmm-off", "and this is 6.2.10-arch1");
    expect_problem(0, "hmm-off", "uvm_disable_hmm=1");
    expect_problem(0, "hmm-off", "uvm_enable_va_space_mm=0");
    expect_problem(0, "hmm-off", "built without CONFIG_DEVICE_PRIVATE");
    expect_problem(0, "hmm-off", "confidential computing");
    assert_int_equal(json_array_size(report_part("0.problems")), 7);
}

static void where_nothing_can_turn_hmm_on(void **state) {
    (void)state;
    add_nvidia_card(1, "pageable=0; capability=70");
    expect_hmm_off("capability 7.5, and this is sm_70");
    put_file("proc/sys/kernel/arch", "aarch64\n");
    expect_hmm_off("only on x86-64");
    put_file("dev/dxg", "%s", "");
    expect_hmm_off("WSL2");
    expect("0.problems.0.remedy", "Nothing changes that here. Use cudaMallocManaged.");
}

static void the_files_alone_can_tell(void **state) {
    (void)state;
    add_nvidia_card(1, NULL);
    put_nvidia_module("580.95.05", true);
    survey_files();
    expect("0.problems", "[]");
    put_file("boot/config-6.8.0-fake", "CONFIG_DEVICE_PRIVATE=y\n");
    survey_files();
    expect_problem(0, "hmm-off", "built without CONFIG_HMM_MIRROR");
}

static void add_card(const char *pci, int target, const char *arch) {
    put_amd_gpu((amd_gpu){pci, target, .vram = 16 * GIB});
    list_device("hip", "pci=%s; arch=%s; total=16G; free=15G", pci, arch);
}

static void every_unmet_condition_of_xnack_is_named(void **state) {
    (void)state;
    add_card("0000:01:00.0", 90010, "gfx90a:xnack-");
    add_card("0000:02:00.0", 90006, "gfx906:xnack-");
    SURVEY();
    expect_problem(0, "xnack-off", "export HSA_XNACK=1");
    expect_problem(1, "xnack-off", "amdgpu.noretry=0");

    setenv("HSA_XNACK", "1", 1);
    SURVEY();
    expect_problem(0, "xnack-off", "every condition that can be read here is met");

    add_card("0000:03:00.0", 110000, "gfx1100");
    put_file("proc/config.gz", "CONFIG_HSA_AMD=y\n");
    SURVEY();
    expect_problem(0, "xnack-off", "CONFIG_HSA_AMD_SVM=y");
    expect_problem(0, "xnack-off", "unlike 0000:03:00.0");
    expect_problem(2, "xnack-off", "the hardware lacks it on gfx1100");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(each_attribute_lifts_the_level),
        MACHINE_TEST(every_unmet_condition_of_hmm_is_named),
        MACHINE_TEST(where_nothing_can_turn_hmm_on),
        MACHINE_TEST(the_files_alone_can_tell),
        MACHINE_TEST(every_unmet_condition_of_xnack_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
