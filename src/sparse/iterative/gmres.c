/* Saad's flexible GMRES: A Z = V H with z = M⁻¹ v, and x moves by the Z y that leaves the least
 * residual. Classical Gram-Schmidt, done twice, takes all of a step's products in one launch. */
#include "sparse/iterative/krylov.h"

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
                        const double *coefficients, brt_vector to) {
    brt_put(krylov->machine, krylov->coefficients, 0, coefficients,
            count * (int64_t)sizeof(double));
    brt_run(
        krylov->machine,
        &(brt_work){.operation = OPERATION_add_multiples,
                    .on = {.values = krylov->coefficients, .from = krylov->vectors, .to = to.array},
                    .with = {.from = brt_krylov_vector(krylov, first).first,
                             .to = to.first,
                             .a = scale,
                             .count = krylov->n,
                             .terms = count}});
}

/* Makes vector j + 1 orthogonal to those before it, and fills column j of H. */
static void orthogonalise(const brt_krylov *krylov, int j, double *products, double *column) {
    const brt_vector w = brt_krylov_vector(krylov, j + 1);
    for (int pass = 0; pass < 2; pass++) {
        brt_reductions(krylov->machine,
                       &(brt_work){.operation = OPERATION_dot_product,
                                   .on = {.from = krylov->vectors, .other = w.array},
                                   .with = {.other = w.first, .a = 1, .count = krylov->n},
                                   .vectors = j + 1},
                       products);
        add_vectors(krylov, 0, j + 1, -1, products, w);
        for (int i = 0; i <= j; i++) {
            column[i] = pass ? column[i] + products[i] : products[i];
        }
    }
    column[j + 1] = brt_norm(krylov->machine, krylov->n, w);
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
    const double pivot = hypot(column[j], column[j + 1]);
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
        const brt_vector z = brt_krylov_vector(krylov, stride + columns);
        const brt_vector w = brt_krylov_vector(krylov, columns + 1);
        double *column = small.triangle + columns * stride;
        problem->precondition(problem->context, brt_krylov_vector(krylov, columns), z);
        problem->multiply(problem->context, z, w);
        orthogonalise(krylov, columns, small.products, column);
        const double length = column[columns + 1];
        if (!isfinite(length)) {
            cycle->result.end = BRT_OVERFLOWED;
        }
        if (!isfinite(length) || !rotate(&small, columns)) {
            break;
        }
        goes_on = brt_count_iteration(cycle, fabs(small.right[columns + 1]));
        if (goes_on) {
            brt_scale_add(krylov->machine, krylov->n, 0, w, 1 / length, w);
        }
    }
    back_substitute(&small, columns);
    add_vectors(krylov, m + 1, columns, cycle->scale, small.right, cycle->x);
}
