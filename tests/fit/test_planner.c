/* What `berth fit` chooses within given budgets, and what it prints. */
#include "fit/plans.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,=:+- "

static const char *dense, *large, *sparse;

static int write_models(void **state) {
    (void)state;
    dense = write_model(llama3_8b);
    large = write_model(llama3_70b);
    sparse = write_model(mixtral);
    return 0;
}

static bool fits(void) {
    return json_is_true(plan_field("fits"));
}

static void ample_memory_changes_nothing(void **state) {
    (void)state;
    shell_result result = run_shell(BERTH " fit %s --gpu-free 24G --host-free 16G", dense);
    assert_int_equal(result.status, 0);
    assert_string_equal(result.out, "-c 131072 -ngl 33 -np 1\n");
    assert_contains(result.err,
                    "total      free     model   context   compute     saved left over\nCUDA0 ");
    assert_contains(result.err, "\nHost ");
    assert_contains(result.err, "Bound by the model's trained context.");
}

static void the_context_gives_way_first(void **state) {
    (void)state;
    fit(dense, "--gpu-free 8G");
    assert_int_equal(argument("-ngl"), 33);
    assert_string_equal(plan_text("limited_by"), "CUDA0's given budget");
    int context = argument("-c");
    assert_in_range(context, 4096, 131071);
    fit(dense, "--gpu-free 8G --project -c %d", context + 256);
    assert_false(fits());
}

static void then_the_layers(void **state) {
    (void)state;
    fit(large, "--gpu-free 24G");
    assert_in_range(argument("-c"), 4096, 8192);
    assert_in_range(mib(0, "left"), MARGIN, MARGIN + 64); /* the context takes what is left */
    int layers = argument("-ngl");
    fit(large, "--gpu-free 24G --project -c 4096 -ngl %d", layers + 1);
    assert_false(fits());
    fit(large, "--gpu-free 24G --min-ctx 32768");
    assert_in_range(argument("-c"), 32768, 36864);
    assert_in_range(argument("-ngl"), 1, layers - 1);
}

static void experts_leave_before_layers(void **state) {
    (void)state;
    fit(sparse, "--gpu-free 12G");
    assert_int_equal(argument("-ngl"), 33);
    assert_in_range(argument("-ncmoe"), 1, 31);
    assert_in_range(mib(0, "left"), MARGIN, MARGIN + 252);
    fit(sparse, "--gpu-free 12G,8G");
    assert_in_range(mib(0, "left"), MARGIN, MARGIN + 252);
    assert_in_range(mib(1, "left"), MARGIN, MARGIN + 252);

    fit(sparse, "--gpu-free 4G -c 32768");
    assert_in_range(argument("-ngl"), 2, 32);
    assert_int_equal(argument("-ncmoe"), 32);
    fit(sparse, "--gpu-free 7G -c 32768 -ngl all");
    assert_true(fits());
    assert_int_equal(argument("-ngl"), 33);
}

static void flash_attention_is_stated_where_llama_might_drop_it(void **state) {
    (void)state;
    fit(large, "--gpu-free 24G -ctv q8_0");
    assert_contains(arguments(), "-fa on");
    fit(dense, "--gpu-free 24G -nkvo -fa auto");
    assert_contains(arguments(), "-fa on");
    fit(large, "--gpu-free 24G -fa off");
    assert_contains(arguments(), "-fa off");
    fit(sparse, "--gpu-free 12G");
    assert_null(strstr(arguments(), "-fa"));
}

static void the_margin_can_be_set(void **state) {
    (void)state;
    fit(dense, "--gpu-free 8G --margin 0");
    assert_in_range(mib(0, "left"), 0, 40);
    fit(dense, "--gpu-free=8GiB --margin=2G");
    assert_in_range(mib(0, "left"), 2048, 2048 + 40);
}

