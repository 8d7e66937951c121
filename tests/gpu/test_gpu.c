/* A GPU's factor in partitions and as L D U: test-gpu [opencl|cuda] [small]. */
#include "support/support.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "cpu/systems.h"
#include "device/driver.h"
#include "device/host.h"
#include "sparse/factor/gpu/state.h"

#include <berth/devices.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77 };

static const brt_factor_ops *const backend = &brt_gpu_factor_ops;
static brt_gpu_request request = {.api = BRT_OPENCL, .index = -1};
static brt_gpu *gpu;
static berth_error error;

/* Between them: a deep tree, a chain, a forest, a star, and one front of many strips. */
static const system_shape cube = {.n = 4096, .grid_side = 16};
static const system_shape shapes[] = {
    {.n = 4096, .grid_side = 16},
    {.n = 2000, .band = 70, .ordering = BERTH_ORDER_NATURAL},
    {.n = 2000, .random = 4500},
    {.n = 1500, .random = 500, .dense_rows = 150},
    {.n = 330, .dense_rows = 329, .ordering = BERTH_ORDER_NATURAL},
};

typedef struct {
    test_system system;
    brt_factor_spec spec;
    brt_needs needs;
    brt_gpu_state *self;
    double *values;     /* a set for each member, or the lower and the upper triangle */
    void *on_device[3]; /* the stored values, their rows' norms, and the vectors */
} fixture;

static double *random_vector(int64_t count, uint64_t seed) {
    double *vector = BRT_NEW(double, count);
    for (int64_t i = 0; i < count; i++) {
        vector[i] = random_value(&seed);
    }
    return vector;
}

static berth_status plan(fixture *f) {
    f->spec.pattern = &f->system.pattern;
    f->spec.value_stride = f->system.pattern.entries;
    f->spec.gpu = gpu;
    f->spec.threads = 2;
    f->spec.batch = (int)brt_max(f->spec.batch, 1);
    f->spec.columns = (int)brt_max(f->spec.columns, 1);
    return backend->plan(&f->spec, &f->system.elimination, (void **)&f->self, &f->needs, &error);
}

static void put_values(fixture *f) {
    const brt_pattern *pattern = &f->system.pattern;
    const int64_t counts[] = {pattern->entries, pattern->n, (int64_t)pattern->n * f->spec.columns};
    double *host[] = {BRT_NEW(double, counts[0]), BRT_NEW(double, counts[1])};
    for (int i = 0; i < 3; i++) {
        assert_ok(
            brt_gpu_allocate(gpu, 8 * counts[i] * f->self->batch_count, &f->on_device[i], &error),
            &error);
    }
    for (int64_t member = 0; member < f->self->batch_count; member++) {
        store_values(&f->system, f->values + member * f->system.count, host[0], host[1]);
        for (int i = 0; i < 2; i++) {
            assert_ok(brt_gpu_upload(gpu, f->on_device[i], 8 * counts[i] * member, host[i],
                                     8 * counts[i], &error),
                      &error);
        }
    }
    brt_free(host[0]);
    brt_free(host[1]);
}

/* Later sets shrink the entries beside the diagonal, each differently, so they stay dominant. */
static void factor(fixture *f) {
    const int32_t count = f->system.count;
    f->values = random_vector((int64_t)count * f->self->batch_count, 3);
    for (int64_t i = 0; i < (int64_t)count * f->self->batch_count; i++) {
        const bool is_kept = i < count || i % count < f->system.pattern.n;
        f->values[i] = f->system.values[i % count] * (is_kept ? 1 : f->values[i]);
    }
    brt_pivot_stats results[3];
    put_values(f);
    gpu->peak_bytes = 0;
    assert_ok(backend->reserve(f->self, f->on_device[0], f->on_device[1], &error), &error);
    assert_ok(backend->factor(f->self, results, &error), &error);
    int64_t negative = 0;
    for (int32_t i = 0; i < f->system.pattern.n; i++) {
        negative += f->system.signs[i] < 0;
    }
    for (int member = 0; member < f->spec.batch; member++) {
        assert_int_equal(results[member].negative, negative);
        assert_int_equal(results[member].perturbed, 0);
    }
}

