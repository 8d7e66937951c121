/* The elimination tree and the column counts of L, in time almost linear in the entries of A:
 *
 *     parent(j) = min {i > j : Lᵢⱼ ≠ 0},    count(j) = |{i : j is in row subtree i}|.
 *
 * J. W. H. Liu, "The role of elimination trees in sparse factorization", SIAM J. Matrix Anal.
 *   Appl. 11(1), 134-172, 1990.
 * J. R. Gilbert, E. G. Ng and B. W. Peyton, "An efficient algorithm to compute row and column
 *   counts for sparse Cholesky factorization", SIAM J. Matrix Anal. Appl. 15(4), 1075-1091,
 *   1994. */
#include "sparse/analysis/symbolic/elimination.h"

#include "base/error.h"
#include "base/memory.h"

#include <string.h>

enum { NONE = -1 };

/* Three numbers for each vertex or column. Each step names them for its own use. */
typedef struct {
    int32_t *links;
    int32_t *sums;
    int32_t *marks;
} workspace;

/* Leaves each vertex's parent in the marks, and the size of its subtree in the sums. */
static void find_parents(const brt_graph *graph, const int32_t *order, workspace work) {
    int32_t *ancestors = memset(work.links, NONE, (size_t)graph->n * sizeof *ancestors);
    for (int32_t j = 0; j < graph->n && !brt_is_cancelled_at(j); j++) {
        int32_t v = order[j];
        int32_t size = 1;
        BRT_EACH_NEIGHBOUR (u, graph, v) {
            for (int32_t k = *u, above; (above = ancestors[k]) != NONE && above != v; k = above) {
                ancestors[k] = v;
                if (above == k) {
                    work.marks[k] = v;
                    size += work.sums[k];
                    break;
                }
            }
        }
        ancestors[v] = v;
        work.marks[v] = NONE;
        work.sums[v] = size;
    }
}

/* Children keep their order, so a postorder stays as it is. Leaves each subtree's first column in
 * the counts. */
static void postorder(const int32_t *order, workspace work, brt_symbolic *result) {
    int32_t *columns = work.marks; /* each takes the place of its vertex's parent */
    int32_t *room_ends = work.links;
    int32_t roots_end = result->n;
    for (int32_t j = result->n - 1; j >= 0; j--) {
        int32_t v = order[j];
        int32_t parent = work.marks[v];
        int32_t *end = parent == NONE ? &roots_end : &room_ends[parent];
        int32_t column = *end - 1;
        *end -= work.sums[v];
        result->order[column] = v;
        result->parent[column] = parent == NONE ? NONE : columns[parent];
        result->counts[column] = *end;
        columns[v] = room_ends[v] = column;
    }
}

/* The first ancestor of column k that comes after column j. */
static int32_t ancestor_after(int32_t *ancestors, int32_t k, int32_t j) {
    while (k < j) {
        int32_t above = ancestors[k];
        k = above < j ? ancestors[k] = ancestors[above] : above;
    }
    return k;
}

/* Row i of L is a subtree. One is added at each of its leaves, and taken away where two
 * successive ones meet and above i, so that a column's count is the sum over its descendants. */
static void count_columns(const brt_graph *graph, workspace work, brt_symbolic *result) {
    size_t bytes = (size_t)graph->n * sizeof(int32_t);
    int32_t *ancestors = work.links;
    int32_t *changes = memset(work.sums, 0, bytes);
    int32_t *last_columns = memset(work.marks, NONE, bytes); /* in each vertex's row so far */
    for (int32_t j = 0; j < graph->n && !brt_is_cancelled_at(j); j++) {
        int32_t v = result->order[j];
        int32_t first = result->counts[j];
        int32_t count = changes[j] + (first == j);
        BRT_EACH_NEIGHBOUR (u, graph, v) {
            int32_t last = last_columns[*u];
            last_columns[*u] = last > j ? last : j;
            if (last < first) {
                count++;
                if (last != NONE) {
                    changes[ancestor_after(ancestors, last, j)]--;
                }
            }
        }
        last_columns[v] = INT32_MAX;
        result->counts[j] = count;
        int32_t parent = result->parent[j];
        ancestors[j] = parent;
        if (parent != NONE) {
            changes[parent] += count - 1;
        }
    }
}

static void add_totals(workspace work, brt_symbolic *result) {
    int32_t *depths = work.sums;
    int64_t entries = 0;
    double flops = 0;
    int32_t height = 0;
    for (int32_t j = result->n - 1; j >= 0; j--) {
        int64_t count = result->counts[j];
        entries += count;
        flops += (double)(count * count);
        depths[j] = result->parent[j] == NONE ? 1 : depths[result->parent[j]] + 1;
        height = depths[j] > height ? depths[j] : height;
    }
    result->entries = entries;
    result->flops = flops;
    result->height = height;
}

bool brt_eliminate_graph(const brt_graph *graph, const int32_t *order, brt_symbolic *elimination) {
    int32_t n = graph->n;
    *elimination = (brt_symbolic){.n = n,
                                  .order = BRT_NEW(int32_t, n),
                                  .parent = BRT_NEW(int32_t, n),
                                  .counts = BRT_NEW(int32_t, n)};
    workspace work = {BRT_NEW(int32_t, n), BRT_NEW(int32_t, n), BRT_NEW(int32_t, n)};
    bool ok = elimination->order && elimination->parent && elimination->counts && work.links &&
              work.sums && work.marks;
    if (ok) {
        find_parents(graph, order, work);
    }
    if ((ok = ok && !brt_is_cancelled())) {
        postorder(order, work, elimination);
        count_columns(graph, work, elimination);
    }
    if ((ok = ok && !brt_is_cancelled())) {
        add_totals(work, elimination);
    } else {
        brt_symbolic_free(elimination);
    }
    brt_free(work.links);
    brt_free(work.sums);
    brt_free(work.marks);
    return ok;
}

berth_status brt_eliminate(const brt_pattern *pattern, const int32_t *order, int threads,
                           brt_symbolic *elimination, berth_error *error) {
    *elimination = (brt_symbolic){0};
    brt_graph graph;
    bool ok = brt_graph_of_pattern(pattern, threads, &graph) &&
              brt_eliminate_graph(&graph, order, elimination);
    brt_graph_free(&graph);
    return ok ? BERTH_OK : brt_stopped(error, "the elimination tree");
}

void brt_symbolic_free(brt_symbolic *elimination) {
    brt_free(elimination->order);
    brt_free(elimination->parent);
    brt_free(elimination->counts);
    brt_free(elimination->blocks);
    *elimination = (brt_symbolic){0};
}
