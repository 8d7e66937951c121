/* From any of the caller's layouts to the sorted lower triangle. */
#include "sparse/matrix/matrix.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_THREADED_ENTRIES = 100000, LONGEST_INSERTION_SORT = 32, COLUMNS_PER_TASK = 1024 };

/* A given entry, folded into the lower triangle. Keys sort by row, then lower values before their
 * mirrors, then the caller's order. */
typedef uint64_t entry_key;
#define MIRROR_BIT (UINT64_C(1) << 31)

static int32_t row_of(entry_key key) {
    return (int32_t)(key >> 32);
}

static int32_t source_of(entry_key key) {
    return (int32_t)(key & INT32_MAX);
}

typedef struct {
    int32_t entries;
    int64_t list_items;
} counts;

typedef struct {
    const berth_matrix *matrix;
    int32_t n;
    int32_t given;
    int threads;
    int32_t *columns; /* of each key, until the keys are grouped */
    entry_key *keys;
    int32_t *key_starts; /* n + 1 */
    counts *before;      /* n + 1: what the earlier columns hold */
    brt_matrix *result;
} builder;

/* Leaves in `columns` the compressed column or row that each entry belongs to. */
static void expand_starts(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const builder *build = context;
    const berth_matrix *matrix = build->matrix;
    for (int32_t line = (int32_t)first; line < end; line++) {
        int64_t stop = brt_index_at(matrix->starts, matrix->index_bits, line + 1) - matrix->base;
        for (int64_t k = brt_index_at(matrix->starts, matrix->index_bits, line) - matrix->base;
             k < stop; k++) {
            build->columns[k] = line;
        }
    }
}

/* In the caller's base. */
typedef struct {
    int64_t row;
    int64_t column;
} position;

static inline position position_of(const builder *build, int32_t k) {
    const berth_matrix *matrix = build->matrix;
    int64_t index = brt_index_at(matrix->indices, matrix->index_bits, k);
    if (matrix->layout == BERTH_TRIPLETS) {
        return (position){index, brt_index_at(matrix->column_indices, matrix->index_bits, k)};
    }
    int64_t line = build->columns[k] + matrix->base;
    return matrix->layout == BERTH_CSC ? (position){index, line} : (position){line, index};
}

static void make_keys(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const builder *build = context;
    const berth_matrix *matrix = build->matrix;
    for (int32_t k = (int32_t)first; k < end; k++) {
        position at = position_of(build, k);
        bool is_mirror = at.row < at.column && matrix->triangle == BERTH_BOTH;
        build->columns[k] = (int32_t)(brt_min(at.row, at.column) - matrix->base);
        build->keys[k] = (entry_key)(brt_max(at.row, at.column) - matrix->base) << 32 |
                         (is_mirror ? MIRROR_BIT : 0) | (entry_key)k;
    }
}

static bool group_by_column(builder *build) {
    int32_t *starts = build->key_starts;
    bool grouped = true;
    for (int32_t k = 0; k < build->given; k++) {
        starts[build->columns[k] + 1]++;
        grouped &= k == 0 || build->columns[k - 1] <= build->columns[k];
    }
    for (int32_t column = 0; column < build->n; column++) {
        starts[column + 1] += starts[column];
    }
    if (grouped) {
        return true;
    }
    entry_key *moved = BRT_NEW(entry_key, build->given);
    if (!moved) {
        return false;
    }
    for (int32_t k = 0; k < build->given; k++) {
        moved[starts[build->columns[k]]++] = build->keys[k];
    }
    memmove(starts + 1, starts, (size_t)build->n * sizeof *starts);
    starts[0] = 0;
    brt_free(build->keys);
    build->keys = moved;
    return true;
}

static int compare_keys(const void *left, const void *right) {
    entry_key a = *(const entry_key *)left;
    entry_key b = *(const entry_key *)right;
    return (a > b) - (a < b);
}

