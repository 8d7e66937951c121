/* What each quantisation in a repository would get on this machine. */
#ifndef BERTH_CLI_FIT_LIST_H
#define BERTH_CLI_FIT_LIST_H

#include "cli/fit_files.h"

#include <berth/fit.h>

/* Prints a table or JSON, and returns the exit status, which is 0 if any of them fits. */
int fit_list_repository(fit_files *files, const brt_settings *settings, berth_fit_options options,
                        bool json);

#endif
