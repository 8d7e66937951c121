/* An undirected graph whose vertices stand for one unknown or more. */
#ifndef BERTH_SPARSE_ORDER_GRAPH_H
#define BERTH_SPARSE_ORDER_GRAPH_H

#include "sparse/matrix/pattern.h"

#include <stdbool.h>

/* Each edge is listed at both its ends, once, in no particular order. There are no loops. */
typedef struct {
    int32_t n;
    int64_t *starts; /* n + 1 */
    int32_t *neighbours;
    int32_t *weights; /* how many unknowns each vertex stands for */
} brt_graph;

/* Like every function of the orderings that returns a bool, these fail only for lack of memory.
 * The graph may be freed either way. */
bool brt_graph_allocate(int32_t n, int64_t ends, brt_graph *graph);
bool brt_graph_of_pattern(const brt_pattern *pattern, int threads, brt_graph *graph);
void brt_graph_free(brt_graph *graph);

static inline int64_t brt_graph_ends(const brt_graph *graph) {
    return graph->starts[graph->n];
}

static inline int32_t brt_degree(const brt_graph *graph, int32_t vertex) {
    return (int32_t)(graph->starts[vertex + 1] - graph->starts[vertex]);
}

/* How many of `threads` are worth waking for a pass over so many items. */
static inline int brt_threads_for(int64_t items, int threads) {
    int64_t useful = 1 + items / 32768;
    return useful < threads ? (int)useful : threads;
}

static inline int32_t brt_share_start(int32_t n, int share, int shares) {
    return (int32_t)((int64_t)n * share / shares);
}

/* A hash of a number, which also serves as a random number that no thread's timing can change. */
static inline uint64_t brt_scramble(uint64_t x) {
    x = (x + 1) * UINT64_C(0x9E3779B97F4A7C15);
    x = (x ^ x >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return x ^ x >> 32;
}

#endif
