/* Each option works with every method that it can apply to, and is refused by the others. */
#include "methods/checks.h"

#include <string.h>

static void an_option_that_would_be_ignored_is_refused(void **state) {
    (void)state;
    const berth_matrix matrix = general(grid(2, 0));
    const int8_t signs[] = {1, 1, 1, 1};
    const int32_t order[] = {3, 2, 1, 0};
    const struct {
        const berth_options *options;
        const char *words;
    } refusals[] = {
        {OPTIONS(.method = BERTH_METHOD_LU, .unit_diagonal = 1), "unit_diagonal"},
        {OPTIONS(.method = BERTH_METHOD_LDL, .triangle = BERTH_LOWER), "triangle"},
        {OPTIONS(.method = BERTH_METHOD_CG, .signs = signs), "signs"},
        {OPTIONS(.method = BERTH_METHOD_MINRES, .static_regularisation = 1), "regularisation"},
        {OPTIONS(.method = BERTH_METHOD_ILU0, .permutation = order), "a given ordering"},
        {OPTIONS(.method = BERTH_METHOD_GMRES, .ordering_file = "absent"), "a given ordering"},
        {OPTIONS(.method = BERTH_METHOD_IC0, .ordering = BERTH_ORDER_DISSECTION), "ordering"},
        {OPTIONS(.method = BERTH_METHOD_ILU0, .pivoting = BERTH_PIVOTING_ALWAYS), "pivoting"},
        {OPTIONS(.method = BERTH_METHOD_LU, .refuse_tiny_pivots = 1), "refuse_tiny_pivots"}};
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++) {
        berth_solver *solver = NULL;
        REFUSED(berth_analyse(&matrix, refusals[i].options, &solver, &error), BERTH_BAD_OPTION,
                refusals[i].words);
    }
}

static void alpha_scales_the_answer_of_every_method(void **state) {
    (void)state;
    const triplets *a = grid(5, 0);
    const double *b = random_vector(a->n);
    for (berth_method method = BERTH_METHOD_LDL; method <= BERTH_METHOD_IC0; method++) {
        const bool is_triangular = method == BERTH_METHOD_TRIANGULAR;
        berth_solver *solver = factored(general(is_triangular ? side_of(a, BERTH_LOWER) : a),
                                        OPTIONS(.method = method));
        double *x = held(a->n, sizeof *x);
        double *scaled = held(a->n, sizeof *scaled);
        OK(berth_solve(solver, b, x, 1, &error));
        OK(berth_solve_with(solver, WITH(.alpha = &(double){-4}), b, scaled, 1, &error));
        for (int32_t i = 0; i < a->n; i++) {
            x[i] *= -4;
        }
        assert_at_most(largest_difference(a->n, x, scaled), 1e-12);
        berth_solver_free(solver);
    }
}

static void a_pivoted_factor_takes_blocks_and_single_precision(void **state) {
    (void)state;
    const triplets *a = with_rows_shuffled(grid(9, 3));
    berth_solver *solver =
        factored(general(a), OPTIONS(.right_hand_sides = 2, .precision = BERTH_SINGLE));
    assert_solves(solver, a, false);
    assert_solves(solver, a, true);
    assert_true(statistics(solver).pivoted);
    assert_int_equal(statistics(solver).precision, BERTH_SINGLE);
    berth_solver_free(solver);
}

static int cancel_in(const char *phase, double done, void *wanted) {
    (void)done;
    return strcmp(phase, wanted) == 0;
}

static void the_matching_can_be_cancelled(void **state) {
    (void)state;
    const berth_matrix matrix = general(with_rows_shuffled(grid(60, 3)));
    berth_solver *solver = NULL;
    REFUSED(berth_analyse(&matrix, OPTIONS(.progress = cancel_in, .progress_context = "pivoting"),
                          &solver, &error),
            BERTH_CANCELLED, "pivoting");
}

int run_option_tests(void) {
    const struct CMUnitTest tests[] = {TEST(an_option_that_would_be_ignored_is_refused),
                                       TEST(alpha_scales_the_answer_of_every_method),
                                       TEST(a_pivoted_factor_takes_blocks_and_single_precision),
                                       TEST(the_matching_can_be_cancelled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
