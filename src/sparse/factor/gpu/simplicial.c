/* The sums that eliminate the simplicial columns k, m_ij -= Σ l_ik d_k l_jk, and solve with them.
 *
 * These short columns at the leaves are most of a KKT matrix. Each entry that they change gathers
 * its products in one sum, straight into the factor, so they need no fronts.
 *
 * T. A. Davis, "Direct Methods for Sparse Linear Systems", SIAM, 2006, chapters 3 and 4. */
#include "sparse/factor/gpu/plan.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"
#include "sparse/matrix/counting_sort.h"

#include <string.h>

enum { TASKS_EACH = 16 };

typedef struct {
    brt_gpu_plan *plan;
    const int32_t *colptr; /* of the simplicial columns */
    const int32_t *rows;
    int32_t scaled;

    /* For each column j: the simplicial entries in row j as forward terms, and its first product.
     */
    int32_t *rowptr;
    term *row_terms;
    int32_t *first_sums;
    int32_t *first_terms;

    int32_t *scratch; /* for each thread, n counts and room for `longest` rows */
    bool is_cleared[BRT_MOST_CHUNKS];
    int64_t longest;
    int tasks;
    bool filling;
} simplicial_lists;

static int32_t level_start(const brt_gpu_plan *plan, int level) {
    return level <= SIMPLICIAL_LEVELS ? plan->simplicial_levels[level] : plan->n;
}

static void list_row_terms(void *context, int32_t first, int32_t end, int32_t *cursors,
                           bool stores) {
    const simplicial_lists self = *(simplicial_lists *)context;
    for (int32_t column = first; column < end; column++) {
        for (int32_t at = self.colptr[column] + 1; at < self.colptr[column + 1]; at++) {
            const int32_t place = cursors[self.rows[at]]++;
            if (stores) {
                self.row_terms[place] = (term){self.scaled + at, column};
            }
        }
    }
}

static bool plan_forward(simplicial_lists *self) {
    brt_gpu_plan *plan = self->plan;
    brt_list *tables = &plan->tables[TABLE_FORWARD];
    const int32_t *starts = self->rowptr;
    const int64_t most = brt_min(plan->n - level_start(plan, 1), starts[plan->n]);
    int32_t *targets = BRT_EXTEND(&tables[SUM_TARGETS], int32_t, most + 1);
    int32_t *rowptr = BRT_EXTEND(&tables[SUM_ROWPTR], int32_t, most + 2);
    if (!targets || !rowptr) {
        return false;
    }
    int32_t sums = rowptr[0] = 0;
    for (int level = 1; level <= SIMPLICIAL_LEVELS; level++) {
        const int32_t first = sums;
        for (int32_t j = level_start(plan, level), end = level_start(plan, level + 1); j < end;
             j++) {
            targets[sums] = j;
            rowptr[sums + 1] = starts[j + 1];
            sums += starts[j + 1] > starts[j];
        }
        brt_stage_sums(plan, TABLE_FORWARD, first, sums, &plan->solve_stages);
    }
    tables[SUM_TARGETS].count = sums;
    tables[SUM_ROWPTR].count = sums + 1;
    return true;
}

static void write_backward_terms(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const simplicial_lists *self = context;
    int32_t *terms = brt_table_items(self->plan, TABLE_BACKWARD + SUM_TERMS);
    for (int32_t column = (int32_t)first; column < end; column++) {
        for (int32_t at = self->colptr[column]; at < self->colptr[column + 1]; at++) {
            terms[at] = self->rows[at] == column ? column : self->plan->n + self->rows[at];
        }
    }
}

/* A column's first term is -1/d times its y, which the forward sums left in the input. */
static bool plan_backward(simplicial_lists *self) {
    brt_gpu_plan *plan = self->plan;
    if (!BRT_EXTEND(&plan->tables[TABLE_BACKWARD + SUM_TERMS], int32_t, self->scaled)) {
        return false;
    }
    brt_parallel_for(plan->simplicial > 100000 ? plan->spec->threads : 1, plan->simplicial,
                     BRT_EVEN_RANGES, write_backward_terms, self);
    for (int level = SIMPLICIAL_LEVELS - 1; level >= 0; level--) {
        brt_stage_sums(plan, TABLE_BACKWARD, level_start(plan, level), level_start(plan, level + 1),
                       &plan->backward_stages);
    }
    return true;
}

/* Counts the products for each row of column j, and lists the rows that have any. */
static int32_t count_products(const simplicial_lists *self, int32_t j, int32_t *counts,
                              int32_t *touched) {
    int32_t sums = 0;
    for (int32_t k = self->rowptr[j]; k < self->rowptr[j + 1]; k++) {
        term entry = self->row_terms[k];
        for (int32_t at = entry.left - self->scaled; at < self->colptr[entry.right + 1]; at++) {
            if (!counts[self->rows[at]]++) {
                touched[sums++] = self->rows[at];
            }
        }
    }
    return sums;
}

