/* Attention to only some cells: those that an indexer picks, and those that stand for many tokens.
 */
#include "base/numbers.h"
#include "fit/network/builder.h"

static void compress_into(brt_builder *b, brt_role role, brt_value x, int64_t cache_bytes) {
    int64_t width = brt_dimension(b, role, 1);
    brt_value values = brt_project(b, role, x);
    brt_value scores = brt_project(b, role, x);
    brt_value gathered = FRESH(b, width, FRESH(b, width, values));
    brt_value weights = FRESH(b, width, FRESH(b, width, scores));
    brt_value cells = FRESH(b, width / b->layer->compression, ELEMENTWISE(b, gathered, weights));
    brt_value cache = brt_cache(b, cache_bytes, NULL, 0);
    brt_store(b, cache, cells, 0);
    brt_store(b, cache, values, scores);
}

void brt_compress(brt_builder *b, brt_value x, brt_cache_size size) {
    compress_into(b, ROLE_COMPRESSOR, x, size.compressed_bytes);
    if (has(b, ROLE_INDEXER_COMPRESSOR)) {
        compress_into(b, ROLE_INDEXER_COMPRESSOR, x, size.index_bytes);
    }
}

/* An indexer's queries and keys are always stored rotated. */
static brt_value encode(brt_builder *b, brt_value x) {
    int64_t floats = width_of(b, x);
    x = BRT_NODE(b->graph, NODE_ROTARY, bytes_of(b, x), reshaped(b, x), b->positions);
    return FRESH(b, floats, b->index.key_rotation, x);
}

/* Each head scores the positions in use, of which a new cache has few, and gets a mask of its own.
 * Sequences take their turns. */
static brt_value pick_blocks(brt_builder *b, brt_value queries, brt_value keys, brt_value mask,
                             int64_t cells) {
    int64_t heads = brt_dimension(b, ROLE_INDEXER_Q, 1) / brt_max(b->model->index_length, 1);
    int64_t floats = brt_product(heads, cells) / b->workload->sequences;
    if (!b->wide_mask) {
        b->wide_mask = FRESH(b, cells, mask);
        b->index.mask = brt_mask(b, BRT_CELL_STEP, false);
        b->index.value_cells = input(b, brt_product(cells, b->workload->sequences * FLOAT_BYTES));
    }
    brt_value scores = FRESH(b, heads * BRT_CELL_STEP, FRESH(b, 1, reshaped(b, keys)), queries,
                             reshaped(b, b->index.mask));
    brt_value spread = FRESH(b, floats, FRESH(b, 1, scores), reshaped(b, b->index.value_cells));
    return FRESH(b, floats / 2, FRESH(b, floats, spread), b->wide_mask);
}

static brt_value weigh_by_gates(brt_builder *b, brt_value rows) {
    int64_t bytes = bytes_of(b, rows) / 2;
    brt_value gates =
        BRT_NODE(b->graph, NODE_FRESH, bytes, reshaped(b, rows), brt_weights(b, ROLE_INDEXER_GATE));
    gates = BRT_NODE(b->graph, NODE_FRESH, bytes, gates);
    return ELEMENTWISE(b, reshaped(b, gates), BRT_NODE(b->graph, NODE_FRESH, bytes, rows));
}

/* Each pool's key is a mean of its cells'. A full cache has them all made anew. */
static brt_value pool_keys(brt_builder *b, brt_value keys, int64_t cells) {
    bool is_gated = has(b, ROLE_INDEXER_GATE);
    int64_t bytes = brt_product(cells, b->model->index_length * FLOAT_BYTES);
    brt_value rows = BRT_NODE(b->graph, NODE_FRESH, (1 + is_gated) * bytes, reshaped(b, keys));
    bytes /= b->model->index_pool;
    brt_value means =
        BRT_NODE(b->graph, NODE_FRESH, bytes, is_gated ? weigh_by_gates(b, rows) : rows);
    if (!is_gated) {
        means = BRT_NODE(b->graph, NODE_FRESH, bytes, brt_normalise(b, ROLE_INDEXER_K_NORM, means));
    }
    brt_store(b, keys, means, 0);
    return BRT_NODE(b->graph, NODE_FRESH, bytes, reshaped(b, keys));
}

