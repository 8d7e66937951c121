/* A fuzzer's input, for readers that take a path. */
#ifndef BERTH_TESTS_FUZZ_INPUT_H
#define BERTH_TESTS_FUZZ_INPUT_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The file lasts until the next call. */
static inline const char *file_holding(const uint8_t *data, size_t bytes) {
    static int file = -1;
    static char path[32];
    file = file < 0 ? memfd_create("input", 0) : file;
    if (ftruncate(file, 0) != 0 || pwrite(file, data, bytes, 0) != (ssize_t)bytes) {
        abort();
    }
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return path;
}

#endif
