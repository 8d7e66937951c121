#include "fit/plan/layout.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "fit/plan/rules.h"

#include <string.h>

static int slots_offloaded(const brt_layout *layout, const brt_model *model, int asked) {
    int all = layout->budgets.gpu_count ? model->blocks + 1 : 0;
    return asked == BRT_UNSET ? all : (int)brt_min(asked, all);
}

/* llama.cpp puts a projector on its own first GPU, whatever -dev says. */
static int projector_device(const brt_layout *layout) {
    int device = 0;
    while (device < layout->budgets.gpu_count && (layout->budgets.gpus[device].number != 0 ||
                                                  layout->settings.given[FLAG_HOST_PROJECTOR])) {
        device++;
    }
    return device;
}

static berth_status place_draft(brt_layout *layout, berth_error *error) {
    brt_budgets *budgets = &layout->budgets;
    layout->draft_offloaded =
        slots_offloaded(layout, &layout->job->draft, layout->settings.draft_layers);
    const char *name = layout->settings.given[FLAG_DRAFT_DEVICE];
    if (name && (budgets->gpu_count > 0 || strcmp(name, "none") != 0)) {
        return brt_find_gpu(budgets, name, strlen(name), &layout->draft_device, error);
    }
    for (int gpu = 0; gpu < budgets->gpu_count; gpu++) {
        if (budgets->gpus[gpu].bytes > budgets->gpus[layout->draft_device].bytes) {
            layout->draft_device = gpu;
        }
    }
    return BERTH_OK;
}

static berth_status place_model(brt_layout *layout, berth_error *error) {
    const brt_settings *settings = &layout->settings;
    const brt_model *model = &layout->job->model;
    int gpus = layout->budgets.gpu_count;
    if (settings->share_count > brt_max(gpus, 1)) {
        return brt_fail(error, BERTH_BAD_OPTION, "-ts has %d shares, for %d GPU%s",
                        settings->share_count, gpus, gpus == 1 ? "" : "s");
    }
    layout->offloaded = slots_offloaded(layout, model, settings->layers);
    for (int gpu = 0; gpu < gpus; gpu++) {
        layout->shares[gpu] = settings->share_count
                                  ? settings->shares[gpu]
                                  : (float)brt_max(layout->budgets.gpus[gpu].bytes, 1);
    }
    brt_placement *placement = &layout->placement;
    placement->gpus = gpus;
    placement->has_rules = settings->rule_list_count > 0 || settings->host_experts > 0;
    for (int i = 0; i < model->blocks; i++) {
        placement->experts_kept[i] = i < settings->host_experts ? 0 : BRT_EXPERT_MATRICES;
    }
    if (settings->rule_list_count == 0) {
        return BERTH_OK;
    }
    placement->overrides = layout->overrides = BRT_NEW(int8_t, model->file.tensor_count);
    return layout->overrides
               ? brt_apply_rules(settings, model, &layout->budgets, layout->overrides, error)
               : brt_no_memory(error, "the -ot rules");
}

berth_status brt_layout_start(brt_layout *layout, brt_job *job, const brt_settings *settings,
                              const brt_budgets *budgets, berth_error *error) {
    *layout = (brt_layout){
        .job = job, .settings = *settings, .budgets = *budgets, .workload = settings->workload};
    layout->workload.flash_attention &= !(job->model.traits & BRT_NO_FLASH);
    berth_status status = brt_check_workload(&layout->workload, &job->model, error);
    if (!status && settings->given[FLAG_DEVICES]) {
        status = brt_select_gpus(&layout->budgets, settings->given[FLAG_DEVICES], error);
    }
    status = status ? status : place_model(layout, error);
    status = status ? status : place_draft(layout, error);
    if (!status) {
        layout->projector_device = projector_device(layout);
        int64_t context = settings->workload.context;
        brt_layout_set_context(layout, context ? context : job->model.trained_context);
    }
    return status;
}

void brt_layout_free(brt_layout *layout) {
    brt_free(layout->overrides);
    layout->overrides = NULL;
}

/* The draft has the model's context and batches, an f16 cache, and one GPU. */
static void count_draft(brt_layout *layout) {
    const brt_model *draft = &layout->job->draft;
    brt_workload workload = layout->workload;
    workload.key_type = workload.value_type = brt_type_named("f16");
    brt_placement placement = {.gpus = layout->budgets.gpu_count > 0};
    memset(placement.experts_kept, BRT_EXPERT_MATRICES, sizeof placement.experts_kept);
    brt_place_slots(&placement, draft->blocks, layout->draft_offloaded, (float[]){1});
    brt_bytes usage[2] = {{0}};
    brt_add_storage(draft, &workload, &placement, usage);
    brt_add_compute(draft, &workload, &placement, &layout->job->scratch, usage);
    layout->companions[layout->draft_device] = usage[0];
    layout->companions[layout->budgets.gpu_count] = usage[placement.gpus];
}

void brt_layout_set_context(brt_layout *layout, int64_t context) {
    layout->workload.context = context;
    memset(layout->companions, 0, sizeof layout->companions);
    if (layout->job->draft.blocks) {
        count_draft(layout);
    }
    layout->companions[layout->projector_device].model += layout->job->projector.model;
    layout->companions[layout->projector_device].compute += layout->job->projector.compute;
}

void brt_layout_count_storage(brt_layout *layout) {
    const brt_model *model = &layout->job->model;
    brt_place_slots(&layout->placement, model->blocks, layout->offloaded, layout->shares);
    memcpy(layout->usage, layout->companions, sizeof layout->usage);
    brt_add_storage(model, &layout->workload, &layout->placement, layout->usage);
}

void brt_layout_count_compute(brt_layout *layout) {
    brt_add_compute(&layout->job->model, &layout->workload, &layout->placement,
                    &layout->job->scratch, layout->usage);
}

void brt_layout_count(brt_layout *layout) {
    brt_layout_count_storage(layout);
    brt_layout_count_compute(layout);
}

int brt_tightest_device(const brt_layout *layout) {
    int tightest = 0;
    for (int device = 1; device <= layout->budgets.gpu_count; device++) {
        if (brt_spare(&layout->budgets, layout->usage, device) <
            brt_spare(&layout->budgets, layout->usage, tightest)) {
            tightest = device;
        }
    }
    return tightest;
}

int64_t brt_shortfall(const brt_layout *layout) {
    int64_t bytes = 0;
    for (int device = 0; device <= layout->budgets.gpu_count; device++) {
        bytes += brt_max(-brt_spare(&layout->budgets, layout->usage, device), 0);
    }
    return bytes;
}
