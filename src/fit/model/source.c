#include "fit/model/source.h"

#include "base/error.h"
#include "base/words.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool brt_is_url(const char *name) {
    return brt_after(name, "https://") || brt_after(name, "http://");
}

static berth_status read_file(brt_source *source, int64_t at, void *bytes, int64_t count,
                              berth_error *error) {
    ssize_t got = pread(fileno(source->context), bytes, (size_t)count, at);
    return got == count ? BERTH_OK
                        : brt_fail(error, BERTH_BAD_FILE, "%s: cannot read it: %s", source->name,
                                   got < 0 ? strerror(errno) : "it has just shrunk");
}

static void close_file(brt_source *source) {
    fclose(source->context);
}

static berth_status open_file(brt_source *source, berth_error *error) {
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = open(source->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return brt_fail(error, BERTH_BAD_FILE, "cannot open %s: %s", source->name, strerror(errno));
    }
    struct stat file = {0};
    fstat(descriptor, &file);
    FILE *stream = S_ISREG(file.st_mode) ? fdopen(descriptor, "rb") : NULL;
    if (stream) {
        *source = (brt_source){source->name, file.st_size, stream, read_file, close_file};
        return BERTH_OK;
    }
    close(descriptor);
    return S_ISREG(file.st_mode)
               ? brt_no_memory(error, "an open file")
               : brt_fail(error, BERTH_BAD_FILE, "%s: it is %s", source->name,
                          S_ISDIR(file.st_mode) ? "a folder; name the .gguf file in it"
                                                : "not a regular file");
}

berth_status brt_open_source(const char *name, brt_opener *remote, brt_source *source,
                             berth_error *error) {
    *source = (brt_source){.name = name};
    if (!brt_is_url(name)) {
        return open_file(source, error);
    }
    return remote ? remote(source, error)
                  : brt_fail(error, BERTH_UNSUPPORTED,
                             "%s is a URL, and only the berth command reads those", name);
}
