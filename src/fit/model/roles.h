/* What a tensor's name says about its place in the network. */
#ifndef BERTH_FIT_MODEL_ROLES_H
#define BERTH_FIT_MODEL_ROLES_H

#include <stdbool.h>

/* Each role's name in the file, between "blk.N." and ".weight" or ".bias". */
#define BRT_ROLES(X)                               \
    X(TOKEN_EMBD, "token_embd")                    \
    X(POSITION_EMBD, "position_embd")              \
    X(TOKEN_TYPES, "token_types")                  \
    X(PER_LAYER_EMBD, "per_layer_token_embd")      \
    X(PER_LAYER_PROJ, "per_layer_model_proj")      \
    X(PER_LAYER_NORM, "per_layer_proj_norm")       \
    X(ROPE_FACTORS, "rope_freqs")                  \
    X(OUTPUT_NORM, "output_norm")                  \
    X(OUTPUT, "output")                            \
    X(ATTN_NORM, "attn_norm")                      \
    X(ATTN_Q, "attn_q")                            \
    X(ATTN_K, "attn_k")                            \
    X(ATTN_V, "attn_v")                            \
    X(ATTN_QKV, "attn_qkv")                        \
    X(ATTN_Q_NORM, "attn_q_norm")                  \
    X(ATTN_K_NORM, "attn_k_norm")                  \
    X(ATTN_Q_A, "attn_q_a")                        \
    X(ATTN_Q_A_NORM, "attn_q_a_norm")              \
    X(ATTN_KV_A, "attn_kv_a_mqa")                  \
    X(ATTN_KV_A_NORM, "attn_kv_a_norm")            \
    X(ATTN_KV_B, "attn_kv_b")                      \
    X(ATTN_K_B, "attn_k_b")                        \
    X(ATTN_V_B, "attn_v_b")                        \
    X(ATTN_KV, "attn_kv")                          \
    X(ATTN_OUTPUT_A, "attn_output_a")              \
    X(COMPRESSOR, "attn_compressor_kv")            \
    X(INDEXER_COMPRESSOR, "indexer_compressor_kv") \
    X(INDEXER_Q, "indexer.attn_q_b")               \
    X(INDEXER_K, "indexer.attn_k")                 \
    X(INDEXER_K_NORM, "indexer.k_norm")            \
    X(INDEXER_WEIGHTS, "indexer.proj")             \
    X(INDEXER_GATE, "indexer_compressor_gate")     \
    X(ATTN_STREAMS, "hc_attn_fn")                  \
    X(STREAM_ROUTER, "altup_router")               \
    X(STREAM_INPUT, "altup_proj")                  \
    X(STREAM_GATE, "hc_attn_up")                   \
    X(FFN_STREAMS, "hc_ffn_fn")                    \
    X(ATTN_SINKS, "attn_sinks")                    \
    X(ATTN_GATE, "attn_gate")                      \
    X(ATTN_OUTPUT, "attn_output")                  \
    X(ATTN_POST_NORM, "post_attention_norm")       \
    X(SSM_IN, "ssm_in")                            \
    X(SSM_CONV, "ssm_conv1d")                      \
    X(SSM_CONV_Q, "ssm_conv1d_q")                  \
    X(SSM_X, "ssm_x")                              \
    X(SSM_DT, "ssm_dt")                            \
    X(SSM_DT_NORM, "ssm_dt_norm")                  \
    X(SSM_B_NORM, "ssm_b_norm")                    \
    X(SSM_C_NORM, "ssm_c_norm")                    \
    X(SSM_A, "ssm_a")                              \
    X(SSM_D, "ssm_d")                              \
    X(SSM_BETA_ALPHA, "ssm_ba")                    \
    X(SSM_ALPHA, "ssm_alpha")                      \
    X(SSM_BETA, "ssm_beta")                        \
    X(SSM_NORM, "ssm_norm")                        \
    X(SSM_OUT, "ssm_out")                          \
    X(FFN_NORM, "ffn_norm")                        \
    X(FFN_UP, "ffn_up")                            \
    X(FFN_GATE, "ffn_gate")                        \
    X(FFN_DOWN, "ffn_down")                        \
    X(EXPERTS_UP, "ffn_up_exps")                   \
    X(EXPERTS_GATE, "ffn_gate_exps")               \
    X(EXPERTS_DOWN, "ffn_down_exps")               \
    X(SHARED_UP, "ffn_up_shexp")                   \
    X(SHARED_GATE, "ffn_gate_shexp")               \
    X(SHARED_DOWN, "ffn_down_shexp")               \
    X(EXPERTS_INPUT, "ffn_latent_down")            \
    X(EXPERTS_OUTPUT, "ffn_latent_up")             \
    X(ROUTER, "ffn_gate_inp")                      \
    X(ROUTER_BIAS, "exp_probs_b")                  \
    X(SHARED_ROUTER, "ffn_gate_inp_shexp")         \
    X(FFN_POST_NORM, "post_ffw_norm")              \
    X(PER_LAYER_GATE, "inp_gate")                  \
    X(PER_LAYER_OUT, "proj")                       \
    X(PER_LAYER_POST_NORM, "post_norm")            \
    X(PREDICTOR_INPUT, "nextn.eh_proj")            \
    X(PREDICTOR_EMBD, "nextn.embed_tokens")        \
    X(PREDICTOR_OUTPUT, "nextn.shared_head_head")  \
    X(OUTPUT_SCALE, "layer_output_scale")

#define BRT_ROLE_ENUMERATOR(role, name) ROLE_##role,
typedef enum { BRT_ROLES(BRT_ROLE_ENUMERATOR) ROLE_OTHER, ROLE_COUNT } brt_role;
#undef BRT_ROLE_ENUMERATOR

/* A feed-forward network's three matrices, as steps from its ROLE_*_UP. */
enum { BRT_UP, BRT_GATE, BRT_DOWN, BRT_EXPERT_MATRICES };

typedef struct {
    int block; /* -1 outside the blocks */
    brt_role role;
    bool is_bias;
    bool is_scale; /* neither the weights nor the bias, but goes where they go */
} brt_tensor_name;

brt_tensor_name brt_parse_tensor_name(const char *name);

const char *brt_role_name(brt_role role);

#endif
