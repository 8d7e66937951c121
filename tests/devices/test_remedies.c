/* A remedy follows from the cause, names its card, and costs no neighbour anything. */
#include "devices/expect.h"

#include "os/rocm.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST "0000:03:00.0"
#define SECOND "0000:04:00.0"

enum { KEPLER = 0x1180, PASCAL = 0x1b82, VOLTA = 0x1db5, TURING = 0x1e04, BLACKWELL = 0x2b85 };

static void expect_not_said(const char *words) {
    char *report = json_dumps(report_part("devices"), 0);
    if (strstr(report, words)) {
        fail_msg("\"%s\" is in %s", words, report);
    }
    free(report);
}

static void the_open_modules_refuse_an_old_card(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    put_pci_gpu(FIRST, 0x10de, PASCAL, NULL);
    put_pci_gpu(SECOND, 0x10de, VOLTA, "nvidia"); /* bound, but never initialised */
    put_nvidia_module("580.95.05", true);
    SURVEY();
    expect_status(0, "usable");
    expect_problem(1, "wrong-modules", "For " FIRST ", install the proprietary modules");
    expect_status(2, "unusable");
    expect_problem(2, "wrong-modules", "older than Turing");

    put_pci_gpu("0000:05:00.0", 0x10de, BLACKWELL, "nvidia");
    survey_files();
    expect_problem(1, "wrong-modules", "which do not drive 0000:05:00.0");
    expect_not_said("install the proprietary");
}

static void each_generation_is_told_its_own_driver(void **state) {
    (void)state;
    put_pci_gpu("0000:02:00.0", 0x10de, KEPLER, NULL);
    put_pci_gpu(FIRST, 0x10de, PASCAL, NULL);
    put_pci_gpu(SECOND, 0x10de, TURING, NULL);
    survey_files();
    expect_problem(0, "no-driver", "driver 470");
    expect_problem(1, "no-driver", "driver 580 or earlier");
    expect_problem(2, "no-driver", "ubuntu-drivers install");

    put_nvidia_module("590.48.01", false);
    put_pci_gpu("0000:05:00.0", 0x10de, BLACKWELL, NULL);
    survey_files();
    expect_problem(1, "wrong-modules", "has dropped cards of this generation");
    expect_problem(2, "no-driver", "NVRM.*" SECOND);
    expect_problem(3, "wrong-modules", "needs the open kernel modules");
}

static void hmm_is_not_bought_with_an_older_card(void **state) {
    (void)state;
    add_nvidia_card(1, NULL);
    put_nvidia_module("560.35.03", false);
    survey_files();
    expect_problem(0, "hmm-off", "nvidia-open");
    put_pci_gpu(FIRST, 0x10de, PASCAL, "nvidia");
    survey_files();
    expect_problem(0, "hmm-off", "would drop the older card at " FIRST);
    expect_not_said("nvidia-open");
}

static void a_signature_is_blamed_only_where_one_is_required(void **state) {
    (void)state;
    put_pci_gpu(FIRST, 0x10de, TURING, NULL);
    put_pci_gpu(SECOND, 0x1002, 0x744c, NULL);
    put_file("sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c", "....\1");
    survey_files();
    expect_problem(0, "no-driver", "with signed modules");
    expect_problem(1, "no-driver", "modprobe amdgpu");

    put_file("lib/modules/6.8.0-fake/extra/nvidia/nvidia.ko.xz", "%s", "");
    put_file("lib/modules/6.8.0-fake/updates/dkms/amdgpu.ko.zst", "%s", "");
    survey_files();
    expect_status(0, "unusable");
    expect_problem(0, "unsigned-module", "Secure Boot");
    expect_problem(1, "unsigned-module", "amdgpu module is installed but not loaded");

    put_file("sys/kernel/security/lockdown", "[none] integrity confidentiality\n");
    survey_files();
    expect_problem(0, "no-driver", "NVIDIA's module is installed");
    expect_no_problem(0, "unsigned-module");
}

static void error_999_has_three_causes(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    script("cuda", "cuInit=999");
    remove_file("dev/nvidia-uvm");
    SURVEY();
    expect_problem(0, "uvm-not-loaded", "sudo modprobe nvidia_uvm");
    expect_not_said("rmmod");
    put_file("sys/module/nvidia_uvm/refcnt", "0\n");
    SURVEY();
    expect_problem(0, "node-missing", "--device /dev/nvidia-uvm");
    put_file("dev/nvidia-uvm", "%s", "");
    SURVEY();
    expect_problem(0, "uvm-stale", "rmmod");
}

static void nvidia_smi_is_pointed_at_one_card(void **state) {
    (void)state;
    add_nvidia_card(1, "prohibited=1");
    add_nvidia_card(2, "mig=1");
    add_nvidia_card(3, "context=214");
    SURVEY();
    expect_problem(0, "compute-prohibited", "nvidia-smi -i 0000:01:00.0 -c DEFAULT");
    expect_problem(1, "mig-without-instances", "nvidia-smi mig -i 0000:02:00.0 -cgi");
    expect_problem(1, "mig-without-instances", "nvidia-smi -i 0000:02:00.0 -mig 0");
    expect_problem(2, "memory-errors", "nvidia-smi -r -i " FIRST);
}

