/* The lines of a split, from the pivots' rows and columns. L is transposed on one thread, while a
 * second copies U and the entries between blocks. */
#include "sparse/analysis/order/sums.h"

#include "base/memory.h"
#include "os/pool.h"
#include "sparse/matrix/entries.h"

#include <string.h>

enum { THREADED_ITEMS = 100000 };

typedef struct listing {
    const brt_markowitz *markowitz;
    bool has_blocks;
    brt_split *split;
    void (*passes[2])(const struct listing *l);
} listing;

static void count_lower(const listing *l) {
    brt_split *split = l->split;
    const brt_markowitz *m = l->markowitz;
    int32_t *lengths = split->sums.rowptr + 1;
    for (int32_t p = 0; p < split->simplicial; p++) {
        const brt_line column = m->columns[split->unknowns[p]];
        for (int32_t k = 0; k < column.length; k++) {
            lengths[split->positions[m->items[column.start + k]]]++;
        }
    }
}

/* It leaves the count of each row's entries in other blocks among the lower starts. */
static void count_others(const listing *l) {
    brt_split *split = l->split;
    const brt_csr rows = *l->markowitz->matrix;
    const int32_t *block_of = l->markowitz->block_of;
    for (int32_t u = 0; u < rows.n; u++) {
        const int32_t p = split->positions[u];
        int32_t outside = 0;
        for (int32_t e = rows.rowptr[u]; l->has_blocks && e < rows.rowptr[u + 1]; e++) {
            outside += block_of[rows.columns[e]] != block_of[u];
        }
        split->lower_starts[p] = outside;
        split->sums.rowptr[1 + rows.n + p] =
            p < split->simplicial ? l->markowitz->rows[u].length : 0;
    }
}

static bool lay_out(brt_split *split) {
    const int32_t n = split->n;
    int32_t *lengths = split->sums.rowptr + 1;
    int64_t total = 0;
    for (int64_t line = 0; line < 2 * (int64_t)n && total <= BRT_MOST_ENTRIES; line++) {
        const int32_t length = lengths[line];
        if (line < n) {
            total += split->lower_starts[line];
            split->lower_starts[line] = (int32_t)total;
        }
        lengths[line] = (int32_t)(line < n ? total : total + length);
        total += length;
    }
    split->sums.entries = (int32_t)total;
    return total <= BRT_MOST_ENTRIES && (split->sums.columns = BRT_NEW(int32_t, total));
}

/* Each of the first n lines ends where its entries of L start, until they are placed. */
static void fill_lower(const listing *l) {
    brt_split *split = l->split;
    const brt_markowitz *m = l->markowitz;
    int32_t *next = split->sums.rowptr + 1;
    int32_t *columns = split->sums.columns;
    for (int32_t p = 0; p < split->simplicial; p++) {
        const brt_line column = m->columns[split->unknowns[p]];
        for (int32_t k = 0; k < column.length; k++) {
            columns[next[split->positions[m->items[column.start + k]]]++] = p;
        }
    }
}

static void fill_others(const listing *l) {
    brt_split *split = l->split;
    const brt_markowitz *m = l->markowitz;
    const brt_csr rows = *l->markowitz->matrix;
    const int32_t *positions = split->positions;
    int32_t *columns = split->sums.columns;
    for (int32_t u = 0; l->has_blocks && u < rows.n; u++) {
        int32_t *to = columns + split->lower_starts[positions[u]];
        for (int32_t e = rows.rowptr[u + 1] - 1; e >= rows.rowptr[u]; e--) {
            if (m->block_of[rows.columns[e]] != m->block_of[u]) {
                *--to = positions[rows.columns[e]];
            }
        }
    }
    for (int32_t p = 0; p < split->simplicial; p++) {
        const brt_line row = m->rows[split->unknowns[p]];
        int32_t *to = columns + split->sums.rowptr[rows.n + p + 1] - row.length;
        for (int32_t k = 0; k < row.length; k++) {
            to[k] = positions[m->items[row.start + k]];
        }
    }
}

static void run_passes(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const listing *l = context;
    for (int64_t k = first; k < end; k++) {
        l->passes[k](l);
    }
}

bool brt_list_sums(const brt_markowitz *m, bool has_blocks, int threads, brt_split *split) {
    const int64_t n = split->n;
    split->sums = (brt_csr){(int32_t)(2 * n), 0, BRT_NEW_ZEROED(int32_t, 2 * n + 1), NULL, NULL};
    split->lower_starts = BRT_NEW(int32_t, n);
    if (!split->sums.rowptr || !split->lower_starts) {
        return false;
    }
    threads = m->used < THREADED_ITEMS ? 1 : threads;
    brt_parallel_for(threads, 2, 1, run_passes,
                     &(listing){m, has_blocks, split, {count_lower, count_others}});
    if (!lay_out(split)) {
        return false;
    }
    brt_parallel_for(threads, 2, 1, run_passes,
                     &(listing){m, has_blocks, split, {fill_lower, fill_others}});
    return true;
}

void brt_count_levels(brt_split *split, int32_t *work) {
    const brt_csr *sums = &split->sums;
    int32_t *levels = memset(work, 0, (size_t)split->n * sizeof *levels);
    for (int32_t k = 0; k < sums->n; k++) {
        const int32_t line = split->sequence[k];
        const int32_t p = line < split->n ? line : line - split->n;
        int32_t level = levels[p];
        for (int32_t e = sums->rowptr[line]; e < sums->rowptr[line + 1]; e++) {
            level = (int32_t)brt_max(level, levels[sums->columns[e]] + 1);
        }
        split->levels = (int32_t)brt_max(split->levels, levels[p] = level);
    }
}
