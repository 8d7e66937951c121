#include "fit/network/footprint.h"

#include "fit/network/builder.h"

/* From this many tokens, copying weights to a GPU beats using them on the host. */
enum { LENDING_BATCH = 32 };

static void add_weights(const brt_model *model, const brt_placement *placement, brt_bytes usage[]) {
    const brt_tensor *tensors = model->file.tensors;
    int count = model->file.tensor_count;
    int embeddings = (int)(model->outer->weights[ROLE_TOKEN_EMBD] - tensors);
    if (model->tied && brt_tensor_device(model, placement, count - 1) ==
                           brt_tensor_device(model, placement, embeddings)) {
        count--;
    }
    for (int i = 0; i < count; i++) {
        int device = brt_tensor_device(model, placement, i);
        if (device != BRT_NO_DEVICE) {
            int64_t padding = brt_type_padding(tensors[i].type, tensors[i].shape[0]);
            usage[device].model +=
                brt_aligned_bytes(tensors[i].bytes, padding, device < placement->gpus);
        }
    }
}

void brt_add_storage(const brt_model *model, const brt_workload *workload,
                     const brt_placement *placement, brt_bytes usage[]) {
    add_weights(model, placement, usage);
    for (int i = 0; i < model->layer_count; i++) {
        const brt_layer *layer = &model->layers[i];
        int64_t *context = &usage[brt_cache_device(workload, placement, i)].context;
        if (layer->kv_heads && layer->cache_owner == i) {
            brt_cache_size size = brt_size_cache(model, workload, layer);
            *context += size.key_bytes + size.value_bytes;
        }
        if (layer->recurrent) {
            *context += brt_product(model->conv_floats + model->state_floats,
                                    workload->sequences * FLOAT_BYTES);
        }
    }
}

void brt_add_compute(const brt_model *model, const brt_workload *workload,
                     const brt_placement *placement, brt_dag *scratch, brt_bytes usage[]) {
    if (!brt_dag_start(scratch)) {
        return;
    }
    brt_build_network(scratch, model, workload, placement);
    int64_t buffers[BRT_MOST_GPUS + 1] = {0};
    brt_dag_measure(scratch, placement->gpus, brt_step_tokens(workload) >= LENDING_BATCH,
                    brt_is_pipelined(model, workload, placement), buffers);
    for (int device = 0; device <= placement->gpus; device++) {
        usage[device].compute += buffers[device];
    }
}
