/* An ordering kept in a file, for the next run on the same pattern. */
#ifndef BERTH_SPARSE_ORDER_SAVED_H
#define BERTH_SPARSE_ORDER_SAVED_H

#include "sparse/matrix/pattern.h"

#include <berth/berth.h>

/* Writes the file whole or not at all. Given back to brt_order, an elimination's order makes the
 * same elimination. */
berth_status brt_save_ordering(const char *path, const brt_pattern *pattern, const int32_t *order,
                               berth_error *error);

/* Fills the n places of `order` with a checked permutation from 0, or says why the file is unfit.
 */
berth_status brt_load_ordering(const char *path, const brt_pattern *pattern, int32_t *order,
                               berth_error *error);

#endif
