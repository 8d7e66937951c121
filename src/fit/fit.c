/* berth_fit: read the files, gather the budgets, plan, and present the outcome. */
#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/options.h"
#include "fit/network/projector.h"
#include "fit/plan/planner.h"
#include "fit/room.h"

#include <inttypes.h>
#include <stdio.h>

enum { DEFAULT_MIN_CONTEXT = 4096 };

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

static berth_status check_options(const berth_fit_options *options, berth_error *error) {
    if (options->host_free_bytes < 0 || options->min_context < 0) {
        return brt_fail(error, BERTH_WRONG_SIZE, "host_free_bytes or min_context is negative");
    }
    if (options->gpu_count && !options->gpu_free_bytes) {
        return brt_fail(error, BERTH_NULL_POINTER, "gpu_count is set and gpu_free_bytes is NULL");
    }
    return brt_check_figure_choice(options->budget, error);
}

static berth_status read_job(const char *model, const berth_fit_options *options, brt_job *job,
                             berth_error *error) {
    berth_status status = brt_model_read(model, &job->model, error);
    if (!status && options->draft) {
        status = brt_model_read(options->draft, &job->draft, error);
    }
    if (!status && options->projector) {
        status = brt_size_projector(options->projector, &job->scratch, &job->projector, error);
    }
    return status;
}

static const brt_allowance *allowance_of(const brt_budgets *budgets, int device) {
    return device < budgets->gpu_count ? &budgets->gpus[device] : &budgets->host;
}

static void describe_limit(const brt_request *request, const brt_outcome *outcome,
                           plan_storage *storage) {
    const brt_budgets *budgets = &storage->budgets;
    if (outcome->bound == BRT_NO_DEVICE) {
        bool is_fixed = request->projects || request->settings.given[FLAG_CONTEXT];
        snprintf(storage->limit, sizeof storage->limit, "%s",
                 is_fixed ? "the settings given" : "the model's trained context");
        return;
    }
    const brt_allowance *bound = allowance_of(budgets, outcome->bound);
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
    for (int device = 0; device <= budgets->gpu_count; device++) {
        const brt_allowance *allowance = allowance_of(budgets, device);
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
        };
        if (device < budgets->gpu_count) {
            storage->gpus[device] = &storage->usage[device];
        }
        if (allowance->managed) {
            storage->environment[0] = BRT_MANAGED_VARIABLE "=1";
        }
    }
}

/* Takes the outcome's arguments. */
static berth_status present(const brt_request *request, brt_outcome *outcome, berth_fit_plan **plan,
                            berth_error *error) {
    plan_storage *storage = BRT_NEW_ZEROED(plan_storage, 1);
    if (!storage) {
        return brt_no_memory(error, "the plan");
    }
    storage->budgets = outcome->layout.budgets;
    describe_usage(&outcome->layout, storage);
    describe_limit(request, outcome, storage);
    int64_t shortfall = brt_shortfall(&outcome->layout);
    berth_status status = shortfall ? brt_find_remedy(request, shortfall, storage->remedy,
                                                      sizeof storage->remedy, error)
                                    : BERTH_OK;
    if (status) {
        brt_free(storage);
        return status;
    }
    storage->plan = (berth_fit_plan){
        .fits = !shortfall,
        .arguments = outcome->arguments,
        .environment = storage->environment,
        .gpus = storage->gpus,
        .gpu_count = storage->budgets.gpu_count,
        .host = &storage->usage[storage->budgets.gpu_count],
        .limit = storage->limit,
        .shortfall_bytes = shortfall,
        .remedy = storage->remedy,
    };
    outcome->arguments = NULL;
    *plan = &storage->plan;
    if (shortfall && !request->projects) {
        return brt_fail(error, BERTH_DOES_NOT_FIT,
                        "the model does not fit: %" PRId64 " MiB short of %s. To fit, %s",
                        brt_divide_up(shortfall, BRT_MIB), storage->limit, storage->remedy);
    }
    return BERTH_OK;
}

berth_status berth_fit(const char *model, const berth_fit_options *options, berth_fit_plan **plan,
                       berth_error *error) {
    if (plan) {
        *plan = NULL;
    }
    if (!model || !plan) {
        return brt_fail(error, BERTH_NULL_POINTER, "the model or the place for the plan is NULL");
    }
    berth_fit_options own;
    berth_status status = brt_import_struct(&own, sizeof own, options, "berth_fit_options", error);
    brt_job job = {0};
    brt_request request = {.job = &job,
                           .min_context = own.min_context ? own.min_context : DEFAULT_MIN_CONTEXT,
                           .projects = own.report_only};
    brt_outcome outcome = {0};
    status = status ? status : check_options(&own, error);
    status = status ? status : brt_parse_settings(own.arguments, &request.settings, error);
    status = status ? status : read_job(model, &own, &job, error);
    status = status ? status : brt_gather_budgets(&own, &request.budgets, error);
    status = status ? status : brt_make_plan(&request, &outcome, error);
    status = status ? status : present(&request, &outcome, plan, error);
    brt_outcome_free(&outcome);
    brt_model_free(&job.model);
    brt_model_free(&job.draft);
    brt_dag_free(&job.scratch);
    return status;
}

void berth_fit_plan_free(berth_fit_plan *plan) {
    if (plan) {
        brt_free((void *)plan->arguments);
        brt_free(plan);
    }
}
