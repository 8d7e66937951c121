/* Writing a file whole or not at all. */
#ifndef BERTH_OS_FILE_H
#define BERTH_OS_FILE_H

#include <berth/berth.h>

#include <stdio.h>

typedef void brt_file_writer(FILE *stream, const void *content);

/* Fails if the file is read-only, even for root, or is absent and its folder takes no new one. */
berth_status brt_check_writable(const char *path, berth_error *error);

/* Lets `write` fill a temporary file beside `path`, which then takes its place. After a failure
 * an existing file is as it was, and a read-only one is never replaced. A pipe, a device or a
 * descriptor under /dev is written directly. */
berth_status brt_write_file(const char *path, brt_file_writer *write, const void *content,
                            berth_error *error);

#endif
