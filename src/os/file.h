/* Writing a file whole or not at all. */
#ifndef BERTH_OS_FILE_H
#define BERTH_OS_FILE_H

#include <berth/berth.h>

#include <stdio.h>

typedef void brt_file_writer(FILE *stream, const void *content);

/* Lets `write` fill a temporary file beside `path`, which then takes its place. After a failure
 * an existing file is as it was. A pipe, a device or a descriptor under /dev is written directly.
 */
berth_status brt_write_file(const char *path, brt_file_writer *write, const void *content,
                            berth_error *error);

#endif
