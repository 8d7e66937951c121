#include "sparse/matrix/pattern.h"

#include "base/memory.h"
#include "os/pool.h"

enum { ROWS_PER_TASK = 512 };

bool brt_csr_allocate(int32_t n, int32_t entries, bool has_values, brt_csr *rows) {
    *rows = (brt_csr){n, entries, BRT_NEW(int32_t, (int64_t)n + 1), BRT_NEW(int32_t, entries),
                      has_values ? BRT_NEW(int32_t, entries) : NULL};
    return rows->rowptr && rows->columns && (rows->value_index || !has_values);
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
