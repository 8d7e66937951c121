/* The report for a person to read. */
#include "cli/device_views.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    COLUMNS = 8,
    AVAILABLE_COLUMN = 4,
    CAPACITY_COLUMN = 5,
    CELL_BYTES = 128,
    LONGEST_NAME = 40
};

typedef struct {
    char cells[COLUMNS][CELL_BYTES];
} table_row;

size_text spell_size(int64_t bytes) {
    size_text size = {"-"};
    if (bytes >= BRT_GIB) {
        snprintf(size.text, sizeof size.text, "%.1f GiB", (double)bytes / (double)BRT_GIB);
    } else if (bytes >= 0) {
        snprintf(size.text, sizeof size.text, "%d MiB", (int)(bytes / BRT_MIB));
    }
    return size;
}

static const char *or_dash(const char *text) {
    return *text ? text : "-";
}

/* Such as "cuda:0 vulkan:1(failed)". */
static void spell_views(const berth_device *device, char cell[CELL_BYTES]) {
    char *end = cell;
    for (int api = 0; api < BRT_COMPUTE_APIS; api++) {
        berth_view view = device->apis[api];
        if (has_view(device, api)) {
            end = stpcpy(stpcpy(end, end > cell ? " " : ""), brt_probe_names[api]);
            end += view.index < 0 ? 0 : sprintf(end, ":%d", view.index);
            end = stpcpy(end, view.status == BERTH_UNUSABLE ? "(failed)" : "");
        }
    }
    stpcpy(end, end > cell ? "" : "-");
}

static table_row row_of(const berth_device *device) {
    const berth_memory *memory = &device->memory;
    table_row row;
    snprintf(row.cells[0], CELL_BYTES, "%s", device->id);
    snprintf(row.cells[1], LONGEST_NAME + 1, "%s", device->name);
    snprintf(row.cells[2], CELL_BYTES, "%s", or_dash(device->arch));
    snprintf(row.cells[3], CELL_BYTES, "%s", berth_verdict_name(device->status));
    stpcpy(row.cells[AVAILABLE_COLUMN], spell_size(memory->available.bytes).text);
    stpcpy(row.cells[CAPACITY_COLUMN], spell_size(memory->capacity.bytes).text);
    snprintf(row.cells[6], CELL_BYTES, "%s%s", or_dash(memory->available.limited_by),
             strcmp(memory->pool, "host") ? "" : " (shared)");
    spell_views(device, row.cells[7]);
    return row;
}

static void print_row(const table_row *row, const int widths[COLUMNS]) {
    for (int k = 0; k + 1 < COLUMNS; k++) {
        bool is_number = k == AVAILABLE_COLUMN || k == CAPACITY_COLUMN;
        printf("%*s  ", is_number ? widths[k] : -widths[k], row->cells[k]);
    }
    puts(row->cells[COLUMNS - 1]);
}

static void print_rows(const brt_report *report) {
    static const table_row heading = {
        {"ID", "NAME", "ARCH", "STATUS", "AVAILABLE", "CAPACITY", "LIMIT", "APIS"}};
    int widths[COLUMNS] = {0};
    for (int i = -1; i < report->count; i++) {
        table_row row = i < 0 ? heading : row_of(&report->devices[i]->shown);
        for (int k = 0; k < COLUMNS; k++) {
            widths[k] = (int)brt_max(widths[k], (int64_t)strlen(row.cells[k]));
        }
    }
    for (int i = -1; i < report->count; i++) {
        table_row row = i < 0 ? heading : row_of(&report->devices[i]->shown);
        print_row(&row, widths);
    }
}

static void print_host(const berth_host *host) {
    if (host->total_bytes < 0 && host->available_bytes < 0) {
        puts("Host memory: unknown");
        return;
    }
    printf("Host memory: %s available of %s",
           host->available_bytes < 0 ? "an unknown amount" : spell_size(host->available_bytes).text,
           host->total_bytes < 0 ? "an unknown total" : spell_size(host->total_bytes).text);
    if (!strcmp(host->limited_by, "cgroup")) {
        printf(", under a cgroup limit of %s", spell_size(host->cgroup_limit_bytes).text);
    }
    if (host->huge_pages_free_bytes > 0) {
        printf(", besides %s of free huge pages", spell_size(host->huge_pages_free_bytes).text);
    }
    putchar('\n');
}

/* Only what explains a status; the rest is the doctor's. */
static void print_chief_problems(const brt_report *report) {
    int count = report->host.problem_count;
    for (int i = 0; i < report->count; i++) {
        const berth_device *device = &report->devices[i]->shown;
        count += device->problem_count;
        if (device->problem_count && (!device->eligible || device->problems->severity)) {
            printf("%s: %s\n", device->id, device->problems->reason);
        }
    }
    for (int i = 0; i < report->host.problem_count; i++) {
        puts(report->host.problems[i].reason);
    }
    if (count) {
        printf("'berth doctor' explains %d finding%s.\n", count, count == 1 ? "" : "s");
    }
}

void print_device_table(const brt_report *report) {
    if (report->count) {
        print_rows(report);
        putchar('\n');
    } else {
        puts("No GPU was found.");
    }
    print_host(&report->host);
    print_chief_problems(report);
}

void print_unified_memory(const berth_device *device) {
    static const char *const levels[] = {"unknown",
                                         "none",
                                         "limited, with no access while a kernel runs",
                                         "full, for managed allocations only",
                                         "full, for all memory, coherent in software",
                                         "full, for all memory, coherent in hardware"};
    printf("  Unified memory: %s\n", levels[device->unified.level]);
    for (int i = 0; i < ATTRIBUTE_COUNT; i++) {
        if (attribute_of(device, i) >= 0) {
            printf("    %s : %d\n", attribute_names[i], attribute_of(device, i));
        }
    }
}

static size_text in_mib(int64_t bytes) {
    size_text size = {"-"};
    if (bytes >= 0) {
        snprintf(size.text, sizeof size.text, "%" PRId64, bytes / BRT_MIB);
    }
    return size;
}

void print_device_details(const brt_device *device) {
    const berth_device *shown = &device->shown;
    printf("\n%s  %s%s%s\n", shown->id, shown->name, *shown->uuid ? "  " : "", shown->uuid);
    printf("  %-12s%10s  %-12s%s\n", "FIGURE", "MiB", "SOURCE", "LIMIT");
    for (int i = 0; i < FIGURE_COUNT; i++) {
        berth_figure figure = figure_of(shown, i);
        printf("  %-12s%10s  %-12s%s\n", figure_names[i], in_mib(figure.bytes).text,
               or_dash(figure.source), or_dash(figure.limited_by));
    }
    printf("  %-12s%10s%10s\n", "SOURCE", "TOTAL MiB", "FREE MiB");
    for (int i = 0; i < BRT_MEMORY_SOURCES; i++) {
        brt_reading reading = device->readings[i];
        if (reading.total >= 0 || reading.free >= 0) {
            printf("  %-12s%10s%10s\n", brt_memory_source_names[i], in_mib(reading.total).text,
                   in_mib(reading.free).text);
        }
    }
    print_unified_memory(shown);
}
