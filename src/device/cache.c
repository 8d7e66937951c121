/* A file is the key's four texts, the binary, and a checksum of the binary. It is named after a
 * checksum of the key, and takes its place by a rename. */
#include "device/cache.h"

#include "base/error.h"
#include "base/memory.h"
#include "os/file.h"
#include "os/system.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { KEY_PARTS = 4, MOST_FILE_BYTES = 1 << 28 };

typedef struct {
    const char *parts[KEY_PARTS];
    const brt_binary *binary;
} entry;

static entry entry_of(const brt_kernel_key *key, const brt_binary *binary) {
    return (entry){{key->compiler, key->target, key->options, key->source}, binary};
}

bool brt_cache_path(const char *kind, unsigned long number, char path[PATH_MAX]) {
    char folder[PATH_MAX];
    return brt_cache_folder(folder) &&
           snprintf(path, PATH_MAX, "%s/berth/%s-%08lx", folder, kind, number) < PATH_MAX;
}

void brt_make_cache_folder(char path[PATH_MAX]) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static bool find_path(const entry *wanted, char path[PATH_MAX]) {
    uLong sum = 0;
    for (int i = 0; i < KEY_PARTS; i++) {
        sum = crc32_z(sum, (const Bytef *)wanted->parts[i], strlen(wanted->parts[i]) + 1);
    }
    return brt_cache_path("kernels", sum, path);
}

static uint32_t checksum(const char *data, int64_t bytes) {
    return (uint32_t)crc32_z(0, (const Bytef *)data, (size_t)bytes);
}

static bool read_whole(const char *path, brt_binary *file) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return false;
    }
    struct stat facts;
    if (fstat(descriptor, &facts) == 0 && facts.st_size <= MOST_FILE_BYTES) {
        *file = (brt_binary){BRT_NEW(char, facts.st_size), facts.st_size};
    }
    bool whole = file->data && read(descriptor, file->data, (size_t)file->bytes) == file->bytes;
    close(descriptor);
    return whole;
}

/* Leaves only the binary in `file`. */
static bool unwrap(const entry *wanted, brt_binary *file) {
    const char *at = file->data;
    int64_t left = file->bytes - (int64_t)sizeof(uint32_t);
    for (int i = 0; i < KEY_PARTS; i++) {
        const int64_t bytes = (int64_t)strlen(wanted->parts[i]) + 1;
        if (bytes >= left || memcmp(at, wanted->parts[i], (size_t)bytes) != 0) {
            return false;
        }
        at += bytes;
        left -= bytes;
    }
    uint32_t kept;
    memcpy(&kept, at + left, sizeof kept);
    memmove(file->data, at, (size_t)left);
    file->bytes = left;
    return kept == checksum(file->data, left);
}

bool brt_recall_kernels(const brt_kernel_key *key, brt_binary *binary) {
    const entry wanted = entry_of(key, NULL);
    char path[PATH_MAX];
    *binary = (brt_binary){0};
    if (find_path(&wanted, path) && read_whole(path, binary) && unwrap(&wanted, binary)) {
        return true;
    }
    brt_free(binary->data);
    *binary = (brt_binary){0};
    return false;
}

static void write_entry(FILE *stream, const void *content) {
    const entry *kept = content;
    for (int i = 0; i < KEY_PARTS; i++) {
        fwrite(kept->parts[i], 1, strlen(kept->parts[i]) + 1, stream);
    }
    fwrite(kept->binary->data, 1, (size_t)kept->binary->bytes, stream);
    fwrite(&(uint32_t){checksum(kept->binary->data, kept->binary->bytes)}, sizeof(uint32_t), 1,
           stream);
}

void brt_remember_kernels(const brt_kernel_key *key, const brt_binary *binary) {
    const entry kept = entry_of(key, binary);
    char path[PATH_MAX];
    if (!find_path(&kept, path)) {
        return;
    }
    brt_make_cache_folder(path);
    berth_error error;
    if (brt_write_file(path, write_entry, &kept, &error)) {
        brt_log(BERTH_LOG_DETAIL, "the kernels will be compiled again: %s", error.message);
    }
}
