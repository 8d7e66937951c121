/* BERTH_DUMP: each symmetric matrix that is factored, as a Matrix Market file. */
#ifndef BERTH_SPARSE_METHODS_DUMP_H
#define BERTH_SPARSE_METHODS_DUMP_H

#include "sparse/solver.h"

typedef struct {
    const berth_solver *solver;
    const brt_pattern *pattern;
    double *values; /* the last matrices written, in the pattern's order; the owner frees them */
} brt_dumper;

/* Writes the matrices that new values or a new diagonal give. A failure is only logged. */
void brt_dump(brt_dumper *dumper, const double *array, bool is_diagonal);

#endif
