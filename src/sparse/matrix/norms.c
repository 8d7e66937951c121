#include "sparse/matrix/norms.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

double brt_infinity_norm(const double *vector, int32_t n) {
    double largest = 0;
    bool holds_nan = false;
    for (int32_t i = 0; i < n; i++) {
        double size = fabs(vector[i]);
        largest = size > largest ? size : largest;
        holds_nan |= size != size;
    }
    return holds_nan ? NAN : largest;
}

void brt_find_residual(const brt_pattern *pattern, const double *matrix, const double *b,
                       const double *x, double *residual) {
    memcpy(residual, b, (size_t)pattern->n * sizeof *b);
    for (int32_t j = 0; j < pattern->n; j++) {
        double known = x[j];
        double sum = matrix[pattern->starts[j]] * known;
        for (int32_t e = pattern->starts[j] + 1; e < pattern->starts[j + 1]; e++) {
            sum += matrix[e] * x[pattern->rows[e]];
            residual[pattern->rows[e]] -= matrix[e] * known;
        }
        residual[j] -= sum;
    }
}

/* Knuth's error-free sum. */
static inline void add_keeping_loss(double term, double *sum, double *lost) {
    double total = *sum + term;
    double added = total - *sum;
    *lost += (*sum - (total - added)) + (term - added);
    *sum = total;
}

void brt_find_residual_closely(const brt_pattern *pattern, const double *matrix, const double *b,
                               const double *x, double *residual, double *lost) {
    memcpy(residual, b, (size_t)pattern->n * sizeof *b);
    memset(lost, 0, (size_t)pattern->n * sizeof *lost);
    for (int32_t j = 0; j < pattern->n; j++) {
        double sum = residual[j];
        double loss = lost[j];
        add_keeping_loss(-matrix[pattern->starts[j]] * x[j], &sum, &loss);
        for (int32_t e = pattern->starts[j] + 1; e < pattern->starts[j + 1]; e++) {
            int32_t i = pattern->rows[e];
            add_keeping_loss(-matrix[e] * x[i], &sum, &loss);
            add_keeping_loss(-matrix[e] * x[j], &residual[i], &lost[i]);
        }
        residual[j] = sum + loss;
    }
}

double brt_measure_rows(const brt_pattern *pattern, const double *matrix, double *scales) {
    double norm = 0;
    memset(scales, 0, (size_t)pattern->n * sizeof *scales);
    for (int32_t j = 0; j < pattern->n; j++) {
        double sum = fabs(matrix[pattern->starts[j]]);
        for (int32_t e = pattern->starts[j] + 1; e < pattern->starts[j + 1]; e++) {
            sum += fabs(matrix[e]);
            scales[pattern->rows[e]] += fabs(matrix[e]);
        }
        scales[j] += sum;
        norm = scales[j] > norm ? scales[j] : norm;
    }
    return norm;
}
