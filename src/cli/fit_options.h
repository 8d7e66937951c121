/* The command line of `berth fit`. */
#ifndef BERTH_CLI_FIT_OPTIONS_H
#define BERTH_CLI_FIT_OPTIONS_H

#include "cli/fit_files.h"
#include "cli/shell.h"

#include <berth/fit.h>

typedef struct {
    berth_fit_options options;
    berth_discovery_options discovery;
    fit_files files;
    const char **arguments; /* llama.cpp's: those after the program, then those before "--" */
    char **command;         /* what follows "--", or NULL */
    int program_words;      /* of the command: llama-server, and whatever launches it */
    const char *server;
    cli_shell shell;
    bool json;
    bool runs;
    bool skips_check;
    bool help;
    int64_t gpu_free[BRT_MOST_GPUS];
    int64_t gpu_bandwidths[BRT_MOST_GPUS];
} fit_request;

/* `request` starts zeroed but for `arguments`, which has room for all the words and is zeroed too.
 * Returns an exit status. */
int fit_read_options(char **words, fit_request *request);

extern const char fit_help[];

#endif
