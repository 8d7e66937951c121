/* Choosing the split of an unsymmetric matrix. */
#ifndef BERTH_SPARSE_ORDER_SPLIT_H
#define BERTH_SPARSE_ORDER_SPLIT_H

#include "sparse/analysis/symbolic/split.h"

/* Each leaves more to the cores than the one before. */
typedef enum {
    BRT_SPLIT_FINELY,      /* a large block is a core only if it is nearly symmetric, and a mesh */
    BRT_SPLIT_UNSYMMETRIC, /* it is one if its pattern is nearly symmetric */
    BRT_SPLIT_BLOCKS,      /* every large block is a core */
    BRT_SPLIT_NOTHING
} brt_split_style;

typedef struct {
    brt_split_style style;
    bool keeps_order;     /* the simplicial pivots come in the given order, or the natural one */
    const int32_t *given; /* or NULL */
    const bool *withheld; /* unknowns that must be in a core, or NULL */
    int32_t most_stages;  /* blocks are merged to keep within it */
    bool counts_levels;   /* only a GPU's time depends on them */
    int threads;
} brt_split_request;

/* `rows` ascend, and leave out the diagonal. `is_fine` receives whether a large block has
 * simplicial pivots. It fails for a lack of memory or in a cancelled phase, and may be freed either
 * way. */
bool brt_find_split(const brt_csr *rows, const brt_split_request *request, brt_split *split,
                    bool *is_fine);

/* Whether many of the rows are short, as those of trees and chains are. */
bool brt_is_network(const brt_csr *rows);

#endif
