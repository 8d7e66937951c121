/* Putting a plan together with the words that the user gave. */
#ifndef BERTH_CLI_FIT_LINE_H
#define BERTH_CLI_FIT_LINE_H

#include "cli/fit_files.h"

#include <berth/fit.h>

/* Each returns a list of words that ends with NULL, unless it has lacked memory. */

/* The plan's arguments, and then the given ones that it leaves out. */
brt_list fit_join_arguments(const brt_settings *settings, const berth_fit_plan *plan);

/* The `program_words` at `program`, the given arguments, any files that those do not name as
 * llama.cpp needs, and what the plan adds. */
brt_list fit_complete_command(char *const *program, int program_words, const brt_settings *settings,
                              fit_files *files, const berth_fit_plan *plan);

#endif
