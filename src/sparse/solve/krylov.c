/* Cycles of a method, each from the true residual, until that is small enough in every row. */
#include "sparse/solve/krylov.h"

#include "base/numbers.h"
#include "sparse/solve/accuracy.h"

/* A little under the target, so that a check which sums in another order agrees. */
#define AIM 0.99

/* A cycle that leaves more of the residual than this has stopped making it fall. */
#define SLOWEST_FALL (1 - 1e-9)

/* The 2-norm sees only the largest rows, such as those of a penalty. So with every row divided by
 * its norm, the largest residual must also be within this multiple of the tolerance. */
#define ROW_SLACK 100

enum { CG_VECTORS = 3, MINRES_VECTORS = 8 };

void brt_krylov_plan(brt_queue *queue, brt_arena *on_device, brt_arena *on_host,
                     brt_krylov_kind kind, int32_t n, int restart, brt_krylov *krylov) {
    const int64_t m = brt_max(brt_min(restart, n), 1);
    *krylov = (brt_krylov){.queue = queue, .kind = kind, .n = n, .restart = (int)m};
    const int64_t vectors = kind == BRT_CG       ? CG_VECTORS
                            : kind == BRT_MINRES ? MINRES_VECTORS
                                                 : 2 * m + 1;
    BRT_DECLARE(on_device, BRT_SPACE, krylov->vectors, brt_doubles(queue, vectors * n));
    if (kind == BRT_GMRES) {
        BRT_DECLARE(on_device, BRT_SPACE, krylov->staging.on_device, brt_doubles(queue, m));
        BRT_DECLARE(on_host, BRT_SPACE, krylov->numbers, (m + 4) * (m + 1));
        BRT_DECLARE(on_host, BRT_SPACE, krylov->staging.on_host, brt_doubles(queue, m));
    }
}

bool brt_count_iteration(brt_cycle *cycle, double residual) {
    const brt_krylov_problem *problem = cycle->problem;
    berth_error *failure = &cycle->krylov->queue->failure;
    const double estimate = residual * cycle->scale;
    const int done = ++cycle->iterations;
    if (!failure->status) {
        const double digits =
            log(cycle->first_scale / estimate) / log(cycle->first_scale / cycle->target);
        brt_report(&problem->progress, "solve",
                   fmin(fmax(digits, (double)done / problem->limit), 1), failure);
    }
    return !failure->status && done < problem->limit && residual > cycle->floor &&
           estimate > AIM * AIM * cycle->target;
}

void brt_run_cycle(brt_cycle *cycle) {
    static void (*const cycles[])(brt_cycle *) = {brt_cg_cycle, brt_minres_cycle, brt_gmres_cycle};
    const brt_dense r = brt_krylov_vector(cycle->krylov, 0);
    cycle->first_scale = cycle->iterations ? cycle->first_scale : cycle->scale;
    /* In two steps, since the reciprocal of a tiny norm overflows. */
    brt_axpby(cycle->krylov->queue, 0, r, 1 / sqrt(cycle->scale), r);
    brt_axpby(cycle->krylov->queue, 0, r, 1 / sqrt(cycle->scale), r);
    cycles[cycle->krylov->kind](cycle);
}

static void multiply(const void *a, brt_op op, brt_dense from, brt_dense to) {
    brt_multiply(a, op, from, to);
}

/* How many times too large the worst row's residual is. */
static double row_excess(const brt_measure *m, double tolerance) {
    return m->strict_error <= tolerance
               ? 0
               : m->scaled_residual / (ROW_SLACK * tolerance * m->scaled_b);
}

static brt_krylov_end judge(const brt_cycle *cycle, const brt_krylov_result *now,
                            const brt_krylov_result *before) {
    const double tolerance = cycle->problem->tolerance;
    const bool may_go_on = cycle->end == BRT_GOING_ON && now->iterations < cycle->problem->limit &&
                           isfinite(now->residual) &&
                           (now->residual < SLOWEST_FALL * before->residual ||
                            (now->residual <= tolerance &&
                             now->measure.scaled_residual < before->measure.scaled_residual / 2));
    if (now->residual <= (may_go_on ? AIM : 1) * tolerance &&
        row_excess(&now->measure, tolerance) <= 1) {
        return brt_drowns_b(&now->measure, DBL_EPSILON,
                            fmax(tolerance, brt_limits_of(BERTH_FLOAT64)->singular))
                   ? BRT_DROWNED
                   : BRT_CONVERGED;
    }
    return may_go_on || cycle->end != BRT_GOING_ON    ? cycle->end
           : !isfinite(now->residual)                 ? BRT_OVERFLOWED
           : now->iterations >= cycle->problem->limit ? BRT_REACHED_LIMIT
                                                      : BRT_STAGNATED;
}

brt_krylov_result brt_krylov_solve(const brt_krylov *krylov, const brt_spmat *a,
                                   const brt_krylov_problem *problem, brt_dense b, brt_dense x) {
    const double size = brt_norm(krylov->queue, b);
    brt_residual residual = {problem->op, x, b, .r = brt_krylov_vector(krylov, 0)};
    brt_cycle cycle = {krylov,
                       problem,
                       {multiply, a},
                       x,
                       .target = problem->tolerance * size,
                       .floor = DBL_EPSILON};
    brt_krylov_result result = {.residual = INFINITY};
    if (size == 0) {
        brt_axpby(krylov->queue, 0, x, 0, x);
    }
    for (;;) {
        const brt_krylov_result before = result;
        brt_find_residual(a, &residual, &result.measure);
        cycle.scale = brt_norm(krylov->queue, residual.r);
        result.residual = cycle.scale == 0 ? 0 : isfinite(size) ? cycle.scale / size : INFINITY;
        result.iterations = cycle.iterations;
        if ((result.end = judge(&cycle, &result, &before)) != BRT_GOING_ON) {
            break;
        }
        if (result.residual <= AIM * problem->tolerance) {
            /* The rounding of the large rows may be all of the 2-norm, so aim by the small ones. */
            cycle.target = fmin(cycle.target, problem->tolerance * result.measure.scaled_b /
                                                  result.measure.reciprocal_norm);
            cycle.floor = 0;
        }
        brt_run_cycle(&cycle);
    }
    residual.knows_x = true;
    brt_find_residual(a, &residual, &result.measure);
    return result;
}
