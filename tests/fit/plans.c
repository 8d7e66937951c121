#include "fit/plans.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static json_t *plan;
static char line[1 << 15];

shell_result take_plan(shell_result result) {
    if (!*result.out) {
        fail_msg("no plan, and exit status %d: %s", result.status, result.err);
    }
    json_decref(plan);
    plan = parse_json(result.out);
    size_t i, length = 0;
    json_t *word;
    json_array_foreach (plan_field("args"), i, word) {
        length += snprintf(line + length, sizeof line - length, "%s%s", i ? " " : "",
                           json_string_value(word));
        assert_true(length < sizeof line);
    }
    return result;
}

shell_result fit(const char *model, const char *flags_format, ...) {
    char flags[sizeof line];
    va_list values;
    va_start(values, flags_format);
    vsnprintf(flags, sizeof flags, flags_format, values);
    va_end(values);
    return take_plan(run_shell(BERTH " fit '%s' --json --host-free 1T %s", model, flags));
}

void expect_refusal(const char *model, const char *flags, const char *cause) {
    shell_result result =
        run_shell(BERTH " fit '%s' --gpu-free 24G --host-free 1T %s", model, flags);
    assert_contains(result.err, cause);
    assert_int_equal(result.status, 2);
    assert_string_equal(result.out, "");
}

const json_t *plan_field(const char *name) {
    const json_t *field = json_object_get(plan, name);
    assert_non_null(field);
    return field;
}

const char *plan_text(const char *name) {
    return json_string_value(plan_field(name));
}

int gpu_count(void) {
    return (int)json_array_size(plan_field("devices"));
}

const char *arguments(void) {
    return line;
}

int argument(const char *flag) {
    char spaced[32];
    int length = snprintf(spaced, sizeof spaced, "%s ", flag);
    assert_contains(line, spaced);
    return (int)strtol(strstr(line, spaced) + length, NULL, 10);
}

int64_t bytes_of(int device, const char *part) {
    char name[32];
    snprintf(name, sizeof name, "%s_bytes", part);
    const json_t *usage =
        device == HOST ? plan_field("host") : json_array_get(plan_field("devices"), device);
    assert_true(json_is_integer(json_object_get(usage, name)));
    return json_integer_value(json_object_get(usage, name));
}

int mib(int device, const char *part) {
    return (int)(bytes_of(device, part) >> 20);
}

int used_mib(int device) {
    int64_t stored = bytes_of(device, "model") + bytes_of(device, "context");
    return (int)((stored + bytes_of(device, "compute")) >> 20);
}
