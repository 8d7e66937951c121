#include "os/threads.h"

#include "base/numbers.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* A thread's stack and heap arena, with most of the space still left for the data. */
#define ADDRESS_BYTES_PER_THREAD (512 * BRT_MIB)

/* The numbers that start a file; 0 for those that it lacks. */
static void read_pair(const char *folder, const char *name, int64_t pair[2]) {
    char path[PATH_MAX + 32];
    char text[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    char *rest;
    pair[0] = strtoll(text, &rest, 10);
    pair[1] = strtoll(rest, NULL, 10);
}

static int64_t quota_of(const char *folder) {
    int64_t quota[2];
    read_pair(folder, "cpu.max", quota);
    if (quota[0] <= 0) {
        int64_t period[2];
        read_pair(folder, "cpu.cfs_quota_us", quota);
        read_pair(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? (quota[0] - 1) / quota[1] + 1 : BRT_MOST_THREADS;
}

/* Every ancestor's quota binds too. */
static int64_t quota_of_group(const char *root, const char *controllers, char *group) {
    int64_t cores = BRT_MOST_THREADS;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        char folder[PATH_MAX];
        if (snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, group) <
            PATH_MAX) {
            cores = brt_min(cores, quota_of(folder));
        }
    }
    return cores;
}

int brt_cpu_quota(const char *root) {
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    int64_t cores = BRT_MOST_THREADS;
    while (groups && fgets(line, sizeof line, groups)) {
        char *group = line;
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (group && (!*controllers || strstr(controllers, "cpu"))) {
            cores = brt_min(cores, quota_of_group(root, controllers, group));
        }
    }
    if (groups) {
        fclose(groups);
    }
    return (int)cores;
}

int brt_core_count(void) {
    cpu_set_t masks[8]; /* the call fails unless they cover every core of the machine */
    return sched_getaffinity(0, sizeof masks, masks)
               ? 1
               : (int)brt_min(CPU_COUNT_S(sizeof masks, masks), BRT_MOST_THREADS);
}

int brt_affordable_threads(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY
               ? (int)brt_min((int64_t)(limit.rlim_cur / ADDRESS_BYTES_PER_THREAD), INT_MAX)
               : INT_MAX;
}

/* Unlike a linker flag, this also holds a plug-in that has linked Berth statically. */
static void stay_loaded(void) {
    static const char inside;
    Dl_info info;
    struct link_map *module;
    if (dladdr1(&inside, &info, (void **)&module, RTLD_DL_LINKMAP) && *module->l_name) {
        dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    }
}

bool brt_start_thread(void *(*run)(void *), void *argument) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, stay_loaded);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        pthread_detach(thread);
    }
    return started;
}
