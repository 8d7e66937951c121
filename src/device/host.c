#include "device/host.h"

#include "base/numbers.h"
#include "os/pool.h"

#include <berth/devices.h>

#include <string.h>

int64_t brt_host_available_bytes(bool with_swap) {
    berth_machine *machine = NULL;
    berth_host host = {.size = sizeof host};
    berth_discovery_options files_only = {.size = sizeof files_only, .root = "/"};
    int64_t bytes = -1;
    if (!berth_discover(&files_only, &machine, NULL) && !berth_read_host(machine, &host, NULL) &&
        host.available_bytes >= 0) {
        bool may_swap = with_swap && strcmp(host.limited_by, "ram") == 0;
        bytes = host.available_bytes + (may_swap ? brt_max(host.swap_free_bytes, 0) : 0);
    }
    berth_machine_free(machine);
    return bytes;
}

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
