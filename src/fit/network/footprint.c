#include "fit/network/footprint.h"

#include "base/numbers.h"
#include "fit/network/builder.h"

void brt_add_weights(const brt_model *model, const brt_placement *placement, brt_bytes usage[]) {
    const brt_tensor *tensors = model->file.tensors;
    int count = model->file.tensor_count;
    const brt_tensor *embeddings = model->outer->weights[ROLE_TOKEN_EMBD];
    if (model->tied && brt_tensor_device(model, placement, count - 1) ==
                           brt_tensor_device(model, placement, (int)(embeddings - tensors))) {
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

static int64_t cache_bytes(const brt_model *model, const brt_workload *workload, int index) {
    const brt_layer *layer = &model->layers[index];
    if (!layer->kv_heads || layer->cache_owner != index || model->traits & BRT_BORROWS_CACHE) {
        return 0;
    }
    brt_cache_size size = brt_size_cache(model, workload, layer);
    return size.key_bytes + size.value_bytes + size.compressed_bytes + size.index_bytes;
}

void brt_add_context(const brt_model *model, const brt_workload *workload,
                     const brt_placement *placement, brt_bytes usage[]) {
    int64_t states = workload->sequences * brt_state_copies(model, workload);
    for (int i = brt_first_layer(model, workload); i < brt_end_layer(model, workload); i++) {
        usage[brt_cache_device(workload, placement, i)].context +=
            cache_bytes(model, workload, i) +
            brt_product(brt_state_bytes(model, &model->layers[i]), states);
    }
}

/* Its kernels; cuBLAS, which is loaded for the first matrix that is not quantised, such as a
 * router; and a pool that holds the largest input to a product, in 9 bits an element. The first two
 * were measured on an H100. */
int64_t brt_runtime_bytes(const brt_model *model, const brt_workload *workload) {
    enum { KERNELS_MIB = 76, BLAS_MIB = 96 };
    bool uses_blas = model->has_experts || !workload->flash_attention;
    int64_t widest = brt_product(model->width, brt_max(model->experts_used, 1));
    for (const brt_layer *layer = model->layers; layer < model->outer; layer++) {
        const brt_tensor *down = layer->weights[ROLE_FFN_DOWN];
        uses_blas |= down && down->type->block == 1;
        widest = brt_max(widest, down ? down->shape[0] : 0);
    }
    return (KERNELS_MIB + uses_blas * BLAS_MIB) * BRT_MIB +
           brt_product(widest, brt_step_tokens(workload)) / 8 * 9;
}

int64_t brt_checkpoint_bytes(const brt_model *model, const brt_workload *workload) {
    brt_workload one = *workload;
    one.context = brt_divide_up(one.context, one.unified_cache ? 1 : one.sequences);
    one.sequences = 1;
    int64_t bytes = 0;
    for (int i = 0; i < model->layer_count; i++) {
        const brt_layer *layer = &model->layers[i];
        bytes += brt_state_bytes(model, layer);
        if (layer->windowed && layer->cache_owner == i && !workload->full_window_cache) {
            brt_cache_size size = brt_size_cache(model, &one, layer);
            bytes += size.key_bytes + size.value_bytes;
        }
    }
    return bytes;
}

void brt_add_compute(const brt_model *model, const brt_workload *workload,
                     const brt_placement *placement, brt_dag *scratch, brt_bytes usage[]) {
    if (!brt_dag_start(scratch)) {
        return;
    }
    brt_build_network(scratch, model, workload, placement);
    int64_t buffers[BRT_MOST_GPUS + 1] = {0};
    brt_dag_measure(scratch, placement->gpus, brt_is_pipelined(model, workload, placement),
                    buffers);
    for (int device = 0; device <= placement->gpus; device++) {
        usage[device].compute += buffers[device];
    }
}
