/* Graph compression and multiple elimination. Vertices with the same neighbours are merged into
 * supervariables, so that a matrix of blocks is ordered on the graph of its blocks. Each round then
 * eliminates an independent set of vertices v of low degree, which makes each Adj(v) a clique.
 *
 * J. W. H. Liu, "Modification of the minimum-degree algorithm by multiple elimination", ACM
 *   Trans. Math. Software 11(2), 141-153, 1985. */
#include "sparse/analysis/order/reduce.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"
#include "sparse/analysis/order/expand.h"
#include "sparse/analysis/order/quotient.h"
#include "sparse/analysis/order/twins.h"
#include "sparse/matrix/counting_sort.h"

#include <math.h>
#include <string.h>

/* A survivor's fate, until it has its number. */
enum { UNDECIDED };

/* While a set is chosen. These take a byte each, which stays in the cache. */
enum { FREE, BLOCKED, GONE };

enum {
    LOW_DEGREE = 6,       /* a grid's, in three dimensions */
    MODEST_DEGREE = 32,   /* the most that is ever eliminated here */
    WORTHWHILE = 16,      /* a round must remove one vertex in so many */
    LARGE_SET = 3,        /* and a large set has one in so many */
    FILL_FREE_DEGREE = 3, /* eliminating such a vertex leaves no more edges than before */
    RANKS = 2 * (MODEST_DEGREE + 1),
    VERTICES_PER_TASK = 2048
};

/* An outlying set has at most this share of the mean degree. */
#define OUTLYING 0.6

typedef struct {
    const brt_reduction_request *request;
    brt_graph *graph;
    int32_t unknown_count;
    int32_t *fates;
    int32_t *degrees; /* the weight of the neighbours, in units of the mean weight */
    int32_t *candidates;
    uint8_t *marks; /* whether each vertex has lost a leaf, and then its state */
    int32_t unit;
    int32_t dense_start; /* in the order */
    brt_reduction *result;
} reducer;

/* Numbers the survivors, and replaces the graph by theirs. With `twins`, those that have an earlier
 * one join it. */
static bool rebuild(reducer *r, int32_t *twins, const int32_t *partners) {
    brt_reduction *result = r->result;
    int32_t *survivors = r->candidates;
    int32_t n = 0;
    for (int32_t v = 0; v < r->graph->n; v++) {
        if (twins ? twins[v] == v : r->fates[v] >= 0) {
            survivors[n] = v;
            r->fates[v] = n++;
        } else if (twins) {
            twins[v] = twins[twins[v]];
            r->fates[v] = partners ? r->fates[twins[v]] : BRT_DROPPED;
        }
    }
    brt_graph next;
    const bool ok = brt_build_quotient((brt_quotient){r->graph, r->fates, survivors, partners, n},
                                       r->request->threads, &next);
    for (int32_t v = 0; ok && twins && v < r->graph->n; v++) {
        if (twins[v] != v) {
            int32_t *after_twin = &result->next_merged[result->unknowns[twins[v]]];
            int32_t *after_own = &result->next_merged[result->unknowns[v]];
            const int32_t swapped = *after_twin;
            *after_twin = *after_own;
            *after_own = swapped;
            next.weights[r->fates[twins[v]]] += r->graph->weights[v];
        }
    }
    for (int32_t k = 0; k < n; k++) {
        result->unknowns[k] = result->unknowns[survivors[k]];
    }
    if (result->owns_graph) {
        brt_graph_free(r->graph);
    }
    result->owns_graph = true;
    *r->graph = next;
    return ok;
}

static bool merge(reducer *r, int32_t *twins, const int32_t *partners) {
    brt_reduction *result = r->result;
    if (!result->next_merged) {
        if (!(result->next_merged = BRT_NEW(int32_t, r->unknown_count))) {
            return false;
        }
        for (int32_t u = 0; u < r->unknown_count; u++) {
            result->next_merged[u] = u;
        }
    }
    return rebuild(r, twins, partners);
}

static bool merge_partners(reducer *r, const int32_t *partners) {
    int32_t *twins = r->degrees;
    bool has_pairs = false;
    for (int32_t v = 0; v < r->graph->n; v++) {
        twins[v] = partners[v] >= 0 && partners[v] < v ? partners[v] : v;
        has_pairs |= twins[v] != v;
    }
    return !has_pairs || merge(r, twins, partners);
}

static bool merge_twins(reducer *r) {
    int32_t *twins = r->degrees;
    const int32_t least = r->graph->n / WORTHWHILE;
    const int32_t found = brt_find_twins(r->graph, least, r->request->threads, twins);
    return found >= 0 && (found <= least || merge(r, twins, NULL));
}

static void put_first(reducer *r, const int32_t *vertices, int32_t count) {
    r->result->eliminated += brt_list_vertices(r->result, vertices, count, r->request->threads);
}

static void weigh_neighbours(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const reducer *r = context;
    const brt_graph *graph = r->graph;
    for (int64_t v = first; v < end && !brt_is_cancelled_at(v); v++) {
        int32_t weight = 0;
        BRT_EACH_NEIGHBOUR (u, graph, v) {
            weight += graph->weights[*u];
        }
        r->degrees[v] = (int32_t)brt_divide_up(weight, r->unit);
    }
}

