/* The vertex separator of least cost among those of two methods. The multilevel one suits any
 * graph: it coarsens G₀ → G₁ → … → Gₖ, cuts Gₖ, and refines the cut on each graph on the way
 * back. A breadth-first level finds the diagonal planes of a regular grid, which are smaller and
 * which coarsening blurs.
 *
 * G. Karypis and V. Kumar, "A fast and high quality multilevel scheme for partitioning irregular
 *   graphs", SIAM J. Sci. Comput. 20(1), 359-392, 1998. */
#include "sparse/analysis/order/separator.h"

#include "base/memory.h"
#include "os/pool.h"
#include "sparse/analysis/order/coarsen.h"
#include "sparse/analysis/order/levels.h"

#include <math.h>
#include <string.h>

enum { COARSEST = 60, MOST_TRIES = 64 };

static void keep_better(const brt_cut *candidate, int32_t n, brt_cut *best) {
    if (brt_cut_cost(candidate->weights) < brt_cut_cost(best->weights)) {
        memcpy(best->sides, candidate->sides, (size_t)n);
        memcpy(best->weights, candidate->weights, sizeof best->weights);
    }
}

static bool cut_coarsest(const brt_graph *graph, uint64_t seed, brt_refiner *refiner,
                         brt_cut *cut) {
    int32_t *queue = BRT_NEW(int32_t, graph->n);
    brt_cut candidate = {.sides = BRT_NEW(uint8_t, graph->n)};
    bool ok = queue && candidate.sides;
    int32_t root = 0;
    for (int k = 0; ok && k < 2; k++) {
        brt_cut *made = k == 0 ? cut : &candidate;
        root = k % 2 ? root : (int32_t)(brt_scramble(seed + (uint64_t)k) % (uint64_t)graph->n);
        root = brt_cut_at_level(graph, root, queue, made);
        brt_refine_separator(refiner, graph, made);
        keep_better(made, graph->n, cut);
    }
    brt_free(queue);
    brt_free(candidate.sides);
    return ok;
}

static bool cut_multilevel(const brt_coarse_graph *fine, int32_t heaviest, uint64_t seed,
                           int threads, brt_refiner *refiner, brt_cut *cut) {
    const brt_graph *graph = &fine->graph;
    if (graph->n <= COARSEST) {
        return cut_coarsest(graph, seed, refiner, cut);
    }
    brt_coarse_graph coarse;
    bool ok = brt_coarsen(fine, heaviest, seed, threads, &coarse);
    if (ok && coarse.graph.n > graph->n - graph->n / 16) {
        ok = cut_coarsest(graph, seed, refiner, cut);
    } else if (ok && (ok = cut_multilevel(&coarse, heaviest, brt_scramble(seed), threads, refiner,
                                          cut))) {
        /* No vertex is merged into a later one, so the sides can spread in place. */
        for (int32_t v = graph->n - 1; v >= 0; v--) {
            cut->sides[v] = cut->sides[coarse.coarse_of[v]];
        }
        brt_refine_separator(refiner, graph, cut);
    }
    brt_coarse_graph_free(&coarse);
    return ok;
}

static bool try_multilevel(const brt_graph *graph, uint64_t seed, int threads, brt_cut *cut) {
    brt_refiner *refiner = brt_refiner_new(graph->n);
    int32_t heaviest = 2 + brt_graph_weight(graph) / COARSEST * 2;
    bool ok = refiner && cut_multilevel(&(brt_coarse_graph){.graph = *graph}, heaviest, seed,
                                        threads, refiner, cut);
    brt_free(refiner);
    return ok;
}

static bool try_levels(const brt_graph *graph, int32_t root, int32_t *queue, brt_cut *cut) {
    brt_refiner *refiner = brt_refiner_new(graph->n);
    brt_cut candidate = {.sides = BRT_NEW(uint8_t, graph->n)};
    bool ok = refiner && candidate.sides;
    for (int k = 0; ok && k < 2; k++) {
        brt_cut *made = k == 0 ? cut : &candidate;
        root = brt_cut_at_level(graph, root, queue, made);
        brt_refine_separator(refiner, graph, made);
        keep_better(made, graph->n, cut);
    }
    brt_free(refiner);
    brt_free(candidate.sides);
    return ok;
}

/* The multilevel cuts, and then perhaps the one from levels. */
typedef struct {
    const brt_graph *graph;
    uint64_t seed;
    int threads;
    int32_t root;
    int32_t *queue;
    int multilevel;
    brt_cut cuts[MOST_TRIES + 1];
    _Atomic bool failed;
} contest;

static void try_cuts(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    contest *c = context;
    for (int64_t k = first; k < end; k++) {
        bool made =
            k == c->multilevel
                ? try_levels(c->graph, c->root, c->queue, &c->cuts[k])
                : try_multilevel(c->graph, brt_scramble(c->seed + (uint64_t)k),
                                 (int)brt_divide_up(c->threads, c->multilevel), &c->cuts[k]);
        if (!made) {
            c->failed = true;
        }
    }
}

static bool compete(const brt_graph *graph, brt_tries *tries, uint64_t seed, int threads,
                    int32_t root, int32_t *queue, brt_cut *cut) {
    int count = (int)brt_min(tries->multilevel, MOST_TRIES);
    uint8_t *sides = BRT_NEW(uint8_t, (int64_t)count * graph->n);
    if (!sides) {
        return false;
    }
    contest c = {graph, seed, threads, root, queue, .multilevel = count};
    for (int k = 0; k <= count; k++) {
        c.cuts[k].sides = k < count ? sides + (int64_t)k * graph->n : cut->sides;
    }
    brt_parallel_for(threads, count + tries->levels, 1, try_cuts, &c);
    *cut = c.cuts[count];
    double level_cost = brt_cut_cost(cut->weights);
    for (int k = 0; k < count && !c.failed; k++) {
        keep_better(&c.cuts[k], graph->n, cut);
    }
    tries->levels = level_cost <= 1.05 * brt_cut_cost(cut->weights);
    tries->multilevel = !tries->levels;
    brt_free(sides);
    return !c.failed;
}

bool brt_separate(const brt_graph *graph, brt_tries *tries, uint64_t seed, int threads,
                  brt_cut *cut) {
    int32_t *queue = BRT_NEW(int32_t, graph->n);
    if (!queue) {
        return false;
    }
    int32_t root = (int32_t)(seed % (uint64_t)graph->n);
    root = brt_cut_components(graph, root, queue, cut);
    bool ok = root < 0 || compete(graph, tries, seed, threads, root, queue, cut);
    brt_free(queue);
    return ok;
}
