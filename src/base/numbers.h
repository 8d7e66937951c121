#ifndef BERTH_BASE_NUMBERS_H
#define BERTH_BASE_NUMBERS_H

#include <math.h>
#include <stdint.h>

#define BRT_KIB (INT64_C(1) << 10)
#define BRT_MIB (INT64_C(1) << 20)
#define BRT_GIB (INT64_C(1) << 30)

static inline int64_t brt_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t brt_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t brt_divide_up(int64_t count, int64_t step) {
    return (count + step - 1) / step;
}

static inline int64_t brt_round_up(int64_t count, int64_t step) {
    return brt_divide_up(count, step) * step;
}

/* A hash of a number, which also serves as a random number that no thread's timing can change. */
static inline uint64_t brt_scramble(uint64_t x) {
    x = (x + 1) * UINT64_C(0x9E3779B97F4A7C15);
    x = (x ^ x >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return x ^ x >> 32;
}

/* The last bit of hypot differs between C libraries, and that of sqrt does not. */
static inline double brt_hypot(double a, double b) {
    const double large = fabs(fabs(a) > fabs(b) ? a : b);
    const double small = fabs(fabs(a) > fabs(b) ? b : a);
    return small > 0 && small < INFINITY ? large * sqrt(1 + (small / large) * (small / large))
                                         : large + small;
}

#endif
