#include "base/file.h"

#include "base/error.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static berth_status cannot_write(const char *path, berth_error *error) {
    return brt_fail(error, BERTH_SYSTEM_ERROR, "cannot write %s: %s", path, strerror(errno));
}

static bool fill_and_close(FILE *stream, brt_file_writer *write, const void *content) {
    write(stream, content);
    bool written = !ferror(stream);
    return fclose(stream) == 0 && written;
}

berth_status brt_write_file(const char *path, brt_file_writer *write, const void *content,
                            berth_error *error) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        FILE *stream = fopen(path, "we");
        return stream && fill_and_close(stream, write, content) ? BERTH_OK
                                                                : cannot_write(path, error);
    }

    /* Replace what a symbolic link points to, not the link. */
    char resolved[PATH_MAX];
    const char *target = exists && realpath(path, resolved) ? resolved : path;
    static atomic_uint serial;
    char temporary[PATH_MAX + 32];
    snprintf(temporary, sizeof temporary, "%s.%d-%u.tmp", target, (int)getpid(), serial++);
    FILE *stream = fopen(temporary, "wxe");
    if (!stream) {
        return cannot_write(path, error);
    }
    if (exists) {
        fchmod(fileno(stream), old.st_mode & ACCESSPERMS);
    }
    if (fill_and_close(stream, write, content) && rename(temporary, target) == 0) {
        return BERTH_OK;
    }
    berth_status status = cannot_write(path, error);
    unlink(temporary);
    return status;
}
