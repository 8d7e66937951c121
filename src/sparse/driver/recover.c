/* All recovery: a device that fails gives way to the next, and a factor that falls short to one in
 * double precision, and then to one with a better transform. */
#include "sparse/driver/steps.h"

bool brt_may_promote(const berth_solver *solver) {
    return solver->factor.spec.precision == BERTH_SINGLE &&
           (!solver->place.gpu || brt_gpu_traits_of(solver->place.gpu)->has_fp64);
}

berth_status brt_ask_for_better(berth_solver *solver, brt_shortfall shortfall) {
    if (!solver->is_in_graph &&
        (brt_may_promote(solver) || (brt_may_transform(solver) && !solver->is_exhausted))) {
        solver->shortfall = shortfall;
    }
    return solver->shortfall ? BERTH_INACCURATE : BERTH_OK;
}

static berth_status escalate(berth_solver *solver, berth_error *error) {
    static const char *const reasons[] = {[BRT_LOST_PIVOT] = "a pivot was lost",
                                          [BRT_FAILED_CHECK] = "the factor failed its check",
                                          [BRT_STALL] = "refinement stalled"};
    const brt_shortfall shortfall = solver->shortfall;
    solver->shortfall = BRT_NO_SHORTFALL;
    const berth_status status = brt_check_scaled_symmetry(solver, error);
    if (status) {
        return status;
    }
    if (!brt_may_promote(solver)) {
        brt_log(BERTH_LOG_DETAIL, "pivoting: %s", reasons[shortfall]);
        return brt_transform_further(solver, shortfall, error);
    }
    brt_log(brt_is_single(brt_type_of(solver)) ? BERTH_LOG_DETAIL : BERTH_LOG_WARNING,
            "%s in single precision, so the factor is now in double", reasons[shortfall]);
    solver->precision = BERTH_DOUBLE;
    brt_drop_factor(solver);
    return BERTH_OK;
}

berth_status brt_recover(berth_solver *solver, brt_attempt *attempt, void *job,
                         berth_error *error) {
    berth_error cause;
    for (berth_status status; (status = attempt(solver, job, &cause));) {
        if (solver->shortfall) {
            status = escalate(solver, &cause);
        } else if (status == BERTH_NOT_SYMMETRIC && brt_may_change_form(solver)) {
            brt_drop_system(solver);
            status = brt_change_form(solver, &cause);
        }
        if (brt_should_leave(&solver->place, status)) {
            brt_drop_system(solver);
            brt_leave_device(&solver->place, cause.message);
        } else if (status) {
            return brt_pass_on(error, &cause);
        }
    }
    return BERTH_OK;
}
