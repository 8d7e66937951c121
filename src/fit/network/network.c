/* The whole model: embeddings, layers and head. A layer's tensors say what it is made of. */
#include "fit/network/builder.h"

/* From this many tokens, copying weights to a GPU beats using them on the host. */
enum { LENDING_BATCH = 32 };

typedef struct {
    brt_value hidden;
    brt_value stacked;   /* an image's embeddings may have a part for each of the first layers */
    brt_value per_layer; /* some models look up more input for every layer */
    brt_value bank;      /* the inputs of earlier layers that later ones draw on */
    brt_value wanted;    /* which tokens need logits; set only in the last layer */
} stream;

static void set_tokens(brt_builder *b, int64_t tokens) {
    b->tokens = tokens;
    b->graph->is_narrow = tokens < LENDING_BATCH || b->workload->keeps_weights_in_place;
}

static brt_value keep(brt_builder *b, brt_value value) {
    b->graph->nodes[value].kept = true;
    return value;
}

static brt_value look_up(brt_builder *b, brt_role table) {
    int64_t width = has(b, table) ? brt_dimension(b, table, 0) : b->model->width;
    return BRT_NODE(b->graph, NODE_ANCHORED, token_bytes(b, width), brt_weights(b, table),
                    input(b, token_bytes(b, 1)));
}

static brt_value widen_input(brt_builder *b, brt_value x) {
    return b->model->input_width > b->model->width ? FRESH(b, b->model->input_width, x) : x;
}

/* The graph also has room for embeddings that the caller supplies, such as an image's, and for a
 * batch that has both those and tokens. Nothing reads that, so it is never freed. */
static brt_value read_input(brt_builder *b) {
    int64_t supplied_bytes = token_bytes(b, b->model->input_width);
    bool mixes = !(b->model->traits & BRT_UNMIXED_INPUT);
    brt_value tokens = look_up(b, ROLE_TOKEN_EMBD);
    brt_value mixed_tokens = mixes ? look_up(b, ROLE_TOKEN_EMBD) : 0;
    run(b, tokens);
    run(b, mixed_tokens);
    tokens = widen_input(b, tokens);
    run(b, tokens);
    run(b, input(b, supplied_bytes));
    if (mixes) {
        brt_value mixed = keep(b, FRESH(b, b->model->input_width, input(b, supplied_bytes)));
        run(b, BRT_NODE(b->graph, NODE_STORE, 0, widen_input(b, mixed_tokens),
                        input(b, b->tokens * INDEX_BYTES), mixed));
    }
    return tokens;
}

static brt_value magnitude(brt_builder *b, brt_value x) {
    return FRESH(b, 1, ELEMENTWISE(b, x, 0));
}

/* The residual starts as copies of the input, or as projections of it with the same magnitude. */
static brt_value branch_into_streams(brt_builder *b, brt_value x) {
    int64_t others = (b->model->streams - 1) * b->model->width;
    if (!has(b, ROLE_STREAM_INPUT)) {
        return FRESH(b, b->model->width + others, x);
    }
    brt_value added = FRESH(b, others, brt_weights(b, ROLE_STREAM_INPUT), FRESH(b, others, x));
    added = ELEMENTWISE(b, ELEMENTWISE(b, added, magnitude(b, x)), magnitude(b, added));
    return FRESH(b, b->model->width + others, x, added);
}

static stream embed(brt_builder *b) {
    const brt_model *model = b->model;
    brt_value looked_up = has(b, ROLE_PER_LAYER_EMBD) && has(b, ROLE_PER_LAYER_PROJ)
                              ? look_up(b, ROLE_PER_LAYER_EMBD)
                              : 0;
    run(b, model->streams > 1 ? 0 : looked_up);
    stream s = {.hidden = read_input(b)};
    if (model->input_width > model->width) {
        s.stacked = s.hidden;
        s.hidden = brt_slice(b, s.stacked, model->width);
    }
    if (model->traits & BRT_SCALES_INPUT) {
        s.hidden = ELEMENTWISE(b, s.hidden, input(b, token_bytes(b, 1)));
        run(b, s.hidden);
    }
    if (looked_up) {
        looked_up = ELEMENTWISE(b, looked_up, 0);
        run(b, model->streams > 1 ? looked_up : 0);
        brt_value projected = reshaped(b, brt_project(b, ROLE_PER_LAYER_PROJ, s.hidden));
        brt_value sum = ELEMENTWISE(b, brt_normalise(b, ROLE_PER_LAYER_NORM, projected),
                                    reshaped(b, looked_up));
        s.per_layer = FRESH(b, width_of(b, sum), sum);
    }
    if (model->streams > 1) {
        s.hidden = branch_into_streams(b, s.hidden);
    }
    return s;
}

