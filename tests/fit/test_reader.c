/* GGUF files as they come: whole, split, half downloaded, in Ollama's store, and damaged. */
#include "fit/plans.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "fit/model/gguf.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIGEST_A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define DIGEST_B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"

static brt_gguf read_file(const char *path) {
    brt_gguf file = {0};
    berth_error error;
    assert_ok(brt_gguf_read(path, NULL, &file, &error), &error);
    return file;
}

static shell_result expect_llama2_7b(const char *path) {
    shell_result result = fit(path, "--gpu-free 24G");
    assert_int_equal(mib(0, "model"), 3577);
    assert_int_equal(mib(0, "context"), 2048);
    return result;
}

static void expect_header_refused(const char *cause) {
    expect_refusal(save_header("bad.gguf"), "", cause);
}

static void every_type_of_value(void **state) {
    (void)state;
    static const struct {
        const char *name;
        int type, bytes;
        int64_t value;
    } integers[] = {{"u8", U8, 1, 200},
                    {"i8", I8, 1, -100},
                    {"u16", U16, 2, 60000},
                    {"i16", I16, 2, -30000},
                    {"u32", U32, 4, 4000000000},
                    {"i32", I32, 4, -2000000000},
                    {"bool", BOOLEAN, 1, 1},
                    {"u64", U64, 8, INT64_C(1) << 40},
                    {"i64", I64, 8, -(INT64_C(1) << 40)}};
    start_header();
    start_key("nested", ARRAY);
    put_value(ARRAY, 4), put_value(1, 8);
    put_value(STRING, 4), put_value(2, 8), put_string("one"), put_string("");
    start_key("list", ARRAY);
    put_value(I16, 4), put_value(2, 8), put_value(7, 2), put_value(-8, 2);
    start_key("f32", F32);
    put_value(0x3fc00000, 4);
    start_key("f64", F64);
    put_value(0xc004000000000000, 8);
    put_text("text", "plain");
    for (size_t i = 0; i < BRT_LENGTH(integers); i++) {
        start_key(integers[i].name, integers[i].type);
        put_value(integers[i].value, integers[i].bytes);
    }
    brt_gguf file = read_file(save_header("values.gguf"));
    for (size_t i = 0; i < BRT_LENGTH(integers); i++) {
        assert_int_equal(brt_gguf_integer(&file, integers[i].name, 0), integers[i].value);
    }
    assert_int_equal(brt_gguf_key(&file, "list")->items[1], -8);
    assert_true(brt_gguf_key(&file, "f32")->real == 1.5);
    assert_true(brt_gguf_key(&file, "f64")->real == -2.5);
    assert_string_equal(brt_gguf_key(&file, "text")->text, "plain");
    brt_gguf_free(&file);
}

/* The bytes of 256 elements, by ggml's own ggml_row_size. A type that it has withdrawn has none. */
static void every_type_of_tensor(void **state) {
    (void)state;
    static const int row_bytes[] = {1024, 512, 144, 160, 0,    0,    176,  192, 272, 288, 84,
                                    110,  144, 176, 210, 292,  66,   74,   98,  50,  144, 110,
                                    82,   136, 256, 512, 1024, 2048, 2048, 56,  512, 0,   0,
                                    0,    54,  66,  0,   0,    0,    136,  144, 36,  72,  0};
    for (int type = 0; type < (int)BRT_LENGTH(row_bytes); type++) {
        start_header();
        TENSOR("t", type, 256, 3);
        if (!row_bytes[type]) {
            expect_header_refused("is withdrawn, or newer than Berth");
            continue;
        }
        brt_gguf file = read_file(save_header("type.gguf"));
        assert_int_equal(file.tensors[0].bytes, 3 * row_bytes[type]);
        brt_gguf_free(&file);
    }
}

