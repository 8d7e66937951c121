/* One berth-probe process, in a host program that may do anything with signals and descriptors. */
#ifndef BERTH_OBSERVE_CHILD_H
#define BERTH_OBSERVE_CHILD_H

#include "observe/facts.h"
#include "observe/protocol.h"

#include <limits.h>
#include <poll.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;  /* 0 before it starts and once it is reaped */
    int socket; /* this and the next are -1 once closed */
    int output;
    int lines;
    size_t held;
    char reply[4 * BRT_LINE_BYTES];
    char last_output[400];
} brt_child;

/* Sets `program` to berth-probe's path. False if there is none. */
bool brt_find_probe(const char *given, char program[PATH_MAX]);

/* Makes this executable the probe of later discoveries. */
void brt_be_own_probe(void);

/* Returns 0 or an errno. `libraries`, if not NULL, is the first folder that its loader searches.
 * `input` is the descriptor that becomes its standard input, or -1. */
int brt_start_child(brt_child *child, const char *program, const char *libraries, int input);

/* The same for any program, whose two streams come through `output`. An `environment` of NULL
 * stands for a lack of memory. */
int brt_start_program(brt_child *child, const char *program, const char *const *arguments,
                      const char *const *environment, int input);

void brt_tell_child(brt_child *child, const char *command);

/* What to wait on before brt_hear_child. */
void brt_child_descriptors(const brt_child *child, struct pollfd descriptors[2]);

/* Files the lines that have come under `prefix`, without waiting, up to the end of one answer.
 * True once it has set "end" there. */
bool brt_hear_child(brt_child *child, brt_facts *facts, const char *prefix);

/* Tells the child `command`, and files its whole answer. False if it was cut off at the deadline.
 */
bool brt_ask_child(brt_child *child, const char *command, brt_facts *facts, const char *prefix,
                   double deadline_ms);

/* Ends the answer under `prefix` on the child's behalf, and kills it. */
void brt_cut_off_child(brt_child *child, brt_facts *facts, const char *prefix, const char *outcome);

void brt_kill_child(brt_child *child);

/* How long a killed child is waited for: a driver frees its memory as it exits. */
enum { BRT_EXIT_WAIT_MS = 1000 };

/* Waits for a killed child until `deadline_ms`, and leaves it to a thread after that. */
void brt_reap_child(brt_child *child, double deadline_ms);

/* poll, with a time on the monotonic clock for its timeout. */
void brt_poll_until(struct pollfd *descriptors, int count, double deadline_ms);

#endif
