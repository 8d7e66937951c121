/* Which entries elimination changes, and in what order they can be computed.
 *
 * The rows go in slices. A thread finds what each entry of its slice needs, and adds up their
 * levels once the slice before has its own. */
#include "sparse/factor/incomplete/state.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"
#include "os/task_signal.h"
#include "sparse/linalg/host_kernels.h"

/* A row has at most its length squared in terms. This many keep a slice's lists in the cache. */
enum { TERMS_PER_SLICE = 1 << 17, NEEDS_PER_TERM = 3 };

/* Up to this length, walking a column is faster than a binary search. */
enum { LONGEST_WALK = 16 };

typedef struct {
    int32_t first_row;
    int32_t end_row;
    brt_list entries; /* those that change */
    brt_list needs;   /* for each of them its number of terms, and then their value indices */
    int32_t first;    /* its first entry's number among all */
} slice;

typedef struct {
    brt_incomplete *self;
    const brt_matrix *form;
    const brt_csr *columns;
    work_arrays on;
    int threads;
    double flops;
    int32_t *entry_levels; /* by value index; 0 for one that stays as it is */
    brt_list slices;
    brt_signal levelled; /* how many slices have their levels */
    bool lacks_memory;
    int32_t count;

    int32_t *levels; /* of the entries that change, and then their positions */
    int32_t *lengths;
} planner;

/* Whether the two stretches have indices in a common range. In a stencil most have none. */
static bool may_have_terms(const planner *p, factor_entry e) {
    return e.column_first < e.column_end &&
           p->on.crossing[e.column_first] <= p->on.indices[e.row_end - 1] &&
           p->on.indices[e.row_first] <= p->on.crossing[e.column_end - 1];
}

/* Narrows the row's stretch to its terms, since most candidates are none. */
static void plan_entry(const planner *p, factor_entry e, slice *to) {
    const int mode = p->form->is_symmetric ? MODE_SYMMETRIC : MODE_PLAIN;
    if (!e.is_pivot && !may_have_terms(p, e)) {
        return;
    }
    const int64_t start = to->needs.count;
    int32_t *terms =
        BRT_EXTEND(&to->needs, int32_t, 1 + NEEDS_PER_TERM * (int64_t)candidates_of(e));
    if (!terms) {
        return;
    }
    int32_t *next = terms + 1;
    int32_t first = e.row_end;
    int32_t end = e.row_end;
    for (int candidate = 0; candidate < candidates_of(e); candidate++) {
        const int in_row = find_term(next, &p->on, mode, e, candidate);
        if (in_row >= 0) {
            first = (int32_t)brt_min(first, in_row);
            end = in_row + 1;
            next += NEEDS_PER_TERM;
        }
    }
    *terms = (int32_t)((next - terms) / NEEDS_PER_TERM);
    to->needs.count = start;
    if (*terms > 0 || e.is_pivot) {
        to->needs.count += next - terms;
        e.row_first = first;
        e.row_end = end;
        brt_list_add(&to->entries, &e, sizeof e);
    }
}

/* The place of the column's first row from `row` on. Its diagonal ends the walk. */
static int32_t first_from(const planner *p, int32_t column, int32_t row) {
    const int32_t *stretch = p->columns->rowptr + column;
    int32_t place = stretch[0];
    if (stretch[1] - place > LONGEST_WALK) {
        return search(p->on.crossing, place, stretch[1], row);
    }
    while (p->on.crossing[place] < row) {
        place++;
    }
    return place;
}

static void plan_row(const planner *p, int32_t row, slice *to) {
    const brt_csr *m = &p->form->rows;
    const int32_t diagonal = brt_diagonal_entry(p->form, row);
    const int32_t end = p->form->is_symmetric ? diagonal + 1 : m->rowptr[row + 1];
    for (int32_t entry = m->rowptr[row]; entry < end; entry++) {
        const int32_t column = m->columns[entry];
        p->entry_levels[brt_value_index(m, entry)] = 0;
        if (entry != diagonal && brt_min(entry, diagonal) == m->rowptr[row]) {
            continue;
        }
        plan_entry(
            p,
            (factor_entry){.entry = brt_value_index(m, entry),
                           .is_pivot = entry == diagonal,
                           .row_first = m->rowptr[row],
                           .row_end = (int)brt_min(entry, diagonal),
                           .column_first = p->columns->rowptr[column],
                           .column_end = first_from(p, column, (int32_t)brt_min(row, column))},
            to);
    }
}

static bool add_up_levels(planner *p, slice *s) {
    const bool is_whole = !p->lacks_memory && !s->entries.lacked_memory && !s->needs.lacked_memory;
    const factor_entry *entries = s->entries.items;
    const int32_t *need = s->needs.items;
    int32_t *levels = p->entry_levels;
    for (int64_t k = 0; is_whole && k < s->entries.count; k++) {
        int32_t level = 0;
        for (const int32_t *end = need + 1 + NEEDS_PER_TERM * (int64_t)*need; ++need < end;) {
            level = levels[*need] > level ? levels[*need] : level;
        }
        levels[entries[k].entry] = level + 1;
    }
    p->flops += (double)(s->needs.count - s->entries.count);
    s->first = p->count;
    p->count += (int32_t)s->entries.count;
    return is_whole;
}

