/* berth selftest: the solver's kernels on every GPU, and a file that tells how they did. */
#include "base/memory.h"
#include "cli/cli.h"
#include "cli/known_systems.h"
#include "cli/output.h"
#include "cli/solver_system.h"
#include "discovery/machine.h"
#include "observe/anonymise.h"
#include "observe/capture.h"
#include "os/file.h"
#include "os/interrupts.h"

#include <getopt.h>
#include <math.h>
#include <string.h>

static const char help[] =
    "usage: berth selftest [-o FILE] [OPTIONS]\n\n"
    "Finds the GPUs, then solves systems with known answers on the CPU and on each GPU, through\n"
    "CUDA, HIP and OpenCL, and times them against each other. The results and a capture of the\n"
    "machine go into one file.\n\n"
    "  -o, --output FILE     that file (default berth-selftest.json)\n"
    "  --device D            test this device, such as opencl:1, in place of those found\n"
    "  --json                print the file's content in place of the table\n";

static const struct {
    const char *name;
    brt_known_case known;
} cases[] = {
    {"small fronts", {.side = 4, .right_hand_sides = 1, .batch = 1}},
    {"large fronts", {.side = 28, .right_hand_sides = 1, .batch = 1}},
    {"many vectors", {.side = 14, .right_hand_sides = 19, .batch = 1}},
    {"batch", {.side = 10, .right_hand_sides = 1, .batch = 5}},
    {"single", {.side = 18, .precision = BERTH_SINGLE, .right_hand_sides = 1, .batch = 1}},
    {"single, many", {.side = 10, .precision = BERTH_SINGLE, .right_hand_sides = 19, .batch = 2}},
    {"lu", {.side = 14, .right_hand_sides = 1, .batch = 1, .method = BERTH_METHOD_LU}},
    {"gmres, ilu0", {.side = 14, .right_hand_sides = 1, .batch = 1, .method = BERTH_METHOD_GMRES}},
    {"minres", {.side = 8, .right_hand_sides = 1, .batch = 1, .method = BERTH_METHOD_MINRES}},
};

/* Timed on each device, from the smallest up, until a refactorisation takes SLOW_MS. */
static const int timed_sides[] = {12, 24, 36, 48};
enum { SLOW_MS = 150 };

typedef struct {
    const char *path;
    bool json;
    json_t *report;
    int gpus;
    int failures;
    bool lacks_doubles;                               /* the device under test does */
    brt_known_result on_cpu[BRT_LENGTH(timed_sides)]; /* zero where it was not timed */
} selftest;

static void write_json(FILE *stream, const void *document) {
    json_dumpf(document, stream, JSON_INDENT(1) | JSON_REAL_PRECISION(4));
    fputc('\n', stream);
}

/* The file is kept current, so that it tells where a driver that ends the process did so. */
static berth_status save(selftest *test, const char *running, berth_error *error) {
    json_object_set_new(test->report, "passed", json_boolean(!running && test->failures == 0));
    json_object_set_new(test->report, "unfinished", running ? json_string(running) : json_null());
    brt_hold_interrupts(test->path);
    berth_status status = brt_write_file(test->path, write_json, test->report, error);
    brt_release_interrupts();
    return status;
}

/* A failed case is a result. Only a mistake of the user's ends the test. */
static berth_status run_case(selftest *test, const char *device, const char *name,
                             const brt_known_case *known, brt_known_result *on_cpu,
                             double *refactor_ms, berth_error *error) {
    brt_known_result result;
    int output = divert_output();
    berth_status status = brt_run_known_case(device, known, &result, error);
    restore_output(output);
    if (status == BERTH_BAD_OPTION) {
        return status;
    }
    bool failed = status != BERTH_OK;
    test->failures += failed;
    test->lacks_doubles |= result.lacks_doubles;
    char message[sizeof error->message];
    brt_anonymise(message, sizeof message, failed ? error->message : "");
    brt_make_printable(message, strlen(message));
    json_t *entry = json_pack("{ss ss sI sb ss* sf s{sf sf sf sf}}", "device", device, "trial",
                              name, "n", (json_int_t)result.unknowns, "passed", !failed, "message",
                              failed ? message : NULL, "forward_error", result.distance, "ms",
                              "analyse", result.analyse_ms, "factor", result.factor_ms, "refactor",
                              result.refactor_ms, "solve", result.solve_ms);
    const bool is_cpu = !strcmp(device, "cpu");
    *refactor_ms = failed ? INFINITY : result.refactor_ms;
    char gains[64] = "";
    if (on_cpu && is_cpu && !failed) {
        *on_cpu = result;
    } else if (on_cpu && on_cpu->unknowns && !failed) {
        const double refactor = on_cpu->refactor_ms / result.refactor_ms;
        const double solve = on_cpu->solve_ms / result.solve_ms;
        json_object_set_new(entry, "speedup",
                            json_pack("{sf sf}", "refactor", refactor, "solve", solve));
        snprintf(gains, sizeof gains, ", %.3g and %.3g times the CPU's speed", refactor, solve);
    }
    json_array_append_new(json_object_get(test->report, "trials"), entry);
    if (!test->json && failed) {
        printf("%-10s%-14sFAILED: %s\n", device, name, error->message);
    } else if (!test->json) {
        printf("%-10s%-14s%8.0e%13.2f%10.2f  ok%s\n", device, name, result.distance,
               result.refactor_ms, result.solve_ms, gains);
    }
    fflush(stdout);
    return BERTH_OK;
}

