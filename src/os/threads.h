/* How many threads a guest in the caller's process may use, and how it starts one. */
#ifndef BERTH_OS_THREADS_H
#define BERTH_OS_THREADS_H

#include <stdbool.h>

enum { BRT_MOST_THREADS = 1024 };

/* `asked` is the caller's count, or 0 for the default. */
int brt_thread_count(int asked);

/* The cores in this thread's affinity mask, up to BRT_MOST_THREADS. */
int brt_core_count(void);

/* The cores that the process's cgroups pay for, rounded up, by the files under `root`. */
int brt_cpu_quota(const char *root);

/* How many threads the limit on address space leaves room for. */
int brt_affordable_threads(void);

/* Starts a detached thread that takes no signals. Its code then stays loaded after a dlclose. */
bool brt_start_thread(void *(*run)(void *), void *argument);

/* Tells the core that this thread spins. */
static inline void brt_spin_hint(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
