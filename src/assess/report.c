#include "assess/report.h"

#include "base/memory.h"

#include <string.h>
#include <strings.h>

const char *const brt_probe_names[] = {"cuda",   "hip",  "level-zero", "opencl",
                                       "vulkan", "nvml", "rocblas",    "sysman"};
const char *const brt_probe_titles[] = {"CUDA",   "HIP",  "Level Zero", "OpenCL",
                                        "Vulkan", "NVML", "rocBLAS",    "Level Zero sysman"};

const char *const brt_vendor_names[] = {"other", "nvidia", "amd", "intel"};

const char *berth_verdict_name(berth_verdict verdict) {
    static const char *const names[] = {"unchecked", "usable", "unusable", "busy", "hidden"};
    return (size_t)verdict < BRT_LENGTH(names) ? names[verdict] : "unknown verdict";
}

int brt_native_api(berth_vendor vendor) {
    static const int apis[] = {BERTH_UNKNOWN, BERTH_CUDA, BERTH_HIP, BERTH_LEVEL_ZERO};
    return apis[vendor];
}

berth_status brt_parse_apis(const char *list, unsigned *apis, berth_error *error) {
    *apis = list ? 0 : (1U << BRT_COMPUTE_APIS) - 1;
    for (char name[32]; brt_next_item(&list, ",", name, sizeof name);) {
        int api = 0;
        while (api < BRT_COMPUTE_APIS && strcasecmp(name, brt_probe_names[api]) != 0) {
            api++;
        }
        if (api == BRT_COMPUTE_APIS) {
            return brt_fail(error, BERTH_BAD_OPTION,
                            "'%s' is not an API: use cuda, hip, level-zero, opencl or vulkan",
                            name);
        }
        *apis |= 1U << api;
    }
    return BERTH_OK;
}

brt_fact_prefix brt_probe_prefix(const brt_report *report, int probe) {
    brt_fact_prefix prefix = brt_prefix_at(report->facts, "%s/", brt_probe_names[probe]);
    return probe == BRT_SYSMAN && brt_fact_number(&prefix, "count") <= 0
               ? brt_prefix_at(report->facts, "legacy-sysman/")
               : prefix;
}

brt_fact_prefix brt_drivers_prefix(const brt_facts *facts, berth_vendor vendor) {
    return brt_prefix_at(facts, "drivers/%s/", brt_vendor_names[vendor]);
}

int64_t brt_hip_version(const brt_fact_prefix *record) {
    const brt_fact_prefix probe =
        brt_prefix_at(record->facts, "%.*s/", (int)strcspn(record->text, "/"), record->text);
    return brt_fact_number(&probe, "version");
}

const char *brt_node_access(const brt_report *report, const char *node) {
    brt_fact_prefix prefix = brt_prefix_at(report->facts, "node/%s/", node);
    return brt_fact_or(&prefix, "access", "");
}

static void free_problems(brt_problems *problems) {
    for (int i = 0; i < problems->count; i++) {
        brt_free((char *)problems->items[i].reason);
    }
    brt_free(problems->items);
}

void brt_report_free(brt_report *report) {
    for (int i = 0; i < report->count; i++) {
        free_problems(&report->devices[i]->problems);
        brt_free(report->devices[i]);
    }
    brt_free(report->devices);
    free_problems(&report->problems);
    *report = (brt_report){0};
}
