/* A multifrontal elimination that keeps no factor. A pivot that its front cannot take is delayed to
 * the parent's. The device then repeats the same eliminations.
 * I. S. Duff and J. K. Reid, "The multifrontal solution of indefinite sparse symmetric linear
 * equations", ACM Trans. Math. Softw. 9(3), 1983, 302-325. */
#include "base/memory.h"
#include "sparse/analysis/symbolic/supernodes.h"
#include "sparse/analysis/transform/front.h"

/* Some tens of seconds, and half a GiB. */
#define MOST_WORK 4e10
enum { LARGEST_FRONT = 8192 };

enum { SMALL_BLOCK = 8 };

typedef struct {
    const brt_transform_request *request;
    brt_supernodes supernodes;
    int32_t *unknown_of_row;
    int32_t *row_places; /* each unknown's, in the front at hand */
    int32_t *column_places;

    brt_front *stack; /* the fronts whose parents have yet to take what is left of them */
    int32_t *parents;
    int32_t height;
    brt_pivot_record record;
} searcher;

/* Larger blocks offer more pivots, and so delay fewer. */
static bool worth_merging(const brt_block *child, const brt_block *parent, const void *context) {
    (void)context;
    return child->pivots + parent->pivots <= SMALL_BLOCK && 2 * child->below >= parent->below;
}

static void free_front(brt_front *front) {
    brt_free(front->rows);
    brt_free(front->values);
}

static void name_next(searcher *s, brt_front *front, int32_t *count, int32_t row, int32_t column) {
    s->row_places[row] = s->column_places[column] = *count;
    front->rows[*count] = row;
    front->columns[(*count)++] = column;
}

static void name_front(searcher *s, int32_t node, int32_t first_child, brt_front *front) {
    const brt_supernodes *nodes = &s->supernodes;
    int32_t count = 0;
    for (int32_t j = nodes->first[node]; j < nodes->first[node + 1]; j++) {
        name_next(s, front, &count, nodes->order[j], nodes->order[j]);
    }
    for (const brt_front *child = s->stack + first_child; child < s->stack + s->height; child++) {
        for (int32_t k = child->done; k < child->summed; k++) {
            name_next(s, front, &count, child->rows[k], child->columns[k]);
        }
    }
    for (int64_t at = nodes->row_starts[node]; at < nodes->row_starts[node + 1]; at++) {
        int32_t unknown = nodes->order[nodes->rows[at]];
        name_next(s, front, &count, unknown, unknown);
    }
}

static void add_entry(const searcher *s, brt_front *front, int32_t row, int32_t column,
                      double value) {
    const brt_transform *scaled = s->record.transform;
    if (value != 0) {
        front->values[(int64_t)s->row_places[s->unknown_of_row[row]] * front->size +
                      s->column_places[column]] +=
            value * scaled->row_scales[row] * scaled->column_scales[column];
    }
}

/* The entries of the j-th unknown's row and column that no earlier one has taken. */
static void add_arrow(const searcher *s, brt_front *front, int32_t j) {
    const brt_matrix *a = s->request->matrix;
    const brt_csr *columns = a->is_symmetric ? &a->rows : &a->columns;
    const double *values = s->request->values;
    const int32_t *position = s->supernodes.column_of;
    int32_t unknown = s->supernodes.order[j];
    int32_t own_row = s->record.start->of[unknown].row;
    for (int32_t k = a->rows.rowptr[own_row]; k < a->rows.rowptr[own_row + 1]; k++) {
        if (position[a->rows.columns[k]] >= j) {
            add_entry(s, front, own_row, a->rows.columns[k], values[brt_value_index(&a->rows, k)]);
        }
    }
    for (int32_t k = columns->rowptr[unknown]; k < columns->rowptr[unknown + 1]; k++) {
        int32_t row = columns->columns[k];
        if (position[s->unknown_of_row[row]] > j) {
            add_entry(s, front, row, unknown, values[columns->value_index[k]]);
        }
    }
}

static void add_child(const searcher *s, brt_front *front, const brt_front *child) {
    for (int32_t i = child->done; i < child->size; i++) {
        const double *from = child->values + (int64_t)i * child->size;
        double *to = front->values + (int64_t)s->row_places[child->rows[i]] * front->size;
        for (int32_t j = child->done; j < child->size; j++) {
            to[s->column_places[child->columns[j]]] += from[j];
        }
    }
}

