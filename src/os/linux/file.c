#include "os/file.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/words.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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

/* Standard output may be a log, which is not ours to replace or to rewind. */
static int descriptor_named(const char *path) {
    const char *number = brt_after(path, "/dev/fd/");
    if (number) {
        return *number && !number[strspn(number, "0123456789")] ? (int)strtol(number, NULL, 10)
                                                                : -1;
    }
    return !strcmp(path, "/dev/stdout")   ? STDOUT_FILENO
           : !strcmp(path, "/dev/stderr") ? STDERR_FILENO
                                          : -1;
}

static FILE *open_copy(int descriptor) {
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "w");
    if (!stream && copy >= 0) {
        close(copy);
    }
    return stream;
}

berth_status brt_check_writable(const char *path, berth_error *error) {
    struct stat old;
    if (stat(path, &old) != 0) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s", path);
        return errno == ENOENT && access(dirname(folder), W_OK) == 0 ? BERTH_OK
                                                                     : cannot_write(path, error);
    }
    if (descriptor_named(path) >= 0) {
        return BERTH_OK;
    }
    if (!(old.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH))) {
        return brt_fail(error, BERTH_SYSTEM_ERROR, "cannot write %s: it is read-only", path);
    }
    return access(path, W_OK) == 0 ? BERTH_OK : cannot_write(path, error);
}

static berth_status write_file(const char *path, brt_file_writer *write, const void *content,
                               berth_error *error) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    int descriptor = descriptor_named(path);
    if (exists && (descriptor >= 0 || !S_ISREG(old.st_mode))) {
        FILE *stream = descriptor >= 0 ? open_copy(descriptor) : fopen(path, "we");
        return stream && fill_and_close(stream, write, content) ? BERTH_OK
                                                                : cannot_write(path, error);
    }

    /* Renaming asks only the folder's leave. */
    berth_status status = exists ? brt_check_writable(path, error) : BERTH_OK;
    if (status) {
        return status;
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
    status = cannot_write(path, error);
    unlink(temporary);
    return status;
}

/* A closed pipe and a limit on file sizes each raise a signal that would kill the host program. It
 * goes to the thread that wrote, which holds it back and discards it. */
berth_status brt_write_file(const char *path, brt_file_writer *write, const void *content,
                            berth_error *error) {
    static const int raised[] = {SIGPIPE, SIGXFSZ};
    sigset_t held;
    sigset_t before;
    sigset_t pending;
    sigemptyset(&held);
    sigpending(&pending);
    for (size_t i = 0; i < BRT_LENGTH(raised); i++) {
        if (!sigismember(&pending, raised[i])) {
            sigaddset(&held, raised[i]);
        }
    }
    pthread_sigmask(SIG_BLOCK, &held, &before);
    berth_status status = write_file(path, write, content, error);
    while (status && sigtimedwait(&held, NULL, &(struct timespec){0}) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

int brt_open_nameless_file(void) {
    return memfd_create("berth", MFD_CLOEXEC);
}

brt_list brt_search_folder(const char *folder, const char *pattern) {
    char escaped[2 * PATH_MAX + 64];
    char *end = escaped;
    for (const char *at = folder; *at && end < escaped + 2 * (ptrdiff_t)PATH_MAX; at++) {
        if (strchr("*?[\\", *at)) {
            *end++ = '\\';
        }
        *end++ = *at;
    }
    snprintf(end, 62, "/%s", pattern);
    brt_list paths = {0};
    glob_t matches;
    const size_t count = glob(escaped, 0, NULL, &matches) == 0 ? matches.gl_pathc : 0;
    for (size_t i = 0; i < count; i++) {
        char *path = brt_list_extend(&paths, 1, PATH_MAX);
        if (path) {
            snprintf(path, PATH_MAX, "%s", matches.gl_pathv[i]);
        }
    }
    globfree(&matches);
    return paths;
}
