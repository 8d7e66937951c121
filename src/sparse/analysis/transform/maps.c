/* The change of variables as maps that a device applies. */
#include "sparse/analysis/transform/transform.h"

#include "base/memory.h"

#include <string.h>

/* Two scales that meet only in a zero may have no finite product. */
#define LARGEST_WEIGHT 0x1p1020

static bool allocate_map(int64_t count, bool permutes, brt_map *map) {
    *map = (brt_map){count, permutes ? BRT_NEW(int32_t, count) : NULL, BRT_NEW(double, count)};
    return map->weights && (map->sources || !permutes);
}

static int32_t entry_at(const brt_pattern *pattern, int32_t row, int32_t column) {
    int32_t first = pattern->colptr[column];
    for (int32_t count = pattern->colptr[column + 1] - first; count > 1; count -= count / 2) {
        first += pattern->rows[first + count / 2] <= row ? count / 2 : 0;
    }
    return first;
}

static double weight_of(const brt_transform *transform, int32_t row, int32_t column) {
    const double scale = transform->row_scales[row] * transform->column_scales[column];
    return scale < LARGEST_WEIGHT ? scale : LARGEST_WEIGHT;
}

static void map_symmetric(const brt_matrix *a, const brt_transform *transform) {
    for (int32_t u = 0; u < a->n; u++) {
        for (int32_t k = a->rows.rowptr[u]; k < a->rows.rowptr[u + 1]; k++) {
            transform->values.weights[brt_value_index(&a->rows, k)] =
                weight_of(transform, u, a->rows.columns[k]);
        }
        transform->left[0].weights[u] = transform->row_scales[u];
        transform->right[0].weights[u] = transform->column_scales[u];
    }
}

/* The cores' values are the lower triangle in the pivot order, and then the upper one. */
static void place_cores(const brt_transform *transform, const int32_t *order, int32_t *order_of) {
    const brt_csr *core = &transform->split.core;
    for (int32_t k = 0; k < core->n; k++) {
        order_of[order[k]] = k;
    }
    for (int32_t p = 0; p < core->n; p++) {
        for (int32_t k = core->rowptr[p]; k < core->rowptr[p + 1]; k++) {
            const int32_t q = core->columns[k];
            const uint32_t entry = entry_at(&transform->pattern, p > q ? p : q, p > q ? q : p);
            core->value_index[k] =
                (int32_t)(entry + (order_of[p] < order_of[q] ? transform->pattern.entries : 0));
        }
    }
}

/* An entry of the cores is listed as itself, and one of the sums as its complement. */
static void list_row(const brt_split *split, int32_t p, int32_t *entry_of) {
    const brt_csr *core = &split->core;
    const int32_t i = p - split->simplicial;
    for (int64_t line = p; line < split->sums.n; line += split->n) {
        for (int32_t k = split->sums.rowptr[line]; k < split->sums.rowptr[line + 1]; k++) {
            entry_of[split->sums.columns[k]] = ~k;
        }
    }
    for (int32_t k = i < 0 ? 0 : core->rowptr[i]; i >= 0 && k < core->rowptr[i + 1]; k++) {
        entry_of[split->simplicial + core->columns[k]] = k;
    }
}

static void map_row(const brt_matrix *a, const brt_transform *transform, int32_t p,
                    const int32_t *entry_of) {
    const brt_split *split = &transform->split;
    const brt_split_layout at = brt_lay_out_split(split, &transform->pattern);
    const brt_map map = transform->values;
    const int32_t row = transform->row_of[split->unknowns[p]];
    for (int32_t k = a->rows.rowptr[row]; k < a->rows.rowptr[row + 1]; k++) {
        if (!brt_enters_transform(a, k)) {
            continue;
        }
        const int32_t q = split->positions[a->rows.columns[k]];
        const int64_t place = q == p && p < split->simplicial ? at.pivots + p
                              : entry_of[q] < 0               ? at.sums + ~entry_of[q]
                                                : brt_core_place(&split->core, entry_of[q]);
        const int64_t twin = place + (q == p && p >= split->simplicial ? at.upper : 0);
        map.sources[place] = map.sources[twin] = brt_value_index(&a->rows, k);
        map.weights[place] = map.weights[twin] = weight_of(transform, row, a->rows.columns[k]);
    }
}

static void map_unsymmetric(const brt_matrix *a, const int32_t *order,
                            const brt_transform *transform) {
    const brt_split *split = &transform->split;
    const brt_map *map = &transform->values;
    int32_t *work = transform->right[1].sources; /* which is made afterwards */
    memset(map->sources, -1, (size_t)map->count * sizeof *map->sources);
    memset(map->weights, 0, (size_t)map->count * sizeof *map->weights);
    place_cores(transform, order, work);
    for (int32_t p = 0; p < a->n; p++) {
        list_row(split, p, work);
        map_row(a, transform, p, work);
    }
    for (int32_t p = 0; p < a->n; p++) {
        const int32_t column = split->unknowns[p];
        const int32_t row = transform->left[0].sources[p] = transform->row_of[column];
        transform->right[1].sources[row] = p;
        transform->left[0].weights[p] = transform->right[1].weights[row] =
            transform->row_scales[row];
        transform->left[1].weights[p] = transform->right[0].weights[column] =
            transform->column_scales[column];
        if (!brt_is_one_core(split)) {
            transform->left[1].sources[p] = column;
            transform->right[0].sources[column] = p;
        }
    }
}

void brt_fill_maps(const brt_matrix *matrix, const int32_t *order, const brt_transform *transform) {
    if (matrix->is_symmetric) {
        map_symmetric(matrix, transform);
    } else {
        map_unsymmetric(matrix, order, transform);
    }
}

bool brt_allocate_maps(const brt_matrix *matrix, brt_transform *transform) {
    const bool is_lu = !matrix->is_symmetric;
    const bool moves_columns = !brt_is_one_core(&transform->split);
    const int64_t values =
        is_lu ? brt_lay_out_split(&transform->split, &transform->pattern).end : matrix->entries;
    bool done = allocate_map(values, is_lu, &transform->values);
    for (int side = 0; side <= is_lu; side++) {
        done = done &&
               allocate_map(matrix->n, side ? moves_columns : is_lu, &transform->left[side]) &&
               allocate_map(matrix->n, side || moves_columns, &transform->right[side]);
    }
    return done;
}

static int64_t map_bytes(const brt_map *map) {
    return map->count * (int64_t)(sizeof(double) + (map->sources ? sizeof(int32_t) : 0));
}

int64_t brt_transform_bytes(const brt_transform *transform) {
    return transform->n * (int64_t)(3 * sizeof(double) + 3 * sizeof(int32_t)) +
           transform->pattern.entries * (int64_t)sizeof(int32_t) + map_bytes(&transform->values) +
           brt_split_bytes(&transform->split) +
           2 * (map_bytes(&transform->left[0]) + map_bytes(&transform->left[1]));
}
