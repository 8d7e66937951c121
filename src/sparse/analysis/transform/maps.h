/* The change of variables as sparse products, which run wherever the factor is. */
#ifndef BERTH_SPARSE_PIVOTING_MAPS_H
#define BERTH_SPARSE_PIVOTING_MAPS_H

#include "sparse/analysis/transform/pivots.h"

/* A linear map in a machine's memory. It must not move. */
typedef struct {
    brt_row_sums sums;
    double *weights;
} brt_map;

static inline void brt_apply(brt_machine *machine, const brt_map *map, brt_vector from,
                             brt_vector to) {
    brt_multiply(machine, &map->sums, map->weights, from, to);
}

/* The pattern of M, or for LU of M + Mᵀ, with its values in its own order. The members of a pair
 * have one structure, even where they are not rotated. */
berth_status brt_pivoted_pattern(const brt_stored_matrix *matrix, const brt_pivots *pivots,
                                 brt_pattern *pattern, berth_error *error);

/* From the matrix's values to those that a back end factors. Here and below, a lack of memory is
 * left in the machine. */
void brt_plan_value_map(brt_machine *machine, const brt_stored_matrix *matrix,
                        const brt_pivots *pivots, const brt_pattern *pattern, const int32_t *order,
                        brt_map *map);

/* R and Rᵀ, or C and Cᵀ. */
void brt_plan_vector_maps(brt_machine *machine, const brt_pivots *pivots, bool of_rows,
                          brt_map *map, brt_map *transpose);

#endif
