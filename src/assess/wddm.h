/* GPUs under Windows' display driver model, which WSL2 goes through too. It pages their memory: an
 * allocation beyond a process's budget succeeds, and is then slow. */
#ifndef BERTH_ASSESS_WDDM_H
#define BERTH_ASSESS_WDDM_H

#include "assess/report.h"

/* The hardware among the adapters that Windows lists. */
void brt_add_adapters(brt_report *report);

/* Whether an API's record is of that device's adapter; of another one; of one that is no hardware.
 */
bool brt_has_same_luid(const brt_device *device, const brt_fact_prefix *record);
bool brt_has_other_luid(const brt_device *device, const brt_fact_prefix *record);
bool brt_is_software_adapter(const brt_report *report, const brt_fact_prefix *record);

/* `by_runtimes` is the answer so far. */
int brt_is_adapter_integrated(const brt_device *device, int by_runtimes);

/* The memory that it works from at full speed, less what every process holds of that. */
brt_reading brt_adapter_reading(const brt_device *device);

/* Whether the counters said what every process holds. */
bool brt_knows_adapter_use(const brt_device *device);

/* Corrects the capacity and the available figure that the vendor's rules gave. `context_bytes` is
 * what the caller's context will take, if it has none yet. */
void brt_figure_adapter(const brt_report *report, brt_device *device, int64_t context_bytes);

/* Keeps the other figures from counting what the device would spill into. */
void brt_forbid_spilling(const brt_report *report, brt_device *device);

#endif
