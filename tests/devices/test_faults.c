/* Vendor libraries that abort, crash, hang, print or miscompute. Each costs only its own probe. */
#include "devices/expect.h"

#include "base/memory.h"
#include "os/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RADEON "0000:02:00.0"
#define ARC "0000:03:00.0"

static const char *const libraries[] = {"cuda", "hip", "level-zero", "opencl", "vulkan", "nvml"};

/* Each API, and the one device of add_one_for_each_api that it lists. */
enum { APIS = 5 };

static void add_one_for_each_api(void) {
    add_nvidia_card(1, "");
    put_amd_gpu((amd_gpu){RADEON, 110000, .vram = 24 * GIB});
    list_device("hip", "pci=" RADEON "; arch=gfx1100; total=24G; free=23G");
    put_pci_gpu(ARC, 0x8086, 0x56a0, "xe");
    list_device("level-zero", "pci=" ARC "; device=0x56a0; total=15G");
    list_device("opencl", "pci=0000:04:00.0; vendor=0x13b5; total=8G");
    list_device("vulkan", "pci=0000:05:00.0; vendor=0x5143; total=8G");
}

static void expect_all_usable_but(int broken) {
    expect_devices(APIS);
    for (int i = 0; i < APIS; i++) {
        if (i != broken) {
            expect_status(i, "usable");
            expect_view(i, libraries[i], "usable", 0);
        }
    }
}

static void set_on_device(int api, const char *call, const char *action) {
    char scope[32];
    snprintf(scope, sizeof scope, "%s/0", libraries[api]);
    script(scope, "%s=%s", call, action);
}

static void a_death_names_its_stage_and_spares_the_rest(void **state) {
    (void)state;
    static const struct {
        const char *call, *action, *code, *reason;
    } faults[] = {
        {"context", "abort", "probe-crashed",
         "aborted while making a context, after printing: stand-in: giving up"},
        {"launch", "segfault", "probe-crashed", "crashed while running the test kernel"},
        {"launch", "exit", "probe-crashed", "ended its process while running the test kernel"},
        {"context", "-7", "probe-failed", "failed while making a context"},
        {"miscomputes", "1", "wrong-answer", "while running the test kernel"}};
    add_one_for_each_api();
    for (int api = 0; api < APIS; api++) {
        for (size_t k = 0; k < BRT_LENGTH(faults); k++) {
            set_on_device(api, faults[k].call, faults[k].action);
            survey_once("");
            expect_all_usable_but(api);
            expect_status(api, "unusable");
            expect_problem(api, faults[k].code, faults[k].reason);
            set_on_device(api, faults[k].call, "0");
        }
    }
}

static void stray_output_changes_nothing(void **state) {
    (void)state;
    add_one_for_each_api();
    for (size_t i = 0; i < BRT_LENGTH(libraries); i++) {
        script(libraries[i], "load=print; context=print; launch=print");
    }
    SURVEY();
    expect_all_usable_but(-1);
}

static void writing_to_our_socket_is_caught(void **state) {
    (void)state;
    add_one_for_each_api();
    script("hip/0", "launch=scribble");
    SURVEY();
    expect_all_usable_but(1);
    expect_problem(1, "probe-crashed", "garbled the probe's reply");
}

static void another_api_can_save_a_device(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){RADEON, 90006, .vram = 16 * GIB});
    list_device("hip", "pci=" RADEON "; arch=gfx906; total=16G; free=15G; launch=abort");
    list_device("opencl", "pci=" RADEON "; vendor=0x1002; addressed=amd; total=16G");
    SURVEY();
    expect_status(0, "usable");
    expect_view(0, "hip", "unusable", 0);
    expect_view(0, "opencl", "usable", 0);
    assert_contains(run_berth("%s", "").out, "hip:0(failed) opencl:0");
}

static void a_compiler_that_crashes_condemns_no_card(void **state) {
    (void)state;
    put_amd_gpu((amd_gpu){RADEON, 110003, .vram = 16 * GIB});
    list_device("hip", "pci=" RADEON "; arch=gfx1103; total=16G; free=15G");
    script("hip", "compile=abort");
    SURVEY();
    expect_status(0, "unchecked");
    expect_problem(0, "not-checked", "aborted while compiling");
}

static void make_every_library(const char *action) {
    for (size_t i = 0; i < BRT_LENGTH(libraries); i++) {
        script(libraries[i], "load=%s", action);
    }
}

/* A deadline is a promise, and so is asserted; the slack is for a loaded machine. */
static void survey_within(const char *flags, double seconds) {
    double start = brt_now_ms();
    survey_once(flags);
    assert_true(brt_now_ms() - start < 1000 * seconds);
}

