/* LU's block triangular form, its simplicial pivots and its batches. */
#include "sparse/driver/solver.h"

#include "methods/checks.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

/* Repeated work would let a GPU trade fill for fewer launches. */
#define ONCE .expected_factorisations = 1, .expected_solves = 1

static const brt_split *split_of(const berth_solver *solver) {
    return &solver->transform.split;
}

static const triplets *shuffled(const triplets *a) {
    return with_rows_shuffled(transposed(with_rows_shuffled(transposed(a))));
}

static double small_value(void) {
    return 0.05 + 1e-7 * random_below(1000000);
}

/* Copies of a block on the diagonal, of which each takes from the one before. */
static triplets *chain_of(const triplets *block, int32_t copies) {
    triplets *a = new_triplets(block->n * copies, (block->entries + block->n) * copies);
    for (int32_t first = 0; first < a->n; first += block->n) {
        for (int32_t k = 0; k < block->entries; k++) {
            put(a, first + block->rows[k], first + block->columns[k], block->values[k]);
        }
        for (int32_t i = 0; first > 0 && i < block->n; i++) {
            put(a, first + i, first - 1 - random_below(block->n), 0.01 * small_value());
        }
    }
    return a;
}

/* Each state steps forward or falls back to an earlier one, so hardly an entry has a mirror. */
static triplets *falling_chain(int32_t n) {
    triplets *a = new_triplets(n, 3 * n);
    for (int32_t i = 0; i < n; i++) {
        put(a, i, i, 1);
        put(a, i, (i + 1) % n, -0.45);
        put(a, i, random_below(i + 1), -0.45);
    }
    return a;
}

/* Refinement would hide a factor that is slightly wrong. Five vectors make a block. */
static void assert_factor_solves(berth_solver *solver, const triplets *a) {
    for (int round = 0; round < 4; round++) {
        const int64_t count = round < 2 ? 1 : 5;
        const double *b = random_vector(count * a->n);
        double *x = held(count * a->n, sizeof *x);
        OK(berth_solve_with(solver, WITH(.transpose = round % 2, .refinement_steps = -1), b, x,
                            count, &error));
        for (int64_t k = 0; k < count; k++) {
            assert_at_most(
                backward_error(round % 2 ? transposed(a) : a, b + k * a->n, x + k * a->n), 1e-13);
        }
    }
}

static void assert_determinant(berth_determinant found, const triplets *a) {
    double *dense = as_dense(a, a->n);
    int *rows = held(a->n, sizeof *rows);
    assert_int_equal(LAPACKE_dgetrf(LAPACK_COL_MAJOR, a->n, a->n, dense, a->n, rows), 0);
    double sign = 1;
    double logarithm = 0;
    for (int64_t i = 0; i < a->n; i++) {
        sign *= copysign(1, dense[i * a->n + i]) * (rows[i] == i + 1 ? 1 : -1);
        logarithm += log(fabs(dense[i * a->n + i]));
    }
    assert_true(found.sign[0] == sign);
    assert_at_most(fabs(found.logarithm - logarithm), 1e-9 * a->n);
}

static void assert_has_determinant(berth_solver *solver, const triplets *a) {
    berth_determinant found;
    OK(berth_log_determinant(solver, &found, &error));
    assert_determinant(found, a);
}

static void a_shuffled_triangle_has_no_fill(void **state) {
    (void)state;
    enum { N = 900 };
    triplets *lower = new_triplets(N, 2 * N);
    for (int32_t i = 0; i < N; i++) {
        put(lower, i, i, i % 7 ? 1 : -3);
        if (i > 0) {
            put(lower, i, random_below(i), small_value());
        }
    }
    const triplets *a = shuffled(lower);
    berth_solver *solver = factored(general(a), OPTIONS(ONCE));
    assert_int_equal(statistics(solver).factor_entries, a->entries);
    assert_int_equal(statistics(solver).stored_entries, a->entries);
    assert_factor_solves(solver, a);
    assert_has_determinant(solver, a);
    berth_solver_free(solver);
}

static void tiny_blocks_share_one_plan(void **state) {
    (void)state;
    const triplets *block = from_dense(3, (double[]){4, 1, -2, 1, 5, 1, -1, 2, 6});
    const triplets *a = shuffled(chain_of(block, on_cpu() ? 200 : 3));
    berth_solver *solver = factored(general(a), OPTIONS(ONCE));
    assert_int_equal(statistics(solver).factor_entries, a->entries);
    assert_int_equal(split_of(solver)->stage_count, 0);
    assert_factor_solves(solver, a);
    assert_has_determinant(solver, a);
    berth_solver_free(solver);
}

