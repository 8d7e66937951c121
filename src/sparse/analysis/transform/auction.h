/* The start of a weighted matching, on all threads. */
#ifndef BERTH_SPARSE_TRANSFORM_AUCTION_H
#define BERTH_SPARSE_TRANSFORM_AUCTION_H

#include "sparse/analysis/transform/scaling.h"

/* Matches most rows, and gives the others -1. No scaled entry is then above one, and matched ones
 * are one or nearly so. Bidding leaves the scales further apart than they need be, so `plain`
 * receives the columns' scales from before it, or stays NULL if there was none. It fails only for
 * lack of memory or in a cancelled phase. */
bool brt_start_matching(brt_scaling *scaling, int32_t *row_of, int32_t *column_of, double **plain);

#endif
