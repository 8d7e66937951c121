/* Substitution, xᵢ = (bᵢ - Σ Tᵢⱼ xⱼ) / Tᵢᵢ, with the rows of one level side by side.
 * E. Anderson and Y. Saad, "Solving sparse triangular linear systems on parallel computers",
 * Int. J. High Speed Computing 1(1), 1989, 73-95. */
#include "sparse/factor/triangular/substitution.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"

enum { LEAST_THREADED_ROWS = 50000 };

typedef struct {
    const brt_csr *rows;
    bool is_lower;
    int32_t *lengths;
    int32_t *levels; /* and then each row's position */
    brt_substitution *plan;
} planner;

static bool belongs(const planner *p, int64_t row, int32_t column) {
    return p->is_lower ? column < row : column > row;
}

/* Lists the rows in an order that substitution can follow, and returns the number of terms. */
static int32_t measure(const planner *p) {
    const brt_csr rows = *p->rows;
    int32_t terms = 0;
    for (int32_t position = 0; position < rows.n; position++) {
        const int32_t row = p->is_lower ? position : rows.n - 1 - position;
        int32_t level = 0;
        int32_t length = 0;
        for (int32_t k = rows.rowptr[row]; k < rows.rowptr[row + 1]; k++) {
            if (belongs(p, row, rows.columns[k])) {
                level = (int32_t)brt_max(level, p->levels[rows.columns[k]] + 1);
                length++;
            }
        }
        p->plan->order[position] = row;
        p->plan->levels = (int32_t)brt_max(p->plan->levels, level + 1);
        p->levels[row] = level;
        p->lengths[row] = length;
        terms += length;
    }
    return terms;
}

static void list_terms(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const planner *p = context;
    const brt_csr rows = *p->rows;
    const brt_csr terms = p->plan->terms;
    const int32_t *positions = p->levels;
    for (int64_t row = first; row < end; row++) {
        int32_t at = terms.rowptr[positions[row]];
        for (int32_t k = rows.rowptr[row]; k < rows.rowptr[row + 1]; k++) {
            if (belongs(p, row, rows.columns[k])) {
                terms.columns[at] = positions[rows.columns[k]];
                terms.value_index[at++] = brt_value_index(&rows, k);
            }
        }
    }
}

static void plan_terms(brt_arena *arena, planner *p, int threads) {
    brt_substitution *plan = p->plan;
    const int32_t n = p->rows->n;
    const int32_t terms = measure(p);
    brt_plan_schedule(arena, n, p->levels, p->lengths, plan->order, &plan->schedule);
    BRT_DECLARE(arena, BRT_TABLE, plan->terms.columns, terms);
    BRT_DECLARE(arena, BRT_TABLE, plan->terms.value_index, terms);
    if (arena->failure->status) {
        return;
    }
    plan->terms.rowptr[0] = 0;
    for (int32_t position = 0; position < n; position++) {
        p->levels[plan->order[position]] = position;
        plan->terms.rowptr[position + 1] =
            plan->terms.rowptr[position] + p->lengths[plan->order[position]];
    }
    brt_parallel_for(n >= LEAST_THREADED_ROWS ? threads : 1, n, BRT_EVEN_RANGES, list_terms, p);
}

void brt_plan_substitution(brt_arena *arena, const brt_csr *rows, bool is_lower, int threads,
                           brt_substitution *plan) {
    planner p = {rows, is_lower, BRT_NEW(int32_t, rows->n), BRT_NEW(int32_t, rows->n), plan};
    BRT_DECLARE(arena, BRT_TABLE, plan->order, rows->n);
    BRT_DECLARE(arena, BRT_TABLE, plan->terms.rowptr, (int64_t)rows->n + 1);
    if (!p.lengths || !p.levels) {
        brt_arena_lacks_memory(arena);
    } else if (!arena->failure->status) {
        plan_terms(arena, &p, threads);
    }
    brt_free(p.lengths);
    brt_free(p.levels);
}

void brt_substitution_free(brt_substitution *plan) {
    brt_list_free(&plan->schedule.ranges);
}

void brt_substitute(const brt_substitution *plan, const brt_triangle_values *triangle, brt_dense b,
                    brt_dense x) {
    brt_queue *queue = triangle->matrix->queue;
    if (brt_chains(queue->gpu)) {
        brt_run(queue, (brt_call){OPERATION_mark_unwritten, .to = x, .on.work = triangle->work});
    }
    brt_run(queue, (brt_call){OPERATION_substitute, b, .to = x,
                              .on = {.tasks = plan->schedule.tasks,
                                     .order = plan->order,
                                     .rowptr = plan->terms.rowptr,
                                     .indices = plan->terms.columns,
                                     .value_index = plan->terms.value_index,
                                     .diagonals = triangle->matrix->diagonals,
                                     .values = triangle->values,
                                     .work = triangle->work},
                              .with.mode = triangle->mode, .ranges = &plan->schedule.ranges,
                              .is_ordered = true});
}
