/* The calls of posix.h on time. */
#include "os/windows/wide.h"

enum { NS_PER_SECOND = 1000000000, NS_PER_TICK = 100, HIGH_RESOLUTION = 2 };

int clock_gettime(int clock, struct timespec *now) {
    (void)clock;
    LARGE_INTEGER count;
    LARGE_INTEGER rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    *now = (struct timespec){count.QuadPart / rate.QuadPart, (long)(count.QuadPart % rate.QuadPart *
                                                                    NS_PER_SECOND / rate.QuadPart)};
    return 0;
}

int timespec_get(struct timespec *now, int base) {
    FILETIME time;
    GetSystemTimePreciseAsFileTime(&time);
    const int64_t ticks = brt_since_1970(time);
    *now = (struct timespec){ticks / BRT_TICKS_PER_SECOND,
                             (long)(ticks % BRT_TICKS_PER_SECOND * NS_PER_TICK)};
    return base;
}

/* Sleep would round each nap up to 16 ms. */
int nanosleep(const struct timespec *span, struct timespec *left) {
    (void)left;
    const LARGE_INTEGER due = {
        .QuadPart = -(span->tv_sec * BRT_TICKS_PER_SECOND + span->tv_nsec / NS_PER_TICK + 1)};
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    if (!timer) {
        return brt_set_errno();
    }
    if (SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE)) {
        WaitForSingleObject(timer, INFINITE);
    }
    CloseHandle(timer);
    return 0;
}