static berth_status test_device(selftest *test, const char *device, berth_error *error) {
    bool is_cpu = strcmp(device, "cpu") == 0;
    berth_status status = save(test, device, error);
    test->gpus += !is_cpu;
    test->lacks_doubles = false;
    const int earlier_failures = test->failures;
    for (size_t i = 0; i < BRT_LENGTH(cases) && !status; i++) {
        const brt_known_case *known = &cases[i].known;
        if (!(is_cpu && known->precision == BERTH_SINGLE) &&
            !(test->lacks_doubles && known->method >= BERTH_METHOD_CG)) {
            status = run_case(test, device, cases[i].name, known, NULL, &(double){0}, error);
        }
    }
    double ms = test->failures > earlier_failures ? INFINITY : 0;
    for (size_t i = 0; i < BRT_LENGTH(timed_sides) && !status && ms < SLOW_MS; i++) {
        const brt_known_case timed = {
            .side = timed_sides[i], .right_hand_sides = 1, .batch = 1, .is_timed = true};
        char name[32];
        snprintf(name, sizeof name, "speed, %d^3", timed.side);
        status = run_case(test, device, name, &timed, &test->on_cpu[i], &ms, error);
    }
    return status;
}

static berth_status test_gpu(selftest *test, const berth_device *gpu, berth_error *error) {
    static const struct {
        berth_api api;
        const char *name;
    } apis[] = {{BERTH_CUDA, "cuda"}, {BERTH_HIP, "hip"}, {BERTH_OPENCL, "opencl"}};
    int before = test->gpus;
    berth_status status = BERTH_OK;
    for (size_t i = 0; i < BRT_LENGTH(apis) && !status && gpu->status == BERTH_USABLE; i++) {
        const berth_view *view = &gpu->apis[apis[i].api];
        if (view->status == BERTH_USABLE && view->index >= 0) {
            char device[32];
            snprintf(device, sizeof device, "%s:%d", apis[i].name, view->index);
            status = test_device(test, device, error);
        }
    }
    if (test->gpus == before) {
        brt_log(BERTH_LOG_WARNING, "%s is not tested: it is %s%s; see `berth doctor`", gpu->name,
                berth_verdict_name(gpu->status),
                gpu->status == BERTH_USABLE ? ", but not through CUDA, HIP or OpenCL" : "");
    }
    return status;
}

static berth_status test_machine(selftest *test, const berth_machine *machine, const char *device,
                                 berth_error *error) {
    /* A capture with more fields, which --replay therefore reads. */
    test->report = brt_capture_as_json(&machine->facts);
    berth_status status = json_object_set_new(test->report, "trials", json_array()) == 0
                              ? save(test, "cpu", error)
                              : brt_no_memory(error, "a report");
    if (!status && !test->json) {
        printf("%-10s%-14s%8s%13s%10s\n", "device", "trial", "error", "refactor ms", "solve ms");
    }
    status = status ? status : test_device(test, "cpu", error);
    if (!status && device && strcmp(device, "cpu") != 0) {
        status = test_device(test, device, error);
    }
    for (int i = 0; !device && i < berth_device_count(machine) && !status; i++) {
        berth_device gpu = {.size = sizeof gpu};
        status = berth_read_device(machine, i, &gpu, error);
        status = status ? status : test_gpu(test, &gpu, error);
    }
    return status ? status : save(test, NULL, error);
}

static int run_selftest(selftest *test, const char *device) {
    berth_error error;
    berth_machine *machine = NULL;
    int status = EXIT_DONE;
    if (check_output(test->path, NULL, 0, &error) || berth_discover(NULL, &machine, &error) ||
        test_machine(test, machine, device, &error)) {
        status = cli_fail(&error);
    } else if (test->json) {
        status = cli_print_json(json_incref(test->report));
    } else {
        printf("\n%s%s. The report is in %s.\n", test->failures ? "FAILED" : "Passed",
               test->gpus ? "" : ", but no GPU was tested", test->path);
    }
    json_decref(test->report);
    berth_machine_free(machine);
    return status || test->failures == 0 ? status : EXIT_CANNOT;
}

int selftest_command(int argc, char **argv) {
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"device", required_argument, NULL, 'd'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    selftest test = {.path = "berth-selftest.json"};
    const char *device = NULL;
    for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        switch (option) {
        case 'o':
            test.path = optarg;
            break;
        case 'd':
            device = strcmp(optarg, "auto") == 0 ? NULL : optarg;
            break;
        case 'j':
            test.json = true;
            break;
        case 'h':
            fputs(help, stdout);
            return EXIT_DONE;
        default:
            return cli_option_error(option, argv);
        }
    }
    if (strcmp(test.path, "-") == 0) {
        return cli_usage_error(argv[0], "-o takes a file; --json prints the report");
    }
    return optind < argc ? cli_usage_error(argv[0], "unexpected argument '%s'", argv[optind])
                         : run_selftest(&test, device);
}
