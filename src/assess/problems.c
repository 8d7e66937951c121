#include "assess/problems.h"

#include "assess/nvidia.h"
#include "assess/windows.h"
#include "base/memory.h"
#include "base/numbers.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void flatten(char *text) {
    for (; (text = strpbrk(text, "\n\t")); text++) {
        *text = ' ';
    }
}

void brt_add_problem(brt_report *report, brt_device *device, berth_severity severity,
                     const char *code, const char *remedy, const char *reason_format, ...) {
    brt_problems *list = device ? &device->problems : &report->problems;
    char reason[1024];
    va_list arguments;
    va_start(arguments, reason_format);
    vsnprintf(reason, sizeof reason, reason_format, arguments);
    va_end(arguments);
    flatten(reason);
    char on_windows[BRT_REMEDY_BYTES];
    if (report->is_windows && brt_spell_windows_remedy(device, code, remedy, on_windows)) {
        remedy = on_windows;
    }

    int at = 0;
    for (int i = 0; i < list->count; i++) {
        if (!strcmp(list->items[i].reason, reason)) {
            return;
        }
        at += list->items[i].severity >= severity;
    }
    berth_problem *items = brt_reallocate(list->items, list->count + 1, sizeof *items);
    list->items = items ? items : list->items;
    /* One block holds both texts. */
    char *texts = items ? brt_allocate(1, strlen(reason) + strlen(remedy) + 2) : NULL;
    if (!texts) {
        report->incomplete = true;
        return;
    }
    char *second = stpcpy(texts, reason) + 1;
    stpcpy(second, remedy);
    flatten(second);
    memmove(items + at + 1, items + at, (size_t)(list->count++ - at) * sizeof *items);
    items[at] = (berth_problem){code, severity, texts, second};
}

void brt_spell_load_remedy(const brt_fact_prefix *outcome, char *text, size_t bytes) {
    const char *message = brt_fact_or(outcome, "message", "");
    const char *end = strstr(message, ": cannot open shared object file");
    const char *missing = end;
    while (missing && missing > message && !strchr(" /", missing[-1])) {
        missing--;
    }
    if (end) {
        snprintf(text, bytes,
                 "Install the package that has %.*s. If you have the file, add its folder to "
                 "/etc/ld.so.conf.d, then: sudo ldconfig",
                 (int)brt_min(end - missing, 100), missing);
    } else {
        snprintf(text, bytes, "Reinstall that runtime, from packages for this system's release.");
    }
}

void brt_add_probe_problem(brt_report *report, brt_device *device, int probe,
                           const brt_fact_prefix *outcome) {
    brt_diagnosis found = {"probe-failed",
                           "Update or reinstall that runtime, and look for the kernel driver's "
                           "complaints in: sudo dmesg",
                           ""};
    if (brt_ended_as(outcome, "timeout")) {
        found = (brt_diagnosis){
            "timeout",
            "If the machine is only slow, allow more time: export BERTH_TIMEOUT=60. "
            "If that does not help, reboot.",
            " Its driver is unresponsive."};
    } else if (!brt_ended_as(outcome, "failed")) {
        found.code = "probe-crashed";
    } else if (brt_fact(outcome, "wrong_at")) {
        found.code = "wrong-answer";
    } else if (report->is_windows) {
        brt_explain_on_windows(probe, outcome, &found);
    } else if (brt_fact_is(outcome, "stage", "load")) {
        brt_spell_load_remedy(outcome, found.remedy, sizeof found.remedy);
    } else if (probe == BERTH_CUDA) {
        brt_explain_cuda(report, device, outcome, &found);
    } else if (probe == BERTH_NVML) {
        brt_explain_nvml(report, outcome, &found);
    }
    char what[600];
    brt_describe_outcome(outcome, what, sizeof what);
    brt_add_problem(report, device, BERTH_SEVERITY_ERROR, found.code, found.remedy, "%s %s.%s",
                    brt_probe_titles[probe], what, found.cause);
}
