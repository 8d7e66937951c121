/* The pattern of M + Mᵀ, in which the two unknowns of a pair have one structure. */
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

static void list_pattern(const brt_matrix *a, const brt_transform *transform, collector *c) {
    const int32_t *partners = transform->partners;
    for (int32_t u = 0; u < a->n; u++) {
        const int32_t row = transform->row_of[u];
        for (int32_t k = a->rows.rowptr[row]; k < a->rows.rowptr[row + 1]; k++) {
            const int32_t j = a->rows.columns[k];
            for (int which = 0; brt_enters_transform(a, k) && which < 4; which++) {
                const int32_t p = which & 1 ? partners[u] : u;
                const int32_t q = which & 2 ? partners[j] : j;
                if (p >= 0 && q >= 0 && (p >= q || !a->is_symmetric)) {
                    offer(c, p > q ? p : q, p > q ? q : p);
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

static bool collect_pattern(const brt_matrix *a, const brt_transform *transform, collector *rows,
                            int32_t *last_row, collector *columns) {
    if (!start_counting(rows, transform->n) || !start_counting(columns, transform->n)) {
        return false;
    }
    list_pattern(a, transform, rows);
    if (!start_storing(rows)) {
        return false;
    }
    list_pattern(a, transform, rows);
    list_by_columns(rows, last_row, columns);
    if (!start_storing(columns)) {
        return false;
    }
    list_by_columns(rows, last_row, columns);
    return true;
}

bool brt_find_transformed_pattern(const brt_matrix *matrix, brt_transform *transform) {
    collector rows = {0};
    collector columns = {0};
    int32_t *last_row = BRT_NEW(int32_t, matrix->n);
    const bool done = last_row && collect_pattern(matrix, transform, &rows, last_row, &columns);
    brt_free(last_row);
    free_collector(&rows);
    if (!done) {
        free_collector(&columns);
        return false;
    }
    transform->pattern =
        (brt_pattern){matrix->n, (int32_t)columns.total, columns.next - 1, columns.items};
    return true;
}
