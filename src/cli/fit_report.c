#include "cli/fit_report.h"

#include "base/numbers.h"
#include "base/words.h"
#include "cli/json.h"

#include <inttypes.h>
#include <stdio.h>

void fit_print_arguments(const berth_fit_plan *plan) {
    for (const char *const *word = plan->arguments; *word; word++) {
        printf("%s%c", *word, word[1] ? ' ' : '\n');
    }
}

static void print_usage(const berth_fit_usage *usage) {
    char total[24] = "-";
    if (usage->total_bytes != BERTH_UNKNOWN) {
        snprintf(total, sizeof total, "%" PRId64, usage->total_bytes / BRT_MIB);
    }
    fprintf(stderr, "%-8s %8s", usage->name, total);
    const int64_t figures[] = {usage->available_bytes, usage->model_bytes, usage->context_bytes,
                               usage->compute_bytes, usage->left_bytes};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        fprintf(stderr, " %9" PRId64, figures[i] / BRT_MIB);
    }
    fprintf(stderr, "%s%s%s\n", *usage->description ? "  " : "", usage->description,
            usage->shares_host_memory ? " (shares the host's memory)" : "");
}

void fit_print_breakdown(const berth_fit_plan *plan, bool is_projection) {
    fprintf(stderr, "%-8s %8s %9s %9s %9s %9s %9s\n", "MiB", "total", "free", "model", "context",
            "compute", "left over");
    for (int i = 0; i < plan->gpu_count; i++) {
        print_usage(plan->gpus[i]);
    }
    print_usage(plan->host);
    if (plan->fits) {
        fprintf(stderr, "Bound by %s.\n", plan->limit);
    } else if (is_projection) {
        fprintf(stderr, "This does not fit: %" PRId64 " MiB short of %s. To fit, %s.\n",
                brt_divide_up(plan->shortfall_bytes, BRT_MIB), plan->limit, plan->remedy);
    }
    for (const char *const *setting = plan->environment; *setting; setting++) {
        fprintf(stderr, "This plan uses managed memory: set %s for llama.cpp.\n", *setting);
    }
}

static json_t *usage_json(const berth_fit_usage *usage) {
    return json_pack("{ss so so sb so sI sI sI sI sI}", "name", usage->name, "id",
                     text_or_null(usage->id), "description", text_or_null(usage->description),
                     "shares_host_memory", usage->shares_host_memory, "total_bytes",
                     number_or_null(usage->total_bytes), "available_bytes",
                     (json_int_t)usage->available_bytes, "model_bytes",
                     (json_int_t)usage->model_bytes, "context_bytes",
                     (json_int_t)usage->context_bytes, "compute_bytes",
                     (json_int_t)usage->compute_bytes, "left_bytes", (json_int_t)usage->left_bytes);
}

json_t *fit_plan_json(const berth_fit_plan *plan) {
    json_t *arguments = json_array();
    json_t *environment = json_object();
    json_t *devices = json_array();
    for (const char *const *word = plan->arguments; *word; word++) {
        arguments = with_item(arguments, json_string(*word));
    }
    for (const char *const *setting = plan->environment; *setting; setting++) {
        const char *value = *setting;
        char name[64];
        brt_next_item(&value, "=", name, sizeof name);
        environment = with_field(environment, name, json_string(value));
    }
    for (int i = 0; i < plan->gpu_count; i++) {
        devices = with_item(devices, usage_json(plan->gpus[i]));
    }
    return json_pack("{sb so so so so ss sI so}", "fits", plan->fits, "args", arguments, "env",
                     environment, "devices", devices, "host", usage_json(plan->host), "limited_by",
                     plan->limit, "shortfall_bytes", (json_int_t)plan->shortfall_bytes, "remedy",
                     text_or_null(plan->remedy));
}
