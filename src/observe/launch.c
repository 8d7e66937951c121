/* Finding berth-probe and starting it. */
#include "observe/child.h"

#include "base/memory.h"
#include "observe/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static atomic_bool is_own_probe;

void brt_be_own_probe(void) {
    is_own_probe = true;
}

/* A relative name would make the working directory a source of programs. */
static bool is_beside(const char *file, char program[PATH_MAX]) {
    return file && file[0] == '/' &&
           snprintf(program, PATH_MAX, "%.*s/berth-probe", (int)(strrchr(file, '/') - file), file) <
               PATH_MAX &&
           access(program, X_OK) == 0;
}

bool brt_find_probe(const char *given, char program[PATH_MAX]) {
    if (given || is_own_probe) {
        snprintf(program, PATH_MAX, "%s", given ? given : "/proc/self/exe");
        return access(program, X_OK) == 0;
    }
    Dl_info library;
    char executable[PATH_MAX] = "";
    return (dladdr(&is_own_probe, &library) && is_beside(library.dli_fname, program)) ||
           (readlink("/proc/self/exe", executable, sizeof executable - 1) > 0 &&
            is_beside(executable, program)) ||
           is_beside(BRT_INSTALLED_PROGRAMS "/", program);
}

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
static char **child_environment(const char *libraries) {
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
        if (ends[i] <= BRT_PROBE_SOCKET) {
            int moved = fcntl(ends[i], F_DUPFD_CLOEXEC, BRT_PROBE_SOCKET + 1);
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
        !posix_spawn_file_actions_adddup2(&actions, socket, BRT_PROBE_SOCKET);
    int failure = ready ? posix_spawn(pid, program, &actions, &attributes, (char *const *)arguments,
                                      (char *const *)environment)
                        : ENOMEM;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

int brt_start_program(brt_child *child, const char *program, const char *const *arguments,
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
    *child = (brt_child){.pid = failure ? 0 : pid, .socket = talk[0], .output = output[0]};
    if (failure) {
        brt_kill_child(child);
    }
    return failure;
}

int brt_start_child(brt_child *child, const char *program, const char *libraries, int input) {
    static const char *const arguments[] = {"berth-probe", BRT_PROBE_ARGUMENT, NULL};
    char **environment = child_environment(libraries ? libraries : "");
    int failure =
        brt_start_program(child, program, arguments, (const char *const *)environment, input);
    brt_free(environment);
    return failure;
}
