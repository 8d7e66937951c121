#include "script.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef _WIN32
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <time.h>
#endif

enum { MOST_DEVICES = 64, HANG_SECONDS = 60, LINGER_SECONDS = 4 };

const char *script_api = API;
int current_device = WHOLE_API;
uint32_t device_buffer[BUFFER_VALUES];
static char handles[MOST_DEVICES];

const char *text_of(int device, const char *name, const char *otherwise) {
    static char values[8][256];
    static unsigned turn;
    char key[128];
    if (device < 0) {
        snprintf(key, sizeof key, "%s/%s=", script_api, name);
    } else {
        snprintf(key, sizeof key, "%s/%d/%s=", script_api, device, name);
    }
    const char *path = getenv("STAND_IN_SCRIPT");
    FILE *script = path ? fopen(path, "re") : NULL;
    if (!script) {
        abort();
    }
    char *value = values[turn++ % 8];
    for (char line[sizeof *values]; fgets(line, sizeof line, script);) {
        if (!strncmp(line, key, strlen(key))) {
            line[strcspn(line, "\n")] = '\0';
            stpcpy(value, line + strlen(key));
            otherwise = value;
        }
    }
    fclose(script);
    return otherwise;
}

int64_t number_of(int device, const char *name, int64_t otherwise) {
    const char *text = text_of(device, name, NULL);
    if (!text) {
        return otherwise;
    }
    char *suffix;
    double value = strtod(text, &suffix);
    int shift = *suffix == 'K' ? 10 : *suffix == 'M' ? 20 : *suffix == 'G' ? 30 : 0;
    return (int64_t)(value * (double)(1 << shift));
}

int device_count(void) {
    return (int)number_of(WHOLE_API, "count", 0);
}

static int open_log(void) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.log", getenv("STAND_IN_SCRIPT"));
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
}

static void log_call(int device, const char *call, const char *remark) {
    int log = open_log();
    dprintf(log, "%s/%d/%s%s\n", script_api, device, call, remark);
    close(log);
}

#ifndef _WIN32
/* While it is traced, a killed process cannot be reaped, like one that is stuck in a driver. */
static void be_traced(void) {
    pid_t probe = getpid();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (fork() == 0) {
        setsid();
        closefrom(0);
        if (ptrace(PTRACE_SEIZE, probe, NULL, NULL) == 0) {
            log_call(WHOLE_API, "traced", "");
        }
        sleep(LINGER_SECONDS);
        _exit(EXIT_SUCCESS);
    }
}

static void misbehave_on_linux(const char *action) {
    if (!strcmp(action, "linger")) {
        be_traced();
        sleep(HANG_SECONDS);
    } else if (!strcmp(action, "lock")) {
        flock(open_log(), LOCK_EX);
    }
}
#endif

static void misbehave(const char *action) {
#ifndef _WIN32
    misbehave_on_linux(action);
#endif
    if (!strcmp(action, "abort")) {
        fputs("stand-in: giving up\n", stderr);
        abort();
    } else if (!strcmp(action, "segfault")) {
        static int *volatile nowhere;
        *nowhere = 0; /* NOLINT(clang-analyzer-core.NullDereference) */
    } else if (!strcmp(action, "exit")) {
        exit(EXIT_SUCCESS);
    } else if (!strcmp(action, "hang")) {
        sleep(HANG_SECONDS);
    } else if (!strcmp(action, "print")) {
        puts("end done\n{\"devices\": []} \033[2J");
        fputs("a warning\n", stderr);
    } else if (!strcmp(action, "flood")) {
        for (time_t end = time(NULL) + HANG_SECONDS;
             time(NULL) < end && printf("%4000s\n", "chatter") > 0;) {
        }
    } else if (!strcmp(action, "scribble")) {
        for (int descriptor = 3; descriptor < 64; descriptor++) {
            dprintf(descriptor, "scribble\n");
        }
    }
}

int act(int device, const char *call) {
    const char *action = text_of(device, call, text_of(WHOLE_API, call, ""));
    log_call(device, call, "");
    if (!strcmp(action, "dawdle")) {
        usleep(300000);
        log_call(device, call, " ends");
    }
    misbehave(action);
    return (int)strtol(action, NULL, 0);
}

__attribute__((constructor)) static void load(void) {
    act(WHOLE_API, "load");
}

pci_address address_of(int device) {
    pci_address address = {0};
    address.is_known = sscanf(text_of(device, "pci", ""), "%x:%x:%x", &address.domain, &address.bus,
                              &address.slot) == 3;
    return address;
}

void copy_uuid(int device, void *bytes) {
    const char *digits = text_of(device, "uuid", "");
    memset(bytes, 0, 16);
    digits += *digits ? strlen("GPU-") : 0;
    for (int i = 0; i < 16 && *digits; i++, digits += 2) {
        digits += *digits == '-';
        sscanf(digits, "%2hhx", (unsigned char *)bytes + i);
    }
}

bool copy_luid(int device, void *bytes) {
    const int64_t luid = number_of(device, "luid", 0);
    memcpy(bytes, &luid, sizeof luid);
    return luid != 0;
}

void *handle_of(int device) {
    return &handles[device];
}

int device_of(const void *handle) {
    return (int)((const char *)handle - handles);
}

void run_kernel(uint32_t *values, size_t count) {
    for (uint32_t i = 0; i < count; i++) {
        values[i] = 3 * values[i] + i;
    }
    values[count - 1] += (uint32_t)number_of(current_device, "miscomputes", 0);
}
