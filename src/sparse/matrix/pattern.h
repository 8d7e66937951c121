/* Compressed indices, without values. */
#ifndef BERTH_SPARSE_MATRIX_PATTERN_H
#define BERTH_SPARSE_MATRIX_PATTERN_H

#include <stdbool.h>
#include <stdint.h>

/* A symmetric matrix's lower triangle by columns. Rows ascend, so a column starts with its
 * diagonal, which is always there. */
typedef struct {
    int32_t n;
    int32_t entries;
    int32_t *starts; /* n + 1 */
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
 * lack of memory, and the result may be freed either way. */
bool brt_whole_rows(const brt_pattern *triangle, brt_csr *rows);
bool brt_transpose(const brt_csr *square, brt_csr *transpose);

/* The line of compressed rows or columns that holds an entry. */
int32_t brt_line_of(const int32_t *offsets, int32_t lines, int32_t entry);

void brt_pattern_free(brt_pattern *pattern);
void brt_csr_free(brt_csr *csr);

#endif
