/* Arrays that are already on the device, and the caller's stream. */
#include "sparse/suite.h"

#include "device/gpu.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARRAYS = 16 };

/* The caller's side of the device. */
static brt_gpu *gpu;
static void *arrays[MOST_ARRAYS];
static int array_count;

static int open_device(void **state) {
    (void)state;
    const char *index = strchr(suite_device, ':');
    brt_gpu_request request = {.api = BRT_CUDA,
                               .index = index ? (int)strtol(index + 1, NULL, 10) : -1};
    while (!strstr(suite_device, brt_gpu_api_name(request.api))) {
        request.api++;
    }
    return (int)brt_gpu_open(&request, &gpu, &error);
}

static int close_device(void **state) {
    (void)state;
    while (array_count > 0) {
        brt_gpu_release(gpu, arrays[--array_count]);
    }
    brt_gpu_close(gpu);
    return 0;
}

static void *on_device(const void *host, int64_t count, size_t item_bytes) {
    assert_in_range(array_count, 0, MOST_ARRAYS - 1);
    void **array = &arrays[array_count++];
    OK(brt_gpu_allocate(gpu, count * (int64_t)item_bytes, array, &error));
    OK(brt_gpu_upload(gpu, *array, 0, host, count * (int64_t)item_bytes, &error));
    return *array;
}

static double *from_device(const void *array, int64_t count) {
    double *host = held(count, sizeof *host);
    OK(brt_gpu_download(gpu, array, 0, host, count * (int64_t)sizeof *host, &error));
    return host;
}

static berth_options stream_options(void) {
    berth_options options = suite_options();
    options.stream = brt_gpu_stream(gpu);
    return options;
}

static void every_array_may_be_on_the_device(void **state) {
    (void)state;
    test_system *system = random_system(200, 80, 3);
    int64_t n = system->n;
    berth_matrix matrix = lower_triplets(system);
    matrix.indices = on_device(system->rows, system->entries, sizeof(int32_t));
    matrix.column_indices = on_device(system->columns, system->entries, sizeof(int32_t));
    matrix.values = on_device(system->values, system->entries, sizeof(double));
    for (int32_t i = 0; i < n; i++) {
        system->values[i] *= 2;
    }
    double *diagonal = on_device(system->values, n, sizeof(double));

    for (int steps = -1; steps <= 0; steps++) {
        berth_options options = stream_options();
        options.refinement_steps = steps;
        options.right_hand_sides = 2;
        berth_solver *solver;
        OK(berth_analyse(&matrix, &options, &solver, &error));
        OK(berth_factor(solver, matrix.values, &error));
        OK(berth_refactor_diagonal(solver, diagonal, &error));

        double *b = random_vector(3 * n);
        double *in_place = on_device(b, 3 * n, sizeof *b);
        double *apart = on_device(b, 3 * n, sizeof *b);
        double *on_host = held(3 * n, sizeof *b);
        OK(berth_solve(solver, in_place, on_host, 3, &error));
        OK(berth_solve(solver, b, apart, 3, &error));
        OK(berth_solve(solver, in_place, in_place, 3, &error));
        assert_memory_equal(from_device(in_place, 3 * n), on_host, (size_t)(3 * n) * sizeof *b);
        assert_memory_equal(from_device(apart, 3 * n), on_host, (size_t)(3 * n) * sizeof *b);
        for (int64_t k = 0; k < 3; k++) {
            assert_backward_error(system, b + k * n, on_host + k * n, steps ? 1e-13 : 1e-14);
        }
        berth_solver_free(solver);
    }
}

