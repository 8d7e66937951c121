/* Threshold pivoting: 2 × 2 pivots, delays and null pivots. */
#include "methods/checks.h"

#include <math.h>
#include <string.h>

/* On a grid with `dimensions` sides, less `shift`. Its eigenvalues are sums of those of a line. */
static triplets *laplacian(int dimensions, int32_t side, bool is_neumann, double shift,
                           int64_t inertia[3]) {
    const int32_t n = (int32_t)pow(side, dimensions);
    triplets *a = new_triplets(n, (4 * dimensions + 1) * n);
    memset(inertia, 0, 3 * sizeof *inertia);
    for (int32_t i = 0; i < n; i++) {
        double diagonal = -shift;
        double eigenvalue = -shift;
        for (int32_t step = 1; step < n; step *= side) {
            const int32_t at = i / step % side;
            diagonal += 2 - (is_neumann && (at == 0 || at == side - 1));
            eigenvalue += 2 - 2 * cos(acos(-1) * (at + !is_neumann) / (side + !is_neumann));
            if (at > 0) {
                put(a, i, i - step, -1);
                put(a, i - step, i, -1);
            }
        }
        put(a, i, i, diagonal);
        inertia[fabs(eigenvalue) < 1e-12 ? 2 : eigenvalue < 0]++;
    }
    return a;
}

/* A whole shift makes many subdomains singular, and the middle one leaves no diagonal at all. */
static void laplacians_have_the_inertia_of_their_eigenvalues(void **state) {
    static const double shifts[] = {0, 1, 2.345, 4, 6};
    for (int trial = 0; trial < 20; trial += sized(1, 3)) {
        const int dimensions = 2 + trial % 2;
        int64_t inertia[3];
        const triplets *a = laplacian(dimensions, dimensions == 2 ? sized(90, 30) : sized(14, 8),
                                      trial / 2 % 2, shifts[trial / 4], inertia);
        berth_solver *solver = factored(symmetric(a), OPTIONS());
        assert_inertia(solver, inertia);
        assert_solves(solver, a, false);
        berth_solver_free(solver);
        release_all(state);
    }
}

/* Appends a definite block, one of whose rows has so many entries. */
static const triplets *with_long_row(const triplets *a, int32_t length) {
    triplets *whole = new_triplets(a->n + length, a->entries + 3 * length);
    for (int32_t k = 0; k < a->entries; k++) {
        put(whole, a->rows[k], a->columns[k], a->values[k]);
    }
    for (int32_t i = a->n; i < whole->n; i++) {
        put(whole, i, i, i == a->n ? 2 * length : 1);
        if (i > a->n) {
            put(whole, i, a->n, 1);
            put(whole, a->n, i, 1);
        }
    }
    return whole;
}

/* A shift of a few roundings is negligible as a pivot, but leaves no eigenvalue zero. */
static void a_tiny_eigenvalue_is_never_certain_to_be_zero(void **state) {
    int doubts = 0;
    for (int trial = 0; trial < 32; trial++) {
        int64_t exact[3], found[3];
        const double shift = ldexp(trial % 2 ? 1 : -1, trial / 4 % 4 - 49);
        const int32_t length = trial < 16 ? 0 : 400;
        const triplets *a =
            with_long_row(laplacian(2, 2 + trial / 2 % 2, true, shift, exact), length);
        exact[0] += length;
        exact[shift > 0] += exact[2];
        exact[2] = 0;
        berth_solver *solver = factored(symmetric(a), OPTIONS());
        const berth_status status = berth_inertia(solver, 0, found, &error);
        if (statistics(solver).inertia_certain) {
            assert_memory_equal(found, exact, sizeof exact);
        }
        doubts += !status && found[2] == 1;
        berth_solver_free(solver);
        release_all(state);
    }
    assert_true(doubts > 0);
}

