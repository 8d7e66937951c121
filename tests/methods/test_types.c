/* Each scalar type with what only C reaches: batches, device arrays and factors in partitions. */
#include "sparse/driver/solver.h"

#include "methods/checks.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct {
    berth_scalar type;
    berth_kind kind;
    const triplets *pattern;
    void *values; /* member m is m + 1 times the first */
} typed_system;

/* PoCL takes a minute to compile the kernels of each further type. */
static bool is_tested(berth_scalar type) {
    return type == BERTH_COMPLEX128 || strcmp(suite_device, "opencl") != 0;
}

static void *typed_array(berth_scalar type, int64_t count) {
    return held(count, (size_t)brt_scalar_bytes(type));
}

/* A grid whose entries off the diagonal have been turned, so that the diagonal dominates. */
static typed_system turned_grid(berth_scalar type, berth_kind kind, int32_t side, int batch) {
    const triplets *whole = grid(side, 0);
    const triplets *a = kind == BERTH_GENERAL ? whole : side_of(whole, BERTH_UPPER);
    const typed_system s = {type, kind, a, typed_array(type, (int64_t)batch * a->entries)};
    const double *turns = random_vector(a->entries);
    for (int64_t k = 0; k < (int64_t)batch * a->entries; k++) {
        const int64_t e = k % a->entries;
        const int64_t multiple = k / a->entries + 1;
        const brt_number unit =
            a->rows[e] == a->columns[e] ? 1 : __builtin_complex(0.5, turns[e] / 2);
        brt_write_number(type, s.values, k, a->values[e] * unit * (double)multiple);
    }
    return s;
}

static berth_solver *factored_typed(const typed_system *s, berth_options *options) {
    berth_matrix matrix = general(s->pattern);
    matrix.kind = s->kind;
    matrix.triangle = s->kind == BERTH_GENERAL ? BERTH_BOTH : BERTH_UPPER;
    matrix.values = s->values;
    options->scalar = s->type;
    berth_solver *solver;
    OK(berth_analyse(&matrix, options, &solver, &error));
    OK(berth_factor_as(solver, s->type, s->values, &error));
    return solver;
}

static void *random_vectors(berth_scalar type, int64_t count) {
    void *vectors = typed_array(type, count);
    const double *parts = random_vector((int32_t)(2 * count));
    for (int64_t i = 0; i < count; i++) {
        brt_write_number(type, vectors, i, __builtin_complex(parts[2 * i], parts[2 * i + 1]));
    }
    return vectors;
}

/* Checks vector v of a member against Aᴴ x = b, or A x = b. */
static void assert_meets(const typed_system *s, int member, bool is_adjoint, berth_scalar type,
                         const void *b, const void *x, int64_t v) {
    const triplets *a = s->pattern;
    brt_number *y = held(a->n, sizeof *y);
    for (int32_t e = 0; e < a->entries; e++) {
        brt_number value = brt_read_number(s->type, s->values, (int64_t)member * a->entries + e);
        value = is_adjoint ? brt_conjugate(value) : value;
        const int32_t i = is_adjoint ? a->columns[e] : a->rows[e];
        const int32_t j = is_adjoint ? a->rows[e] : a->columns[e];
        y[i] += value * brt_read_number(type, x, v * a->n + j);
        if (i != j && s->kind != BERTH_GENERAL) {
            y[j] += (s->kind == BERTH_HERMITIAN ? brt_conjugate(value) : value) *
                    brt_read_number(type, x, v * a->n + i);
        }
    }
    for (int32_t i = 0; i < a->n; i++) {
        assert_at_most(brt_magnitude(y[i] - brt_read_number(type, b, v * a->n + i)),
                       100 * (brt_is_single(type) ? FLT_EPSILON : DBL_EPSILON));
    }
}

static void each_member_of_a_batch_has_its_own_answers(void **state) {
    (void)state;
    enum { BATCH = 3, COUNT = 4 };
    for (int round = 0; round < 8; round++) {
        const berth_scalar type = round / 2;
        if (!is_tested(type)) {
            continue;
        }
        const typed_system s =
            turned_grid(type, round % 2 ? BERTH_HERMITIAN : BERTH_SYMMETRIC, 20, BATCH);
        berth_solver *solver = factored_typed(&s, OPTIONS(.batch = BATCH, .refinement_steps = -1));
        const berth_scalar of_b = brt_scalar_type(true, brt_is_single(type));
        const int64_t length = (int64_t)BATCH * COUNT * s.pattern->n;
        const void *b = random_vectors(of_b, length);
        void *x = typed_array(of_b, length);
        OK(berth_solve_as(solver, WITH(.transpose = 1, .conjugate = 1), of_b, b, x, COUNT, &error));
        for (int v = 0; v < BATCH * COUNT; v++) {
            assert_meets(&s, v / COUNT, true, of_b, b, x, v);
        }
        berth_solver_free(solver);
    }
}

