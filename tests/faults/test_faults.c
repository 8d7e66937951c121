/* Every GPU call of a small job is failed in turn, once or for good. */
#include "faults/failing_opencl.h"
#include "sparse/driver/placement/predict.h"

#include "conic/programs.h"
#include "methods/lives.h"

#include <stdlib.h>
#include <string.h>

enum { SIDES = 2 };

berth_error error;

static int64_t memory_limit;
static bool has_zero_diagonal; /* which makes the solver pivot */
static berth_method method;

/* To `auto`, the CPU's OpenCL device is two GPUs that take no time. */
void __wrap_brt_survey_gpus(brt_survey *survey) {
    brt_candidate gpu = {.record = {.api = BRT_OPENCL, .rates.bytes_per_ms = 1e12},
                         .available_bytes = INT64_MAX};
    *survey = (brt_survey){.count = 2, .candidates = {gpu, gpu}};
}

double __wrap_brt_gpu_job_ms(const brt_workload *job, const brt_symbolic *shape,
                             const brt_gpu_record *gpu) {
    (void)job, (void)shape, (void)gpu;
    return 0;
}

double __wrap_brt_cpu_job_ms(const brt_workload *job, const brt_symbolic *shape) {
    (void)job, (void)shape;
    return 1e9;
}

typedef struct {
    berth_status status;
    berth_error error;
    char device[32];
    bool reports_a_move;
} outcome;

static berth_status check_solve(berth_solver *solver, const test_system *system,
                                berth_error *cause) {
    const double *b = random_vector((int64_t)SIDES * system->n);
    double *x = held((int64_t)SIDES * system->n, sizeof *x);
    memcpy(x, b, SIDES * (size_t)system->n * sizeof *x);
    berth_status status = berth_solve(solver, x, x, SIDES, cause);
    for (int64_t k = 0; k < SIDES && !status; k++) {
        assert_backward_error(system, b + k * system->n, x + k * system->n, 1e-14);
    }
    return status;
}

/* Two levels, with enough entries that the iterative methods expect to gain from a GPU. */
static test_system *wide_system(void) {
    enum { HALF = 160, ENTRIES = HALF * (HALF + 2) };
    test_system *system = held(1, sizeof *system);
    *system = (test_system){2 * HALF,
                            2 * HALF,
                            ENTRIES,
                            held(ENTRIES, sizeof(int32_t)),
                            held(ENTRIES, sizeof(int32_t)),
                            random_vector(ENTRIES)};
    for (int32_t k = 0; k < ENTRIES; k++) {
        const int32_t at = k - system->n;
        system->rows[k] = at < 0 ? k : HALF + at / HALF;
        system->columns[k] = at < 0 ? k : at % HALF;
        system->values[k] += at < 0 ? 1e5 : 0;
    }
    return system;
}

static outcome run_job(const char *device, opencl_faults plan) {
    faults = plan;
    fail_allocation(0);
    test_system *system = method ? wide_system() : grid_system(5);
    for (int32_t i = 0; has_zero_diagonal && i < system->n; i++) {
        system->values[i] = 0;
    }
    berth_matrix matrix = lower_triplets(system);
    matrix.values = NULL;
    berth_options options = {.size = sizeof options,
                             .memory_limit = memory_limit,
                             .device = device,
                             .threads = 1,
                             .expected_solves = 1e9,
                             .method = method,
                             .tolerance = 2e-15};
    outcome o = {0};
    berth_solver *solver;
    o.status = berth_analyse(&matrix, &options, &solver, &o.error);
    o.status = o.status ? o.status : berth_factor(solver, system->values, &o.error);
    for (int32_t i = 0; i < system->n; i++) {
        system->values[i] *= 2;
    }
    o.status = o.status ? o.status : berth_refactor_diagonal(solver, system->values, &o.error);
    o.status = o.status ? o.status : check_solve(solver, system, &o.error);

    berth_statistics statistics = {.size = sizeof statistics};
    if (!berth_read_statistics(solver, &statistics, NULL)) {
        assert_true(o.status || statistics.pivoted == has_zero_diagonal);
        snprintf(o.device, sizeof o.device, "%s", statistics.device);
        o.reports_a_move =
            strstr(statistics.why, "moved from opencl:0") || strstr(statistics.why, "; but ");
    }
    berth_solver_free(solver);
    release_all(NULL);
    assert_int_equal(faults.live_objects, 0);
    assert_int_equal(tally_allocations().live_blocks, 0);
    return o;
}

static int count_calls(const char *device) {
    outcome o = run_job(device, (opencl_faults){0});
    assert_ok(o.status, &o.error);
    assert_string_equal(o.device, "opencl:0");
    assert_false(o.reports_a_move);
    assert_true(faults.calls > 50);
    return faults.calls;
}

static void auto_moves_to_the_next_gpu_after_one_failure(void **state) {
    (void)state;
    int moves = 0;
    int calls = count_calls("auto");
    for (int k = 1; k <= calls; k++) {
        outcome o = run_job("auto", (opencl_faults){.failing_call = k});
        assert_ok(o.status, &o.error);
        assert_string_equal(o.device, "opencl:0");
        moves += o.reports_a_move;
    }
    assert_true(moves > calls / 2);
}

