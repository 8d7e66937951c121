/* The priority queue of a search for shortest paths to columns. */
#ifndef BERTH_SPARSE_TRANSFORM_OFFERS_H
#define BERTH_SPARSE_TRANSFORM_OFFERS_H

#include <stdint.h>

typedef struct {
    double distance;
    int32_t column;
} brt_offer;

/* A binary heap. It may also hold longer offers for a column, which a search passes over. */
typedef struct {
    brt_offer *heap;
    int32_t count;
} brt_offers;

static inline void brt_push_offer(brt_offers *q, brt_offer item) {
    int32_t at = q->count++;
    for (; at > 0 && q->heap[(at - 1) / 2].distance > item.distance; at = (at - 1) / 2) {
        q->heap[at] = q->heap[(at - 1) / 2];
    }
    q->heap[at] = item;
}

static inline brt_offer brt_pop_offer(brt_offers *q) {
    brt_offer first = q->heap[0];
    brt_offer last = q->heap[--q->count];
    int64_t at = 0;
    for (int64_t child = 1; child < q->count; at = child, child = 2 * at + 1) {
        child += child + 1 < q->count && q->heap[child + 1].distance < q->heap[child].distance;
        if (q->heap[child].distance >= last.distance) {
            break;
        }
        q->heap[at] = q->heap[child];
    }
    q->heap[at] = last;
    return first;
}

#endif
