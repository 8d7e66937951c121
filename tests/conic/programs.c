#include "conic/programs.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRIES_PER_ROW = 3 };

static void append(test_cone **next, char kind, int rows, double parameter) {
    if (rows > 0) {
        const int first = (*next)->first;
        *(*next)++ = (test_cone){kind, first, rows, parameter};
        (*next)->first = first + rows;
    }
}

const test_cone *list_cones(const berth_conic_cone *k) {
    test_cone *list = held(4 + k->qsize + k->ssize + k->ep + k->ed + k->psize, sizeof *list);
    test_cone *next = list;
    append(&next, 'z', k->z, 0);
    append(&next, 'l', k->l, 0);
    append(&next, 'b', k->bsize, 0);
    for (int i = 0; i < k->qsize; i++) {
        append(&next, 'q', k->q[i], 0);
    }
    for (int i = 0; i < k->ssize; i++) {
        append(&next, 's', k->s[i] * (k->s[i] + 1) / 2, k->s[i]);
    }
    for (int i = 0; i < k->ep + k->ed; i++) {
        append(&next, i < k->ep ? 'e' : 'd', 3, 0);
    }
    for (int i = 0; i < k->psize; i++) {
        append(&next, 'p', 3, k->p[i]);
    }
    return list;
}

static double dot(const double *a, const double *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

static double largest(const double *v, int count) {
    double size = 0;
    for (int i = 0; i < count; i++) {
        assert_true(isfinite(v[i]));
        size = fmax(size, fabs(v[i]));
    }
    return size;
}

/* Adds M x, or Mᵀ x, to y. */
static double *add_product(const berth_conic_matrix *m, bool transposes, const double *x,
                           double *y) {
    for (int j = 0; j < m->n; j++) {
        for (int at = m->p[j]; at < m->p[j + 1]; at++) {
            y[transposes ? j : m->i[at]] += m->x[at] * x[transposes ? m->i[at] : j];
        }
    }
    return y;
}

static double *times_a(const test_program *program, bool transposes, const double *x) {
    return add_product(&program->a, transposes, x,
                       held(transposes ? program->a.n : program->a.m, sizeof *x));
}

static double *times_p(const test_program *program, const double *x) {
    const berth_conic_matrix *p = program->data.P;
    double *y = held(program->data.n, sizeof *y);
    for (int j = 0; p && j < p->n; j++) {
        for (int at = p->p[j]; at < p->p[j + 1]; at++) {
            y[p->i[at]] += p->x[at] * x[j];
            y[j] += p->i[at] == j ? 0 : p->x[at] * x[p->i[at]];
        }
    }
    return y;
}

test_program *empty_program(const berth_conic_cone *cone, int n) {
    const test_cone *end = list_cones(cone);
    while (end->kind) {
        end++;
    }
    test_program *program = held(1, sizeof *program);
    program->cone = *cone;
    program->a = (berth_conic_matrix){.p = held(n + 1, sizeof(int32_t)), .m = end->first, .n = n};
    program->b = held(end->first, sizeof(double));
    program->c = held(n, sizeof(double));
    program->data = (berth_conic_data){end->first, n, &program->a, NULL, program->b, program->c};
    return program;
}

/* s holds random numbers. Both matrices have rank one, and orthogonal ranges. */
static void plant_semidefinite(int order, double *s, double *y) {
    const double *u = random_vector(order);
    double *v = random_vector(order);
    const double along = dot(u, v, order) / dot(u, u, order);
    for (int i = 0; i < order; i++) {
        v[i] -= along * u[i];
    }
    for (int j = 0, at = 0; j < order; j++) {
        for (int i = j; i < order; i++, at++) {
            s[at] = u[i] * u[j] * (i == j ? 1 : sqrt(2));
            y[at] = v[i] * v[j] * (i == j ? 1 : sqrt(2));
        }
    }
}

static void plant_triple(test_cone cone, double *s, double *y) {
    const double r = s[0];
    const double a = fabs(cone.parameter);
    const double x = 1.5 + s[1];
    const double z = pow(x, a);
    const double pairs[2][2][3] = {{{r, 1, exp(r)}, {-1, r - 1, exp(-r)}},
                                   {{x, 1, z}, {a * z / x, (1 - a) * z, -1}}};
    const bool is_dual = cone.kind == 'd' || cone.parameter < 0;
    memcpy(s, pairs[cone.kind == 'p'][is_dual], sizeof pairs[0][0]);
    memcpy(y, pairs[cone.kind == 'p'][!is_dual], sizeof pairs[0][0]);
}

/* Makes a complementary pair from the random numbers in s. */
static void plant(const berth_conic_cone *all, test_cone cone, double *s, double *y) {
    for (int i = 0; i < cone.rows && strchr("zlq", cone.kind); i++) {
        y[i] = cone.kind == 'l' ? fmax(-s[i], 0) : -s[i];
        s[i] += cone.kind == 'q' ? 0 : y[i];
    }
    if (cone.kind == 'q') {
        s[0] = y[0] = sqrt(dot(s + 1, s + 1, cone.rows - 1));
    } else if (cone.kind == 'b') {
        s[0] = 1;
        for (int i = 1; i < cone.rows; i++) {
            const double free = 3 * s[i];
            s[i] = fmin(fmax(free, all->bl[i - 1]), all->bu[i - 1]);
            y[i] = s[i] - free;
            y[0] -= s[i] * y[i];
        }
    } else if (cone.kind == 's') {
        plant_semidefinite((int)cone.parameter, s, y);
    } else if (cone.rows == 3 && !strchr("zl", cone.kind)) {
        plant_triple(cone, s, y);
    }
}

static void fill_matrices(test_program *program) {
    const int n = program->a.n;
    const int m = program->a.m;
    int32_t *starts = held(2L * (n + 1), sizeof *starts);
    int32_t *rows = held(((int64_t)m + n) * ENTRIES_PER_ROW + 2L * n, sizeof *rows);
    int count = 0;
    for (int64_t j = 0; j < n; j++) {
        const int64_t end = (j + ENTRIES_PER_ROW) * m / n + 1;
        for (int64_t i = j * m / n; i < end && i < m; i++) {
            rows[count++] = (int32_t)i;
        }
        starts[j + 1] = count;
    }
    program->a_values = random_vector(count);
    program->a = (berth_conic_matrix){program->a_values, rows, starts, m, n};

    double *values = held(2L * n, sizeof *values);
    starts += n + 1;
    rows += count;
    for (int j = 0, at = 0; j < n; starts[++j] = at) {
        for (int i = j ? j - 1 : 0; i <= j; i++, at++) {
            rows[at] = i;
            values[at] = i == j ? 1 : -0.25;
        }
    }
    program->p = (berth_conic_matrix){values, rows, starts, n, n};
    program->data.P = &program->p;
}

test_program *planted_program(const berth_conic_cone *cone, int n) {
    test_program *program = empty_program(cone, n);
    const int m = program->data.m;
    fill_matrices(program);
    const double *x = random_vector(n);
    double *s = random_vector(m);
    double *y = held(m, sizeof *y);
    for (const test_cone *each = list_cones(cone); each->kind; each++) {
        plant(cone, *each, s + each->first, y + each->first);
    }
    memcpy(program->b, add_product(&program->a, false, x, s), m * sizeof *s);
    const double *gradient = add_product(&program->a, true, y, times_p(program, x));
    for (int j = 0; j < n; j++) {
        program->c[j] = -gradient[j];
    }
    program->optimum = dot(x, times_p(program, x), n) / 2 + dot(x, program->c, n);
    return program;
}

berth_conic_solution solution_for(const test_program *program) {
    return (berth_conic_solution){held(program->data.n, sizeof(double)),
                                  held(program->data.m, sizeof(double)),
                                  held(program->data.m, sizeof(double))};
}

static double least_eigenvalue(const double *packed, int order) {
    double *whole = calloc((size_t)order * (order + 1), sizeof *whole);
    assert_non_null(whole);
    double *values = whole + (int64_t)order * order;
    for (int j = 0; j < order; j++) {
        for (int i = j; i < order; i++) {
            whole[j * order + i] = *packed++ / (i == j ? 1 : sqrt(2));
        }
    }
    assert_int_equal(LAPACKE_dsyev(LAPACK_COL_MAJOR, 'N', 'L', order, whole, order, values), 0);
    const double least = values[0];
    free(whole);
    return least;
}

static bool is_in_box(const berth_conic_cone *all, const double *v, bool is_dual, double slack) {
    double margin = v[0] + slack;
    bool holds = true;
    for (int i = 1; i < all->bsize; i++) {
        const double lower = all->bl[i - 1];
        const double upper = all->bu[i - 1];
        const double bound = v[i] > 0 ? lower : upper;
        if (!is_dual) {
            holds &= !(v[i] < v[0] * lower - slack * (1 + fabs(lower))) &&
                     !(v[i] > v[0] * upper + slack * (1 + fabs(upper)));
        } else if (isfinite(bound)) {
            margin += bound * v[i] + slack * fabs(bound);
        } else {
            holds &= fabs(v[i]) <= slack;
        }
    }
    return holds && margin >= 0;
}

static bool is_in_triple(test_cone cone, const double *v, bool is_dual, double slack) {
    const double a = fabs(cone.parameter);
    const double x = v[0] + (cone.kind == 'p' ? slack : -slack);
    const double y = v[1] + slack;
    const double z = cone.kind == 'p' ? fabs(v[2]) - slack : v[2] + slack;
    is_dual ^= cone.kind == 'd' || cone.parameter < 0;
    if (cone.kind == 'p') {
        return x >= 0 && y >= 0 &&
               pow(is_dual ? x / a : x, a) * pow(is_dual ? y / (1 - a) : y, 1 - a) >= z;
    }
    return is_dual ? x < 0 && -x * exp(y / x - 1) <= z : y > 0 && y * exp(x / y) <= z;
}

bool is_in_cone(const berth_conic_cone *all, test_cone cone, const double *v, bool is_dual,
                double slack) {
    v += cone.first;
    bool holds = true;
    switch (cone.kind) {
    case 'z':
        return is_dual || largest(v, cone.rows) == 0;
    case 'l':
        for (int i = 0; i < cone.rows; i++) {
            holds &= v[i] >= 0;
        }
        return holds;
    case 'b':
        return is_in_box(all, v, is_dual, slack);
    case 'q':
        return sqrt(dot(v + 1, v + 1, cone.rows - 1)) <= v[0] + slack;
    case 's':
        return least_eigenvalue(v, (int)cone.parameter) >= -slack;
    default:
        return is_in_triple(cone, v, is_dual, slack);
    }
}

static void assert_in_cones(const test_program *program, const double *v, bool is_dual) {
    const double slack = 1e-9 * (1 + largest(v, program->data.m));
    for (const test_cone *cone = list_cones(&program->cone); cone->kind; cone++) {
        if (!is_in_cone(&program->cone, *cone, v, is_dual, slack)) {
            fail_msg("%s is outside the cone %c at row %d", is_dual ? "y" : "s", cone->kind,
                     cone->first);
        }
    }
}

/* The three terms must sum to about zero. */
static void assert_balance(const double *a, const double *b, const double *c, double sign,
                           int count, double eps) {
    const double size = fmax(largest(a, count), fmax(largest(b, count), largest(c, count)));
    for (int i = 0; i < count; i++) {
        assert_at_most(fabs(a[i] + b[i] + sign * c[i]), eps + eps * size);
    }
}

void assert_solution(const test_program *program, const berth_conic_solution *solution,
                     double eps) {
    const int n = program->data.n;
    const int m = program->data.m;
    const double *px = times_p(program, solution->x);
    assert_balance(times_a(program, false, solution->x), solution->s, program->b, -1, m, eps);
    assert_balance(px, times_a(program, true, solution->y), program->c, 1, n, eps);
    assert_balance(&(double){dot(px, solution->x, n)}, &(double){dot(program->c, solution->x, n)},
                   &(double){dot(program->b, solution->y, m)}, 1, 1, eps);
    assert_in_cones(program, solution->s, false);
    assert_in_cones(program, solution->y, true);
}

void assert_infeasible(const test_program *program, const double *y, double eps) {
    assert_at_most(fabs(dot(program->b, y, program->data.m) + 1), 1e-9);
    assert_at_most(largest(times_a(program, true, y), program->data.n), eps);
    assert_in_cones(program, y, true);
}

void assert_unbounded(const test_program *program, const berth_conic_solution *ray, double eps) {
    const int m = program->data.m;
    double *residual = memcpy(held(m, sizeof(double)), ray->s, m * sizeof(double));
    assert_at_most(fabs(dot(program->c, ray->x, program->data.n) + 1), 1e-9);
    assert_at_most(largest(add_product(&program->a, false, ray->x, residual), m), eps);
    assert_at_most(largest(times_p(program, ray->x), program->data.n), eps);
    assert_in_cones(program, ray->s, false);
}
