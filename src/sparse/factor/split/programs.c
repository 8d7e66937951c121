/* The simplicial pivots on a GPU. Each entry of the factor, and each line of a solve, is one sum of
 * products whose terms are listed beforehand. The sums of one level run side by side.
 *
 * F. G. Gustavson, W. Liniger and R. Willoughby, "Symbolic generation of an optimal Crout algorithm
 * for sparse systems of linear equations", J. ACM 17(1), 1970, 87-109. */
#include "sparse/factor/split/state.h"

#include "base/memory.h"

#include <float.h>
#include <string.h>

typedef struct {
    int32_t left;
    int32_t right;
} term;

typedef struct {
    int32_t target;
    int32_t scale;
    int32_t first;
} listed_sum;

/* Sums are added in an order in which they could run in turn. They work in place, so each also
 * comes after those that read its target. */
typedef struct {
    brt_arena *arena;
    brt_list sums;
    brt_list terms;
    brt_list levels;
    brt_list lengths;
    int32_t *written; /* for each value, the level after that of its last writer */
    int32_t *read;
    int32_t floor; /* the first level of this program */
    int32_t top;
    bool reads_left; /* the left factors are among those values too */
} builder;

static bool start_builder(brt_arena *arena, int64_t values, bool reads_left, builder *b) {
    *b = (builder){.arena = arena,
                   .written = BRT_NEW_ZEROED(int32_t, values),
                   .read = BRT_NEW_ZEROED(int32_t, values),
                   .reads_left = reads_left};
    return b->written && b->read;
}

static void free_builder(builder *b) {
    brt_free(b->written);
    brt_free(b->read);
}

static void raise_to(int32_t *level, int32_t least) {
    *level = *level < least ? least : *level;
}

/* Its terms are the `length` from `first` on. */
static void add_sum(builder *b, listed_sum sum, int32_t length) {
    if (b->terms.lacked_memory || (length == 0 && sum.scale == NO_SCALE)) {
        return;
    }
    const term *terms = b->terms.items ? (const term *)b->terms.items + sum.first : NULL;
    int32_t level = sum.scale >= 0 ? b->written[sum.scale] : b->floor;
    raise_to(&level, b->written[sum.target]);
    raise_to(&level, b->read[sum.target]);
    for (int32_t k = 0; terms && k < length; k++) {
        raise_to(&level, b->written[terms[k].right]);
        raise_to(&level, b->reads_left ? b->written[terms[k].left] : 0);
    }
    for (int32_t k = 0; terms && k < length; k++) {
        raise_to(&b->read[b->reads_left ? terms[k].left : terms[k].right], level + 1);
    }
    b->written[sum.target] = level + 1;
    if (sum.scale < NO_SCALE) {
        b->written[INVERTS_TO(sum.scale)] = level + 1;
    }
    raise_to(&b->top, level + 1);
    brt_list_add(&b->sums, &sum, sizeof sum);
    BRT_ADD(&b->levels, int32_t, level - b->floor);
    BRT_ADD(&b->lengths, int32_t, length);
}

static void write_program(const builder *b, const int32_t *order, brt_sum_program *program) {
    int32_t at = program->rowptr[0] = 0;
    for (int32_t k = 0; k < b->sums.count; k++) {
        const listed_sum sum = ((const listed_sum *)b->sums.items)[order[k]];
        const int32_t length = ((const int32_t *)b->lengths.items)[order[k]];
        for (int32_t t = 0; t < length; t++, at++) {
            program->left[at] = ((const term *)b->terms.items)[sum.first + t].left;
            program->right[at] = ((const term *)b->terms.items)[sum.first + t].right;
        }
        program->targets[k] = sum.target;
        program->scales[k] = sum.scale;
        program->rowptr[k + 1] = at;
    }
}

static void finish_program(builder *b, brt_sum_program *program) {
    brt_arena *arena = b->arena;
    const int32_t count = (int32_t)b->sums.count;
    brt_list *lists[] = {&b->sums, &b->terms, &b->levels, &b->lengths};
    int32_t *order = BRT_NEW(int32_t, count);
    bool has_room = order && b->terms.count <= INT32_MAX;
    for (size_t i = 0; i < BRT_LENGTH(lists); i++) {
        has_room &= !lists[i]->lacked_memory;
    }
    program->schedule.works_in_place = true;
    const brt_items items = {count, b->levels.items, b->lengths.items};
    if (!has_room || !brt_plan_schedule(arena->gpu, items, 1, order, &program->schedule)) {
        brt_arena_lacks_memory(arena);
    }
    brt_declare_schedule(arena, &program->schedule);
    if (count > 0 && !arena->failure->status) {
        BRT_DECLARE(arena, BRT_TABLE, program->targets, count);
        BRT_DECLARE(arena, BRT_TABLE, program->scales, count);
        BRT_DECLARE(arena, BRT_TABLE, program->rowptr, count + INT64_C(1));
        BRT_DECLARE(arena, BRT_TABLE, program->left, brt_max(b->terms.count, 1));
        BRT_DECLARE(arena, BRT_TABLE, program->right, brt_max(b->terms.count, 1));
    }
    if (count > 0 && !arena->failure->status) {
        write_program(b, order, program);
    }
    brt_free(order);
    for (size_t i = 0; i < BRT_LENGTH(lists); i++) {
        brt_list_free(lists[i]);
    }
    b->floor = b->top;
}

