#include "os/process.h"

#include "base/memory.h"
#include "base/words.h"
#include "os/clock.h"
#include "os/linux/socket.h"
#include "os/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* An empty or "." entry, which `LD_LIBRARY_PATH=x:$LD_LIBRARY_PATH` often leaves, means the working
 * directory, and is dropped. */
static void write_library_path(char *setting, const char *first, const char *inherited) {
    char *start = stpcpy(setting, "LD_LIBRARY_PATH=");
    char *end = stpcpy(start, first);
    for (char folder[PATH_MAX]; brt_next_item(&inherited, ":;", folder, sizeof folder);) {
        if (*folder && strcmp(folder, ".") != 0 && strcmp(folder, "./") != 0) {
            end = stpcpy(stpcpy(end, end > start ? ":" : ""), folder);
        }
    }
}

/* One block: the list of settings, then the text of the one that is rewritten. */
char **brt_probe_environment(const char *libraries) {
    size_t count = 0;
    const char *inherited = "";
    for (; environ && environ[count]; count++) {
        const char *path = brt_after(environ[count], "LD_LIBRARY_PATH=");
        inherited = path ? path : inherited;
    }
    char **settings =
        brt_allocate(1, (count + 2) * sizeof(char *) + strlen(libraries) + strlen(inherited) + 32);
    if (!settings) {
        return NULL;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!brt_after(environ[i], "LD_LIBRARY_PATH=")) {
            settings[kept++] = environ[i];
        }
    }
    if (*libraries || *inherited) {
        settings[kept] = (char *)(settings + count + 2);
        write_library_path(settings[kept++], libraries, inherited);
    }
    settings[kept] = NULL;
    return settings;
}

/* A host that has closed its standard streams is given their numbers for new descriptors. */
static bool move_above_streams(int ends[2]) {
    for (int i = 0; i < 2; i++) {
        if (ends[i] <= BRT_PARENT_SOCKET) {
            int moved = fcntl(ends[i], F_DUPFD_CLOEXEC, BRT_PARENT_SOCKET + 1);
            close(ends[i]);
            ends[i] = moved;
        }
    }
    return ends[0] >= 0 && ends[1] >= 0;
}

static int spawn(pid_t *pid, const char *program, const char *const *arguments,
                 const char *const *environment, int socket, int output, int input) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    /* A group of its own, so that a compiler that the driver starts dies with it. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    bool ready =
        !(input < 0 ? posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0)
                    : posix_spawn_file_actions_adddup2(&actions, input, 0)) &&
        !posix_spawn_file_actions_adddup2(&actions, output, 1) &&
        !posix_spawn_file_actions_adddup2(&actions, output, 2) &&
        !posix_spawn_file_actions_adddup2(&actions, socket, BRT_PARENT_SOCKET);
    int failure = ready ? posix_spawn(pid, program, &actions, &attributes, (char *const *)arguments,
                                      (char *const *)environment)
                        : ENOMEM;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

int brt_start_process(brt_process *process, const char *program, const char *const *arguments,
                      const char *const *environment, int input) {
    int talk[2] = {-1, -1};
    int output[2] = {-1, -1};
    pid_t pid = 0;
    int failure;
    if (!environment) {
        failure = ENOMEM;
    } else if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, talk) != 0 ||
               !move_above_streams(talk) || pipe2(output, O_CLOEXEC) != 0 ||
               !move_above_streams(output) || fcntl(output[0], F_SETFL, O_NONBLOCK) != 0) {
        failure = errno;
    } else {
        failure = spawn(&pid, program, arguments, environment, talk[1], output[1], input);
    }
    close(talk[1]);
    close(output[1]);
    pid = failure ? 0 : pid;
    *process = (brt_process){pid, pid, talk[0], talk[0], output[0]};
    if (failure) {
        brt_kill_process(process);
    }
    return failure;
}

void brt_send_request(const brt_process *process, const char *text, size_t bytes) {
    if (process->replies != BRT_CLOSED) {
        send((int)process->requests, text, bytes, MSG_NOSIGNAL | MSG_DONTWAIT);
    }
}

static void close_stream(intptr_t *stream) {
    if (*stream != BRT_CLOSED) {
        close((int)*stream);
        *stream = BRT_CLOSED;
    }
}

ptrdiff_t brt_receive(const brt_process *process, intptr_t *stream, char *text, size_t bytes) {
    const ssize_t count = stream == &process->replies
                              ? recv((int)*stream, text, bytes, MSG_DONTWAIT)
                              : read((int)*stream, text, bytes);
    if (count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR))) {
        return count;
    }
    close_stream(stream);
    return 0;
}

void brt_await_processes(const brt_process *processes, int count, double deadline_ms) {
    struct pollfd streams[2 * count];
    for (int i = 0; i < count; i++) {
        streams[i] = (struct pollfd){.fd = (int)processes[i].replies, .events = POLLIN};
        streams[count + i] = (struct pollfd){.fd = (int)processes[i].output, .events = POLLIN};
    }
    poll(streams, 2 * (nfds_t)count, (int)fmin(fmax(ceil(deadline_ms - brt_now_ms()), 0), 60000));
}

/* The host may have reaped it, or have the kernel do so; then its number is no longer ours. */
static bool is_still_ours(brt_process *process) {
    if (process->id > 0 && waitpid((pid_t)process->id, NULL, WNOHANG) != 0) {
        process->id = 0;
    }
    return process->id > 0;
}

void brt_kill_process(brt_process *process) {
    if (is_still_ours(process)) {
        kill(-(pid_t)process->group, SIGKILL);
    }
    close_stream(&process->replies);
    close_stream(&process->output);
    process->requests = BRT_CLOSED;
}

static void *reap_whenever(void *pid) {
    waitpid((pid_t)(intptr_t)pid, NULL, 0);
    return NULL;
}

void brt_reap_process(brt_process *process, double deadline_ms) {
    while (is_still_ours(process) && brt_now_ms() < deadline_ms) {
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
    if (process->id > 0) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the thread outlives anything to point at */
        brt_start_thread(reap_whenever, (void *)process->id);
        process->id = 0;
    }
}
