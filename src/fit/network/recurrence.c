/* Layers that carry a state for each sequence: Mamba, gated delta nets and short convolutions. */
#include "base/numbers.h"
#include "fit/network/builder.h"

static int64_t sequence_bytes(const brt_builder *b, int64_t floats) {
    return brt_product(floats, b->workload->sequences * FLOAT_BYTES);
}

/* A cache of states, with those of new sequences cleared. */
static brt_value open_states(brt_builder *b, int64_t floats) {
    brt_value states = brt_cache(b, sequence_bytes(b, floats), NULL, 0);
    brt_store(b, states, 0, 0);
    return states;
}

/* The states of the batch's sequences. Any others would be moved aside; a full batch has none. */
static brt_value gather_states(brt_builder *b, brt_value states) {
    brt_value gathered =
        BRT_NODE(b->graph, NODE_FRESH, bytes_of(b, states), states, b->state_order);
    run(b, gathered);
    brt_store(b, states, BRT_NODE(b->graph, NODE_VIEW, 0, gathered), 0);
    return reshaped(b, gathered);
}

/* Puts `x` after each sequence's last few tokens, and saves the new last few. */
static brt_value join_past(brt_builder *b, brt_value states, brt_value past, brt_value x,
                           int64_t channels) {
    int64_t bytes = bytes_of(b, past) + token_bytes(b, channels);
    brt_value joined = BRT_NODE(b->graph, NODE_FRESH, bytes, past, x);
    brt_store(b, states, joined, 0);
    return joined;
}

static brt_value convolve(brt_builder *b, brt_value x, int64_t channels) {
    brt_value states = open_states(b, b->model->conv_floats);
    brt_value joined = join_past(b, states, gather_states(b, states), x, channels);
    return brt_add_bias(b, ROLE_SSM_CONV,
                        FRESH(b, channels, joined, brt_weights(b, ROLE_SSM_CONV)));
}

/* A scan's result holds its output and then the new states, which go back into the cache. */
static brt_value scan_result(brt_builder *b, brt_value states, brt_value result) {
    int64_t new_states = brt_product(bytes_of(b, states), brt_state_copies(b->model, b->workload));
    brt_store(b, states, BRT_NODE(b->graph, NODE_VIEW, new_states, result), 0);
    return BRT_NODE(b->graph, NODE_VIEW, bytes_of(b, result) - new_states, result);
}

static int64_t scan_bytes(const brt_builder *b, int64_t floats, brt_value states) {
    return token_bytes(b, floats) +
           brt_product(bytes_of(b, states), brt_state_copies(b->model, b->workload));
}

static brt_value mamba(brt_builder *b, brt_value x) {
    const brt_model *model = b->model;
    int64_t inner = brt_dimension(b, ROLE_SSM_OUT, 0);
    int64_t channels = brt_dimension(b, ROLE_SSM_CONV, 1);
    brt_value packed = brt_project(b, ROLE_SSM_IN, reshaped(b, x));
    brt_value mixed = convolve(b, brt_slice(b, packed, channels), channels);

    /* The first Mamba derives its step sizes after the convolution, the second before. */
    bool is_first = has(b, ROLE_SSM_X);
    brt_value selection = brt_project(b, ROLE_SSM_X, mixed);
    int64_t rank = is_first ? brt_dimension(b, ROLE_SSM_DT, 0) : brt_dimension(b, ROLE_SSM_A, 1);
    brt_value steps =
        is_first
            ? brt_project(b, ROLE_SSM_DT, brt_normalise_part(b, ROLE_SSM_DT_NORM, selection, rank))
            : brt_add_bias(b, ROLE_SSM_DT, FRESH(b, rank, brt_slice(b, packed, rank)));
    int64_t selected = model->state_size * brt_max(model->state_groups, 1);
    brt_value signal = brt_slice(b, mixed, inner);

    brt_value states = open_states(b, model->state_floats);
    brt_value scan = BRT_NODE(
        b->graph, NODE_ANCHORED, scan_bytes(b, inner, states), reshaped(b, states), signal, steps,
        brt_weights(b, ROLE_SSM_A), brt_normalise_part(b, ROLE_SSM_B_NORM, selection, selected),
        brt_normalise_part(b, ROLE_SSM_C_NORM, selection, selected), b->states_in_use);
    int64_t rest = bytes_of(b, states) - bytes_of(b, states) / b->workload->sequences;
    run(b, scan);
    brt_store(b, states, BRT_NODE(b->graph, NODE_FRESH, rest, states, b->other_states), 0);
    brt_value skipped = BRT_NODE(b->graph, NODE_IN_PLACE, token_bytes(b, inner),
                                 is_first ? mixed : signal, brt_weights(b, ROLE_SSM_D));
    brt_value y = ELEMENTWISE(b, scan_result(b, states, scan), skipped);
    y = FRESH(b, inner, FRESH(b, inner, brt_slice(b, packed, inner)), y);
    return has(b, ROLE_SSM_NORM) ? brt_normalise(b, ROLE_SSM_NORM, reshaped(b, y)) : y;
}

