#include "observe/linux/files.h"

#include "base/memory.h"
#include "observe/text.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct brt_watched_file {
    brt_watched_file *next;
    brt_fact_prefix prefix;
    const char *name;
    char path[];
};

void brt_folder_at(brt_folder *folder, brt_files *files, brt_fact_prefix prefix, const char *format,
                   ...) {
    folder->files = files;
    folder->prefix = prefix;
    char *end = stpcpy(folder->path, files->root);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(end, PATH_MAX - BRT_ROOT_BYTES, format, arguments);
    va_end(arguments);
}

bool brt_path_in(const brt_folder *folder, const char *file, char path[PATH_MAX]) {
    return snprintf(path, PATH_MAX, "%s/%s", folder->path, file) < PATH_MAX;
}

bool brt_is_plain_file(const brt_folder *folder, const char *file, char path[PATH_MAX]) {
    struct stat status;
    return brt_path_in(folder, file, path) && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool read_path(const char *path, char *text, size_t bytes) {
    /* Without O_NONBLOCK, a pipe in place of the file would hang the caller. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0) {
        return false;
    }
    /* The kernel gives each of these files whole in one read. */
    ssize_t length = read(descriptor, text, bytes - 1);
    close(descriptor);
    if (length < 0) {
        return false;
    }
    if ((size_t)length == bytes - 1) {
        const char *last = memrchr(text, '\n', (size_t)length);
        length = last ? last - text : 0;
    }
    for (char *at = text; (at = memchr(at, '\r', (size_t)(text + length - at)));) {
        *at = '\n';
    }
    while (length > 0 && (text[length - 1] == '\n' || text[length - 1] == ' ')) {
        length--;
    }
    brt_make_printable(text, (size_t)length);
    return true;
}

bool brt_read_text(const brt_folder *folder, const char *file, char *text, size_t bytes) {
    char path[PATH_MAX];
    return brt_path_in(folder, file, path) && read_path(path, text, bytes);
}

FILE *brt_open_text(const brt_folder *folder, const char *file) {
    char path[PATH_MAX];
    return brt_is_plain_file(folder, file, path) ? fopen(path, "re") : NULL;
}

const char *brt_next_name(DIR *listing) {
    if (!listing) {
        return NULL;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_name[0] != '.') {
            return entry->d_name;
        }
    }
    closedir(listing);
    return NULL;
}

void brt_note_file(const brt_folder *folder, const char *file, const char *name) {
    char text[BRT_VALUE_BYTES];
    if (brt_read_text(folder, file, text, sizeof text)) {
        brt_set_fact(folder->files->facts, folder->prefix.text, name, text);
    }
}

void brt_watch_file(const brt_folder *folder, const char *file, const char *name) {
    char path[PATH_MAX];
    brt_note_file(folder, file, name);
    if (!brt_fact(&folder->prefix, name) || !brt_path_in(folder, file, path)) {
        return;
    }
    brt_watched_file *watched = brt_allocate_zeroed(1, sizeof *watched + strlen(path) + 1);
    if (!watched) {
        folder->files->facts->incomplete = true;
        return;
    }
    watched->prefix = folder->prefix;
    watched->name = name;
    stpcpy(watched->path, path);
    brt_watched_file **end = &folder->files->watched;
    while (*end) {
        end = &(*end)->next;
    }
    *end = watched;
}

void brt_note_presence(const brt_folder *folder, const char *file, const char *name) {
    char path[PATH_MAX];
    struct stat status;
    if (brt_path_in(folder, file, path) && lstat(path, &status) == 0) {
        brt_set_fact(folder->files->facts, folder->prefix.text, name, "present");
    }
}

void brt_reread_files(brt_files *files) {
    char text[BRT_VALUE_BYTES];
    for (const brt_watched_file *file = files->watched; file; file = file->next) {
        if (!strcmp(file->name, "runtime_status") || !brt_is_suspended(&file->prefix)) {
            bool read = read_path(file->path, text, sizeof text);
            brt_set_fact(files->facts, file->prefix.text, file->name, read ? text : NULL);
        }
    }
}

void brt_files_free(brt_files *files) {
    while (files->watched) {
        brt_watched_file *next = files->watched->next;
        brt_free(files->watched);
        files->watched = next;
    }
}
