#include "fit/network/load.h"

#include "base/numbers.h"

void brt_place_slots(brt_placement *placement, int blocks, int offloaded, const float shares[]) {
    /* In single precision, because a boundary must round as llama.cpp's does. */
    float bounds[BRT_MOST_GPUS] = {0};
    float sum = 0;
    for (int gpu = 0; gpu < placement->gpus; gpu++) {
        bounds[gpu] = sum += shares[gpu];
    }
    offloaded = placement->gpus ? (int)brt_min(offloaded, blocks + 1) : 0;
    int first = blocks + 1 - offloaded;
    for (int slot = 0, gpu = 0; slot <= blocks; slot++) {
        while (slot >= first && gpu < placement->gpus - 1 &&
               bounds[gpu] / sum <= (float)(slot - first) / (float)offloaded) {
            gpu++;
        }
        placement->slot_devices[slot] = (int8_t)(slot < first ? placement->gpus : gpu);
    }
}

int brt_tensor_device(const brt_model *model, const brt_placement *placement, int tensor) {
    brt_tensor_home home = model->homes[tensor];
    if (home.slot >= model->layer_count && home.slot < model->blocks &&
        !placement->loads_predictors &&
        !((model->traits & BRT_KEEPS_PREDICTORS) &&
          (home.is_feed_forward || home.expert_matrix >= 0))) {
        return BRT_NO_DEVICE;
    }
    if (placement->overrides && placement->overrides[tensor] != BRT_NO_DEVICE) {
        return placement->overrides[tensor];
    }
    for (int matrix = 0; home.is_feed_forward && matrix < placement->lifted[home.slot]; matrix++) {
        if (model->layers[home.slot].weights[ROLE_FFN_UP + matrix] ==
            &model->file.tensors[tensor]) {
            return 0;
        }
    }
    bool on_host =
        home.slot == BRT_INPUT_TABLE ||
        (home.is_feed_forward && home.slot < placement->host_feed_forwards) ||
        (home.expert_matrix >= 0 && home.expert_matrix >= placement->experts_kept[home.slot]);
    return on_host ? placement->gpus : placement->slot_devices[home.slot];
}

int brt_cache_device(const brt_workload *workload, const brt_placement *placement, int layer) {
    return workload->cache_on_host ? placement->gpus : placement->slot_devices[layer];
}

bool brt_is_pipelined(const brt_model *model, const brt_workload *workload,
                      const brt_placement *placement) {
    bool pipelined = placement->gpus > 1 && placement->slot_devices[0] != placement->gpus &&
                     !placement->bars_pipeline && !workload->cache_on_host;
    for (int i = 0; i < model->blocks && pipelined; i++) {
        pipelined = !model->layers[i].weights[ROLE_EXPERTS_UP] ||
                    placement->experts_kept[i] == BRT_EXPERT_MATRICES;
    }
    return pipelined;
}

static int64_t ubatch_tokens(const brt_workload *workload) {
    return brt_min(brt_min(workload->ubatch, workload->batch), workload->context);
}

int64_t brt_step_tokens(const brt_workload *workload) {
    return brt_round_up(ubatch_tokens(workload), workload->sequences);
}

int64_t brt_step_outputs(const brt_workload *workload, const brt_model *model) {
    int64_t wanted = workload->sequences * (1 + workload->drafted);
    return workload->embeds || !model->causal ? brt_step_tokens(workload)
                                              : brt_min(wanted, brt_step_tokens(workload));
}

int brt_first_layer(const brt_model *model, const brt_workload *workload) {
    return workload->predicts ? model->layer_count : 0;
}

int brt_end_layer(const brt_model *model, const brt_workload *workload) {
    return workload->predicts ? model->blocks : model->layer_count;
}

/* Without flash attention the values are stored transposed, every layer as wide as the widest. */
static int64_t value_row(const brt_model *model, const brt_workload *workload,
                         const brt_layer *layer) {
    int64_t row = layer->kv_heads * layer->value_length;
    for (int i = 0; i < model->layer_count && !workload->flash_attention; i++) {
        row = brt_max(row, model->layers[i].kv_heads * model->layers[i].value_length);
    }
    return model->caches_latent ? 0 : row;
}

brt_cache_size brt_size_cache(const brt_model *model, const brt_workload *workload,
                              const brt_layer *layer) {
    if (!model->causal) {
        return (brt_cache_size){.cells = brt_step_tokens(workload)};
    }
    int64_t shares = workload->unified_cache ? 1 : workload->sequences;
    int64_t context = brt_round_up(workload->context, BRT_CELL_STEP);
    int64_t all = brt_round_up(brt_max(context / shares, 1), BRT_CELL_STEP);
    /* Where keys are compressed, each sequence has its own cache, whatever was asked. */
    int64_t streams =
        layer->weights[ROLE_ATTN_KV] && !workload->predicts ? workload->sequences : shares;
    brt_cache_size size = {.cells = all, .value_row = value_row(model, workload, layer)};
    if (layer->windowed && !workload->full_window_cache) {
        int64_t needed = model->window * (workload->sequences / streams) + ubatch_tokens(workload);
        size.cells = brt_round_up(brt_min(all, needed), BRT_CELL_STEP);
    }
    if (layer->compression) {
        size.compressed_cells = brt_round_up(brt_divide_up(all, layer->compression), BRT_CELL_STEP);
    }
    if (layer->indexed) {
        size.index_cells = layer->compression ? size.compressed_cells : size.cells;
    }
    int64_t key_row = brt_type_bytes(workload->key_type, layer->kv_heads * layer->key_length);
    size.key_bytes = brt_product(key_row, size.cells * streams);
    size.value_bytes =
        brt_product(brt_type_bytes(workload->value_type, size.value_row), size.cells * streams);
    size.compressed_bytes = brt_product(key_row, size.compressed_cells * streams);
    int64_t index_row =
        brt_type_bytes(workload->key_type, model->index_length * brt_max(model->index_rows, 1));
    if (model->traits &
        BRT_PICKS_BLOCKS) { /* its cache has room for values, which are never used */
        index_row += brt_type_bytes(workload->value_type, layer->value_length);
    }
    size.index_bytes = brt_product(index_row, size.index_cells * streams);
    return size;
}

/* A compressor holds values and scores of the tokens that have yet to fill a cell. One whose cells
 * overlap is twice as wide as a key, and holds two cells' tokens. */
static int64_t compressor_floats(const brt_layer *layer, brt_role role, int64_t key_length) {
    int64_t width = layer->weights[role] ? layer->weights[role]->shape[1] : 0;
    return brt_product(2 * width, layer->compression * (width > key_length ? INT64_C(2) : 1));
}

int64_t brt_state_bytes(const brt_model *model, const brt_layer *layer) {
    int64_t floats = (layer->recurrent ? model->conv_floats + model->state_floats : 0) +
                     compressor_floats(layer, ROLE_COMPRESSOR, layer->key_length) +
                     compressor_floats(layer, ROLE_INDEXER_COMPRESSOR, model->index_length);
    return brt_product(floats, sizeof(float));
}

int64_t brt_state_copies(const brt_model *model, const brt_workload *workload) {
    return 1 + (model->traits & BRT_ROLLS_BACK ? workload->rollbacks : 0);
}
