/* MINRES, for a symmetric matrix and a positive definite preconditioner M.
 *
 * It minimises the residual in the norm of M⁻¹. The plain residual, on which the tolerance is set,
 * has a recurrence of its own.
 * C. C. Paige and M. A. Saunders, "Solution of sparse indefinite systems of linear equations",
 * SIAM J. Numer. Anal. 12(4), 1975, 617-629. */
#include "sparse/solve/krylov.h"

#include "base/numbers.h"

#include <float.h>
#include <math.h>

/* The Lanczos vectors are q / beta, orthonormal under M⁻¹. */
typedef struct {
    brt_dense earlier_q;
    brt_dense q;
    brt_dense z; /* M⁻¹ q */
    brt_dense v; /* the last z / beta */
    brt_dense product;
    double earlier_beta;
    double beta;
} lanczos;

static void swap(brt_dense *a, brt_dense *b) {
    const brt_dense held = *a;
    *a = *b;
    *b = held;
}

static bool find_beta(brt_cycle *cycle, lanczos *l) {
    brt_apply(cycle->problem->preconditioner, cycle->problem->op, l->q, l->z);
    const double square = brt_dot(cycle->krylov->queue, l->q, l->z);
    if (!isfinite(square) || square < 0) {
        cycle->end = square < 0 ? BRT_INDEFINITE_PRECONDITIONER : BRT_OVERFLOWED;
        return false;
    }
    l->earlier_beta = l->beta;
    l->beta = sqrt(square);
    return true;
}

/* Makes the next q, and returns the tridiagonal matrix's next diagonal entry. */
static double extend(brt_cycle *cycle, lanczos *l) {
    brt_queue *queue = cycle->krylov->queue;
    brt_axpby(queue, 1 / l->beta, l->z, 0, l->v);
    brt_apply(cycle->matrix, cycle->problem->op, l->v, l->product);
    const double earlier_share = l->earlier_beta > 0 ? -l->beta / l->earlier_beta : 0;
    brt_axpby(queue, 1, l->product, earlier_share, l->earlier_q);
    const double alpha = brt_dot(queue, l->v, l->earlier_q);
    brt_axpby(queue, -alpha / l->beta, l->q, 1, l->earlier_q);
    swap(&l->q, &l->earlier_q);
    return alpha;
}

void brt_minres_cycle(brt_cycle *cycle) {
    const brt_krylov *krylov = cycle->krylov;
    brt_queue *queue = krylov->queue;
    const brt_dense r = brt_krylov_vector(krylov, 0);
    brt_dense direction = brt_krylov_vector(krylov, 1);
    brt_dense earlier_direction = brt_krylov_vector(krylov, 2);
    lanczos l = {.earlier_q = brt_krylov_vector(krylov, 3),
                 .q = brt_krylov_vector(krylov, 4),
                 .z = brt_krylov_vector(krylov, 5),
                 .v = brt_krylov_vector(krylov, 6),
                 .product = brt_krylov_vector(krylov, 7)};
    brt_axpby(queue, 1, r, 0, l.q);
    if (!find_beta(cycle, &l)) {
        return;
    }
    /* The last rotation, and what the last two leave in the next column above its diagonal. */
    double cosine = -1;
    double sine = 0;
    double near = 0;
    double far = 0;
    double left = l.beta; /* of the residual */
    double size = 0;      /* of the tridiagonal matrix */
    do {
        const double alpha = extend(cycle, &l);
        if (!find_beta(cycle, &l)) {
            return;
        }
        const double above = cosine * near + sine * alpha;
        const double unrotated = sine * near - cosine * alpha;
        const double pivot = brt_hypot(unrotated, l.beta);
        size = fmax(size, brt_hypot(alpha, l.beta));
        if (pivot <= 16 * DBL_EPSILON * size) {
            return;
        }
        brt_combine(queue, 1 / pivot, l.v, -above / pivot, direction, -far / pivot,
                    earlier_direction);
        swap(&direction, &earlier_direction);
        far = sine * l.beta;
        near = -cosine * l.beta;
        cosine = unrotated / pivot;
        sine = l.beta / pivot;
        brt_axpby(queue, cycle->scale * (cosine * left), direction, 1, cycle->x);
        brt_axpby(queue, -cosine * left / pivot, l.q, sine * sine, r);
        left *= sine;
    } while (brt_count_iteration(cycle, brt_norm(queue, r)) && l.beta > 0);
}
