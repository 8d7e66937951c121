/* The graph of some of a level's vertices. */
#ifndef BERTH_SPARSE_ORDER_SUBGRAPH_H
#define BERTH_SPARSE_ORDER_SUBGRAPH_H

#include "sparse/analysis/order/coarsen.h"

/* The members become the vertices, in their order. It also takes its share of each coarser level
 * that has more than `coarsest` vertices of them. Such a level may keep an edge that only other
 * vertices gave it, so its separators still separate. Free the result after a failure too. */
bool brt_take_subgraph(const brt_level *whole, const int32_t *members, int32_t count,
                       int32_t coarsest, int threads, brt_level **part);

#endif
