/* The entries in each column of L. */
#ifndef BERTH_SPARSE_SYMBOLIC_COUNTS_H
#define BERTH_SPARSE_SYMBOLIC_COUNTS_H

#include "sparse/analysis/symbolic/elimination.h"

/* A graph whose vertices are numbered as they are eliminated. Vertex v has its earlier neighbours
 * from starts[2 v], and its later ones from starts[2 v + 1]. */
typedef struct {
    int32_t *starts;
    int32_t *neighbours;
    bool *repeats;   /* whether its earlier neighbours are just v - 1 and those of v - 1 */
    int32_t *depths; /* in the elimination tree, from 0 at a root */
} brt_pivot_graph;

/* The tree has its parents and its height. Its order holds each column's vertex, and its counts the
 * first column of each subtree. This gives it the counts, the entries and the flops. The two arrays
 * are work space for n numbers. */
bool brt_count_columns(const brt_pivot_graph *graph, int32_t *ancestors, int32_t *changes,
                       int threads, brt_symbolic *tree);

#endif
