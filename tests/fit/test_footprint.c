/* The footprint's rules, on sizes that can be worked out by hand. The corpus's tests compare whole
 * footprints with llama.cpp's. */
#include "fit/plans.h"

#include "base/memory.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define ONE_GPU "--project --gpu-free 80G "
#define TWO_GPUS "--project --gpu-free 80G,80G "

/* From a published log of an Arc A770. */
static void llama2_as_logged(void **state) {
    (void)state;
    fit(write_model(llama2_7b), ONE_GPU "-c 4096");
    assert_int_equal(mib(0, "model"), 3577);
    assert_int_equal(mib(0, "context"), 2048);
    assert_in_range(mib(0, "compute"), 92 - 16, 92 + 16);
    assert_int_equal(mib(HOST, "model"), 70);
}

/* Llama 3 8B keeps 128 KiB for each cell in f16. */
static void caches(void **state) {
    (void)state;
    static const struct {
        const char *flags;
        int gpu, host;
    } cases[] = {
        {"-c 8192", 1024, 0},
        {"-c 7937", 1024, 0},
        {"-c 0", 16384, 0},
        {"-c 8192 -ctk q8_0 -ctv q8_0", 544, 0},
        {"-c 8192 -ctk q4_0 -ctv f32", 144 + 1024, 0},
        {"-c 8192 -np 3", 3 * 2816 / 8, 0},
        {"-c 8192 -np 3 -kvu", 1024, 0},
        {"-c 8192 -nkvo", 0, 1024},
        {"-c 8192 -ngl 9", 256, 768},
        {"-c 8192 -ngl 1", 0, 1024},
    };
    const char *model = write_model(llama3_8b);
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        fit(model, ONE_GPU "%s", cases[i].flags);
        assert_int_equal(mib(0, "context"), cases[i].gpu);
        assert_int_equal(mib(HOST, "context"), cases[i].host);
    }
}

/* Gemma 3 has five windowed layers to each full one. A layer's cell is 4 KiB here. */
static void sliding_windows(void **state) {
    (void)state;
    shape gemma = llama3_8b;
    gemma.architecture = "gemma3";
    gemma.layers = 12;
    gemma.window = 1024;
    const char *model = write_model(gemma);
    fit(model, ONE_GPU "-c 32768");
    assert_int_equal(mib(0, "context"), (2 * 32768 + 10 * (1024 + 512)) / 256);
    fit(model, ONE_GPU "-c 32768 -ub 2048");
    assert_int_equal(mib(0, "context"), (2 * 32768 + 10 * (1024 + 2048)) / 256);
    fit(model, ONE_GPU "-c 32768 --swa-full");
    assert_int_equal(mib(0, "context"), 12 * 32768 / 256);
}

/* Its files give the number of layers that share a cache as a float, which llama.cpp ignores. */
static void gemma3n_has_twenty_caches(void **state) {
    (void)state;
    shape gemma = llama3_8b;
    gemma.architecture = "gemma3n";
    gemma.window = 512;
    put_model(gemma);
    start_key("gemma3n.attention.shared_kv_layers", F32), put_value(0x41400000, 4);
    fit(save_header("gemma3n.gguf"), ONE_GPU "-c 32768");
    assert_int_equal(mib(0, "context"), (4 * 32768 + 16 * (512 + 512)) / 256);
}

static void a_pruned_layer_takes_nothing(void **state) {
    (void)state;
    start_header();
    put_model_keys(llama3_8b);
    put_outer_tensors(llama3_8b);
    put_blocks(llama3_8b, 0, 7);
    put_blocks(llama3_8b, 8, 32);
    expect_refusal(save_header("gap.gguf"), "", "blk.7.attn_norm.weight is missing");
    start_key("llama.feed_forward_length", ARRAY), put_value(I32, 4), put_value(32, 8);
    for (int i = 0; i < 32; i++) {
        put_value(i == 7 ? 0 : llama3_8b.hidden, 4);
    }
    fit(save_header("pruned.gguf"), ONE_GPU "-c 8192");
    assert_int_equal(mib(0, "context"), 31 * 32);
}

