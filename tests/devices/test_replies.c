/* The limits on what a probe may send, and a request that is made outside a discovery. */
#include "support/support.h"

#include "observe/child.h"
#include "observe/errand.h"
#include "observe/outcome.h"
#include "os/clock.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void expect_outcome(int lines, size_t line_bytes, const char *outcome) {
    static char reply[8 * BRT_MOST_REPLY_LINES];
    char *end = reply;
    for (int i = 1; i < lines; i++, end += line_bytes) {
        memset(end, 'a', line_bytes);
        end[1] = ' ';
        end[line_bytes - 1] = '\n';
    }
    end = stpcpy(end, "end done\n");
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_int_equal(send(ends[1], reply, end - reply, MSG_DONTWAIT), end - reply);

    brt_child child = {.process = {.replies = ends[0], .output = -1}};
    brt_facts facts = {0};
    assert_true(brt_ask_child(&child, "cuda list", &facts, "cuda/", brt_now_ms() + 10000));
    brt_fact_prefix answer = brt_prefix_at(&facts, "cuda/");
    assert_string_equal(brt_outcome(&answer), outcome);
    brt_kill_process(&child.process);
    brt_facts_free(&facts);
    close(ends[1]);
}

static void a_reply_past_a_limit_is_garbled(void **state) {
    (void)state;
    expect_outcome(8192, 4, "done");
    expect_outcome(8193, 4, "garbled");
    expect_outcome(2, 1024, "done");
    expect_outcome(2, 1025, "garbled");
    expect_outcome(2, 50000, "garbled");
}

static void any_allocation_of_an_errand_may_fail(void **state) {
    (void)state;
    const brt_errand errand = {"The test", "nothing list", -1, 1, NULL};
    berth_error error;
    allocation_tally tally = {.calls = 1};
    for (int64_t k = 1; tally.calls >= k - 1; k++) {
        fail_allocation(k);
        berth_status status = berth_private_errand(&errand, &error);
        tally = tally_allocations();
        berth_set_allocator(NULL);
        assert_int_equal(tally.live_blocks, 0);
        assert_int_equal(status, tally.calls < k ? BERTH_MISSING_LIBRARY : BERTH_OUT_OF_MEMORY);
    }
    assert_contains(error.message, "does not know 'nothing list'");
}

int main(int argc, char **argv) {
    berth_probe_main(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_reply_past_a_limit_is_garbled),
                                       cmocka_unit_test(any_allocation_of_an_errand_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
