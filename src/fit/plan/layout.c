#include "fit/plan/layout.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "fit/plan/rules.h"
#include "fit/plan/saved.h"

#include <string.h>

static int slots_offloaded(const brt_layout *layout, const brt_model *model, int asked) {
    int all = layout->budgets.gpu_count ? model->blocks + 1 : 0;
    return asked == BRT_UNSET ? all : (int)brt_min(asked, all);
}

const brt_allowance *brt_allowance_of(const brt_budgets *budgets, int device) {
    return device < budgets->gpu_count ? &budgets->gpus[device] : &budgets->host;
}

static berth_status find_device(brt_layout *layout, const char *name, int *device,
                                berth_error *error) {
    *device = layout->budgets.gpu_count;
    return strcmp(name, "none") != 0
               ? brt_find_gpu(&layout->budgets, name, strlen(name), device, error)
               : BERTH_OK;
}

/* It goes to the first GPU of -dev. Older builds put it on their own first whatever -dev says, so
 * it stays on the host if it was Berth that left that one out. */
static berth_status place_projector(brt_layout *layout, berth_error *error) {
    const char *const *given = layout->settings.given;
    const brt_budgets *budgets = &layout->budgets;
    if (given[FLAG_PROJECTOR_DEVICE] && !given[FLAG_HOST_PROJECTOR]) {
        return find_device(layout, given[FLAG_PROJECTOR_DEVICE], &layout->projector_device, error);
    }
    bool lacks_first = budgets->gpus[0].number != 0 &&
                       (!given[FLAG_DEVICES] || layout->settings.split_mode == SPLIT_NONE);
    layout->projector_device = given[FLAG_HOST_PROJECTOR] || lacks_first ? budgets->gpu_count : 0;
    return BERTH_OK;
}

/* -mg counts within -dev, or else within llama.cpp's own list. */
static berth_status keep_main_gpu(brt_layout *layout, berth_error *error) {
    brt_budgets *budgets = &layout->budgets;
    const brt_settings *settings = &layout->settings;
    for (int gpu = 0; gpu < budgets->gpu_count; gpu++) {
        if ((settings->given[FLAG_DEVICES] ? gpu : budgets->gpus[gpu].number) ==
            settings->main_gpu) {
            budgets->gpus[0] = budgets->gpus[gpu];
            budgets->gpu_count = 1;
            return BERTH_OK;
        }
    }
    return budgets->gpu_count ? brt_fail(error, BERTH_NO_DEVICE, "-mg %d names no GPU to plan for",
                                         (int)settings->main_gpu)
                              : BERTH_OK;
}

/* On the largest GPU; or on the last, if it reads the caches there. */
static berth_status place_draft(brt_layout *layout, berth_error *error) {
    brt_budgets *budgets = &layout->budgets;
    layout->draft_offloaded =
        slots_offloaded(layout, &layout->job->draft, layout->settings.draft_layers);
    const char *name = layout->settings.given[FLAG_DRAFT_DEVICE];
    if (name) {
        return find_device(layout, name, &layout->draft_device, error);
    }
    for (int gpu = 0; gpu < budgets->gpu_count; gpu++) {
        if (layout->job->draft.traits & BRT_BORROWS_CACHE ||
            budgets->gpus[gpu].bytes > budgets->gpus[layout->draft_device].bytes) {
            layout->draft_device = gpu;
        }
    }
    return BERTH_OK;
}

static berth_status place_model(brt_layout *layout, berth_error *error) {
    const brt_settings *settings = &layout->settings;
    const brt_model *model = &layout->job->model;
    int gpus = layout->budgets.gpu_count;
    if (settings->share_count > brt_max(gpus, 1) && settings->split_mode != SPLIT_NONE) {
        return brt_fail(error, BERTH_BAD_OPTION, "-ts has %d shares, for %d GPU%s",
                        settings->share_count, gpus, gpus == 1 ? "" : "s");
    }
    layout->offloaded = slots_offloaded(layout, model, settings->layers);
    for (int gpu = 0; gpu < gpus; gpu++) {
        layout->shares[gpu] = settings->share_count && gpus > 1
                                  ? settings->shares[gpu]
                                  : (float)brt_max(layout->budgets.gpus[gpu].bytes, 1);
    }
    brt_placement *placement = &layout->placement;
    placement->gpus = gpus;
    placement->host_feed_forwards = (int)settings->host_feed_forwards;
    placement->loads_predictors = settings->predicts;
    placement->bars_pipeline = settings->rule_list_count > 0 || settings->host_experts > 0 ||
                               settings->host_feed_forwards > 0 || settings->expert_cache_mib > 0 ||
                               settings->split_mode != SPLIT_LAYERS;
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
    if (!status && settings->split_mode == SPLIT_NONE) {
        status = keep_main_gpu(layout, error);
    }
    status = status ? status : place_model(layout, error);
    status = status ? status : place_projector(layout, error);
    status = status ? status : place_draft(layout, error);
    if (!status) {
        layout->workload.widens_cache = layout->budgets.widens_cache && layout->budgets.gpu_count;
        layout->prompt_cache_mib =
            settings->given[FLAG_PROMPT_CACHE] ? settings->prompt_cache_mib : 0;
        layout->checkpoints = settings->given[FLAG_CHECKPOINTS] ? settings->checkpoints : 0;
        int64_t context = settings->workload.context;
        brt_layout_set_context(layout, context ? context : job->model.trained_context);
    }
    return status;
}

