/* Running a launch. Each work-item has a stack of its own, and yields at a barrier. Between two
 * barriers the waves run one after another, in an order that differs from group to group, so only
 * the lanes of one wave can count on their order. */
#undef _FORTIFY_SOURCE /* it takes a jump to another stack for a fault */
#include "machine.h"

#include <setjmp.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <ucontext.h>
#endif

/* The odd size keeps the stacks' tops apart in the cache. */
enum { MOST_THREADS = 1024, STACK_BYTES = (64 << 10) + 320 };

typedef struct {
    work_item item;
    jmp_buf resume;
    void *fiber; /* in its place, on Windows */
    bool is_started;
    bool is_finished;
} lane;

static lane lanes[MOST_THREADS];
static lane *running;
static const kernel_entry *kernel;
static void *arguments[MOST_ARGUMENTS];

#ifdef _WIN32
static void *scheduler;

static void yield(void) {
    SwitchToFiber(scheduler);
}

static void WINAPI serve(void *nothing) {
    (void)nothing;
    for (;;) {
        kernel->run(arguments);
        running->is_finished = true;
        yield();
    }
}

static void resume(lane *next) {
    static _Thread_local void *own;
    running = next;
    *kernel->item = &next->item;
    scheduler = own = own ? own : ConvertThreadToFiber(NULL);
    if (!next->is_started) {
        next->fiber = CreateFiberEx(0, STACK_BYTES, 0, serve, NULL);
        next->is_started = true;
    }
    SwitchToFiber(next->fiber);
}
#else
static _Alignas(64) char stacks[MOST_THREADS][STACK_BYTES];
static jmp_buf scheduler;

static void yield(void) {
    if (!_setjmp(running->resume)) {
        _longjmp(scheduler, 1);
    }
}

static void serve(void) {
    for (;;) {
        kernel->run(arguments);
        running->is_finished = true;
        yield();
    }
}

static void resume(lane *next) {
    running = next;
    *kernel->item = &next->item;
    if (_setjmp(scheduler)) {
        return;
    }
    if (running->is_started) {
        _longjmp(running->resume, 1);
    }
    static ucontext_t start;
    running->is_started = true;
    getcontext(&start);
    start.uc_stack = (stack_t){.ss_sp = stacks[running - lanes], .ss_size = STACK_BYTES};
    makecontext(&start, serve, 0);
    setcontext(&start);
}
#endif

static bool run_group(work_item item) {
    memset(kernel->shared, 0xff, (size_t)(kernel->shared_end - kernel->shared));
    for (item.thread = 0; item.thread < item.threads; item.thread++) {
        lanes[item.thread].item = item;
        lanes[item.thread].is_finished = false;
    }
    const unsigned waves = (item.threads + item.wave_size - 1) / item.wave_size;
    unsigned finished = 0;
    while (!finished) {
        for (unsigned turn = 0; turn < waves; turn++) {
            const unsigned first = (item.group[0] % 2 ? turn : waves - 1 - turn) * item.wave_size;
            for (unsigned at = first; at < first + item.wave_size && at < item.threads; at++) {
                resume(&lanes[at]);
                finished += lanes[at].is_finished;
            }
        }
    }
    for (unsigned at = 0; at < item.threads; at++) {
        lanes[at].is_started = lanes[at].is_finished;
    }
    return finished == item.threads;
}

bool run_launch(kernel_launch *launch) {
    kernel = launch->kernel;
    for (int i = 0; i < kernel->count; i++) {
        arguments[i] = launch->arguments[i];
    }
    const unsigned *groups = launch->groups;
    bool is_sound = true;
    /* Last first, since nothing promises their order either. */
    for (size_t left = (size_t)groups[0] * groups[1] * groups[2]; left-- && is_sound;) {
        is_sound = run_group((work_item){
            .threads = launch->threads,
            .group = {left % groups[0], left / groups[0] % groups[1], left / groups[0] / groups[1]},
            .groups = groups[0],
            .wave_size = launch->wave_size,
            .barrier = yield});
    }
    return is_sound;
}
