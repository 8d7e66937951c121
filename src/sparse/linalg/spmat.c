#include "sparse/linalg/spmat.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "sparse/linalg/host_kernels.h"

#include <float.h>
#include <math.h>

/* A pivot this small beside the entry that it came from is rounding error. */
#define LOST_PIVOT (2 * DBL_EPSILON)

void brt_plan_spmat(brt_queue *queue, const brt_matrix *form, int cols, int batch, int64_t scratch,
                    brt_spmat *a) {
    brt_arena *arena = &queue->memory;
    *a = (brt_spmat){queue,
                     form,
                     batch,
                     .sources = form->sources,
                     .lists = form->lists,
                     .diagonals = form->diagonals};
    int64_t parts = 0;
    for (int op = 0; op < (form->is_symmetric ? 1 : 2); op++) {
        brt_plan_product(arena, op ? &form->columns : &form->rows, cols, batch, &a->products[op]);
        parts = brt_max(parts, a->products[op].parts[0] + a->products[op].parts[1]);
    }
    const int64_t staged = brt_max(queue->gpu && form->sources ? form->given : 0, form->n);
    BRT_DECLARE(arena, BRT_BORROWED, a->sources, form->value_count);
    BRT_DECLARE(arena, BRT_BORROWED, a->lists, form->list_items);
    BRT_DECLARE(arena, BRT_BORROWED, a->diagonals, form->n);
    BRT_DECLARE(arena, BRT_SPACE, a->values, (int64_t)batch * form->value_count);
    BRT_DECLARE(arena, BRT_SPACE, a->row_norms, form->is_symmetric ? (int64_t)batch * form->n : 0);
    brt_declare_columns(arena, &a->scratch, scratch, cols, batch * staged, sizeof *a->scratch);
    BRT_DECLARE_COLUMNS(arena, a->parts, parts * batch, cols);
    BRT_DECLARE_COLUMNS(arena, a->measures, batch, cols);
}

static brt_row_pass pass_of(const brt_spmat *a, int pass, brt_op op, brt_dense x, brt_dense y) {
    return (brt_row_pass){.pass = pass,
                          .product = brt_product_for(a, op),
                          .x = x,
                          .y = y,
                          .on.values = a->values,
                          .with = {.values = a->form->value_count,
                                   .mirror = a->form->value_count - a->form->entries,
                                   .mirrored_side = op == BRT_PLAIN ? 1 : -1}};
}

/* So many values for each matrix of the batch. */
static brt_dense per_member(const brt_spmat *a, const double *array, int64_t count) {
    return brt_block_at(array, 0, count, 1, a->batch);
}

void brt_multiply(const brt_spmat *a, brt_op op, brt_dense x, brt_dense y) {
    brt_pass_over_rows(a->queue, pass_of(a, ROWS_multiply, op, x, y));
}

static void find_row_norms(const brt_spmat *a) {
    const brt_dense norms = per_member(a, a->row_norms, a->form->n);
    if (a->form->is_symmetric) {
        brt_pass_over_rows(a->queue, pass_of(a, ROWS_add_magnitudes, BRT_PLAIN, norms, norms));
    }
}

void brt_find_residual(const brt_spmat *a, const brt_residual *residual, brt_measure *measures) {
    brt_row_pass pass = pass_of(a, ROWS_find_residual, residual->op, residual->x, residual->r);
    pass.b = residual->b;
    pass.earlier = residual->earlier;
    pass.on.sizes = residual->sizes;
    pass.on.parts = a->parts;
    pass.on.measures = a->measures;
    pass.with.knows_x = residual->knows_x;
    brt_pass_over_rows(a->queue, pass);
    brt_get(a->queue, a->measures, 0, measures,
            (int64_t)pass.y.cols * pass.y.batch * (int64_t)sizeof *measures);
}

static double value_at(const brt_spmat *a, const double *array, int64_t index) {
    double value = 0;
    brt_get(a->queue, array, index * (int64_t)sizeof value, &value, sizeof value);
    return value;
}

berth_status brt_check_values(const brt_spmat *a, berth_error *error) {
    const int64_t count = a->form->value_count;
    const int64_t at = brt_first_not_finite(a->queue, brt_vector(a->values, a->batch * count));
    const double value = at < 0 ? 0 : value_at(a, a->values, at);
    const berth_status status = brt_queue_status(a->queue, error);
    return status || at < 0
               ? status
               : brt_name_member(a->batch, (int)(at / count),
                                 brt_name_bad_value(a->form, (int32_t)(at % count), value, error),
                                 error);
}

/* The first row that breaks symmetry does so above the diagonal. */
static berth_status name_asymmetry(const brt_spmat *a, int64_t member, int32_t row,
                                   berth_error *error) {
    const brt_matrix *form = a->form;
    const int64_t norms = member * form->n;
    const double row_norm = value_at(a, a->row_norms, norms + row);
    int32_t entry = form->triangle.colptr[row];
    double lower;
    double upper;
    do {
        lower = value_at(a, a->values, member * form->value_count + ++entry);
        upper = value_at(a, a->values, member * form->value_count + form->entries + entry);
    } while (entry + 1 < form->triangle.colptr[row + 1] &&
             !is_asymmetric(lower, upper, row_norm,
                            value_at(a, a->row_norms, norms + form->triangle.rows[entry])));
    const brt_sides sides = brt_count_sides(form);
    const int32_t column = form->triangle.rows[entry] + form->base;
    const berth_status status = brt_queue_status(a->queue, error);
    return status ? status
                  : brt_fail(error, BERTH_NOT_SYMMETRIC,
                             "the matrix is not symmetric: row %d, column %d holds %.16g, but row "
                             "%d, column %d holds %.16g; %s",
                             column, row + form->base, lower, row + form->base, column, upper,
                             sides.below && sides.above
                                 ? "lu, gmres and ilu0 take any square matrix"
                                 : "if one triangle stands for both, declare it so");
}

