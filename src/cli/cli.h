/* What the commands share. Only this folder prints or exits. */
#ifndef BERTH_CLI_CLI_H
#define BERTH_CLI_CLI_H

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum { EXIT_DONE, EXIT_CANNOT, EXIT_BAD_INPUT };

/* Each gets its own name as argv[0] and returns the exit status. */
int devices_command(int argc, char **argv);
int doctor_command(int argc, char **argv);
int pick_command(int argc, char **argv);
int capture_command(int argc, char **argv);
int fit_command(int argc, char **argv);
int solve_command(int argc, char **argv);
int bench_command(int argc, char **argv);
int selftest_command(int argc, char **argv);

/* Prints the error and returns the exit status that its kind calls for. */
int cli_fail(const berth_error *error);

/* Prints the complaint with a pointer to `berth COMMAND --help`; returns EXIT_BAD_INPUT. */
int cli_usage_error(const char *command, const char *format, ...) BRT_PRINTF(2);

/* The complaint for getopt_long's '?' or ':'. The option string must start with ':'. */
int cli_option_error(int option, char **argv);

/* Prints `document`, which may be NULL for lack of memory, and releases it. */
int cli_print_json(json_t *document);
int cli_print_json_to_digits(json_t *document, int digits);
enum { CLI_DIGITS = 10, CLI_ALL_DIGITS = 17 };

/* False, having complained, if anything since the last call was not written. */
bool cli_flush_output(void);

/* The part of a path after its folders. */
const char *cli_file_name(const char *path);

/* A whole number from `least` to `most`. */
bool cli_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value);

/* A size such as 512M, 1.5G or 12GiB, in binary units; a bare number counts `bare_unit` bytes. */
bool cli_parse_size(const char *text, int64_t bare_unit, int64_t *bytes);

#endif
