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
    double *triangle; /* H by columns, as the rotations leave it */
    double *cosines;
    double *sines;
    double *right;
    double *products;
} least_squares;

/* to += scale Σ coefficients[k] vector(first + k). */
static void add_vectors(const brt_krylov *krylov, int first, int count, double scale,
                        const double *coefficients, brt_dense to) {
    brt_put(krylov->queue, krylov->coefficients, 0, coefficients, count * (int64_t)sizeof(double));
    brt_run(krylov->queue,
            (brt_call){OPERATION_add_multiples, brt_krylov_vector(krylov, first), .to = to,
                       .on.values = krylov->coefficients, .with = {.a = scale, .terms = count}});
}

/* Makes vector j + 1 orthogonal to those before it, and fills column j of H. */
static void orthogonalise(const brt_krylov *krylov, int j, double *products, double *column) {
    const brt_dense basis = brt_block_at(krylov->vectors, 0, krylov->n, j + 1, 1);
    brt_dense w = brt_krylov_vector(krylov, j + 1);
    w.at.ld = 0; /* the same for each of the basis's vectors */
    for (int pass = 0; pass < 2; pass++) {
        brt_reduce(krylov->queue, (brt_call){OPERATION_dot_product, basis, w, .with.a = 1},
                   products);
        add_vectors(krylov, 0, j + 1, -1, products, w);
        for (int i = 0; i <= j; i++) {
            column[i] = pass ? column[i] + products[i] : products[i];
        }
    }
    column[j + 1] = brt_norm(krylov->queue, w);
}

/* Takes column j into the triangle, unless it depends on the columns before it. */
static bool rotate(const least_squares *small, int j) {
    double *column = small->triangle + j * small->stride;
    double size = 0;
    for (int i = 0; i < j; i++) {
        const double upper = small->cosines[i] * column[i] + small->sines[i] * column[i + 1];
        column[i + 1] = small->cosines[i] * column[i + 1] - small->sines[i] * column[i];
        column[i] = upper;
        size = fmax(size, fabs(upper));
    }
    const double pivot = brt_hypot(column[j], column[j + 1]);
    if (pivot <= 4 * DBL_EPSILON * size) {
        return false;
    }
    small->cosines[j] = column[j] / pivot;
    small->sines[j] = column[j + 1] / pivot;
    column[j] = pivot;
    small->right[j + 1] = -small->sines[j] * small->right[j];
    small->right[j] *= small->cosines[j];
    return true;
}

static void back_substitute(const least_squares *small, int columns) {
    for (int j = columns - 1; j >= 0; j--) {
        const double *column = small->triangle + j * small->stride;
        small->right[j] /= column[j];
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
    double *rest = krylov->numbers + m * stride;
    const least_squares small = {stride,        krylov->numbers,   rest,
                                 rest + stride, rest + 2 * stride, rest + 3 * stride};
    small.right[0] = 1;
    int columns = 0;
    for (bool goes_on = true; goes_on && columns < m; columns++) {
        const brt_dense z = brt_krylov_vector(krylov, stride + columns);
        const brt_dense w = brt_krylov_vector(krylov, columns + 1);
        double *column = small.triangle + columns * stride;
        brt_apply(problem->preconditioner, problem->op, brt_krylov_vector(krylov, columns), z);
        brt_apply(cycle->matrix, problem->op, z, w);
        orthogonalise(krylov, columns, small.products, column);
        const double length = column[columns + 1];
        if (!isfinite(length)) {
            cycle->end = BRT_OVERFLOWED;
        }
        if (!isfinite(length) || !rotate(&small, columns)) {
            break;
        }
        goes_on = brt_count_iteration(cycle, fabs(small.right[columns + 1]));
        if (goes_on) {
            brt_axpby(krylov->queue, 0, w, 1 / length, w);
        }
    }
    back_substitute(&small, columns);
    add_vectors(krylov, m + 1, columns, cycle->scale, small.right, cycle->x);
}