static void versions(void **state) {
    (void)state;
    const char *path = write_model(llama2_7b);
    assert_null(strstr(expect_llama2_7b(path).err, "warning"));
    patch_file(path, AT_VERSION, 2, 4);
    expect_llama2_7b(path);
    patch_file(path, AT_VERSION, 1, 4);
    expect_refusal(path, "", "version 1 is not supported");
    patch_file(path, AT_VERSION, 4, 4);
    expect_refusal(path, "", "version 4 is not supported");
    patch_file(path, AT_VERSION, 3 << 24, 4);
    expect_refusal(path, "", "big-endian");
}

static void a_header_alone_is_enough(void **state) {
    (void)state;
    const char *path = write_model(llama2_7b);
    assert_int_equal(truncate(path, header_bytes()), 0);
    assert_contains(expect_llama2_7b(path).err, "still lacks 3648 MiB of weights");
}

static void every_shorter_file_is_refused(void **state) {
    (void)state;
    const char *path = write_model(tiny);
    for (int64_t length = header_bytes() - 1; length >= 4; length--) {
        assert_int_equal(truncate(path, length), 0);
        brt_gguf file = {0};
        berth_error error;
        assert_int_equal(brt_gguf_read(path, NULL, &file, &error), BERTH_BAD_FILE);
        assert_contains(error.message, "is not all downloaded");
        brt_gguf_free(&file);
    }
}

static const char *write_part(int number, int first, int end) {
    start_header();
    if (number == 1) {
        put_model_keys(llama2_7b);
        put_outer_tensors(llama2_7b);
    }
    put_blocks(llama2_7b, first, end);
    start_key("split.no", U16), put_value(number - 1, 2);
    start_key("split.count", U16), put_value(3, 2);
    start_key("split.tensors.count", I32), put_value(3 + 9 * 32, 4);
    char name[64];
    snprintf(name, sizeof name, "split-%05d-of-00003.gguf", number);
    return save_header(name);
}

static void split_models(void **state) {
    (void)state;
    const char *first = write_part(1, 0, 10);
    const char *second = write_part(2, 10, 20);
    expect_refusal(first, "", "split-00003-of-00003.gguf: No such file");
    write_part(3, 20, 31);
    expect_refusal(first, "", "not parts of one model");
    write_part(3, 19, 31);
    expect_refusal(first, "", "occurs twice");
    write_part(3, 20, 32);
    expect_llama2_7b(first);
    expect_refusal(second, "", "name the one that ends in -00001-of-00003.gguf");
    assert_int_equal(rename(first, scratch_path("renamed.gguf")), 0);
    expect_refusal(scratch_path("renamed.gguf"), "", "its name must end in -00001-of-00003.gguf");
}

static void put_manifest(const char *store, const char *name, const char *digest) {
    shell_result made = run_shell(
        "f='%s/manifests/%s'; mkdir -p \"${f%%/*}\" && echo '{\"layers\": ["
        "{\"mediaType\": \"application/vnd.ollama.image.projector\", \"digest\": \"sha256:" DIGEST_B
        "\"}, {\"mediaType\": \"application/vnd.ollama.image.model\", \"digest\": \"sha256:%s\"}]}'"
        " >\"$f\"",
        store, name, digest);
    assert_int_equal(made.status, 0);
}

static void ollama_names(void **state) {
    (void)state;
    const char *store = scratch_path("home/.ollama/models");
    const char *model = write_model(llama2_7b);
    assert_int_equal(run_shell("mkdir -p %s/blobs && cd %s/blobs && mv %s sha256-" DIGEST_A
                               " && mv %s sha256-" DIGEST_B,
                               store, store, model, write_projector())
                         .status,
                     0);
    put_manifest(store, "registry.ollama.ai/library/llama2/latest", DIGEST_A);
    put_manifest(store, "registry.ollama.ai/someone/llama2/7b", DIGEST_A);
    put_manifest(store, "hub.example/someone/llama2/Q4_0", DIGEST_A);
    put_manifest(store, "registry.ollama.ai/library/astray/latest", "../../elsewhere");
    setenv("HOME", scratch_path("home"), 1);
    unsetenv("OLLAMA_MODELS");
    expect_llama2_7b("llama2");

    setenv("HOME", scratch_path("nobody"), 1);
    setenv("OLLAMA_MODELS", store, 1);
    expect_llama2_7b("llama2:latest");
    expect_llama2_7b("someone/llama2:7b");
    expect_llama2_7b("hub.example/someone/llama2:Q4_0");
    fit("llama2", "--gpu-free 24G --mmproj llama2");
    assert_int_equal(mib(0, "model"), 3577 + 800);
    expect_refusal("llama2:13b", "", "Ollama's store has no model of that name");
    expect_refusal("astray", "", "lists no local model file");

    const char *manifest = "home/.ollama/models/manifests/registry.ollama.ai/library/astray/latest";
    const char *path = scratch_file(manifest, "{");
    expect_refusal("astray", "", "not valid JSON at line 1");
    assert_int_equal(truncate(path, 2 * BRT_MIB), 0);
    expect_refusal("astray", "", "limit of 1 MiB");
}

