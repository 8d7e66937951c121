/* Row i lies under every supernode on the paths from its entries up to its own. Taking the rows in
 * order leaves each list sorted. Each thread deals them out to a range of the supernodes. */
#include "sparse/analysis/symbolic/rows.h"

#include "base/memory.h"
#include "os/pool.h"
#include "sparse/analysis/symbolic/permuted.h"
#include "sparse/matrix/counting_sort.h"

#include <string.h>

enum { NONE = -1 };

/* A supernode's state while rows are dealt out, together so that a visit reads one cache line. */
typedef struct {
    int64_t next;
    int32_t last_row;
    int32_t parent;
} row_cursor;

typedef struct {
    const brt_pattern *pattern;
    const int32_t *supernode_of;
    brt_supernodes *nodes;
    int32_t *starts;  /* of each row's holders */
    int32_t *holders; /* the supernodes of a row's entries left of the diagonal */
    row_cursor *cursors;
    int32_t *subtree_starts;
    int32_t *spines; /* from each range's start on, its supernodes with earlier descendants */
    int ranges;
} dealer;

static void list_holders(void *context, int32_t first, int32_t end, int32_t *cursors, bool stores) {
    const dealer d = *(dealer *)context;
    brt_permuted batch;
    brt_start_permuted(d.pattern, d.nodes->column_of, first, end, &batch);
    while (brt_next_permuted(&batch)) {
        int count = 0;
        for (int k = 0; k < batch.count; k++) {
            batch.columns[k] =
                batch.rows[k] == batch.columns[k] ? NONE : d.supernode_of[batch.columns[k]];
        }
        for (int k = 0; k < batch.count; k++) {
            batch.rows[count] = batch.rows[k];
            batch.columns[count] = batch.columns[k];
            count += batch.columns[k] != NONE;
        }
        brt_take_places(cursors, batch.rows, count);
        for (int k = 0; stores && k < count; k++) {
            __builtin_prefetch(&d.holders[batch.rows[k]], 1);
        }
        for (int k = 0; stores && k < count; k++) {
            d.holders[batch.rows[k]] = batch.columns[k];
        }
    }
}

typedef struct {
    int32_t first;
    int32_t end;
    int32_t lowest; /* the first supernode whose path to the root enters the range */
    const int32_t *spine;
    int32_t spine_length;
} range;

/* Where the path from an earlier supernode enters the range. */
static int32_t entrance(const dealer *d, const range *r, int32_t s) {
    int32_t low = 0;
    for (int32_t count = r->spine_length; count > 1; count -= count / 2) {
        low += d->subtree_starts[r->spine[low + count / 2 - 1]] > s ? count / 2 : 0;
    }
    return r->spine[low];
}

static inline void deal_row(const dealer *d, const range *r, int32_t row, int32_t own) {
    row_cursor *cursors = d->cursors;
    int32_t *rows = d->nodes->rows;
    const int32_t end = (int32_t)brt_min(own, r->end);
    for (int32_t e = d->starts[row], stop = d->starts[row + 1]; e < stop; e++) {
        int32_t s = d->holders[e];
        if (s < r->lowest) {
            continue;
        }
        for (s = s < r->first ? entrance(d, r, s) : s; s < end && cursors[s].last_row != row;
             s = cursors[s].parent) {
            cursors[s].last_row = row;
            rows[cursors[s].next++] = row;
        }
    }
}

/* Ranges have about as many rows and supernodes. */
static int32_t range_start(const dealer *d, int which) {
    const int64_t *starts = d->nodes->row_starts;
    const int32_t count = d->nodes->count;
    const int64_t wanted = (starts[count] + count) * which / d->ranges;
    int32_t s = 0;
    for (int32_t step = count; step > 0; step /= 2) {
        while (step <= count - s && starts[s + step] + s + step <= wanted) {
            s += step;
        }
    }
    return s;
}

static void deal_range(const dealer *d, int32_t first, int32_t end) {
    const brt_supernodes *nodes = d->nodes;
    range r = {first, end, first, d->spines + first, 0};
    for (int32_t s = first; s < end; s++) {
        d->cursors[s] = (row_cursor){nodes->row_starts[s], NONE, nodes->parent[s]};
    }
    for (int32_t s = first > 0 ? nodes->parent[first - 1] : NONE; s != NONE && s < end;
         s = nodes->parent[s]) {
        d->spines[first + r.spine_length++] = s;
        r.lowest = d->subtree_starts[s];
    }
    for (int32_t s = first; s != NONE; s = s + 1 < end ? s + 1 : nodes->parent[s]) {
        for (int32_t row = nodes->first[s]; row < nodes->first[s + 1]; row++) {
            if (brt_is_cancelled_at(row)) {
                return;
            }
            deal_row(d, &r, row, s);
        }
    }
}

static void deal_ranges(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const dealer *d = context;
    const int32_t start = range_start(d, (int)first);
    const int32_t stop = range_start(d, (int)end);
    if (start < stop) {
        deal_range(d, start, stop);
    }
}

static void find_subtree_starts(const brt_supernodes *nodes, int32_t *starts) {
    memset(starts, NONE, (size_t)nodes->count * sizeof *starts);
    for (int32_t s = 0; s < nodes->count; s++) {
        starts[s] = starts[s] == NONE ? s : starts[s];
        if (nodes->parent[s] != NONE && starts[nodes->parent[s]] == NONE) {
            starts[nodes->parent[s]] = starts[s];
        }
    }
}

static void close_gaps(const row_cursor *cursors, brt_supernodes *nodes) {
    int64_t end = 0;
    for (int32_t s = 0; s < nodes->count; s++) {
        const int64_t start = nodes->row_starts[s];
        nodes->row_starts[s] = end;
        if (start > end) {
            memmove(nodes->rows + end, nodes->rows + start,
                    (size_t)(cursors[s].next - start) * sizeof *nodes->rows);
        }
        end += cursors[s].next - start;
    }
    nodes->row_starts[nodes->count] = end;
}

bool brt_find_rows(const brt_pattern *pattern, const int32_t *supernode_of, int threads,
                   brt_supernodes *supernodes) {
    const int32_t n = pattern->n;
    const int32_t count = supernodes->count;
    const int ranges = brt_threads_for(pattern->entries, threads);
    dealer d = {pattern,
                supernode_of,
                supernodes,
                BRT_NEW(int32_t, n + INT64_C(1)),
                BRT_NEW(int32_t, pattern->entries - n),
                BRT_NEW(row_cursor, count),
                BRT_NEW(int32_t, count),
                BRT_NEW(int32_t, count),
                ranges};
    supernodes->rows = BRT_NEW(int32_t, supernodes->row_starts[count]);
    bool done = d.starts && d.holders && d.cursors && d.subtree_starts && d.spines &&
                supernodes->rows &&
                brt_counting_sort((brt_sorting){n, pattern->colptr, n, list_holders, &d}, threads,
                                  d.starts);
    if (done && ranges > 1) {
        find_subtree_starts(supernodes, d.subtree_starts);
    }
    if (done) {
        brt_parallel_for(ranges, ranges, 1, deal_ranges, &d);
    }
    done = done && !brt_is_cancelled();
    if (done && supernodes->block_width) {
        close_gaps(d.cursors, supernodes);
    }
    brt_free(d.starts);
    brt_free(d.holders);
    brt_free(d.cursors);
    brt_free(d.subtree_starts);
    brt_free(d.spines);
    return done;
}
