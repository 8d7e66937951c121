/* The lower triangle of X + Xᵀ, by merging each column of X with the row that mirrors it. */
#include "sparse/matrix/pattern.h"

#include "base/memory.h"
#include "kernels/sources.h"
#include "os/pool.h"
#include "sparse/matrix/counting_sort.h"
#include "sparse/matrix/entries.h"

enum { LINES_PER_TASK = 1024 };

typedef struct {
    brt_csr columns;
    brt_csr rows;
    brt_pattern triangle;
    int32_t *sources; /* NULL while it counts */
} folding;

static int32_t diagonal_of(const brt_csr *lines, int32_t j) {
    int32_t k = lines->rowptr[j + 1] - 1;
    while (lines->columns[k] > j) {
        k--;
    }
    return k;
}

static void merge_lines(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const folding f = *(folding *)context;
    for (int32_t j = (int32_t)first; j < end; j++) {
        const int32_t column_end = f.columns.rowptr[j + 1];
        const int32_t row_end = f.rows.rowptr[j + 1];
        int32_t at = f.sources ? f.triangle.colptr[j] : 0;
        for (int32_t c = diagonal_of(&f.columns, j), r = diagonal_of(&f.rows, j) + 1;
             c < column_end || r < row_end; at++) {
            const int32_t below = c < column_end ? f.columns.columns[c] : INT32_MAX;
            const int32_t right = r < row_end ? f.rows.columns[r] : INT32_MAX;
            if (f.sources) {
                f.triangle.rows[at] = below < right ? below : right;
                f.sources[at] = below <= right ? brt_value_index(&f.columns, c) : SOURCE_ZERO;
                f.sources[(int64_t)f.triangle.entries + at] =
                    right <= below ? brt_value_index(&f.rows, r) : SOURCE_ZERO;
            }
            c += below <= right;
            r += right <= below;
        }
        if (!f.sources) {
            f.triangle.colptr[j + 1] = at;
        }
    }
}

int64_t brt_fold(const brt_csr *columns, const brt_csr *rows, int threads, brt_pattern *triangle,
                 int32_t **sources) {
    const int32_t n = columns->n;
    threads = brt_threads_for(columns->entries, threads);
    *triangle = (brt_pattern){.n = n, .colptr = BRT_NEW(int32_t, n + INT64_C(1))};
    *sources = NULL;
    if (!triangle->colptr) {
        return -1;
    }
    brt_parallel_for(threads, n, LINES_PER_TASK, merge_lines,
                     &(folding){*columns, *rows, *triangle, NULL});
    const int64_t entries = brt_add_up(triangle->colptr, n, threads);
    if (2 * entries > BRT_MOST_ENTRIES) {
        return entries;
    }
    triangle->entries = (int32_t)entries;
    triangle->rows = BRT_NEW(int32_t, entries);
    if (!triangle->rows || !(*sources = BRT_NEW(int32_t, 2 * entries))) {
        return -1;
    }
    brt_parallel_for(threads, n, LINES_PER_TASK, merge_lines,
                     &(folding){*columns, *rows, *triangle, *sources});
    return entries;
}
