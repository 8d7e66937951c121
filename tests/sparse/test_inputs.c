/* Every way of giving a matrix means the same matrix. */
#include "sparse/suite.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int32_t line; /* what the layout groups by */
    int32_t index;
    int32_t shuffle;
    double value;
} entry;

static int compare_entries(const void *left, const void *right) {
    const entry *a = left;
    const entry *b = right;
    return a->line != b->line ? a->line - b->line : a->shuffle - b->shuffle;
}

static void put_index(void *array, int bits, int64_t k, int64_t value) {
    if (bits == 64) {
        ((int64_t *)array)[k] = value;
    } else {
        ((int32_t *)array)[k] = (int32_t)value;
    }
}

/* Lists every third value as two halves. */
static int32_t list_entries(const test_system *system, const berth_matrix *form, entry *entries) {
    int32_t count = 0;
    for (int32_t k = 0; k < 2 * system->entries; k++) {
        bool upper = k % 2;
        int32_t row = upper ? system->columns[k / 2] : system->rows[k / 2];
        int32_t column = upper ? system->rows[k / 2] : system->columns[k / 2];
        if (row == column ? upper : form->triangle == (upper ? BERTH_LOWER : BERTH_UPPER)) {
            continue;
        }
        int parts = k % 3 ? 1 : 2;
        for (int part = 0; part < parts; part++) {
            bool by_rows = form->layout == BERTH_CSR;
            entries[count++] = (entry){by_rows ? row : column, by_rows ? column : row,
                                       random_below(1 << 20), system->values[k / 2] / parts};
        }
    }
    return count;
}

/* Fills in the arrays of `form`, unsorted and with duplicates. */
static berth_matrix encode(const test_system *system, berth_matrix form) {
    entry *entries = held(4 * (int64_t)system->entries, sizeof *entries);
    int32_t count = list_entries(system, &form, entries);
    if (form.layout != BERTH_TRIPLETS) {
        qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    }
    void *starts = held(system->n + 1, sizeof(int64_t));
    void *indices = held(count, sizeof(int64_t));
    void *columns = held(count, sizeof(int64_t));
    double *values = held(count, sizeof *values);
    for (int32_t k = 0; k < count; k++) {
        put_index(indices, form.index_bits, k, entries[k].index + form.base);
        put_index(columns, form.index_bits, k, entries[k].line + form.base);
        values[k] = entries[k].value;
    }
    for (int32_t line = 0, k = 0; line <= system->n; line++) {
        while (k < count && entries[k].line < line) {
            k++;
        }
        put_index(starts, form.index_bits, line, k + form.base);
    }
    form.rows = form.cols = system->n;
    form.entries = count;
    form.starts = starts;
    form.indices = indices;
    form.column_indices = columns;
    form.values = values;
    return form;
}

static void every_layout_triangle_base_and_width_gives_the_answer(void **state) {
    (void)state;
    test_system *system = random_system(60, 25, 8);
    berth_options options = suite_options();
    for (int form = 0; form < 9; form++) {
        berth_matrix matrix = encode(system, (berth_matrix){.layout = (berth_layout)(form % 3),
                                                            .triangle = (berth_triangle)(form / 3),
                                                            .kind = BERTH_SYMMETRIC,
                                                            .base = form % 2,
                                                            .index_bits = form & 2 ? 64 : 32});
        berth_solver *solver;
        OK(berth_analyse(&matrix, &options, &solver, &error));
        OK(berth_factor(solver, matrix.values, &error));
        assert_solves(solver, system, 1, 1e-14);
        assert_inertia(solver, 0, 25, 35, 0);
        berth_solver_free(solver);
    }
}

static test_system sorted_by_columns(const test_system *system) {
    entry *entries = held(system->entries, sizeof *entries);
    for (int32_t k = 0; k < system->entries; k++) {
        entries[k] =
            (entry){system->columns[k], system->rows[k], system->rows[k], system->values[k]};
    }
    qsort(entries, (size_t)system->entries, sizeof *entries, compare_entries);
    test_system sorted = *system;
    sorted.rows = held(system->entries, sizeof *sorted.rows);
    sorted.columns = held(system->entries, sizeof *sorted.columns);
    sorted.values = held(system->entries, sizeof *sorted.values);
    for (int32_t k = 0; k < system->entries; k++) {
        sorted.rows[k] = entries[k].index;
        sorted.columns[k] = entries[k].line;
        sorted.values[k] = entries[k].value;
    }
    return sorted;
}

static void sorted_entries_give_the_same_bits_in_less_device_memory(void **state) {
    (void)state;
    const test_system *system = grid_system(12);
    const test_system sorted = sorted_by_columns(system);
    berth_solver *solvers[] = {factored(system, NULL), factored(&sorted, NULL)};
    const double *b = random_vector(system->n);
    double *x[] = {held(system->n, sizeof *b), held(system->n, sizeof *b)};
    int64_t bytes[2];
    for (int i = 0; i < 2; i++) {
        OK(berth_solve(solvers[i], b, x[i], 1, &error));
        bytes[i] = statistics(solvers[i]).device_bytes;
        berth_solver_free(solvers[i]);
    }
    assert_backward_error(system, b, x[1], 1e-14);
    assert_memory_equal(x[0], x[1], (size_t)system->n * sizeof *b);
    /* CUDA's and HIP's pages hide so small a difference. */
    assert_true(strstr(suite_device, "opencl") ? bytes[1] < bytes[0] : bytes[1] <= bytes[0]);
}