/* The picked pools are spelled out as cells, in several steps, and opened in a blank mask. */
static brt_value open_pools(brt_builder *b, brt_value scores, brt_value mask) {
    int64_t picks = brt_min(b->model->index_picks, width_of(b, scores) * b->model->index_pool);
    brt_value cells = FRESH(b, picks, FRESH(b, picks, scores));
    run(b, cells);
    bool is_gated = has(b, ROLE_INDEXER_GATE); /* every such layer has its own copy of two masks */
    if (is_gated && !b->slot_mask) {
        b->slot_mask = brt_mask(b, picks, false);
    }
    brt_value live = FRESH(b, picks, is_gated ? reshaped(b, b->slot_mask) : scores);
    cells = FRESH(b, picks, FRESH(b, picks, cells), live);
    brt_value blank = BRT_NODE(b->graph, NODE_FRESH, bytes_of(b, mask) + bytes_of(b, cells) / 2, 0);
    return BRT_NODE(b->graph, NODE_FRESH, bytes_of(b, mask),
                    BRT_NODE(b->graph, NODE_STORE, 0, cells, blank), blank,
                    is_gated ? reshaped(b, mask) : mask);
}

void brt_pick_cells(brt_builder *b, brt_value x, brt_value query_input, brt_value mask,
                    brt_cache_size size) {
    const brt_workload *workload = b->workload;
    int64_t length = b->model->index_length;
    /* There is room for the pools of every sequence, as if each filled the cache. */
    int64_t cells = size.index_cells * (b->model->index_rows ? workload->sequences : 1);
    int64_t scored = cells / b->model->index_pool;
    bool picks_blocks = b->model->traits & BRT_PICKS_BLOCKS;
    if (picks_blocks &&
        (!workload->flash_attention || (workload->unified_cache && workload->sequences > 1))) {
        return;
    }
    if (!b->index.key_cells) {
        b->index.key_cells = input(b, b->tokens * INDEX_BYTES);
        b->index.mask = picks_blocks ? 0 : brt_mask(b, scored, true);
        b->index.key_rotation = input(b, length * length * FLOAT_BYTES);
    }
    brt_value keys = brt_cache(b, size.index_bytes, b->workload->key_type, length);
    if (has(b, ROLE_INDEXER_K)) {
        brt_value new = brt_normalise(b, ROLE_INDEXER_K_NORM, brt_project(b, ROLE_INDEXER_K, x));
        brt_store(b, keys, encode(b, new), b->index.key_cells);
    }
    if (b->model->index_rows) {
        keys = pool_keys(b, keys, cells);
    }
    brt_value queries = reshaped(b, encode(b, brt_project(b, ROLE_INDEXER_Q, query_input)));
    if (picks_blocks) {
        b->picked_mask = pick_blocks(b, queries, keys, mask, scored);
        return;
    }
    brt_value weights = has(b, ROLE_INDEXER_WEIGHTS) ? brt_project(b, ROLE_INDEXER_WEIGHTS, x) : 0;
    brt_value scores = FRESH(b, scored, queries, keys, weights, b->index.mask);
    if (b->model->index_rows) {
        b->picked_mask = open_pools(b, scores, mask);
        return;
    }
    int64_t picks = brt_min(b->model->index_picks, size.index_cells);
    b->picks = FRESH(b, picks, FRESH(b, picks, scores));
}

brt_value brt_mask_picks(brt_builder *b, brt_value mask) {
    if (!b->picks) {
        return b->picked_mask ? b->picked_mask : mask;
    }
    brt_value blank = BRT_NODE(b->graph, NODE_FRESH, bytes_of(b, mask), mask);
    brt_value zeros = BRT_NODE(
        b->graph, NODE_FRESH,
        bytes_of(b, b->picks) / (b->layer->compression && b->workload->flash_attention ? 2 : 1), 0);
    b->graph->nodes[zeros].is_early = true;
    brt_value opened = BRT_NODE(b->graph, NODE_STORE, 0, zeros, b->picks, blank);
    return BRT_NODE(b->graph, NODE_FRESH, bytes_of(b, mask), opened, blank, mask);
}
