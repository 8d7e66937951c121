#include "conic/suite.h"

#include <math.h>
#include <string.h>

berth_conic_settings usual_settings(void) {
    berth_conic_settings settings = {.size = sizeof settings};
    OK(berth_conic_defaults(&settings, &error));
    settings.device = suite_device;
    settings.max_iters = 5000;
    return settings;
}

berth_conic_cone with_box(berth_conic_cone cone, int rows) {
    double *lower = random_vector(rows);
    double *upper = random_vector(rows);
    for (int i = 0; i < rows; i++) {
        upper[i] = i % 7 == 1 ? INFINITY : lower[i] + (i % 7 == 2 ? 0 : 1 + upper[i]);
        lower[i] = i % 5 == 3 ? -INFINITY : lower[i];
    }
    cone.bl = lower;
    cone.bu = upper;
    cone.bsize = rows + 1;
    return cone;
}

test_program *mixed_program(void) {
    static const int32_t sizes[] = {1, 3, 0, 70, 1, 4};
    static const double powers[] = {0.3, -0.6};
    const berth_conic_cone cone = {.z = 3,
                                   .l = 12,
                                   .q = sizes,
                                   .qsize = 4,
                                   .s = sizes + 4,
                                   .ssize = 2,
                                   .ep = 2,
                                   .ed = 2,
                                   .p = powers,
                                   .psize = 2};
    const berth_conic_cone whole = with_box(cone, 9);
    return planted_program(&whole, 40);
}

berth_conic *started(const test_program *program, const berth_conic_settings *settings) {
    berth_conic *solver;
    OK(berth_conic_init(&program->data, &program->cone, settings, &solver, &error));
    return solver;
}

berth_conic_info solved(const test_program *program, const berth_conic_settings *settings,
                        berth_conic_solution *solution) {
    berth_conic *solver = started(program, settings);
    berth_conic_info info = {.size = sizeof info};
    *solution = solution_for(program);
    OK(berth_conic_solve(solver, solution, &info, 0, &error));
    berth_conic_free(solver);
    info.status = info.device = info.why = NULL;
    return info;
}

/* With A = 0 and a unit metric, the first iteration splits the guess z into y - s. Only the box's t
 * has another weight. */
void check_projection(const berth_conic_cone *cone, const double *z) {
    const test_program *program = empty_program(cone, 1);
    berth_conic_settings settings = usual_settings();
    settings.normalize = settings.acceleration_lookback = 0;
    settings.scale = settings.max_iters = 1;
    settings.eps_abs = settings.eps_rel = 0;
    berth_conic *solver = started(program, &settings);
    berth_conic_solution split = solution_for(program);
    memcpy(split.y, z, program->data.m * sizeof *z);
    REFUSED(berth_conic_solve(solver, &split, NULL, 1, &error), BERTH_NOT_CONVERGED, "max_iters");
    berth_conic_free(solver);
    for (const test_cone *each = list_cones(cone); each->kind; each++) {
        double size = 1e-300;
        double product = 0;
        for (int i = each->first; i < each->first + each->rows; i++) {
            size = hypot(size, z[i]);
        }
        for (int i = each->first; i < each->first + each->rows; i++) {
            const double weight = each->kind == 'b' && i == each->first && each->rows > 1 ? 300 : 1;
            assert_at_most(fabs(split.y[i] - weight * split.s[i] - z[i]), 1e-13 * size);
            product += (split.y[i] / size) * (split.s[i] / size);
        }
        const double *at = z + each->first;
        if (!is_in_cone(cone, *each, split.s, false, 1e-12 * size) ||
            !is_in_cone(cone, *each, split.y, true, 1e-12 * size) || !(fabs(product) <= 1e-12)) {
            fail_msg("the cone %c (%g) of %d rows splits %.17g ... %.17g %.17g wrongly", each->kind,
                     each->parameter, each->rows, at[0], at[each->rows / 2], at[each->rows - 1]);
        }
    }
}

int run_suite(bool only_small) {
    const int failed = run_small_group();
    return only_small ? failed
                      : failed + run_projection_group() + run_solving_group() + run_error_group();
}
