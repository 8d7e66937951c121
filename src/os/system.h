/* Small questions and favours that each operating system handles its own way. */
#ifndef BERTH_OS_SYSTEM_H
#define BERTH_OS_SYSTEM_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For the first line of a program of Berth's. Returns its arguments, in UTF-8. */
char **brt_begin_program(int *argc, char **argv);

bool brt_is_absolute(const char *path);

/* The file that `address` was loaded from, or with NULL the executable; "" if that is unknown. It
 * may use `buffer`, as the next does. */
const char *brt_module_of(const void *address, char buffer[PATH_MAX]);

/* What to start so as to run this program again. */
const char *brt_own_program(char buffer[PATH_MAX]);

/* The folder of the user's caches. False if there is none. */
bool brt_cache_folder(char path[PATH_MAX]);

/* Without its domain; "" if it is unknown. */
void brt_host_name(char *name, size_t bytes);

/* Whether the loader distrusts the environment, as it does for a program with a capability. */
bool brt_is_privileged(void);

/* Whether GPUs go through Windows' driver model, as under WSL2. It lets an allocation spill into
 * the host's memory rather than fail, and resets a GPU whose work takes 2 s. */
bool brt_has_wddm(void);

/* A number that changes with the user, at a boot, and where drivers are registered. */
uint64_t brt_driver_stamp(void);

/* Filling a large block through small pages takes longer than most passes over it. */
void brt_prefer_huge_pages(void *start, size_t bytes);

/* Lets the system have these whole pages, whose contents are lost. */
void brt_discard_pages(void *start, size_t bytes);

#endif
