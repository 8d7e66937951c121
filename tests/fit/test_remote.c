/* Planning before downloading, against a stand-in for the hub on this host. */
#include "fit/plans.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "cli/fit_http.h"
#include "cli/fit_hub.h"
#include "fit/fit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIT BERTH " fit --gpu-free 12G --host-free 16G "

enum { TOKENS = 600000, TOKEN_BYTES = 16 };

static void put_part_keys(int number) {
    start_key("split.no", U16), put_value(number - 1, 2);
    start_key("split.count", U16), put_value(2, 2);
}

static int write_repository(void **state) {
    (void)state;
    run_shell("mkdir -p %s", scratch_path("hub/Q8_0"));
    put_model(llama3_8b);
    start_key("tokenizer.ggml.tokens", ARRAY), put_value(STRING, 4), put_value(TOKENS, 8);
    for (int i = 0; i < TOKENS; i++) {
        put_string("a_token_");
    }
    save_header("hub/a model-Q4_K_M.gguf");
    start_header();
    put_model_keys(llama3_70b);
    put_outer_tensors(llama3_70b);
    put_blocks(llama3_70b, 0, 40);
    put_part_keys(1);
    save_header("hub/Q8_0/model-Q8_0-00001-of-00002.gguf");
    start_header();
    put_blocks(llama3_70b, 40, 80);
    put_part_keys(2);
    save_header("hub/Q8_0/model-Q8_0-00002-of-00002.gguf");
    scratch_file("hub/model-IQ1_S.gguf", "version https://git-lfs");
    scratch_file("hub/README.md", "A model");
    return rename(write_projector(), scratch_path("hub/mmproj-F16.gguf"));
}

static shell_result with_hub(const char *fault, const char *command) {
    return run_shell("python3 " SOURCE_DIR "/tests/fit/with_hub.py %s %s \"$(cat %s)\"",
                     scratch_path("hub"), fault, scratch_file("command", command));
}

static const char *requests(void) {
    return run_shell("cat %s", scratch_path("hub/requests")).out;
}

static long bytes_sent(void) {
    return strtol(
        run_shell("awk '{sum += $4} END {print sum}' %s", scratch_path("hub/requests")).out, NULL,
        10);
}

static void only_the_header_is_read(void **state) {
    (void)state;
    fit(scratch_path("hub/a model-Q4_K_M.gguf"), "--gpu-free 12G");
    int64_t weights = bytes_of(0, "model");
    int context = argument("-c");
    take_plan(with_hub("none", FIT "--json -hf user/model:q4_k_m --no-mmproj"));
    assert_int_equal(bytes_of(0, "model"), weights);
    assert_int_equal(argument("-c"), context);
    assert_contains(arguments(), "-hf user/model:q4_k_m");
    assert_in_range(bytes_sent(), TOKENS * TOKEN_BYTES, TOKENS * TOKEN_BYTES + (2 << 20));

    take_plan(with_hub("none", FIT "--json -hf user/model:Q4_K_M"));
    assert_int_equal(mib(0, "model"), (weights >> 20) + 800);
}

static void split_files_and_urls(void **state) {
    (void)state;
    fit(write_model(llama3_70b), "--gpu-free none");
    int64_t weights = bytes_of(HOST, "model");
    take_plan(with_hub("none", FIT "--json -dev none --no-mmproj -hf user/model:Q8_0"));
    assert_int_equal(bytes_of(HOST, "model"), weights);
    assert_in_range(bytes_sent(), 1, 1 << 20);
    take_plan(with_hub(
        "none", FIT "--json -dev none $STORE/Q8_0/model-Q8_0-00001-of-00002.gguf?download=true"));
    assert_int_equal(bytes_of(HOST, "model"), weights);
}

