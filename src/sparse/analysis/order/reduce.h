/* Reducing a graph to the part that is worth an ordering's effort. */
#ifndef BERTH_SPARSE_ORDER_REDUCE_H
#define BERTH_SPARSE_ORDER_REDUCE_H

#include "sparse/matrix/graph.h"

typedef struct {
    brt_graph reduced;
    int32_t eliminated;
    int32_t *order;       /* the unknowns that go first, a gap for the rest, and the dense rows */
    int32_t *unknowns;    /* the first unknown of each vertex of the reduced graph */
    int32_t *next_merged; /* each unknown's next in its vertex, or -1; NULL if none has any */
} brt_reduction;

/* Sets dense rows aside, eliminates independent sets of rows of low degree, and merges
 * indistinguishable variables. Each set adds one column to the tree's height. With `shallow` the
 * sets are larger, and halve chains at the price of some fill. `goes_first` is NULL, or marks the
 * first set. The reduction may be freed after a failure. */
bool brt_reduce_graph(const brt_graph *graph, const bool *goes_first, bool shallow, int threads,
                      brt_reduction *reduction);

/* Fills the gap in the reduction's order. */
void brt_expand_order(brt_reduction *reduction, const int32_t *reduced_order);

void brt_reduction_free(brt_reduction *reduction);

#endif
