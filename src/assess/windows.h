/* What else differs on Windows: the host's memory, HIP's numbering, the problems and their
 * remedies.
 */
#ifndef BERTH_ASSESS_WINDOWS_H
#define BERTH_ASSESS_WINDOWS_H

#include "assess/nvidia.h"

void brt_assess_windows_host(brt_report *report);

/* A key by which to guess HIP's order. The second says whether HIP has listed every device, and the
 * third whether the order is known, by that or because there is only one. */
int64_t brt_windows_hip_order(const brt_device *device);
bool brt_is_whole_windows_list(const brt_report *report);
bool brt_knows_windows_hip_order(const brt_report *report);

/* The problems of the machine, of a device's memory, and of an override. */
void brt_diagnose_wddm(brt_report *report);
void brt_diagnose_adapter(brt_report *report, brt_device *device);
void brt_diagnose_windows_override(brt_report *report, brt_device *device);

/* For a probe that failed. It leaves `found` as it is for a code that it does not know. */
void brt_explain_on_windows(int probe, const brt_fact_prefix *outcome, brt_diagnosis *found);

/* What takes the place of `on_linux`. False if that holds on Windows too. `device` may be NULL. */
bool brt_spell_windows_remedy(const brt_device *device, const char *code, const char *on_linux,
                              char text[BRT_REMEDY_BYTES]);

#endif