static void a_remote_model_is_checked_and_completed(void **state) {
    (void)state;
    shell_result result = with_hub("none", FIT "-- " FAKE_SERVER " -hf user/model -c 512");
    assert_contains(result.err, "The figures are from " FAKE_SERVER);
    assert_contains(result.out, " -hf user/model -c 512 -ngl 33 -dev CUDA0 ");
    result = with_hub("none", FIT "--no-check $STORE/a%20model-Q4_K_M.gguf -- llama-server");
    assert_contains(result.out, "llama-server -mu http://127.0.0.1:");
}

static void a_repository_is_listed(void **state) {
    (void)state;
    shell_result result = with_hub("none", FIT "-hf user/model");
    assert_int_equal(result.status, 0);
    assert_contains(result.out, "(estimate)\nIQ1_S ");
    assert_contains(result.out, "Git LFS pointer");
    assert_contains(result.out, "\nQ4_K_M              4.3 ");
    assert_contains(result.out, "\nQ8_0               37.2  does not fit");
    assert_null(strstr(result.out, "F16"));

    json_t *list = parse_json(with_hub("none", FIT "--json -hf user/model").out);
    const json_t *second = json_array_get(json_object_get(list, "quantisations"), 1);
    assert_string_equal(json_string_value(json_object_get(second, "file")), "a model-Q4_K_M.gguf");
    assert_true(json_is_true(json_object_get(json_object_get(second, "plan"), "fits")));
    json_decref(list);
    assert_int_equal(with_hub("none", FIT "-hf user/model -ngl 99 -c 131072").status, 1);
}

static void a_token_goes_to_the_hub_alone(void **state) {
    (void)state;
    shell_result result = with_hub("gated", FIT "-hf user/model:Q4_K_M");
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "set HF_TOKEN");
    assert_int_equal(with_hub("gated", "HF_TOKEN=secret " FIT "-hf user/model:Q4_K_M").status, 0);
    const char *log = requests();
    assert_contains(log, "hub secret /user/model/resolve/");
    assert_contains(log, "store - /");
    assert_null(strstr(log, "store secret"));
    assert_int_equal(with_hub("none", "HF_TOKEN=secret " FIT "$STORE/a%20model-Q4_K_M.gguf").status,
                     0);
    assert_null(strstr(requests(), "secret"));
}

static void a_proxy_is_used(void **state) {
    (void)state;
    assert_int_equal(
        with_hub("none", "http_proxy=$HF_ENDPOINT " FIT "$STORE/a%20model-Q4_K_M.gguf").status, 0);
    assert_contains(requests(), "hub - http://127.0.0.1:");
    assert_null(strstr(requests(), "store"));
}

static void a_bad_server_gives_a_clear_error(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"no-ranges", "ignores ranges"},
        {"shifted", "ignores ranges"},
        {"stall", "has stalled"},
        {"busy", "HTTP 503"},
        {"circle", "redirects without end"},
        {"local", "not on the web"},
        {"html", "not a list of files"},
    };
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        shell_result result = with_hub(cases[i][0], FIT "-hf user/model:Q4_K_M");
        assert_contains(result.err, cases[i][1]);
        assert_int_equal(result.status, 1);
        assert_string_equal(result.out, "");
        assert_in_range(bytes_sent(), 0, 16 << 20); /* what the sockets' buffers take */
    }
}

static void input_past_a_limit_is_refused(void **state) {
    (void)state;
    assert_contains(with_hub("long-page", FIT "-hf user/model").err, "limit of 8 MiB");
    assert_contains(with_hub("endless-list", FIT "-hf user/model").err, "limit of 32 pages");
    put_model(llama3_8b);
    start_key("general.description", STRING), put_value(40 << 20, 8);
    const char *path = save_header("hub/long.header");
    assert_contains(with_hub("none", FIT "$STORE/long.header").err, "limit of 32 MiB");
    assert_in_range(bytes_sent(), 1, 1 << 20);
    remove(path);
}

