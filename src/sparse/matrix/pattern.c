#include "sparse/matrix/pattern.h"

#include "base/memory.h"
#include "sparse/matrix/counting_sort.h"

typedef struct {
    brt_csr from;
    brt_csr to;
} transposition;

static void mirror_columns(void *context, int32_t first, int32_t end, int32_t *cursors,
                           bool stores) {
    const transposition t = *(transposition *)context;
    const int32_t *rows = t.from.columns;
    for (int32_t j = first; j < end; j++) {
        const int32_t diagonal = t.from.rowptr[j];
        const int32_t stop = t.from.rowptr[j + 1];
        const int32_t shift = cursors[j] - diagonal;
        cursors[j] = shift + stop;
        for (int32_t e = diagonal; stores && e < stop; e++) {
            t.to.columns[shift + e] = rows[e];
            if (t.to.value_index) {
                t.to.value_index[shift + e] = e;
            }
        }
        for (int32_t e = diagonal + 1; e < stop; e++) {
            const int32_t at = cursors[rows[e]]++;
            if (stores) {
                t.to.columns[at] = j;
            }
            if (stores && t.to.value_index) {
                t.to.value_index[at] = e;
            }
        }
    }
}

bool brt_csr_allocate(int32_t n, int32_t entries, bool has_values, brt_csr *rows) {
    *rows = (brt_csr){n, entries, BRT_NEW(int32_t, (int64_t)n + 1), BRT_NEW(int32_t, entries),
                      has_values ? BRT_NEW(int32_t, entries) : NULL};
    return rows->rowptr && rows->columns && (rows->value_index || !has_values);
}

bool brt_whole_rows(const brt_pattern *triangle, bool has_values, int threads, brt_csr *rows) {
    const int32_t n = triangle->n;
    if (!brt_csr_allocate(n, 2 * (triangle->entries - n) + n, has_values, rows)) {
        return false;
    }
    transposition t = {{.rowptr = triangle->colptr, .columns = triangle->rows}, *rows};
    return brt_counting_sort((brt_sorting){n, triangle->colptr, n, mirror_columns, &t}, threads,
                             rows->rowptr);
}

static void transpose_rows(void *context, int32_t first, int32_t end, int32_t *cursors,
                           bool stores) {
    const transposition t = *(transposition *)context;
    for (int32_t row = first; row < end; row++) {
        for (int32_t k = t.from.rowptr[row], stop = t.from.rowptr[row + 1]; k < stop; k++) {
            const int32_t at = cursors[t.from.columns[k]]++;
            if (stores) {
                t.to.columns[at] = row;
                t.to.value_index[at] = brt_value_index(&t.from, k);
            }
        }
    }
}

bool brt_transpose(const brt_csr *square, int threads, brt_csr *transpose) {
    const int32_t n = square->n;
    return brt_csr_allocate(n, square->entries, true, transpose) &&
           brt_counting_sort((brt_sorting){n, square->rowptr, n, transpose_rows,
                                           &(transposition){*square, *transpose}},
                             threads, transpose->rowptr);
}

int32_t brt_even_start(const int32_t *offsets, int32_t lines, int chunk, int chunks) {
    return !offsets || chunk == 0 || chunk == chunks
               ? brt_chunk_start(lines, chunk, chunks)
               : brt_line_of(offsets, lines, brt_chunk_start(offsets[lines], chunk, chunks));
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
    brt_free(pattern->colptr);
    brt_free(pattern->rows);
    *pattern = (brt_pattern){0};
}

void brt_csr_free(brt_csr *csr) {
    brt_free(csr->rowptr);
    brt_free(csr->columns);
    brt_free(csr->value_index);
    *csr = (brt_csr){0};
}