static berth_status check_symmetry(const brt_spmat *a, berth_error *error) {
    const int64_t n = a->form->n;
    brt_pass_over_rows(a->queue,
                       pass_of(a, ROWS_find_asymmetry, BRT_PLAIN, per_member(a, a->row_norms, n),
                               per_member(a, a->scratch, n)));
    const int64_t at = brt_first_not_finite(a->queue, brt_vector(a->scratch, a->batch * n));
    const berth_status status =
        at < 0 ? brt_queue_status(a->queue, error) : brt_check_values(a, error);
    return status || at < 0
               ? status
               : brt_name_member(a->batch, (int)(at / n),
                                 name_asymmetry(a, at / n, (int32_t)(at % n), error), error);
}

static brt_dense resident(const brt_spmat *a, const double *array, int64_t count) {
    if (brt_is_resident(a->queue, array)) {
        return per_member(a, array, count);
    }
    brt_import(a->queue, per_member(a, array, count), per_member(a, a->scratch, count));
    return per_member(a, a->scratch, count);
}

static void gather_values(const brt_spmat *a, const double *given, brt_dense values) {
    const brt_matrix *form = a->form;
    brt_call call = {OPERATION_take_values, resident(a, given, form->given), .to = values,
                     .on = {.value_index = a->sources, .indices = a->lists}, .with.a = !form->tall};
    brt_run(a->queue, call);
    if (form->tall) {
        /* With α as large as T, the augmented system's answer is in range if x is. */
        const double largest = brt_largest(a->queue, values);
        call.with.a = isnormal(largest) ? ldexp(1, ilogb(largest)) : 1;
        brt_run(a->queue, call);
    }
}

berth_status brt_take_values(const brt_spmat *a, const double *given, berth_error *error) {
    const brt_matrix *form = a->form;
    const brt_dense values = per_member(a, a->values, form->value_count);
    if (form->sources) {
        gather_values(a, given, values);
    } else {
        brt_import(a->queue, per_member(a, given, form->given), values);
    }
    find_row_norms(a);
    const bool may_check = !a->queue->gpu || !brt_gpu_is_in_callers_graph(a->queue->gpu);
    return may_check && form->value_count > form->entries ? check_symmetry(a, error)
                                                          : brt_queue_status(a->queue, error);
}

void brt_take_diagonal(const brt_spmat *a, const double *diagonal) {
    brt_run(a->queue, (brt_call){OPERATION_take_diagonal, resident(a, diagonal, a->form->n),
                                 .to = per_member(a, a->values, a->form->value_count),
                                 .on.diagonals = a->diagonals, .with.count = a->form->n});
    find_row_norms(a);
}

static berth_status gather_with_queue(const brt_matrix *form, const double *given, int threads,
                                      double *values, berth_error *error) {
    brt_queue queue;
    brt_spmat a;
    brt_queue_start(&queue, NULL, threads);
    brt_plan_spmat(&queue, form, 1, 1, 0, &a);
    berth_status status = brt_queue_status(&queue, error);
    if (!status && !(status = brt_queue_reserve(&queue, error))) {
        a.values = values;
        status = brt_take_values(&a, given, error);
    }
    status = status ? status : brt_check_values(&a, error);
    brt_queue_free(&queue);
    return status;
}

berth_status brt_gather_on_host(const brt_matrix *form, brt_gpu *gpu, const double *given,
                                int threads, double **values, berth_error *error) {
    brt_gpu_api api;
    const int64_t fetched_count = given && brt_is_device_array(given, &api) ? form->given : 0;
    double *fetched = BRT_NEW(double, fetched_count);
    *values = BRT_NEW(double, form->value_count);
    berth_status status =
        fetched && *values
            ? brt_fetch(gpu, given, 0, fetched, fetched_count * (int64_t)sizeof *given, error)
            : brt_no_memory(error, "a copy of the values");
    status =
        status ? status
               : gather_with_queue(form, fetched_count ? fetched : given, threads, *values, error);
    brt_free(fetched);
    if (status) {
        brt_free(*values);
        *values = NULL;
    }
    return status;
}

int32_t brt_find_bad_pivot(const brt_spmat *a, const double *factor, bool must_be_positive,
                           double *pivot) {
    const int64_t row = brt_find(
        a->queue, (brt_call){OPERATION_first_bad_pivot, brt_vector(factor, a->form->n),
                             .on = {.diagonals = a->diagonals, .values = a->values},
                             .with = {.a = LOST_PIVOT,
                                      .mode = must_be_positive ? MODE_POSITIVE : MODE_PLAIN}});
    *pivot = row < 0 ? 0 : value_at(a, factor, a->form->diagonals[row]);
    return (int32_t)row;
}
