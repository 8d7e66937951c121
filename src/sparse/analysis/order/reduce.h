/* Reducing a graph to the part that is worth an ordering's effort. */
#ifndef BERTH_SPARSE_ORDER_REDUCE_H
#define BERTH_SPARSE_ORDER_REDUCE_H

#include "sparse/matrix/graph.h"

typedef struct {
    const bool *goes_first;  /* NULL, or marks the first set to eliminate */
    const int32_t *partners; /* without that: NULL, or the unknown that each stays with, or -1 */
    bool shallow;            /* take larger sets, which halve chains at the price of some fill */
    int threads;
} brt_reduction_request;

typedef struct {
    brt_graph reduced;
    bool owns_graph; /* or it is the given one */
    int32_t eliminated;
    int32_t *order;       /* the unknowns that go first, a gap for the rest, and the dense rows */
    int32_t *unknowns;    /* the first unknown of each vertex of the reduced graph */
    int32_t *next_merged; /* each vertex's unknowns form a ring; NULL if none has several */
} brt_reduction;

/* Merges vertices with the same neighbours, sets dense rows aside, and eliminates independent sets
 * of low degree. Each set adds one column to the tree's height. The reduction may be freed after a
 * failure. */
bool brt_reduce_graph(const brt_graph *graph, const brt_reduction_request *request,
                      brt_reduction *reduction);

void brt_reduction_free(brt_reduction *reduction);

#endif
