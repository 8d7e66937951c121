/* Nested dissection. A separator S parts the vertices as V = V₁ ∪ V₂ ∪ S, with no edge between
 * V₁ and V₂. In the order V₁, V₂, S the block L₂₁ is zero. Each half is ordered likewise, and
 * small parts by minimum degree with their halo.
 *
 * A. George, "Nested dissection of a regular finite element mesh", SIAM J. Numer. Anal. 10(2),
 *   345-363, 1973.
 * F. Pellegrini, J. Roman and P. Amestoy, "Hybridizing nested dissection and halo approximate
 *   minimum degree for efficient sparse matrix ordering", Concurrency: Practice and Experience
 *   12, 69-84, 2000. */
#include "sparse/analysis/order/dissection.h"

#include "base/memory.h"
#include "os/pool.h"
#include "sparse/analysis/order/minimum_degree.h"
#include "sparse/analysis/order/separator.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum {
    LEAF_WEIGHT = 120,
    SMALLEST_TASK = 4096 /* list entries */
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

/* A part's vertices wait in the stretch of the order that they will fill. */
typedef struct {
    brt_graph graph;
    int32_t first;
    brt_tries tries; /* what won above it */
} part;

/* The leaf's own number for each vertex of the whole graph that it has met. */
typedef struct {
    struct {
        int32_t vertex;
        int32_t number;
    } * entries;
    int bits;
} numbering;

static int32_t number_of(const numbering *table, const brt_graph *whole, int32_t vertex,
                         brt_graph *leaf) {
    uint64_t mask = (UINT64_C(1) << table->bits) - 1;
    uint64_t at = (uint64_t)vertex * UINT64_C(0x9E3779B97F4A7C15) >> (64 - table->bits);
    while (table->entries[at].vertex != vertex) {
        if (table->entries[at].vertex < 0) {
            table->entries[at].vertex = vertex;
            table->entries[at].number = leaf->n;
            leaf->degrees[leaf->n] = 0;
            leaf->weights[leaf->n] = whole->weights[vertex];
            return leaf->n++;
        }
        at = (at + 1) & mask;
    }
    return table->entries[at].number;
}

static void link_halo(int32_t count, brt_graph *leaf) {
    for (int32_t h = count; h < leaf->n; h++) {
        leaf->rowptr[h] = leaf->size += leaf->degrees[h];
    }
    for (int32_t v = 0; v < count; v++) {
        BRT_EACH_NEIGHBOUR (u, leaf, v) {
            if (*u >= count) {
                leaf->neighbours[--leaf->rowptr[*u]] = v;
            }
        }
    }
}

/* The graph of some vertices, followed by their neighbours in the separators around them. */
static bool graph_with_halo(const brt_graph *whole, const int32_t *vertices, int32_t count,
                            brt_graph *leaf) {
    int64_t size = 0;
    for (int32_t v = 0; v < count; v++) {
        size += whole->degrees[vertices[v]];
    }
    int32_t most = (int32_t)brt_min(count + size, whole->n);
    numbering table = {.bits = 64 - __builtin_clzll((uint64_t)most + (uint64_t)most / 2)};
    table.entries = brt_allocate(INT64_C(1) << table.bits, sizeof *table.entries);
    bool ok = brt_graph_allocate(most, 2 * size, leaf) && table.entries;
    if (ok) {
        memset(table.entries, -1, sizeof *table.entries << table.bits);
        leaf->n = 0;
        for (int32_t v = 0; v < count; v++) {
            number_of(&table, whole, vertices[v], leaf);
        }
        for (int32_t v = 0; v < count && !brt_is_cancelled_at(v); v++) {
            leaf->rowptr[v] = leaf->size;
            leaf->degrees[v] = whole->degrees[vertices[v]];
            BRT_EACH_NEIGHBOUR (u, whole, vertices[v]) {
                int32_t number = number_of(&table, whole, *u, leaf);
                leaf->neighbours[leaf->size++] = number;
                leaf->degrees[number] += number >= count;
            }
        }
        if ((ok = !brt_is_cancelled())) {
            link_halo(count, leaf);
        }
    }
    brt_free(table.entries);
    return ok;
}

static bool order_leaf(const brt_graph *whole, int32_t *vertices, int32_t count) {
    brt_graph leaf;
    int32_t *order = BRT_NEW(int32_t, count);
    bool ok = graph_with_halo(whole, vertices, count, &leaf) && order &&
              brt_minimum_degree(&leaf, count, INT64_MAX, order) == count;
    if (ok) {
        for (int32_t k = 0; k < count; k++) {
            order[k] = vertices[order[k]];
        }
        memcpy(vertices, order, (size_t)count * sizeof *order);
    }
    brt_graph_free(&leaf);
    brt_free(order);
    return ok;
}

typedef struct {
    const brt_graph *graph;
    const uint8_t *sides;
    const int32_t *numbers;
    part *halves;
} splitting;

static void copy_lists(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const splitting *s = context;
    const brt_graph *graph = s->graph;
    const uint8_t *sides = s->sides;
    const int32_t *numbers = s->numbers;
    part *halves = s->halves;
    for (int64_t v = first; v < end && !brt_is_cancelled_at(v); v++) {
        if (sides[v] == BRT_SEPARATOR || !halves[sides[v]].graph.rowptr) {
            continue;
        }
        brt_graph *half = &halves[sides[v]].graph;
        int32_t *list = half->neighbours + half->rowptr[numbers[v]];
        int32_t degree = 0;
        BRT_EACH_NEIGHBOUR (u, graph, v) {
            list[degree] = numbers[*u];
            degree += sides[*u] != BRT_SEPARATOR;
        }
        half->degrees[numbers[v]] = degree;
        half->weights[numbers[v]] = graph->weights[v];
    }
}