static void plan_slices(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    planner *p = context;
    for (int32_t k = (int32_t)first; k < end; k++) {
        slice own = ((slice *)p->slices.items)[k];
        /* Room for a stencil's, so that the lists seldom grow. */
        const int32_t rows = own.end_row - own.first_row;
        BRT_EXTEND(&own.entries, factor_entry, rows);
        BRT_EXTEND(&own.needs, int32_t, (int64_t)4 * NEEDS_PER_TERM * rows);
        own.entries.count = own.needs.count = 0;
        for (int32_t row = own.first_row; row < own.end_row; row++) {
            plan_row(p, row, &own);
        }
        brt_await(&p->levelled, k);
        p->lacks_memory |= !add_up_levels(p, &own);
        brt_announce(&p->levelled, k + 1);
        brt_list_free(&own.needs);
        ((slice *)p->slices.items)[k] = own;
    }
}

static bool find_entries(planner *p) {
    const brt_csr *rows = &p->form->rows;
    for (int32_t first = 0, end = 0; first < rows->n; first = end) {
        for (int64_t terms = 0; end < rows->n && terms < TERMS_PER_SLICE; end++) {
            const int64_t length = rows->rowptr[end + 1] - rows->rowptr[end];
            terms += length * length;
        }
        BRT_ADD(&p->slices, slice, .first_row = first, .end_row = end);
    }
    if (p->slices.lacked_memory) {
        return false;
    }
    brt_parallel_for(p->threads, p->slices.count, 1, plan_slices, p);
    return !p->lacks_memory;
}

/* In a sweep no entry waits for another. */
static void describe_entries(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const planner *p = context;
    for (const slice *s = (slice *)p->slices.items + first; first < end; first++, s++) {
        for (int32_t k = 0; k < s->entries.count; k++) {
            const factor_entry e = ((factor_entry *)s->entries.items)[k];
            p->levels[s->first + k] = p->self->spec.sweeps ? 0 : p->entry_levels[e.entry] - 1;
            p->lengths[s->first + k] = candidates_of(e);
        }
    }
}

static void place_entries(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const planner *p = context;
    for (const slice *s = (slice *)p->slices.items + first; first < end; first++, s++) {
        for (int32_t k = 0; k < s->entries.count; k++) {
            p->self->entries[p->levels ? p->levels[s->first + k] : s->first + k] =
                ((factor_entry *)s->entries.items)[k];
        }
    }
}

/* The entries' levels are no longer needed, so their room takes the order. */
static bool schedule_entries(planner *p) {
    p->levels = BRT_NEW(int32_t, p->count);
    p->lengths = BRT_NEW(int32_t, p->count);
    if (!p->levels || !p->lengths) {
        return false;
    }
    brt_parallel_for(p->threads, p->slices.count, 1, describe_entries, p);
    return brt_plan_schedule(p->self->memory.gpu, (brt_items){p->count, p->levels, p->lengths},
                             p->threads, p->entry_levels, &p->self->schedule);
}

static void plan_elimination(void *context) {
    planner *p = context;
    brt_incomplete *self = p->self;
    brt_arena *arena = &self->memory;
    const bool has_room = (p->entry_levels = BRT_NEW(int32_t, p->form->entries)) && find_entries(p);
    self->schedule.count = p->count;
    if (!has_room || (arena->gpu && !schedule_entries(p))) {
        brt_arena_lacks_memory(arena);
    }
    brt_declare_schedule(arena, &self->schedule);
    BRT_DECLARE(arena, BRT_TABLE, self->entries, p->count);
    if (!arena->failure->status) {
        brt_parallel_for(p->threads, p->slices.count, 1, place_entries, p);
    }
    for (int64_t k = 0; k < p->slices.count; k++) {
        brt_list_free(&((slice *)p->slices.items)[k].entries);
    }
    brt_list_free(&p->slices);
    brt_free(p->entry_levels);
    brt_free(p->levels);
    brt_free(p->lengths);
}

/* A symmetric matrix's column has the rows that its row has as columns. */
static planner start_planner(brt_incomplete *self) {
    const brt_matrix *form = self->spec.matrix->form;
    const brt_csr *columns = form->is_symmetric ? &form->rows : &form->columns;
    return (planner){self, form, columns,
                     .on = {.indices = form->rows.columns,
                            .crossing = columns->columns,
                            .value_index = columns->value_index,
                            .diagonals = form->diagonals},
                     .threads = brt_threads_for(form->entries, self->spec.threads)};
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
    planner job = start_planner(self);
    const brt_levels *lower = &form->lower_levels;
    const brt_levels *upper = form->is_symmetric ? lower : &form->upper_levels;
    brt_substitution_planner planners[] = {
        {&form->rows, lower, &self->forward[BRT_PLAIN], .is_lower = true},
        {&form->rows, upper, &self->backward[BRT_PLAIN], .is_transposed = form->is_symmetric},
        {&form->columns, upper, &self->forward[BRT_TRANSPOSE], .is_lower = true,
         .is_transposed = true},
        {&form->columns, lower, &self->backward[BRT_TRANSPOSE], .is_transposed = true}};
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
