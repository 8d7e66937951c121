#include "toolbox/suite.h"

#include "sparse/matrix/market.h"

#include <math.h>
#include <stdio.h>

#define EACH_METHOD(method) \
    for (berth_method method = BERTH_METHOD_CG; (method) <= BERTH_METHOD_GMRES; (method)++)

static berth_matrix symmetric(const test_system *system) {
    berth_matrix matrix = lower_triplets(system);
    matrix.values = system->values;
    return matrix;
}

static int check_solver(berth_solver *solver, const triplets *a, bool transpose) {
    const double *b = random_vector(a->n);
    double *x = random_vector(a->n);
    OK(berth_solve_with(solver, WITH(.transpose = transpose), b, x, 1, &error));
    const double residual = relative_residual(transpose ? transposed(a) : a, b, x);
    assert_at_most(residual, 1e-8);
    assert_at_most(fabs(statistics(solver).residual - residual), 1e-12);
    return statistics(solver).iterations;
}

/* Returns the iterations. */
int check_convergence(const triplets *a, const berth_options *options, bool transpose) {
    berth_solver *solver = factored(general(a), options);
    const int iterations = check_solver(solver, a, transpose);
    berth_solver_free(solver);
    return iterations;
}

static void the_defaults_solve_a_grid(void **state) {
    (void)state;
    assert_in_range(check_convergence(grid(60, 0), OPTIONS(.method = BERTH_METHOD_CG), false), 40,
                    75);
    for (int transpose = 0; transpose < 2; transpose++) {
        assert_in_range(
            check_convergence(grid(60, 2), OPTIONS(.method = BERTH_METHOD_GMRES), transpose), 10,
            70);
    }
}

static void minres_solves_a_real_kkt_system(void **state) {
    (void)state;
    berth_matrix matrix;
    OK(brt_read_matrix(corpus_path("data/matrices/qp-aug3dc.mtx.gz"), 1, &matrix, NULL, &error));
    const triplets *a = corpus_matrix("qp-aug3dc");
    berth_solver *solver = factored(matrix, OPTIONS(.method = BERTH_METHOD_MINRES));
    assert_in_range(check_solver(solver, a, false), 1, 1000);
    berth_solver_free(solver);
    brt_matrix_free(&matrix);
}

static void each_method_takes_each_preconditioner(void **state) {
    (void)state;
    triplets *a = grid(12, 0);
    for (int32_t k = 0; k < a->entries; k++) {
        a->values[k] *= (1 + a->rows[k] % 4) * (1 + a->columns[k] % 4);
    }
    berth_solver *factor = factored(general(a), OPTIONS(.method = BERTH_METHOD_LDL));
    EACH_METHOD(method) {
        int counts[BERTH_PRECONDITION_FACTOR + 1];
        for (berth_preconditioner p = BERTH_PRECONDITION_NONE; p <= BERTH_PRECONDITION_FACTOR;
             p++) {
            counts[p] =
                check_convergence(a,
                                  OPTIONS(.method = method, .preconditioner = p,
                                          .factor = p == BERTH_PRECONDITION_FACTOR ? factor : NULL),
                                  false);
        }
        assert_true(counts[BERTH_PRECONDITION_JACOBI] < counts[BERTH_PRECONDITION_NONE]);
        assert_true(2 * counts[BERTH_PRECONDITION_ILU0] < counts[BERTH_PRECONDITION_JACOBI]);
        assert_true(2 * counts[BERTH_PRECONDITION_IC0] < counts[BERTH_PRECONDITION_JACOBI]);
        assert_int_equal(counts[BERTH_PRECONDITION_FACTOR], 1);
    }
    berth_solver_free(factor);
}

static void minres_and_gmres_solve_indefinite_systems(void **state) {
    (void)state;
    const triplets *a = both_sides(random_system(300, 120, 3));
    for (berth_preconditioner p = BERTH_PRECONDITION_AUTO; p <= BERTH_PRECONDITION_ILU0; p++) {
        check_convergence(a, OPTIONS(.method = BERTH_METHOD_MINRES, .preconditioner = p), false);
    }
    check_convergence(a, OPTIONS(.method = BERTH_METHOD_GMRES, .restart = 5), false);
}

