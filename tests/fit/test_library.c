/* berth_fit as a C program calls it. */
#include "fit/models.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <berth/fit.h>

#include <pthread.h>
#include <stdlib.h>

static const int64_t two_gpus[] = {12 * BRT_GIB, 8 * BRT_GIB};

static berth_fit_options given_budgets(const char *const *arguments) {
    return (berth_fit_options){.size = sizeof(berth_fit_options),
                               .arguments = arguments,
                               .gpu_free_bytes = two_gpus,
                               .gpu_count = 2,
                               .host_free_bytes = 64 * BRT_GIB};
}

static void a_plan(void **state) {
    (void)state;
    berth_fit_options options = given_budgets((const char *[]){"-dev", "CUDA0", NULL});
    berth_fit_plan *plan;
    berth_error error;
    assert_ok(berth_fit(write_model(llama2_7b), &options, &plan, &error), &error);
    const char *expected[] = {"-c", "4096", "-ngl", "33", "-dev", "CUDA0", "-np", "1"};
    for (size_t i = 0; i < BRT_LENGTH(expected); i++) {
        assert_string_equal(plan->arguments[i], expected[i]);
    }
    assert_null(plan->arguments[BRT_LENGTH(expected)]);
    assert_null(plan->environment[0]);
    assert_true(plan->fits);
    assert_int_equal(plan->gpu_count, 1);
    assert_int_equal(plan->gpus[0]->context_bytes, 2 * BRT_GIB);
    assert_int_equal(plan->gpus[0]->total_bytes, BERTH_UNKNOWN);
    assert_string_equal(plan->host->name, "Host");
    berth_fit_plan_free(plan);
}

static void the_environment_counts_only_if_given(void **state) {
    (void)state;
    const char *model = write_model(llama3_8b);
    berth_fit_options options =
        given_budgets((const char *[]){"--port", "80", "-ngl", "all", NULL});
    berth_fit_plan *plan;
    berth_error error;
    setenv("LLAMA_ARG_CTX_SIZE", "512", 1);
    options.environment = (const char *[]){"LLAMA_ARG_CTX_SIZE=1024", NULL};
    assert_ok(berth_fit(model, &options, &plan, &error), &error);
    unsetenv("LLAMA_ARG_CTX_SIZE");
    assert_int_equal(plan->context, 1024);
    assert_string_equal(plan->arguments[2], "-ngl");
    assert_string_equal(plan->added_arguments[2], "-ts");
    assert_false(plan->is_checked);
    berth_fit_plan_free(plan);
}

static void a_miss_still_gives_a_plan(void **state) {
    (void)state;
    berth_fit_options options = given_budgets((const char *[]){"-ngl", "99", NULL});
    berth_fit_plan *plan;
    assert_int_equal(berth_fit(write_model(llama3_70b), &options, &plan, NULL), BERTH_DOES_NOT_FIT);
    assert_false(plan->fits);
    assert_true(plan->shortfall_bytes > 16 * BRT_GIB);
    assert_contains(plan->remedy, "drop -ngl");
    berth_fit_plan_free(plan);
}

static void expect_status(const char *model, berth_fit_options options, berth_status status) {
    berth_fit_plan *plan = &(berth_fit_plan){0};
    berth_error error;
    assert_int_equal(berth_fit(model, &options, &plan, &error), status);
    assert_int_equal(error.status, status);
    assert_null(plan);
}

static void bad_calls(void **state) {
    (void)state;
    const char *model = write_model(tiny);
    berth_fit_options good = given_budgets(NULL);
    assert_int_equal(berth_fit(model, &good, NULL, NULL), BERTH_NULL_POINTER);
    berth_fit_plan_free(NULL);
    expect_status(NULL, good, BERTH_NULL_POINTER);
    expect_status(scratch_path("absent"), good, BERTH_BAD_FILE);
    expect_status(model, given_budgets((const char *[]){"-c", NULL}), BERTH_BAD_OPTION);
    expect_status(model, given_budgets((const char *[]){"-sm", "all", NULL}), BERTH_BAD_OPTION);
    expect_status("https://example.invalid/model.gguf", good, BERTH_UNSUPPORTED);

    berth_fit_options bad = good;
    bad.gpu_count = 17;
    expect_status(model, bad, BERTH_WRONG_SIZE);
    bad.gpu_free_bytes = NULL;
    expect_status(model, bad, BERTH_NULL_POINTER);
    bad = good;
    bad.gpu_free_bytes = (int64_t[]){1, -1};
    expect_status(model, bad, BERTH_WRONG_SIZE);
    bad = good;
    bad.host_free_bytes = -1;
    expect_status(model, bad, BERTH_WRONG_SIZE);
    bad = good;
    bad.budget = (berth_budget)9;
    expect_status(model, bad, BERTH_BAD_OPTION);
}

static void fail_each_allocation(const char *model, berth_fit_options options, berth_status end) {
    for (int64_t k = 1;; k++) {
        fail_allocation(k);
        berth_fit_plan *plan;
        berth_status status = berth_fit(model, &options, &plan, NULL);
        berth_fit_plan_free(plan);
        allocation_tally tally = tally_allocations();
        berth_set_allocator(NULL);
        assert_int_equal(tally.live_blocks, 0);
        assert_int_equal(status, tally.calls < k ? end : BERTH_OUT_OF_MEMORY);
        if (tally.calls < k) {
            assert_true(k > 5);
            return;
        }
    }
}

static void every_allocation_may_fail(void **state) {
    (void)state;
    berth_fit_options options = given_budgets((const char *[]){"-ot", "up_exps=CPU", NULL});
    options.draft = write_model(tiny);
    options.projector = write_projector();
    fail_each_allocation(write_model(mixtral), options, BERTH_OK);
    options = given_budgets(NULL);
    options.server = FAKE_SERVER;
    fail_each_allocation(write_model(tiny), options, BERTH_OK);
    options = given_budgets((const char *[]){"-ngl", "99", NULL});
    fail_each_allocation(write_model(llama3_70b), options, BERTH_DOES_NOT_FIT);
    berth_discovery_options h100 = {.size = sizeof h100,
                                    .replay = SOURCE_DIR "/tests/compatibility/0.1.0/capture.json"};
    options = (berth_fit_options){.size = sizeof options, .discovery = &h100};
    fail_each_allocation(write_model(tiny), options, BERTH_OK);
}

typedef struct {
    const char *model;
    int64_t host_bytes;
} errand;

static void *plan_alone(void *argument) {
    errand *own = argument;
    berth_fit_options options = given_budgets((const char *[]){"-ot", "up_exps=CPU", NULL});
    berth_fit_plan *plan;
    own->host_bytes = berth_fit(own->model, &options, &plan, NULL) ? -1 : plan->host->model_bytes;
    berth_fit_plan_free(plan);
    return NULL;
}

static void threads_plan_side_by_side(void **state) {
    (void)state;
    errand first = {.model = write_model(mixtral)};
    plan_alone(&first);
    assert_true(first.host_bytes > 0);
    errand errands[4];
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) {
        errands[i] = (errand){.model = first.model};
        assert_int_equal(pthread_create(&threads[i], NULL, plan_alone, &errands[i]), 0);
    }
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(errands[i].host_bytes, first.host_bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan),
        cmocka_unit_test(the_environment_counts_only_if_given),
        cmocka_unit_test(a_miss_still_gives_a_plan),
        cmocka_unit_test(bad_calls),
        cmocka_unit_test(every_allocation_may_fail),
        cmocka_unit_test(threads_plan_side_by_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
