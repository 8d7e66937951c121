/* The whole model: embeddings, layers and head. A layer's tensors say what it is made of. */
#include "fit/network/builder.h"

typedef struct {
    brt_value hidden;
    brt_value stacked;   /* an image's embeddings may have a part for each of the first layers */
    brt_value per_layer; /* some models look up more input for every layer */
    brt_value wanted;    /* which tokens need logits; set only in the last layer */
} stream;

static brt_value look_up(brt_builder *b, brt_role table) {
    return BRT_NODE(b->graph, NODE_ANCHORED, token_bytes(b, brt_dimension(b, table, 0)),
                    brt_weights(b, table), input(b, token_bytes(b, 1)));
}

static stream embed(brt_builder *b) {
    const brt_model *model = b->model;
    stream s = {.hidden = look_up(b, ROLE_TOKEN_EMBD)};
    run(b, s.hidden);
    /* Room for embeddings that the caller supplies, such as an image's. */
    run(b, input(b, token_bytes(b, model->input_width)));
    if (model->input_width > model->width) {
        s.stacked = FRESH(b, model->input_width, s.hidden);
        s.hidden = brt_slice(b, s.stacked, model->width);
    }
    if (model->traits & BRT_SCALES_INPUT) {
        s.hidden = ELEMENTWISE(b, s.hidden, 0);
        run(b, s.hidden);
    }
    if (has(b, ROLE_PER_LAYER_EMBD)) {
        brt_value looked_up = ELEMENTWISE(b, reshaped(b, look_up(b, ROLE_PER_LAYER_EMBD)), 0);
        run(b, looked_up);
        brt_value projected = reshaped(b, brt_project(b, ROLE_PER_LAYER_PROJ, s.hidden));
        brt_value sum = ELEMENTWISE(b, brt_normalise(b, ROLE_PER_LAYER_NORM, projected), looked_up);
        s.per_layer = FRESH(b, width_of(b, sum), sum);
    }
    return s;
}

static brt_value select_tokens(brt_builder *b, const stream *s, brt_value x) {
    return s->wanted ? FRESH(b, width_of(b, x), x, s->wanted) : x;
}

/* `reversed` is the trait that puts the trunk first. */
static brt_value add_residual(brt_builder *b, brt_value branch, brt_value trunk, int reversed) {
    if (b->model->scales_residual) {
        branch = ELEMENTWISE(b, branch, 0);
    }
    return b->model->traits & reversed ? ELEMENTWISE(b, trunk, branch)
                                       : ELEMENTWISE(b, branch, trunk);
}

/* Attention, recurrence, both side by side, or 0 for neither. */
static brt_value mix_tokens(brt_builder *b, brt_value hidden, brt_value normalised) {
    brt_value attended = b->layer->kv_heads ? brt_attention(b, normalised) : 0;
    if (!b->layer->recurrent) {
        return attended;
    }
    return attended ? ELEMENTWISE(b, attended,
                                  brt_recurrence(b, brt_normalise(b, ROLE_ATTN_NORM, hidden)))
                    : brt_recurrence(b, normalised);
}

static brt_value add_per_layer_input(brt_builder *b, const stream *s, brt_value x) {
    int64_t bytes = token_bytes(b, brt_dimension(b, ROLE_PER_LAYER_GATE, 1));
    brt_value own = select_tokens(b, s, BRT_NODE(b->graph, NODE_VIEW, bytes, s->per_layer));
    brt_value gated = ELEMENTWISE(b, brt_project(b, ROLE_PER_LAYER_GATE, x), own);
    brt_value branch = brt_project(b, ROLE_PER_LAYER_OUT, gated);
    return ELEMENTWISE(b, x, brt_normalise(b, ROLE_PER_LAYER_POST_NORM, branch));
}

static brt_value build_layer(brt_builder *b, const stream *s) {
    /* A lone norm after the attention is really the one before the feed-forward network. */
    bool is_sandwich = has(b, ROLE_FFN_NORM) || has(b, ROLE_FFN_POST_NORM);
    brt_role second_norm = is_sandwich ? ROLE_FFN_NORM : ROLE_ATTN_POST_NORM;
    bool feeds_forward = has(b, ROLE_FFN_UP) || has(b, ROLE_EXPERTS_UP);

    brt_value normalised = brt_normalise(b, ROLE_ATTN_NORM, s->hidden);
    brt_value mixed = mix_tokens(b, s->hidden, normalised);
    brt_value x = select_tokens(b, s, s->hidden);
    if (mixed) {
        mixed = select_tokens(b, s, mixed);
        mixed = is_sandwich ? brt_normalise(b, ROLE_ATTN_POST_NORM, mixed) : mixed;
    }
    if (feeds_forward && !is_sandwich && !has(b, second_norm)) { /* both share the first norm */
        x = ELEMENTWISE(b, brt_feed_forward(b, select_tokens(b, s, normalised)), x);
        return mixed ? ELEMENTWISE(b, x, mixed) : x;
    }
    if (mixed) {
        x = add_residual(b, mixed, x, BRT_MIXES_TO_TRUNK);
    } else if (has(b, ROLE_OTHER)) {
        x = ELEMENTWISE(b, x, brt_project(b, ROLE_OTHER, normalised));
    }
    if (feeds_forward) {
        brt_value branch = brt_feed_forward(b, brt_normalise(b, second_norm, x));
        x = add_residual(b, brt_normalise(b, ROLE_FFN_POST_NORM, branch), x, BRT_ADDS_TO_TRUNK);
    }
    if (s->stacked && (b->layer_index + 1) * b->model->width < b->model->input_width) {
        x = ELEMENTWISE(b, x, brt_slice(b, s->stacked, b->model->width));
    }
    if (s->per_layer) {
        x = add_per_layer_input(b, s, x);
    }
    return brt_scale(b, ROLE_OUTPUT_SCALE, x);
}

static brt_value keep(brt_builder *b, brt_value value) {
    b->graph->nodes[value].kept = true;
    return value;
}

void brt_build_network(brt_dag *graph, const brt_model *model, const brt_workload *workload,
                       const brt_placement *placement) {
    brt_builder builder = {.graph = graph,
                           .model = model,
                           .workload = workload,
                           .placement = placement,
                           .tokens = brt_step_tokens(workload),
                           .layer = model->outer};
    brt_builder *b = &builder;
    if (!(model->traits & BRT_NO_POSITIONS)) {
        b->positions = input(b, token_bytes(b, model->position_parts));
    }
    brt_value state_order = input(b, workload->sequences * FLOAT_BYTES);
    b->states_in_use = reshaped(b, state_order);
    b->other_states = BRT_NODE(graph, NODE_VIEW, 0, state_order);
    brt_value wanted = input(b, token_bytes(b, 1));
    bool keeps_hidden = model->traits & BRT_KEEPS_HIDDEN;

    stream s = embed(b);
    for (int i = 0; i < model->layer_count; i++) {
        b->layer = &model->layers[i];
        b->layer_index = i;
        s.wanted = i == model->layer_count - 1 && !keeps_hidden ? wanted : 0;
        s.hidden = build_layer(b, &s);
    }
    if (keeps_hidden) {
        s.hidden = FRESH(b, model->width, keep(b, s.hidden), wanted);
    }
    b->layer = model->outer;
    brt_value embeddings = keep(b, brt_normalise(b, ROLE_OUTPUT_NORM, s.hidden));
    run(b, brt_project(b, ROLE_OUTPUT, embeddings));
}
