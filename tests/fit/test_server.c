/* Checking a plan with llama-server, and completing and starting its command. The server is a
 * stand-in. */
#include "fit/plans.h"

#include "base/memory.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECKED "--server " FAKE_SERVER " "
#define FIT BERTH " fit --host-free 1T "

static const char *model, *log_path;

static int write_models(void **state) {
    (void)state;
    put_model(llama3_8b);
    start_key("tokenizer.ggml.tokens", ARRAY), put_value(STRING, 4), put_value(1, 8),
        put_string("a");
    model = save_header("dense.gguf");
    log_path = scratch_path("starts");
    return setenv("FAKE_LOG", log_path, 1);
}

static int reset(void **state) {
    (void)state;
    remove(log_path);
    return unsetenv("FAKE_FAULT") || unsetenv("FAKE_COMPUTE") || unsetenv("FAKE_GPU");
}

/* A line for each time that the server was started. */
static const char *starts(void) {
    return run_shell("cat %s", log_path).out;
}

static int count_starts(void) {
    int count = 0;
    for (const char *line = starts(); (line = strstr(line, "\"pid\": ")); line++, count++) {
        assert_int_equal(kill((pid_t)strtol(line + strlen("\"pid\": "), NULL, 10), 0), -1);
    }
    return count;
}

static int servers_figure(int layers, int context, int compute) {
    return 100 * layers + context * layers / 128 + compute;
}

static void the_plan_follows_the_servers_figures(void **state) {
    (void)state;
    shell_result result = fit(model, CHECKED "--gpu-free 12G");
    assert_contains(result.err, "The figures are from " FAKE_SERVER);
    assert_string_equal(plan_text("source"), "llama-server");
    assert_contains(arguments(), "-ngl 33 -dev CUDA0 ");
    int used = servers_figure(33, argument("-c"), 700);
    assert_in_range(12288 - used, MARGIN, MARGIN + 100);
    assert_in_range(used_mib(0), used, used + 3);
    assert_in_range(count_starts(), 2, 4);
}

static void layers_leave_when_the_server_needs_more(void **state) {
    (void)state;
    setenv("FAKE_COMPUTE", "5000", 1);
    fit(model, CHECKED "--gpu-free 8G -c 4096 -ub 512");
    assert_in_range(8192 - servers_figure(argument("-ngl"), 4096, 5000), MARGIN, MARGIN + 2 * 132);
    assert_int_equal(fit(model, CHECKED "--gpu-free 8G -ngl 99").status, 1);
    assert_string_equal(plan_text("source"), "llama-server");
}

static void the_server_may_find_room_that_berth_did_not(void **state) {
    (void)state;
    const char *large = write_model(llama3_70b);
    assert_int_equal(fit(large, "--gpu-free 24G -ngl 99").status, 1);
    assert_int_equal(fit(large, CHECKED "--gpu-free 24G -ngl 99").status, 0);
    assert_in_range(24576 - servers_figure(81, argument("-c"), 700), MARGIN, MARGIN + 200);
}

static void an_unknown_architecture_gets_a_whole_plan(void **state) {
    (void)state;
    shape novel = llama3_8b;
    novel.architecture = "novel";
    start_header();
    put_model_keys(novel);
    put_outer_tensors(novel);
    for (int i = 0; i < novel.layers; i++) {
        char name[64];
        snprintf(name, sizeof name, "blk.%d.novelty.weight", i);
        TENSOR(name, TENSOR_F16, 4096, 12800);
    }
    assert_null(strstr(fit(save_header("novel.gguf"), CHECKED "--gpu-free 12G").err, "warning"));
    assert_true(json_is_false(plan_field("open")));
    assert_in_range(12288 - servers_figure(33, argument("-c"), 700), MARGIN, MARGIN + 100);
}

static void companions_are_checked_too(void **state) {
    (void)state;
    const char *draft = write_model(tiny);
    fit(model, CHECKED "--gpu-free 24G -c 1024 -md %s -mm %s", draft, write_projector());
    int used = servers_figure(33, 1024, 700) + 150 + 1500;
    assert_in_range(used_mib(0), used, used + 6);
    setenv("FAKE_FAULT", "no-draft", 1);
    fit(model, CHECKED "--gpu-free 24G -c 1024 -md %s", draft);
    assert_in_range(mib(0, "compute"), 2 * 700, 2 * 700 + 1);
}

