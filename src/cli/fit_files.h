/* The files that a command line names, whether here, at a URL or in a repository. */
#ifndef BERTH_CLI_FIT_FILES_H
#define BERTH_CLI_FIT_FILES_H

#include "cli/fit_hub.h"
#include "fit/plan/settings.h"

enum { FILE_MODEL, FILE_DRAFT, FILE_PROJECTOR, FILE_KINDS };

/* Starts zeroed but for `own`, and needs fit_files_free. */
typedef struct {
    const char *own[FILE_KINDS];   /* named by Berth's options, and not by llama.cpp's */
    const char *names[FILE_KINDS]; /* as brt_fit takes them, or NULL */
    hub_repository repository;     /* the model's; it has no name if there is none */
    char located[FILE_KINDS][PATH_MAX];
} fit_files;

/* Lists the model's repository, if it has one. */
berth_status fit_open_repository(fit_files *files, const brt_settings *settings,
                                 berth_error *error);

/* Fills in the names. `model` is a file of the repository, or NULL for the one that llama.cpp would
 * take. */
berth_status fit_name_files(fit_files *files, const brt_settings *settings, const hub_file *model,
                            berth_error *error);

void fit_files_free(fit_files *files);

#endif
