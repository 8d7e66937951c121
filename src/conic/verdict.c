/* The stopping rules, in the caller's units. With ‖·‖ the infinity norm, a solution has
 *
 *     ‖A x + s - b‖          < eps_abs + eps_rel max(‖A x‖, ‖s‖, ‖b‖),
 *     ‖P x + Aᵀ y + c‖       < eps_abs + eps_rel max(‖P x‖, ‖Aᵀ y‖, ‖c‖),
 *     |xᵀ P x + cᵀ x + bᵀ y| < eps_abs + eps_rel max(|xᵀ P x|, |cᵀ x|, |bᵀ y|).
 *
 * Every iterate has s in K and y in its dual. The totals are of σ τ times the caller's x, y and s.
 */
#include "conic/solver.h"

#include <math.h>

static double largest_of(double a, double b, double c) {
    return fmax(fmax(fabs(a), fabs(b)), fabs(c));
}

static double unit_of(const berth_conic *solver, const double *totals) {
    return solver->sigma * totals[TOTAL_TAU];
}

static double tolerance(const berth_conic *solver, double unit, double a, double b, double c) {
    return solver->settings.eps_abs * unit + solver->settings.eps_rel * largest_of(a, b, c);
}

double brt_primal_tolerance(const berth_conic *solver, const double *totals) {
    const double unit = unit_of(solver, totals);
    return tolerance(solver, unit, totals[TOTAL_AX], totals[TOTAL_S], solver->largest_b * unit);
}

double brt_dual_tolerance(const berth_conic *solver, const double *totals) {
    const double unit = unit_of(solver, totals);
    return tolerance(solver, unit, totals[TOTAL_PX], totals[TOTAL_ATY], solver->largest_c * unit);
}

typedef struct {
    double xpx;
    double cx;
    double by;
} objective_terms;

static objective_terms terms_of(const berth_conic *solver, const double *totals) {
    const double unit = unit_of(solver, totals);
    return (objective_terms){totals[TOTAL_XPX] / unit / unit,
                             totals[TOTAL_CX] / unit / solver->sigma,
                             totals[TOTAL_BY] / unit / solver->sigma};
}

/* The box's t scales every bound, so its row must also pass beside its own terms. */
static bool holds_box(const berth_conic *solver, const double *totals) {
    if (solver->shape.box_end == solver->shape.linear_end) {
        return true;
    }
    const double unit = unit_of(solver, totals);
    const double b = -solver->given[solver->shape.linear_end] * unit;
    return fabs(totals[TOTAL_BOX_AX] + totals[TOTAL_BOX_S] - b) <
           tolerance(solver, unit, totals[TOTAL_BOX_AX], totals[TOTAL_BOX_S], b);
}

/* Far along a ray, the terms are so large that their tolerances would excuse any b and c. */
static bool outweighs_data(const berth_conic *solver, const double *totals) {
    const double data =
        fmax(solver->largest_b * fmax(solver->cones.largest_bound, 1), solver->largest_c);
    return fmax(totals[TOTAL_PRIMAL], totals[TOTAL_DUAL]) >
           (solver->settings.eps_abs + data) * unit_of(solver, totals);
}

static bool is_solution(const berth_conic *solver, const double *totals) {
    const objective_terms t = terms_of(solver, totals);
    return totals[TOTAL_TAU] > 0 && totals[TOTAL_PRIMAL] < brt_primal_tolerance(solver, totals) &&
           totals[TOTAL_DUAL] < brt_dual_tolerance(solver, totals) &&
           fabs(t.xpx + t.cx + t.by) < tolerance(solver, 1, t.xpx, t.cx, t.by) &&
           holds_box(solver, totals) && !outweighs_data(solver, totals);
}

/* A total, for the certificate whose objective, cᵀ x or bᵀ y, is -1. */
static double for_certificate(const berth_conic *solver, const double *totals, double total,
                              int objective) {
    return totals[objective] < 0 ? total * solver->sigma / -totals[objective] : NAN;
}

/* A large b or c makes a certificate small, and so would loosen the test. */
static double certificate_tolerance(const berth_conic *solver, double largest) {
    const bool tightens = solver->largest_a > 0 && solver->largest_a < largest;
    return solver->settings.eps_infeas * (tightens ? solver->largest_a / largest : 1);
}

/* An error in the box's t loosens each bound in proportion. Were it not counted so, a solution with
 * large bounds would pass for a ray. */
static double ray_residual(const berth_conic *solver, const double *totals) {
    const double box =
        fabs(totals[TOTAL_BOX_AX] + totals[TOTAL_BOX_S]) * solver->cones.largest_bound;
    return for_certificate(solver, totals, fmax(totals[TOTAL_AX_S], box), TOTAL_CX);
}

/* In the caller's units, a row or column of small entries passes for an empty one. So a certificate
 * must also hold, to half as many digits, beside the size of each. */
static bool holds_in_each_row(const berth_conic *solver, const double *totals, int total,
                              int objective) {
    const double cost = objective == TOTAL_CX ? solver->scaled_c : solver->scaled_b;
    return for_certificate(solver, totals, totals[total], objective) * cost <
           sqrt(solver->settings.eps_infeas);
}

