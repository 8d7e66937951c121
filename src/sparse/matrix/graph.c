#include "sparse/matrix/graph.h"

#include "base/memory.h"
#include "os/pool.h"

#include <string.h>

bool brt_graph_allocate(int32_t n, int64_t room, brt_graph *graph) {
    *graph = (brt_graph){.n = n,
                         .rowptr = BRT_NEW(int64_t, n),
                         .degrees = BRT_NEW(int32_t, n),
                         .neighbours = BRT_NEW(int32_t, room),
                         .weights = BRT_NEW(int32_t, n)};
    return graph->rowptr && graph->degrees && graph->neighbours && graph->weights;
}

void brt_graph_free(brt_graph *graph) {
    brt_free(graph->rowptr);
    brt_free(graph->neighbours);
    brt_free(graph->degrees);
    brt_free(graph->weights);
    *graph = (brt_graph){0};
}

int32_t brt_graph_weight(const brt_graph *graph) {
    int32_t weight = 0;
    for (int32_t v = 0; v < graph->n; v++) {
        weight += graph->weights[v];
    }
    return weight;
}

typedef struct {
    const brt_pattern *pattern;
    brt_graph *graph;
} conversion;

static void count_chunk(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const brt_pattern *pattern = ((conversion *)context)->pattern;
    brt_graph *graph = ((conversion *)context)->graph;
    int32_t *degrees = graph->degrees;
    for (int64_t v = first; v < end; v++) {
        degrees[v] = pattern->starts[v + 1] - pattern->starts[v] - 2;
        graph->weights[v] = 1;
    }
    for (int32_t e = 0, stop = pattern->starts[end]; e < stop && !brt_is_cancelled_at(e); e++) {
        int32_t row = pattern->rows[e];
        if (row >= first && row < end) {
            degrees[row]++;
        }
    }
}

/* Lists fill from their ends, so that each start finishes in its place. */
static void fill_chunk(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const brt_pattern *pattern = ((conversion *)context)->pattern;
    brt_graph *graph = ((conversion *)context)->graph;
    int64_t *next = graph->rowptr;
    for (int32_t column = (int32_t)end - 1; column >= 0 && !brt_is_cancelled_at(column); column--) {
        const int32_t *rows = pattern->rows + pattern->starts[column] + 1;
        int32_t length = pattern->starts[column + 1] - pattern->starts[column] - 1;
        if (length == 0 || rows[length - 1] < first) {
            continue;
        }
        for (int32_t k = 0; k < length && rows[k] < end; k++) {
            if (rows[k] >= first) {
                graph->neighbours[--next[rows[k]]] = column;
            }
        }
        if (column >= first) {
            next[column] -= length;
            memcpy(graph->neighbours + next[column], rows, (size_t)length * sizeof *rows);
        }
    }
}

bool brt_graph_of_pattern(const brt_pattern *pattern, int threads, brt_graph *graph) {
    int32_t n = pattern->n;
    if (!brt_graph_allocate(n, 2 * ((int64_t)pattern->entries - n), graph)) {
        return false;
    }
    int chunks = brt_threads_for(pattern->entries / 4, threads);
    conversion c = {pattern, graph};
    brt_parallel_for(chunks, n, BRT_EVEN_RANGES, count_chunk, &c);
    if (brt_is_cancelled()) {
        return false;
    }
    for (int32_t v = 0; v < n; v++) {
        graph->rowptr[v] = graph->size += graph->degrees[v];
    }
    brt_parallel_for(chunks, n, BRT_EVEN_RANGES, fill_chunk, &c);
    return !brt_is_cancelled();
}
