/* What llama.cpp allocates for a model, device by device. */
#ifndef BERTH_FIT_NETWORK_FOOTPRINT_H
#define BERTH_FIT_NETWORK_FOOTPRINT_H

#include "fit/network/load.h"

typedef struct {
    int64_t model;
    int64_t context;
    int64_t compute;
} brt_bytes;

static inline int64_t brt_total(brt_bytes bytes) {
    return bytes.model + bytes.context + bytes.compute;
}

/* Both add to `usage`, which has an entry for each GPU and then the host's. The first is a sum and
 * is quick. The second plays the whole graph, in `scratch`, and fails if that does. */
void brt_add_storage(const brt_model *model, const brt_workload *workload,
                     const brt_placement *placement, brt_bytes usage[]);
void brt_add_compute(const brt_model *model, const brt_workload *workload,
                     const brt_placement *placement, brt_dag *scratch, brt_bytes usage[]);

#endif
