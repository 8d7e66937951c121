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

/* Raises a maximum to a / b. Few rows raise it, so few divide. */
DEVICE void raise_to(double *most, double a, double b) {
    if (!(a <= *most * b)) {
        const double ratio = a == 0 ? 0 : a / b;
        *most = is_finite(ratio) ? join(MAXIMISES, *most, ratio) : __builtin_inf();
    }
}

DEVICE void measure_row(const row_arrays *on, int row, row_sums sums, double x_norm,
                        brt_measure *m) {
    const double b = on->b ? on->b[row] : 0;
    const double residual = __builtin_fabs(on->y[row] = b - sums.sum);
    const double size = within_range(sums.size + __builtin_fabs(b));
    const double norm = within_range(sums.norm);
    const double allowance = norm * x_norm;
    const double relaxed = size <= NOISE_LEVEL * allowance ? within_range(size + allowance) : size;
    raise_to(&m->residual, residual, 1);
    raise_to(&m->x, __builtin_fabs(on->x[row]), 1);
    raise_to(&m->b, __builtin_fabs(b), 1);
    raise_to(&m->strict_error, residual, size);
    raise_to(&m->relaxed_error, residual, relaxed);
    raise_to(&m->scaled_residual, residual, norm);
    raise_to(&m->scaled_b, __builtin_fabs(b), norm);
    raise_to(&m->scaled_size, size, norm);
    raise_to(&m->reciprocal_norm, residual > 0, norm);
    m->matrix_norm = join(MAXIMISES, m->matrix_norm, norm);
    if (on->earlier) {
        raise_to(&m->correction, __builtin_fabs(on->x[row] - on->earlier[row]), 1);
    }
    if (on->sizes) {
        on->sizes[row] = relaxed > 0 ? relaxed : 1;
    }
}

DEVICE void finish_row(const int pass, const row_arrays *on, int row, row_sums sums, double x_norm,
                       brt_measure *m) {
    if (pass == ROWS_find_residual) {
        measure_row(on, row, sums, x_norm, m);
    } else {
        on->y[row] = pass == ROWS_find_asymmetry && sums.sum > 0 ? __builtin_inf() : sums.sum;
    }
}

#endif
