/* Multiple elimination and graph compression. Each round eliminates an independent set of
 * vertices v of low degree, which makes each Adj(v) a clique. Then indistinguishable variables,
 * those with Adj(u) ∪ {u} = Adj(v) ∪ {v}, are merged into supervariables.
 *
 * J. W. H. Liu, "Modification of the minimum-degree algorithm by multiple elimination", ACM
 *   Trans. Math. Software 11(2), 141-153, 1985.
 * C. Ashcraft, "Compressed graphs and the minimum degree algorithm", SIAM J. Sci. Comput. 16(6),
 *   1404-1411, 1995. */
#include "sparse/analysis/order/reduce.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"

#include <math.h>

/* A vertex's fate in a round is its number in the next graph, or one of these. */
enum { DROPPED = -1, ELIMINATED = -2 };
enum { UNDECIDED, BLOCKED };

enum {
    LOW_DEGREE = 6,     /* a grid's, in three dimensions */
    MODEST_DEGREE = 32, /* the most that is ever eliminated here */
    WORTHWHILE = 16     /* a round must remove one vertex in so many */
};

typedef struct {
    const brt_graph *graph;
    int32_t *fates;
    int32_t *degrees;
    int32_t *candidates;
    int32_t dense_start; /* in the order */
    int threads;
    bool shallow;
    brt_reduction *result;
} reducer;

static int64_t bound_on_degree(const brt_graph *graph, const int32_t *fates, int32_t v) {
    int64_t bound = 0;
    BRT_EACH_NEIGHBOUR (u, graph, v) {
        bound += fates[*u] == ELIMINATED ? graph->degrees[*u] - 1 : fates[*u] >= 0;
    }
    return bound;
}

static inline int32_t add_once(int32_t fate, uint8_t *seen, int32_t *list, int32_t length) {
    if (!seen[fate]) {
        seen[fate] = 1;
        list[length++] = fate;
    }
    return length;
}

/* `seen` is set at the two fates that are no vertex, and otherwise clear before and after. */
static int32_t list_neighbours(const brt_graph *graph, const int32_t *fates, int32_t v,
                               uint8_t *seen, int32_t *list) {
    int32_t length = 0;
    seen[fates[v]] = 1;
    BRT_EACH_NEIGHBOUR (u, graph, v) {
        if (fates[*u] != ELIMINATED) {
            length = add_once(fates[*u], seen, list, length);
            continue;
        }
        if (u + 8 < u_end) {
            __builtin_prefetch(&graph->rowptr[u[8]]);
            __builtin_prefetch(graph->neighbours + graph->rowptr[u[4]]);
        }
        BRT_EACH_NEIGHBOUR (w, graph, *u) {
            length = add_once(fates[*w], seen, list, length);
        }
    }
    seen[fates[v]] = 0;
    for (int32_t k = 0; k < length; k++) {
        seen[list[k]] = 0;
    }
    return length;
}

/* Rows of a kind stand together and differ much in work, so each thread takes many chunks. */
enum { CHUNKS_EACH = 8, CACHE_LINE = 64 };

typedef struct {
    const reducer *r;
    int32_t n;
    int chunks;
    brt_graph *next;
    uint8_t *marks; /* for each thread, a cache line and then n zeros */
    _Atomic int64_t size;
    int64_t starts[CHUNKS_EACH * BRT_MOST_CHUNKS + 1];
} builder;

static void bound_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    builder *b = context;
    const reducer *r = b->r;
    for (int s = (int)first; s < end; s++) {
        int64_t bound = 0;
        int32_t stop = brt_chunk_start(b->n, s + 1, b->chunks);
        for (int32_t v = brt_chunk_start(b->n, s, b->chunks); v < stop && !brt_is_cancelled_at(v);
             v++) {
            bound += brt_min(bound_on_degree(r->graph, r->fates, r->candidates[v]), b->n);
        }
        b->starts[s + 1] = bound;
    }
}

static void build_chunks(void *context, int64_t first, int64_t end, int thread) {
    builder *b = context;
    const reducer *r = b->r;
    brt_graph *next = b->next;
    uint8_t *seen = b->marks + thread * ((int64_t)b->n + CACHE_LINE) + CACHE_LINE;
    seen[DROPPED] = seen[ELIMINATED] = 1;
    int64_t at = b->starts[first];
    int32_t stop = brt_chunk_start(b->n, (int)end, b->chunks);
    for (int32_t v = brt_chunk_start(b->n, (int)first, b->chunks);
         v < stop && !brt_is_cancelled_at(v); v++) {
        next->rowptr[v] = at;
        next->weights[v] = 1;
        next->degrees[v] =
            list_neighbours(r->graph, r->fates, r->candidates[v], seen, next->neighbours + at);
        at += next->degrees[v];
    }
    b->size += at - b->starts[first];
}

