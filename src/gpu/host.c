#include "gpu/host.h"

#include "base/numbers.h"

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
