/* The rows under each supernode. */
#ifndef BERTH_SPARSE_SYMBOLIC_ROWS_H
#define BERTH_SPARSE_SYMBOLIC_ROWS_H

#include "sparse/analysis/symbolic/supernodes.h"

/* The supernodes have all but their rows. For blocks of pivots the row starts may leave too much
 * room, which this takes back. `supernode_of` is by column, and -1 for one whose entries
 * may be passed over. */
bool brt_find_rows(const brt_pattern *pattern, const int32_t *supernode_of, int threads,
                   brt_supernodes *supernodes);

#endif
