/* A long-lived program that discovers again and again. */
#include "devices/in_process.h"

static void a_thousand_discoveries_leave_nothing(void **state) {
    (void)state;
    add_nvidia_card(BUS, "");
    int descriptors = count_entries("/proc/self/fd");
    int threads = count_entries("/proc/self/task");
    fail_allocation(0);
    for (int i = 0; i < 1000; i++) {
        if (i == 900) {
            script("cuda/0", "launch=segfault");
        }
        assert_true(finds_the_card(i < 900 ? BERTH_USABLE : BERTH_UNUSABLE));
    }
    assert_int_equal(tally_allocations().live_blocks, 0);
    berth_set_allocator(NULL);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    assert_true(count_entries("/proc/self/task") <= threads);
    assert_true(has_no_child());
}

int main(void) {
    const struct CMUnitTest tests[] = {MACHINE_TEST(a_thousand_discoveries_leave_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
