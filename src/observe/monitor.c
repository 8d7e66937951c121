#include "observe/monitor.h"

#include "base/words.h"
#include "os/clock.h"

#include <errno.h>

void brt_stop_monitor(brt_monitor *monitor) {
    if (monitor->running) {
        brt_kill_process(&monitor->child.process);
        brt_reap_process(&monitor->child.process,
                         brt_now_ms() + (monitor->hung ? 0 : BRT_EXIT_WAIT_MS));
        monitor->running = monitor->has_nvml = false;
    }
}

void brt_ask_monitor(brt_monitor *monitor, const char *program, const char *command,
                     brt_facts *facts, const char *answer, double deadline_ms) {
    brt_child *child = &monitor->child;
    brt_forget_facts(facts, answer);
    if (!monitor->running && !monitor->hung) {
        int failure = brt_start_child(child, program, NULL, -1);
        facts->incomplete |= failure == ENOMEM;
        monitor->running = !failure;
    }
    if (!monitor->running) {
        brt_set_fact(facts, answer, "end", "skipped");
        return;
    }
    monitor->has_nvml |= brt_after(command, "nvml ") != NULL;
    monitor->hung = !brt_ask_child(child, command, facts, answer, deadline_ms);
    brt_fact_prefix reply = brt_prefix_at(facts, "%s", answer);
    if (!brt_fact_is(&reply, "end", "done")) {
        brt_stop_monitor(monitor);
    }
}
