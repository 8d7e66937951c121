/* The tree of a partial factorisation. The kept unknowns form one dense root, whose front is the
 * Schur complement, and every other tree hangs from its first column. */
#include "sparse/analysis/symbolic/elimination.h"

#include "base/error.h"
#include "base/memory.h"

#include <string.h>

/* A postorder that loses its kept columns is one of the forest that remains. */
static void hang_from_kept(const int32_t *place_of, const int32_t *keep, int32_t kept,
                           int32_t *renumbered, brt_symbolic *tree) {
    const int32_t eliminated = tree->n - kept;
    for (int32_t j = 0, next = 0; j < tree->n; j++) {
        renumbered[j] = place_of[tree->order[j]] < 0 ? next++ : eliminated;
    }
    tree->kept = kept;
    tree->entries = 0;
    tree->flops = 0;
    for (int32_t j = 0; j < tree->n; j++) {
        const int32_t to = renumbered[j];
        if (to < eliminated) {
            tree->order[to] = tree->order[j];
            tree->parent[to] = tree->parent[j] < 0 ? eliminated : renumbered[tree->parent[j]];
            tree->counts[to] = tree->counts[j];
            tree->entries += tree->counts[to];
            tree->flops += (double)tree->counts[to] * tree->counts[to];
        }
    }
    for (int32_t k = 0; k < kept; k++) {
        tree->order[eliminated + k] = keep[k];
        tree->parent[eliminated + k] = k + 1 < kept ? eliminated + k + 1 : -1;
        tree->counts[eliminated + k] = kept - k;
        tree->entries += kept - k;
    }
}

berth_status brt_keep_last(const brt_pattern *pattern, const brt_kept *kept, int threads,
                           brt_symbolic *elimination, berth_error *error) {
    if (kept->count == 0) {
        return BERTH_OK;
    }
    int32_t *order = BRT_NEW(int32_t, pattern->n);
    if (!order) {
        return brt_no_memory(error, "the ordering");
    }
    int32_t next = 0;
    for (int32_t j = 0; j < pattern->n; j++) {
        if (kept->place_of[elimination->order[j]] < 0) {
            order[next++] = elimination->order[j];
        }
    }
    memcpy(order + next, kept->unknowns, (size_t)kept->count * sizeof *order);
    brt_symbolic_free(elimination);
    const berth_status status = brt_eliminate(pattern, order, threads, elimination, error);
    if (!status) {
        hang_from_kept(kept->place_of, kept->unknowns, kept->count, order, elimination);
    }
    brt_free(order);
    return status;
}
