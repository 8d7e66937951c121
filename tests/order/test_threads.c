/* The passes of analysis on matrices that are large enough to be shared among threads. */
#include "patterns.h"
#include "sparse/analysis/order/order.h"
#include "sparse/analysis/transform/scaling.h"
#include "sparse/factor/cpu/plan.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

enum { N = 90000, SIDE = 300, THREADS = 7 };

static berth_error error;
static int32_t shuffled[N];

static void shuffle(void) {
    uint64_t seed = 1;
    for (int32_t k = 0; k < N; k++) {
        const int32_t other = random_below(&seed, k + 1);
        shuffled[k] = shuffled[other];
        shuffled[other] = k;
    }
}

typedef enum { SCATTERED_MESH, FOREST, CATERPILLAR, ARROW, BLOCK_MESH, SHAPES } shape;

static brt_pattern pattern_of(shape which) {
    uint64_t seed = which;
    shuffle();
    if (which == BLOCK_MESH) {
        join_grid(0, SIDE / 3, SIDE, 1, 3);
    }
    for (int32_t v = 1; v < N; v++) {
        for (int32_t k = 0; k < 3; k++) {
            const int32_t steps[] = {1, SIDE, SIDE + 1};
            if (which == SCATTERED_MESH && v >= steps[k] && (k == 1 || v % SIDE)) {
                join(shuffled[v], shuffled[v - steps[k]]);
            } else if (which == FOREST) {
                join(v, v - random_below(&seed, v % 700 + 1));
            } else if (which == CATERPILLAR) {
                join(v, (int32_t)brt_max(0, v - v % 3 - 3 * (v % 3 == 0 ? k + 1 : k)));
            } else if (which == ARROW) {
                join(v, random_below(&seed, 200));
            }
        }
    }
    return finish_pattern(N);
}

static void assert_same_indices(const int32_t *a, const int32_t *b, int64_t count) {
    assert_int_equal(!a, !b);
    if (a && b) {
        assert_memory_equal(a, b, (size_t)count * sizeof *a);
    }
}

static void the_order_the_tree_and_the_rows_ignore_the_threads(void **state) {
    (void)state;
    for (int k = 0; k < 2 * SHAPES; k++) {
        brt_pattern pattern = pattern_of((shape)(k / 2));
        brt_symbolic trees[2];
        brt_supernodes nodes[2];
        for (int run = 0; run < 2; run++) {
            const brt_order_request request = {.method = k % 2 ? BERTH_ORDER_DISSECTION
                                                               : BERTH_ORDER_MINIMUM_DEGREE,
                                               .threads = run ? THREADS : 1};
            assert_ok(brt_order(&pattern, &request, &trees[run], &(berth_ordering){0}, &error),
                      &error);
            assert_ok(brt_find_supernodes(&pattern, &trees[run], brt_cpu_should_merge, NULL,
                                          request.threads, &nodes[run], &error),
                      &error);
        }
        assert_same_elimination(&trees[0], &trees[1]);
        assert_int_equal(nodes[0].count, nodes[1].count);
        assert_same_indices(nodes[0].order, nodes[1].order, N);
        assert_same_indices(nodes[0].first, nodes[1].first, nodes[0].count);
        assert_same_indices(nodes[0].parent, nodes[1].parent, nodes[0].count);
        assert_same_indices(nodes[0].rows, nodes[1].rows, nodes[0].row_starts[nodes[0].count]);
        for (int run = 0; run < 2; run++) {
            brt_symbolic_free(&trees[run]);
            brt_supernodes_free(&nodes[run]);
        }
        brt_pattern_free(&pattern);
    }
}

/* Only so large a graph is numbered anew, and only its first allocations differ from a small one's.
 */
static void a_large_ordering_survives_a_lack_of_memory(void **state) {
    (void)state;
    brt_pattern pattern = pattern_of(SCATTERED_MESH);
    const brt_order_request request = {.method = BERTH_ORDER_DISSECTION, .threads = THREADS};
    for (int64_t k = 1; k <= 40; k++) {
        brt_symbolic tree;
        fail_allocation(k);
        assert_int_equal(brt_order(&pattern, &request, &tree, &(berth_ordering){0}, NULL),
                         BERTH_OUT_OF_MEMORY);
        assert_int_equal(tally_allocations().live_blocks, 0);
    }
    fail_allocation(0);
    brt_pattern_free(&pattern);
}

typedef struct {
    int32_t rows[8 * N];
    int32_t columns[8 * N];
    int32_t starts[N + 1];
    double values[8 * N];
    int32_t count;
} entries;

static entries given;

static void add(int32_t row, int32_t column, double value) {
    given.rows[given.count] = row;
    given.columns[given.count] = column;
    given.values[given.count++] = value;
}

/* [H Aᵀ; A 0] by unsorted rows with duplicates, where the rows of A compete for columns. */
static berth_matrix saddle_point(berth_layout layout, berth_triangle triangle) {
    enum { VARIABLES = 2 * N / 3 };
    uint64_t seed = 5;
    given.count = 0;
    for (int32_t row = 0; row < N; row++) {
        given.starts[row] = given.count;
        if (row < VARIABLES) {
            add(row, row, ldexp(1, random_below(&seed, 13) - 6));
        }
        for (int k = 0; row >= VARIABLES && k < 12; k++) {
            add(row, k ? random_below(&seed, VARIABLES) : 2 * (row - VARIABLES),
                1 + random_below(&seed, 5));
        }
        if (row % 100 == 0) {
            add(row, given.columns[given.count - 1], 1);
        }
    }
    given.starts[N] = given.count;
    return (berth_matrix){.rows = N,
                          .cols = N,
                          .layout = layout,
                          .triangle = triangle,
                          .starts = given.starts,
                          .indices = layout == BERTH_TRIPLETS ? given.rows : given.columns,
                          .column_indices = given.columns,
                          .entries = given.count};
}

