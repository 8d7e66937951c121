/* An ordering is worth its price if it saves more time in the factorisations and solves to come.
 * Both sides are predicted, so that the choice is the same on every run. */
#include "sparse/analysis/order/order.h"

#include "base/memory.h"
#include "os/clock.h"
#include "sparse/analysis/order/dissection.h"
#include "sparse/analysis/order/expand.h"
#include "sparse/analysis/order/minimum_degree.h"
#include "sparse/analysis/order/reduce.h"

#include <math.h>

/* On one core, for each entry of the reduced graph's lists. Dissection pays it at each halving. A
 * vertex costs as much as a few entries. */
static const double MINIMUM_DEGREE_MS = 3e-5;
static const double DISSECTION_MS = 7e-6;
enum { ENTRIES_PER_VERTEX = 12 };

/* Dissection speeds up by this power of the number of cores. */
static const double DISSECTION_SCALING = 0.85;

/* Reducing the graph and finding the tree once more, for each entry of the whole graph's lists. */
static const double SECOND_ORDERING_MS = 6e-5;

/* For each entry that minimum degree reads. */
static const double STEP_MS = 4e-6;

/* Where an ordering is likely to save this many times its price, both are worth trying. */
enum { HIGH_STAKES = 10 };

/* Resident memory beside the graph, as measured on the benchmark's sets. The elimination tree takes
 * a second copy of the lists, and a dissection the coarser graphs of a part and of its halves. */
enum { BYTES_PER_UNKNOWN = 46, TREE_BYTES_PER_UNKNOWN = 24, DISSECTION_BYTES_PER_ITEM = 44 };

enum { MOST_TRIES = 8, LONG_CHAIN = 4096 };

typedef struct {
    const brt_order_request *request;
    brt_graph graph;
    brt_reduction reduction;
    bool shallow;
    int64_t dissection_bytes;
    berth_error *error;
} ordering;

/* The time that depends on the order. */
static double cost_ms(const brt_order_request *request, double entries, double flops,
                      double height) {
    brt_symbolic symbolic = {
        .entries = (int64_t)entries, .flops = flops, .height = (int32_t)height};
    const brt_speeds *speeds = &request->speeds;
    return request->factorisations *
               (brt_predict_ms(&speeds->factor, &symbolic) - speeds->factor.fixed) +
           request->solves * (brt_predict_ms(&speeds->solve, &symbolic) - speeds->solve.fixed);
}

static double symbolic_cost_ms(const brt_order_request *request, const brt_symbolic *symbolic) {
    return cost_ms(request, (double)symbolic->entries, symbolic->flops, symbolic->height);
}

static double work_of(const brt_graph *reduced) {
    return (double)reduced->size + (double)ENTRIES_PER_VERTEX * reduced->n;
}

static double serial_dissection_ms(const brt_graph *reduced) {
    return DISSECTION_MS * work_of(reduced) * log2(reduced->n + 1.0);
}

static double dissection_ms(const ordering *o) {
    double cores = fmax(o->request->speeds.host_cores, 2);
    return serial_dissection_ms(&o->reduction.reduced) / pow(cores, DISSECTION_SCALING);
}

static double second_ordering_ms(const ordering *o) {
    return SECOND_ORDERING_MS * (double)o->graph.size;
}

/* Halving a chain again and again trades its height for about as many entries. */
static bool height_matters(const brt_order_request *request) {
    return cost_ms(request, 0, 0, 1) > cost_ms(request, 2, 0, 0);
}

/* What dissection saves over minimum degree on a square grid of the reduced graph's weight. Most
 * sparse graphs gain more; a nearly dense one gains nothing. */
static double likely_saving_ms(const brt_order_request *request, const brt_graph *reduced) {
    double weight = brt_graph_weight(reduced);
    double side = sqrt(weight);
    bool dense = (double)reduced->size > (double)reduced->n * reduced->n / 16;
    return dense ? 0 : cost_ms(request, 10 * weight, 30 * weight * side, 5 * side);
}

/* What it may save over this result, unless one front already holds most of the reduced graph. */
static double possible_saving_ms(const brt_order_request *request, const brt_graph *reduced,
                                 const brt_symbolic *symbolic) {
    int32_t widest = 0;
    for (int32_t j = 0; j < symbolic->n; j++) {
        widest = (int32_t)brt_max(widest, symbolic->counts[j]);
    }
    double share = fmax(0, 1 - widest / (brt_graph_weight(reduced) + 1.0));
    /* Narrow fronts mean a chain or a tree, where dissection only lowers the height. */
    double fill = widest > 100 ? 1 : 0;
    return share * cost_ms(request, 0.2 * fill * (double)symbolic->entries,
                           0.5 * fill * symbolic->flops, 0.6 * symbolic->height);
}

static berth_status checked(bool ok, const ordering *o) {
    return ok ? BERTH_OK : brt_stopped(o->error, "the ordering");
}

