/* The parts of src/os that only Windows has. */
#include "support/support.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/library.h"
#include "os/process.h"
#include "os/system.h"

#include <windows.h>

static berth_error error;

static void write_text(FILE *stream, const void *text) {
    fputs(text, stream);
}

static void assert_holds(const char *path, const char *text) {
    char found[64] = "";
    FILE *stream = fopen(path, "re");
    assert_non_null(stream);
    found[fread(found, 1, sizeof found - 1, stream)] = '\0';
    fclose(stream);
    assert_string_equal(found, text);
}

static int64_t count_files(const char *folder, const char *pattern) {
    brt_list found = brt_search_folder(folder, pattern);
    const int64_t count = found.count;
    brt_list_free(&found);
    return count;
}

static void files_are_binary_and_their_names_unicode(void **state) {
    (void)state;
    const char *path = scratch_path("矩阵 é 🙂.txt");
    assert_ok(brt_write_file(path, write_text, "a\nb\r\n\032c", &error), &error);
    assert_holds(path, "a\nb\r\n\032c");
    assert_string_equal(run_shell("cat '%s'", path).out, "a\nb\r\n\032c");
}

static void a_path_may_be_longer_than_260_characters(void **state) {
    (void)state;
    char path[PATH_MAX];
    char resolved[PATH_MAX];
    char *end = stpcpy(path, scratch_path("long"));
    for (int depth = 0; depth < 12; depth++) {
        assert_int_equal(mkdir(path, 0), 0);
        end = stpcpy(end, "/a folder with a name of some length");
    }
    assert_ok(brt_write_file(path, write_text, "deep", &error), &error);
    assert_non_null(realpath(path, resolved));
    assert_true(brt_is_absolute(resolved));
    assert_string_equal(resolved + 2, path);
    assert_holds(resolved, "deep");
}

static void a_file_that_cannot_be_replaced_stays_whole(void **state) {
    (void)state;
    const char *path = scratch_file("held", "old");
    HANDLE other = CreateFileA(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                               OPEN_EXISTING, 0, NULL);
    assert_int_equal(brt_write_file(path, write_text, "new", &error), BERTH_SYSTEM_ERROR);
    assert_contains(error.message, "another program has it open");
    CloseHandle(other);
    assert_holds(path, "old");

    SetFileAttributesA(path, FILE_ATTRIBUTE_READONLY);
    assert_int_equal(brt_write_file(path, write_text, "new", &error), BERTH_SYSTEM_ERROR);
    assert_contains(error.message, "read-only");
    SetFileAttributesA(path, FILE_ATTRIBUTE_NORMAL);
    assert_ok(brt_write_file(path, write_text, "new", &error), &error);
    assert_holds(path, "new");
    assert_int_equal(count_files(scratch_path("."), "held*"), 1);
    assert_ok(brt_write_file("NUL", write_text, "gone", &error), &error);
    assert_int_equal(brt_check_writable(scratch_path("absent/file"), &error), BERTH_SYSTEM_ERROR);
}

static void the_environment_is_the_processes_own(void **state) {
    (void)state;
    SetEnvironmentVariableW(L"Berth_Test", L"值");
    const char *first = getenv("BERTH_TEST");
    assert_int_equal(setenv("BERTH_TEST", "other", 1), 0);
    assert_string_equal(getenv("BERTH_TEST"), "other");
    assert_string_equal(first, "值");
    unsetenv("BERTH_TEST");
    assert_null(getenv("BERTH_TEST"));
}

static void no_library_comes_from_the_working_directory_or_the_path(void **state) {
    (void)state;
    char folder[PATH_MAX];
    char file[PATH_MAX + 16];
    void *library;
    assert_non_null(realpath(scratch_path("."), folder));
    snprintf(file, sizeof file, "%s/planted.dll", folder);
    assert_true(CopyFileA(BUILD_DIR "/libberth.dll", file, FALSE));
    assert_int_equal(chdir(folder), 0);
    setenv("PATH", folder, 1);
    for (const char *const *name = (const char *[]){"planted.dll", "./planted.dll", NULL}; *name;
         name++) {
        assert_int_equal(brt_library_open((const char *[]){*name, NULL}, &library, &error),
                         BERTH_MISSING_LIBRARY);
        assert_true(brt_is_absent(*name, &error));
    }
    assert_ok(brt_library_open((const char *[]){file, NULL}, &library, &error), &error);
}

static void a_child_gets_each_argument_as_it_was(void **state) {
    (void)state;
    char file[PATH_MAX];
    char heard[256];
    const char *arguments[] = {"a name", "--echo", "", "a b\\", "\\\\\"q\"", "中 文", "%x%&", NULL};
    brt_process child;
    assert_int_equal(
        brt_start_process(&child, brt_own_program(file), arguments, (const char **)environ, -1), 0);
    size_t held = 0;
    for (ptrdiff_t count = 1; count != 0;) {
        brt_await_processes(&child, 1, brt_now_ms() + 1000);
        count = brt_receive(&child, &child.output, heard + held, sizeof heard - 1 - held);
        held += count > 0 ? (size_t)count : 0;
    }
    heard[held] = '\0';
    brt_kill_process(&child);
    brt_reap_process(&child, brt_now_ms() + BRT_EXIT_WAIT_MS);
    assert_string_equal(heard, "[][a b\\][\\\\\"q\"][中 文][%x%&]");
}

int main(int argc, char **argv) {
    argv = brt_begin_program(&argc, argv);
    if (argc > 1 && !strcmp(argv[1], "--echo")) {
        for (int i = 2; i < argc; i++) {
            printf("[%s]", argv[i]);
        }
        return EXIT_SUCCESS;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_binary_and_their_names_unicode),
        cmocka_unit_test(a_path_may_be_longer_than_260_characters),
        cmocka_unit_test(a_file_that_cannot_be_replaced_stays_whole),
        cmocka_unit_test(the_environment_is_the_processes_own),
        cmocka_unit_test(a_child_gets_each_argument_as_it_was),
        cmocka_unit_test(no_library_comes_from_the_working_directory_or_the_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
