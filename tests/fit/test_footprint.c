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
    assert_int_equal(mib(HOST, "compute"), 320);
    fit(model, TWO_GPUS "-c 32768 -ts 1,1");
    assert_int_equal(mib(0, "context"), 17 * 512);
    assert_int_equal(mib(0, "compute"), 408);
    assert_int_equal(mib(1, "compute"), 280);
    assert_int_equal(mib(HOST, "compute"), 272);
    fit(model, TWO_GPUS "-c 32768 -ts 1,1 -ot nothing=CPU"); /* any rule stops the pipeline */
    assert_int_equal(mib(HOST, "compute"), 80);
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
    assert_in_range(used_mib(0), 3577 + 2048 + 92, 3577 + 2048 + 92 + 2);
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
        cmocka_unit_test(companions),
        cmocka_unit_test(an_unknown_architecture_gets_the_general_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