static void large_blocks_are_factored_apart(void **state) {
    (void)state;
    const triplets *block = grid(36, 2);
    const triplets *a = chain_of(block, 3);
    berth_solver *alone = factored(general(block), OPTIONS(ONCE));
    berth_solver *solver = factored(general(a), OPTIONS(ONCE));
    assert_int_equal(split_of(solver)->stage_count, 3);
    assert_at_most((double)statistics(solver).factor_entries,
                   3.3 * (double)statistics(alone).factor_entries);
    assert_factor_solves(solver, a);
    berth_determinant of_block;
    berth_determinant of_all;
    OK(berth_log_determinant(alone, &of_block, &error));
    OK(berth_log_determinant(solver, &of_all, &error));
    assert_at_most(fabs(of_all.logarithm - 3 * of_block.logarithm), 1e-7);
    berth_solver_free(solver);

    solver = factored(general(a), OPTIONS(ONCE, .pivoting = BERTH_PIVOTING_ALWAYS));
    assert_in_range(split_of(solver)->stage_count, 0, 1);
    assert_factor_solves(solver, a);
    berth_solver_free(solver);
    berth_solver_free(alone);
}

static void a_long_chain_of_cores_is_merged(void **state) {
    (void)state;
    if (!on_cpu()) {
        skip();
    }
    const triplets *a = chain_of(ragged(50, 30, false), 300);
    berth_solver *solver = factored(general(a), OPTIONS(ONCE));
    assert_in_range(split_of(solver)->stage_count, 2, 256);
    assert_factor_solves(solver, a);
    berth_solver_free(solver);
}

static void an_unsymmetric_pattern_gets_an_unsymmetric_order(void **state) {
    (void)state;
    const triplets *a = shuffled(falling_chain(2500));
    const char *path = scratch_path("chain.order");
    berth_solver *solver = factored(general(a), OPTIONS(ONCE));
    berth_solver *symmetrised =
        factored(general(a), OPTIONS(ONCE, .ordering = BERTH_ORDER_DISSECTION));
    assert_factor_solves(solver, a);
    assert_factor_solves(symmetrised, a);
    if (on_cpu()) {
        assert_true(3 * statistics(solver).factor_entries < statistics(symmetrised).factor_entries);
    }
    OK(berth_save_ordering(solver, path, &error));
    berth_solver *again = factored(general(a), OPTIONS(ONCE, .ordering_file = path));
    assert_int_equal(statistics(again).factor_entries, statistics(solver).factor_entries);
    berth_solver_free(again);
    berth_solver_free(symmetrised);
    berth_solver_free(solver);
}

/* Its pivots update a core, and its full row and column are too long to search. */
static void simplicial_pivots_come_before_a_core(void **state) {
    (void)state;
    const triplets *a = ragged(sized(700, 400), 3, false);
    berth_solver *solver = factored(general(a), OPTIONS(ONCE));
    assert_true(split_of(solver)->simplicial > 0 && split_of(solver)->core.n > 0);
    assert_factor_solves(solver, a);
    assert_has_determinant(solver, a);
    fail_allocation(0);
    OK(berth_factor(solver, a->values, &error));
    assert_int_equal(tally_allocations().calls, 0);
    berth_set_allocator(NULL);
    berth_solver_free(solver);
}

/* A cycle leaves a dense block, and each of its rows takes from most of that block. */
static void long_rows_make_cheap_pivots(void **state) {
    (void)state;
    enum { DENSE = 140, N = DENSE + 20 };
    triplets *a = new_triplets(N, N * N);
    for (int32_t i = 0; i < N; i++) {
        put(a, i, i, 30);
        put(a, i, (i + 1) % N, 1);
        for (int32_t j = 0; j < DENSE; j++) {
            if (j != i && j != (i + 1) % N && random_below(4) > 0) {
                put(a, i, j, small_value());
            }
        }
    }
    berth_solver *solver = factored(general(a), OPTIONS(ONCE));
    assert_true(!on_cpu() || split_of(solver)->simplicial >= N - DENSE - 1);
    assert_factor_solves(solver, a);
    berth_solver_free(solver);
}

/* Half of its vertices have four neighbours, and half eight. */
static void a_triangulation_is_not_taken_for_a_network(void **state) {
    (void)state;
    enum { SIDE = 60, N = SIDE * SIDE };
    triplets *a = new_triplets(N, 9 * N);
    for (int32_t k = 0; k < 9 * N; k++) {
        const int32_t u = k / 9;
        const int32_t dx = k % 3 - 1;
        const int32_t dy = k / 3 % 3 - 1;
        const int32_t x = u % SIDE + dx;
        const int32_t y = u / SIDE + dy;
        if (x >= 0 && x < SIDE && y >= 0 && y < SIDE && (dx * dy == 0 || (x + y) % 2 == 0)) {
            put(a, u, y * SIDE + x, dx == 0 && dy == 0 ? 2 : small_value());
        }
    }
    berth_solver *solver = factored(general(a), OPTIONS(ONCE));
    assert_int_equal(split_of(solver)->simplicial, 0);
    berth_solver_free(solver);
}

