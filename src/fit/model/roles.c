#include "fit/model/roles.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define SPELLING(role, name) {name, ROLE_##role},

/* The roles in their own order, then other tensors that take the same place in a graph. */
static const struct {
    const char *name;
    brt_role role;
} spellings[] = {
    BRT_ROLES(SPELLING){"rope_factors_long", ROLE_ROPE_FACTORS},
    {"token_embd_norm", ROLE_OUTPUT_NORM},
    {"attn_q_b", ROLE_ATTN_Q},
    {"attn_out", ROLE_ATTN_OUTPUT},
    {"attn_output_b", ROLE_ATTN_OUTPUT},
    {"attn_output_norm", ROLE_FFN_NORM},
    {"hc_attn_inject", ROLE_ATTN_STREAMS},
    {"hc_ffn_inject", ROLE_FFN_STREAMS},
    {"indexer.q_proj", ROLE_INDEXER_Q},
    {"indexer.k_proj", ROLE_INDEXER_K},
    {"ffn_gate_up_exps", ROLE_EXPERTS_UP},
    {"ffn_routed_down", ROLE_EXPERTS_INPUT},
    {"ffn_routed_up", ROLE_EXPERTS_OUTPUT},
    {"shortconv.in_proj", ROLE_SSM_IN},
    {"shortconv.conv", ROLE_SSM_CONV},
    {"shortconv.out_proj", ROLE_SSM_OUT},
    {"time_mix_output", ROLE_SSM_OUT},
    {"attn_norm_2", ROLE_FFN_NORM},
    {"channel_mix_key", ROLE_FFN_UP},
    {"channel_mix_value", ROLE_FFN_DOWN},
    {"ln1", ROLE_ATTN_NORM},
    {"ln2", ROLE_FFN_NORM},
};

brt_tensor_name brt_parse_tensor_name(const char *name) {
    brt_tensor_name parsed = {.block = -1, .role = ROLE_OTHER};
    if (!strncmp(name, "blk.", 4) && name[4] >= '0' && name[4] <= '9') {
        char *end;
        parsed.block = (int)brt_min(strtol(name + 4, &end, 10), INT_MAX);
        name = *end ? end + 1 : end;
    }
    size_t length = strlen(name);
    const char *suffix = strrchr(name, '.');
    if (suffix) {
        length = (size_t)(suffix - name);
        parsed.is_bias = !strcmp(suffix, ".bias");
        parsed.is_scale = !parsed.is_bias && strcmp(suffix, ".weight") != 0;
    }
    for (size_t i = 0; i < BRT_LENGTH(spellings); i++) {
        if (!strncmp(spellings[i].name, name, length) && !spellings[i].name[length]) {
            parsed.role = spellings[i].role;
            break;
        }
    }
    return parsed;
}

const char *brt_role_name(brt_role role) {
    return spellings[role].name;
}
