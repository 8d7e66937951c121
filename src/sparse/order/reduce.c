#include "sparse/order/reduce.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <math.h>
#include <string.h>

/* A vertex's fate in a round is its number in the next graph, or one of these. */
enum { DROPPED = -1, ELIMINATED = -2 };
enum { UNDECIDED, BLOCKED };

#define LOW_DEGREE 6
enum {
    MODEST_DEGREE = 32, /* low enough only where every neighbour's is higher */
    WORTHWHILE = 16     /* a round must remove one vertex in so many */
};

typedef struct {
    const brt_graph *graph;
    int32_t *fates;
    int32_t *degrees;
    int32_t *candidates;
    int32_t dense_start; /* in the order */
    int threads;
    brt_reduction *result;
} reducer;

static int64_t bound_on_degree(const brt_graph *graph, const int32_t *fates, int32_t v) {
    int64_t bound = 0;
    for (int64_t e = graph->starts[v]; e < graph->starts[v + 1]; e++) {
        int32_t u = graph->neighbours[e];
        bound += fates[u] == ELIMINATED ? brt_degree(graph, u) - 1 : fates[u] >= 0;
    }
    return bound;
}

static inline int32_t add_once(int32_t fate, uint8_t *seen, int32_t *list, int32_t length) {
    list[length] = fate;
    length += !seen[fate];
    seen[fate] = 1;
    return length;
}

/* `seen` is set at the two fates that are no vertex, and otherwise clear before and after. */
static int32_t list_neighbours(const brt_graph *graph, const int32_t *fates, int32_t v,
                               uint8_t *seen, int32_t *list) {
    int32_t length = 0;
    seen[fates[v]] = 1;
    for (int64_t e = graph->starts[v], end = graph->starts[v + 1]; e < end; e++) {
        int32_t u = graph->neighbours[e];
        if (fates[u] != ELIMINATED) {
            length = add_once(fates[u], seen, list, length);
            continue;
        }
        for (int64_t f = graph->starts[u], stop = graph->starts[u + 1]; f < stop; f++) {
            length = add_once(fates[graph->neighbours[f]], seen, list, length);
        }
    }
    seen[fates[v]] = 0;
    for (int32_t k = 0; k < length; k++) {
        seen[list[k]] = 0;
    }
    return length;
}

/* The lists of one thread's share of the next graph, one after another. */
static int32_t *build_share(const reducer *r, const int32_t *survivors, int32_t first, int32_t end,
                            brt_graph *next) {
    int64_t bound = 1;
    for (int32_t v = first; v < end; v++) {
        bound += brt_min(bound_on_degree(r->graph, r->fates, survivors[v]), next->n);
    }
    int32_t *lists = BRT_NEW(int32_t, bound);
    uint8_t *seen = BRT_NEW_ZEROED(uint8_t, (int64_t)next->n + 2);
    if (lists && seen) {
        seen[0] = seen[1] = 1;
        int64_t used = 0;
        for (int32_t v = first; v < end; v++) {
            next->starts[v + 1] =
                list_neighbours(r->graph, r->fates, survivors[v], seen + 2, lists + used);
            used += next->starts[v + 1];
            next->weights[v] = 1;
        }
    } else {
        brt_free(lists);
        lists = NULL;
    }
    brt_free(seen);
    return lists;
}

static bool build_lists(const reducer *r, const int32_t *survivors, brt_graph *next) {
    int shares = brt_threads_for(brt_graph_ends(r->graph), r->threads);
    int32_t **lists = BRT_NEW(int32_t *, shares);
    if (!lists) {
        return false;
    }
    bool ok = true;
#pragma omp parallel for num_threads(shares) reduction(&& : ok)
    for (int s = 0; s < shares; s++) {
        lists[s] = build_share(r, survivors, brt_share_start(next->n, s, shares),
                               brt_share_start(next->n, s + 1, shares), next);
        ok = ok && lists[s];
    }
    next->starts[0] = 0;
    for (int32_t v = 0; ok && v < next->n; v++) {
        next->starts[v + 1] += next->starts[v];
    }
    if (ok && shares == 1) {
        next->neighbours = lists[0];
    } else {
        next->neighbours = ok ? BRT_NEW(int32_t, brt_graph_ends(next)) : NULL;
#pragma omp parallel for num_threads(shares)
        for (int s = 0; s < shares; s++) {
            if (next->neighbours) {
                int64_t from = next->starts[brt_share_start(next->n, s, shares)];
                int64_t to = next->starts[brt_share_start(next->n, s + 1, shares)];
                memcpy(next->neighbours + from, lists[s], (size_t)(to - from) * sizeof **lists);
            }
            brt_free(lists[s]);
        }
    }
    brt_free(lists);
    return next->neighbours;
}

