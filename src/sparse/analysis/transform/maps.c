#include "sparse/analysis/transform/maps.h"

#include "base/memory.h"

#include <math.h>

/* Two scales that meet only in a zero may have no finite product. */
#define LARGEST_WEIGHT 0x1p1020

/* Terms are offered twice: once to count those of each result, and once to store them. */
typedef struct {
    int32_t count; /* of results */
    int64_t terms;
    int32_t *next; /* from the second pass on, one place before it lie the results' starts */
    int32_t *sources;
    double *weights;
} collector;

static bool start_counting(collector *c, int64_t count) {
    int32_t *starts = count <= BRT_MOST_ENTRIES ? BRT_NEW_ZEROED(int32_t, count + 1) : NULL;
    *c = (collector){.count = (int32_t)count, .next = starts ? starts + 1 : NULL};
    return starts;
}

static inline void offer(collector *c, int32_t result, int32_t source, double weight) {
    if (!c->sources) {
        c->next[result] += ++c->terms <= BRT_MOST_ENTRIES;
        return;
    }
    int32_t at = c->next[result]++;
    c->sources[at] = source;
    if (c->weights) {
        c->weights[at] = weight;
    }
}

static bool start_storing(collector *c) {
    for (int32_t result = 0, start = 0; result < c->count; result++) {
        int32_t terms = c->next[result];
        c->next[result] = start;
        start += terms;
    }
    c->sources = c->terms <= BRT_MOST_ENTRIES ? BRT_NEW(int32_t, c->terms) : NULL;
    return c->sources;
}

static void free_collector(collector *c) {
    brt_free(c->next ? c->next - 1 : NULL);
    brt_free(c->sources);
}

typedef void term_lister(const void *context, collector *c);

static void plan_map(brt_machine *machine, int64_t count, term_lister *list, const void *context,
                     brt_map *map) {
    collector c;
    if (start_counting(&c, count)) {
        list(context, &c);
        BRT_TABLE(machine, map->weights, c.terms);
    }
    if (c.next && (c.weights = map->weights) && start_storing(&c)) {
        list(context, &c);
        brt_plan_product(machine, (brt_rows){c.count, c.next - 1, c.sources, NULL}, &map->sums);
    } else {
        brt_machine_lacks_memory(machine);
    }
    free_collector(&c);
}

typedef struct {
    const brt_pivots *pivots;
    bool of_rows;
    bool is_transposed;
} vector_map;

/* M's row or column u takes a share of one of A's. */
static void offer_term(const vector_map *map, collector *c, int32_t u, int32_t line, double share) {
    const double *scales = map->of_rows ? map->pivots->row_scales : map->pivots->column_scales;
    offer(c, map->is_transposed ? line : u, map->is_transposed ? u : line, share * scales[line]);
}

static void list_vector_terms(const void *context, collector *c) {
    const vector_map *map = context;
    for (int32_t u = 0; u < map->pivots->n; u++) {
        const brt_pivot *pivot = &map->pivots->of[u];
        offer_term(map, c, u, map->of_rows ? pivot->row : u, pivot->own);
        if (pivot->other != 0) {
            offer_term(map, c, u, pivot->partner, pivot->other);
        }
    }
}

void brt_plan_vector_maps(brt_machine *machine, const brt_pivots *pivots, bool of_rows,
                          brt_map *map, brt_map *transpose) {
    plan_map(machine, pivots->n, list_vector_terms, &(vector_map){pivots, of_rows, false}, map);
    plan_map(machine, pivots->n, list_vector_terms, &(vector_map){pivots, of_rows, true},
             transpose);
}

typedef struct {
    const brt_stored_matrix *matrix;
    const brt_pivots *pivots;
    const brt_pattern *pattern; /* NULL while that is being found */
    const int32_t *turns;       /* each unknown's place in the pivot order */
} value_map;

static int32_t entry_at(const brt_pattern *pattern, int32_t row, int32_t column) {
    int32_t first = pattern->starts[column];
    for (int32_t count = pattern->starts[column + 1] - first; count > 1; count -= count / 2) {
        first += pattern->rows[first + count / 2] <= row ? count / 2 : 0;
    }
    return first;
}

/* M's entry at row p and column q takes `weight` times the matrix's entry k. */
static inline void offer_entry(const value_map *map, collector *c, int32_t p, int32_t q, int32_t k,
                               double weight) {
    bool is_symmetric = map->matrix->form.is_symmetric;
    if (is_symmetric && p < q) {
        return;
    }
    int32_t row = p > q ? p : q;
    int32_t column = p > q ? q : p;
    if (!map->pattern) {
        offer(c, row, column, 0);
    } else if (weight != 0) {
        int32_t entry = entry_at(map->pattern, row, column);
        if (is_symmetric || map->turns[p] >= map->turns[q]) {
            offer(c, entry, k, weight);
        }
        if (!is_symmetric && map->turns[p] <= map->turns[q]) {
            offer(c, map->pattern->entries + entry, k, weight);
        }
    }
}

