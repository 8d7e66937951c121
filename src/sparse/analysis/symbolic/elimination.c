/* The elimination tree, in time almost linear in the entries of A:
 *
 *     parent(j) = min {i > j : Lᵢⱼ ≠ 0}.
 *
 * J. W. H. Liu, "The role of elimination trees in sparse factorization", SIAM J. Matrix Anal.
 *   Appl. 11(1), 134-172, 1990. */
#include "sparse/analysis/symbolic/elimination.h"

#include "base/error.h"
#include "base/memory.h"
#include "os/pool.h"
#include "sparse/analysis/symbolic/parents.h"

#include <string.h>

enum { NONE = -1, CHUNKS_EACH = 32, PARENTS_AHEAD = 32 };

/* Threads copy the graph in the pivots' order, so that the later passes read streams. */
typedef struct {
    const brt_graph *graph;
    const int32_t *order;
    int32_t *position_of;
    brt_pivot_graph *copy;
    int chunks;
    int64_t starts[CHUNKS_EACH * BRT_MOST_CHUNKS + 1];
} permuting;

static void measure_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    permuting *p = context;
    for (int chunk = (int)first; chunk < end; chunk++) {
        const int32_t stop = brt_chunk_start(p->graph->n, chunk + 1, p->chunks);
        int64_t size = 0;
        for (int32_t j = brt_chunk_start(p->graph->n, chunk, p->chunks); j < stop; j++) {
            p->position_of[p->order[j]] = j;
            size += p->graph->degrees[p->order[j]];
        }
        p->starts[chunk + 1] = size;
    }
}

/* So it is with the unknowns of one node of a mesh, whose lists are in the same order. */
static bool repeats_previous(const brt_pivot_graph *copy, const int32_t starts[4], int32_t j) {
    if (starts[3] - starts[2] != starts[1] - starts[0] + 1) {
        return false;
    }
    const int32_t *previous = copy->neighbours + starts[0];
    const int32_t *own = copy->neighbours + starts[2];
    int32_t same = 0;
    const int32_t count = starts[1] - starts[0];
    while (same < count && own[same] == previous[same]) {
        same++;
    }
    return own[same] == j - 1 &&
           !memcmp(own + same + 1, previous + same, (size_t)(count - same) * sizeof *own);
}

static void copy_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const permuting *p = context;
    const brt_graph *graph = p->graph;
    const int32_t *position_of = p->position_of;
    int32_t *neighbours = p->copy->neighbours;
    const int32_t stop = brt_chunk_start(graph->n, (int)end, p->chunks);
    int32_t at = (int32_t)p->starts[first];
    int32_t earlier[4] = {0, 0, at, at}; /* the bounds of the last two pivots' earlier lists */
    for (int32_t j = brt_chunk_start(graph->n, (int)first, p->chunks);
         j < stop && !brt_is_cancelled_at(j); j++) {
        if (j < stop - 2 * BRT_LISTS_AHEAD) {
            brt_prefetch_lists(graph, p->order[j + BRT_LISTS_AHEAD],
                               p->order[j + 2 * BRT_LISTS_AHEAD]);
        }
        const int32_t next = at + graph->degrees[p->order[j]];
        int32_t later = next - 1;
        earlier[0] = earlier[2];
        earlier[1] = earlier[3];
        earlier[2] = at;
        BRT_EACH_NEIGHBOUR (u, graph, p->order[j]) {
            const int32_t position = position_of[*u];
            neighbours[at] = neighbours[later] = position;
            at += position < j;
            later -= position > j;
        }
        p->copy->starts[2 * (int64_t)j + 1] = earlier[3] = at;
        p->copy->repeats[j] = repeats_previous(p->copy, earlier, j);
        p->copy->starts[2 * (int64_t)j + 2] = at = next;
    }
}

static void permute(permuting *p, int threads) {
    p->chunks = threads > 1 ? CHUNKS_EACH * threads : 1;
    brt_parallel_for(threads, p->chunks, 1, measure_chunks, p);
    for (int chunk = 0; chunk < p->chunks; chunk++) {
        p->starts[chunk + 1] += p->starts[chunk];
    }
    p->copy->starts[0] = 0;
    brt_parallel_for(threads, p->chunks, 1, copy_chunks, p);
}

typedef struct {
    brt_forest forest;
    const int32_t *columns;
    brt_symbolic *result;
} placing;