static void auto_ends_on_the_cpu_when_the_gpus_are_lost(void **state) {
    (void)state;
    int moves = 0;
    int calls = count_calls("auto");
    for (int k = 1; k <= calls; k++) {
        outcome o = run_job("auto", (opencl_faults){.failing_call = k, .is_lost = true});
        assert_ok(o.status, &o.error);
        assert_int_equal(o.reports_a_move, strcmp(o.device, "cpu") == 0);
        moves += o.reports_a_move;
    }
    assert_true(moves > calls / 2);
}

static void a_named_device_fails_by_name(void **state) {
    (void)state;
    int failures = 0;
    int calls = count_calls("opencl");
    for (int k = 0; k < 2 * calls; k++) {
        outcome o = run_job("opencl", (opencl_faults){.failing_call = 1 + k / 2, .is_lost = k % 2});
        assert_string_not_equal(o.device, "cpu");
        if (o.status) {
            failures++;
            assert_contains(o.error.message, "opencl:0");
            assert_true(o.status == BERTH_DEVICE_FAILED || o.status == BERTH_OUT_OF_MEMORY ||
                        o.status == BERTH_NO_DEVICE);
        }
    }
    assert_true(failures > calls);
}

static void auto_leaves_a_gpu_that_cannot_hold_the_plan(void **state) {
    (void)state;
    memory_limit = 8192;
    outcome o = run_job("auto", (opencl_faults){0});
    memory_limit = 0;
    assert_ok(o.status, &o.error);
    assert_string_equal(o.device, "cpu");
    assert_true(o.reports_a_move);
}

static void lose_the_gpus_now_and_then(void) {
    int moves = 0;
    int calls = count_calls("auto");
    for (int k = calls; k > 0; k -= calls / 16) {
        outcome o = run_job("auto", (opencl_faults){.failing_call = k, .is_lost = true});
        assert_ok(o.status, &o.error);
        moves += strcmp(o.device, "cpu") == 0;
    }
    assert_true(moves > 8);
}

static void a_pivoted_factor_moves_too(void **state) {
    (void)state;
    has_zero_diagonal = true;
    lose_the_gpus_now_and_then();
    has_zero_diagonal = false;
}

static void an_iteration_moves_too(void **state) {
    (void)state;
    method = BERTH_METHOD_CG;
    lose_the_gpus_now_and_then();
    method = BERTH_METHOD_AUTO;
}

/* `job` says whether it ended on the CPU. BERTH_FAULTS sets how many of its calls fail in turn. */
static void fail_some_calls(bool (*job)(void *context), void *context) {
    const char *asked = getenv("BERTH_FAULTS");
    const int tries = asked ? (int)strtol(asked, NULL, 10) : 16;
    faults = (opencl_faults){0};
    assert_false(job(context));
    const int calls = faults.calls;
    int moves = 0;
    for (int k = calls; k > 0; k -= 1 + calls / tries) {
        for (int is_lost = 0; is_lost < 2; is_lost++) {
            faults = (opencl_faults){.failing_call = k, .is_lost = is_lost};
            fail_allocation(0);
            moves += job(context);
            assert_int_equal(faults.live_objects, 0);
            assert_int_equal(tally_allocations().live_blocks, 0);
        }
    }
    assert_true(moves > 0);
    release_all(NULL);
}

static bool live_again(void *context) {
    static life_story expected, story;
    life *plan = context;
    life_story *own = faults.failing_call ? &story : &expected;
    live(plan, own);
    assert_int_equal(own->refusals, 0);
    assert_same_results(plan, own, &expected);
    plan->took_its_path = NULL; /* the CPU may take another */
    return strcmp(own->device, "cpu") == 0;
}

/* PoCL would take a minute to compile the kernels of a further type. */
static void a_hard_life_moves_too(void **state) {
    (void)state;
    for (int which = 0; which < HARD_LIVES; which++) {
        life plan = hard_life(which);
        if (plan.options.scalar != BERTH_COMPLEX64) {
            fail_some_calls(live_again, &plan);
        }
    }
}

/* The second solve starts from arrays that a failed read may have spoilt. */
static bool solve_cone_program(void *context) {
    const test_program *program = context;
    berth_conic_settings settings = {.size = sizeof settings};
    berth_conic_info info = {.size = sizeof info};
    berth_conic_solution solution = solution_for(program);
    berth_conic *solver;
    OK(berth_conic_defaults(&settings, &error));
    settings.threads = 1;
    OK(berth_conic_init(&program->data, &program->cone, &settings, &solver, &error));
    for (int is_warm = 0; is_warm < 2; is_warm++) {
        OK(berth_conic_update(solver, program->b, program->c, &error));
        OK(berth_conic_solve(solver, &solution, &info, is_warm, &error));
        assert_solution(program, &solution, settings.eps_abs);
    }
    const bool is_on_cpu = strcmp(info.device, "cpu") == 0;
    berth_conic_free(solver);
    return is_on_cpu;
}

static void a_cone_program_moves_too(void **state) {
    (void)state;
    fail_some_calls(solve_cone_program, planted_program(&(berth_conic_cone){.z = 5, .l = 40}, 15));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_moves_to_the_next_gpu_after_one_failure),
        cmocka_unit_test(auto_ends_on_the_cpu_when_the_gpus_are_lost),
        cmocka_unit_test(a_named_device_fails_by_name),
        cmocka_unit_test(auto_leaves_a_gpu_that_cannot_hold_the_plan),
        cmocka_unit_test(a_pivoted_factor_moves_too),
        cmocka_unit_test(an_iteration_moves_too),
        cmocka_unit_test(a_hard_life_moves_too),
        cmocka_unit_test(a_cone_program_moves_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
