#include "cpu/systems.h"

#include "support/support.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "sparse/analysis/order/order.h"
#include "sparse/factor/factor.h"

#include <math.h>
#include <string.h>

double random_value(uint64_t *seed) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(*seed >> 11) * 0x1p-52 - 1;
}

static int32_t random_unknown(int32_t n, uint64_t *seed) {
    return (int32_t)((random_value(seed) + 1) / 2 * n);
}

static void couple(test_system *system, int32_t n, int32_t a, int32_t b, uint64_t *seed) {
    if (a == b || a >= n || b >= n) {
        return;
    }
    double value = random_value(seed);
    system->rows[system->count] = (int32_t)brt_max(a, b);
    system->columns[system->count] = (int32_t)brt_min(a, b);
    system->values[system->count++] = value;
    system->values[a] += system->signs[a] * fabs(value);
    system->values[b] += system->signs[b] * fabs(value);
}

static void fill_triplets(test_system *system, system_shape shape, uint64_t seed) {
    int32_t n = shape.n;
    int32_t side = shape.grid_side;
    for (int32_t i = 0; i < n; i++) {
        system->signs[i] = random_value(&seed) < 0 ? -1 : 1;
        system->rows[i] = system->columns[i] = system->count++;
        system->values[i] = system->signs[i] * 0.01;
    }
    for (int32_t i = 0; i < n; i++) {
        for (int32_t step = 1; side && step <= side * side; step *= side) {
            couple(system, n, i, i / step % side + 1 < side ? i + step : i, &seed);
        }
        for (int32_t k = 1; k <= shape.band; k++) {
            couple(system, n, i, i + k, &seed);
        }
        for (int32_t k = 1; k <= shape.dense_rows; k++) {
            couple(system, n, i, n - k, &seed);
        }
    }
    for (int32_t k = 0; k < shape.random; k++) {
        int32_t a = random_unknown(n, &seed);
        couple(system, n, a, random_unknown(n, &seed), &seed);
    }
}

test_system make_system(system_shape shape, uint64_t seed) {
    int64_t room = (int64_t)shape.n * (4 + shape.band + shape.dense_rows) + shape.random;
    test_system system = {.rows = BRT_NEW(int32_t, room),
                          .columns = BRT_NEW(int32_t, room),
                          .values = BRT_NEW(double, room),
                          .signs = BRT_NEW(int8_t, shape.n)};
    fill_triplets(&system, shape, seed);
    berth_matrix matrix = {.rows = shape.n,
                           .cols = shape.n,
                           .layout = BERTH_TRIPLETS,
                           .kind = BERTH_SYMMETRIC,
                           .triangle = BERTH_LOWER,
                           .index_bits = 32,
                           .indices = system.rows,
                           .column_indices = system.columns,
                           .entries = system.count};
    brt_order_request request = {.method = shape.ordering,
                                 .speeds = brt_cpu_speeds(),
                                 .factorisations = 1,
                                 .solves = 1,
                                 .threads = 1};
    berth_ordering used;
    berth_error error;
    assert_ok(brt_import_symmetric(&matrix, 1, &system.matrix, &error), &error);
    system.pattern = system.matrix.triangle;
    assert_ok(brt_order(&system.pattern, &request, &system.elimination, &used, &error), &error);
    return system;
}

void store_values(const test_system *system, const double *given, double *values,
                  double *row_norms) {
    const brt_matrix *m = &system->matrix;
    double *gathered;
    berth_error error;
    assert_ok(brt_gather_on_host(m, NULL, given, 1, &gathered, &error), &error);
    memcpy(values, gathered, (size_t)m->entries * sizeof *values);
    brt_free(gathered);
    for (int32_t row = 0; row < m->n; row++) {
        row_norms[row] = 0;
        for (int32_t k = m->rows.rowptr[row]; k < m->rows.rowptr[row + 1]; k++) {
            row_norms[row] += fabs(values[m->rows.value_index[k]]);
        }
    }
}

void free_system(test_system *system) {
    brt_release_matrix(&system->matrix);
    brt_symbolic_free(&system->elimination);
    brt_free(system->rows);
    brt_free(system->columns);
    brt_free(system->values);
    brt_free(system->signs);
}