static void what_is_given_is_kept(void **state) {
    (void)state;
    static const char *const given[] = {
        "-c 12345",      "-ngl 7", "-ts 3,1",    "-ncmoe 30", "-ot up_exps=CPU",
        "-np 4",         "-nkvo",  "-dev CUDA1", "-fa off",   "-ctk q8_0 -ctv q4_0",
        "-b 256 -ub 64", "-kvu",   "--swa-full"};
    for (size_t i = 0; i < BRT_LENGTH(given); i++) {
        assert_int_equal(fit(sparse, "--gpu-free 12G,8G %s", given[i]).status, 0);
        assert_contains(arguments(), given[i]);
    }
    fit(dense, "--gpu-free 24G --ctx-size 8192 --n-gpu-layers 999 --parallel 2");
    assert_string_equal(arguments(), "-c 8192 -ngl 33 -np 2");
}

static void devices_are_named_when_some_are_unused(void **state) {
    (void)state;
    fit(dense, "--gpu-free 24G,24G");
    assert_null(strstr(arguments(), "-dev"));
    fit(dense, "--gpu-free 512M,24G");
    assert_string_equal(arguments(), "-c 131072 -ngl 33 -dev CUDA1 -np 1");
    fit(dense, "--gpu-free 512M,24G --api vulkan");
    assert_contains(arguments(), "-dev Vulkan1");
    fit(large, "--gpu-free 1100"); /* even -ngl 0 would take its margin */
    assert_contains(arguments(), "-ngl 0 -dev none");
    assert_int_equal(fit(dense, "--gpu-free 24G -dev CUDA0 --api cuda").status, 0);
    assert_int_equal(fit(dense, "--gpu-free 24G -dev ROCm0 --api HIP").status, 0);
    fit(dense, "--gpu-free 24G -ot ffn_up=CPU, -ot ffn_down=CPU");
    assert_contains(arguments(), "-ot ffn_up=CPU,ffn_down=CPU ");
    shell_result result = run_shell(BERTH " fit %s --gpu-free 8G --host-free 8G -dev CUDA3", dense);
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "no GPU named 'CUDA3'");
}

static void host_memory_counts(void **state) {
    (void)state;
    fit(dense, "--gpu-free none --host-free 8G");
    assert_in_range(mib(HOST, "left"), MARGIN, MARGIN + 40);
    assert_string_equal(plan_text("limited_by"), "the host's given budget");
    fit(dense, "--gpu-free 24G --host-free 4G -nkvo");
    assert_in_range(mib(HOST, "left"), 0, 40);
    assert_int_equal(fit(large, "--gpu-free 8G --host-free 16G").status, 1);
    assert_string_equal(plan_text("limited_by"), "the host's given budget");
}

static void leftovers_are_used(void **state) {
    (void)state;
    fit(large, "--gpu-free 24800 -c 32768 -ub 512 --api cuda");
    assert_contains(arguments(), ".ffn_up.weight=CUDA0");
    assert_in_range(mib(0, "left"), MARGIN, MARGIN + 126);
    fit(large, "--gpu-free 24800 -c 32768 -ub 512"); /* whose GPU may have another name */
    assert_null(strstr(arguments(), "CUDA0"));
    fit(sparse, "--gpu-free 12500 -c 8192");
    assert_in_range(argument("-ub"), 576, 2048);
    assert_in_range(mib(0, "left"), MARGIN, MARGIN + 128);
}

static void saving_is_limited_to_what_the_host_has_left(void **state) {
    (void)state;
    fit(dense, "--gpu-free 24G -c 32768");
    assert_null(strstr(arguments(), "--c"));
    assert_int_equal(mib(HOST, "saved"), 8192);
    fit(dense, "--gpu-free 24G -c 32768 --host-free 4G");
    assert_int_equal(argument("--cache-ram"), mib(HOST, "saved"));
    assert_int_equal(mib(HOST, "left"), MARGIN);
    assert_int_equal(fit(dense, "--gpu-free 24G --host-free 4G --cache-ram 4096").status, 1);
    assert_contains(plan_text("remedy"), "--cache-ram");
    fit(dense, "--gpu-free 24G -c 32768 --cache-ram -1");
    assert_int_equal(mib(HOST, "saved"), 4096);

    shape gemma = llama3_8b; /* a checkpoint copies ten windows of 6 MiB */
    gemma.architecture = "gemma3";
    gemma.layers = 12;
    gemma.window = 1024;
    const char *model = write_model(gemma);
    fit(model, "--gpu-free 24G -c 32768 -np 2");
    assert_int_equal(mib(HOST, "saved"), 8192 + 2 * 32 * 60);
    fit(model, "--gpu-free 24G -c 32768 -np 2 --host-free 3G");
    assert_in_range(argument("--ctx-checkpoints"), 2, 31);
    assert_int_equal(mib(HOST, "saved"),
                     argument("--cache-ram") + 2 * argument("--ctx-checkpoints") * 60);
    assert_int_equal(mib(HOST, "left"), MARGIN);
    fit(model, "--gpu-free none --host-free 4G");
    assert_in_range(argument("-c"), 4096, 131071);
    assert_int_equal(argument("--ctx-checkpoints"), 2);
}

