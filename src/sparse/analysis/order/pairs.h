/* What 2 × 2 pivots ask of an order. */
#ifndef BERTH_SPARSE_ORDER_PAIRS_H
#define BERTH_SPARSE_ORDER_PAIRS_H

#include <stdbool.h>
#include <stdint.h>

/* For each unknown, another or -1. */
typedef struct {
    const int32_t *partners; /* in a 2 × 2 pivot */
    const int32_t *leaders;  /* to be eliminated first */
} brt_pairs;

/* Brings each pair together where its first member stood, and each unknown after its leader. It
 * fails only for lack of memory. */
bool brt_arrange_pairs(brt_pairs pairs, int32_t n, const int32_t *order, int32_t *arranged);

#endif
