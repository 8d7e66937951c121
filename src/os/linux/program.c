#include "os/program.h"

#include "base/words.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_program(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

bool brt_find_program(const char *name, char path[PATH_MAX]) {
    if (strchr(name, '/')) {
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path);
    }
    const char *folders = getenv("PATH");
    for (char folder[PATH_MAX]; brt_next_item(&folders, ":", folder, sizeof folder);) {
        if (snprintf(path, PATH_MAX, "%s/%s", *folder ? folder : ".", name) < PATH_MAX &&
            is_program(path)) {
            return true;
        }
    }
    return false;
}

int brt_become_program(const char *const *arguments) {
    /* A signal that is ignored stays so in the new program. */
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    execvp(arguments[0], (char *const *)arguments);
    return errno;
}

FILE *brt_open_shared_file(char path[PATH_MAX]) {
    /* /proc may number this process differently from getpid, in another namespace. */
    char process[24] = "";
    FILE *stream = readlink("/proc/self", process, sizeof process - 1) > 0 ? tmpfile() : NULL;
    if (stream) {
        fcntl(fileno(stream), F_SETFD, FD_CLOEXEC);
        snprintf(path, PATH_MAX, "/proc/%s/fd/%d", process, fileno(stream));
    }
    return stream;
}

void brt_close_shared_file(FILE *stream, const char *path) {
    (void)path;
    fclose(stream);
}

bool brt_extend_file(FILE *stream, int64_t bytes) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)bytes) {
        errno = EFBIG; /* passing the limit would raise a signal */
        return false;
    }
    return fflush(stream) == 0 && ftruncate(fileno(stream), bytes) == 0;
}
