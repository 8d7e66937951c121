/* Which entries elimination changes, and in what order they can be computed. */
#include "sparse/iterative/incomplete.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "sparse/iterative/shared.h"

#include <string.h>

typedef struct {
    brt_incomplete *self;
    work_arrays on;
    const int32_t *column_starts;
    int32_t *column_ends;  /* of each column's rows above both the diagonal and the row in hand */
    int32_t *entry_levels; /* 0 for one that stays as it is */
    brt_list entries;
    brt_list levels;
    brt_list lengths;
} planner;

/* Narrows the row's stretch to its terms, since most candidates are none. */
static void plan_entry(planner *p, factor_entry e) {
    int32_t level = 0;
    int32_t first = -1;
    int32_t last = -1;
    for (int candidate = 0; candidate < candidates_of(e); candidate++) {
        int places[3];
        find_term(places, &p->on, e, candidate);
        for (int i = 0; i < 3 && places[0] >= 0; i++) {
            level = (int32_t)brt_max(level, p->entry_levels[places[i]]);
            first = first < 0 ? places[0] : first;
            last = places[0];
            p->self->flops++;
        }
    }
    if (first < 0 && !e.is_pivot) {
        return;
    }
    e.row_first = first < 0 ? e.row_end : first;
    e.row_end = first < 0 ? e.row_end : last + 1;
    p->entry_levels[e.entry] = level + 1;
    brt_list_add(&p->entries, &e, sizeof e);
    BRT_ADD(&p->levels, int32_t, level);
    BRT_ADD(&p->lengths, int32_t, candidates_of(e));
}

static void plan_row(planner *p, int32_t row) {
    const brt_stored_matrix *m = p->self->matrix;
    const int32_t diagonal = m->diagonals[row];
    for (int32_t entry = m->starts[row]; entry < m->starts[row + 1]; entry++) {
        const int32_t column = m->columns[entry];
        if (column <= row || !m->form.is_symmetric) {
            plan_entry(p, (factor_entry){.entry = entry,
                                         .is_pivot = entry == diagonal,
                                         .row_first = m->starts[row],
                                         .row_end = (int)brt_min(entry, diagonal),
                                         .column_first = p->column_starts[column],
                                         .column_end = p->column_ends[column]});
        }
        p->column_ends[column] += column > row;
    }
}

static void order_entries(planner *p) {
    brt_incomplete *self = p->self;
    brt_machine *machine = self->matrix->machine;
    const int32_t count = (int32_t)p->entries.count;
    int32_t *order = BRT_NEW(int32_t, count);
    BRT_TABLE(machine, self->entries, count);
    if (!order || p->entries.lacked_memory || p->levels.lacked_memory || p->lengths.lacked_memory) {
        brt_machine_lacks_memory(machine);
    } else if (self->entries) {
        for (int32_t k = 0; k < count; k++) {
            order[k] = k;
        }
        brt_plan_schedule(machine, count, self->rule.sweeps ? NULL : p->levels.items,
                          p->lengths.items, order, &self->schedule);
        for (int32_t k = 0; k < count; k++) {
            self->entries[k] = ((factor_entry *)p->entries.items)[order[k]];
        }
    }
    brt_free(order);
}

/* A symmetric matrix's column has the rows that its row has as columns. */
static void plan_elimination(brt_incomplete *self, brt_rows transpose) {
    const brt_stored_matrix *m = self->matrix;
    planner p = {.self = self,
                 .on = {.indices = m->columns,
                        .crossing = transpose.indices,
                        .places = m->form.is_symmetric ? NULL : transpose.places,
                        .diagonals = m->diagonals},
                 .column_starts = transpose.starts,
                 .column_ends = BRT_NEW(int32_t, m->n),
                 .entry_levels = BRT_NEW_ZEROED(int32_t, m->entries)};
    if (p.column_ends && p.entry_levels) {
        memcpy(p.column_ends, transpose.starts, (size_t)m->n * sizeof(int32_t));
        for (int32_t row = 0; row < m->n; row++) {
            plan_row(&p, row);
        }
        order_entries(&p);
    } else {
        brt_machine_lacks_memory(m->machine);
    }
    brt_free(p.column_ends);
    brt_free(p.entry_levels);
    brt_list_free(&p.entries);
    brt_list_free(&p.levels);
    brt_list_free(&p.lengths);
}

void brt_plan_incomplete(const brt_stored_matrix *matrix, brt_rows transpose,
                         brt_incomplete_rule rule, brt_incomplete *self) {
    brt_machine *machine = matrix->machine;
    const brt_rows rows = brt_rows_of(matrix);
    *self = (brt_incomplete){.matrix = matrix, .rule = rule};
    plan_elimination(self, transpose);
    for (int i = 0; i < (rule.sweeps ? 2 : 1); i++) {
        brt_declare_space(machine, &self->buffers[i], matrix->entries);
    }
    brt_declare_space(machine, &self->work, (int64_t)rule.vectors * matrix->n);
    brt_plan_substitution(machine, rows, true, &self->forward[0]);
    brt_plan_substitution(machine, matrix->form.is_symmetric ? transpose : rows, false,
                          &self->backward[0]);
    if (matrix->form.is_symmetric) {
        return;
    }
    brt_plan_substitution(machine, transpose, true, &self->forward[1]);
    brt_plan_substitution(machine, transpose, false, &self->backward[1]);
    BRT_TABLE(machine, self->column_rows, matrix->entries);
    BRT_TABLE(machine, self->column_places, matrix->entries);
    if (!machine->failure.status) {
        memcpy(self->column_rows, transpose.indices, (size_t)matrix->entries * sizeof(int32_t));
        memcpy(self->column_places, transpose.places, (size_t)matrix->entries * sizeof(int32_t));
    }
}

void brt_incomplete_free(brt_incomplete *self) {
    brt_list_free(&self->schedule.ranges);
    for (int i = 0; i < 2; i++) {
        brt_row_sums_free(&self->forward[i]);
        brt_row_sums_free(&self->backward[i]);
    }
}
