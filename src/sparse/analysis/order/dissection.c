/* Nested dissection. A separator S parts the vertices as V = V₁ ∪ V₂ ∪ S, with no edge between
 * V₁ and V₂. In the order V₁, V₂, S the block L₂₁ is zero. Each half is ordered likewise, and
 * small parts by minimum degree with their halo.
 *
 * A. George, "Nested dissection of a regular finite element mesh", SIAM J. Numer. Anal. 10(2),
 *   345-363, 1973. */
#include "sparse/analysis/order/dissection.h"

#include "base/memory.h"
#include "os/pool.h"
#include "sparse/analysis/order/halo.h"
#include "sparse/analysis/order/levels.h"
#include "sparse/analysis/order/renumber.h"
#include "sparse/analysis/order/separator.h"
#include "sparse/analysis/order/subgraph.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum {
    LEAF_WEIGHT = 120,
    LEAF_VERTICES = 2,
    SMALLEST_TASK = 4096, /* list entries */
    FALSE_EDGES = 8       /* a small separator has under one edge in so many */
};

typedef struct {
    const brt_graph *whole;
    int32_t *order;
    int tries;
    int threads;
    int32_t reported;
    _Atomic int32_t placed;
    _Atomic bool failed;
} dissection;

/* How a breadth-first level did against the multilevel cuts, when they last met above a part. */
typedef enum { LEVELS_MAY_WIN, LEVELS_WON, LEVELS_LOST_CLEARLY } record;

/* A part's vertices wait in the stretch of the order that they will fill. */
typedef struct {
    int32_t first;
    int32_t count;
    brt_level *levels; /* NULL for a leaf */
    record above;
} part;

static double share_of(const dissection *d, int32_t count) {
    return (double)count / d->whole->n;
}

static int threads_for(const dissection *d, int32_t count) {
    return (int)ceil(d->threads * share_of(d, count));
}

/* Large parts hold most of the flops, and try both kinds of cut. Small ones repeat what won above.
 * Where levels won, the graph is a grid, and more multilevel cuts would lose too. */
static brt_tries tries_for(const dissection *d, const part *p) {
    const bool is_grid = p->above == LEVELS_WON;
    const double effort = (is_grid ? 1 : d->tries) * sqrt(share_of(d, p->count));
    return effort > 0.25 ? (brt_tries){p->above != LEVELS_LOST_CLEARLY, (int)ceil(effort)}
                         : (brt_tries){is_grid, !is_grid};
}

typedef struct {
    const dissection *d;
    const part *whole;
    const brt_cut *cut;
    const int32_t *members; /* the whole's vertices, by side */
    bool inherits;
    part *halves;
    _Atomic bool failed;
} splitting;

static void take_halves(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    splitting *s = context;
    for (int64_t side = first; side < end; side++) {
        part *half = &s->halves[side];
        const bool inherits = s->inherits && tries_for(s->d, half).multilevel;
        if (s->cut->weights[side] > LEAF_WEIGHT && half->count > LEAF_VERTICES &&
            !brt_take_subgraph(s->whole->levels, s->members + (half->first - s->whole->first),
                               half->count, inherits ? BRT_COARSEST : INT32_MAX,
                               threads_for(s->d, half->count), &half->levels)) {
            s->failed = true;
        }
    }
}

/* Sorts the part's vertices by side, and makes the graph of each half that is more than a leaf.
 * The halves inherit its coarsening, unless the separator leaves many false edges there. */
static bool split(const dissection *d, const part *whole, const brt_cut *cut, part halves[2]) {
    const brt_graph *graph = &whole->levels->graph;
    const uint8_t *sides = cut->sides;
    int32_t *vertices = d->order + whole->first;
    int32_t *members = BRT_NEW(int32_t, 2 * (int64_t)graph->n);
    if (!members) {
        return false;
    }
    int32_t *unsorted = memcpy(members + graph->n, vertices, (size_t)graph->n * sizeof *vertices);
    int32_t left = 0;
    int32_t right = 0;
    for (int32_t v = 0; v < graph->n; v++) {
        left += sides[v] == BRT_LEFT;
        right += sides[v] == BRT_RIGHT;
    }
    int32_t next[3] = {0, left, left + right};
    for (int32_t v = 0; v < graph->n; v++) {
        const int32_t at = next[sides[v]]++;
        members[at] = v;
        vertices[at] = unsorted[v];
    }
    int64_t separator_size = 0;
    for (int32_t k = left + right; k < graph->n; k++) {
        separator_size += graph->degrees[members[k]];
    }
    halves[0] = (part){whole->first, left, NULL, whole->above};
    halves[1] = (part){whole->first + left, right, NULL, whole->above};
    splitting s = {d,      whole, cut, members, separator_size * FALSE_EDGES < graph->size,
                   halves, false};
    brt_parallel_for(threads_for(d, graph->n), 2, 1, take_halves, &s);
    brt_free(members);
    return !s.failed;
}

static void count_placed(dissection *d, int32_t count, int thread) {
    int32_t placed = atomic_fetch_add(&d->placed, count) + count;
    if (thread == 0 && placed - d->reported > d->whole->n / 100) {
        d->reported = placed;
        brt_advance_phase((double)placed / d->whole->n);
    }
}

