/* A long job does not grow: in memory, descriptors, threads or processes.
 *
 * usage: test-long-run [ROUNDS [DEVICE]], where a round is 100 solves or one discovery */
#include "sparse/systems.h"

#include <berth/devices.h>

#include <dirent.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/wait.h>

/* What malloc and a driver may keep in their caches. */
enum { SLACK_BYTES = 32 * 1024 };

static int rounds = 40;
static const char *device = "cpu";

typedef struct {
    int64_t blocks;
    size_t heap_bytes;
    int descriptors;
    int threads;
} holdings;

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    int count = 0;
    while (folder && readdir(folder)) {
        count++;
    }
    assert_true(folder && closedir(folder) == 0);
    return count;
}

static holdings take_stock(void) {
    struct mallinfo2 heap = mallinfo2();
    return (holdings){tally_allocations().live_blocks, heap.uordblks + heap.hblkhd,
                      count_entries("/proc/self/fd"), count_entries("/proc/self/task")};
}

static void assert_no_growth(holdings before) {
    holdings after = take_stock();
    assert_int_equal(after.blocks, before.blocks);
    assert_in_range(after.heap_bytes, 0, before.heap_bytes + SLACK_BYTES);
    assert_int_equal(after.descriptors, before.descriptors);
    assert_int_equal(after.threads, before.threads);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void solves_and_refactorisations(void **state) {
    (void)state;
    fail_allocation(0);
    test_system *system = grid_system(12);
    berth_matrix matrix = lower_triplets(system);
    const double *b = random_vector(system->n);
    double *x = held(system->n, sizeof *x);
    berth_options options = {.size = sizeof options, .device = device};
    berth_solver *solver;
    berth_error error;
    assert_ok(berth_analyse(&matrix, &options, &solver, &error), &error);
    holdings settled = {0};
    for (int round = -2; round < rounds; round++) {
        settled = round == 0 ? take_stock() : settled;
        assert_ok(
            (round % 2 ? berth_refactor_diagonal : berth_factor)(solver, system->values, &error),
            &error);
        for (int k = 0; k < 100; k++) {
            assert_ok(berth_solve(solver, b, x, 1, &error), &error);
        }
    }
    assert_no_growth(settled);
    assert_backward_error(system, b, x, 1e-14);
    berth_solver_free(solver);
}

static void discoveries(void **state) {
    (void)state;
    fail_allocation(0);
    holdings settled = {0};
    for (int round = -10; round < rounds; round++) {
        settled = round == 0 ? take_stock() : settled;
        berth_discovery_options options = {.size = sizeof options, .quick = round % 10 != 0};
        berth_machine *machine;
        berth_error error;
        assert_ok(berth_discover(&options, &machine, &error), &error);
        assert_ok(berth_refresh(machine, &error), &error);
        berth_machine_free(machine);
    }
    assert_no_growth(settled);
}

int main(int argc, char **argv) {
    berth_probe_main(argc, argv);
    rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : rounds;
    device = argc > 2 ? argv[2] : device;
    const struct CMUnitTest tests[] = {TEST(solves_and_refactorisations), TEST(discoveries)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
