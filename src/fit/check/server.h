/* Asking the user's llama-server what a layout would take. */
#ifndef BERTH_FIT_CHECK_SERVER_H
#define BERTH_FIT_CHECK_SERVER_H

#include "fit/check/report.h"
#include "fit/plan/layout.h"

#include <limits.h>

enum { STAND_IN_MODEL, STAND_IN_DRAFT, STAND_IN_PROJECTOR, STAND_IN_COUNT };

/* Starts zeroed, but for the first three, and needs brt_server_close. */
typedef struct {
    const char *program;
    int64_t timeout_ms;
    const char *const *environment; /* whose LLAMA_ARG_* replace this process's */
    FILE *stand_ins[STAND_IN_COUNT];
    char paths[STAND_IN_COUNT][PATH_MAX];
} brt_server;

/* Succeeds only with a figure for every device. BERTH_NO_DEVICE means that the server calls the
 * GPUs something else, or has none. */
berth_status brt_server_project(brt_server *server, const brt_layout *layout,
                                brt_server_report *report, berth_error *error);

/* Sets `first_gpu`, which stays empty if the server has none. */
berth_status brt_server_list_devices(brt_server *server, brt_server_report *report,
                                     berth_error *error);

void brt_server_close(brt_server *server);

#endif