/* Rounding gives the zero eigenvalue the sign of the entries' sum, which a factor may resolve. */
static void rounded_entries_leave_the_inertia_certain(void **state) {
    int64_t zeros = 0;
    for (int trial = 0; trial < 8; trial++) {
        int64_t expected[3], found[3];
        const triplets *a = laplacian(2 + trial % 2, 2 + trial, true, 0, expected);
        long double sum = 0;
        for (int32_t k = 0; k < a->entries; k++) {
            a->values[k] /= 0.7 + trial;
            sum += a->values[k];
        }
        berth_solver *solver = factored(symmetric(a), OPTIONS());
        OK(berth_inertia(solver, 0, found, &error));
        if (found[2] == 0 && sum != 0) {
            expected[2] = 0;
            expected[sum < 0]++;
        }
        assert_inertia(solver, expected);
        zeros += found[2];
        berth_solver_free(solver);
        release_all(state);
    }
    assert_true(zeros >= 4);
}

/* The flows on a grid's edges, with one balance for each node. The balances sum to zero, and every
 * seventh is there twice. */
static triplets *network(int32_t side, int64_t inertia[3]) {
    const int32_t nodes = side * side;
    const int32_t edges = 2 * side * (side - 1);
    const int32_t repeats = (nodes + 6) / 7;
    triplets *a = new_triplets(edges + nodes + repeats, 9 * edges);
    for (int32_t e = 0; e < edges; e++) {
        const int32_t line = e / 2 / (side - 1);
        const int32_t along = e / 2 % (side - 1);
        put(a, e, e, 1 + e % 5);
        for (int end = 0; end < 2; end++) {
            const int32_t node = e % 2 ? line * side + along + end : (along + end) * side + line;
            for (int copy = 0; copy <= (node % 7 == 0); copy++) {
                const int32_t row = edges + (copy ? nodes + node / 7 : node);
                put(a, row, e, end ? 1 : -1);
                put(a, e, row, end ? 1 : -1);
            }
        }
    }
    memcpy(inertia, (int64_t[]){edges, nodes - 1, repeats + 1}, 3 * sizeof *inertia);
    return a;
}

static void dependent_constraints_are_counted(void **state) {
    (void)state;
    int64_t inertia[3];
    const triplets *a = network(sized(120, 16), inertia);
    berth_solver *solver = factored(symmetric(a), OPTIONS());
    assert_inertia(solver, inertia);
    assert_solves(solver, a, false);
    assert_true(statistics(solver).singular);
    berth_solver_free(solver);
}

void check_pivots_alone(const triplets *a, bool is_symmetric, int64_t memory_limit) {
    berth_solver *solver =
        factored(is_symmetric ? symmetric(a) : general(a),
                 OPTIONS(.method = is_symmetric ? BERTH_METHOD_LDL : BERTH_METHOD_LU,
                         .pivoting = BERTH_PIVOTING_ALWAYS, .pivot_threshold = 0.01,
                         .refinement_steps = -1, .memory_limit = memory_limit));
    for (int transpose = 0; transpose < 2; transpose++) {
        const triplets *system = transpose ? transposed(a) : a;
        const double *b = times(system, random_vector(a->n));
        double *x = held(a->n, sizeof *x);
        OK(berth_solve_with(solver, WITH(.transpose = transpose), b, x, 1, &error));
        assert_at_most(backward_error(system, b, x), 2e-12);
    }
    assert_int_equal(statistics(solver).streamed_bytes > 0, memory_limit > 0);
    berth_solver_free(solver);
}

/* Refinement would hide a factor that is slightly wrong. The sizes give every kind of front. */
static void the_pivoted_factor_alone_is_accurate(void **state) {
    static const char *const kernels[] = {"", "portable"};
    for (int32_t n = 2, round = 0; n < sized(600, 250); n += 1 + n / 4, round++) {
        setenv("BERTH_CPU_KERNELS", kernels[round / 2 % 2], 1);
        check_pivots_alone(random_square(n, 2 + n / 8, round % 3, REAL_VALUES, round % 2),
                           round % 2, 0);
        unsetenv("BERTH_CPU_KERNELS");
        release_all(state);
    }
}

