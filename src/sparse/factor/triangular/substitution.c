/* Substitution, xᵢ = (bᵢ - Σ Tᵢⱼ xⱼ) / Tᵢᵢ, with the rows of one level side by side.
 * E. Anderson and Y. Saad, "Solving sparse triangular linear systems on parallel computers",
 * Int. J. High Speed Computing 1(1), 1989, 73-95. */
#include "sparse/factor/triangular/substitution.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"
#include "sparse/matrix/counting_sort.h"

typedef brt_substitution_planner planner;

enum { MOST_PLANS = 4 };

typedef struct {
    brt_job job;
    planner *planner;
    const brt_gpu *gpu;
    int threads;
} scheduling;

typedef struct {
    brt_job job;
    scheduling plans[MOST_PLANS];
    int count;
    void (*beside)(void *context);
    void *context;
} planning;

/* Every row holds its diagonal, which ends the walk from either end. */
static inline void measure(const planner *p, const bool is_lower) {
    const brt_csr rows = *p->rows;
    int32_t *levels = p->positions;
    int32_t highest = 0;
    for (int32_t step = 0; step < rows.n; step++) {
        const int32_t row = is_lower ? step : rows.n - 1 - step;
        const int32_t *columns =
            rows.columns + (is_lower ? rows.rowptr[row] : rows.rowptr[row + 1] - 1);
        int32_t level = 0;
        int32_t length = 0;
        for (int32_t column; (column = columns[is_lower ? length : -length]) != row; length++) {
            level = levels[column] >= level ? levels[column] + 1 : level;
        }
        highest = level > highest ? level : highest;
        levels[row] = level;
        p->lengths[row] = length;
    }
    p->plan->levels = highest + 1;
}

static void place_lengths(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const planner p = *(planner *)context;
    for (int64_t position = first; position < end; position++) {
        p.plan->terms.rowptr[position + 1] = p.lengths[p.plan->order[position]];
    }
}

/* The CPU takes the rows in turn. */
static bool schedule_rows(const brt_gpu *gpu, int threads, planner *p) {
    brt_substitution *plan = p->plan;
    const int32_t n = plan->schedule.count = p->rows->n;
    p->lengths = BRT_NEW(int32_t, n);
    p->positions = BRT_NEW(int32_t, n);
    if (!p->lengths || !p->positions) {
        return false;
    }
    if (p->is_lower) {
        measure(p, true);
    } else {
        measure(p, false);
    }
    for (int32_t row = 0; !gpu && row < n; row++) {
        plan->order[row] = p->positions[row] = p->is_lower ? row : n - 1 - row;
    }
    if (gpu && !brt_plan_schedule(gpu, (brt_items){n, p->positions, p->lengths}, threads,
                                  plan->order, &plan->schedule)) {
        return false;
    }
    brt_parallel_for(threads, n, BRT_EVEN_RANGES, place_lengths, p);
    brt_add_up(plan->terms.rowptr, n);
    return true;
}

static void run_scheduling(brt_job *job, int thread) {
    (void)thread;
    const scheduling *s = (scheduling *)job;
    s->planner->is_scheduled = schedule_rows(s->gpu, s->threads, s->planner);
}

static void run_planning(brt_job *job, int thread) {
    (void)thread;
    planning *all = (planning *)job;
    for (int k = 0; k < all->count; k++) {
        brt_spawn(&all->plans[k].job);
    }
    if (all->beside) {
        all->beside(all->context);
    }
}

static void list_terms(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const planner p = *(planner *)context;
    const brt_csr rows = *p.rows;
    const brt_csr terms = p.plan->terms;
    for (int64_t row = first; row < end; row++) {
        const int32_t length = p.lengths[row];
        const int32_t from = p.is_lower ? rows.rowptr[row] : rows.rowptr[row + 1] - length;
        const int32_t to = terms.rowptr[p.positions[row]];
        for (int32_t k = 0; k < length; k++) {
            terms.columns[to + k] = p.positions[rows.columns[from + k]];
            terms.value_index[to + k] = brt_value_index(&rows, from + k);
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
    threads = brt_threads_for(planners->rows->entries, threads);
    planning all = {{.run = run_planning}, .count = count, beside, context};
    for (planner *p = planners; p < planners + count; p++) {
        all.plans[p - planners] = (scheduling){{.run = run_scheduling}, p, arena->gpu, threads};
        BRT_DECLARE(arena, BRT_TABLE, p->plan->order, n);
        BRT_DECLARE(arena, BRT_TABLE, p->plan->terms.rowptr, (int64_t)n + 1);
    }
    if (arena->failure->status) {
        return;
    }
    brt_wait(threads, &all.job);
    for (planner *p = planners; p < planners + count; p++) {
        brt_declare_schedule(arena, &p->plan->schedule);
        if (p->is_scheduled) {
            plan_terms(arena, p, threads);
        } else {
            brt_arena_lacks_memory(arena);
        }
        brt_free(p->lengths);
        brt_free(p->positions);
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