static void every_library_fails_as_it_loads(void **state) {
    (void)state;
    static const char *const actions[] = {"abort", "segfault", "exit", "flood", "hang"};
    add_one_for_each_api();
    setenv("BERTH_TIMEOUT", "1", 1);
    for (size_t k = 0; k < BRT_LENGTH(actions); k++) {
        bool dies = k < 3;
        make_every_library(actions[k]);
        survey_within("", 5);
        expect_devices(3);
        for (int i = 0; i < 3; i++) {
            expect_status(i, dies ? "unusable" : "unchecked");
            expect_problem(i, dies ? "probe-crashed" : "timeout", "while loading");
        }
        expect_problem(THE_MACHINE, dies ? "probe-crashed" : "timeout", "Vulkan");
        expect_bytes(1, "available", 24 * GIB);
    }
}

static void the_default_deadline_is_15_seconds(void **state) {
    (void)state;
    add_one_for_each_api();
    make_every_library("hang");
    double start = brt_now_ms();
    survey_within("", 20);
    assert_true(brt_now_ms() - start >= 15000);
    expect_problem(0, "timeout", "BERTH_TIMEOUT");
}

static void a_hung_listing_holds_no_check_back(void **state) {
    (void)state;
    add_one_for_each_api();
    script("nvml", "nvmlInit=hang");
    script("hip", "hipGetDeviceCount=hang");
    survey_within("--timeout 3", 7);
    expect_all_usable_but(1);
    expect_status(1, "unchecked");
}

/* The first four take every place, and the very first has a second API waiting. */
static void hung_checks_leave_time_for_the_others(void **state) {
    (void)state;
    for (int bus = 1; bus <= 8; bus++) {
        add_nvidia_card(bus, bus <= 4 ? "context=hang" : "");
    }
    list_device("opencl", "pci=0000:01:00.0; vendor=0x10de; addressed=nvidia");
    survey_within("--timeout 4", 8);
    for (int i = 0; i < 8; i++) {
        expect_view(i, "cuda", i < 4 ? "unchecked" : "usable", i);
    }
    expect_view(0, "opencl", "usable", 0);
    expect_problem(3, "timeout", "ran out of time while making a context");
}

/* The most contexts that were being made at once, on one device or, with -1, on all. */
static int most_at_once(int device) {
    int making = 0;
    int most = 0;
    for (const char *line = logged_calls(); *line; line = strchr(line, '\n') + 1) {
        char *call;
        bool counts = strtol(strchr(line, '/') + 1, &call, 10) == device || device < 0;
        making += counts && !strncmp(call, "/context\n", 9);
        making -= counts && !strncmp(call, "/context ends\n", 14);
        most = making > most ? making : most;
    }
    return most;
}

static void four_gpus_at_once_and_one_api_of_each(void **state) {
    (void)state;
    for (int bus = 1; bus <= 10; bus++) {
        add_nvidia_card(bus, "context=dawdle");
        list_device("vulkan", "pci=0000:%02x:00.0; vendor=0x10de; context=dawdle", bus);
    }
    survey_once("");
    assert_in_range(most_at_once(-1), 2, 4);
    for (int i = 0; i < 10; i++) {
        expect_view(i, "cuda", "usable", i);
        expect_view(i, "vulkan", "usable", i);
        assert_int_equal(most_at_once(i), 1);
    }
    const char *log = logged_calls();
    assert_null(strstr(strstr(log, "/context"), "/memory"));
}

static void a_context_is_gone_before_the_next_api_starts(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    list_device("opencl", "pci=0000:01:00.0; vendor=0x10de");
    survey_once("");
    assert_contains(strstr(logged_calls(), "cuDevicePrimaryCtxRelease"), "opencl/0/context");
    assert_null(strstr(logged_calls(), "clReleaseContext"));

    script("cuda/0", "cuDevicePrimaryCtxRelease_v2=segfault");
    survey_once("");
    expect_view(0, "cuda", "usable", 0);
}

static void a_child_that_cannot_be_reaped_is_not_waited_for(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    script("nvml", "nvmlInit=linger");
    double start = brt_now_ms();
    survey_once("--quick --timeout 1");
    double elapsed = brt_now_ms() - start;
    if (!strstr(logged_calls(), "traced")) {
        print_message("skipped: this system forbids the ptrace that holds the child\n");
        skip();
    }
    assert_true(elapsed < 3500);
    expect_problem(0, "timeout", "reboot");
}

