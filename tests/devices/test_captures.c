/* The capture file: what it leaves out, what is refused, and that old ones still replay. */
#include "devices/expect.h"

#include "base/memory.h"
#include "observe/anonymise.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

static void it_names_no_user_host_or_serial(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    put_nvidia_module("580.95.05", true);
    put_file("sys/bus/pci/devices/0000:01:00.0/serial_number", "SERIAL123\n");
    put_file("proc/self/cgroup", "0::/user.slice/alice-job\n");
    put_file("sys/groups/user.slice/alice-job/memory.max", "8589934592\n");
    unsetenv("USER");
    setenv("API_TOKEN", "hunter2", 1);
    run_shell("cd %s && mkdir -p alice/$(uname -n) && cp -L lib/libcuda.so.1 alice/$(uname -n) && "
              "ln -sf $PWD/alice/$(uname -n)/libcuda.so.1 lib",
              machine_root());
    const char *capture = run_berth("capture").out;
    assert_contains(capture, "/.../libcuda.so.1");
    assert_contains(capture, "8589934592");
    static const char *const secrets[] = {"alice", "SERIAL123", "hunter2", "buildhost"};
    for (size_t i = 0; i < BRT_LENGTH(secrets); i++) {
        assert_null(strstr(capture, secrets[i]));
    }
}

static void a_replay_ignores_the_machine_that_it_runs_on(void **state) {
    (void)state;
    const char *capture = scratch_path("capture.json");
    add_nvidia_card(1, "");
    assert_int_equal(run_berth("capture -o %s", capture).status, 0);
    new_machine(NULL);
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    take_report(run_berth("--json --replay %s", capture));
    expect_status(0, "usable");
    assert_string_equal(logged_calls(), "");
    take_report(run_berth("--json --replay %s --cuda-archs 90", capture));
    expect_status(0, "unusable");
}

static void as_mail_and_editors_save_it(void **state) {
    (void)state;
    const char *capture = scratch_path("capture.json");
    add_nvidia_card(1, "");
    assert_int_equal(run_berth("capture >%s", capture).status, 0);
    take_report(run_shell("{ printf '\\357\\273\\277'; sed 's/$/\\r/' %s; echo; } | " BERTH
                          " --json --replay /dev/stdin",
                          capture));
    expect_status(0, "usable");
}

static void a_bad_one_is_refused_with_its_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {":", "not a capture"},
        {"echo '{\"schema\": 1, \"devices\": []}'", "make one with 'berth capture'"},
        {"echo '{\"capture\": 2, \"facts\": {}}'", "is a version 2 capture"},
        {"printf '{\"capture\": 1,\\n\"facts\": {\"a\": \"'", ":2: not a capture"},
        {"echo '{\"capture\": 1, \"facts\": {\"host/dxg\": 1}}'", "\"host/dxg\" must be text"},
        {"echo '{\"capture\": 1, \"facts\": {\"a\": \"1\", \"a\": \"2\"}}'", "duplicate"},
        {"printf '{\"capture\": 1, \"facts\": {\"a\": \"%016384d\"}}' 0", "under 16384 bytes"},
        {"printf '{\"capture\": 1, \"facts\": {\"%0128d\": \"\"}}' 0", "name of under 128"},
        {"yes [ | head -99999", "depth"},
        {"yes ' '", "larger than a capture may be, 4 MiB"},
        {"echo '{\"capture\": 1, \"facts\": {'; seq -f '\"%g\": \"\",' 40000; echo '\"\": \"\"}}'",
         "more than 32768 facts"}};
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        shell_result result = run_shell("{ %s; } | " BERTH " --replay /dev/stdin", cases[i][0]);
        assert_int_equal(result.status, 2);
        assert_string_equal(result.out, "");
        assert_contains(result.err, cases[i][1]);
    }
}

static void a_failed_write_keeps_the_old_file(void **state) {
    (void)state;
    const char *old = scratch_file("old.json", "the old one");
    add_nvidia_card(1, NULL);
    shell_result result = run_shell("(ulimit -f 0; " BERTH " capture --root %s -o %s "
                                    "2>&1 || echo failed) | cat; cat %s",
                                    machine_root(), old, old);
    assert_contains(result.out, "File too large\nfailed\nthe old one");
    assert_int_equal(run_shell(BERTH " capture --root %s >/dev/full", machine_root()).status, 1);
}

