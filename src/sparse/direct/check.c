/* Refinement multiplies the residual by I - A F⁻¹, where F is what the factor stands for. If that
 * makes a random one vanish, no matrix between F and A is singular, so the two have one inertia. */
#include "base/memory.h"
#include "sparse/accuracy.h"
#include "sparse/direct/direct.h"

static berth_status converge(const brt_engine *engine, const double *b, bool *passes,
                             berth_error *error) {
    brt_norms norms = {0};
    berth_status status = engine->backend->begin(
        engine->self, b, &(brt_columns){.stride = 1, .count = 1}, &norms, error);
    double before = INFINITY;
    for (int step = 1; !status && step < BRT_CHECK_STEPS && norms.residual > BRT_CHECK_TARGET &&
                       norms.residual < before / 2;
         step++) {
        before = norms.residual;
        status = engine->backend->correct(engine->self, &(bool){true}, &norms, error);
    }
    *passes = !status && norms.residual <= BRT_CHECK_TARGET;
    return status;
}

berth_status brt_direct_check(brt_direct *direct, bool *passes, berth_error *error) {
    int32_t n = direct->problem.pattern->n;
    double *b = BRT_NEW(double, n);
    berth_status status = b ? BERTH_OK : brt_no_memory(error, "the check of the inertia");
    for (int32_t i = 0; b && i < n; i++) {
        b[i] = brt_random_number(i);
    }
    *passes = n == 0;
    for (bool again = n > 0; again && !status;) {
        berth_error cause;
        if (converge(direct->engine, b, passes, &cause)) {
            status = brt_move_on(direct, &cause) ? brt_pass_on(error, &cause) : BERTH_OK;
        } else {
            again = !*passes && brt_widen(direct, "the inertia was in doubt");
        }
    }
    brt_free(b);
    return status;
}
