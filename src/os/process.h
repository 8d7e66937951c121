/* Starting a child and listening to it, in a host program that may do anything with signals and
 * descriptors. The child's own side is in os/parent.h. */
#ifndef BERTH_OS_PROCESS_H
#define BERTH_OS_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BRT_CLOSED = -1, BRT_NOTHING_YET = -1 };

typedef struct {
    intptr_t id;    /* 0 before it starts and once it is reaped */
    intptr_t group; /* it and whatever it starts */

    /* Each is a stream or BRT_CLOSED. The output is the child's two standard ones. */
    intptr_t requests;
    intptr_t replies;
    intptr_t output;
} brt_process;

/* Returns 0 or an errno. An `environment` of NULL stands for a lack of memory. `input` is the
 * descriptor that becomes its standard input, or -1. */
int brt_start_process(brt_process *process, const char *program, const char *const *arguments,
                      const char *const *environment, int input);

/* This process's environment for a child whose loader must not search the working directory, and
 * must search `libraries` first unless that is empty. One block, for brt_free; or NULL. */
char **brt_probe_environment(const char *libraries);

/* It does not wait. If it fails the child is gone, which listening will show. */
void brt_send_request(const brt_process *process, const char *text, size_t bytes);

/* Reads the replies or the output without waiting. Returns a count, or BRT_NOTHING_YET; or 0 at the
 * end, and then the stream is closed. */
ptrdiff_t brt_receive(const brt_process *process, intptr_t *stream, char *text, size_t bytes);

/* Returns once one of them may have said something, or at that time on the monotonic clock. */
void brt_await_processes(const brt_process *processes, int count, double deadline_ms);

void brt_kill_process(brt_process *process);

/* How long a killed child is waited for: a driver frees its memory as it exits. */
enum { BRT_EXIT_WAIT_MS = 1000 };

/* Waits for a killed child until `deadline_ms`, and lets go of it after that. */
void brt_reap_process(brt_process *process, double deadline_ms);

#endif
