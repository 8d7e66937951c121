#include "device/host.h"

#include "base/numbers.h"
#include "os/pool.h"

#include <string.h>

typedef struct {
    char *to;
    const char *from;
} copy;

static void copy_range(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const copy *c = context;
    memcpy(c->to + first, c->from + first, (size_t)(end - first));
}

void brt_host_copy(void *to, const void *from, int64_t bytes, int threads) {
    enum { LEAST_THREADED_BYTES = 512 * BRT_KIB, MOST_THREADS = 8 };
    /* Half of the cores stay free, so that a thread seldom loses its own in mid-copy. */
    const int team = bytes < LEAST_THREADED_BYTES ? 1 : (int)brt_min(threads / 2, MOST_THREADS);
    brt_parallel_for(team, bytes, BRT_EVEN_RANGES, copy_range, &(copy){to, from});
}