/* The factor is on this device and then on the CPU, and is never made again. */
static void an_earlier_factor_spares_a_refactorisation(void **state) {
    (void)state;
    const char *devices[] = {suite_device, "cpu"};
    for (int i = 0; i < 2; i++) {
        test_system *system = random_system(400, 150, 4);
        const berth_options options = {.size = sizeof options, .device = devices[i]};
        berth_solver *factor = factored(symmetric(system), &options);
        berth_solver *solver =
            factored(symmetric(system), OPTIONS(.method = BERTH_METHOD_GMRES, .factor = factor));
        for (int32_t k = 0; k < system->n; k++) {
            system->values[k] *= 1 + 0.01 * (k % 3);
        }
        OK(berth_refactor_diagonal(solver, system->values, &error));
        assert_in_range(check_solver(solver, both_sides(system), false), 2, 6);
        assert_int_equal(statistics(solver).preconditioner, BERTH_PRECONDITION_FACTOR);
        berth_solver_free(solver);

        solver = factored(symmetric(system),
                          &(berth_options){sizeof options, "auto", .method = BERTH_METHOD_MINRES,
                                           .factor = factor});
        assert_string_equal(statistics(solver).device, statistics(factor).device);
        double *x = random_vector(system->n);
        REFUSED(berth_solve(solver, x, x, 1, &error), BERTH_NOT_CONVERGED, "gmres takes any");
        berth_solver_free(solver);
        berth_solver_free(factor);
    }
}

static void a_factor_that_will_not_do_is_refused(void **state) {
    (void)state;
    const berth_matrix small = general(grid(2, 0));
    const berth_matrix large = general(grid(3, 0));
    berth_solver *factor = NULL;
    berth_solver *solver = NULL;
    OK(berth_analyse(&small, OPTIONS(), &factor, &error));
    REFUSED(berth_analyse(&large, OPTIONS(.method = BERTH_METHOD_CG, .factor = factor), &solver,
                          &error),
            BERTH_WRONG_SIZE, "4 by 4");
    REFUSED(berth_analyse(
                &large,
                OPTIONS(.method = BERTH_METHOD_CG, .preconditioner = BERTH_PRECONDITION_FACTOR),
                &solver, &error),
            BERTH_NULL_POINTER, "factor is NULL");
    solver = factored(small, OPTIONS(.method = BERTH_METHOD_CG, .factor = factor));
    double *x = random_vector(4);
    REFUSED(berth_solve(solver, x, x, 1, &error), BERTH_OUT_OF_ORDER, "preconditioner holds no");
    berth_solver_free(solver);
    berth_solver_free(factor);
}

static void a_warm_start_goes_on_from_x(void **state) {
    (void)state;
    const triplets *a = grid(20, 0);
    const double *b = random_vector(2L * a->n);
    EACH_METHOD(method) {
        berth_solver *solver = factored(general(a), OPTIONS(.method = method, .tolerance = 1e-11));
        double *x = held(2L * a->n, sizeof *x);
        OK(berth_solve(solver, b, x, 2, &error));
        assert_at_most(relative_residual(a, b + a->n, x + a->n), 1e-11);
        const int cold = statistics(solver).iterations;
        OK(berth_solve_with(solver, WITH(.warm_start = 1), b, x, 2, &error));
        assert_int_equal(statistics(solver).iterations, 0);
        OK(berth_solve_with(solver, WITH(.tolerance = 1e-8), b, x, 2, &error));
        assert_true(relative_residual(a, b, x) > 1e-11);
        OK(berth_solve_with(solver, WITH(.warm_start = 1), b, x, 2, &error));
        assert_in_range(statistics(solver).iterations, 1, cold / 2);
        assert_at_most(relative_residual(a, b, x), 1e-11);
        x[7] = NAN;
        REFUSED(berth_solve_with(solver, WITH(.warm_start = 1), b, x, 2, &error), BERTH_NOT_FINITE,
                "row 7 of first guess 0");
        berth_solver_free(solver);
    }
}

static void the_limit_leaves_the_residual_reached(void **state) {
    (void)state;
    const triplets *a = grid(20, 0);
    const double *b = random_vector(a->n);
    double *x = held(a->n, sizeof *x);
    EACH_METHOD(method) {
        berth_solver *solver =
            factored(general(a), OPTIONS(.method = method, .iteration_limit = 4));
        REFUSED(berth_solve(solver, b, x, 1, &error), BERTH_NOT_CONVERGED, "after 4 iterations");
        char words[64];
        snprintf(words, sizeof words, "residual is %.2e", relative_residual(a, b, x));
        assert_contains(error.message, words);
        berth_solver_free(solver);
    }
}

