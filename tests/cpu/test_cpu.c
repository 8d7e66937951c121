/* The CPU's factor, called as the driver calls it. */
#include "support/support.h"

#include "base/memory.h"
#include "cpu/systems.h"
#include "sparse/factor/factor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const brt_factor_ops *const cpu = &brt_cpu_factor_ops;
static berth_error error;

/* Between them: scalar chains, stars, forests, every small width, and fronts of several panels. */
static const system_shape shapes[] = {
    {.n = 1},
    {.n = 50},
    {.n = 30000, .band = 2, .ordering = BERTH_ORDER_NATURAL},
    {.n = 3000, .band = 40, .ordering = BERTH_ORDER_NATURAL},
    {.n = 20000, .random = 3000, .dense_rows = 9},
    {.n = 20000, .random = 9000},
    {.n = 3000, .random = 7000},
    {.n = 8000, .grid_side = 20},
    {.n = 2100, .dense_rows = 2099, .ordering = BERTH_ORDER_NATURAL},
};
static const system_shape cube = {.n = 2744, .grid_side = 14};

/* What the factors read: room for the largest of the tests' matrices. */
static double stored[2300000];
static double row_norms[30000];

static void *start(const test_system *system, brt_factor_spec spec) {
    spec.pattern = &system->pattern;
    spec.value_stride = system->pattern.entries;
    spec.threads = spec.threads ? spec.threads : 2;
    spec.batch = spec.batch ? spec.batch : 1;
    spec.columns = spec.columns ? spec.columns : 1;
    void *self;
    brt_needs needs;
    assert_ok(cpu->plan(&spec, &system->elimination, &self, &needs, &error), &error);
    assert_true(needs.stored_entries >= system->elimination.entries);
    assert_true(needs.host_bytes > 8 * needs.stored_entries * spec.batch);
    assert_ok(cpu->reserve(self, stored, row_norms, &error), &error);
    return self;
}

static berth_status factor(void *self, const test_system *system, const double *values,
                           brt_pivot_stats *stats) {
    store_values(system, values, stored, row_norms);
    return cpu->factor(self, stats, &error);
}

static double *random_vector(int64_t count, uint64_t seed) {
    double *vector = BRT_NEW(double, count);
    for (int64_t i = 0; i < count; i++) {
        vector[i] = random_value(&seed);
    }
    return vector;
}

static double largest(const double *vector, int32_t n) {
    double size = 0;
    for (int32_t i = 0; i < n; i++) {
        assert_true(isfinite(vector[i]));
        size = fmax(size, fabs(vector[i]));
    }
    return size;
}

static double residual_norm(const test_system *system, const double *b, const double *x) {
    int32_t n = system->pattern.n;
    double *residual = memcpy(BRT_NEW(double, n), b, (size_t)n * sizeof *b);
    for (int32_t e = 0; e < system->count; e++) {
        residual[system->rows[e]] -= system->values[e] * x[system->columns[e]];
        if (e >= n) {
            residual[system->columns[e]] -= system->values[e] * x[system->rows[e]];
        }
    }
    double norm = largest(residual, n);
    brt_free(residual);
    return norm;
}

/* Factors and solves, checks the inertia and the residual, and returns x. */
static double *solve_checked(const test_system *system, int threads) {
    int32_t n = system->pattern.n;
    void *self = start(system, (brt_factor_spec){.threads = threads, .rule.signs = system->signs});
    double *b = random_vector(n, 7);
    double *x = BRT_NEW(double, n);
    brt_pivot_stats result;
    assert_ok(factor(self, system, system->values, &result), &error);
    assert_ok(cpu->solve(self, BRT_PLAIN, brt_vector(b, n), brt_vector(x, n), &error), &error);
    int64_t negative = 0;
    for (int32_t i = 0; i < n; i++) {
        negative += system->signs[i] < 0;
    }
    assert_int_equal(result.negative, negative);
    assert_int_equal(result.positive, n - negative);
    assert_int_equal(result.first_wrong_sign, -1);
    assert_true(residual_norm(system, b, x) <= 1e-13 * (largest(row_norms, n) * largest(x, n) + 1));
    cpu->destroy(self);
    brt_free(b);
    return x;
}

static void every_shape_solves_to_the_same_bits_on_any_threads(void **state) {
    (void)state;
    for (size_t s = 0; s < BRT_LENGTH(shapes); s++) {
        test_system system = make_system(shapes[s], s);
        double *alone = solve_checked(&system, 1);
        for (int threads = 2; threads <= 7; threads += 5) {
            double *together = solve_checked(&system, threads);
            assert_memory_equal(alone, together, (size_t)shapes[s].n * sizeof *alone);
            brt_free(together);
        }
        brt_free(alone);
        free_system(&system);
    }
}

