#include "fit/models.h"

#include <stdio.h>

const shape llama2_7b = {"llama", 32, 4096, 32, 32, 11008, 32000, .context = 4096};
const shape llama3_8b = {"llama", 32, 4096, 32, 8, 14336, 128256, .context = 131072};
const shape llama3_70b = {"llama", 80, 8192, 64, 8, 28672, 128256, .context = 131072};
const shape mixtral = {"llama", 32, 4096, 32, 8, 14336, 32000, 32768, 8, .experts_used = 2};
const shape tiny = {"llama", 2, 512, 8, 2, 1024, 1024, .context = 8192};

static void put_size(shape model, const char *suffix, int value) {
    char name[128];
    snprintf(name, sizeof name, "%s.%s", model.architecture, suffix);
    if (value) {
        put_integer(name, value);
    }
}

void put_model_keys(shape model) {
    put_text("general.architecture", model.architecture);
    put_size(model, "block_count", model.layers);
    put_size(model, "context_length", model.context);
    put_size(model, "embedding_length", model.width);
    put_size(model, "attention.head_count", model.heads);
    put_size(model, "attention.head_count_kv", model.kv_heads);
    put_size(model, "attention.sliding_window", model.window);
    put_size(model, "expert_count", model.experts);
    put_size(model, "expert_used_count", model.experts_used);
}

void put_outer_tensors(shape model) {
    TENSOR("token_embd.weight", TENSOR_Q4_0, model.width, model.vocabulary);
    TENSOR("output_norm.weight", TENSOR_F32, model.width);
    if (!model.tied) {
        TENSOR("output.weight", TENSOR_Q6_K, model.width, model.vocabulary);
    }
}

/* It lasts until the next call. */
static const char *in_block(int block, const char *role, const char *tag) {
    static char name[64];
    snprintf(name, sizeof name, "blk.%d.%s%s.weight", block, role, tag);
    return name;
}

void put_blocks(shape m, int first, int end) {
    int kv_width = m.width / m.heads * m.kv_heads;
    const char *tag = m.experts ? "_exps" : "";
    for (int i = first; i < end; i++) {
        TENSOR(in_block(i, "attn_norm", ""), TENSOR_F32, m.width);
        TENSOR(in_block(i, "attn_q", ""), TENSOR_Q4_0, m.width, m.width);
        TENSOR(in_block(i, "attn_k", ""), TENSOR_Q4_0, m.width, kv_width);
        TENSOR(in_block(i, "attn_v", ""), TENSOR_Q4_0, m.width, kv_width);
        TENSOR(in_block(i, "attn_output", ""), TENSOR_Q4_0, m.width, m.width);
        TENSOR(in_block(i, "ffn_norm", ""), TENSOR_F32, m.width);
        TENSOR(in_block(i, "ffn_gate", tag), TENSOR_Q4_0, m.width, m.hidden, m.experts);
        TENSOR(in_block(i, "ffn_up", tag), TENSOR_Q4_0, m.width, m.hidden, m.experts);
        TENSOR(in_block(i, "ffn_down", tag), TENSOR_Q4_0, m.hidden, m.width, m.experts);
        if (m.experts) {
            TENSOR(in_block(i, "ffn_gate_inp", ""), TENSOR_F32, m.width, m.experts);
        }
    }
}

void put_model(shape model) {
    start_header();
    put_model_keys(model);
    put_outer_tensors(model);
    put_blocks(model, 0, model.layers);
}

static const char *save_numbered(void) {
    static int count;
    char name[32];
    snprintf(name, sizeof name, "model%d.gguf", count++);
    return save_header(name);
}

const char *write_model(shape model) {
    put_model(model);
    return save_numbered();
}

/* Gemma 3's encoder, with all its weights in one tensor of 800 MiB. */
const char *write_projector(void) {
    start_header();
    put_text("general.architecture", "clip");
    put_text("clip.projector_type", "gemma3");
    put_integer("clip.vision.image_size", 896);
    put_integer("clip.vision.patch_size", 14);
    put_integer("clip.vision.embedding_length", 1152);
    put_integer("clip.vision.feed_forward_length", 4304);
    TENSOR("v.blk.0.ffn_up.weight", TENSOR_F16, 1024, 1024, 400);
    return save_numbered();
}
