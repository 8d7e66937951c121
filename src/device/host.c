#include "device/host.h"

#include "base/numbers.h"
#include "os/clock.h"

#include <berth/devices.h>

#include <math.h>
#include <stdatomic.h>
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

/* Where other threads hold the cores, as a BLAS's do by spinning between its calls, a team waits
 * whole time slices for its last member. After such a stall, the process copies without teams for
 * long enough that stalls cost it about 2% of its time. */
static _Atomic double no_teams_until_ms;

static void rest_if_stalled(double start_ms, int64_t bytes) {
    enum { SLOW_CORE_BYTES_PER_MS = 2000000, REST_PER_STALL = 50, LONGEST_REST_MS = 2000 };
    const double now_ms = brt_now_ms();
    const double stall_ms = now_ms - start_ms - (double)bytes / SLOW_CORE_BYTES_PER_MS;
    if (stall_ms > 0) {
        no_teams_until_ms = now_ms + fmin(REST_PER_STALL * stall_ms, LONGEST_REST_MS);
    }
}

void brt_host_copy(void *to, const void *from, int64_t bytes, int threads) {
    enum { PIECE_BYTES = 64 * BRT_KIB, LEAST_PIECES = 8, MOST_THREADS = 8 };
    /* Half of the cores stay free, since every thread must get one before the copy can end. */
    const int team = (int)brt_min(threads / 2, MOST_THREADS);
    const double start_ms = brt_now_ms();
    if (team < 2 || bytes < (int64_t)LEAST_PIECES * PIECE_BYTES || start_ms < no_teams_until_ms) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
#pragma omp parallel for num_threads(team)
    for (int64_t done = 0; done < bytes; done += PIECE_BYTES) {
        memcpy((char *)to + done, (const char *)from + done,
               (size_t)brt_min(bytes - done, PIECE_BYTES));
    }
    rest_if_stalled(start_ms, bytes);
}
