#include "discovery/room.h"

#include "base/numbers.h"
#include "discovery/machine.h"

#include <stdio.h>
#include <string.h>

static int64_t address_of(const brt_runtime_view *view) {
    return view->bus < 0 || view->slot < 0 ? BERTH_UNKNOWN
                                           : (int64_t)(view->domain > 0 ? view->domain : 0) << 16 |
                                                 view->bus << 8 | view->slot << 3;
}

static void note_view(brt_facts *facts, const brt_runtime_view *view) {
    const brt_fact_prefix list = brt_prefix_at(facts, "%s/", brt_probe_names[view->api]);
    const brt_fact_prefix record = brt_inner_prefix(&list, "0");
    char pci[BRT_PCI_BYTES];
    brt_format_pci(pci, address_of(view));
    brt_set_fact(facts, "asked/", "holds_context", "1");
    brt_set_fact(facts, list.text, "count", "1");
    brt_set_number(facts, list.text, "version", view->version);
    brt_set_fact(facts, record.text, "name", view->name ? view->name : "open");
    brt_set_fact(facts, record.text, "pci", address_of(view) < 0 ? NULL : pci);
    brt_set_fact(facts, record.text, "arch", view->target);
    brt_set_number(facts, record.text, "vendor", view->vendor);
    brt_set_number(facts, record.text, "integrated", view->integrated);
    brt_set_number(facts, record.text, "total", view->total_bytes);
    brt_set_number(facts, record.text, view->api == BERTH_OPENCL ? "free" : "check/free",
                   view->free_bytes);
}

static brt_gpu_room room_of(const brt_device *device) {
    const berth_memory *memory = &device->shown.memory;
    brt_gpu_room room = {.available_bytes = memory->available.bytes,
                         .capacity_bytes = memory->capacity.bytes,
                         .dedicated_bytes = brt_max(device->dedicated_free, 0),
                         .is_integrated = device->shown.integrated == 1,
                         .is_host_pool = !strcmp(memory->pool, "host")};
    room.may_be_carve_out =
        room.is_integrated && !(room.is_host_pool && (device->kfd.facts || device->adapter.facts));
    for (int i = 0; i < device->shown.problem_count; i++) {
        const berth_problem *problem = &device->shown.problems[i];
        if (!strcmp(problem->code, "unsafe-override")) {
            snprintf(room.unsafe_override, sizeof room.unsafe_override, "%s %s", problem->reason,
                     problem->remedy);
        }
    }
    return room;
}

static berth_status assess_view(const brt_runtime_view *view, brt_gpu_room *room,
                                berth_error *error) {
    brt_facts facts = {0};
    brt_files files = {.facts = &facts, .root = ""};
    brt_observe_memory(&files, address_of(view), view->api != BERTH_CUDA);
    brt_observe_environment(&facts);
    note_view(&facts, view);
    brt_report report;
    brt_assess(&facts, &report);
    for (int i = 0; i < report.count; i++) {
        if (report.devices[i]->records[view->api].facts) {
            *room = room_of(report.devices[i]);
        }
    }
    const bool is_whole = !facts.incomplete && !report.incomplete;
    brt_report_free(&report);
    brt_files_free(&files);
    brt_facts_free(&facts);
    return is_whole ? BERTH_OK : brt_no_memory(error, "a GPU's memory figures");
}

/* NVIDIA's and Intel's OpenCL give no free figure. NVML and the kernel do, through a probe. */
static berth_status ask_probe(int64_t address, brt_gpu_room *room, berth_error *error) {
    const berth_discovery_options options = {
        .size = sizeof options, .quick = 1, .holds_context = 1};
    berth_machine *machine;
    const berth_status status = berth_discover(&options, &machine, error);
    for (int i = 0; !status && i < machine->report.count; i++) {
        const brt_device *device = machine->report.devices[i];
        if (device->address == address && device->partition < 0) {
            room->available_bytes = room_of(device).available_bytes;
        }
    }
    berth_machine_free(machine);
    return status;
}

berth_status berth_private_room(const brt_runtime_view *view, brt_gpu_room *room,
                                berth_error *error) {
    *room = (brt_gpu_room){.available_bytes = BERTH_UNKNOWN, .capacity_bytes = BERTH_UNKNOWN};
    const berth_status status = assess_view(view, room, error);
    return !status && room->available_bytes < 0 && view->api == BERTH_OPENCL &&
                   address_of(view) >= 0
               ? ask_probe(address_of(view), room, error)
               : status;
}

int64_t berth_private_host_room(bool with_swap) {
    brt_facts facts = {0};
    brt_files files = {.facts = &facts, .root = ""};
    brt_observe_memory(&files, BERTH_UNKNOWN, false);
    brt_report report;
    brt_assess(&facts, &report);
    const berth_host *host = &report.host;
    int64_t bytes = facts.incomplete ? BERTH_UNKNOWN : host->available_bytes;
    if (bytes >= 0 && with_swap && host->swap_free_bytes > 0 && !strcmp(host->limited_by, "ram")) {
        bytes += host->swap_free_bytes;
    }
    brt_report_free(&report);
    brt_files_free(&files);
    brt_facts_free(&facts);
    return bytes;
}
