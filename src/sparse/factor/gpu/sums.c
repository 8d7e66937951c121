/* The launches of sums. */
#include "sparse/factor/gpu/plan.h"

#include "base/numbers.h"

static void add_stage(brt_list *stages, brt_work work, brt_table kind, int64_t first, int64_t end) {
    if (end > first) {
        BRT_ADD(stages, brt_stage, .work = work, .first = first, .count = end - first,
                .from = kind);
    }
}

void brt_stage_sums(brt_gpu_plan *plan, brt_table kind, int64_t first, int64_t end,
                    brt_list *stages) {
    brt_list *groups = &plan->tables[kind + SUM_GROUPS];
    const int64_t first_group = groups->count;
    const brt_sum_grouping grouping =
        brt_group_sums(brt_table_items(plan, brt_sum_table(kind, SUM_ROWPTR)), (int32_t)first,
                       (int32_t)end, plan->spec->threads, groups);
    plan->partials = brt_max(plan->partials, grouping.partials);
    add_stage(stages, WORK_SUMS, kind, first_group, grouping.first_finishing);
    add_stage(stages, WORK_FINISH_SUMS, kind, grouping.first_finishing, groups->count);
}
