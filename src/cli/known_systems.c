#include "cli/known_systems.h"

#include "base/memory.h"
#include "os/clock.h"
#include "sparse/driver/placement/known_system.h"
#include "sparse/driver/solver.h"

#define KRYLOV_TOLERANCE 1e-14

typedef struct {
    brt_known_system known;
    int batch;
    int count;
    double *diagonal;
    double *x;
} trial_system;

static bool make_system(const brt_trial *trial, trial_system *s) {
    *s = (trial_system){.batch = trial->batch, .count = trial->right_hand_sides};
    const bool has_matrix = brt_make_known_system(trial->side, trial->batch, &s->known);
    s->diagonal = BRT_NEW(double, (s->known.matrix.rows * s->batch));
    s->x = BRT_NEW(double, (s->known.matrix.rows * s->batch * s->count));
    return has_matrix && s->diagonal && s->x;
}

static void double_diagonal(trial_system *s) {
    const berth_matrix *m = &s->known.matrix;
    for (int64_t at = 0; at < s->batch * m->rows; at++) {
        s->diagonal[at] = ((double *)m->values)[at / m->rows * m->entries + at % m->rows] *= 2;
    }
}

static berth_status check_inertia(const trial_system *s, berth_solver *solver, berth_error *error) {
    berth_status status = BERTH_OK;
    for (int member = 0; member < s->batch && !status; member++) {
        int64_t inertia[3];
        status = berth_inertia(solver, member, inertia, error);
        if (!status && (inertia[1] != s->known.negative || inertia[2] != 0)) {
            status = brt_fail(error, BERTH_DEVICE_FAILED, "%s gets a known inertia wrong",
                              solver->place.spelling);
        }
    }
    return status;
}

static berth_status check_solve(trial_system *s, berth_solver *solver, int steps, bool is_single,
                                brt_trial_result *result, berth_error *error) {
    const int64_t n = s->known.matrix.rows;
    for (int64_t vector = 0; vector < (int64_t)s->batch * s->count; vector++) {
        brt_known_right_hand_side(&s->known, vector / s->count, vector * n, s->x);
    }
    double start = brt_now_ms();
    berth_solve_options options = {.size = sizeof options, .refinement_steps = steps};
    berth_status status = berth_solve_with(solver, &options, s->x, s->x, s->count, error);
    result->solve_ms = brt_now_ms() - start;
    if (!status) {
        status = brt_check_known_answer(solver->place.spelling, s->x, n * s->batch * s->count,
                                        is_single, &result->distance, error);
    }
    return status || solver->options.method != BERTH_METHOD_LDL ? status
                                                                : check_inertia(s, solver, error);
}

/* The refined solve comes first, so that the timed one finds its kernels loaded. */
static berth_status exercise(trial_system *s, berth_solver *solver, bool is_single,
                             brt_trial_result *result, berth_error *error) {
    double start = brt_now_ms();
    berth_status status = berth_factor(solver, s->known.matrix.values, error);
    result->factor_ms = brt_now_ms() - start;
    if (status || (status = check_solve(s, solver, 0, false, result, error))) {
        return status;
    }
    double_diagonal(s);
    start = brt_now_ms();
    status = berth_refactor_diagonal(solver, s->diagonal, error);
    result->refactor_ms = brt_now_ms() - start;
    return status ? status : check_solve(s, solver, -1, is_single, result, error);
}

berth_status brt_run_trial(const char *device, const brt_trial *trial, brt_trial_result *result,
                           berth_error *error) {
    berth_options options = {.size = sizeof options,
                             .device = device,
                             .ordering = BERTH_ORDER_DISSECTION,
                             .right_hand_sides = trial->right_hand_sides,
                             .batch = trial->batch,
                             .precision = trial->precision,
                             .method = trial->method,
                             .pivoting = BERTH_PIVOTING_NEVER,
                             .tolerance = KRYLOV_TOLERANCE};
    trial_system s;
    berth_solver *solver = NULL;
    berth_status status = make_system(trial, &s) ? BERTH_OK : brt_no_memory(error, "a trial");
    double start = brt_now_ms();
    status = status ? status : berth_analyse(&s.known.matrix, &options, &solver, error);
    *result =
        (brt_trial_result){.unknowns = s.known.matrix.rows, .analyse_ms = brt_now_ms() - start};
    if (!status) {
        berth_statistics planned = {.size = sizeof planned};
        berth_read_statistics(solver, &planned, NULL);
        result->lacks_doubles =
            solver->place.gpu && !brt_gpu_traits_of(solver->place.gpu)->has_fp64;
        status = exercise(&s, solver, planned.precision == BERTH_SINGLE, result, error);
    }
    berth_solver_free(solver);
    brt_matrix_free(&s.known.matrix);
    brt_free(s.diagonal);
    brt_free(s.x);
    return status;
}
