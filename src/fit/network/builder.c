#include "fit/network/builder.h"

#include "base/numbers.h"

brt_value brt_slice(brt_builder *b, brt_value value, int64_t floats) {
    int64_t unused = brt_max(width_of(b, value) - floats, 0) * FLOAT_BYTES;
    return BRT_NODE(b->graph, NODE_VIEW, bytes_of(b, value) - unused, value);
}

int64_t brt_dimension(const brt_builder *b, brt_role role, int axis) {
    return has(b, role) ? b->layer->weights[role]->shape[axis] : 0;
}

static brt_value resident(brt_builder *b, const brt_tensor *tensor) {
    if (!tensor) {
        return 0;
    }
    int device = brt_tensor_device(b->model, b->placement, (int)(tensor - b->model->file.tensors));
    return brt_dag_resident(b->graph, NODE_WEIGHT, tensor->bytes,
                            brt_type_padding(tensor->type, tensor->shape[0]), device);
}

brt_value brt_weights(brt_builder *b, brt_role role) {
    return resident(b, b->layer->weights[role]);
}

brt_value brt_bias(brt_builder *b, brt_role role) {
    return resident(b, b->layer->biases[role]);
}

brt_value brt_add_bias(brt_builder *b, brt_role role, brt_value x) {
    return b->layer->biases[role] ? ELEMENTWISE(b, x, brt_bias(b, role)) : x;
}

brt_value brt_project(brt_builder *b, brt_role role, brt_value x) {
    if (!has(b, role)) {
        return x;
    }
    return brt_add_bias(b, role, FRESH(b, brt_dimension(b, role, 1), brt_weights(b, role), x));
}

brt_value brt_scale(brt_builder *b, brt_role role, brt_value x) {
    return has(b, role) ? brt_add_bias(b, role, ELEMENTWISE(b, x, brt_weights(b, role))) : x;
}

brt_value brt_normalise(brt_builder *b, brt_role role, brt_value x) {
    if (!has(b, role)) {
        return x;
    }
    /* Only an RMS norm can work in place. A layer's input may be a slice, whose gaps are left out.
     */
    brt_node_kind kind = b->model->centres_norms ? NODE_FRESH : NODE_IN_PLACE;
    int64_t bytes = role == ROLE_ATTN_NORM ? token_bytes(b, b->model->width) : bytes_of(b, x);
    return brt_scale(b, role, BRT_NODE(b->graph, kind, bytes, x));
}

brt_value brt_normalise_part(brt_builder *b, brt_role role, brt_value x, int64_t floats) {
    brt_value part = brt_slice(b, x, floats);
    return has(b, role) ? brt_scale(b, role, FRESH(b, floats, part)) : part;
}

brt_value brt_cache(brt_builder *b, int64_t bytes, const brt_tensor_type *type, int64_t head) {
    int device = brt_cache_device(b->workload, b->placement, b->layer->cache_owner);
    return brt_dag_resident(b->graph, NODE_CACHE, bytes, type ? brt_type_padding(type, head) : 0,
                            device);
}

void brt_store(brt_builder *b, brt_value into, brt_value x, brt_value cells) {
    run(b, BRT_NODE(b->graph, NODE_STORE, 0, into, x ? reshaped(b, x) : 0, cells));
}

brt_value brt_mask(brt_builder *b, int64_t cells, bool is_half) {
    return input(b, token_bytes(b, cells) / (is_half ? 2 : 1));
}