static void a_card_that_kfd_skipped_needs_no_other_rocm(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){FIRST, 100300, .vram = 16 * GIB});
    list_device("hip", "pci=" FIRST "; arch=gfx1030; total=16G; free=16G");
    put_pci_gpu(SECOND, 0x1002, 0x67df, "amdgpu");
    SURVEY();
    expect_status(0, "usable");
    expect_status(1, "unusable");
    expect_problem(1, "no-kfd-node", "no node for " SECOND);
    expect_no_problem(1, "no-runtime");
}

/* A copy of a stand-in that needs a library that is nowhere. */
static void put_library_with_a_gap(const char *path) {
    put_file(path, "%s", "");
    assert_int_equal(run_shell("sed s/libc.so.6/libx.so.9/g '" BUILD_DIR
                               "/tests/stand-ins/libOpenCL.so.1' > %s/%s",
                               machine_root(), path)
                         .status,
                     0);
}

static void a_driver_that_its_loader_passes_over_is_quoted(void **state) {
    (void)state;
    put_pci_gpu(FIRST, 0x8086, 0x56a0, "i915");
    setenv("OCL_ICD_VENDORS", library_folder(), 1);
    put_library_with_a_gap("lib/libze_intel_gpu.so.1");
    SURVEY();
    expect_problem(0, "runtime-does-not-load", "Install the package that has libx.so.9");
    expect_no_problem(0, "no-runtime");

    remove_file("lib/libze_intel_gpu.so.1");
    put_library_with_a_gap("lib/libigdrcl.so");
    put_file("lib/intel.icd", "%s/libigdrcl.so\n", library_folder());
    survey("--api opencl");
    expect_problem(0, "runtime-does-not-load", "libigdrcl.so does not load: libx.so.9");
    remove_file("lib/intel.icd");
    SURVEY();
    expect_problem(0, "no-runtime", "Install Intel's compute runtime");
    unsetenv("OCL_ICD_VENDORS");
}

static void a_runtime_that_lacks_a_dependency_is_told_which(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){FIRST, 100300, .vram = 16 * GIB});
    put_library_with_a_gap("lib/libamdhip64.so.7");
    SURVEY();
    expect_problem(0, "probe-failed", "Install the package that has libx.so.9");
}

/* A set-group-id program gets the same secure loading as one with a capability. */
static void a_privileged_probe_is_known_to_ignore_the_library_path(void **state) {
    (void)state;
    if (geteuid() != 0) {
        print_message("skipped: only root can give a program to another group\n");
        skip();
    }
    assert_int_equal(
        run_shell("cd %s && cp " BERTH " '" BUILD_DIR "/berth-probe' .", machine_root()).status, 0);
    take_report(run_shell("%s/berth --quick --json", machine_root()));
    expect_no_problem(THE_MACHINE, "library-path-ignored");
    take_report(run_shell("cd %s && chgrp 996 berth-probe && chmod g+s berth-probe && "
                          "./berth --quick --json",
                          machine_root()));
    expect_problem(THE_MACHINE, "library-path-ignored", "ld.so.conf.d");
}

static void rocm_is_found_off_the_loaders_path(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){FIRST, 100300, .vram = 16 * GIB});
    list_device("hip", "pci=" FIRST "; arch=gfx1030; total=16G; free=16G");
    use_hip(7);
    assert_int_equal(run_shell("cd %s && mkdir -p rocm/lib && mv lib/lib*hip*.7 rocm/lib && "
                               "rm lib/libamdhip64.*",
                               machine_root())
                         .status,
                     0);
    char prefix[512];
    snprintf(prefix, sizeof prefix, "%s/rocm", machine_root());
    setenv("ROCM_PATH", prefix, 1);
    SURVEY();
    expect_view(0, "hip", "usable", 0);

    static brt_hip_files files;
    setenv("ROCM_PATH", "rocm", 1);
    brt_list_hip_files(&files);
    assert_string_equal(files.names[1], "/opt/rocm/lib/libamdhip64.so.7");
}

static void add_card_and_apu(int hip_version) {
    put_amd_gpu((amd_gpu){FIRST, 110000, .vram = 24 * GIB});
    put_amd_gpu((amd_gpu){SECOND, 100306, .is_apu = true, .vram = 8 * GIB, .gtt = 4 * GIB});
    use_hip(6);
    script("hip", "version=%d", hip_version);
}

static void list_card_and_apu(void) {
    list_device("hip", "pci=" FIRST "; arch=gfx1100; total=24G; free=23G");
    list_device("hip", "pci=" SECOND "; arch=gfx1036; integrated=1; total=8G; free=8G");
}

