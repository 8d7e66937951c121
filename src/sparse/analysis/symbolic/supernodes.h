/* Columns grouped into dense blocks. Each back end says how much padding it will take. */
#ifndef BERTH_SPARSE_SYMBOLIC_SUPERNODES_H
#define BERTH_SPARSE_SYMBOLIC_SUPERNODES_H

#include "sparse/analysis/symbolic/elimination.h"

#include <stdbool.h>

typedef struct {
    int32_t pivots;
    int32_t below;    /* rows under the pivots */
    int64_t zeros;    /* padding among its entries */
    int32_t height;   /* supernodes on its longest path down, as merged so far: 1 for a leaf */
    int32_t children; /* as merged so far */
    int64_t columns;  /* in its subtree, its own included */
} brt_block;

/* Merging adds child->pivots * (parent->pivots + parent->below - child->below) zeros. Several
 * threads ask it at once. */
typedef bool brt_merge_rule(const brt_block *child, const brt_block *parent, const void *context);

/* Supernodes are in postorder. Merging moves columns, so `order` replaces the elimination's. */
typedef struct {
    int32_t n;
    int32_t count;
    int32_t *order;      /* the unknown of each column */
    int32_t *column_of;  /* its inverse */
    int32_t *first;      /* count + 1: supernode s has the columns first[s] to first[s + 1] - 1 */
    int32_t *parent;     /* a supernode, or -1 */
    int64_t *row_starts; /* count + 1 offsets into `rows` */
    int32_t *rows;       /* the ascending rows under each supernode's pivots */
    int block_width;     /* in which pivots are sought, or 0 if they are static */
} brt_supernodes;

/* Starts from the fundamental supernodes. Then, from the leaves up, offers each supernode's
 * children to `merge`, the tallest first and among those the one with the most rows. A merged
 * child's own children are not offered again. Partners, which may be NULL, are merged unasked. It
 * finds no `column_of` or `rows`. Free the result after a failure too. */
bool brt_group_columns(const brt_symbolic *tree, const int32_t *partners, brt_merge_rule *merge,
                       const void *context, int threads, brt_supernodes *supernodes);

/* Groups the columns so, unless they are in blocks already, and finds the rows. */
berth_status brt_find_supernodes(const brt_pattern *pattern, const brt_symbolic *elimination,
                                 brt_merge_rule *merge, const void *context, int threads,
                                 brt_supernodes *supernodes, berth_error *error);

/* The first columns, the parents and the row starts of `count` supernodes. */
bool brt_allocate_supernodes(brt_supernodes *supernodes);
void brt_supernodes_free(brt_supernodes *supernodes);

#endif
