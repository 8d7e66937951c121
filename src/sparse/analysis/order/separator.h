#ifndef BERTH_SPARSE_ORDER_SEPARATOR_H
#define BERTH_SPARSE_ORDER_SEPARATOR_H

#include "sparse/analysis/order/cut.h"

/* What to try on a connected graph: breadth-first levels, multilevel cuts, or both. */
typedef struct {
    bool levels;
    int multilevel;
} brt_tries;

/* Finds the best cut into the caller's `sides`, and leaves in `tries` only the kind that won. If
 * none parts the graph, a side is empty. `threads` does not change the result. */
bool brt_separate(const brt_graph *graph, brt_tries *tries, uint64_t seed, int threads,
                  brt_cut *cut);

#endif