static void sort_keys(entry_key *keys, int32_t count) {
    for (int32_t k = 1; k < count; k++) {
        entry_key key = keys[k];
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

/* The source of one side of an entry, whose keys start at `*k` if it has any. */
static inline int32_t join_keys(const builder *build, int32_t *k, int32_t end, entry_key side,
                                counts *used, int32_t *lists) {
    const entry_key *keys = build->keys + *k;
    int32_t count = 0;
    while (*k + count < end && (keys[count] & ~(entry_key)INT32_MAX) == side) {
        count++;
    }
    *k += count;
    if (count < 2) {
        return count ? source_of(*keys) : SOURCE_ZERO;
    }
    const int64_t first = used->list_items;
    used->list_items += count + 1;
    for (int32_t i = 0; lists && i <= count; i++) {
        lists[first + i] = i ? source_of(keys[i - 1]) : count;
    }
    return (int32_t)(SOURCE_LISTS - first);
}

/* Adds a sorted column to `used`, and writes it into `result` unless that is NULL. */
static inline counts merge_column(const builder *build, int32_t column, counts used,
                                  const brt_matrix *result) {
    int32_t k = build->key_starts[column];
    const int32_t end = build->key_starts[column + 1];
    int32_t *lists = result ? result->lists : NULL;
    for (int32_t row = column;; row = row_of(build->keys[k])) {
        const int32_t entry = used.entries++;
        const entry_key lower = (entry_key)row << 32;
        const int32_t source = join_keys(build, &k, end, lower, &used, lists);
        if (result) {
            result->triangle.rows[entry] = row;
            result->sources[entry] = source;
        }
        if (build->matrix->triangle == BERTH_BOTH) {
            const int32_t mirror = join_keys(build, &k, end, lower | MIRROR_BIT, &used, lists);
            if (result) {
                result->sources[result->entries + entry] = mirror;
            }
        }
        if (k == end) {
            return used;
        }
    }
}

static void sort_columns(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const builder *build = context;
    for (int32_t column = (int32_t)first; column < end; column++) {
        int32_t start = build->key_starts[column];
        sort_keys(build->keys + start, build->key_starts[column + 1] - start);
        build->before[column + 1] = merge_column(build, column, (counts){0}, NULL);
    }
}

static void write_columns(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const builder *build = context;
    for (int32_t column = (int32_t)first; column < end; column++) {
        build->result->triangle.colptr[column] = build->before[column].entries;
        merge_column(build, column, build->before[column], build->result);
    }
}

static bool is_given_in_order(const brt_matrix *matrix) {
    int32_t index = 0;
    while (index < matrix->value_count && matrix->sources[index] == index) {
        index++;
    }
    return index == matrix->value_count;
}

static berth_status fill_matrix(builder *build, berth_error *error) {
    brt_matrix *m = build->result;
    counts *before = build->before;
    brt_parallel_for(build->threads, build->n, COLUMNS_PER_TASK, sort_columns, build);
    before[0] = (counts){0};
    for (int32_t column = 0; column < build->n; column++) {
        before[column + 1].entries += before[column].entries;
        before[column + 1].list_items += before[column].list_items;
    }
    const counts all = before[build->n];
    const int64_t most = brt_max(2 * (int64_t)all.entries, all.list_items - SOURCE_LISTS);
    if (most > BRT_MOST_ENTRIES) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "with both triangles the matrix has %" PRId64 " entries: it may have %d",
                        most, BRT_MOST_ENTRIES);
    }
    m->entries = all.entries;
    m->value_count = (m->given_triangle == BERTH_BOTH ? 2 : 1) * all.entries;
    m->list_items = (int32_t)all.list_items;
    m->triangle =
        (brt_pattern){m->n, m->entries, BRT_NEW(int32_t, m->n + 1), BRT_NEW(int32_t, m->entries)};
    m->diagonals = m->triangle.colptr;
    m->sources = BRT_NEW(int32_t, m->value_count);
    m->lists = BRT_NEW(int32_t, m->list_items);
    if (!m->triangle.colptr || !m->triangle.rows || !m->sources || !m->lists) {
        return brt_no_memory(error, "the matrix's pattern");
    }
    brt_parallel_for(build->threads, build->n, COLUMNS_PER_TASK, write_columns, build);
    m->triangle.colptr[m->n] = m->entries;
    if (is_given_in_order(m)) {
        brt_free(m->sources);
        m->sources = NULL;
    }
    return BERTH_OK;
}

static berth_status run_builder(builder *build, berth_error *error) {
    build->columns = BRT_NEW(int32_t, build->given);
    build->keys = BRT_NEW(entry_key, build->given);
    build->key_starts = BRT_NEW_ZEROED(int32_t, build->n + 1);
    build->before = BRT_NEW(counts, build->n + 1);
    if (!build->columns || !build->keys || !build->key_starts || !build->before) {
        return brt_no_memory(error, "the matrix's pattern");
    }
    if (build->matrix->layout != BERTH_TRIPLETS) {
        brt_parallel_for(build->threads, build->n, BRT_EVEN_RANGES, expand_starts, build);
    }
    brt_parallel_for(build->threads, build->given, BRT_EVEN_RANGES, make_keys, build);
    return group_by_column(build) ? fill_matrix(build, error)
                                  : brt_no_memory(error, "the matrix's pattern");
}

berth_status brt_import_symmetric(const berth_matrix *given, int threads, brt_matrix *matrix,
                                  berth_error *error) {
    builder build = {.matrix = given,
                     .n = (int32_t)given->rows,
                     .given = (int32_t)brt_entry_count(given),
                     .result = matrix};
    build.threads = build.given >= LEAST_THREADED_ENTRIES && threads > 1 ? threads : 1;
    *matrix = (brt_matrix){.n = build.n,
                           .is_symmetric = true,
                           .given = build.given,
                           .given_triangle = given->triangle,
                           .base = given->base};
    const berth_status status = run_builder(&build, error);
    brt_free(build.columns);
    brt_free(build.keys);
    brt_free(build.key_starts);
    brt_free(build.before);
    return status || brt_whole_rows(&matrix->triangle, false, threads, &matrix->rows)
               ? status
               : brt_no_memory(error, "the matrix's rows");
}
