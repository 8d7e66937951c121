#include "sparse/matrix/compress.h"

#include "base/memory.h"
#include "os/pool.h"
#include "sparse/matrix/counting_sort.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LONGEST_INSERTION_SORT = 32, CHUNKS_EACH = 4 };

/* Keys sort by their index in the line, and then by the caller's order. */
typedef uint64_t entry_key;

typedef struct {
    int32_t entries;
    int64_t list_items;
} counts;

typedef struct {
    berth_matrix given;
    const void *indices; /* within the lines */
    const void *lines;   /* of triplets */
    int32_t n;
    int32_t *starts;
    entry_key *keys;   /* NULL while the caller's entries are in order */
    bool keeps_before; /* the diagonal, in a line */
    bool keeps_after;
    bool *is_plain; /* whether each line stays as it is */
    int chunks;
    counts before[CHUNKS_EACH * BRT_MOST_CHUNKS + 1]; /* what the earlier chunks hold */
    _Atomic bool is_unsorted;
    brt_csr result;
    int32_t *lists;
} compressor;

static inline int32_t given_index(const berth_matrix *given, const void *array, int32_t k) {
    return (int32_t)(brt_index_at(array, given->index_bits, k) - given->base);
}

static inline entry_key key_of(const compressor *c, int32_t k) {
    return (entry_key)given_index(&c->given, c->indices, k) << 32 | (entry_key)k;
}

static void group_triplets(void *context, int32_t first, int32_t end, int32_t *cursors,
                           bool stores) {
    const compressor *c = context;
    const berth_matrix given = c->given;
    for (int32_t k = first; k < end; k++) {
        const int32_t at = cursors[given_index(&given, c->lines, k)]++;
        if (stores) {
            c->keys[at] = key_of(c, k);
        }
    }
}

static int compare_keys(const void *left, const void *right) {
    const entry_key a = *(const entry_key *)left;
    const entry_key b = *(const entry_key *)right;
    return (a > b) - (a < b);
}

static void sort_keys(entry_key *keys, int32_t count) {
    for (int32_t k = 1; k < count; k++) {
        const entry_key key = keys[k];
        if (keys[k - 1] < key) {
            continue;
        }
        if (count > LONGEST_INSERTION_SORT) {
            qsort(keys, (size_t)count, sizeof *keys, compare_keys);
            return;
        }
        int32_t place = k;
        for (; place > 0 && keys[place - 1] > key; place--) {
            keys[place] = keys[place - 1];
        }
        keys[place] = key;
    }
}

static void sort_line(const compressor *c, int32_t line) {
    for (int32_t k = c->starts[line]; !c->lines && k < c->starts[line + 1]; k++) {
        c->keys[k] = key_of(c, k);
    }
    sort_keys(c->keys + c->starts[line], c->starts[line + 1] - c->starts[line]);
}

static inline int32_t index_at(const compressor *c, int32_t k) {
    return c->keys ? (int32_t)(c->keys[k] >> 32) : given_index(&c->given, c->indices, k);
}

static inline int32_t source_at(const compressor *c, int32_t k) {
    return c->keys ? (int32_t)(uint32_t)c->keys[k] : k;
}

static inline void add_entry(const compressor *c, bool stores, int32_t index, int32_t source,
                             counts *used) {
    if (stores) {
        c->result.columns[used->entries] = index;
        c->result.value_index[used->entries] = source;
    }
    used->entries++;
}

/* Returns the source of `count` duplicates from entry k on. */
static int32_t add_list(const compressor *c, bool stores, int32_t k, int32_t count, counts *used) {
    const int64_t first = used->list_items;
    used->list_items += count + 1;
    for (int32_t i = 0; stores && i <= count; i++) {
        c->lists[first + i] = i ? source_at(c, k + i - 1) : count;
    }
    return (int32_t)(SOURCE_LISTS - first);
}

/* False if its indices do not ascend. */
static inline bool add_line(const compressor *c, bool stores, int32_t line, counts *used) {
    const int32_t end = c->starts[line + 1];
    int32_t last = -1;
    for (int32_t k = c->starts[line], next; k < end; k = next) {
        const int32_t index = index_at(c, k);
        if (index < last) {
            return false;
        }
        for (next = k + 1; next < end && index_at(c, next) == index;) {
            next++;
        }
        if (last < line && line < index) {
            add_entry(c, stores, line, SOURCE_ZERO, used);
        }
        last = index;
        if ((index >= line || c->keeps_before) && (index <= line || c->keeps_after)) {
            add_entry(c, stores, index,
                      next > k + 1 ? add_list(c, stores, k, next - k, used) : source_at(c, k),
                      used);
        }
    }
    if (last < line) {
        add_entry(c, stores, line, SOURCE_ZERO, used);
    }
    return true;
}

static inline bool stays_as_it_is(const compressor *c, int32_t line) {
    const berth_matrix *given = &c->given;
    const int32_t first = c->starts[line];
    int32_t last = -1;
    bool ascends = true;
    bool has_diagonal = false;
    for (int32_t k = first, end = c->starts[line + 1]; k < end; k++) {
        const int32_t index = given_index(given, c->indices, k);
        ascends &= index > last;
        has_diagonal |= index == line;
        last = index;
    }
    return ascends && has_diagonal && (c->keeps_after || last == line) &&
           (c->keeps_before || given_index(given, c->indices, first) == line);
}

