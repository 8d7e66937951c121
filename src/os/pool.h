/* The process's one pool of threads, which any number of threads may call at once.
 *
 * The caller works too, and never waits for a thread that has taken no task. So a call ends even if
 * no other thread can start or find a core. A forked child begins with an empty pool. */
#ifndef BERTH_OS_POOL_H
#define BERTH_OS_POOL_H

#include <stdint.h>

/* Handles the items from `first` up to `end`. `thread` is below the call's `threads`, and no two
 * running tasks of a call share it. It is 0 on the caller's thread. */
typedef void brt_loop_body(void *context, int64_t first, int64_t end, int thread);

/* As a grain: one range for each thread. A thread prefers the same one each time, for its cache. */
enum { BRT_EVEN_RANGES = 0 };

/* Covers `count` items on at most `threads` threads, `grain` items to a task. Tasks start in index
 * order, so one may wait for an earlier one, except with BRT_EVEN_RANGES. A single thread gets all
 * the items as one task. */
void brt_parallel_for(int threads, int64_t count, int64_t grain, brt_loop_body *task,
                      void *context);

/* The first member of a struct that holds the job's data. `run` may free it. */
typedef struct brt_job {
    void (*run)(struct brt_job *job, int thread);
    struct brt_job *next;
} brt_job;

/* Runs the job, and all that jobs spawn, on at most `threads` threads. A brt_parallel_for inside a
 * job draws on the same threads. */
void brt_wait(int threads, brt_job *job);

/* Queues a job. Only a running job may call it. */
void brt_spawn(brt_job *job);

#endif
