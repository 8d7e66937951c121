#include "cli/device_views.h"
#include "cli/discovery.h"
#include "cli/json.h"

#include <stdio.h>

static const char help[] =
    "usage: berth doctor [OPTIONS]\n\n"
    "Explains each problem with the GPUs and gives its remedy. It changes nothing.\n"
    "The exit status is 1 if any problem is an error.\n\n";

typedef struct {
    const char *id; /* empty for the machine's own */
    const berth_problem *items;
    int count;
} findings;

/* Those of each device, and last the machine's. */
static findings findings_at(const brt_report *report, int index) {
    if (index == report->count) {
        return (findings){"", report->host.problems, report->host.problem_count};
    }
    const berth_device *device = &report->devices[index]->shown;
    return (findings){device->id, device->problems, device->problem_count};
}

static int count_problems(const brt_report *report, berth_severity severity) {
    int count = 0;
    for (int i = 0; i <= report->count; i++) {
        findings found = findings_at(report, i);
        for (int k = 0; k < found.count; k++) {
            count += found.items[k].severity == severity;
        }
    }
    return count;
}

/* The report of `berth devices`, with every problem in one more list. */
static json_t *diagnosis_as_json(const brt_report *report) {
    json_t *problems = json_array();
    for (int i = 0; i <= report->count; i++) {
        findings found = findings_at(report, i);
        for (int k = 0; k < found.count; k++) {
            json_t *problem = problem_as_json(&found.items[k]);
            problems = with_item(problems, with_field(problem, "device", text_or_null(found.id)));
        }
    }
    return with_field(report_as_json(report, false), "problems", problems);
}

static void print_findings(findings found) {
    for (int i = 0; i < found.count; i++) {
        const berth_problem *each = &found.items[i];
        printf("  %s [%s]: %s\n    %s\n", severity_names[each->severity], each->code, each->reason,
               each->remedy);
    }
    putchar('\n');
}

static void print_diagnosis(const brt_report *report) {
    for (int i = 0; i < report->count; i++) {
        const berth_device *device = &report->devices[i]->shown;
        printf("%s  %s%s%s%s: %s\n", device->id, device->name, *device->arch ? " (" : "",
               device->arch, *device->arch ? ")" : "", berth_verdict_name(device->status));
        if (device->unified.level != BERTH_UNIFIED_UNKNOWN) {
            print_unified_memory(device);
        }
        print_findings(findings_at(report, i));
    }
    if (!report->count) {
        puts("No GPU was found, by the kernel's files or by any vendor library that was asked.\n");
    }
    if (report->host.problem_count) {
        puts("This machine");
        print_findings(findings_at(report, report->count));
    }
    int errors = count_problems(report, BERTH_SEVERITY_ERROR);
    int advice = count_problems(report, BERTH_SEVERITY_ADVICE);
    printf("%d error%s, %d piece%s of advice.\n", errors, errors == 1 ? "" : "s", advice,
           advice == 1 ? "" : "s");
}

int doctor_command(int argc, char **argv) {
    static const struct option flags[] = {
        DISCOVERY_FLAGS, {"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
    berth_discovery_options options = {.size = sizeof options};
    bool json = false;
    for (int flag; (flag = getopt_long(argc, argv, ":h", flags, NULL)) != -1;) {
        if (flag == 'h') {
            return print_discovery_help(help);
        }
        if (flag == 'j') {
            json = true;
        } else if (take_discovery_flag(flag, argv, &options)) {
            return EXIT_BAD_INPUT;
        }
    }
    berth_machine *machine = NULL;
    int status = discover_machine(argc, argv, &options, 0, &machine);
    if (status) {
        return status;
    }
    if (json) {
        status = cli_print_json(diagnosis_as_json(&machine->report));
    } else {
        print_diagnosis(&machine->report);
    }
    status = count_problems(&machine->report, BERTH_SEVERITY_ERROR) ? EXIT_CANNOT : status;
    berth_machine_free(machine);
    return status;
}
