#include "fit/plan/settings.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define CACHE_TYPES "f32 f16 bf16 q8_0 q4_0 q4_1 iq4_nl q5_0 q5_1"
#define LAYER_COUNT "a number of layers, all or auto"
#define DEVICE_LIST "device names with commas between, or none"

enum { MOST_SEQUENCES = 256, MOST_BATCH = 1 << 20 };

static const struct {
    const char *name;
    const char *aliases;
    const char *wants; /* NULL if it takes no value */
} flags[FLAG_COUNT] = {
    [FLAG_CONTEXT] = {"-c", "--ctx-size", "a number of tokens up to 1073741824"},
    [FLAG_LAYERS] = {"-ngl", "--gpu-layers --n-gpu-layers", LAYER_COUNT},
    [FLAG_SPLIT] = {"-ts", "--tensor-split", "up to 16 shares such as 3,1, not all zero"},
    [FLAG_DEVICES] = {"-dev", "--device", DEVICE_LIST},
    [FLAG_RULES] = {"-ot", "--override-tensor", "PATTERN=DEVICE, at most 64 times"},
    [FLAG_HOST_EXPERTS] = {"-ncmoe", "--n-cpu-moe", "a number of layers"},
    [FLAG_ALL_HOST_EXPERTS] = {"-cmoe", "--cpu-moe", NULL},
    [FLAG_SEQUENCES] = {"-np", "--parallel", "a number of sequences from 1 to 256"},
    [FLAG_DRAFT_LAYERS] = {"-ngld", "--gpu-layers-draft --n-gpu-layers-draft", LAYER_COUNT},
    [FLAG_DRAFT_DEVICE] = {"-devd", "--device-draft", "one device's name"},
    [FLAG_HOST_PROJECTOR] = {"--no-mmproj-offload", "", NULL},
    [FLAG_KEY_TYPE] = {"-ctk", "--cache-type-k", "one of " CACHE_TYPES},
    [FLAG_VALUE_TYPE] = {"-ctv", "--cache-type-v", "one of " CACHE_TYPES},
    [FLAG_FLASH_ATTENTION] = {"-fa", "--flash-attn", "on, off or auto"},
    [FLAG_BATCH] = {"-b", "--batch-size", "a number of tokens from 1 to 1048576"},
    [FLAG_UBATCH] = {"-ub", "--ubatch-size", "a number of tokens from 1 to 1048576"},
    [FLAG_UNIFIED_CACHE] = {"-kvu", "--kv-unified", NULL},
    [FLAG_HOST_CACHE] = {"-nkvo", "--no-kv-offload", NULL},
    [FLAG_FULL_WINDOW] = {"--swa-full", "", NULL},
};

brt_flag brt_find_flag(const char *word) {
    brt_flag flag = 0;
    while (flag < FLAG_COUNT && strcmp(word, flags[flag].name) != 0 &&
           !brt_lists(flags[flag].aliases, word)) {
        flag++;
    }
    return flag;
}

const char *brt_flag_name(brt_flag flag) {
    return flags[flag].name;
}

bool brt_flag_takes_value(brt_flag flag) {
    return flags[flag].wants;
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
    return brt_lists(CACHE_TYPES, text);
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
    settings->host_experts = (int)brt_min(blocks, BRT_MOST_LAYERS);
    settings->host_experts_first = settings->rule_list_count == 0;
    return valid;
}

static bool apply(brt_settings *settings, brt_flag flag, const char *value) {
    brt_workload *workload = &settings->workload;
    switch (flag) {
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
        return keep_experts_on_host(settings, NULL);
    case FLAG_SEQUENCES:
        return parse_count(value, 1, MOST_SEQUENCES, &workload->sequences);
    case FLAG_DRAFT_LAYERS:
        return parse_layers(value, &settings->draft_layers);
    case FLAG_DRAFT_DEVICE:
        return *value && !strchr(value, ',');
    case FLAG_KEY_TYPE:
        return parse_cache_type(value, &workload->key_type);
    case FLAG_VALUE_TYPE:
        return parse_cache_type(value, &workload->value_type);
    case FLAG_FLASH_ATTENTION:
        workload->flash_attention = brt_lists("on auto 1 true enabled", value);
        return workload->flash_attention || brt_lists("off 0 false disabled", value);
    case FLAG_BATCH:
        return parse_count(value, 1, MOST_BATCH, &workload->batch);
    case FLAG_UBATCH:
        return parse_count(value, 1, MOST_BATCH, &workload->ubatch);
    default:
        return true;
    }
}

berth_status brt_parse_settings(const char *const *arguments, brt_settings *settings,
                                berth_error *error) {
    *settings = (brt_settings){
        .workload = {.batch = 2048,
                     .ubatch = 512,
                     .sequences = 1,
                     .key_type = brt_type_named("f16"),
                     .value_type = brt_type_named("f16"),
                     .flash_attention = true},
        .layers = BRT_UNSET,
        .draft_layers = BRT_UNSET,
        .host_experts = BRT_UNSET,
    };
    while (arguments && *arguments) {
        const char *word = *arguments++;
        brt_flag flag = brt_find_flag(word);
        if (flag == FLAG_COUNT) {
            return brt_fail(error, BERTH_BAD_OPTION, "%s is not an argument that Berth plans with",
                            word);
        }
        const char *value = flags[flag].wants ? *arguments++ : "";
        if (!value || !apply(settings, flag, value)) {
            return brt_fail(error, BERTH_BAD_OPTION, "%s needs %s, not '%s'", word,
                            flags[flag].wants, value ? value : "");
        }
        settings->given[flag] = value;
    }
    settings->workload.unified_cache = settings->given[FLAG_UNIFIED_CACHE];
    settings->workload.cache_on_host = settings->given[FLAG_HOST_CACHE];
    settings->workload.full_window_cache = settings->given[FLAG_FULL_WINDOW];
    return BERTH_OK;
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
