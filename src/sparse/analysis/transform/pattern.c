/* The patterns of an unsymmetric M that the orderings take. */
#include "sparse/analysis/transform/transform.h"

#include "base/memory.h"
#include "os/pool.h"
#include "sparse/matrix/compress.h"
#include "sparse/matrix/counting_sort.h"

#include <string.h>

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
    const berth_matrix given = {.rows = rows->n,
                                .cols = rows->n,
                                .layout = BERTH_CSR,
                                .index_bits = 32,
                                .starts = rows->rowptr,
                                .indices = rows->columns};
    brt_csr columns;
    brt_csr sorted = {0};
    brt_duplicates duplicates = {0};
    int32_t *sources = NULL;
    const bool done =
        brt_transpose(&unsorted, threads, &columns) &&
        !brt_sort_entries(&given, BERTH_CSR, BERTH_BOTH, threads, &sorted, &duplicates, NULL) &&
        brt_fold(&columns, &sorted, threads, pattern, &sources) >= 0 && sources;
    if (done) {
        brt_parallel_for(brt_threads_for(rows->entries, threads), pattern->entries, BRT_EVEN_RANGES,
                         note_places, &(placing){sources, pattern->entries, rows->value_index});
    }
    brt_csr_free(&columns);
    brt_csr_free(&sorted);
    brt_free(duplicates.items);
    brt_free(sources);
    return done;
}

typedef struct {
    const brt_matrix *matrix;
    const int32_t *row_of;
    brt_csr rows;
    int chunks;
    int32_t starts[BRT_MOST_CHUNKS + 1]; /* as if every entry stayed */
    int32_t ends[BRT_MOST_CHUNKS];
} gathering;

static void bound_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    gathering *g = context;
    const int32_t *rowptr = g->matrix->rows.rowptr;
    for (int chunk = (int)first; chunk < end; chunk++) {
        const int32_t stop = brt_chunk_start(g->rows.n, chunk + 1, g->chunks);
        int32_t bound = 0;
        for (int32_t u = brt_chunk_start(g->rows.n, chunk, g->chunks); u < stop; u++) {
            bound += rowptr[g->row_of[u] + 1] - rowptr[g->row_of[u]];
        }
        g->starts[chunk + 1] = bound;
    }
}

static void gather_rows(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    gathering *g = context;
    const brt_matrix a = *g->matrix;
    const brt_csr rows = g->rows;
    for (int chunk = (int)first; chunk < end; chunk++) {
        const int32_t stop = brt_chunk_start(rows.n, chunk + 1, g->chunks);
        int32_t at = g->starts[chunk];
        for (int32_t u = brt_chunk_start(rows.n, chunk, g->chunks); u < stop; u++) {
            const int32_t *bounds = a.rows.rowptr + g->row_of[u];
            for (int32_t k = bounds[0], last = bounds[1]; k < last; k++) {
                const int32_t column = rows.columns[at] = a.rows.columns[k];
                at += (column != u) & brt_enters_transform(&a, k);
            }
            rows.rowptr[u + 1] = at;
        }
        g->ends[chunk] = at;
    }
}

static int32_t close_gaps(const gathering *g) {
    const brt_csr rows = g->rows;
    int32_t used = g->ends[0];
    rows.rowptr[0] = 0;
    for (int chunk = 1; chunk < g->chunks; chunk++) {
        const int32_t gap = g->starts[chunk] - used;
        const int32_t count = g->ends[chunk] - g->starts[chunk];
        const int32_t stop = brt_chunk_start(rows.n, chunk + 1, g->chunks);
        memmove(rows.columns + used, rows.columns + used + gap, (size_t)count * sizeof(int32_t));
        for (int32_t u = brt_chunk_start(rows.n, chunk, g->chunks); u < stop; u++) {
            rows.rowptr[u + 1] -= gap;
        }
        used += count;
    }
    return used;
}

bool brt_matched_rows(const brt_matrix *matrix, const brt_transform *transform, int threads,
                      brt_csr *rows) {
    if (!brt_csr_allocate(matrix->n, matrix->entries, false, rows)) {
        return false;
    }
    gathering g = {matrix, transform->row_of, *rows,
                   .chunks = brt_threads_for(matrix->entries, threads)};
    brt_parallel_for(g.chunks, g.chunks - 1, 1, bound_chunks, &g);
    brt_add_up(g.starts, g.chunks - 1, 1);
    brt_parallel_for(g.chunks, g.chunks, 1, gather_rows, &g);
    rows->entries = close_gaps(&g);
    return true;
}
