/* Runs probes side by side under one deadline.
 *
 * A reading makes no context and starts at once. A check makes one, so it waits until no other is
 * on its GPU and fewer than four are running. It goes to an idle child of the same source where
 * there is one, which saves starting that runtime again. */
#ifndef BERTH_OBSERVE_SUPERVISOR_H
#define BERTH_OBSERVE_SUPERVISOR_H

#include "observe/child.h"

typedef struct brt_job brt_job;
typedef struct brt_worker brt_worker;

typedef struct {
    brt_facts *facts;
    const char *program;
    double deadline_ms;
    brt_job *jobs;
    brt_worker *workers;
    int worker_count;
    bool leaves_children; /* at the end they are killed, but not waited for */
} brt_supervisor;

typedef struct {
    const char *source;
    const char *request;   /* the verb and its arguments */
    const char *libraries; /* a folder to search first, or NULL; it must outlast the supervisor */
    brt_fact_prefix answer;
    const char *gpu; /* for a check, what it shares with other checks of that GPU; else NULL */
    bool alone;      /* it needs a child of its own */
} brt_probe;

/* Does nothing if a probe with that answer's prefix was added before. */
void brt_add_probe(brt_supervisor *supervisor, const brt_probe *probe);

/* Runs until a reading ends, nothing is left to do, or `until_ms`. True in the first case. */
bool brt_run_probes(brt_supervisor *supervisor, double until_ms);

/* Records a timeout for whatever has not ended, and gets rid of every child. */
void brt_end_probes(brt_supervisor *supervisor);

#endif