static void a_server_that_skips_the_predictor_opens_the_model_twice(void **state) {
    (void)state;
    put_model(llama3_8b);
    put_integer("llama.nextn_predict_layers", 1);
    TENSOR("blk.31.nextn.eh_proj.weight", TENSOR_F16, 8192, 4096);
    fit(save_header("mtp.gguf"), CHECKED "--gpu-free 24G -c 1024 --spec-type draft-mtp");
    int used = 2 * servers_figure(33, 1024, 700) - 100 * 33;
    assert_in_range(used_mib(0), used, used + 3);
}

static void a_server_that_fails_leaves_the_headers_plan(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"old", "said: error: invalid argument: -fit"},
        {"crash", "it gave no figures"},
        {"hang", "no answer in 3 s"},
        {"flood", "no answer in 3 s"},
        {"garbled", "cannot read its table"},
    };
    fit(model, "--gpu-free 12G");
    int context = argument("-c");
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        setenv("FAKE_FAULT", cases[i][0], 1);
        bool waits = strstr(cases[i][1], "no answer");
        shell_result result =
            fit(model, CHECKED "--gpu-free 12G %s", waits ? "--check-timeout 3" : "");
        assert_int_equal(result.status, 0);
        assert_contains(result.err, cases[i][1]);
        assert_string_equal(plan_text("source"), "header");
        assert_int_equal(argument("-c"), context);
    }
    assert_in_range(count_starts(), 3, BRT_LENGTH(cases));
    expect_refusal(model, "--server no-such-program", "--server needs a program");
}

static void given_gpus_take_the_servers_names(void **state) {
    (void)state;
    setenv("FAKE_GPU", "ROCm", 1);
    fit(model, CHECKED "--gpu-free 12G");
    assert_contains(arguments(), "-dev ROCm0 ");
    assert_contains(fit(model, CHECKED "--gpu-free 12G --api cuda").err, "invalid device: CUDA0");
}

static void the_path_is_searched_for_this_machine_alone(void **state) {
    (void)state;
    const char *format = "PATH=" SOURCE_DIR "/tests/fit:$PATH " FIT "%s --json -c 1024 %s";
    take_plan(run_shell(format, model, "--gpu-free 12G"));
    take_plan(run_shell(format, model, "--no-check"));
    assert_int_equal(count_starts(), 0);
    take_plan(run_shell(format, model, "-dev none"));
    assert_string_equal(plan_text("source"), "llama-server");
}

static void the_check_has_no_side_effects(void **state) {
    (void)state;
    run_shell("LLAMA_ARG_LOG_FILE=a LLAMA_ARG_MMPROJ_AUTO=0 LLAMA_ARG_NOVEL=1 " FIT
              "--gpu-free 24G -- " FAKE_SERVER
              " -m %s --log-file b --port 8080 --api-key secret --novel-flag 3",
              model);
    const char *log = starts();
    assert_contains(log, "\"--novel-flag\", \"3\"");
    assert_contains(log, "LLAMA_ARG_NOVEL");
    static const char *const withheld[] = {"LOG_FILE", "--log-file", "8080", "secret",
                                           "dense.gguf"};
    for (size_t i = 0; i < BRT_LENGTH(withheld); i++) {
        assert_null(strstr(log, withheld[i]));
    }
}

static void expect_line(const char *before, const char *words, const char *expected) {
    shell_result result = run_shell("cd %s && %s " FIT "--no-check --gpu-free 24G %s",
                                    scratch_path(""), before, words);
    assert_string_equal(result.out, expected);
    assert_int_equal(result.status, 0);
}

static void a_command_is_completed(void **state) {
    (void)state;
    expect_line(
        "", "-- llama-server -m dense.gguf --port 8080 --ctx_size 8192 --novel -r -c",
        "llama-server -m dense.gguf --port 8080 --ctx_size 8192 --novel -r -c -ngl 33 -np 1\n");
    expect_line("", "-- llama-server -m dense.gguf -ngl auto -c 0 -np -1 -ot '^x$=CPU'",
                "llama-server -m dense.gguf -np -1 -ot '^x$=CPU' -c 131072 -ngl 33 -fa on -kvu\n");
    expect_line("", "dense.gguf -c 512 -- taskset -c 0 bin/llama-server --alias \"it's; *\" ''",
                "taskset -c 0 bin/llama-server --alias 'it'\\''s; *' '' -c 512 -m dense.gguf -ngl "
                "33 -np 1\n");
}

