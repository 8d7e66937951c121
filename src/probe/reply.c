/* The child's side of the conversation. */
#include "probe/probe.h"

#include "observe/protocol.h"
#include "os/parent.h"
#include "os/system.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char unsent[16 * BRT_LINE_BYTES];
static size_t unsent_bytes;
static char subject[24];
static const char *(*code_name)(int code);

static void flush(void) {
    if (!brt_send_reply(unsent, unsent_bytes)) {
        brt_quit(EXIT_FAILURE);
    }
    unsent_bytes = 0;
}

/* A host that ignores SIGCHLD never learns how a child died, so the child says it. */
void brt_report_crash(int number) {
    char lines[] = "signal 00\nend crashed\n";
    lines[7] = (char)('0' + number / 10);
    lines[8] = (char)('0' + number % 10);
    brt_quit(brt_send_reply(lines, sizeof lines - 1) ? 128 + number : EXIT_FAILURE);
}

void brt_say(const char *name, const char *format, ...) {
    char text[BRT_LINE_BYTES - 128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *at = text; (at = strchr(at, '\n'));) {
        *at = ' ';
    }
    if (unsent_bytes + BRT_LINE_BYTES > sizeof unsent) {
        flush();
    }
    unsent_bytes +=
        (size_t)snprintf(unsent + unsent_bytes, BRT_LINE_BYTES, "%s%s %s\n", subject, name, text);
}

void brt_say_number(const char *name, uint64_t value) {
    brt_say(name, "%" PRIu64, value);
}

void brt_say_pci(uint32_t domain, uint32_t bus, uint32_t slot, uint32_t function) {
    brt_say("pci", "%04x:%02x:%02x.%x", domain, bus, slot, function);
}

void brt_say_uuid(const uint8_t bytes[16]) {
    char text[40];
    char *end = text;
    for (int i = 0; i < 16; i++) {
        end += sprintf(end, i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", bytes[i]);
    }
    if (text[strspn(text, "0-")]) {
        brt_say("uuid", "%s", text);
    }
}

static uint64_t number_of(const void *luid) {
    uint64_t number;
    memcpy(&number, luid, sizeof number);
    return number;
}

void brt_say_luid(const void *luid) {
    if (number_of(luid)) {
        brt_say("luid", "%" PRIx64, number_of(luid));
    }
}

void brt_speak_of_adapter(const void *luid) {
    flush();
    snprintf(subject, sizeof subject, "%" PRIx64 "/", number_of(luid));
}

void brt_speak_of(int device) {
    subject[0] = '\0';
    if (device >= 0) {
        /* What is known of the earlier devices survives a crash on this one. */
        flush();
        snprintf(subject, sizeof subject, "%d/", device);
    }
}

void brt_stage(const char *name) {
    brt_say("stage", "%s", name);
    flush();
}

void brt_end_answer(const char *outcome) {
    brt_speak_of(-1);
    brt_say("end", "%s", outcome);
    flush();
}

void brt_give_up(const char *outcome, const char *format, ...) {
    char text[BRT_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    brt_speak_of(-1);
    brt_say("message", "%s", text);
    brt_end_answer(outcome);
    brt_quit(EXIT_FAILURE);
}

void brt_name_codes_with(const char *(*name)(int code)) {
    code_name = name;
}

void brt_require(int64_t code, const char *call) {
    if (code == 0) {
        return;
    }
    const char *name = code_name ? code_name((int)code) : NULL;
    brt_speak_of(-1);
    brt_say("code", "%" PRId64, code);
    if (name) {
        brt_give_up("failed", "%s returned %" PRId64 " (%s)", call, code, name);
    }
    brt_give_up("failed", code > 0xffff ? "%s returned %#" PRIx64 : "%s returned %" PRId64, call,
                code);
}

void *brt_require_library(const char *const *sonames, const char *const *names, void *functions) {
    void *library = NULL;
    berth_error error;
    if (brt_is_privileged()) {
        brt_say("privileged", "1");
    }
    brt_stage("load");
    for (const char *const *soname = sonames; *soname && !library; soname++) {
        if (!brt_library_open((const char *[]){*soname, NULL}, &library, &error)) {
            break;
        }
        if (!brt_is_absent(*soname, &error)) {
            brt_give_up("failed", "%s does not load: %s", *soname, error.message);
        }
    }
    if (!library) {
        brt_give_up("skipped", "%s is not installed", sonames[0]);
    }
    char path[PATH_MAX];
    if (brt_library_path(library, names[0], path)) {
        brt_say("library", "%s", path);
    }
    if (brt_library_bind(library, names, functions, &error)) {
        brt_give_up("failed", "the library is too old: %s", error.message);
    }
    return library;
}

void brt_say_unified(const int attributes[6], int (*value)(int attribute, int device), int device) {
    static const char *const names[] = {"managedMemory",
                                        "concurrentManagedAccess",
                                        "pageableMemoryAccess",
                                        "pageableMemoryAccessUsesHostPageTables",
                                        "directManagedMemAccessFromHost",
                                        "hostNativeAtomicSupported"};
    for (int i = 0; i < 6; i++) {
        brt_say(names[i], "%d", value(attributes[i], device));
    }
}
