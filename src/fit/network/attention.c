#include "base/numbers.h"
#include "fit/network/builder.h"

/* A quantised cache stores its heads rotated, in pieces of at least this size. */
enum { ROTATION_PIECE = 64 };

typedef struct {
    brt_value queries;
    brt_value keys;
    brt_value values;
    brt_value gate; /* some models compute one along with the queries */
    brt_value query_input;
} heads;

/* Some floats of `x`, and an operation's first step on them, which needs new memory. */
static brt_value step_on_part(brt_builder *b, brt_value x, int64_t floats, brt_value other) {
    return FRESH(b, floats, brt_slice(b, x, floats), other);
}

static brt_value rope_factors(brt_builder *b) {
    const brt_tensor *factors = b->model->outer->weights[ROLE_ROPE_FACTORS];
    if (!factors || b->layer->windowed) {
        return 0;
    }
    int device = (int)b->placement->slot_devices[b->layer_index];
    if (!b->rope_factors[device]) {
        b->rope_factors[device] =
            brt_dag_resident(b->graph, NODE_WEIGHT, factors->bytes, 0, device);
    }
    return b->rope_factors[device];
}

/* Normalises queries or keys, head by head or whole, and encodes their positions. */
static brt_value encode(brt_builder *b, brt_value x, int64_t floats, brt_role norm,
                        brt_value factors) {
    if (brt_dimension(b, norm, 0) == floats && floats > b->layer->key_length) {
        x = brt_slice(b, brt_normalise(b, norm, x), floats);
    } else {
        x = brt_normalise_part(b, norm, x, floats);
    }
    if (!b->positions) {
        return x;
    }
    return BRT_NODE(b->graph, NODE_ROTARY, token_bytes(b, floats), x, b->positions, factors);
}

static heads plain_heads(brt_builder *b, brt_value x) {
    const brt_layer *layer = b->layer;
    int64_t query_width = layer->heads * layer->key_length;
    int64_t value_width = layer->kv_heads * layer->value_length;
    brt_value fused = has(b, ROLE_ATTN_QKV) ? brt_project(b, ROLE_ATTN_QKV, x) : 0;
    brt_value queries = fused ? fused : brt_project(b, ROLE_ATTN_Q, x);
    brt_value keys = fused ? fused : brt_project(b, ROLE_ATTN_K, x);
    brt_value values = has(b, ROLE_ATTN_V) ? brt_project(b, ROLE_ATTN_V, x) : keys;
    brt_value factors = rope_factors(b);
    heads made = {
        .query_input = x,
        .queries = encode(b, queries, query_width, ROLE_ATTN_Q_NORM, factors),
        .keys = encode(b, keys, layer->kv_heads * layer->key_length, ROLE_ATTN_K_NORM, factors),
        .values = b->model->traits & BRT_NORMS_VALUES ? step_on_part(b, values, value_width, 0)
                                                      : brt_slice(b, values, value_width),
    };
    if (brt_dimension(b, ROLE_ATTN_Q, 1) == 2 * query_width) {
        made.gate = step_on_part(b, queries, query_width, 0);
    } else if (has(b, ROLE_ATTN_GATE)) {
        made.gate = brt_project(b, ROLE_ATTN_GATE, x);
    }
    return made;
}

/* Queries may come from a short projection of the input. */
static brt_value narrowed(brt_builder *b, brt_value x) {
    return brt_normalise(b, ROLE_ATTN_Q_A_NORM, brt_project(b, ROLE_ATTN_Q_A, x));
}

/* One head serves as every key and value. */
static heads shared_head(brt_builder *b, brt_value x) {
    heads made = {.query_input = narrowed(b, x)};
    brt_value queries = brt_project(b, ROLE_ATTN_Q, made.query_input);
    made.queries = step_on_part(b, queries, width_of(b, queries), b->positions);
    brt_value keys = brt_normalise(b, ROLE_ATTN_KV_A_NORM, brt_project(b, ROLE_ATTN_KV, x));
    made.keys = made.values = step_on_part(b, keys, width_of(b, keys), b->positions);
    return made;
}

/* Keys and values come from one short latent vector. Newer files fold its expansion into the
 * queries and cache the vector; older ones expand it and cache the heads. */
