/* The pool's promises to its callers. */
#include "support/support.h"

#include "os/cancel.h"
#include "os/clock.h"
#include "os/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ITEMS = 1000, PATIENCE_S = 60 };

typedef struct {
    int threads;
    pthread_t caller;
    int visits[ITEMS];
    atomic_bool in_use[ITEMS];
    atomic_int faults;
} census;

static void visit(void *context, int64_t first, int64_t end, int thread) {
    census *c = context;
    c->faults += thread >= c->threads || atomic_exchange(&c->in_use[thread], true);
    c->faults += (thread == 0) != (pthread_equal(pthread_self(), c->caller) != 0);
    for (int64_t i = first; i < end; i++) {
        c->visits[i]++;
    }
    c->in_use[thread] = false;
}

static bool covers(int threads, int count, int grain) {
    census c = {.threads = threads, .caller = pthread_self()};
    brt_parallel_for(threads, count, grain, visit, &c);
    for (int i = 0; i < ITEMS; i++) {
        c.faults += c.visits[i] != (i < count);
    }
    return c.faults == 0;
}

static void every_item_is_handled_once(void **state) {
    (void)state;
    static const int counts[] = {0, 1, 2, 63, 65, ITEMS};
    for (int threads = 1; threads < 100; threads *= 3) {
        for (int k = 0; k < 6; k++) {
            assert_true(covers(threads, counts[k], BRT_EVEN_RANGES));
            assert_true(covers(threads, counts[k], 1));
            assert_true(covers(threads, counts[k], 7));
        }
    }
}

static void follow(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    _Atomic int64_t *done = context;
    while (*done != first) {
        sched_yield();
    }
    *done = end;
}

static void a_task_may_wait_for_earlier_ones(void **state) {
    (void)state;
    _Atomic int64_t done = 0;
    brt_parallel_for(4, 200, 1, follow, &done);
    assert_int_equal(done, 200);
}

typedef struct {
    int expected;
    atomic_int arrived;
    atomic_int met;
    atomic_int open_to_signals;
} meeting;

static void meet(void *context, int64_t first, int64_t end, int thread) {
    (void)first, (void)end, (void)thread;
    meeting *m = context;
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    m->open_to_signals += !sigismember(&blocked, SIGINT);
    m->arrived++;
    for (double stop = brt_now_ms() + 1e4; m->arrived < m->expected && brt_now_ms() < stop;) {
        usleep(100);
    }
    m->met += m->arrived == m->expected;
}

static bool run_side_by_side(int threads) {
    meeting m = {.expected = threads};
    brt_parallel_for(threads, threads, 1, meet, &m);
    return m.met == threads && m.open_to_signals == 1; /* the caller */
}

static void sleeping_workers_wake_and_take_no_signals(void **state) {
    (void)state;
    for (int round = 0; round < 3; round++) {
        assert_true(run_side_by_side(5));
        usleep(20000);
    }
}

static void *call_often(void *faults) {
    for (int call = 0; call < 300; call++) {
        *(atomic_int *)faults += !covers(3, ITEMS, call % 3);
    }
    return NULL;
}

static void several_threads_call_at_once(void **state) {
    (void)state;
    atomic_int faults = 0;
    pthread_t callers[6];
    for (int k = 0; k < 6; k++) {
        assert_int_equal(pthread_create(&callers[k], NULL, call_often, &faults), 0);
    }
    for (int k = 0; k < 6; k++) {
        pthread_join(callers[k], NULL);
    }
    assert_int_equal(faults, 0);
}

enum { NODES = 255, TREE_THREADS = 3 };
static brt_job tree[NODES];
static atomic_int nodes_run;
static atomic_int tree_threads;

static void count_thread(void *context, int64_t first, int64_t end, int thread) {
    (void)context, (void)first, (void)end, (void)thread;
    static _Thread_local bool counted;
    tree_threads += !counted;
    counted = true;
    usleep(50);
}

static void run_node(brt_job *job, int thread) {
    int64_t node = job - tree;
    bool ok = thread < TREE_THREADS && (node > 0 || run_side_by_side(TREE_THREADS));
    for (int64_t child = 2 * node + 1; child <= 2 * node + 2 && child < NODES; child++) {
        tree[child].run = run_node;
        brt_spawn(&tree[child]);
    }
    brt_parallel_for(8, 8, 1, count_thread, NULL);
    nodes_run += ok && covers(2, ITEMS, 10);
}

static void jobs_and_their_loops_share_one_limit(void **state) {
    (void)state;
    assert_true(run_side_by_side(8));
    tree[0].run = run_node;
    brt_wait(TREE_THREADS, &tree[0]);
    assert_int_equal(nodes_run, NODES);
    assert_in_range(tree_threads, 1, TREE_THREADS);
}

static int cancel(const char *phase, double done, void *caller) {
    (void)phase, (void)done;
    return pthread_equal(*(pthread_t *)caller, pthread_self());
}

static void outlast_the_caller(void *context, int64_t first, int64_t end, int thread) {
    meet(context, first, end, thread);
    while (thread > 0 && !brt_is_cancelled()) {
        usleep(100);
    }
}

static void a_caller_that_only_waits_can_cancel(void **state) {
    (void)state;
    pthread_t caller = pthread_self();
    brt_phase phase;
    meeting m = {.expected = 3};
    brt_begin_phase(&phase, "test", (brt_progress){cancel, &caller});
    brt_parallel_for(3, 3, 1, outlast_the_caller, &m);
    assert_true(brt_is_cancelled());
    brt_end_phase(&phase, BERTH_OK, NULL);
    assert_false(brt_is_cancelled());
}

static void assert_in_child(bool (*holds)(void)) {
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_S);
        _exit(!holds());
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static bool has_threads(void) {
    return run_side_by_side(3);
}

static void a_forked_child_starts_its_own_workers(void **state) {
    (void)state;
    assert_true(has_threads());
    assert_in_child(has_threads);
}

static void *do_nothing(void *nothing) {
    return nothing;
}

/* The limit does not bind root. */
static bool works_alone(void) {
    pthread_t thread;
    return (getuid() != 0 || setuid(65534) == 0) &&
           setrlimit(RLIMIT_NPROC, &(struct rlimit){1, 1}) == 0 &&
           pthread_create(&thread, NULL, do_nothing, NULL) != 0 && covers(4, ITEMS, 1) &&
           covers(4, ITEMS, BRT_EVEN_RANGES);
}

static void a_refused_thread_is_done_without(void **state) {
    (void)state;
    assert_in_child(works_alone);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refused_thread_is_done_without),
        cmocka_unit_test(a_forked_child_starts_its_own_workers),
        cmocka_unit_test(every_item_is_handled_once),
        cmocka_unit_test(a_task_may_wait_for_earlier_ones),
        cmocka_unit_test(sleeping_workers_wake_and_take_no_signals),
        cmocka_unit_test(several_threads_call_at_once),
        cmocka_unit_test(a_caller_that_only_waits_can_cancel),
        cmocka_unit_test(jobs_and_their_loops_share_one_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
