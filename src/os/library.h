/* Loading a library at run time into a struct of function pointers.
 *
 * An API is one list of X(result, name, parameters), which yields both the struct and its symbols:
 *
 *     typedef struct { CUDA_FUNCTIONS(BRT_FUNCTION_FIELD) } cuda_api;
 *     static const char *const names[] = {CUDA_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
 */
#ifndef BERTH_OS_LIBRARY_H
#define BERTH_OS_LIBRARY_H

#include "os/names.h"

#include <berth/berth.h>

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator, not an expression */
#define BRT_FUNCTION_FIELD(result, name, parameters) result(*name) parameters;
#define BRT_FUNCTION_NAME(result, name, parameters) #name,

/* Opens the first of the NULL-terminated `sonames` that loads. It is never closed: vendor runtimes
 * leave threads and exit handlers behind. */
berth_status brt_library_open(const char *const *sonames, void **library, berth_error *error);

/* Whether `error` says that `soname` itself is not there, rather than something that it needs. */
bool brt_is_absent(const char *soname, const berth_error *error);

/* The absolute path of the file that `library` takes the function `name` from. */
bool brt_library_path(void *library, const char *name, char path[PATH_MAX]);

/* The first of them that the process has loaded already, or NULL. Asking the loader searches the
 * disk, so `*loads_when_absent`, 0 at first, puts that off until something else has been loaded. */
void *brt_library_if_loaded(const char *const *sonames, atomic_ullong *loads_when_absent);

/* Fills `functions`, one pointer for each of the NULL-terminated `names`. Absent ones are NULL and
 * the first is named in the error, so a list of optional functions can ignore the status. */
berth_status brt_library_bind(void *library, const char *const *names, void *functions,
                              berth_error *error);

#endif
