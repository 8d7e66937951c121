#include "fit/room.h"

#include "base/error.h"
#include "base/memory.h"

#include <inttypes.h>

berth_status brt_check_figure_choice(berth_budget budget, berth_error *error) {
    return (unsigned)budget <= BERTH_BUDGET_REACHABLE
               ? BERTH_OK
               : brt_fail(error, BERTH_BAD_OPTION, "%d is not a berth_budget", (int)budget);
}

brt_room brt_room_of(const berth_device *device, berth_budget budget) {
    const berth_memory *memory = &device->memory;
    const brt_room managed = {memory->managed, "managed memory", true};
    const brt_room reachable = {memory->reachable, "reachable memory",
                                memory->reachable.bytes > memory->driver_free.bytes};
    const brt_room choices[] = {
        budget == BERTH_BUDGET_MANAGED ? managed : reachable,
        {memory->available, "available memory", false},
        {memory->vulkan_budget, "Vulkan budget", false},
        {memory->capacity, "whole capacity", false},
    };
    size_t wanted = budget < BERTH_BUDGET_MANAGED;
    size_t used = wanted;
    while (used < BRT_LENGTH(choices) - 1 && choices[used].figure.bytes == BERTH_UNKNOWN) {
        used++;
    }
    if (choices[used].figure.bytes == BERTH_UNKNOWN) {
        brt_log(BERTH_LOG_WARNING, "%s is left out: nothing is known of its memory", device->name);
    } else if (used != wanted) {
        brt_log(BERTH_LOG_WARNING, "the %s of %s is unknown, so its %s is used instead",
                choices[wanted].name, device->name, choices[used].name);
    }
    return choices[used];
}

berth_status berth_find_room(const berth_machine *machine, int64_t bytes, berth_budget budget,
                             int *indices, int *count, berth_error *error) {
    if (!machine || !count || (!indices && berth_device_count(machine) > 0)) {
        return brt_fail(error, BERTH_NULL_POINTER, "the machine, the indices or the count is NULL");
    }
    *count = 0;
    if (bytes < 0) {
        return brt_fail(error, BERTH_WRONG_SIZE, "cannot find room for %" PRId64 " bytes", bytes);
    }
    int devices = berth_device_count(machine);
    int64_t *rooms = BRT_NEW(int64_t, devices);
    berth_status status =
        rooms ? brt_check_figure_choice(budget, error) : brt_no_memory(error, "the list of GPUs");
    for (int i = 0; i < devices && !status; i++) {
        berth_device device = {.size = sizeof device};
        status = berth_read_device(machine, i, &device, error);
        rooms[i] =
            !status && device.eligible ? brt_room_of(&device, budget).figure.bytes : BERTH_UNKNOWN;
        if (rooms[i] >= bytes) {
            int at = (*count)++;
            for (; at > 0 && rooms[indices[at - 1]] < rooms[i]; at--) {
                indices[at] = indices[at - 1];
            }
            indices[at] = i;
        }
    }
    brt_free(rooms);
    return status;
}
