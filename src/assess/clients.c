#include "assess/clients.h"

#include "base/numbers.h"
#include "observe/wddm.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool brt_knows_clients(const brt_report *report, const brt_device *device) {
    if (device->adapter.facts) {
        const brt_fact_prefix usage = brt_prefix_at(report->facts, BRT_USAGE);
        return brt_fact(&usage, "clients") != NULL;
    }
    return device->shown.vendor == BERTH_NVIDIA && strcmp(device->driver, "nouveau") != 0
               ? brt_fact(&device->records[BERTH_NVML], "clients") != NULL
               : brt_fact(&report->system, "unread_processes") && device->sysfs.facts;
}

bool brt_next_client(const brt_report *report, const brt_device *device, brt_fact_prefix *cursor,
                     brt_client *client) {
    const brt_fact_prefix *nvml = &device->records[BERTH_NVML];
    const brt_fact_prefix all = brt_inner_prefix(device->adapter.facts ? &device->usage
                                                 : nvml->facts         ? nvml
                                                                       : &device->sysfs,
                                                 "client");
    if (!all.facts || (!nvml->facts && device->partition > 0) ||
        !brt_next_prefix(report->facts, all.text, cursor)) {
        return false;
    }
    const int64_t pid = strtoll(cursor->text + strlen(all.text), NULL, 10);
    const brt_fact_prefix process = brt_prefix_at(report->facts, "process/%" PRId64 "/", pid);
    *client = (brt_client){.pid = pid,
                           .name = brt_fact_or(&process, "name", ""),
                           .role = brt_fact_or(&process, "role", ""),
                           .bytes = brt_fact_number(cursor, "bytes"),
                           .host_bytes = brt_fact_number(cursor, "host_bytes"),
                           .has_context = brt_fact_is(cursor, "kind", "compute")};
    return true;
}

static int64_t held_bytes(const brt_device *device, const brt_client *client) {
    return brt_max(client->bytes, 0) +
           (device->shown.integrated == 1 ? brt_max(client->host_bytes, 0) : 0);
}

void brt_name_holder(const brt_report *report, const brt_device *device, char *text, size_t bytes) {
    /* In exclusive mode the context is what matters, whatever a display holds. */
    const bool needs_context = device->is_exclusive;
    brt_client most = {0};
    brt_client each;
    for (brt_fact_prefix cursor = {0}; brt_next_client(report, device, &cursor, &each);) {
        if ((each.has_context || !needs_context) &&
            (!most.name || held_bytes(device, &each) > held_bytes(device, &most))) {
            most = each;
        }
    }
    text[0] = '\0';
    if (!most.name) {
        return;
    }
    char amount[48] = "it";
    if (held_bytes(device, &most) > 0) {
        snprintf(amount, sizeof amount, "%" PRId64 " MiB of it",
                 held_bytes(device, &most) / BRT_MIB);
    }
    snprintf(text, bytes, " Process %" PRId64 "%s%s%s holds %s.", most.pid, *most.name ? " (" : "",
             most.name, *most.name ? ")" : "", amount);
}
