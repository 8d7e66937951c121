#include "patterns.h"
#include "sparse/analysis/order/saved.h"
#include "support/support.h"

#include <stdio.h>

enum { N = 6, HEADER_BYTES = 40, VERSION_AT = 12 };

static const int32_t order[N] = {4, 0, 5, 2, 1, 3};
static int32_t loaded[N];
static brt_pattern pattern;
static berth_error error;

static int set_up(void **state) {
    (void)state;
    pattern = grid_pattern(3, 2, 1);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    brt_pattern_free(&pattern);
    return 0;
}

static const char *save(const int32_t *pivots) {
    const char *path = scratch_path("kept.order");
    assert_ok(brt_save_ordering(path, &pattern, pivots, &error), &error);
    return path;
}

static void assert_refused(const char *path, const brt_pattern *target, const char *reason) {
    assert_int_equal(brt_load_ordering(path, target, loaded, &error), BERTH_BAD_FILE);
    assert_contains(error.message, path);
    assert_contains(error.message, reason);
}

static void an_ordering_comes_back(void **state) {
    (void)state;
    assert_ok(brt_load_ordering(save(order), &pattern, loaded, &error), &error);
    assert_memory_equal(loaded, order, sizeof order);
}

static void another_pattern_is_refused(void **state) {
    (void)state;
    brt_pattern smaller = grid_pattern(2, 2, 1);
    assert_refused(save(order), &smaller, "another pattern, with 6 unknowns and 13 entries");
    brt_pattern turned = grid_pattern(2, 3, 1);
    assert_refused(save(order), &turned, "another pattern, of the same size");
    brt_pattern_free(&smaller);
    brt_pattern_free(&turned);
}

static void any_changed_byte_is_refused(void **state) {
    (void)state;
    for (long at = 0; at < HEADER_BYTES + (long)sizeof order; at++) {
        const char *path = save(order);
        FILE *stream = fopen(path, "r+");
        fseek(stream, at, SEEK_SET);
        int byte = fgetc(stream);
        fseek(stream, at, SEEK_SET);
        fputc(byte ^ 2, stream);
        fclose(stream);
        assert_refused(path, &pattern,
                       at < VERSION_AT       ? "not an ordering"
                       : at < VERSION_AT + 4 ? "format version"
                                             : "damaged");
    }
}

static void any_other_length_is_refused(void **state) {
    (void)state;
    for (int change = -HEADER_BYTES - (int)sizeof order + VERSION_AT; change < 0; change++) {
        const char *path = save(order);
        run_shell("truncate -s %d '%s'", change, path);
        assert_refused(path, &pattern, "ends early");
    }
    const char *path = save(order);
    run_shell("echo >> '%s'", path);
    assert_refused(path, &pattern, "something follows");
}

static void a_right_checksum_does_not_excuse_a_wrong_order(void **state) {
    (void)state;
    assert_refused(save((int32_t[N]){0, 1, 2, 3, 4, 4}), &pattern, "not a permutation");
    assert_refused(save((int32_t[N]){0, 1, 2, 3, 4, N}), &pattern, "not a permutation");
    assert_refused(save((int32_t[N]){-1, 1, 2, 3, 4, 5}), &pattern, "not a permutation");
}

static void other_files_are_refused(void **state) {
    (void)state;
    assert_refused(scratch_path("absent"), &pattern, "No such file");
    assert_refused(scratch_path("."), &pattern, "Is a directory");
    assert_refused(scratch_file("empty", ""), &pattern, "not an ordering");
    assert_refused(scratch_file("text", "4 0 5 2 1 3\n"), &pattern, "not an ordering");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ordering_comes_back),
        cmocka_unit_test(another_pattern_is_refused),
        cmocka_unit_test(any_changed_byte_is_refused),
        cmocka_unit_test(any_other_length_is_refused),
        cmocka_unit_test(a_right_checksum_does_not_excuse_a_wrong_order),
        cmocka_unit_test(other_files_are_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