static void an_override_for_one_node_needs_rocm_6_3(void **state) {
    (void)state;
    add_card_and_apu(60241134);
    list_card_and_apu();
    SURVEY();
    expect_problem(1, "uncommon-target", "ROCR_VISIBLE_DEVICES=1 HSA_OVERRIDE_GFX_VERSION=10.3.0");
    setenv("HSA_OVERRIDE_GFX_VERSION", "11.0.0", 1);
    setenv("HSA_OVERRIDE_GFX_VERSION_2", "10.3.0", 1);
    put_file("script.log", "%s", "");
    SURVEY();
    expect_problem(1, "unsafe-override", "gfx1036 pass for a gfx1100");
    expect_problem(1, "override-ignored", "6.3");
    assert_null(strstr(logged_calls(), "hip/1/context"));

    script("hip", "version=60342134");
    SURVEY();
    expect_status(1, "usable");
    expect_problem(1, "override", "gfx1036 pass for a gfx1030");
}

static void without_hip_the_name_in_opencl_tells_which_override_holds(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){FIRST, 100301, .vram = 12 * GIB});
    list_device("opencl", "pci=" FIRST "; vendor=4098; name=gfx1100; total=12G; free=11G");
    setenv("HSA_OVERRIDE_GFX_VERSION", "11.0.0", 1);
    setenv("HSA_OVERRIDE_GFX_VERSION_1", "10.3.0", 1);
    SURVEY();
    expect_problem(0, "unsafe-override", "VERSION=11.0.0 makes this gfx1031 pass for a gfx1100");
    expect_problem(0, "override-ignored", "6.3");
    assert_null(strstr(logged_calls(), "opencl/0/context"));

    script("opencl/0", "name=gfx1030");
    SURVEY();
    expect_status(0, "usable");
    expect_problem(0, "override", "VERSION_1=10.3.0 makes this gfx1031 pass for a gfx1030");
}

static void following_the_advice_leaves_no_error(void **state) {
    (void)state;
    add_card_and_apu(60241134);
    list_device("hip", "pci=" SECOND "; arch=gfx1036; integrated=1; total=8G; free=8G");
    setenv("ROCR_VISIBLE_DEVICES", "1", 1);
    setenv("HSA_OVERRIDE_GFX_VERSION", "10.3.0", 1);
    assert_int_equal(run_berth("doctor").status, 0);
}

static void nodes_are_numbered_as_the_process_sees_them(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){"0000:02:00.0", 110000, .vram = 24 * GIB});
    add_card_and_apu(60342134);
    list_card_and_apu();
    SURVEY();
    expect_problem(2, "uncommon-target", "export HSA_OVERRIDE_GFX_VERSION_3=10.3.0");
    remove_file("dev/dri/renderD128");
    SURVEY();
    expect_problem(2, "uncommon-target", "export HSA_OVERRIDE_GFX_VERSION_2=10.3.0");
}

static void a_failed_pick_ends_a_script_but_not_a_terminal(void **state) {
    (void)state;
    static const char script[] = "eval \"$(\"$0\" pick --root \"$1\" $2)\"; echo went on after $?";
    static const struct {
        const char *shell, *flags, *out;
        int status;
    } cases[] = {{"sh", "", "", 1},
                 {"bash", "--need=lots", "", 2},
                 {"bash --norc -i", "", "went on after 1\n", 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        shell_result run = run_shell("setsid -w %s -c '%s' " BERTH " %s %s", cases[i].shell, script,
                                     machine_root(), cases[i].flags);
        assert_string_equal(run.out, cases[i].out);
        assert_int_equal(run.status, cases[i].status);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(the_open_modules_refuse_an_old_card),
        MACHINE_TEST(each_generation_is_told_its_own_driver),
        MACHINE_TEST(hmm_is_not_bought_with_an_older_card),
        MACHINE_TEST(a_signature_is_blamed_only_where_one_is_required),
        MACHINE_TEST(error_999_has_three_causes),
        MACHINE_TEST(nvidia_smi_is_pointed_at_one_card),
        MACHINE_TEST(a_card_that_kfd_skipped_needs_no_other_rocm),
        MACHINE_TEST(a_driver_that_its_loader_passes_over_is_quoted),
        MACHINE_TEST(a_runtime_that_lacks_a_dependency_is_told_which),
        MACHINE_TEST(a_privileged_probe_is_known_to_ignore_the_library_path),
        MACHINE_TEST(rocm_is_found_off_the_loaders_path),
        MACHINE_TEST(an_override_for_one_node_needs_rocm_6_3),
        MACHINE_TEST(without_hip_the_name_in_opencl_tells_which_override_holds),
        MACHINE_TEST(following_the_advice_leaves_no_error),
        MACHINE_TEST(nodes_are_numbered_as_the_process_sees_them),
        MACHINE_TEST(a_failed_pick_ends_a_script_but_not_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
