/* Finding vertices that an ordering need not tell apart. */
#ifndef BERTH_SPARSE_ORDER_TWINS_H
#define BERTH_SPARSE_ORDER_TWINS_H

#include "sparse/matrix/graph.h"

/* Gives each vertex an earlier one with the same neighbours, or itself. Returns how many have an
 * earlier one, or -1 for a failure. It returns 0 at once if a sample shows fewer than `least`. */
int32_t brt_find_twins(const brt_graph *graph, int32_t least, int threads, int32_t *twins);

#endif
