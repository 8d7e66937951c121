/* Choosing the order of the pivots. */
#ifndef BERTH_SPARSE_ORDER_ORDER_H
#define BERTH_SPARSE_ORDER_ORDER_H

#include "base/progress.h"
#include "sparse/analysis/order/pairs.h"
#include "sparse/analysis/symbolic/speeds.h"

typedef struct {
    berth_ordering method;
    const int32_t *given;   /* for BERTH_ORDER_GIVEN: a checked permutation from 0 */
    const bool *goes_first; /* NULL, or marks unknowns of which no two are neighbours */
    brt_pairs pairs;        /* empty, or what the order must respect */
    const brt_csr *rows;    /* NULL, or the pattern's whole rows, which spare it a transposition */
    brt_speeds speeds;      /* of the device that will factor */
    double factorisations;
    double solves;
    int threads; /* changes the time taken, never the result */
    brt_progress progress;
} brt_order_request;

/* `used` receives the method that made the result. */
berth_status brt_order(const brt_pattern *pattern, const brt_order_request *request,
                       brt_symbolic *elimination, berth_ordering *used, berth_error *error);

#endif
