/* Compressed indices, without values. */
#ifndef BERTH_SPARSE_MATRIX_PATTERN_H
#define BERTH_SPARSE_MATRIX_PATTERN_H

#include "base/numbers.h"

#include <stdbool.h>
#include <stdint.h>

/* A symmetric matrix's lower triangle by columns. Rows ascend, so a column starts with its
 * diagonal, which is always there. */
typedef struct {
    int32_t n;
    int32_t entries;
    int32_t *colptr; /* n + 1 */
    int32_t *rows;
} brt_pattern;

/* Rows, whose values may lie in another order. */
typedef struct {
    int32_t n;
    int32_t entries;
    int32_t *rowptr; /* n + 1 */
    int32_t *columns;
    int32_t *value_index; /* NULL where it is the entry's own number */
} brt_csr;

static inline int32_t brt_value_index(const brt_csr *csr, int32_t entry) {
    return csr->value_index ? csr->value_index[entry] : entry;
}

/* Both give ascending columns, and index the values of what they are made from. They fail only for
 * lack of memory or in a cancelled phase, and the result may be freed either way. */
bool brt_whole_rows(const brt_pattern *triangle, bool has_values, int threads, brt_csr *rows);
bool brt_transpose(const brt_csr *square, int threads, brt_csr *transpose);

/* The transpose takes over the value indices, and the square's become places in the transpose. */
bool brt_transpose_and_link(brt_csr *square, int threads, brt_csr *transpose);

/* The whole rows, where the triangle's own rows are at hand and linked to it. */
bool brt_join_halves(const brt_csr *left, const brt_pattern *triangle, int threads, brt_csr *rows);

/* The lower triangle of X + Xᵀ, from X's sorted columns and rows, which hold its whole diagonal.
 * `sources` receives the value index of each entry, and then of each one's mirror image;
 * SOURCE_ZERO stands for none. Returns the number of entries, or -1 for a lack of memory. It makes
 * nothing if twice that number is over BRT_MOST_ENTRIES. */
int64_t brt_fold(const brt_csr *columns, const brt_csr *rows, int threads, brt_pattern *triangle,
                 int32_t **sources);

/* The line of compressed rows or columns that holds an entry. */
int32_t brt_line_of(const int32_t *offsets, int32_t lines, int32_t entry);

enum { BRT_MOST_CHUNKS = 32 };

/* How many of `threads` are worth waking for a pass over so many items. */
static inline int brt_threads_for(int64_t items, int threads) {
    return (int)brt_min(1 + items / 12288, brt_min(threads, BRT_MOST_CHUNKS));
}

static inline int32_t brt_chunk_start(int32_t n, int chunk, int chunks) {
    return (int32_t)((int64_t)n * chunk / chunks);
}

/* The same for chunks with about as many entries, unless `offsets` is NULL. */
int32_t brt_even_start(const int32_t *offsets, int32_t lines, int chunk, int chunks);

bool brt_csr_allocate(int32_t n, int32_t entries, bool has_values, brt_csr *rows);
void brt_pattern_free(brt_pattern *pattern);
void brt_csr_free(brt_csr *csr);

#endif