static void variables_count_and_flags_override_them(void **state) {
    (void)state;
    expect_line("LLAMA_ARG_MODEL=dense.gguf LLAMA_ARG_CTX_SIZE=512 LLAMA_ARG_N_PARALLEL=2",
                "-- llama-server -np 3", "llama-server -np 3 -c 512 -ngl 33\n");
    expect_line("LLAMA_ARG_KV_OFFLOAD=false LLAMA_ARG_SWA_FULL=0", "dense.gguf -c 512",
                "-c 512 -ngl 33 -fa on -nkvo -np 1\n");
    expect_line("LLAMA_ARG_NO_KV_OFFLOAD=1", "dense.gguf -c 512 -kvo",
                "-c 512 -ngl 33 -np 1 -kvo\n");
    assert_contains(run_shell("LLAMA_ARG_BATCH=x " FIT "%s", model).err, "LLAMA_ARG_BATCH needs");
}

static void bare_arguments_keep_harmless_flags(void **state) {
    (void)state;
    expect_line("", "--jinja -m dense.gguf -c 512 -sm layer --temp 0.7 -t 8 --no-mmap",
                "-c 512 -ngl 33 -sm layer -np 1 --jinja -m dense.gguf --temp 0.7 -t 8 --no-mmap\n");
    expect_refusal(model, "--alias 'two words'", "a shell would alter the value of --alias");
    expect_refusal(model, "-m other.gguf", "there is one model");
}

static void run_starts_the_command_or_nothing(void **state) {
    (void)state;
    shell_result result =
        run_shell(FIT "--gpu-free 24G --run -- " FAKE_SERVER " -a 'a b' -c 512 -m %s", model);
    assert_int_equal(result.status, 7);
    assert_contains(result.out, "serving|-a|a b|-c|512|-m|");
    assert_contains(result.out, "dense.gguf|-ngl|33|-dev|CUDA0|-np|1\n");

    result = run_shell(FIT "--gpu-free 2G --run -- " FAKE_SERVER " -ngl 99 -m %s", model);
    assert_int_equal(result.status, 1);
    assert_string_equal(result.out, "");
    result = run_shell(FIT "--gpu-free 24G --run -- no-such-llama-server -m %s", model);
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "cannot start no-such-llama-server");
}

static void another_program_is_not_run_unasked(void **state) {
    (void)state;
    const char *made = scratch_path("made");
    take_plan(run_shell(FIT "--gpu-free 24G --json -- sh -ec 'touch %s' -m %s", made, model));
    assert_int_equal(run_shell("test -e %s", made).status, 1);
    assert_string_equal(json_string_value(json_array_get(plan_field("command"), 0)), "sh");

    static const char *const scripts[] = {"restart-server", "llama.sh", "llama-server.sh"};
    for (size_t i = 0; i < BRT_LENGTH(scripts); i++) {
        const char *script = scratch_file(scripts[i], "#!/bin/sh\ntouch \"$MADE\"\n");
        take_plan(run_shell("chmod +x %s && MADE=%s " FIT "--gpu-free 24G --json -- %s -m %s",
                            script, made, script, model));
        assert_int_equal(run_shell("test -e %s", made).status, 1);
    }
}

#define SERVER_TEST(test) cmocka_unit_test_setup(test, reset)

int main(void) {
    const struct CMUnitTest tests[] = {
        SERVER_TEST(the_plan_follows_the_servers_figures),
        SERVER_TEST(layers_leave_when_the_server_needs_more),
        SERVER_TEST(the_server_may_find_room_that_berth_did_not),
        SERVER_TEST(an_unknown_architecture_gets_a_whole_plan),
        SERVER_TEST(companions_are_checked_too),
        SERVER_TEST(a_server_that_skips_the_predictor_opens_the_model_twice),
        SERVER_TEST(a_server_that_fails_leaves_the_headers_plan),
        SERVER_TEST(given_gpus_take_the_servers_names),
        SERVER_TEST(the_path_is_searched_for_this_machine_alone),
        SERVER_TEST(the_check_has_no_side_effects),
        SERVER_TEST(a_command_is_completed),
        SERVER_TEST(variables_count_and_flags_override_them),
        SERVER_TEST(bare_arguments_keep_harmless_flags),
        SERVER_TEST(run_starts_the_command_or_nothing),
        SERVER_TEST(another_program_is_not_run_unasked),
    };
    return cmocka_run_group_tests(tests, write_models, NULL);
}
