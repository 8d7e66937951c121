/* Computing, judging, applying and reading an incomplete factor. */
#include "sparse/iterative/incomplete.h"

#include "base/error.h"
#include "base/memory.h"

#include <math.h>

static brt_work work_of(const brt_incomplete *self, brt_operation operation, double *to) {
    const brt_stored_matrix *m = self->matrix;
    return (brt_work){.operation = operation,
                      .on = {.tasks = self->schedule.tasks,
                             .entries = self->entries,
                             .indices = m->columns,
                             .crossing = m->form.is_symmetric ? m->columns : self->column_rows,
                             .places = self->column_places,
                             .diagonals = m->diagonals,
                             .values = m->values,
                             .to = to},
                      .with = {.b = self->rule.shift, .count = self->schedule.count}};
}

static void copy_matrix(const brt_incomplete *self, double *to) {
    const brt_stored_matrix *m = self->matrix;
    brt_scale_add(m->machine, m->entries, 1, brt_vector_at(m->values, 0), 0, brt_vector_at(to, 0));
}

static void start(const brt_incomplete *self, int mode, double *to) {
    copy_matrix(self, to);
    brt_work work = work_of(self, OPERATION_start_entry, to);
    work.on.from = self->factor;
    work.with.mode = mode;
    brt_run(self->matrix->machine, &work);
}

static void run_elimination(const brt_incomplete *self, double *from, double *to) {
    brt_work work = work_of(self, OPERATION_eliminate, to);
    work.on.work = from;
    work.ranges = &self->schedule.ranges;
    work.is_ordered = from == to;
    brt_run(self->matrix->machine, &work);
}

static double *other_buffer(const brt_incomplete *self, const double *buffer) {
    return self->buffers[buffer == self->buffers[0]];
}

static double *run_sweeps(const brt_incomplete *self) {
    double *latest = other_buffer(self, self->factor);
    start(self, self->factor && self->rule.sweeps_from_last ? MODE_KEEP : MODE_PLAIN, latest);
    copy_matrix(self, other_buffer(self, latest));
    for (int sweep = 0; sweep < self->rule.sweeps; sweep++) {
        run_elimination(self, latest, other_buffer(self, latest));
        latest = other_buffer(self, latest);
    }
    return latest;
}

static berth_status judge(const brt_incomplete *self, const double *factor, berth_error *error) {
    const brt_stored_matrix *m = self->matrix;
    double pivot = 0;
    int32_t row = brt_find_bad_pivot(m, factor, self->rule.is_cholesky, &pivot);
    const char *fault = !isfinite(pivot) ? "its pivot is not finite"
                        : pivot < 0 && self->rule.is_cholesky
                            ? "its pivot is negative"
                            : "its pivot is zero, or lost to rounding";
    const int32_t entry =
        row < 0 ? brt_first_not_finite(m->machine, m->entries, brt_vector_at(factor, 0)) : -1;
    if (entry >= 0) {
        row = brt_row_of(m, entry);
        fault = "an entry overflows";
    }
    const berth_status status = brt_machine_status(m->machine, error);
    if (status || row < 0) {
        return status;
    }
    return brt_fail(error, BERTH_FAILED_PIVOT,
                    "%s breaks down at row %d: %s; %s the diagonal with --shift (the option "
                    "diagonal_shift)",
                    self->rule.is_cholesky ? "IC0" : "ILU0", row + m->base, fault,
                    self->rule.shift > 0 ? "further shift" : "shift");
}

berth_status brt_factor_incomplete(brt_incomplete *self, berth_error *error) {
    double *factor = self->buffers[0];
    if (self->rule.sweeps) {
        factor = run_sweeps(self);
    } else {
        start(self, MODE_UNWRITTEN, factor);
        run_elimination(self, factor, factor);
    }
    const berth_status status = judge(self, factor, error);
    self->factor = status ? NULL : factor;
    return status;
}

