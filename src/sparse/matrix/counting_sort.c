/* Each thread counts the keys of a chunk of lines. An item then goes behind those of its key in
 * earlier chunks. */
#include "sparse/matrix/counting_sort.h"

#include "base/memory.h"
#include "os/cancel.h"
#include "os/pool.h"
#include "sparse/matrix/pattern.h"

#include <string.h>

enum { LINES_BETWEEN_CHECKS = 4096, KEYS_IN_CACHE = 2048 };

typedef struct {
    brt_sorting sorting;
    int chunks;
    int32_t *cursors[BRT_MOST_CHUNKS];
    int32_t key_starts[BRT_MOST_CHUNKS + 1]; /* the first place of each range of keys */
    bool stores;
} sorter;

static void visit_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const sorter *s = context;
    const brt_sorting *job = &s->sorting;
    for (int chunk = (int)first; chunk < end; chunk++) {
        if (!s->stores) {
            memset(s->cursors[chunk], 0, (size_t)job->keys * sizeof(int32_t));
        }
        const int32_t stop = brt_even_start(job->offsets, job->lines, chunk + 1, s->chunks);
        for (int64_t line = brt_even_start(job->offsets, job->lines, chunk, s->chunks);
             line < stop && !brt_is_cancelled(); line += LINES_BETWEEN_CHECKS) {
            job->visit(job->context, (int32_t)line,
                       (int32_t)brt_min(line + LINES_BETWEEN_CHECKS, stop), s->cursors[chunk],
                       s->stores);
        }
    }
}

static void count_ranges(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    sorter *s = context;
    for (int range = (int)first; range < end; range++) {
        const int32_t start = brt_chunk_start(s->sorting.keys, range, s->chunks);
        const int32_t stop = brt_chunk_start(s->sorting.keys, range + 1, s->chunks);
        int32_t count = 0;
        for (int chunk = 0; chunk < s->chunks; chunk++) {
            for (int32_t key = start; key < stop; key++) {
                count += s->cursors[chunk][key];
            }
        }
        s->key_starts[range + 1] = count;
    }
}

/* The chunks' arrays are passed one at a time, so that the loops over keys are vectorised. */
static int32_t start_cursors(const sorter *s, int32_t first, int count, int32_t place) {
    int32_t places[KEYS_IN_CACHE];
    memcpy(places, s->cursors[0] + first, (size_t)count * sizeof *places);
    for (int chunk = 1; chunk < s->chunks; chunk++) {
        for (int k = 0; k < count; k++) {
            places[k] += s->cursors[chunk][first + k];
        }
    }
    for (int k = 0; k < count; k++) {
        places[k] = place += places[k];
    }
    for (int chunk = s->chunks - 1; chunk >= 0; chunk--) {
        int32_t *cursors = s->cursors[chunk] + first;
        for (int k = 0; k < count; k++) {
            cursors[k] = places[k] -= cursors[k];
        }
    }
    return place;
}

static void start_ranges(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const sorter *s = context;
    const int32_t stop = brt_chunk_start(s->sorting.keys, (int)end, s->chunks);
    int32_t place = s->key_starts[first];
    for (int64_t key = brt_chunk_start(s->sorting.keys, (int)first, s->chunks); key < stop;
         key += KEYS_IN_CACHE) {
        place = start_cursors(s, (int32_t)key, (int)brt_min(stop - key, KEYS_IN_CACHE), place);
    }
}

/* The last chunk's cursors end where the next keys start, so they lie in the result. */
bool brt_counting_sort(brt_sorting sorting, int threads, int32_t *starts) {
    const int64_t items = sorting.offsets ? sorting.offsets[sorting.lines] : sorting.lines;
    sorter s = {sorting, .chunks = (int)brt_min(brt_threads_for(items, threads),
                                                1 + 2 * items / (sorting.keys + INT64_C(1)))};
    int32_t *space = BRT_NEW(int32_t, (s.chunks - 1) * (int64_t)sorting.keys);
    if (!space) {
        return false;
    }
    for (int chunk = 0; chunk < s.chunks; chunk++) {
        s.cursors[chunk] =
            chunk + 1 < s.chunks ? space + chunk * (int64_t)sorting.keys : starts + 1;
    }
    starts[0] = 0;
    brt_parallel_for(s.chunks, s.chunks, BRT_EVEN_RANGES, visit_chunks, &s);
    brt_parallel_for(s.chunks, s.chunks - 1, 1, count_ranges, &s);
    brt_add_up(s.key_starts, s.chunks - 1, 1);
    brt_parallel_for(s.chunks, s.chunks, 1, start_ranges, &s);
    s.stores = true;
    brt_parallel_for(s.chunks, s.chunks, BRT_EVEN_RANGES, visit_chunks, &s);
    brt_free(space);
    return !brt_is_cancelled();
}

typedef struct {
    int32_t *counts;
    int32_t lines;
    int chunks;
    int64_t sums[BRT_MOST_CHUNKS + 1]; /* before each chunk */
} summing;

static void sum_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    summing *s = context;
    for (int chunk = (int)first; chunk < end; chunk++) {
        const int32_t stop = brt_chunk_start(s->lines, chunk + 1, s->chunks);
        int64_t sum = 0;
        for (int32_t line = brt_chunk_start(s->lines, chunk, s->chunks); line < stop; line++) {
            sum += s->counts[line];
        }
        s->sums[chunk + 1] = sum;
    }
}

static void add_up_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    summing *s = context;
    const int32_t stop = brt_chunk_start(s->lines, (int)end, s->chunks);
    int32_t *counts = s->counts;
    int64_t sum = s->sums[first];
    for (int32_t line = brt_chunk_start(s->lines, (int)first, s->chunks); line < stop; line++) {
        counts[line] = (int32_t)(sum += counts[line]);
    }
    if (end == s->chunks) {
        s->sums[end] = sum;
    }
}

int64_t brt_add_up(int32_t *starts, int32_t lines, int threads) {
    summing s = {starts + 1, lines, .chunks = brt_threads_for(lines, threads)};
    brt_parallel_for(s.chunks, s.chunks - 1, BRT_EVEN_RANGES, sum_chunks, &s);
    for (int chunk = 0; chunk + 1 < s.chunks; chunk++) {
        s.sums[chunk + 1] += s.sums[chunk];
    }
    brt_parallel_for(s.chunks, s.chunks, BRT_EVEN_RANGES, add_up_chunks, &s);
    starts[0] = 0;
    return s.sums[s.chunks];
}
