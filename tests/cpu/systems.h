/* Seeded quasi-definite matrices of several shapes, in the solver's inner form. */
#ifndef BERTH_TESTS_CPU_SYSTEMS_H
#define BERTH_TESTS_CPU_SYSTEMS_H

#include "sparse/analysis/symbolic/elimination.h"
#include "sparse/matrix/matrix.h"

typedef struct {
    int32_t n;
    int32_t grid_side;  /* if not 0, joins neighbours on a cube of this side */
    int32_t band;       /* joins unknowns up to this far apart */
    int32_t random;     /* entries anywhere */
    int32_t dense_rows; /* unknowns joined to all others */
    berth_ordering ordering;
} system_shape;

typedef struct {
    brt_matrix matrix;
    brt_pattern pattern; /* that matrix's */
    brt_symbolic elimination;
    int32_t count; /* the triplets, of which the first n are the diagonal */
    int32_t *rows;
    int32_t *columns;
    double *values;
    int8_t *signs;
} test_system;

/* From -1 to 1. */
double random_value(uint64_t *seed);

/* Diagonally dominant, so the diagonal's signs are those of the pivots. */
test_system make_system(system_shape shape, uint64_t seed);

/* Puts one set of the triplets' values in the order that a factor takes, and finds its rows' norms.
 */
void store_values(const test_system *system, const double *given, double *values,
                  double *row_norms);
void free_system(test_system *system);

#endif
