/* The graph that is left when vertices are eliminated, merged or dropped. */
#ifndef BERTH_SPARSE_ORDER_QUOTIENT_H
#define BERTH_SPARSE_ORDER_QUOTIENT_H

#include "sparse/matrix/graph.h"

/* A vertex's fate is its number in the next graph, or one of these. */
enum { BRT_DROPPED = -1, BRT_ELIMINATED = -2 };

typedef struct {
    const brt_graph *graph;
    const int32_t *fates;     /* no two eliminated vertices are neighbours */
    const int32_t *survivors; /* a vertex for each of the next graph's */
    const int32_t *partners;  /* NULL, or a second vertex of the same fate, or -1 */
    int32_t count;
} brt_quotient;

/* Survivors are joined wherever they shared an eliminated neighbour, and keep their weights. Free
 * the result after a failure too. */
bool brt_build_quotient(brt_quotient quotient, int threads, brt_graph *next);

#endif