/* Children keep their order, so a postorder stays as it is. A subtree's room fills from its end,
 * which in the end is its first column. Each size gives way to a depth. */
static int32_t find_columns(brt_forest f, int32_t n, int32_t *columns) {
    int32_t *room_ends = f.ancestors;
    int32_t *depths = f.sizes;
    int32_t roots_end = n;
    int32_t deepest = NONE;
    for (int32_t j = n - 1; j >= 0; j--) {
        if (j >= PARENTS_AHEAD) {
            const int64_t soon = brt_max(f.parents[j - PARENTS_AHEAD], 0);
            __builtin_prefetch(room_ends + soon);
            __builtin_prefetch(depths + soon);
        }
        const int32_t parent = f.parents[j];
        int32_t *end = parent == NONE ? &roots_end : &room_ends[parent];
        columns[j] = room_ends[j] = *end - 1;
        *end -= f.sizes[j];
        depths[j] = parent == NONE ? 0 : depths[parent] + 1;
        deepest = depths[j] > deepest ? depths[j] : deepest;
    }
    return deepest + 1;
}

static void place_columns(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const placing p = *(placing *)context;
    const brt_symbolic result = *p.result;
    for (int32_t j = (int32_t)first; j < end; j++) {
        const int32_t parent = p.forest.parents[j];
        result.order[p.columns[j]] = j;
        result.parent[p.columns[j]] = parent == NONE ? NONE : p.columns[parent];
        result.counts[p.columns[j]] = p.forest.ancestors[j];
    }
}

/* Leaves each column's position in the order, and its subtree's first column in the counts. */
static bool postorder(brt_forest f, int threads, brt_symbolic *result) {
    int32_t *columns = BRT_NEW(int32_t, result->n);
    if (columns) {
        result->height = find_columns(f, result->n, columns);
        brt_parallel_for(threads, result->n, BRT_EVEN_RANGES, place_columns,
                         &(placing){f, columns, result});
    }
    brt_free(columns);
    return columns;
}

typedef struct {
    const int32_t *unknowns;
    int32_t *positions;
} naming;

static void name_unknowns(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const naming *of = context;
    for (int64_t j = first; j < end; j++) {
        of->positions[j] = of->unknowns[of->positions[j]];
    }
}

bool brt_eliminate_graph(const brt_graph *graph, const int32_t *order, int threads,
                         brt_symbolic *elimination) {
    const int32_t n = graph->n;
    threads = brt_threads_for(graph->size, threads);
    *elimination = (brt_symbolic){.n = n,
                                  .order = BRT_NEW(int32_t, n),
                                  .parent = BRT_NEW(int32_t, n),
                                  .counts = BRT_NEW(int32_t, n)};
    const brt_forest f = {BRT_NEW(int32_t, n), BRT_NEW(int32_t, n), BRT_NEW(int32_t, n)};
    brt_pivot_graph copy = {BRT_NEW(int32_t, 2 * (int64_t)n + 1), BRT_NEW(int32_t, graph->size),
                            BRT_NEW(bool, n), f.sizes};
    bool ok = elimination->order && elimination->parent && elimination->counts && f.ancestors &&
              f.sizes && f.parents && copy.starts && copy.neighbours && copy.repeats;
    if (ok) {
        permute(&(permuting){graph, order, f.parents, &copy, 0, {0}}, threads);
    }
    ok = ok && !brt_is_cancelled() && brt_find_parents(&copy, n, threads, f) &&
         postorder(f, threads, elimination) &&
         brt_count_columns(&copy, f.ancestors, f.parents, threads, elimination);
    if (ok) {
        brt_parallel_for(threads, n, BRT_EVEN_RANGES, name_unknowns,
                         &(naming){order, elimination->order});
    } else {
        brt_symbolic_free(elimination);
    }
    brt_free(f.ancestors);
    brt_free(f.sizes);
    brt_free(f.parents);
    brt_free(copy.starts);
    brt_free(copy.neighbours);
    brt_free(copy.repeats);
    return ok;
}

berth_status brt_eliminate(const brt_pattern *pattern, const int32_t *order, int threads,
                           brt_symbolic *elimination, berth_error *error) {
    *elimination = (brt_symbolic){0};
    brt_graph graph;
    bool ok = brt_graph_of_pattern(pattern, threads, &graph) &&
              brt_eliminate_graph(&graph, order, threads, elimination);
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
