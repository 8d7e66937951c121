#include "fit/plan/flags.h"

#include "base/memory.h"
#include "base/words.h"

#include <stdio.h>
#include <string.h>

#define BATCH_SIZE "a number of tokens from 1 to 1048576"
#define CACHE_TYPE "one of " BRT_CACHE_TYPES
#define LAYER_COUNT "a number of layers, all or auto"
#define ONE_DEVICE "one device's name, or none"
#define REPOSITORY "USER/REPOSITORY[:QUANTISATION]"

static const struct {
    const char *name;
    const char *aliases;
    const char *wants;
    const char *variable; /* after LLAMA_ARG_ */
    const char *opposites;
} flags[FLAG_COUNT] = {
    [FLAG_CONTEXT] = {"-c", "--ctx-size", "a number of tokens up to 1073741824", "CTX_SIZE", NULL},
    [FLAG_LAYERS] = {"-ngl", "--gpu-layers --n-gpu-layers", LAYER_COUNT, "N_GPU_LAYERS", NULL},
    [FLAG_SPLIT] = {"-ts", "--tensor-split", "up to 16 shares such as 3,1, not all zero",
                    "TENSOR_SPLIT", NULL},
    [FLAG_DEVICES] = {"-dev", "--device", "device names with commas between, or none", "DEVICE",
                      NULL},
    [FLAG_RULES] = {"-ot", "--override-tensor", "PATTERN=DEVICE, at most 64 times",
                    "OVERRIDE_TENSOR", NULL},
    [FLAG_HOST_EXPERTS] = {"-ncmoe", "--n-cpu-moe", "a number of layers", "N_CPU_MOE", NULL},
    [FLAG_ALL_HOST_EXPERTS] = {"-cmoe", "--cpu-moe", NULL, "CPU_MOE", NULL},
    [FLAG_SEQUENCES] = {"-np", "--parallel", "a number of sequences from 1 to 256, or -1",
                        "N_PARALLEL", NULL},
    [FLAG_DRAFT_LAYERS] = {"-ngld", "--spec-draft-ngl --gpu-layers-draft --n-gpu-layers-draft",
                           LAYER_COUNT, "N_GPU_LAYERS_DRAFT", NULL},
    [FLAG_DRAFT_DEVICE] = {"-devd", "--spec-draft-device --device-draft", ONE_DEVICE, NULL, NULL},
    [FLAG_HOST_PROJECTOR] = {"--no-mmproj-offload", NULL, NULL, "NO_MMPROJ_OFFLOAD",
                             "--mmproj-offload"},
    [FLAG_SPECULATION] = {"--spec-type", NULL, "kinds of speculation such as draft-mtp",
                          "SPEC_TYPE", NULL},
    [FLAG_PROMPT_CACHE] = {"--cache-ram", "-cram", "a number of MiB, or -1", "CACHE_RAM", NULL},
    [FLAG_CHECKPOINTS] = {"--ctx-checkpoints", "-ctxcp --swa-checkpoints", "a number up to 65536",
                          "CTX_CHECKPOINTS", NULL},
    [FLAG_FIT_MARGIN] = {"-fitt", "--fit-target", "numbers of MiB with commas between",
                         "FIT_TARGET", NULL},
    [FLAG_FIT_CONTEXT] = {"-fitc", "--fit-ctx", "a number of tokens", "FIT_CTX", NULL},
    [FLAG_KEY_TYPE] = {"-ctk", "--cache-type-k", CACHE_TYPE, "CACHE_TYPE_K", NULL},
    [FLAG_VALUE_TYPE] = {"-ctv", "--cache-type-v", CACHE_TYPE, "CACHE_TYPE_V", NULL},
    [FLAG_FLASH_ATTENTION] = {"-fa", "--flash-attn", "on, off or auto", "FLASH_ATTN", NULL},
    [FLAG_BATCH] = {"-b", "--batch-size", BATCH_SIZE, "BATCH", NULL},
    [FLAG_UBATCH] = {"-ub", "--ubatch-size", BATCH_SIZE, "UBATCH", NULL},
    [FLAG_UNIFIED_CACHE] = {"-kvu", "--kv-unified", NULL, "KV_UNIFIED", "-no-kvu --no-kv-unified"},
    [FLAG_SLOT_CONTEXT] = {"--kv-unified-per-slot", NULL, "a number of tokens",
                           "KV_UNIFIED_PER_SLOT", NULL},
    [FLAG_HOST_CACHE] = {"-nkvo", "--no-kv-offload", NULL, "NO_KV_OFFLOAD", "-kvo --kv-offload"},
    [FLAG_FULL_WINDOW] = {"--swa-full", NULL, NULL, "SWA_FULL", NULL},
    [FLAG_SPLIT_MODE] = {"-sm", "--split-mode", "none, layer, row or tensor", "SPLIT_MODE", NULL},
    [FLAG_MAIN_GPU] = {"-mg", "--main-gpu", "a GPU's number", "MAIN_GPU", NULL},
    [FLAG_HOST_FEED_FORWARDS] = {"-ncffn", "--n-cpu-ffn", "a number of layers", "N_CPU_FFN", NULL},
    [FLAG_EXPERT_CACHE] = {"--moe-cache-mib", NULL, "a number of MiB", "MOE_CACHE_MIB", NULL},
    [FLAG_NO_BORROWING] = {"--no-op-offload", NULL, NULL, NULL, "--op-offload"},
    [FLAG_EMBEDDING] = {"--embedding", "--embeddings", NULL, "EMBEDDINGS", NULL},
    [FLAG_RERANKING] = {"--rerank", "--reranking", NULL, "RERANKING", NULL},
    [FLAG_POOLING] = {"--pooling", NULL, "none, mean, cls, last or rank", "POOLING", NULL},
    [FLAG_DRAFTED] = {"--spec-draft-n-max", NULL, "a number of tokens up to 1024",
                      "SPEC_DRAFT_N_MAX", NULL},
    [FLAG_DRAFT_KEY_TYPE] = {"-ctkd", "--spec-draft-type-k --cache-type-k-draft", CACHE_TYPE,
                             "SPEC_DRAFT_CACHE_TYPE_K", NULL},
    [FLAG_DRAFT_VALUE_TYPE] = {"-ctvd", "--spec-draft-type-v --cache-type-v-draft", CACHE_TYPE,
                               "SPEC_DRAFT_CACHE_TYPE_V", NULL},
    [FLAG_PROJECTOR_DEVICE] = {"-mmdev", "--mmproj-device", ONE_DEVICE, NULL, NULL},
    [FLAG_FIT] = {"-fit", "--fit", "on or off", "FIT", NULL},
    [FLAG_MODEL] = {"-m", "--model", "a file", "MODEL", NULL},
    [FLAG_MODEL_URL] = {"-mu", "--model-url", "a URL", "MODEL_URL", NULL},
    [FLAG_REPOSITORY] = {"-hf", "-hfr --hf-repo", REPOSITORY, "HF_REPO", NULL},
    [FLAG_REPOSITORY_FILE] = {"-hff", "--hf-file", "a file", "HF_FILE", NULL},
    [FLAG_TOKEN] = {"-hft", "--hf-token", "a token", NULL, NULL},
    [FLAG_OFFLINE] = {"--offline", NULL, NULL, "OFFLINE", NULL},
    [FLAG_DRAFT] = {"-md", "--spec-draft-model --model-draft", "a file", "SPEC_DRAFT_MODEL", NULL},
    [FLAG_DRAFT_REPOSITORY] = {"-hfd", "-hfrd --spec-draft-hf --hf-repo-draft", REPOSITORY,
                               "SPEC_DRAFT_HF_REPO", NULL},
    [FLAG_PROJECTOR] = {"-mm", "--mmproj", "a file", "MMPROJ", NULL},
    [FLAG_PROJECTOR_URL] = {"-mmu", "--mmproj-url", "a URL", "MMPROJ_URL", NULL},
    [FLAG_NO_PROJECTOR] = {"--no-mmproj", "--no-mmproj-auto", NULL, "NO_MMPROJ_AUTO",
                           "--mmproj-auto"},
    [FLAG_ADAPTERS] = {"--lora", NULL, "files with commas between, at most 16 times", NULL, NULL},
    [FLAG_SCALED_ADAPTERS] = {"--lora-scaled", NULL,
                              "FILE:SCALE with commas between, at most 16 times", NULL, NULL},
    [FLAG_REMOTE_DEVICES] = {"--rpc", NULL, "servers", "RPC", NULL},
};

