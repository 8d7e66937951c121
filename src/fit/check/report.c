#include "fit/check/report.h"

#include "base/numbers.h"
#include "base/words.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MIB = 1 << 30 };

/* The number at `*text`, which must be followed by `next`; or else -1. */
static int64_t take_mib(const char **text, const char *next) {
    char *end;
    int64_t mib = strtoll(*text, &end, 10);
    bool valid = end > *text && mib >= 0 && mib <= MOST_MIB;
    end += strspn(end, " ");
    valid = valid && *end && strchr(next, *end);
    *text = end + valid;
    return valid ? mib * BRT_MIB : -1;
}

/* A row is for a GPU, for another kind of its memory such as CUDA0_Split, or for the host's. */
static int device_of_row(brt_server_report *report, const char *name, bool has_total) {
    const brt_budgets *budgets = report->budgets;
    for (int gpu = 0; gpu < budgets->gpu_count; gpu++) {
        const char *rest = brt_after(name, budgets->gpus[gpu].name);
        if (rest && !isdigit((unsigned char)*rest)) {
            return gpu;
        }
    }
    if (has_total) {
        snprintf(report->stranger, sizeof report->stranger, "%.*s", (int)strcspn(name, " "), name);
    }
    return budgets->gpu_count;
}

/* "NAME (DESCRIPTION) | TOTAL = FREE + (SUM = MODEL + CONTEXT + COMPUTE) + OTHER |", where the
 * host has only what is in brackets. */
static void read_row(brt_server_report *report, const char *row) {
    const char *figures = strrchr(row, '=');
    if (!figures || report->table_count < 1 || report->table_count > 2) {
        return;
    }
    figures++;
    brt_bytes bytes = {.model = take_mib(&figures, "+")};
    bytes.context = take_mib(&figures, "+");
    bytes.compute = take_mib(&figures, ")|");
    if (bytes.model >= 0 && bytes.context >= 0 && bytes.compute >= 0) {
        int device = device_of_row(report, row, figures[-1] == ')');
        brt_bytes *sum = &report->tables[report->table_count - 1][device];
        *sum = brt_sum(*sum, bytes);
        report->listed |= report->table_count == 1 ? 1U << device : 0;
        report->is_complete |= brt_total(*sum) > MOST_MIB * BRT_MIB * 3; /* before sums overflow */
    }
}

static const char *after(const char *line, const char *words) {
    const char *found = strstr(line, words);
    return found ? found + strlen(words) : NULL;
}

static void keep_complaint(brt_server_report *report, const char *line) {
    /* A logged line starts with a time and a letter for its level. */
    const char *logged = line + strspn(line, "0123456789.");
    bool is_logged = logged > line && logged[0] == ' ' && logged[1] && logged[2] == ' ';
    bool is_error =
        (is_logged && logged[1] == 'E') || brt_after(line, "error") || strstr(line, "GGML_ASSERT");
    if (!report->has_error && *line) {
        snprintf(report->complaint, sizeof report->complaint, "%s", is_logged ? logged + 3 : line);
        report->has_error = is_error;
    }
}

void brt_read_server_line(brt_server_report *report, const char *line) {
    const char *rest;
    keep_complaint(report, line);
    if (strstr(line, "| memory breakdown")) {
        report->table_count++;
    } else if ((rest = after(line, "|   - "))) {
        read_row(report, rest);
    } else if ((rest = after(line, "worst-case memory usage of mmproj is "))) {
        int64_t bytes = take_mib(&rest, ".M");
        report->projector = bytes < 0 ? 0 : bytes + BRT_MIB;
    } else if (brt_after(line, "Available devices")) {
        report->lists_devices = true;
    } else if (report->lists_devices && !*report->first_gpu && strstr(line, " MiB free)")) {
        rest = line + strspn(line, " ");
        int length = (int)strcspn(rest, ":");
        if (isdigit((unsigned char)rest[brt_max(length - 1, 0)])) { /* which leaves out BLAS */
            snprintf(report->first_gpu, sizeof report->first_gpu, "%.*s", length, rest);
        }
    }
    report->lacks_device |= strstr(line, "invalid device") || strstr(line, "unknown buffer type") ||
                            strstr(line, "invalid value for main_gpu");
    /* After any of these it would go on to load the model. */
    report->is_complete |= strstr(line, "projected to use") ||
                           strstr(line, "fitting params to free memory took") ||
                           strstr(line, "model loaded");
}
