/* An undirected graph whose vertices stand for one unknown or more. */
#ifndef BERTH_SPARSE_MATRIX_GRAPH_H
#define BERTH_SPARSE_MATRIX_GRAPH_H

#include "base/numbers.h"
#include "os/cancel.h"
#include "sparse/matrix/pattern.h"

#include <stdbool.h>

/* Each edge is listed once at each of its ends, in no particular order. There are no loops. Lists
 * may have gaps between them, so that threads can write them side by side. */
typedef struct {
    int32_t n;
    int64_t size;    /* the sum of the degrees */
    int64_t *rowptr; /* where each vertex's list starts */
    int32_t *degrees;
    int32_t *neighbours;
    int32_t *weights; /* how many unknowns each vertex stands for */
} brt_graph;

/* So many items past the end of any list may be read. */
enum { BRT_LIST_STEP = 8 };

/* NOLINTBEGIN(bugprone-macro-parentheses): `u` is a name that it declares. */
#define BRT_EACH_NEIGHBOUR(u, graph, vertex)                               \
    for (const int32_t *u = (graph)->neighbours + (graph)->rowptr[vertex], \
                       *u##_end = (u) + (graph)->degrees[vertex];          \
         (u) < u##_end; (u)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* So many lists take about as long to read as one takes to arrive from memory. */
enum { BRT_LISTS_AHEAD = 24 };

/* Starts to fetch the list of a vertex that is needed soon, and the place of a later one's. Unless
 * it is inlined first, GCC drops the call as having no effect. */
__attribute__((always_inline)) static inline void brt_prefetch_lists(const brt_graph *graph,
                                                                     int32_t soon, int32_t later) {
    __builtin_prefetch(&graph->rowptr[later]);
    __builtin_prefetch(&graph->degrees[later]);
    __builtin_prefetch(graph->neighbours + graph->rowptr[soon]);
    __builtin_prefetch(graph->neighbours + graph->rowptr[soon] + graph->degrees[soon]);
}

/* Like every function of the orderings that returns a bool, these fail only for lack of memory or
 * because the phase is cancelled. The graph may be freed either way. */
bool brt_graph_allocate(int32_t n, int64_t room, brt_graph *graph);
bool brt_graph_of_rows(const brt_csr *whole_rows, int threads, brt_graph *graph);
bool brt_graph_of_pattern(const brt_pattern *pattern, int threads, brt_graph *graph);
void brt_graph_free(brt_graph *graph);

int32_t brt_graph_weight(const brt_graph *graph);

/* A hash of a number, which also serves as a random number that no thread's timing can change. */
static inline uint64_t brt_scramble(uint64_t x) {
    x = (x + 1) * UINT64_C(0x9E3779B97F4A7C15);
    x = (x ^ x >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return x ^ x >> 32;
}

#endif