static const char harmless_switches[] =
    "-ag --agent --backend-sampling -bs --cache-idle-slots --cache-prompt -cb --check-tensors "
    "--cont-batching --context-shift --cors-credentials -dio --direct-io -e --escape --ignore-eos "
    "--jinja --log-disable --log-jsonl --log-prefix --log-timestamps --log-verbose "
    "--lora-init-without-apply --metrics --mlock --mmap -ndio -no-ag --no-agent "
    "--no-cache-idle-slots --no-cache-prompt --no-cont-batching --no-context-shift "
    "--no-cors-credentials --no-direct-io --no-escape --no-host --no-jinja --no-log-jsonl "
    "--no-log-prefix --no-log-timestamps --no-mmap --no-perf --no-prefill-assistant "
    "--no-reasoning-preserve --no-repack --no-skip-chat-parsing --no-slots "
    "--no-spec-draft-backend-sampling --no-ui --no-ui-mcp-proxy --no-warmup --no-webui "
    "--no-webui-mcp-proxy -nocb -nr --perf --prefill-assistant --props --reasoning-preserve "
    "--repack --reuse-port --skip-chat-parsing --slots -sp --spec-default "
    "--spec-draft-backend-sampling --special --spm-infill --ui --ui-mcp-proxy -v --verbose "
    "--warmup --webui --webui-mcp-proxy";

