/* The elimination tree by Liu's algorithm, and the column counts by Gilbert, Ng and Peyton's. */
#include "sparse/symbolic/elimination.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"

#include <string.h>

typedef struct {
    int32_t *column_of;
    int32_t *ancestor; /* a shortcut up the tree */
    int32_t *size;     /* of each subtree */
    int32_t *parent;   /* before the postorder */
} workspace;

static void invert(const int32_t *order, int32_t n, int threads, int32_t *column_of) {
#pragma omp parallel for num_threads(brt_threads_for(n, threads))
    for (int32_t j = 0; j < n; j++) {
        column_of[order[j]] = j;
    }
}

static void find_parents(const brt_graph *graph, const int32_t *order, workspace *work) {
    int32_t *ancestor = work->ancestor;
    for (int32_t j = 0; j < graph->n; j++) {
        work->parent[j] = -1;
        ancestor[j] = j;
        work->size[j] = 1;
        BRT_EACH_NEIGHBOUR (u, graph, order[j]) {
            int32_t k = work->column_of[*u];
            while (k < j) {
                int32_t above = ancestor[k];
                ancestor[k] = j;
                if (above == k) {
                    work->parent[k] = j;
                    work->size[j] += work->size[k];
                    break;
                }
                k = above;
            }
        }
    }
}

/* Children keep their order, so a postorder stays as it is. Leaves each subtree's first column in
 * the counts. */
static void postorder(const int32_t *order, workspace *work, brt_elimination *result) {
    int32_t *place = work->column_of;
    int32_t *room_end = work->ancestor;
    int32_t roots_end = result->n;
    for (int32_t j = result->n - 1; j >= 0; j--) {
        int32_t parent = work->parent[j];
        int32_t *end = parent < 0 ? &roots_end : &room_end[parent];
        int32_t column = *end - 1;
        *end -= work->size[j];
        place[j] = room_end[j] = column;
        result->order[column] = order[j];
        result->parent[column] = parent < 0 ? -1 : place[parent];
        result->counts[column] = *end;
    }
}

static int32_t find_root(int32_t *ancestor, int32_t k) {
    while (ancestor[k] != k) {
        k = ancestor[k] = ancestor[ancestor[k]];
    }
    return k;
}

/* Row i of L is a subtree. One is added at each of its leaves, and taken away where two
 * successive ones meet and above i, so that a column's count is the sum over its descendants. */
static void count_columns(const brt_graph *graph, workspace *work, brt_elimination *result) {
    int32_t *change = work->size;
    int32_t *last_columns = work->parent; /* of each row so far */
    int32_t *ancestor = work->ancestor;
    for (int32_t j = 0; j < graph->n; j++) {
        int32_t vertex = result->order[j];
        int32_t first = result->counts[j];
        int32_t count = change[j] + (first == j);
        BRT_EACH_NEIGHBOUR (u, graph, vertex) {
            int32_t i = work->column_of[*u];
            if (i < j) {
                continue;
            }
            if (last_columns[i] < first) {
                count++;
                if (last_columns[i] >= 0) {
                    change[find_root(ancestor, last_columns[i])]--;
                }
            }
            last_columns[i] = j;
        }
        result->counts[j] = count;
        int32_t parent = result->parent[j];
        if (parent >= 0) {
            ancestor[j] = parent;
            change[parent] += count - 1;
        }
    }
}

static void add_totals(workspace *work, brt_elimination *result) {
    int32_t *below = memset(work->size, 0, (size_t)result->n * sizeof *below);
    for (int32_t j = 0; j < result->n; j++) {
        int64_t count = result->counts[j];
        result->entries += count;
        result->flops += (double)(count * count);
        int32_t *above = result->parent[j] < 0 ? &result->height : &below[result->parent[j]];
        *above = (int32_t)brt_max(*above, below[j] + 1);
    }
}

bool brt_eliminate_graph(const brt_graph *graph, const int32_t *order, int threads,
                         brt_elimination *elimination) {
    int32_t n = graph->n;
    *elimination = (brt_elimination){.n = n,
                                     .order = BRT_NEW(int32_t, n),
                                     .parent = BRT_NEW(int32_t, n),
                                     .counts = BRT_NEW(int32_t, n)};
    workspace work = {BRT_NEW(int32_t, n), BRT_NEW(int32_t, n), BRT_NEW(int32_t, n),
                      BRT_NEW(int32_t, n)};
    bool ok = elimination->order && elimination->parent && elimination->counts && work.column_of &&
              work.ancestor && work.size && work.parent;
    if (ok) {
        invert(order, n, threads, work.column_of);
        find_parents(graph, order, &work);
        postorder(order, &work, elimination);
#pragma omp parallel for num_threads(brt_threads_for(n, threads))
        for (int32_t j = 0; j < n; j++) {
            work.column_of[elimination->order[j]] = work.ancestor[j] = j;
            work.size[j] = 0;
            work.parent[j] = -1;
        }
        count_columns(graph, &work, elimination);
        add_totals(&work, elimination);
    } else {
        brt_elimination_free(elimination);
    }
    brt_free(work.column_of);
    brt_free(work.ancestor);
    brt_free(work.size);
    brt_free(work.parent);
    return ok;
}

berth_status brt_eliminate(const brt_pattern *pattern, const int32_t *order, int threads,
                           brt_elimination *elimination, berth_error *error) {
    *elimination = (brt_elimination){0};
    brt_graph graph;
    bool ok = brt_graph_of_pattern(pattern, threads, &graph) &&
              brt_eliminate_graph(&graph, order, threads, elimination);
    brt_graph_free(&graph);
    return ok ? BERTH_OK : brt_no_memory(error, "the elimination tree");
}

void brt_elimination_free(brt_elimination *elimination) {
    brt_free(elimination->order);
    brt_free(elimination->parent);
    brt_free(elimination->counts);
    *elimination = (brt_elimination){0};
}