static void an_encoder_has_no_cache(void **state) {
    (void)state;
    shape encoder = llama3_8b;
    encoder.architecture = "bert";
    encoder.tied = true;
    put_model(encoder);
    start_key("bert.attention.causal", BOOLEAN), put_value(0, 1);
    fit(save_header("encoder.gguf"), ONE_GPU);
    assert_int_equal(bytes_of(0, "context"), 0);
    TENSOR("enc.blk.0.attn_q.weight", TENSOR_F32, 8);
    expect_refusal(save_header("t5.gguf"), "", "T5 encoder");
}

static void a_tied_head_is_loaded_again(void **state) {
    (void)state;
    shape tied = llama3_8b;
    tied.tied = true;
    const char *model = write_model(tied);
    int64_t table = INT64_C(128256) * 4096 / 32 * 18;
    fit(model, ONE_GPU "-ngl 1");
    assert_int_equal(bytes_of(0, "model"), table + INT64_C(4) * 4096);
    int64_t both = bytes_of(0, "model") + bytes_of(HOST, "model");
    fit(model, ONE_GPU "-ngl 0");
    assert_int_equal(bytes_of(HOST, "model"), both - table);
}

/* One of Mixtral's expert matrices is 252 MiB, and its embeddings are 70. */
static void experts_and_rules(void **state) {
    (void)state;
    static const struct {
        const char *flags;
        int matrices;
    } cases[] = {
        {"-ncmoe 5", 15},
        {"-cmoe", 96},
        {"-ot exps=CPU", 96},
        {"-ot 'blk\\.(?:1|2\\d)\\.ffn_(up|down)_exps=CPU'", 22},
        {"-ot blk.3.ffn=CUDA0,up_exps=CPU", 31},
        {"-ot blk.3.ffn=CUDA0 -ncmoe 5", 12},
        {"-ncmoe 5 -ot 'blk\\.3\\.ffn=CUDA0'", 15},
        {"-ot '^nothing$=CPU'", 0},
    };
    const char *model = write_model(mixtral);
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        fit(model, ONE_GPU "%s", cases[i].flags);
        assert_int_equal(mib(HOST, "model"), 70 + 252 * cases[i].matrices);
    }
}

static void a_rule_for_the_head_moves_only_the_head(void **state) {
    (void)state;
    fit(write_model(llama2_7b), ONE_GPU "-ot '^output\\.weight=CPU'");
    assert_int_equal(bytes_of(HOST, "model"), 32000 * (4096 / 32 * 18 + 4096 / 256 * 210));
}

/* The compute figures are llama.cpp's own for this shape. */
static void compute_buffers(void **state) {
    (void)state;
    const char *model = write_model(llama2_7b);
    fit(model, "--project --gpu-free none -fa off");
    assert_int_equal(mib(HOST, "compute"), 328);
    fit(model, TWO_GPUS "-c 32768 -ts 1,1");
    assert_int_equal(mib(0, "context"), 17 * 512);
    assert_int_equal(mib(0, "compute"), 320);
    assert_int_equal(mib(1, "compute"), 280);
    assert_int_equal(mib(HOST, "compute"), 208);
    fit(model, TWO_GPUS "-c 32768 -ts 1,1 -ot nothing=CPU"); /* any rule stops the pipeline */
    assert_int_equal(mib(HOST, "compute"), 64);
    fit(model, ONE_GPU "-c 4096 -ngl 20 --no-op-offload");
    assert_int_equal(mib(0, "compute"), 84);
    assert_int_equal(mib(HOST, "compute"), 108);
}

