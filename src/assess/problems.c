/* Keeping the problems of a device or of the machine, errors first. */
#include "assess/steps.h"

#include "base/memory.h"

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