static brt_value gated_delta_net(brt_builder *b, brt_value x) {
    const brt_model *model = b->model;
    int64_t inner = brt_dimension(b, ROLE_SSM_OUT, 0);
    int64_t heads = brt_dimension(b, ROLE_SSM_A, 0);
    int64_t key_width = model->state_groups * model->state_size;
    run(b, x);
    brt_value packed = brt_project(b, has(b, ROLE_ATTN_QKV) ? ROLE_ATTN_QKV : ROLE_SSM_IN, x);
    brt_value mixed = convolve(b, reshaped(b, packed), brt_dimension(b, ROLE_SSM_CONV, 1));
    brt_value states = open_states(b, model->state_floats);
    brt_value past = gather_states(b, states);

    brt_value queries = FRESH(b, key_width, brt_slice(b, mixed, key_width));
    brt_value keys = FRESH(b, key_width, brt_slice(b, mixed, key_width));
    brt_value decay;
    brt_value strength;
    if (has(b, ROLE_SSM_BETA_ALPHA)) { /* this layout repeats each key head for its value heads */
        brt_value both = brt_project(b, ROLE_SSM_BETA_ALPHA, x);
        decay = FRESH(b, heads, reshaped(b, both));
        strength = FRESH(b, heads, reshaped(b, both));
        queries = key_width == inner ? queries : FRESH(b, inner, queries);
        keys = key_width == inner ? keys : FRESH(b, inner, keys);
    } else {
        decay = reshaped(b, brt_project(b, ROLE_SSM_ALPHA, x));
        strength = FRESH(b, heads, brt_project(b, ROLE_SSM_BETA, x));
    }
    decay = brt_scale(b, ROLE_SSM_A, brt_add_bias(b, ROLE_SSM_DT, decay));
    brt_value scan = BRT_NODE(b->graph, NODE_FRESH, scan_bytes(b, inner, states), queries, keys,
                              brt_slice(b, mixed, inner), decay, strength, past);
    brt_value y = brt_normalise(b, ROLE_SSM_NORM, scan_result(b, states, scan));
    brt_value gate = has(b, ROLE_ATTN_GATE) ? brt_project(b, ROLE_ATTN_GATE, x) : packed;
    return ELEMENTWISE(b, y, FRESH(b, inner, gate));
}

/* Kimi's delta attention convolves queries, keys and values apart, and decays each channel. */
static brt_value delta_attention(brt_builder *b, brt_value x) {
    int64_t inner = brt_dimension(b, ROLE_ATTN_OUTPUT, 0);
    int64_t rank = brt_dimension(b, ROLE_SSM_NORM, 0);
    brt_value recent = open_states(b, b->model->conv_floats);
    brt_value all = gather_states(b, recent);
    brt_value parts[3];
    for (int i = 0; i < 3; i++) {
        brt_value third = BRT_NODE(b->graph, NODE_VIEW, bytes_of(b, all) / 3, all);
        brt_value joined =
            join_past(b, recent, third, reshaped(b, brt_project(b, ROLE_ATTN_Q + i, x)), inner);
        parts[i] = FRESH(b, inner, FRESH(b, inner, joined));
        parts[i] = ROLE_ATTN_Q + i == ROLE_ATTN_V ? parts[i] : FRESH(b, inner, parts[i]);
    }
    brt_value states = open_states(b, b->model->state_floats);
    brt_value past = gather_states(b, states);
    brt_value decay = FRESH(b, inner, FRESH(b, inner, FRESH(b, rank, x)));
    brt_value strength = ELEMENTWISE(b, reshaped(b, brt_project(b, ROLE_SSM_BETA, x)), 0);
    brt_value scan = BRT_NODE(b->graph, NODE_FRESH, scan_bytes(b, inner, states), parts[0],
                              parts[1], parts[2], decay, strength, past);
    brt_value y = reshaped(b, FRESH(b, inner, scan_result(b, states, scan)));
    y = brt_normalise(b, ROLE_SSM_NORM, y);
    return FRESH(b, inner, ELEMENTWISE(b, y, FRESH(b, inner, FRESH(b, inner, FRESH(b, rank, x)))));
}

static brt_value short_convolution(brt_builder *b, brt_value x) {
    int64_t width = b->model->width;
    brt_value packed = brt_project(b, ROLE_SSM_IN, reshaped(b, x));
    brt_value gated = FRESH(b, width, brt_slice(b, packed, width));
    brt_value mixed = convolve(b, reshaped(b, gated), width);
    return BRT_NODE(b->graph, NODE_IN_PLACE, token_bytes(b, width), brt_slice(b, packed, width),
                    mixed);
}

/* The general rule: the scan reads several mixtures of the input and as many projections. */
static brt_value any_recurrence(brt_builder *b, brt_value x) {
    enum { OPERANDS = 6 };
    int64_t inner = brt_dimension(b, ROLE_SSM_OUT, 0);
    brt_value states = open_states(b, b->model->state_floats);
    brt_value past = gather_states(b, states);
    brt_value mixtures = FRESH(b, OPERANDS * b->model->width, x);
    brt_value operands = FRESH(b, OPERANDS * inner, brt_weights(b, ROLE_OTHER), mixtures);
    brt_value scan =
        BRT_NODE(b->graph, NODE_FRESH, scan_bytes(b, inner, states), operands, mixtures, past);
    return scan_result(b, states, scan);
}

brt_value brt_recurrence(brt_builder *b, brt_value x) {
    if (has(b, ROLE_SSM_CONV_Q)) {
        return brt_project(b, ROLE_ATTN_OUTPUT, delta_attention(b, x));
    }
    brt_value y = !has(b, ROLE_SSM_CONV) ? any_recurrence(b, x)
                  : has(b, ROLE_SSM_D)   ? mamba(b, x)
                  : has(b, ROLE_SSM_A)   ? gated_delta_net(b, x)
                                         : short_convolution(b, x);
    return reshaped(b, brt_project(b, ROLE_SSM_OUT, y));
}
