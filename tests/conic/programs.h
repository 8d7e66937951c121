/* Cone programs with known answers, and checks that share no code with the solver. All memory is
 * `held`. */
#ifndef BERTH_TESTS_CONIC_PROGRAMS_H
#define BERTH_TESTS_CONIC_PROGRAMS_H

#include "sparse/systems.h"

#include <berth/conic.h>

#include <stdbool.h>

typedef struct {
    berth_conic_data data;
    berth_conic_cone cone;
    berth_conic_matrix a;
    berth_conic_matrix p;
    double *b; /* the data's arrays, to change */
    double *c;
    double *a_values;
    double optimum;
} test_program;

/* One cone, or one run of zero or linear rows. The kinds are z, l, b, q, s, e, d and p. */
typedef struct {
    char kind;
    int first;
    int rows;
    double parameter; /* an order or an exponent */
} test_cone;

/* Ends with a kind of zero, whose `first` is the count of rows. */
const test_cone *list_cones(const berth_conic_cone *cone);

/* A has no entries, and b and c are zero. */
test_program *empty_program(const berth_conic_cone *cone, int n);

/* With a banded A and a tridiagonal P, and a solution on the boundary of most cones. */
test_program *planted_program(const berth_conic_cone *cone, int n);

berth_conic_solution solution_for(const test_program *program);

/* Whether one cone's rows of `v` are in it, or in its dual, after moving inwards by `slack`. */
bool is_in_cone(const berth_conic_cone *all, test_cone cone, const double *v, bool is_dual,
                double slack);

/* These recompute the stopping rules, with `eps` for every tolerance. */
void assert_solution(const test_program *program, const berth_conic_solution *solution, double eps);
void assert_infeasible(const test_program *program, const double *y, double eps);
void assert_unbounded(const test_program *program, const berth_conic_solution *ray, double eps);

#endif
