/* From any of the caller's layouts to the sorted lower triangle. */
#include "sparse/matrix/pattern.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"

#include <stdbool.h>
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
    int32_t duplicates;
    int32_t mirrors;
} tally;

typedef struct {
    const berth_matrix *matrix;
    int32_t n;
    int32_t given;
    int threads;
    int32_t *columns; /* of each key, until the keys are grouped */
    entry_key *keys;
    int32_t *key_starts; /* n + 1 */
    tally *before;       /* n + 1: what the earlier columns hold */
    brt_pattern *pattern;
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

/* Adds a sorted column to `used`, and writes it into `pattern` unless that is NULL. */
static inline tally merge_column(const builder *build, int32_t column, tally used,
                                 brt_pattern *pattern) {
    int32_t k = build->key_starts[column];
    int32_t end = build->key_starts[column + 1];
    for (int32_t row = column;; row = row_of(build->keys[k])) {
        int32_t entry = used.entries++;
        int32_t source = -1;
        for (; k < end && row_of(build->keys[k]) == row; k++) {
            bool is_mirror = build->keys[k] & MIRROR_BIT;
            if (!is_mirror && source < 0) {
                source = source_of(build->keys[k]);
                continue;
            }
            int32_t link = is_mirror ? used.mirrors++ : used.duplicates++;
            if (pattern) {
                brt_link *links = is_mirror ? pattern->mirrors : pattern->duplicates;
                links[link] = (brt_link){entry, source_of(build->keys[k])};
            }
        }
        if (pattern) {
            pattern->rows[entry] = row;
            pattern->sources[entry] = source;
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
        build->before[column + 1] = merge_column(build, column, (tally){0}, NULL);
    }
}

static void write_columns(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const builder *build = context;
    for (int32_t column = (int32_t)first; column < end; column++) {
        build->pattern->starts[column] = build->before[column].entries;
        merge_column(build, column, build->before[column], build->pattern);
    }
}

static bool fill_pattern(builder *build) {
    brt_pattern *pattern = build->pattern;
    tally *before = build->before;
    brt_parallel_for(build->threads, build->n, COLUMNS_PER_TASK, sort_columns, build);
    before[0] = (tally){0};
    for (int32_t column = 0; column < build->n; column++) {
        before[column + 1].entries += before[column].entries;
        before[column + 1].duplicates += before[column].duplicates;
        before[column + 1].mirrors += before[column].mirrors;
    }

    pattern->entries = before[build->n].entries;
    pattern->duplicate_count = before[build->n].duplicates;
    pattern->mirror_count = before[build->n].mirrors;
    pattern->starts = BRT_NEW(int32_t, build->n + 1);
    pattern->rows = BRT_NEW(int32_t, pattern->entries);
    pattern->sources = BRT_NEW(int32_t, pattern->entries);
    pattern->duplicates = BRT_NEW(brt_link, pattern->duplicate_count);
    pattern->mirrors = BRT_NEW(brt_link, pattern->mirror_count);
    if (!pattern->starts || !pattern->rows || !pattern->sources || !pattern->duplicates ||
        !pattern->mirrors) {
        return false;
    }
    brt_parallel_for(build->threads, build->n, COLUMNS_PER_TASK, write_columns, build);
    pattern->starts[build->n] = pattern->entries;
    return true;
}

static berth_status run_builder(builder *build, berth_error *error) {
    build->columns = BRT_NEW(int32_t, build->given);
    build->keys = BRT_NEW(entry_key, build->given);
    build->key_starts = BRT_NEW_ZEROED(int32_t, build->n + 1);
    build->before = BRT_NEW(tally, build->n + 1);
    if (!build->columns || !build->keys || !build->key_starts || !build->before) {
        return brt_no_memory(error, "the matrix's pattern");
    }
    if (build->matrix->layout != BERTH_TRIPLETS) {
        brt_parallel_for(build->threads, build->n, BRT_EVEN_RANGES, expand_starts, build);
    }
    brt_parallel_for(build->threads, build->given, BRT_EVEN_RANGES, make_keys, build);
    return group_by_column(build) && fill_pattern(build)
               ? BERTH_OK
               : brt_no_memory(error, "the matrix's pattern");
}

berth_status brt_pattern_build(const berth_matrix *matrix, int threads, brt_pattern *pattern,
                               berth_error *error) {
    builder build = {
        .matrix = matrix, .given = (int32_t)brt_entry_count(matrix), .pattern = pattern};
    build.n = (int32_t)matrix->rows;
    build.threads = build.given >= LEAST_THREADED_ENTRIES && threads > 1 ? threads : 1;
    *pattern = (brt_pattern){.n = build.n,
                             .given = build.given,
                             .both_triangles = matrix->triangle == BERTH_BOTH,
                             .layout = matrix->layout,
                             .triangle = matrix->triangle,
                             .base = matrix->base};
    berth_status status = run_builder(&build, error);
    brt_free(build.columns);
    brt_free(build.keys);
    brt_free(build.key_starts);
    brt_free(build.before);
    if (status) {
        brt_pattern_free(pattern);
    }
    return status;
}

void brt_pattern_free(brt_pattern *pattern) {
    brt_free(pattern->starts);
    brt_free(pattern->rows);
    brt_free(pattern->sources);
    brt_free(pattern->duplicates);
    brt_free(pattern->mirrors);
    *pattern = (brt_pattern){0};
}
