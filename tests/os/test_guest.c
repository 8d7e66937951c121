/* The library in a host that unloads it or forks. */
#include "support/support.h"

#include <berth/sparse.h>

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void assert_in_child(bool (*holds)(void *), void *argument) {
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSEGV, SIG_DFL);
        signal(SIGALRM, SIG_DFL);
        alarm(120);
        _exit(!holds(argument));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static bool outlives_plugin(void *path) {
    for (int round = 0; round < 3; round++) {
        void *plugin = dlopen(path, RTLD_NOW);
        if (!plugin) {
            return false;
        }
        void *symbol = dlsym(plugin, "plugin_solve");
        berth_status (*solve)(void);
        memcpy(&solve, &symbol, sizeof solve);
        if (!solve || solve() || dlclose(plugin)) {
            return false;
        }
        usleep(20000);
    }
    return true;
}

/* Idle workers spin only briefly, so a crash would need luck. That their code stays does not. */
static bool keeps_its_code(void *path) {
    return outlives_plugin(path) &&
           dlopen(strcmp(path, STATIC_PLUGIN) ? "libberth-sparse.so.0" : path,
                  RTLD_NOW | RTLD_NOLOAD);
}

static void a_plugin_may_be_unloaded(void **state) {
    (void)state;
    assert_in_child(keeps_its_code, SHARED_PLUGIN);
    assert_in_child(keeps_its_code, STATIC_PLUGIN);
}

static const double two = 2;

static berth_status make_solver(const char *device, berth_solver **solver, berth_error *error) {
    static const int32_t starts[] = {0, 1};
    berth_matrix matrix = {
        .rows = 1, .cols = 1, .kind = BERTH_SYMMETRIC, .starts = starts, .indices = starts};
    berth_options options = {.size = sizeof options, .device = device};
    berth_status status = berth_analyse(&matrix, &options, solver, error);
    return status ? status : berth_factor(*solver, &two, error);
}

static bool solves(void *solver) {
    double x = 6;
    return berth_solve(solver, &x, &x, 1, NULL) == BERTH_OK && x == 3;
}

static atomic_bool is_finished;

static void *solve_until_finished(void *solver) {
    while (!is_finished) {
        solves(solver);
    }
    return NULL;
}

static void a_fork_catches_no_lock_of_another_solver(void **state) {
    (void)state;
    berth_solver *busy;
    berth_solver *idle;
    berth_error error;
    assert_ok(make_solver("cpu", &busy, &error), &error);
    assert_ok(make_solver("cpu", &idle, &error), &error);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, solve_until_finished, busy), 0);
    for (int round = 0; round < 200; round++) {
        assert_in_child(solves, idle);
    }
    is_finished = true;
    pthread_join(thread, NULL);
    berth_solver_free(busy);
    berth_solver_free(idle);
}

static bool blames_the_fork(berth_status status, const berth_error *error) {
    return status == BERTH_DEVICE_FAILED && strstr(error->message, "forked");
}

static bool refuses_the_gpu(void *inherited) {
    berth_error error;
    berth_solver *solver = NULL;
    double x = 6;
    bool refused = blames_the_fork(berth_solve(inherited, &x, &x, 1, &error), &error) &&
                   blames_the_fork(berth_factor(inherited, &two, &error), &error) &&
                   blames_the_fork(make_solver("opencl", &solver, &error), &error);
    berth_solver_free(inherited);
    return refused && make_solver("auto", &solver, NULL) == BERTH_OK && solves(solver);
}

static void a_child_is_refused_the_gpu_that_its_parent_started(void **state) {
    (void)state;
    berth_solver *solver;
    berth_error error;
    assert_ok(make_solver("opencl", &solver, &error), &error);
    assert_in_child(refuses_the_gpu, solver);
    assert_true(solves(solver));
    berth_solver_free(solver);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plugin_may_be_unloaded),
        cmocka_unit_test(a_fork_catches_no_lock_of_another_solver),
        cmocka_unit_test(a_child_is_refused_the_gpu_that_its_parent_started),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
