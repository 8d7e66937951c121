/* Adapting the metric R, in which a row's entry is 1 / (scale × its multiplier).
 *
 * The scale follows the root of the primal residual over the dual one, each beside its tolerance
 * and averaged since the last change. A change costs a factorisation and the acceleration's memory,
 * so it waits for a large imbalance. */
#include "conic/solver.h"

#include <math.h>

/* The first changes gain the most. Later ones come ever further apart, so that the iteration
 * settles. */
enum { ITERATIONS_APART = 50, UPDATES_PER_SPACING = 8 };

#define LEAST_MOVE 3.1622776601683795 /* √10 */
#define LARGEST_SCALE 1e6

/* An error in g recurs in every iteration. A factor that refinement cannot bring within this
 * backward error is of no use. */
#define G_ERROR_LIMIT 1e-10

static bool find_g(berth_conic *solver) {
    const brt_dense h = brt_conic_vector(solver, VECTOR_H);
    const brt_dense g = brt_conic_vector(solver, VECTOR_G);
    berth_private_solve(solver->linear, h, g);
    solver->has_g = true;
    return berth_private_refine(solver->linear, h, g) <= G_ERROR_LIMIT;
}

void brt_restart(berth_conic *solver) {
    if (!solver->has_g) {
        find_g(solver);
    }
    brt_conic_reduce(solver, CONIC_restart, brt_over_all(solver), TOTAL_GRG, 1, 1);
}

static void set_metric(berth_conic *solver, double scale, int mode) {
    conic_numbers with = brt_in_mode(brt_over_all(solver), mode);
    with.a = solver->settings.rho_x;
    with.b = solver->scale = scale;
    brt_conic_run(solver, CONIC_set_metric, with);
    solver->has_g = false;
}

void brt_reset_metric(berth_conic *solver) {
    set_metric(solver, solver->settings.scale, MULTIPLIERS_RESET);
}

/* Takes the proposed multipliers, or on a second call the old ones again. */
static berth_status refactor(berth_conic *solver, double scale, berth_error *error) {
    set_metric(solver, scale,
               solver->settings.adaptive_diag_scale ? MULTIPLIERS_SWAP : MULTIPLIERS_RESET);
    return berth_private_refactor(solver->linear, brt_conic_vector(solver, VECTOR_KX), error);
}

static double log_of(double value) {
    return logarithm(fmin(fmax(value, 1e-18), 1e18));
}

/* A residual as large as its own terms says nothing beside its tolerance, as with the dual one of a
 * feasibility problem. The scaled residuals themselves then take over. */
static double log_imbalance(const berth_conic *solver, const double *totals) {
    const double primal = totals[TOTAL_PRIMAL] / brt_primal_tolerance(solver, totals);
    const double dual = totals[TOTAL_DUAL] / brt_dual_tolerance(solver, totals);
    const double eps = solver->settings.eps_rel;
    const double trust = isfinite(primal) && isfinite(dual)
                             ? (1 - fmin(1, eps * primal)) * (1 - fmin(1, eps * dual))
                             : 0;
    return trust * (log_of(primal) - log_of(dual)) +
           (1 - trust) * (log_of(totals[TOTAL_SCALED_PRIMAL]) - log_of(totals[TOTAL_SCALED_DUAL]));
}

/* Leaves them in the work vector, with the largest factor by which one would move. */
static berth_status propose_multipliers(berth_conic *solver, double *move, berth_error *error) {
    const int *starts = solver->cones.starts;
    const conic_numbers rows = brt_over_items(solver, solver->shape.n, solver->shape.size);
    const conic_numbers chunks =
        brt_over_blocks(solver, starts[BRT_SECOND_ORDER_CHUNKS], starts[BRT_BLOCK_RUNS]);
    brt_conic_reduce(solver, CONIC_rate_rows, rows, TOTAL_LOG_RATES, 1, 1);
    brt_conic_run(solver, CONIC_propose_multipliers, rows);
    brt_conic_run(solver, CONIC_average_small, brt_over_items(solver, 0, chunks.first));
    brt_conic_run(solver, CONIC_sum_chunks, brt_in_mode(chunks, 1));
    brt_conic_run(solver, CONIC_average_chunks, chunks);
    brt_conic_reduce(solver, CONIC_measure_proposal, rows, TOTAL_MOVE, 1, 0);
    conic_state state;
    const berth_status status = brt_get_state(solver, &state, error);
    *move = status ? 1 : state.totals[TOTAL_MOVE];
    return status;
}

berth_status brt_adapt_metric(berth_conic *solver, const double *totals, int iteration,
                              brt_balance *balance, berth_error *error) {
    balance->log_sum += log_imbalance(solver, totals);
    balance->samples++;
    if (iteration - balance->since <
        ITERATIONS_APART * (1 + balance->updates / UPDATES_PER_SPACING)) {
        return BERTH_OK;
    }
    const double old = solver->scale;
    const double factor = exponential(balance->log_sum / balance->samples / 2);
    const double scale = factor > LEAST_MOVE || factor < 1 / LEAST_MOVE
                             ? fmin(fmax(old * factor, 1 / LARGEST_SCALE), LARGEST_SCALE)
                             : old;
    double move = 1;
    berth_status status =
        solver->settings.adaptive_diag_scale ? propose_multipliers(solver, &move, error) : BERTH_OK;
    if (status || (scale == old && move <= LEAST_MOVE)) {
        return status;
    }
    *balance = (brt_balance){.since = iteration, .updates = balance->updates};
    status = refactor(solver, scale, error);
    if (status == BERTH_FAILED_PIVOT || (!status && !find_g(solver))) {
        brt_log(BERTH_LOG_DETAIL, "the scale stays %g, since the factor for %g is too poor", old,
                scale);
        status = refactor(solver, old, error);
    } else {
        balance->updates++;
    }
    if (!status) {
        brt_restart(solver);
    }
    return status;
}