static berth_status reduce(ordering *o, bool shallow) {
    if (o->reduction.order && o->shallow == shallow) {
        return BERTH_OK;
    }
    brt_reduction_free(&o->reduction);
    o->shallow = shallow;
    double start = brt_now_ms();
    const brt_reduction_request request = {o->request->goes_first, o->request->pairs.partners,
                                           shallow, o->request->threads};
    if (!brt_reduce_graph(&o->graph, &request, &o->reduction)) {
        return checked(false, o);
    }
    brt_log(BERTH_LOG_DETAIL, "ordering: reduced %d unknowns to %d vertices in %.1f ms", o->graph.n,
            o->reduction.reduced.n, brt_now_ms() - start);
    return BERTH_OK;
}

static bool eliminate(const ordering *o, const int32_t *order, brt_symbolic *elimination) {
    const brt_pairs pairs = o->request->pairs;
    int32_t *arranged = pairs.partners ? BRT_NEW(int32_t, o->graph.n) : NULL;
    const bool ok =
        (!pairs.partners || (arranged && brt_arrange_pairs(pairs, o->graph.n, order, arranged))) &&
        brt_eliminate_graph(&o->graph, arranged ? arranged : order, o->request->threads,
                            elimination);
    brt_free(arranged);
    return ok;
}

static berth_status expand(ordering *o, const int32_t *reduced_order, const char *method,
                           double start, brt_symbolic *elimination) {
    double ordered = brt_now_ms();
    brt_list_vertices(&o->reduction, reduced_order, o->reduction.reduced.n, o->request->threads);
    if (!eliminate(o, o->reduction.order, elimination)) {
        return checked(false, o);
    }
    brt_log(BERTH_LOG_DETAIL,
            "ordering: %s took %.1f ms and its tree %.1f ms: %.3g entries, %.3g flops, height %d",
            method, ordered - start, brt_now_ms() - ordered, (double)elimination->entries,
            elimination->flops, elimination->height);
    return BERTH_OK;
}

static double width_of(const brt_symbolic *symbolic) {
    return symbolic->flops / (double)(symbolic->entries + 1);
}

/* Minimum degree follows a band from one end, which leaves no two columns to do side by side. From
 * both ends it seldom fills more. */
static berth_status twist(ordering *o, int32_t *order, brt_symbolic *elimination) {
    const int32_t n = o->reduction.reduced.n;
    const double width = width_of(elimination);
    if (n < LONG_CHAIN || elimination->height < 0.75 * brt_graph_weight(&o->reduction.reduced) ||
        elimination->height < 16 * width) {
        return BERTH_OK;
    }
    for (int32_t low = n / 2, high = n - 1; low < high; low++, high--) {
        const int32_t swapped = order[low];
        order[low] = order[high];
        order[high] = swapped;
    }
    brt_symbolic twisted;
    const berth_status status = expand(o, order, "its twist", brt_now_ms(), &twisted);
    if (!status && twisted.flops <= 1.02 * elimination->flops &&
        twisted.height < 0.75 * elimination->height) {
        const brt_symbolic straight = *elimination;
        *elimination = twisted;
        twisted = straight;
    }
    brt_symbolic_free(&twisted);
    return status;
}

/* Leaves the elimination empty if it stalls: it may take as long as a dissection on one core. */
static berth_status order_by_degree(ordering *o, brt_symbolic *elimination) {
    const brt_graph *reduced = &o->reduction.reduced;
    int64_t most_steps = o->request->method == BERTH_ORDER_AUTO
                             ? (int64_t)((serial_dissection_ms(reduced) + 1) / STEP_MS)
                             : INT64_MAX;
    double start = brt_now_ms();
    int32_t *order = BRT_NEW(int32_t, reduced->n);
    int32_t ordered = order ? brt_minimum_degree(reduced, reduced->n, most_steps, order) : -1;
    berth_status status = ordered == reduced->n
                              ? expand(o, order, "minimum degree", start, elimination)
                              : checked(ordered >= 0, o);
    status = status || ordered < reduced->n ? status : twist(o, order, elimination);
    brt_free(order);
    return status;
}

/* Each further try gains less, so they grow as the root of what is at stake. */
static berth_status dissect(ordering *o, double saving_ms, brt_symbolic *elimination) {
    const brt_graph *reduced = &o->reduction.reduced;
    o->dissection_bytes = DISSECTION_BYTES_PER_ITEM * (reduced->size + reduced->n);
    int tries = (int)fmax(1, fmin(sqrt(saving_ms / (dissection_ms(o) + 1)), MOST_TRIES));
    double start = brt_now_ms();
    int32_t *order = BRT_NEW(int32_t, reduced->n);
    berth_status status = order && brt_dissect(reduced, tries, o->request->threads, order)
                              ? expand(o, order, "dissection", start, elimination)
                              : checked(false, o);
    brt_free(order);
    return status;
}

/* Minimum degree takes a stubby solid as a band, whose chain of fronts keeps one thread busy at a
 * time. Dissection fills it no more, as it would a longer band. */