static bool begin_round(reducer *r) {
    const brt_graph *graph = r->graph;
    memset(r->fates, UNDECIDED, (size_t)graph->n * sizeof *r->fates);
    if (r->result->next_merged && graph->n > 0) {
        r->unit = brt_graph_weight(graph) / graph->n;
        brt_parallel_for(brt_threads_for(graph->size, r->request->threads), graph->n,
                         BRT_EVEN_RANGES, weigh_neighbours, r);
    } else {
        memcpy(r->degrees, graph->degrees, (size_t)graph->n * sizeof *r->degrees);
    }
    return !brt_is_cancelled();
}

/* These cause no fill, so they need not keep their neighbour from going in the same round.
 * Lists them as the first candidates, and returns their number. */
static int32_t drop_leaves(reducer *r) {
    const brt_graph *graph = r->graph;
    int32_t count = 0;
    for (int32_t v = 0; v < graph->n; v++) {
        if (graph->degrees[v] > 1) {
            continue;
        }
        const int32_t u = graph->degrees[v] ? graph->neighbours[graph->rowptr[v]] : v;
        if (graph->weights[u] <= graph->weights[v]) {
            r->fates[v] = BRT_DROPPED;
            r->candidates[count++] = v;
            r->degrees[u] = (int32_t)brt_max(r->degrees[u] - graph->weights[v] / r->unit, 0);
            r->marks[u] = true;
        }
    }
    return count;
}

static int32_t set_dense_aside(reducer *r) {
    const brt_graph *graph = r->graph;
    const int32_t limit = (int32_t)(10 * sqrt((double)brt_graph_weight(graph)) / r->unit);
    int32_t count = 0;
    for (int32_t v = graph->n - 1; v >= 0; v--) {
        if (r->degrees[v] > limit && r->fates[v] >= 0) {
            r->fates[v] = BRT_DROPPED;
            r->dense_start -= graph->weights[v];
            brt_list_unknowns(r->result, v, r->result->order + r->dense_start);
            count++;
        }
    }
    return count;
}

/* Minimum degree would take such a vertex before any of its neighbours too. */
static bool has_least_degree(const reducer *r, int32_t v) {
    BRT_EACH_NEIGHBOUR (u, r->graph, v) {
        if (r->fates[*u] >= 0 && r->degrees[*u] <= r->degrees[v]) {
            return false;
        }
    }
    return true;
}

/* Among equal degrees, a vertex that has lost a leaf goes first. In a quasi-definite matrix an
 * update only enlarges a pivot, so its pivot is the less likely to be tiny. */
static int rank_of(const reducer *r, int32_t v) {
    return 2 * r->degrees[v] + !r->marks[v];
}

/* The highest degree of a candidate: a low one or the median. Rarer vertices may be what links the
 * parts of the graph, and eliminating them would hide its separators. */
static int highest_degree(const int32_t starts[RANKS + 2]) {
    const int32_t half = starts[RANKS + 1] / 2;
    for (int rank = 2 * (LOW_DEGREE + 1); rank < RANKS; rank++) {
        if (starts[rank] <= half && starts[rank + 1] > half) {
            return rank / 2;
        }
    }
    return LOW_DEGREE;
}

typedef struct {
    const reducer *r;
    int32_t *candidates;
    int32_t limit; /* of the degrees */
} ranking;

static void sort_by_rank(void *context, int32_t first, int32_t end, int32_t *cursors, bool stores) {
    const reducer r = *((ranking *)context)->r;
    int32_t *candidates = ((ranking *)context)->candidates;
    for (int32_t v = first; v < end; v++) {
        if (r.fates[v] >= 0) {
            const int32_t at = cursors[r.degrees[v] <= MODEST_DEGREE ? rank_of(&r, v) : RANKS]++;
            if (stores) {
                candidates[at] = v;
            }
        }
    }
}

static void find_states(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const reducer r = *((ranking *)context)->r;
    const int32_t limit = ((ranking *)context)->limit;
    const int32_t always = r.request->shallow ? LOW_DEGREE : 0;
    for (int32_t v = (int32_t)first; v < end && !brt_is_cancelled_at(v); v++) {
        const bool must_wait =
            r.degrees[v] > always && r.degrees[v] <= limit && !has_least_degree(&r, v);
        r.marks[v] = r.fates[v] < 0 ? GONE : must_wait ? BLOCKED : FREE;
    }
}

/* Sorts them by rank, and returns their number, or -1. */
static int32_t list_candidates(const reducer *r, int32_t *candidates) {
    const int32_t n = r->graph->n;
    const int threads = brt_threads_for(r->graph->size, r->request->threads);
    ranking sorted = {r, candidates, 0};
    int32_t starts[RANKS + 2];
    if (!brt_counting_sort((brt_sorting){n, NULL, RANKS + 1, sort_by_rank, &sorted}, threads,
                           starts)) {
        return -1;
    }
    sorted.limit = highest_degree(starts);
    brt_parallel_for(threads, n, VERTICES_PER_TASK, find_states, &sorted);
    return brt_is_cancelled() ? -1 : starts[2 * sorted.limit + 2];
}