/* A predictor reads the trunk's output beside the next token's embedding. */
static stream embed_for_predictor(brt_builder *b) {
    const brt_layer *predictor = &b->model->layers[b->model->layer_count];
    int64_t width =
        b->model->width * (predictor->weights[ROLE_ATTN_STREAMS] ? b->model->streams : 1);
    bool has_table = predictor->weights[ROLE_PREDICTOR_EMBD];
    b->layer = has_table ? predictor : b->model->outer;
    brt_value token = look_up(b, has_table ? ROLE_PREDICTOR_EMBD : ROLE_TOKEN_EMBD);
    b->layer = predictor;
    token = brt_normalise(b, ROLE_ATTN_NORM, token);
    brt_value trunk = brt_normalise(b, ROLE_ATTN_NORM, input(b, token_bytes(b, width)));
    brt_value joined = FRESH(b, 2 * width, token, trunk);
    return (stream){.hidden = FRESH(b, width, brt_weights(b, ROLE_PREDICTOR_INPUT), joined)};
}

static brt_value select_tokens(brt_builder *b, const stream *s, brt_value x) {
    int64_t floats = bytes_of(b, x) / (brt_step_tokens(b->workload) * FLOAT_BYTES);
    if (!s->wanted) {
        return x;
    }
    set_tokens(b, brt_step_outputs(b->workload, b->model));
    return FRESH(b, floats, x, s->wanted);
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
    int64_t bytes = brt_product(brt_dimension(b, ROLE_PER_LAYER_GATE, 1),
                                brt_step_tokens(b->workload) * FLOAT_BYTES);
    brt_value own = select_tokens(b, s, BRT_NODE(b->graph, NODE_VIEW, bytes, s->per_layer));
    brt_value gated = ELEMENTWISE(b, brt_project(b, ROLE_PER_LAYER_GATE, x), own);
    brt_value branch = brt_project(b, ROLE_PER_LAYER_OUT, gated);
    return ELEMENTWISE(b, x, brt_normalise(b, ROLE_PER_LAYER_POST_NORM, branch));
}

/* A branch reads a blend of the residual's streams, and its result is dealt back to them all. */
static brt_value connect_streams(brt_builder *b, brt_value streams, brt_role role) {
    int64_t width = width_of(b, streams);
    brt_value normalised = FRESH(b, width, streams);
    brt_value shares = brt_project(b, role, normalised);
    brt_value x = has(b, ROLE_STREAM_GATE) ? FRESH(b, b->model->width, normalised,
                                                   brt_project(b, ROLE_STREAM_GATE, normalised))
                                           : FRESH(b, b->model->width, streams, shares);
    brt_value branch = role == ROLE_ATTN_STREAMS
                           ? mix_tokens(b, x, brt_normalise(b, ROLE_ATTN_NORM, x))
                           : brt_feed_forward(b, brt_normalise(b, ROLE_FFN_NORM, x));
    return FRESH(b, width, branch, streams, shares);
}

/* A blend of `x` and the bank, each scored with weights that lie beside `norm`. */
static brt_value draw_on_bank(brt_builder *b, const stream *s, brt_role norm, brt_value x) {
    if (!s->bank) {
        return x;
    }
    brt_value shares = FRESH(b, 1, FRESH(b, 1, brt_normalise(b, norm, s->bank)),
                             FRESH(b, 1, brt_normalise(b, norm, x)));
    return ELEMENTWISE(b, FRESH(b, b->model->width, s->bank, shares), ELEMENTWISE(b, x, shares));
}

/* Every so many layers, the residual goes into the bank and starts afresh. */
static brt_value banked_layer(brt_builder *b, stream *s) {
    brt_value x = draw_on_bank(b, s, ROLE_FFN_NORM, s->hidden);
    x = brt_normalise(b, ROLE_ATTN_NORM, x);
    run(b, x);
    x = mix_tokens(b, s->hidden, x);
    if (b->layer_index % b->model->bank_period == 0) {
        brt_value entry = reshaped(b, s->hidden);
        s->bank =
            s->bank ? FRESH(b, width_of(b, s->bank) + b->model->width, s->bank, entry) : entry;
    } else {
        x = ELEMENTWISE(b, s->hidden, x);
    }
    brt_value blend = brt_normalise(b, ROLE_FFN_NORM, draw_on_bank(b, s, ROLE_FFN_NORM, x));
    return ELEMENTWISE(b, x, brt_feed_forward(b, blend));
}

