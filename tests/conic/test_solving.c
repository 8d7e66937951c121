/* Solutions, certificates, limits, and what a solver keeps between solves. */
#include "conic/solver.h"

#include "conic/suite.h"

#include <math.h>
#include <string.h>

static berth_conic_info assert_solves(const test_program *program, berth_conic_settings settings,
                                      double eps) {
    settings.eps_abs = settings.eps_rel = eps;
    berth_conic_solution solution;
    const berth_conic_info info = solved(program, &settings, &solution);
    assert_int_equal(info.status_val, BERTH_CONIC_SOLVED);
    assert_solution(program, &solution, eps);
    assert_at_most(fabs(info.pobj - program->optimum), 100 * eps * (1 + fabs(program->optimum)));
    return info;
}

static void each_cone_alone_reaches_a_tight_tolerance(void **state) {
    (void)state;
    const berth_conic_cone cones[] = {{.z = 10},
                                      {.l = 80},
                                      with_box((berth_conic_cone){0}, 60),
                                      {SIZES(q, 3, 3, 7, 2500)},
                                      {SIZES(s, 2, 5, 12)},
                                      {SIZES(s, 3, 66)},
                                      {.ep = 15},
                                      {.ed = 15},
                                      {POWERS(0.1, 0.5, 0.9, -0.2, -0.5, -0.7)},
                                      {0}};
    for (size_t i = 0; i < sizeof cones / sizeof *cones; i++) {
        assert_solves(planted_program(&cones[i], 20), usual_settings(), 1e-9);
    }
}

static void every_setting_leads_to_the_solution(void **state) {
    (void)state;
    const test_program *program = mixed_program();
    for (int variant = 0; variant < 9; variant++) {
        berth_conic_settings s = usual_settings();
        s.normalize = variant != 0;
        s.adaptive_scale = variant != 1;
        s.adaptive_diag_scale = variant != 2;
        s.acceleration_lookback = variant == 3 ? 0 : variant == 4 ? 1 : 10;
        s.acceleration_interval = variant == 5 ? 1 : 2;
        s.acceleration_type_1 = variant != 6;
        s.acceleration_regularization = variant == 7 ? -1e-12 : 1e-8;
        s.acceleration_relaxation = variant == 8 ? 0.5 : 1;
        s.scale = variant == 2 ? 1e-4 : 1;
        const berth_conic_info info = assert_solves(program, s, 1e-7);
        assert_int_equal(info.accepted_accel_steps > 0, variant != 3);
        assert_true(variant != 1 || info.scale_updates == 0);
        assert_true(variant != 2 || info.scale > 1e-3);
    }
}

static void acceleration_saves_iterations(void **state) {
    (void)state;
    const test_program *program = planted_program(&(berth_conic_cone){.z = 4, .l = 8}, 8);
    berth_conic_settings settings = usual_settings();
    settings.adaptive_scale = 0;
    settings.scale = 0.01;
    settings.max_iters = 100000;
    const int accelerated = assert_solves(program, settings, 1e-9).iter;
    settings.acceleration_lookback = 0;
    assert_at_most(2 * accelerated, assert_solves(program, settings, 1e-9).iter);
}

static void badly_scaled_rows_are_equilibrated(void **state) {
    (void)state;
    test_program *program = planted_program(&(berth_conic_cone){.z = 10, .l = 90}, 40);
    for (int at = 0; at < program->a.p[40]; at++) {
        program->a_values[at] *= pow(10, program->a.i[at] % 9 - 4);
    }
    for (int i = 0; i < 100; i++) {
        program->b[i] *= pow(10, i % 9 - 4);
    }
    berth_conic_settings settings = usual_settings();
    const int iterations = assert_solves(program, settings, 1e-7).iter;
    settings.normalize = 0;
    settings.eps_abs = settings.eps_rel = 1e-7;
    settings.max_iters = iterations;
    berth_conic *solver = started(program, &settings);
    berth_conic_solution solution = solution_for(program);
    REFUSED(berth_conic_solve(solver, &solution, NULL, 0, &error), BERTH_NOT_CONVERGED,
            "max_iters");
    berth_conic_free(solver);
}

static test_program *tiny_program(berth_conic_cone cone, const double *a, const double *b,
                                  double c) {
    static const int32_t rows[] = {0, 1, 2};
    test_program *program = empty_program(&cone, 1);
    int32_t *starts = held(2, sizeof *starts);
    starts[1] = program->data.m;
    program->a = (berth_conic_matrix){a, rows, starts, program->data.m, 1};
    memcpy(program->b, b, program->data.m * sizeof *b);
    program->c[0] = c;
    return program;
}

