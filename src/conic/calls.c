/* The public calls: each checks its arguments, and hands on the work. */
#include "conic/solver.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/options.h"
#include "os/clock.h"

#include <math.h>

/* These steer the choice of ordering and device. */
enum { USUAL_FACTORISATIONS = 5, USUAL_ITERATIONS = 1000 };

static const berth_conic_settings defaults = {.size = sizeof defaults,
                                              .eps_abs = 1e-4,
                                              .eps_rel = 1e-4,
                                              .eps_infeas = 1e-7,
                                              .alpha = 1.5,
                                              .max_iters = 1000000,
                                              .normalize = 1,
                                              .adaptive_scale = 1,
                                              .adaptive_diag_scale = 1,
                                              .scale = 0.1,
                                              .rho_x = 1e-6,
                                              .acceleration_lookback = 10,
                                              .acceleration_interval = 5,
                                              .acceleration_regularization = 1e-8,
                                              .acceleration_relaxation = 1,
                                              .acceleration_type_1 = 1};

berth_status berth_conic_defaults(berth_conic_settings *settings, berth_error *error) {
    return brt_export_struct(settings, &defaults, sizeof defaults, "berth_conic_settings", error);
}

static berth_status import_settings(const berth_conic_settings *given,
                                    berth_conic_settings *settings, berth_error *error) {
    const berth_status status = brt_import_struct(
        settings, sizeof *settings, given ? given : &defaults, "berth_conic_settings", error);
    return status ? status : brt_conic_check_settings(settings, error);
}

/* K is quasi-definite, so any ordering has a factor with static pivots. */
static berth_status analyse(berth_conic *solver, const brt_kkt *kkt, berth_error *error) {
    const berth_conic_settings *settings = &solver->settings;
    const berth_matrix matrix = brt_kkt_matrix(kkt, solver->shape.size);
    const berth_options options = {.size = sizeof options,
                                   .device = settings->device,
                                   .threads = settings->threads,
                                   .expected_factorisations =
                                       settings->adaptive_scale ? USUAL_FACTORISATIONS : 1,
                                   .expected_solves = USUAL_ITERATIONS,
                                   .memory_limit = settings->memory_limit,
                                   .progress = settings->progress,
                                   .progress_context = settings->progress_context,
                                   .method = BERTH_METHOD_LDL,
                                   .pivoting = BERTH_PIVOTING_NEVER,
                                   .refinement_steps = -1};
    brt_plan_extension(solver);
    return berth_private_analyse(&matrix, &options, &solver->extension, &solver->linear, error);
}

static berth_status set_up(berth_conic *solver, const berth_conic_data *data,
                           const berth_conic_cone *cone, berth_error *error) {
    const int size = data->n + data->m;
    solver->shape =
        (conic_numbers){.n = data->n,
                        .size = size,
                        .lookback = (int)brt_min(solver->settings.acceleration_lookback, size + 1)};
    solver->scaling = BRT_NEW(double, size);
    solver->given = BRT_NEW(double, size);
    solver->diagonal = BRT_NEW(double, data->n);
    solver->sizes = BRT_NEW(double, size);
    if (!solver->scaling || !solver->given || !solver->diagonal || !solver->sizes) {
        return brt_no_memory(error, "the problem's vectors");
    }
    brt_take_costs(solver, data->b, data->c);
    berth_status status = brt_tabulate_cones(solver, cone, error);
    if (!status && solver->cones.largest_order > SMALL_ORDER) {
        status = brt_start_eigensolver(solver->cones.largest_order, &solver->eigensolver, error);
    }
    brt_kkt kkt = {0};
    if (!status && !(status = brt_assemble_kkt(data, &solver->settings, &kkt, error)) &&
        !(status = analyse(solver, &kkt, error)) &&
        !(status = brt_scale_problem(solver, &kkt, error))) {
        status = berth_factor(solver->linear, kkt.values, error);
    }
    brt_kkt_free(&kkt);
    return status;
}