static void a_pivoted_factor_may_pass_through_the_device(void **state) {
    (void)state;
    if (on_cpu()) {
        skip();
    }
    int64_t inertia[3];
    check_pivots_alone(laplacian(3, 20, false, 2.345, inertia), true, 10 << 20);
}

static void a_stricter_threshold_delays_more_and_later_values_keep_that(void **state) {
    (void)state;
    int64_t inertia[3];
    triplets *a = laplacian(2, 60, false, 2.345, inertia);
    const berth_matrix matrix = symmetric(a);
    berth_solver *lax = factored(matrix, OPTIONS(.pivoting = BERTH_PIVOTING_ALWAYS));
    berth_solver *strict =
        factored(matrix, OPTIONS(.pivoting = BERTH_PIVOTING_ALWAYS, .pivot_threshold = 0.05));
    const berth_statistics first = statistics(strict);
    assert_true(first.delayed_pivots > statistics(lax).delayed_pivots);

    double *doubled = held(matrix.entries, sizeof *doubled);
    for (int64_t k = 0; k < matrix.entries; k++) {
        doubled[k] = 2 * matrix.values[k];
    }
    fail_allocation(0);
    OK(berth_factor(strict, doubled, &error));
    assert_inertia(strict, inertia);
    assert_int_equal(tally_allocations().calls, 0);
    berth_set_allocator(NULL);
    assert_int_equal(statistics(strict).delayed_pivots, first.delayed_pivots);
    berth_solver_free(lax);
    berth_solver_free(strict);
}

static void delays_do_not_pile_up_over_many_values(void **state) {
    (void)state;
    if (!on_cpu()) {
        skip();
    }
    int64_t inertia[3];
    const berth_matrix matrix = symmetric(laplacian(2, 24, false, 2.345, inertia));
    berth_solver *solver =
        factored(matrix, OPTIONS(.pivoting = BERTH_PIVOTING_ALWAYS, .pivot_threshold = 0.05));
    int fresh_starts = 0;
    for (int round = 0; round < 60; round++) {
        const int64_t before = statistics(solver).delayed_pivots;
        OK(berth_factor(solver, random_vector(matrix.entries), &error));
        fresh_starts += statistics(solver).delayed_pivots < before;
    }
    berth_solver_free(solver);
    assert_in_range(fresh_starts, 1, 20);
}

static void delays_repeat_at_any_thread_count(void **state) {
    (void)state;
    int64_t inertia[3];
    const triplets *a = laplacian(2, sized(150, 30), true, 2, inertia);
    const double *b = times(a, random_vector(a->n));
    double *x[2];
    for (int i = 0; i < 2; i++) {
        berth_solver *solver =
            factored(symmetric(a), OPTIONS(.threads = 1 + 2 * i, .pivot_threshold = 0.05));
        OK(berth_solve(solver, b, x[i] = held(a->n, sizeof(double)), 1, &error));
        assert_true(statistics(solver).delayed_pivots > 0);
        berth_solver_free(solver);
    }
    assert_memory_equal(x[0], x[1], (size_t)a->n * sizeof(double));
}

int run_pivoting_tests(void) {
    const struct CMUnitTest tests[] = {
        TEST(laplacians_have_the_inertia_of_their_eigenvalues),
        TEST(a_tiny_eigenvalue_is_never_certain_to_be_zero),
        TEST(rounded_entries_leave_the_inertia_certain),
        TEST(dependent_constraints_are_counted),
        TEST(the_pivoted_factor_alone_is_accurate),
        TEST(a_pivoted_factor_may_pass_through_the_device),
        TEST(a_stricter_threshold_delays_more_and_later_values_keep_that),
        TEST(delays_do_not_pile_up_over_many_values),
        TEST(delays_repeat_at_any_thread_count)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
