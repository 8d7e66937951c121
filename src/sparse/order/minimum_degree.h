#ifndef BERTH_SPARSE_ORDER_MINIMUM_DEGREE_H
#define BERTH_SPARSE_ORDER_MINIMUM_DEGREE_H

#include "sparse/order/graph.h"

/* Orders the first `count` vertices. The others are a halo: they will be eliminated later, and
 * count only as neighbours. Edges between two of them may be left out. */
bool brt_minimum_degree(const brt_graph *graph, int32_t count, int32_t *order);

#endif
