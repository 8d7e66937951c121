/* How much memory a plan may take, known before any of it is allocated. */
#ifndef BERTH_SPARSE_PLACEMENT_BUDGET_H
#define BERTH_SPARSE_PLACEMENT_BUDGET_H

#include "sparse/driver/placement/placement.h"

/* What a plan must stay within on the GPU, keeping the rest of its factor on the host; 0 for no
 * bound. Here and below, `held_bytes` are those of the plan's that it holds there already. */
int64_t brt_device_limit(const brt_place *place, int64_t held_bytes);

/* Fails, with both figures, if a plan needs more than its device or the host can give. */
berth_status brt_check_budget(const brt_place *place, const brt_needs *needs, int64_t held_bytes,
                              berth_error *error);

#endif