static void a_device_array_fixes_the_device(void **state) {
    (void)state;
    berth_matrix matrix = {.rows = 2,
                           .cols = 2,
                           .kind = BERTH_SYMMETRIC,
                           .triangle = BERTH_LOWER,
                           .starts = on_device((int32_t[]){0, 2, 3}, 3, sizeof(int32_t)),
                           .indices = on_device((int32_t[]){0, 1, 1}, 3, sizeof(int32_t))};
    berth_solver *solver;
    OK(berth_analyse(&matrix, NULL, &solver, &error));
    assert_string_equal(statistics(solver).device, brt_gpu_traits_of(gpu)->spelling);
    OK(berth_factor(solver, (double[]){2, 1, -3}, &error));
    assert_solves(solver, small_system(2, 1, (double[]){2, 1, -3}), 1, 1e-14);
    berth_solver_free(solver);

    berth_options options = {.size = sizeof options, .device = "cpu"};
    REFUSED(berth_analyse(&matrix, &options, &solver, &error), BERTH_BAD_OPTION, "arrays");
    solver = analysed(seed_system(), &options);
    REFUSED(berth_factor(solver, matrix.indices, &error), BERTH_BAD_OPTION, "runs on the CPU");
    berth_solver_free(solver);
}

static void bad_device_arrays_are_named(void **state) {
    (void)state;
    test_system *system = seed_system();
    berth_options options = stream_options();
    berth_solver *solver = factored(system, &options);
    double *values = random_vector(14);
    values[7] = NAN;
    double *bad = on_device(values, 14, sizeof *values);
    REFUSED(berth_solve(solver, bad, values, 1, &error), BERTH_NOT_FINITE, "row 7");
    REFUSED(berth_solve(solver, bad, bad, 1 << 24, &error), BERTH_WRONG_SIZE, "right-hand side");
    REFUSED(berth_factor(solver, bad, &error), BERTH_NOT_FINITE, "row 7, column 7");
    OK(berth_factor(solver, system->values, &error));
    assert_solves(solver, system, 1, 1e-14);
    berth_solver_free(solver);
}

typedef struct {
    int allowed; /* how many more arrays it gives */
    int64_t bytes;
} pool;

static void *take(int64_t bytes, void *stream, void *context) {
    pool *self = context;
    void *array = NULL;
    assert_ptr_equal(stream, brt_gpu_stream(gpu));
    if (self->allowed-- > 0) {
        OK(brt_gpu_allocate(gpu, bytes, &array, &error));
        self->bytes += bytes;
    }
    return array;
}

static void give_back(void *array, int64_t bytes, void *stream, void *context) {
    (void)stream;
    brt_gpu_release(gpu, array);
    ((pool *)context)->bytes -= bytes;
}

static void memory_comes_from_the_callers_allocator(void **state) {
    (void)state;
    test_system *system = seed_system();
    pool own = {.allowed = 1};
    berth_options options = stream_options();
    options.allocator = &(berth_gpu_allocator){take, give_back, &own};
    const berth_matrix matrix = lower_triplets(system);
    berth_solver *solver;
    REFUSED(berth_analyse(&matrix, &options, &solver, &error), BERTH_OUT_OF_MEMORY,
            "allocator refused");
    assert_int_equal(own.bytes, 0);
    own.allowed = 1000;
    solver = analysed(system, &options);
    OK(berth_factor(solver, system->values, &error));
    assert_solves(solver, system, 1, 1e-14);
    berth_statistics statistics = {.size = sizeof statistics};
    OK(berth_read_statistics(solver, &statistics, &error));
    assert_int_equal(own.bytes, statistics.device_bytes);
    berth_solver_free(solver);
    assert_int_equal(own.bytes, 0);

    options = (berth_options){sizeof options, "cpu", .allocator = options.allocator};
    REFUSED(berth_analyse(&matrix, &options, &solver, &error), BERTH_BAD_OPTION, "for one GPU");
}

int run_device_tests(void) {
    const struct CMUnitTest device_arrays[] = {
        TEST(every_array_may_be_on_the_device),
        TEST(a_device_array_fixes_the_device),
        TEST(bad_device_arrays_are_named),
        TEST(memory_comes_from_the_callers_allocator),
    };
    return on_cpu() ? 0 : cmocka_run_group_tests(device_arrays, open_device, close_device);
}