static void certificates_hold(void **state) {
    (void)state;
    const berth_conic_settings settings = usual_settings();
    const berth_conic_cone box = {.bl = (double[]){2}, .bu = (double[]){INFINITY}, .bsize = 2};
    const test_program *infeasible[] = {
        tiny_program((berth_conic_cone){.l = 2}, (double[]){1, -1}, (double[]){-1, 0}, 1),
        tiny_program((berth_conic_cone){SIZES(q, 3)}, (double[]){0, 1, 0}, (double[]){1, 0, 2}, 1),
        tiny_program((berth_conic_cone){.ep = 1}, (double[]){1, 0, 0}, (double[]){0, 1, -1}, 0)};
    const test_program *unbounded[] = {tiny_program(box, (double[]){0, -1}, (double[]){1, 0}, -3),
                                       tiny_program((berth_conic_cone){SIZES(s, 2)},
                                                    (double[]){-1, 1, -1}, (double[]){1, 5, 2}, -1),
                                       tiny_program((berth_conic_cone){POWERS(0.3)},
                                                    (double[]){-2, -2, 1}, (double[]){0, 1, 7},
                                                    -1e3)};
    for (int i = 0; i < 3; i++) {
        berth_conic_solution ray;
        assert_int_equal(solved(infeasible[i], &settings, &ray).status_val, BERTH_CONIC_INFEASIBLE);
        assert_infeasible(infeasible[i], ray.y, settings.eps_infeas);
        assert_true(isnan(ray.x[0]) && isnan(ray.s[0]));
        assert_int_equal(solved(unbounded[i], &settings, &ray).status_val, BERTH_CONIC_UNBOUNDED);
        assert_unbounded(unbounded[i], &ray, settings.eps_infeas);
        assert_true(isnan(ray.y[0]));
    }
}

static void a_wide_box_is_not_taken_for_no_bound(void **state) {
    (void)state;
    const berth_conic_cone box = {.bl = (double[]){0}, .bu = (double[]){1e9}, .bsize = 2};
    const test_program *program = tiny_program(box, (double[]){0, -1}, (double[]){1, 0}, -1);
    berth_conic_settings settings = usual_settings();
    settings.max_iters = 500;
    berth_conic *solver = started(program, &settings);
    berth_conic_solution solution = solution_for(program);
    berth_conic_info info = {.size = sizeof info};
    if (berth_conic_solve(solver, &solution, &info, 0, &error) != BERTH_NOT_CONVERGED) {
        assert_int_equal(info.status_val, BERTH_CONIC_SOLVED);
        assert_at_most(fabs(solution.x[0] - 1e9), 1e6);
    }
    berth_conic_free(solver);
}

static void a_limit_is_not_called_solved(void **state) {
    (void)state;
    const test_program *program = mixed_program();
    berth_conic_settings settings = usual_settings();
    settings.max_iters = 7;
    berth_conic *solver = started(program, &settings);
    berth_conic_solution solution = solution_for(program);
    berth_conic_info info = {.size = sizeof info};
    REFUSED(berth_conic_solve(solver, &solution, &info, 0, &error), BERTH_NOT_CONVERGED,
            "max_iters");
    assert_int_equal(info.iter, 7);
    assert_int_equal(info.status_val, BERTH_CONIC_UNCONVERGED);
    assert_string_equal(info.status, "stopped (inaccurate - reached max_iters)");

    settings.max_iters = 5000;
    settings.time_limit_secs = 1e-9;
    OK(berth_conic_update_settings(solver, &settings, &error));
    REFUSED(berth_conic_solve(solver, &solution, &info, 0, &error), BERTH_NOT_CONVERGED,
            "time_limit");
    assert_contains(info.status, "reached time_limit_secs");
    berth_conic_free(solver);
}

static void updates_and_warm_starts_keep_the_factor(void **state) {
    (void)state;
    test_program *program = mixed_program();
    berth_conic_settings settings = usual_settings();
    settings.eps_abs = settings.eps_rel = 1e-8;
    berth_conic *solver = started(program, &settings);
    berth_conic_solution solution = solution_for(program);
    berth_conic_info info = {.size = sizeof info};
    OK(berth_conic_solve(solver, &solution, &info, 0, &error));
    assert_true(info.iter > 25);
    settings.eps_abs = settings.eps_rel = 1e-6;
    OK(berth_conic_update_settings(solver, &settings, &error));
    OK(berth_conic_solve(solver, &solution, &info, 1, &error));
    assert_int_equal(info.iter, 1);

    for (int j = 0; j < program->data.n; j++) {
        program->c[j] = 50 * program->c[j] + 1;
    }
    OK(berth_conic_update(solver, NULL, program->c, &error));
    OK(berth_conic_solve(solver, &solution, &info, 1, &error));
    assert_solution(program, &solution, 1e-6);
    for (int i = 0; i < program->data.m; i++) {
        program->b[i] *= 3;
    }
    OK(berth_conic_update(solver, program->b, NULL, &error));
    solution.x[0] = solution.y[1] = solution.s[20] = NAN;
    OK(berth_conic_solve(solver, &solution, &info, 1, &error));
    assert_solution(program, &solution, 1e-6);
    berth_conic_free(solver);
}

