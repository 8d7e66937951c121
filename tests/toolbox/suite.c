#include "toolbox/suite.h"

#include "sparse/matrix/market.h"

#include <math.h>
#include <stdio.h>

triplets *new_triplets(int32_t n, int32_t capacity) {
    triplets *a = held(1, sizeof *a);
    *a = (triplets){n, 0, held(capacity, sizeof(int32_t)), held(capacity, sizeof(int32_t)),
                    held(capacity, sizeof(double))};
    return a;
}

void put(triplets *a, int32_t row, int32_t column, double value) {
    a->rows[a->entries] = row;
    a->columns[a->entries] = column;
    a->values[a->entries++] = value;
}

triplets *from_dense(int32_t n, const double *values) {
    triplets *a = new_triplets(n, n * n);
    for (int32_t k = 0; k < n * n; k++) {
        if (values[k] != 0) {
            put(a, k / n, k % n, values[k]);
        }
    }
    return a;
}

triplets *grid(int32_t side, double wind) {
    triplets *a = new_triplets(side * side, 5 * side * side);
    for (int32_t i = 0; i < a->n; i++) {
        put(a, i, i, 4 + 1.5 * wind);
        if (i % side > 0) {
            put(a, i, i - 1, -1 - wind);
            put(a, i - 1, i, -1);
        }
        if (i >= side) {
            put(a, i, i - side, -1 - wind / 2);
            put(a, i - side, i, -1);
        }
    }
    return a;
}

triplets *ragged(int32_t n, int per_row, bool is_symmetric) {
    triplets *a = new_triplets(n, n * (2 * per_row + 6));
    double *sums = held(n, sizeof *sums);
    const double *values = random_vector((int64_t)n * (per_row + 2));
    for (int32_t i = 0; i < n; i++) {
        for (int k = 0; k < per_row + 2; k++) {
            const int32_t other = k < 2 ? n / 2 : random_below(n);
            const int32_t row = k == 1 ? other : i;
            const int32_t column = k == 1 ? i : other;
            const double value = round(64 * *values++) / 64 + 0x1p-7;
            if (row != column) {
                put(a, row, column, value);
                sums[row] += fabs(value);
                sums[column] += fabs(value);
            }
            if (row != column && is_symmetric) {
                put(a, column, row, value);
            }
        }
    }
    for (int32_t i = 0; i < n; i++) {
        put(a, i, i, sums[i]);
        put(a, i, i, 1);
    }
    return a;
}

triplets *side_of(const triplets *a, berth_triangle side) {
    triplets *part = new_triplets(a->n, a->entries);
    for (int32_t k = 0; k < a->entries; k++) {
        if (side == BERTH_LOWER ? a->rows[k] >= a->columns[k] : a->rows[k] <= a->columns[k]) {
            put(part, a->rows[k], a->columns[k], a->values[k]);
        }
    }
    return part;
}

triplets *transposed(const triplets *a) {
    triplets *t = held(1, sizeof *t);
    *t = (triplets){a->n, a->entries, a->columns, a->rows, a->values};
    return t;
}

triplets *both_sides(const test_system *lower) {
    triplets *a = new_triplets(lower->n, 2 * lower->entries);
    for (int32_t k = 0; k < lower->entries; k++) {
        put(a, lower->rows[k], lower->columns[k], lower->values[k]);
        if (lower->rows[k] != lower->columns[k]) {
            put(a, lower->columns[k], lower->rows[k], lower->values[k]);
        }
    }
    return a;
}

triplets *corpus_matrix(const char *name) {
    char path[128];
    snprintf(path, sizeof path, "data/matrices/%s.mtx.gz", name);
    berth_matrix file;
    OK(brt_read_matrix(corpus_path(path), 1, &file, NULL, &error));
    triplets *a = new_triplets((int32_t)file.rows, 2 * (int32_t)file.entries);
    for (int64_t k = 0; k < file.entries; k++) {
        int32_t row = ((const int32_t *)file.indices)[k] - 1;
        int32_t column = ((const int32_t *)file.column_indices)[k] - 1;
        put(a, row, column, file.values[k]);
        if (row != column) {
            put(a, column, row, file.values[k]);
        }
    }
    brt_matrix_free(&file);
    return a;
}

berth_matrix general(const triplets *a) {
    return (berth_matrix){.rows = a->n,
                          .cols = a->n,
                          .layout = BERTH_TRIPLETS,
                          .indices = a->rows,
                          .column_indices = a->columns,
                          .entries = a->entries,
                          .values = a->values};
}

berth_solver *factored(berth_matrix matrix, const berth_options *options) {
    berth_solver *solver = NULL;
    OK(berth_analyse(&matrix, options, &solver, &error));
    OK(berth_factor(solver, matrix.values, &error));
    return solver;
}

double *times(const triplets *a, const double *x) {
    double *y = held(a->n, sizeof *y);
    for (int32_t k = 0; k < a->entries; k++) {
        y[a->rows[k]] += a->values[k] * x[a->columns[k]];
    }
    return y;
}

double largest_difference(int64_t count, const double *x, const double *y) {
    double most = 0;
    for (int64_t i = 0; i < count; i++) {
        const double difference = fabs(x[i] - (y ? y[i] : 0));
        most = isnan(difference) ? INFINITY : fmax(most, difference);
    }
    return most;
}

double backward_error(const triplets *a, const double *b, const double *x) {
    double *sums = held(a->n, sizeof *sums);
    for (int32_t k = 0; k < a->entries; k++) {
        sums[a->rows[k]] += fabs(a->values[k]);
    }
    return largest_difference(a->n, b, times(a, x)) /
           (largest_difference(a->n, sums, NULL) * largest_difference(a->n, x, NULL) +
            largest_difference(a->n, b, NULL));
}

double relative_residual(const triplets *a, const double *b, const double *x) {
    const double *product = times(a, x);
    double residual = 0;
    double size = 0;
    for (int32_t i = 0; i < a->n; i++) {
        residual = hypot(residual, b[i] - product[i]);
        size = hypot(size, b[i]);
    }
    return residual / size;
}

double *on_device(brt_gpu *gpu, const double *host, int64_t count) {
    void *array = NULL;
    OK(brt_gpu_allocate(gpu, count * (int64_t)sizeof *host, &array, &error));
    OK(brt_gpu_upload(gpu, array, 0, host, count * (int64_t)sizeof *host, &error));
    return array;
}
