#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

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
    log.write(level, line, log.context);
}