static test_program *large_program(void) {
    static const int32_t sizes[] = {3000, 3, 3, 4};
    const berth_conic_cone cone = with_box(
        (berth_conic_cone){
            .z = 500, .l = 4000, .q = sizes, .qsize = 3, .s = sizes + 1, .ssize = 3, .ep = 1100},
        9000);
    return planted_program(&cone, 6000);
}

static void bits_repeat_at_any_thread_count(void **state) {
    (void)state;
    const test_program *program = large_program();
    berth_conic_solution answers[2];
    for (int run = 0; run < 2; run++) {
        berth_conic_settings settings = usual_settings();
        settings.threads = run ? 3 : 1;
        assert_true(solved(program, &settings, &answers[run]).scale_updates > 0);
    }
    assert_solution(program, &answers[0], 1e-4);
    assert_memory_equal(answers[0].x, answers[1].x, program->data.n * sizeof(double));
    assert_memory_equal(answers[0].y, answers[1].y, program->data.m * sizeof(double));
}

/* The limit counts the iteration's vectors too: each step of the lookback takes 16 bytes an item.
 */
static void the_memory_limit_holds(void **state) {
    (void)state;
    if (on_cpu()) {
        skip();
    }
    const test_program *program = large_program();
    berth_conic_settings settings = usual_settings();
    settings.acceleration_lookback = 100;
    settings.memory_limit = 1600L * (program->data.n + program->data.m);
    berth_conic *solver;
    REFUSED(berth_conic_init(&program->data, &program->cone, &settings, &solver, &error),
            BERTH_OUT_OF_MEMORY, "");
    settings.acceleration_lookback = 0;
    berth_conic_free(started(program, &settings));
}

/* P has the fill of a grid in three dimensions. */
static test_program *grid_program(int side) {
    const int n = side * side * side;
    test_program *program = planted_program(&(berth_conic_cone){.l = n}, n);
    double *values = held(4L * n, sizeof *values);
    int32_t *rows = held(4L * n, sizeof *rows);
    int32_t *starts = held(n + 1, sizeof *starts);
    for (int j = 0, count = 0; j < n; starts[++j] = count) {
        for (int step = side * side; step >= 0; step = step ? step / side : -1) {
            rows[count] = j - step;
            values[count] = step ? -1 : 7;
            count += j >= step;
        }
    }
    program->p = (berth_conic_matrix){values, rows, starts, n, n};
    return program;
}

static void a_factor_may_lie_partly_on_the_host(void **state) {
    (void)state;
    if (on_cpu()) {
        skip();
    }
    const test_program *program = grid_program(16);
    berth_conic_settings settings = usual_settings();
    berth_conic *solver = started(program, &settings);
    const berth_statistics whole = statistics(solver->linear);
    berth_conic_free(solver);
    settings.memory_limit = whole.device_bytes - 6 * whole.stored_entries;
    solver = started(program, &settings);
    assert_true(statistics(solver->linear).streamed_bytes > 0);
    berth_conic_solution solution = solution_for(program);
    OK(berth_conic_solve(solver, &solution, NULL, 0, &error));
    assert_solution(program, &solution, 1e-4);
    berth_conic_free(solver);
}

static int cancel_at_call(const char *phase, double done, void *calls_left) {
    (void)phase, (void)done;
    return --*(int *)calls_left == 0;
}

static void a_cancelled_solver_stays_usable(void **state) {
    (void)state;
    const test_program *program = mixed_program();
    int calls_left = -1;
    berth_conic_settings settings = usual_settings();
    settings.scale = 1e-4;
    settings.progress = cancel_at_call;
    settings.progress_context = &calls_left;
    /* The first change of the metric, with its factorisation, follows iteration 50. */
    for (int call = 49; call < 54; call++) {
        berth_conic *solver = started(program, &settings);
        berth_conic_solution solution = solution_for(program);
        calls_left = call;
        REFUSED(berth_conic_solve(solver, &solution, NULL, 0, &error), BERTH_CANCELLED,
                "cancelled");
        OK(berth_conic_solve(solver, &solution, NULL, 0, &error));
        assert_solution(program, &solution, 1e-4);
        berth_conic_free(solver);
    }
}

int run_solving_group(void) {
    const struct CMUnitTest tests[] = {TEST(each_cone_alone_reaches_a_tight_tolerance),
                                       TEST(every_setting_leads_to_the_solution),
                                       TEST(acceleration_saves_iterations),
                                       TEST(badly_scaled_rows_are_equilibrated),
                                       TEST(certificates_hold),
                                       TEST(a_wide_box_is_not_taken_for_no_bound),
                                       TEST(a_limit_is_not_called_solved),
                                       TEST(updates_and_warm_starts_keep_the_factor),
                                       TEST(bits_repeat_at_any_thread_count),
                                       TEST(the_memory_limit_holds),
                                       TEST(a_factor_may_lie_partly_on_the_host),
                                       TEST(a_cancelled_solver_stays_usable)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
