/* From the vertices of a reduced graph back to the unknowns that they stand for. */
#ifndef BERTH_SPARSE_ORDER_EXPAND_H
#define BERTH_SPARSE_ORDER_EXPAND_H

#include "sparse/analysis/order/reduce.h"

/* Writes a vertex's unknowns, and returns their end. */
int32_t *brt_list_unknowns(const brt_reduction *reduction, int32_t v, int32_t *to);

/* Writes the vertices' unknowns at the start of the gap in the reduction's order, and returns how
 * many there are. */
int32_t brt_list_vertices(const brt_reduction *reduction, const int32_t *vertices, int32_t count,
                          int threads);

#endif
