#ifndef BERTH_SPARSE_ORDER_DISSECTION_H
#define BERTH_SPARSE_ORDER_DISSECTION_H

#include "sparse/analysis/order/graph.h"
#include "sparse/progress.h"

/* Nested dissection, with `tries` multilevel cuts for the first separator and fewer below it. The
 * order is the same at any count of threads. */
berth_status brt_dissect(const brt_graph *graph, int tries, int threads,
                         const brt_progress *progress, int32_t *order, berth_error *error);

#endif
