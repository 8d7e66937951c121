/* Each cone's projection, on points of every sign and size. */
#include "conic/suite.h"

#include <math.h>

/* Sizes spread over so many decades either way, and one entry in twenty is zero. */
static double *wild_vector(int count, double decades) {
    double *v = random_vector(count);
    const double *sizes = random_vector(count);
    for (int i = 0; i < count; i++) {
        v[i] = fabs(v[i]) < 0.05 ? 0 : v[i] * pow(10, decades * sizes[i]);
    }
    return v;
}

static void check_at_all_sizes(berth_conic_cone cone) {
    static const double decades[] = {0, 1, 3, 8, 30};
    const int m = empty_program(&cone, 1)->data.m;
    for (int i = 0; i < 5; i++) {
        check_projection(&cone, wild_vector(m, decades[i]));
    }
}

static void exponential_cones(void **state) {
    (void)state;
    check_at_all_sizes((berth_conic_cone){.ep = 20000, .ed = 20000});
}

static void power_cones(void **state) {
    (void)state;
    enum { COUNT = 20000 };
    static const double edges[] = {1, -1, 0, 0.5, 1e-3, -1e-3, 0.999, -0.999};
    double *exponents = random_vector(COUNT);
    for (int i = 0; i < COUNT; i += 2) {
        exponents[i] = edges[i / 2 % 8];
    }
    check_at_all_sizes((berth_conic_cone){.p = exponents, .psize = COUNT});
}

static void second_order_cones(void **state) {
    (void)state;
    const berth_conic_cone cone = {.l = 3, SIZES(q, 5000, 1, 2, 3, 0, 64, 65, 2048, 2049, 2, 3)};
    check_at_all_sizes(cone);
    double *z = random_vector(empty_program(&cone, 1)->data.m);
    for (int sign = -1; sign <= 1; sign += 2) {
        z[3] = 100 * sign;
        check_projection(&cone, z);
    }
}

static void semidefinite_cones(void **state) {
    (void)state;
    enum { COUNT = 140 };
    int32_t *orders = held(COUNT, sizeof *orders);
    for (int i = 0; i < COUNT; i++) {
        orders[i] = i ? i % 35 : 70;
    }
    const berth_conic_cone cone = {.s = orders, .ssize = COUNT};
    check_at_all_sizes(cone);

    /* Repeated eigenvalues: zero, minus the identity, and all ones beside the diagonal. */
    const int m = empty_program(&cone, 1)->data.m;
    for (int kind = 0; kind < 3; kind++) {
        double *z = held(m, sizeof *z);
        for (int block = 0, at = 0; block < COUNT; block++) {
            for (int j = 0; j < orders[block]; j++) {
                for (int i = j; i < orders[block]; i++) {
                    z[at++] = kind == 1 ? -(i == j) : kind == 2 && i != j;
                }
            }
        }
        check_projection(&cone, z);
    }
}

static void boxes(void **state) {
    (void)state;
    static const int rows[] = {0, 1, 2, 3, 5, 8, 30, 300, 9000};
    for (int i = 0; i < (on_cpu() ? 60 : 9); i++) {
        check_at_all_sizes(with_box((berth_conic_cone){.l = 1}, rows[i < 9 ? i : i % 8]));
    }
}

/* From t = 0, Newton's first step ends on the huge bound's breakpoint. */
static void a_huge_bound_does_not_stop_the_search(void **state) {
    (void)state;
    const berth_conic_cone cone = {
        .bl = (double[]){-9e14, 1, 1}, .bu = (double[]){9e14, 2, 2}, .bsize = 4};
    check_projection(&cone, (double[]){-3, -100, 0.5, 0.25});
    check_projection(&cone, (double[]){3, -100, 5, 5});
}

int run_projection_group(void) {
    const struct CMUnitTest tests[] = {
        TEST(exponential_cones),  TEST(power_cones), TEST(second_order_cones),
        TEST(semidefinite_cones), TEST(boxes),       TEST(a_huge_bound_does_not_stop_the_search)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
