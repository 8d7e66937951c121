/* berth bench: the time of each of the solver's calls. */
#include "base/memory.h"
#include "base/numbers.h"
#include "cli/bench_run.h"
#include "cli/output.h"
#include "cli/solver_report.h"
#include "cli/solver_system.h"
#include "sparse/matrix/market.h"

#include <inttypes.h>
#include <math.h>

static const char help[] =
    "usage: berth bench A [OPTIONS]\n\n"
    "Times the solver's calls on a Matrix Market file: wall clock up to a device synchronise, "
    "with\n"
    "no refinement and with values and vectors on the device. Repeated phases give their "
    "median.\n\n"
    "  --rhs N               also time a solve of N right-hand sides\n"
    "  --batch N             factor and solve N copies of the matrix together\n"
    "  --repeats N           compare the bits of N factors and solves (default 2)\n"
    "  --csr                 give the analysis compressed rows, in place of the file's triplets\n"
    "  --job N               time only a whole job from a cold start: analysis, a factorisation\n"
    "                        and N refined solves of host vectors\n"
    "  --method ilu0|ic0     time an incomplete factorisation, and applying "
    "it\n" SOLVER_OPTIONS_HELP ITERATIVE_OPTIONS_HELP("", "");

enum { OPTION_RHS = FIRST_OWN_OPTION, OPTION_BATCH, OPTION_REPEATS, OPTION_CSR, OPTION_JOB };
enum { MOST_COUNT = 1000000 };

typedef struct {
    const char *name;
    double ms;
} timing;

static json_t *describe_result(const bench_request *request, const bench_result *result,
                               const timing *timings, size_t count) {
    json_t *ms = json_object();
    for (size_t i = 0; i < count; i++) {
        json_object_set_new(ms, timings[i].name, real_or_null(timings[i].ms));
    }
    return json_pack("{sI sI so so si sI so s{sI sI so} so}", "batch",
                     (json_int_t)brt_max(request->flags.options.batch, 1), "rhs",
                     (json_int_t)brt_max(request->right_hand_sides, 1), "backward_error",
                     real_or_null(result->backward_error), "refined_backward_error",
                     real_or_null(result->refined_backward_error), "refinement_steps",
                     result->refinement_steps, "repeats", (json_int_t)result->repeats, "same_bits",
                     result->repeats > 1 ? json_boolean(result->same_bits) : json_null(),
                     "device_memory", "predicted_bytes", (json_int_t)result->predicted_device_bytes,
                     "peak_bytes", (json_int_t)result->peak_device_bytes, "driver_bytes",
                     result->driver_device_bytes < 0 ? json_null()
                                                     : json_integer(result->driver_device_bytes),
                     "ms", ms);
}

static void print_result(const bench_result *result, const timing *timings, size_t count) {
    if (!isnan(result->backward_error)) {
        printf("backward error  %.1e\n", result->backward_error);
    }
    if (!isnan(result->refined_backward_error)) {
        printf("refined         %.1e after %d step%s\n", result->refined_backward_error,
               result->refinement_steps, result->refinement_steps == 1 ? "" : "s");
    }
    if (result->repeats > 1) {
        printf("repeats         %" PRId64 " gave %s bits\n", result->repeats,
               result->same_bits ? "the same" : "different");
    }
    if (result->peak_device_bytes > 0) {
        printf("device memory   %.1f MiB at its peak, %.1f MiB predicted\n",
               (double)result->peak_device_bytes / BRT_MIB,
               (double)result->predicted_device_bytes / BRT_MIB);
    }
    putchar('\n');
    for (size_t i = 0; i < count; i++) {
        if (!isnan(timings[i].ms)) {
            printf("%-18s%12.3f ms\n", timings[i].name, timings[i].ms);
        }
    }
}

static int report(const bench_request *request, const berth_matrix *matrix,
                  const berth_solver *solver, const bench_result *result) {
    const timing timings[] = {{"start", result->start},
                              {"analyse", result->analyse},
                              {"factor", result->factor},
                              {"refactor", result->refactor},
                              {"refactor_diagonal", result->refactor_diagonal},
                              {"solve", result->solve},
                              {"solve_rhs", result->solve_many},
                              {"solve_host", result->solve_host},
                              {"solve_refined", result->solve_refined},
                              {"job", result->job}};
    if (!speaks_for_all(solver)) {
        return EXIT_DONE;
    }
    if (request->flags.json) {
        return print_report(describe_solver(solver, matrix),
                            describe_result(request, result, timings, BRT_LENGTH(timings)));
    }
    print_solver(solver, matrix);
    print_result(result, timings, BRT_LENGTH(timings));
    return EXIT_DONE;
}

static int bench_file(const char *path, bench_request *request) {
    berth_error error;
    berth_matrix matrix = {0};
    berth_solver *solver = NULL;
    bench_result result;
    const char *inputs[] = {path, request->flags.factor_path, request->flags.options.ordering_file};
    int status = check_output(request->flags.save_ordering, inputs, BRT_LENGTH(inputs), &error) ||
                         read_system(path, &request->flags, &matrix, &error) ||
                         make_earlier_factor(&request->flags, &error) ||
                         run_bench(request, &matrix, &solver, &result, &error)
                     ? cli_fail(&error)
                     : report(request, &matrix, solver, &result);
    berth_solver_free(solver);
    berth_solver_free(request->flags.options.factor);
    brt_matrix_free(&matrix);
    return status;
}

static int bench_option(int option, char **argv, bench_request *request) {
    switch (option) {
    case OPTION_RHS:
        return count_option(argv, "--rhs", MOST_COUNT, &request->right_hand_sides);
    case OPTION_REPEATS:
        return count_option(argv, "--repeats", MOST_COUNT, &request->repeats);
    case OPTION_CSR:
        request->compresses = true;
        return EXIT_DONE;
    case OPTION_JOB:
        return count_option(argv, "--job", MOST_COUNT, &request->job_solves);
    case OPTION_BATCH:
        return count_option(argv, "--batch", MOST_COUNT, &request->flags.options.batch);
    default:
        return solver_option(option, argv, &request->flags);
    }
}

int bench_command(int argc, char **argv) {
    static const struct option options[] = {SOLVER_OPTIONS,
                                            {"rhs", required_argument, NULL, OPTION_RHS},
                                            {"batch", required_argument, NULL, OPTION_BATCH},
                                            {"repeats", required_argument, NULL, OPTION_REPEATS},
                                            {"csr", no_argument, NULL, OPTION_CSR},
                                            {"job", required_argument, NULL, OPTION_JOB},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bench_request request = {.flags.options.size = sizeof request.flags.options,
                             .flags.takes_preconditioners = true,
                             .repeats = 2};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return EXIT_DONE;
        }
        int status = bench_option(option, argv, &request);
        if (status) {
            return status;
        }
    }
    if (argc - optind != 1) {
        return cli_usage_error(argv[0], "name one matrix's file");
    }
    if (request.job_solves > 0 && request.right_hand_sides > 0) {
        return cli_usage_error(argv[0], "--job times nothing else, so it does not go with --rhs");
    }
    int status = settle_method_flags(argv[0], &request.flags);
    return status ? status : bench_file(argv[optind], &request);
}
