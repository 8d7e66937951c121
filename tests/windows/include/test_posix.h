/* What the tests use of POSIX and the libraries do not. It comes before each test's source. */
#include <stdint.h>

__declspec(dllimport) unsigned long GetCurrentThreadId(void);
#define pthread_self() ((void *)(uintptr_t)GetCurrentThreadId())
#define pthread_equal(a, b) ((a) == (b))

/* POSIX fixes the generator, so the tests' systems are those of Linux. */
static inline double erand48(unsigned short state[3]) {
    uint64_t x = (uint64_t)state[2] << 32 | (uint64_t)state[1] << 16 | state[0];
    x = (x * UINT64_C(0x5deece66d) + 11) & ((UINT64_C(1) << 48) - 1);
    for (int i = 0; i < 3; i++) {
        state[i] = (unsigned short)(x >> 16 * i);
    }
    return (double)x * 0x1p-48;
}
