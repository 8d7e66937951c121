/* Halving a graph by merging pairs of neighbours. */
#ifndef BERTH_SPARSE_ORDER_COARSEN_H
#define BERTH_SPARSE_ORDER_COARSEN_H

#include "sparse/matrix/graph.h"

typedef struct {
    brt_graph graph;
    uint32_t
        *edge_weights;  /* beside the neighbours: how many edges each stands for; NULL for one */
    int32_t *coarse_of; /* for each vertex of the finer graph */
} brt_coarse_graph;

/* No pair weighs more than `heaviest`. The result may be freed after a failure. */
bool brt_coarsen(const brt_coarse_graph *fine, int32_t heaviest, uint64_t seed, int threads,
                 brt_coarse_graph *coarse);
void brt_coarse_graph_free(brt_coarse_graph *coarse);

#endif
