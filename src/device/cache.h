/* Compiled kernels, kept with the user's caches. A cache that is damaged, read-only or shared with
 * other processes costs only time. */
#ifndef BERTH_DEVICE_CACHE_H
#define BERTH_DEVICE_CACHE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *source;
    const char *options;
    const char *compiler; /* with its version */
    const char *target;
} brt_kernel_key;

typedef struct {
    char *data; /* for brt_free */
    int64_t bytes;
} brt_binary;

/* False unless the cache holds an undamaged binary for exactly this key. */
bool brt_recall_kernels(const brt_kernel_key *key, brt_binary *binary);
void brt_remember_kernels(const brt_kernel_key *key, const brt_binary *binary);

/* The path of the cache's file `kind`-`number`. False if there is nowhere to keep one. */
bool brt_cache_path(const char *kind, unsigned long number, char path[PATH_MAX]);
void brt_make_cache_folder(char path[PATH_MAX]);

#endif
