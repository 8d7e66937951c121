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
#include "sparse/analysis/order/quotient.h"
#include "sparse/analysis/order/twins.h"

#include <math.h>
#include <string.h>

/* A survivor's fate, until it has its number. */
enum { UNDECIDED, BLOCKED };

enum {
    LOW_DEGREE = 6,      /* a grid's, in three dimensions */
    MODEST_DEGREE = 32,  /* the most that is ever eliminated here */
    WORTHWHILE = 16,     /* a round must remove one vertex in so many */
    LARGE_SET = 3,       /* and a large set has one in so many */
    FILL_FREE_DEGREE = 3 /* eliminating such a vertex leaves no more edges than before */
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

/* Writes a vertex's unknowns, and returns their end. */
static int32_t *list_unknowns(const brt_reduction *reduction, int32_t v, int32_t *to) {
    const int32_t first = reduction->unknowns[v];
    int32_t unknown = first;
    do {
        *to++ = unknown;
    } while (reduction->next_merged && (unknown = reduction->next_merged[unknown]) != first);
    return to;
}

static void put_first(reducer *r, int32_t v) {
    brt_reduction *result = r->result;
    result->eliminated =
        (int32_t)(list_unknowns(result, v, result->order + result->eliminated) - result->order);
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
static int32_t drop_leaves(reducer *r, bool *lost_leaf) {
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
            lost_leaf[u] = true;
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
            list_unknowns(r->result, v, r->result->order + r->dense_start);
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
static int rank_of(const reducer *r, const bool *lost_leaf, int32_t v) {
    return 2 * r->degrees[v] + !lost_leaf[v];
}

/* Sorts the vertices of at most a low or the median degree as the candidates, and returns their
 * number. Rarer ones may be what links the parts of the graph, and eliminating them would hide its
 * separators. */
static int32_t list_candidates(const reducer *r, const bool *lost_leaf, int32_t *candidates) {
    enum { RANKS = 2 * (MODEST_DEGREE + 1) };
    int32_t next[RANKS + 1] = {0};
    int32_t live = 0;
    for (int32_t v = 0; v < r->graph->n; v++) {
        live += r->fates[v] >= 0;
        if (r->fates[v] >= 0 && r->degrees[v] <= MODEST_DEGREE) {
            next[rank_of(r, lost_leaf, v) + 1]++;
        }
    }
    int limit = LOW_DEGREE;
    for (int rank = 0; rank < RANKS; rank++) {
        next[rank + 1] += next[rank];
        if (rank / 2 > limit && next[rank] <= live / 2 && next[rank + 1] > live / 2) {
            limit = rank / 2;
        }
    }
    for (int32_t v = 0; v < r->graph->n; v++) {
        if (r->fates[v] >= 0 && r->degrees[v] <= limit) {
            candidates[next[rank_of(r, lost_leaf, v)]++] = v;
        }
    }
    return next[2 * limit + 1];
}

/* Leaves the set at the start of the candidates, and returns its size. `edges` receives how many
 * it has to the survivors. */
static int32_t choose_independent_set(const reducer *r, int32_t *candidates, int32_t count,
                                      int64_t *edges) {
    const brt_graph *graph = r->graph;
    const int32_t always = r->request->shallow ? LOW_DEGREE : 0;
    int32_t chosen = 0;
    for (int32_t k = 0; k < count && !brt_is_cancelled_at(k); k++) {
        const int32_t v = candidates[k];
        if (r->fates[v] != UNDECIDED || (r->degrees[v] > always && !has_least_degree(r, v))) {
            continue;
        }
        candidates[chosen++] = v;
        r->fates[v] = BRT_ELIMINATED;
        BRT_EACH_NEIGHBOUR (u, graph, v) {
            const int32_t fate = r->fates[*u];
            r->fates[*u] = fate | (fate == UNDECIDED ? BLOCKED : 0);
            *edges += fate >= 0;
        }
    }
    return chosen;
}

/* A set of usual degrees must be large. On an unstructured mesh it is not, and would only bend the
 * separators. Returns how many vertices the round removes, with those that it puts first at the
 * start of the candidates. */
static int32_t choose_round(reducer *r, bool *lost_leaf, int32_t *dense) {
    const int32_t n = r->graph->n;
    memset(lost_leaf, false, (size_t)n);
    const int32_t leaves = drop_leaves(r, lost_leaf);
    if (dense) {
        *dense = set_dense_aside(r);
    }
    int32_t *candidates = r->candidates + leaves;
    int64_t edges = 0;
    const int32_t chosen =
        choose_independent_set(r, candidates, list_candidates(r, lost_leaf, candidates), &edges);
    const bool is_outlying =
        (double)edges <= chosen * fmax(FILL_FREE_DEGREE, OUTLYING * (double)r->graph->size / n);
    if (leaves + chosen > n / (is_outlying ? WORTHWHILE : LARGE_SET)) {
        return leaves + chosen;
    }
    for (int32_t k = 0; k < chosen; k++) {
        r->fates[candidates[k]] = UNDECIDED;
    }
    return leaves;
}

static bool eliminate_in_rounds(reducer *r) {
    bool *lost_leaf = BRT_NEW(bool, r->graph->n);
    bool ok = lost_leaf;
    for (bool first = true, worthwhile = true; ok && worthwhile && (ok = begin_round(r));
         first = false) {
        int32_t dense = 0;
        const int32_t removed = choose_round(r, lost_leaf, first ? &dense : NULL);
        worthwhile = removed > r->graph->n / WORTHWHILE;
        if (worthwhile || dense || (first && removed)) {
            for (int32_t k = 0; k < removed; k++) {
                put_first(r, r->candidates[k]);
            }
            ok = rebuild(r, NULL, NULL) && merge_twins(r);
        }
    }
    brt_free(lost_leaf);
    return ok && !brt_is_cancelled();
}

static bool eliminate_marked(reducer *r, const bool *is_marked) {
    begin_round(r);
    for (int32_t v = 0; v < r->graph->n; v++) {
        if (is_marked[v]) {
            r->fates[v] = BRT_ELIMINATED;
            put_first(r, v);
        }
    }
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

void brt_expand_order(brt_reduction *reduction, const int32_t *reduced_order) {
    int32_t *next = reduction->order + reduction->eliminated;
    for (int32_t k = 0; k < reduction->reduced.n; k++) {
        next = list_unknowns(reduction, reduced_order[k], next);
    }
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
