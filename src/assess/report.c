#include "assess/steps.h"

#include "base/memory.h"

#include <string.h>
#include <strings.h>

const char *const brt_listing_names[] = {"cuda",   "hip",  "level-zero", "opencl",
                                         "vulkan", "nvml", "rocblas",    "sysman"};
const char *const brt_listing_titles[] = {"CUDA",   "HIP",  "Level Zero", "OpenCL",
                                          "Vulkan", "NVML", "rocBLAS",    "Level Zero sysman"};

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
        while (api < BRT_COMPUTE_APIS && strcasecmp(name, brt_listing_names[api]) != 0) {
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

brt_scope brt_listing_scope(const brt_report *report, int listing) {
    brt_scope scope = brt_scope_at(report->facts, "%s/", brt_listing_names[listing]);
    return listing == BRT_SYSMAN && brt_fact_number(&scope, "count") <= 0
               ? brt_scope_at(report->facts, "legacy-sysman/")
               : scope;
}

brt_device *brt_add_device(brt_report *report, const brt_device *card) {
    if (report->count == BRT_MOST_DEVICES) {
        return NULL;
    }
    brt_device **devices = brt_reallocate(report->devices, report->count + 1, sizeof(brt_device *));
    report->devices = devices ? devices : report->devices;
    brt_device *device = devices ? BRT_NEW_ZEROED(brt_device, 1) : NULL;
    if (!device) {
        report->incomplete = true;
        return NULL;
    }
    if (card) {
        *device = *card;
        memset(device->records, 0, sizeof device->records);
    } else {
        device->address = device->model = device->render_minor = BERTH_UNKNOWN;
        device->kfd_node = device->partition = device->ordinal = device->rank = BERTH_UNKNOWN;
    }
    for (size_t i = 0; i < BRT_LENGTH(device->shown.apis); i++) {
        device->shown.apis[i] = (berth_view){BERTH_UNKNOWN, BERTH_UNCHECKED, BERTH_UNKNOWN};
    }
    devices[report->count++] = device;
    return device;
}

static bool comes_after(const brt_device *a, const brt_device *b) {
    return a->address != b->address ? (uint64_t)a->address > (uint64_t)b->address
                                    : a->partition > b->partition;
}

/* Stable, with those that have no address last. */
static void sort_devices(brt_report *report) {
    for (int i = 1; i < report->count; i++) {
        brt_device *device = report->devices[i];
        int at = i;
        for (; at > 0 && comes_after(report->devices[at - 1], device); at--) {
            report->devices[at] = report->devices[at - 1];
        }
        report->devices[at] = device;
    }
}

void brt_assess(const brt_facts *facts, brt_report *report) {
    *report = (brt_report){.facts = facts,
                           .system = brt_scope_at(facts, "host/"),
                           .environment = brt_scope_at(facts, "env/"),
                           .asked = brt_scope_at(facts, "asked/")};
    if (brt_parse_apis(brt_fact(&report->asked, "apis"), &report->apis, NULL)) {
        brt_parse_apis(NULL, &report->apis, NULL);
    }

    brt_take_inventory(report);
    brt_join_listing(report, BERTH_NVML);
    sort_devices(report);
    /* Partitions share an address, and only the rules say which of them a runtime lists. */
    brt_apply_visibility(report);
    for (int listing = 0; listing < BRT_LISTINGS; listing++) {
        if (listing != BERTH_NVML) {
            brt_join_listing(report, listing);
        }
    }
    sort_devices(report);
    brt_describe_devices(report);
    brt_apply_visibility(report);
    brt_settle_visibility(report);
    brt_assess_memory(report);

    for (int i = 0; i < report->count; i++) {
        brt_diagnose_access(report, report->devices[i]);
        brt_diagnose_override(report, report->devices[i]);
        brt_diagnose_build(report, report->devices[i]);
    }
    brt_diagnose_listings(report);
    for (int i = 0; i < report->count; i++) {
        brt_device *device = report->devices[i];
        brt_give_verdict(report, device);
        brt_diagnose_memory(report, device);
        brt_assess_unified(report, device);
        device->shown.problems = device->problems.items;
        device->shown.problem_count = device->problems.count;
    }
    report->host.problems = report->problems.items;
    report->host.problem_count = report->problems.count;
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
