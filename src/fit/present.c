#include "fit/present.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "fit/plan/arguments.h"
#include "fit/plan/saved.h"
#include "fit/speed/speed.h"

#include <inttypes.h>
#include <stdio.h>

/* A plan with everything that it points to. */
typedef struct {
    berth_fit_plan plan;
    brt_budgets budgets;
    berth_fit_usage usage[BRT_MOST_GPUS + 1];
    const berth_fit_usage *gpus[BRT_MOST_GPUS];
    const char *environment[2];
    char limit[160];
    char remedy[160];
} plan_storage;

static void describe_limit(const brt_request *request, const brt_outcome *outcome,
                           plan_storage *storage) {
    const brt_budgets *budgets = &storage->budgets;
    if (outcome->bound == BRT_NO_DEVICE) {
        bool is_fixed = request->projects || request->settings.given[FLAG_CONTEXT];
        snprintf(storage->limit, sizeof storage->limit, "%s",
                 is_fixed ? "the settings given" : "the model's trained context");
        return;
    }
    const brt_allowance *bound = brt_allowance_of(budgets, outcome->bound);
    const char *sharer = "";
    for (int gpu = 0; gpu < budgets->gpu_count && bound == &budgets->host; gpu++) {
        const brt_allowance *each = &budgets->gpus[gpu];
        sharer = each->shares_host || each->managed ? each->name : sharer;
    }
    snprintf(storage->limit, sizeof storage->limit, "%s's %s%s%s",
             bound == &budgets->host ? "the host" : bound->name, bound->limit,
             *sharer ? ", which it shares with " : "", sharer);
}

static void describe_usage(const brt_layout *layout, plan_storage *storage) {
    const brt_budgets *budgets = &storage->budgets;
    int64_t reads[BRT_MOST_GPUS + 1];
    brt_count_reads(layout, 0, reads);
    for (int device = 0; device <= budgets->gpu_count; device++) {
        const brt_allowance *allowance = brt_allowance_of(budgets, device);
        storage->usage[device] = (berth_fit_usage){
            .name = allowance->name,
            .id = allowance->id,
            .description = allowance->description,
            .shares_host_memory = allowance->shares_host,
            .total_bytes = allowance->total,
            .available_bytes = allowance->bytes,
            .model_bytes = layout->usage[device].model,
            .context_bytes = layout->usage[device].context,
            .compute_bytes = layout->usage[device].compute,
            .left_bytes = brt_left_over(budgets, layout->usage, device),
            .saved_bytes = layout->usage[device].saved,
            .runtime_bytes = layout->usage[device].runtime,
            .token_bytes = reads[device],
            .bandwidth = allowance->bandwidth.low == allowance->bandwidth.high
                             ? allowance->bandwidth.low
                             : BERTH_UNKNOWN,
            .bandwidth_source = allowance->bandwidth.source,
        };
        if (device < budgets->gpu_count) {
            storage->gpus[device] = &storage->usage[device];
        }
        if (allowance->managed) {
            storage->environment[0] = BRT_MANAGED_VARIABLE "=1";
        }
    }
}

berth_status brt_present(const brt_request *request, const brt_outcome *outcome,
                         brt_standing standing, berth_fit_plan **plan, berth_error *error) {
    plan_storage *storage = BRT_NEW_ZEROED(plan_storage, 1);
    if (!storage) {
        return brt_no_memory(error, "the plan");
    }
    const brt_layout *layout = &outcome->layout;
    storage->budgets = layout->budgets;
    describe_usage(layout, storage);
    describe_limit(request, outcome, storage);
    int64_t shortfall = brt_shortfall(layout);
    bool is_open = standing == BRT_DOUBTED && !request->projects && brt_can_leave_open(layout);
    int style =
        WRITE_LIMITS | (standing == BRT_CHECKED ? WRITE_DEVICES : 0) | (is_open ? WRITE_OPEN : 0);
    storage->plan = (berth_fit_plan){
        .fits = !shortfall,
        .arguments = brt_write_arguments(layout, style),
        .environment = storage->environment,
        .gpus = storage->gpus,
        .gpu_count = storage->budgets.gpu_count,
        .host = &storage->usage[storage->budgets.gpu_count],
        .limit = storage->limit,
        .shortfall_bytes = shortfall,
        .remedy = storage->remedy,
        .added_arguments = brt_write_arguments(layout, style | WRITE_ADDITIONS),
        .is_checked = standing == BRT_CHECKED,
        .is_open = is_open,
        .context = layout->workload.context,
        .gpu_layers = layout->offloaded,
        .prompt_cache_bytes = brt_prompt_cache_bytes(layout),
        .checkpoint_bytes = brt_checkpoints_bytes(layout),
    };
    if (layout->job->model.causal) {
        storage->plan.speed = brt_estimate_speed(layout, 0);
        storage->plan.full_context_speed = brt_estimate_speed(layout, brt_sequence_context(layout));
    }
    berth_status status = storage->plan.arguments && storage->plan.added_arguments
                              ? BERTH_OK
                              : brt_no_memory(error, "the arguments");
    if (!status && shortfall) {
        status =
            brt_find_remedy(request, shortfall, storage->remedy, sizeof storage->remedy, error);
    }
    if (status) {
        berth_fit_plan_free(&storage->plan);
        return status;
    }
    *plan = &storage->plan;
    if (shortfall && !request->projects) {
        return brt_fail(error, BERTH_DOES_NOT_FIT,
                        "the model does not fit: %" PRId64 " MiB short of %s. To fit, %s",
                        brt_divide_up(shortfall, BRT_MIB), storage->limit, storage->remedy);
    }
    return BERTH_OK;
}

void berth_fit_plan_free(berth_fit_plan *plan) {
    if (plan) {
        brt_free((void *)plan->arguments);
        brt_free((void *)plan->added_arguments);
        brt_free(plan);
    }
}
