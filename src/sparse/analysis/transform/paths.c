/* Dijkstra's method, with the slacks of the scaled entries as lengths.
 * E. W. Dijkstra, "A note on two problems in connexion with graphs", Numer. Math. 1, 1959, 269-271.
 */
#include "sparse/analysis/transform/paths.h"

#include "base/memory.h"
#include "sparse/analysis/transform/offers.h"

#include <math.h>

/* As a visit's distance, it is below every offer. */
#define SETTLED (-INFINITY)

typedef struct {
    brt_matching matching;
    brt_scaling scaling;
    brt_searcher *space;
    brt_offers offers;
    brt_visit best; /* the nearest free column */
} search;

static bool make_room(brt_list *list, int64_t used, int32_t more, size_t item_bytes) {
    const bool has_room = (list->items && used + more <= list->capacity) ||
                          brt_list_extend(list, used + more - list->count, item_bytes);
    list->count = used;
    return has_room;
}

static bool scan_row(search *s, int32_t row, double distance, int32_t before) {
    const brt_csr rows = s->scaling.matrix->rows;
    const int32_t length = rows.rowptr[row + 1] - rows.rowptr[row];
    brt_searcher *space = s->space;
    if (!make_room(&space->visits, space->visits.count, length, sizeof(brt_visit)) ||
        !make_room(&space->offers, s->offers.count, length, sizeof(brt_offer))) {
        return false;
    }
    brt_visit *visits = space->visits.items;
    s->offers.heap = space->offers.items;
    for (int32_t k = rows.rowptr[row]; k < rows.rowptr[row + 1]; k++) {
        const brt_visit visit = {distance + brt_slack(&s->scaling, row, k), rows.columns[k],
                                 before};
        int32_t *number = &space->visit_of[visit.column];
        if (visit.distance >= s->best.distance ||
            (*number ? visit.distance >= visits[*number - 1].distance
                     : s->matching.is_dead_end[visit.column])) {
            continue;
        }
        if (s->matching.row_of[visit.column] < 0) {
            s->best = visit;
            continue;
        }
        *number = *number ? *number : (int32_t)++space->visits.count;
        visits[*number - 1] = visit;
        brt_push_offer(&s->offers, (brt_offer){visit.distance, visit.column});
    }
    return true;
}

void brt_find_path(const brt_matching *matching, int32_t root, brt_searcher *searcher,
                   brt_path *path) {
    search s = {*matching, *matching->scaling, searcher, .best.distance = INFINITY};
    brt_list *settled = &path->settled;
    settled->count = 0;
    if (!searcher->visit_of) {
        searcher->visit_of = BRT_NEW_ZEROED(int32_t, s.scaling.matrix->n);
    }
    bool has_room = searcher->visit_of && scan_row(&s, root, 0, -1);
    while (has_room && s.offers.count > 0 && s.offers.heap[0].distance < s.best.distance) {
        const int32_t column = brt_pop_offer(&s.offers).column;
        brt_visit *visit = (brt_visit *)searcher->visits.items + searcher->visit_of[column] - 1;
        const brt_visit nearest = *visit;
        if (nearest.distance != SETTLED) {
            visit->distance = SETTLED;
            brt_list_add(settled, &nearest, sizeof nearest);
            has_room = scan_row(&s, matching->row_of[column], nearest.distance,
                                (int32_t)settled->count - 1);
        }
    }
    path->length = s.best.distance;
    if (!isinf(path->length)) {
        brt_list_add(settled, &s.best, sizeof s.best);
    }
    settled->lacked_memory |= !has_room;
    for (; searcher->visits.count > 0; searcher->visits.count--) {
        searcher
            ->visit_of[((brt_visit *)searcher->visits.items)[searcher->visits.count - 1].column] =
            0;
    }
}

void brt_searcher_free(brt_searcher *searcher) {
    brt_free(searcher->visit_of);
    brt_list_free(&searcher->visits);
    brt_list_free(&searcher->offers);
}