static bool is_stubby_band(const brt_symbolic *symbolic) {
    const double width = width_of(symbolic);
    return symbolic->height > symbolic->n / 2 && width > 64 && symbolic->height > 8 * width &&
           symbolic->height < 32 * width;
}

/* Any saving will do for a factor that may not fit, since keeping part of it away costs more. */
static bool dissection_may_pay(const ordering *o, const brt_symbolic *best) {
    double room = o->request->speeds.room;
    const bool is_free = is_stubby_band(best) || (room > 0 && (double)best->entries > room);
    double price_ms = is_free ? 0 : dissection_ms(o) + second_ordering_ms(o);
    return possible_saving_ms(o->request, &o->reduction.reduced, best) > price_ms;
}

static berth_status challenge(ordering *o, brt_symbolic *best, berth_ordering *used) {
    const brt_order_request *request = o->request;
    berth_status status = dissection_may_pay(o, best) ? reduce(o, true) : BERTH_OK;
    if (status || !dissection_may_pay(o, best)) {
        return status;
    }
    brt_symbolic rival = {0};
    status = dissect(o, possible_saving_ms(request, &o->reduction.reduced, best), &rival);
    const double allowance = is_stubby_band(best) && rival.height < best->height / 2 ? 1.15 : 1;
    if (!status &&
        symbolic_cost_ms(request, &rival) < allowance * symbolic_cost_ms(request, best)) {
        brt_symbolic_free(best);
        *best = rival;
        *used = BERTH_ORDER_DISSECTION;
    } else {
        brt_symbolic_free(&rival);
    }
    return status;
}

static berth_status choose(ordering *o, brt_symbolic *elimination, berth_ordering *used) {
    const brt_order_request *request = o->request;
    const brt_graph *reduced = &o->reduction.reduced;
    bool automatic = request->method == BERTH_ORDER_AUTO;
    bool shallow = request->method == BERTH_ORDER_DISSECTION || height_matters(request);
    berth_status status = reduce(o, shallow);
    if (status) {
        return status;
    }
    double saving_ms = likely_saving_ms(request, reduced);
    double degree_ms = MINIMUM_DEGREE_MS * work_of(reduced);
    bool evident = saving_ms + degree_ms > dissection_ms(o) &&
                   saving_ms < HIGH_STAKES * degree_ms + second_ordering_ms(o);
    if (request->method == BERTH_ORDER_MINIMUM_DEGREE ||
        (automatic && !(shallow && saving_ms > 0 && evident))) {
        *used = BERTH_ORDER_MINIMUM_DEGREE;
        if ((status = order_by_degree(o, elimination)) || !automatic) {
            return status;
        }
        if (elimination->order) {
            return challenge(o, elimination, used);
        }
        brt_log(BERTH_LOG_DETAIL, "ordering: minimum degree stalled");
    }
    *used = BERTH_ORDER_DISSECTION;
    status = reduce(o, true);
    return status ? status : dissect(o, likely_saving_ms(request, reduced), elimination);
}

static berth_status order_as_told(const ordering *o, brt_symbolic *elimination) {
    const int32_t *given = o->request->method == BERTH_ORDER_GIVEN ? o->request->given : NULL;
    int32_t *natural = given ? NULL : BRT_NEW(int32_t, o->graph.n);
    for (int32_t v = 0; natural && v < o->graph.n; v++) {
        natural[v] = v;
    }
    bool ok = (given || natural) && eliminate(o, given ? given : natural, elimination);
    brt_free(natural);
    return checked(ok, o);
}

static int64_t bytes_held(const ordering *o) {
    const int64_t n = o->graph.n;
    const int64_t lists = o->graph.size * (int64_t)sizeof(int32_t);
    return lists + BYTES_PER_UNKNOWN * n +
           brt_max(o->dissection_bytes, lists + TREE_BYTES_PER_UNKNOWN * n);
}

berth_status brt_order(const brt_pattern *pattern, const brt_order_request *request,
                       brt_symbolic *elimination, berth_ordering *used, berth_error *error) {
    *elimination = (brt_symbolic){0};
    *used = request->method;
    brt_phase phase;
    brt_begin_phase(&phase, "ordering", request->progress);
    brt_advance_phase(0);
    ordering o = {.request = request, .error = error};
    berth_status status =
        checked(!brt_is_cancelled() &&
                    (request->rows ? brt_graph_of_rows(request->rows, request->threads, &o.graph)
                                   : brt_graph_of_pattern(pattern, request->threads, &o.graph)),
                &o);
    if (!status) {
        status = request->method == BERTH_ORDER_NATURAL || request->method == BERTH_ORDER_GIVEN
                     ? order_as_told(&o, elimination)
                     : choose(&o, elimination, used);
    }
    elimination->ordering_bytes = bytes_held(&o);
    status = brt_end_phase(&phase, status, error);
    if (status) {
        brt_symbolic_free(elimination);
    }
    brt_graph_free(&o.graph);
    brt_reduction_free(&o.reduction);
    return status;
}
