/* The report as the JSON of the contract. What is unknown is null. */
#include "cli/device_views.h"
#include "cli/json.h"

json_t *problem_as_json(const berth_problem *problem) {
    return json_pack("{s:s, s:s, s:s, s:s}", "code", problem->code, "severity",
                     severity_names[problem->severity], "reason", problem->reason, "remedy",
                     problem->remedy);
}

static json_t *problems_as_json(const berth_problem *problems, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++) {
        list = with_item(list, problem_as_json(&problems[i]));
    }
    return list;
}

static json_t *memory_as_json(const brt_device *device) {
    const berth_memory *memory = &device->shown.memory;
    json_t *object = json_object();
    json_t *origins = json_object();
    for (int i = 0; i < FIGURE_COUNT; i++) {
        berth_figure figure = figure_of(&device->shown, i);
        char name[32];
        snprintf(name, sizeof name, "%s_bytes", figure_names[i]);
        object = with_field(object, name, number_or_null(figure.bytes));
        origins = with_field(origins, figure_names[i],
                             json_pack("{s:o, s:o}", "source", text_or_null(figure.source),
                                       "limited_by", text_or_null(figure.limited_by)));
    }
    json_t *sources = json_object();
    for (int i = 0; i < BRT_MEMORY_SOURCES; i++) {
        brt_reading reading = device->readings[i];
        if (reading.total >= 0 || reading.free >= 0) {
            sources =
                with_field(sources, brt_memory_source_names[i],
                           json_pack("{s:o, s:o}", "total_bytes", number_or_null(reading.total),
                                     "free_bytes", number_or_null(reading.free)));
        }
    }
    berth_figure chief = memory->available.bytes >= 0 ? memory->available : memory->capacity;
    object = with_field(object, "vulkan_budget_bytes", number_or_null(memory->vulkan_budget.bytes));
    object = with_field(object, "limited_by", text_or_null(chief.limited_by));
    object = with_field(object, "source", text_or_null(chief.source));
    object = with_field(object, "pool", text_or_null(memory->pool));
    return with_field(with_field(object, "figures", origins), "sources", sources);
}

static json_t *unified_as_json(const berth_device *device) {
    static const char *const levels[] = {"", "none", "limited", "managed", "software", "hardware"};
    json_t *attributes = json_object();
    for (int i = 0; i < ATTRIBUTE_COUNT; i++) {
        attributes =
            with_field(attributes, attribute_names[i], number_or_null(attribute_of(device, i)));
    }
    return json_pack("{s:o, s:o}", "level", text_or_null(levels[device->unified.level]),
                     "attributes", attributes);
}

static json_t *views_as_json(const brt_device *device) {
    json_t *list = json_array();
    for (int api = 0; api <= BERTH_NVML; api++) {
        berth_view view = device->shown.apis[api];
        if (has_view(&device->shown, api)) {
            const char *status = api == BERTH_NVML ? "" : berth_verdict_name(view.status);
            list = with_item(
                list, json_pack("{s:s, s:o, s:o, s:o, s:o}", "api", brt_probe_names[api], "index",
                                number_or_null(view.index), "status", text_or_null(status), "fp64",
                                truth_or_null(view.fp64), "largest_allocation_bytes",
                                number_or_null(brt_fact_number(&device->records[api], "largest"))));
        }
    }
    return list;
}

static json_t *device_as_json(const brt_device *device) {
    const berth_device *shown = &device->shown;
    return json_pack(
        "{s:s, s:o, s:o, s:s, s:s, s:o, s:o, s:o, s:s, s:o, s:o, s:o, s:o}", "id", shown->id, "pci",
        text_or_null(shown->pci), "uuid", text_or_null(shown->uuid), "vendor",
        brt_vendor_names[shown->vendor], "name", shown->name, "arch", text_or_null(shown->arch),
        "driver", text_or_null(device->driver), "integrated", truth_or_null(shown->integrated),
        "status", berth_verdict_name(shown->status), "problems",
        problems_as_json(shown->problems, shown->problem_count), "memory", memory_as_json(device),
        "unified", unified_as_json(shown), "apis", views_as_json(device));
}

static json_t *host_as_json(const berth_host *host) {
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "total_bytes",
                     number_or_null(host->total_bytes), "available_bytes",
                     number_or_null(host->available_bytes), "limited_by",
                     text_or_null(host->limited_by), "cgroup_limit_bytes",
                     number_or_null(host->cgroup_limit_bytes), "huge_pages_free_bytes",
                     number_or_null(host->huge_pages_free_bytes), "swap_free_bytes",
                     number_or_null(host->swap_free_bytes), "problems",
                     problems_as_json(host->problems, host->problem_count));
}

json_t *report_as_json(const brt_report *report, bool with_processes) {
    json_t *devices = json_array();
    for (int i = 0; i < report->count; i++) {
        json_t *device = device_as_json(report->devices[i]);
        if (with_processes) {
            device = with_field(device, "processes", processes_as_json(report, report->devices[i]));
        }
        devices = with_item(devices, device);
    }
    return json_pack("{s:i, s:o, s:o}", "schema", 1, "host", host_as_json(&report->host), "devices",
                     devices);
}
