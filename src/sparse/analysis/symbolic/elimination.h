/* What eliminating a pattern in some order costs. "Column j" is the j-th pivot. */
#ifndef BERTH_SPARSE_SYMBOLIC_ELIMINATION_H
#define BERTH_SPARSE_SYMBOLIC_ELIMINATION_H

#include "sparse/matrix/graph.h"

typedef struct {
    int32_t n;
    int32_t *order;  /* the unknown of each column; a postorder of the tree */
    int32_t *parent; /* each column's parent in the elimination tree, or -1 */
    int32_t *counts; /* the entries of each column of L, with its diagonal */
    int64_t entries; /* the sum of the counts */
    double flops;    /* the sum of their squares */
    int32_t height;  /* the most columns on a path from a leaf to a root */
} brt_symbolic;

/* `order` is a permutation. The result's order has the same fill. */
berth_status brt_eliminate(const brt_pattern *pattern, const int32_t *order, int threads,
                           brt_symbolic *elimination, berth_error *error);

/* The same for the pattern's graph. */
bool brt_eliminate_graph(const brt_graph *graph, const int32_t *order, brt_symbolic *elimination);

void brt_symbolic_free(brt_symbolic *elimination);

#endif
