#include "os/threads.h"

#include "base/numbers.h"
#include "os/windows/wide.h"

#include <errno.h>
#include <process.h>
#include <pthread.h>
#include <sched.h>

/* As on Linux. A host's own default may be an eighth of it. */
enum { STACK_BYTES = 8 << 20 };

_Static_assert(sizeof(SRWLOCK) == sizeof(brt_lock_word) &&
                   sizeof(CONDITION_VARIABLE) == sizeof(brt_lock_word) &&
                   sizeof(INIT_ONCE) == sizeof(brt_lock_word),
               "Windows' locks are one word");

int pthread_mutex_lock(pthread_mutex_t *lock) {
    AcquireSRWLockExclusive((SRWLOCK *)lock);
    return 0;
}

int pthread_mutex_trylock(pthread_mutex_t *lock) {
    return !TryAcquireSRWLockExclusive((SRWLOCK *)lock);
}

int pthread_mutex_unlock(pthread_mutex_t *lock) {
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
    return 0;
}

int pthread_cond_broadcast(pthread_cond_t *changed) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)changed);
    return 0;
}

int pthread_cond_timedwait(pthread_cond_t *changed, pthread_mutex_t *lock,
                           const struct timespec *until) {
    DWORD ms = INFINITE;
    if (until) {
        struct timespec now;
        timespec_get(&now, TIME_UTC);
        ms = (DWORD)brt_max(
            (until->tv_sec - now.tv_sec) * 1000 + (until->tv_nsec - now.tv_nsec) / 1000000 + 1, 0);
    }
    return SleepConditionVariableSRW((CONDITION_VARIABLE *)changed, (SRWLOCK *)lock, ms, 0)
               ? 0
               : ETIMEDOUT;
}

int pthread_once(pthread_once_t *once, void (*run)(void)) {
    BOOL is_first = FALSE;
    if (InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_first, NULL) && is_first) {
        run();
        InitOnceComplete((INIT_ONCE *)once, 0, NULL);
    }
    return 0;
}

int sched_yield(void) {
    SwitchToThread();
    return 0;
}

typedef struct {
    void *(*run)(void *);
    void *value; /* the argument, and then the result */
    HANDLE handle;
    bool is_detached;
} thread_record;

static unsigned __stdcall enter(void *argument) {
    thread_record *self = argument;
    self->value = self->run(self->value);
    if (self->is_detached) {
        free(self);
    }
    return 0;
}

static bool start(void *(*run)(void *), void *argument, pthread_t *joinable) {
    thread_record *record = malloc(sizeof *record);
    if (!record) {
        return false;
    }
    *record = (thread_record){run, argument, .is_detached = !joinable};
    HANDLE handle = brt_handle((intptr_t)_beginthreadex(NULL, STACK_BYTES, enter, record,
                                                        STACK_SIZE_PARAM_IS_A_RESERVATION, NULL));
    if (!handle) {
        free(record);
    } else if (joinable) {
        record->handle = handle;
        *joinable = record;
    } else {
        CloseHandle(handle);
    }
    return handle != NULL;
}

int pthread_create(pthread_t *thread, const void *attributes, void *(*run)(void *),
                   void *argument) {
    (void)attributes;
    return start(run, argument, thread) ? 0 : EAGAIN;
}

int pthread_join(pthread_t thread, void **result) {
    thread_record *record = thread;
    WaitForSingleObject(record->handle, INFINITE);
    CloseHandle(record->handle);
    if (result) {
        *result = record->value;
    }
    free(record);
    return 0;
}

void brt_stay_loaded(void) {
    static const wchar_t inside;
    HMODULE module;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       &inside, &module);
}

bool brt_start_thread(void *(*run)(void *), void *argument) {
    brt_stay_loaded();
    return start(run, argument, NULL);
}

/* Those of one processor group, which has at most 64. A process that spans groups has no mask. */
int brt_core_count(void) {
    DWORD_PTR own = 0;
    DWORD_PTR all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
    return own ? __builtin_popcountll(own)
               : (int)brt_min(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), BRT_MOST_THREADS);
}

/* A container's job has a hard cap, in ten-thousandths of the machine. */
int brt_cpu_quota(const char *root) {
    (void)root;
    JOBOBJECT_CPU_RATE_CONTROL_INFORMATION rate = {0};
    QueryInformationJobObject(NULL, JobObjectCpuRateControlInformation, &rate, sizeof rate, NULL);
    const int64_t cores = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return rate.ControlFlags & JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP
               ? (int)brt_divide_up(cores * rate.CpuRate, 10000)
               : BRT_MOST_THREADS;
}

int brt_affordable_threads(void) {
    return INT_MAX;
}
