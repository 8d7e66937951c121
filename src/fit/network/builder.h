/* Describing a network's graph. Every result is a number of floats for each token.
 *
 * The order of sources matters: it sets the order of the steps, and so where the gaps fall. An
 * operation that could only overwrite its one source changes nothing, and is left out. */
#ifndef BERTH_FIT_NETWORK_BUILDER_H
#define BERTH_FIT_NETWORK_BUILDER_H

#include "fit/network/load.h"

enum { FLOAT_BYTES = 4, INDEX_BYTES = 8 };

/* What all layers with one kind of cache share. */
typedef struct {
    brt_value key_cells;
    brt_value value_cells;
    brt_value mask;
    brt_value key_rotation;
    brt_value value_rotation;
} brt_cache_inputs;

typedef struct {
    brt_dag *graph;
    const brt_model *model;
    const brt_workload *workload;
    const brt_placement *placement;
    int64_t tokens;         /* fewer, once those that have an output are selected */
    const brt_layer *layer; /* the one being built */
    int layer_index;
    brt_value positions;
    brt_value rope_factors[BRT_MOST_GPUS + 1]; /* the layers on one device share them */
    brt_value state_order;
    brt_value states_in_use;
    brt_value other_states;
    brt_cache_inputs caches[2]; /* full, then windowed */
    brt_cache_inputs index;
    brt_value compressed_masks[2]; /* of layers without an indexer, then with one */
    brt_value picks;               /* the cells that the last indexer chose */
    brt_value picked_mask;         /* or the mask that it made of them */
    brt_value slot_mask;           /* which of the picked cells are real */
    brt_value wide_mask;           /* the full cache's, in f32 */
} brt_builder;

static inline int64_t bytes_of(const brt_builder *b, brt_value value) {
    return b->graph->nodes[value].bytes;
}

static inline int64_t token_bytes(const brt_builder *b, int64_t floats) {
    return brt_product(floats, b->tokens * FLOAT_BYTES);
}

/* The floats for each token. */
static inline int64_t width_of(const brt_builder *b, brt_value value) {
    return bytes_of(b, value) / (b->tokens * FLOAT_BYTES);
}

#define FRESH(b, floats, ...) BRT_NODE((b)->graph, NODE_FRESH, token_bytes(b, floats), __VA_ARGS__)

/* An operation element by element, as large as its first source. */
#define ELEMENTWISE(b, first, ...) \
    brt_elementwise(b, NODE_IN_PLACE, (brt_value[BRT_MOST_SOURCES]){first, __VA_ARGS__})

static inline brt_value brt_elementwise(brt_builder *b, brt_node_kind kind,
                                        const brt_value sources[BRT_MOST_SOURCES]) {
    return brt_dag_add(b->graph, kind, bytes_of(b, sources[0]), sources);
}

static inline brt_value input(brt_builder *b, int64_t bytes) {
    return BRT_NODE(b->graph, NODE_INPUT, bytes, 0);
}

/* The same memory in another shape, which an operation cannot overwrite. */
static inline brt_value reshaped(brt_builder *b, brt_value value) {
    return BRT_NODE(b->graph, NODE_VIEW, bytes_of(b, value), value);
}

static inline void run(brt_builder *b, brt_value value) {
    brt_dag_run(b->graph, value);
}

static inline bool has(const brt_builder *b, brt_role role) {
    return b->layer->weights[role];
}

/* Some of each token's floats. A copy of it spans the gaps between the tokens too. */
brt_value brt_slice(brt_builder *b, brt_value value, int64_t floats);

/* A dimension of one of the layer's weights, or 0 if it lacks them. */
int64_t brt_dimension(const brt_builder *b, brt_role role, int axis);

/* The layer's tensor, or 0. */
brt_value brt_weights(brt_builder *b, brt_role role);
brt_value brt_bias(brt_builder *b, brt_role role);

/* These pass `x` on unchanged where the layer lacks the tensor. */
brt_value brt_add_bias(brt_builder *b, brt_role role, brt_value x);
brt_value brt_project(brt_builder *b, brt_role role, brt_value x);
brt_value brt_scale(brt_builder *b, brt_role role, brt_value x);
brt_value brt_normalise(brt_builder *b, brt_role role, brt_value x);

/* The same for some of each token's floats, or for heads, which needs new memory. */
brt_value brt_normalise_part(brt_builder *b, brt_role role, brt_value x, int64_t floats);

/* A cache on the layer's device, whose rows have `head` elements, and writing `x` into it. */
brt_value brt_cache(brt_builder *b, int64_t bytes, const brt_tensor_type *type, int64_t head);
void brt_store(brt_builder *b, brt_value into, brt_value x, brt_value cells);

/* An input that says which of these cells each token may see. */
brt_value brt_mask(brt_builder *b, int64_t cells, bool is_half);

/* For attention to only some cells. The first adds to the layer's compressed caches. The second
 * runs its indexer, on the layer's input and the queries' own. The third gives `mask` with only the
 * last indexer's picks left. */
void brt_compress(brt_builder *b, brt_value x, brt_cache_size size);
void brt_pick_cells(brt_builder *b, brt_value x, brt_value query_input, brt_value mask,
                    brt_cache_size size);
brt_value brt_mask_picks(brt_builder *b, brt_value mask);

/* The parts of a layer. Each takes its normalised input. */
brt_value brt_attention(brt_builder *b, brt_value x);
brt_value brt_recurrence(brt_builder *b, brt_value x);
brt_value brt_feed_forward(brt_builder *b, brt_value x);

/* Describes one step of the whole model over a full cache. */
void brt_build_network(brt_dag *graph, const brt_model *model, const brt_workload *workload,
                       const brt_placement *placement);

#endif
