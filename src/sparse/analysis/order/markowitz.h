/* Symbolic elimination of diagonal pivots from an unsymmetric pattern, a block at a time. */
#ifndef BERTH_SPARSE_ORDER_MARKOWITZ_H
#define BERTH_SPARSE_ORDER_MARKOWITZ_H

#include "sparse/analysis/order/buckets.h"
#include "sparse/matrix/pattern.h"

/* A row or column, without its diagonal. It may still list eliminated unknowns. */
typedef struct {
    int32_t start;
    int32_t length;
    int32_t room;
    int32_t live;
} brt_line;

/* A pivot's row is left as that of U, and its column as that of L. */
typedef struct {
    const brt_csr *matrix; /* without its diagonal */
    const int32_t *block_of;
    const bool *withheld; /* unknowns that may not be pivots, or NULL */
    bool keeps_order;     /* pivots come in the order of a block's members */

    brt_line *rows;
    brt_line *columns;
    int32_t *items;
    bool *is_pivot;
    int64_t products;

    int64_t credit; /* what the costlier pivots have saved beside a core, in its products */
    bool is_tiny;   /* the block at hand */
    int64_t used;
    int64_t capacity;
    uint64_t *marks; /* zero between uses */
    int16_t *keys;   /* in the queue; zero for an unknown that is withheld */
    bool *is_hashed; /* rows that are too long to search */
    uint64_t *table; /* of their entries */
    int table_bits;
    int64_t table_count;
    bool has_failed;
    brt_buckets queue;
} brt_markowitz;

/* NULL for a lack of memory. */
brt_markowitz *brt_start_markowitz(const brt_csr *matrix, const int32_t *block_of,
                                   const bool *withheld, bool keeps_order);
void brt_markowitz_free(brt_markowitz *m);

/* Takes pivots for as long as a supernodal factor would not do them sooner. They replace the first
 * of the members, and their count is returned, or -1 after a failure. */
int32_t brt_take_pivots(brt_markowitz *m, int32_t *members, int32_t size);

#endif
