/* The choice of method, in the library and as the command reports it. */
#include "methods/checks.h"

#include <stdlib.h>
#include <string.h>

#define GENERAL "%%MatrixMarket matrix coordinate real general\n"

static shell_result solve(const char *matrix, const char *rhs, const char *flags) {
    return run_shell(BERTH " solve %s %s --device %s %s", scratch_file("a.mtx", matrix),
                     rhs ? scratch_file("b.txt", rhs) : "", suite_device, flags);
}

static void auto_says_what_it_chose(void **state) {
    (void)state;
    static const struct {
        const char *matrix;
        const char *method;
        const char *why;
        const char *warning;
    } cases[] = {
        {GENERAL "2 2 4\n1 1 2\n2 1 1\n1 2 1\n2 2 -3\n", "ldl", "numerically symmetric", NULL},
        {GENERAL "2 2 2\n1 1 2\n2 2 -3\n", "ldl", "numerically symmetric", NULL},
        {GENERAL "2 2 2\n2 1 1\n1 2 1\n", "ldl", "zeros on its diagonal", NULL},
        {GENERAL "2 2 2\n2 1 1\n1 2 5\n", "lu", "not symmetric", NULL},
        {GENERAL "2 2 3\n1 1 2\n2 1 1\n2 2 5\n", "triangular", "no entries above", "--symmetric"},
        {GENERAL "2 1 2\n1 1 1\n2 1 5\n", "least-squares", "more rows", NULL},
        {GENERAL "1 2 2\n1 1 1\n1 2 5\n", "least-squares", "more columns", NULL},
        {GENERAL "2 2 4\n1 1 1\n2 1 1\n1 2 1\n2 2 1\n", "ldl", "symmetric", "full rank"},
        {GENERAL "2 2 4\n1 1 1\n2 1 1\n1 2 2\n2 2 2\n", "lu", "not symmetric", "full rank"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        shell_result run = solve(cases[i].matrix, NULL, "--json");
        assert_int_equal(run.status, 0);
        json_t *report = parse_json(run.out);
        assert_string_equal(json_string_value(json_object_get(report, "method")), cases[i].method);
        assert_contains(json_string_value(json_object_get(report, "why_method")), cases[i].why);
        assert_at_most(json_number_value(json_object_get(report, "backward_error")), 1e-14);
        assert_int_equal(json_is_true(json_object_get(report, "inertia_certain")), i < 3 || i == 7);
        if (cases[i].warning) {
            assert_contains(run.err, cases[i].warning);
        } else {
            assert_string_equal(run.err, "");
        }
        json_decref(report);
    }
}

static void a_singular_system_exits_1(void **state) {
    (void)state;
    static const char *const flags[] = {"", "--method lu", "--pivoting never", "--pivoting always"};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        shell_result run = solve(GENERAL "2 2 4\n1 1 1\n2 1 1\n1 2 1\n2 2 1\n", "1\n2\n", flags[i]);
        assert_int_equal(run.status, 1);
        assert_contains(run.err, "singular");
    }
}

/* The numbers of a printed solution, after its header and these sizes. */
static double *printed(const char *text, const char *sizes, int count) {
    assert_contains(text, sizes);
    char *next = strstr(text, sizes) + strlen(sizes);
    double *x = held(count, sizeof *x);
    for (int i = 0; i < count; i++) {
        x[i] = strtod(next, &next);
    }
    return x;
}

static void a_rectangular_solution_has_its_own_length(void **state) {
    (void)state;
    const char *tall = GENERAL "2 1 2\n1 1 1\n2 1 1\n";
    const double *x = printed(solve(tall, "1\n5\n", "-o -").out, "\n1 1\n", 1);
    assert_at_most(largest_difference(1, x, (double[]){3}), 1e-15);
    x = printed(solve(tall, "6\n", "--transpose -o -").out, "\n2 1\n", 2);
    assert_at_most(largest_difference(2, x, (double[]){3, 3}), 1e-15);
    assert_int_equal(solve(tall, "6\n", "").status, 2);
}

/* A Newton method's first Jacobian is often the only symmetric one. */
static void a_general_matrix_may_stop_being_symmetric(void **state) {
    (void)state;
    const triplets *windy = grid(6, 2);
    berth_solver *solver = factored(general(grid(6, 0)), OPTIONS());
    assert_int_equal(statistics(solver).method, BERTH_METHOD_LDL);
    OK(berth_factor(solver, windy->values, &error));
    assert_int_equal(statistics(solver).method, BERTH_METHOD_LU);
    assert_solves(solver, windy, false);
    berth_solver_free(solver);

    solver = factored(general(grid(6, 0)), OPTIONS(.method = BERTH_METHOD_LDL));
    REFUSED(berth_factor(solver, windy->values, &error), BERTH_NOT_SYMMETRIC, "row 1, column 0");
    berth_solver_free(solver);
}

static void an_empty_matrix_suits_every_method(void **state) {
    (void)state;
    for (berth_method method = BERTH_METHOD_LDL; method <= BERTH_METHOD_LEAST_SQUARES; method++) {
        berth_solver *solver =
            factored((berth_matrix){.layout = BERTH_TRIPLETS},
                     OPTIONS(.method = method, .pivoting = BERTH_PIVOTING_ALWAYS));
        OK(berth_solve(solver, NULL, NULL, 1, &error));
        assert_true(statistics(solver).backward_error == 0);
        berth_solver_free(solver);
    }
}

int run_choice_tests(void) {
    const struct CMUnitTest choice[] = {
        TEST(auto_says_what_it_chose),
        TEST(a_singular_system_exits_1),
        TEST(a_rectangular_solution_has_its_own_length),
        TEST(a_general_matrix_may_stop_being_symmetric),
        TEST(an_empty_matrix_suits_every_method),
    };
    return cmocka_run_group_tests(choice, NULL, NULL);
}
