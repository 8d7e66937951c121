#ifndef BERTH_OS_CLOCK_H
#define BERTH_OS_CLOCK_H

#include <time.h>

/* Milliseconds on the monotonic clock. */
static inline double brt_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

#endif
