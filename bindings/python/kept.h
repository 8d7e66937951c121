/* The solvers that berth.jax keeps between XLA's calls: one for each recent pattern. */
#ifndef BERTH_PYTHON_KEPT_H
#define BERTH_PYTHON_KEPT_H

#include "device/gpu.h"

#include <pthread.h>

typedef struct {
    uint32_t words[4];
} digest;

/* Compared as bytes, so clear it first. */
typedef struct {
    digest pattern;
    int64_t n; /* -1 for the entry that holds a stream's `gpu` */
    int64_t entries;
    int64_t is_lower;
    berth_options options;
} kept_key;

typedef struct kept {
    struct kept *next;
    kept_key key;
    int users;
    pthread_mutex_t lock;

    brt_gpu *gpu;
    berth_solver *solver;
    bool has_factor;
    digest values;
} kept;

/* The key's entry, which may be new and empty, for this thread alone. NULL without memory. */
kept *take_kept(const kept_key *key);
void return_kept(kept *entry);

/* Frees the idle entries beyond the `most` latest solvers. Says how many solvers are left. */
int trim_kept(int most);

#endif
