/* The command on a machine where every vendor's library goes wrong as it is loaded. */
#include "support/support.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int install_libraries(void **state) {
    (void)state;
    return chdir(scratch_path(".")) ||
           run_shell("'" BUILD_DIR "/make-kkt' 30 > kkt.mtx; for name in cuda.so.1 nvidia-ml.so.1 "
                     "amdhip64.so.5 amdhip64.so.6 amdhip64.so.7 OpenCL.so.1 vulkan.so.1 "
                     "ze_loader.so.1; do ln -s '" BROKEN_LIBRARY "' lib$name; done")
               .status ||
           unsetenv("BERTH_DEVICE") || setenv("LD_LIBRARY_PATH", scratch_path("."), 1);
}

static const char *answer(const char *arguments) {
    shell_result run = run_shell(BERTH " %s --json", arguments);
    assert_int_equal(run.status, 0);
    json_decref(parse_json(run.out));
    return run.out;
}

static void survives(const char *fault, const char *seconds, const char *reason) {
    setenv("BROKEN_LIBRARY", fault, 1);
    setenv("BERTH_TIMEOUT", seconds, 1);
    answer("devices");
    assert_contains(answer("solve kkt.mtx"), "\"device\": \"cpu\"");
    assert_contains(answer("bench kkt.mtx --job 10000 --threads 1"), "no GPU was found");
    static const char *const devices[] = {"cuda", "hip", "opencl"};
    for (size_t i = 0; i < BRT_LENGTH(devices); i++) {
        shell_result run = run_shell(BERTH " solve kkt.mtx --device %s", devices[i]);
        assert_int_equal(run.status, 1);
        assert_contains(run.err, reason);
    }
}

static void libraries_that_abort(void **state) {
    (void)state;
    survives("aborts", "15", "aborted while");
}

static void libraries_that_crash(void **state) {
    (void)state;
    survives("crashes", "15", "crashed while");
}

static void libraries_that_hang(void **state) {
    (void)state;
    survives("hangs", "1", "ran out of time");
}

static void libraries_that_print(void **state) {
    (void)state;
    survives("prints", "15", "undefined symbol");
}

static void none_is_loaded_from_the_working_directory(void **state) {
    (void)state;
    shell_result run = run_shell("env -u LD_LIBRARY_PATH BROKEN_LIBRARY=aborts " BERTH
                                 " solve kkt.mtx --device cuda:999");
    assert_int_equal(run.status, 1);
    assert_null(strstr(run.err, "aborted"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libraries_that_abort),
        cmocka_unit_test(libraries_that_crash),
        cmocka_unit_test(libraries_that_hang),
        cmocka_unit_test(libraries_that_print),
        cmocka_unit_test(none_is_loaded_from_the_working_directory),
    };
    return cmocka_run_group_tests(tests, install_libraries, NULL);
}
