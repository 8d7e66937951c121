/* What the readings, the figures and their diagnosis share. */
#ifndef BERTH_ASSESS_MEMORY_H
#define BERTH_ASSESS_MEMORY_H

#include "assess/steps.h"

extern const berth_figure brt_unknown_figure;

/* Lowers the figure to `bytes`, or sets it if it is unknown. Unknown `bytes` do nothing. */
void brt_tighten(berth_figure *figure, int64_t bytes, const char *source, const char *limit);

/* total - used, never below zero, and unknown if either is. */
int64_t brt_room_left(int64_t total, int64_t used);

/* One of the mem_info_* sizes, from sysfs or else from the ioctl. */
int64_t brt_amdgpu_size(const brt_device *device, const char *name);

/* Whether an APU's device allocator takes host memory rather than the firmware's carve-out. */
bool brt_allocates_from_gtt(const brt_device *device);

/* What Vulkan can take on an AMD APU: the free carve-out, and the GTT that the host can back.
 * Unknown for any other device. */
berth_figure brt_apu_vulkan_limit(const brt_report *report, const brt_device *device);

#endif
