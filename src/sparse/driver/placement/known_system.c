/* A GPU's self-test: it factors and solves a system whose answer and inertia are known. */
#include "sparse/driver/placement/known_system.h"

#include "base/memory.h"
#include "os/threads.h"
#include "sparse/analysis/order/order.h"
#include "sparse/factor/factor.h"

#include <math.h>

#define DOUBLE_TOLERANCE 1e-11
#define SINGLE_TOLERANCE 1e-3

enum { ENTRIES_PER_POINT = 6 };

/* Large enough for a front of several tiles. */
enum { SIDE = 12 };

double brt_known_answer(int64_t at) {
    return (double)(at * 37 % 101 - 50) / 50;
}

static void add_entry(berth_matrix *m, int32_t row, int32_t column, double value) {
    ((int32_t *)m->indices)[m->entries] = row;
    ((int32_t *)m->column_indices)[m->entries] = column;
    ((double *)m->values)[m->entries++] = value;
}

bool brt_make_known_system(int32_t side, int batch, brt_known_system *system) {
    const int32_t points = side * side * side;
    const int64_t room = (int64_t)ENTRIES_PER_POINT * points;
    berth_matrix *m = &system->matrix;
    *system = (brt_known_system){.matrix = {.rows = 2 * (int64_t)points,
                                            .cols = 2 * (int64_t)points,
                                            .layout = BERTH_TRIPLETS,
                                            .kind = BERTH_SYMMETRIC,
                                            .triangle = BERTH_LOWER,
                                            .indices = BRT_NEW(int32_t, room),
                                            .column_indices = BRT_NEW(int32_t, room),
                                            .values = BRT_NEW(double, (room * batch))}};
    if (!m->indices || !m->column_indices || !m->values) {
        return false;
    }
    for (int32_t i = 0; i < 2 * points; i++) {
        const bool is_negative = i >= points || i % 5 == 0;
        add_entry(m, i, i, (is_negative ? -1 : 1) * (8 + brt_known_answer(i) / 2));
        system->negative += is_negative;
    }
    for (int32_t i = 0; i < points; i++) {
        add_entry(m, points + i, i, 1);
        for (int32_t step = 1; step < points; step *= side) {
            if (i / step % side < side - 1) {
                add_entry(m, i + step, i, brt_known_answer(i + step) / 4 - 0.75);
            }
        }
    }
    for (int64_t k = m->entries; k < batch * m->entries; k++) {
        ((double *)m->values)[k] = 1.125 * m->values[k - m->entries];
    }
    return true;
}

void brt_known_right_hand_side(const brt_known_system *system, int64_t member, int64_t start,
                               double *b) {
    const berth_matrix *m = &system->matrix;
    const int32_t *rows = m->indices;
    const int32_t *columns = m->column_indices;
    const double *values = m->values + member * m->entries;
    for (int64_t i = 0; i < m->rows; i++) {
        b[start + i] = values[i] * brt_known_answer(start + i);
    }
    for (int64_t k = m->rows; k < m->entries; k++) {
        b[start + rows[k]] += values[k] * brt_known_answer(start + columns[k]);
        b[start + columns[k]] += values[k] * brt_known_answer(start + rows[k]);
    }
}

berth_status brt_check_known_answer(const char *device, const double *x, int64_t count,
                                    bool is_single, double *distance, berth_error *error) {
    *distance = 0;
    for (int64_t at = 0; at < count; at++) {
        const double miss = fabs(x[at] - brt_known_answer(at));
        if (!(miss <= (is_single ? SINGLE_TOLERANCE : DOUBLE_TOLERANCE))) {
            return brt_fail(error, BERTH_DEVICE_FAILED, "%s misses a known answer by %.1e", device,
                            miss);
        }
        *distance = fmax(*distance, miss);
    }
    return BERTH_OK;
}

