#include "assess/assess.h"

#include "assess/steps.h"
#include "assess/wddm.h"
#include "assess/windows.h"
#include "observe/wddm.h"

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
                           .system = brt_prefix_at(facts, "host/"),
                           .environment = brt_prefix_at(facts, "env/"),
                           .asked = brt_prefix_at(facts, "asked/"),
                           .is_windows = brt_is_windows(facts)};
    if (brt_parse_apis(brt_fact(&report->asked, "apis"), &report->apis, NULL)) {
        brt_parse_apis(NULL, &report->apis, NULL);
    }

    brt_take_inventory(report);
    brt_add_adapters(report);
    brt_join_probe(report, BERTH_NVML);
    sort_devices(report);
    /* Partitions share an address, and only the rules say which of them a runtime lists. */
    brt_apply_visibility(report);
    for (int probe = 0; probe < BRT_PROBES; probe++) {
        if (probe != BERTH_NVML) {
            brt_join_probe(report, probe);
        }
    }
    sort_devices(report);
    brt_describe_devices(report);
    brt_apply_visibility(report);
    brt_settle_visibility(report);
    brt_assess_memory(report);

    for (int i = 0; i < report->count; i++) {
        brt_diagnose_driver(report, report->devices[i]);
        brt_diagnose_access(report, report->devices[i]);
        brt_diagnose_override(report, report->devices[i]);
        brt_diagnose_build(report, report->devices[i]);
    }
    brt_diagnose_probes(report);
    brt_diagnose_wddm(report);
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
