/* Liu's algorithm, by chunks of the order. A thread finds the forest of the edges within its chunk.
 * A subtree that no edge from an earlier chunk enters is then final, which after a dissection is
 * nearly every one. The other pivots are joined again in turn.
 *
 * E. Zmijewski and J. R. Gilbert, "A parallel algorithm for sparse symbolic Cholesky factorization
 *   on a multiprocessor", Parallel Computing 7(2), 199-210, 1988. */
#include "sparse/analysis/symbolic/parents.h"

#include "base/list.h"
#include "os/pool.h"

enum { NONE = -1, SAMPLES = 256 };

typedef struct {
    brt_pivot_graph graph;
    int32_t n;
    brt_forest forest;
    int chunks;

    /* For each pivot that is not final: the pivots that it must join again, and then its own
     * complement. Until then its size is negative, and leaves out their subtrees. */
    brt_list open[BRT_MOST_CHUNKS];
} joining;

/* Leads the path from pivot k to j, and gives its root, unless that is j already. */
static inline int32_t climb(int32_t *ancestors, int32_t k, int32_t j) {
    for (int32_t above; (above = ancestors[k]) != j; k = above) {
        ancestors[k] = j;
        if (above == k) {
            return k;
        }
    }
    return NONE;
}

static void join_chunk(const joining *c, int32_t first, int32_t end, brt_list *open) {
    const brt_forest f = c->forest;
    const brt_pivot_graph graph = c->graph;
    for (int32_t j = first; j < end && !brt_is_cancelled_at(j); j++) {
        const int64_t listed = open->count;
        int32_t size = 1;
        f.ancestors[j] = j;
        f.parents[j] = NONE;
        const int32_t *starts = graph.starts + 2 * (int64_t)j;
        const int32_t previous = j - 1;
        const int32_t *list = graph.repeats[j] ? &previous : graph.neighbours + starts[0];
        for (int32_t e = 0, count = graph.repeats[j] ? 1 : starts[1] - starts[0]; e < count; e++) {
            const int32_t neighbour = list[e];
            const int32_t k = neighbour < first ? neighbour : climb(f.ancestors, neighbour, j);
            if (k >= first && f.sizes[k] > 0) {
                f.parents[k] = j;
                size += f.sizes[k];
            } else if (k != NONE) {
                BRT_ADD(open, int32_t, k);
            }
        }
        f.sizes[j] = open->count > listed ? -size : size;
        if (open->count > listed) {
            BRT_ADD(open, int32_t, ~j);
        }
    }
}

static void join_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    joining *c = context;
    for (int chunk = (int)first; chunk < end; chunk++) {
        brt_list open = {0};
        join_chunk(c, brt_chunk_start(c->n, chunk, c->chunks),
                   brt_chunk_start(c->n, chunk + 1, c->chunks), &open);
        c->open[chunk] = open;
    }
}

static void join_open(brt_forest f, const brt_list *open) {
    const int32_t *items = open->items;
    for (int64_t first = 0, end = 0; first < open->count; first = ++end) {
        while (items[end] >= 0) {
            end++;
        }
        const int32_t j = ~items[end];
        f.ancestors[j] = j;
        f.sizes[j] = -f.sizes[j];
        for (int64_t at = first; at < end; at++) {
            const int32_t k = climb(f.ancestors, items[at], j);
            if (k != NONE) {
                f.parents[k] = j;
                f.sizes[j] += f.sizes[k];
            }
        }
    }
}

/* Chunks gain nothing where most edges cross them, as after pivots were taken from all over. */
static bool is_local(const joining *c) {
    int balance = 0;
    for (uint64_t sample = 0; sample < SAMPLES; sample++) {
        const int chunk = (int)(sample % (uint64_t)c->chunks);
        const int32_t first = brt_chunk_start(c->n, chunk, c->chunks);
        const int32_t length = brt_chunk_start(c->n, chunk + 1, c->chunks) - first;
        const int32_t j = first + (int32_t)(brt_scramble(sample) % (uint64_t)length);
        const int32_t *starts = c->graph.starts + 2 * (int64_t)j;
        if (!c->graph.repeats[j] && starts[0] < starts[1]) {
            balance += c->graph.neighbours[starts[0]] < first ? -2 : 1;
        }
    }
    return balance > 0;
}

bool brt_find_parents(const brt_pivot_graph *graph, int32_t n, int threads, brt_forest forest) {
    joining c = {*graph, n, forest, .chunks = (int)brt_min(threads, n)};
    c.chunks = c.chunks > 1 && is_local(&c) ? c.chunks : 1;
    brt_parallel_for(c.chunks, c.chunks, 1, join_chunks, &c);
    bool done = true;
    for (int chunk = 0; chunk < c.chunks; chunk++) {
        if ((done = done && !c.open[chunk].lacked_memory && !brt_is_cancelled())) {
            join_open(forest, &c.open[chunk]);
        }
        brt_list_free(&c.open[chunk]);
    }
    return done;
}
