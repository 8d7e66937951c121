#include "devices/expect.h"

#include "observe/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static json_t *report;

void take_report(shell_result result) {
    assert_string_equal(result.err, "");
    assert_int_equal(result.status, 0);
    json_decref(report);
    report = NULL;
    report = parse_json(result.out);
}

/* A replay's reasons lack the folders' names. */
static void cut_texts_at_paths(json_t *part) {
    size_t index;
    const char *key;
    json_t *inner;
    json_array_foreach (part, index, inner) {
        cut_texts_at_paths(inner);
    }
    json_object_foreach (part, key, inner) {
        const char *text = json_string_value(inner);
        if (text && !strcmp(key, "reason") && strchr(text, '/')) {
            json_object_set_new(part, key, json_stringn(text, strcspn(text, "/")));
        } else {
            cut_texts_at_paths(inner);
        }
    }
}

void survey(const char *flags_format, ...) {
    char flags[1024];
    va_list arguments;
    va_start(arguments, flags_format);
    vsnprintf(flags, sizeof flags, flags_format, arguments);
    va_end(arguments);
    assert_int_equal(run_berth("capture -o %s/capture.json %s", machine_root(), flags).status, 0);
    take_report(run_shell("env -i " BERTH " --json --replay %s/capture.json", machine_root()));
    json_t *replayed = json_incref(report);
    survey_once(flags);
    json_t *live = json_deep_copy(report);
    cut_texts_at_paths(live);
    cut_texts_at_paths(replayed);
    if (!json_equal(live, replayed)) {
        fail_msg("%s\nreplays as\n%s", json_dumps(report, 0), json_dumps(replayed, 0));
    }
    json_decref(live);
    json_decref(replayed);
}

void survey_once(const char *flags) {
    take_report(run_berth("devices --json %s", flags));
}

void survey_files(void) {
    take_report(run_shell(BERTH " devices --json --root %s", machine_root()));
}

const json_t *report_part(const char *path) {
    const json_t *part = *path <= '9' ? json_object_get(report, "devices") : report;
    const char *rest = path;
    for (char step[64]; brt_next_item(&rest, ".", step, sizeof step);) {
        part = json_is_array(part) ? json_array_get(part, (size_t)brt_parse_number(step))
                                   : json_object_get(part, step);
    }
    if (!part) {
        fail_msg("there is no %s in %s", path, json_dumps(report, 0));
    }
    return part;
}

int64_t number_at(const char *path) {
    assert_true(json_is_integer(report_part(path)));
    return json_integer_value(report_part(path));
}

void expect(const char *path, const char *expected) {
    const json_t *part = report_part(path);
    char *text = json_dumps(part, JSON_ENCODE_ANY);
    const char *found = json_is_string(part) ? json_string_value(part) : text;
    if (strcmp(found, expected) != 0) {
        fail_msg("%s is %s, not %s, in %s", path, found, expected, json_dumps(report, 0));
    }
    free(text);
}

void expect_devices(int count) {
    if (json_array_size(report_part("devices")) != (size_t)count) {
        fail_msg("there are not %d devices in %s", count, json_dumps(report, 0));
    }
}

void expect_number(const char *path, int64_t number) {
    char digits[24];
    snprintf(digits, sizeof digits, "%lld", (long long)number);
    expect(path, number < 0 ? "null" : digits);
}

void expect_bytes(int device, const char *figure, int64_t bytes) {
    char path[64];
    snprintf(path, sizeof path, "%d.memory.%s_bytes", device, figure);
    expect_number(path, bytes);
}

static const json_t *device_part(int device, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "%d.%s", device, name);
    return report_part(device == THE_MACHINE ? "host.problems" : path);
}

void expect_status(int device, const char *status) {
    char path[32];
    snprintf(path, sizeof path, "%d.status", device);
    expect(path, status);
}

static const char *field(const json_t *object, const char *name) {
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "null";
}

void expect_view(int device, const char *api, const char *status, int index) {
    const json_t *views = device_part(device, "apis");
    for (size_t i = 0; i < json_array_size(views); i++) {
        const json_t *view = json_array_get(views, i);
        const json_t *number = json_object_get(view, "index");
        if (!strcmp(field(view, "api"), api) && !strcmp(field(view, "status"), status) &&
            (json_is_null(number) ? BERTH_UNKNOWN : json_integer_value(number)) == index) {
            return;
        }
    }
    fail_msg("device %d is not %s as %s:%d in %s", device, status, api, index,
             json_dumps(report, 0));
}

static bool has_problem(int device, const char *code, const char *part) {
    const json_t *problems = device_part(device, "problems");
    bool has = false;
    for (size_t i = 0; i < json_array_size(problems); i++) {
        const json_t *problem = json_array_get(problems, i);
        has |= !strcmp(field(problem, "code"), code) &&
               (strstr(field(problem, "reason"), part) || strstr(field(problem, "remedy"), part));
    }
    return has;
}

void expect_problem(int device, const char *code, const char *part) {
    if (!has_problem(device, code, part)) {
        fail_msg("no %s with \"%s\" is in %s", code, part,
                 json_dumps(device_part(device, "problems"), 0));
    }
}

void expect_no_problem(int device, const char *code) {
    if (has_problem(device, code, "")) {
        fail_msg("%s is in %s", code, json_dumps(device_part(device, "problems"), 0));
    }
}

void expect_pick(const char *flags, const char *expected) {
    shell_result result = run_berth("pick %s", flags);
    assert_string_equal(result.out, expected);
    assert_int_equal(result.status, 0);
}
