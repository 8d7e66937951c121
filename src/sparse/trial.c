#include "sparse/trial.h"

#include "base/memory.h"
#include "os/clock.h"
#include "sparse/solver.h"

#include <math.h>

#define DOUBLE_TOLERANCE 1e-11
#define SINGLE_TOLERANCE 1e-3

enum { ENTRIES_PER_POINT = 6 };

/* A grid with a leaf on each point, as a KKT matrix has. It is strictly diagonally dominant, so it
 * is well conditioned and its inertia is that of its diagonal. Members differ by a factor. */
typedef struct {
    berth_matrix matrix;
    int batch;
    int count;
    int32_t *rows;
    int32_t *columns;
    double *values; /* the diagonal comes first */
    double *diagonal;
    double *x;
    int64_t negative;
} trial_system;

static double answer(int64_t at) {
    return (double)(at * 37 % 101 - 50) / 50;
}

static void add_entry(trial_system *s, int32_t row, int32_t column, double value) {
    int64_t k = s->matrix.entries++;
    s->rows[k] = row;
    s->columns[k] = column;
    s->values[k] = value;
}

static void fill_matrix(trial_system *s, int32_t side) {
    int32_t points = side * side * side;
    for (int32_t i = 0; i < 2 * points; i++) {
        bool is_negative = i >= points || i % 5 == 0;
        add_entry(s, i, i, (is_negative ? -1 : 1) * (8 + answer(i) / 2));
        s->negative += is_negative;
    }
    for (int32_t i = 0; i < points; i++) {
        add_entry(s, points + i, i, 1);
        for (int32_t step = 1; step < points; step *= side) {
            if (i / step % side < side - 1) {
                add_entry(s, i + step, i, answer(i + step) / 4 - 0.75);
            }
        }
    }
    for (int64_t k = s->matrix.entries; k < s->batch * s->matrix.entries; k++) {
        s->values[k] = 1.125 * s->values[k - s->matrix.entries];
    }
}

static bool make_system(const brt_trial *trial, trial_system *s) {
    int64_t points = (int64_t)trial->side * trial->side * trial->side;
    *s =
        (trial_system){.batch = trial->batch,
                       .count = trial->right_hand_sides,
                       .rows = BRT_NEW(int32_t, (ENTRIES_PER_POINT * points)),
                       .columns = BRT_NEW(int32_t, (ENTRIES_PER_POINT * points)),
                       .values = BRT_NEW(double, (ENTRIES_PER_POINT * points * trial->batch)),
                       .diagonal = BRT_NEW(double, (2 * points * trial->batch)),
                       .x = BRT_NEW(double, (2 * points * trial->batch * trial->right_hand_sides))};
    if (!s->rows || !s->columns || !s->values || !s->diagonal || !s->x) {
        return false;
    }
    s->matrix = (berth_matrix){.rows = 2 * points,
                               .cols = 2 * points,
                               .layout = BERTH_TRIPLETS,
                               .kind = BERTH_SYMMETRIC,
                               .triangle = BERTH_LOWER,
                               .indices = s->rows,
                               .column_indices = s->columns,
                               .values = s->values};
    fill_matrix(s, trial->side);
    return true;
}

static void double_diagonal(trial_system *s) {
    int64_t n = s->matrix.rows;
    for (int64_t at = 0; at < s->batch * n; at++) {
        s->diagonal[at] = s->values[at / n * s->matrix.entries + at % n] *= 2;
    }
}

static void make_right_hand_sides(trial_system *s) {
    int64_t n = s->matrix.rows;
    for (int64_t vector = 0; vector < (int64_t)s->batch * s->count; vector++) {
        const double *values = s->values + vector / s->count * s->matrix.entries;
        int64_t start = vector * n;
        for (int64_t i = 0; i < n; i++) {
            s->x[start + i] = values[i] * answer(start + i);
        }
        for (int64_t k = n; k < s->matrix.entries; k++) {
            s->x[start + s->rows[k]] += values[k] * answer(start + s->columns[k]);
            s->x[start + s->columns[k]] += values[k] * answer(start + s->rows[k]);
        }
    }
}

static berth_status check_inertia(const trial_system *s, berth_solver *solver, berth_error *error) {
    berth_status status = BERTH_OK;
    for (int member = 0; member < s->batch && !status; member++) {
        int64_t inertia[3];
        status = berth_inertia(solver, member, inertia, error);
        if (!status && (inertia[1] != s->negative || inertia[2] != 0)) {
            status = brt_fail(error, BERTH_DEVICE_FAILED, "%s gets a known inertia wrong",
                              solver->place.spelling);
        }
    }
    return status;
}

static berth_status check_solve(trial_system *s, berth_solver *solver, int steps, double tolerance,
                                brt_trial_result *result, berth_error *error) {
    make_right_hand_sides(s);
    double start = brt_now_ms();
    berth_solve_options options = {.size = sizeof options, .refinement_steps = steps};
    berth_status status = berth_solve_with(solver, &options, s->x, s->x, s->count, error);
    result->solve_ms = brt_now_ms() - start;
    result->distance = 0;
    for (int64_t at = 0; at < s->matrix.rows * s->batch * s->count && !status; at++) {
        double distance = fabs(s->x[at] - answer(at));
        if (!(distance <= tolerance)) {
            return brt_fail(error, BERTH_DEVICE_FAILED, "%s misses a known answer by %.1e",
                            solver->place.spelling, distance);
        }
        result->distance = fmax(result->distance, distance);
    }
    return status || solver->options.method != BERTH_METHOD_LDL ? status
                                                                : check_inertia(s, solver, error);
}

/* The refined solve comes first, so that the timed one finds its kernels loaded. */
static berth_status exercise(trial_system *s, berth_solver *solver, double tolerance,
                             brt_trial_result *result, berth_error *error) {
    double start = brt_now_ms();
    berth_status status = berth_factor(solver, s->values, error);
    result->factor_ms = brt_now_ms() - start;
    if (status || (status = check_solve(s, solver, 0, DOUBLE_TOLERANCE, result, error))) {
        return status;
    }
    double_diagonal(s);
    start = brt_now_ms();
    status = berth_refactor_diagonal(solver, s->diagonal, error);
    result->refactor_ms = brt_now_ms() - start;
    return status ? status : check_solve(s, solver, -1, tolerance, result, error);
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
                             .tolerance = DOUBLE_TOLERANCE / 1000};
    trial_system s;
    berth_solver *solver = NULL;
    berth_status status = make_system(trial, &s) ? BERTH_OK : brt_no_memory(error, "a trial");
    double start = brt_now_ms();
    status = status ? status : brt_analyse(&s.matrix, &options, true, &solver, error);
    *result = (brt_trial_result){.unknowns = s.matrix.rows, .analyse_ms = brt_now_ms() - start};
    if (!status) {
        berth_statistics planned = {.size = sizeof planned};
        berth_read_statistics(solver, &planned, NULL);
        result->lacks_doubles =
            solver->place.gpu && !brt_gpu_traits_of(solver->place.gpu)->has_fp64;
        status = exercise(&s, solver,
                          planned.precision == BERTH_SINGLE ? SINGLE_TOLERANCE : DOUBLE_TOLERANCE,
                          result, error);
    }
    berth_solver_free(solver);
    brt_free(s.rows);
    brt_free(s.columns);
    brt_free(s.values);
    brt_free(s.diagonal);
    brt_free(s.x);
    return status;
}
