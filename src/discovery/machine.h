/* A machine is its facts and the report on them. The command reads both directly. */
#ifndef BERTH_DISCOVERY_MACHINE_H
#define BERTH_DISCOVERY_MACHINE_H

#include "assess/assess.h"
#include "observe/files.h"
#include "observe/monitor.h"

#include <pthread.h>

struct berth_machine {
    pthread_mutex_t facts_lock;  /* also guards the monitor; it is taken first */
    pthread_mutex_t report_lock; /* never held while waiting for a child */
    brt_facts facts;
    brt_report report;
    brt_files files;
    brt_monitor monitor;
    bool is_replay;
    bool exits_next;
    double timeout_ms;
    char probe[PATH_MAX]; /* empty if no child may be started */
};

/* berth_discover. `exits_next` is for a process that will only print the report, and so has no use
 * for the memory that the children give back as they end. */
berth_status brt_discover(const berth_discovery_options *options, bool exits_next,
                          berth_machine **machine, berth_error *error);

/* Gathers the facts of the running system, or of the one under `options->root`. `rocblas` is the
 * path of the library to try, or "". */
void brt_observe_machine(berth_machine *machine, const berth_discovery_options *options,
                         const char *rocblas);

#endif
