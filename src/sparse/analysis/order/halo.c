/* Minimum degree on a part of a graph, with the separators around it in view.
 *
 * F. Pellegrini, J. Roman and P. Amestoy, "Hybridizing nested dissection and halo approximate
 *   minimum degree for efficient sparse matrix ordering", Concurrency: Practice and Experience
 *   12, 69-84, 2000. */
#include "sparse/analysis/order/halo.h"

#include "base/memory.h"
#include "sparse/analysis/order/minimum_degree.h"

#include <string.h>

/* The leaf's own number for each vertex of the whole graph that it has met. */
typedef struct {
    struct {
        int32_t vertex;
        int32_t number;
    } * entries;
    int bits;
} numbering;

static int32_t number_of(const numbering *table, const brt_graph *whole, int32_t vertex,
                         brt_graph *leaf) {
    uint64_t mask = (UINT64_C(1) << table->bits) - 1;
    uint64_t at = (uint64_t)vertex * UINT64_C(0x9E3779B97F4A7C15) >> (64 - table->bits);
    while (table->entries[at].vertex != vertex) {
        if (table->entries[at].vertex < 0) {
            table->entries[at].vertex = vertex;
            table->entries[at].number = leaf->n;
            leaf->degrees[leaf->n] = 0;
            leaf->weights[leaf->n] = whole->weights[vertex];
            return leaf->n++;
        }
        at = (at + 1) & mask;
    }
    return table->entries[at].number;
}

static void link_halo(int32_t count, brt_graph *leaf) {
    for (int32_t h = count; h < leaf->n; h++) {
        leaf->rowptr[h] = leaf->size += leaf->degrees[h];
    }
    for (int32_t v = 0; v < count; v++) {
        BRT_EACH_NEIGHBOUR (u, leaf, v) {
            if (*u >= count) {
                leaf->neighbours[--leaf->rowptr[*u]] = v;
            }
        }
    }
}

/* The graph of some vertices, followed by their neighbours in the separators around them. */
static bool graph_with_halo(const brt_graph *whole, const int32_t *vertices, int32_t count,
                            brt_graph *leaf) {
    int64_t size = 0;
    for (int32_t v = 0; v < count; v++) {
        size += whole->degrees[vertices[v]];
    }
    int32_t most = (int32_t)brt_min(count + size, whole->n);
    numbering table = {.bits = 64 - __builtin_clzll((uint64_t)most + (uint64_t)most / 2)};
    table.entries = brt_allocate(INT64_C(1) << table.bits, sizeof *table.entries);
    bool ok = brt_graph_allocate(most, 2 * size, leaf) && table.entries;
    if (ok) {
        memset(table.entries, -1, sizeof *table.entries << table.bits);
        leaf->n = 0;
        for (int32_t v = 0; v < count; v++) {
            number_of(&table, whole, vertices[v], leaf);
        }
        for (int32_t v = 0; v < count && !brt_is_cancelled_at(v); v++) {
            leaf->rowptr[v] = leaf->size;
            leaf->degrees[v] = whole->degrees[vertices[v]];
            BRT_EACH_NEIGHBOUR (u, whole, vertices[v]) {
                int32_t number = number_of(&table, whole, *u, leaf);
                leaf->neighbours[leaf->size++] = number;
                leaf->degrees[number] += number >= count;
            }
        }
        if ((ok = !brt_is_cancelled())) {
            link_halo(count, leaf);
        }
    }
    brt_free(table.entries);
    return ok;
}

bool brt_order_leaf(const brt_graph *whole, int32_t *vertices, int32_t count) {
    brt_graph leaf;
    int32_t *order = BRT_NEW(int32_t, count);
    bool ok = graph_with_halo(whole, vertices, count, &leaf) && order &&
              brt_minimum_degree(&leaf, count, INT64_MAX, order) == count;
    if (ok) {
        for (int32_t k = 0; k < count; k++) {
            order[k] = vertices[order[k]];
        }
        memcpy(vertices, order, (size_t)count * sizeof *order);
    }
    brt_graph_free(&leaf);
    brt_free(order);
    return ok;
}
