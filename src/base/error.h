#ifndef BERTH_BASE_ERROR_H
#define BERTH_BASE_ERROR_H

#include <berth/berth.h>

/* For GCC, plain "printf" is the system's own, which on Windows predates C99. */
#ifdef __clang__
#define BRT_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#else
#define BRT_PRINTF(format_at) __attribute__((format(gnu_printf, format_at, (format_at) + 1)))
#endif

void brt_describe(berth_error *error, berth_status status, const char *format, ...) BRT_PRINTF(3);

/* Fills `error`, which may be NULL, and yields `status`. A macro, so that compilers and analysers
 * see which status comes back. */
#define brt_fail(error, status, ...) (brt_describe(error, status, __VA_ARGS__), (status))

#define brt_no_memory(error, what) \
    brt_fail(error, BERTH_OUT_OF_MEMORY, "the host has too little memory for %s", what)

/* Gives the caller, whose error may be NULL, a failure that could not be mended. */
static inline berth_status brt_pass_on(berth_error *error, const berth_error *cause) {
    return brt_fail(error, cause->status, "%s", cause->message);
}

void brt_log(berth_log_level level, const char *format, ...) BRT_PRINTF(2);

#endif
