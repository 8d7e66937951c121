/* One berth-probe process. */
#ifndef BERTH_OBSERVE_CHILD_H
#define BERTH_OBSERVE_CHILD_H

#include "observe/facts.h"
#include "observe/protocol.h"
#include "os/process.h"

#include <limits.h>

typedef struct {
    brt_process process;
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

void brt_tell_child(brt_child *child, const char *command);

/* Files the lines that have come under `prefix`, without waiting, up to the end of one answer.
 * True once it has set "end" there. */
bool brt_hear_child(brt_child *child, brt_facts *facts, const char *prefix);

/* Tells the child `command`, and files its whole answer. False if it was cut off at the deadline.
 */
bool brt_ask_child(brt_child *child, const char *command, brt_facts *facts, const char *prefix,
                   double deadline_ms);

/* Ends the answer under `prefix` on the child's behalf, and kills it. */
void brt_cut_off_child(brt_child *child, brt_facts *facts, const char *prefix, const char *outcome);

#endif