static uint64_t seed_of(const part *p) {
    return brt_scramble((uint64_t)p->first << 32 | (uint64_t)p->count);
}

/* A part that inherits a coarsening was cut by a small separator, and seldom falls apart. */
static bool find_cut(const dissection *d, part *p, int32_t root, brt_cut *cut) {
    const brt_tries tries = tries_for(d, p);
    if (root < 0 && (tries.levels || !p->levels->coarser)) {
        int32_t *queue = BRT_NEW(int32_t, p->count + 1);
        root = queue ? brt_cut_components(&p->levels->graph,
                                          (int32_t)(seed_of(p) % (uint64_t)p->count), queue, cut)
                     : -1;
        brt_free(queue);
        if (root < 0) {
            return queue;
        }
    }
    double level_cost;
    if (!brt_separate(p->levels, tries, root, seed_of(p), threads_for(d, p->count), cut,
                      &level_cost)) {
        return false;
    }
    if (tries.levels) {
        const double excess = level_cost / brt_cut_cost(cut->weights);
        p->above = excess > 1.25   ? LEVELS_LOST_CLEARLY
                   : excess > 1.05 ? LEVELS_MAY_WIN
                                   : LEVELS_WON;
    }
    return true;
}

/* Leaves the halves empty if it ordered the part as a leaf. `root` is a vertex at the rim of a part
 * that is known to be connected, or -1. */
static bool divide(const dissection *d, part *p, int32_t root, part halves[2]) {
    if (p->levels && p->count > 2) {
        brt_cut cut = {.sides = BRT_NEW(uint8_t, p->count)};
        bool ok = cut.sides && find_cut(d, p, root, &cut) && !brt_is_cancelled();
        bool parted = ok && cut.weights[BRT_SEPARATOR] < brt_min(cut.weights[0], cut.weights[1]);
        ok = ok && (!parted || split(d, p, &cut, halves));
        brt_free(cut.sides);
        if (parted || !ok) {
            return ok;
        }
    }
    return brt_order_leaf(d->whole, d->order + p->first, p->count);
}

typedef struct {
    brt_job job;
    dissection *d;
    part p;
    int32_t root;
} part_job;

static void run_part(brt_job *job, int thread);

static bool spawn_part(dissection *d, part p) {
    part_job *job = BRT_NEW(part_job, 1);
    if (job) {
        *job = (part_job){{.run = run_part}, d, p, -1};
        brt_spawn(&job->job);
    }
    return job;
}

static void dissect(dissection *d, part p, int32_t root, int thread) {
    part halves[2] = {0};
    if (!d->failed && (brt_is_cancelled() || !divide(d, &p, root, halves))) {
        d->failed = true;
    }
    count_placed(d, p.count - halves[0].count - halves[1].count, thread);
    brt_levels_free(p.count < d->whole->n ? p.levels : p.levels->coarser);
    bool shared = d->threads > 1 && halves[1].levels &&
                  halves[1].levels->graph.size >= SMALLEST_TASK && spawn_part(d, halves[1]);
    for (int side = 0; side < (shared ? 1 : 2); side++) {
        if (halves[side].count > 0) {
            dissect(d, halves[side], -1, thread);
        }
    }
}

static void run_part(brt_job *job, int thread) {
    part_job taken = *(part_job *)job;
    if (taken.p.count < taken.d->whole->n) {
        brt_free(job);
    }
    dissect(taken.d, taken.p, taken.root, thread);
}

static bool dissect_whole(const brt_graph *graph, int32_t root, int tries, int threads,
                          int32_t *order) {
    for (int32_t v = 0; v < graph->n; v++) {
        order[v] = v;
    }
    dissection d = {.whole = graph,
                    .order = order,
                    .tries = tries,
                    .threads = (int)brt_min(threads, 1 + graph->size / SMALLEST_TASK)};
    if (graph->n > 0) {
        brt_level finest = {.graph = *graph};
        part_job whole = {{.run = run_part}, &d, {0, graph->n, &finest, LEVELS_MAY_WIN}, root};
        brt_wait(d.threads, &whole.job);
    }
    return !d.failed;
}

bool brt_dissect(const brt_graph *graph, int tries, int threads, int32_t *order) {
    /* Long edges miss the cache, and leave the blocks of the matching. */
    if (!brt_is_scattered(graph, BRT_MATCHING_BLOCK / 2)) {
        return dissect_whole(graph, -1, tries, threads, order);
    }
    int32_t *visits = BRT_NEW(int32_t, graph->n + 1);
    brt_graph near = {0};
    const int32_t components = visits ? brt_renumber(graph, threads, visits, &near) : -1;
    const bool ok = components > 0 && dissect_whole(&near, components == 1 ? graph->n - 1 : -1,
                                                    tries, threads, order);
    for (int32_t k = 0; ok && k < graph->n; k++) {
        order[k] = visits[order[k]];
    }
    brt_graph_free(&near);
    brt_free(visits);
    return ok;
}
