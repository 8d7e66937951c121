/* The MA97 interface, as Ipopt calls it. */
#include "../../bindings/ipopt/ma97.h"
#include "support/support.h"

#include <math.h>

static const int starts[] = {1, 4, 6, 7};
static const int rows[] = {1, 2, 3, 2, 3, 3};

static ma97_info factor(void **keep, const double *values, double threshold) {
    ma97_info info;
    ma97_factor_d(4, starts, rows, values, keep, NULL, &(ma97_control){.u = threshold}, &info,
                  NULL);
    return info;
}

static void *analysed(void) {
    void *keep = NULL;
    ma97_info info;
    ma97_analyse_d(0, 3, starts, rows, NULL, &keep, &(ma97_control){.u = 1e-8}, &info, NULL);
    assert_int_equal(info.flag, 0);
    return keep;
}

static void a_singular_matrix_gives_its_rank_and_a_bad_one_fails(void **state) {
    (void)state;
    void *keep = analysed();
    const ma97_info info = factor(&keep, (double[]){1, 1, 1, 0, 0, 0}, 1e-8);
    assert_int_equal(info.flag, MA97_SINGULAR);
    assert_int_equal(info.matrix_rank, 2);
    assert_int_equal(factor(&keep, (double[]){1, NAN, 1, 0, 0, 0}, 1e-8).flag, MA97_FAILED);
    ma97_finalise_d(&keep, NULL);
    assert_null(keep);
}

/* The first pivot costs seven digits, and any order starts with one like it. */
static void a_higher_threshold_gives_a_more_accurate_solve(void **state) {
    (void)state;
    const double values[] = {1e-7, 0.7, 0.3, 2e-7, 0.9, 3e-7};
    void *keep = analysed();
    double errors[2];
    for (int raised = 0; raised < 2; raised++) {
        ma97_info info = factor(&keep, values, raised ? 1e-6 : 1e-8);
        assert_int_equal(info.flag, 0);
        assert_int_equal(info.num_neg, 2);
        double x[] = {1 + 1e-7, 1.6 + 2e-7, 1.2 + 3e-7};
        ma97_solve_d(0, 1, x, 3, &keep, NULL, NULL, &info);
        assert_int_equal(info.flag, 0);
        errors[raised] = fabs(x[0] - 1) + fabs(x[1] - 1) + fabs(x[2] - 1);
    }
    assert_true(errors[0] > 1e-12 && errors[1] < 1e-14);
    ma97_finalise_d(&keep, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_singular_matrix_gives_its_rank_and_a_bad_one_fails),
        cmocka_unit_test(a_higher_threshold_gives_a_more_accurate_solve)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