/* Where the terms of each column of the row at hand lie. */
typedef struct {
    const brt_split *split;
    brt_split_layout at;
    builder *builder;
    int32_t *counts;
    int32_t *ends;
} row_terms;

static void list_terms(const row_terms *r, int32_t row) {
    const brt_csr sums = r->split->sums;
    const int32_t *upper = sums.rowptr + r->split->n;
    const int32_t first = r->split->lower_starts[row];
    int64_t total = 0;
    for (int32_t l = first; l < sums.rowptr[row + 1]; l++) {
        for (int32_t u = upper[sums.columns[l]]; u < upper[sums.columns[l] + 1]; u++, total++) {
            r->counts[sums.columns[u]]++;
            r->ends[sums.columns[u]] = -1;
        }
    }
    brt_list *terms = &r->builder->terms;
    int32_t next = (int32_t)terms->count;
    if (total == 0 || !BRT_EXTEND(terms, term, total)) {
        return;
    }
    for (int32_t l = first; l < sums.rowptr[row + 1]; l++) {
        for (int32_t u = upper[sums.columns[l]]; u < upper[sums.columns[l] + 1]; u++) {
            int32_t *end = &r->ends[sums.columns[u]];
            if (*end < 0) {
                *end = next;
                next += r->counts[sums.columns[u]];
            }
            ((term *)terms->items)[(*end)++] =
                (term){(int32_t)r->at.sums + l, (int32_t)r->at.sums + u};
        }
    }
}

static void add_entry(const row_terms *r, int32_t column, int64_t target, int32_t scale) {
    const int32_t count = r->counts[column];
    add_sum(r->builder, (listed_sum){(int32_t)target, scale, count ? r->ends[column] - count : 0},
            count);
    r->counts[column] = 0;
}

static void add_core_row(const row_terms *r, int32_t row) {
    const brt_csr *core = &r->split->core;
    const int32_t i = row - r->split->simplicial;
    for (int32_t k = core->rowptr[i]; k < core->rowptr[i + 1]; k++) {
        const int32_t column = r->split->simplicial + core->columns[k];
        const int32_t count = r->counts[column];
        add_entry(r, column, core->value_index[k], NO_SCALE);
        if (column == row && count > 0) {
            /* The other triangle's diagonal takes the same terms, which must be listed again. */
            brt_list *terms = &r->builder->terms;
            term *again = BRT_EXTEND(terms, term, count);
            if (again) {
                memcpy(again, (term *)terms->items + r->ends[row] - count, count * sizeof *again);
            }
            add_sum(r->builder,
                    (listed_sum){(int32_t)(r->at.upper + core->value_index[k]), NO_SCALE,
                                 (int32_t)(terms->count - count)},
                    count);
        }
    }
}

static void add_row(const row_terms *r, int32_t row) {
    const brt_split *split = r->split;
    const brt_csr sums = split->sums;
    list_terms(r, row);
    for (int32_t k = split->lower_starts[row]; k < sums.rowptr[row + 1]; k++) {
        add_entry(r, sums.columns[k], r->at.sums + k, NO_SCALE);
    }
    if (row >= split->simplicial) {
        add_core_row(r, row);
        return;
    }
    const int32_t inverse = (int32_t)r->at.inverses + row;
    add_entry(r, row, r->at.pivots + row, INVERTS_TO(inverse));
    for (int32_t k = sums.rowptr[split->n + row]; k < sums.rowptr[split->n + row + 1]; k++) {
        add_entry(r, sums.columns[k], r->at.sums + k, inverse);
    }
    for (int32_t k = sums.rowptr[row]; k < sums.rowptr[row + 1]; k++) {
        add_sum(r->builder, (listed_sum){(int32_t)r->at.sums + k, inverse, 0}, 0);
    }
}

static bool plan_elimination(brt_split_factor *self) {
    const int32_t n = self->split->n;
    builder b;
    const row_terms r = {self->split, self->layout, &b, BRT_NEW_ZEROED(int32_t, n),
                         BRT_NEW(int32_t, n)};
    const bool has_room =
        start_builder(&self->memory, self->layout.end, true, &b) && r.counts && r.ends;
    for (int32_t row = 0; has_room && row < n && !b.terms.lacked_memory; row++) {
        add_row(&r, row);
    }
    finish_program(&b, &self->elimination);
    free_builder(&b);
    brt_free(r.counts);
    brt_free(r.ends);
    return has_room;
}

