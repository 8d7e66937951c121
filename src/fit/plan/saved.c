#include "fit/plan/saved.h"

#include "base/numbers.h"

enum { USEFUL_CHECKPOINTS = 2 };

static bool generates(const brt_layout *layout) {
    return layout->job->model.causal && !layout->workload.embeds;
}

static int64_t context_bytes(const brt_layout *layout, const brt_bytes usage[]) {
    int64_t bytes = 0;
    for (int device = 0; device <= layout->budgets.gpu_count; device++) {
        bytes += usage[device].context;
    }
    return bytes;
}

/* One for each sequence. A checkpoint also copies the sequence's whole cache in the drafter. */
static int64_t round_of_checkpoints(const brt_layout *layout) {
    int64_t own =
        generates(layout) ? brt_checkpoint_bytes(&layout->job->model, &layout->workload) : 0;
    return own ? brt_product(own, layout->workload.sequences) +
                     context_bytes(layout, layout->drafter)
               : 0;
}

int64_t brt_checkpoints_bytes(const brt_layout *layout) {
    return layout->checkpoints ? brt_product(layout->checkpoints, round_of_checkpoints(layout)) : 0;
}

/* With no limit in bytes, the server keeps as many tokens as the context holds. */
int64_t brt_prompt_cache_bytes(const brt_layout *layout) {
    if (!generates(layout)) {
        return 0;
    }
    return layout->prompt_cache_mib >= 0
               ? layout->prompt_cache_mib * BRT_MIB
               : context_bytes(layout, layout->usage) + brt_checkpoints_bytes(layout);
}

int64_t brt_saved_bytes(const brt_layout *layout) {
    return brt_prompt_cache_bytes(layout) + brt_checkpoints_bytes(layout);
}

int64_t brt_checkpoint_reserve(const brt_layout *layout) {
    return layout->settings.given[FLAG_CHECKPOINTS]
               ? 0
               : USEFUL_CHECKPOINTS * round_of_checkpoints(layout);
}

/* The server's own code and its driver need some of the host too. The margin stands for that,
 * unless the host keeps one already. */
static int64_t room_to_save(const brt_layout *layout) {
    const brt_budgets *budgets = &layout->budgets;
    bool keeps_margin = budgets->gpu_count == 0 || budgets->gpus[0].shares_host;
    return brt_spare(budgets, layout->usage, budgets->gpu_count) -
           (keeps_margin ? 0 : budgets->margin);
}

void brt_limit_saving(brt_layout *layout, bool lowers) {
    const brt_settings *settings = &layout->settings;
    brt_bytes *host = &layout->usage[layout->budgets.gpu_count];
    bool chooses_cache = lowers && !settings->given[FLAG_PROMPT_CACHE] && generates(layout);
    int64_t room = room_to_save(layout);
    int64_t round = round_of_checkpoints(layout);
    layout->checkpoints = settings->checkpoints;
    if (lowers && round && !settings->given[FLAG_CHECKPOINTS]) {
        /* They may take half, or all that the prompt cache's default leaves. */
        int64_t share =
            chooses_cache ? brt_max(room / 2, room - BRT_PROMPT_CACHE_MIB * BRT_MIB) : room;
        int64_t useful =
            brt_min(brt_spare(&layout->budgets, layout->usage, layout->budgets.gpu_count) / round,
                    USEFUL_CHECKPOINTS);
        int64_t copies = settings->prompt_cache_mib < 0 ? 2 : 1;
        layout->checkpoints =
            brt_min(brt_max(brt_max(share / round, useful), 0) / copies, BRT_CHECKPOINTS);
        room -= brt_checkpoints_bytes(layout);
    }
    layout->prompt_cache_mib = chooses_cache
                                   ? brt_min(brt_max(room, 0) / BRT_MIB, BRT_PROMPT_CACHE_MIB)
                                   : settings->prompt_cache_mib;
    host->saved = brt_saved_bytes(layout);
}
