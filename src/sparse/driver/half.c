/* A positive definite A = R⁻¹ M R⁻¹ is G Gᴴ with G = R⁻¹ L √D, where L and D are in M's own order.
 *
 * H. Rue, "Fast sampling of Gaussian Markov random fields", J. R. Statist. Soc. B 63(2), 2001,
 * 325-338. */
#include "sparse/driver/steps.h"

#include <inttypes.h>

static berth_status judge_factor(const berth_solver *solver, int member, berth_error *error) {
    const berth_status status = brt_unrefined_status(solver, member, BRT_HALF_SOLVE, error);
    const int64_t negative = solver->system.stats[member].negative;
    if (status || negative == 0) {
        return status;
    }
    brt_describe(error, BERTH_FAILED_PIVOT,
                 "a half solve needs a positive definite matrix, and this one has %" PRId64
                 " negative eigenvalue%s",
                 negative, negative == 1 ? "" : "s");
    return brt_name_member(solver->options.batch, member, BERTH_FAILED_PIVOT, error);
}

static berth_status check_range(berth_solver *solver, brt_block_job *job, berth_error *error) {
    if (job->verdict.status || brt_is_in_range(solver, job->x)) {
        return BERTH_OK;
    }
    berth_status status = BERTH_OK;
    for (int v = 0; !status && v < job->b.cols * job->b.batch; v++) {
        status = brt_check_vector(solver, job, job->b, v, "right-hand side", error);
    }
    brt_out_of_range(&job->verdict);
    return status;
}

berth_status brt_solve_half(berth_solver *solver, brt_block_job *job, berth_error *error) {
    const brt_factor *f = &solver->factor;
    const brt_inverse inverse = brt_inverse_of(solver);
    for (int member = 0; !job->verdict.status && member < solver->options.batch; member++) {
        (void)judge_factor(solver, member, &job->verdict);
    }
    if (job->verdict.status && solver->options.batch == 1) {
        return BERTH_OK;
    }
    const bool scales_first = inverse.work && job->op == BRT_PLAIN;
    if (scales_first) {
        brt_apply(inverse.left, BRT_PLAIN, job->b, job->x);
    }
    berth_status status = brt_queue_status(&solver->system.queue, error);
    status = status ? status
                    : f->ops->solve_half(f->self, job->op, scales_first ? job->x : job->b, job->x,
                                         error);
    if (inverse.work && !scales_first) {
        brt_apply(inverse.right, BRT_PLAIN, job->x, job->x);
    }
    return status || job->options->refinement_steps < 0 ? status : check_range(solver, job, error);
}
