/* Public structs start with their own size, so that they can grow between releases. */
#ifndef BERTH_BASE_OPTIONS_H
#define BERTH_BASE_OPTIONS_H

#include <berth/berth.h>

/* Copies the caller's struct, which may be NULL, into ours of `bytes`; fields that it lacks are
 * zero. A field that this release does not know must be zero. */
berth_status brt_import_struct(void *ours, size_t bytes, const void *theirs, const char *name,
                               berth_error *error);

/* Copies as much of ours as the caller's struct has room for, and zeroes the rest of it. */
berth_status brt_export_struct(void *theirs, const void *ours, size_t bytes, const char *name,
                               berth_error *error);

#endif
