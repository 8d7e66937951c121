/* A card without doubles: PoCL, under the layer of small_card.c. */
#include "hip/programs.h"
#include "sparse/systems.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static berth_status analyse(const berth_matrix *matrix, berth_options options,
                            berth_solver **solver) {
    options.size = sizeof options;
    options.device = "opencl";
    return berth_analyse(matrix, &options, solver, &error);
}

static berth_solver *factored(const test_system *system, berth_options options) {
    const berth_matrix matrix = lower_triplets(system);
    berth_solver *solver;
    OK(analyse(&matrix, options, &solver));
    OK(berth_factor(solver, system->values, &error));
    return solver;
}

static berth_statistics statistics(const berth_solver *solver) {
    berth_statistics result = {.size = sizeof result};
    OK(berth_read_statistics(solver, &result, &error));
    assert_int_equal(result.precision, BERTH_SINGLE);
    return result;
}

static void assert_solves(berth_solver *solver, const test_system *system, double size) {
    double *b = random_vector(system->n);
    double *x = held(system->n, sizeof *x);
    for (int32_t i = 0; i < system->n; i++) {
        x[i] = b[i] *= size;
    }
    OK(berth_solve(solver, x, x, 1, &error));
    assert_backward_error(system, b, x, 1e-14);
}

static void a_single_factor_is_refined_to_double_accuracy(void **state) {
    (void)state;
    test_system *system = random_system(600, 250, 4);
    berth_solver *solver = factored(system, (berth_options){0});
    assert_solves(solver, system, 1);
    assert_in_range(statistics(solver).refinement_steps, 1, 4);
    int64_t inertia[3];
    OK(berth_inertia(solver, 0, inertia, &error));
    assert_memory_equal(inertia, ((int64_t[]){250, 350, 0}), sizeof inertia);
    for (int32_t i = 0; i < system->n; i++) {
        system->values[i] *= 3;
    }
    OK(berth_refactor_diagonal(solver, system->values, &error));
    assert_solves(solver, system, 1);
    berth_solver_free(solver);
}

static void complex_values_pass_as_floats_too(void **state) {
    (void)state;
    const berth_matrix matrix = {.rows = 2,
                                 .cols = 2,
                                 .kind = BERTH_HERMITIAN,
                                 .triangle = BERTH_LOWER,
                                 .starts = (int[]){0, 2, 3},
                                 .indices = (int[]){0, 1, 1}};
    double x[] = {200, 1, 2, -1};
    berth_solver *solver;
    OK(analyse(&matrix, (berth_options){.scalar = BERTH_COMPLEX128}, &solver));
    OK(berth_factor_as(solver, BERTH_COMPLEX128, (double[]){200, 0, 0, -1, 2, 0}, &error));
    OK(berth_solve_as(solver, NULL, BERTH_COMPLEX128, x, x, 1, &error));
    assert_true(fabs(x[0] - 1) + fabs(x[1]) + fabs(x[2] - 1) + fabs(x[3]) < 1e-12);
    assert_in_range(statistics(solver).refinement_steps, 0, 2);
    berth_solver_free(solver);
}

static void values_may_lie_beyond_a_floats_range(void **state) {
    (void)state;
    for (int exponent = -100; exponent <= 100; exponent += 200) {
        test_system *system = random_system(12, 5, 2);
        for (int32_t k = 0; k < system->entries; k++) {
            system->values[k] *= pow(10, exponent);
        }
        berth_solver *solver = factored(system, (berth_options){.pivoting = BERTH_PIVOTING_NEVER});
        assert_solves(solver, system, 1e-60);
        assert_solves(solver, system, 1e60);
        berth_solver_free(solver);
    }
}

