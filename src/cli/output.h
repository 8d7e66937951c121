/* What a command may write over. */
#ifndef BERTH_CLI_OUTPUT_H
#define BERTH_CLI_OUTPUT_H

#include <berth/berth.h>

#include <stdbool.h>
#include <stddef.h>

/* Whether one would replace the other, under any names. "-" is standard output. */
bool are_same_output(const char *a, const char *b);

/* Finds out before the work that `path` cannot be written, or is one of the inputs under any name.
 * The input "-" is standard input. Any path may be NULL. */
berth_status check_output(const char *path, const char *const *inputs, size_t count,
                          berth_error *error);

#endif
