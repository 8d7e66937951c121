/* A machine is its facts and the report on them. The command reads both directly. */
#ifndef BERTH_DISCOVERY_MACHINE_H
#define BERTH_DISCOVERY_MACHINE_H

#include "assess/assess.h"
#include "observe/monitor.h"
#include "observe/system.h"

#include <pthread.h>

/* What only the command asks of a discovery. */
enum {
    BRT_EXITS_NEXT = 1, /* it has no use for the memory that the children give back as they end */
    BRT_LISTS_CLIENTS = 2, /* of every device, and not only of those that are busy */
};

struct berth_machine {
    pthread_mutex_t facts_lock;  /* also guards the monitor; it is taken first */
    pthread_mutex_t report_lock; /* never held while waiting for a child */
    brt_facts facts;
    brt_report report;
    brt_files files;
    brt_monitor monitor;
    bool is_replay;
    unsigned extras;
    double timeout_ms;
    char probe[PATH_MAX]; /* empty if no child may be started */
};

/* berth_discover, with any of those extras. */
berth_status brt_discover(const berth_discovery_options *options, unsigned extras,
                          berth_machine **machine, berth_error *error);

/* Gathers the facts of the running system, or of the one under `options->root`. `rocblas` is the
 * path of the library to try, or "". */
void brt_observe_machine(berth_machine *machine, const berth_discovery_options *options,
                         const char *rocblas);

#endif
