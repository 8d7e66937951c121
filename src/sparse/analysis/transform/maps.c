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

/* LU's values are the lower triangle in the pivot order, and then the upper one. */
static void place_entry(const brt_transform *transform, const int32_t *order_of, int32_t p,
                        int32_t q, int32_t index, double weight) {
    const brt_map *map = &transform->values;
    const int64_t entry = entry_at(&transform->pattern, p > q ? p : q, p > q ? q : p);
    for (int side = 0; side < 2; side++) {
        if (side ? order_of[p] <= order_of[q] : order_of[p] >= order_of[q]) {
            map->sources[entry + side * (int64_t)transform->pattern.entries] = index;
            map->weights[entry + side * (int64_t)transform->pattern.entries] = weight;
        }
    }
}

static void map_values(const brt_matrix *a, const int32_t *order, const brt_transform *transform) {
    const brt_map *map = &transform->values;
    int32_t *order_of = transform->right[1].sources; /* which is made afterwards */
    if (!a->is_symmetric) {
        memset(map->sources, -1, (size_t)map->count * sizeof *map->sources);
        memset(map->weights, 0, (size_t)map->count * sizeof *map->weights);
        for (int32_t k = 0; k < a->n; k++) {
            order_of[order[k]] = k;
        }
    }
    for (int32_t p = 0; p < a->n; p++) {
        const int32_t row = transform->row_of[p];
        for (int32_t k = a->rows.rowptr[row]; k < a->rows.rowptr[row + 1]; k++) {
            const int32_t q = a->rows.columns[k];
            const double scale = transform->row_scales[row] * transform->column_scales[q];
            const double weight = scale < LARGEST_WEIGHT ? scale : LARGEST_WEIGHT;
            if (a->is_symmetric) {
                map->weights[brt_value_index(&a->rows, k)] = weight;
            } else if (brt_enters_transform(a, k)) {
                place_entry(transform, order_of, p, q, brt_value_index(&a->rows, k), weight);
            }
        }
    }
}

void brt_fill_maps(const brt_matrix *matrix, const int32_t *order, const brt_transform *transform) {
    map_values(matrix, order, transform);
    for (int32_t u = 0; u < matrix->n; u++) {
        const int32_t row = transform->row_of[u];
        transform->left[0].weights[u] = transform->row_scales[row];
        transform->right[0].weights[u] = transform->column_scales[u];
        if (!matrix->is_symmetric) {
            transform->left[0].sources[u] = row;
            transform->left[1].weights[u] = transform->column_scales[u];
            transform->right[1].sources[row] = u;
            transform->right[1].weights[row] = transform->row_scales[row];
        }
    }
}

bool brt_allocate_maps(const brt_matrix *matrix, brt_transform *transform) {
    const bool is_lu = !matrix->is_symmetric;
    const int64_t values = is_lu ? 2 * (int64_t)transform->pattern.entries : matrix->entries;
    bool done = allocate_map(values, is_lu, &transform->values);
    for (int side = 0; side <= is_lu; side++) {
        done = done && allocate_map(matrix->n, is_lu && !side, &transform->left[side]) &&
               allocate_map(matrix->n, side, &transform->right[side]);
    }
    return done;
}

static int64_t map_bytes(const brt_map *map) {
    return map->count * (int64_t)(sizeof(double) + (map->sources ? sizeof(int32_t) : 0));
}

int64_t brt_transform_bytes(const brt_transform *transform) {
    return transform->n * (int64_t)(3 * sizeof(double) + 3 * sizeof(int32_t)) +
           transform->pattern.entries * (int64_t)sizeof(int32_t) + map_bytes(&transform->values) +
           2 * (map_bytes(&transform->left[0]) + map_bytes(&transform->left[1]));
}