static double speed(const char *field, const char *end) {
    return json_real_value(json_object_get(plan_field(field), end));
}

static void speed_follows_the_bytes_that_a_token_reads(void **state) {
    (void)state;
    shell_result result = fit(dense, "--gpu-free 24G --gpu-bandwidth 100");
    assert_contains(result.err, "as an estimate");
    assert_int_equal(bytes_of(0, "token"), bytes_of(0, "model"));
    double bound = 100e9 / (double)bytes_of(0, "model");
    double low = speed("estimated_speed", "low"), high = speed("estimated_speed", "high");
    assert_true(low > bound / 2 && low < bound && high > low && high <= 2 * low);
    assert_true(speed("estimated_full_context_speed", "high") < high / 4);
    fit(dense, "--gpu-free 24G"); /* its bandwidth is unknown */
    assert_true(speed("estimated_speed", "high") > 3 * speed("estimated_speed", "low"));

    fit(sparse, "--gpu-free 24G -cmoe");
    assert_int_equal(mib(HOST, "token"), 32 * 3 * 252 * 2 / 8);
}

static void a_slow_gpu_is_used_only_when_needed(void **state) {
    (void)state;
    fit(dense, "--gpu-free 24G,24G --gpu-bandwidth 300,1000");
    assert_contains(arguments(), "-c 131072 -ngl 33 -dev CUDA1 ");
    fit(dense, "--gpu-free 24G,12G --gpu-bandwidth 300,1000");
    assert_int_equal(gpu_count(), 2);
    fit(large, "--gpu-free 24G,24G --gpu-bandwidth 300,1000 -c 4096");
    assert_int_equal(gpu_count(), 2);
}

static void one_gpu_by_its_number(void **state) {
    (void)state;
    fit(dense, "--gpu-free 8G,24G -sm none -mg 1");
    assert_string_equal(arguments(), "-c 131072 -ngl 33 -sm none -mg 1 -np 1");
    assert_int_equal(mib(0, "available"), 24576);
    fit(dense, "--gpu-free 8G,24G -sm none -mg 1 -dev CUDA1,CUDA0");
    assert_int_equal(mib(0, "available"), 8192);
    assert_contains(arguments(), "-dev CUDA1,CUDA0 ");
}

static void a_doubtful_plan_leaves_the_fitter_room(void **state) {
    (void)state;
    shape novel = mixtral;
    novel.architecture = "novel";
    const char *model = write_model(novel);
    assert_contains(fit(model, "--gpu-free 12G").err, "cannot vouch");
    assert_true(json_is_true(plan_field("open")));
    assert_string_equal(arguments(), "-np 1");
    fit(model, "--gpu-free 12G -c 8192 --margin 2G --min-ctx 512");
    assert_string_equal(arguments(), "-c 8192 -np 1 -fitt 2048 -fitc 512");
    fit(model, "--gpu-free 12G -cmoe");
    assert_string_equal(arguments(), "-ngl 33 -ncmoe 32 -np 1");
    fit(model, "--gpu-free 12G -fit off");
    assert_contains(arguments(), "-ngl 33 ");
    assert_contains(fit(dense, "--gpu-free 12G --override-kv a=int:1").err, "--override-kv");
    assert_string_equal(arguments(), "-np 1 --override-kv a=int:1");
}

