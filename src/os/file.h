/* Writing a file whole or not at all, and finding files. */
#ifndef BERTH_OS_FILE_H
#define BERTH_OS_FILE_H

#include "base/list.h"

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

/* The descriptor of an empty file that goes when it is closed, or -1 with errno. */
int brt_open_nameless_file(void);

/* The paths under `folder` that match `pattern`, in which * stands for any part of one name. They
 * are sorted, and each item is a char[PATH_MAX]. */
brt_list brt_search_folder(const char *folder, const char *pattern);

#endif
