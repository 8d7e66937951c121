#include "fit/model/architectures.h"

#include "base/memory.h"

#include <string.h>

enum { TRUNK_FIRST = BRT_ADDS_TO_TRUNK | BRT_MIXES_TO_TRUNK, NEVER_FULL = 1 << 20 };

static const brt_architecture architectures[] = {
    {.name = "afmoe", .traits = BRT_SCALES_INPUT, .window_period = 4},
    {.name = "apertus"},
    {.name = "arcee"},
    {.name = "bert", .traits = BRT_ENCODES | BRT_NO_POSITIONS},
    {.name = "cohere2", .window_period = 4},
    {.name = "command-r"},
    {.name = "deepseek2", .traits = BRT_RAW_ROUTING},
    {.name = "deepseek32", .traits = BRT_RAW_ROUTING},
    {.name = "deepseek4",
     .traits = BRT_ROLLS_BACK | BRT_UNMIXED_INPUT,
     .window_period = NEVER_FULL},
    {.name = "dots1"},
    {.name = "ernie4_5"},
    {.name = "ernie4_5-moe"},
    {.name = "exaone"},
    {.name = "exaone-moe", .window_period = 4},
    {.name = "exaone4", .window_period = 4, .window = 4096, .window_layers = 64},
    {.name = "falcon-h1"},
    {.name = "gemma", .traits = BRT_SCALES_INPUT},
    {.name = "gemma-embedding",
     .traits = BRT_SCALES_INPUT | BRT_ENCODES | BRT_KEEPS_HEAD,
     .window_period = 6},
    {.name = "gemma2", .traits = BRT_SCALES_INPUT, .window_period = 2, .window = 4096},
    {.name = "gemma3", .traits = BRT_SCALES_INPUT, .window_period = 6},
    {.name = "gemma3n",
     .traits = BRT_SCALES_INPUT | BRT_NORMS_VALUES,
     .window_period = 5,
     .cache_layers = 20},
    {.name = "gemma4", .traits = BRT_SCALES_INPUT | BRT_NORMS_VALUES},
    {.name = "glm-dsa", .traits = BRT_RAW_ROUTING | BRT_SHARES_INDEXERS},
    {.name = "glm4"},
    {.name = "glm4moe", .traits = BRT_RAW_ROUTING},
    {.name = "glm5-next", .traits = BRT_APPROXIMATE | BRT_ROLLS_BACK | BRT_NO_POSITIONS,
     .index_rows = 3},
    {.name = "gpt-oss", .window_period = 2},
    {.name = "gptoss", .traits = BRT_APPROXIMATE, .window_period = 2}, /* Ollama's layout */
    {.name = "granite"},
    {.name = "granitehybrid"},
    {.name = "granitemoe"},
    {.name = "grok", .traits = BRT_APPROXIMATE | BRT_NO_FLASH},
    {.name = "hunyuan-dense"},
    {.name = "hunyuan-moe"},
    {.name = "hy_v3", .traits = BRT_KEEPS_PREDICTORS},
    {.name = "internlm2"},
    {.name = "jamba", .traits = BRT_RAW_ROUTING | BRT_NO_POSITIONS | TRUNK_FIRST},
    {.name = "kimi-k3", .traits = BRT_GATES_IN_STEPS | BRT_ROLLS_BACK | BRT_NO_POSITIONS | TRUNK_FIRST},
    {.name = "kimi-linear", .traits = BRT_NO_POSITIONS},
    {.name = "laguna", .traits = BRT_FULL_LAYER_FIRST, .window_period = 4},
    {.name = "lfm2", .traits = TRUNK_FIRST | BRT_ROLLS_BACK, .window_period = NEVER_FULL},
    {.name = "lfm2moe", .traits = TRUNK_FIRST | BRT_ROLLS_BACK},
    {.name = "llama"},
    {.name = "llama4",
     .traits = BRT_RAW_ROUTING | BRT_WEIGHS_INPUT,
     .window_period = 4,
     .window = 8192},
    {.name = "mamba"},
    {.name = "mamba2"},
    {.name = "mimo2"},
    {.name = "minicpm"},
    {.name = "minimax-m2"},
    {.name = "minimax-m3", .traits = BRT_PICKS_BLOCKS},
    {.name = "mistral3"},
    {.name = "mistral4"},
    {.name = "muse-glimmer", .window_period = 4},
    {.name = "nemotron"},
    {.name = "nemotron_h", .traits = BRT_ROLLS_BACK | BRT_NO_POSITIONS},
    {.name = "nemotron_h_moe", .traits = BRT_ROLLS_BACK | BRT_RAW_ROUTING | BRT_NO_POSITIONS},
    {.name = "nomic-bert", .traits = BRT_ENCODES},
    {.name = "olmo2", .window_period = 4},
    {.name = "olmoe", .traits = BRT_RAW_ROUTING},
    {.name = "phi3", .traits = BRT_ADDS_TO_TRUNK},
    {.name = "phimoe", .traits = BRT_ADDS_TO_TRUNK},
    {.name = "plamo3", .traits = BRT_APPROXIMATE, .window_period = 8},
    {.name = "qwen2"},
    {.name = "qwen2moe", .traits = BRT_RAW_ROUTING},
    {.name = "qwen2vl"},
    {.name = "qwen3"},
    {.name = "qwen35", .traits = BRT_ROLLS_BACK},
    {.name = "qwen35moe", .traits = BRT_ROLLS_BACK},
    {.name = "qwen3moe"},
    {.name = "qwen3next", .traits = BRT_RESHAPES_GATE},
    {.name = "qwen3vl"},
    {.name = "qwen3vlmoe"},
    {.name = "qwen4exp", .traits = BRT_ROLLS_BACK, .index_rows = 2},
    {.name = "seed_oss"},
    {.name = "smallthinker", .traits = BRT_APPROXIMATE | BRT_FULL_LAYER_FIRST, .window_period = 4},
    {.name = "smollm3"},
    {.name = "starcoder2"},
    {.name = "step35", .traits = BRT_KEEPS_PREDICTORS},
};

const brt_architecture *brt_find_architecture(const char *name) {
    static const brt_architecture general = {.name = "", .traits = BRT_APPROXIMATE};
    for (size_t i = 0; i < BRT_LENGTH(architectures); i++) {
        if (!strcmp(architectures[i].name, name)) {
            return &architectures[i];
        }
    }
    return &general;
}