static void the_callers_arrays_are_neither_changed_nor_kept(void **state) {
    (void)state;
    test_system *system = random_system(50, 20, 3);
    berth_matrix matrix = encode(system, (berth_matrix){.kind = BERTH_SYMMETRIC, .index_bits = 64});
    size_t bytes = (size_t)matrix.entries * sizeof(double);
    void *indices = memcpy(held(1, bytes), matrix.indices, bytes);
    void *values = memcpy(held(1, bytes), matrix.values, bytes);
    berth_options options = suite_options();
    options.signs = signs_of(system);
    berth_solver *solver;
    OK(berth_analyse(&matrix, &options, &solver, &error));
    assert_memory_equal(indices, matrix.indices, bytes);
    memset((void *)matrix.indices, -1, bytes);
    memset((void *)matrix.starts, -1, 51 * sizeof(int64_t));
    memset((void *)options.signs, -1, 50);

    OK(berth_factor(solver, matrix.values, &error));
    assert_memory_equal(values, matrix.values, bytes);
    memset((void *)matrix.values, -1, bytes);
    OK(berth_refactor_diagonal(solver, system->values, &error));
    assert_solves(solver, system, 1, 1e-14);
    berth_solver_free(solver);
}

static void an_absent_diagonal_entry_is_zero_until_a_diagonal_sets_it(void **state) {
    (void)state;
    test_system *system = small_system(2, 1, (double[]){2, 1, 0});
    berth_options options = suite_options();
    options.ordering = BERTH_ORDER_NATURAL;
    berth_solver *solver = factored(system, &options);
    assert_inertia(solver, 0, 1, 1, 0);
    assert_solves(solver, system, 1, 1e-14);
    OK(berth_refactor_diagonal(solver, (double[]){2, 5}, &error));
    assert_inertia(solver, 0, 2, 0, 0);
    assert_solves(solver, small_system(2, 2, (double[]){2, 1, 5}), 1, 1e-14);
    berth_solver_free(solver);
}

static void systems_of_no_and_one_unknown_solve(void **state) {
    (void)state;
    berth_solver *solver = factored(small_system(0, 0, NULL), NULL);
    OK(berth_refactor_diagonal(solver, NULL, &error));
    OK(berth_solve(solver, NULL, NULL, 1, &error));
    assert_inertia(solver, 0, 0, 0, 0);
    berth_solver_free(solver);

    solver = factored(small_system(1, 0, (double[]){-4}), NULL);
    double x[] = {2, 0};
    OK(berth_solve(solver, x, x, 2, &error));
    assert_true(x[0] == -0.5 && x[1] == 0 && statistics(solver).backward_error == 0);
    assert_inertia(solver, 0, 0, 1, 0);
    berth_solver_free(solver);
}

static test_system *arrow_system(int32_t n) {
    double *lower = held((int64_t)n * n, sizeof *lower);
    for (int32_t i = 0; i < n; i++) {
        lower[i * (i + 1) / 2] = 1;
        lower[i * (i + 1) / 2 + i] = n;
    }
    return small_system(n, n, lower);
}

static void the_callers_ordering_decides_the_fill(void **state) {
    (void)state;
    test_system *arrow = arrow_system(20);
    int32_t order[20];
    berth_options options = suite_options();
    options.permutation = order;
    for (int32_t shift = 0; shift < 2; shift++) {
        for (int32_t k = 0; k < 20; k++) {
            order[k] = (k + shift) % 20;
        }
        berth_solver *solver = factored(arrow, &options);
        assert_int_equal(statistics(solver).ordering, BERTH_ORDER_GIVEN);
        assert_int_equal(statistics(solver).factor_entries, shift ? 39 : 210);
        assert_solves(solver, arrow, 1, 1e-14);
        berth_solver_free(solver);
    }
}

static void an_ordering_read_back_or_saved_gives_the_same_factor(void **state) {
    (void)state;
    test_system *system = grid_system(12);
    berth_solver *first = factored(system, NULL);
    int32_t *order = held(system->n, sizeof *order);
    const char *path = scratch_path("grid.order");
    OK(berth_read_permutation(first, order, &error));
    OK(berth_save_ordering(first, path, &error));

    berth_options options[] = {suite_options(), suite_options()};
    options[0].permutation = order;
    options[1].ordering_file = path;
    for (int k = 0; k < 2; k++) {
        berth_solver *again = factored(system, &options[k]);
        assert_int_equal(statistics(again).ordering, BERTH_ORDER_GIVEN);
        assert_int_equal(statistics(again).factor_entries, statistics(first).factor_entries);
        assert_solves(again, system, 1, 1e-14);
        berth_solver_free(again);
    }
    berth_solver_free(first);

    berth_matrix other = lower_triplets(grid_system(11));
    REFUSED(berth_analyse(&other, &options[1], &first, &error), BERTH_BAD_FILE, "grid.order");
}

int run_input_tests(void) {
    const struct CMUnitTest inputs[] = {
        TEST(every_layout_triangle_base_and_width_gives_the_answer),
        TEST(sorted_entries_give_the_same_bits_in_less_device_memory),
        TEST(the_callers_arrays_are_neither_changed_nor_kept),
        TEST(an_absent_diagonal_entry_is_zero_until_a_diagonal_sets_it),
        TEST(systems_of_no_and_one_unknown_solve),
        TEST(the_callers_ordering_decides_the_fill),
        TEST(an_ordering_read_back_or_saved_gives_the_same_factor),
    };
    return cmocka_run_group_tests(inputs, NULL, NULL);
}
