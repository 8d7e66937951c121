#include "methods/checks.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>

static void check_lu(const triplets *a, const berth_options *options) {
    berth_solver *solver = factored(general(a), options);
    assert_solves(solver, a, false);
    assert_solves(solver, a, true);
    berth_solver_free(solver);
}

static void shuffled_rows_cost_neither_accuracy_nor_fill(void **state) {
    (void)state;
    const triplets *a = grid(sized(150, 40), 2);
    const triplets *shuffled = with_rows_shuffled(a);
    berth_solver *plain = factored(general(a), OPTIONS());
    berth_solver *solver = factored(general(shuffled), OPTIONS());
    assert_solves(solver, shuffled, false);
    assert_solves(solver, shuffled, true);
    assert_int_equal(statistics(solver).factor_entries, statistics(plain).factor_entries);
    berth_solver_free(plain);
    berth_solver_free(solver);
}

/* Refinement would hide a factor that is slightly wrong. Dense ones have every width of panel. */
static void the_factor_alone_is_accurate(void **state) {
    static const char *const kernels[] = {"", "portable"};
    for (int32_t n = 1; n < sized(450, 250); n += 1 + n / 3) {
        const triplets *a = n % 3 ? ragged(n, n / 4 + 1, false) : grid(n / 6 + 1, 3);
        setenv("BERTH_CPU_KERNELS", kernels[n % 2], 1);
        berth_solver *solver =
            factored(general(a), OPTIONS(.method = BERTH_METHOD_LU,
                                         .pivoting = BERTH_PIVOTING_NEVER, .refinement_steps = -1));
        unsetenv("BERTH_CPU_KERNELS");
        for (int transpose = 0; transpose < 2; transpose++) {
            const double *b = random_vector(a->n);
            double *x = held(a->n, sizeof *x);
            OK(berth_solve_with(solver, WITH(.transpose = transpose), b, x, 1, &error));
            assert_at_most(backward_error(transpose ? transposed(a) : a, b, x), 1e-14);
        }
        berth_solver_free(solver);
        release_all(state);
    }
}

static int64_t nullity(const triplets *a) {
    double *values = held(a->n, sizeof *values);
    assert_int_equal(LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'N', a->n, a->n, as_dense(a, a->n), a->n,
                                    values, NULL, 1, NULL, 1),
                     0);
    int64_t count = 0;
    for (int32_t i = 0; i < a->n; i++) {
        count += values[i] <= 1e-14 * values[0];
    }
    return count;
}

/* The sparsest are singular, and then only a right-hand side in their range has a solution. */
static void random_matrices_are_solved_or_called_singular(void **state) {
    for (int round = 0; round < sized(240, 12); round++) {
        release_all(state);
        random_vector(round);
        const triplets *a = random_square(3 + round * 7 % 150, 2 + round / 6 % 4 * 2, round % 3,
                                          round / 3 % 2, false);
        berth_solver *solver = factored(general(a), OPTIONS(.method = BERTH_METHOD_LU));
        assert_solves(solver, a, round % 2);
        double *x = random_vector(a->n);
        assert_int_equal(berth_solve(solver, x, x, 1, &error),
                         nullity(a) ? BERTH_SINGULAR : BERTH_OK);
        berth_solver_free(solver);
    }
}

static void real_indefinite_matrices_are_solved_too(void **state) {
    (void)state;
    check_lu(corpus_matrix("indef-hangglider2"), OPTIONS(.method = BERTH_METHOD_LU));
    check_lu(with_rows_shuffled(corpus_matrix("opf-activsg200")), OPTIONS());
}