static void a_draft_may_borrow_from_its_target(void **state) {
    (void)state;
    shape draft = tiny;
    draft.architecture = "gemma4-assistant";
    put_model(draft);
    put_integer("gemma4-assistant.nextn_predict_layers", draft.layers);
    const char *assistant = save_header("assistant.gguf");
    fit(dense, "--gpu-free 24G -c 8192");
    int64_t weights = bytes_of(0, "model");
    fit(dense, "--gpu-free 24G -c 8192 --spec-type draft-mtp -md %s", assistant);
    assert_true(bytes_of(0, "model") > weights);
    assert_int_equal(mib(0, "context"), 1024);
    fit(dense, "--gpu-free 24G,8G -c 8192 --spec-type draft-mtp -md %s", assistant);
    assert_contains(arguments(), "-devd CUDA1");
    expect_refusal(assistant, "", "is a draft");

    draft.architecture = "eagle3";
    start_header();
    put_model_keys(draft);
    put_blocks(draft, 0, draft.layers);
    fit(dense, "--gpu-free 24G -c 8192 --spec-type draft-eagle3 -md %s", save_header("eagle.gguf"));
    assert_true(json_is_true(plan_field("open")));
    assert_true(argument("-fitt") > MARGIN + 8); /* the server's fitter does not see its cache */
}

static void companions_take_room(void **state) {
    (void)state;
    fit(dense, "--gpu-free 12G");
    int alone = argument("-c");
    fit(dense, "--gpu-free 12G --mmproj %s", write_projector());
    assert_in_range(argument("-c"), 4096, alone - 800 * 8);
    fit(large, "--gpu-free 48G,24G --draft %s", dense);
    assert_true(fits());
    assert_contains(arguments(), "-ngld 33 -devd CUDA0");
}

static void a_miss_names_a_change_that_fits(void **state) {
    (void)state;
    static const struct {
        const char *flags, *remedy, *changed;
    } cases[] = {
        {"--gpu-free 8G -ngl 99 -c 32768", "a q8_0 cache", "-ctk q8_0 -ctv q8_0"},
        {"--gpu-free 10G -ngl 99 -c 32768 -fa off", "use -fa on", "-fa on"},
        {"--gpu-free 8G -ngl 99 -c 131072", "a shorter context: -c 2", "-c 20000"},
        {"--gpu-free 4G -ngl 99", "let Berth place the layers", "-ngl auto"},
        {"--gpu-free 2G --host-free 1G", "no one setting is enough", "--host-free 8G"},
    };
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        shell_result result = run_shell(BERTH " fit %s --host-free 1T %s", dense, cases[i].flags);
        assert_int_equal(result.status, 1);
        assert_string_equal(result.out, "");
        assert_contains(result.err, " MiB short of ");
        assert_contains(result.err, cases[i].remedy);
        assert_int_equal(fit(dense, "%s %s", cases[i].flags, cases[i].changed).status, 0);
    }
    fit(dense, "%s", cases[0].flags);
    assert_int_equal(json_integer_value(plan_field("shortfall_bytes")),
                     ((int64_t)MARGIN << 20) - bytes_of(0, "left"));
    assert_int_equal(fit(dense, "--project %s", cases[0].flags).status, 0);
    assert_false(fits());
}

static unsigned choose(unsigned count) {
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return (unsigned)(seed >> 33) % count;
}