/* Replaces the graph by its survivors, joined wherever they shared an eliminated neighbour. */
static bool rebuild(reducer *r) {
    int32_t *survivors = r->candidates;
    int32_t *unknowns = r->result->unknowns;
    int32_t n = 0;
    for (int32_t v = 0; v < r->graph->n; v++) {
        if (r->fates[v] >= 0) {
            survivors[n] = v;
            unknowns[n] = unknowns[v];
            r->fates[v] = n++;
        }
    }
    brt_graph next = {
        .n = n, .starts = BRT_NEW(int64_t, (int64_t)n + 1), .weights = BRT_NEW(int32_t, n)};
    bool ok = next.starts && next.weights && build_lists(r, survivors, &next);
    brt_graph_free(&r->result->core);
    r->result->core = next;
    r->graph = &r->result->core;
    return ok;
}

static void remove_vertex(reducer *r, int32_t v, int32_t fate) {
    r->fates[v] = fate;
    r->result->order[r->result->eliminated++] = r->result->unknowns[v];
}

static void begin_round(reducer *r) {
    for (int32_t v = 0; v < r->graph->n; v++) {
        r->fates[v] = UNDECIDED;
        r->degrees[v] = brt_degree(r->graph, v);
    }
}

/* These cause no fill, so they need not keep their neighbour from going in the same round. */
static void drop_leaves(reducer *r) {
    const brt_graph *graph = r->graph;
    for (int32_t v = 0; v < graph->n; v++) {
        int32_t degree = brt_degree(graph, v);
        if (degree <= 1) {
            remove_vertex(r, v, DROPPED);
        }
        if (degree == 1) {
            r->degrees[graph->neighbours[graph->starts[v]]]--;
        }
    }
}

static void set_dense_aside(reducer *r) {
    const brt_graph *graph = r->graph;
    int32_t limit = (int32_t)(10 * sqrt(graph->n));
    for (int32_t v = graph->n - 1; v >= 0; v--) {
        if (r->degrees[v] > limit) {
            r->fates[v] = DROPPED;
            r->result->order[--r->dense_start] = r->result->unknowns[v];
        }
    }
}

static bool is_cheap(const reducer *r, int32_t v) {
    const brt_graph *graph = r->graph;
    int32_t live = 0;
    bool least = true;
    for (int64_t e = graph->starts[v]; e < graph->starts[v + 1]; e++) {
        int32_t u = graph->neighbours[e];
        if (r->fates[u] >= 0) {
            live++;
            least = least && r->degrees[u] > r->degrees[v];
        }
    }
    return live <= LOW_DEGREE || least;
}

/* Greedily, by ascending degree. */
static void eliminate_independent_set(reducer *r) {
    const brt_graph *graph = r->graph;
    int32_t next[MODEST_DEGREE + 2] = {0};
    for (int32_t v = 0; v < graph->n; v++) {
        if (r->fates[v] >= 0 && r->degrees[v] <= MODEST_DEGREE) {
            next[r->degrees[v] + 1]++;
        }
    }
    for (int degree = 0; degree <= MODEST_DEGREE; degree++) {
        next[degree + 1] += next[degree];
    }
    for (int32_t v = 0; v < graph->n; v++) {
        if (r->fates[v] >= 0 && r->degrees[v] <= MODEST_DEGREE) {
            r->candidates[next[r->degrees[v]]++] = v;
        }
    }
    for (int32_t k = 0; k < next[MODEST_DEGREE]; k++) {
        int32_t v = r->candidates[k];
        if (r->fates[v] != UNDECIDED || !(r->degrees[v] <= LOW_DEGREE || is_cheap(r, v))) {
            continue;
        }
        remove_vertex(r, v, ELIMINATED);
        for (int64_t e = graph->starts[v]; e < graph->starts[v + 1]; e++) {
            int32_t *fate = &r->fates[graph->neighbours[e]];
            *fate = *fate == UNDECIDED ? BLOCKED : *fate;
        }
    }
}

