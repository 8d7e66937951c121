/* Bad input, unusual input, and a lack of memory. */
#include "conic/suite.h"

#include <math.h>

static berth_status init(const test_program *program, const berth_conic_settings *settings) {
    berth_conic *solver;
    const berth_status status =
        berth_conic_init(&program->data, &program->cone, settings, &solver, &error);
    assert_int_equal(solver == NULL, status != BERTH_OK);
    berth_conic_free(solver);
    return status;
}

#define REFUSED_AFTER(change, status, words)              \
    do {                                                  \
        test_program *p = mixed_program();                \
        berth_conic_settings settings = usual_settings(); \
        change;                                           \
        REFUSED(init(p, &settings), status, words);       \
    } while (0)

static void bad_data_is_named(void **state) {
    (void)state;
    REFUSED_AFTER(p->b[4] = NAN, BERTH_NOT_FINITE, "b[4] is NaN");
    REFUSED_AFTER(p->c[2] = INFINITY, BERTH_NOT_FINITE, "c[2] is infinite");
    REFUSED_AFTER(p->a_values[1] = NAN, BERTH_NOT_FINITE, "A[1, 0] is NaN");
    REFUSED_AFTER(((double *)p->p.x)[1] = NAN, BERTH_NOT_FINITE, "P[0, 1] is NaN");
    REFUSED_AFTER(((int32_t *)p->p.i)[0] = 5, BERTH_BAD_INDEX, "P[5, 0] is below the diagonal");
    REFUSED_AFTER(((int32_t *)p->a.i)[0] = -1, BERTH_BAD_INDEX, "A has the row -1 in column 0");
    REFUSED_AFTER(((int32_t *)p->a.p)[2] = 0, BERTH_BAD_INDEX, "A's offset 2");
    REFUSED_AFTER(p->a.n--, BERTH_WRONG_SIZE, "A has the shape");
    REFUSED_AFTER(p->data.n = 0, BERTH_WRONG_SIZE, "0 variables");
    REFUSED_AFTER(p->data.A = NULL, BERTH_NULL_POINTER, "A is NULL");
    REFUSED_AFTER(p->data.c = NULL, BERTH_NULL_POINTER, "c is NULL");
}

static void bad_cones_are_named(void **state) {
    (void)state;
    REFUSED_AFTER(p->cone.l++, BERTH_WRONG_SIZE, "the cones have 129 rows, but A has 128");
    REFUSED_AFTER(p->cone.ep = -1, BERTH_WRONG_SIZE, "'ep'");
    REFUSED_AFTER(p->cone.q = NULL, BERTH_NULL_POINTER, "q is NULL");
    REFUSED_AFTER(p->cone.s = ((int32_t[]){INT32_MAX, INT32_MAX}), BERTH_WRONG_SIZE, "cones have");
    REFUSED_AFTER(p->cone.p = ((double[]){0.5, 1.5}), BERTH_BAD_OPTION, "p[1] is 1.5");
    REFUSED_AFTER(((double *)p->cone.bl)[0] = 9, BERTH_BAD_OPTION, "bl[0] = 9");
    REFUSED_AFTER(((double *)p->cone.bu)[1] = NAN, BERTH_NOT_FINITE, "bu[1] is NaN");
    REFUSED_AFTER(p->cone.cssize = 1, BERTH_UNSUPPORTED, "complex semidefinite");
}

static void bad_settings_are_named(void **state) {
    (void)state;
    REFUSED_AFTER(settings.alpha = 2, BERTH_BAD_OPTION, "alpha must be in (0, 2)");
    REFUSED_AFTER(settings.eps_abs = NAN, BERTH_BAD_OPTION, "eps_abs");
    REFUSED_AFTER(settings.acceleration_lookback = -1, BERTH_BAD_OPTION, "acceleration_lookback");
    REFUSED_AFTER(settings.size = 0, BERTH_WRONG_SIZE, "berth_conic_settings.size");
    REFUSED_AFTER(settings.device = "abacus", BERTH_BAD_OPTION, "abacus");
    REFUSED_AFTER(settings.device = "mpi", BERTH_UNSUPPORTED, "mpi");

    const test_program *program = mixed_program();
    berth_conic_settings settings = usual_settings();
    berth_conic *solver = started(program, &settings);
    berth_conic_solution solution = solution_for(program);
    settings.rho_x = 1;
    REFUSED(berth_conic_update_settings(solver, &settings, &error), BERTH_BAD_OPTION, "rho_x");
    double *c = held(program->data.n, sizeof *c);
    c[3] = NAN;
    REFUSED(berth_conic_update(solver, solution.y, c, &error), BERTH_NOT_FINITE, "c[3]");
    solution.s[1] = INFINITY;
    REFUSED(berth_conic_solve(solver, &solution, NULL, 1, &error), BERTH_NOT_FINITE, "s[1]");
    OK(berth_conic_solve(solver, &solution, NULL, 0, &error));
    assert_solution(program, &solution, 1e-4);
    berth_conic_free(solver);
}