static void each_member_and_vector_has_its_own_answer(void **state) {
    (void)state;
    enum { BATCH = 3, COUNT = 3, N = 12 };
    const test_system *system = random_system(N, 5, 2);
    test_system members[BATCH];
    double *values = held((int64_t)BATCH * system->entries, sizeof *values);
    for (int64_t m = 0; m < BATCH; m++) {
        members[m] = *system;
        members[m].values = values + m * system->entries;
        for (int32_t k = 0; k < system->entries; k++) {
            members[m].values[k] = system->values[k] * pow(-50, (double)m);
        }
    }
    berth_solver *solver =
        factored(members, (berth_options){.batch = BATCH, .right_hand_sides = 2});
    const double *b = random_vector((int64_t)BATCH * COUNT * N);
    double *x = held((int64_t)BATCH * COUNT * N, sizeof *x);
    OK(berth_solve(solver, b, x, COUNT, &error));
    for (int64_t v = 0; v < (int64_t)BATCH * COUNT; v++) {
        assert_backward_error(&members[v / COUNT], b + v * N, x + v * N, 1e-14);
    }
    values[system->entries] = NAN;
    assert_int_equal(berth_factor(solver, values, &error), BERTH_NOT_FINITE);
    assert_contains(error.message, "member 1: ");
    berth_solver_free(solver);
}

static void regularisation_reaches_the_card(void **state) {
    (void)state;
    berth_solver *solver = factored(small_system(2, 2, (double[]){1, 0, 0.01}),
                                    (berth_options){.static_regularisation = 1,
                                                    .dynamic_threshold = 1.5,
                                                    .dynamic_regularisation = 8,
                                                    .refinement_steps = -1});
    double x[] = {1, 1};
    OK(berth_solve(solver, x, x, 1, &error));
    assert_memory_equal(x, ((double[]){0.5, 0.125}), sizeof x);
    assert_int_equal(statistics(solver).regularised_pivots, 1);
    assert_int_equal(berth_factor(solver, (double[]){1e60, 1}, &error), BERTH_NOT_FINITE);
    assert_contains(error.message, "only single precision");
    berth_solver_free(solver);
}

static void pivoting_and_lu_work_from_the_host(void **state) {
    (void)state;
    const test_system *saddle = small_system(3, 2, (double[]){0, 1, 0, 0.3, 0, 2});
    berth_solver *solver = factored(saddle, (berth_options){0});
    assert_solves(solver, saddle, 1);
    berth_solver_free(solver);

    const berth_matrix general = {.rows = 2,
                                  .cols = 2,
                                  .starts = (int32_t[]){0, 2, 4},
                                  .indices = (int32_t[]){0, 1, 0, 1},
                                  .values = (double[]){0.1, 3, 7, 1}};
    double x[] = {14.1, 5};
    OK(analyse(&general, (berth_options){0}, &solver));
    OK(berth_factor(solver, general.values, &error));
    OK(berth_solve(solver, x, x, 1, &error));
    assert_true(fabs(x[0] - 1) < 1e-13 && fabs(x[1] - 2) < 1e-13);
    berth_solver_free(solver);
}

static void what_needs_doubles_on_the_card_is_refused(void **state) {
    (void)state;
    const test_system *system = random_system(12, 12, 2);
    const berth_matrix matrix = lower_triplets(system);
    berth_solver *solver;
    berth_status status = analyse(&matrix, (berth_options){.method = BERTH_METHOD_CG}, &solver);
    assert_int_equal(status ? status : berth_factor(solver, system->values, &error),
                     BERTH_NO_DEVICE);
    assert_contains(error.message, "no double precision");
    berth_solver_free(solver);

    brt_gpu *gpu = opened(BRT_OPENCL, -1);
    void *b;
    OK(brt_gpu_allocate(gpu, system->n * (int64_t)sizeof(double), &b, &error));
    solver = factored(system, (berth_options){.stream = brt_gpu_stream(gpu)});
    assert_int_equal(berth_solve(solver, b, b, 1, &error), BERTH_BAD_OPTION);
    assert_contains(error.message, "must be on the host");
    berth_solver_free(solver);
    brt_gpu_release(gpu, b);
    brt_gpu_close(gpu);
}

int main(void) {
    setenv("OPENCL_LAYERS", SMALL_CARD_LAYER, 0);
    setenv("SMALL_CARD", "single", 1);
    /* No other test shares these programs, and optimising them takes PoCL most of a minute. */
    setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable", 1);
    const struct CMUnitTest tests[] = {
        TEST(a_single_factor_is_refined_to_double_accuracy),
        TEST(complex_values_pass_as_floats_too),
        TEST(values_may_lie_beyond_a_floats_range),
        TEST(each_member_and_vector_has_its_own_answer),
        TEST(regularisation_reaches_the_card),
        TEST(pivoting_and_lu_work_from_the_host),
        TEST(what_needs_doubles_on_the_card_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
