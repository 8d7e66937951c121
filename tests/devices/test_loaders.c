/* The real HIP, Level Zero, OpenCL and Vulkan loaders, which need no GPU to start. Discovery leaves
 * software devices out, so their checks are asked of the probe directly. */
#include "devices/expect.h"

#include "observe/supervisor.h"
#include "os/clock.h"
#include "os/library.h"
#include "vendor/hip.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static brt_facts facts;

static brt_fact_prefix ask(const char *source, const char *request) {
    brt_facts_free(&facts);
    brt_supervisor supervisor = {&facts, BUILD_DIR "/berth-probe",
                                 .deadline_ms = brt_now_ms() + 120000};
    brt_fact_prefix answer = brt_prefix_at(&facts, "%s/", source);
    brt_add_probe(&supervisor, &(brt_probe){source, request, .answer = answer});
    brt_run_probes(&supervisor, supervisor.deadline_ms);
    brt_end_probes(&supervisor);
    if (brt_fact_is(&answer, "end", "skipped")) {
        print_message("skipped: %s\n", brt_fact(&answer, "message"));
        skip();
    }
    return answer;
}

static void expect_done(const brt_fact_prefix *answer) {
    if (!brt_fact_is(answer, "end", "done")) {
        fail_msg("it ended as %s in the stage %s: %s %s", brt_fact(answer, "end"),
                 brt_fact_or(answer, "stage", ""), brt_fact_or(answer, "message", ""),
                 brt_fact_or(answer, "output", ""));
    }
}

static void expect_listing(const char *source, const char *library) {
    brt_fact_prefix list = ask(source, "list");
    expect_done(&list);
    assert_contains(brt_fact(&list, "library"), library);
    assert_true(brt_fact_number(&list, "count") >= 0);
}

static void hip_starts(void **state) {
    (void)state;
    expect_listing("hip", "libamdhip64.so");
}

/* gfx906 is a target that every release knows. */
static void hiprtc_compiles_the_test_kernel(void **state) {
    (void)state;
    extern const char brt_check_hip[];
    static const char *const names[] = {HIPRTC_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    struct {
        HIPRTC_FUNCTIONS(BRT_FUNCTION_FIELD)
    } hiprtc;
    void *library;
    if (brt_library_open((const char *[]){"libamdhip64.so.5", NULL}, &library, NULL) ||
        brt_library_bind(library, names, &hiprtc, NULL)) {
        print_message("skipped: it needs HIP 5\n");
        skip();
        return;
    }
    static char code[1 << 20];
    hip_program program;
    size_t bytes;
    assert_false(hiprtc.hiprtcCreateProgram(&program, brt_check_hip, "check.hip", 0, NULL, NULL));
    assert_false(
        hiprtc.hiprtcCompileProgram(program, 1, (const char *[]){"--gpu-architecture=gfx906"}));
    assert_false(hiprtc.hiprtcGetCodeSize(program, &bytes) || bytes > sizeof code);
    assert_false(hiprtc.hiprtcGetCode(program, code));
    assert_non_null(memmem(code, bytes, "berth_check.kd", sizeof "berth_check.kd"));
}

static void level_zero_starts(void **state) {
    (void)state;
    expect_listing("level-zero", "libze_loader.so");
}

static void check_software_device(const char *source) {
    char request[32] = "";
    brt_fact_prefix list = ask(source, "list");
    expect_done(&list);
    for (int i = 0; i < brt_fact_number(&list, "count"); i++) {
        brt_fact_prefix device = brt_prefix_at(&facts, "%s/%d/", source, i);
        if (brt_fact(&device, "software")) {
            snprintf(request, sizeof request, "check %d", i);
        }
    }
    if (!*request) {
        print_message("skipped: no %s driver for the CPU is installed\n", source);
        skip();
    }
    brt_fact_prefix check = ask(source, request);
    expect_done(&check);
}

static void the_opencl_kernel_runs_on_the_cpu(void **state) {
    (void)state;
    check_software_device("opencl");
}

/* Where the validation layer is installed, a misuse of the API stops the probe. */
static void the_vulkan_kernel_runs_on_the_cpu(void **state) {
    (void)state;
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation", 1);
    setenv("VK_LAYER_SETTINGS_PATH",
           scratch_file("vk_layer_settings.txt",
                        "khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG,"
                        "VK_DBG_LAYER_ACTION_BREAK\nkhronos_validation.report_flags = error\n"),
           1);
    check_software_device("vulkan");
    unsetenv("VK_INSTANCE_LAYERS");
}

static void all_together_they_find_no_false_gpu(void **state) {
    (void)state;
    if (access("/dev/dri", F_OK) == 0 || access("/dev/nvidiactl", F_OK) == 0 ||
        access("/dev/dxg", F_OK) == 0) {
        print_message("skipped: this machine may have a GPU\n");
        skip();
    }
    take_report(run_shell(BERTH " --json --timeout 120"));
    expect("host.problems", "[]");
    for (size_t i = 0; i < json_array_size(report_part("devices")); i++) {
        assert_int_equal(
            json_array_size(json_object_get(json_array_get(report_part("devices"), i), "apis")), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hip_starts),
        cmocka_unit_test(hiprtc_compiles_the_test_kernel),
        cmocka_unit_test(level_zero_starts),
        cmocka_unit_test(the_opencl_kernel_runs_on_the_cpu),
        cmocka_unit_test(the_vulkan_kernel_runs_on_the_cpu),
        cmocka_unit_test(all_together_they_find_no_false_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