static double stored_value(const brt_matrix *m, int32_t index) {
    const int32_t source = brt_source_of(m, index);
    double sum = source >= 0 ? given.values[source] : 0;
    for (int32_t k = 1; source <= SOURCE_LISTS && k <= m->lists.items[SOURCE_LISTS - source]; k++) {
        sum += given.values[m->lists.items[SOURCE_LISTS - source + k]];
    }
    return sum;
}

static double weight_of(int32_t row, int32_t column) {
    return 1 + (row % 17) * (column % 13 + 1);
}

/* A sum over the lower triangle, in which the entries' places count. */
static double checksum_of(const brt_matrix *m, bool is_transposed) {
    double sum = 0;
    for (int32_t row = 0; row < m->n; row++) {
        for (int32_t k = m->rows.rowptr[row]; k < m->rows.rowptr[row + 1]; k++) {
            const int32_t column = m->rows.columns[k];
            assert_true(k == m->rows.rowptr[row] || column > m->rows.columns[k - 1]);
            const bool is_mirror = m->value_count > m->entries && column > row;
            const double value =
                stored_value(m, brt_value_index(&m->rows, k) + (is_mirror ? m->entries : 0));
            sum += is_transposed ? (column >= row) * value * weight_of(column, row)
                                 : (column <= row) * value * weight_of(row, column);
        }
    }
    return sum;
}

static void every_layout_gives_every_form(void **state) {
    (void)state;
    for (int k = 0; k < 3 * 4; k++) {
        const berth_layout layout = (berth_layout)(k % 3);
        const bool is_transposed = layout == BERTH_CSC;
        const berth_triangle side = is_transposed ? BERTH_UPPER : BERTH_LOWER;
        const berth_matrix matrix = saddle_point(layout, k / 3 % 2 ? BERTH_BOTH : side);
        double expected = 0;
        for (int32_t e = 0; e < given.count; e++) {
            expected += given.values[e] * weight_of(given.rows[e], given.columns[e]);
        }
        brt_matrix form;
        assert_ok(brt_check_entries(&matrix, THREADS, &error), &error);
        assert_ok(k < 6 ? brt_import_symmetric(&matrix, THREADS, &form, &error)
                        : brt_import_general(&matrix, (brt_unfolding){0}, THREADS, &form, &error),
                  &error);
        assert_ok(brt_complete_matrix(&form, false, false, THREADS, &error), &error);
        assert_true(checksum_of(&form, is_transposed) == expected);
        brt_release_matrix(&form);
        given.columns[given.count / 2] = k % 2 ? N : -1;
        assert_int_equal(brt_check_entries(&matrix, THREADS, &error), BERTH_BAD_INDEX);
    }
}

static void the_matching_is_whole_and_its_entries_are_the_largest(void **state) {
    (void)state;
    static int32_t row_of[2][N];
    static double scales[2][N];
    static bool is_taken[N];
    const berth_matrix matrix = saddle_point(BERTH_CSR, BERTH_LOWER);
    brt_matrix form;
    assert_ok(brt_import_symmetric(&matrix, THREADS, &form, &error), &error);
    double *values = malloc((size_t)form.entries * sizeof *values);
    for (int32_t k = 0; k < form.entries; k++) {
        values[k] = stored_value(&form, k);
    }
    for (int run = 0; run < 2; run++) {
        brt_scaling scaling;
        assert_true(brt_scaling_start(&form, values, run ? THREADS : 1, &scaling));
        assert_ok(brt_match(&scaling, row_of[run], &error), &error);
        int32_t matched = 0;
        for (int32_t row = 0; row < N; row++) {
            for (int32_t k = form.rows.rowptr[row]; k < form.rows.rowptr[row + 1]; k++) {
                const int32_t column = form.rows.columns[k];
                const double size = values[form.rows.value_index[k]] *
                                    exp2(scaling.rows[row] + scaling.columns[column]);
                assert_true(size < 1.05);
                matched += row_of[run][column] == row && size > 0.85;
            }
        }
        assert_int_equal(matched, N);
        memcpy(scales[run], scaling.columns, sizeof scales[run]);
        brt_scaling_free(&scaling);
    }
    assert_memory_equal(scales[0], scales[1], sizeof scales[0]);
    assert_same_indices(row_of[0], row_of[1], N);
    for (int32_t column = 0; column < N; column++) {
        assert_false(is_taken[row_of[0][column]]);
        is_taken[row_of[0][column]] = true;
    }
    free(values);
    brt_release_matrix(&form);
}

static void a_start_that_falls_is_named(void **state) {
    (void)state;
    static int32_t starts[N + 1];
    const berth_matrix matrix = {.rows = N, .cols = N, .starts = starts};
    assert_ok(brt_check_entries(&matrix, THREADS, &error), &error);
    starts[N - 1] = 1;
    assert_int_equal(brt_check_entries(&matrix, THREADS, &error), BERTH_BAD_INDEX);
    assert_non_null(strstr(error.message, "starts[90000] is 0"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_order_the_tree_and_the_rows_ignore_the_threads),
        cmocka_unit_test(a_large_ordering_survives_a_lack_of_memory),
        cmocka_unit_test(every_layout_gives_every_form),
        cmocka_unit_test(a_start_that_falls_is_named),
        cmocka_unit_test(the_matching_is_whole_and_its_entries_are_the_largest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
