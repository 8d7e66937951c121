/* The augmented matrix [α I  T; Tᵀ 0] has the least fill if T's rows go first, which leaves the
 * normal matrix Tᵀ T. A dense row would fill that, so it waits among the columns.
 * J. A. Scott and M. Tůma, "A Schur complement approach to preconditioning sparse linear
 * least-squares problems with some dense rows", Numer. Algorithms 79(4), 2018, 1147-1168. */
#include "sparse/analysis/transform/augmented.h"

#include "base/memory.h"

#include <math.h>

/* A row is long from this length on, if it is also so many times the median. */
enum { LEAST_LONG_ROW = 32, TIMES_MEDIAN = 8, LENGTHS = 1024 };

/* With weights further apart than this, the normal matrix loses whole equations. */
#define STIFF_WEIGHTS 1e7

/* The rounding error in a null pivot of the normal matrix grows with the null vector's length. This
 * is its share of a negligible pivot. */
#define NOISE_PER_UNKNOWN 0.05

static int32_t length_of(const brt_matrix *a, int32_t row) {
    return a->triangle.colptr[row + 1] - a->triangle.colptr[row] - 1;
}

/* Long rows are dense if they would add more to the normal matrix than T holds, and are too few to
 * need as much room themselves. Where none is, this returns INT32_MAX. */
static int32_t longest_sparse_row(const brt_matrix *a) {
    int32_t counts[LENGTHS] = {0};
    for (int32_t row = 0; row < a->tall; row++) {
        counts[brt_min(length_of(a, row), LENGTHS - 1)]++;
    }
    int32_t median = 0;
    for (int32_t shorter = counts[0]; shorter <= a->tall / 2; shorter += counts[median]) {
        median++;
    }
    const int32_t limit = (int32_t)brt_max(LEAST_LONG_ROW, TIMES_MEDIAN * (int64_t)median);
    int32_t long_rows = 0;
    double added = 0;
    for (int32_t row = 0; row < a->tall; row++) {
        const double length = length_of(a, row);
        long_rows += length > limit;
        added += length > limit ? length * length / 2 : 0;
    }
    return added > a->entries && long_rows < (a->n - a->tall) / 2 ? limit : INT32_MAX;
}

int32_t brt_count_dense_rows(const brt_matrix *a) {
    const int32_t longest = longest_sparse_row(a);
    int32_t count = 0;
    for (int32_t row = 0; longest < INT32_MAX && row < a->tall; row++) {
        count += length_of(a, row) > longest;
    }
    return count;
}

bool *brt_mark_sparse_rows(const brt_matrix *a) {
    const int32_t longest = longest_sparse_row(a);
    bool *is_sparse = BRT_NEW(bool, a->n);
    for (int32_t u = 0; is_sparse && u < a->n; u++) {
        is_sparse[u] = u < a->tall && length_of(a, u) <= longest;
    }
    return is_sparse;
}

/* A power of two from 1 / size to twice that, or 1. */
static double reciprocal_power(double size) {
    return size > 0 && isfinite(size) ? ldexp(1, (int)brt_min(-ilogb(size), 1000)) : 1;
}

/* Over one row of the whole matrix, but for its diagonal and for T's rows above `longest`. */
static double norm_of(const brt_matrix *a, const double *values, const double *scales, int32_t u,
                      int32_t longest) {
    double largest = 0;
    double sum = 0;
    for (int32_t k = a->rows.rowptr[u]; k < a->rows.rowptr[u + 1]; k++) {
        const int32_t other = a->rows.columns[k];
        const double size = other == u || (other < u && length_of(a, other) > longest)
                                ? 0
                                : fabs(values[a->rows.value_index[k]]) * scales[other];
        if (size > largest) {
            sum = 1 + sum * (largest / size) * (largest / size);
            largest = size;
        } else if (size > 0) {
            sum += (size / largest) * (size / largest);
        }
    }
    return largest * sqrt(sum);
}

static bool has_stiff_weights(const brt_matrix *a, const double *values) {
    double heaviest = 0;
    double lightest = INFINITY;
    for (int32_t row = 0; row < a->tall; row++) {
        double largest = 0;
        for (int32_t e = a->triangle.colptr[row] + 1; e < a->triangle.colptr[row + 1]; e++) {
            largest = fabs(values[e]) > largest ? fabs(values[e]) : largest;
        }
        heaviest = largest > heaviest ? largest : heaviest;
        lightest = largest > 0 && largest < lightest ? largest : lightest;
    }
    return heaviest > STIFF_WEIGHTS * lightest;
}

void brt_scale_augmented(const brt_matrix *a, const double *values, brt_transform *transform) {
    const int32_t longest = longest_sparse_row(a);
    double *scales = transform->row_scales;
    double identity = 0;
    for (int32_t row = 0; row < a->tall; row++) {
        identity = fmax(identity, fabs(values[a->diagonals[row]]));
    }
    const double of_rows = reciprocal_power(sqrt(identity));
    for (int32_t row = 0; row < a->tall; row++) {
        scales[row] = of_rows;
    }
    for (int32_t u = a->tall; u < a->n; u++) {
        const double norm =
            brt_hypot(norm_of(a, values, scales, u, longest), sqrt(fabs(values[a->diagonals[u]])));
        scales[u] =
            reciprocal_power(2 * (norm > 0 ? norm : norm_of(a, values, scales, u, INT32_MAX)));
    }
    for (int32_t row = 0; longest < INT32_MAX && row < a->tall; row++) {
        if (length_of(a, row) > longest) {
            const double norm = norm_of(a, values, scales, row, INT32_MAX);
            scales[row] = norm * of_rows > 1 ? reciprocal_power(norm) : of_rows;
        }
    }
    for (int32_t u = 0; u < a->n; u++) {
        transform->column_scales[u] = scales[u];
        transform->row_norms[u] = fmax(1, NOISE_PER_UNKNOWN * a->n);
    }
    transform->is_stiff = has_stiff_weights(a, values);
}
