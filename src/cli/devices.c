#include "cli/device_views.h"
#include "cli/discovery.h"

#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const char help[] =
    "usage: berth devices [OPTIONS]\n\n"
    "Lists the GPUs, whether each really works, and how much memory it can give.\n\n"
    "  -v, --verbose         show every figure and every source side by side\n"
    "  --processes           list the processes that hold each GPU's memory\n"
    "  --watch[=SECONDS]     refresh the table, by default each second; implies --quick\n"
    "  --prometheus          print metrics; implies --quick\n";

typedef struct {
    bool json, verbose, prometheus, processes;
    double watch_seconds;
} presentation;

static void print_text(const brt_report *report, bool verbose) {
    print_device_table(report);
    for (int i = 0; verbose && i < report->count; i++) {
        print_device_details(report->devices[i]);
    }
}

/* It ends with a signal, or when nobody reads any more. */
static int watch(berth_machine *machine, const presentation *wanted) {
    double whole;
    double fraction = modf(wanted->watch_seconds, &whole);
    struct timespec interval = {(time_t)whole, (long)(fraction * 1e9)};
    bool is_terminal = isatty(STDOUT_FILENO);
    berth_error error;
    do {
        fputs(is_terminal ? "\033[H\033[J" : "", stdout);
        print_text(&machine->report, wanted->verbose);
        putchar('\n');
        if (!cli_flush_output()) {
            return EXIT_CANNOT;
        }
        nanosleep(&interval, NULL);
    } while (berth_refresh(machine, &error) == BERTH_OK);
    return cli_fail(&error);
}

static int present(berth_machine *machine, const presentation *wanted) {
    if (wanted->json) {
        return cli_print_json(report_as_json(&machine->report, wanted->processes));
    }
    if (wanted->watch_seconds > 0) {
        return watch(machine, wanted);
    }
    if (wanted->prometheus) {
        print_metrics(&machine->report);
    } else {
        print_text(&machine->report, wanted->verbose);
    }
    if (wanted->processes) {
        print_processes(&machine->report);
    }
    return EXIT_DONE;
}

int devices_command(int argc, char **argv) {
    static const struct option flags[] = {DISCOVERY_FLAGS,
                                          {"json", no_argument, NULL, 'j'},
                                          {"verbose", no_argument, NULL, 'v'},
                                          {"watch", optional_argument, NULL, 'w'},
                                          {"prometheus", no_argument, NULL, 'p'},
                                          {"processes", no_argument, NULL, 'P'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    berth_discovery_options options = {.size = sizeof options};
    presentation wanted = {0};
    for (int flag; (flag = getopt_long(argc, argv, ":vh", flags, NULL)) != -1;) {
        if (flag == 'h') {
            return print_discovery_help(help);
        }
        if (flag == 'j') {
            wanted.json = true;
        } else if (flag == 'v') {
            wanted.verbose = true;
        } else if (flag == 'P') {
            wanted.processes = true;
        } else if (flag == 'p') {
            wanted.prometheus = true;
            options.quick = true;
        } else if (flag == 'w') {
            options.quick = true;
            if (!brt_parse_seconds(optarg ? optarg : "1", &wanted.watch_seconds)) {
                return cli_usage_error(argv[0], "--watch takes a positive number of seconds");
            }
        } else if (take_discovery_flag(flag, argv, &options)) {
            return EXIT_BAD_INPUT;
        }
    }
    if (wanted.json + wanted.prometheus + (wanted.watch_seconds > 0) > 1) {
        return cli_usage_error(argv[0], "give only one of --json, --prometheus and --watch");
    }
    /* What runs again and again must leave no orphans to a container that does not reap them. */
    bool repeats = wanted.prometheus || wanted.watch_seconds > 0;
    if (repeats && wanted.processes) {
        return cli_usage_error(argv[0], "--processes goes with neither --prometheus nor --watch");
    }
    const unsigned extras =
        (repeats ? 0 : BRT_EXITS_NEXT) | (wanted.processes ? BRT_LISTS_CLIENTS : 0);
    berth_machine *machine = NULL;
    int status = discover_machine(argc, argv, &options, extras, &machine);
    status = status ? status : present(machine, &wanted);
    berth_machine_free(machine);
    return status;
}
