/* Each mistake has its status and names its cause, and the solver survives it. */
#include "sparse/suite.h"

#include <math.h>
#include <string.h>

static const int32_t starts[] = {0, 2, 3};
static const int32_t rows[] = {0, 1, 1};

/* A sound 2 by 2 matrix, or sound options, with some fields set otherwise. */
#define MATRIX(...)                           \
    (&(berth_matrix){.rows = 2,               \
                     .cols = 2,               \
                     .kind = BERTH_SYMMETRIC, \
                     .triangle = BERTH_LOWER, \
                     .starts = starts,        \
                     .indices = rows,         \
                     __VA_ARGS__})
#pragma GCC diagnostic ignored "-Woverride-init"

static berth_status try_analysis(const berth_matrix *matrix, const berth_options *options) {
    berth_options usual = suite_options();
    berth_solver *solver = (berth_solver *)&usual;
    berth_status status = berth_analyse(matrix, options ? options : &usual, &solver, &error);
    assert_true(!status == (solver != NULL));
    berth_solver_free(solver);
    return status;
}

static void a_bad_matrix_is_named(void **state) {
    (void)state;
    const struct {
        const berth_matrix *matrix;
        berth_status status;
        const char *words;
    } cases[] = {
        {NULL, BERTH_NULL_POINTER, "matrix is NULL"},
        {MATRIX(.starts = NULL), BERTH_NULL_POINTER, "starts"},
        {MATRIX(.indices = NULL), BERTH_NULL_POINTER, "indices"},
        {MATRIX(.layout = BERTH_TRIPLETS, .entries = 3), BERTH_NULL_POINTER, "column_indices"},
        {MATRIX(.cols = 3), BERTH_WRONG_SIZE, "2 by 3"},
        {MATRIX(.rows = -1, .cols = -1), BERTH_WRONG_SIZE, "-1 by -1"},
        {MATRIX(.layout = BERTH_TRIPLETS, .entries = -1), BERTH_WRONG_SIZE, "-1 entries"},
        {MATRIX(.base = 2), BERTH_BAD_OPTION, "base is 2"},
        {MATRIX(.index_bits = 8), BERTH_BAD_OPTION, "index_bits is 8"},
        {MATRIX(.layout = 7), BERTH_BAD_OPTION, "layout (7)"},
        {MATRIX(.base = 1), BERTH_BAD_INDEX, "starts[0] is 0"},
        {MATRIX(.starts = (int32_t[]){0, 2, 1}), BERTH_BAD_INDEX, "starts[2] is 1"},
        {MATRIX(.indices = (int32_t[]){0, 2, 1}), BERTH_BAD_INDEX, "entry 1 is at row 2, column 0"},
        {MATRIX(.indices = (int32_t[]){0, 1, -1}), BERTH_BAD_INDEX, "row -1, column 1"},
        {MATRIX(.triangle = BERTH_UPPER), BERTH_BAD_INDEX, "upper triangle"},
        {MATRIX(.layout = BERTH_CSR), BERTH_BAD_INDEX, "row 0, column 1"},
        {MATRIX(.index_bits = 64, .starts = (int64_t[]){0, 1, 1},
                .indices = (int64_t[]){INT64_C(1) << 32}),
         BERTH_BAD_INDEX, "row 4294967296"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        REFUSED(try_analysis(cases[i].matrix, NULL), cases[i].status, cases[i].words);
    }
    REFUSED(try_analysis(MATRIX(.kind = BERTH_GENERAL), OPTIONS(.method = BERTH_METHOD_LDL)),
            BERTH_NOT_SYMMETRIC, "BERTH_SYMMETRIC");
}

static void a_bad_option_is_named(void **state) {
    (void)state;
    const struct {
        const berth_options *options;
        berth_status status;
        const char *words;
    } cases[] = {
        {OPTIONS(.size = 0), BERTH_WRONG_SIZE, "berth_options.size"},
        {OPTIONS(.device = "gpu"), BERTH_BAD_OPTION, "'gpu'"},
        {OPTIONS(.device = "cuda:x"), BERTH_BAD_OPTION, "'cuda:x'"},
        {OPTIONS(.device = "hip:x"), BERTH_BAD_OPTION, "hip[:N]"},
        {OPTIONS(.device = "cpu", .stream = &error), BERTH_BAD_OPTION, "stream"},
        {OPTIONS(.threads = -1), BERTH_BAD_OPTION, "threads is -1"},
        {OPTIONS(.keep = rows, .keep_count = 131073), BERTH_BAD_OPTION, "outside 0 to 131072"},
        {OPTIONS(.static_regularisation = NAN), BERTH_BAD_OPTION, "static_regularisation"},
        {OPTIONS(.dynamic_threshold = 1), BERTH_BAD_OPTION, "needs a dynamic_regularisation"},
        {OPTIONS(.signs = (int8_t[]){1, 2}), BERTH_BAD_OPTION, "sign of column 1"},
        {OPTIONS(.ordering = BERTH_ORDER_GIVEN), BERTH_NULL_POINTER, "permutation"},
        {OPTIONS(.permutation = (int32_t[]){1, 1}), BERTH_BAD_INDEX, "came before"},
        {OPTIONS(.permutation = (int32_t[]){1, 2}), BERTH_BAD_INDEX, "item 1"},
        {OPTIONS(.permutation = rows, .ordering = BERTH_ORDER_NATURAL), BERTH_BAD_OPTION,
         "ordering"},
        {OPTIONS(.ordering_file = "no-such.order"), BERTH_BAD_FILE, "no-such.order"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        REFUSED(try_analysis(MATRIX(), cases[i].options), cases[i].status, cases[i].words);
    }
}

static void calls_out_of_order_or_with_nothing_are_refused(void **state) {
    (void)state;
    test_system *system = seed_system();
    berth_solver *solver = analysed(system, NULL);
    double *x = random_vector(10);
    int64_t inertia[3];
    REFUSED(berth_solve(solver, x, x, 1, &error), BERTH_OUT_OF_ORDER, "berth_factor");
    REFUSED(berth_refactor_diagonal(solver, x, &error), BERTH_OUT_OF_ORDER, "berth_factor");
    REFUSED(berth_inertia(solver, 0, inertia, &error), BERTH_OUT_OF_ORDER, "berth_factor");
    OK(berth_factor(solver, system->values, &error));

    REFUSED(berth_analyse(MATRIX(), NULL, NULL, &error), BERTH_NULL_POINTER, "solver");
    REFUSED(berth_factor(NULL, x, &error), BERTH_NULL_POINTER, "solver");
    REFUSED(berth_factor(solver, NULL, &error), BERTH_NULL_POINTER, "values");
    REFUSED(berth_refactor_diagonal(solver, NULL, &error), BERTH_NULL_POINTER, "diagonal");
    REFUSED(berth_solve(NULL, x, x, 1, &error), BERTH_NULL_POINTER, "solver");
    REFUSED(berth_solve(solver, NULL, x, 1, &error), BERTH_NULL_POINTER, "right-hand side");
    REFUSED(berth_solve(solver, x, NULL, 1, &error), BERTH_NULL_POINTER, "solution");
    REFUSED(berth_solve(solver, x, x, -1, &error), BERTH_WRONG_SIZE, "-1");
    REFUSED(berth_solve(solver, x, x, INT64_MAX, &error), BERTH_WRONG_SIZE, "too large");
    REFUSED(berth_inertia(solver, 1, inertia, &error), BERTH_BAD_INDEX, "member 1");
    REFUSED(berth_read_statistics(solver, NULL, &error), BERTH_NULL_POINTER, "berth_statistics");
    REFUSED(berth_save_ordering(solver, NULL, &error), BERTH_NULL_POINTER, "path");
    assert_int_equal(berth_factor(solver, NULL, NULL), BERTH_NULL_POINTER);
    assert_solves(solver, system, 1, 1e-14);
    berth_solver_free(solver);
    berth_solver_free(NULL);
}

static void values_that_are_not_finite_are_named(void **state) {
    (void)state;
    test_system *system = seed_system();
    berth_solver *solver = factored(system, NULL);
    double *x = random_vector(20);
    x[17] = INFINITY;
    REFUSED(berth_solve(solver, x, x, 2, &error), BERTH_NOT_FINITE, "row 7 of right-hand side 1");
    x[17] = NAN;
    REFUSED(berth_solve(solver, x + 10, x, 1, &error), BERTH_NOT_FINITE, "row 7");
    REFUSED(berth_refactor_diagonal(solver, x + 10, &error), BERTH_NOT_FINITE, "7");
    REFUSED(berth_solve(solver, x, x, 1, &error), BERTH_OUT_OF_ORDER, "no factor");
    OK(berth_refactor_diagonal(solver, system->values, &error));
    assert_solves(solver, system, 1, 1e-14);

    double *values = random_vector(14);
    values[11] = NAN;
    REFUSED(berth_factor(solver, values, &error), BERTH_NOT_FINITE, "row 4, column 0 is NaN");
    REFUSED(berth_refactor_diagonal(solver, x, &error), BERTH_OUT_OF_ORDER, "no values");
    OK(berth_factor(solver, system->values, &error));
    assert_solves(solver, system, 1, 1e-14);
    berth_solver_free(solver);
}

static void triangles_that_differ_are_named(void **state) {
    (void)state;
    berth_solver *solver;
    OK(berth_analyse(MATRIX(.triangle = BERTH_BOTH, .starts = (int32_t[]){0, 2, 4},
                            .indices = (int32_t[]){0, 1, 0, 1}),
                     OPTIONS(), &solver, &error));
    REFUSED(berth_factor(solver, (double[]){4, 1, 2, 4}, &error), BERTH_NOT_SYMMETRIC,
            "row 1, column 0 holds 1, but row 0, column 1 holds 2");
    REFUSED(berth_factor(solver, (double[]){4, 1, INFINITY, 4}, &error), BERTH_NOT_FINITE,
            "row 0, column 1");
    OK(berth_factor(solver, (double[]){4, 1, nextafter(1, 2), 4}, &error));
    berth_solver_free(solver);

    OK(berth_analyse(MATRIX(.triangle = BERTH_BOTH), OPTIONS(), &solver, &error));
    REFUSED(berth_factor(solver, (double[]){4, 1, 4}, &error), BERTH_NOT_SYMMETRIC,
            "one triangle stands for both");
    berth_solver_free(solver);
}

static int cancel_phase(const char *phase, double done, void *name) {
    assert_true(done >= 0 && done <= 1);
    return strcmp(phase, name) == 0;
}

static void the_progress_callback_cancels_each_phase(void **state) {
    (void)state;
    test_system *system = grid_system(8);
    berth_matrix matrix = lower_triplets(system);
    char phase[16] = "ordering";
    berth_options *options = OPTIONS(.progress = cancel_phase, .progress_context = phase);
    REFUSED(try_analysis(&matrix, options), BERTH_CANCELLED, "ordering");
    memcpy(phase, "factor", sizeof "factor");
    berth_solver *solver = analysed(system, options);
    REFUSED(berth_factor(solver, system->values, &error), BERTH_CANCELLED, "factor");
    memcpy(phase, "solve", sizeof "solve");
    OK(berth_factor(solver, system->values, &error));
    double *x = random_vector(100 * (int64_t)system->n);
    REFUSED(berth_solve(solver, x, x, 100, &error), BERTH_CANCELLED, "solve");
    phase[0] = '\0';
    assert_solves(solver, system, 1, 1e-14);
    berth_solver_free(solver);
}

/* A failed factorisation is tried again, and must then succeed. */
static void run_life_cycle(const test_system *system, const berth_options *options) {
    berth_matrix matrix = lower_triplets(system);
    berth_solver *solver;
    berth_status status = berth_analyse(&matrix, options, &solver, &error);
    if (status) {
        assert_int_equal(status, BERTH_OUT_OF_MEMORY);
        return;
    }
    if ((status = berth_factor(solver, system->values, &error))) {
        assert_int_equal(status, BERTH_OUT_OF_MEMORY);
        OK(berth_factor(solver, system->values, &error));
    }
    int64_t calls = tally_allocations().calls;
    OK(berth_factor(solver, system->values, &error));
    OK(berth_refactor_diagonal(solver, system->values, &error));
    assert_solves(solver, system, 1, 1e-14);
    assert_int_equal(tally_allocations().calls, calls);
    berth_solver_free(solver);
}

/* A GPU takes long to open, so there only some of the allocations fail. */
static void any_allocation_may_fail_and_none_follows_the_first_factor(void **state) {
    (void)state;
    test_system *system = random_system(40, 15, 3);
    berth_options *options = OPTIONS(.threads = 1, .signs = signs_of(system));
    berth_allocator usual = berth_get_allocator();
    fail_allocation(0);
    run_life_cycle(system, options);
    int64_t calls = tally_allocations().calls;
    assert_true(calls > 10);
    for (int64_t k = calls; k > 0; k -= on_cpu() ? 1 : 1 + calls / 16) {
        fail_allocation(k);
        run_life_cycle(system, options);
        assert_int_equal(tally_allocations().live_blocks, 0);
    }
    berth_set_allocator(&usual);
}

int run_error_tests(void) {
    const struct CMUnitTest errors[] = {
        TEST(a_bad_matrix_is_named),
        TEST(a_bad_option_is_named),
        TEST(calls_out_of_order_or_with_nothing_are_refused),
        TEST(values_that_are_not_finite_are_named),
        TEST(triangles_that_differ_are_named),
        TEST(the_progress_callback_cancels_each_phase),
        TEST(any_allocation_may_fail_and_none_follows_the_first_factor),
    };
    return cmocka_run_group_tests(errors, NULL, NULL);
}
