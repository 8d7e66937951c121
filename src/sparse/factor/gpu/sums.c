/* Sharing sums of very different lengths among work-groups. */
#include "sparse/factor/gpu/plan.h"

#include "base/numbers.h"

enum { TERMS_FOR_EACH_LANE = 8 };

static int lanes_for(int32_t terms) {
    int lanes = 1;
    while (lanes < THREADS && lanes * TERMS_FOR_EACH_LANE < terms) {
        lanes *= 2;
    }
    return lanes;
}

static void add_stage(brt_list *stages, brt_work work, brt_table kind, int64_t first, int64_t end) {
    if (end > first) {
        BRT_ADD(stages, brt_stage, .work = work, .first = first, .count = end - first,
                .from = kind);
    }
}

void brt_stage_sums(brt_gpu_plan *plan, brt_table kind, int64_t first, int64_t end,
                    brt_list *stages) {
    const int32_t *starts = brt_table_items(plan, brt_sum_table(kind, SUM_STARTS));
    brt_list *groups = &plan->tables[kind + SUM_GROUPS];
    const int64_t first_group = groups->count;
    int partials = 0;
    for (int sum = (int)first; sum < end;) {
        int32_t terms = starts[sum + 1] - starts[sum];
        if (terms > PIECE) {
            for (int piece = 0; piece < brt_divide_up(terms, PIECE); piece++) {
                BRT_ADD(groups, sum_group, sum, piece, THREADS, partials++);
            }
            sum++;
            continue;
        }
        sum_group group = {.first = sum, .lanes = 1, .partial = -1};
        for (; sum < end && (terms = starts[sum + 1] - starts[sum]) <= PIECE; sum++) {
            int lanes = (int)brt_max(group.lanes, lanes_for(terms));
            if ((group.count + 1) * lanes > THREADS) {
                break;
            }
            group.lanes = lanes;
            group.count++;
        }
        brt_list_add(groups, &group, sizeof group);
    }
    const int64_t first_finishing = groups->count;
    for (int64_t i = first_group; i < first_finishing; i++) {
        const sum_group piece = ((sum_group *)groups->items)[i];
        if (piece.partial >= 0 && !piece.count) {
            int pieces = (int)brt_divide_up(starts[piece.first + 1] - starts[piece.first], PIECE);
            BRT_ADD(groups, sum_group, piece.first, pieces, THREADS, piece.partial);
        }
    }
    plan->partials = brt_max(plan->partials, partials);
    add_stage(stages, WORK_SUMS, kind, first_group, first_finishing);
    add_stage(stages, WORK_FINISH_SUMS, kind, first_finishing, groups->count);
}
