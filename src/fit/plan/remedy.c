/* What to suggest when nothing fits. Changes that cost the least are tried first. */
#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "fit/plan/planner.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { SMALL_UBATCH = 128, SMALL_MARGIN_MIB = 256 };

/* Alters the request and words that, or returns NULL if it has nothing to alter. */
typedef const char *change(brt_request *request);

static const char *save_nothing(brt_request *request) {
    brt_settings *settings = &request->settings;
    bool applies = request->projects || settings->given[FLAG_PROMPT_CACHE] ||
                   settings->given[FLAG_CHECKPOINTS];
    settings->prompt_cache_mib = settings->checkpoints = 0;
    settings->given[FLAG_PROMPT_CACHE] = settings->given[FLAG_CHECKPOINTS] = "0";
    return applies ? "save less on the host: lower --cache-ram and --ctx-checkpoints" : NULL;
}

static const char *use_flash_attention(brt_request *request) {
    bool applies = !request->settings.workload.flash_attention;
    request->settings.workload.flash_attention = true;
    request->settings.given[FLAG_FLASH_ATTENTION] = NULL;
    return applies ? "use -fa on" : NULL;
}

static const char *shrink_window_cache(brt_request *request) {
    bool applies = request->settings.workload.full_window_cache;
    request->settings.workload.full_window_cache = false;
    request->settings.given[FLAG_FULL_WINDOW] = NULL;
    return applies ? "drop --swa-full" : NULL;
}

static bool quantise_cache(brt_request *request, const char *name) {
    brt_settings *settings = &request->settings;
    const brt_tensor_type *type = brt_type_named(name);
    const brt_tensor_type *old = settings->workload.key_type;
    settings->workload.key_type = settings->workload.value_type = type;
    settings->given[FLAG_KEY_TYPE] = settings->given[FLAG_VALUE_TYPE] = name;
    return brt_type_bytes(old, type->block) > type->block_bytes;
}

static const char *use_8_bit_cache(brt_request *request) {
    return quantise_cache(request, "q8_0") ? "use a q8_0 cache: -ctk q8_0 -ctv q8_0" : NULL;
}

static const char *use_4_bit_cache(brt_request *request) {
    return quantise_cache(request, "q4_0") ? "use a q4_0 cache: -ctk q4_0 -ctv q4_0" : NULL;
}

static const char *shrink_ubatch(brt_request *request) {
    bool applies = request->settings.workload.ubatch > SMALL_UBATCH;
    request->settings.workload.ubatch = SMALL_UBATCH;
    request->settings.given[FLAG_UBATCH] = "128";
    return applies ? "use smaller batches: -ub 128" : NULL;
}

static const char *move_projector(brt_request *request) {
    request->settings.given[FLAG_HOST_PROJECTOR] = "";
    return request->job->projector.model ? "keep the projector on the host: --no-mmproj-offload"
                                         : NULL;
}

static const char *stop_predicting(brt_request *request) {
    brt_settings *settings = &request->settings;
    bool applies = settings->predicts && !request->job->draft.blocks;
    settings->predicts = false;
    settings->workload.drafted = settings->workload.rollbacks = 0;
    settings->given[FLAG_SPECULATION] = NULL;
    return applies ? "drop --spec-type draft-mtp" : NULL;
}

static const char *free_placement(brt_request *request) {
    brt_settings *settings = &request->settings;
    bool applies = settings->layers != BRT_UNSET || settings->host_experts != BRT_UNSET ||
                   settings->share_count || settings->rule_list_count ||
                   settings->given[FLAG_DEVICES];
    settings->layers = settings->host_experts = BRT_UNSET;
    settings->share_count = settings->rule_list_count = 0;
    settings->host_experts_first = false;
    settings->given[FLAG_DEVICES] = NULL;
    return applies ? "let Berth place the layers: drop -ngl, -ts, -dev, -ot and -ncmoe" : NULL;
}

static const char *shrink_margin(brt_request *request) {
    bool applies = request->budgets.margin > SMALL_MARGIN_MIB * BRT_MIB;
    request->budgets.margin = SMALL_MARGIN_MIB * BRT_MIB;
    return applies ? "leave less free: --margin 256" : NULL;
}

/* A request that llama.cpp would refuse does not fit. */
static berth_status try_request(const brt_request *request, bool *fits, berth_error *error) {
    brt_outcome outcome;
    berth_status status = brt_make_plan(request, &outcome, NULL);
    if (!status) {
        brt_finish_plan(request, &outcome);
    }
    *fits = !status && !brt_shortfall(&outcome.layout);
    brt_outcome_free(&outcome);
    return status == BERTH_OUT_OF_MEMORY ? brt_no_memory(error, "another plan") : BERTH_OK;
}

static berth_status try_changes(const brt_request *request, change *const *changes, char *remedy,
                                size_t room, berth_error *error) {
    berth_status status = BERTH_OK;
    for (; *changes && !*remedy && !status; changes++) {
        brt_request changed = *request;
        const char *words = (*changes)(&changed);
        bool fits = false;
        status = words ? try_request(&changed, &fits, error) : BERTH_OK;
        snprintf(remedy, room, "%s", fits ? words : "");
    }
    return status;
}

static berth_status try_contexts(const brt_request *request, char *remedy, size_t room,
                                 berth_error *error) {
    brt_request changed = *request;
    changed.settings.given[FLAG_CONTEXT] = "";
    int64_t context = request->settings.workload.context;
    int64_t fitting = 0;
    int64_t failing =
        brt_divide_up(context ? context : request->job->model.trained_context, BRT_CELL_STEP);
    berth_status status = BERTH_OK;
    /* The shortest comes first, because if that fails they all do. */
    for (int64_t steps = 1; failing - fitting > 1 && !status; steps = (fitting + failing) / 2) {
        changed.settings.workload.context = steps * BRT_CELL_STEP;
        bool fits;
        status = try_request(&changed, &fits, error);
        *(fits ? &fitting : &failing) = steps;
    }
    if (fitting) {
        snprintf(remedy, room, "use a shorter context: -c %" PRId64, fitting * BRT_CELL_STEP);
    }
    return status;
}

berth_status brt_find_remedy(const brt_request *request, int64_t shortfall, char *remedy,
                             size_t room, berth_error *error) {
    static change *const mild[] = {save_nothing,
                                   use_flash_attention,
                                   shrink_window_cache,
                                   use_8_bit_cache,
                                   shrink_ubatch,
                                   move_projector,
                                   NULL};
    static change *const harsh[] = {stop_predicting, use_4_bit_cache, free_placement, shrink_margin,
                                    NULL};
    *remedy = '\0';
    berth_status status = try_changes(request, mild, remedy, room, error);
    if (!status && !*remedy) {
        status = try_contexts(request, remedy, room, error);
    }
    status = status ? status : try_changes(request, harsh, remedy, room, error);
    if (!*remedy) {
        snprintf(remedy, room,
                 "free %" PRId64 " MiB or use a smaller quantisation; no one setting is enough",
                 brt_divide_up(shortfall, BRT_MIB));
    }
    return status;
}