/* Leaves the set at the start of the candidates, and returns its size. `edges` receives how many
 * it has to the survivors. */
static int32_t choose_independent_set(const reducer *r, int32_t *candidates, int32_t count,
                                      int64_t *edges) {
    const brt_graph graph = *r->graph;
    uint8_t *states = r->marks;
    int32_t chosen = 0;
    int64_t cut = 0;
    for (int32_t k = 0; k < count && !brt_is_cancelled_at(k); k++) {
        const int32_t v = candidates[k];
        if (k + 2 * BRT_LISTS_AHEAD < count) {
            brt_prefetch_lists(&graph, candidates[k + BRT_LISTS_AHEAD],
                               candidates[k + 2 * BRT_LISTS_AHEAD]);
        }
        if (states[v] == FREE) {
            candidates[chosen++] = v;
            BRT_EACH_NEIGHBOUR (u, &graph, v) {
                cut += states[*u] < GONE;
                states[*u] |= BLOCKED;
            }
        }
    }
    *edges = cut;
    return chosen;
}

/* A set of usual degrees must be large. On an unstructured mesh it is not, and would only bend the
 * separators. Returns how many vertices the round removes, with those that it puts first at the
 * start of the candidates, or -1. */
static int32_t choose_round(reducer *r, int32_t *dense) {
    const int32_t n = r->graph->n;
    memset(r->marks, false, (size_t)n);
    const int32_t leaves = drop_leaves(r);
    if (dense) {
        *dense = set_dense_aside(r);
    }
    int32_t *candidates = r->candidates + leaves;
    const int32_t count = list_candidates(r, candidates);
    if (count < 0) {
        return -1;
    }
    int64_t edges;
    const int32_t chosen = choose_independent_set(r, candidates, count, &edges);
    const bool is_outlying =
        (double)edges <= chosen * fmax(FILL_FREE_DEGREE, OUTLYING * (double)r->graph->size / n);
    if (leaves + chosen <= n / (is_outlying ? WORTHWHILE : LARGE_SET)) {
        return leaves;
    }
    for (int32_t k = 0; k < chosen; k++) {
        r->fates[candidates[k]] = BRT_ELIMINATED;
    }
    return leaves + chosen;
}

static bool eliminate_in_rounds(reducer *r) {
    bool ok = (r->marks = BRT_NEW(uint8_t, r->graph->n));
    for (bool first = true, worthwhile = true; ok && worthwhile && (ok = begin_round(r));
         first = false) {
        int32_t dense = 0;
        const int32_t removed = choose_round(r, first ? &dense : NULL);
        worthwhile = removed > r->graph->n / WORTHWHILE;
        if ((ok = removed >= 0) && (worthwhile || dense || (first && removed))) {
            put_first(r, r->candidates, removed);
            ok = rebuild(r, NULL, NULL) && merge_twins(r);
        }
    }
    brt_free(r->marks);
    return ok && !brt_is_cancelled();
}

static bool eliminate_marked(reducer *r, const bool *is_marked) {
    begin_round(r);
    int32_t count = 0;
    for (int32_t v = 0; v < r->graph->n; v++) {
        if (is_marked[v]) {
            r->fates[v] = BRT_ELIMINATED;
            r->candidates[count++] = v;
        }
    }
    put_first(r, r->candidates, count);
    set_dense_aside(r);
    return rebuild(r, NULL, NULL);
}

bool brt_reduce_graph(const brt_graph *graph, const brt_reduction_request *request,
                      brt_reduction *reduction) {
    const int32_t n = graph->n;
    *reduction = (brt_reduction){
        .reduced = *graph, .order = BRT_NEW(int32_t, n), .unknowns = BRT_NEW(int32_t, n)};
    reducer r = {.request = request,
                 .graph = &reduction->reduced,
                 .unknown_count = n,
                 .fates = BRT_NEW(int32_t, n),
                 .degrees = BRT_NEW(int32_t, n),
                 .candidates = BRT_NEW(int32_t, n),
                 .unit = 1,
                 .dense_start = n,
                 .result = reduction};
    bool ok = reduction->order && reduction->unknowns && r.fates && r.degrees && r.candidates;
    for (int32_t v = 0; ok && v < n; v++) {
        reduction->unknowns[v] = v;
    }
    ok = ok &&
         (request->goes_first ? eliminate_marked(&r, request->goes_first)
                              : !request->partners || merge_partners(&r, request->partners)) &&
         merge_twins(&r) && eliminate_in_rounds(&r);
    brt_free(r.fates);
    brt_free(r.degrees);
    brt_free(r.candidates);
    return ok;
}

void brt_reduction_free(brt_reduction *reduction) {
    if (reduction->owns_graph) {
        brt_graph_free(&reduction->reduced);
    }
    brt_free(reduction->order);
    brt_free(reduction->unknowns);
    brt_free(reduction->next_merged);
    *reduction = (brt_reduction){0};
}
