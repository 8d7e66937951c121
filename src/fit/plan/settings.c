#include "fit/plan/settings.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SEQUENCES = 256,
    MOST_BATCH = 1 << 20,
    MOST_CHECKPOINTS = 1 << 16,
    MOST_DRAFTED = 1024
};
enum { AUTOMATIC_SEQUENCES = 4 };

static const struct {
    const char *name;
    int drafted; /* by default, or 0 for what --spec-draft-n-max says */
    bool rolls_back;
    bool is_modelled;
} speculations[] = {
    {"draft-mtp", 0, true, true},     {"draft-simple", 0, false, true},
    {"draft-eagle3", 0, true, false}, {"draft-dflash", 0, true, false},
    {"draft-dspark", 0, true, false}, {"ngram-simple", 48, false, true},
    {"ngram-map-k", 48, false, true}, {"ngram-map-k4v", 48, false, true},
    {"ngram-mod", 64, false, true},   {"ngram-cache", 8, false, true},
};

const char *brt_speculation_name(unsigned kind) {
    return kind < BRT_LENGTH(speculations) ? speculations[kind].name : NULL;
}

static bool parse_count(const char *text, int64_t least, int64_t most, int64_t *count) {
    *count = strtoll(text, NULL, 10);
    return *text && !text[strspn(text, "0123456789")] && *count >= least && *count <= most;
}

static bool parse_layers(const char *text, int *layers) {
    int64_t count = brt_lists("auto -1", text) ? BRT_UNSET : INT64_MAX;
    bool valid = brt_lists("auto -1 all -2", text) || parse_count(text, 0, INT32_MAX, &count);
    *layers = (int)brt_min(count, BRT_MOST_LAYERS + 1);
    return valid;
}

static bool parse_cache_type(const char *text, const brt_tensor_type **type) {
    *type = brt_type_named(text);
    return brt_lists(BRT_CACHE_TYPES, text);
}

/* Not strtod, which would follow the caller's locale. */
static bool parse_shares(const char *text, brt_settings *settings) {
    double sum = 0;
    memset(settings->shares, 0, sizeof settings->shares);
    for (settings->share_count = 0; settings->share_count < BRT_MOST_GPUS; text++) {
        double digits = 0;
        double divisor = 1;
        size_t length = strspn(text, "0123456789.");
        const char *point = memchr(text, '.', length);
        if (length == (point ? 1 : 0) || length > 18) {
            return false;
        }
        for (const char *end = text + length; text < end; text++) {
            if (*text == '.' && text != point) {
                return false;
            }
            digits = text == point ? digits : 10 * digits + (*text - '0');
            divisor *= point && text > point ? 10 : 1;
        }
        sum += settings->shares[settings->share_count++] = (float)(digits / divisor);
        if (*text != ',' && *text != '/') {
            return !*text && sum > 0;
        }
    }
    return false;
}

static bool keep_experts_on_host(brt_settings *settings, const char *text) {
    int64_t blocks = BRT_MOST_LAYERS;
    bool valid = !text || parse_count(text, 0, INT32_MAX, &blocks);
    /* Each use adds rules, so the largest counts. */
    settings->host_experts = (int)brt_max(settings->host_experts, brt_min(blocks, BRT_MOST_LAYERS));
    settings->host_experts_first = settings->rule_list_count == 0;
    return valid;
}

/* A kind that a later build adds is left for that build to judge. */
static bool parse_speculation(const char *text, brt_settings *settings) {
    const char *list = text;
    for (char name[32]; brt_next_item(&list, ",", name, sizeof name);) {
        unsigned kind = 0;
        while (kind < BRT_LENGTH(speculations) && strcmp(speculations[kind].name, name) != 0) {
            kind++;
        }
        bool is_known = kind < BRT_LENGTH(speculations);
        settings->speculation |= is_known ? 1U << kind : 0;
        if (is_known ? !speculations[kind].is_modelled : strcmp(name, "none") != 0) {
            settings->unmodelled = text;
        }
    }
    return *text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-,")];
}

/* Berth keeps one margin, so it takes the largest. */
static bool parse_margins(const char *list, int64_t *largest) {
    bool valid = *list && strlen(list) < 256;
    *largest = 0;
    for (char number[16]; valid && brt_next_item(&list, ",/", number, sizeof number);) {
        int64_t mib;
        valid = parse_count(number, 0, INT32_MAX, &mib);
        *largest = brt_max(*largest, mib);
    }
    return valid;
}

static bool parse_split_mode(const char *text, brt_settings *settings) {
    settings->split_mode = !strcmp(text, "none")    ? SPLIT_NONE
                           : !strcmp(text, "layer") ? SPLIT_LAYERS
                                                    : SPLIT_TENSORS;
    return brt_lists("none layer row tensor", text);
}

static bool parse_count_or_auto(const char *text, int64_t least, int64_t most, int64_t *count) {
    *count = BRT_UNSET;
    return !strcmp(text, "-1") || parse_count(text, least, most, count);
}