/* An entry is below the diagonal if its row is eliminated after its column. */
static void assert_solution(const fixture *f, const double *lower, const double *upper,
                            double *residual, const double *x) {
    const test_system *system = &f->system;
    int32_t *turn = BRT_NEW(int32_t, system->pattern.n);
    for (int32_t i = 0; i < system->pattern.n; i++) {
        turn[f->self->plan.order[i]] = i;
    }
    for (int32_t e = 0; e < system->count; e++) {
        const int32_t row = system->rows[e];
        const int32_t column = system->columns[e];
        residual[row] -= (turn[row] >= turn[column] ? lower : upper)[e] * x[column];
        if (row != column) {
            residual[column] -= (turn[row] > turn[column] ? upper : lower)[e] * x[row];
        }
    }
    for (int32_t i = 0; i < system->pattern.n; i++) {
        assert_true(fabs(residual[i]) < (f->spec.precision == BERTH_SINGLE ? 1e-3 : 1e-12));
    }
    brt_free(turn);
}

static void assert_solves(const fixture *f, int count, bool transposed) {
    const int64_t n = f->system.pattern.n;
    const int64_t vectors = (int64_t)count * f->spec.batch;
    const brt_dense block = brt_block_at(f->on_device[2], 0, n, count, f->spec.batch);
    double *b = random_vector(vectors * n, 7);
    double *x = BRT_NEW(double, vectors *n);
    assert_ok(brt_gpu_upload(gpu, block.base, 0, b, 8 * vectors * n, &error), &error);
    assert_ok(backend->solve(f->self, transposed, block, block, &error), &error);
    assert_ok(brt_gpu_download(gpu, block.base, 0, x, 8 * vectors * n, &error), &error);
    for (int64_t v = 0; v < vectors; v++) {
        const double *lower = f->values + (transposed ? 1 : v / count) * f->system.count;
        const double *upper =
            f->spec.is_lu ? f->values + (transposed ? 0 : f->system.count) : lower;
        assert_solution(f, lower, upper, b + v * n, x + v * n);
    }
    brt_free(b);
    brt_free(x);
}

/* Also checks that the device held just what the plan said, and then frees the fixture. */
static void check(fixture *f) {
    factor(f);
    assert_solves(f, 1, false);
    assert_solves(f, f->spec.columns, f->spec.is_lu);
    backend->destroy(f->self);
    assert_int_equal(brt_gpu_peak_bytes(gpu) - gpu->held_bytes, f->needs.device_bytes);
    for (int i = 0; i < 3; i++) {
        brt_gpu_release(gpu, f->on_device[i]);
    }
    assert_int_equal(gpu->held_bytes, 0);
    brt_free(f->values);
    free_system(&f->system);
}

/* Plans as if no array could hold more than the factor's share. With `on_host`, the limit then
 * falls to what the plan needs with all of those partitions on the host. */
static void plan_in_partitions(fixture *f, int share, bool on_host) {
    const int64_t largest = gpu->traits.largest_array_bytes;
    assert_ok(plan(f), &error);
    gpu->traits.largest_array_bytes = f->self->bytes[ARRAY_FACTOR] / share;
    backend->destroy(f->self);
    assert_ok(plan(f), &error);
    assert_int_equal(f->needs.streamed_bytes, 0);
    if (on_host) {
        f->spec.memory_limit = brt_gpu_group_bytes(gpu, f->self->bytes, ARRAY_COUNT);
        backend->destroy(f->self);
        assert_ok(plan(f), &error);
        assert_true(f->needs.streamed_bytes > 0);
        assert_true(f->needs.device_bytes <= f->spec.memory_limit);
    }
    gpu->traits.largest_array_bytes = largest;
    assert_true(f->self->plan.partitions.count > 2);
}

static void every_shape_solves_in_partitions(void **state) {
    (void)state;
    for (size_t s = 0; s < 2 * BRT_LENGTH(shapes); s++) {
        fixture f = {.system = make_system(shapes[s / 2], s)};
        plan_in_partitions(&f, s % 2 ? 1000 : 2, s % 2);
        check(&f);
    }
}

static void a_batch_with_several_sides_solves_in_partitions(void **state) {
    (void)state;
    fixture f = {.system = make_system(cube, 1), .spec = {.batch = 3, .columns = 5}};
    plan_in_partitions(&f, 5, true);
    check(&f);
}

static void a_single_precision_factor_solves_in_partitions(void **state) {
    (void)state;
    /* Its floats must outgrow the 2 MiB that CUDA rounds the limit up to. */
    fixture f = {.system = make_system((system_shape){.n = 10648, .grid_side = 22}, 2),
                 .spec.precision = BERTH_SINGLE};
    plan_in_partitions(&f, 5, true);
    check(&f);
}

