/* Finding and becoming other programs, and files for them to read. */
#ifndef BERTH_OS_PROGRAM_H
#define BERTH_OS_PROGRAM_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The program that a shell would run for `name`. False if there is none. */
bool brt_find_program(const char *name, char path[PATH_MAX]);

/* Replaces this process, as a shell would start `arguments`. It returns only an errno. */
int brt_become_program(const char *const *arguments);

/* A temporary file that a child can open by `path` until it is closed. On Linux it also goes if
 * this process is killed. NULL sets errno. */
FILE *brt_open_shared_file(char path[PATH_MAX]);
void brt_close_shared_file(FILE *stream, const char *path);

/* Flushes it, and makes it `bytes` long with a hole. False sets errno. */
bool brt_extend_file(FILE *stream, int64_t bytes);

#endif
