/* How far a task has come. Threads start tasks in an order in which each follows those that it
 * needs, so whatever a thread waits for is already running. */
#ifndef BERTH_OS_TASK_SIGNAL_H
#define BERTH_OS_TASK_SIGNAL_H

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    _Atomic int32_t stage;
    char rest_of_cache_line[60];
} brt_signal;

static inline void brt_clear_signals(brt_signal *signals, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        atomic_store_explicit(&signals[i].stage, 0, memory_order_relaxed);
    }
}

static inline void brt_announce(brt_signal *signal, int32_t stage) {
    atomic_store_explicit(&signal->stage, stage, memory_order_release);
}

/* Yields after a few microseconds, in case the other thread needs this core. */
static inline void brt_await(brt_signal *signal, int32_t stage) {
    enum { SPINS = 8192 };
    int spins = 0;
    while (atomic_load_explicit(&signal->stage, memory_order_acquire) < stage) {
        if (spins < SPINS) {
            spins++;
        } else {
            sched_yield();
        }
    }
}

#endif