static void count_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    compressor *c = context;
    for (int chunk = (int)first; chunk < end && !c->is_unsorted; chunk++) {
        counts used = {0};
        const int32_t stop = brt_even_start(c->starts, c->n, chunk + 1, c->chunks);
        for (int32_t line = brt_even_start(c->starts, c->n, chunk, c->chunks); line < stop;
             line++) {
            if (c->keys) {
                sort_line(c, line);
            }
            if ((c->is_plain[line] = !c->keys && stays_as_it_is(c, line))) {
                used.entries += c->starts[line + 1] - c->starts[line];
            } else if (!add_line(c, false, line, &used)) {
                c->is_unsorted = true;
                return;
            }
        }
        c->before[chunk + 1] = used;
    }
}

/* Takes the plain lines from `line` on as one stream, and returns the line after them. */
static int32_t copy_lines(const compressor *c, int32_t line, int32_t stop, counts *used) {
    const berth_matrix given = c->given;
    const int32_t first = c->starts[line];
    const int32_t shift = used->entries - first;
    for (; line < stop && c->is_plain[line]; line++) {
        c->result.rowptr[line + 1] = c->starts[line + 1] + shift;
    }
    for (int64_t k = first, end = c->starts[line]; k < end; k++) {
        c->result.columns[k + shift] = given_index(&given, c->indices, (int32_t)k);
        c->result.value_index[k + shift] = (int32_t)k;
    }
    used->entries = c->starts[line] + shift;
    return line;
}

static void write_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const compressor *c = context;
    counts used = c->before[first];
    const int32_t stop = brt_even_start(c->starts, c->n, (int)end, c->chunks);
    for (int32_t line = brt_even_start(c->starts, c->n, (int)first, c->chunks); line < stop;) {
        if (c->is_plain[line]) {
            line = copy_lines(c, line, stop, &used);
        } else {
            add_line(c, true, line, &used);
            c->result.rowptr[++line] = used.entries;
        }
    }
}

static void copy_starts(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const berth_matrix given = ((compressor *)context)->given;
    int32_t *starts = ((compressor *)context)->starts;
    for (int64_t line = first; line < end; line++) {
        starts[line] = given_index(&given, given.starts, (int32_t)line);
    }
}

static bool count_entries(compressor *c, int threads) {
    const int32_t given = (int32_t)brt_entry_count(&c->given);
    const bool has_triplets = c->given.layout == BERTH_TRIPLETS;
    if (has_triplets && !((c->keys = BRT_NEW(entry_key, given)) &&
                          brt_counting_sort((brt_sorting){given, NULL, c->n, group_triplets, c},
                                            threads, c->starts))) {
        return false;
    }
    brt_parallel_for(threads, has_triplets ? 0 : c->n + INT64_C(1), BRT_EVEN_RANGES, copy_starts,
                     c);
    brt_parallel_for(threads, c->chunks, 1, count_chunks, c);
    if (c->is_unsorted) {
        if (!(c->keys = BRT_NEW(entry_key, given))) {
            return false;
        }
        c->is_unsorted = false;
        brt_parallel_for(threads, c->chunks, 1, count_chunks, c);
    }
    for (int chunk = 0; chunk < c->chunks; chunk++) {
        c->before[chunk + 1].entries += c->before[chunk].entries;
        c->before[chunk + 1].list_items += c->before[chunk].list_items;
    }
    return true;
}

static berth_status write_entries(compressor *c, int threads, brt_duplicates *lists,
                                  berth_error *error) {
    const counts all = c->before[c->chunks];
    if (all.list_items - SOURCE_LISTS > BRT_MOST_ENTRIES) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "the matrix's duplicates take %" PRId64 " places: they may take %d",
                        all.list_items - SOURCE_LISTS, BRT_MOST_ENTRIES);
    }
    *lists = (brt_duplicates){BRT_NEW(int32_t, all.list_items), (int32_t)all.list_items};
    c->lists = lists->items;
    if (!brt_csr_allocate(c->n, all.entries, true, &c->result) || !c->lists) {
        return brt_no_memory(error, "the matrix's pattern");
    }
    c->result.rowptr[0] = 0;
    brt_parallel_for(threads, c->chunks, 1, write_chunks, c);
    return BERTH_OK;
}

berth_status brt_sort_entries(const berth_matrix *given, berth_layout layout, berth_triangle side,
                              int threads, brt_csr *lines, brt_duplicates *lists,
                              berth_error *error) {
    const bool by_rows = layout == BERTH_CSR;
    const bool has_triplets = given->layout == BERTH_TRIPLETS;
    threads = brt_threads_for(brt_entry_count(given), threads);
    compressor c = {.given = *given,
                    .indices = has_triplets && by_rows ? given->column_indices : given->indices,
                    .lines = !has_triplets ? NULL
                             : by_rows     ? given->indices
                                           : given->column_indices,
                    .n = (int32_t)given->rows,
                    .starts = BRT_NEW(int32_t, given->rows + 1),
                    .keeps_before = side != (by_rows ? BERTH_UPPER : BERTH_LOWER),
                    .keeps_after = side != (by_rows ? BERTH_LOWER : BERTH_UPPER),
                    .is_plain = BRT_NEW(bool, given->rows),
                    .chunks = threads > 1 ? CHUNKS_EACH * threads : 1};
    const berth_status status = c.starts && c.is_plain && count_entries(&c, threads)
                                    ? write_entries(&c, threads, lists, error)
                                    : brt_no_memory(error, "the matrix's pattern");
    brt_free(c.starts);
    brt_free(c.keys);
    brt_free(c.is_plain);
    *lines = c.result;
    return status;
}
