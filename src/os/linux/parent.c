#include "os/parent.h"

#include "base/memory.h"
#include "os/linux/socket.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

_Static_assert(BRT_ABORTED == SIGABRT && BRT_FAULTED == SIGSEGV, "the signals' numbers");

static int parent;

/* A probe that hangs must not outlive a caller that is killed. */
static void *die_with_caller(void *socket) {
    struct pollfd end = {.fd = *(const int *)socket, .events = POLLRDHUP};
    while (poll(&end, 1, -1) < 0) {
    }
    kill(-getpid(), SIGKILL);
    _exit(EXIT_SUCCESS);
}

/* glibc has closefrom only since 2.34, and the wheels are for 2.28. */
static void close_from(int first) {
    DIR *open_files = opendir("/proc/self/fd");
    for (const struct dirent *entry; open_files && (entry = readdir(open_files));) {
        const int file = (int)strtol(entry->d_name, NULL, 10);
        if (file >= first && file != dirfd(open_files)) {
            close(file);
        }
    }
    if (open_files) {
        closedir(open_files);
    }
}

FILE *brt_join_parent(void (*crashed)(int signal)) {
    static const int fatal[] = {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    /* Hold none of the host's files open, and move the socket away from the low numbers, where a
     * careless library may write. */
    close_from(BRT_PARENT_SOCKET + 1);
    parent = fcntl(BRT_PARENT_SOCKET, F_DUPFD_CLOEXEC, 32);
    close(BRT_PARENT_SOCKET);
    if (parent < 0) {
        return NULL;
    }
    for (size_t i = 0; i < BRT_LENGTH(fatal); i++) {
        sigaction(fatal[i], &(struct sigaction){.sa_handler = crashed}, NULL);
    }
    pthread_t watcher;
    pthread_create(&watcher, NULL, die_with_caller, &parent);
    return fdopen(parent, "r");
}

bool brt_send_reply(const char *text, size_t bytes) {
    for (size_t sent = 0; sent < bytes;) {
        ssize_t count = write(parent, text + sent, bytes - sent);
        if (count < 0) {
            return false;
        }
        sent += (size_t)count;
    }
    return true;
}

void brt_quit(int status) {
    _exit(status);
}
