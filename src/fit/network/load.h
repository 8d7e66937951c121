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
    int64_t drafted;   /* tokens that each sequence has checked beside its own, at most */
    int64_t rollbacks; /* of them, those that a recurrent layer may keep a state for */
    const brt_tensor_type *key_type;
    const brt_tensor_type *value_type;
    bool flash_attention;
    bool unified_cache;
    bool full_window_cache;
    bool cache_on_host;
    bool embeds;   /* every token has an output */
    bool predicts; /* it runs the blocks that predict further tokens, and not the trunk */
    bool keeps_weights_in_place; /* the host's are never brought to a GPU */
    bool widens_cache; /* attention reads a quantised cache through an f16 copy, as on CUDA */
} brt_workload;

typedef struct {
    int gpus; /* which is also the host's number */
    int8_t slot_devices[BRT_MOST_LAYERS + 1];
    int8_t experts_kept[BRT_MOST_LAYERS]; /* matrices before this one stay with their layer */
    const int8_t *overrides;              /* NULL, or each tensor's device or BRT_NO_DEVICE */
    int host_feed_forwards;         /* the first blocks, whose dense networks are on the host */
    int8_t lifted[BRT_MOST_LAYERS]; /* of a dense network on the host, the matrices before this one
                                       are on the first GPU */
    bool bars_pipeline;             /* as -ot and -ncmoe do, even if they move nothing */
    bool loads_predictors;
} brt_placement;

/* Puts the last `offloaded` slots on the GPUs by their shares, as -ngl and -ts do. */
void brt_place_slots(brt_placement *placement, int blocks, int offloaded, const float shares[]);

int brt_tensor_device(const brt_model *model, const brt_placement *placement, int tensor);
int brt_cache_device(const brt_workload *workload, const brt_placement *placement, int layer);
bool brt_is_pipelined(const brt_model *model, const brt_workload *workload,
                      const brt_placement *placement);

/* The tokens in the largest graph. */
int64_t brt_step_tokens(const brt_workload *workload);

/* Those of them that have an output. */
int64_t brt_step_outputs(const brt_workload *workload, const brt_model *model);

/* The blocks that the workload runs are those from the first up to the second. */
int brt_first_layer(const brt_model *model, const brt_workload *workload);
int brt_end_layer(const brt_model *model, const brt_workload *workload);

typedef struct {
    int64_t cells; /* that one token attends to */
    int64_t key_bytes;
    int64_t value_bytes;
    int64_t value_row; /* elements in each cell */
    int64_t compressed_cells;
    int64_t compressed_bytes;
    int64_t index_cells;
    int64_t index_bytes;
} brt_cache_size;

brt_cache_size brt_size_cache(const brt_model *model, const brt_workload *workload,
                              const brt_layer *layer);

/* The states that a layer keeps for one sequence and one token. */
int64_t brt_state_bytes(const brt_model *model, const brt_layer *layer);

/* For how many tokens it keeps them. */
int64_t brt_state_copies(const brt_model *model, const brt_workload *workload);

#endif
