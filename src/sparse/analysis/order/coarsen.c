/* Coarsening by heavy-edge matching. A vertex v takes the unmatched neighbour u of the greatest
 * w(u, v) / w(u), and the pair becomes one vertex, with their weights and their edges summed.
 *
 * G. Karypis and V. Kumar, "A fast and high quality multilevel scheme for partitioning irregular
 *   graphs", SIAM J. Sci. Comput. 20(1), 359-392, 1998. */
#include "sparse/analysis/order/coarsen.h"

#include "base/memory.h"
#include "os/pool.h"
#include "sparse/matrix/counting_sort.h"

#include <string.h>

enum {
    UNMATCHED = -1,
    WINDOW = 256, /* vertices are visited at random within so many, which stay in the cache */
    BLOCK = BRT_MATCHING_BLOCK
};

typedef struct {
    const brt_level *fine;
    int32_t heaviest;
    uint64_t seed;
    int32_t *mates;
} matching;

/* The free neighbour that is most strongly tied for its weight, or v. Only those from `first` to
 * `end` are known to be taken. */
static inline int32_t best_mate(const matching *m, int32_t v, uint32_t random, int32_t first,
                                int32_t end) {
    const brt_graph *graph = &m->fine->graph;
    const int32_t *list = graph->neighbours + graph->rowptr[v];
    const uint32_t *edge_weights =
        m->fine->edge_weights ? m->fine->edge_weights + graph->rowptr[v] : NULL;
    int32_t room = m->heaviest - graph->weights[v];
    uint64_t best = (uint64_t)v;
    for (int32_t k = 0, degree = graph->degrees[v]; k < degree; k++) {
        int32_t u = list[k];
        int32_t known = u >= first && u < end ? u : v;
        int32_t weight = graph->weights[u];
        float rating = (edge_weights ? (float)edge_weights[k] : 1.0F) / (float)weight;
        uint32_t bits;
        memcpy(&bits, &rating, sizeof bits);
        random = random * 1664525 + 1013904223;
        uint64_t offer = (uint64_t)(bits + (random >> 12)) << 32 | (uint32_t)u;
        offer &= -(uint64_t)((m->mates[known] == UNMATCHED) & (weight <= room));
        best = offer > best ? offer : best;
    }
    return (int32_t)(uint32_t)best;
}

static bool has_unmatched(const int32_t *mates, int64_t first, int64_t end) {
    int32_t signs = 0;
    for (int64_t v = first; v < end; v++) {
        signs |= mates[v];
    }
    return signs < 0;
}

/* A vertex whose best mate lies outside the range is left for later. */
static void match_range(const matching *m, int32_t first, int32_t end) {
    for (int64_t base = first; base < end && !brt_is_cancelled_at(base + WINDOW - 1);
         base += WINDOW) {
        if (!has_unmatched(m->mates, base, brt_min(base + WINDOW, end))) {
            continue;
        }
        uint64_t random = brt_scramble(m->seed + (uint64_t)base);
        uint32_t step = (uint32_t)(random >> 32) | 1;
        for (uint32_t k = 0; k < WINDOW; k++) {
            int64_t v = base + (k * step + (uint32_t)random) % WINDOW;
            if (v >= end || m->mates[v] != UNMATCHED) {
                continue;
            }
            int32_t mate = best_mate(m, (int32_t)v, (uint32_t)brt_scramble(random + k), first, end);
            if (mate >= first && mate < end) {
                m->mates[v] = mate;
                m->mates[mate] = (int32_t)v;
            }
        }
    }
}

static void match_blocks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const matching *m = context;
    for (; first < end; first += BLOCK) {
        match_range(m, (int32_t)first, (int32_t)brt_min(first + BLOCK, end));
    }
}

static void match(matching *m, int chunks) {
    int32_t n = m->fine->graph.n;
    memset(m->mates, UNMATCHED, (size_t)n * sizeof *m->mates);
    if (n > BLOCK) {
        brt_parallel_for(chunks, n, BLOCK, match_blocks, m);
    }
    match_range(m, 0, n);
}

/* Writes the lists of the pairs led by the vertices from `first` to `end`, and returns their
 * length. `slots` remembers where each neighbour was last written; the first place is a sink for
 * the edge inside each pair. */
static int64_t contract_chunk(const matching *m, int32_t first, int32_t end, int64_t start,
                              uint32_t *slots, brt_level *coarse) {
    const brt_graph *graph = &m->fine->graph;
    const uint32_t *fine_edge_weights = m->fine->edge_weights;
    const int32_t *coarse_of = coarse->coarse_of;
    int32_t *neighbours = coarse->graph.neighbours + start;
    uint32_t *edge_weights = coarse->edge_weights + start;
    memset(slots, 0, (size_t)coarse->graph.n * sizeof *slots);
    uint32_t used = 1;
    for (int32_t v = first; v < end && !brt_is_cancelled_at(v); v++) {
        int32_t mate = m->mates[v];
        if (mate < v) {
            continue;
        }
        int32_t pair = coarse_of[v];
        uint32_t list = used;
        int32_t weight = 0;
        for (int32_t member = v;; member = mate) {
            weight += graph->weights[member];
            for (int64_t e = graph->rowptr[member], stop = e + graph->degrees[member]; e < stop;
                 e++) {
                int32_t u = coarse_of[graph->neighbours[e]];
                uint32_t slot = slots[u];
                uint32_t fresh = slot < list;
                uint32_t other = u != pair;
                edge_weights[used] = 0;
                slot = (slot + ((used - slot) & -fresh)) & -other;
                used += fresh & other;
                slots[u] = slot;
                neighbours[slot] = u;
                edge_weights[slot] += fine_edge_weights ? fine_edge_weights[e] : 1;
            }
            if (member == mate) {
                break;
            }
        }
        coarse->graph.rowptr[pair] = start + list;
        coarse->graph.degrees[pair] = (int32_t)(used - list);
        coarse->graph.weights[pair] = weight;
    }
    return used - 1;
}

