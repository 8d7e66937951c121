/* Preconditioned conjugate gradients, for a symmetric matrix that is definite with either sign. */
#include "sparse/iterative/krylov.h"

#include <math.h>

/* Whether a quadratic form has the sign that it had before. Otherwise the cycle ends. */
static bool keeps_sign(brt_cycle *cycle, double now, double before, brt_krylov_end otherwise) {
    if (!isfinite(now)) {
        cycle->result.end = BRT_OVERFLOWED;
    } else if (now == 0 || (before != 0 && (now > 0) != (before > 0))) {
        cycle->result.end = otherwise;
    }
    return cycle->result.end == BRT_GOING_ON;
}

void brt_cg_cycle(brt_cycle *cycle) {
    const brt_krylov_problem *problem = cycle->problem;
    brt_machine *machine = cycle->krylov->machine;
    const int32_t n = cycle->krylov->n;
    const brt_vector r = brt_krylov_vector(cycle->krylov, 0);
    const brt_vector direction = brt_krylov_vector(cycle->krylov, 1);
    const brt_vector image = brt_krylov_vector(cycle->krylov, 2); /* M⁻¹ r, and then A direction */
    double last_rho = 0;
    double last_curvature = 0;
    do {
        problem->precondition(problem->context, r, image);
        const double rho = brt_dot(machine, n, r, image);
        if (!keeps_sign(cycle, rho, last_rho, BRT_INDEFINITE_PRECONDITIONER)) {
            return;
        }
        brt_scale_add(machine, n, 1, image, last_rho != 0 ? rho / last_rho : 0, direction);
        problem->multiply(problem->context, direction, image);
        const double curvature = brt_dot(machine, n, direction, image);
        if (!keeps_sign(cycle, curvature, last_curvature, BRT_INDEFINITE_MATRIX)) {
            return;
        }
        brt_scale_add(machine, n, cycle->scale * (rho / curvature), direction, 1, cycle->x);
        brt_scale_add(machine, n, -rho / curvature, image, 1, r);
        last_rho = rho;
        last_curvature = curvature;
    } while (brt_count_iteration(cycle, brt_norm(machine, n, r)));
}
