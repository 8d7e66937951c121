/* What the headers promise about threads. The thread sanitizer runs this too. */
#include "support/support.h"

#include "cli/known_systems.h"

#include <berth/devices.h>

#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 4 };

typedef struct {
    berth_machine *machine;
    berth_error error;
    brt_known_result result;
} worker;

static void run_workers(void *(*work)(void *), worker workers[THREADS]) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < THREADS; i++) {
        assert_ok(workers[i].error.status, &workers[i].error);
    }
}

static void *solve_known_system(void *argument) {
    worker *self = argument;
    const berth_method methods[] = {BERTH_METHOD_GMRES, BERTH_METHOD_LU, BERTH_METHOD_LDL};
    for (int i = 0; i < 3; i++) {
        const brt_known_case known = {
            .side = 12 + 4 * i, .right_hand_sides = 3, .batch = 1, .method = methods[i]};
        brt_run_known_case("cpu", &known, &self->result, &self->error);
    }
    return NULL;
}

static void separate_solvers_work_side_by_side(void **state) {
    (void)state;
    worker workers[THREADS] = {0};
    run_workers(solve_known_system, workers);
    for (int i = 1; i < THREADS; i++) {
        assert_true(workers[i].result.distance == workers[0].result.distance);
    }
}

static void *discover_and_refresh(void *argument) {
    worker *self = argument;
    berth_machine *own = NULL;
    berth_discover(&(berth_discovery_options){.size = sizeof(berth_discovery_options), .quick = 1},
                   &own, &self->error);
    berth_machine_free(own);
    for (int round = 0; round < 10; round++) {
        berth_refresh(self->machine, &self->error);
        berth_read_host(self->machine, &(berth_host){.size = sizeof(berth_host)}, &self->error);
    }
    return NULL;
}

static void threads_share_a_machine(void **state) {
    (void)state;
    berth_machine *machine;
    berth_error error;
    berth_discovery_options options = {.size = sizeof options, .quick = 1};
    assert_ok(berth_discover(&options, &machine, &error), &error);
    worker workers[THREADS] = {0};
    for (int i = 0; i < THREADS; i++) {
        workers[i].machine = machine;
    }
    run_workers(discover_and_refresh, workers);
    berth_machine_free(machine);
}

int main(int argc, char **argv) {
    berth_probe_main(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(separate_solvers_work_side_by_side),
                                       cmocka_unit_test(threads_share_a_machine)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
