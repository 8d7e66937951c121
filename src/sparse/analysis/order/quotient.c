#include "sparse/analysis/order/quotient.h"

#include "base/memory.h"
#include "os/pool.h"

#include <string.h>

/* Rows of a kind stand together and differ much in work, so each thread takes many chunks. */
enum { CHUNKS_EACH = 8, CACHE_LINE = 64 };

typedef struct {
    brt_quotient of;
    int chunks;
    brt_graph *next;
    uint8_t *marks; /* for each thread, a cache line and then a byte for each survivor */
    bool has_marks[BRT_MOST_CHUNKS];
    _Atomic int64_t size;
    int32_t firsts[CHUNKS_EACH * BRT_MOST_CHUNKS + 1]; /* survivors */
    int64_t starts[CHUNKS_EACH * BRT_MOST_CHUNKS + 1];
} builder;

static int64_t bound_on_degree(const brt_graph *graph, const int32_t *fates, int32_t v) {
    int64_t bound = 0;
    BRT_EACH_NEIGHBOUR (u, graph, v) {
        bound += fates[*u] == BRT_ELIMINATED ? graph->degrees[*u] - 1 : fates[*u] >= 0;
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

static int32_t add_neighbours(const brt_graph *graph, const int32_t *fates, int32_t v,
                              uint8_t *seen, int32_t *list, int32_t length) {
    BRT_EACH_NEIGHBOUR (u, graph, v) {
        if (fates[*u] != BRT_ELIMINATED) {
            length = add_once(fates[*u], seen, list, length);
            continue;
        }
        if (u + 8 < u_end) {
            brt_prefetch_lists(graph, u[4], u[8]);
        }
        BRT_EACH_NEIGHBOUR (w, graph, *u) {
            length = add_once(fates[*w], seen, list, length);
        }
    }
    return length;
}

static int32_t partner_of(const brt_quotient *q, int32_t v) {
    return q->partners ? q->partners[v] : -1;
}

static void bound_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    builder *b = context;
    const brt_quotient q = b->of;
    for (int s = (int)first; s < end; s++) {
        int64_t bound = 0;
        for (int32_t k = b->firsts[s]; k < b->firsts[s + 1] && !brt_is_cancelled_at(k); k++) {
            const int32_t v = q.survivors[k];
            const int32_t partner = partner_of(&q, v);
            bound += brt_min(bound_on_degree(q.graph, q.fates, v) +
                                 (partner < 0 ? 0 : bound_on_degree(q.graph, q.fates, partner)),
                             q.count);
        }
        b->starts[s + 1] = bound;
    }
}

static void build_chunks(void *context, int64_t first, int64_t end, int thread) {
    builder *b = context;
    const brt_quotient q = b->of;
    const brt_graph graph = *q.graph;
    const brt_graph next = *b->next;
    uint8_t *seen = b->marks + thread * ((int64_t)q.count + CACHE_LINE) + CACHE_LINE;
    if (!b->has_marks[thread]) {
        b->has_marks[thread] = memset(seen, 0, (size_t)q.count);
        seen[BRT_DROPPED] = seen[BRT_ELIMINATED] = 1;
    }
    int64_t at = b->starts[first];
    const int32_t stop = b->firsts[end];
    for (int32_t k = b->firsts[first]; k < stop && !brt_is_cancelled_at(k); k++) {
        const int32_t v = q.survivors[k];
        const int32_t partner = partner_of(&q, v);
        int32_t *list = next.neighbours + at;
        seen[k] = 1;
        int32_t length = add_neighbours(&graph, q.fates, v, seen, list, 0);
        if (partner >= 0) {
            length = add_neighbours(&graph, q.fates, partner, seen, list, length);
        }
        seen[k] = 0;
        for (int32_t i = 0; i < length; i++) {
            seen[list[i]] = 0;
        }
        next.rowptr[k] = at;
        next.weights[k] = graph.weights[v];
        at += next.degrees[k] = length;
    }
    b->size += at - b->starts[first];
}

static void share_by_degree(builder *b) {
    const brt_quotient q = b->of;
    int64_t total = 0;
    for (int32_t k = 0; b->chunks > 1 && k < q.count; k++) {
        total += q.graph->degrees[q.survivors[k]];
    }
    int32_t k = 0;
    int64_t taken = 0;
    for (int s = 1; s < b->chunks; s++) {
        for (const int64_t share = total * s / b->chunks; taken < share; k++) {
            taken += q.graph->degrees[q.survivors[k]];
        }
        b->firsts[s] = k;
    }
    b->firsts[b->chunks] = q.count;
}

bool brt_build_quotient(brt_quotient quotient, int threads, brt_graph *next) {
    threads = brt_threads_for(quotient.graph->size, threads);
    builder b = {quotient, threads > 1 ? CHUNKS_EACH * threads : 1, next,
                 .marks = BRT_NEW(uint8_t, threads * ((int64_t)quotient.count + CACHE_LINE))};
    share_by_degree(&b);
    brt_parallel_for(threads, b.chunks, 1, bound_chunks, &b);
    for (int s = 0; s < b.chunks; s++) {
        b.starts[s + 1] += b.starts[s];
    }
    const bool ok = brt_graph_allocate(quotient.count, b.starts[b.chunks], next) && b.marks &&
                    !brt_is_cancelled();
    if (ok) {
        brt_parallel_for(threads, b.chunks, 1, build_chunks, &b);
        next->size = b.size;
    }
    brt_free(b.marks);
    return ok && !brt_is_cancelled();
}