static const char harmless_with_value[] =
    "-a --adaptive-decay --adaptive-target --alias --api-key --api-key-file --api-prefix -C "
    "--cache-reuse -Cb -Cbd -Cd --chat-template --chat-template-file --chat-template-kwargs "
    "--checkpoint-every-n-tokens --checkpoint-min-step -cms --control-vector "
    "--control-vector-scaled --cors-headers --cors-methods --cors-origins -cpent --cpu-mask "
    "--cpu-mask-batch --cpu-mask-batch-draft --cpu-mask-draft --cpu-range --cpu-range-batch "
    "--cpu-range-draft --cpu-strict --cpu-strict-batch --cpu-strict-batch-draft "
    "--cpu-strict-draft -Cr -Crb -Crd --defrag-thold --draft-p-min --draft-p-split "
    "--dry-allowed-length --dry-base --dry-multiplier --dry-penalty-last-n --dry-sequence-breaker "
    "-dt --dynatemp-exp --dynatemp-range --embd-normalize --frequency-penalty --grammar "
    "--grammar-file --host --image-max-tokens --image-min-tokens -j -jf --json-schema "
    "--json-schema-file --keep -l --lazy-mode -lcd -lcs -lm --load-mode --log-colors --log-file "
    "--log-prompts-dir --log-verbosity --logit-bias --lookup-cache-dynamic --lookup-cache-static "
    "-lv -lzm --mcp-servers-config --mcp-servers-json --media-path --min-p --mirostat "
    "--mirostat-ent --mirostat-lr --mtmd-batch-max-tokens -n --n-predict --numa --path --poll "
    "--poll-batch --poll-batch-draft --poll-draft --port --predict --presence-penalty --prio "
    "--prio-batch --prio-batch-draft --prio-draft -r -rea --reasoning --reasoning-budget "
    "--reasoning-budget-message --reasoning-effort --reasoning-format --repeat-last-n "
    "--repeat-penalty --reverse-prompt --rope-freq-base --rope-freq-scale --rope-scale "
    "--rope-scaling -s --sampler-seq --samplers --sampling-seq --seed --sleep-idle-seconds "
    "--slot-prompt-similarity --slot-save-path --spec-draft-cpu-mask --spec-draft-cpu-mask-batch "
    "--spec-draft-cpu-range --spec-draft-cpu-strict --spec-draft-cpu-strict-batch "
    "--spec-draft-n-min --spec-draft-p-min --spec-draft-p-split --spec-draft-poll "
    "--spec-draft-poll-batch --spec-draft-prio --spec-draft-prio-batch --spec-draft-sampling "
    "--spec-draft-threads --spec-draft-threads-batch --spec-ngram-map-k-min-hits "
    "--spec-ngram-map-k-size-m --spec-ngram-map-k-size-n --spec-ngram-map-k4v-min-hits "
    "--spec-ngram-map-k4v-size-m --spec-ngram-map-k4v-size-n --spec-ngram-min-hits "
    "--spec-ngram-mod-n-match --spec-ngram-mod-n-max --spec-ngram-mod-n-min "
    "--spec-ngram-simple-min-hits --spec-ngram-simple-size-m --spec-ngram-simple-size-n "
    "--spec-ngram-size-m --spec-ngram-size-n --spec-synth-len --spec-synth-rates -sps "
    "--sse-ping-interval --ssl-cert-file --ssl-key-file -t --tags -tb -tbd -td --temp "
    "--temperature --threads --threads-batch --threads-batch-draft --threads-draft --threads-http "
    "--timeout -to --tools --tools-runtime --top-k --top-n-sigma --top-nsigma --top-p --typical "
    "--typical-p --ui-config --ui-config-file --verbosity --video-ffmpeg-dir --video-fps "
    "--video-timestamp-interval --webui-config --webui-config-file --xtc-probability "
    "--xtc-threshold --yarn-attn-factor --yarn-beta-fast --yarn-beta-slow --yarn-ext-factor "
    "--yarn-orig-ctx";

