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

/* The transpose's rows take the same levels, from the last to the first. */
static void describe_rows(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const planner p = *(planner *)context;
    const brt_csr rows = *p.rows;
    const brt_levels levels = *p.levels;
    for (int32_t row = (int32_t)first; row < end; row++) {
        const int32_t *columns =
            rows.columns + (p.is_lower ? rows.rowptr[row] : rows.rowptr[row + 1] - 1);
        int32_t length = 0;
        while (columns[p.is_lower ? length : -length] != row) {
            length++;
        }
        p.lengths[row] = length;
        if (p.positions) {
            p.positions[row] =
                p.is_transposed ? levels.count - 1 - levels.of_row[row] : levels.of_row[row];
        }
    }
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
    p->positions = gpu ? BRT_NEW(int32_t, n) : NULL;
    if (!p->lengths || (gpu && !p->positions)) {
        return false;
    }
    plan->levels = p->levels->count;
    brt_parallel_for(threads, n, BRT_EVEN_RANGES, describe_rows, p);
    for (int32_t row = 0; !gpu && row < n; row++) {
        plan->order[row] = p->is_lower ? row : n - 1 - row;
    }
    if (gpu && !brt_plan_schedule(gpu, (brt_items){n, p->positions, p->lengths}, threads,
                                  plan->order, &plan->schedule)) {
        return false;
    }
    brt_parallel_for(threads, n, BRT_EVEN_RANGES, place_lengths, p);
    brt_add_up(plan->terms.rowptr, n, threads);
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
        p->plan->is_lower = p->is_lower;
        if (p->is_scheduled) {
            brt_csr *terms = &p->plan->terms;
            BRT_DECLARE(arena, BRT_SPACE, terms->columns, terms->rowptr[n]);
            BRT_DECLARE(arena, BRT_SPACE, terms->value_index, terms->rowptr[n]);
        } else {
            brt_arena_lacks_memory(arena);
        }
        brt_free(p->lengths);
        brt_free(p->positions);
    }
}

void brt_list_terms(const brt_substitution *plan, const brt_spmat *matrix, brt_op op,
                    double *work) {
    const brt_csr *rows = &brt_product_for(matrix, op)->rows;
    brt_call call = {OPERATION_invert_order, .to = brt_vector(NULL, rows->n), .given.base = work,
                     .on = {.order = plan->order,
                            .rowptr = rows->rowptr,
                            .indices = rows->columns,
                            .crossing = plan->terms.rowptr,
                            .value_index = rows->value_index},
                     .with.a = !plan->is_lower};
    brt_run(matrix->queue, call);
    call.operation = OPERATION_list_terms;
    call.on.order = (int32_t *)work;
    call.given.base = (double *)plan->terms.value_index;
    brt_run(matrix->queue, call);
    call.with.mode = MODE_POSITIONS;
    call.given.base = (double *)plan->terms.columns;
    brt_run(matrix->queue, call);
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
