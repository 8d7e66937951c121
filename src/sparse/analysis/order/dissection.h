#ifndef BERTH_SPARSE_ORDER_DISSECTION_H
#define BERTH_SPARSE_ORDER_DISSECTION_H

#include "sparse/matrix/graph.h"

/* Nested dissection, with `tries` multilevel cuts for the first separator and fewer below it. The
 * order is the same at any count of threads. */
bool brt_dissect(const brt_graph *graph, int tries, int threads, int32_t *order);

#endif