static berth_status try_plan(const test_system *system, void **self) {
    brt_factor_spec spec = {.pattern = &system->pattern, .threads = 2, .batch = 1, .columns = 1};
    brt_needs needs;
    return cpu->plan(&spec, &system->elimination, self, &needs, &error);
}

static void each_kernel_set_solves_every_width(void **state) {
    const char *name = *state;
    test_system system = make_system(cube, 1);
    void *self;
    setenv("BERTH_CPU_KERNELS", name, 1);
    if (try_plan(&system, &self) == BERTH_BAD_OPTION && strcmp(name, "portable") != 0) {
        free_system(&system);
        print_message("this processor does not run the %s kernels\n", name);
        skip();
    }
    cpu->destroy(self);
    brt_free(solve_checked(&system, 2));
    free_system(&system);
    for (int32_t n = 2; n < 400; n += n < 40 ? 1 : 37) {
        system = make_system((system_shape){.n = n, .dense_rows = n}, (uint64_t)n);
        brt_free(solve_checked(&system, 2));
        free_system(&system);
        system = make_system((system_shape){.n = 8 * n, .random = 24 * n}, (uint64_t)n);
        brt_free(solve_checked(&system, 2));
        free_system(&system);
    }
}

static int forget_kernels(void **state) {
    (void)state;
    return unsetenv("BERTH_CPU_KERNELS");
}

static void unknown_kernels_are_refused(void **state) {
    (void)state;
    test_system system = make_system(shapes[1], 1);
    void *self;
    setenv("BERTH_CPU_KERNELS", "mmx", 1);
    assert_int_equal(try_plan(&system, &self), BERTH_BAD_OPTION);
    assert_contains(error.message, "mmx");
    free_system(&system);
}

/* Member m is the matrix times 2^m, which changes no bit but the exponents. */
static void batches_and_columns_give_the_bits_of_single_solves(void **state) {
    (void)state;
    enum { BATCH = 3, STRIDE = 6 };
    test_system system = make_system(cube, 2);
    int64_t n = cube.n;
    double *values = BRT_NEW(double, (int64_t)BATCH *system.count);
    for (int32_t e = 0; e < BATCH * system.count; e++) {
        values[e] = ldexp(system.values[e % system.count], e / system.count);
    }
    double *b = random_vector(n * BATCH * STRIDE, 3);
    double *x = random_vector(n * BATCH * STRIDE, 3);
    brt_pivot_stats results[BATCH];
    void *batch = start(&system, (brt_factor_spec){.batch = BATCH, .columns = 5});
    for (int64_t m = 0; m < BATCH; m++) {
        store_values(&system, values + m * system.count, stored + m * system.pattern.entries,
                     row_norms + m * n);
    }
    const brt_dense block = {x, {n, n, STRIDE * n}, n, 4, BATCH, 0};
    assert_ok(cpu->factor(batch, results, &error), &error);
    assert_ok(cpu->solve(batch, BRT_PLAIN, block, block, &error), &error);

    void *single = start(&system, (brt_factor_spec){0});
    for (int64_t v = 0; v < (int64_t)BATCH * STRIDE; v++) {
        assert_ok(factor(single, &system, values + v / STRIDE * system.count, results), &error);
        if (v % STRIDE >= 1 && v % STRIDE <= 4) {
            const brt_dense vector = brt_vector(b + v * n, n);
            assert_ok(cpu->solve(single, BRT_PLAIN, vector, vector, &error), &error);
        }
    }
    assert_memory_equal(x, b, (size_t)n * BATCH * STRIDE * sizeof *x);

    stored[2 * system.pattern.entries + 5] = NAN;
    assert_ok(cpu->factor(batch, results, &error), &error);
    assert_true(results[1].first_not_finite < 0 && results[2].first_not_finite >= 0);
    cpu->destroy(batch);
    cpu->destroy(single);
    brt_free(values);
    brt_free(b);
    brt_free(x);
    free_system(&system);
}

static void cut_off(test_system *system, int32_t unknown) {
    for (int32_t e = 0; e < system->count; e++) {
        if (system->rows[e] == unknown || system->columns[e] == unknown) {
            system->values[e] = 0;
        }
    }
}