static void fill_products(const simplicial_lists *self, int32_t j, int32_t *counts,
                          const int32_t *touched, int32_t sums) {
    const brt_gpu_plan *plan = self->plan;
    int32_t *sum_rowptr = brt_table_items(plan, TABLE_PRODUCTS + SUM_ROWPTR);
    uint32_t *terms = brt_table_items(plan, TABLE_PRODUCTS + SUM_TERMS);
    for (int32_t i = 0, start = self->first_terms[j]; i < sums; i++) {
        int32_t count = counts[touched[i]];
        counts[touched[i]] = sum_rowptr[self->first_sums[j] + i] = start;
        brt_set_value_index(plan, TABLE_PRODUCTS + SUM_TARGETS, self->first_sums[j] + i, touched[i],
                            j);
        start += count;
    }
    for (int32_t k = self->rowptr[j]; k < self->rowptr[j + 1]; k++) {
        term entry = self->row_terms[k];
        for (int32_t at = entry.left - self->scaled; at < self->colptr[entry.right + 1]; at++) {
            terms[counts[self->rows[at]]++] =
                (uint32_t)at << NEARBY_BITS | (uint32_t)(self->scaled + at - entry.left);
        }
    }
}

static void pass_over_products(void *context, int64_t first, int64_t end, int thread) {
    simplicial_lists *self = context;
    const bool filling = self->filling;
    int32_t *counts = self->scratch + thread * (self->plan->n + self->longest);
    int32_t *touched = counts + self->plan->n;
    if (!self->is_cleared[thread]) {
        self->is_cleared[thread] = memset(counts, 0, (size_t)self->plan->n * sizeof *counts);
    }
    const int32_t n = self->plan->n;
    const int32_t stop = brt_even_start(self->rowptr, n, (int)end, self->tasks);
    for (int32_t j = brt_even_start(self->rowptr, n, (int)first, self->tasks); j < stop; j++) {
        int32_t sums = count_products(self, j, counts, touched);
        if (filling) {
            fill_products(self, j, counts, touched, sums);
        }
        int32_t terms = 0;
        for (int32_t i = 0; i < sums; i++) {
            terms += filling ? 0 : counts[touched[i]];
            counts[touched[i]] = 0;
        }
        if (!filling) {
            self->first_sums[j + 1] = sums;
            self->first_terms[j + 1] = terms;
        }
    }
}

static bool plan_products(simplicial_lists *self) {
    brt_gpu_plan *plan = self->plan;
    const front *fronts = brt_table_items(plan, TABLE_FRONTS);
    self->longest = SMALL_FRONT;
    for (int64_t i = 0; i < plan->tables[TABLE_FRONTS].count; i++) {
        self->longest = brt_max(self->longest, fronts[i].pivots + fronts[i].below);
    }
    int threads = brt_threads_for(self->scaled, plan->spec->threads);
    self->tasks = TASKS_EACH * threads;
    self->scratch = BRT_NEW(int32_t, threads * (plan->n + self->longest));
    if (!self->scratch) {
        return false;
    }
    brt_parallel_for(threads, self->tasks, 1, pass_over_products, self);
    brt_add_up(self->first_sums, plan->n, threads);
    brt_add_up(self->first_terms, plan->n, threads);
    brt_list *tables = &plan->tables[TABLE_PRODUCTS];
    const int32_t sums = self->first_sums[plan->n];
    int32_t *sum_rowptr = BRT_EXTEND(&tables[SUM_ROWPTR], int32_t, sums + 1);
    bool whole = sum_rowptr && brt_extend_value_index(plan, TABLE_PRODUCTS + SUM_TARGETS, sums) &&
                 BRT_EXTEND(&tables[SUM_TERMS], uint32_t, self->first_terms[plan->n]);
    if (whole) {
        sum_rowptr[sums] = self->first_terms[plan->n];
        self->filling = true;
        brt_parallel_for(threads, self->tasks, 1, pass_over_products, self);
    }
    brt_free(self->scratch);
    for (int level = 0; whole && level <= SIMPLICIAL_LEVELS; level++) {
        int32_t first = level_start(plan, level);
        int32_t end = level_start(plan, level + 1);
        brt_stage_sums(plan, TABLE_PRODUCTS, self->first_sums[first], self->first_sums[end],
                       level < SIMPLICIAL_LEVELS ? &plan->simplicial_stages
                                                 : &plan->product_stages);
        if (level < SIMPLICIAL_LEVELS) {
            BRT_ADD(&plan->simplicial_stages, brt_stage, WORK_FINISH_SIMPLICIAL, first,
                    .count = end - first);
        }
    }
    return whole;
}

bool brt_plan_simplicial(brt_gpu_plan *plan) {
    const int32_t entries = (int32_t)plan->tables[TABLE_SIMPLICIAL_ROWS].count;
    plan->simplicial_entries = entries;
    simplicial_lists self = {.plan = plan,
                             .colptr = brt_table_items(plan, TABLE_SIMPLICIAL_COLPTR),
                             .rows = plan->tables[TABLE_SIMPLICIAL_ROWS].items,
                             .scaled = entries,
                             .rowptr = BRT_NEW(int32_t, plan->n + 1),
                             .row_terms = BRT_EXTEND(&plan->tables[TABLE_FORWARD + SUM_TERMS], term,
                                                     entries - plan->simplicial),
                             .first_sums = BRT_NEW(int32_t, plan->n + 1),
                             .first_terms = BRT_NEW(int32_t, plan->n + 1)};
    bool whole = self.rowptr && self.row_terms && self.first_sums && self.first_terms &&
                 brt_counting_sort(
                     (brt_sorting){plan->simplicial, self.colptr, plan->n, list_row_terms, &self},
                     plan->spec->threads, self.rowptr);
    whole = whole && plan_forward(&self) && plan_backward(&self) && plan_products(&self);
    brt_free(self.rowptr);
    brt_free(self.first_sums);
    brt_free(self.first_terms);
    return whole;
}
