#ifndef BERTH_SPARSE_ORDER_SEPARATOR_H
#define BERTH_SPARSE_ORDER_SEPARATOR_H

#include "sparse/order/cut.h"

/* The best cut of several tries, into the caller's `sides`. Its cost is infinite if none parts the
 * graph. Shares its work as OpenMP tasks; `threads` does not change the result. */
bool brt_separate(const brt_graph *graph, int tries, uint64_t seed, int threads, brt_cut *cut);

#endif
