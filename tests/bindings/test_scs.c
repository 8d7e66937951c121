/* The SCS back end, through its five functions, as each version of SCS declares them. */
#include "linsys.h"
#include "scs_matrix.h"
#include "support/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A = [1 2; 0 3; 4 0], and P = [2 1; 1 0] with its last diagonal entry absent. */
static const ScsMatrix A = {(double[]){1, 4, 2, 3}, (scs_int[]){0, 2, 0, 1}, (scs_int[]){0, 2, 4},
                            3, 2};
static const ScsMatrix P = {(double[]){2, 1}, (scs_int[]){0, 0}, (scs_int[]){0, 1, 2}, 2, 2};
static const double r[] = {1, 2, 3, 4, 5};

static int shared_in_use;

#ifdef SCS_SOLVE_REFINES
enum { STEPS = 3 };

scs_int scs_lin_sys_shared_init(ScsLinSysShared *shared, const ScsMatrix *a, const ScsMatrix *p,
                                const scs_float *diag_r, scs_int is_iterative, plain_solve solve,
                                void *residual, void *correct) {
    assert_true(a == &A && p != &A && diag_r && !is_iterative && !residual && !correct);
    shared->solve = solve;
    shared_in_use++;
    return 0;
}

scs_int scs_lin_sys_shared_solve(ScsLinSysShared *shared, ScsLinSysWork *w, scs_float *b,
                                 const scs_float *s, scs_float tol, scs_int steps, scs_float *res) {
    assert_int_equal(steps, STEPS);
    *res = 0;
    return shared->solve(w, b, s, tol);
}

void scs_lin_sys_shared_free(ScsLinSysShared *shared) {
    shared_in_use -= shared->solve != NULL;
}
#endif

static scs_int solve(ScsLinSysWork *work, double *b) {
#ifdef SCS_SOLVE_REFINES
    double residual = NAN;
    const scs_int status = scs_solve_lin_sys(work, b, NULL, 1e-3, STEPS, &residual);
    assert_false(isnan(residual));
    return status;
#else
    return scs_solve_lin_sys(work, b, NULL, 1e-3);
#endif
}

static scs_int update(ScsLinSysWork *work, const double *diagonal) {
#ifdef SCS_UPDATE_IS_VOID
    scs_update_lin_sys_diag_r(work, diagonal);
    return solve(work, (double[]){1, 1, 1, 1, 1});
#else
    return scs_update_lin_sys_diag_r(work, diagonal);
#endif
}

/* b must be K times (1, 2, 3, 4, 5). */
static void assert_solves(ScsLinSysWork *work, double *b) {
    assert_int_equal(solve(work, b), 0);
    for (int i = 0; i < 5; i++) {
        assert_true(fabs(b[i] - (i + 1)) < 1e-12);
    }
}

static void solves_a_qp_before_and_after_a_new_diagonal(void **state) {
    (void)state;
    ScsLinSysWork *work = scs_init_lin_sys_work(&A, &P, r);
    assert_non_null(work);
    assert_solves(work, (double[]){28, 23, -4, -10, -21});
    assert_int_equal(update(work, (double[]){2, 1, 1, 1, 2}), 0);
    assert_solves(work, (double[]){29, 21, 2, 2, -6});
    scs_free_lin_sys_work(work);
    assert_int_equal(shared_in_use, 0);
    assert_true(strlen(scs_get_lin_sys_method()) < 128);
}

static void solves_an_lp(void **state) {
    (void)state;
    ScsLinSysWork *work = scs_init_lin_sys_work(&A, NULL, r);
    assert_solves(work, (double[]){24, 22, -4, -10, -21});
    scs_free_lin_sys_work(work);
}

static void refuses_what_is_not_convex(void **state) {
    (void)state;
    ScsMatrix concave = P;
    concave.x = (double[]){-100, 1};
    assert_null(scs_init_lin_sys_work(&A, &concave, r));
    ScsLinSysWork *work = scs_init_lin_sys_work(&A, &concave, (double[]){200, 2, 3, 4, 5});
    assert_non_null(work);
    assert_true(update(work, r) < 0);
    scs_free_lin_sys_work(work);
    scs_free_lin_sys_work(NULL);
}

/* SCS 3.4 goes back to the last diagonal. */
static void takes_a_diagonal_after_one_that_failed(void **state) {
    (void)state;
    ScsLinSysWork *work = scs_init_lin_sys_work(&A, &P, r);
    const double bad[] = {-100, NAN};
    for (int i = 0; i < 2; i++) {
        assert_true(update(work, (double[]){bad[i], 2, 3, 4, 5}) < 0);
        assert_int_equal(update(work, r), 0);
        assert_solves(work, (double[]){28, 23, -4, -10, -21});
    }
    scs_free_lin_sys_work(work);
}

static void dumps_each_matrix_that_it_factors(void **state) {
    (void)state;
    const char *folder = scratch_path("dump");
    setenv("BERTH_DUMP", folder, 1);
    ScsLinSysWork *work = scs_init_lin_sys_work(&A, &P, r);
    unsetenv("BERTH_DUMP");
    scs_update_lin_sys_diag_r(work, (double[]){2, 0.5, 1, 1, 2});
    scs_free_lin_sys_work(work);
    assert_string_equal(run_shell("cat '%s'/*.mtx | tr '\\n' ,", folder).out,
                        "%%MatrixMarket matrix coordinate real symmetric,5 5 10,"
                        "1 1 3,2 1 1,3 1 1,5 1 4,2 2 2,3 2 2,4 2 3,3 3 -3,4 4 -4,5 5 -5,"
                        "%%MatrixMarket matrix coordinate real symmetric,5 5 10,"
                        "1 1 4,2 1 1,3 1 1,5 1 4,2 2 0.5,3 2 2,4 2 3,3 3 -1,4 4 -1,5 5 -2,");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(solves_a_qp_before_and_after_a_new_diagonal),
        cmocka_unit_test(solves_an_lp),
        cmocka_unit_test(refuses_what_is_not_convex),
        cmocka_unit_test(takes_a_diagonal_after_one_that_failed),
        cmocka_unit_test(dumps_each_matrix_that_it_factors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
