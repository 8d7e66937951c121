/* Every kernel, on programs that a simulator has time for. */
#include "conic/suite.h"

#include <math.h>

/* Stops at `max_iters` on the suite's device and on the CPU, which must agree. */
static berth_conic_info compare_with_cpu(const test_program *program,
                                         berth_conic_settings settings) {
    berth_conic_solution estimates[2];
    berth_conic_info info = {.size = sizeof info};
    settings.eps_abs = settings.eps_rel = 1e-14;
    for (int run = 0; run < 2; run++) {
        settings.device = run ? suite_device : "cpu";
        berth_conic *solver = started(program, &settings);
        estimates[run] = solution_for(program);
        REFUSED(berth_conic_solve(solver, &estimates[run], &info, 0, &error), BERTH_NOT_CONVERGED,
                "max_iters");
        berth_conic_free(solver);
    }
    for (int i = 0; i < program->data.m; i++) {
        assert_at_most(fabs(estimates[0].y[i] - estimates[1].y[i]), 1e-6);
        assert_at_most(fabs(estimates[0].s[i] - estimates[1].s[i]), 1e-6);
    }
    return info;
}

static void every_cone_is_accelerated(void **state) {
    (void)state;
    berth_conic_settings settings = usual_settings();
    settings.max_iters = 5;
    settings.acceleration_lookback = 2;
    settings.acceleration_interval = 1;
    const berth_conic_info info = compare_with_cpu(mixed_program(), settings);
    assert_true(info.accepted_accel_steps + info.rejected_accel_steps > 0);
}

static void the_metric_changes(void **state) {
    (void)state;
    berth_conic_settings settings = usual_settings();
    settings.max_iters = 52;
    settings.acceleration_lookback = 0;
    settings.scale = 1e-4;
    const test_program *program = planted_program(&(berth_conic_cone){.l = 2, SIZES(q, 3, 65)}, 2);
    assert_int_equal(compare_with_cpu(program, settings).scale_updates, 1);
}

static void large_cones_are_shared_among_teams(void **state) {
    (void)state;
    const berth_conic_cone cone =
        with_box((berth_conic_cone){SIZES(q, 2100), SIZES(s, 9, 33)}, 8200);
    check_projection(&cone, random_vector(empty_program(&cone, 1)->data.m));
}

int run_small_group(void) {
    const struct CMUnitTest tests[] = {TEST(every_cone_is_accelerated), TEST(the_metric_changes),
                                       TEST(large_cones_are_shared_among_teams)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