static heads latent_heads(brt_builder *b, brt_value x) {
    const brt_layer *layer = b->layer;
    int64_t rope = b->model->rope_width;
    int64_t query_width = layer->heads * layer->key_length;
    heads made = {.query_input = narrowed(b, x)};
    brt_value queries = brt_project(b, ROLE_ATTN_Q, made.query_input);
    brt_value plain_queries = reshaped(b, queries);
    brt_value rotary_queries = step_on_part(b, queries, layer->heads * rope, b->positions);

    brt_value packed = brt_project(b, ROLE_ATTN_KV_A, x);
    int64_t rank = brt_dimension(b, ROLE_ATTN_KV_A_NORM, 0);
    brt_value latent = brt_normalise_part(b, ROLE_ATTN_KV_A_NORM, packed, rank);
    brt_value rotary_keys = step_on_part(b, packed, rope, b->positions);

    if (b->model->caches_latent) {
        plain_queries = FRESH(b, layer->heads * rank, brt_weights(b, ROLE_ATTN_K_B), plain_queries);
        made.keys = rope ? FRESH(b, layer->key_length, latent, rotary_keys) : latent;
        made.values = latent;
    } else {
        brt_value expanded = brt_project(b, ROLE_ATTN_KV_B, latent);
        made.values = step_on_part(b, expanded, layer->heads * layer->value_length, 0);
        made.keys = FRESH(b, query_width, reshaped(b, expanded),
                          FRESH(b, layer->heads * rope, rotary_keys));
    }
    made.queries = rope ? FRESH(b, query_width, plain_queries, rotary_queries) : plain_queries;
    return made;
}

static brt_value rotation(brt_builder *b, const brt_tensor_type *type, int64_t head,
                          int64_t piece) {
    bool rotates = type->block > 1 && head % ROTATION_PIECE == 0 &&
                   (!b->model->caches_latent || has(b, ROLE_ATTN_KV));
    return rotates ? input(b, piece * piece * FLOAT_BYTES) : 0;
}

static const brt_cache_inputs *cache_inputs(brt_builder *b, brt_cache_size size) {
    const brt_workload *workload = b->workload;
    const brt_layer *layer = b->layer;
    brt_cache_inputs *inputs = &b->caches[layer->windowed];
    if (inputs->mask) {
        return inputs;
    }
    inputs->key_cells = input(b, b->tokens * INDEX_BYTES);
    inputs->value_cells = input(
        b, brt_product(b->tokens * INDEX_BYTES, workload->flash_attention ? 1 : size.value_row));
    inputs->mask = brt_mask(b, size.cells, workload->flash_attention);
    int64_t largest_piece = layer->key_length & -layer->key_length;
    inputs->key_rotation = rotation(b, workload->key_type, layer->key_length, largest_piece);
    inputs->value_rotation =
        b->model->caches_latent
            ? inputs->key_rotation
            : rotation(b, workload->value_type, layer->value_length, ROTATION_PIECE);
    return inputs;
}

static brt_value rotate(brt_builder *b, brt_value by, brt_value x, int64_t floats) {
    return by ? reshaped(b, FRESH(b, floats, by, reshaped(b, x))) : x;
}

/* Flash attention reads an f32 cache through an f16 copy. */
static brt_value narrow(brt_builder *b, brt_value cached, const brt_tensor_type *type) {
    bool is_wide = type->block == 1 && type->block_bytes == FLOAT_BYTES;
    return is_wide ? BRT_NODE(b->graph, NODE_FRESH, bytes_of(b, cached) / 2, cached) : cached;
}

/* CUDA's flash attention makes one of any other type, beside its result. */
static int64_t widened_bytes(const brt_builder *b, brt_value cached, const brt_tensor_type *type) {
    bool widens = b->workload->widens_cache && (type->block > 1 || type == brt_type_named("bf16"));
    return widens ? brt_product(bytes_of(b, cached) / type->block_bytes, INT64_C(2) * type->block)
                  : 0;
}

static brt_value flash_attend(brt_builder *b, heads cached, brt_value mask, int64_t width) {
    const brt_tensor_type *key_type = b->workload->key_type;
    const brt_tensor_type *value_type =
        b->model->caches_latent ? key_type : b->workload->value_type;
    brt_value mixed =
        BRT_NODE(b->graph, NODE_ATTENTION, token_bytes(b, width), reshaped(b, cached.queries),
                 narrow(b, cached.keys, key_type), narrow(b, cached.values, value_type), mask,
                 brt_weights(b, ROLE_ATTN_SINKS));
    b->graph->nodes[mixed].scratch =
        widened_bytes(b, cached.keys, key_type) +
        (b->model->caches_latent ? 0 : widened_bytes(b, cached.values, value_type));
    return mixed;
}

