/* What the passes over a sparse matrix do with one row. The host compiles this text too.
 *
 * The residual's pass also finds the componentwise backward error, max |b - A x| / (|A| |x| + |b|).
 * M. Arioli, J. W. Demmel and I. S. Duff, "Solving sparse linear systems with sparse backward
 * error", SIAM J. Matrix Anal. Appl. 10(2), 1989, 165-190. */
#ifndef BERTH_KERNELS_LINALG_ROW_PASSES_H
#define BERTH_KERNELS_LINALG_ROW_PASSES_H

/* How far mirrored values may differ, beside the norms of their rows: rounding, and no more. */
#define SYMMETRY_TOLERANCE 1e-14

/* A row is noise if its size is at most this times its norm times ‖x‖. Its terms may be exact
 * zeros, of which no computed x has a correct digit, so it is judged against that product. */
#define NOISE_LEVEL (1000 * 0x1p-52)

/* Added to a divisor that may be zero. */
#define SMALLEST_NORMAL 0x1p-1022
#define SMALLEST_DOUBLE 0x1p-1074

typedef struct {
    double sum;
    double size;
    double norm;
} row_sums;

/* A scale that overflowed would excuse any difference. */
DEVICE double within_range(double scale) {
    return scale < LARGEST_DOUBLE ? scale : LARGEST_DOUBLE;
}

/* True also if either value is not finite. */
DEVICE int is_asymmetric(double value, double mirror, double row_norm, double column_norm) {
    const double norm = within_range(row_norm < column_norm ? row_norm : column_norm);
    return !(__builtin_fabs(value - mirror) <= SYMMETRY_TOLERANCE * norm);
}

/* Adds every `step`-th term from `first` on. To find asymmetry, x holds the rows' norms. */
DEVICE row_sums add_terms(const int pass, const row_arrays *on, const row_numbers *with, int row,
                          int64 first, int64 end, int step) {
    row_sums sums = {0, 0, 0};
    for (; first < end; first += (int64)AT_ONCE * step) {
        EACH_U(AT_ONCE) {
            const int is_term = u == 0 || first + (int64)u * step < end;
            const int64 at = is_term ? first + (int64)u * step : first;
            const int column = on->columns[at];
            const int64 index = on->value_index ? on->value_index[at] : at;
            const int is_mirrored = with->mirror && (column - row) * with->mirrored_side > 0;
            const double value = on->values[is_mirrored ? index + with->mirror : index];
            double term = pass == ROWS_add_magnitudes ? __builtin_fabs(value) : on->x[column];
            if (pass == ROWS_find_asymmetry) {
                term = is_asymmetric(on->values[index], on->values[index + with->mirror],
                                     on->x[row], term) &&
                       column != row;
            } else if (pass != ROWS_add_magnitudes) {
                term *= value;
            }
            sums.sum += is_term ? term : 0;
            if (pass == ROWS_find_residual) {
                sums.size += is_term ? __builtin_fabs(term) : 0;
                sums.norm += is_term ? __builtin_fabs(value) : 0;
            }
        }
    }
    return sums;
}

/* NaN counts as infinite. */
DEVICE double size_of(double value) {
    const double size = __builtin_fabs(value);
    return size < __builtin_inf() ? size : __builtin_inf();
}

/* What a row's residual is judged against. */
DEVICE double relaxed_size(row_sums sums, double b, double x_norm) {
    const double size = within_range(sums.size + __builtin_fabs(b));
    const double allowance = within_range(sums.norm) * x_norm;
    return within_range(size + (size <= NOISE_LEVEL * allowance ? allowance : 0));
}

/* It has no branch, so that the CPU takes several rows at once. */
DEVICE brt_measure measure_row(row_sums sums, double b, double x, double earlier, double x_norm) {
    const double size = within_range(sums.size + __builtin_fabs(b));
    brt_measure m;
    m.residual = size_of(b - sums.sum);
    m.x = size_of(x);
    m.b = size_of(b);
    m.correction = size_of(x - earlier);
    m.matrix_norm = within_range(sums.norm);
    const double reciprocal = 1 / (sums.norm + SMALLEST_NORMAL);
    m.reciprocal_norm = m.residual > 0 ? reciprocal : 0;
    m.strict_error = m.residual / (size + SMALLEST_DOUBLE);
    m.relaxed_error = m.residual / (relaxed_size(sums, b, x_norm) + SMALLEST_DOUBLE);
    m.scaled_residual = m.residual * reciprocal;
    m.scaled_b = m.b * reciprocal;
    m.scaled_size = size * reciprocal;
    return m;
}

DEVICE void finish_row(const int pass, const row_arrays *on, int row, row_sums sums,
                       double x_norm) {
    if (pass != ROWS_find_residual) {
        on->y[row] = pass == ROWS_find_asymmetry && sums.sum > 0 ? __builtin_inf() : sums.sum;
        return;
    }
    const double b = on->b ? on->b[row] : 0;
    on->y[row] = b - sums.sum;
    if (on->sizes) {
        const double size = relaxed_size(sums, b, x_norm);
        on->sizes[row] = size > 0 ? size : 1;
    }
}

#endif
