#ifndef BERTH_SPARSE_ORDER_COMPONENTS_H
#define BERTH_SPARSE_ORDER_COMPONENTS_H

#include "sparse/matrix/pattern.h"

/* Numbers the diagonal blocks of the finest block lower triangular form that a symmetric
 * permutation gives. Returns their count, or -1 after a failure. */
int32_t brt_find_components(const brt_csr *rows, int32_t *block_of);

#endif