static void a_probe_dies_with_its_caller(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    script("nvml", "nvmlInit=hang");
    /* The probe keeps the log's lock for as long as it lives. */
    script("nvml", "load=lock");
    shell_result result = run_shell("%s " BERTH " --quick & cd %s; until grep -q nvmlInit "
                                    "script.log; do sleep 0.05; done; ! flock -n script.log true "
                                    "&& kill -9 $! && flock -w 10 script.log true",
                                    on_machine(), machine_root());
    assert_int_equal(result.status, 0);
}

static void expect_no_context(const char *flags, const char *status, const char *reason) {
    put_file("script.log", "%s", "");
    survey_once(flags);
    expect_status(0, status);
    assert_null(strstr(logged_calls(), "/context"));
    if (reason) {
        expect_problem(0, status, reason);
    }
}

static void looking_does_not_disturb(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    list_device("opencl", "pci=0000:01:00.0; vendor=0x10de");
    list_device("vulkan", "pci=0000:01:00.0; vendor=0x10de");
    expect_no_context("--quick", "unchecked", NULL);
    assert_null(strstr(logged_calls(), "cuda/"));
    script("nvml/0", "free=1023M");
    expect_no_context("", "busy", "Only 1023 MiB are free");
    script("nvml/0", "free=15G; exclusive=1; compute=1:1G");
    expect_no_context("", "busy", "exclusive mode");

    script("nvml/0", "compute=");
    script("cuda", "count=0");
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    expect_no_context("", "hidden", "CUDA_VISIBLE_DEVICES=''");
    expect_view(0, "vulkan", "hidden", 0);
}

static void a_card_that_fills_meanwhile_is_busy(void **state) {
    (void)state;
    add_nvidia_card(1, "context=2");
    SURVEY();
    expect_status(0, "busy");
    assert_int_equal(run_berth("doctor").status, 0);
}

static void cuda_errors_get_their_own_remedies(void **state) {
    (void)state;
    static const char *const errors[][2] = {{"34", "stub-library"},
                                            {"214", "memory-errors"},
                                            {"221", "no-jit"},
                                            {"802", "fabric-not-ready"},
                                            {"804", "driver-mismatch"}};
    add_nvidia_card(1, "");
    for (size_t i = 0; i < BRT_LENGTH(errors); i++) {
        script("cuda", "cuInit=%s", errors[i][0]);
        survey_once("");
        expect_status(0, "unusable");
        expect_problem(0, errors[i][1], errors[i][0]);
    }
}

static void a_library_that_is_missing_or_damaged(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    script("cuda", "count=0");
    SURVEY();
    expect_status(0, "unusable");
    expect_problem(0, "no-runtime", "NVIDIA_DRIVER_CAPABILITIES");

    remove_file("lib/libcuda.so.1");
    put_file("lib/libcuda.so.1", "%s", "");
    SURVEY();
    expect_problem(0, "probe-failed", "libcuda.so.1 does not load");
}

static void every_release_of_hip(void **state) {
    (void)state;
    list_device("hip", "pci=" RADEON "; arch=gfx90a:sramecc+:xnack-; total=64G; free=63G");
    for (int version = 5; version <= 7; version++) {
        use_hip(version);
        SURVEY();
        expect("0.arch", "gfx90a");
        expect_view(0, "hip", "usable", 0);
        assert_int_equal(
            run_shell("grep -q '\"hip/version\": \"%d' %s/capture.json", version, machine_root())
                .status,
            0);
    }
    script("hip", "version=40500000");
    SURVEY();
    expect_problem(THE_MACHINE, "probe-failed", "HIP 4 is too old");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(a_death_names_its_stage_and_spares_the_rest),
        MACHINE_TEST(stray_output_changes_nothing),
        MACHINE_TEST(writing_to_our_socket_is_caught),
        MACHINE_TEST(another_api_can_save_a_device),
        MACHINE_TEST(a_compiler_that_crashes_condemns_no_card),
        MACHINE_TEST(every_library_fails_as_it_loads),
        MACHINE_TEST(the_default_deadline_is_15_seconds),
        MACHINE_TEST(a_hung_listing_holds_no_check_back),
        MACHINE_TEST(hung_checks_leave_time_for_the_others),
        MACHINE_TEST(four_gpus_at_once_and_one_api_of_each),
        MACHINE_TEST(a_context_is_gone_before_the_next_api_starts),
        MACHINE_TEST(a_child_that_cannot_be_reaped_is_not_waited_for),
        MACHINE_TEST(a_probe_dies_with_its_caller),
        MACHINE_TEST(looking_does_not_disturb),
        MACHINE_TEST(a_card_that_fills_meanwhile_is_busy),
        MACHINE_TEST(cuda_errors_get_their_own_remedies),
        MACHINE_TEST(a_library_that_is_missing_or_damaged),
        MACHINE_TEST(every_release_of_hip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
