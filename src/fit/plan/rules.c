#include "fit/plan/rules.h"

#include "base/error.h"
#include "base/memory.h"

#include <regex.h>
#include <string.h>

/* The longest that one character of a pattern can become. */
enum { EXPANSION = 3 };

/* llama.cpp's patterns are ECMAScript. These two forms are the ones in use that POSIX lacks. */
static void translate(const char *pattern, const char *end, char *posix) {
    bool in_brackets = false;
    while (pattern < end) {
        if (!strncmp(pattern, "\\d", 2)) {
            posix = stpcpy(posix, in_brackets ? "0-9" : "[0-9]");
            pattern += 2;
        } else if (!strncmp(pattern, "(?:", 3)) {
            *posix++ = '(';
            pattern += 3;
        } else if (*pattern == '\\' && pattern + 1 < end) {
            *posix++ = *pattern++;
            *posix++ = *pattern++;
        } else {
            in_brackets = *pattern == '[' || (in_brackets && *pattern != ']');
            *posix++ = *pattern++;
        }
    }
    *posix = '\0';
}

static berth_status compile(const char *pattern, const char *end, regex_t *compiled,
                            berth_error *error) {
    char *posix = BRT_NEW(char, EXPANSION *(end - pattern) + 1);
    if (!posix) {
        return brt_no_memory(error, "an -ot pattern");
    }
    translate(pattern, end, posix);
    int fault = regcomp(compiled, posix, REG_EXTENDED | REG_NOSUB);
    brt_free(posix);
    if (fault) {
        char cause[80];
        regerror(fault, compiled, cause, sizeof cause);
        return brt_fail(error, BERTH_BAD_OPTION, "-ot: cannot use the pattern '%.*s': %s",
                        (int)(end - pattern), pattern, cause);
    }
    return BERTH_OK;
}

static berth_status apply_rule(const char *rule, const char *end, const brt_model *model,
                               brt_budgets *budgets, int8_t overrides[], berth_error *error) {
    const char *equals = memchr(rule, '=', end - rule);
    if (!equals) {
        return brt_fail(error, BERTH_BAD_OPTION, "-ot needs PATTERN=DEVICE, not '%.*s'",
                        (int)(end - rule), rule);
    }
    size_t length = end - equals - 1;
    int device = budgets->gpu_count;
    berth_status status = BERTH_OK;
    if (length != 3 || strncmp(equals + 1, "CPU", length) != 0) {
        status = brt_find_gpu(budgets, equals + 1, length, &device, error);
    }
    regex_t pattern;
    status = status ? status : compile(rule, equals, &pattern, error);
    if (status) {
        return status;
    }
    for (int i = 0; i < model->file.tensor_count; i++) {
        if (overrides[i] == BRT_NO_DEVICE &&
            regexec(&pattern, model->file.tensors[i].name, 0, NULL, 0) == 0) {
            overrides[i] = (int8_t)device;
        }
    }
    regfree(&pattern);
    return BERTH_OK;
}

berth_status brt_apply_rules(const brt_settings *settings, const brt_model *model,
                             brt_budgets *budgets, int8_t overrides[], berth_error *error) {
    memset(overrides, BRT_NO_DEVICE, model->file.tensor_count);
    berth_status status = BERTH_OK;
    for (int i = 0; i < settings->rule_list_count; i++) {
        for (const char *rule = settings->rule_lists[i]; *rule && !status;) {
            const char *end = strchrnul(rule, ',');
            status = apply_rule(rule, end, model, budgets, overrides, error);
            rule = *end ? end + 1 : end;
        }
    }
    for (int i = 0; i < model->file.tensor_count && settings->host_experts_first; i++) {
        if (model->homes[i].expert_matrix >= 0 && model->homes[i].slot < settings->host_experts) {
            overrides[i] = BRT_NO_DEVICE;
        }
    }
    return status;
}
