/* The report in Prometheus's text format. A figure that is unknown has no sample. */
#include "cli/device_views.h"

#include <inttypes.h>
#include <stdio.h>

static void declare(const char *name, const char *help) {
    printf("# HELP berth_%s %s\n# TYPE berth_%s gauge\n", name, help, name);
}

/* A report's text has no line breaks, so two characters are left to escape. */
static void print_label(const char *before, const char *name, const char *value) {
    printf("%s%s=\"", before, name);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\') {
            putchar('\\');
        }
        putchar(*value);
    }
    putchar('"');
}

static void start_sample(const char *name, const berth_device *device) {
    printf("berth_%s", name);
    print_label("{", "id", device->id);
}

static void print_identities(const brt_report *report) {
    declare("gpu_info", "Always 1; the labels describe the GPU.");
    for (int i = 0; i < report->count; i++) {
        const berth_device *device = &report->devices[i]->shown;
        start_sample("gpu_info", device);
        print_label(",", "uuid", device->uuid);
        print_label(",", "vendor", brt_vendor_names[device->vendor]);
        print_label(",", "name", device->name);
        print_label(",", "arch", device->arch);
        print_label(",", "pool", device->memory.pool);
        print_label(",", "status", berth_verdict_name(device->status));
        puts("} 1");
    }
}

static void print_errors(const brt_report *report) {
    declare("gpu_errors", "How many of the GPU's problems are errors.");
    for (int i = 0; i < report->count; i++) {
        const berth_device *device = &report->devices[i]->shown;
        int errors = 0;
        for (int k = 0; k < device->problem_count; k++) {
            errors += device->problems[k].severity == BERTH_SEVERITY_ERROR;
        }
        start_sample("gpu_errors", device);
        printf("} %d\n", errors);
    }
}

static void print_figure(const brt_report *report, int which) {
    static const char *const helps[FIGURE_COUNT] = {
        "The most that the device allocator could ever give.",
        "What the vendor's API or driver says is free.",
        "What the device allocator can give now without starving the host.",
        "What managed allocations can take now.", "The larger of driver_free and managed."};
    char name[48];
    snprintf(name, sizeof name, "gpu_%s_bytes", figure_names[which]);
    declare(name, helps[which]);
    for (int i = 0; i < report->count; i++) {
        const berth_device *device = &report->devices[i]->shown;
        if (figure_of(device, which).bytes >= 0) {
            start_sample(name, device);
            printf("} %" PRId64 "\n", figure_of(device, which).bytes);
        }
    }
}

static void print_host_figure(const char *name, const char *help, int64_t bytes) {
    declare(name, help);
    if (bytes >= 0) {
        printf("berth_%s %" PRId64 "\n", name, bytes);
    }
}

void print_metrics(const brt_report *report) {
    print_identities(report);
    print_errors(report);
    for (int which = 0; which < FIGURE_COUNT; which++) {
        print_figure(report, which);
    }
    print_host_figure("host_total_bytes", "The host's memory.", report->host.total_bytes);
    print_host_figure("host_available_bytes", "What the host can give, within its cgroup.",
                      report->host.available_bytes);
}
