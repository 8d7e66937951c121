#include "sparse/matrix/graph.h"

#include "base/memory.h"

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

bool brt_graph_of_pattern(const brt_pattern *pattern, int threads, brt_graph *graph) {
    brt_csr rows = {0};
    const bool ok =
        brt_graph_allocate(pattern->n, 0, graph) && brt_whole_rows(pattern, true, threads, &rows);
    for (int32_t v = 0; ok && v < graph->n; v++) {
        graph->rowptr[v] = rows.rowptr[v];
        graph->degrees[v] = rows.rowptr[v + 1] - rows.rowptr[v];
        graph->weights[v] = 1;
    }
    brt_free(graph->neighbours);
    brt_free(rows.rowptr);
    graph->neighbours = rows.columns;
    graph->size = rows.entries;
    return ok;
}
