/* A vertex separator, and the moves that improve one. */
#ifndef BERTH_SPARSE_ORDER_CUT_H
#define BERTH_SPARSE_ORDER_CUT_H

#include "sparse/matrix/graph.h"

enum { BRT_LEFT, BRT_RIGHT, BRT_SEPARATOR };

/* No edge joins the left side to the right. */
typedef struct {
    uint8_t *sides;
    int32_t weights[3];
} brt_cut;

/* The separator's weight, with a penalty for imbalance. Infinite if a side is empty. */
double brt_cut_cost(const int32_t weights[3]);

typedef struct brt_refiner brt_refiner;

/* Workspace for graphs of up to n vertices, or NULL. It is freed with brt_free. */
brt_refiner *brt_refiner_new(int32_t n);

/* Never raises the cost. */
void brt_refine_separator(brt_refiner *refiner, const brt_graph *graph, brt_cut *cut);

#endif