void brt_layout_free(brt_layout *layout) {
    brt_free(layout->overrides);
    layout->overrides = NULL;
}

/* A drafter has the model's context and batches, and cache types of its own. */
static brt_workload drafter_workload(const brt_layout *layout, const brt_model *model) {
    brt_workload workload = layout->workload;
    if (!(model->traits & BRT_BORROWS_CACHE)) {
        workload.key_type = layout->settings.draft_key_type;
        workload.value_type = layout->settings.draft_value_type;
    }
    workload.drafted = workload.rollbacks = 0;
    workload.embeds = false;
    workload.predicts = layout->settings.predicts && model->has_predictors;
    return workload;
}

static bool drafts_for_itself(const brt_layout *layout) {
    return layout->settings.predicts && layout->job->model.has_predictors &&
           !layout->job->draft.blocks;
}

static void count_draft(brt_layout *layout) {
    const brt_model *draft = &layout->job->draft;
    brt_workload workload = drafter_workload(layout, draft);
    brt_placement placement = {.gpus = layout->draft_device < layout->budgets.gpu_count,
                               .loads_predictors = workload.predicts};
    memset(placement.experts_kept, BRT_EXPERT_MATRICES, sizeof placement.experts_kept);
    brt_place_slots(&placement, draft->blocks, layout->draft_offloaded, (float[]){1});
    brt_bytes usage[2] = {{0}};
    brt_add_weights(draft, &placement, usage);
    brt_add_context(draft, &workload, &placement, usage);
    brt_add_compute(draft, &workload, &placement, &layout->job->scratch, usage);
    layout->drafter[layout->draft_device] = usage[0];
    layout->drafter[layout->budgets.gpu_count] = usage[placement.gpus];
}

void brt_layout_set_context(brt_layout *layout, int64_t context) {
    layout->workload.context = context;
    if (layout->job->draft.blocks) {
        count_draft(layout);
    }
}

void brt_layout_total(brt_layout *layout, const brt_bytes models[]) {
    const brt_job *job = layout->job;
    int host = layout->budgets.gpu_count;
    memcpy(layout->usage, models, (host + 1) * sizeof *models);
    layout->usage[layout->projector_device] =
        brt_sum(layout->usage[layout->projector_device], job->projector);
    for (int slot = 0; slot <= job->model.blocks; slot++) {
        layout->usage[layout->placement.slot_devices[slot]].model += job->adapter_bytes[slot];
    }
    for (int gpu = 0; gpu < host; gpu++) {
        layout->usage[gpu].runtime = layout->budgets.gpus[gpu].counts_runtime
                                         ? brt_runtime_bytes(&job->model, &layout->workload)
                                         : 0;
    }
    layout->usage[host].saved = brt_saved_bytes(layout);
}

static void total_corrected(brt_layout *layout) {
    brt_bytes models[BRT_MOST_GPUS + 1];
    for (int device = 0; device <= layout->budgets.gpu_count; device++) {
        const brt_correction *correction = brt_allowance_of(&layout->budgets, device)->correction;
        models[device] = brt_sum(layout->target[device], layout->drafter[device]);
        models[device] = correction ? brt_correct(correction, models[device]) : models[device];
    }
    brt_layout_total(layout, models);
}

/* The GPUs share a cache of the host's experts as they share the layers. */
static void count_expert_cache(brt_layout *layout) {
    const brt_model *model = &layout->job->model;
    int64_t bytes = model->has_experts ? layout->settings.expert_cache_mib * BRT_MIB : 0;
    for (int slot = model->blocks + 1 - layout->offloaded; slot <= model->blocks && bytes; slot++) {
        layout->target[layout->placement.slot_devices[slot]].context += bytes / layout->offloaded;
    }
}

void brt_layout_count_storage(brt_layout *layout) {
    const brt_model *model = &layout->job->model;
    brt_place_slots(&layout->placement, model->blocks, layout->offloaded, layout->shares);
    memset(layout->target, 0, sizeof layout->target);
    brt_add_weights(model, &layout->placement, layout->target);
    brt_add_context(model, &layout->workload, &layout->placement, layout->target);
    count_expert_cache(layout);
    if (drafts_for_itself(layout)) {
        brt_workload workload = drafter_workload(layout, model);
        memset(layout->drafter, 0, sizeof layout->drafter);
        brt_add_context(model, &workload, &layout->placement, layout->drafter);
    }
    total_corrected(layout);
}

void brt_layout_count_compute(brt_layout *layout) {
    brt_job *job = layout->job;
    brt_add_compute(&job->model, &layout->workload, &layout->placement, &job->scratch,
                    layout->target);
    if (drafts_for_itself(layout)) {
        brt_workload workload = drafter_workload(layout, &job->model);
        brt_add_compute(&job->model, &workload, &layout->placement, &job->scratch, layout->drafter);
    }
    total_corrected(layout);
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
