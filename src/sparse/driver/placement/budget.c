#include "sparse/driver/placement/budget.h"

#include "base/numbers.h"

#include <inttypes.h>

/* Reading the host's figure would take longer than a plan that is smaller than this. */
#define NOTABLE_HOST_BYTES (64 * BRT_MIB)

/* The driver also needs room, for the kernels and for its own rounding. */
#define DRIVER_BYTES (128 * BRT_MIB)

static int64_t host_available(void) {
    int64_t bytes = berth_private_host_room(true);
    return bytes < 0 ? INT64_MAX : bytes;
}

berth_status brt_read_budget(const brt_place *place, int64_t held_bytes, brt_budget *budget,
                             berth_error *error) {
    *budget = (brt_budget){.available_bytes = INT64_MAX};
    brt_gpu_room room;
    const berth_status status = place->gpu ? brt_gpu_read_room(place->gpu, &room, error) : BERTH_OK;
    if (status || !place->gpu) {
        return status;
    }
    const brt_gpu_traits *traits = brt_gpu_traits_of(place->gpu);
    if (brt_gpu_has_allocator(place->gpu)) {
        room.available_bytes = BERTH_UNKNOWN; /* its pool looks taken, and only it can refuse */
    }
    int64_t bytes = room.available_bytes >= 0  ? room.available_bytes + held_bytes
                    : room.capacity_bytes >= 0 ? room.capacity_bytes
                                               : INT64_MAX;
    budget->available_bytes = bytes;
    budget->dedicated_bytes = room.dedicated_bytes > 0 ? room.dedicated_bytes + held_bytes : 0;
    budget->is_host_pool = room.is_host_pool;
    /* HIP's kernels work in place in an APU's host memory, which may be the larger. */
    budget->overflows =
        traits->api == BRT_HIP && room.may_be_carve_out && berth_private_host_room(false) > bytes;
    /* Where the memory is one pool, moving the factor to the host frees none. A CPU's runtime has a
     * limit of its own all the same. */
    if (budget->overflows || (room.is_host_pool && !traits->is_cpu)) {
        bytes = INT64_MAX;
    }
    bytes -= bytes < INT64_MAX ? brt_min(DRIVER_BYTES, bytes / 2) : 0;
    if (place->memory_limit > 0) {
        bytes = brt_min(bytes, place->memory_limit);
    }
    budget->limit_bytes = bytes < INT64_MAX ? brt_max(bytes, 1) : 0;
    return BERTH_OK;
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

berth_status brt_check_budget(const brt_place *place, const brt_budget *budget,
                              const brt_needs *needs, berth_error *error) {
    const bool overflows = budget->overflows && needs->device_bytes > budget->available_bytes;
    const bool is_shared = budget->is_host_pool || overflows;
    const int64_t both =
        needs->host_bytes + brt_max(needs->device_bytes - budget->dedicated_bytes, 0);
    berth_status status = BERTH_OK;
    if (place->gpu && place->memory_limit > 0) {
        status = compare(needs->device_bytes, place->spelling, "under the limit",
                         place->memory_limit, error);
    }
    if (!status && !overflows) {
        status = compare(needs->device_bytes, place->spelling, "available", budget->available_bytes,
                         error);
    }
    /* One MPI process that refused alone would leave the others waiting. */
    int64_t host_bytes = is_shared ? both : needs->host_bytes;
    if (status || place->is_mpi || host_bytes < NOTABLE_HOST_BYTES) {
        return status;
    }
    return compare(host_bytes, is_shared ? "memory that the GPU shares with the host" : "the host",
                   "available", host_available(), error);
}
