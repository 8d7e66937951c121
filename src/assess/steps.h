/* The steps of brt_assess, in its order. */
#ifndef BERTH_ASSESS_STEPS_H
#define BERTH_ASSESS_STEPS_H

#include "assess/assess.h"
#include "assess/problems.h"

void brt_take_inventory(brt_report *report);
void brt_join_probe(brt_report *report, int probe);
void brt_describe_devices(brt_report *report);
void brt_apply_visibility(brt_report *report);
void brt_settle_visibility(brt_report *report);
void brt_assess_host(brt_report *report);
void brt_gather_readings(const brt_report *report, brt_device *device);
void brt_diagnose_driver(brt_report *report, brt_device *device);
void brt_diagnose_access(brt_report *report, brt_device *device);
void brt_diagnose_override(brt_report *report, brt_device *device);
void brt_diagnose_build(brt_report *report, brt_device *device);
void brt_diagnose_probes(brt_report *report);
void brt_explain_missing_runtime(brt_report *report, brt_device *device, berth_severity severity);
void brt_give_verdict(brt_report *report, brt_device *device);
void brt_diagnose_memory(brt_report *report, brt_device *device);
void brt_assess_unified(brt_report *report, brt_device *device);

#endif