typedef struct {
    const matching *m;
    int chunks;
    int32_t first_pairs[BRT_MOST_CHUNKS + 1];
    int64_t starts[BRT_MOST_CHUNKS + 1];
    uint32_t *slots;
    brt_level *coarse;
    _Atomic int64_t size;
} contraction;

static void count_pairs(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    contraction *c = context;
    const int32_t n = c->m->fine->graph.n;
    const int32_t *mates = c->m->mates;
    for (int s = (int)first; s < end; s++) {
        const int32_t stop = brt_chunk_start(n, s + 1, c->chunks);
        int32_t count = 0;
        for (int32_t v = brt_chunk_start(n, s, c->chunks); v < stop; v++) {
            count += mates[v] >= v;
        }
        c->first_pairs[s + 1] = count;
    }
}

static void number_pairs(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    contraction *c = context;
    const brt_graph graph = c->m->fine->graph;
    const int32_t *mates = c->m->mates;
    int32_t *coarse_of = c->coarse->coarse_of;
    for (int s = (int)first; s < end; s++) {
        const int32_t stop = brt_chunk_start(graph.n, s + 1, c->chunks);
        int32_t pair = c->first_pairs[s];
        int64_t room = 2;
        for (int32_t v = brt_chunk_start(graph.n, s, c->chunks); v < stop; v++) {
            const int32_t mate = mates[v];
            if (mate >= v) {
                coarse_of[v] = coarse_of[mate] = pair++;
                room += (int64_t)graph.degrees[v] + (mate > v ? graph.degrees[mate] : 0);
            }
        }
        c->starts[s + 1] = room;
    }
}

static void contract_chunks(void *context, int64_t first, int64_t end, int thread) {
    contraction *c = context;
    int32_t n = c->m->fine->graph.n;
    for (int s = (int)first; s < end; s++) {
        c->coarse->edge_weights[c->starts[s]] = 0;
        c->size += contract_chunk(c->m, brt_chunk_start(n, s, c->chunks),
                                  brt_chunk_start(n, s + 1, c->chunks), c->starts[s],
                                  c->slots + (int64_t)thread * c->coarse->graph.n, c->coarse);
    }
}

static bool contract(const matching *m, int chunks, brt_level *coarse) {
    contraction c = {m, chunks, .coarse = coarse};
    brt_parallel_for(chunks, chunks, BRT_EVEN_RANGES, count_pairs, &c);
    const int32_t n = (int32_t)brt_add_up(c.first_pairs, chunks, 1);
    brt_parallel_for(chunks, chunks, BRT_EVEN_RANGES, number_pairs, &c);
    for (int s = 0; s < chunks; s++) {
        c.starts[s + 1] += c.starts[s];
    }
    c.slots = BRT_NEW(uint32_t, (int64_t)n * chunks);
    coarse->edge_weights = BRT_NEW(uint32_t, c.starts[chunks] + BRT_LIST_STEP);
    bool ok =
        brt_graph_allocate(n, c.starts[chunks], &coarse->graph) && coarse->edge_weights && c.slots;
    if (ok) {
        brt_parallel_for(chunks, chunks, 1, contract_chunks, &c);
        coarse->graph.size = c.size;
    }
    brt_free(c.slots);
    return ok;
}

static bool coarsen_once(const brt_level *fine, int32_t heaviest, uint64_t seed, int threads,
                         brt_level *coarse) {
    int chunks = brt_threads_for(fine->graph.size / 2, threads);
    matching m = {fine, heaviest, seed, BRT_NEW(int32_t, fine->graph.n)};
    *coarse = (brt_level){.coarse_of = BRT_NEW(int32_t, fine->graph.n)};
    bool ok = m.mates && coarse->coarse_of;
    if (ok) {
        match(&m, chunks);
        ok = !brt_is_cancelled() && contract(&m, chunks, coarse) && !brt_is_cancelled();
    }
    brt_free(m.mates);
    return ok;
}

bool brt_coarsen(const brt_level *fine, int32_t coarsest, int32_t heaviest, uint64_t seed,
                 int threads, brt_level **coarser) {
    for (*coarser = NULL; fine->graph.n > coarsest; seed = brt_scramble(seed)) {
        brt_level *coarse = *coarser = BRT_NEW(brt_level, 1);
        if (!coarse || !coarsen_once(fine, heaviest, seed, threads, coarse)) {
            return false;
        }
        if (coarse->graph.n > fine->graph.n - fine->graph.n / 16) {
            brt_levels_free(coarse);
            *coarser = NULL;
            break;
        }
        fine = coarse;
        coarser = &coarse->coarser;
    }
    return true;
}

void brt_levels_free(brt_level *level) {
    while (level) {
        brt_level *coarser = level->coarser;
        brt_graph_free(&level->graph);
        brt_free(level->edge_weights);
        brt_free(level->coarse_of);
        brt_free(level);
        level = coarser;
    }
}
