#include "sparse/order/order.h"

#include "base/memory.h"
#include "sparse/order/minimum_degree.h"
#include "sparse/order/reduce.h"

static bool order_naturally(const brt_graph *graph, int threads, brt_elimination *elimination) {
    int32_t *order = BRT_NEW(int32_t, graph->n);
    for (int32_t v = 0; order && v < graph->n; v++) {
        order[v] = v;
    }
    bool ok = order && brt_eliminate_graph(graph, order, threads, elimination);
    brt_free(order);
    return ok;
}

static bool order_by_degree(const brt_graph *graph, int threads, brt_elimination *elimination) {
    brt_reduction reduction;
    bool ok = brt_reduce(graph, threads, &reduction);
    int32_t *order = BRT_NEW(int32_t, reduction.core.n);
    ok = ok && order && brt_minimum_degree(&reduction.core, reduction.core.n, order);
    if (ok) {
        brt_expand(&reduction, order);
        ok = brt_eliminate_graph(graph, reduction.order, threads, elimination);
    }
    brt_free(order);
    brt_reduction_free(&reduction);
    return ok;
}

berth_status brt_order(const brt_pattern *pattern, const brt_order_request *request,
                       brt_elimination *elimination, berth_ordering *used, berth_error *error) {
    *elimination = (brt_elimination){0};
    *used = request->method;
    brt_graph graph;
    bool ok = brt_graph_of_pattern(pattern, request->threads, &graph);
    if (request->method == BERTH_ORDER_GIVEN) {
        ok = ok && brt_eliminate_graph(&graph, request->given, request->threads, elimination);
    } else if (request->method == BERTH_ORDER_NATURAL) {
        ok = ok && order_naturally(&graph, request->threads, elimination);
    } else {
        *used = BERTH_ORDER_MINIMUM_DEGREE;
        ok = ok && order_by_degree(&graph, request->threads, elimination);
    }
    brt_graph_free(&graph);
    return ok ? BERTH_OK : brt_no_memory(error, "the ordering");
}
