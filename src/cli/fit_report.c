#include "cli/fit_report.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/words.h"
#include "cli/json.h"
#include "observe/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void print_usage(const berth_fit_usage *usage) {
    char total[24] = "-";
    if (usage->total_bytes != BERTH_UNKNOWN) {
        snprintf(total, sizeof total, "%" PRId64, usage->total_bytes / BRT_MIB);
    }
    fprintf(stderr, "%-8s %8s", usage->name, total);
    const int64_t figures[] = {usage->available_bytes, usage->model_bytes, usage->context_bytes,
                               usage->compute_bytes,   usage->saved_bytes, usage->left_bytes};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        fprintf(stderr, " %9" PRId64, figures[i] / BRT_MIB);
    }
    fprintf(stderr, "%s%s%s\n", *usage->description ? "  " : "", usage->description,
            usage->shares_host_memory ? " (shares the host's memory)" : "");
}

void fit_format_speed(berth_fit_speed speed, char *text, size_t room) {
    int decimals = speed.low < 1 ? 2 : speed.low < 20 ? 1 : 0;
    snprintf(text, room, "%.*f to %.*f", decimals, speed.low, decimals, speed.high);
}

static void print_speed(const berth_fit_plan *plan) {
    char start[32];
    char full[32];
    fit_format_speed(plan->speed, start, sizeof start);
    fit_format_speed(plan->full_context_speed, full, sizeof full);
    fprintf(stderr, "Speed, as an estimate: %s tokens a second, and %s with a full context.\n",
            start, full);
}

static void print_source(const berth_fit_plan *plan, const char *server) {
    if (plan->is_checked) {
        fprintf(stderr, "The figures are from %s.\n", server);
    } else {
        fprintf(stderr,
                "The figures are from the header, by the rules of llama.cpp build 11549.\n");
    }
    if (plan->is_open) {
        fprintf(stderr,
                "Berth cannot vouch for them, so the arguments leave the server room to fit.\n");
    }
}

void fit_print_breakdown(const berth_fit_plan *plan, bool is_projection, const char *server) {
    fprintf(stderr, "%-8s %8s %9s %9s %9s %9s %9s %9s\n", "MiB", "total", "free", "model",
            "context", "compute", "saved", "left over");
    for (int i = 0; i < plan->gpu_count; i++) {
        print_usage(plan->gpus[i]);
    }
    print_usage(plan->host);
    print_source(plan, server);
    if (plan->fits) {
        fprintf(stderr, "Bound by %s.\n", plan->limit);
    } else if (is_projection) {
        fprintf(stderr, "This does not fit: %" PRId64 " MiB short of %s. To fit, %s.\n",
                brt_divide_up(plan->shortfall_bytes, BRT_MIB), plan->limit, plan->remedy);
    }
    if (plan->fits && plan->speed.high > 0) {
        print_speed(plan);
    }
    for (const char *const *setting = plan->environment; *setting; setting++) {
        fprintf(stderr, "This plan uses managed memory: set %s for llama.cpp.\n", *setting);
    }
}

static json_t *usage_json(const berth_fit_usage *usage) {
    return json_pack(
        "{ss so so sb so sI sI sI sI sI sI sI sI so ss}", "name", usage->name, "id",
        text_or_null(usage->id), "description", text_or_null(usage->description),
        "shares_host_memory", usage->shares_host_memory, "total_bytes",
        number_or_null(usage->total_bytes), "available_bytes", (json_int_t)usage->available_bytes,
        "model_bytes", (json_int_t)usage->model_bytes, "context_bytes",
        (json_int_t)usage->context_bytes, "compute_bytes", (json_int_t)usage->compute_bytes,
        "left_bytes", (json_int_t)usage->left_bytes, "saved_bytes", (json_int_t)usage->saved_bytes,
        "runtime_bytes", (json_int_t)usage->runtime_bytes, "token_bytes",
        (json_int_t)usage->token_bytes, "bandwidth", number_or_null(usage->bandwidth),
        "bandwidth_source", usage->bandwidth_source);
}

static json_t *speed_json(berth_fit_speed speed) {
    return speed.high > 0 ? json_pack("{sf sf}", "low", speed.low, "high", speed.high)
                          : json_null();
}

json_t *fit_any_text(const char *text) {
    json_t *string = json_string(text);
    char *copy = string ? NULL : brt_copy_text(text);
    if (copy) {
        brt_make_printable(copy, strlen(copy));
        string = json_string(copy);
        brt_free(copy);
    }
    return string;
}

json_t *fit_words_json(const char *const *words) {
    json_t *array = json_array();
    for (; *words; words++) {
        array = with_item(array, fit_any_text(*words));
    }
    return array;
}

json_t *fit_plan_json(const berth_fit_plan *plan, const char *const *arguments) {
    json_t *environment = json_object();
    json_t *devices = json_array();
    for (const char *const *setting = plan->environment; *setting; setting++) {
        const char *value = *setting;
        char name[64];
        brt_next_item(&value, "=", name, sizeof name);
        environment = with_field(environment, name, json_string(value));
    }
    for (int i = 0; i < plan->gpu_count; i++) {
        devices = with_item(devices, usage_json(plan->gpus[i]));
    }
    return json_pack("{sb so so so so ss sI so ss sb sI si sI sI so so}", "fits", plan->fits,
                     "args", fit_words_json(arguments), "env", environment, "devices", devices,
                     "host", usage_json(plan->host), "limited_by", plan->limit, "shortfall_bytes",
                     (json_int_t)plan->shortfall_bytes, "remedy", text_or_null(plan->remedy),
                     "source", plan->is_checked ? "llama-server" : "header", "open", plan->is_open,
                     "context", (json_int_t)plan->context, "gpu_layers", plan->gpu_layers,
                     "prompt_cache_bytes", (json_int_t)plan->prompt_cache_bytes, "checkpoint_bytes",
                     (json_int_t)plan->checkpoint_bytes, "estimated_speed", speed_json(plan->speed),
                     "estimated_full_context_speed", speed_json(plan->full_context_speed));
}
