/* Adding a device, and the questions that every step may ask about one. */
#ifndef BERTH_ASSESS_DEVICE_H
#define BERTH_ASSESS_DEVICE_H

#include "assess/report.h"

/* Adds a blank device, or with `card` a copy of that one. NULL if there is no room or memory. */
brt_device *brt_add_device(brt_report *report, const brt_device *card);

berth_vendor brt_vendor_of(int64_t pci_vendor);
bool brt_is_mig_slice(const brt_device *device);

/* 90 for "sm_90"; otherwise unknown. */
int brt_capability(const brt_device *device);

/* Whether its uevent was read, and names no driver. */
bool brt_has_no_driver(const brt_device *device);

/* The name under /dev of the node that is this one device: a render node, or nvidiaN. */
void brt_device_node(const brt_device *device, char node[32]);

/* The record that says most about a device's vendor runtime; it may have no facts. */
brt_fact_prefix brt_native_record(const brt_device *device);

/* Where the outcome of a device's check is, or will be. It has no facts if there can be none. */
brt_fact_prefix brt_check_prefix(const brt_device *device, int probe);

/* Whether a probe began to make a context that needs room in its `available` memory. */
bool brt_was_checked(const brt_device *device);

/* Whether a context may be made on the device to check it. */
bool brt_may_check(const brt_report *report, const brt_device *device, int probe);

/* Whether the options name that API and it could run the device; and whether any such does. */
bool brt_could_serve(const brt_report *report, const brt_device *device, int api);
bool brt_is_served(const brt_report *report, const brt_device *device);

/* Whether its vendor's API, or OpenCL if that one was not asked, has answered and left it out. */
bool brt_is_unlisted(const brt_report *report, const brt_device *device);

#endif
