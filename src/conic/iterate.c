/* The order of an iteration's operations. A GPU records each stretch once, and replays it. */
#include "conic/solver.h"

#include "os/clock.h"

/* An iteration has a recording for each kind. With large semidefinite blocks, which the host
 * projects in its middle, that covers only the second half, and two more cover the first. */
enum {
    MEASURED = 1,
    GUARDED = 2,
    RECORDED_FIRST_HALF = 4,
    RECORDED_ACCELERATION = 6,
    RECORDED_MENDING
};

typedef struct {
    berth_conic *solver;
    brt_iteration kind;
} iteration_job;

static void solve_and_project(void *context) {
    const iteration_job *job = context;
    berth_conic *solver = job->solver;
    const brt_dense step = brt_conic_vector(solver, VECTOR_STEP);
    const conic_numbers items = brt_over_items(solver, 0, solver->shape.size);
    const double start_ms = brt_now_ms();
    berth_private_solve(solver->linear, step, step);
    brt_conic_run(solver, CONIC_add_correction, items);
    brt_conic_run_tasks(solver, CONIC_find_tau, items, 1);
    const double solved_ms = brt_now_ms();
    brt_conic_run(solver, CONIC_reflect, brt_in_mode(brt_over_all(solver), job->kind.is_measured));
    brt_project_cones(solver);
    solver->times.linear_ms += solved_ms - start_ms;
    solver->times.cone_ms += brt_now_ms() - solved_ms;
}

/* K gives P x and A x from (x, 0), and Aᵀ y from (0, y), so no other matrix is kept. */
static void measure(berth_conic *solver) {
    const conic_numbers items = brt_over_items(solver, 0, solver->shape.size);
    for (int is_y = 0; is_y < 2; is_y++) {
        brt_conic_run(solver, CONIC_split_iterate, brt_in_mode(items, is_y));
        berth_private_multiply(solver->linear, brt_conic_vector(solver, VECTOR_WORK),
                               brt_conic_vector(solver, is_y ? VECTOR_KY : VECTOR_KX));
    }
    brt_conic_reduce(solver, CONIC_measure_residuals, items, 0, RESIDUAL_TOTALS, TOTAL_PRIMAL);
}

static void advance_and_judge(void *context) {
    const iteration_job *job = context;
    berth_conic *solver = job->solver;
    const conic_numbers cones =
        brt_over_items(solver, solver->shape.linear_end, solver->shape.size);
    brt_conic_run(solver, CONIC_advance_cones, brt_in_mode(cones, job->kind.is_measured));
    if (job->kind.is_guarded) {
        const conic_numbers all = brt_over_all(solver);
        brt_conic_run(solver, CONIC_measure_step, all);
        brt_conic_run_tasks(solver, CONIC_safeguard, all, 1);
        brt_conic_run(solver, CONIC_undo_extrapolation, all);
    }
    if (job->kind.is_measured) {
        measure(solver);
    }
}

static void whole_iteration(void *job) {
    solve_and_project(job);
    advance_and_judge(job);
}

berth_status brt_take_iteration(berth_conic *solver, brt_iteration iteration, berth_error *error) {
    iteration_job job = {solver, iteration};
    const int kind = MEASURED * iteration.is_measured + GUARDED * iteration.is_guarded;
    if (!solver->eigensolver) {
        berth_private_replay(solver->linear, kind, whole_iteration, &job);
        return BERTH_OK;
    }
    berth_private_replay(solver->linear, RECORDED_FIRST_HALF + iteration.is_measured,
                         solve_and_project, &job);
    const double start_ms = brt_now_ms();
    const berth_status status = brt_project_large_blocks(solver, error);
    solver->times.cone_ms += brt_now_ms() - start_ms;
    if (!status) {
        berth_private_replay(solver->linear, kind, advance_and_judge, &job);
    }
    return status;
}

static void accelerate(void *context) {
    berth_conic *solver = context;
    const conic_numbers all = brt_over_all(solver);
    brt_conic_run(solver, CONIC_remember, all);
    brt_conic_run_tasks(solver, CONIC_correlate, all, all.parts * (all.lookback + 1));
    brt_conic_run_tasks(solver, CONIC_collect_products, all, all.lookback + 1);
    brt_conic_run_tasks(solver, CONIC_find_weights, all, 1);
    brt_conic_run(solver, CONIC_extrapolate, all);
}

void brt_accelerate(berth_conic *solver) {
    const double start_ms = brt_now_ms();
    berth_private_replay(solver->linear, RECORDED_ACCELERATION, accelerate, solver);
    solver->times.acceleration_ms += brt_now_ms() - start_ms;
}

static void mend_solves(void *context) {
    berth_conic *solver = context;
    berth_private_multiply(solver->linear, brt_conic_vector(solver, VECTOR_P),
                           brt_conic_vector(solver, VECTOR_WORK));
    brt_conic_run(solver, CONIC_refresh, brt_over_items(solver, 0, solver->shape.size));
}

void brt_mend_solves(berth_conic *solver) {
    berth_private_replay(solver->linear, RECORDED_MENDING, mend_solves, solver);
}