static void other_kinds_of_file(void **state) {
    (void)state;
    static const char *const kinds[][2] = {
        {"", "is empty"},
        {"GG", "does not start with GGUF"},
        {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
        {"<!DOCTYPE html>", "a web page"},
        {"\x1f\x8b\x08", "gzip"},
        {"PK\3\4", "zip archive"},
        {"tjgg\3", "older GGJT format"},
    };
    for (size_t i = 0; i < BRT_LENGTH(kinds); i++) {
        expect_refusal(scratch_file("other.gguf", kinds[i][0]), "", kinds[i][1]);
    }
    expect_refusal(scratch_path(""), "", "a folder");
    expect_refusal(scratch_path("absent.gguf"), "", "No such file");
    assert_int_equal(mkfifo(scratch_path("pipe"), 0600), 0);
    expect_refusal(scratch_path("pipe"), "", "not a regular file");
    expect_refusal(write_projector(), "", "give it as --mmproj");
    const char *model = write_model(tiny);
    char flags[256];
    snprintf(flags, sizeof flags, "--mmproj %s", model);
    expect_refusal(model, flags, "is not a projector");
    put_text("general.type", "adapter");
    expect_header_refused("is an adapter");
}

/* Each claim is made in a short file, and in one so long that only the limits can refuse it. */
static void false_counts_allocate_nothing(void **state) {
    (void)state;
    static const int places[] = {AT_TENSOR_COUNT, AT_KEY_COUNT, AT_FIRST_KEY};
    static const uint64_t claims[] = {1 << 29, UINT64_C(1) << 61, UINT64_MAX};
    for (size_t i = 0; i < 2 * BRT_LENGTH(places) * BRT_LENGTH(claims); i++) {
        bool is_long = i % 2;
        const char *path = write_model(tiny);
        assert_int_equal(truncate(path, is_long ? 64 * BRT_GIB : header_bytes()), 0);
        patch_file(path, places[i / 2 % 3], claims[i / 6], 8);
        fail_allocation(0);
        brt_gguf file = {0};
        berth_error error;
        assert_int_equal(brt_gguf_read(path, NULL, &file, &error), BERTH_BAD_FILE);
        assert_contains(error.message, is_long && i < 6 ? "past the limit" : "too soon for");
        assert_int_equal(tally_allocations().calls, places[i / 2 % 3] == AT_FIRST_KEY);
        brt_gguf_free(&file);
        berth_set_allocator(NULL);
    }
}

static void bad_keys(void **state) {
    (void)state;
    start_header();
    start_key("odd", 13), put_value(0, 8);
    expect_header_refused("key odd: 13 is not a type of value");

    start_header();
    start_key("long", ARRAY), put_value(STRING, 4), put_value(UINT64_C(1) << 61, 8);
    expect_header_refused("too soon for 2305843009213693952 array items");

    start_header();
    start_key("deep", ARRAY);
    for (int depth = 0; depth < 20; depth++) {
        put_value(ARRAY, 4), put_value(1, 8);
    }
    expect_header_refused("nested past the limit of 8");

    put_model(tiny);
    put_integer("general.alignment", 24);
    expect_header_refused("general.alignment is 24");

    shape model = tiny;
    model.layers = BRT_MOST_LAYERS + 1;
    start_header(), put_model_keys(model), put_outer_tensors(model);
    expect_header_refused("outside the limit of 1 to 512");

    model = tiny;
    model.kv_heads = 9;
    expect_refusal(write_model(model), "", "head_count_kv is 9, outside the limit of 0 to 8");
}

static void bad_tensors(void **state) {
    (void)state;
    static const struct {
        const char *name;
        int64_t shape[6];
        const char *cause;
    } cases[] = {
        {"t", {32, 1, 1, 1, 1}, "5 dimensions"},
        {"t", {33}, "not whole blocks of q4_0"},
        {"t", {-32}, "past the limit of 2147483647"},
        {"t", {1 << 30, 1 << 30, 1 << 30, 1 << 30}, "past the limit of 16 TiB"},
        {DIGEST_A, {32}, "its name has 64 bytes"},
        {"blk.2.attn_q.weight", {32}, "but only 2 blocks"},
        {"blk.1.attn_q.weight", {32}, "occurs twice"},
    };
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        put_model(tiny);
        put_tensor(cases[i].name, TENSOR_Q4_0, cases[i].shape);
        expect_header_refused(cases[i].cause);
    }
}

