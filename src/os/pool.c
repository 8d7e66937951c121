#include "os/pool.h"

#include "base/numbers.h"
#include "os/cancel.h"
#include "os/clock.h"
#include "os/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { CACHE_LINE = 64, MOST_EVEN_RANGES = 64 };

/* Waking a thread takes tens of microseconds, so a waiting one first spins, and then yields. */
static const double SPIN_MS = 0.05;
static const double YIELD_MS = 2;

/* A number that threads wait on. */
typedef struct {
    _Atomic unsigned value;
    _Atomic int sleepers;
    pthread_mutex_t lock;
    pthread_cond_t changed;
} event;

#define NEW_EVENT \
    { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER }

static void wake(event *e) {
    if (e->sleepers) {
        pthread_mutex_lock(&e->lock);
        pthread_mutex_unlock(&e->lock);
        pthread_cond_broadcast(&e->changed);
    }
}

static bool changes_soon(const event *e, unsigned old) {
    for (int spins = 0; spins < 64; spins++) {
        if (e->value != old) {
            return true;
        }
        brt_spin_hint();
    }
    return false;
}

/* May return early. A thread that wakes too late for one task then spins in time for the next. */
static void await_change(event *e, unsigned old) {
    if (changes_soon(e, old)) {
        return;
    }
    brt_is_cancelled(); /* the threads that it waits for cannot ask the user */
    for (double start = brt_now_ms(), waited; (waited = brt_now_ms() - start) < YIELD_MS;) {
        if (waited > SPIN_MS) {
            sched_yield();
        }
        if (changes_soon(e, old)) {
            return;
        }
    }
    pthread_mutex_lock(&e->lock);
    e->sleepers++;
    if (e->value == old && brt_reports_here()) {
        struct timespec until;
        timespec_get(&until, TIME_UTC);
        int64_t ns = until.tv_nsec + BRT_MS_BETWEEN_REPORTS * INT64_C(1000000);
        until = (struct timespec){until.tv_sec + ns / 1000000000, ns % 1000000000};
        pthread_cond_timedwait(&e->changed, &e->lock, &until);
    } else if (e->value == old) {
        pthread_cond_wait(&e->changed, &e->lock);
    }
    e->sleepers--;
    pthread_mutex_unlock(&e->lock);
}

typedef struct loop {
    _Alignas(CACHE_LINE) _Atomic uint64_t taken; /* the next item, or a bit for each even range */
    char rest_of_cache_line[CACHE_LINE - sizeof(uint64_t)];
    brt_loop_body *task;
    void *context;
    int64_t count;
    int64_t grain;
    brt_phase *phase;
    int threads;

    /* Inside a group, under its lock. */
    int joined;
    int helping;
    struct loop *older;
} loop;

static void run_even_ranges(loop *l, int thread) {
    uint64_t taken = 0;
    for (int k = 0; k < l->threads; k++) {
        int range = (thread + k) % l->threads;
        uint64_t bit = UINT64_C(1) << range;
        if (!(taken & bit) && !((taken = atomic_fetch_or(&l->taken, bit)) & bit)) {
            l->task(l->context, l->count * range / l->threads, l->count * (range + 1) / l->threads,
                    thread);
        }
    }
}

static void run_in_order(loop *l, int thread) {
    for (int64_t first; (first = (int64_t)atomic_fetch_add(&l->taken, l->grain)) < l->count;) {
        l->task(l->context, first, brt_min(first + l->grain, l->count), thread);
    }
}

static void run_tasks(loop *l, int thread) {
    brt_phase *own = brt_swap_phase(l->phase);
    (l->grain == BRT_EVEN_RANGES ? run_even_ranges : run_in_order)(l, thread);
    brt_swap_phase(own);
}

/* A caller reserves a worker and offers it a loop. In the end it withdraws the offer, or waits
 * until the worker has finished. */
enum { IDLE, RESERVED, OFFERED, WORKING };

typedef struct worker {
    _Alignas(CACHE_LINE) loop *offer;
    struct worker *colleague; /* the next with the same offer */
    int thread;
    event state;
} worker;

static worker workers[BRT_MOST_THREADS];
static _Atomic int worker_count;
static atomic_bool is_growing;

static bool change_state(worker *w, unsigned from, unsigned to) {
    return atomic_compare_exchange_strong(&w->state.value, &from, to);
}

static void *work(void *argument) {
    worker *self = argument;
    for (;;) {
        unsigned state = self->state.value;
        if (state != OFFERED) {
            await_change(&self->state, state);
        } else if (change_state(self, OFFERED, WORKING)) {
            run_tasks(self->offer, self->thread);
            self->state.value = RESERVED;
            wake(&self->state);
        }
    }
    return NULL;
}

/* The jobs of one brt_wait, and the loops that they have opened. */
typedef struct {
    pthread_mutex_t lock;
    brt_job *first;
    brt_job *last;
    loop *loops;
    int64_t unfinished;
    event news;
} group;

static _Thread_local group *own_group;