static bool build_graph(const reducer *r, int32_t n, brt_graph *next) {
    int threads = brt_threads_for(r->graph->size, r->threads);
    builder b = {r, n, threads > 1 ? CHUNKS_EACH * threads : 1, next,
                 .marks = BRT_NEW_ZEROED(uint8_t, threads * ((int64_t)n + CACHE_LINE))};
    brt_parallel_for(threads, b.chunks, 1, bound_chunks, &b);
    for (int s = 0; s < b.chunks; s++) {
        b.starts[s + 1] += b.starts[s];
    }
    bool ok = brt_graph_allocate(n, b.starts[b.chunks], next) && b.marks && !brt_is_cancelled();
    if (ok) {
        brt_parallel_for(threads, b.chunks, 1, build_chunks, &b);
        next->size = b.size;
    }
    brt_free(b.marks);
    return ok && !brt_is_cancelled();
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
    brt_graph next;
    bool ok = build_graph(r, n, &next);
    brt_graph_free(&r->result->reduced);
    r->result->reduced = next;
    r->graph = &r->result->reduced;
    return ok;
}

static void remove_vertex(reducer *r, int32_t v, int32_t fate) {
    r->fates[v] = fate;
    r->result->order[r->result->eliminated++] = r->result->unknowns[v];
}

static void begin_round(reducer *r) {
    for (int32_t v = 0; v < r->graph->n; v++) {
        r->fates[v] = UNDECIDED;
        r->degrees[v] = r->graph->degrees[v];
    }
}

