/* The work-groups of a product that is large enough to be planned on several threads. */
#include "sparse/linalg/product.h"
#include "sparse/matrix/counting_sort.h"
#include "support/support.h"

enum { N = 90000, HOST_THREADS = 7 };

static void every_sum_is_grouped_once_and_long_ones_keep_their_partials(void **state) {
    (void)state;
    enum { EVERY = 5000, SEGMENTS = 3, LONG_SUMS = N / EVERY };
    static int32_t starts[N + 1];
    int64_t total = 0;
    for (int32_t sum = 0; sum < N; sum++) {
        total += starts[sum + 1] = sum % EVERY ? sum % 23 : SEGMENTS * SEGMENT;
    }
    assert_int_equal(brt_add_up(starts, N, HOST_THREADS), total);
    assert_int_equal(starts[N], total);
    brt_list lists[2] = {{0}};
    brt_group_sums(starts, 0, N, 1, &lists[0]);
    const brt_sum_grouping grouping = brt_group_sums(starts, 0, N, HOST_THREADS, &lists[1]);
    assert_int_equal(lists[0].count, lists[1].count);
    assert_memory_equal(lists[0].items, lists[1].items, (size_t)lists[0].count * sizeof(sum_group));
    assert_int_equal(grouping.partials, SEGMENTS * LONG_SUMS);
    assert_int_equal(lists[1].count - grouping.first_finishing, LONG_SUMS);
    int32_t next = 0;
    for (int64_t i = 0; i < lists[1].count; i++) {
        const sum_group group = ((sum_group *)lists[1].items)[i];
        if (i >= grouping.first_finishing) {
            assert_int_equal(group.partial, SEGMENTS * (group.first / EVERY));
            continue;
        }
        assert_int_equal(group.first, next);
        assert_int_equal(group.partial,
                         next % EVERY ? -1 : SEGMENTS * (next / EVERY) + group.count);
        next += group.partial < 0 ? group.count : group.count == SEGMENTS - 1;
    }
    assert_int_equal(next, N);
    brt_list_free(&lists[0]);
    brt_list_free(&lists[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sum_is_grouped_once_and_long_ones_keep_their_partials),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