static void every_shape_solves_as_lu_both_ways(void **state) {
    (void)state;
    for (size_t s = 0; s < 2 * BRT_LENGTH(shapes); s++) {
        fixture f = {.system = make_system(shapes[s / 2], s),
                     .spec = {.is_lu = true, .columns = 3}};
        if (s % 2) {
            plan_in_partitions(&f, 4, true);
        } else {
            assert_ok(plan(&f), &error);
        }
        check(&f);
    }
}

static void a_limit_keeps_what_it_can_on_the_device(void **state) {
    (void)state;
    fixture f = {.system = make_system((system_shape){.n = 27000, .grid_side = 30}, 4)};
    assert_ok(plan(&f), &error);
    const int64_t factor_bytes = f.self->bytes[ARRAY_FACTOR];
    f.spec.memory_limit = f.needs.device_bytes - factor_bytes * 3 / 4;
    backend->destroy(f.self);
    assert_ok(plan(&f), &error);
    assert_in_range(f.needs.device_bytes, f.spec.memory_limit * 3 / 4, f.spec.memory_limit);
    assert_in_range(f.needs.streamed_bytes, 1, factor_bytes * 3 / 4);
    assert_true(f.needs.host_bytes > f.needs.streamed_bytes);
    check(&f);
}

static void too_low_a_limit_is_refused_with_both_numbers(void **state) {
    (void)state;
    fixture f = {.system = make_system(cube, 5), .spec.memory_limit = BRT_MIB / 2};
    assert_int_equal(plan(&f), BERTH_OUT_OF_MEMORY);
    assert_contains(error.message, "may use 0.5 MiB");
    const double least = strtod(strstr(error.message, "needs ") + strlen("needs "), NULL);
    f.spec.memory_limit = (int64_t)((least + 0.1) * BRT_MIB);
    assert_ok(plan(&f), &error);
    check(&f);
}

static void a_small_lu_solves_in_partitions(void **state) {
    (void)state;
    fixture f = {.system =
                     make_system((system_shape){.n = 260, .random = 150, .dense_rows = 70}, 6),
                 .spec.is_lu = true};
    plan_in_partitions(&f, 1000, true);
    check(&f);
}

static void long_copies_arrive_whole(void **state) {
    (void)state;
    enum { COUNT = 1300001 };
    static int32_t sent[COUNT];
    static int32_t received[COUNT];
    static int32_t copied[COUNT + 1];
    for (int32_t i = 0; i < COUNT; i++) {
        sent[i] = i + 1;
    }
    void *array;
    assert_ok(brt_gpu_allocate(gpu, sizeof sent, &array, &error), &error);
    assert_ok(brt_gpu_upload(gpu, array, 0, sent, sizeof sent, &error), &error);
    assert_ok(brt_gpu_download(gpu, array, 0, received, sizeof sent, &error), &error);
    brt_gpu_release(gpu, array);
    brt_host_copy(copied, received, sizeof sent, request.host_threads);
    assert_memory_equal(copied, sent, sizeof sent);
    assert_int_equal(copied[COUNT], 0);
}

int main(int argc, char **argv) {
    berth_probe_main(argc, argv);
    const char *device = argc > 1 ? argv[1] : "opencl";
    request.api = !strcmp(device, "cuda")  ? BRT_CUDA
                  : !strcmp(device, "hip") ? BRT_HIP
                                           : BRT_OPENCL;
    request.host_threads = 6;
    if (brt_gpu_open(&request, &gpu, &error)) {
        printf("skipped: %s\n", error.message);
        return request.api == BRT_CUDA ? SKIPPED : 1;
    }
    const struct CMUnitTest small[] = {cmocka_unit_test(a_small_lu_solves_in_partitions)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_solves_in_partitions),
        cmocka_unit_test(a_batch_with_several_sides_solves_in_partitions),
        cmocka_unit_test(a_single_precision_factor_solves_in_partitions),
        cmocka_unit_test(every_shape_solves_as_lu_both_ways),
        cmocka_unit_test(a_limit_keeps_what_it_can_on_the_device),
        cmocka_unit_test(too_low_a_limit_is_refused_with_both_numbers),
        cmocka_unit_test(long_copies_arrive_whole),
    };
    const int failed = argc > 2 ? cmocka_run_group_tests(small, NULL, NULL)
                                : cmocka_run_group_tests(tests, NULL, NULL);
    brt_gpu_close(gpu);
    return failed;
}