static void hopeless_systems_end_early(void **state) {
    (void)state;
    const triplets *singular = from_dense(2, (double[]){1, 1, 1, 1});
    const triplets *a = grid(6, 0);
    double *x = held(a->n, sizeof *x);
    EACH_METHOD(method) {
        berth_solver *solver = factored(general(singular), OPTIONS(.method = method));
        REFUSED(berth_solve(solver, (double[]){1, 2}, x, 1, &error), BERTH_NOT_CONVERGED,
                "singular");
        assert_in_range(statistics(solver).iterations, 0, 100);
        berth_solver_free(solver);
        solver = factored(general(a), OPTIONS(.method = method, .tolerance = 1e-30));
        REFUSED(berth_solve(solver, random_vector(a->n), x, 1, &error), BERTH_NOT_CONVERGED,
                "stopped falling");
        assert_at_most(statistics(solver).residual, 1e-14);
        berth_solver_free(solver);
    }
}

static void cg_takes_either_sign_but_not_both(void **state) {
    (void)state;
    triplets *a = grid(8, 0);
    for (int32_t k = 0; k < a->entries; k++) {
        a->values[k] *= -1;
    }
    check_convergence(a, OPTIONS(.method = BERTH_METHOD_CG), false);
    berth_solver *solver =
        factored(symmetric(random_system(50, 20, 3)), OPTIONS(.method = BERTH_METHOD_CG));
    double *x = random_vector(50);
    REFUSED(berth_solve(solver, x, x, 1, &error), BERTH_NOT_CONVERGED, "minres");
    berth_solver_free(solver);
}

static void only_the_default_preconditioner_gives_way(void **state) {
    (void)state;
    const triplets *a = from_dense(3, (double[]){0, 1, 0, 2, 0, 1, 0, 1, 3});
    berth_solver *solver = factored(general(a), OPTIONS(.method = BERTH_METHOD_GMRES));
    assert_int_equal(statistics(solver).preconditioner, BERTH_PRECONDITION_JACOBI);
    check_solver(solver, a, false);
    OK(berth_refactor_diagonal(solver, (double[]){4, 4, 4}, &error));
    assert_int_equal(statistics(solver).preconditioner, BERTH_PRECONDITION_ILU0);
    berth_solver_free(solver);

    const berth_matrix matrix = general(a);
    OK(berth_analyse(
        &matrix, OPTIONS(.method = BERTH_METHOD_GMRES, .preconditioner = BERTH_PRECONDITION_ILU0),
        &solver, &error));
    REFUSED(berth_factor(solver, a->values, &error), BERTH_FAILED_PIVOT, "row 0");
    berth_solver_free(solver);
}

static void any_scale_of_b_will_do(void **state) {
    (void)state;
    const triplets *a = grid(5, 0);
    const double scales[] = {0, 1e-290, 1e290};
    EACH_METHOD(method) {
        berth_solver *solver = factored(general(a), OPTIONS(.method = method));
        for (int i = 0; i < 3; i++) {
            double *b = random_vector(a->n);
            double *x = random_vector(a->n);
            for (int32_t k = 0; k < a->n; k++) {
                b[k] *= scales[i];
            }
            OK(berth_solve_with(solver, WITH(.warm_start = i == 0), b, x, 1, &error));
            assert_at_most(i ? relative_residual(a, b, x) : largest_difference(a->n, x, NULL),
                           i ? 1e-8 : 0);
        }
        berth_solver_free(solver);
    }
}

static int cancel_second_report(const char *phase, double done, void *reports) {
    assert_string_equal(phase, "solve");
    assert_true(done >= 0 && done <= 1);
    return ++*(int *)reports == 2;
}

static void progress_can_cancel(void **state) {
    (void)state;
    const triplets *a = grid(10, 0);
    EACH_METHOD(method) {
        int reports = 0;
        berth_solver *solver =
            factored(general(a), OPTIONS(.method = method, .progress = cancel_second_report,
                                         .progress_context = &reports));
        double *x = random_vector(a->n);
        REFUSED(berth_solve(solver, x, x, 1, &error), BERTH_CANCELLED, "solve");
        check_solver(solver, a, false);
        berth_solver_free(solver);
    }
}

int run_krylov_tests(void) {
    const struct CMUnitTest krylov[] = {
        TEST(the_defaults_solve_a_grid),
        TEST(minres_solves_a_real_kkt_system),
        TEST(each_method_takes_each_preconditioner),
        TEST(minres_and_gmres_solve_indefinite_systems),
        TEST(an_earlier_factor_spares_a_refactorisation),
        TEST(a_factor_that_will_not_do_is_refused),
        TEST(a_warm_start_goes_on_from_x),
        TEST(the_limit_leaves_the_residual_reached),
        TEST(hopeless_systems_end_early),
        TEST(cg_takes_either_sign_but_not_both),
        TEST(only_the_default_preconditioner_gives_way),
        TEST(any_scale_of_b_will_do),
        TEST(progress_can_cancel),
    };
    return cmocka_run_group_tests(krylov, NULL, NULL);
}
