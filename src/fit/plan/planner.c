#include "fit/plan/planner.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "fit/plan/arguments.h"
#include "fit/plan/saved.h"
#include "fit/plan/search.h"
#include "fit/speed/speed.h"

#include <string.h>

static bool is_idle(const brt_layout *layout, int gpu) {
    const brt_model *model = &layout->job->model;
    return !memchr(layout->placement.slot_devices, gpu, model->blocks + 1) &&
           !(layout->overrides && memchr(layout->overrides, gpu, model->file.tensor_count));
}

static bool may_drop_gpus(const brt_layout *layout) {
    const brt_settings *settings = &layout->settings;
    return !settings->given[FLAG_DEVICES] && !settings->given[FLAG_DRAFT_DEVICE] &&
           !settings->given[FLAG_PROJECTOR_DEVICE] && !settings->share_count &&
           settings->split_mode != SPLIT_NONE &&
           !(settings->layers > 0 && layout->budgets.gpu_count == 1);
}

/* A GPU that the plan is better without, or BRT_NO_DEVICE. One with no layers still costs memory,
 * but a lone one speeds up prompts, so it stays if it can. */
static int unwanted_gpu(const brt_layout *layout) {
    const brt_budgets *budgets = &layout->budgets;
    int unwanted = BRT_NO_DEVICE;
    for (int gpu = 0; gpu < budgets->gpu_count && may_drop_gpus(layout); gpu++) {
        bool is_useful = budgets->gpu_count == 1 || layout->drafter[gpu].model > 0 ||
                         (layout->job->projector.model && gpu == layout->projector_device);
        bool is_overfull = brt_spare(budgets, layout->usage, gpu) < 0;
        bool too_small = budgets->gpus[gpu].bytes <= budgets->margin && !layout->overrides;
        if ((too_small || (is_idle(layout, gpu) && (is_overfull || !is_useful))) &&
            (unwanted == BRT_NO_DEVICE ||
             budgets->gpus[gpu].bytes < budgets->gpus[unwanted].bytes)) {
            unwanted = gpu;
        }
    }
    return unwanted;
}

/* Leaves in `budgets` the GPUs that it kept. */
static berth_status choose(const brt_request *request, brt_budgets *budgets, brt_outcome *outcome,
                           berth_error *error) {
    brt_layout *layout = &outcome->layout;
    for (;;) {
        berth_status status =
            brt_layout_start(layout, request->job, &request->settings, budgets, error);
        if (status || request->projects) {
            return status;
        }
        outcome->bound = brt_search(layout);
        int unwanted = unwanted_gpu(layout);
        if (unwanted == BRT_NO_DEVICE) {
            return BERTH_OK;
        }
        brt_drop_gpu(budgets, unwanted);
        brt_layout_free(layout);
    }
}

/* The GPU whose memory is slowest, if it is slower than some other's; or BRT_NO_DEVICE. */
static int slowest_gpu(const brt_budgets *budgets) {
    int slowest = 0;
    int fastest = 0;
    for (int gpu = 1; gpu < budgets->gpu_count; gpu++) {
        slowest = budgets->gpus[gpu].bandwidth.high <= budgets->gpus[slowest].bandwidth.high
                      ? gpu
                      : slowest;
        fastest =
            budgets->gpus[gpu].bandwidth.low > budgets->gpus[fastest].bandwidth.low ? gpu : fastest;
    }
    return budgets->gpus[slowest].bandwidth.high < budgets->gpus[fastest].bandwidth.low
               ? slowest
               : BRT_NO_DEVICE;
}

/* Where weights are on the host, context beyond the least only fills what they left. */
static int64_t needed_context(const brt_layout *layout) {
    const brt_placement *placement = &layout->placement;
    const brt_settings *settings = &layout->settings;
    bool has_spilled =
        (settings->layers == BRT_UNSET && placement->slot_devices[0] == placement->gpus) ||
        (settings->host_experts == BRT_UNSET &&
         memchr(placement->experts_kept, 0, layout->job->model.blocks));
    return has_spilled ? brt_min(layout->workload.context, settings->fit_context)
                       : layout->workload.context;
}

/* Layers run one after another, so a slow GPU holds the others back. It is left out if that costs
 * no context and is clearly faster. */
static berth_status drop_slow_gpus(const brt_request *request, brt_budgets *budgets,
                                   brt_outcome *outcome, berth_error *error) {
    static const double least_gain = 1.05;
    brt_budgets fewer = *budgets;
    berth_status status = BERTH_OK;
    while (!status && !request->projects && may_drop_gpus(&outcome->layout) &&
           !outcome->layout.overrides && fewer.gpu_count > 1 &&
           slowest_gpu(&fewer) != BRT_NO_DEVICE) {
        brt_drop_gpu(&fewer, slowest_gpu(&fewer));
        brt_outcome other = {.bound = BRT_NO_DEVICE};
        status = choose(request, &fewer, &other, error);
        if (!status && !brt_shortfall(&other.layout) &&
            other.layout.workload.context >= needed_context(&outcome->layout) &&
            brt_typical_speed(&other.layout) > least_gain * brt_typical_speed(&outcome->layout)) {
            *outcome = other;
            *budgets = fewer;
        }
    }
    return status;
}

/* What is reported comes from the words that will be printed, not from the search. */
static berth_status read_back(const brt_request *request, const brt_budgets *budgets,
                              brt_outcome *outcome, berth_error *error) {
    brt_settings settings;
    brt_layout read = {0};
    berth_status status = brt_parse_settings(outcome->arguments, NULL, &settings, error);
    status = status ? status : brt_layout_start(&read, request->job, &settings, budgets, error);
    if (!status) {
        brt_layout_count(&read);
        memcpy(outcome->layout.target, read.target, sizeof read.target);
        memcpy(outcome->layout.drafter, read.drafter, sizeof read.drafter);
        memcpy(outcome->layout.usage, read.usage, sizeof read.usage);
    }
    brt_layout_free(&read);
    return status;
}

berth_status brt_make_plan(const brt_request *request, brt_outcome *outcome, berth_error *error) {
    *outcome = (brt_outcome){.bound = BRT_NO_DEVICE};
    brt_budgets budgets = request->budgets;
    berth_status status = choose(request, &budgets, outcome, error);
    status = status ? status : drop_slow_gpus(request, &budgets, outcome, error);
    if (!status) {
        brt_layout_count_storage(&outcome->layout);
        outcome->arguments = brt_write_arguments(&outcome->layout, 0);
        status = outcome->arguments ? read_back(request, &budgets, outcome, error)
                                    : brt_no_memory(error, "the arguments");
    }
    if (!status && request->job->scratch.failed) {
        return brt_no_memory(error, "the model's graph");
    }
    return status;
}

void brt_finish_plan(const brt_request *request, brt_outcome *outcome) {
    brt_limit_saving(&outcome->layout, !request->projects);
    if (brt_shortfall(&outcome->layout)) {
        outcome->bound = brt_tightest_device(&outcome->layout);
    }
}

void brt_outcome_free(brt_outcome *outcome) {
    brt_free((void *)outcome->arguments);
    brt_layout_free(&outcome->layout);
    outcome->arguments = NULL;
}
