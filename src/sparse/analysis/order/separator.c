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
#include "sparse/analysis/order/levels.h"

#include <math.h>
#include <string.h>

enum {
    MOST_TRIES = 64,
    SHARED_SHRINKAGE = 4 /* tries share the levels that have shrunk by less than this */
};

static void keep_better(const brt_cut *candidate, int32_t n, brt_cut *best) {
    if (brt_cut_cost(candidate->weights) < brt_cut_cost(best->weights)) {
        memcpy(best->sides, candidate->sides, (size_t)n);
        memcpy(best->weights, candidate->weights, sizeof best->weights);
    }
}

static bool cut_coarsest(const brt_graph *graph, uint64_t seed, brt_refiner *refiner,
                         brt_cut *cut) {
    int32_t *queue = BRT_NEW(int32_t, graph->n + 1);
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

/* The multilevel cuts, and then the one from levels. */
typedef struct {
    brt_level *part;
    brt_tries tries;
    int32_t root;
    uint64_t seed;
    int threads;
    int32_t heaviest;
    brt_cut cuts[MOST_TRIES + 1];
    _Atomic bool failed;
} contest;

/* One multilevel cut. Below `fork` it has levels of its own. */
typedef struct {
    const brt_level *fork;
    brt_level *branch;
    uint64_t seed;
    brt_refiner *refiner;
} descent;

static bool cut_multilevel(const descent *d, const brt_level *fine, brt_cut *cut) {
    const brt_level *coarse = fine == d->fork ? d->branch : fine->coarser;
    if (!coarse) {
        return cut_coarsest(&fine->graph, d->seed, d->refiner, cut);
    }
    if (!cut_multilevel(d, coarse, cut)) {
        return false;
    }
    /* No vertex is merged into a later one, so the sides can spread in place. */
    uint8_t *sides = cut->sides;
    const int32_t *coarse_of = coarse->coarse_of;
    for (int32_t v = fine->graph.n - 1; v >= 0; v--) {
        sides[v] = sides[coarse_of[v]];
    }
    brt_refine_separator(d->refiner, &fine->graph, cut);
    return true;
}

static void try_multilevel(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    contest *c = context;
    const brt_level *part = c->part;
    const brt_level *fork = part;
    while (fork->coarser && fork->graph.n > part->graph.n / SHARED_SHRINKAGE) {
        fork = fork->coarser;
    }
    brt_refiner *refiner = brt_refiner_new(part->graph.n);
    for (int64_t k = first; k < end; k++) {
        descent d = {k ? fork : NULL, NULL, brt_scramble(c->seed + (uint64_t)k), refiner};
        const int threads = (int)brt_divide_up(c->threads, c->tries.multilevel);
        if (!refiner ||
            (k > 0 && !brt_coarsen(fork, BRT_COARSEST, c->heaviest, d.seed, threads, &d.branch)) ||
            !cut_multilevel(&d, part, &c->cuts[k])) {
            c->failed = true;
        }
        brt_levels_free(d.branch);
    }
    brt_free(refiner);
}

static bool coarsen_and_cut(contest *c) {
    brt_level *last = c->part;
    while (last->coarser) {
        last = last->coarser;
    }
    c->heaviest = 2 + brt_graph_weight(&last->graph) / BRT_COARSEST * 2;
    if (!brt_coarsen(last, BRT_COARSEST, c->heaviest, c->seed, c->threads, &last->coarser)) {
        return false;
    }
    brt_parallel_for(c->threads, c->tries.multilevel, 1, try_multilevel, c);
    return true;
}

static bool try_levels(const brt_graph *graph, int32_t root, brt_cut *cut) {
    brt_refiner *refiner = brt_refiner_new(graph->n);
    int32_t *queue = BRT_NEW(int32_t, graph->n + 1);
    brt_cut candidate = {.sides = BRT_NEW(uint8_t, graph->n)};
    bool ok = refiner && queue && candidate.sides;
    for (int k = 0; ok && k < 2; k++) {
        brt_cut *made = k == 0 ? cut : &candidate;
        root = brt_cut_at_level(graph, root, queue, made);
        brt_refine_separator(refiner, graph, made);
        keep_better(made, graph->n, cut);
    }
    brt_free(refiner);
    brt_free(queue);
    brt_free(candidate.sides);
    return ok;
}

static void try_methods(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    contest *c = context;
    for (int64_t method = first; method < end; method++) {
        if (!(method == 0 && c->tries.multilevel
                  ? coarsen_and_cut(c)
                  : try_levels(&c->part->graph, c->root, &c->cuts[c->tries.multilevel]))) {
            c->failed = true;
        }
    }
}

bool brt_separate(brt_level *part, brt_tries tries, int32_t root, uint64_t seed, int threads,
                  brt_cut *cut, double *level_cost) {
    const int32_t n = part->graph.n;
    const int count = tries.multilevel = (int)brt_min(tries.multilevel, MOST_TRIES);
    uint8_t *sides = BRT_NEW(uint8_t, (int64_t)count * n);
    if (!sides) {
        return false;
    }
    contest c = {part, tries, root, seed, .threads = threads};
    for (int k = 0; k <= count; k++) {
        c.cuts[k].sides = k < count ? sides + (int64_t)k * n : cut->sides;
    }
    brt_parallel_for(threads, (count > 0) + tries.levels, 1, try_methods, &c);
    *cut = c.cuts[count];
    *level_cost = brt_cut_cost(cut->weights);
    for (int k = 0; k < count && !c.failed; k++) {
        keep_better(&c.cuts[k], n, cut);
    }
    brt_free(sides);
    return !c.failed;
}