static bool apply(brt_settings *settings, const brt_argument *argument) {
    brt_workload *workload = &settings->workload;
    const char *value = argument->value;
    switch (argument->flag) {
    case FLAG_CONTEXT:
        return parse_count(value, 0, BRT_MOST_CONTEXT, &workload->context);
    case FLAG_LAYERS:
        return parse_layers(value, &settings->layers);
    case FLAG_SPLIT:
        return parse_shares(value, settings);
    case FLAG_RULES:
        if (settings->rule_list_count == BRT_MOST_RULE_LISTS) {
            return false;
        }
        settings->rule_lists[settings->rule_list_count++] = value;
        return *value;
    case FLAG_HOST_EXPERTS:
        return keep_experts_on_host(settings, value);
    case FLAG_ALL_HOST_EXPERTS:
        return argument->cancels || keep_experts_on_host(settings, NULL);
    case FLAG_SEQUENCES:
        return parse_count_or_auto(value, 1, MOST_SEQUENCES, &workload->sequences);
    case FLAG_DRAFT_LAYERS:
        return parse_layers(value, &settings->draft_layers);
    case FLAG_DRAFT_DEVICE:
    case FLAG_PROJECTOR_DEVICE:
        return *value && !strchr(value, ',');
    case FLAG_KEY_TYPE:
        return parse_cache_type(value, &workload->key_type);
    case FLAG_VALUE_TYPE:
        return parse_cache_type(value, &workload->value_type);
    case FLAG_FLASH_ATTENTION:
        workload->flash_attention = brt_lists(BRT_TRUE_WORDS " auto -1", value);
        return workload->flash_attention || brt_lists(BRT_FALSE_WORDS, value);
    case FLAG_BATCH:
        return parse_count(value, 1, MOST_BATCH, &workload->batch);
    case FLAG_UBATCH:
        return parse_count(value, 1, MOST_BATCH, &workload->ubatch);
    case FLAG_SLOT_CONTEXT:
        return parse_count(value, 0, BRT_MOST_CONTEXT, &settings->slot_context);
    case FLAG_SPLIT_MODE:
        return parse_split_mode(value, settings);
    case FLAG_MAIN_GPU:
        return parse_count(value, 0, INT32_MAX, &settings->main_gpu);
    case FLAG_HOST_FEED_FORWARDS:
        return parse_count(value, 0, INT32_MAX, &settings->host_feed_forwards);
    case FLAG_EXPERT_CACHE:
        return parse_count(value, 0, INT32_MAX, &settings->expert_cache_mib);
    case FLAG_POOLING:
        return brt_lists("none mean cls last rank", value);
    case FLAG_SPECULATION:
        return parse_speculation(value, settings);
    case FLAG_DRAFTED:
        return parse_count(value, 0, MOST_DRAFTED, &settings->drafted);
    case FLAG_DRAFT_KEY_TYPE:
        return parse_cache_type(value, &settings->draft_key_type);
    case FLAG_DRAFT_VALUE_TYPE:
        return parse_cache_type(value, &settings->draft_value_type);
    case FLAG_PROMPT_CACHE:
        return parse_count_or_auto(value, 0, INT32_MAX, &settings->prompt_cache_mib);
    case FLAG_CHECKPOINTS:
        return parse_count(value, 0, MOST_CHECKPOINTS, &settings->checkpoints);
    case FLAG_FIT:
        settings->server_fits = brt_lists(BRT_TRUE_WORDS, value);
        return settings->server_fits || brt_lists(BRT_FALSE_WORDS, value);
    case FLAG_FIT_MARGIN:
        return parse_margins(value, &settings->fit_margin_mib);
    case FLAG_FIT_CONTEXT:
        return parse_count(value, 1, BRT_MOST_CONTEXT, &settings->fit_context);
    case FLAG_ADAPTERS:
    case FLAG_SCALED_ADAPTERS:
        if (settings->adapter_list_count == BRT_MOST_ADAPTER_LISTS) {
            return false;
        }
        settings->adapter_lists[settings->adapter_list_count++] = *argument;
        return true;
    case FLAG_UNMODELLED:
        settings->unmodelled = argument->words[0];
        return true;
    default:
        return true;
    }
}

static berth_status take(brt_settings *settings, const brt_argument *argument, berth_error *error) {
    const char *word = argument->words[0];
    if (!argument->value) {
        return brt_fail(error, BERTH_BAD_OPTION, "%s needs a value", word);
    }
    if (!apply(settings, argument)) {
        return brt_fail(error, BERTH_BAD_OPTION, "%.*s needs %s, not '%s'", (int)strcspn(word, "="),
                        word, brt_flag_wants(argument->flag), argument->value);
    }
    if (argument->flag < FLAG_COUNT) {
        settings->given[argument->flag] = argument->cancels ? NULL : argument->value;
    }
    return BERTH_OK;
}

