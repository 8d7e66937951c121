/* Which entries elimination changes, and in what order they can be computed. */
#include "sparse/factor/incomplete/state.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "sparse/linalg/host_kernels.h"

#include <string.h>

typedef struct {
    brt_incomplete *self;
    const brt_matrix *form;
    work_arrays on;
    double flops;
    const int32_t *column_starts;
    int32_t *column_ends;  /* of each column's rows above both the diagonal and the row in hand */
    int32_t *entry_levels; /* 0 for one that stays as it is */
    brt_list entries;
    brt_list levels;
    brt_list lengths;
} planner;

/* Narrows the row's stretch to its terms, since most candidates are none. */
static void plan_entry(planner *p, factor_entry e) {
    const int mode = p->form->is_symmetric ? MODE_SYMMETRIC : MODE_PLAIN;
    int32_t level = 0;
    int32_t first = -1;
    int32_t last = -1;
    for (int candidate = 0; candidate < candidates_of(e); candidate++) {
        int needed[3];
        const int in_row = find_term(needed, &p->on, mode, e, candidate);
        for (int i = 0; i < 3 && in_row >= 0; i++) {
            level = (int32_t)brt_max(level, p->entry_levels[needed[i]]);
            first = first < 0 ? in_row : first;
            last = in_row;
            p->flops++;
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
    const brt_csr *m = &p->form->rows;
    const int32_t diagonal = brt_diagonal_entry(p->form, row);
    for (int32_t entry = m->rowptr[row]; entry < m->rowptr[row + 1]; entry++) {
        const int32_t column = m->columns[entry];
        if (column <= row || !p->form->is_symmetric) {
            plan_entry(p, (factor_entry){.entry = brt_value_index(m, entry),
                                         .is_pivot = entry == diagonal,
                                         .row_first = m->rowptr[row],
                                         .row_end = (int)brt_min(entry, diagonal),
                                         .column_first = p->column_starts[column],
                                         .column_end = p->column_ends[column]});
        }
        p->column_ends[column] += column > row;
    }
}

static void order_entries(planner *p) {
    brt_incomplete *self = p->self;
    brt_arena *arena = &self->memory;
    const int32_t count = (int32_t)p->entries.count;
    int32_t *order = BRT_NEW(int32_t, count);
    BRT_DECLARE(arena, BRT_TABLE, self->entries, count);
    if (!order || p->entries.lacked_memory || p->levels.lacked_memory || p->lengths.lacked_memory) {
        brt_arena_lacks_memory(arena);
    } else if (self->entries) {
        for (int32_t k = 0; k < count; k++) {
            order[k] = k;
        }
        if (!brt_plan_schedule(arena->gpu, count, self->spec.sweeps ? NULL : p->levels.items,
                               p->lengths.items, order, &self->schedule)) {
            brt_arena_lacks_memory(arena);
        }
        brt_declare_schedule(arena, &self->schedule);
        for (int32_t k = 0; k < count; k++) {
            self->entries[k] = ((factor_entry *)p->entries.items)[order[k]];
        }
    }
    brt_free(order);
}

typedef struct {
    brt_incomplete *self;
    double flops;
} elimination;

/* A symmetric matrix's column has the rows that its row has as columns. */
static void plan_elimination(void *context) {
    elimination *job = context;
    brt_incomplete *self = job->self;
    const brt_matrix *form = self->spec.matrix->form;
    const brt_csr *columns = form->is_symmetric ? &form->rows : &form->columns;
    planner p = {.self = self,
                 .form = form,
                 .on = {.indices = form->rows.columns,
                        .crossing = columns->columns,
                        .value_index = columns->value_index,
                        .diagonals = form->diagonals},
                 .column_starts = columns->rowptr,
                 .column_ends = BRT_NEW(int32_t, form->n),
                 .entry_levels = BRT_NEW_ZEROED(int32_t, form->entries)};
    if (p.column_ends && p.entry_levels) {
        memcpy(p.column_ends, columns->rowptr, (size_t)form->n * sizeof(int32_t));
        for (int32_t row = 0; row < form->n; row++) {
            plan_row(&p, row);
        }
        order_entries(&p);
    } else {
        brt_arena_lacks_memory(&self->memory);
    }
    brt_free(p.column_ends);
    brt_free(p.entry_levels);
    brt_list_free(&p.entries);
    brt_list_free(&p.levels);
    brt_list_free(&p.lengths);
    job->flops = p.flops;
}

berth_status brt_plan_incomplete(const brt_factor_spec *spec, const brt_symbolic *symbolic,
                                 void **state, brt_needs *needs, berth_error *error) {
    (void)symbolic;
    const brt_matrix *form = spec->matrix->form;
    brt_incomplete *self = *state = BRT_NEW(brt_incomplete, 1);
    if (!self) {
        return brt_no_memory(error, "the plan");
    }
    *self = (brt_incomplete){.spec = *spec, .memory = brt_arena_on(spec->matrix->queue)};
    brt_arena *arena = &self->memory;
    elimination job = {self, 0};
    brt_substitution_planner planners[] = {
        {&form->rows, true, .plan = &self->forward[BRT_PLAIN]},
        {&form->rows, false, .plan = &self->backward[BRT_PLAIN]},
        {&form->columns, true, .plan = &self->forward[BRT_TRANSPOSE]},
        {&form->columns, false, .plan = &self->backward[BRT_TRANSPOSE]}};
    brt_plan_substitutions(arena, planners, form->is_symmetric ? 2 : 4, spec->threads,
                           plan_elimination, &job);
    for (int i = 0; i < (spec->sweeps ? 2 : 1); i++) {
        BRT_DECLARE(arena, BRT_SPACE, self->buffers[i],
                    brt_doubles(spec->matrix->queue, form->entries));
    }
    BRT_DECLARE_COLUMNS(arena, self->work, brt_doubles(spec->matrix->queue, form->n),
                        spec->columns);
    *needs = (brt_needs){.factor_entries = form->entries,
                         .flops = job.flops * (double)brt_max(spec->sweeps, 1),
                         .stored_entries = form->entries,
                         .levels = self->forward[0].levels + self->backward[0].levels};
    brt_add_needs(needs, arena);
    return brt_queue_status(spec->matrix->queue, error);
}