/* These cause no fill, so they need not keep their neighbour from going in the same round. */
static void drop_leaves(reducer *r) {
    const brt_graph *graph = r->graph;
    for (int32_t v = 0; v < graph->n; v++) {
        int32_t degree = graph->degrees[v];
        if (degree <= 1) {
            remove_vertex(r, v, DROPPED);
        }
        if (degree == 1) {
            r->degrees[graph->neighbours[graph->rowptr[v]]]--;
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
    return 2 * r->degrees[v] + (r->degrees[v] == r->graph->degrees[v]);
}

/* Sorts the vertices of at most a low or the median degree as the candidates, and returns their
 * number. Rarer ones may be what links the parts of the graph, and eliminating them would hide its
 * separators. */
static int32_t list_candidates(reducer *r) {
    enum { RANKS = 2 * (MODEST_DEGREE + 1) };
    int32_t next[RANKS + 1] = {0};
    int32_t live = 0;
    for (int32_t v = 0; v < r->graph->n; v++) {
        live += r->fates[v] >= 0;
        if (r->fates[v] >= 0 && r->degrees[v] <= MODEST_DEGREE) {
            next[rank_of(r, v) + 1]++;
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
            r->candidates[next[rank_of(r, v)]++] = v;
        }
    }
    return next[2 * limit + 1];
}

static void eliminate_independent_set(reducer *r) {
    const brt_graph *graph = r->graph;
    int32_t always = r->shallow ? LOW_DEGREE : 0;
    for (int32_t k = 0, count = list_candidates(r); k < count && !brt_is_cancelled_at(k); k++) {
        int32_t v = r->candidates[k];
        if (r->fates[v] != UNDECIDED || (r->degrees[v] > always && !has_least_degree(r, v))) {
            continue;
        }
        remove_vertex(r, v, ELIMINATED);
        BRT_EACH_NEIGHBOUR (u, graph, v) {
            int32_t *fate = &r->fates[*u];
            *fate = *fate == UNDECIDED ? BLOCKED : *fate;
        }
    }
}

static void eliminate_if_worthwhile(reducer *r) {
    int32_t before = r->result->eliminated;
    eliminate_independent_set(r);
    if (r->result->eliminated - before > r->graph->n / WORTHWHILE) {
        return;
    }
    r->result->eliminated = before;
    for (int32_t v = 0; v < r->graph->n; v++) {
        r->fates[v] = r->fates[v] == ELIMINATED ? UNDECIDED : r->fates[v];
    }
}

static bool eliminate_marked(reducer *r, const bool *is_marked) {
    begin_round(r);
    for (int32_t v = 0; v < r->graph->n; v++) {
        if (is_marked[v]) {
            remove_vertex(r, v, ELIMINATED);
            r->degrees[v] = 0;
        }
    }
    set_dense_aside(r);
    return rebuild(r);
}

/* The first round always makes a reduced graph, however little it removes. */
static bool eliminate_in_rounds(reducer *r) {
    for (bool first = true, worthwhile = true; worthwhile; first = false) {
        int32_t before = r->result->eliminated;
        begin_round(r);
        drop_leaves(r);
        if (first) {
            set_dense_aside(r);
        }
        eliminate_if_worthwhile(r);
        worthwhile = r->result->eliminated - before > r->graph->n / WORTHWHILE;
        if (!worthwhile && !first) {
            r->result->eliminated = before;
        } else if (!rebuild(r)) {
            return false;
        }
    }
    return true;
}

/* Equal hashes stand for equal sets: a collision would cost some fill, and nothing else. */
typedef struct {
    const brt_graph *graph;
    uint64_t *hashes;
    int32_t *principals;
    _Atomic int32_t merged;
} supervariable_search;

static void hash_neighbours(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    supervariable_search *s = context;
    for (int64_t v = first; v < end && !brt_is_cancelled_at(v); v++) {
        uint64_t hash = brt_scramble((uint64_t)v);
        BRT_EACH_NEIGHBOUR (u, s->graph, v) {
            hash += brt_scramble((uint64_t)*u);
        }
        s->hashes[v] = hash;
    }
}

static void find_principals(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    supervariable_search *s = context;
    const uint64_t *hashes = s->hashes;
    int32_t merged = 0;
    for (int32_t v = (int32_t)first; v < end && !brt_is_cancelled_at(v); v++) {
        int32_t principal = v;
        BRT_EACH_NEIGHBOUR (u, s->graph, v) {
            principal = hashes[*u] == hashes[v] && *u < principal ? *u : principal;
        }
        s->principals[v] = principal;
        merged += principal != v;
    }
    s->merged += merged;
}

static bool merge_indistinguishable(reducer *r, int32_t unknown_count) {
    brt_reduction *result = r->result;
    int32_t n = r->graph->n;
    int32_t *principals = r->degrees;
    uint64_t *hashes = BRT_NEW(uint64_t, n);
    if (!hashes) {
        return false;
    }
    supervariable_search search = {r->graph, hashes, principals, 0};
    int threads = brt_threads_for(r->graph->size, r->threads);
    brt_parallel_for(threads, n, BRT_EVEN_RANGES, hash_neighbours, &search);
    if (!brt_is_cancelled()) {
        brt_parallel_for(threads, n, BRT_EVEN_RANGES, find_principals, &search);
    }
    brt_free(hashes);
    if (brt_is_cancelled()) {
        return false;
    }
    if (search.merged <= n / WORTHWHILE) {
        return true;
    }
    if (!(result->next_merged = BRT_NEW(int32_t, unknown_count))) {
        return false;
    }
    for (int32_t v = 0; v < n; v++) {
        int32_t principal = principals[v] = principals[principals[v]];
        int32_t *after_principal = &result->next_merged[result->unknowns[principal]];
        r->fates[v] = principal == v ? UNDECIDED : DROPPED;
        if (principal == v) {
            *after_principal = -1;
        } else {
            result->next_merged[result->unknowns[v]] = *after_principal;
            *after_principal = result->unknowns[v];
        }
    }
    if (!rebuild(r)) {
        return false;
    }
    for (int32_t v = 0; v < n; v++) {
        result->reduced.weights[r->fates[principals[v]]] += principals[v] != v;
    }
    return true;
}

bool brt_reduce_graph(const brt_graph *graph, const bool *goes_first, bool shallow, int threads,
                      brt_reduction *reduction) {
    int32_t n = graph->n;
    *reduction = (brt_reduction){.order = BRT_NEW(int32_t, n), .unknowns = BRT_NEW(int32_t, n)};
    reducer r = {.graph = graph,
                 .fates = BRT_NEW(int32_t, n),
                 .degrees = BRT_NEW(int32_t, n),
                 .candidates = BRT_NEW(int32_t, n),
                 .dense_start = n,
                 .shallow = shallow,
                 .threads = threads,
                 .result = reduction};
    bool ok = reduction->order && reduction->unknowns && r.fates && r.degrees && r.candidates;
    for (int32_t v = 0; ok && v < n; v++) {
        reduction->unknowns[v] = v;
    }
    ok = ok && (!goes_first || eliminate_marked(&r, goes_first)) && eliminate_in_rounds(&r) &&
         merge_indistinguishable(&r, n);
    brt_free(r.fates);
    brt_free(r.degrees);
    brt_free(r.candidates);
    return ok;
}

void brt_expand_order(brt_reduction *reduction, const int32_t *reduced_order) {
    int32_t *next = reduction->order + reduction->eliminated;
    for (int32_t k = 0; k < reduction->reduced.n; k++) {
        int32_t unknown = reduction->unknowns[reduced_order[k]];
        while (unknown >= 0) {
            *next++ = unknown;
            unknown = reduction->next_merged ? reduction->next_merged[unknown] : -1;
        }
    }
}

void brt_reduction_free(brt_reduction *reduction) {
    brt_graph_free(&reduction->reduced);
    brt_free(reduction->order);
    brt_free(reduction->unknowns);
    brt_free(reduction->next_merged);
    *reduction = (brt_reduction){0};
}
