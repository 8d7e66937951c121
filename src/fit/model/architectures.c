#include "fit/model/architectures.h"

#include "base/memory.h"

#include <string.h>

enum { TRUNK_FIRST = BRT_ADDS_TO_TRUNK | BRT_MIXES_TO_TRUNK, NEVER_FULL = 1 << 20 };

static const brt_architecture architectures[] = {
    {.name = "afmoe", .traits = BRT_APPROXIMATE, .window_period = 4},
    {.name = "bailingmoe2", .traits = BRT_APPROXIMATE | BRT_SKIPS_DRAFTER},
    {.name = "cohere2", .window_period = 4},
    {.name = "deepseek2", .traits = BRT_RAW_ROUTING},
    {.name = "exaone-moe", .traits = BRT_APPROXIMATE | BRT_SKIPS_DRAFTER, .window_period = 4},
    {.name = "exaone4", .window_period = 4, .window = 4096, .window_layers = 64},
    {.name = "falcon-h1"},
    {.name = "gemma2", .traits = BRT_SCALES_INPUT, .window_period = 2, .window = 4096},
    {.name = "gemma3", .traits = BRT_SCALES_INPUT, .window_period = 6},
    {.name = "gemma3n",
     .traits = BRT_SCALES_INPUT | BRT_APPROXIMATE,
     .window_period = 5,
     .cache_layers = 20},
    {.name = "gemma4", .traits = BRT_SCALES_INPUT | BRT_NORMS_VALUES},
    {.name = "glm-dsa", .traits = BRT_APPROXIMATE | BRT_SKIPS_DRAFTER},
    {.name = "glm4", .traits = BRT_SKIPS_DRAFTER},
    {.name = "glm4moe", .traits = BRT_RAW_ROUTING | BRT_SKIPS_DRAFTER},
    {.name = "gpt-oss", .window_period = 2},
    {.name = "gptoss", .traits = BRT_APPROXIMATE, .window_period = 2}, /* Ollama's layout */
    {.name = "granite"},
    {.name = "granitehybrid"},
    {.name = "granitemoe"},
    {.name = "grok", .traits = BRT_APPROXIMATE | BRT_NO_FLASH},
    {.name = "jamba", .traits = BRT_RAW_ROUTING | BRT_NO_POSITIONS | TRUNK_FIRST},
    {.name = "lfm2", .traits = TRUNK_FIRST, .window_period = NEVER_FULL},
    {.name = "lfm2moe", .traits = TRUNK_FIRST},
    {.name = "llama"},
    {.name = "llama4",
     .traits = BRT_RAW_ROUTING | BRT_WEIGHS_INPUT,
     .window_period = 4,
     .window = 8192},
    {.name = "mamba"},
    {.name = "mamba2"},
    {.name = "mimo2", .traits = BRT_APPROXIMATE | BRT_SKIPS_DRAFTER},
    {.name = "minimax-m2"},
    {.name = "mistral3"},
    {.name = "nemotron_h", .traits = BRT_NO_POSITIONS},
    {.name = "nemotron_h_moe", .traits = BRT_RAW_ROUTING | BRT_NO_POSITIONS},
    {.name = "olmo2", .window_period = 4},
    {.name = "phi3", .traits = BRT_ADDS_TO_TRUNK},
    {.name = "plamo3", .traits = BRT_APPROXIMATE, .window_period = 8},
    {.name = "qwen2"},
    {.name = "qwen2moe", .traits = BRT_RAW_ROUTING},
    {.name = "qwen2vl"},
    {.name = "qwen3"},
    {.name = "qwen35", .traits = BRT_KEEPS_HIDDEN},
    {.name = "qwen35moe", .traits = BRT_KEEPS_HIDDEN},
    {.name = "qwen3moe"},
    {.name = "qwen3next", .traits = BRT_RESHAPES_GATE},
    {.name = "qwen3vl"},
    {.name = "qwen3vlmoe"},
    {.name = "seed_oss"},
    {.name = "smallthinker", .traits = BRT_APPROXIMATE | BRT_FULL_LAYER_FIRST, .window_period = 4},
    {.name = "starcoder2"},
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
