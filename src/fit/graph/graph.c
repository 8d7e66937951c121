#include "fit/graph/graph.h"

#include "base/memory.h"

enum { FIRST_ROOM = 4096 };

static bool grow(brt_dag *graph) {
    int room = graph->room ? 2 * graph->room : FIRST_ROOM;
    brt_node *nodes = brt_reallocate(graph->nodes, room, sizeof *nodes);
    graph->nodes = nodes ? nodes : graph->nodes;
    brt_value *steps = nodes ? brt_reallocate(graph->steps, room, sizeof *steps) : NULL;
    if (steps) {
        graph->steps = steps;
        graph->room = room;
    }
    graph->failed |= !steps;
    return steps;
}

bool brt_dag_start(brt_dag *graph) {
    if (!graph->room && !grow(graph)) {
        return false;
    }
    graph->nodes[0] = (brt_node){.visited = true};
    graph->count = 1;
    graph->step_count = 0;
    graph->is_narrow = false;
    return true;
}

void brt_dag_free(brt_dag *graph) {
    brt_free(graph->nodes);
    brt_free(graph->steps);
}

brt_value brt_dag_add(brt_dag *graph, brt_node_kind kind, int64_t bytes,
                      const brt_value sources[BRT_MOST_SOURCES]) {
    if (graph->failed || (graph->count == graph->room && !grow(graph))) {
        return 0;
    }
    brt_value value = graph->count++;
    brt_node *node = &graph->nodes[value];
    *node = (brt_node){.bytes = bytes,
                       .base = value,
                       .device = BRT_NO_DEVICE,
                       .kind = kind,
                       .is_narrow = graph->is_narrow,
                       .is_early = kind == NODE_INPUT};
    for (int i = 0, count = 0; i < BRT_MOST_SOURCES; i++) {
        if (sources[i]) {
            node->sources[count++] = sources[i];
        }
    }
    if (kind == NODE_VIEW || kind == NODE_COPY) {
        node->padding = graph->nodes[sources[0]].padding;
    }
    if (kind == NODE_VIEW) {
        node->base = graph->nodes[sources[0]].base;
    }
    return value;
}

brt_value brt_dag_resident(brt_dag *graph, brt_node_kind kind, int64_t bytes, int64_t padding,
                           int device) {
    brt_value value = BRT_NODE(graph, kind, bytes, 0);
    graph->nodes[value].padding = (int16_t)padding;
    graph->nodes[value].device = (int8_t)device;
    return value;
}

void brt_dag_run(brt_dag *graph, brt_value value) {
    brt_node *node = &graph->nodes[value];
    if (node->visited) {
        return;
    }
    node->visited = true;
    for (int i = 0; i < BRT_MOST_SOURCES && node->sources[i]; i++) {
        brt_dag_run(graph, node->sources[i]);
    }
    if (node->kind == NODE_INPUT || node->kind >= NODE_FRESH) {
        graph->steps[graph->step_count++] = value;
    }
}
