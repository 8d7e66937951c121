#include "device/graph.h"

#include "device/driver.h"

typedef struct {
    int phase;
    void *latest[BRT_LANES];
    void *before[BRT_LANES]; /* the ends of the phase before */
    size_t before_count;
} graph_ends;

static graph_ends next_phase(const graph_ends *ends, int phase) {
    graph_ends next = {.phase = phase};
    for (int lane = 0; lane < BRT_LANES; lane++) {
        if (ends->latest[lane]) {
            next.before[next.before_count++] = ends->latest[lane];
        }
    }
    return next;
}

int brt_fill_graph(brt_gpu *gpu, void *graph, const brt_sequence *sequence, brt_node_adder *add) {
    graph_ends ends = {0};
    int result = 0;
    for (int i = 0; i < sequence->launches.count && !result; i++) {
        const brt_launch *launch = (brt_launch *)sequence->launches.items + i;
        if (launch->phase != ends.phase) {
            ends = next_phase(&ends, launch->phase);
        }
        brt_launch chunk;
        for (int64_t done = 0; !result && brt_next_chunk(gpu, launch, &done, &chunk);) {
            void *previous = ends.latest[launch->lane];
            result = add(gpu, graph, &chunk, previous ? &previous : ends.before,
                         previous ? 1 : ends.before_count, &ends.latest[launch->lane]);
        }
    }
    return result;
}
