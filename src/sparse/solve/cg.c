/* Preconditioned conjugate gradients, for a symmetric matrix that is definite with either sign.
 * Each iterate minimises the error in A's own norm over the Krylov space.
 * M. R. Hestenes and E. Stiefel, "Methods of conjugate gradients for solving linear systems",
 * J. Res. Nat. Bur. Standards 49(6), 1952, 409-436. */
#include "sparse/solve/krylov.h"

#include <math.h>

/* Whether a quadratic form has the sign that it had before. Otherwise the cycle ends. */
static bool keeps_sign(brt_cycle *cycle, double now, double before, brt_krylov_end otherwise) {
    if (!isfinite(now)) {
        cycle->end = BRT_OVERFLOWED;
    } else if (now == 0 || (before != 0 && (now > 0) != (before > 0))) {
        cycle->end = otherwise;
    }
    return cycle->end == BRT_GOING_ON;
}

void brt_cg_cycle(brt_cycle *cycle) {
    const brt_krylov_problem *problem = cycle->problem;
    brt_queue *queue = cycle->krylov->queue;
    const brt_dense r = brt_krylov_vector(cycle->krylov, 0);
    const brt_dense direction = brt_krylov_vector(cycle->krylov, 1);
    const brt_dense image = brt_krylov_vector(cycle->krylov, 2); /* M⁻¹ r, and then A direction */
    double last_rho = 0;
    double last_curvature = 0;
    do {
        brt_apply(problem->preconditioner, problem->op, r, image);
        const double rho = brt_dot(queue, r, image);
        if (!keeps_sign(cycle, rho, last_rho, BRT_INDEFINITE_PRECONDITIONER)) {
            return;
        }
        brt_axpby(queue, 1, image, last_rho != 0 ? rho / last_rho : 0, direction);
        brt_apply(cycle->matrix, problem->op, direction, image);
        const double curvature = brt_dot(queue, direction, image);
        if (!keeps_sign(cycle, curvature, last_curvature, BRT_INDEFINITE_MATRIX)) {
            return;
        }
        brt_axpby(queue, cycle->scale * (rho / curvature), direction, 1, cycle->x);
        brt_axpby(queue, -rho / curvature, image, 1, r);
        last_rho = rho;
        last_curvature = curvature;
    } while (brt_count_iteration(cycle, brt_norm(queue, r)));
}
