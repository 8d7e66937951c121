#include "support/support.h"

#include "base/file.h"
#include "base/library.h"
#include "base/memory.h"
#include "base/options.h"

#include <stdio.h>

static void sizes_that_overflow_are_refused(void **state) {
    (void)state;
    assert_null(brt_allocate(INT64_MAX / 4, 8));
    assert_null(brt_allocate(-1, 1));
    void *empty = brt_allocate(0, 8);
    assert_non_null(empty);
    brt_free(empty);
}

static void an_error_can_quote_itself(void **state) {
    (void)state;
    berth_error error;
    (void)brt_fail(&error, BERTH_BAD_FILE, "line 3");
    (void)brt_fail(&error, BERTH_BAD_FILE, "a.mtx: %s", error.message);
    assert_string_equal(error.message, "a.mtx: line 3");
    assert_string_equal(berth_status_name(error.status), "BERTH_BAD_FILE");
}

static void a_missing_library_or_function_is_named(void **state) {
    (void)state;
    berth_error error;
    void *library;
    assert_int_equal(brt_library_open((const char *[]){"libabsent.so.9", NULL}, &library, &error),
                     BERTH_MISSING_LIBRARY);
    assert_contains(error.message, "libabsent.so.9");
    assert_ok(brt_library_open((const char *[]){"libm.so.6", NULL}, &library, &error), &error);
    struct {
        double (*absent)(double), (*cosine)(double);
    } functions;
    assert_int_equal(
        brt_library_bind(library, (const char *[]){"absent", "cos", NULL}, &functions, &error),
        BERTH_MISSING_LIBRARY);
    assert_contains(error.message, "absent");
    assert_true(functions.cosine(0) == 1);
}

static void structs_of_other_releases_are_read(void **state) {
    (void)state;
    typedef struct {
        size_t size;
        int64_t first, second;
    } options;
    berth_error error;
    options ours, older = {offsetof(options, second), 5, 6}, newer = {sizeof newer, 5, 6};
    assert_ok(brt_import_struct(&ours, sizeof ours, &older, "options", &error), &error);
    assert_true(ours.first == 5 && ours.second == 0);
    assert_int_equal(brt_import_struct(&ours, older.size, &newer, "options", &error),
                     BERTH_UNSUPPORTED);
    assert_int_equal(brt_import_struct(&ours, sizeof ours, &(options){0}, "options", &error),
                     BERTH_WRONG_SIZE);
    assert_ok(brt_export_struct(&older, &(options){sizeof ours, 7, 8}, sizeof ours, "o", &error),
              &error);
    assert_true(older.size == offsetof(options, second) && older.first == 7 && older.second == 6);
}

static void write_text(FILE *stream, const void *text) {
    fputs(text, stream);
}

static void write_then_fail(FILE *stream, const void *text) {
    fputs(text, stream);
    assert_int_equal(fgetc(stream), EOF); /* reading a write-only stream sets its error flag */
}

static void a_failed_write_keeps_the_old_file(void **state) {
    (void)state;
    berth_error error;
    const char *path = scratch_file("kept", "old");
    assert_int_equal(brt_write_file(path, write_then_fail, "new", &error), BERTH_SYSTEM_ERROR);
    assert_string_equal(run_shell("cat %s*", path).out, "old");
    assert_ok(brt_write_file(path, write_text, "new", &error), &error);
    assert_string_equal(run_shell("cat %s*", path).out, "new");
    assert_int_equal(brt_write_file("/dev/full", write_text, "new", &error), BERTH_SYSTEM_ERROR);
    assert_contains(error.message, "No space left");
}

static void the_command_names_a_bad_subcommand(void **state) {
    (void)state;
    shell_result result = run_shell(BERTH " slove");
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "'slove'");
    assert_string_equal(run_shell(BERTH " --version").out, "berth " BERTH_VERSION "\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_that_overflow_are_refused),
        cmocka_unit_test(an_error_can_quote_itself),
        cmocka_unit_test(a_missing_library_or_function_is_named),
        cmocka_unit_test(structs_of_other_releases_are_read),
        cmocka_unit_test(a_failed_write_keeps_the_old_file),
        cmocka_unit_test(the_command_names_a_bad_subcommand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
