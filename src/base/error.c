#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

/* A file's name or a driver's words must not steer the terminal that shows them. */
static void disarm(char *text) {
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) { /* UTF-8 for a C1 control */
            at[0] = at[1] = '?';
        } else if ((*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7f) {
            *at = '?';
        }
    }
}

void brt_describe(berth_error *error, berth_status status, const char *format, ...) {
    if (!error) {
        return;
    }
    /* Through a copy, because a caller may be quoting the message that it replaces. */
    berth_error described = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(described.message, sizeof described.message, format, arguments);
    va_end(arguments);
    disarm(described.message);
    *error = described;
}

void brt_log(berth_log_level level, const char *format, ...) {
    berth_log log = berth_get_log();
    if (!log.write) {
        return;
    }
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    disarm(line);
    log.write(level, line, log.context);
}
