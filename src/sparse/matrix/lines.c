#include "sparse/matrix/lines.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { LONGEST_LINE = 4 << 20 };

/* Few enough characters to count in one byte, which compilers do in vectors. */
enum { VECTOR_RUN = 128 };

void brt_describe_line(const brt_lines *lines, berth_error *error, berth_status status,
                       const char *format, ...) {
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    /* A cause may quote the file, which must not reach a terminal as control codes. */
    for (char *at = cause; *at; at++) {
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~') {
            *at = '?';
        }
    }
    brt_describe(error, status, "%s, line %" PRId64 ": %s", lines->name, lines->number, cause);
}

static berth_status cannot_read(const brt_lines *lines, const char *cause, berth_error *error) {
    return brt_fail(error, BERTH_BAD_FILE, "cannot read %s: %s", lines->name, cause);
}

berth_status brt_not_matrix_market(const brt_lines *lines, berth_error *error) {
    return brt_fail(error, BERTH_BAD_FILE,
                    "%s is not Matrix Market text, which starts with a %%%%MatrixMarket banner. "
                    "Unpack an archive (tar, zip, bz2, xz) first, and save UTF-16 as UTF-8. "
                    "Convert others with scipy.io.mmwrite, after scipy.sparse.load_npz (.npz), "
                    "scipy.io.loadmat (MATLAB) or scipy.io.hb_read (Rutherford-Boeing)",
                    lines->name);
}

berth_status brt_lines_open(brt_lines *lines, const char *path, berth_error *error) {
    bool is_input = strcmp(path, "-") == 0;
    *lines = (brt_lines){.name = is_input ? "standard input" : path};
    int descriptor =
        is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return cannot_read(lines, strerror(errno), error);
    }
    lines->file = gzdopen(descriptor, "r");
    if (!lines->file) {
        close(descriptor);
    }
    lines->next = lines->end = lines->buffer = BRT_NEW(char, LONGEST_LINE + 1);
    return lines->file && lines->buffer ? BERTH_OK : brt_no_memory(error, "reading a file");
}

void brt_lines_close(brt_lines *lines) {
    if (lines->file) {
        gzclose(lines->file);
    }
    brt_free(lines->buffer);
}

/* Keeps the unfinished line and reads what follows it. */
static berth_status refill(brt_lines *lines, berth_error *error) {
    size_t kept = (size_t)(lines->end - lines->next);
    if (kept == LONGEST_LINE) {
        lines->number++;
        return brt_fail_at(lines, error, BERTH_BAD_FILE, "the line is longer than 4 MiB");
    }
    memmove(lines->buffer, lines->next, kept);
    int got = gzread(lines->file, lines->buffer + kept, (unsigned)(LONGEST_LINE - kept));
    int code;
    gzerror(lines->file, &code);
    if (code != Z_OK) {
        return cannot_read(lines,
                           code == Z_ERRNO       ? strerror(errno)
                           : code == Z_BUF_ERROR ? "the gzip data is cut short"
                                                 : "the gzip data is damaged",
                           error);
    }
    if (memchr(lines->buffer + kept, '\0', (size_t)got)) {
        return brt_not_matrix_market(lines, error);
    }
    lines->next = lines->buffer;
    lines->end = lines->buffer + kept + got;
    lines->exhausted = got == 0;
    return BERTH_OK;
}

/* Steps over a byte-order mark, and notices a file whose lines all run into its first. */
static berth_status check_first_line(const brt_lines *lines, const char **line,
                                     berth_error *error) {
    *line += strncmp(*line, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    const char *end = *line + strcspn(*line, "\r");
    if (end[strspn(end, "\r")]) {
        return brt_fail_at(lines, error, BERTH_BAD_FILE,
                           "lines end with a bare carriage return; save them with LF or CRLF");
    }
    return BERTH_OK;
}

berth_status brt_next_line(brt_lines *lines, const char **line, berth_error *error) {
    char *end;
    while (!(end = memchr(lines->next, '\n', (size_t)(lines->end - lines->next))) &&
           !lines->exhausted) {
        berth_status status = refill(lines, error);
        if (status) {
            return status;
        }
    }
    *line = lines->next < lines->end ? lines->next : NULL;
    if (*line) {
        lines->next = end ? end + 1 : lines->end;
        *(end ? end : lines->end) = '\0';
        if (lines->number++ == 0) {
            return check_first_line(lines, line, error);
        }
    }
    return BERTH_OK;
}

static int64_t count_lines(const char *at, const char *end) {
    int64_t count = 0;
    for (; end - at >= VECTOR_RUN; at += VECTOR_RUN) {
        uint8_t few = 0;
        for (int i = 0; i < VECTOR_RUN; i++) {
            few += at[i] == '\n';
        }
        count += few;
    }
    for (; at < end; at++) {
        count += *at == '\n';
    }
    return count;
}

void brt_split_lines(const brt_lines *lines, int count, brt_lines *parts, int64_t *lengths) {
    char *start = lines->next;
    int64_t number = lines->number;
    for (int i = 0; i < count; i++) {
        char *last = memrchr(start, '\n', (size_t)((lines->end - start) / (count - i)));
        char *end = last ? last + 1 : start;
        parts[i] = (brt_lines){
            .name = lines->name, .number = number, .next = start, .end = end, .exhausted = true};
        number += lengths[i] = count_lines(start, end);
        start = end;
    }
}
