/* The side of a child that brt_start_process has started. */
#ifndef BERTH_OS_PARENT_H
#define BERTH_OS_PARENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Signals keep Linux's numbers on every system, since captures hold them. */
enum { BRT_ABORTED = 6, BRT_FAULTED = 11 };

/* Returns the parent's requests, or NULL if there is no such parent. From then on the process dies
 * with its parent, and a crash calls `crashed`, which must end it. */
FILE *brt_join_parent(void (*crashed)(int signal));

/* False if the parent is gone. A signal's handler may call it. */
bool brt_send_reply(const char *text, size_t bytes);

/* Ends the process without running any library's exit handlers. */
_Noreturn void brt_quit(int status);

#endif
