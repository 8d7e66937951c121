/* A text file, plain or gzip, line by line. */
#ifndef BERTH_SPARSE_MATRIX_LINES_H
#define BERTH_SPARSE_MATRIX_LINES_H

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name; /* for messages */
    int64_t number;   /* of the line last read, from 1 */
    struct gzFile_s *file;
    char *buffer;
    char *next;
    char *end;
    bool exhausted;
} brt_lines;

/* "-" is standard input. Close it after a failure too. */
berth_status brt_lines_open(brt_lines *lines, const char *path, berth_error *error);
void brt_lines_close(brt_lines *lines);

/* The next line without its end, or NULL after the last. It lasts until the next call. */
berth_status brt_next_line(brt_lines *lines, const char **line, berth_error *error);

/* Deals the whole lines that are already in memory into `count` parts, each of which reads as a
 * file of its own, and gives how many lines each has. `lines` stays where it is. */
void brt_split_lines(const brt_lines *lines, int count, brt_lines *parts, int64_t *lengths);

/* The one failure for every other kind of file, which says how to convert it. */
berth_status brt_not_matrix_market(const brt_lines *lines, berth_error *error);

void brt_describe_line(const brt_lines *lines, berth_error *error, berth_status status,
                       const char *format, ...) BRT_PRINTF(4);

/* As brt_fail, with the file's name and the line's number in front. */
#define brt_fail_at(lines, error, status, ...) \
    (brt_describe_line(lines, error, status, __VA_ARGS__), (status))

#endif