static bool leaves_a_choice(const brt_settings *settings, brt_flag flag) {
    switch (flag) {
    case FLAG_CONTEXT: /* what llama.cpp makes of 0 depends on its build */
        return settings->workload.context == 0;
    case FLAG_LAYERS:
        return settings->layers == BRT_UNSET;
    case FLAG_DRAFT_LAYERS:
        return settings->draft_layers == BRT_UNSET;
    case FLAG_FLASH_ATTENTION:
        return brt_lists("auto -1", settings->given[flag]);
    case FLAG_HOST_PROJECTOR:
        return !settings->given[flag];
    default:
        return false;
    }
}

/* What follows from several flags together. */
static void derive_workload(brt_settings *settings) {
    brt_workload *workload = &settings->workload;
    const char **given = settings->given;
    if (workload->sequences == BRT_UNSET) {
        workload->sequences = AUTOMATIC_SEQUENCES;
        given[FLAG_UNIFIED_CACHE] = "";
    }
    if (settings->slot_context && !given[FLAG_CONTEXT]) {
        workload->context = brt_min(settings->slot_context * workload->sequences, BRT_MOST_CONTEXT);
        given[FLAG_CONTEXT] = "";
    }
    workload->unified_cache = given[FLAG_UNIFIED_CACHE];
    workload->cache_on_host = given[FLAG_HOST_CACHE];
    workload->full_window_cache = given[FLAG_FULL_WINDOW];
    workload->keeps_weights_in_place = given[FLAG_NO_BORROWING];
    workload->embeds = given[FLAG_EMBEDDING] || given[FLAG_RERANKING] ||
                       (given[FLAG_POOLING] && strcmp(given[FLAG_POOLING], "none") != 0);
    settings->predicts = settings->speculation & 1;
    for (size_t kind = 0; kind < BRT_LENGTH(speculations); kind++) {
        if (settings->speculation >> kind & 1) {
            int64_t drafted =
                speculations[kind].drafted ? speculations[kind].drafted : settings->drafted;
            workload->drafted = brt_max(workload->drafted, drafted);
            workload->rollbacks = speculations[kind].rolls_back ? drafted : workload->rollbacks;
        }
    }
}

berth_status brt_parse_settings(const char *const *arguments, const char *const *environment,
                                brt_settings *settings, berth_error *error) {
    const brt_tensor_type *half = brt_type_named("f16");
    *settings = (brt_settings){
        .words = arguments,
        .workload = {.batch = 2048,
                     .ubatch = 512,
                     .sequences = 1,
                     .key_type = half,
                     .value_type = half,
                     .flash_attention = true},
        .layers = BRT_UNSET,
        .draft_layers = BRT_UNSET,
        .host_experts = BRT_UNSET,
        .drafted = 3,
        .draft_key_type = half,
        .draft_value_type = half,
        .prompt_cache_mib = BRT_PROMPT_CACHE_MIB,
        .checkpoints = BRT_CHECKPOINTS,
        .fit_margin_mib = BRT_MARGIN_MIB,
        .fit_context = BRT_MIN_CONTEXT,
        .server_fits = true,
    };
    berth_status status = BERTH_OK;
    brt_argument argument;
    for (brt_flag flag = 0; flag < FLAG_COUNT && !status; flag++) {
        if (brt_find_variable(environment, flag, &argument)) {
            status = take(settings, &argument, error);
        }
    }
    while (!status && brt_next_argument(&arguments, &argument)) {
        status = take(settings, &argument, error);
        if (!status && argument.flag < FLAG_COUNT) {
            settings->is_settled[argument.flag] = !leaves_a_choice(settings, argument.flag);
        }
    }
    settings->is_settled[FLAG_HOST_EXPERTS] |= settings->is_settled[FLAG_ALL_HOST_EXPERTS];
    derive_workload(settings);
    if (!status && settings->given[FLAG_REMOTE_DEVICES]) {
        return brt_fail(error, BERTH_UNSUPPORTED, "Berth cannot see the memory of --rpc devices");
    }
    return status;
}

berth_status brt_check_workload(const brt_workload *workload, const brt_model *model,
                                berth_error *error) {
    if (workload->value_type->block > 1 && !workload->flash_attention) {
        return brt_fail(error, BERTH_BAD_OPTION, "-ctv %s needs flash attention; %s",
                        workload->value_type->name,
                        model->traits & BRT_NO_FLASH ? "this model has none" : "drop -fa off");
    }
    for (const brt_layer *layer = model->layers; layer < model->outer; layer++) {
        bool keys_divide = layer->key_length % workload->key_type->block == 0;
        if (!keys_divide || layer->value_length % workload->value_type->block) {
            return brt_fail(error, BERTH_BAD_OPTION,
                            "a %s cache cannot hold this model's heads of %" PRId64 " elements",
                            (keys_divide ? workload->value_type : workload->key_type)->name,
                            keys_divide ? layer->value_length : layer->key_length);
        }
    }
    return BERTH_OK;
}
