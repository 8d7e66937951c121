/* The structure of an unsymmetric M before anything is symmetrised. M is block triangular, and only
 * its diagonal blocks are factored. In each, the simplicial pivots come first, with the exact
 * structure of L and U. What they leave is the block's core, which gets a supernodal factor.
 *
 * The simplicial unknowns are numbered first. The cores follow by stages: those of one stage need
 * nothing of each other, so they share one factor. */
#ifndef BERTH_SPARSE_SYMBOLIC_SPLIT_H
#define BERTH_SPARSE_SYMBOLIC_SPLIT_H

#include "sparse/matrix/pattern.h"

typedef struct {
    int32_t first;     /* unknown */
    int32_t first_sum; /* of the sequence, after its core is solved */
} brt_split_stage;

typedef struct {
    int32_t n;
    int32_t simplicial;
    int32_t *unknowns;  /* the column of A that is each unknown */
    int32_t *positions; /* its inverse */

    int32_t stage_count;
    brt_split_stage *stages; /* and one more, where the last ends */

    /* Line i has row i's entries in earlier blocks, and from lower_starts[i] on those of L, in
     * ascending order. Line n + i has those of U. A solve subtracts each line as one sum. */
    brt_csr sums;
    int32_t *lower_starts;
    int32_t *sequence; /* of the 2 n lines in a solve */

    /* The cores' rows, with the diagonal first. Rows and columns count from the first core. The
     * value indices are places in the symmetrised pattern, and among the values once that is
     * ordered. */
    brt_csr core;

    double products; /* of the simplicial pivots */
    int32_t levels;  /* the longest chain of sums that need each other, if it was asked for */
} brt_split;

/* M's values are the cores' two triangles, the simplicial pivots, room for their inverses, and the
 * sums' entries. These are the starts. */
typedef struct {
    int64_t upper;
    int64_t pivots;
    int64_t inverses;
    int64_t sums;
    int64_t end;
} brt_split_layout;

static inline brt_split_layout brt_lay_out_split(const brt_split *split, const brt_pattern *cores) {
    const int64_t pivots = 2 * (int64_t)cores->entries;
    const int64_t sums = pivots + 2 * (int64_t)split->simplicial;
    return (brt_split_layout){cores->entries, pivots, pivots + split->simplicial, sums,
                              sums + split->sums.entries};
}

/* Whether M is one core, in A's order of columns. So is a symmetric matrix, which has no split. */
static inline bool brt_is_one_core(const brt_split *split) {
    return split->simplicial == 0 && split->sums.entries == 0;
}

int64_t brt_split_bytes(const brt_split *split);
void brt_split_free(brt_split *split);

#endif
