#include "fit/network/builder.h"

/* One of a network's matrices. With `chosen`, each token goes through several experts' own. */
static brt_value multiply(brt_builder *b, brt_role role, brt_value x, brt_value chosen) {
    int64_t width = brt_dimension(b, role, 1) * (chosen ? b->model->experts_used : 1);
    brt_value product = FRESH(b, width, brt_weights(b, role), x, chosen);
    return b->layer->biases[role] ? ELEMENTWISE(b, product, brt_bias(b, role), chosen) : product;
}

static brt_value network(brt_builder *b, brt_role first, brt_value x, brt_value chosen) {
    brt_value hidden = multiply(b, first + BRT_UP, x, chosen);
    if (has(b, first + BRT_GATE) && b->model->traits & BRT_GATES_IN_STEPS) {
        brt_value gate = multiply(b, first + BRT_GATE, x, chosen);
        gate = ELEMENTWISE(b, ELEMENTWISE(b, gate, 0), ELEMENTWISE(b, gate, 0));
        hidden = ELEMENTWISE(b, gate, hidden);
    } else if (has(b, first + BRT_GATE)) {
        hidden = FRESH(b, width_of(b, hidden), multiply(b, first + BRT_GATE, x, chosen), hidden);
    } else if (brt_dimension(b, first + BRT_UP, 1) == 2 * brt_dimension(b, first + BRT_DOWN, 0)) {
        hidden = FRESH(b, width_of(b, hidden) / 2, hidden);
    }
    return multiply(b, first + BRT_DOWN, hidden, chosen);
}

/* The scores that remain once each token has chosen among the groups of experts. */
static brt_value within_best_groups(brt_builder *b, brt_value scores) {
    int64_t experts = width_of(b, scores);
    int64_t groups = b->model->expert_groups;
    brt_value group_scores =
        FRESH(b, groups, FRESH(b, 2 * groups, scores, FRESH(b, experts, scores)));
    brt_value best = FRESH(b, groups, group_scores);
    brt_value kept = FRESH(b, experts / groups * b->model->expert_groups_used, scores, best);
    return ELEMENTWISE(b, FRESH(b, experts, scores), kept, best);
}

static brt_value routed_experts(brt_builder *b, brt_value x) {
    const brt_model *model = b->model;
    brt_value scores = brt_project(b, ROLE_ROUTER, x);
    brt_value ranked = brt_add_bias(b, ROLE_ROUTER_BIAS, scores);
    if (model->expert_groups > 1) {
        ranked = within_best_groups(b, ranked);
    }
    brt_value chosen = brt_slice(b, FRESH(b, width_of(b, scores), ranked), model->experts_used);
    brt_value shares = FRESH(b, model->experts_used, reshaped(b, scores), chosen);
    if (!(model->traits & BRT_RAW_ROUTING)) {
        shares = reshaped(b, FRESH(b, model->experts_used, shares, FRESH(b, 1, shares)));
    }
    if (model->scales_routing) {
        shares = ELEMENTWISE(b, shares, 0);
    }
    run(b, shares);

    x = brt_project(b, ROLE_EXPERTS_INPUT, x); /* some experts work on a shorter vector */
    brt_value outputs;
    if (model->traits & BRT_WEIGHS_INPUT) {
        x = ELEMENTWISE(b, FRESH(b, model->width * model->experts_used, x), shares);
        outputs = network(b, ROLE_EXPERTS_UP, x, chosen);
    } else {
        outputs = ELEMENTWISE(b, network(b, ROLE_EXPERTS_UP, reshaped(b, x), chosen), shares);
    }
    brt_value sum = FRESH(b, brt_dimension(b, ROLE_EXPERTS_DOWN, 1), outputs);
    run(b, model->experts_used > 1 ? sum : outputs);
    return brt_project(b, ROLE_EXPERTS_OUTPUT, sum);
}

brt_value brt_feed_forward(brt_builder *b, brt_value x) {
    if (!has(b, ROLE_EXPERTS_UP)) {
        return network(b, ROLE_FFN_UP, x, 0);
    }
    brt_value routed = routed_experts(b, x);
    brt_role shared_role = has(b, ROLE_SHARED_UP) ? ROLE_SHARED_UP : ROLE_FFN_UP;
    if (!has(b, shared_role)) {
        return routed;
    }
    brt_value shared = network(b, shared_role, x, 0);
    if (has(b, ROLE_SHARED_ROUTER)) {
        shared = ELEMENTWISE(b, shared, brt_project(b, ROLE_SHARED_ROUTER, x));
    }
    return ELEMENTWISE(b, routed, shared);
}
