#include "fit/plan/planner.h"

#include "base/error.h"
#include "base/memory.h"
#include "fit/plan/arguments.h"
#include "fit/plan/search.h"

#include <string.h>

static bool is_idle(const brt_layout *layout, int gpu) {
    const brt_model *model = &layout->job->model;
    return !memchr(layout->placement.slot_devices, gpu, model->blocks + 1) &&
           !(layout->overrides && memchr(layout->overrides, gpu, model->file.tensor_count));
}

/* A GPU that the plan is better without, or BRT_NO_DEVICE. One with no layers still costs memory,
 * but a lone one speeds up prompts, so it stays if it can. */
static int unwanted_gpu(const brt_layout *layout) {
    const brt_settings *settings = &layout->settings;
    const brt_budgets *budgets = &layout->budgets;
    int unwanted = BRT_NO_DEVICE;
    if (settings->given[FLAG_DEVICES] || settings->given[FLAG_DRAFT_DEVICE] ||
        settings->share_count || (settings->layers > 0 && budgets->gpu_count == 1)) {
        return unwanted;
    }
    for (int gpu = 0; gpu < budgets->gpu_count; gpu++) {
        bool is_useful = budgets->gpu_count == 1 || brt_total(layout->companions[gpu]) > 0;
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

static berth_status choose(const brt_request *request, brt_layout *layout, int *bound,
                           berth_error *error) {
    brt_budgets budgets = request->budgets;
    for (;;) {
        berth_status status =
            brt_layout_start(layout, request->job, &request->settings, &budgets, error);
        if (status || request->projects) {
            return status;
        }
        *bound = brt_search(layout, request->min_context);
        int unwanted = unwanted_gpu(layout);
        if (unwanted == BRT_NO_DEVICE) {
            return BERTH_OK;
        }
        brt_drop_gpu(&budgets, unwanted);
        brt_layout_free(layout);
    }
}

/* What is reported comes from the words that will be printed, not from the search. */
static berth_status read_back(const brt_request *request, const brt_budgets *budgets,
                              brt_outcome *outcome, berth_error *error) {
    brt_settings settings;
    berth_status status = brt_parse_settings(outcome->arguments, &settings, error);
    if (!status) {
        status = brt_layout_start(&outcome->layout, request->job, &settings, budgets, error);
    }
    if (!status) {
        brt_layout_count(&outcome->layout);
    }
    return status;
}

berth_status brt_make_plan(const brt_request *request, brt_outcome *outcome, berth_error *error) {
    *outcome = (brt_outcome){.bound = BRT_NO_DEVICE};
    brt_layout chosen;
    berth_status status = choose(request, &chosen, &outcome->bound, error);
    if (!status) {
        brt_layout_count_storage(&chosen);
        outcome->arguments = brt_write_arguments(&chosen);
        status = outcome->arguments ? read_back(request, &chosen.budgets, outcome, error)
                                    : brt_no_memory(error, "the arguments");
    }
    brt_layout_free(&chosen);
    if (!status && request->job->scratch.failed) {
        return brt_no_memory(error, "the model's graph");
    }
    if (!status && brt_shortfall(&outcome->layout)) {
        outcome->bound = brt_tightest_device(&outcome->layout);
    }
    return status;
}

void brt_outcome_free(brt_outcome *outcome) {
    brt_free((void *)outcome->arguments);
    brt_layout_free(&outcome->layout);
}
