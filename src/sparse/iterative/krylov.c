/* Cycles of a method, each from the true residual, until that is small enough. */
#include "sparse/iterative/krylov.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <float.h>
#include <math.h>

/* A little under the target, so that a check which sums in another order agrees. */
#define AIM 0.99

/* A cycle that leaves more of the residual than this has stopped making it fall. */
#define SLOWEST_FALL (1 - 1e-9)

enum { CG_VECTORS = 3, MINRES_VECTORS = 8 };

void brt_krylov_plan(brt_machine *machine, brt_krylov_kind kind, int32_t n, int restart,
                     brt_krylov *krylov) {
    const int64_t m = brt_max(brt_min(restart, n), 1);
    *krylov = (brt_krylov){.machine = machine, .kind = kind, .n = n, .restart = (int)m};
    const int64_t vectors = kind == BRT_CG       ? CG_VECTORS
                            : kind == BRT_MINRES ? MINRES_VECTORS
                                                 : 2 * m + 1;
    brt_declare_space(machine, &krylov->vectors, vectors * n);
    if (kind == BRT_GMRES) {
        machine->most_vectors = (int)brt_max(machine->most_vectors, m);
        brt_declare_space(machine, &krylov->coefficients, m);
        if (!(krylov->numbers = BRT_NEW(double, (m + 4) * (m + 1)))) {
            brt_machine_lacks_memory(machine);
        }
    }
}

void brt_krylov_free(brt_krylov *krylov) {
    brt_free(krylov->numbers);
    krylov->numbers = NULL;
}

bool brt_count_iteration(brt_cycle *cycle, double residual) {
    const brt_krylov_problem *problem = cycle->problem;
    brt_machine *machine = cycle->krylov->machine;
    const double estimate = residual * cycle->scale;
    const int done = ++cycle->result.iterations;
    if (!machine->failure.status) {
        const double digits =
            log(cycle->first_residual / estimate) / log(cycle->first_residual / problem->target);
        brt_report(&problem->progress, "solve",
                   fmin(fmax(digits, (double)done / problem->limit), 1), &machine->failure);
    }
    /* Below the rounding of its start, a cycle's estimate says nothing. */
    return !machine->failure.status && done < problem->limit && residual > DBL_EPSILON &&
           estimate > AIM * AIM * problem->target;
}

static brt_krylov_end judge(const brt_cycle *cycle, double earlier_residual) {
    const brt_krylov_result *result = &cycle->result;
    if (result->residual <= AIM * cycle->problem->target) {
        return BRT_CONVERGED;
    }
    if (result->end != BRT_GOING_ON) {
        return result->end;
    }
    if (!isfinite(result->residual)) {
        return BRT_OVERFLOWED;
    }
    if (result->iterations >= cycle->problem->limit) {
        return BRT_REACHED_LIMIT;
    }
    return result->residual < SLOWEST_FALL * earlier_residual ? BRT_GOING_ON : BRT_STAGNATED;
}

brt_krylov_result brt_krylov_solve(const brt_krylov *krylov, const brt_krylov_problem *problem,
                                   brt_vector b, brt_vector x) {
    static void (*const cycles[])(brt_cycle *) = {brt_cg_cycle, brt_minres_cycle, brt_gmres_cycle};
    brt_machine *machine = krylov->machine;
    const brt_vector r = brt_krylov_vector(krylov, 0);
    brt_cycle cycle = {.krylov = krylov, .problem = problem, .x = x, .scale = INFINITY};
    for (;;) {
        problem->multiply(problem->context, x, r);
        brt_scale_add(machine, krylov->n, 1, b, -1, r);
        cycle.result.residual = brt_norm(machine, krylov->n, r);
        cycle.result.end = judge(&cycle, cycle.scale);
        if (cycle.result.end != BRT_GOING_ON) {
            break;
        }
        cycle.scale = cycle.result.residual;
        cycle.first_residual = cycle.result.iterations ? cycle.first_residual : cycle.scale;
        /* In two steps, since the reciprocal of a tiny norm overflows. */
        brt_scale_add(machine, krylov->n, 0, r, 1 / sqrt(cycle.scale), r);
        brt_scale_add(machine, krylov->n, 0, r, 1 / sqrt(cycle.scale), r);
        cycles[krylov->kind](&cycle);
    }
    if (cycle.result.residual <= problem->target) {
        cycle.result.end = BRT_CONVERGED;
    }
    return cycle.result;
}
