#include "device/cache.h"

#include "base/memory.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FILES "\"$XDG_CACHE_HOME\"/berth/kernels-*"

static const brt_kernel_key key = {"source", "options", "compiler 1", "gfx906"};
static const brt_binary code = {"co\0de", 5};

static int start_afresh(void **state) {
    (void)state;
    return setenv("XDG_CACHE_HOME", scratch_path("new/cache"), 1) ||
           run_shell("rm -rf '%s'", scratch_path("new")).status;
}

/* A binary that is found must be the right one. */
static bool holds(const brt_kernel_key *wanted) {
    brt_binary found;
    if (!brt_recall_kernels(wanted, &found)) {
        return false;
    }
    assert_int_equal(found.bytes, code.bytes);
    assert_memory_equal(found.data, code.data, code.bytes);
    brt_free(found.data);
    return true;
}

static void every_part_of_the_key_counts(void **state) {
    (void)state;
    assert_false(holds(&key));
    brt_remember_kernels(&key, &code);
    assert_true(holds(&key));
    assert_false(holds(&(brt_kernel_key){"source.", "options", "compiler 1", "gfx906"}));
    assert_false(holds(&(brt_kernel_key){"source", "", "compiler 1", "gfx906"}));
    assert_false(holds(&(brt_kernel_key){"source", "options", "compiler 2", "gfx906"}));
    assert_false(holds(&(brt_kernel_key){"source", "options", "compiler 1", "gfx90a"}));
}

static void a_file_damaged_or_cut_anywhere_is_replaced(void **state) {
    (void)state;
    brt_remember_kernels(&key, &code);
    const long bytes = strtol(run_shell("cat " FILES " | wc -c").out, NULL, 10);
    assert_true(bytes > code.bytes);
    for (long at = 0; at < bytes; at++) {
        run_shell("printf '#' | dd of=\"$(echo " FILES ")\" bs=1 seek=%ld conv=notrunc", at);
        assert_false(holds(&key));
        brt_remember_kernels(&key, &code);
        assert_true(holds(&key));
        run_shell("truncate -s %ld " FILES, at);
        assert_false(holds(&key));
        brt_remember_kernels(&key, &code);
    }
}

static void a_cache_that_cannot_be_written_is_empty(void **state) {
    (void)state;
    brt_remember_kernels(&key, &code);
    assert_int_equal(run_shell("f=$(echo " FILES "); rm \"$f\"; mkdir \"$f\"").status, 0);
    const char *places[] = {scratch_path("new/cache"), scratch_file("a-file", ""), "/proc/self"};
    for (size_t i = 0; i < BRT_LENGTH(places); i++) {
        setenv("XDG_CACHE_HOME", places[i], 1);
        brt_remember_kernels(&key, &code);
        assert_false(holds(&key));
    }
}

static void readers_see_whole_files_while_others_write(void **state) {
    (void)state;
    enum { WRITERS = 4, ROUNDS = 200 };
    brt_remember_kernels(&key, &code);
    for (int writer = 0; writer < WRITERS; writer++) {
        if (fork() == 0) {
            for (int round = 0; round < ROUNDS; round++) {
                brt_remember_kernels(&key, &code);
            }
            _exit(0);
        }
    }
    while (waitpid(-1, NULL, WNOHANG) >= 0) {
        assert_true(holds(&key));
    }
    assert_string_equal(run_shell("ls " FILES " | wc -l").out, "1\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(every_part_of_the_key_counts, start_afresh),
        cmocka_unit_test_setup(a_file_damaged_or_cut_anywhere_is_replaced, start_afresh),
        cmocka_unit_test_setup(a_cache_that_cannot_be_written_is_empty, start_afresh),
        cmocka_unit_test_setup(readers_see_whole_files_while_others_write, start_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
