/* berth_fit: read the files, gather the budgets, plan, check, and present the outcome. */
#include "fit/fit.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/options.h"
#include "fit/check/check.h"
#include "fit/present.h"
#include "fit/room.h"
#include "fit/speed/speed.h"

#include <string.h>

enum { DEFAULT_TIMEOUT_MS = 30000 };

/* Too large for the stack of every caller's thread. */
typedef struct {
    berth_fit_options options;
    berth_discovery_options discovery;
    brt_fit_services services;
    brt_job job;
    brt_request request;
    brt_outcome outcome;
    brt_server server;
    brt_correction corrections[BRT_MOST_GPUS + 1];
} fitting;

static berth_status check_options(const berth_fit_options *options, berth_error *error) {
    if (options->host_free_bytes < 0 || options->min_context < 0) {
        return brt_fail(error, BERTH_WRONG_SIZE, "host_free_bytes or min_context is negative");
    }
    if (options->check_timeout_ms < 0 || options->gpu_bandwidth_count < 0 ||
        options->host_bandwidth < 0) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "check_timeout_ms, gpu_bandwidth_count or host_bandwidth is negative");
    }
    if (options->gpu_count && !options->gpu_free_bytes) {
        return brt_fail(error, BERTH_NULL_POINTER, "gpu_count is set and gpu_free_bytes is NULL");
    }
    if (options->gpu_bandwidth_count && !options->gpu_bandwidths) {
        return brt_fail(error, BERTH_NULL_POINTER,
                        "gpu_bandwidth_count is set and gpu_bandwidths is NULL");
    }
    return brt_check_figure_choice(options->budget, error);
}

/* Berth's own margin and least context override those for the server's fitter. */
static berth_status read_request(fitting *f, berth_error *error) {
    berth_fit_options *options = &f->options;
    brt_settings *settings = &f->request.settings;
    berth_status status =
        brt_parse_settings(options->arguments, options->environment, settings, error);
    options->margin_bytes =
        options->margin_bytes ? options->margin_bytes : settings->fit_margin_mib * BRT_MIB;
    settings->fit_context = options->min_context ? brt_min(options->min_context, BRT_MOST_CONTEXT)
                                                 : settings->fit_context;
    f->request.job = &f->job;
    f->request.projects = options->report_only;
    return status ? status
                  : brt_import_struct(&f->discovery, sizeof f->discovery, options->discovery,
                                      "berth_discovery_options", error);
}

/* The back end was a guess, and the server lacks its GPUs. Sets `*changed` if the budgets now have
 * the server's own. */
static berth_status follow_back_end(fitting *f, bool *changed, berth_error *error) {
    brt_budgets *budgets = &f->request.budgets;
    brt_server_report report;
    if (f->discovery.apis || budgets->gpu_count == 0 ||
        brt_server_list_devices(&f->server, &report, NULL)) {
        return BERTH_OK;
    }
    char *prefix = report.first_gpu;
    prefix[strcspn(prefix, "0123456789")] = '\0';
    if (*prefix && !strncmp(budgets->gpus[0].name, prefix, strlen(prefix))) {
        return BERTH_OK;
    }
    if (f->options.gpu_free_bytes) {
        *changed = *prefix;
        if (*changed) {
            brt_adopt_prefix(budgets, prefix, strlen(prefix));
        }
    } else if (!*prefix) {
        brt_log(BERTH_LOG_WARNING, "%s sees no GPU, so the plan is for the host alone",
                f->server.program);
        budgets->gpu_count = 0;
        *changed = true;
    } else if ((f->discovery.apis = brt_api_of_prefix(prefix))) {
        f->options.discovery = &f->discovery;
        *changed = true;
        return brt_gather_budgets(&f->options, budgets, error);
    }
    return BERTH_OK;
}

/* Leaves the outcome empty if the server will not check it. */
static berth_status plan_with_server(fitting *f, berth_error *error) {
    f->server.program = f->options.server;
    f->server.timeout_ms =
        f->options.check_timeout_ms ? f->options.check_timeout_ms : DEFAULT_TIMEOUT_MS;
    f->server.environment = f->options.environment;
    berth_error refusal = {0};
    berth_status status =
        brt_check_plans(&f->server, &f->request, f->corrections, &f->outcome, &refusal, error);
    bool changed = false;
    if (!status && !f->outcome.arguments && refusal.status == BERTH_NO_DEVICE) {
        status = follow_back_end(f, &changed, error);
    }
    if (!status && changed) {
        memset(f->corrections, 0, sizeof f->corrections);
        status =
            brt_check_plans(&f->server, &f->request, f->corrections, &f->outcome, &refusal, error);
    }
    if (!status && !f->outcome.arguments) {
        brt_log(BERTH_LOG_WARNING, "%s could not check the plan: %s", f->server.program,
                refusal.message);
    }
    return status;
}

