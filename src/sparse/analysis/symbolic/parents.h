/* The elimination tree of a graph that is numbered in the pivots' order. */
#ifndef BERTH_SPARSE_SYMBOLIC_PARENTS_H
#define BERTH_SPARSE_SYMBOLIC_PARENTS_H

#include "sparse/analysis/symbolic/counts.h"

/* Each is by position in the order. */
typedef struct {
    int32_t *ancestors; /* work space */
    int32_t *sizes;     /* of the subtrees */
    int32_t *parents;   /* or -1 */
} brt_forest;

bool brt_find_parents(const brt_pivot_graph *graph, int32_t n, int threads, brt_forest forest);

#endif
