/* How much memory a plan may take, known before any of it is allocated. */
#ifndef BERTH_SPARSE_PLACEMENT_BUDGET_H
#define BERTH_SPARSE_PLACEMENT_BUDGET_H

#include "sparse/placement/placement.h"

/* What a plan must stay within on the GPU, keeping the rest of its factor on the host; 0 for no
 * bound. `held_bytes` are those of a factor that it is to live beside. */
int64_t brt_device_limit(const brt_place *place, int64_t held_bytes);

/* Fails, with both figures, if a plan needs more than its device or the host can give. */
berth_status brt_check_budget(const brt_place *place, const brt_needs *needs, berth_error *error);

#endif