static void the_mask_has_two_bytes_for_each_cell_and_token(void **state) {
    (void)state;
    const char *model = write_model(llama2_7b);
    fit(model, ONE_GPU "-c 32768");
    assert_int_equal(mib(0, "compute"), 128);
    fit(model, ONE_GPU "-c 65536");
    assert_int_equal(mib(0, "compute"), 128 + 32);
}

/* 512 tokens' logits would be 250 MiB. */
static void only_embeddings_need_every_output(void **state) {
    (void)state;
    const char *model = write_model(llama3_8b);
    fit(model, ONE_GPU "-c 4096");
    assert_in_range(mib(0, "compute"), 100, 128);
    fit(model, ONE_GPU "-c 4096 --embedding");
    assert_in_range(mib(0, "compute"), 250, 300);
    assert_int_equal(bytes_of(HOST, "saved"), 0);
}

/* One layer's keys and values are 512 MiB in f16. */
static void cuda_widens_one_layer_of_a_quantised_cache(void **state) {
    (void)state;
    const char *model = write_model(llama2_7b);
    fit(model, ONE_GPU "-c 32768 -ctk q8_0 -ctv q8_0");
    assert_int_equal(mib(0, "compute"), 584);
    fit(model, ONE_GPU "-c 32768 -ctk q8_0 -ctv q8_0 --api vulkan");
    assert_int_equal(mib(0, "compute"), 128);
}

static void experts_on_the_host_pass_through_the_compute_buffer(void **state) {
    (void)state;
    const char *model = write_model(mixtral);
    fit(model, ONE_GPU "-c 4096");
    assert_int_equal(mib(0, "compute"), 204);
    fit(model, ONE_GPU "-c 4096 -ncmoe 5");
    assert_int_equal(mib(0, "compute"), 400);
    fit(model, ONE_GPU "-c 4096 -ncmoe 5 --moe-cache-mib 990");
    assert_int_equal(mib(0, "context"), 512 + 990);
}

static void dense_networks_on_the_host(void **state) {
    (void)state;
    fit(write_model(llama2_7b), ONE_GPU "-c 4096 -ncffn 4");
    assert_int_equal(mib(HOST, "model"), 360);
}

static const char *in_block(int block, const char *role) {
    static char name[64];
    snprintf(name, sizeof name, "blk.%d.%s.weight", block, role);
    return name;
}

/* Two blocks of attention with 4 KiB cells, one with 2 MiB of states, and one for MTP. */
static void prediction_has_its_own_layer_cache_and_states(void **state) {
    (void)state;
    shape qwen = llama3_8b;
    qwen.architecture = "qwen35";
    qwen.layers = 4;
    put_model(qwen);
    put_integer("qwen35.nextn_predict_layers", 1);
    put_integer("qwen35.ssm.inner_size", 4096);
    put_integer("qwen35.ssm.state_size", 128);
    TENSOR(in_block(0, "ssm_out"), TENSOR_Q4_0, 4096, 4096);
    TENSOR(in_block(3, "nextn.eh_proj"), TENSOR_F16, 8192, 4096);
    const char *model = save_header("mtp.gguf");
    fit(model, ONE_GPU "-c 8192 -np 2");
    int weights = mib(0, "model");
    int compute = mib(0, "compute");
    assert_int_equal(mib(0, "context"), 2 * 32 + 2 * 2);
    assert_int_equal(bytes_of(HOST, "saved"), (8192 + INT64_C(32) * 2 * 2) << 20);

    fit(model, ONE_GPU "-c 8192 -np 2 --spec-type draft-mtp");
    assert_contains(arguments(), "--spec-type draft-mtp");
    assert_int_equal(mib(0, "model") - weights, 117 + 64);
    assert_int_equal(mib(0, "context"), 3 * 32 + 2 * 2 * (1 + 3));
    assert_true(mib(0, "compute") > compute + 80);
    fit(model, ONE_GPU "-c 8192 --spec-type draft-mtp --spec-draft-n-max 1 -ctkd q8_0 -ctvd q8_0");
    assert_int_equal(mib(0, "context"), 2 * 32 + 17 + 2 * (1 + 1));
    expect_refusal(write_model(tiny), "--spec-type draft-mtp", "needs MTP layers");
}

