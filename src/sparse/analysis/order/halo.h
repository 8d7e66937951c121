/* Ordering the smallest parts of a dissection. */
#ifndef BERTH_SPARSE_ORDER_HALO_H
#define BERTH_SPARSE_ORDER_HALO_H

#include "sparse/matrix/graph.h"

/* Sorts the vertices into their order. Their other neighbours are eliminated later. */
bool brt_order_leaf(const brt_graph *whole, int32_t *vertices, int32_t count);

#endif
