/* How much memory a plan may take, known before any of it is allocated. */
#ifndef BERTH_SPARSE_PLACEMENT_BUDGET_H
#define BERTH_SPARSE_PLACEMENT_BUDGET_H

#include "sparse/driver/placement/placement.h"

typedef struct {
    int64_t available_bytes; /* as `berth devices` shows them, or INT64_MAX if nothing is known */
    int64_t dedicated_bytes; /* the part of that which a host pool does not take from the host */
    int64_t limit_bytes;     /* beyond these a factor is kept on the host; 0 for no such bound */
    bool is_host_pool;       /* the GPU's bytes are the host's too */
    bool overflows;          /* a plan beyond the available bytes lies in the host's memory */
} brt_budget;

/* `held_bytes` are those of the plan's that it holds on the GPU already. */
berth_status brt_read_budget(const brt_place *place, int64_t held_bytes, brt_budget *budget,
                             berth_error *error);

/* Fails, with both figures, if a plan needs more than its device or the host can give. */
berth_status brt_check_budget(const brt_place *place, const brt_budget *budget,
                              const brt_needs *needs, berth_error *error);

#endif
