/* Listing the sums of a split whose unknowns are numbered. */
#ifndef BERTH_SPARSE_ORDER_SUMS_H
#define BERTH_SPARSE_ORDER_SUMS_H

#include "sparse/analysis/order/markowitz.h"
#include "sparse/analysis/symbolic/split.h"

/* `has_blocks` says whether there are several. False is a lack of memory. */
bool brt_list_sums(const brt_markowitz *m, bool has_blocks, int threads, brt_split *split);

/* `work` has room for each unknown. */
void brt_count_levels(brt_split *split, int32_t *work);

#endif
