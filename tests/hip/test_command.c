/* berth solve --device hip, with a runtime that works and with ones that do not. */
#include "support/support.h"

#include <stdlib.h>
#include <unistd.h>

static int start_afresh(void **state) {
    (void)state;
    return chdir(scratch_path(".")) || setenv("XDG_CACHE_HOME", scratch_path("cache"), 1) ||
           setenv("STAND_IN_TARGETS", "gfx906", 1) || setenv("LD_LIBRARY_PATH", STAND_IN, 1) ||
           run_shell("rm -rf cache; '" BUILD_DIR "/make-kkt' 12 > kkt.mtx").status;
}

static shell_result solve(const char *settings) {
    return run_shell("%s " BERTH " solve kkt.mtx --device hip --json", settings);
}

static void solves(const char *settings) {
    shell_result run = solve(settings);
    assert_int_equal(run.status, 0);
    json_t *report = parse_json(run.out);
    assert_string_equal(json_string_value(json_object_get(report, "device")), "hip:0");
    assert_true(json_number_value(json_object_get(report, "backward_error")) <= 1e-14);
    json_decref(report);
}

static void fails(const char *settings, const char *reason) {
    shell_result run = solve(settings);
    assert_int_equal(run.status, 1);
    assert_string_equal(run.out, "");
    assert_contains(run.err, reason);
}

static void a_broken_runtime_gives_its_reason(void **state) {
    (void)state;
    solves("");
    fails("STAND_IN_FAULT=load=abort", "aborted while loading, after printing: noise");
    fails("STAND_IN_FAULT=load=crash", "crashed while loading");
    fails("STAND_IN_FAULT=load=hang BERTH_TIMEOUT=1", "ran out of time");
    fails("STAND_IN_FAULT=hipGetDeviceCount=abort", "aborted while initialising");
    fails("STAND_IN_FAULT=hipMemcpy=crash", "crashed while allocating and copying");
    fails("STAND_IN_FAULT=load=print STAND_IN_TARGETS=", "lists 0 devices");
}

static void a_runtime_that_prints_and_works_leaves_the_report_clean(void **state) {
    (void)state;
    solves("STAND_IN_FAULT=load=print");
}

static void a_broken_compiler_gives_its_reason(void **state) {
    (void)state;
    fails("STAND_IN_FAULT=hiprtcCompileProgram=crash", "hiprtc crashed while compiling");
    fails("STAND_IN_FAULT=hiprtcCompileProgram=fail", "cannot compile with --");
    fails("STAND_IN_FAULT=hiprtcCompileProgram=hang BERTH_TIMEOUT=1",
          "ran out of time while compiling");
}

static void the_cache_stands_in_for_the_compiler(void **state) {
    (void)state;
    solves("");
    solves("STAND_IN_FAULT=hiprtcCompileProgram=crash");
    fails("STAND_IN_FAULT=hiprtcCompileProgram=crash STAND_IN_TARGETS=gfx90a", "hiprtc crashed");
    assert_int_equal(run_shell("truncate -s -1 cache/berth/kernels-*").status, 0);
    fails("STAND_IN_FAULT=hiprtcCompileProgram=crash", "hiprtc crashed");
    solves("");
    solves("XDG_CACHE_HOME=/proc/self");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_broken_runtime_gives_its_reason, start_afresh),
        cmocka_unit_test_setup(a_runtime_that_prints_and_works_leaves_the_report_clean,
                               start_afresh),
        cmocka_unit_test_setup(a_broken_compiler_gives_its_reason, start_afresh),
        cmocka_unit_test_setup(the_cache_stands_in_for_the_compiler, start_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
