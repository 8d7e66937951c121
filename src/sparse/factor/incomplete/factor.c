/* Computing, judging, applying and reading an incomplete factor, and Jacobi's diagonal. */
#include "sparse/factor/incomplete/state.h"

#include "base/memory.h"

#include <math.h>

static brt_dense entries_in(const brt_incomplete *self, const double *array) {
    return brt_vector(array, self->spec.matrix->form->entries);
}

static brt_call call_of(const brt_incomplete *self, brt_operation operation, int mode, double *to) {
    const brt_spmat *a = self->spec.matrix;
    const brt_csr *columns = &brt_product_for(a, BRT_TRANSPOSE)->rows;
    return (brt_call){operation, .to = entries_in(self, to),
                      .on = {.tasks = self->schedule.tasks,
                             .entries = self->entries,
                             .indices = a->products[BRT_PLAIN].rows.columns,
                             .crossing = columns->columns,
                             .value_index = columns->value_index,
                             .diagonals = a->diagonals,
                             .values = a->values},
                      .with = {.b = self->spec.rule.shift,
                               .count = self->schedule.count,
                               .mode = mode,
                               .is_hermitian = a->form->is_hermitian}};
}

static void copy_matrix(const brt_incomplete *self, double *to) {
    const brt_spmat *a = self->spec.matrix;
    brt_axpby(a->queue, 1, entries_in(self, a->values), 0, entries_in(self, to));
}

static void start(const brt_incomplete *self, int mode, double *to) {
    copy_matrix(self, to);
    brt_call call = call_of(self, OPERATION_start_entry, mode, to);
    call.from = entries_in(self, self->factor);
    brt_run(self->spec.matrix->queue, call);
}

static void run_elimination(const brt_incomplete *self, double *from, double *to) {
    const brt_spmat *a = self->spec.matrix;
    brt_call call =
        call_of(self, OPERATION_eliminate, a->form->is_symmetric ? MODE_SYMMETRIC : MODE_PLAIN, to);
    call.on.work = from;
    call.ranges = &self->schedule.ranges;
    call.is_ordered = from == to;
    brt_run(a->queue, call);
}

static double *other_buffer(const brt_incomplete *self, const double *buffer) {
    return self->buffers[buffer == self->buffers[0]];
}

static double *run_sweeps(const brt_incomplete *self) {
    double *latest = other_buffer(self, self->factor);
    start(self, self->factor && self->spec.sweeps_from_last ? MODE_KEEP : MODE_PLAIN, latest);
    copy_matrix(self, other_buffer(self, latest));
    for (int sweep = 0; sweep < self->spec.sweeps; sweep++) {
        run_elimination(self, latest, other_buffer(self, latest));
        latest = other_buffer(self, latest);
        if (brt_report(&self->spec.progress, "factor", (sweep + 1.0) / self->spec.sweeps,
                       &self->spec.matrix->queue->failure)) {
            break;
        }
    }
    return latest;
}

static berth_status check_breakdown(const brt_incomplete *self, const double *factor,
                                    berth_error *error) {
    const brt_spmat *a = self->spec.matrix;
    const brt_matrix *form = a->form;
    double pivot = 0;
    int32_t row = brt_find_bad_pivot(a, factor, self->spec.is_cholesky, &pivot);
    const char *fault = !isfinite(pivot) ? "its pivot is not finite"
                        : pivot < 0 && self->spec.is_cholesky
                            ? "its pivot is negative"
                            : "its pivot is zero, or lost to rounding";
    const int64_t entry = row < 0 ? brt_first_not_finite(a->queue, entries_in(self, factor)) : -1;
    if (entry >= 0) {
        row = form->is_symmetric ? form->triangle.rows[entry]
                                 : brt_line_of(form->rows.rowptr, form->n, (int32_t)entry);
        fault = "an entry overflows";
    }
    const berth_status status = brt_queue_status(a->queue, error);
    if (status || row < 0) {
        return status;
    }
    return brt_fail(error, BERTH_FAILED_PIVOT,
                    "%s breaks down at row %d: %s; %s the diagonal with --shift (the option "
                    "diagonal_shift)",
                    self->spec.is_cholesky ? "IC0" : "ILU0", row + form->base, fault,
                    self->spec.rule.shift > 0 ? "further shift" : "shift");
}

static berth_status factor(void *state, brt_pivot_stats *stats, berth_error *error) {
    brt_incomplete *self = state;
    double *values = self->buffers[0];
    if (self->spec.sweeps) {
        values = run_sweeps(self);
    } else {
        start(self, MODE_UNWRITTEN, values);
        run_elimination(self, values, values);
    }
    const berth_status status = check_breakdown(self, values, error);
    self->factor = status ? NULL : values;
    *stats = brt_no_pivots;
    return status;
}

static berth_status solve(void *state, brt_op op, brt_dense b, brt_dense x, berth_error *error) {
    const brt_incomplete *self = state;
    const brt_spmat *a = self->spec.matrix;
    const int side = op == BRT_TRANSPOSE && !a->form->is_symmetric;
    brt_triangle_values triangle = {a, self->factor, self->work, .mode = MODE_PLAIN};
    brt_substitute(&self->forward[side], &triangle, b, x);
    triangle.mode = self->spec.is_definite ? MODE_MAGNITUDES : MODE_TIMES_DIAGONAL;
    triangle.is_conjugated = a->form->is_hermitian;
    brt_substitute(&self->backward[side], &triangle, x, x);
    return brt_queue_status(a->queue, error);
}