/* Sorts the part's vertices by side, and makes the graph of each half that is more than a leaf. */
static bool split(const part *whole, const brt_cut *cut, int threads, int32_t *vertices,
                  part halves[2]) {
    const brt_graph *graph = &whole->graph;
    int32_t *numbers = BRT_NEW(int32_t, 2 * (int64_t)graph->n);
    if (!numbers) {
        return false;
    }
    int32_t *unsorted = memcpy(numbers + graph->n, vertices, (size_t)graph->n * sizeof *vertices);
    int32_t counts[3] = {0};
    int64_t room[3] = {0};
    for (int32_t v = 0; v < graph->n; v++) {
        numbers[v] = counts[cut->sides[v]]++;
        room[cut->sides[v]] += graph->degrees[v];
    }
    int32_t offsets[3] = {0, counts[0], counts[0] + counts[1]};
    bool ok = true;
    for (int side = 0; side < 2; side++) {
        halves[side] = (part){.graph.n = counts[side], .first = whole->first + offsets[side]};
        if (cut->weights[side] > LEAF_WEIGHT) {
            ok = ok && brt_graph_allocate(counts[side], room[side], &halves[side].graph);
        }
    }
    for (int32_t v = 0; ok && v < graph->n; v++) {
        int side = cut->sides[v];
        vertices[offsets[side] + numbers[v]] = unsorted[v];
        if (side != BRT_SEPARATOR && halves[side].graph.rowptr) {
            halves[side].graph.rowptr[numbers[v]] = halves[side].graph.size;
            halves[side].graph.size += graph->degrees[v];
        }
    }
    if (ok) {
        brt_parallel_for(brt_threads_for(graph->size, threads), graph->n, BRT_EVEN_RANGES,
                         copy_lists, &(splitting){graph, cut->sides, numbers, halves});
    }
    brt_free(numbers);
    return ok;
}

static void count_placed(dissection *d, int32_t count, int thread) {
    int32_t placed = atomic_fetch_add(&d->placed, count) + count;
    if (thread == 0 && placed - d->reported > d->whole->n / 100) {
        d->reported = placed;
        brt_advance_phase((double)placed / d->whole->n);
    }
}

/* Large parts hold most of the flops, and try both kinds of cut. Small ones repeat what won above.
 * Where levels won, the graph is a grid, and more multilevel cuts would lose too. */
static brt_tries tries_for(const dissection *d, brt_tries won, double share) {
    double effort = (won.levels ? 1 : d->tries) * sqrt(share);
    return effort > 0.25 ? (brt_tries){true, (int)ceil(effort)} : won;
}

/* Leaves the halves empty if it ordered the part as a leaf. */
static bool divide(dissection *d, const part *p, part halves[2]) {
    int32_t n = p->graph.n;
    int32_t *vertices = d->order + p->first;
    if (p->graph.rowptr && n > 2) {
        double share = (double)n / d->whole->n;
        int threads = (int)ceil(d->threads * share);
        brt_tries tries = tries_for(d, p->tries, share);
        uint64_t seed = brt_scramble((uint64_t)p->first << 32 | (uint64_t)n);
        brt_cut cut = {.sides = BRT_NEW(uint8_t, n)};
        bool ok = cut.sides && brt_separate(&p->graph, &tries, seed, threads, &cut) &&
                  !brt_is_cancelled();
        bool parted = ok && cut.weights[BRT_SEPARATOR] < brt_min(cut.weights[0], cut.weights[1]);
        ok = ok && (!parted || split(p, &cut, threads, vertices, halves));
        halves[0].tries = halves[1].tries = tries;
        brt_free(cut.sides);
        if (parted || !ok) {
            return ok;
        }
    }
    return order_leaf(d->whole, vertices, n);
}

typedef struct {
    brt_job job;
    dissection *d;
    part p;
} part_job;

static void run_part(brt_job *job, int thread);

static bool spawn_part(dissection *d, part p) {
    part_job *job = BRT_NEW(part_job, 1);
    if (job) {
        *job = (part_job){{.run = run_part}, d, p};
        brt_spawn(&job->job);
    }
    return job;
}

static void dissect(dissection *d, part p, int thread) {
    part halves[2] = {0};
    if (!d->failed && (brt_is_cancelled() || !divide(d, &p, halves))) {
        d->failed = true;
    }
    count_placed(d, p.graph.n - halves[0].graph.n - halves[1].graph.n, thread);
    if (p.graph.rowptr != d->whole->rowptr) {
        brt_graph_free(&p.graph);
    }
    bool shared =
        d->threads > 1 && halves[1].graph.size >= SMALLEST_TASK && spawn_part(d, halves[1]);
    for (int side = 0; side < (shared ? 1 : 2); side++) {
        if (halves[side].graph.n > 0) {
            dissect(d, halves[side], thread);
        }
    }
}

static void run_part(brt_job *job, int thread) {
    part_job taken = *(part_job *)job;
    if (taken.p.graph.rowptr != taken.d->whole->rowptr) {
        brt_free(job);
    }
    dissect(taken.d, taken.p, thread);
}

bool brt_dissect(const brt_graph *graph, int tries, int threads, int32_t *order) {
    for (int32_t v = 0; v < graph->n; v++) {
        order[v] = v;
    }
    dissection d = {.whole = graph,
                    .order = order,
                    .tries = tries,
                    .threads = (int)brt_min(threads, 1 + graph->size / SMALLEST_TASK)};
    if (graph->n > 0) {
        part_job root = {{.run = run_part}, &d, {.graph = *graph}};
        brt_wait(d.threads, &root.job);
    }
    return !d.failed;
}
