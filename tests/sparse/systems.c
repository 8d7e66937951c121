#include "sparse/systems.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HELD = 8192 };

static void *blocks[MOST_HELD];
static int block_count;
static unsigned short random_state[3];

void *held(int64_t count, size_t item_bytes) {
    void *block = calloc((size_t)count + 1, item_bytes);
    if (!block || block_count == MOST_HELD) {
        abort();
    }
    return blocks[block_count++] = block;
}

int release_all(void **state) {
    (void)state;
    while (block_count > 0) {
        free(blocks[--block_count]);
    }
    memset(random_state, 0, sizeof random_state);
    return 0;
}

int32_t random_below(int32_t limit) {
    return (int32_t)(erand48(random_state) * limit);
}

static double random_value(void) {
    return 2 * erand48(random_state) - 1;
}

double *random_vector(int64_t count) {
    double *vector = held(count, sizeof *vector);
    for (int64_t i = 0; i < count; i++) {
        vector[i] = random_value();
    }
    return vector;
}

static test_system *empty_system(int32_t n, int32_t positive, int32_t capacity) {
    test_system *system = held(1, sizeof *system);
    *system = (test_system){n,
                            positive,
                            0,
                            held(capacity, sizeof(int32_t)),
                            held(capacity, sizeof(int32_t)),
                            held(capacity, sizeof(double))};
    return system;
}

static void add(test_system *system, int32_t i, int32_t j, double value) {
    system->rows[system->entries] = i > j ? i : j;
    system->columns[system->entries] = i > j ? j : i;
    system->values[system->entries++] = value;
}

/* Each diagonal block is dominant, hence definite. What couples them is not bounded. */
test_system *random_system(int32_t n, int32_t positive, int per_row) {
    test_system *system = empty_system(n, positive, n * (1 + per_row));
    for (int32_t i = 0; i < n; i++) {
        add(system, i, i, (i < positive ? 1 : -1) * (0.6 + 0.5 * random_value()));
    }
    for (int32_t k = 0; k < n * per_row; k++) {
        int32_t i = random_below(n);
        int32_t j = random_below(n);
        double value = random_value();
        if (i != j) {
            add(system, i, j, value);
        }
        if (i != j && (i < positive) == (j < positive)) {
            system->values[i] += copysign(value, system->values[i]);
            system->values[j] += copysign(value, system->values[j]);
        }
    }
    return system;
}

test_system *grid_system(int32_t side) {
    int32_t points = side * side;
    test_system *system = empty_system(2 * points, points, 7 * points);
    for (int32_t i = 0; i < 2 * points; i++) {
        add(system, i, i, i < points ? 1e-6 * (2 + random_value()) : -0.01);
    }
    for (int32_t point = 0; point < points; point++) {
        add(system, points + point, point, 1);
        const int32_t neighbours[] = {point % side ? point - 1 : -1, point - side};
        for (int k = 0; k < 2; k++) {
            if (neighbours[k] >= 0) {
                add(system, points + point, neighbours[k], -0.25);
                add(system, points + neighbours[k], point, -0.25);
            }
        }
    }
    return system;
}

test_system *small_system(int32_t n, int32_t positive, const double *lower) {
    test_system *system = empty_system(n, positive, n * n);
    for (int32_t i = 0; i < n; i++) {
        for (int32_t j = 0; j <= i; j++, lower++) {
            if (*lower != 0) {
                add(system, i, j, *lower);
            }
        }
    }
    return system;
}

test_system *seed_system(void) {
    test_system *system = empty_system(10, 2, 14);
    for (int32_t i = 0; i < 10; i++) {
        add(system, i, i, i < 2 ? 1e-6 : -10);
    }
    add(system, 3, 0, 0.736161);
    add(system, 4, 0, 1.189207);
    add(system, 3, 1, -0.642353);
    add(system, 7, 1, -0.875448);
    return system;
}

berth_matrix lower_triplets(const test_system *system) {
    return (berth_matrix){.rows = system->n,
                          .cols = system->n,
                          .layout = BERTH_TRIPLETS,
                          .kind = BERTH_SYMMETRIC,
                          .triangle = BERTH_LOWER,
                          .indices = system->rows,
                          .column_indices = system->columns,
                          .entries = system->entries};
}

int8_t *signs_of(const test_system *system) {
    int8_t *signs = held(system->n, 1);
    for (int32_t i = 0; i < system->n; i++) {
        signs[i] = i < system->positive ? 1 : -1;
    }
    return signs;
}

static double largest(const double *values, int64_t count) {
    double most = 0;
    for (int64_t i = 0; i < count; i++) {
        most = isnan(values[i]) ? INFINITY : fmax(most, fabs(values[i]));
    }
    return most;
}

void assert_backward_error(const test_system *system, const double *b, const double *x,
                           double limit) {
    int32_t n = system->n;
    double *residual = memcpy(held(n, sizeof *b), b, (size_t)n * sizeof *b);
    double *row_sums = held(n, sizeof *b);
    for (int32_t k = 0; k < system->entries; k++) {
        int32_t i = system->rows[k];
        int32_t j = system->columns[k];
        residual[i] -= system->values[k] * x[j];
        row_sums[i] += fabs(system->values[k]);
        if (i != j) {
            residual[j] -= system->values[k] * x[i];
            row_sums[j] += fabs(system->values[k]);
        }
    }
    double error = largest(residual, n) / (largest(row_sums, n) * largest(x, n) + largest(b, n));
    if (!(error <= limit)) {
        fail_msg("n = %d: the backward error is %.1e, above %.0e", n, error, limit);
    }
}

void assert_matches_lapack(const test_system *system, const double *b, const double *x,
                           double limit) {
    int32_t n = system->n;
    double *dense = held((int64_t)n * n, sizeof *dense);
    for (int32_t k = 0; k < system->entries; k++) {
        dense[(int64_t)system->columns[k] * n + system->rows[k]] += system->values[k];
    }
    double *expected = memcpy(held(n, sizeof *b), b, (size_t)n * sizeof *b);
    lapack_int *pivots = held(n, sizeof *pivots);
    assert_int_equal(LAPACKE_dsysv(LAPACK_COL_MAJOR, 'L', n, 1, dense, n, pivots, expected, n), 0);
    double size = largest(expected, n);
    for (int32_t i = 0; i < n; i++) {
        if (!(fabs(x[i] - expected[i]) <= limit * size)) {
            fail_msg("n = %d: x[%d] is %.17g, and LAPACK has %.17g", n, i, x[i], expected[i]);
        }
    }
}
