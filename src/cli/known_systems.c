#include "cli/known_systems.h"

#include "base/memory.h"
#include "os/clock.h"
#include "sparse/driver/placement/known_system.h"
#include "sparse/driver/solver.h"

#include <math.h>

#define KRYLOV_TOLERANCE 1e-14

enum { MOST_REPEATS = 10, REPEATED_MS = 400 };

typedef struct {
    brt_known_system known;
    int batch;
    int count;
    double *diagonal;
    double *x;
} case_system;

static bool make_system(const brt_known_case *known, case_system *s) {
    *s = (case_system){.batch = known->batch, .count = known->right_hand_sides};
    const bool has_matrix = brt_make_known_system(known->side, known->batch, &s->known);
    s->diagonal = BRT_NEW(double, (s->known.matrix.rows * s->batch));
    s->x = BRT_NEW(double, (s->known.matrix.rows * s->batch * s->count));
    return has_matrix && s->diagonal && s->x;
}

static void double_diagonal(case_system *s) {
    const berth_matrix *m = &s->known.matrix;
    for (int64_t at = 0; at < s->batch * m->rows; at++) {
        s->diagonal[at] = ((double *)m->values)[at / m->rows * m->entries + at % m->rows] *= 2;
    }
}

static berth_status check_inertia(const case_system *s, berth_solver *solver, berth_error *error) {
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

static berth_status check_solve(case_system *s, berth_solver *solver, int steps, bool is_single,
                                brt_known_result *result, berth_error *error) {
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
static berth_status exercise(case_system *s, berth_solver *solver, bool is_single,
                             brt_known_result *result, berth_error *error) {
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

static berth_status repeat(case_system *s, berth_solver *solver, bool is_single,
                           brt_known_result *result, berth_error *error) {
    const double end_ms = brt_now_ms() + REPEATED_MS;
    berth_status status = BERTH_OK;
    for (int i = 0; i < MOST_REPEATS && !status && brt_now_ms() + result->refactor_ms < end_ms;
         i++) {
        brt_known_result again = *result;
        const double start = brt_now_ms();
        status = berth_factor(solver, s->known.matrix.values, error);
        result->refactor_ms = fmin(result->refactor_ms, brt_now_ms() - start);
        status = status ? status : check_solve(s, solver, -1, is_single, &again, error);
        result->solve_ms = fmin(result->solve_ms, again.solve_ms);
    }
    return status;
}

berth_status brt_run_known_case(const char *device, const brt_known_case *known,
                                brt_known_result *result, berth_error *error) {
    berth_options options = {.size = sizeof options,
                             .device = device,
                             .ordering = BERTH_ORDER_DISSECTION,
                             .right_hand_sides = known->right_hand_sides,
                             .batch = known->batch,
                             .precision = known->precision,
                             .method = known->method,
                             .pivoting = BERTH_PIVOTING_NEVER,
                             .tolerance = KRYLOV_TOLERANCE};
    case_system s;
    berth_solver *solver = NULL;
    berth_status status =
        make_system(known, &s) ? BERTH_OK : brt_no_memory(error, "a known system");
    double start = brt_now_ms();
    status = status ? status : berth_analyse(&s.known.matrix, &options, &solver, error);
    *result =
        (brt_known_result){.unknowns = s.known.matrix.rows, .analyse_ms = brt_now_ms() - start};
    if (!status) {
        berth_statistics planned = {.size = sizeof planned};
        berth_read_statistics(solver, &planned, NULL);
        result->lacks_doubles =
            solver->place.gpu && !brt_gpu_traits_of(solver->place.gpu)->has_fp64;
        const bool is_single = planned.precision == BERTH_SINGLE;
        status = exercise(&s, solver, is_single, result, error);
        status = status || !known->is_timed ? status : repeat(&s, solver, is_single, result, error);
    }
    berth_solver_free(solver);
    brt_matrix_free(&s.known.matrix);
    brt_free(s.diagonal);
    brt_free(s.x);
    return status;
}