static void a_bad_name_is_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {FIT "-hf user/other:Q4_0", "HTTP 404"},
        {FIT "-hf user/model:Q3_K", "has no quantisation Q3_K"},
        {FIT "-hf user/model -hff x.gguf", "has no file x.gguf"},
        {FIT "-hf ../../x", "-hf needs"},
        {FIT "-hf model", "-hf needs"},
        {FIT "$STORE/README.md", "not a GGUF file"},
        {"HF_ENDPOINT=x " FIT "-hf user/model", "HF_ENDPOINT needs"},
        {FIT "-hf user/model --offline", "not in llama.cpp's cache"},
    };
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        shell_result result = with_hub("none", cases[i][0]);
        assert_contains(result.err, cases[i][1]);
        assert_int_equal(result.status, 2);
    }
}

static void the_cache_serves_when_the_hub_does_not(void **state) {
    (void)state;
    run_shell("mkdir -p %s/refs %s/snapshots/0abc", scratch_path("cache/models--user--model"),
              scratch_path("cache/models--user--model"));
    scratch_file("cache/models--user--model/refs/main", "0abc");
    rename(write_model(llama2_7b),
           scratch_path("cache/models--user--model/snapshots/0abc/m-Q4_0.gguf"));
    char command[1024];
    snprintf(command, sizeof command, "LLAMA_CACHE=%s " FIT "--json -hf user/model:Q4_0",
             scratch_path("cache"));
    assert_contains(take_plan(with_hub("html", command)).err, "planning from llama.cpp's cache");
    assert_int_equal(mib(0, "model"), 3577);
}

static berth_status plan_from_hub(void) {
    static hub_repository repository;
    berth_error error;
    berth_status status = hub_open("user/model", false, &repository, &error);
    if (!status) {
        char url[PATH_MAX];
        hub_locate(&repository, hub_find_model(&repository, NULL, "Q8_0"), url);
        const berth_fit_options options = {.size = sizeof options,
                                           .gpu_free_bytes = (int64_t[]){80 * BRT_GIB},
                                           .gpu_count = 1,
                                           .host_free_bytes = 64 * BRT_GIB};
        berth_fit_plan *plan;
        status = brt_fit(url, &options, (brt_fit_services){.open_url = http_open}, &plan, &error);
        berth_fit_plan_free(plan);
    }
    brt_list_free(&repository.files);
    return status;
}

/* It needs the hub, so the next test runs it in a child. */
static void fail_each_allocation(void **state) {
    (void)state;
    berth_status status = BERTH_OUT_OF_MEMORY;
    for (int64_t k = 1; status; k++) {
        fail_allocation(k);
        status = plan_from_hub();
        assert_int_equal(tally_allocations().live_blocks, 0);
        assert_int_equal(status, tally_allocations().calls < k ? BERTH_OK : BERTH_OUT_OF_MEMORY);
    }
    http_finish();
}

static void every_allocation_may_fail(void **state) {
    (void)state;
    const shell_result result = with_hub("none", "'" BUILD_DIR "/tests/test-fit-remote' child");
    assert_contains(result.err, "[  PASSED  ] 1 test");
    assert_int_equal(result.status, 0);
}

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 1) {
        const struct CMUnitTest child[] = {cmocka_unit_test(fail_each_allocation)};
        return cmocka_run_group_tests(child, NULL, NULL);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_header_is_read),
        cmocka_unit_test(split_files_and_urls),
        cmocka_unit_test(a_remote_model_is_checked_and_completed),
        cmocka_unit_test(a_repository_is_listed),
        cmocka_unit_test(a_token_goes_to_the_hub_alone),
        cmocka_unit_test(a_proxy_is_used),
        cmocka_unit_test(a_bad_server_gives_a_clear_error),
        cmocka_unit_test(input_past_a_limit_is_refused),
        cmocka_unit_test(a_bad_name_is_refused),
        cmocka_unit_test(the_cache_serves_when_the_hub_does_not),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, write_repository, NULL);
}
