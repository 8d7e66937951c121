/* The patterns of M that the orderings take. */
#include "sparse/analysis/transform/transform.h"

#include "base/memory.h"

/* Items are offered twice: once to count those of each line, and once to store them. */
typedef struct {
    int32_t count; /* of lines */
    int64_t total;
    int32_t *next; /* from the second pass on, one place before it lie the lines' starts */
    int32_t *items;
} collector;

static bool start_counting(collector *c, int32_t count) {
    int32_t *starts = BRT_NEW_ZEROED(int32_t, count + INT64_C(1));
    *c = (collector){.count = count, .next = starts ? starts + 1 : NULL};
    return starts;
}

static inline void offer(collector *c, int32_t line, int32_t item) {
    if (c->items) {
        c->items[c->next[line]++] = item;
    } else {
        c->next[line] += ++c->total <= BRT_MOST_ENTRIES;
    }
}

static bool start_storing(collector *c) {
    for (int32_t line = 0, start = 0; line < c->count; line++) {
        int32_t items = c->next[line];
        c->next[line] = start;
        start += items;
    }
    c->items = c->total <= BRT_MOST_ENTRIES ? BRT_NEW(int32_t, c->total) : NULL;
    return c->items;
}

static void free_collector(collector *c) {
    brt_free(c->next ? c->next - 1 : NULL);
    brt_free(c->items);
}

/* The two unknowns of a pair get one structure. Without partners, the rows are unsymmetric. */
static void list_pattern(const brt_csr *a, const int32_t *partners, collector *c) {
    for (int32_t u = 0; u < a->n; u++) {
        for (int32_t k = a->rowptr[u]; k < a->rowptr[u + 1]; k++) {
            const int32_t j = a->columns[k];
            if (!partners && u != j) {
                offer(c, u > j ? u : j, u > j ? j : u);
            }
            for (int which = 0; partners && which < 4; which++) {
                const int32_t p = which & 1 ? partners[u] : u;
                const int32_t q = which & 2 ? partners[j] : j;
                if (q >= 0 && p >= q) {
                    offer(c, p, q);
                }
            }
        }
    }
}

/* Going through the rows in turn leaves each column sorted, with its diagonal first. */
static void list_by_columns(const collector *rows, int32_t *last_row, collector *columns) {
    for (int32_t row = 0; row < rows->count; row++) {
        last_row[row] = row;
        offer(columns, row, row);
        for (int32_t at = rows->next[row - 1]; at < rows->next[row]; at++) {
            int32_t column = rows->items[at];
            if (last_row[column] != row) {
                last_row[column] = row;
                offer(columns, column, row);
            }
        }
    }
}

static bool collect_pattern(const brt_csr *a, const int32_t *partners, collector *rows,
                            int32_t *last_row, collector *columns) {
    if (!start_counting(rows, a->n) || !start_counting(columns, a->n)) {
        return false;
    }
    list_pattern(a, partners, rows);
    if (!start_storing(rows)) {
        return false;
    }
    list_pattern(a, partners, rows);
    list_by_columns(rows, last_row, columns);
    if (!start_storing(columns)) {
        return false;
    }
    list_by_columns(rows, last_row, columns);
    return true;
}

static bool find_pattern(const brt_csr *a, const int32_t *partners, brt_pattern *pattern) {
    collector rows = {0};
    collector columns = {0};
    int32_t *last_row = BRT_NEW(int32_t, a->n);
    const bool done = last_row && collect_pattern(a, partners, &rows, last_row, &columns);
    brt_free(last_row);
    free_collector(&rows);
    if (!done) {
        free_collector(&columns);
        return false;
    }
    *pattern = (brt_pattern){a->n, (int32_t)columns.total, columns.next - 1, columns.items};
    return true;
}

bool brt_find_paired_pattern(const brt_matrix *matrix, brt_transform *transform) {
    return find_pattern(&matrix->rows, transform->partners, &transform->pattern);
}

bool brt_symmetrise(const brt_csr *rows, brt_pattern *pattern) {
    return find_pattern(rows, NULL, pattern);
}

bool brt_matched_rows(const brt_matrix *matrix, const brt_transform *transform, brt_csr *rows) {
    const brt_csr a = matrix->rows;
    *rows =
        (brt_csr){a.n, 0, BRT_NEW(int32_t, a.n + INT64_C(1)), BRT_NEW(int32_t, a.entries), NULL};
    if (!rows->rowptr || !rows->columns) {
        return false;
    }
    int32_t count = rows->rowptr[0] = 0;
    for (int32_t u = 0; u < a.n; u++) {
        const int32_t row = transform->row_of[u];
        for (int32_t k = a.rowptr[row]; k < a.rowptr[row + 1]; k++) {
            rows->columns[count] = a.columns[k];
            count += a.columns[k] != u && brt_enters_transform(matrix, k);
        }
        rows->rowptr[u + 1] = count;
    }
    rows->entries = count;
    return true;
}
