#include "sparse/analysis/order/expand.h"

#include "os/pool.h"
#include "sparse/matrix/counting_sort.h"

enum { ITEMS_PER_VERTEX = 4 };

int32_t *brt_list_unknowns(const brt_reduction *reduction, int32_t v, int32_t *to) {
    const int32_t first = reduction->unknowns[v];
    int32_t unknown = first;
    do {
        *to++ = unknown;
    } while (reduction->next_merged && (unknown = reduction->next_merged[unknown]) != first);
    return to;
}

typedef struct {
    const brt_reduction *reduction;
    const int32_t *vertices;
    int32_t count;
    int chunks;
    int32_t starts[BRT_MOST_CHUNKS + 1];
} listing;

static void weigh_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    listing *l = context;
    const int32_t *weights = l->reduction->reduced.weights;
    for (int chunk = (int)first; chunk < end; chunk++) {
        const int32_t stop = brt_chunk_start(l->count, chunk + 1, l->chunks);
        int32_t weight = 0;
        for (int32_t k = brt_chunk_start(l->count, chunk, l->chunks); k < stop; k++) {
            weight += weights[l->vertices[k]];
        }
        l->starts[chunk + 1] = weight;
    }
}

static void list_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const listing *l = context;
    int32_t *next = l->reduction->order + l->reduction->eliminated + l->starts[first];
    const int32_t stop = brt_chunk_start(l->count, (int)end, l->chunks);
    for (int32_t k = brt_chunk_start(l->count, (int)first, l->chunks); k < stop; k++) {
        next = brt_list_unknowns(l->reduction, l->vertices[k], next);
    }
}

int32_t brt_list_vertices(const brt_reduction *reduction, const int32_t *vertices, int32_t count,
                          int threads) {
    listing l = {reduction, vertices, count,
                 .chunks = brt_threads_for(ITEMS_PER_VERTEX * (int64_t)count, threads)};
    brt_parallel_for(l.chunks, l.chunks, BRT_EVEN_RANGES, weigh_chunks, &l);
    const int64_t total = brt_add_up(l.starts, l.chunks, 1);
    brt_parallel_for(l.chunks, l.chunks, BRT_EVEN_RANGES, list_chunks, &l);
    return (int32_t)total;
}