/* Warns of what the header model cannot vouch for. */
static bool has_doubts(const fitting *f) {
    const brt_settings *settings = &f->request.settings;
    bool splits_tensors =
        settings->split_mode == SPLIT_TENSORS && f->outcome.layout.budgets.gpu_count > 1;
    const char *unmodelled = splits_tensors ? "splitting tensors with -sm" : settings->unmodelled;
    bool doubts = unmodelled;
    if (unmodelled) {
        brt_log(BERTH_LOG_WARNING, "Berth's figures leave out the effect of %s", unmodelled);
    }
    const brt_model *models[] = {&f->job.model, &f->job.draft};
    for (size_t i = 0; i < BRT_LENGTH(models); i++) {
        if (models[i]->traits & BRT_APPROXIMATE) {
            brt_log(BERTH_LOG_WARNING,
                    "the architecture %s is unknown to Berth, so its context and compute figures "
                    "follow the general rule",
                    models[i]->architecture);
            doubts = true;
        }
    }
    return doubts;
}

/* Measuring takes about as long as a check, so only a checked plan for this host has it done. */
static void measure_host(fitting *f) {
    enum { SAMPLE_MIB = 512, LEAST_READ_MIB = 16 };
    brt_layout *layout = &f->outcome.layout;
    brt_allowance *host = &layout->budgets.host;
    int64_t reads[BRT_MOST_GPUS + 1];
    brt_count_reads(layout, 0, reads);
    bool is_this_host = !f->options.host_free_bytes && !f->discovery.replay && !f->discovery.root;
    if (is_this_host && !f->options.host_bandwidth && host->bytes >= 4 * (SAMPLE_MIB * BRT_MIB) &&
        reads[layout->budgets.gpu_count] >= LEAST_READ_MIB * BRT_MIB) {
        int64_t rate = f->services.measure_host(SAMPLE_MIB * BRT_MIB);
        host->bandwidth = rate ? (brt_bandwidth){rate, rate, "measured"} : host->bandwidth;
    }
}

static berth_status plan_and_present(fitting *f, berth_fit_plan **plan, berth_error *error) {
    berth_status status = f->options.server ? plan_with_server(f, error) : BERTH_OK;
    bool is_checked = f->outcome.arguments;
    if (!status && !is_checked) {
        status = brt_make_plan(&f->request, &f->outcome, error);
    }
    if (status) {
        return status;
    }
    if (is_checked && f->services.measure_host) {
        measure_host(f);
    }
    brt_finish_plan(&f->request, &f->outcome);
    brt_standing standing = is_checked ? BRT_CHECKED : has_doubts(f) ? BRT_DOUBTED : BRT_VOUCHED;
    return brt_present(&f->request, &f->outcome, standing, plan, error);
}

berth_status brt_fit(const char *model, const berth_fit_options *options, brt_fit_services services,
                     berth_fit_plan **plan, berth_error *error) {
    if (plan) {
        *plan = NULL;
    }
    if (!model || !plan) {
        return brt_fail(error, BERTH_NULL_POINTER, "the model or the place for the plan is NULL");
    }
    fitting *f = BRT_NEW_ZEROED(fitting, 1);
    if (!f) {
        return brt_no_memory(error, "the plan");
    }
    f->services = services;
    berth_fit_options *own = &f->options;
    berth_status status = brt_import_struct(own, sizeof *own, options, "berth_fit_options", error);
    status = status ? status : check_options(own, error);
    status = status ? status : read_request(f, error);
    status =
        status ? status
               : brt_job_read(model, own, &f->request.settings, services.open_url, &f->job, error);
    status = status ? status : brt_gather_budgets(own, &f->request.budgets, error);
    status = status ? status : plan_and_present(f, plan, error);
    brt_server_close(&f->server);
    brt_outcome_free(&f->outcome);
    brt_job_free(&f->job);
    brt_free(f);
    return status;
}

berth_status berth_fit(const char *model, const berth_fit_options *options, berth_fit_plan **plan,
                       berth_error *error) {
    return brt_fit(model, options, (brt_fit_services){0}, plan, error);
}
