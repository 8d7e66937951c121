/* Seeded test systems, and checks of their solutions that use nothing of Berth's. */
#ifndef BERTH_TESTS_SPARSE_SYSTEMS_H
#define BERTH_TESTS_SPARSE_SYSTEMS_H

#include "support/support.h"

#include <berth/sparse.h>

/* The lower triangle as triplets from 0. In a generated one, entry i is row i's diagonal. */
typedef struct {
    int32_t n;
    int32_t positive; /* eigenvalues; those rows come first */
    int32_t entries;
    int32_t *rows;
    int32_t *columns;
    double *values;
} test_system;

/* Zeroed memory that lasts until `release_all`, as everything below does. */
void *held(int64_t count, size_t item_bytes);

/* A cmocka teardown, which also restarts the random numbers. */
int release_all(void **state);
#define TEST(name) cmocka_unit_test_teardown(name, release_all)

int32_t random_below(int32_t limit);
double *random_vector(int64_t count);

/* Quasi-definite, with about `per_row` entries beside each diagonal one. */
test_system *random_system(int32_t n, int32_t positive, int per_row);

/* An ADMM system on a square grid, with 2 side² unknowns and pivots as small as 1e-6. */
test_system *grid_system(int32_t side);

/* From a dense lower triangle, row by row. Zeros are left out. */
test_system *small_system(int32_t n, int32_t positive, const double *lower);

/* The 10 by 10 system of a first-order conic solver. */
test_system *seed_system(void);

berth_matrix lower_triplets(const test_system *system);
int8_t *signs_of(const test_system *system);

void assert_backward_error(const test_system *system, const double *b, const double *x,
                           double limit);

/* Compares x with dense LAPACK's solution, relative to its largest value. */
void assert_matches_lapack(const test_system *system, const double *b, const double *x,
                           double limit);

#endif
