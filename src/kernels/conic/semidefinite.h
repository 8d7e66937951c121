/* The projection of a small symmetric matrix on the semidefinite cone: V max(Λ, 0) Vᵀ.
 *
 * Householder reflections make it tridiagonal, and implicit QR steps with Wilkinson's shift make it
 * diagonal. Every lane keeps the tridiagonal matrix for itself, and rotates its own rows of V.
 * G. H. Golub and C. F. Van Loan, "Matrix Computations", 4th ed., 2013, section 8.3. */
#ifndef BERTH_KERNELS_CONIC_SEMIDEFINITE_H
#define BERTH_KERNELS_CONIC_SEMIDEFINITE_H

#define ROOT_OF_TWO 1.4142135623730951

/* The matrix is scaled to entries of at most 1, so an entry this small is far below rounding. */
#define VANISHING 1e-100

/* A block holds the lower triangle by columns, with the entries off the diagonal times √2. */
DEVICE int packed_index(int order, int row, int column) {
    return column * order - column * (column + 1) / 2 + row;
}

/* `a` is whole and symmetric, and is used up. `v` holds Qᵀ, so a lane's items are a column of it.
 */
DEVICE void tridiagonalise(conic_team team, int order, LOCAL double *a, LOCAL double *v,
                           LOCAL double *image, double *diagonal, double *beside) {
    for (int j = 0; j < order; j++) {
        LOCAL const double *column = a + (int64)j * PSD_PITCH;
        double reflector[SMALL_ORDER];
        double squares = 0;
        for (int i = j + 1; i < order; i++) {
            reflector[i] = column[i];
            squares += column[i] * column[i];
        }
        diagonal[j] = column[j];
        beside[j] = 0;
        double beta = 0;
        if (j + 1 < order && squares > VANISHING * VANISHING) {
            beside[j] = column[j + 1] < 0 ? square_root(squares) : -square_root(squares);
            beta = 1 / (squares - beside[j] * column[j + 1]);
            reflector[j + 1] -= beside[j];
        }
        EACH_LANE(row, j + 1, order) {
            double sum = 0;
            for (int i = j + 1; i < order; i++) {
                sum += a[row * PSD_PITCH + i] * reflector[i];
            }
            image[row] = beta * sum;
        }
        BARRIER();
        double overlap = 0;
        for (int i = j + 1; i < order; i++) {
            overlap += beta * image[i] * reflector[i];
        }
        EACH_LANE(row, j + 1, order) {
            const double own = reflector[row];
            const double other = image[row] - overlap * own;
            for (int i = j + 1; i < order; i++) {
                a[row * PSD_PITCH + i] -= own * image[i] + other * reflector[i];
            }
        }
        EACH_LANE(row, 0, order) {
            double sum = 0;
            for (int i = j + 1; i < order; i++) {
                sum += beta * reflector[i] * v[i * PSD_PITCH + row];
            }
            for (int i = j + 1; i < order; i++) {
                v[i * PSD_PITCH + row] -= sum * reflector[i];
            }
        }
        BARRIER();
    }
}

/* One step on the unreduced block from `first` to `last`, which chases a bulge down it. */
DEVICE void take_qr_step(conic_team team, int order, LOCAL double *v, double *diagonal,
                         double *beside, int first, int last) {
    const double half_gap = (diagonal[last - 1] - diagonal[last]) / 2;
    const double square = beside[last - 1] * beside[last - 1];
    const double radical = square_root(half_gap * half_gap + square);
    double x = diagonal[first] - diagonal[last] +
               square / (half_gap < 0 ? half_gap - radical : half_gap + radical);
    double bulge = beside[first];
    for (int k = first; k < last; k++) {
        const double length = square_root(x * x + bulge * bulge);
        const double c = length > VANISHING ? x / length : 1;
        const double s = length > VANISHING ? bulge / length : 0;
        if (k > first) {
            beside[k - 1] = length;
        }
        const double turn = s * (diagonal[k + 1] - diagonal[k]) + 2 * c * beside[k];
        diagonal[k] += s * turn;
        diagonal[k + 1] -= s * turn;
        x = beside[k] = c * turn - beside[k];
        if (k + 1 < last) {
            bulge = s * beside[k + 1];
            beside[k + 1] *= c;
        }
        LOCAL double *pair = v + (int64)k * PSD_PITCH;
        EACH_LANE(row, 0, order) {
            const double left = pair[row];
            const double right = pair[PSD_PITCH + row];
            pair[row] = c * left + s * right;
            pair[PSD_PITCH + row] = c * right - s * left;
        }
    }
}

/* The entries beside the diagonal count as zero once they are rounding beside the matrix's norm. */
DEVICE void diagonalise(conic_team team, int order, LOCAL double *v, double *diagonal,
                        double *beside) {
    for (int last = order - 1, steps = 0; last > 0 && steps < 30 * order;) {
        int first = last;
        while (first > 0 && absolute(beside[first - 1]) > 0x1p-53) {
            first--;
        }
        if (first == last) {
            last--;
        } else {
            take_qr_step(team, order, v, diagonal, beside, first, last);
            steps++;
        }
    }
}

/* A team for each block. */
DEVICE void project_psd(CONIC_ARGUMENTS) {
    const cone_block block = on->blocks[with->first + team.task];
    const int order = block.order;
    GLOBAL const double *from = VECTOR_OF(S) + block.first;
    LOCAL double *a = team.shares;
    LOCAL double *v = a + PSD_MATRIX;
    double size = 1e-300;
    EACH_LANE(i, 0, block.rows) {
        size = greater(size, absolute(from[i]));
    }
    size = join_team(team, 0, size);
    const double unit = 1 / size;
    EACH_LANE(row, 0, order) {
        for (int column = 0; column <= row; column++) {
            const double value = from[packed_index(order, row, column)] * unit;
            a[row * PSD_PITCH + column] = a[column * PSD_PITCH + row] =
                row == column ? value : value * (ROOT_OF_TWO / 2);
            v[row * PSD_PITCH + column] = v[column * PSD_PITCH + row] = row == column;
        }
    }
    BARRIER();
    double diagonal[SMALL_ORDER];
    double beside[SMALL_ORDER];
    tridiagonalise(team, order, a, v, v + PSD_MATRIX, diagonal, beside);
    diagonalise(team, order, v, diagonal, beside);
    BARRIER();
    EACH_LANE(row, 0, order) {
        double sums[SMALL_ORDER];
        for (int column = 0; column <= row; column++) {
            sums[column] = 0;
        }
        for (int k = 0; k < order; k++) {
            const double weight = diagonal[k] * size * v[k * PSD_PITCH + row];
            for (int column = 0; column < (diagonal[k] > 0 ? row + 1 : 0); column++) {
                sums[column] += weight * v[k * PSD_PITCH + column];
            }
        }
        for (int column = 0; column <= row; column++) {
            VECTOR_OF(U)
            [block.first + packed_index(order, row, column)] =
                row == column ? sums[column] : sums[column] * ROOT_OF_TWO;
        }
    }
}

#endif