/* A transposed solve takes the transposed lines in the reverse order. */
static bool plan_solve(brt_split_factor *self, brt_op op, const brt_csr *lines) {
    const brt_split *split = self->split;
    const int32_t n = split->n;
    builder b;
    const bool has_room = start_builder(&self->memory, n, false, &b);
    for (int32_t step = 0; has_room && step <= split->stage_count; step++) {
        const int32_t segment = op ? split->stage_count - step : step;
        const int32_t first = brt_segment_start(split, segment);
        const int32_t end = split->stages[segment].first_sum;
        for (int32_t k = 0; k < end - first; k++) {
            const int32_t line = split->sequence[op ? end - 1 - k : first + k];
            const listed_sum sum = {line % n, NO_SCALE, (int32_t)b.terms.count};
            for (int32_t e = lines->rowptr[line]; e < lines->rowptr[line + 1]; e++) {
                BRT_ADD(&b.terms, term, (int32_t)self->layout.sums + brt_value_index(lines, e),
                        lines->columns[e] % n);
            }
            add_sum(&b, sum, lines->rowptr[line + 1] - lines->rowptr[line]);
        }
        finish_program(&b, &self->segments[op][segment]);
    }
    free_builder(&b);
    return has_room;
}

/* An entry of L takes what its column's first line gave, and any other what the second gave. */
static bool transpose_lines(const brt_split *split, brt_csr *transpose) {
    brt_csr lines = split->sums;
    if (!(lines.columns = BRT_NEW(int32_t, lines.entries))) {
        return false;
    }
    for (int32_t line = 0; line < lines.n; line++) {
        for (int32_t k = lines.rowptr[line]; k < lines.rowptr[line + 1]; k++) {
            const bool is_lower = line < split->n && k >= split->lower_starts[line];
            lines.columns[k] = split->sums.columns[k] + (is_lower ? 0 : split->n);
        }
    }
    const bool has_room = brt_transpose(&lines, 1, transpose);
    brt_free(lines.columns);
    return has_room;
}

void brt_plan_programs(brt_split_factor *self) {
    brt_csr transpose = {0};
    for (int op = 0; op < 2; op++) {
        self->segments[op] = BRT_NEW_ZEROED(brt_sum_program, self->split->stage_count + INT64_C(1));
    }
    if (self->layout.end >= INT32_MAX || !self->segments[0] || !self->segments[1] ||
        !plan_elimination(self) || !plan_solve(self, BRT_PLAIN, &self->split->sums) ||
        !transpose_lines(self->split, &transpose) || !plan_solve(self, BRT_TRANSPOSE, &transpose)) {
        brt_arena_lacks_memory(&self->memory);
    }
    brt_csr_free(&transpose);
}

static void run(const brt_split_factor *self, const brt_sum_program *program, brt_dense to) {
    if (program->schedule.count == 0) {
        return;
    }
    brt_run(self->queue,
            (brt_call){OPERATION_subtract_products, .other = brt_split_values(self, 0, 0), .to = to,
                       .on = {.tasks = program->schedule.tasks,
                              .order = program->targets,
                              .diagonals = program->scales,
                              .rowptr = program->rowptr,
                              .value_index = program->left,
                              .indices = program->right},
                       .with = {.count = program->schedule.count,
                                .a = brt_pivot_limit(&self->spec.rule),
                                .b = BRT_SIMPLICIAL_REPLACEMENT},
                       .ranges = &program->schedule.ranges, .is_ordered = true});
}

void brt_run_elimination(brt_split_factor *self) {
    const brt_split_layout at = self->layout;
    run(self, &self->elimination, brt_split_values(self, 0, at.end));
    if (brt_gpu_is_in_callers_graph(self->queue->gpu)) {
        memset(self->sizes, 0, (size_t)self->spec.batch * sizeof *self->sizes);
        return;
    }
    brt_reduce(self->queue,
               (brt_call){OPERATION_largest,
                          .from = brt_split_values(self, at.pivots, at.end - at.pivots)},
               self->sizes);
    /* Such an inverse may be a replacement's. */
    for (int member = 0; member < self->spec.batch; member++) {
        if (self->sizes[member] > 0.5 / BRT_SIMPLICIAL_REPLACEMENT) {
            self->sizes[member] = fmax(self->sizes[member], DBL_MAX);
        }
    }
}

void brt_run_segment(brt_split_factor *self, brt_op op, int32_t segment, brt_dense x) {
    run(self, &self->segments[op][segment], x);
}

void brt_free_programs(brt_split_factor *self) {
    brt_list_free(&self->elimination.schedule.ranges);
    for (int op = 0; op < 2; op++) {
        for (int32_t s = 0; self->segments[op] && s <= self->split->stage_count; s++) {
            brt_list_free(&self->segments[op][s].schedule.ranges);
        }
        brt_free(self->segments[op]);
    }
}