typedef struct {
    brt_gpu *gpu;
    const brt_factor_ops *ops;
    brt_known_system system;
    brt_matrix matrix;
    brt_symbolic symbolic;
    brt_queue queue;
    brt_spmat a;
    void *factor;
    double *x;
} self_test;

static berth_status prepare(self_test *t, berth_error *error) {
    const bool has_fp64 = brt_gpu_traits_of(t->gpu)->has_fp64;
    const brt_order_request request = {
        .method = BERTH_ORDER_DISSECTION, .speeds = brt_gpu_speeds(), .threads = 1};
    berth_status status;
    if ((status = brt_import_symmetric(&t->system.matrix, 1, &t->matrix, error)) ||
        (status =
             brt_order(&t->matrix.triangle, &request, &t->symbolic, &(berth_ordering){0}, error))) {
        return status;
    }
    const brt_factor_spec spec = {.threads = brt_thread_count(0),
                                  .batch = 1,
                                  .columns = 1,
                                  .pattern = &t->matrix.triangle,
                                  .precision = has_fp64 ? BERTH_DOUBLE : BERTH_SINGLE,
                                  .gpu = t->gpu};
    t->ops = has_fp64 ? &brt_gpu_factor_ops : &brt_narrowed_factor_ops;
    brt_prefetch_gpu_factor(&spec);
    brt_queue_start(&t->queue, has_fp64 ? t->gpu : NULL, 1);
    brt_plan_spmat(&t->queue, &t->matrix, 1, 1, 0, &t->a);
    if ((status = brt_queue_status(&t->queue, error)) ||
        (status = brt_queue_reserve(&t->queue, error)) ||
        (status = t->ops->plan(&spec, &t->symbolic, &t->factor, &(brt_needs){0}, error))) {
        return status;
    }
    return t->ops->reserve(t->factor, t->a.values, t->a.row_norms, error);
}

static berth_status factor_and_solve(self_test *t, berth_error *error) {
    const brt_gpu_traits *traits = brt_gpu_traits_of(t->gpu);
    const brt_dense on_host = brt_vector(t->x, t->matrix.n);
    const brt_dense x = brt_vector(t->a.scratch, t->matrix.n);
    brt_pivot_stats stats;
    berth_status status;
    if ((status = brt_take_values(&t->a, t->system.matrix.values, error)) ||
        (status = t->ops->factor(t->factor, &stats, error))) {
        return status;
    }
    brt_known_right_hand_side(&t->system, 0, 0, t->x);
    brt_import(&t->queue, on_host, x);
    if (!(status = t->ops->solve(t->factor, BRT_PLAIN, x, x, error))) {
        brt_export(&t->queue, x, on_host);
    }
    if (status || (status = brt_queue_status(&t->queue, error)) ||
        (status = brt_check_known_answer(traits->spelling, t->x, t->matrix.n, !traits->has_fp64,
                                         &(double){0}, error))) {
        return status;
    }
    return stats.negative == t->system.negative && stats.perturbed == 0
               ? BERTH_OK
               : brt_fail(error, BERTH_DEVICE_FAILED, "%s gets a known inertia wrong",
                          traits->spelling);
}

berth_status brt_solve_known_system(const brt_gpu *gpu, berth_error *error) {
    self_test t = {0};
    const brt_gpu_request request = brt_request_for(gpu);
    berth_status status = brt_gpu_open(&request, &t.gpu, error);
    if (!status && !(brt_make_known_system(SIDE, 1, &t.system) &&
                     (t.x = BRT_NEW(double, t.system.matrix.rows)))) {
        status = brt_no_memory(error, "a self-test");
    }
    if (!status && !(status = prepare(&t, error))) {
        status = factor_and_solve(&t, error);
    }
    if (t.factor) {
        t.ops->destroy(t.factor);
    }
    brt_queue_free(&t.queue);
    brt_gpu_close(t.gpu);
    brt_symbolic_free(&t.symbolic);
    brt_release_matrix(&t.matrix);
    brt_matrix_free(&t.system.matrix);
    brt_free(t.x);
    return status;
}
