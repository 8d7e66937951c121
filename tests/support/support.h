/* What every test program shares. Include it in place of cmocka.h. */
#ifndef BERTH_TESTS_SUPPORT_H
#define BERTH_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#include <cmocka.h>
#include <jansson.h>

/* The command under test, for use in run_shell's format. */
#ifdef _WIN32
#define BERTH "wine '" BUILD_DIR "/berth.exe'"
#else
#define BERTH "'" BUILD_DIR "/berth'"
#endif

/* A path in a folder that is removed when the program ends. It lasts as long. */
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const char *text);

/* A path under BERTH_CORPUS. Where that is unset the test is skipped, and says so. */
const char *corpus_path(const char *relative);

typedef struct {
    int status; /* the exit status, or 128 plus the signal */
    const char *out;
    const char *err;
} shell_result;

/* Runs a shell command with no input. The result lasts until the next call. */
shell_result run_shell(const char *format, ...) BRT_PRINTF(1);

/* Fails the test unless `text` is one JSON document. The caller releases it. */
json_t *parse_json(const char *text);

void assert_contains(const char *text, const char *part);

#define assert_at_most(value, limit) check_at_most(value, limit, __FILE__, __LINE__)
void check_at_most(double value, double limit, const char *file, int line);

/* Fails with the error's message unless `status` is BERTH_OK. */
void assert_ok(berth_status status, const berth_error *error);

/* Installs an allocator whose k-th call fails, counted from 1; with 0, none does. */
void fail_allocation(int64_t k);

typedef struct {
    int64_t calls;
    int64_t live_blocks;
} allocation_tally;

/* What has happened since fail_allocation. */
allocation_tally tally_allocations(void);

#endif