static brt_value plain_layer(brt_builder *b, const stream *s) {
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

static brt_value first_streams(brt_builder *b, brt_value x, int64_t count) {
    return BRT_NODE(b->graph, NODE_VIEW, token_bytes(b, count * b->model->width), x);
}

static brt_value stream_shares(brt_builder *b, brt_value x) {
    return brt_project(b, ROLE_STREAM_ROUTER, brt_normalise(b, ROLE_ATTN_NORM, x));
}

/* AltUp: the layer runs on one stream, and all are predicted before it and corrected after. */
static brt_value alternate_streams(brt_builder *b, const stream *s) {
    int64_t width = width_of(b, s->hidden);
    brt_value predicted = FRESH(b, width, FRESH(b, width, s->hidden),
                                stream_shares(b, first_streams(b, s->hidden, 1)));
    predicted = ELEMENTWISE(b, FRESH(b, width, predicted), s->hidden);
    brt_value active = plain_layer(b, &(stream){.hidden = first_streams(b, predicted, 1)});
    brt_value change = FRESH(b, width, ELEMENTWISE(b, active, first_streams(b, predicted, 1)));
    brt_value corrected =
        ELEMENTWISE(b, ELEMENTWISE(b, change, stream_shares(b, active)), predicted);
    brt_value own = add_per_layer_input(b, &(stream){.per_layer = s->per_layer},
                                        FRESH(b, b->model->width, corrected));
    brt_value rest = ELEMENTWISE(b, first_streams(b, corrected, b->model->streams - 1), own);
    return select_tokens(b, s, FRESH(b, width, corrected, rest));
}

static brt_value build_layer(brt_builder *b, stream *s) {
    const brt_model *model = b->model;
    if (has(b, ROLE_STREAM_ROUTER)) {
        return alternate_streams(b, s);
    }
    if (has(b, ROLE_ATTN_STREAMS)) {
        brt_value x = connect_streams(b, s->hidden, ROLE_ATTN_STREAMS);
        run(b, x);
        return select_tokens(b, s, connect_streams(b, x, ROLE_FFN_STREAMS));
    }
    return model->bank_period ? banked_layer(b, s) : plain_layer(b, s);
}

void brt_build_network(brt_dag *graph, const brt_model *model, const brt_workload *workload,
                       const brt_placement *placement) {
    brt_builder builder = {.graph = graph,
                           .model = model,
                           .workload = workload,
                           .placement = placement,
                           .layer = model->outer};
    brt_builder *b = &builder;
    set_tokens(b, brt_step_tokens(workload));
    if (!(model->traits & BRT_NO_POSITIONS)) {
        b->positions = input(b, token_bytes(b, model->position_parts));
    }
    b->state_order = input(b, workload->sequences * FLOAT_BYTES);
    b->states_in_use = reshaped(b, b->state_order);
    b->other_states = reshaped(b, b->state_order);
    brt_value wanted = input(b, brt_step_outputs(workload, model) * FLOAT_BYTES);

    /* Predictors run one at a time, and read every token's output. */
    stream s = workload->predicts ? embed_for_predictor(b) : embed(b);
    int end = workload->predicts ? model->layer_count + 1 : model->layer_count;
    for (int i = brt_first_layer(model, workload); i < end; i++) {
        b->layer = &model->layers[i];
        b->layer_index = i;
        s.wanted = i == model->layer_count - 1 ? wanted : 0;
        s.hidden = build_layer(b, &s);
    }
    brt_value own_head = brt_weights(b, ROLE_PREDICTOR_OUTPUT);
    b->layer = model->outer;
    if (s.bank) {
        s.hidden = select_tokens(b, &s, draw_on_bank(b, &s, ROLE_OUTPUT_NORM, s.hidden));
    }
    brt_value embeddings = keep(b, brt_normalise(b, ROLE_OUTPUT_NORM, s.hidden));
    if (workload->predicts) {
        s.wanted = wanted;
        embeddings = select_tokens(b, &s, embeddings);
    }
    if (own_head) {
        run(b, FRESH(b, brt_dimension(b, ROLE_TOKEN_EMBD, 1), own_head, embeddings));
    } else {
        run(b, model->causal ? brt_project(b, ROLE_OUTPUT, embeddings) : embeddings);
    }
}
