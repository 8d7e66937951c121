/* The steps of brt_assess, in its order, and what they share. */
#ifndef BERTH_ASSESS_STEPS_H
#define BERTH_ASSESS_STEPS_H

#include "assess/report.h"
#include "observe/outcome.h"

void brt_take_inventory(brt_report *report);
void brt_join_listing(brt_report *report, int listing);
void brt_describe_devices(brt_report *report);
void brt_apply_visibility(brt_report *report);
void brt_settle_visibility(brt_report *report);
void brt_assess_host(brt_report *report);
void brt_gather_readings(const brt_report *report, brt_device *device);
void brt_diagnose_access(brt_report *report, brt_device *device);
void brt_diagnose_override(brt_report *report, brt_device *device);
void brt_diagnose_build(brt_report *report, brt_device *device);
void brt_diagnose_listings(brt_report *report);
void brt_give_verdict(brt_report *report, brt_device *device);
void brt_diagnose_memory(brt_report *report, brt_device *device);
void brt_assess_unified(brt_report *report, brt_device *device);

/* Adds a blank device, or with `card` a copy of that one. NULL if there is no room or memory. */
brt_device *brt_add_device(brt_report *report, const brt_device *card);

berth_vendor brt_vendor_of(int64_t pci_vendor);

/* Adds a problem to the device or, with NULL, to the machine, unless it has that very one. */
void brt_add_problem(brt_report *report, brt_device *device, berth_severity severity,
                     const char *code, const char *remedy, const char *reason_format, ...)
    BRT_PRINTF(6);

/* Adds the error for a probe that failed, crashed or timed out, with the likeliest remedy. */
void brt_add_probe_problem(brt_report *report, brt_device *device, int listing,
                           const brt_scope *outcome);

brt_scope brt_listing_scope(const brt_report *report, int listing);

/* "granted", "denied" by its permissions, "blocked" by a cgroup, "missing", or "" if unknown. */
const char *brt_node_access(const brt_report *report, const char *node);

/* The name under /dev of the node that is this one device: a render node, or nvidiaN. */
void brt_device_node(const brt_device *device, char node[32]);

/* The record that says most about a device's vendor runtime; it may have no facts. */
brt_scope brt_native_record(const brt_device *device);

/* 90 for "sm_90"; otherwise unknown. */
int brt_capability(const brt_device *device);

/* Whether any API that the options name could run it. */
bool brt_is_served(const brt_report *report, const brt_device *device);

/* Whether a probe began to make a context on it. */
bool brt_was_checked(const brt_device *device);

/* Whether its uevent was read, and names no driver. */
bool brt_has_no_driver(const brt_device *device);

bool brt_has_open_modules(const brt_report *report);

/* The version of NVIDIA's kernel module, such as "580.82.09", or "". */
void brt_nvidia_module_version(const brt_report *report, char version[32]);

#endif
