#include "sparse/factor/gpu/plan.h"

#include "base/memory.h"
#include "os/pool.h"

static bool lists_are_whole(const brt_gpu_plan *plan) {
    bool whole = !plan->factor_stages.lacked_memory && !plan->solve_stages.lacked_memory &&
                 !plan->simplicial_stages.lacked_memory && !plan->product_stages.lacked_memory;
    for (int table = 0; table < TABLE_COUNT; table++) {
        whole = whole && !plan->tables[table].lacked_memory;
    }
    return whole;
}

static void free_scaffolding(brt_gpu_plan *plan) {
    brt_free(plan->front_of);
    plan->front_of = NULL;
    if (plan->spec && !brt_plan_pivots(plan)) {
        brt_list_free(&plan->tables[TABLE_SIMPLICIAL_ROWS]);
    }
    brt_list_free(&plan->levels);
    brt_list_free(&plan->children);
    brt_list_free(&plan->simplicial_stages);
    brt_list_free(&plan->product_stages);
    brt_list_free(&plan->front_stages);
    brt_list_free(&plan->backward_stages);
}

/* These steps write different tables, so each one's serial parts hide behind the others. */
typedef struct {
    brt_job job;
    brt_gpu_plan *plan;
    bool (*run)(brt_gpu_plan *plan);
    bool is_whole;
} step;

enum { STEP_COUNT = 4 };

static void run_step(brt_job *job, int thread) {
    (void)thread;
    step *s = (step *)job;
    s->is_whole = !brt_is_cancelled() && s->run(s->plan);
}

static void run_all_steps(brt_job *job, int thread) {
    for (int k = 1; k < STEP_COUNT; k++) {
        brt_spawn(&((step *)job)[k].job);
    }
    run_step(job, thread);
}

static bool fill_tables(brt_gpu_plan *plan) {
    step steps[STEP_COUNT] = {{{.run = run_all_steps}, plan, brt_plan_simplicial, false},
                              {{.run = run_step}, plan, brt_schedule_solve, false},
                              {{.run = run_step}, plan, brt_plan_assembly, false},
                              {{.run = run_step}, plan, brt_plan_values, false}};
    brt_wait(brt_threads_for(8 * (int64_t)plan->spec->pattern->entries, plan->spec->threads),
             &steps->job);
    bool is_whole = true;
    for (int k = 0; k < STEP_COUNT; k++) {
        is_whole &= steps[k].is_whole;
    }
    return is_whole;
}

static void append_stages(brt_list *to, const brt_list *stages) {
    for (int64_t i = 0; i < stages->count; i++) {
        brt_list_add(to, (brt_stage *)stages->items + i, sizeof(brt_stage));
    }
    to->lacked_memory |= stages->lacked_memory;
}

berth_status brt_gpu_plan_build(const brt_symbolic *elimination, brt_gpu_plan *plan,
                                berth_error *error) {
    plan->n = elimination->n;
    plan->kept = elimination->kept;
    berth_status status = brt_plan_columns(plan, elimination, error);
    if (status) {
        return status;
    }
    brt_choose_assembly(plan);
    bool whole = brt_plan_partitions(plan) && brt_size_assembly(plan) && fill_tables(plan);
    if (whole) {
        brt_schedule_factor(plan);
        append_stages(&plan->solve_stages, &plan->front_stages);
        append_stages(&plan->solve_stages, &plan->backward_stages);
        whole = lists_are_whole(plan);
    }
    free_scaffolding(plan);
    return whole ? BERTH_OK : brt_stopped(error, "the GPU's plan");
}

void brt_gpu_plan_drop_tables(brt_gpu_plan *plan) {
    for (int table = 0; table < TABLE_COUNT; table++) {
        brt_free(plan->tables[table].items);
        plan->tables[table].items = NULL;
    }
}

void brt_gpu_plan_free(brt_gpu_plan *plan) {
    brt_gpu_plan_drop_tables(plan);
    free_scaffolding(plan);
    brt_free(plan->order);
    brt_list_free(&plan->partitions);
    brt_list_free(&plan->factor_stages);
    brt_list_free(&plan->solve_stages);
}