berth_status berth_conic_init(const berth_conic_data *data, const berth_conic_cone *cone,
                              const berth_conic_settings *given, berth_conic **result,
                              berth_error *error) {
    if (!result) {
        return brt_fail(error, BERTH_NULL_POINTER, "the place for the solver is NULL");
    }
    *result = NULL;
    const double start_ms = brt_now_ms();
    berth_conic_settings settings;
    berth_status status;
    if ((status = import_settings(given, &settings, error)) ||
        (status = brt_conic_check_data(data, error)) ||
        (status = brt_conic_check_cone(cone, data->m, error))) {
        return status;
    }
    berth_conic *solver = BRT_NEW_ZEROED(berth_conic, 1);
    if (!solver) {
        return brt_no_memory(error, "the solver");
    }
    solver->settings = settings;
    if ((status = set_up(solver, data, cone, error))) {
        berth_conic_free(solver);
        return status;
    }
    solver->settings.device = NULL;
    solver->setup_ms = brt_now_ms() - start_ms;
    *result = solver;
    return BERTH_OK;
}

void berth_conic_free(berth_conic *solver) {
    if (!solver) {
        return;
    }
    berth_solver_free(solver->linear);
    brt_free_eigensolver(solver->eigensolver);
    brt_free(solver->cones.blocks);
    brt_free(solver->cones.bounds);
    brt_free(solver->scaling);
    brt_free(solver->given);
    brt_free(solver->diagonal);
    brt_free(solver->sizes);
    brt_free(solver);
}

berth_status berth_conic_update(berth_conic *solver, const double *b, const double *c,
                                berth_error *error) {
    if (!solver) {
        return brt_fail(error, BERTH_NULL_POINTER, "the solver is NULL");
    }
    const double start_ms = brt_now_ms();
    const int n = solver->shape.n;
    berth_status status;
    if ((status = brt_conic_check_vector(b, b ? solver->shape.size - n : 0, "b", error)) ||
        (status = brt_conic_check_vector(c, c ? n : 0, "c", error))) {
        return status;
    }
    brt_take_costs(solver, b, c);
    solver->setup_ms = brt_now_ms() - start_ms;
    return BERTH_OK;
}

#define SET_UP_SETTINGS(X)         \
    X(normalize)                   \
    X(adaptive_scale)              \
    X(adaptive_diag_scale)         \
    X(scale)                       \
    X(rho_x)                       \
    X(acceleration_lookback)       \
    X(acceleration_interval)       \
    X(acceleration_regularization) \
    X(acceleration_relaxation)     \
    X(acceleration_type_1)
#define IF_CHANGED(name) settings.name != solver->settings.name ? #name:

berth_status berth_conic_update_settings(berth_conic *solver, const berth_conic_settings *given,
                                         berth_error *error) {
    if (!solver || !given) {
        return brt_fail(error, BERTH_NULL_POINTER, "the solver or its settings are NULL");
    }
    berth_conic_settings settings;
    const berth_status status = import_settings(given, &settings, error);
    if (status) {
        return status;
    }
    const char *changed = SET_UP_SETTINGS(IF_CHANGED) NULL;
    if (changed) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "%s was used to set up the solver, and cannot change", changed);
    }
    settings.device = NULL;
    settings.progress = solver->settings.progress;
    settings.progress_context = solver->settings.progress_context;
    solver->settings = settings;
    return BERTH_OK;
}

static berth_status check_guess(const double *vector, int count, const char *name,
                                berth_error *error) {
    for (int i = 0; i < count; i++) {
        if (isinf(vector[i])) {
            return brt_fail(error, BERTH_NOT_FINITE, "the warm start's %s[%d] is infinite", name,
                            i);
        }
    }
    return BERTH_OK;
}

berth_status berth_conic_solve(berth_conic *solver, berth_conic_solution *solution,
                               berth_conic_info *info, int warm_start, berth_error *error) {
    const int m = solver ? solver->shape.size - solver->shape.n : 0;
    if (!solver || !solution || !solution->x || (m > 0 && !(solution->y && solution->s))) {
        return brt_fail(error, BERTH_NULL_POINTER, "%s is NULL",
                        solver ? "the solution or one of its arrays" : "the solver");
    }
    berth_conic_info own = {0};
    berth_status status =
        info ? brt_export_struct(info, &own, sizeof own, "berth_conic_info", error) : BERTH_OK;
    if (status ||
        (warm_start && ((status = check_guess(solution->x, solver->shape.n, "x", error)) ||
                        (status = check_guess(solution->y, m, "y", error)) ||
                        (status = check_guess(solution->s, m, "s", error))))) {
        return status;
    }
    status = brt_conic_solve(solver, solution, &own, warm_start != 0, error);
    if (info && (!status || status == BERTH_NOT_CONVERGED)) {
        brt_export_struct(info, &own, sizeof own, "berth_conic_info", NULL);
    }
    return status;
}
