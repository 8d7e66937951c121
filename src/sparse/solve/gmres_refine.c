/* Refinement whose corrections come from GMRES on W A d = W r, with the factor as preconditioner. A
 * factor that is wrong in only a few directions leaves it as few iterations. W divides each row by
 * its size, so that GMRES minimises the componentwise backward error.
 * M. Arioli, I. S. Duff, S. Gratton and S. Pralet, "A note on GMRES preconditioned by a perturbed
 * LDLᵀ decomposition with static pivoting", SIAM J. Sci. Comput. 29(5), 2007, 2024-2044. */
#include "sparse/solve/krylov.h"

#include <float.h>
#include <math.h>

enum { MOST_CYCLES = 5 };

typedef struct {
    const brt_krylov *krylov;
    const brt_refinement *work;
    brt_operator inverse;
    int *iterations;
} weighted;

static void weigh(const weighted *self, int mode, brt_dense from, brt_dense to) {
    brt_run(self->krylov->queue, (brt_call){OPERATION_weigh, from, .to = to,
                                            .on.weights = self->work->sizes, .with.mode = mode});
}

static void multiply(const void *context, brt_op op, brt_dense from, brt_dense to) {
    const weighted *self = context;
    brt_multiply(self->work->a, op, from, to);
    weigh(self, MODE_DIVIDES, to, to);
}

static void precondition(const void *context, brt_op op, brt_dense from, brt_dense to) {
    const weighted *self = context;
    weigh(self, MODE_PLAIN, from, to);
    brt_apply(self->inverse, op, to, to);
}

static void correct(const void *context, brt_op op, brt_dense r, brt_dense correction) {
    const weighted *self = context;
    const brt_krylov *krylov = self->krylov;
    const brt_krylov_problem problem = {
        op, {precondition, self}, .limit = krylov->restart, .progress = self->work->progress};
    weigh(self, MODE_DIVIDES, r, brt_krylov_vector(krylov, 0));
    brt_axpby(krylov->queue, 0, correction, 0, correction);
    brt_cycle cycle = {krylov,
                       &problem,
                       {multiply, self},
                       correction,
                       .scale = brt_norm(krylov->queue, brt_krylov_vector(krylov, 0)),
                       .target = DBL_EPSILON,
                       .floor = DBL_EPSILON};
    if (isnormal(cycle.scale)) {
        brt_run_cycle(&cycle);
    }
    *self->iterations += cycle.iterations;
}

int brt_refine_by_gmres(const brt_krylov *krylov, const brt_refinement *work,
                        brt_operator inverse) {
    int iterations = 0;
    brt_refine(work, (brt_operator){correct, &(weighted){krylov, work, inverse, &iterations}},
               MOST_CYCLES);
    return iterations;
}
