/* The choice between threads and none, on given times. */
#include "support/support.h"

#include "os/throttle.h"

/* Returns the mean time of a call. */
static double play(brt_throttle *throttle, int calls, double alone_ms, double together_ms) {
    double total = 0;
    for (int call = 0; call < calls; call++) {
        double ms = brt_throttle_threads(throttle) == 1 ? alone_ms : together_ms;
        brt_throttle_record(throttle, 1, ms);
        total += ms;
    }
    return total / calls;
}

static void threads_rest_while_cores_are_taken_and_then_return(void **state) {
    (void)state;
    brt_throttle throttle = brt_throttle_of(4, 1);
    assert_true(play(&throttle, 1000, 1, 0.25) == 0.25);
    assert_true(play(&throttle, 10000, 1, 12) < 1.2);
    play(&throttle, 200, 1, 0.25);
    assert_true(play(&throttle, 1000, 1, 0.25) == 0.25);
}

static void one_preemption_is_forgiven(void **state) {
    (void)state;
    brt_throttle throttle = brt_throttle_of(4, 1);
    play(&throttle, 100, 1, 0.25);
    play(&throttle, 1, 1, 12);
    assert_int_equal(brt_throttle_threads(&throttle), 4);
}

static void a_machine_slower_than_the_estimate_keeps_its_threads(void **state) {
    (void)state;
    brt_throttle throttle = brt_throttle_of(4, 10);
    assert_true(play(&throttle, 100, 200, 50) < 52);
    throttle = brt_throttle_of(4, 1000);
    assert_true(play(&throttle, 3, 20000, 5000) == 5000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_rest_while_cores_are_taken_and_then_return),
        cmocka_unit_test(one_preemption_is_forgiven),
        cmocka_unit_test(a_machine_slower_than_the_estimate_keeps_its_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
