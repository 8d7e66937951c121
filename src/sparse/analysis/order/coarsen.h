/* A graph with a chain of ever coarser ones. */
#ifndef BERTH_SPARSE_ORDER_COARSEN_H
#define BERTH_SPARSE_ORDER_COARSEN_H

#include "sparse/matrix/graph.h"

typedef struct brt_level {
    brt_graph graph;
    uint32_t *edge_weights; /* beside the neighbours; NULL means ones */
    int32_t *coarse_of;     /* for each vertex of the finer level, and never above it */
    struct brt_level *coarser;
} brt_level;

/* Vertices are matched side by side within blocks of so many. */
enum { BRT_MATCHING_BLOCK = 32768 };

/* Makes the levels below `fine`, until one has at most `coarsest` vertices or hardly shrinks. No
 * pair is heavier than `heaviest`. The result, which may be NULL, does not depend on `threads`.
 * Free it after a failure too. */
bool brt_coarsen(const brt_level *fine, int32_t coarsest, int32_t heaviest, uint64_t seed,
                 int threads, brt_level **coarser);

/* Frees a level and all that are coarser. */
void brt_levels_free(brt_level *level);

#endif