/* LU leaves out the diagonal entries that the caller did not give, which a matching scatters. */
static void offer_row(const value_map *map, collector *c, int32_t p, int32_t row, double share) {
    const brt_stored_matrix *a = map->matrix;
    const brt_pivots *pivots = map->pivots;
    for (int32_t k = a->starts[row]; k < a->starts[row + 1]; k++) {
        int32_t j = a->columns[k];
        const brt_pivot *pivot = &pivots->of[j];
        double scale = pivots->row_scales[row] * pivots->column_scales[j];
        double weight = share * (scale < LARGEST_WEIGHT ? scale : LARGEST_WEIGHT);
        if (a->form.is_symmetric || a->sources[k] != SOURCE_ZERO) {
            offer_entry(map, c, p, j, k, weight * pivot->own);
        }
        if (pivot->partner >= 0) {
            offer_entry(map, c, p, pivot->partner, k, weight * pivots->of[pivot->partner].other);
        }
    }
}

static void list_value_terms(const void *context, collector *c) {
    const value_map *map = context;
    for (int32_t p = 0; p < map->pivots->n; p++) {
        const brt_pivot *pivot = &map->pivots->of[p];
        offer_row(map, c, p, pivot->row, pivot->own);
        if (map->pattern ? pivot->other != 0 : pivot->partner >= 0) {
            offer_row(map, c, p, pivot->partner, pivot->other);
        }
    }
}

void brt_plan_value_map(brt_machine *machine, const brt_stored_matrix *matrix,
                        const brt_pivots *pivots, const brt_pattern *pattern, const int32_t *order,
                        brt_map *map) {
    int64_t count = (matrix->form.is_symmetric ? 1 : 2) * (int64_t)pattern->entries;
    int32_t *turns = BRT_NEW(int32_t, matrix->n);
    if (!turns) {
        brt_machine_lacks_memory(machine);
        return;
    }
    for (int32_t k = 0; k < matrix->n; k++) {
        turns[order[k]] = k;
    }
    plan_map(machine, count, list_value_terms, &(value_map){matrix, pivots, pattern, turns}, map);
    brt_free(turns);
}

/* Going through the rows in turn leaves each column sorted, with its diagonal first. */
static void list_by_columns(const collector *rows, int32_t *last_row, collector *columns) {
    for (int32_t row = 0; row < rows->count; row++) {
        last_row[row] = row;
        offer(columns, row, row, 0);
        for (int32_t at = rows->next[row - 1]; at < rows->next[row]; at++) {
            int32_t column = rows->sources[at];
            if (last_row[column] != row) {
                last_row[column] = row;
                offer(columns, column, row, 0);
            }
        }
    }
}

static bool collect_pattern(const value_map *map, collector *rows, int32_t *last_row,
                            collector *columns) {
    if (!start_counting(rows, map->pivots->n) || !start_counting(columns, map->pivots->n)) {
        return false;
    }
    list_value_terms(map, rows);
    if (!start_storing(rows)) {
        return false;
    }
    list_value_terms(map, rows);
    list_by_columns(rows, last_row, columns);
    if (!start_storing(columns)) {
        return false;
    }
    list_by_columns(rows, last_row, columns);
    return true;
}

berth_status brt_pivoted_pattern(const brt_stored_matrix *matrix, const brt_pivots *pivots,
                                 brt_pattern *pattern, berth_error *error) {
    collector rows = {0};
    collector columns = {0};
    int32_t *last_row = BRT_NEW(int32_t, matrix->n);
    bool done = last_row && collect_pattern(&(value_map){matrix, pivots, NULL, NULL}, &rows,
                                            last_row, &columns);
    brt_free(last_row);
    free_collector(&rows);
    int32_t *sources = done ? BRT_NEW(int32_t, columns.terms) : NULL;
    if (!sources) {
        free_collector(&columns);
        return brt_no_memory(error, "the pivoted matrix");
    }
    *pattern = (brt_pattern){.n = matrix->n,
                             .entries = (int32_t)columns.terms,
                             .starts = columns.next - 1,
                             .rows = columns.sources,
                             .given = (int32_t)columns.terms,
                             .sources = sources,
                             .triangle = BERTH_LOWER,
                             .base = matrix->base};
    for (int32_t entry = 0; entry < pattern->entries; entry++) {
        sources[entry] = entry;
    }
    return BERTH_OK;
}
