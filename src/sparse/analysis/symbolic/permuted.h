/* A pattern's entries in the numbers of the factor's columns.
 *
 * In a matrix that is numbered at random, each step with an entry misses the cache. So a batch of
 * entries takes each step together. */
#ifndef BERTH_SPARSE_SYMBOLIC_PERMUTED_H
#define BERTH_SPARSE_SYMBOLIC_PERMUTED_H

#include "sparse/matrix/pattern.h"

enum { BRT_PERMUTED_BATCH = 128 };

typedef struct {
    const brt_pattern *pattern;
    const int32_t *column_of;
    int32_t unknown;
    int32_t end; /* of the entries to come */

    int32_t first; /* the batch's first entry */
    int count;
    int32_t rows[BRT_PERMUTED_BATCH]; /* in the lower triangle */
    int32_t columns[BRT_PERMUTED_BATCH];
    bool is_mirrored[BRT_PERMUTED_BATCH]; /* to get there */
} brt_permuted;

/* Of the pattern's columns from `first` to `end`. */
static inline void brt_start_permuted(const brt_pattern *pattern, const int32_t *column_of,
                                      int32_t first, int32_t end, brt_permuted *batch) {
    batch->pattern = pattern;
    batch->column_of = column_of;
    batch->unknown = first;
    batch->end = pattern->colptr[end];
    batch->first = pattern->colptr[first];
    batch->count = 0;
}

static inline bool brt_next_permuted(brt_permuted *batch) {
    const brt_pattern pattern = *batch->pattern;
    const int32_t *column_of = batch->column_of;
    const int32_t first = batch->first += batch->count;
    const int count = batch->count = (int)brt_min(batch->end - first, BRT_PERMUTED_BATCH);
    int32_t unknown = batch->unknown;
    for (int k = 0; k < count; k++) {
        batch->rows[k] = column_of[pattern.rows[first + k]];
    }
    for (int k = 0; k < count; k++) {
        unknown += first + k == pattern.colptr[unknown + 1];
        batch->columns[k] = column_of[unknown];
    }
    for (int k = 0; k < count; k++) {
        const int32_t own = batch->columns[k];
        const int32_t other = batch->rows[k];
        batch->rows[k] = other < own ? own : other;
        batch->columns[k] = other < own ? other : own;
        batch->is_mirrored[k] = other < own;
    }
    batch->unknown = unknown;
    return count > 0;
}

#endif