static void what_is_missing_is_named(void **state) {
    (void)state;
    static const char *const names[] = {"general.architecture",       "llama.block_count",
                                        "llama.embedding_length",     "llama.context_length",
                                        "token_embd.weight",          "blk.1.ffn_down.weight",
                                        "llama.attention.head_count", "blk.0.attn_q.weight"};
    for (size_t i = 0; i < BRT_LENGTH(names); i++) {
        char cause[128];
        snprintf(cause, sizeof cause, "%s is missing", names[i]);
        omit(names[i]);
        expect_refusal(write_model(tiny), "", cause);
    }
}

static void names_cannot_reach_the_terminal(void **state) {
    (void)state;
    shape model = tiny;
    model.architecture = "\033[2J\n\xff";
    assert_contains(fit(write_model(model), "--gpu-free 8G").err, "architecture ?[2J?? is unknown");
    put_model(tiny);
    TENSOR("\033]0;title\a", TENSOR_Q4_0, 33);
    expect_header_refused("tensor ?]0;title?: ");
}

static void files_of_other_programs(void **state) {
    (void)state;
    static const struct {
        const char *path;
        int keys, tensors;
        const char *cause;
    } files[] = {
        {"data/gguf/real/ggml-vocab-llama-spm.gguf", 22, 0, "22 keys and no tensors"},
        {"data/gguf/real/ggml-vocab-phi-3.gguf", 26, 0, "26 keys and no tensors"},
        {"data/gguf/real/ggml-vocab-bert-bge.gguf", 20, 0, "20 keys and no tensors"},
        {"data/gguf/real/dummy.gguf", 15, 10, "general.architecture is missing"},
    };
    for (size_t i = 0; i < BRT_LENGTH(files); i++) {
        const char *path = corpus_path(files[i].path);
        brt_gguf file = read_file(path);
        assert_int_equal(file.key_count, files[i].keys);
        assert_int_equal(file.tensor_count, files[i].tensors);
        brt_gguf_free(&file);
        expect_refusal(path, "", files[i].cause);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_of_value),
        cmocka_unit_test(every_type_of_tensor),
        cmocka_unit_test(versions),
        cmocka_unit_test(a_header_alone_is_enough),
        cmocka_unit_test(every_shorter_file_is_refused),
        cmocka_unit_test(split_models),
        cmocka_unit_test(ollama_names),
        cmocka_unit_test(other_kinds_of_file),
        cmocka_unit_test(false_counts_allocate_nothing),
        cmocka_unit_test(bad_keys),
        cmocka_unit_test(bad_tensors),
        cmocka_unit_test(what_is_missing_is_named),
        cmocka_unit_test(names_cannot_reach_the_terminal),
        cmocka_unit_test(files_of_other_programs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
