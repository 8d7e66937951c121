#include "os/file.h"

#include "base/error.h"
#include "base/words.h"
#include "os/windows/wide.h"

#include <errno.h>
#include <stdatomic.h>

enum { REPLACE_TRIES = 20, MS_BETWEEN_TRIES = 10 };

static berth_status cannot_write(const char *path, berth_error *error) {
    return brt_fail(error, BERTH_SYSTEM_ERROR, "cannot write %s: %s", path,
                    errno == EBUSY ? "another program has it open" : strerror(errno));
}

static bool fill_and_close(FILE *stream, brt_file_writer *write, const void *content) {
    write(stream, content);
    const bool written = !ferror(stream);
    return fclose(stream) == 0 && written;
}

berth_status brt_check_writable(const char *path, berth_error *error) {
    struct stat old;
    if (brt_is_device(path)) {
        return BERTH_OK;
    }
    if (stat(path, &old) != 0) {
        char folder[PATH_MAX + 4];
        snprintf(folder, sizeof folder, "%s/..", path);
        return errno == ENOENT && access(folder, W_OK) == 0 ? BERTH_OK : cannot_write(path, error);
    }
    if (!(old.st_mode & S_IWUSR)) {
        return brt_fail(error, BERTH_SYSTEM_ERROR, "cannot write %s: it is read-only", path);
    }
    errno = EISDIR;
    return !S_ISDIR(old.st_mode) && access(path, W_OK) == 0 ? BERTH_OK : cannot_write(path, error);
}

/* A virus scanner or an indexer may hold either file for a moment. */
static bool replace(const char *temporary, const char *target) {
    wchar_t from[PATH_MAX];
    wchar_t to[PATH_MAX];
    if (!brt_widen_path(temporary, from) || !brt_widen_path(target, to)) {
        return !brt_set_errno();
    }
    for (int tries = 1; !MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING); tries++) {
        brt_set_errno();
        errno = errno == EACCES ? EBUSY : errno;
        if (errno != EBUSY || tries == REPLACE_TRIES) {
            return false;
        }
        Sleep(MS_BETWEEN_TRIES);
    }
    return true;
}

static void name_temporary(const char *beside, char *path, size_t bytes) {
    static atomic_uint serial;
    snprintf(path, bytes, "%s.%lu-%u.tmp", beside, GetCurrentProcessId(), serial++);
}

berth_status brt_write_file(const char *path, brt_file_writer *write, const void *content,
                            berth_error *error) {
    if (brt_is_device(path)) {
        const int descriptor = open(path, O_WRONLY);
        FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
        return stream && fill_and_close(stream, write, content) ? BERTH_OK
                                                                : cannot_write(path, error);
    }
    berth_status status = brt_check_writable(path, error);
    if (status) {
        return status;
    }
    /* Replace what a link points to, not the link. */
    char resolved[PATH_MAX];
    const char *target = realpath(path, resolved) ? resolved : path;
    char temporary[PATH_MAX + 32];
    name_temporary(target, temporary, sizeof temporary);
    FILE *stream = fopen(temporary, "wx");
    if (!stream) {
        return cannot_write(path, error);
    }
    if (fill_and_close(stream, write, content) && replace(temporary, target)) {
        return BERTH_OK;
    }
    status = cannot_write(path, error);
    unlink(temporary);
    return status;
}

bool brt_name_temporary_file(char path[PATH_MAX]) {
    wchar_t wide[MAX_PATH + 1];
    char start[PATH_MAX];
    if (!GetTempPathW(MAX_PATH + 1, wide) || !brt_narrow_path(wide, start)) {
        return !brt_set_errno();
    }
    stpcpy(strchr(start, '\0'), "berth");
    name_temporary(start, path, PATH_MAX);
    return true;
}

int brt_open_nameless_file(void) {
    const DWORD flags = FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE;
    char path[PATH_MAX];
    return brt_name_temporary_file(path)
               ? brt_descriptor_of(
                     brt_open_handle(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, flags), 0)
               : -1;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each name in the pattern */
static void search(const char *folder, const char *pattern, brt_list *paths) {
    char name[MAX_PATH];
    char path[PATH_MAX];
    if (!brt_next_item(&pattern, "/", name, sizeof name)) {
        char *found = access(folder, F_OK) == 0 ? brt_list_extend(paths, 1, PATH_MAX) : NULL;
        if (found) {
            stpcpy(found, folder);
        }
        return;
    }
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX) {
        return;
    }
    if (!strchr(name, '*')) {
        search(path, pattern, paths);
        return;
    }
    wchar_t wide[PATH_MAX];
    WIN32_FIND_DATAW entry;
    HANDLE listing =
        brt_widen_path(path, wide) ? FindFirstFileW(wide, &entry) : INVALID_HANDLE_VALUE;
    if (listing == INVALID_HANDLE_VALUE) {
        return;
    }
    char *end = path + strlen(folder) + 1;
    do {
        if (entry.cFileName[0] != L'.' &&
            brt_narrow(entry.cFileName, end, (size_t)(path + PATH_MAX - end))) {
            search(path, pattern, paths);
        }
    } while (FindNextFileW(listing, &entry));
    FindClose(listing);
}

static int by_name(const void *a, const void *b) {
    return strcmp(a, b);
}

brt_list brt_search_folder(const char *folder, const char *pattern) {
    brt_list paths = {0};
    search(folder, pattern, &paths);
    if (paths.count) {
        qsort(paths.items, (size_t)paths.count, PATH_MAX, by_name);
    }
    return paths;
}
