#include "fuzz/machine.h"

#include "assess/choice.h"

#undef NDEBUG
#include <assert.h>
#include <string.h>

static void check_text(const char *text) {
    for (; *text; text++) {
        assert(*text >= ' ' && *text <= '~');
    }
}

static void check_problems(const berth_problem *problems, int count) {
    for (int i = 0; i < count; i++) {
        check_text(problems[i].reason);
        check_text(problems[i].remedy);
        assert(*problems[i].remedy && (i == 0 || problems[i].severity <= problems[i - 1].severity));
    }
}

static void check_device(const berth_device *device) {
    const berth_memory *memory = &device->memory;
    const char *const texts[] = {device->id,   device->pci,  device->uuid,
                                 device->arch, device->name, memory->pool};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        check_text(texts[i]);
    }
    check_problems(device->problems, device->problem_count);
    assert(memory->capacity.bytes < 0 || memory->available.bytes <= memory->capacity.bytes);
    assert(memory->available.bytes < 0 ||
           (*memory->available.source && *memory->available.limited_by));
    assert(memory->reachable.bytes >= memory->managed.bytes);
    assert(device->status == BERTH_USABLE || device->status == BERTH_UNCHECKED ||
           device->problem_count > 0);
}

void check_report(const brt_report *report) {
    static brt_choice choice;
    for (int i = 0; i < report->count; i++) {
        check_device(&report->devices[i]->shown);
        assert(i == 0 || strcmp(report->devices[i]->id, report->devices[i - 1]->id) != 0);
    }
    check_problems(report->host.problems, report->host.problem_count);
    brt_choose_devices(report, &(brt_wish){0}, &choice);
    for (int i = 0; i < choice.setting_count; i++) {
        assert(!strpbrk(choice.settings[i].value, " \t\n'\"\\$`;&|<>(){}*?[~#!"));
    }
}

void for_each_part(const uint8_t *data, size_t bytes,
                   void (*take)(const char *name, const char *text, size_t length)) {
    const char *end = (const char *)data + bytes;
    const char *at = memmem(data, bytes, "== ", 3);
    for (const char *text; at && (text = memchr(at, '\n', (size_t)(end - at)));) {
        char name[96] = "";
        size_t length = (size_t)(text++ - at) - 3;
        memcpy(name, at + 3, length < sizeof name ? length : 0);
        at = memmem(text, (size_t)(end - text), "== ", 3);
        take(name, text, (size_t)((at ? at : end) - text));
    }
}