static berth_scalar wide_type(const brt_matrix *form) {
    return brt_scalar_type(brt_is_complex(form->type), false);
}

/* Of duplicates the first takes the value. */
static void write_value(const brt_matrix *form, int32_t value_index, brt_number value,
                        double *values) {
    const int32_t source = brt_source_of(form, value_index);
    if (source >= 0 || source <= SOURCE_LISTS) {
        brt_write_number(wide_type(form), values,
                         source >= 0 ? source : form->lists.items[SOURCE_LISTS - source + 1],
                         value);
    }
}

static void write_row(const brt_incomplete *self, const double *factor, int32_t row,
                      const brt_factor_copy *to) {
    const brt_matrix *form = self->spec.matrix->form;
    for (int32_t k = form->rows.rowptr[row]; k < form->rows.rowptr[row + 1]; k++) {
        const int32_t column = form->rows.columns[k];
        const int32_t index = brt_value_index(&form->rows, k);
        const brt_number pivot =
            brt_read_number(wide_type(form), factor, form->diagonals[row < column ? row : column]);
        brt_number value = brt_read_number(wide_type(form), factor, index);
        value = form->is_hermitian && column > row ? brt_conjugate(value) : value;
        value = self->spec.is_cholesky ? value / sqrt(__real__ pivot)
                : row > column         ? value / pivot
                                       : value;
        if (column == row && to->diagonal) {
            brt_write_number(wide_type(form), to->diagonal, row, value);
        }
        if (!form->is_symmetric ||
            form->given_triangle != (column > row ? BERTH_LOWER : BERTH_UPPER) || column == row) {
            write_value(form, index + (column > row ? form->value_count - form->entries : 0), value,
                        to->values);
        }
    }
}

static berth_status extract(void *state, brt_factor_copy *to, berth_error *error) {
    const brt_incomplete *self = state;
    const brt_spmat *a = self->spec.matrix;
    double *factor = BRT_NEW(double, brt_doubles(a->queue, a->form->entries));
    if (!factor) {
        return brt_no_memory(error, "a copy of the factor");
    }
    brt_get(a->queue, self->factor, 0, factor, brt_bytes(a->queue, a->form->entries));
    const berth_status status = brt_queue_status(a->queue, error);
    for (int64_t k = 0; !status && k < brt_doubles(a->queue, a->form->given); k++) {
        to->values[k] = 0;
    }
    for (int32_t row = 0; !status && row < a->form->n; row++) {
        write_row(self, factor, row, to);
    }
    brt_free(factor);
    return status;
}

static berth_status reserve(void *state, const double *values, const double *row_norms,
                            berth_error *error) {
    (void)values, (void)row_norms;
    brt_incomplete *self = state;
    const brt_spmat *a = self->spec.matrix;
    const brt_op last = a->form->is_symmetric ? BRT_PLAIN : BRT_TRANSPOSE;
    const berth_status status = brt_arena_reserve(&self->memory, error);
    for (brt_op op = BRT_PLAIN; !status && op <= last; op++) {
        brt_list_terms(&self->forward[op], a, op, self->work);
        brt_list_terms(&self->backward[op], a, op, self->work);
    }
    return status ? status : brt_queue_status(a->queue, error);
}

static void destroy(void *state) {
    brt_incomplete *self = state;
    brt_list_free(&self->schedule.ranges);
    for (int side = 0; side < 2; side++) {
        brt_substitution_free(&self->forward[side]);
        brt_substitution_free(&self->backward[side]);
    }
    brt_arena_free(&self->memory);
    brt_free(self);
}

static berth_status widen(void *state, int columns, berth_error *error) {
    return brt_arena_widen(&((brt_incomplete *)state)->memory, columns, error);
}

static void add_wide_needs(const void *state, int columns, brt_needs *needs) {
    brt_add_wide_needs(needs, &((const brt_incomplete *)state)->memory, columns);
}

const brt_factor_ops brt_incomplete_factor_ops = {brt_plan_incomplete,
                                                  reserve,
                                                  factor,
                                                  solve,
                                                  extract,
                                                  .destroy = destroy,
                                                  .widen = widen,
                                                  .add_wide_needs = add_wide_needs};

static berth_status divide_by_diagonal(void *state, brt_op op, brt_dense b, brt_dense x,
                                       berth_error *error) {
    (void)op;
    const brt_factor_spec *spec = state;
    const brt_spmat *a = spec->matrix;
    brt_run(a->queue,
            (brt_call){OPERATION_divide_by_diagonal, b, .to = x,
                       .on = {.values = a->values, .diagonals = a->diagonals},
                       .with = {.b = spec->rule.shift,
                                .mode = spec->is_definite ? MODE_MAGNITUDES : MODE_PLAIN}});
    return brt_queue_status(a->queue, error);
}

const brt_factor_ops brt_jacobi_factor_ops = {.solve = divide_by_diagonal};
