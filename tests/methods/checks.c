#include "methods/checks.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

int sized(int usual, int smaller) {
    return strcmp(suite_device, "opencl") == 0 ? smaller : usual;
}

triplets *random_square(int32_t n, int per_row, int diagonal_step, value_kind kind,
                        bool is_symmetric) {
    int32_t tries = is_symmetric ? n * per_row / 2 : n * per_row;
    triplets *a = new_triplets(n, n * (per_row + 1));
    bool *is_taken = held((int64_t)n * n, sizeof *is_taken);
    const double *values = random_vector(n + tries);
    for (int32_t k = 0; k < n + tries; k++) {
        int32_t row = k < n ? k : k % n;
        int32_t column = k < n ? k : random_below(n);
        double value = kind == UNIT_VALUES ? copysign(1, values[k]) : values[k];
        bool is_wanted = k < n ? diagonal_step > 0 && k % diagonal_step == 0 : row != column;
        if (is_wanted && !is_taken[row * n + column]) {
            put(a, row, column, value);
            is_taken[row * n + column] = true;
            if (is_symmetric && row != column) {
                put(a, column, row, value);
                is_taken[column * n + row] = true;
            }
        }
    }
    return a;
}

triplets *with_rows_shuffled(const triplets *a) {
    int32_t *places = held(a->n, sizeof *places);
    for (int32_t i = 0; i < a->n; i++) {
        int32_t other = random_below(i + 1);
        places[i] = places[other];
        places[other] = i;
    }
    triplets *shuffled = new_triplets(a->n, a->entries);
    for (int32_t k = 0; k < a->entries; k++) {
        put(shuffled, places[a->rows[k]], a->columns[k], a->values[k]);
    }
    return shuffled;
}

double *as_dense(const triplets *a, int32_t cols) {
    double *dense = held((int64_t)a->n * cols, sizeof *dense);
    for (int32_t k = 0; k < a->entries; k++) {
        dense[(int64_t)a->columns[k] * a->n + a->rows[k]] += a->values[k];
    }
    return dense;
}

berth_matrix symmetric(const triplets *a) {
    berth_matrix matrix = general(side_of(a, BERTH_LOWER));
    matrix.kind = BERTH_SYMMETRIC;
    matrix.triangle = BERTH_LOWER;
    return matrix;
}

void find_inertia(const triplets *a, int64_t inertia[3]) {
    double *eigenvalues = held(a->n, sizeof *eigenvalues);
    assert_int_equal(
        LAPACKE_dsyev(LAPACK_COL_MAJOR, 'N', 'L', a->n, as_dense(a, a->n), a->n, eigenvalues), 0);
    double rounding = 1e-14 * largest_difference(a->n, eigenvalues, NULL);
    memset(inertia, 0, 3 * sizeof *inertia);
    for (int32_t i = 0; i < a->n; i++) {
        inertia[fabs(eigenvalues[i]) <= rounding ? 2 : eigenvalues[i] < 0]++;
    }
}

void assert_inertia(berth_solver *solver, const int64_t expected[3]) {
    int64_t inertia[3];
    OK(berth_inertia(solver, 0, inertia, &error));
    for (int i = 0; i < 3; i++) {
        assert_int_equal(inertia[i], expected[i]);
    }
    assert_true(statistics(solver).inertia_certain);
}

void assert_solves(berth_solver *solver, const triplets *a, bool transpose) {
    const triplets *system = transpose ? transposed(a) : a;
    const double *b[] = {times(system, random_vector(a->n)), times(system, random_vector(a->n))};
    double *x = held(2L * a->n, sizeof *x);
    for (int64_t k = 0; k < 2; k++) {
        memcpy(x + k * a->n, b[k], (size_t)a->n * sizeof *x);
    }
    OK(berth_solve_with(solver, WITH(.transpose = transpose), x, x, 2, &error));
    for (int64_t k = 0; k < 2; k++) {
        assert_at_most(backward_error(system, b[k], x + k * a->n), 1e-14);
    }
    assert_at_most(statistics(solver).backward_error, 1e-14);
}
