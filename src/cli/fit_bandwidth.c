#include "cli/fit_bandwidth.h"

#include "base/memory.h"
#include "os/clock.h"
#include "os/pool.h"
#include "os/threads.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum { PASSES = 3, LINE_WORDS = 8 };

typedef struct {
    uint64_t *words;
    atomic_ullong sum; /* so that the reads are not optimised away */
} sample;

static void write_words(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    memset(((sample *)context)->words + first, 1, (size_t)(end - first) * sizeof(uint64_t));
}

/* One word brings its whole cache line. */
static void read_words(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    sample *s = context;
    uint64_t sum = 0;
    for (int64_t i = first; i < end; i += LINE_WORDS) {
        sum += s->words[i];
    }
    s->sum += sum;
}

int64_t fit_measure_bandwidth(int64_t bytes) {
    int64_t count = bytes / (int64_t)sizeof(uint64_t);
    sample s = {.words = BRT_NEW(uint64_t, count)};
    if (!s.words) {
        return 0;
    }
    int threads = brt_thread_count(0);
    brt_parallel_for(threads, count, BRT_EVEN_RANGES, write_words, &s);
    double least_ms = INFINITY;
    for (int pass = 0; pass < PASSES; pass++) {
        double start = brt_now_ms();
        brt_parallel_for(threads, count, BRT_EVEN_RANGES, read_words, &s);
        least_ms = fmin(least_ms, brt_now_ms() - start);
    }
    brt_free(s.words);
    return (int64_t)((double)bytes * 1e3 / fmax(least_ms, 1e-3));
}
