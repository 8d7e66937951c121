/* What llama.cpp allocates for a model, device by device. */
#ifndef BERTH_FIT_NETWORK_FOOTPRINT_H
#define BERTH_FIT_NETWORK_FOOTPRINT_H

#include "fit/network/load.h"

typedef struct {
    int64_t model;
    int64_t context;
    int64_t compute;
    int64_t saved;   /* prompts and checkpoints, on the host */
    int64_t runtime; /* outside the buffers and the total: the margin covers it */
} brt_bytes;

static inline int64_t brt_total(brt_bytes bytes) {
    return bytes.model + bytes.context + bytes.compute + bytes.saved;
}

static inline brt_bytes brt_sum(brt_bytes a, brt_bytes b) {
    return (brt_bytes){a.model + b.model, a.context + b.context, a.compute + b.compute,
                       a.saved + b.saved, a.runtime + b.runtime};
}

/* These add to `usage`, which has an entry for each GPU and then the host's. The first two are sums
 * and are quick. The third plays the whole graph, in `scratch`, and fails if that does. */
void brt_add_weights(const brt_model *model, const brt_placement *placement, brt_bytes usage[]);
void brt_add_context(const brt_model *model, const brt_workload *workload,
                     const brt_placement *placement, brt_bytes usage[]);
void brt_add_compute(const brt_model *model, const brt_workload *workload,
                     const brt_placement *placement, brt_dag *scratch, brt_bytes usage[]);

/* What the CUDA back end takes on each GPU besides the driver's context and the buffers. */
int64_t brt_runtime_bytes(const brt_model *model, const brt_workload *workload);

/* What the server saves of a sequence in order to go back to it: the states and windows, which
 * later tokens overwrite. */
int64_t brt_checkpoint_bytes(const brt_model *model, const brt_workload *workload);

#endif