/* Made on the real card. It must replay in every later release, so never make it again. */
static void the_h100_replays(void **state) {
    (void)state;
    take_report(run_shell(BERTH " doctor --json --replay '" SOURCE_DIR
                                "/tests/compatibility/0.1.0/capture.json'"));
    expect_devices(1);
    expect("0.name", "NVIDIA H100 80GB HBM3");
    expect_view(0, "nvml", "null", 0);
    expect_view(0, "cuda", "usable", 0);
    expect_view(0, "opencl", "usable", 1);
    expect_bytes(0, "capacity", 81079 * MIB);
    expect_bytes(0, "available", 80548 * MIB);
    expect("0.unified.level", "managed");
    expect_problem(0, "hmm-off", "built without CONFIG_DEVICE_PRIVATE");
    assert_int_equal(json_array_size(report_part("problems")), 1);
}

static void a_path_keeps_only_standard_names(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"/usr/lib/x86_64-linux-gnu/libcuda.so.580.95.05", NULL},
        {"/opt/rocm-6.3.0/lib/rocblas/library/TensileLibrary.dat: no such file", NULL},
        {"cannot open /dev/dri/renderD128 or /dev/kfd for writing: Input/output error", NULL},
        {"/scratch/ann_envs/merger/lib64/libOpenCL.so.1: file too short",
         "/.../lib64/libOpenCL.so.1: file too short"},
        {"/mnt/c/Users/Ann B Lee/lib/libcuda.so.1", "/.../lib/libcuda.so.1"},
        {"/data/lib of Ann Lee/cuda-12.4/compat/libcuda.so.1",
         "/.../cuda-12.4/compat/libcuda.so.1"},
        {"/home/nvidia/libcuda.so.1", "/.../libcuda.so.1"},
        {"/usr/local/o'neil, ann (old)/lib", "/usr/local/.../lib"},
        {"cannot write to /home/Ann Lee: no room\nin '/tmp/ann.lee'",
         "cannot write to /...: no room\nin '/tmp/..."},
        {"ann/lib/libhiprtc.so does not load", ".../lib/libhiprtc.so does not load"},
        {"ann(old)/lib", ".../lib"},
        {"PATH=/usr/bin:/home/ann/bin", "PATH=/usr/.../bin"},
        {"/usr/lib/libze_loader.so.1 needs ~ann/build/x.o", "/usr/lib/..."},
        {"/srv/1042/libann", "/..."}};
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        char text[256];
        brt_anonymise(text, sizeof text, cases[i][0]);
        assert_string_equal(text, cases[i][cases[i][1] != NULL]);
    }
    struct utsname system;
    char text[16];
    assert_int_equal(uname(&system), 0);
    brt_anonymise(text, sizeof "$HOSTNAME", system.nodename);
    assert_string_equal(text, "$HOSTNAME");
}

static void what_a_broken_library_says_names_no_folder(void **state) {
    (void)state;
    add_nvidia_card(1, NULL);
    put_file("ann's work/lib/libcuda.so.1", "broken");
    static const char *const commands[] = {"capture", "selftest --device cuda"};
    for (size_t i = 0; i < BRT_LENGTH(commands); i++) {
        const char *file = run_shell("cd %s; LD_LIBRARY_PATH=\"$PWD/ann's work/lib\" " BERTH
                                     " %s -o sent.json >/dev/null; cat sent.json",
                                     machine_root(), commands[i])
                               .out;
        assert_contains(file, "/.../lib/libcuda.so.1: file too short");
        assert_null(strstr(file, "ann's"));
    }
    assert_contains(
        run_shell("cd %s; LD_LIBRARY_PATH=\"$PWD/ann's work/lib\" " BERTH " doctor", machine_root())
            .out,
        "ann's work/lib/libcuda.so.1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(it_names_no_user_host_or_serial),
        MACHINE_TEST(a_replay_ignores_the_machine_that_it_runs_on),
        MACHINE_TEST(as_mail_and_editors_save_it),
        MACHINE_TEST(a_bad_one_is_refused_with_its_cause),
        MACHINE_TEST(a_failed_write_keeps_the_old_file),
        cmocka_unit_test(the_h100_replays),
        MACHINE_TEST(a_path_keeps_only_standard_names),
        MACHINE_TEST(what_a_broken_library_says_names_no_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
