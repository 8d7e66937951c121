/* Every kernel once, with levels both narrow and wide, and rows both short and long. */
#include "toolbox/suite.h"

static void triangles(void **state) {
    (void)state;
    check_triangles(ragged(40, 2, false), 2);
}

static void a_level_of_several_groups(void **state) {
    (void)state;
    triplets *a = new_triplets(600, 1200);
    for (int32_t i = 0; i < a->n; i++) {
        put(a, i, i, 2);
        put(a, i, i < 300 ? i : i - 300, 1);
    }
    const double *b = random_vector(a->n);
    double *x = held(a->n, sizeof *x);
    berth_solver *solver = factored(general(a), OPTIONS(.method = BERTH_METHOD_TRIANGULAR));
    OK(berth_solve(solver, b, x, 1, &error));
    assert_at_most(backward_error(a, b, x), 1e-15);
    berth_solver_free(solver);
}

static void incomplete_factors(void **state) {
    (void)state;
    check_incomplete_factor(ragged(16, 2, false), BERTH_METHOD_ILU0, 0);
    check_incomplete_factor(ragged(8, 1, true), BERTH_METHOD_IC0, 12);
}

static void krylov_methods(void **state) {
    (void)state;
    check_convergence(grid(2, 0), OPTIONS(.method = BERTH_METHOD_CG), false);
    check_convergence(grid(2, 0), OPTIONS(.method = BERTH_METHOD_MINRES), false);
    check_convergence(grid(2, 1), OPTIONS(.method = BERTH_METHOD_GMRES), true);
}

int run_small_tests(void) {
    const struct CMUnitTest small[] = {TEST(triangles), TEST(a_level_of_several_groups),
                                       TEST(incomplete_factors), TEST(krylov_methods)};
    return cmocka_run_group_tests(small, NULL, NULL);
}

int run_suite(bool only_small) {
    int failed = run_small_tests();
    if (!only_small) {
        failed += run_triangular_tests() + run_incomplete_tests() + run_krylov_tests() +
                  run_resource_tests() + run_command_tests();
    }
    return failed;
}
