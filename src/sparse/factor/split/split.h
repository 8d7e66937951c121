/* LU of a split matrix: its simplicial pivots, and a complete factor for the cores of each stage.
 */
#ifndef BERTH_SPARSE_FACTOR_SPLIT_H
#define BERTH_SPARSE_FACTOR_SPLIT_H

#include "sparse/factor/factor.h"

/* It overwrites M's values. With threshold pivoting there is one stage at most, and the pivots'
 * records are its core's. */
extern const brt_factor_ops brt_split_factor_ops;

/* Sets the flag of each column of A whose simplicial pivot is tiny, or small beside its row of U,
 * and counts those. With `only_failed` the limits are those of threshold pivoting. */
berth_status brt_mark_weak_pivots(void *self, bool only_failed, bool *is_weak, int32_t *count,
                                  berth_error *error);

/* The predicted time of all but the cores. */
brt_phase_ms brt_split_ms(const brt_split *split, bool on_gpu);

#endif