/* The second pivot of each small block is zero. */
static void a_lost_pivot_is_delayed_to_a_core(void **state) {
    (void)state;
    const triplets *block = from_dense(3, (double[]){1, 1, 1, 1, 1, -1, 1, -1, 1});
    triplets *a = new_triplets(300, 900);
    for (int32_t k = 0; k < 3 * block->entries; k++) {
        const int32_t first = k / block->entries * 3;
        const int32_t e = k % block->entries;
        put(a, first + block->rows[e], first + block->columns[e], block->values[e]);
    }
    for (int32_t i = 9; i < a->n; i++) {
        put(a, i, i, 1);
        put(a, i, random_below(i), small_value());
    }
    berth_solver *solver = factored(general(a), OPTIONS(.expected_solves = 1));
    assert_true(statistics(solver).delayed_pivots > 0);
    assert_int_equal(statistics(solver).perturbed_pivots, 0);
    assert_int_equal(statistics(solver).factor_entries, a->entries);
    assert_factor_solves(solver, a);
    assert_has_determinant(solver, a);
    berth_solver_free(solver);
}

/* Each block lacks one rank, but the entry between them gives one back. */
static void singular_blocks_that_touch_give_the_rank(void **state) {
    (void)state;
    const triplets *a = from_dense(
        5, (double[]){1, 1, 0, 0, 0, 1, 1, 0, 0, 0, 1, 0, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0, 1, 0, 2});
    berth_solver *solver = factored(general(a), OPTIONS());
    assert_solves(solver, a, false);
    assert_solves(solver, a, true);
    assert_int_equal(statistics(solver).perturbed_pivots, 1);
    berth_solver_free(solver);
}

static void a_bad_value_between_blocks_is_named(void **state) {
    (void)state;
    triplets *a = from_dense(3, (double[]){1, 0, 0, 2, 1, 3, 0, 0, 1});
    berth_solver *solver = factored(general(a), OPTIONS(ONCE));
    a->values[1] = NAN;
    REFUSED(berth_factor(solver, a->values, &error), BERTH_NOT_FINITE, "row 1, column 0");
    berth_solver_free(solver);
}

static void check_batch(const triplets *a, int64_t count) {
    enum { BATCH = 3 };
    const int64_t n = a->n;
    double *values = held((int64_t)BATCH * a->entries, sizeof *values);
    triplets members[BATCH];
    for (int64_t m = 0; m < BATCH; m++) {
        members[m] = *a;
        members[m].values = values + m * a->entries;
        for (int32_t k = 0; k < a->entries; k++) {
            members[m].values[k] = a->values[k] * (m == 1 ? -2 : 1) * (1 + 0.1 * small_value());
        }
    }
    berth_solver *solver = factored(general(members), OPTIONS(ONCE, .batch = BATCH));
    assert_int_equal(statistics(solver).method, BERTH_METHOD_LU);
    const double *b = random_vector(BATCH * count * n);
    double *x = held(BATCH * count * n, sizeof *x);
    for (int round = 0; round < 4; round++) {
        OK(berth_solve_with(solver, WITH(.transpose = round % 2, .refinement_steps = round / 2 - 1),
                            b, x, count, &error));
        for (int64_t v = 0; v < BATCH * count; v++) {
            const triplets *member = &members[v / count];
            assert_at_most(
                backward_error(round % 2 ? transposed(member) : member, b + v * n, x + v * n),
                1e-13);
        }
    }
    berth_determinant determinants[BATCH];
    OK(berth_log_determinant(solver, determinants, &error));
    for (int m = 0; n <= 500 && m < BATCH; m++) {
        assert_determinant(determinants[m], &members[m]);
    }
    berth_solver_free(solver);
}

void check_small_batches(void) {
    const triplets *block = from_dense(3, (double[]){4, 1, -2, 1, 5, 1, -1, 2, 6});
    check_batch(shuffled(chain_of(block, 2)), 1);
}

static void batches_take_every_kind_of_factor(void **state) {
    (void)state;
    check_batch(shuffled(falling_chain(40)), 1);
    check_batch(ragged(400, 3, false), 5);
    check_batch(ragged(200, 60, false), 1);
    check_batch(with_rows_shuffled(grid(36, 2)), 2);
    check_batch(chain_of(grid(36, 2), 2), 5);
}

int run_split_tests(void) {
    const struct CMUnitTest split[] = {
        TEST(a_shuffled_triangle_has_no_fill),
        TEST(tiny_blocks_share_one_plan),
        TEST(large_blocks_are_factored_apart),
        TEST(a_long_chain_of_cores_is_merged),
        TEST(an_unsymmetric_pattern_gets_an_unsymmetric_order),
        TEST(simplicial_pivots_come_before_a_core),
        TEST(long_rows_make_cheap_pivots),
        TEST(a_triangulation_is_not_taken_for_a_network),
        TEST(a_lost_pivot_is_delayed_to_a_core),
        TEST(singular_blocks_that_touch_give_the_rank),
        TEST(a_bad_value_between_blocks_is_named),
        TEST(batches_take_every_kind_of_factor),
    };
    return cmocka_run_group_tests(split, NULL, NULL);
}
