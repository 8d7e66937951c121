/* Indistinguishable variables have Adj(u) ∪ {u} = Adj(v) ∪ {v}, as the unknowns of one node of a
 * mesh do. Those of a block with a diagonal matrix have Adj(u) = Adj(v), and are sought only side
 * by side. Equal hashes stand for equal sets: a collision would cost some fill, and nothing else.
 *
 * C. Ashcraft, "Compressed graphs and the minimum degree algorithm", SIAM J. Sci. Comput. 16(6),
 *   1404-1411, 1995. */
#include "sparse/analysis/order/twins.h"

#include "base/memory.h"
#include "os/pool.h"

enum { SAMPLES = 128, LONGEST_SAMPLE = 256, VERTICES_PER_TASK = 512 };

typedef struct {
    const brt_graph *graph;
    uint32_t *hashes;
    int32_t *twins;
    _Atomic int32_t found;
} search;

static inline uint32_t hash_of_vertex(int32_t v) {
    uint32_t x = ((uint32_t)v + 1) * UINT32_C(0x9E3779B1);
    x = (x ^ x >> 15) * UINT32_C(0x85EBCA77);
    return x ^ x >> 13;
}

/* Of the vertex and its neighbours. */
static uint32_t hash_of_list(const brt_graph *graph, int32_t v) {
    uint32_t hash = hash_of_vertex(v);
    BRT_EACH_NEIGHBOUR (u, graph, v) {
        hash += hash_of_vertex(*u);
    }
    return hash;
}

static bool matches_previous(const brt_graph *graph, int32_t v, uint32_t hash, uint32_t previous) {
    return graph->degrees[v] > 1 && hash - hash_of_vertex(v) == previous - hash_of_vertex(v - 1);
}

static bool has_earlier_twin(const brt_graph *graph, int32_t v) {
    const uint32_t hash = hash_of_list(graph, v);
    BRT_EACH_NEIGHBOUR (u, graph, v) {
        if (*u < v && graph->degrees[*u] == graph->degrees[v] && hash_of_list(graph, *u) == hash) {
            return true;
        }
    }
    return v > 0 && graph->degrees[v - 1] == graph->degrees[v] &&
           matches_previous(graph, v, hash, hash_of_list(graph, v - 1));
}

static bool may_have(const brt_graph *graph, int32_t least) {
    int64_t found = 0;
    for (uint64_t sample = 0; sample < SAMPLES; sample++) {
        const int32_t v = (int32_t)(brt_scramble(sample) % (uint64_t)graph->n);
        found += graph->degrees[v] > LONGEST_SAMPLE || has_earlier_twin(graph, v);
    }
    return 2 * found * graph->n > (int64_t)least * SAMPLES;
}

static void hash_lists(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const search *s = context;
    for (int32_t v = (int32_t)first; v < end && !brt_is_cancelled_at(v); v++) {
        s->hashes[v] = hash_of_list(s->graph, v);
    }
}

static int32_t earlier_twin(const brt_graph *graph, const uint32_t *hashes, int32_t v) {
    if (v > 0 &&
        (hashes[v - 1] == hashes[v] || matches_previous(graph, v, hashes[v], hashes[v - 1]))) {
        return v - 1;
    }
    BRT_EACH_NEIGHBOUR (u, graph, v) {
        if (hashes[*u] == hashes[v] && *u < v) {
            return *u;
        }
    }
    return v;
}

static void compare_hashes(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    search *s = context;
    int32_t found = 0;
    for (int32_t v = (int32_t)first; v < end && !brt_is_cancelled_at(v); v++) {
        found += (s->twins[v] = earlier_twin(s->graph, s->hashes, v)) != v;
    }
    s->found += found;
}

int32_t brt_find_twins(const brt_graph *graph, int32_t least, int threads, int32_t *twins) {
    if (graph->n > 2 * SAMPLES && !may_have(graph, least)) {
        return 0;
    }
    search s = {graph, BRT_NEW(uint32_t, graph->n), twins, 0};
    if (!s.hashes) {
        return -1;
    }
    threads = brt_threads_for(graph->size, threads);
    brt_parallel_for(threads, graph->n, VERTICES_PER_TASK, hash_lists, &s);
    if (!brt_is_cancelled()) {
        brt_parallel_for(threads, graph->n, VERTICES_PER_TASK, compare_hashes, &s);
    }
    brt_free(s.hashes);
    return brt_is_cancelled() ? -1 : s.found;
}
