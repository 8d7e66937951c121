/* Where llama.cpp runs each step, and what it must copy there first. */
#include "fit/graph/graph.h"

/* Weights, caches and inputs tie a step to a device. The others follow their neighbours. */
static int tied_device(const brt_dag *graph, const brt_node *step, int host) {
    if (step->kind == NODE_INPUT) {
        return host;
    }
    const brt_node *target = &graph->nodes[graph->nodes[step->sources[0]].base];
    if (step->kind == NODE_STORE && target->kind == NODE_CACHE) {
        return target->device;
    }
    bool follows_weights = step->kind != NODE_ROTARY && step->kind != NODE_ATTENTION;
    bool may_borrow = !step->is_narrow && step->kind != NODE_ANCHORED;
    for (int i = 0; i < BRT_MOST_SOURCES && step->sources[i] && follows_weights; i++) {
        const brt_node *source = &graph->nodes[step->sources[i]];
        if (source->kind == NODE_WEIGHT) {
            return source->device == host && may_borrow ? 0 : source->device;
        }
    }
    return BRT_NO_DEVICE;
}

/* Gives each untied step the device of the last tied one in this direction, unless that is
 * `barred`. */
static void spread(brt_dag *graph, int direction, int barred) {
    int device = BRT_NO_DEVICE;
    int first = direction > 0 ? 0 : graph->step_count - 1;
    for (int i = first; i >= 0 && i < graph->step_count; i += direction) {
        brt_node *step = &graph->nodes[graph->steps[i]];
        if (step->device == BRT_NO_DEVICE) {
            step->device = (int8_t)device;
        } else if (step->kind != NODE_INPUT) {
            device = step->device == barred ? BRT_NO_DEVICE : step->device;
        }
    }
}

static bool needs_distant_weights(const brt_dag *graph, const brt_node *step) {
    for (int i = 0; i < BRT_MOST_SOURCES && step->sources[i]; i++) {
        const brt_node *source = &graph->nodes[step->sources[i]];
        if (source->kind == NODE_WEIGHT && source->device != step->device) {
            return true;
        }
    }
    return false;
}

/* `value` as `device` can read it: itself, a copy made earlier, or a new one. */
static brt_value bring(brt_dag *graph, brt_value value, int device, int due) {
    if (graph->nodes[graph->nodes[value].base].device == device) {
        return value;
    }
    brt_value last = value;
    while (graph->nodes[last].next_copy) {
        last = graph->nodes[last].next_copy;
        if (graph->nodes[last].device == device) {
            return last;
        }
    }
    brt_value copy = BRT_NODE(graph, NODE_COPY, graph->nodes[value].bytes, value);
    graph->nodes[last].next_copy = copy;
    graph->nodes[copy].device = (int8_t)device;
    graph->nodes[copy].due = due;
    return copy;
}

/* Steps run in stretches on one device, and a stretch's copies are all made before it starts. A
 * new one also starts at each distant weight, so that the last one's memory can be used again. */
static void add_copies(brt_dag *graph) {
    int device = BRT_NO_DEVICE;
    int start = 0;
    int nodes_at_start = graph->count;
    for (int i = 0; i < graph->step_count; i++) {
        brt_value value = graph->steps[i];
        const brt_node *step = &graph->nodes[value];
        if (step->kind == NODE_INPUT) {
            continue;
        }
        if (step->device != device ||
            (graph->count > nodes_at_start && needs_distant_weights(graph, step))) {
            device = (int)step->device;
            start = i;
            nodes_at_start = graph->count;
        }
        for (int j = 0; j < BRT_MOST_SOURCES && graph->nodes[value].sources[j]; j++) {
            brt_value near = bring(graph, graph->nodes[value].sources[j], device, start);
            graph->nodes[value].sources[j] = near;
        }
    }
}

void brt_dag_schedule(brt_dag *graph, int gpus) {
    for (int i = 0; i < graph->step_count; i++) {
        brt_node *step = &graph->nodes[graph->steps[i]];
        step->device = (int8_t)tied_device(graph, step, gpus);
    }
    spread(graph, 1, gpus);
    spread(graph, -1, gpus);
    spread(graph, 1, BRT_NO_DEVICE);
    spread(graph, -1, BRT_NO_DEVICE);
    add_copies(graph);
}
