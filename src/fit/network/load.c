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
    if (home.slot == BRT_NOT_LOADED) {
        return BRT_NO_DEVICE;
    }
    if (placement->overrides && placement->overrides[tensor] != BRT_NO_DEVICE) {
        return placement->overrides[tensor];
    }
    bool on_host =
        home.slot == BRT_INPUT_TABLE ||
        (home.expert_matrix >= 0 && home.expert_matrix >= placement->experts_kept[home.slot]);
    return on_host ? placement->gpus : placement->slot_devices[home.slot];
}

int brt_cache_device(const brt_workload *workload, const brt_placement *placement, int layer) {
    return workload->cache_on_host ? placement->gpus : placement->slot_devices[layer];
}

bool brt_is_pipelined(const brt_model *model, const brt_workload *workload,
                      const brt_placement *placement) {
    bool pipelined = placement->gpus > 1 && placement->slot_devices[0] != placement->gpus &&
                     !placement->has_rules && !workload->cache_on_host;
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
    int64_t streams = workload->unified_cache ? 1 : workload->sequences;
    int64_t context = brt_round_up(workload->context, BRT_CELL_STEP);
    int64_t cells = brt_round_up(brt_max(context / streams, 1), BRT_CELL_STEP);
    if (layer->windowed && !workload->full_window_cache) {
        int64_t needed = model->window * (workload->sequences / streams) + ubatch_tokens(workload);
        cells = brt_round_up(brt_min(cells, needed), BRT_CELL_STEP);
    }
    if (!model->causal) {
        return (brt_cache_size){.cells = brt_step_tokens(workload)};
    }
    int64_t row = value_row(model, workload, layer);
    int64_t key_row_bytes = brt_type_bytes(workload->key_type, layer->kv_heads * layer->key_length);
    return (brt_cache_size){
        .cells = cells,
        .key_bytes = brt_product(key_row_bytes, cells * streams),
        .value_bytes = brt_product(brt_type_bytes(workload->value_type, row), cells * streams),
        .value_row = row,
    };
}
