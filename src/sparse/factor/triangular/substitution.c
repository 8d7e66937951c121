/* Substitution, xᵢ = (bᵢ - Σ Tᵢⱼ xⱼ) / Tᵢᵢ, with the rows of one level side by side.
 * E. Anderson and Y. Saad, "Solving sparse triangular linear systems on parallel computers",
 * Int. J. High Speed Computing 1(1), 1989, 73-95. */
#include "sparse/factor/triangular/substitution.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"

enum { LEAST_THREADED_ROWS = 50000 };

typedef brt_substitution_planner planner;

typedef struct {
    const brt_gpu *gpu;
    planner *planners;
    void (*beside)(void *context);
    void *context;
} planning;

static bool belongs(const planner *p, int64_t row, int32_t column) {
    return p->is_lower ? column < row : column > row;
}

/* Lists the rows in an order that substitution can follow. */
static void measure(const planner *p, int32_t *lengths) {
    const brt_csr rows = *p->rows;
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
        lengths[row] = length;
    }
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

static bool schedule_rows(const brt_gpu *gpu, planner *p) {
    brt_substitution *plan = p->plan;
    const int32_t n = p->rows->n;
    int32_t *lengths = BRT_NEW(int32_t, n);
    p->levels = BRT_NEW(int32_t, n);
    bool has_room = lengths && p->levels;
    if (has_room) {
        measure(p, lengths);
        has_room = brt_plan_schedule(gpu, n, p->levels, lengths, plan->order, &plan->schedule);
    }
    plan->terms.rowptr[0] = 0;
    for (int32_t position = 0; has_room && position < n; position++) {
        p->levels[plan->order[position]] = position;
        plan->terms.rowptr[position + 1] =
            plan->terms.rowptr[position] + lengths[plan->order[position]];
    }
    brt_free(lengths);
    return has_room;
}

/* Job 0 is the caller's own, which is the longest. */
static void run_jobs(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const planning *all = context;
    for (int64_t job = first; job < end; job++) {
        if (job > 0) {
            planner *p = &all->planners[job - 1];
            p->is_scheduled = schedule_rows(all->gpu, p);
        } else if (all->beside) {
            all->beside(all->context);
        }
    }
}

static void plan_terms(brt_arena *arena, planner *p, int threads) {
    brt_csr *terms = &p->plan->terms;
    const int32_t n = p->rows->n;
    BRT_DECLARE(arena, BRT_TABLE, terms->columns, terms->rowptr[n]);
    BRT_DECLARE(arena, BRT_TABLE, terms->value_index, terms->rowptr[n]);
    if (!arena->failure->status) {
        brt_parallel_for(threads, n, BRT_EVEN_RANGES, list_terms, p);
    }
}

void brt_plan_substitutions(brt_arena *arena, planner *planners, int count, int threads,
                            void (*beside)(void *context), void *context) {
    const int32_t n = planners->rows->n;
    threads = n >= LEAST_THREADED_ROWS ? threads : 1;
    for (planner *p = planners; p < planners + count; p++) {
        BRT_DECLARE(arena, BRT_TABLE, p->plan->order, n);
        BRT_DECLARE(arena, BRT_TABLE, p->plan->terms.rowptr, (int64_t)n + 1);
    }
    if (arena->failure->status) {
        return;
    }
    brt_parallel_for(threads, count + 1, 1, run_jobs,
                     &(planning){arena->gpu, planners, beside, context});
    for (planner *p = planners; p < planners + count; p++) {
        brt_declare_schedule(arena, &p->plan->schedule);
        if (p->is_scheduled) {
            plan_terms(arena, p, threads);
        } else {
            brt_arena_lacks_memory(arena);
        }
        brt_free(p->levels);
    }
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
    brt_run(queue,
            (brt_call){OPERATION_substitute, b, .to = x,
                       .on = {.tasks = plan->schedule.tasks,
                              .order = plan->order,
                              .rowptr = plan->terms.rowptr,
                              .indices = plan->terms.columns,
                              .value_index = plan->terms.value_index,
                              .diagonals = triangle->matrix->diagonals,
                              .values = triangle->values,
                              .work = triangle->work},
                       .with = {.mode = triangle->mode, .is_hermitian = triangle->is_conjugated},
                       .ranges = &plan->schedule.ranges, .is_ordered = true});
}