/* The equalities fix x, so K's inertia would be right whatever P is. */
static void p_must_be_semidefinite(void **state) {
    (void)state;
    const int32_t rows[] = {0, 0, 1};
    const berth_conic_settings settings = usual_settings();
    test_program *program = planted_program(&(berth_conic_cone){.z = 2}, 2);
    double values[] = {1, 2, 3.99};
    program->p = (berth_conic_matrix){values, rows, (int32_t[]){0, 1, 3}, 2, 2};
    REFUSED(init(program, &settings), BERTH_BAD_OPTION, "P is not positive semidefinite");
    values[2] = 4 - 1e-7;
    OK(init(program, &settings));
    values[0] = 0;
    REFUSED(init(program, &settings), BERTH_BAD_OPTION, "P is not positive semidefinite");
    values[0] = -1;
    REFUSED(init(program, &settings), BERTH_BAD_OPTION, "P[0, 0] is -1");
}

/* Each column in reverse, and each entry in two halves. */
static berth_conic_matrix disordered(const berth_conic_matrix *m) {
    double *values = held(2L * m->p[m->n], sizeof *values);
    int32_t *rows = held(2L * m->p[m->n], sizeof *rows);
    int32_t *starts = held(m->n + 1, sizeof *starts);
    for (int j = 0, count = 0; j < m->n; starts[++j] = count) {
        const int length = m->p[j + 1] - m->p[j];
        for (int k = 0; k < 2 * length; k++) {
            const int at = m->p[j + 1] - 1 - k % length;
            rows[count] = m->i[at];
            values[count++] = m->x[at] / 2;
        }
    }
    return (berth_conic_matrix){values, rows, starts, m->m, m->n};
}

static void unsorted_entries_and_duplicates_change_no_bit(void **state) {
    (void)state;
    test_program *program = mixed_program();
    const berth_conic_settings settings = usual_settings();
    berth_conic_solution answers[2];
    solved(program, &settings, &answers[0]);
    program->a = disordered(&program->a);
    program->p = disordered(&program->p);
    solved(program, &settings, &answers[1]);
    assert_memory_equal(answers[0].x, answers[1].x, program->data.n * sizeof(double));
}

static void every_allocation_may_fail(void **state) {
    (void)state;
    if (!on_cpu()) {
        skip();
    }
    test_program *program = planted_program(&(berth_conic_cone){.l = 5, SIZES(s, 33)}, 6);
    ((double *)program->p.x)[1] = 1.5;
    ((double *)program->p.x)[2] = 4;
    program->a = disordered(&program->a);
    berth_conic_settings settings = usual_settings();
    berth_status status = BERTH_OUT_OF_MEMORY;
    for (int64_t k = 1; status; k++) {
        assert_int_equal(status, BERTH_OUT_OF_MEMORY);
        fail_allocation(k);
        status = init(program, &settings);
        assert_int_equal(tally_allocations().live_blocks, 0);
    }

    /* So nothing later can fail for lack of memory. */
    fail_allocation(0);
    settings.scale = 1e-6;
    settings.eps_abs = settings.eps_rel = 1e-8;
    berth_conic *solver = started(program, &settings);
    const int64_t calls = tally_allocations().calls;
    berth_conic_solution solution = solution_for(program);
    berth_conic_info info = {.size = sizeof info};
    OK(berth_conic_update(solver, program->b, program->c, &error));
    OK(berth_conic_solve(solver, &solution, &info, 0, &error));
    assert_true(info.scale_updates > 0);
    assert_int_equal(tally_allocations().calls, calls);
    berth_conic_free(solver);
    berth_set_allocator(NULL);
}

int run_error_group(void) {
    const struct CMUnitTest tests[] = {TEST(bad_data_is_named),
                                       TEST(bad_cones_are_named),
                                       TEST(bad_settings_are_named),
                                       TEST(p_must_be_semidefinite),
                                       TEST(unsorted_entries_and_duplicates_change_no_bit),
                                       TEST(every_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