static void arrays_of_any_type_may_lie_on_the_device(void **state) {
    (void)state;
    if (on_cpu()) {
        skip();
    }
    for (berth_scalar type = BERTH_FLOAT64; type <= BERTH_COMPLEX64; type++) {
        if (!is_tested(type)) {
            continue;
        }
        const typed_system s = turned_grid(type, BERTH_HERMITIAN, 10, 1);
        berth_solver *solver = factored_typed(&s, OPTIONS());
        brt_gpu *gpu = solver->place.gpu;
        const berth_scalar of_b = brt_scalar_type(true, brt_is_single(type));
        const int64_t bytes = s.pattern->n * brt_scalar_bytes(of_b);
        const void *b = random_vectors(of_b, s.pattern->n);
        double *values = on_device(gpu, s.values, s.pattern->entries * brt_scalar_bytes(type) / 8);
        double *x = on_device(gpu, b, bytes / 8);
        void *answer = typed_array(of_b, s.pattern->n);
        OK(berth_factor_as(solver, type, values, &error));
        OK(berth_solve_as(solver, NULL, of_b, x, x, 1, &error));
        OK(brt_gpu_download(gpu, x, 0, answer, bytes, &error));
        assert_meets(&s, 0, false, of_b, b, answer, 0);
        REFUSED(berth_solve_as(solver, NULL, of_b, x, x, 2, &error), BERTH_WRONG_SIZE, "bytes");
        brt_gpu_release(gpu, values);
        brt_gpu_release(gpu, x);
        berth_solver_free(solver);
    }
}

static void a_complex_factor_may_stay_on_the_host(void **state) {
    (void)state;
    if (on_cpu()) {
        skip();
    }
    for (int is_lu = 0; is_lu < 2; is_lu++) {
        const typed_system s =
            turned_grid(BERTH_COMPLEX128, is_lu ? BERTH_GENERAL : BERTH_HERMITIAN, 150, 1);
        berth_solver *solver = factored_typed(&s, OPTIONS(.refinement_steps = -1));
        const int64_t limit = statistics(solver).device_bytes * 9 / 10;
        berth_solver_free(solver);
        solver = factored_typed(&s, OPTIONS(.refinement_steps = -1, .memory_limit = limit));
        assert_true(statistics(solver).streamed_bytes > 0);
        const void *b = random_vectors(s.type, s.pattern->n);
        void *x = typed_array(s.type, s.pattern->n);
        OK(berth_solve_as(solver, NULL, s.type, b, x, 1, &error));
        assert_meets(&s, 0, false, s.type, b, x, 0);
        berth_solver_free(solver);
    }
}

/* The diagonal is zero, so every pivot is a pair. */
static void complex_pivots_are_sought(void **state) {
    (void)state;
    if (strcmp(suite_device, "opencl") == 0) {
        skip(); /* the Python suite pays for compiling these */
    }
    static const berth_kind kinds[] = {BERTH_HERMITIAN, BERTH_SYMMETRIC, BERTH_GENERAL};
    for (int round = 0; round < 6; round++) {
        const typed_system s =
            turned_grid(round % 2 ? BERTH_COMPLEX64 : BERTH_COMPLEX128, kinds[round / 2], 12, 1);
        for (int32_t e = 0; e < s.pattern->entries; e++) {
            const int32_t row = s.pattern->rows[e];
            const int32_t column = s.pattern->columns[e];
            const double weight = row == column ? 0 : row / 2 == column / 2 ? 10 : 1;
            brt_write_number(s.type, s.values, e, weight * brt_read_number(s.type, s.values, e));
        }
        berth_solver *solver =
            factored_typed(&s, OPTIONS(.pivoting = BERTH_PIVOTING_ALWAYS, .refinement_steps = -1));
        const void *b = random_vectors(s.type, s.pattern->n);
        void *x = typed_array(s.type, s.pattern->n);
        OK(berth_solve_as(solver, NULL, s.type, b, x, 1, &error));
        assert_meets(&s, 0, false, s.type, b, x, 0);
        berth_solver_free(solver);
    }
}

static void an_array_of_another_type_is_refused(void **state) {
    (void)state;
    const typed_system s = turned_grid(BERTH_COMPLEX128, BERTH_HERMITIAN, 2, 1);
    berth_solver *solver = factored_typed(&s, OPTIONS());
    double x[8] = {0};
    REFUSED(berth_factor(solver, s.values, &error), BERTH_BAD_OPTION, "is for complex128 values");
    REFUSED(berth_refactor_diagonal(solver, x, &error), BERTH_BAD_OPTION, "gives it float64");
    REFUSED(berth_solve(solver, x, x, 1, &error), BERTH_BAD_OPTION, "gives it float64");
    REFUSED(berth_solve_as(solver, NULL, BERTH_COMPLEX64, x, x, 1, &error), BERTH_BAD_OPTION,
            "gives it complex64");
    REFUSED(berth_factor_as(solver, 4, x, &error), BERTH_BAD_OPTION, "no berth_scalar");
    OK(berth_solve_as(solver, NULL, s.type, x, x, 1, &error));
    berth_solver_free(solver);
    const berth_matrix matrix = general(s.pattern);
    REFUSED(berth_analyse(&matrix, OPTIONS(.scalar = 4), &solver, &error), BERTH_BAD_OPTION,
            "option scalar");
}

int run_type_tests(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_member_of_a_batch_has_its_own_answers),
        TEST(arrays_of_any_type_may_lie_on_the_device), TEST(a_complex_factor_may_stay_on_the_host),
        TEST(complex_pivots_are_sought), TEST(an_array_of_another_type_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
