/* Paige and Saunders's MINRES, for a symmetric matrix and a positive definite preconditioner M.
 *
 * It minimises the residual in the norm of M⁻¹. The plain residual, on which the tolerance is set,
 * has a recurrence of its own. */
#include "sparse/iterative/krylov.h"

#include <float.h>
#include <math.h>

/* The Lanczos vectors are q / beta, orthonormal under M⁻¹. */
typedef struct {
    brt_vector earlier_q;
    brt_vector q;
    brt_vector z; /* M⁻¹ q */
    brt_vector v; /* the last z / beta */
    brt_vector product;
    double earlier_beta;
    double beta;
} lanczos;

static void swap(brt_vector *a, brt_vector *b) {
    const brt_vector held = *a;
    *a = *b;
    *b = held;
}

static bool find_beta(brt_cycle *cycle, lanczos *l) {
    cycle->problem->precondition(cycle->problem->context, l->q, l->z);
    const double square = brt_dot(cycle->krylov->machine, cycle->krylov->n, l->q, l->z);
    if (!isfinite(square) || square < 0) {
        cycle->result.end = square < 0 ? BRT_INDEFINITE_PRECONDITIONER : BRT_OVERFLOWED;
        return false;
    }
    l->earlier_beta = l->beta;
    l->beta = sqrt(square);
    return true;
}

/* Makes the next q, and returns the tridiagonal matrix's next diagonal entry. */
static double extend(brt_cycle *cycle, lanczos *l) {
    brt_machine *machine = cycle->krylov->machine;
    const int32_t n = cycle->krylov->n;
    brt_scale_add(machine, n, 1 / l->beta, l->z, 0, l->v);
    cycle->problem->multiply(cycle->problem->context, l->v, l->product);
    const double earlier_share = l->earlier_beta > 0 ? -l->beta / l->earlier_beta : 0;
    brt_scale_add(machine, n, 1, l->product, earlier_share, l->earlier_q);
    const double alpha = brt_dot(machine, n, l->v, l->earlier_q);
    brt_scale_add(machine, n, -alpha / l->beta, l->q, 1, l->earlier_q);
    swap(&l->q, &l->earlier_q);
    return alpha;
}

void brt_minres_cycle(brt_cycle *cycle) {
    const brt_krylov *krylov = cycle->krylov;
    brt_machine *machine = krylov->machine;
    const int32_t n = krylov->n;
    const brt_vector r = brt_krylov_vector(krylov, 0);
    brt_vector direction = brt_krylov_vector(krylov, 1);
    brt_vector earlier_direction = brt_krylov_vector(krylov, 2);
    lanczos l = {.earlier_q = brt_krylov_vector(krylov, 3),
                 .q = brt_krylov_vector(krylov, 4),
                 .z = brt_krylov_vector(krylov, 5),
                 .v = brt_krylov_vector(krylov, 6),
                 .product = brt_krylov_vector(krylov, 7)};
    brt_scale_add(machine, n, 1, r, 0, l.q);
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
        const double pivot = hypot(unrotated, l.beta);
        size = fmax(size, hypot(alpha, l.beta));
        if (pivot <= 16 * DBL_EPSILON * size) {
            return;
        }
        brt_combine(machine, n, 1 / pivot, l.v, -above / pivot, direction, -far / pivot,
                    earlier_direction);
        swap(&direction, &earlier_direction);
        far = sine * l.beta;
        near = -cosine * l.beta;
        cosine = unrotated / pivot;
        sine = l.beta / pivot;
        brt_scale_add(machine, n, cycle->scale * (cosine * left), direction, 1, cycle->x);
        brt_scale_add(machine, n, -cosine * left / pivot, l.q, sine * sine, r);
        left *= sine;
    } while (brt_count_iteration(cycle, brt_norm(machine, n, r)) && l.beta > 0);
}
