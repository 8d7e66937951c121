#include "sparse/factor/gpu/plan.h"

#include "base/memory.h"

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
}

berth_status brt_gpu_plan_build(const brt_symbolic *elimination, brt_gpu_plan *plan,
                                berth_error *error) {
    plan->n = elimination->n;
    plan->kept = elimination->kept;
    berth_status status = brt_plan_columns(plan, elimination, error);
    if (status) {
        return status;
    }
    brt_list backward = {0};
    brt_choose_assembly(plan);
    bool whole = brt_plan_partitions(plan) && !brt_is_cancelled() && brt_plan_assembly(plan) &&
                 !brt_is_cancelled() && brt_plan_values(plan) && !brt_is_cancelled() &&
                 brt_plan_simplicial(plan, &backward) && !brt_is_cancelled() &&
                 brt_schedule_solve(plan);
    if (whole) {
        brt_schedule_factor(plan);
        for (int64_t i = 0; i < backward.count; i++) {
            brt_list_add(&plan->solve_stages, (brt_stage *)backward.items + i, sizeof(brt_stage));
        }
        whole = lists_are_whole(plan) && !backward.lacked_memory;
    }
    brt_list_free(&backward);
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
