#include "sparse/matrix/pattern.h"

#include "base/memory.h"

static bool start_counting(int32_t n, int32_t entries, brt_csr *csr) {
    *csr = (brt_csr){n, entries, BRT_NEW_ZEROED(int32_t, (int64_t)n + 1), BRT_NEW(int32_t, entries),
                     BRT_NEW(int32_t, entries)};
    return csr->rowptr && csr->columns && csr->value_index;
}

/* Turns each row's count, in rowptr[row + 1], into its start. Filling the row moves that on to its
 * end. */
static void start_filling(brt_csr *csr) {
    for (int32_t row = 0, start = 0; row < csr->n; row++) {
        const int32_t count = csr->rowptr[row + 1];
        csr->rowptr[row + 1] = start;
        start += count;
    }
}

static inline void append(brt_csr csr, int32_t row, int32_t column, int32_t value_index) {
    const int32_t at = csr.rowptr[row + 1]++;
    csr.columns[at] = column;
    csr.value_index[at] = value_index;
}

bool brt_whole_rows(const brt_pattern *triangle, brt_csr *rows) {
    const brt_pattern t = *triangle;
    if (!start_counting(t.n, t.entries - t.n + t.entries, rows)) {
        return false;
    }
    for (int32_t e = 0; e < t.entries; e++) {
        rows->rowptr[t.rows[e] + 1]++;
    }
    for (int32_t j = 0; j < t.n; j++) {
        rows->rowptr[j + 1] += t.starts[j + 1] - t.starts[j] - 1;
    }
    start_filling(rows);
    const brt_csr whole = *rows;
    for (int32_t j = 0; j < t.n; j++) {
        const int32_t first = t.starts[j];
        const int32_t end = t.starts[j + 1];
        const int32_t shift = whole.rowptr[j + 1] - first;
        whole.rowptr[j + 1] = end + shift;
        whole.columns[first + shift] = j;
        whole.value_index[first + shift] = first;
        for (int32_t e = first + 1; e < end; e++) {
            whole.columns[e + shift] = t.rows[e];
            whole.value_index[e + shift] = e;
            append(whole, t.rows[e], j, e);
        }
    }
    return true;
}

bool brt_transpose(const brt_csr *square, brt_csr *transpose) {
    if (!start_counting(square->n, square->entries, transpose)) {
        return false;
    }
    for (int32_t k = 0; k < square->entries; k++) {
        transpose->rowptr[square->columns[k] + 1]++;
    }
    start_filling(transpose);
    for (int32_t row = 0; row < square->n; row++) {
        for (int32_t k = square->rowptr[row]; k < square->rowptr[row + 1]; k++) {
            append(*transpose, square->columns[k], row, brt_value_index(square, k));
        }
    }
    return true;
}

int32_t brt_line_of(const int32_t *offsets, int32_t lines, int32_t entry) {
    int32_t first = 0;
    for (int32_t end = lines; end - first > 1;) {
        const int32_t middle = first + (end - first) / 2;
        *(offsets[middle] <= entry ? &first : &end) = middle;
    }
    return first;
}

void brt_pattern_free(brt_pattern *pattern) {
    brt_free(pattern->starts);
    brt_free(pattern->rows);
    *pattern = (brt_pattern){0};
}

void brt_csr_free(brt_csr *csr) {
    brt_free(csr->rowptr);
    brt_free(csr->columns);
    brt_free(csr->value_index);
    *csr = (brt_csr){0};
}
