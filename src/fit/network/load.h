/* How a model is run and where it is put: all that its footprint depends on. */
#ifndef BERTH_FIT_NETWORK_LOAD_H
#define BERTH_FIT_NETWORK_LOAD_H

#include "fit/graph/graph.h"
#include "fit/model/model.h"

/* Contexts and caches are whole multiples of this many cells. */
enum { BRT_CELL_STEP = 256 };

typedef struct {
    int64_t context;
    int64_t batch;
    int64_t ubatch;
    int64_t sequences;
    const brt_tensor_type *key_type;
    const brt_tensor_type *value_type;
    bool flash_attention;
    bool unified_cache;
    bool full_window_cache;
    bool cache_on_host;
} brt_workload;

typedef struct {
    int gpus; /* which is also the host's number */
    int8_t slot_devices[BRT_MOST_LAYERS + 1];
    int8_t experts_kept[BRT_MOST_LAYERS]; /* matrices before this one stay with their layer */
    const int8_t *overrides;              /* NULL, or each tensor's device or BRT_NO_DEVICE */
    bool has_rules;                       /* -ot or -ncmoe is given, even if it moves nothing */
} brt_placement;

/* Puts the last `offloaded` slots on the GPUs by their shares, as -ngl and -ts do. */
void brt_place_slots(brt_placement *placement, int blocks, int offloaded, const float shares[]);

int brt_tensor_device(const brt_model *model, const brt_placement *placement, int tensor);
int brt_cache_device(const brt_workload *workload, const brt_placement *placement, int layer);
bool brt_is_pipelined(const brt_model *model, const brt_workload *workload,
                      const brt_placement *placement);

/* The tokens in the largest graph. */
int64_t brt_step_tokens(const brt_workload *workload);

typedef struct {
    int64_t cells; /* that one token attends to */
    int64_t key_bytes;
    int64_t value_bytes;
    int64_t value_row; /* elements in each cell */
} brt_cache_size;

brt_cache_size brt_size_cache(const brt_model *model, const brt_workload *workload,
                              const brt_layer *layer);

#endif