static void a_refactorisation_keeps_its_pivots_until_they_fail(void **state) {
    (void)state;
    triplets *a = grid(12, 1);
    berth_solver *solver = factored(general(a), OPTIONS());
    for (int32_t k = 0; k < a->entries; k++) {
        a->values[k] *= 1 + k % 7 / 70.0;
    }
    fail_allocation(0);
    OK(berth_factor(solver, a->values, &error));
    assert_solves(solver, a, false);
    assert_solves(solver, a, true);
    assert_int_equal(tally_allocations().calls, 0);
    berth_set_allocator(NULL);

    for (int round = 0; round < 2; round++) {
        double *diagonal = held(a->n, sizeof *diagonal);
        for (int32_t k = 0; k < a->entries; k++) {
            if (a->rows[k] == a->columns[k]) {
                a->values[k] = diagonal[a->rows[k]] = round ? 0 : 1e-11;
            }
        }
        OK(berth_refactor_diagonal(solver, diagonal, &error));
        assert_solves(solver, a, false);
    }
    berth_solver_free(solver);
}

/* Every choice of rows is as good, and the first leaves many zero pivots. */
static void gmres_mends_static_pivots_that_refinement_cannot(void **state) {
    (void)state;
    const triplets *a = random_square(120, 8, 1, UNIT_VALUES, false);
    assert_int_equal(nullity(a), 0);
    berth_solver *solver = factored(general(a), OPTIONS(.pivoting = BERTH_PIVOTING_NEVER));
    assert_true(statistics(solver).perturbed_pivots > 0);
    assert_solves(solver, a, false);
    berth_solver_free(solver);
}

static void a_saved_ordering_serves_again(void **state) {
    (void)state;
    const triplets *a = with_rows_shuffled(grid(9, 1));
    const char *path = scratch_path("lu.order");
    berth_solver *first = factored(general(a), OPTIONS());
    OK(berth_save_ordering(first, path, &error));
    berth_solver *second = factored(general(a), OPTIONS(.ordering_file = path));
    assert_int_equal(statistics(second).factor_entries, statistics(first).factor_entries);
    assert_solves(second, a, false);
    berth_solver_free(first);
    berth_solver_free(second);
}

static void mistakes_are_named_and_survived(void **state) {
    (void)state;
    const triplets *a = from_dense(2, (double[]){0, 1, 2, 3});
    berth_matrix matrix = general(a);
    berth_solver *solver;
    double x[2];
    int32_t order[2];
    int64_t inertia[3];
    matrix.values = NULL;
    OK(berth_analyse(&matrix, OPTIONS(.method = BERTH_METHOD_LU), &solver, &error));
    REFUSED(berth_read_permutation(solver, order, &error), BERTH_OUT_OF_ORDER,
            "depends on the values");
    REFUSED(berth_factor(solver, (double[]){1, NAN, 3}, &error), BERTH_NOT_FINITE,
            "row 1, column 0");
    REFUSED(berth_solve(solver, x, x, 1, &error), BERTH_OUT_OF_ORDER, "berth_factor");
    OK(berth_factor(solver, a->values, &error));
    REFUSED(berth_solve(solver, (double[]){1, INFINITY}, x, 1, &error), BERTH_NOT_FINITE,
            "row 1 of right-hand side 0");
    REFUSED(berth_inertia(solver, 0, inertia, &error), BERTH_UNSUPPORTED, "ldl");
    REFUSED(berth_refactor_diagonal(solver, (double[]){1, 1}, &error), BERTH_UNSUPPORTED, "row 0");
    OK(berth_factor(solver, a->values, &error));
    assert_solves(solver, a, false);
    berth_solver_free(solver);
}

int run_lu_tests(void) {
    const struct CMUnitTest lu[] = {
        TEST(shuffled_rows_cost_neither_accuracy_nor_fill),
        TEST(the_factor_alone_is_accurate),
        TEST(random_matrices_are_solved_or_called_singular),
        TEST(real_indefinite_matrices_are_solved_too),
        TEST(a_refactorisation_keeps_its_pivots_until_they_fail),
        TEST(gmres_mends_static_pivots_that_refinement_cannot),
        TEST(a_saved_ordering_serves_again),
        TEST(mistakes_are_named_and_survived),
    };
    return cmocka_run_group_tests(lu, NULL, NULL);
}
