#include "sparse/analysis/order/subgraph.h"

#include "base/memory.h"
#include "os/pool.h"

#include <string.h>

enum { OUTSIDE = -1 };

typedef struct {
    const brt_level *from;
    const int32_t *members;
    const int32_t *numbers; /* of its vertices among the members */
    brt_level *to;
    _Atomic int64_t size;
} copying;

static void copy_lists(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    copying *c = context;
    const brt_graph from = c->from->graph;
    const brt_graph to = c->to->graph;
    const uint32_t *edge_weights = c->from->edge_weights;
    const int32_t *numbers = c->numbers;
    const int32_t *members = c->members;
    int64_t at = to.rowptr[first];
    const int64_t start = at;
    for (int32_t v = (int32_t)first; v < end && !brt_is_cancelled_at(v); v++) {
        if (v < (int32_t)end - 2 * BRT_LISTS_AHEAD) {
            brt_prefetch_lists(&from, members[v + BRT_LISTS_AHEAD],
                               members[v + 2 * BRT_LISTS_AHEAD]);
        }
        to.rowptr[v] = at;
        for (int64_t e = from.rowptr[members[v]], stop = e + from.degrees[members[v]]; e < stop;
             e++) {
            const int32_t number = numbers[from.neighbours[e]];
            to.neighbours[at] = number;
            if (edge_weights) {
                c->to->edge_weights[at] = edge_weights[e];
            }
            at += number != OUTSIDE;
        }
        to.degrees[v] = (int32_t)(at - to.rowptr[v]);
    }
    c->size += at - start;
}

/* All but the vertices' weights. */
static bool copy_level(copying *c, int32_t count, int threads) {
    brt_graph *graph = &c->to->graph;
    *graph = (brt_graph){.n = count,
                         .rowptr = BRT_NEW(int64_t, count),
                         .degrees = BRT_NEW(int32_t, count),
                         .weights = graph->weights};
    int64_t room = 0;
    for (int32_t v = 0; graph->rowptr && v < count; v++) {
        graph->rowptr[v] = room;
        room += c->from->graph.degrees[c->members[v]];
    }
    graph->neighbours = BRT_NEW(int32_t, room);
    if (!graph->rowptr || !graph->degrees || !graph->neighbours ||
        (c->from->edge_weights && !(c->to->edge_weights = BRT_NEW(uint32_t, room)))) {
        return false;
    }
    brt_parallel_for(brt_threads_for(room, threads), count, BRT_EVEN_RANGES, copy_lists, c);
    graph->size = c->size;
    return !brt_is_cancelled();
}

/* Replaces the members by their coarse vertices, in the order that they are met. */
static int32_t merge_members(const brt_level *from, const brt_graph *fine, const int32_t *members,
                             int32_t *merged, int32_t *numbers, brt_level *to) {
    memset(numbers, OUTSIDE, (size_t)from->graph.n * sizeof *numbers);
    memset(to->graph.weights, 0, (size_t)brt_min(fine->n, from->graph.n) * sizeof(int32_t));
    int32_t count = 0;
    for (int32_t v = 0; v < fine->n; v++) {
        const int32_t coarse = from->coarse_of[members[v]];
        const int32_t is_new = numbers[coarse] == OUTSIDE;
        const int32_t number = numbers[coarse] += (count + 1) & -is_new;
        merged[count] = coarse;
        count += is_new;
        to->coarse_of[v] = number;
        to->graph.weights[number] += fine->weights[v];
    }
    return count;
}

static bool take_coarser(const brt_level *from, const int32_t *members, int32_t coarsest,
                         int threads, int32_t *space, brt_level *fine) {
    int32_t *merged = space;
    int32_t *numbers = space + fine->graph.n;
    for (; from && fine->graph.n > coarsest; from = from->coarser, fine = fine->coarser) {
        brt_level *to = fine->coarser = BRT_NEW_ZEROED(brt_level, 1);
        if (!to || !(to->coarse_of = BRT_NEW(int32_t, fine->graph.n)) ||
            !(to->graph.weights = BRT_NEW(int32_t, brt_min(fine->graph.n, from->graph.n)))) {
            return false;
        }
        const int32_t count = merge_members(from, &fine->graph, members, merged, numbers, to);
        if (count <= coarsest) {
            brt_levels_free(to);
            fine->coarser = NULL;
            break;
        }
        members = merged;
        if (!copy_level(&(copying){from, members, numbers, to, 0}, count, threads)) {
            return false;
        }
    }
    return true;
}

bool brt_take_subgraph(const brt_level *whole, const int32_t *members, int32_t count,
                       int32_t coarsest, int threads, brt_level **part) {
    brt_level *to = *part = BRT_NEW_ZEROED(brt_level, 1);
    int32_t *space = BRT_NEW(int32_t, (int64_t)count + whole->graph.n);
    bool ok = to && space && (to->graph.weights = BRT_NEW(int32_t, count));
    if (ok) {
        int32_t *numbers = memset(space, OUTSIDE, (size_t)whole->graph.n * sizeof *space);
        for (int32_t v = 0; v < count; v++) {
            numbers[members[v]] = v;
            to->graph.weights[v] = whole->graph.weights[members[v]];
        }
        ok = copy_level(&(copying){whole, members, numbers, to, 0}, count, threads) &&
             take_coarser(whole->coarser, members, coarsest, threads, space, to);
    }
    brt_free(space);
    return ok;
}
