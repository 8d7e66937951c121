/* Flexible GMRES: A Z = V H with z = M⁻¹ v, and x moves by the Z y that leaves the least
 * residual. Classical Gram-Schmidt, done twice, takes all of a step's products in one launch.
 * Y. Saad, "A flexible inner-outer preconditioned GMRES algorithm", SIAM J. Sci. Comput. 14(2),
 * 1993, 461-469. */
#include "sparse/solve/krylov.h"

#include "base/numbers.h"

#include <float.h>
#include <math.h>

typedef struct {
    int64_t stride;
    brt_number *triangle; /* H by columns, as the rotations leave it */
    brt_number *cosines;
    brt_number *sines;
    brt_number *right;
    brt_number *products;
} least_squares;

/* Makes vector j + 1 orthogonal to those before it, and fills column j of H. */
static void orthogonalise(const brt_krylov *krylov, int j, brt_number *products,
                          brt_number *column) {
    const brt_dense basis = brt_block_at(krylov->vectors, 0, krylov->n, j + 1, 1);
    const brt_dense w = brt_krylov_vector(krylov, j + 1);
    for (int pass = 0; pass < 2; pass++) {
        brt_gram_schmidt(krylov->queue, basis, w, products, krylov->staging);
        for (int i = 0; i <= j; i++) {
            column[i] = pass ? column[i] + products[i] : products[i];
        }
    }
    column[j + 1] = brt_norm(krylov->queue, w);
}

static double modulus(brt_number value) {
    return brt_hypot(__real__ value, __imag__ value);
}

/* Takes column j into the triangle, unless it depends on the columns before it. The sines are real,
 * and so is the diagonal that they leave. */
static bool rotate(const least_squares *small, int j) {
    brt_number *column = small->triangle + j * small->stride;
    double size = 0;
    for (int i = 0; i < j; i++) {
        const brt_number upper =
            brt_conjugate(small->cosines[i]) * column[i] + small->sines[i] * column[i + 1];
        column[i + 1] = small->cosines[i] * column[i + 1] - small->sines[i] * column[i];
        column[i] = upper;
        size = fmax(size, modulus(upper));
    }
    const double pivot = brt_hypot(modulus(column[j]), modulus(column[j + 1]));
    if (pivot <= 4 * DBL_EPSILON * size) {
        return false;
    }
    small->cosines[j] = column[j] / pivot;
    small->sines[j] = column[j + 1] / pivot;
    column[j] = pivot;
    small->right[j + 1] = -small->sines[j] * small->right[j];
    small->right[j] *= brt_conjugate(small->cosines[j]);
    return true;
}

static void back_substitute(const least_squares *small, int columns) {
    for (int j = columns - 1; j >= 0; j--) {
        const brt_number *column = small->triangle + j * small->stride;
        small->right[j] /= __real__ column[j];
        for (int i = 0; i < j; i++) {
            small->right[i] -= column[i] * small->right[j];
        }
    }
}

void brt_gmres_cycle(brt_cycle *cycle) {
    const brt_krylov *krylov = cycle->krylov;
    const brt_krylov_problem *problem = cycle->problem;
    const int m = krylov->restart;
    const int64_t stride = m + 1;
    brt_number *rest = krylov->numbers + m * stride;
    const least_squares small = {stride,        krylov->numbers,   rest,
                                 rest + stride, rest + 2 * stride, rest + 3 * stride};
    small.right[0] = 1;
    int columns = 0;
    for (bool goes_on = true; goes_on && columns < m; columns++) {
        const brt_dense z = brt_krylov_vector(krylov, stride + columns);
        const brt_dense w = brt_krylov_vector(krylov, columns + 1);
        brt_number *column = small.triangle + columns * stride;
        brt_apply(problem->preconditioner, problem->op, brt_krylov_vector(krylov, columns), z);
        brt_apply(cycle->matrix, problem->op, z, w);
        orthogonalise(krylov, columns, small.products, column);
        const double length = __real__ column[columns + 1];
        if (!isfinite(length)) {
            cycle->end = BRT_OVERFLOWED;
        }
        if (!isfinite(length) || !rotate(&small, columns)) {
            break;
        }
        goes_on = brt_count_iteration(cycle, modulus(small.right[columns + 1]));
        if (goes_on) {
            brt_axpby(krylov->queue, 0, w, 1 / length, w);
        }
    }
    back_substitute(&small, columns);
    brt_add_multiples(krylov->queue,
                      brt_block_at(krylov->vectors, stride * krylov->n, krylov->n, columns, 1),
                      cycle->scale, small.right, krylov->staging, cycle->x);
}
