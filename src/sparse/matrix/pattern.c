#include "sparse/matrix/pattern.h"

#include "base/memory.h"
#include "os/pool.h"
#include "sparse/matrix/counting_sort.h"

enum { ROWS_PER_TASK = 512 };

typedef struct {
    brt_csr from;
    brt_csr to;
    bool links;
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
    transposition t = {{.rowptr = triangle->colptr, .columns = triangle->rows}, *rows, false};
    return brt_counting_sort((brt_sorting){n, triangle->colptr, n, mirror_columns, &t}, threads,
                             rows->rowptr);
}

typedef struct {
    brt_csr left;
    brt_pattern triangle;
    brt_csr rows;
} joining;

static void join_halves(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const joining j = *(joining *)context;
    int32_t at = j.left.rowptr[first] - (int32_t)first + j.triangle.colptr[first];
    for (int64_t i = first; i < end; i++) {
        for (int32_t k = j.left.rowptr[i], stop = j.left.rowptr[i + 1] - 1; k < stop; k++, at++) {
            j.rows.columns[at] = j.left.columns[k];
            j.rows.value_index[at] = j.left.value_index[k];
        }
        for (int32_t e = j.triangle.colptr[i], stop = j.triangle.colptr[i + 1]; e < stop;
             e++, at++) {
            j.rows.columns[at] = j.triangle.rows[e];
            j.rows.value_index[at] = e;
        }
        j.rows.rowptr[i + 1] = at;
    }
}

bool brt_join_halves(const brt_csr *left, const brt_pattern *triangle, int threads, brt_csr *rows) {
    const int32_t n = triangle->n;
    if (!brt_csr_allocate(n, 2 * (triangle->entries - n) + n, true, rows)) {
        return false;
    }
    rows->rowptr[0] = 0;
    brt_parallel_for(brt_threads_for(rows->entries, threads), n, ROWS_PER_TASK, join_halves,
                     &(joining){*left, *triangle, *rows});
    return true;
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
            if (stores && t.links) {
                t.from.value_index[k] = at;
            }
        }
    }
}

static bool transpose_square(const brt_csr *square, bool links, int threads, brt_csr *transpose) {
    const int32_t n = square->n;
    return brt_csr_allocate(n, square->entries, true, transpose) &&
           brt_counting_sort((brt_sorting){n, square->rowptr, n, transpose_rows,
                                           &(transposition){*square, *transpose, links}},
                             threads, transpose->rowptr);
}

bool brt_transpose(const brt_csr *square, int threads, brt_csr *transpose) {
    return transpose_square(square, false, threads, transpose);
}

bool brt_transpose_and_link(brt_csr *square, int threads, brt_csr *transpose) {
    return transpose_square(square, true, threads, transpose);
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