/* The attention itself, over the cached keys and values. */
static brt_value attend(brt_builder *b, heads cached, brt_value mask, int64_t cells) {
    const brt_layer *layer = b->layer;
    int64_t width = layer->heads * layer->value_length;
    brt_value mixed;
    if (b->workload->flash_attention) {
        mixed = flash_attend(b, cached, mask, width);
    } else {
        brt_value scores = FRESH(b, layer->heads * cells, cached.keys, reshaped(b, cached.queries));
        if (b->model->caches_latent) { /* they are not stored transposed */
            int64_t bytes = brt_product(bytes_of(b, cached.values) / brt_max(layer->key_length, 1),
                                        layer->value_length);
            cached.values = BRT_NODE(b->graph, NODE_FRESH, bytes, cached.values);
        }
        mixed = FRESH(b, width, cached.values,
                      ELEMENTWISE(b, scores, mask, brt_weights(b, ROLE_ATTN_SINKS)));
    }
    if (has(b, ROLE_ATTN_V_B)) {
        width = layer->heads * brt_dimension(b, ROLE_ATTN_V_B, 1);
        mixed = FRESH(b, width, brt_weights(b, ROLE_ATTN_V_B), mixed);
    } else if (b->workload->flash_attention) {
        return reshaped(b, mixed);
    }
    return FRESH(b, width, reshaped(b, mixed));
}

/* The window's keys and mask, followed by the compressed ones. */
static brt_value join_compressed(brt_builder *b, heads *cached, brt_value mask,
                                 brt_cache_size size) {
    const brt_layer *layer = b->layer;
    brt_value *own = &b->compressed_masks[layer->indexed];
    *own = *own ? *own : brt_mask(b, size.compressed_cells, b->workload->flash_attention);
    brt_value compressed =
        brt_cache(b, size.compressed_bytes, b->workload->key_type, layer->key_length);
    cached->keys =
        reshaped(b, BRT_NODE(b->graph, NODE_FRESH, size.key_bytes + size.compressed_bytes,
                             cached->keys, compressed));
    cached->values = cached->keys;
    return BRT_NODE(b->graph, NODE_FRESH, bytes_of(b, mask) + bytes_of(b, *own), mask,
                    layer->indexed ? brt_mask_picks(b, *own) : *own);
}

static brt_value project_output(brt_builder *b, brt_value mixed) {
    if (has(b, ROLE_ATTN_OUTPUT_A)) { /* by groups of heads, after the positions are taken out */
        mixed = step_on_part(b, mixed, width_of(b, mixed), b->positions);
        mixed = brt_project(b, ROLE_ATTN_OUTPUT_A, mixed);
        mixed = FRESH(b, width_of(b, mixed), mixed);
    }
    return has(b, ROLE_ATTN_OUTPUT) ? brt_project(b, ROLE_ATTN_OUTPUT, mixed)
                                    : FRESH(b, b->model->width, mixed);
}

brt_value brt_attention(brt_builder *b, brt_value x) {
    const brt_layer *layer = b->layer;
    const brt_workload *workload = b->workload;
    brt_cache_size size = brt_size_cache(b->model, workload, layer);
    const brt_cache_inputs *inputs = cache_inputs(b, size);
    heads new = has(b, ROLE_ATTN_KV_A) ? latent_heads(b, x)
                : has(b, ROLE_ATTN_KV) ? shared_head(b, x)
                                       : plain_heads(b, x);
    if (layer->compression) {
        brt_compress(b, x, size);
    }
    if (layer->indexed) {
        brt_pick_cells(b, x, new.query_input, inputs->mask, size);
    }
    new.queries = rotate(b, inputs->key_rotation, new.queries, layer->heads * layer->key_length);
    new.keys = rotate(b, inputs->key_rotation, new.keys, layer->kv_heads * layer->key_length);
    if (!b->model->caches_latent) {
        new.values =
            rotate(b, inputs->value_rotation, new.values, layer->kv_heads * layer->value_length);
    }

    heads cached = {.queries = new.queries};
    cached.keys = brt_cache(b, size.key_bytes, workload->key_type, layer->key_length);
    cached.values = b->model->caches_latent
                        ? reshaped(b, cached.keys)
                        : brt_cache(b, size.value_bytes, workload->value_type, layer->value_length);
    run(b, new.queries);
    if (layer->cache_owner == b->layer_index) {
        run(b, b->model->has_windows ? new.keys : new.values);
        run(b, b->model->has_windows && !b->model->caches_latent ? new.values : new.keys);
        brt_store(b, cached.keys, new.keys, inputs->key_cells);
        if (!b->model->caches_latent) {
            brt_store(b, cached.values, new.values, inputs->value_cells);
        }
    }
    brt_value mask = inputs->mask;
    if (layer->compression) {
        mask = join_compressed(b, &cached, mask, size);
    } else if (!has(b, ROLE_ATTN_KV)) {
        mask = brt_mask_picks(b, mask);
    }
    brt_value mixed = attend(b, cached, mask, size.cells + size.compressed_cells);
    run(b, mixed);
    mixed = rotate(b, inputs->value_rotation, mixed, width_of(b, mixed));
    if (new.gate) {
        bool is_view = b->model->traits & BRT_RESHAPES_GATE;
        mixed = ELEMENTWISE(b, mixed, is_view ? reshaped(b, new.gate) : new.gate);
    }
    return project_output(b, mixed);
}
