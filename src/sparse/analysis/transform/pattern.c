/* The patterns of an unsymmetric M that the orderings take. */
#include "sparse/analysis/transform/transform.h"

#include "base/memory.h"
#include "os/pool.h"
#include "sparse/matrix/counting_sort.h"

enum { ROWS_PER_TASK = 2048 };

typedef struct {
    const int32_t *sources;
    int32_t entries;
    int32_t *places;
} placing;

static void note_places(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const placing p = *(placing *)context;
    for (int64_t side = 0; side < 2; side++) {
        for (int64_t entry = first; entry < end; entry++) {
            if (p.sources[side * p.entries + entry] != SOURCE_ZERO) {
                p.places[p.sources[side * p.entries + entry]] = (int32_t)entry;
            }
        }
    }
}

bool brt_symmetrise(const brt_csr *rows, int threads, brt_pattern *pattern) {
    const brt_csr unsorted = {rows->n, rows->entries, rows->rowptr, rows->columns, NULL};
    brt_csr columns;
    brt_csr sorted = {0};
    int32_t *sources = NULL;
    const bool done = brt_transpose(&unsorted, threads, &columns) &&
                      brt_transpose(&columns, threads, &sorted) &&
                      brt_fold(&columns, &sorted, threads, pattern, &sources) >= 0 && sources;
    if (done) {
        brt_parallel_for(brt_threads_for(rows->entries, threads), pattern->entries, BRT_EVEN_RANGES,
                         note_places, &(placing){sources, pattern->entries, rows->value_index});
    }
    brt_csr_free(&columns);
    brt_csr_free(&sorted);
    brt_free(sources);
    return done;
}

typedef struct {
    const brt_matrix *matrix;
    const int32_t *row_of;
    brt_csr rows;
    bool stores;
} gathering;

static void gather_rows(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const gathering g = *(gathering *)context;
    const brt_matrix a = *g.matrix;
    for (int64_t u = first; u < end; u++) {
        int32_t at = g.stores ? g.rows.rowptr[u] : 0;
        for (int32_t k = a.rows.rowptr[g.row_of[u]], stop = a.rows.rowptr[g.row_of[u] + 1];
             k < stop; k++) {
            const bool enters = a.rows.columns[k] != u && brt_enters_transform(&a, k);
            if (enters && g.stores) {
                g.rows.columns[at] = a.rows.columns[k];
            }
            at += enters;
        }
        if (!g.stores) {
            g.rows.rowptr[u + 1] = at;
        }
    }
}

bool brt_matched_rows(const brt_matrix *matrix, const brt_transform *transform, int threads,
                      brt_csr *rows) {
    if (!brt_csr_allocate(matrix->n, matrix->entries, false, rows)) {
        return false;
    }
    threads = brt_threads_for(matrix->entries, threads);
    gathering g = {matrix, transform->row_of, *rows, false};
    brt_parallel_for(threads, matrix->n, ROWS_PER_TASK, gather_rows, &g);
    rows->entries = (int32_t)brt_add_up(rows->rowptr, matrix->n);
    g.stores = true;
    brt_parallel_for(threads, matrix->n, ROWS_PER_TASK, gather_rows, &g);
    return true;
}
