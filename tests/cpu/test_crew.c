/* The choice between threads and none, on given times. */
#include "support/support.h"

#include "sparse/factor/cpu/crew.h"

/* Returns the mean time of a call. */
static double play(brt_crew *crew, int calls, double alone_ms, double together_ms) {
    double total = 0;
    for (int call = 0; call < calls; call++) {
        double ms = brt_crew_size(crew) == 1 ? alone_ms : together_ms;
        brt_crew_record(crew, 1, ms);
        total += ms;
    }
    return total / calls;
}

static void threads_rest_while_cores_are_taken_and_then_return(void **state) {
    (void)state;
    brt_crew crew = brt_crew_of(4, 1);
    assert_true(play(&crew, 1000, 1, 0.25) == 0.25);
    assert_true(play(&crew, 10000, 1, 12) < 1.2);
    play(&crew, 200, 1, 0.25);
    assert_true(play(&crew, 1000, 1, 0.25) == 0.25);
}

static void one_preemption_is_forgiven(void **state) {
    (void)state;
    brt_crew crew = brt_crew_of(4, 1);
    play(&crew, 100, 1, 0.25);
    play(&crew, 1, 1, 12);
    assert_int_equal(brt_crew_size(&crew), 4);
}

static void a_machine_slower_than_the_estimate_keeps_its_threads(void **state) {
    (void)state;
    brt_crew crew = brt_crew_of(4, 10);
    assert_true(play(&crew, 100, 200, 50) < 52);
    crew = brt_crew_of(4, 1000);
    assert_true(play(&crew, 3, 20000, 5000) == 5000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_rest_while_cores_are_taken_and_then_return),
        cmocka_unit_test(one_preemption_is_forgiven),
        cmocka_unit_test(a_machine_slower_than_the_estimate_keeps_its_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
