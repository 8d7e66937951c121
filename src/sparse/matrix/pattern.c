#include "sparse/matrix/pattern.h"

#include "base/memory.h"
#include "os/cancel.h"
#include "os/pool.h"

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
    if (csr.value_index) {
        csr.value_index[at] = value_index;
    }
}

/* Each thread takes a range of rows, and reads every column that may reach them. */
typedef struct {
    brt_pattern triangle;
    brt_csr whole;
    int skipped; /* of each column's first entries: the diagonal, or none */
} unfolding;

static void count_rows(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const unfolding u = *(unfolding *)context;
    const int32_t *starts = u.triangle.colptr;
    int32_t *counts = u.whole.rowptr + 1;
    for (int64_t j = first; j < end; j++) {
        counts[j] = starts[j + 1] - starts[j] - 1 - u.skipped;
    }
    for (int32_t e = 0, stop = starts[end]; e < stop && !brt_is_cancelled_at(e); e++) {
        const int32_t row = u.triangle.rows[e];
        if (row >= first && row < end) {
            counts[row]++;
        }
    }
}

static void fill_rows(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const unfolding u = *(unfolding *)context;
    const int32_t *rows = u.triangle.rows;
    for (int32_t j = 0; j < end && !brt_is_cancelled_at(j); j++) {
        const int32_t diagonal = u.triangle.colptr[j];
        const int32_t stop = u.triangle.colptr[j + 1];
        if (rows[stop - 1] < first) {
            continue;
        }
        for (int32_t e = diagonal + 1; e < stop && rows[e] < end; e++) {
            if (rows[e] >= first) {
                append(u.whole, rows[e], j, e);
            }
        }
        for (int32_t e = diagonal + u.skipped; j >= first && e < stop; e++) {
            append(u.whole, j, rows[e], e);
        }
    }
}

bool brt_whole_rows(const brt_pattern *triangle, bool is_graph, int threads, brt_csr *rows) {
    const int32_t n = triangle->n;
    const int32_t entries = 2 * (triangle->entries - n) + (is_graph ? 0 : n);
    *rows = (brt_csr){n, entries, BRT_NEW(int32_t, (int64_t)n + 1), BRT_NEW(int32_t, entries),
                      is_graph ? NULL : BRT_NEW(int32_t, entries)};
    if (!rows->rowptr || !rows->columns || (!is_graph && !rows->value_index)) {
        return false;
    }
    unfolding u = {*triangle, *rows, is_graph};
    const int chunks = brt_threads_for(triangle->entries, threads);
    rows->rowptr[0] = 0;
    brt_parallel_for(chunks, n, BRT_EVEN_RANGES, count_rows, &u);
    if (brt_is_cancelled()) {
        return false;
    }
    start_filling(rows);
    brt_parallel_for(chunks, n, BRT_EVEN_RANGES, fill_rows, &u);
    return !brt_is_cancelled();
}

bool brt_transpose(const brt_csr *square, brt_csr *transpose) {
    *transpose =
        (brt_csr){square->n, square->entries, BRT_NEW_ZEROED(int32_t, (int64_t)square->n + 1),
                  BRT_NEW(int32_t, square->entries), BRT_NEW(int32_t, square->entries)};
    if (!transpose->rowptr || !transpose->columns || !transpose->value_index) {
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
