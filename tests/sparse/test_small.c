/* Every call once, on systems small enough for a simulator. */
#include "sparse/suite.h"

static void the_seed_system_solves_as_it_stands(void **state) {
    (void)state;
    const int starts[] = {0, 3, 6, 7, 8, 9, 10, 11, 12, 13, 14};
    const int rows[] = {0, 3, 4, 1, 3, 7, 2, 3, 4, 5, 6, 7, 8, 9};
    const double values[] = {1.0e-6, 0.736161, 1.189207, 1.0e-6, -0.642353, -0.875448, -10.0,
                             -10.0,  -10.0,    -10.0,    -10.0,  -10.0,     -10.0,     -10.0};
    berth_matrix matrix = {.rows = 10,
                           .cols = 10,
                           .layout = BERTH_CSC,
                           .kind = BERTH_SYMMETRIC,
                           .triangle = BERTH_LOWER,
                           .starts = starts,
                           .indices = rows,
                           .values = values};
    berth_options options = suite_options();
    berth_solver *solver;
    double *b = random_vector(10);
    double x[10];
    OK(berth_analyse(&matrix, &options, &solver, &error));
    OK(berth_factor(solver, values, &error));
    OK(berth_solve(solver, b, x, 1, &error));
    assert_inertia(solver, 0, 2, 8, 0);
    assert_backward_error(seed_system(), b, x, 1e-14);
    assert_matches_lapack(seed_system(), b, x, 1e-12);
    berth_solver_free(solver);
}

static void a_new_diagonal_and_new_values_replace_the_old(void **state) {
    (void)state;
    test_system *system = grid_system(6);
    berth_solver *solver = factored(system, NULL);
    assert_solves(solver, system, 1, 1e-14);

    for (int32_t i = 0; i < system->n; i++) {
        system->values[i] *= -3;
    }
    OK(berth_refactor_diagonal(solver, system->values, &error));
    assert_solves(solver, system, 1, 1e-14);

    for (int32_t k = system->n; k < system->entries; k++) {
        system->values[k] *= 1 + k % 3;
    }
    OK(berth_factor(solver, system->values, &error));
    assert_solves(solver, system, 1, 1e-14);
    assert_inertia(solver, 0, 36, 36, 0);
    berth_solver_free(solver);
}

static void a_dense_front_solves_several_vectors_unrefined(void **state) {
    (void)state;
    test_system *system = random_system(90, 40, 30);
    berth_options options = suite_options();
    options.refinement_steps = -1;
    options.right_hand_sides = 3;
    berth_solver *solver = factored(system, &options);
    assert_solves(solver, system, 3, 1e-13);
    assert_inertia(solver, 0, 40, 50, 0);
    berth_solver_free(solver);
}

int run_small_tests(void) {
    const struct CMUnitTest small[] = {
        TEST(the_seed_system_solves_as_it_stands),
        TEST(a_new_diagonal_and_new_values_replace_the_old),
        TEST(a_dense_front_solves_several_vectors_unrefined),
    };
    return cmocka_run_group_tests(small, NULL, NULL);
}
