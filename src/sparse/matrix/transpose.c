/* Each thread makes a range of the transpose's rows, which then stay in its own cache. It reads
 * only those blocks of entries that hold a column in its range. */
#include "sparse/matrix/pattern.h"

#include "base/memory.h"
#include "os/cancel.h"
#include "os/pool.h"

#include <string.h>

/* Ranges consist of whole slices of the columns, and have about as many of the sampled entries. */
enum { BLOCK = 1024, SLICES = 2048, SAMPLES_EACH = 128, BLOCKS_BETWEEN_CHECKS = 64 };

_Static_assert(BRT_MOST_CHUNKS <= 32, "a block has one bit for each range");

typedef struct {
    uint32_t ranges;
    int32_t first_row;
} block;

typedef struct {
    brt_csr from;
    brt_csr to;
    bool links;
    bool mirrors; /* each row is followed by the given one, which starts at its diagonal */
    int ranges;
    int slice_bits;
    int32_t block_count;
    block *blocks;
    int32_t firsts[BRT_MOST_CHUNKS + 1]; /* each range's row */
    int32_t starts[BRT_MOST_CHUNKS + 1]; /* and entry */
    uint8_t range_of[SLICES];
} transposition;

static void choose_ranges(transposition *t) {
    const brt_csr from = t->from;
    const int samples = SAMPLES_EACH * t->ranges;
    int16_t counts[SLICES] = {0};
    while (from.n >> t->slice_bits >= SLICES) {
        t->slice_bits++;
    }
    for (int k = 0; k < samples; k++) {
        counts[from.columns[brt_scramble((uint64_t)k) % (uint64_t)from.entries] >> t->slice_bits]++;
    }
    for (int slice = 0, range = 0, seen = 0; slice < SLICES; seen += counts[slice++]) {
        while (range + 1 < t->ranges && seen >= SAMPLES_EACH * (range + 1)) {
            t->firsts[++range] = (int32_t)brt_min((int64_t)slice << t->slice_bits, from.n);
        }
        t->range_of[slice] = (uint8_t)range;
    }
}

static int32_t block_end(const transposition *t, int64_t b) {
    return (int32_t)brt_min((b + 1) * BLOCK, t->from.entries);
}

static void describe_blocks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const transposition *t = context;
    const brt_csr from = t->from;
    const int bits = t->slice_bits;
    for (int64_t b = first; b < end; b++) {
        uint32_t ranges = t->ranges == 1;
        for (int64_t k = b * BLOCK, stop = t->ranges > 1 ? block_end(t, b) : 0; k < stop; k++) {
            ranges |= UINT32_C(1) << t->range_of[from.columns[k] >> bits];
        }
        t->blocks[b] = (block){ranges, brt_line_of(from.rowptr, from.n, (int32_t)b * BLOCK)};
    }
}

static int select_entries(const transposition *t, int32_t b, int range, int32_t *entries) {
    const int32_t *columns = t->from.columns;
    const int32_t first = t->firsts[range];
    const uint32_t width = (uint32_t)(t->firsts[range + 1] - first);
    int count = 0;
    for (int32_t k = b * BLOCK, stop = block_end(t, b); k < stop; k++) {
        entries[count] = k;
        count += (uint32_t)(columns[k] - first) < width;
    }
    return count;
}

static bool may_go_on(const transposition *t, int32_t b) {
    return b < t->block_count && (b % BLOCKS_BETWEEN_CHECKS || !brt_is_cancelled());
}

/* Leaves the start of each row, within its range, in the place of the next row's. */
static int32_t count_range(const transposition *t, int range) {
    const brt_csr from = t->from;
    const int32_t first = t->firsts[range];
    const int32_t end = t->firsts[range + 1];
    int32_t *counts = t->to.rowptr + 1;
    int32_t entries[BLOCK];
    memset(counts + first, 0, (size_t)(end - first) * sizeof *counts);
    for (int32_t b = 0; may_go_on(t, b); b++) {
        if (t->blocks[b].ranges == UINT32_C(1) << range) {
            for (int32_t k = b * BLOCK, stop = block_end(t, b); k < stop; k++) {
                counts[from.columns[k]]++;
            }
        } else if (t->blocks[b].ranges >> range & 1) {
            for (int i = 0, count = select_entries(t, b, range, entries); i < count; i++) {
                counts[from.columns[entries[i]]]++;
            }
        }
    }
    const bool mirrors = t->mirrors;
    int32_t total = 0;
    for (int32_t row = first; row < end; row++) {
        const int32_t count = counts[row];
        counts[row] = total;
        total += count + (mirrors ? from.rowptr[row + 1] - from.rowptr[row] - 1 : 0);
    }
    return total;
}