static void an_indexer_caches_keys_of_its_own(void **state) {
    (void)state;
    shape glm = llama3_8b;
    glm.architecture = "glm-dsa";
    glm.layers = 4;
    put_model(glm);
    put_integer("glm-dsa.attention.indexer.key_length", 128);
    put_integer("glm-dsa.attention.indexer.top_k", 2048);
    for (int i = 0; i < glm.layers; i++) {
        TENSOR(in_block(i, "indexer.attn_q_b"), TENSOR_Q4_0, 4096, 1024);
    }
    fit(save_header("indexed.gguf"), ONE_GPU "-c 65536");
    assert_int_equal(mib(0, "context"), 4 * 256 + 4 * 16);
    assert_true(mib(0, "compute") > 128 + 2 * 64); /* its scores, and two masks */
    start_key("glm-dsa.attention.indexer.types", ARRAY), put_value(U8, 4), put_value(4, 8);
    put_value(0x00010001, 4);
    fit(save_header("shared.gguf"), ONE_GPU "-c 65536");
    assert_int_equal(mib(0, "context"), 4 * 256 + 2 * 16);
}

/* Each layer has a window of 1 KiB cells. The second has a cell for every 128 tokens too, and keeps
 * values and scores for those that have yet to fill one. */
static void compressed_caches(void **state) {
    (void)state;
    shape deepseek = {"deepseek4", 2, 4096, 64, 1, 2048, 1024, 1 << 20, .window = 128};
    start_header();
    put_model_keys(deepseek);
    put_outer_tensors(deepseek);
    put_integer("deepseek4.attention.key_length", 512);
    put_integer("deepseek4.attention.compress_ratios", 128);
    for (int i = 0; i < deepseek.layers; i++) {
        TENSOR(in_block(i, "attn_q_b"), TENSOR_Q4_0, 4096, 32768);
        TENSOR(in_block(i, "attn_kv"), TENSOR_Q4_0, 4096, 512);
        TENSOR(in_block(i, "attn_output_a"), TENSOR_Q4_0, 4096, 8192);
        TENSOR(in_block(i, "attn_output_b"), TENSOR_Q4_0, 8192, 4096);
    }
    TENSOR(in_block(1, "attn_compressor_kv"), TENSOR_Q4_0, 4096, 512);
    fit(save_header("compressed.gguf"), ONE_GPU "-c 131072");
    assert_int_equal(bytes_of(0, "context"), (2 * 768 + 1024) * 1024 + 2 * 128 * 512 * 4);
}

static void adapters_go_with_their_layers(void **state) {
    (void)state;
    start_header();
    TENSOR("blk.0.attn_q.weight.lora_a", TENSOR_F32, 4096, 64);
    TENSOR("blk.31.attn_q.weight.lora_a", TENSOR_F32, 4096, 128);
    const char *adapter = save_header("adapter.gguf");
    const char *model = write_model(llama2_7b);
    fit(model, ONE_GPU "-ngl 20");
    int gpu = mib(0, "model"), host = mib(HOST, "model");
    fit(model, ONE_GPU "-ngl 20 --lora %s --lora-scaled %s:0.5", adapter, adapter);
    assert_int_equal(mib(0, "model"), gpu + 4);
    assert_int_equal(mib(HOST, "model"), host + 2);
}