static bool is_ray(const berth_conic *solver, const double *totals) {
    return ray_residual(solver, totals) < certificate_tolerance(solver, solver->largest_c) &&
           for_certificate(solver, totals, totals[TOTAL_PX], TOTAL_CX) <
               solver->settings.eps_infeas &&
           holds_in_each_row(solver, totals, TOTAL_RELATIVE_AX_S, TOTAL_CX) &&
           holds_in_each_row(solver, totals, TOTAL_RELATIVE_PX, TOTAL_CX);
}

/* A box that lies far from zero is a large b by another name. */
static bool is_separator(const berth_conic *solver, const double *totals) {
    const double farthest = solver->cones.farthest;
    const double box =
        farthest > 0 ? farthest * fmax(1, fabs(solver->given[solver->shape.linear_end])) : 0;
    return for_certificate(solver, totals, totals[TOTAL_ATY], TOTAL_BY) <
               certificate_tolerance(solver, fmax(solver->largest_b, box)) &&
           holds_in_each_row(solver, totals, TOTAL_RELATIVE_ATY, TOTAL_BY);
}

berth_conic_outcome brt_test_iterate(const berth_conic *solver, const double *totals) {
    for (int k = 0; k < RESIDUAL_TOTALS; k++) {
        if (!isfinite(totals[k])) {
            return BERTH_CONIC_DIVERGED;
        }
    }
    if (is_solution(solver, totals)) {
        return BERTH_CONIC_SOLVED;
    }
    return is_ray(solver, totals)         ? BERTH_CONIC_UNBOUNDED
           : is_separator(solver, totals) ? BERTH_CONIC_INFEASIBLE
                                          : BERTH_CONIC_UNFINISHED;
}

berth_conic_outcome brt_guess_outcome(const double *totals) {
    if (totals[TOTAL_KAPPA] > totals[TOTAL_TAU] && fmin(totals[TOTAL_BY], totals[TOTAL_CX]) < 0) {
        return totals[TOTAL_BY] < totals[TOTAL_CX] ? BERTH_CONIC_MAYBE_INFEASIBLE
                                                   : BERTH_CONIC_MAYBE_UNBOUNDED;
    }
    return totals[TOTAL_TAU] > 0 ? BERTH_CONIC_UNCONVERGED : BERTH_CONIC_INDETERMINATE;
}

static bool is_estimate(berth_conic_outcome outcome) {
    return outcome >= BERTH_CONIC_UNFINISHED;
}

static bool is_unbounded(berth_conic_outcome outcome) {
    return outcome == BERTH_CONIC_UNBOUNDED || outcome == BERTH_CONIC_MAYBE_UNBOUNDED;
}

static bool is_infeasible(berth_conic_outcome outcome) {
    return outcome == BERTH_CONIC_INFEASIBLE || outcome == BERTH_CONIC_MAYBE_INFEASIBLE;
}

void brt_describe_iterate(const berth_conic *solver, const double *totals, berth_conic_info *info) {
    const berth_conic_outcome outcome = info->status_val;
    const double unit = is_estimate(outcome) ? unit_of(solver, totals) : NAN;
    const objective_terms t = terms_of(solver, totals);
    const double bound = is_unbounded(outcome)    ? -INFINITY
                         : is_infeasible(outcome) ? INFINITY
                                                  : NAN;
    info->pobj = is_estimate(outcome) ? t.xpx / 2 + t.cx : bound;
    info->dobj = is_estimate(outcome) ? -t.xpx / 2 - t.by : bound;
    info->gap = is_estimate(outcome) ? fabs(t.xpx + t.cx + t.by) : NAN;
    info->res_pri = totals[TOTAL_PRIMAL] / unit;
    info->res_dual = totals[TOTAL_DUAL] / unit;
    info->comp_slack = fabs(totals[TOTAL_SY]) / unit / unit;
    const bool has_x = is_estimate(outcome) || is_unbounded(outcome);
    const bool has_y = is_estimate(outcome) || is_infeasible(outcome);
    info->res_infeas = has_y ? for_certificate(solver, totals, totals[TOTAL_ATY], TOTAL_BY) : NAN;
    info->res_unbdd_a = has_x ? for_certificate(solver, totals, totals[TOTAL_AX_S], TOTAL_CX) : NAN;
    info->res_unbdd_p = has_x ? for_certificate(solver, totals, totals[TOTAL_PX], TOTAL_CX) : NAN;
}

berth_status brt_give_solution(berth_conic *solver, const double *totals,
                               berth_conic_outcome outcome, berth_conic_solution *solution,
                               berth_error *error) {
    const int n = solver->shape.n;
    const int m = solver->shape.size - n;
    const double estimate = is_estimate(outcome) ? 1 / unit_of(solver, totals) : NAN;
    conic_numbers with = brt_over_items(solver, 0, n + m);
    with.a = is_unbounded(outcome) ? -solver->sigma / totals[TOTAL_CX] : estimate;
    with.b = is_infeasible(outcome) ? -solver->sigma / totals[TOTAL_BY] : estimate;
    brt_conic_run(solver, CONIC_unscale, with);
    berth_status status = brt_get_items(solver, VECTOR_KX, 0, n, solution->x, error);
    status = status ? status : brt_get_items(solver, VECTOR_KX, n, m, solution->y, error);
    return status ? status : brt_get_items(solver, VECTOR_KY, n, m, solution->s, error);
}
