/* Who holds each device's memory, for `berth devices --processes`. */
#include "cli/device_views.h"
#include "cli/json.h"

#include "assess/clients.h"

#include <inttypes.h>
#include <stdio.h>

json_t *processes_as_json(const brt_report *report, const brt_device *device) {
    if (!brt_knows_clients(report, device)) {
        return json_null();
    }
    json_t *list = json_array();
    brt_client client;
    for (brt_fact_prefix cursor = {0}; brt_next_client(report, device, &cursor, &client);) {
        list = with_item(list, json_pack("{s:I, s:o, s:o, s:o}", "pid", (json_int_t)client.pid,
                                         "name", text_or_null(client.name), "used_bytes",
                                         number_or_null(client.bytes), "host_bytes",
                                         number_or_null(client.host_bytes)));
    }
    return list;
}

void print_processes(const brt_report *report) {
    static const char format[] = "%-16s%8s  %-16s%10s%10s\n";

    if (report->count) {
        putchar('\n');
        printf(format, "ID", "PID", "PROCESS", "USED", "ON HOST");
    }
    for (int i = 0; i < report->count; i++) {
        const brt_device *device = report->devices[i];
        brt_fact_prefix cursor = {0};
        for (brt_client client; brt_next_client(report, device, &cursor, &client);) {
            char pid[24];
            snprintf(pid, sizeof pid, "%" PRId64, client.pid);
            printf(format, device->id, pid, *client.name ? client.name : "-",
                   spell_size(client.bytes).text, spell_size(client.host_bytes).text);
        }
        if (!cursor.facts) {
            printf("%-26s%s\n", device->id, brt_knows_clients(report, device) ? "none" : "unknown");
        }
    }
    const int64_t unread = brt_fact_number(&report->system, "unread_processes");
    if (unread > 0) {
        printf("%" PRId64 " processes of other users were not read; root can read them.\n", unread);
    }
}
