/* Breadth-first levels. Each one separates those before it from those after. */
#ifndef BERTH_SPARSE_ORDER_LEVELS_H
#define BERTH_SPARSE_ORDER_LEVELS_H

#include "sparse/analysis/order/cut.h"

/* `queue` and `visits` have room for n + 1 vertices. */

/* Returns a vertex far from `root` if the graph is connected. Otherwise shares the components
 * between the sides, with no separator, and returns -1. */
int32_t brt_cut_components(const brt_graph *graph, int32_t root, int32_t *queue, brt_cut *cut);

/* Cuts a connected graph at its best level from `root`. Returns a vertex of the last level. */
int32_t brt_cut_at_level(const brt_graph *graph, int32_t root, int32_t *queue, brt_cut *cut);

/* Lists every vertex, a component at a time, and says whether the graph is connected. `marks` is
 * work space for a byte each. */
bool brt_visit_breadth_first(const brt_graph *graph, uint8_t *marks, int32_t *visits);

#endif
