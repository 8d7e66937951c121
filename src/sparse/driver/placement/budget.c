#include "sparse/driver/placement/budget.h"

#include "base/numbers.h"
#include "device/host.h"

#include <inttypes.h>

/* Reading the host's figure would take longer than a plan that is smaller than this. */
#define NOTABLE_HOST_BYTES (64 * BRT_MIB)

/* The driver also needs room, for the kernels and for its own rounding. */
#define DRIVER_BYTES (128 * BRT_MIB)

static bool shares_host_memory(const brt_place *place) {
    return place->gpu &&
           (place->chosen.shares_host_memory || brt_gpu_traits_of(place->gpu)->shares_host_memory);
}

/* Both figures are INT64_MAX where they are unknown. */
static int64_t device_available(const brt_place *place, int64_t held_bytes) {
    int64_t driver_bytes = brt_gpu_free_bytes(place->gpu);
    return brt_min(driver_bytes < 0 ? INT64_MAX : driver_bytes + held_bytes,
                   place->chosen.available_bytes > 0 ? place->chosen.available_bytes : INT64_MAX);
}

static int64_t host_available(void) {
    int64_t bytes = brt_host_available_bytes(true);
    return bytes < 0 ? INT64_MAX : bytes;
}

int64_t brt_device_limit(const brt_place *place, int64_t held_bytes) {
    if (!place->gpu) {
        return 0;
    }
    /* Where the memory is one pool, moving the factor to the host frees none. */
    int64_t bytes = shares_host_memory(place) ? INT64_MAX : device_available(place, held_bytes);
    bytes -= bytes < INT64_MAX ? brt_min(DRIVER_BYTES, bytes / 2) : 0;
    if (place->memory_limit > 0) {
        bytes = brt_min(bytes, place->memory_limit);
    }
    return bytes < INT64_MAX ? brt_max(bytes, 1) : 0;
}

static berth_status compare(int64_t needed, const char *where, const char *bound, int64_t available,
                            berth_error *error) {
    int64_t unit = available < 10 * BRT_MIB ? BRT_KIB : BRT_MIB;
    const char *name = unit == BRT_KIB ? "KiB" : "MiB";
    return needed <= available
               ? BERTH_OK
               : brt_fail(error, BERTH_OUT_OF_MEMORY,
                          "the plan needs %" PRId64 " %s on %s, which has %" PRId64 " %s %s",
                          brt_divide_up(needed, unit), name, where, available / unit, name, bound);
}

berth_status brt_check_budget(const brt_place *place, const brt_needs *needs, int64_t held_bytes,
                              berth_error *error) {
    bool is_shared = shares_host_memory(place);
    int64_t both = needs->host_bytes + needs->device_bytes;
    berth_status status = BERTH_OK;
    if (place->gpu && place->memory_limit > 0) {
        status = compare(needs->device_bytes, place->spelling, "under the limit",
                         place->memory_limit, error);
    }
    if (!status && place->gpu) {
        status = compare(needs->device_bytes, place->spelling, "available",
                         device_available(place, held_bytes), error);
    }
    /* One MPI process that refused alone would leave the others waiting. */
    int64_t host_bytes = is_shared ? both : needs->host_bytes;
    if (status || place->is_mpi || host_bytes < NOTABLE_HOST_BYTES) {
        return status;
    }
    return compare(host_bytes, is_shared ? "memory that the GPU shares with the host" : "the host",
                   "available", host_available(), error);
}
