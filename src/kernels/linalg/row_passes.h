/* What the passes over a sparse matrix do with one row. The host compiles this text too.
 *
 * The residual's pass also finds the componentwise backward error, max |b - A x| / (|A| |x| + |b|).
 * M. Arioli, J. W. Demmel and I. S. Duff, "Solving sparse linear systems with sparse backward
 * error", SIAM J. Matrix Anal. Appl. 10(2), 1989, 165-190. */
#ifndef BERTH_KERNELS_LINALG_ROW_PASSES_H
#define BERTH_KERNELS_LINALG_ROW_PASSES_H

/* A row is noise if its size is at most this times its norm times ‖x‖. Its terms may be exact
 * zeros, of which no computed x has a correct digit, so it is judged against that product. */
#define NOISE_LEVEL (1000 * 0x1p-52)

/* Added to a divisor that may be zero. */
#define SMALLEST_NORMAL 0x1p-1022
#define SMALLEST_DOUBLE 0x1p-1074

typedef struct {
    scalar sum;
    double size;
    double norm;
} row_sums;

/* A scale that overflowed would excuse any difference. */
DEVICE double within_range(double scale) {
    return scale < LARGEST_DOUBLE ? scale : LARGEST_DOUBLE;
}

/* True also if the difference is not finite. */
DEVICE int is_asymmetric(double difference, double tolerance, double row_norm, double column_norm) {
    const double norm = within_range(row_norm < column_norm ? row_norm : column_norm);
    return !(difference <= tolerance * norm);
}

/* `sizes` holds the rows' norms. A Hermitian matrix's diagonal is its own mirror. */
DEVICE int breaks_symmetry(const row_arrays *on, const row_numbers *with, int row, int column,
                           int64 index) {
    const scalar mirror = on->values[index + (column != row ? with->mirror : 0)];
    const scalar difference = on->values[index] - conjugate_if(with->is_hermitian, mirror);
    return (column != row ? with->mirror != 0 : with->is_hermitian) &&
           is_asymmetric(magnitude(difference), with->tolerance, on->sizes[row], on->sizes[column]);
}

/* Adds every `step`-th term from `first` on. A Hermitian matrix's transposed pass is its adjoint.
 */
DEVICE row_sums add_terms(const int pass, const row_arrays *on, const row_numbers *with, int row,
                          int64 first, int64 end, int step) {
    row_sums sums = {from_real(0), 0, 0};
    for (; first < end; first += (int64)AT_ONCE * step) {
        EACH_U(AT_ONCE) {
            const int is_term = u == 0 || first + (int64)u * step < end;
            const int64 at = is_term ? first + (int64)u * step : first;
            const int column = on->columns[at];
            const int64 index = on->value_index ? on->value_index[at] : at;
            const int is_mirrored = with->mirror && (column - row) * with->mirrored_side > 0;
            const int is_conjugated =
                with->is_hermitian && (with->mirror ? with->mirrored_side < 0 : column > row);
            const scalar value =
                conjugate_if(is_conjugated, on->values[is_mirrored ? index + with->mirror : index]);
            const scalar term = pass == ROWS_add_magnitudes ? from_real(magnitude(value))
                                : pass == ROWS_find_asymmetry
                                    ? from_real(breaks_symmetry(on, with, row, column, index))
                                    : mul(on->x[column], value);
            sums.sum += is_term ? term : 0;
            if (pass == ROWS_find_residual) {
                sums.size += is_term ? magnitude(term) : 0;
                sums.norm += is_term ? magnitude(value) : 0;
            }
        }
    }
    return sums;
}

/* NaN counts as infinite. */
DEVICE double size_of(scalar value) {
    const double size = magnitude(value);
    return size < __builtin_inf() ? size : __builtin_inf();
}

/* What a row's residual is judged against. */
DEVICE double relaxed_size(row_sums sums, scalar b, double x_norm) {
    const double size = within_range(sums.size + magnitude(b));
    const double allowance = within_range(sums.norm) * x_norm;
    return within_range(size + (size <= NOISE_LEVEL * allowance ? allowance : 0));
}

/* It has no branch, so that the CPU takes several rows at once. */
DEVICE brt_measure measure_row(row_sums sums, scalar b, scalar x, scalar earlier, double x_norm) {
    const double size = within_range(sums.size + magnitude(b));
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
    if (pass == ROWS_add_magnitudes) {
        on->sizes[row] = real_part(sums.sum);
        return;
    }
    if (pass != ROWS_find_residual) {
        on->y[row] = pass == ROWS_find_asymmetry && real_part(sums.sum) > 0
                         ? from_real(__builtin_inf())
                         : sums.sum;
        return;
    }
    const scalar b = on->b ? on->b[row] : 0;
    on->y[row] = b - sums.sum;
    if (on->sizes) {
        const double size = relaxed_size(sums, b, x_norm);
        on->sizes[row] = size > 0 ? size : 1;
    }
}

#endif