static const char unmodelled_with_value[] =
    "--n-cpu-moe-draft -ncmoed -otd --override-kv --override-tensor-draft --spec-draft-n-cpu-moe "
    "--spec-draft-ncmoe --spec-draft-override-tensor";

static const struct {
    const char *names;
    brt_flag flag;
    int values;
} others[] = {
    {harmless_switches, FLAG_HARMLESS, 0},
    {harmless_with_value, FLAG_HARMLESS, 1},
    {"--control-vector-layer-range", FLAG_HARMLESS, 2},
    {"--spec-draft-cpu-moe -cmoed --cpu-moe-draft", FLAG_UNMODELLED, 0},
    {unmodelled_with_value, FLAG_UNMODELLED, 1},
};

const char *brt_flag_name(brt_flag flag) {
    return flags[flag].name;
}

const char *brt_flag_wants(brt_flag flag) {
    return flag < FLAG_COUNT ? flags[flag].wants : "a value";
}

/* Sets the flag, and returns how many values it takes. */
static int identify(const char *word, brt_argument *argument) {
    char name[48];
    snprintf(name, sizeof name, "%s", word);
    for (char *bar; brt_after(name, "--") && (bar = strchr(name, '_'));) {
        *bar = '-';
    }
    for (brt_flag flag = 0; flag < FLAG_COUNT && *name == '-'; flag++) {
        argument->cancels = brt_lists(flags[flag].opposites, name);
        if (argument->cancels || !strcmp(name, flags[flag].name) ||
            brt_lists(flags[flag].aliases, name)) {
            argument->flag = flag;
            return flags[flag].wants ? 1 : 0;
        }
    }
    for (size_t i = 0; i < BRT_LENGTH(others) && *name == '-'; i++) {
        if (brt_lists(others[i].names, name)) {
            argument->flag = others[i].flag;
            return others[i].values;
        }
    }
    return 0;
}

bool brt_next_argument(const char *const **words, brt_argument *argument) {
    if (!*words || !**words) {
        return false;
    }
    *argument = (brt_argument){.flag = FLAG_UNKNOWN, .words = *words, .word_count = 1, .value = ""};
    for (int values = identify(**words, argument); values > 0 && argument->value; values--) {
        argument->value = argument->words[argument->word_count];
        argument->word_count += argument->value != NULL;
    }
    *words += argument->word_count;
    return true;
}

static const char *const *find_setting(const char *const *environment, const char *prefix,
                                       const char *name) {
    char start[64];
    snprintf(start, sizeof start, "LLAMA_ARG_%s%s=", prefix, name);
    while (*environment && !brt_after(*environment, start)) {
        environment++;
    }
    return *environment ? environment : NULL;
}

/* A switch that has an opposite also has a variable with NO_, which counts whatever its value. */
bool brt_find_variable(const char *const *environment, brt_flag flag, brt_argument *argument) {
    const char *variable = flags[flag].variable;
    if (!environment || !variable) {
        return false;
    }
    const char *positive = brt_after(variable, "NO_");
    const char *name = positive ? positive : variable;
    const char *const *denial =
        flags[flag].opposites ? find_setting(environment, "NO_", name) : NULL;
    const char *const *setting = denial ? denial : find_setting(environment, "", name);
    if (!setting) {
        return false;
    }
    *argument = (brt_argument){flag, setting, 1, strchr(*setting, '=') + 1, false};
    if (!flags[flag].wants) {
        bool is_true = !denial && brt_lists(BRT_TRUE_WORDS, argument->value);
        argument->cancels = positive ? is_true : !is_true;
        argument->value = "";
    }
    return true;
}