/* Whatever is asked, a plan is plain text that keeps its margins when it is projected. */
static void plans_hold_when_projected(void **state) {
    (void)state;
    static const char *const given[] = {"",
                                        "",
                                        "-c 32768",
                                        "-c 16384 -fa off",
                                        "-np 4 -ctk q8_0",
                                        "-ub 2048",
                                        "-nkvo",
                                        "-ot '(1|3)\\.ffn_(up|down).*=CPU'"};
    const char *models[] = {dense, large, sparse};
    for (int trial = 0; trial < 150; trial++) {
        char budgets[64] = "";
        for (unsigned gpu = 0, gpus = 1 + choose(4); gpu < gpus; gpu++) {
            sprintf(strchr(budgets, '\0'), "%s%u", gpu ? "," : "", 500 + choose(20000));
        }
        const char *model = models[choose(BRT_LENGTH(models))];
        const char *flags = given[choose(BRT_LENGTH(given))];
        shell_result result = fit(model, "--gpu-free %s %s", budgets, flags);
        if (result.status) {
            fail_msg("%s --gpu-free %s %s: %s", model, budgets, flags, result.err);
        }
        assert_int_equal(strspn(arguments(), PLAIN), strlen(arguments()));
        int host = used_mib(HOST);
        fit(model, "--gpu-free %s --project %s", budgets, arguments());
        assert_int_equal(used_mib(HOST), host);
        for (int gpu = 0; gpu < gpu_count(); gpu++) {
            assert_true(mib(gpu, "available") - used_mib(gpu) >= MARGIN);
        }
    }
}

static void bad_usage(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"-c", "-c needs a value"},
        {"-c 8k", "-c needs a number of tokens"},
        {"-c 99999999999999999999", "-c needs a number of tokens"},
        {"-ngl some", "-ngl needs a number of layers"},
        {"-ts 0,0", "not all zero"},
        {"-ts 1,1", "-ts has 2 shares, for 1 GPU"},
        {"-ctk q4_K", "-ctk needs one of"},
        {"-ctv q8_0 -fa off", "needs flash attention"},
        {"-np 0", "-np needs"},
        {"-ot exps", "PATTERN=DEVICE"},
        {"-ot '(=CPU'", "cannot use the pattern"},
        {"--gpu-free 12G,,8G", "--gpu-free needs"},
        {"--host-free -1", "--host-free needs"},
        {"--margin lots", "--margin needs"},
        {"--min-ctx 0", "--min-ctx needs"},
        {"--budget all", "--budget needs"},
        {"--api opencl", "not 'opencl'"},
        {"--api chip", "not 'chip'"},
        {"--gpu-fre 1", "unknown option --gpu-fre"},
        {"--temp", "--temp needs a value"},
        {"-sm all", "-sm needs"},
        {"--cache-ram lots", "--cache-ram needs"},
        {"--gpu-bandwidth 0", "--gpu-bandwidth needs"},
        {"--rpc somewhere:1", "--rpc"},
        {"--run", "--run needs a command"},
        {"second.gguf", "there is one model"},
    };
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        expect_refusal(dense, cases[i][0], cases[i][1]);
    }
    assert_int_equal(run_shell(BERTH " fit").status, 2);
    assert_contains(run_shell(BERTH " fit --help").out, "--gpu-free");
    assert_int_equal(
        run_shell(BERTH " fit %s --gpu-free 8G --host-free 8G >/dev/full", dense).status, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ample_memory_changes_nothing),
        cmocka_unit_test(the_context_gives_way_first),
        cmocka_unit_test(then_the_layers),
        cmocka_unit_test(experts_leave_before_layers),
        cmocka_unit_test(flash_attention_is_stated_where_llama_might_drop_it),
        cmocka_unit_test(the_margin_can_be_set),
        cmocka_unit_test(what_is_given_is_kept),
        cmocka_unit_test(devices_are_named_when_some_are_unused),
        cmocka_unit_test(host_memory_counts),
        cmocka_unit_test(leftovers_are_used),
        cmocka_unit_test(saving_is_limited_to_what_the_host_has_left),
        cmocka_unit_test(speed_follows_the_bytes_that_a_token_reads),
        cmocka_unit_test(a_slow_gpu_is_used_only_when_needed),
        cmocka_unit_test(one_gpu_by_its_number),
        cmocka_unit_test(a_doubtful_plan_leaves_the_fitter_room),
        cmocka_unit_test(a_draft_may_borrow_from_its_target),
        cmocka_unit_test(companions_take_room),
        cmocka_unit_test(a_miss_names_a_change_that_fits),
        cmocka_unit_test(plans_hold_when_projected),
        cmocka_unit_test(bad_usage),
    };
    return cmocka_run_group_tests(tests, write_models, NULL);
}