/* False for lack of memory. */
static bool take_node(searcher *s, int32_t node) {
    const brt_supernodes *nodes = &s->supernodes;
    brt_front front = {.summed = nodes->first[node + 1] - nodes->first[node]};
    int32_t first_child = s->height;
    while (first_child > 0 && s->parents[first_child - 1] == node) {
        first_child--;
        front.summed += s->stack[first_child].summed - s->stack[first_child].done;
    }
    front.size = front.summed + (int32_t)(nodes->row_starts[node + 1] - nodes->row_starts[node]);
    int64_t entries = (int64_t)front.size * front.size;
    s->record.work_left =
        front.size > LARGEST_FRONT ? 0 : s->record.work_left - 4 * (double)entries;
    if (s->record.work_left <= 0) {
        return true;
    }
    front.rows = BRT_NEW(int32_t, 2 * (int64_t)front.size);
    front.values = BRT_NEW_ZEROED(double, entries);
    if (!front.rows || !front.values) {
        free_front(&front);
        return false;
    }
    front.columns = front.rows + front.size;
    name_front(s, node, first_child, &front);
    for (int32_t j = nodes->first[node]; j < nodes->first[node + 1]; j++) {
        add_arrow(s, &front, j);
    }
    for (; s->height > first_child; free_front(&s->stack[s->height])) {
        add_child(s, &front, &s->stack[--s->height]);
    }
    brt_eliminate_front(&front, nodes->parent[node] < 0, &s->record);
    if (nodes->parent[node] < 0) {
        free_front(&front);
    } else {
        s->parents[s->height] = nodes->parent[node];
        s->stack[s->height++] = front;
    }
    return true;
}

static berth_status take_nodes(searcher *s, berth_error *error) {
    brt_transform *transform = s->record.transform;
    s->unknown_of_row = BRT_NEW(int32_t, transform->n);
    s->row_places = BRT_NEW(int32_t, transform->n);
    s->column_places = BRT_NEW(int32_t, transform->n);
    s->stack = BRT_NEW(brt_front, s->supernodes.count);
    s->parents = BRT_NEW(int32_t, s->supernodes.count);
    transform->order = BRT_NEW(int32_t, transform->n);
    bool has_room = s->unknown_of_row && s->row_places && s->column_places && s->stack &&
                    s->parents && transform->order;
    for (int32_t u = 0; has_room && u < transform->n; u++) {
        s->unknown_of_row[s->record.start->of[u].row] = u;
    }
    for (int32_t node = 0; has_room && node < s->supernodes.count && s->record.work_left > 0;
         node++) {
        has_room = take_node(s, node);
    }
    return !has_room                ? brt_no_memory(error, "the search for pivots")
           : s->record.is_cancelled ? BERTH_CANCELLED
                                    : BERTH_OK;
}

berth_status brt_search_pivots(const brt_transform_request *request, brt_transform *transform,
                               berth_error *error) {
    const brt_pattern *pattern = &request->matched->pattern;
    searcher s = {.request = request,
                  .record = {.start = request->matched,
                             .transform = transform,
                             .is_symmetric = request->matrix->is_symmetric,
                             .progress = &request->progress,
                             .error = error}};
    brt_symbolic elimination = {0};
    berth_status status =
        brt_eliminate(pattern, request->order, request->threads, &elimination, error);
    if (!status && elimination.flops < MOST_WORK / 2 &&
        !(status = brt_find_supernodes(pattern, &elimination, worth_merging, NULL, request->threads,
                                       &s.supernodes, error))) {
        s.record.work_left = MOST_WORK;
        status = take_nodes(&s, error);
    }
    if (s.record.work_left <= 0) {
        brt_free(transform->order);
        transform->order = NULL;
    }
    while (s.height > 0) {
        free_front(&s.stack[--s.height]);
    }
    brt_symbolic_free(&elimination);
    brt_supernodes_free(&s.supernodes);
    brt_free(s.unknown_of_row);
    brt_free(s.row_places);
    brt_free(s.column_places);
    brt_free(s.stack);
    brt_free(s.parents);
    return status;
}
