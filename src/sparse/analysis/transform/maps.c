/* The change of variables as sparse matrices, and the pattern that it gives. */
#include "sparse/analysis/transform/transform.h"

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

static bool make_map(int64_t count, term_lister *list, const void *context, brt_map *map) {
    collector c;
    if (!start_counting(&c, count)) {
        return false;
    }
    list(context, &c);
    const bool has_room = start_storing(&c) && (c.weights = BRT_NEW(double, c.terms));
    if (has_room) {
        list(context, &c);
    }
    *map = (brt_map){{c.count, (int32_t)c.terms, c.next - 1, c.sources, NULL}, c.weights};
    return has_room;
}

typedef struct {
    const brt_transform *transform;
    bool of_rows;
    bool is_transposed;
} vector_map;

/* M's row or column u takes a share of one of A's. */
static void offer_term(const vector_map *map, collector *c, int32_t u, int32_t line, double share) {
    const double *scales =
        map->of_rows ? map->transform->row_scales : map->transform->column_scales;
    offer(c, map->is_transposed ? line : u, map->is_transposed ? u : line, share * scales[line]);
}

static void list_vector_terms(const void *context, collector *c) {
    const vector_map *map = context;
    for (int32_t u = 0; u < map->transform->n; u++) {
        const brt_pivot *pivot = &map->transform->of[u];
        offer_term(map, c, u, map->of_rows ? pivot->row : u, pivot->own);
        if (pivot->other != 0) {
            offer_term(map, c, u, pivot->partner, pivot->other);
        }
    }
}

static bool map_vectors(const brt_transform *transform, bool of_rows, bool is_transposed,
                        brt_map *map) {
    return make_map(transform->n, list_vector_terms,
                    &(vector_map){transform, of_rows, is_transposed}, map);
}

typedef struct {
    const brt_matrix *matrix;
    const brt_transform *transform;
    const brt_pattern *pattern; /* NULL while that is being found */
    const int32_t *positions;   /* each unknown's place in the pivot order */
} value_map;

static int32_t entry_at(const brt_pattern *pattern, int32_t row, int32_t column) {
    int32_t first = pattern->colptr[column];
    for (int32_t count = pattern->colptr[column + 1] - first; count > 1; count -= count / 2) {
        first += pattern->rows[first + count / 2] <= row ? count / 2 : 0;
    }
    return first;
}

/* M's entry at row p and column q takes `weight` times the matrix's value k. */
static inline void offer_entry(const value_map *map, collector *c, int32_t p, int32_t q, int32_t k,
                               double weight) {
    bool is_symmetric = map->matrix->is_symmetric;
    if (is_symmetric && p < q) {
        return;
    }
    int32_t row = p > q ? p : q;
    int32_t column = p > q ? q : p;
    if (!map->pattern) {
        offer(c, row, column, 0);
    } else if (weight != 0) {
        int32_t entry = entry_at(map->pattern, row, column);
        if (is_symmetric || map->positions[p] >= map->positions[q]) {
            offer(c, entry, k, weight);
        }
        if (!is_symmetric && map->positions[p] <= map->positions[q]) {
            offer(c, map->pattern->entries + entry, k, weight);
        }
    }
}

/* LU leaves out the diagonal entries that the caller did not give, which a matching scatters. */
static void offer_row(const value_map *map, collector *c, int32_t p, int32_t row, double share) {
    const brt_matrix *a = map->matrix;
    const brt_transform *transform = map->transform;
    for (int32_t k = a->rows.rowptr[row]; k < a->rows.rowptr[row + 1]; k++) {
        int32_t j = a->rows.columns[k];
        int32_t index = brt_value_index(&a->rows, k);
        const brt_pivot *pivot = &transform->of[j];
        double scale = transform->row_scales[row] * transform->column_scales[j];
        double weight = share * (scale < LARGEST_WEIGHT ? scale : LARGEST_WEIGHT);
        if (a->is_symmetric || a->sources[k] != SOURCE_ZERO) {
            offer_entry(map, c, p, j, index, weight * pivot->own);
        }
        if (pivot->partner >= 0) {
            offer_entry(map, c, p, pivot->partner, index,
                        weight * transform->of[pivot->partner].other);
        }
    }
}

static void list_value_terms(const void *context, collector *c) {
    const value_map *map = context;
    for (int32_t p = 0; p < map->transform->n; p++) {
        const brt_pivot *pivot = &map->transform->of[p];
        offer_row(map, c, p, pivot->row, pivot->own);
        if (map->pattern ? pivot->other != 0 : pivot->partner >= 0) {
            offer_row(map, c, p, pivot->partner, pivot->other);
        }
    }
}

bool brt_map_transform(const brt_matrix *matrix, const int32_t *order, brt_transform *transform) {
    const int64_t count = (matrix->is_symmetric ? 1 : 2) * (int64_t)transform->pattern.entries;
    int32_t *positions = BRT_NEW(int32_t, matrix->n);
    transform->row_norms = BRT_NEW(double, matrix->n);
    bool done = positions && transform->row_norms;
    for (int32_t k = 0; done && k < matrix->n; k++) {
        positions[order[k]] = k;
        transform->row_norms[k] = transform->of[k].own != 0 || transform->of[k].other != 0;
    }
    done = done && make_map(count, list_value_terms,
                            &(value_map){matrix, transform, &transform->pattern, positions},
                            &transform->values);
    for (int side = 0; side < (matrix->is_symmetric ? 1 : 2); side++) {
        done = done && map_vectors(transform, !side, false, &transform->left[side]) &&
               map_vectors(transform, side, true, &transform->right[side]);
    }
    brt_free(positions);
    return done;
}

static int64_t map_bytes(const brt_map *map) {
    return map->rows.n * (int64_t)sizeof(int32_t) +
           map->rows.entries * (int64_t)(sizeof(int32_t) + sizeof(double));
}

int64_t brt_transform_bytes(const brt_transform *transform) {
    return transform->n * (int64_t)(sizeof(brt_pivot) + 3 * sizeof(double) + sizeof(int32_t)) +
           transform->pattern.entries * (int64_t)sizeof(int32_t) + map_bytes(&transform->values) +
           2 * (map_bytes(&transform->left[0]) + map_bytes(&transform->left[1]));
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
    if (!start_counting(rows, map->transform->n) || !start_counting(columns, map->transform->n)) {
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

bool brt_find_transformed_pattern(const brt_matrix *matrix, brt_transform *transform) {
    collector rows = {0};
    collector columns = {0};
    int32_t *last_row = BRT_NEW(int32_t, matrix->n);
    const bool done = last_row && collect_pattern(&(value_map){matrix, transform, NULL, NULL},
                                                  &rows, last_row, &columns);
    brt_free(last_row);
    free_collector(&rows);
    if (!done) {
        free_collector(&columns);
        return false;
    }
    transform->pattern =
        (brt_pattern){matrix->n, (int32_t)columns.terms, columns.next - 1, columns.sources};
    return true;
}
