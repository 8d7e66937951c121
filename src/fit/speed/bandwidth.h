/* How fast a device reads its memory. */
#ifndef BERTH_FIT_SPEED_BANDWIDTH_H
#define BERTH_FIT_SPEED_BANDWIDTH_H

#include <stdint.h>

/* In bytes a second. The two differ only where the figure is assumed. */
typedef struct {
    int64_t low;
    int64_t high;
    const char *source; /* "given", "published", "measured" or "assumed" */
} brt_bandwidth;

/* `given` is 0 unless the caller knows it. `shared` is the host's, for a GPU that shares its
 * memory, and otherwise NULL. */
brt_bandwidth brt_gpu_bandwidth(int64_t given, const char *description,
                                const brt_bandwidth *shared);
brt_bandwidth brt_host_bandwidth(int64_t given);

#endif
