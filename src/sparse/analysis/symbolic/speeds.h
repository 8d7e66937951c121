/* A device's time for a factorisation or a solve, as a linear model of the factor's shape. */
#ifndef BERTH_SPARSE_SPEEDS_H
#define BERTH_SPARSE_SPEEDS_H

#include "sparse/analysis/symbolic/elimination.h"

/* Milliseconds. */
typedef struct {
    double fixed;
    double per_unknown;
    double per_entry;
    double per_flop;
    double per_height; /* for each column of the tree's height */
} brt_rates;

typedef struct {
    brt_rates factor;
    brt_rates solve;
    double host_cores; /* that a machine with this device usually has; 0 means two */
    double room;       /* a factor with more entries may not fit the device; 0 means any does */
} brt_speeds;

typedef struct {
    double factor;
    double solve;
} brt_phase_ms;

static inline double brt_predict_ms(const brt_rates *rates, const brt_symbolic *shape) {
    return rates->fixed + rates->per_unknown * shape->n +
           rates->per_entry * (double)shape->entries + rates->per_flop * shape->flops +
           rates->per_height * shape->height;
}

#endif