static bool eliminate_in_rounds(reducer *r) {
    for (int round = 0; round < 99; round++) {
        int32_t before = r->result->eliminated;
        begin_round(r);
        drop_leaves(r);
        if (round == 0) {
            set_dense_aside(r);
        }
        int32_t leaves = r->result->eliminated;
        eliminate_independent_set(r);
        if (r->result->eliminated - leaves <= r->graph->n / WORTHWHILE) {
            r->result->eliminated = leaves;
            for (int32_t v = 0; v < r->graph->n; v++) {
                r->fates[v] = r->fates[v] == ELIMINATED ? UNDECIDED : r->fates[v];
            }
        }
        bool last = r->result->eliminated - before <= r->graph->n / WORTHWHILE;
        if (last && round > 0) {
            r->result->eliminated = before;
            break;
        }
        if (!rebuild(r)) {
            return false;
        }
        if (last) {
            break;
        }
    }
    return true;
}

/* Twins are neighbours whose other neighbours are the same. Equal hashes stand for equal sets: a
 * collision would cost some fill, and nothing else. */
static int32_t find_leaders(const reducer *r, uint64_t *hashes, int32_t *leaders) {
    const brt_graph *graph = r->graph;
    int32_t merged = 0;
#pragma omp parallel num_threads(brt_threads_for(brt_graph_ends(graph), r->threads))
    {
#pragma omp for
        for (int32_t v = 0; v < graph->n; v++) {
            uint64_t hash = brt_scramble((uint64_t)v);
            for (int64_t e = graph->starts[v]; e < graph->starts[v + 1]; e++) {
                hash += brt_scramble((uint64_t)graph->neighbours[e]);
            }
            hashes[v] = hash;
        }
#pragma omp for reduction(+ : merged)
        for (int32_t v = 0; v < graph->n; v++) {
            int32_t leader = v;
            for (int64_t e = graph->starts[v]; e < graph->starts[v + 1]; e++) {
                int32_t u = graph->neighbours[e];
                leader = hashes[u] == hashes[v] && u < leader ? u : leader;
            }
            leaders[v] = leader;
            merged += leader != v;
        }
    }
    return merged;
}

static bool merge_twins(reducer *r, int32_t unknown_count) {
    brt_reduction *result = r->result;
    int32_t n = r->graph->n;
    int32_t *leaders = r->degrees;
    uint64_t *hashes = BRT_NEW(uint64_t, n);
    if (!hashes) {
        return false;
    }
    int32_t merged = find_leaders(r, hashes, leaders);
    brt_free(hashes);
    if (merged <= n / WORTHWHILE) {
        return true;
    }
    if (!(result->twins = BRT_NEW(int32_t, unknown_count))) {
        return false;
    }
    for (int32_t v = 0; v < n; v++) {
        int32_t leader = leaders[v] = leaders[leaders[v]];
        int32_t *after_leader = &result->twins[result->unknowns[leader]];
        r->fates[v] = leader == v ? UNDECIDED : DROPPED;
        if (leader == v) {
            *after_leader = -1;
        } else {
            result->twins[result->unknowns[v]] = *after_leader;
            *after_leader = result->unknowns[v];
        }
    }
    if (!rebuild(r)) {
        return false;
    }
    for (int32_t v = 0; v < n; v++) {
        result->core.weights[r->fates[leaders[v]]] += leaders[v] != v;
    }
    return true;
}

bool brt_reduce(const brt_graph *graph, int threads, brt_reduction *reduction) {
    int32_t n = graph->n;
    *reduction = (brt_reduction){.order = BRT_NEW(int32_t, n), .unknowns = BRT_NEW(int32_t, n)};
    reducer r = {.graph = graph,
                 .fates = BRT_NEW(int32_t, n),
                 .degrees = BRT_NEW(int32_t, n),
                 .candidates = BRT_NEW(int32_t, n),
                 .dense_start = n,
                 .threads = threads,
                 .result = reduction};
    bool ok = reduction->order && reduction->unknowns && r.fates && r.degrees && r.candidates;
    for (int32_t v = 0; ok && v < n; v++) {
        reduction->unknowns[v] = v;
    }
    ok = ok && eliminate_in_rounds(&r) && merge_twins(&r, n);
    brt_free(r.fates);
    brt_free(r.degrees);
    brt_free(r.candidates);
    return ok;
}

void brt_expand(brt_reduction *reduction, const int32_t *core_order) {
    int32_t *next = reduction->order + reduction->eliminated;
    for (int32_t k = 0; k < reduction->core.n; k++) {
        int32_t unknown = reduction->unknowns[core_order[k]];
        while (unknown >= 0) {
            *next++ = unknown;
            unknown = reduction->twins ? reduction->twins[unknown] : -1;
        }
    }
}

void brt_reduction_free(brt_reduction *reduction) {
    brt_graph_free(&reduction->core);
    brt_free(reduction->order);
    brt_free(reduction->unknowns);
    brt_free(reduction->twins);
    *reduction = (brt_reduction){0};
}