static void count_ranges(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    transposition *t = context;
    for (int range = (int)first; range < end; range++) {
        t->starts[range + 1] = count_range(t, range);
    }
}

typedef struct {
    brt_csr from;
    brt_csr to;
    bool links;
    bool mirrors;
} placing;

static inline void place(const placing *p, int32_t row, int32_t k) {
    const int32_t column = p->from.columns[k];
    int32_t *cursor = &p->to.rowptr[column + 1];
    int32_t at = *cursor;
    p->to.columns[at] = row;
    if (p->to.value_index) {
        p->to.value_index[at] = brt_value_index(&p->from, k);
    }
    if (p->links) {
        p->from.value_index[k] = at;
    }
    for (const int32_t stop = p->mirrors && column == row ? p->from.rowptr[row + 1] : 0;
         ++k < stop;) {
        p->to.columns[++at] = p->from.columns[k];
        if (p->to.value_index) {
            p->to.value_index[at] = k;
        }
    }
    *cursor = at + 1;
}

static void fill_range(const transposition *t, int range) {
    const placing p = {t->from, t->to, t->links, t->mirrors};
    int32_t entries[BLOCK];
    for (int32_t row = t->firsts[range], end = t->firsts[range + 1], start = t->starts[range];
         start && row < end; row++) {
        p.to.rowptr[row + 1] += start;
    }
    for (int32_t b = 0; may_go_on(t, b); b++) {
        int32_t row = t->blocks[b].first_row;
        if (t->blocks[b].ranges == UINT32_C(1) << range) {
            for (int32_t k = b * BLOCK, end = block_end(t, b); k < end; row++) {
                for (const int64_t stop = brt_min(p.from.rowptr[row + 1], end); k < stop; k++) {
                    place(&p, row, k);
                }
            }
        } else if (t->blocks[b].ranges >> range & 1) {
            const int count = select_entries(t, b, range, entries);
            int32_t rows[BLOCK];
            for (int i = 0; i < count; i++) {
                while (p.from.rowptr[row + 1] <= entries[i]) {
                    row++;
                }
                rows[i] = row;
                __builtin_prefetch(&p.to.rowptr[p.from.columns[entries[i]] + 1], 1);
            }
            for (int i = 0; i < count; i++) {
                place(&p, rows[i], entries[i]);
            }
        }
    }
}

static void fill_ranges(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    for (int range = (int)first; range < end; range++) {
        fill_range(context, range);
    }
}

static bool run(transposition *t, int threads) {
    const int ranges = t->ranges = brt_threads_for(t->from.entries, threads);
    t->block_count = (int32_t)brt_divide_up(t->from.entries, BLOCK);
    if (!(t->blocks = BRT_NEW(block, t->block_count))) {
        return false;
    }
    for (int range = 1; range <= ranges; range++) {
        t->firsts[range] = t->from.n;
    }
    if (ranges > 1) {
        choose_ranges(t);
    }
    brt_parallel_for(ranges, t->block_count, BRT_EVEN_RANGES, describe_blocks, t);
    brt_parallel_for(ranges, ranges, BRT_EVEN_RANGES, count_ranges, t);
    for (int range = 0; range < ranges; range++) {
        t->starts[range + 1] += t->starts[range];
    }
    t->to.rowptr[0] = 0;
    brt_parallel_for(ranges, ranges, BRT_EVEN_RANGES, fill_ranges, t);
    brt_free(t->blocks);
    return !brt_is_cancelled();
}

bool brt_whole_rows(const brt_pattern *triangle, bool has_values, int threads, brt_csr *rows) {
    const int32_t n = triangle->n;
    const brt_csr columns = {n, triangle->entries, triangle->colptr, triangle->rows, NULL};
    return brt_csr_allocate(n, 2 * (triangle->entries - n) + n, has_values, rows) &&
           run(&(transposition){columns, *rows, .mirrors = true}, threads);
}

bool brt_transpose(const brt_csr *square, int threads, brt_csr *transpose) {
    return brt_csr_allocate(square->n, square->entries, true, transpose) &&
           run(&(transposition){*square, *transpose, .links = false}, threads);
}

bool brt_transpose_and_link(brt_csr *square, int threads, brt_csr *transpose) {
    return brt_csr_allocate(square->n, square->entries, true, transpose) &&
           run(&(transposition){*square, *transpose, .links = true}, threads);
}