void brt_apply_incomplete(const brt_incomplete *self, brt_application how, brt_vector b,
                          brt_vector x) {
    const brt_stored_matrix *m = self->matrix;
    const int side = how.transposed && !m->form.is_symmetric;
    brt_substitution step = {self->factor, m->diagonals, self->work,
                             how.alpha,    MODE_PLAIN,   how.vectors};
    brt_substitute(m->machine, &self->forward[side], step, b, x);
    step.alpha = 1;
    step.mode = how.is_positive ? MODE_MAGNITUDES : MODE_TIMES_DIAGONAL;
    brt_substitute(m->machine, &self->backward[side], step, x, x);
}

/* The host's copies of a machine's arrays. */
typedef struct {
    int32_t *starts;
    int32_t *columns;
    int32_t *diagonals;
    int32_t *sources;
    double *factor;
} fetched;

static void *fetch(brt_machine *machine, const void *array, int64_t count, size_t item_bytes) {
    void *copy = brt_allocate(count, item_bytes);
    if (copy) {
        brt_get(machine, array, 0, copy, count * (int64_t)item_bytes);
    }
    return copy;
}

/* `entry` of the computed factor gives the number that the caller sees at (row, column). */
static double usual_form(const brt_incomplete *self, const fetched *f, int32_t entry, int32_t row,
                         int32_t column) {
    const double pivot = f->factor[f->diagonals[row < column ? row : column]];
    return f->factor[entry] / (self->rule.is_cholesky ? sqrt(pivot) : row > column ? pivot : 1);
}

static void write_entry(const fetched *f, int32_t entry, double value, double *values) {
    const int32_t source = f->sources[entry];
    if (source >= 0 || source <= SOURCE_LISTS) {
        values[source >= 0 ? source : f->sources[1 - source]] = value;
    }
}

/* `mirror` is the next upper entry of each earlier row, which a symmetric factor takes from this
 * one. */
static void write_row(const brt_incomplete *self, const fetched *f, int32_t row, int32_t *mirror,
                      double *values) {
    const brt_stored_matrix *m = self->matrix;
    const int32_t end = m->form.is_symmetric ? f->diagonals[row] + 1 : f->starts[row + 1];
    mirror[row] = end;
    for (int32_t entry = f->starts[row]; entry < end; entry++) {
        const int32_t column = f->columns[entry];
        write_entry(f, entry, usual_form(self, f, entry, row, column), values);
        if (m->form.is_symmetric && column < row && m->given_triangle != BERTH_LOWER) {
            write_entry(f, mirror[column]++, usual_form(self, f, entry, column, row), values);
        }
    }
}

berth_status brt_read_incomplete(const brt_incomplete *self, double *values, double *diagonal,
                                 berth_error *error) {
    const brt_stored_matrix *m = self->matrix;
    const fetched f = {fetch(m->machine, m->starts, (int64_t)m->n + 1, sizeof(int32_t)),
                       fetch(m->machine, m->columns, m->entries, sizeof(int32_t)),
                       fetch(m->machine, m->diagonals, m->n, sizeof(int32_t)),
                       fetch(m->machine, m->sources, m->source_count, sizeof(int32_t)),
                       fetch(m->machine, self->factor, m->entries, sizeof(double))};
    int32_t *mirror = BRT_NEW(int32_t, m->n);
    berth_status status = brt_machine_status(m->machine, error);
    if (!status && !(f.starts && f.columns && f.diagonals && f.sources && f.factor && mirror)) {
        status = brt_no_memory(error, "a copy of the factor");
    }
    for (int32_t k = 0; !status && k < m->given; k++) {
        values[k] = 0;
    }
    for (int32_t row = 0; !status && row < m->n; row++) {
        write_row(self, &f, row, mirror, values);
        if (diagonal) {
            diagonal[row] = usual_form(self, &f, f.diagonals[row], row, row);
        }
    }
    void *copies[] = {f.starts, f.columns, f.diagonals, f.sources, f.factor, mirror};
    for (size_t i = 0; i < BRT_LENGTH(copies); i++) {
        brt_free(copies[i]);
    }
    return status;
}