static void forget_workers(void) {
    worker_count = 0;
    is_growing = false;
}

static bool survives_fork;

static void watch_for_forks(void) {
    survives_fork = pthread_atfork(NULL, NULL, forget_workers) == 0;
}

/* Callers that run side by side share the cores, or as many threads as one of them asks for. */
static bool add_worker(int threads) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    if (!survives_fork || atomic_exchange(&is_growing, true)) {
        return false;
    }
    int count = worker_count;
    bool added = count + 1 < threads || count + 1 < brt_core_count();
    if (added) {
        workers[count] = (worker){.state = NEW_EVENT};
        added = brt_start_thread(work, &workers[count]);
        worker_count += added;
    }
    is_growing = false;
    return added;
}

static void run_with_workers(loop *l) {
    worker *team = NULL;
    for (int k = 0, thread = 1; thread < l->threads && (k < worker_count || add_worker(l->threads));
         k++) {
        worker *w = &workers[k];
        if (change_state(w, IDLE, RESERVED)) {
            w->offer = l;
            w->thread = thread++;
            w->colleague = team;
            team = w;
            w->state.value = OFFERED;
            wake(&w->state);
        }
    }
    run_tasks(l, 0);
    while (team) {
        worker *w = team;
        team = w->colleague;
        change_state(w, OFFERED, RESERVED);
        while (!change_state(w, RESERVED, IDLE)) {
            await_change(&w->state, WORKING);
        }
    }
}

/* These two are called under the group's lock. */
static void announce(group *g) {
    g->news.value++;
    wake(&g->news);
}

static void await_news(group *g) {
    unsigned seen = g->news.value;
    pthread_mutex_unlock(&g->lock);
    await_change(&g->news, seen);
    pthread_mutex_lock(&g->lock);
}

static void close_loop(group *g, const loop *l) {
    for (loop **link = &g->loops; *link; link = &(*link)->older) {
        if (*link == l) {
            *link = l->older;
            return;
        }
    }
}

static void run_in_group(group *g, loop *l) {
    pthread_mutex_lock(&g->lock);
    l->older = g->loops;
    g->loops = l;
    announce(g);
    pthread_mutex_unlock(&g->lock);
    run_tasks(l, 0);
    pthread_mutex_lock(&g->lock);
    close_loop(g, l);
    while (l->helping) {
        await_news(g);
    }
    pthread_mutex_unlock(&g->lock);
}

void brt_parallel_for(int threads, int64_t count, int64_t grain, brt_loop_body *task,
                      void *context) {
    int64_t tasks =
        grain == BRT_EVEN_RANGES ? brt_min(count, MOST_EVEN_RANGES) : brt_divide_up(count, grain);
    loop l = {.task = task,
              .context = context,
              .count = count,
              .grain = grain,
              .phase = brt_current_phase(),
              .threads = (int)brt_min(brt_min(threads, BRT_MOST_THREADS), tasks)};
    if (l.threads > 1 && own_group) {
        run_in_group(own_group, &l);
    } else if (l.threads > 1) {
        run_with_workers(&l);
    } else if (count > 0) {
        task(context, 0, count, 0);
    }
}

static void help_loop(group *g, loop *l) {
    int thread = ++l->joined;
    if (thread + 1 == l->threads) {
        close_loop(g, l);
    }
    l->helping++;
    pthread_mutex_unlock(&g->lock);
    run_tasks(l, thread);
    pthread_mutex_lock(&g->lock);
    close_loop(g, l);
    if (--l->helping == 0) {
        announce(g);
    }
}

static void run_job(group *g, int thread) {
    brt_job *job = g->first;
    g->first = job->next;
    pthread_mutex_unlock(&g->lock);
    job->run(job, thread);
    pthread_mutex_lock(&g->lock);
    if (--g->unfinished == 0) {
        announce(g);
    }
}

/* Loops come first, since a job waits for each. */
static void serve_group(void *context, int64_t first, int64_t end, int thread) {
    (void)first, (void)end;
    group *g = context;
    group *outer = own_group;
    own_group = g;
    pthread_mutex_lock(&g->lock);
    while (g->unfinished) {
        if (g->loops) {
            help_loop(g, g->loops);
        } else if (g->first) {
            run_job(g, thread);
        } else {
            await_news(g);
        }
    }
    pthread_mutex_unlock(&g->lock);
    own_group = outer;
}

void brt_wait(int threads, brt_job *job) {
    job->next = NULL;
    group g = {PTHREAD_MUTEX_INITIALIZER, job, job, .unfinished = 1, .news = NEW_EVENT};
    brt_parallel_for(threads, threads, 1, serve_group, &g);
}

void brt_spawn(brt_job *job) {
    group *g = own_group;
    job->next = NULL;
    pthread_mutex_lock(&g->lock);
    *(g->first ? &g->last->next : &g->first) = job;
    g->last = job;
    g->unfinished++;
    announce(g);
    pthread_mutex_unlock(&g->lock);
}
