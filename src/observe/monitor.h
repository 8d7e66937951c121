/* The one child that stays between refreshes, for the memory figures that no file gives. */
#ifndef BERTH_OBSERVE_MONITOR_H
#define BERTH_OBSERVE_MONITOR_H

#include "observe/child.h"

typedef struct {
    brt_child child;
    bool running;
    bool has_nvml;
    bool hung; /* it is not replaced, since the next would hang in the same driver */
} brt_monitor;

/* Replaces the facts under `answer` with the reply to `command`, starting the child if need be. */
void brt_ask_monitor(brt_monitor *monitor, const char *program, const char *command,
                     brt_facts *facts, const char *answer, double deadline_ms);

void brt_stop_monitor(brt_monitor *monitor);

#endif