static void companions(void **state) {
    (void)state;
    const char *model = write_model(llama3_8b);
    const char *draft = write_model(tiny);
    const char *projector = write_projector();
    fit(draft, ONE_GPU "-c 8192");
    int64_t draft_model = bytes_of(0, "model");
    fit(model, ONE_GPU "-c 8192");
    int64_t alone = bytes_of(0, "model");
    int compute = mib(0, "compute");
    int host = mib(HOST, "model");

    fit(model, ONE_GPU "-c 8192 --draft %s", draft);
    assert_int_equal(bytes_of(0, "model"), alone + draft_model);
    assert_int_equal(mib(0, "context"), 1024 + 8);
    assert_true(mib(0, "compute") > compute);

    fit(model, ONE_GPU "-c 8192 --mmproj %s", projector);
    assert_int_equal(bytes_of(0, "model"), alone + (800 << 20));
    assert_in_range(mib(0, "compute") - compute, 121 - 16, 121 + 16);
    fit(model, ONE_GPU "-c 8192 --mmproj %s --no-mmproj-offload", projector);
    assert_int_equal(bytes_of(0, "model"), alone);
    assert_int_equal(mib(HOST, "model"), host + 800);
}

static void an_unknown_architecture_gets_the_general_rule(void **state) {
    (void)state;
    shape novel = llama2_7b;
    novel.architecture = "novel";
    assert_contains(fit(write_model(novel), ONE_GPU).err, "warning: the architecture novel");
    assert_in_range(used_mib(0), 3577 + 2048 + 100, 3577 + 2048 + 100 + 2);
}

/* Each is two layers of a published shape, of which the first is recurrent unless both attend. */
static void states_and_latent_caches(void **state) {
    (void)state;
    static const struct {
        const char *name;
        int halves_per_token, floats_per_sequence, vocabulary;
    } models[] = {
        {"mamba", 2 * 8 * 128, 3 * 8192 + 8192 * 16, 65536},
        {"delta", 2 * 4 * 256, 3 * (4096 + 2 * 16 * 128) + 4096 * 128, 248320},
        {"convolution", 2 * 8 * 64, 2 * 2048, 65536},
        {"latent", 2 * 576, 0, 129280},
    };
    for (size_t i = 0; i < BRT_LENGTH(models); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, SOURCE_DIR "/tests/fuzz/seeds/gguf/%s.gguf", models[i].name);
        for (int64_t sequences = 1; sequences <= 2; sequences++) {
            fit(path, ONE_GPU "-c 2048 -np %d", (int)sequences);
            int64_t cache = INT64_C(2048) * 2 * models[i].halves_per_token;
            assert_int_equal(bytes_of(0, "context"),
                             cache + sequences * 4 * models[i].floats_per_sequence);
            fit(path, ONE_GPU "-c 2048 --embedding -np %d", (int)sequences);
            int64_t logits = INT64_C(512) * 4 * models[i].vocabulary;
            assert_in_range(bytes_of(0, "compute"), logits, 2 * logits);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(llama2_as_logged),
        cmocka_unit_test(caches),
        cmocka_unit_test(sliding_windows),
        cmocka_unit_test(states_and_latent_caches),
        cmocka_unit_test(gemma3n_has_twenty_caches),
        cmocka_unit_test(a_pruned_layer_takes_nothing),
        cmocka_unit_test(an_encoder_has_no_cache),
        cmocka_unit_test(a_tied_head_is_loaded_again),
        cmocka_unit_test(experts_and_rules),
        cmocka_unit_test(a_rule_for_the_head_moves_only_the_head),
        cmocka_unit_test(compute_buffers),
        cmocka_unit_test(the_mask_has_two_bytes_for_each_cell_and_token),
        cmocka_unit_test(only_embeddings_need_every_output),
        cmocka_unit_test(cuda_widens_one_layer_of_a_quantised_cache),
        cmocka_unit_test(experts_on_the_host_pass_through_the_compute_buffer),
        cmocka_unit_test(dense_networks_on_the_host),
        cmocka_unit_test(prediction_has_its_own_layer_cache_and_states),
        cmocka_unit_test(an_indexer_caches_keys_of_its_own),
        cmocka_unit_test(compressed_caches),
        cmocka_unit_test(adapters_go_with_their_layers),
        cmocka_unit_test(companions),
        cmocka_unit_test(an_unknown_architecture_gets_the_general_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