/* The first pivot is a single column, and the last lies in a dense front. */
static void bad_pivots_are_counted_and_named(void **state) {
    (void)state;
    test_system system = make_system(cube, 6);
    int32_t early = system.elimination.order[0];
    int32_t late = system.elimination.order[cube.n - 1];
    brt_pivot_stats result;
    void *self = start(&system, (brt_factor_spec){.rule.signs = system.signs});
    cut_off(&system, early);
    cut_off(&system, late);
    assert_ok(factor(self, &system, system.values, &result), &error);
    assert_int_equal(result.perturbed, 2);
    assert_int_equal(result.positive + result.negative, cube.n - 2);
    assert_int_equal(result.first_perturbed, early);

    system.values[early] = system.signs[early];
    system.values[late] = system.signs[late] * 1e-10;
    store_values(&system, system.values, stored, row_norms);
    row_norms[late] = 1;
    assert_ok(cpu->factor(self, &result, &error), &error);
    assert_int_equal(result.first_small, late);

    system.values[early] = system.signs[early];
    system.values[late] = -system.signs[late];
    assert_ok(factor(self, &system, system.values, &result), &error);
    assert_int_equal(result.perturbed, 0);
    assert_int_equal(result.first_wrong_sign, late);
    cpu->destroy(self);

    self = start(&system, (brt_factor_spec){.rule = {system.signs, 0, 1e-9, 1e-3}});
    assert_ok(factor(self, &system, system.values, &result), &error);
    assert_int_equal(result.regularised, 1);
    assert_int_equal(result.first_wrong_sign, -1);
    cpu->destroy(self);
    free_system(&system);
}

static void an_overflow_names_its_pivot(void **state) {
    (void)state;
    test_system system =
        make_system((system_shape){.n = 2, .band = 1, .ordering = BERTH_ORDER_NATURAL}, 1);
    brt_pivot_stats result;
    void *self = start(&system, (brt_factor_spec){0});
    assert_ok(factor(self, &system, (double[]){1e295, 1, 1e305}, &result), &error);
    assert_int_equal(result.first_not_finite, 1);
    cpu->destroy(self);
    free_system(&system);
}

static int cancel_once(const char *phase, double done, void *cancelled) {
    assert_string_equal(phase, "factor");
    assert_true(done >= 0 && done <= 1);
    return !(*(int *)cancelled)++;
}

static void a_cancelled_factorisation_can_be_repeated(void **state) {
    (void)state;
    test_system system = make_system(cube, 8);
    int calls = 0;
    brt_pivot_stats result;
    void *self = start(&system, (brt_factor_spec){.progress = {cancel_once, &calls}});
    assert_int_equal(factor(self, &system, system.values, &result), BERTH_CANCELLED);
    assert_int_equal(calls, 1);
    assert_ok(factor(self, &system, system.values, &result), &error);
    assert_int_equal(result.perturbed, 0);
    cpu->destroy(self);
    free_system(&system);
}

static void every_failed_allocation_is_reported_and_leaks_nothing(void **state) {
    (void)state;
    test_system system = make_system(cube, 9);
    berth_status status = BERTH_OUT_OF_MEMORY;
    for (int64_t k = 1; status; k++) {
        void *self;
        fail_allocation(k);
        status = try_plan(&system, &self);
        if (!status) {
            status = cpu->reserve(self, stored, row_norms, &error);
            assert_ok(cpu->reserve(self, stored, row_norms, &error), &error);
            cpu->destroy(self);
        }
        assert_int_equal(status, tally_allocations().calls >= k ? BERTH_OUT_OF_MEMORY : BERTH_OK);
        assert_int_equal(tally_allocations().live_blocks, 0);
    }
    fail_allocation(0);
    free_system(&system);
}

#define WITH_KERNELS(name) \
    { "kernels_" name, each_kernel_set_solves_every_width, NULL, forget_kernels, name }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_solves_to_the_same_bits_on_any_threads),
        WITH_KERNELS("portable"),
        WITH_KERNELS("avx2"),
        WITH_KERNELS("avx512"),
        cmocka_unit_test_teardown(unknown_kernels_are_refused, forget_kernels),
        cmocka_unit_test(batches_and_columns_give_the_bits_of_single_solves),
        cmocka_unit_test(bad_pivots_are_counted_and_named),
        cmocka_unit_test(an_overflow_names_its_pivot),
        cmocka_unit_test(a_cancelled_factorisation_can_be_repeated),
        cmocka_unit_test(every_failed_allocation_is_reported_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
