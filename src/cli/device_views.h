/* The ways in which a report on the devices is printed. */
#ifndef BERTH_CLI_DEVICE_VIEWS_H
#define BERTH_CLI_DEVICE_VIEWS_H

#include "cli/cli.h"
#include "discovery/machine.h"

enum { FIGURE_COUNT = 5, ATTRIBUTE_COUNT = 6 };

extern const char *const figure_names[FIGURE_COUNT];
extern const char *const attribute_names[ATTRIBUTE_COUNT];
extern const char *const severity_names[];

berth_figure figure_of(const berth_device *device, int which);
int attribute_of(const berth_device *device, int which);

/* Whether an API lists the device, or has failed on it. */
bool has_view(const berth_device *device, int api);

/* Each gives NULL for lack of memory. */
json_t *report_as_json(const brt_report *report, bool with_processes);
json_t *processes_as_json(const brt_report *report, const brt_device *device);
json_t *problem_as_json(const berth_problem *problem);

typedef struct {
    char text[24];
} size_text;

/* Such as "78.7 GiB", or "-" if unknown. */
size_text spell_size(int64_t bytes);

void print_device_table(const brt_report *report);
void print_device_details(const brt_device *device);
void print_unified_memory(const berth_device *device);
void print_processes(const brt_report *report);
void print_metrics(const brt_report *report);

#endif
