/* Fundamental supernodes, and their relaxed amalgamation. Column j continues the supernode of
 * column j - 1 if that is its only child and count(j - 1) = count(j) + 1.
 *
 * J. W. H. Liu, E. G. Ng and B. W. Peyton, "On finding supernodes for sparse matrix
 *   computations", SIAM J. Matrix Anal. Appl. 14(1), 242-252, 1993.
 * C. Ashcraft and R. Grimes, "The influence of relaxed supernode partitions on the multifrontal
 *   method", ACM Trans. Math. Software 15(4), 291-309, 1989. */
#include "sparse/analysis/symbolic/supernodes.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"
#include "sparse/analysis/symbolic/rows.h"

#include <stdlib.h>
#include <string.h>

enum { NONE = -1, FEW_CHILDREN = 16, AHEAD = 16, THREADED_COLUMNS = 100000 };

/* A fundamental supernode, and whatever has been merged into it. */
typedef struct {
    brt_block block;
    int32_t end;     /* past its last column */
    int32_t sibling; /* the next child of the same parent */
    int32_t owner;   /* the one that took it, or NONE; later, its supernode */
} fundamental;

typedef struct {
    int32_t height;
    int32_t below;
    int32_t node;
} candidate;

/* In a postorder, column j - 1 is j's only child if it is a child and no earlier one is. The
 * second of a pair starts none. */
static int32_t mark_fundamental_starts(const brt_symbolic *tree, const int32_t *partners,
                                       bool *starts) {
    int32_t count = 0;
    memset(starts, 0, (size_t)tree->n);
    for (int32_t j = 0; j < tree->n; j++) {
        if (partners && j < tree->n - AHEAD) {
            __builtin_prefetch(&partners[tree->order[j + AHEAD]]);
        }
        const bool is_paired = partners && j > 0 && partners[tree->order[j]] == tree->order[j - 1];
        starts[j] = j == 0 || j == tree->n - tree->kept || tree->parent[j - 1] != j ||
                    (!is_paired && (starts[j] || tree->counts[j - 1] != tree->counts[j] + 1));
        count += starts[j];
        if (tree->parent[j] > j + 1) {
            starts[tree->parent[j]] = true;
        }
    }
    return count;
}

static int compare_candidates(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    if (a->height != b->height) {
        return b->height - a->height;
    }
    return a->below != b->below ? b->below - a->below : b->node - a->node;
}

static void sort_candidates(candidate *candidates, int32_t count) {
    for (int32_t i = 1; i < count; i++) {
        candidate moved = candidates[i];
        int32_t at = i;
        for (; at > 0 && compare_candidates(&moved, &candidates[at - 1]) < 0; at--) {
            if (at >= FEW_CHILDREN) {
                candidates[at] = moved;
                qsort(candidates, (size_t)count, sizeof *candidates, compare_candidates);
                return;
            }
            candidates[at] = candidates[at - 1];
        }
        candidates[at] = moved;
    }
}

static void merge_children(fundamental *nodes, int32_t taker, const candidate *candidates,
                           int32_t count, brt_merge_rule *merge, const void *context) {
    brt_block *parent = &nodes[taker].block;
    int32_t settled_height = 1;
    for (int32_t i = 0; i < count; i++) {
        const brt_block *child = &nodes[candidates[i].node].block;
        parent->height = (int32_t)brt_max(settled_height, child->height + 1);
        if (!merge(child, parent, context)) {
            settled_height = parent->height;
            continue;
        }
        int64_t new_rows = (int64_t)parent->pivots + parent->below - child->below;
        parent->zeros += child->zeros + child->pivots * new_rows;
        parent->pivots += child->pivots;
        parent->children += child->children - 1;
        settled_height = (int32_t)brt_max(settled_height, child->height);
        nodes[candidates[i].node].owner = taker;
    }
    parent->height = settled_height;
}

/* Supernodes that wait for their parent form a stack, linked through `sibling`. */
static void amalgamate(const brt_symbolic *tree, const bool *starts, fundamental *nodes,
                       candidate *candidates, brt_merge_rule *merge, const void *context) {
    int32_t waiting = NONE;
    for (int32_t c = 0, first = 0; first < tree->n; first = nodes[c++].end) {
        int32_t end = first + 1;
        int64_t zeros = 0;
        for (; end < tree->n && !starts[end]; end++) {
            zeros += (int64_t)(end - first) * (tree->counts[end] + 1 - tree->counts[end - 1]);
        }
        brt_block block = {end - first, tree->counts[end - 1] - 1, zeros, .columns = end - first};
        /* A root's parent is past every column, as an unsigned number. */
        for (; waiting != NONE && (uint32_t)tree->parent[nodes[waiting].end - 1] < (uint32_t)end;
             waiting = nodes[waiting].sibling) {
            const brt_block *child = &nodes[waiting].block;
            candidates[block.children++] = (candidate){child->height, child->below, waiting};
            block.columns += child->columns;
        }
        nodes[c] = (fundamental){.block = block, .end = end, .sibling = waiting, .owner = NONE};
        waiting = c;
        sort_candidates(candidates, block.children);
        merge_children(nodes, c, candidates, first < tree->n - tree->kept ? block.children : 0,
                       merge, context);
    }
}

/* The supernodes that nobody took are already in a postorder. Fills in the supernode of each of the
 * elimination's columns. */
static void number_columns(const brt_symbolic *tree, fundamental *nodes, int32_t fundamental_count,
                           int32_t *supernode_of, brt_supernodes *result) {
    for (int32_t c = 0, s = 0; c < fundamental_count; c++) {
        if (nodes[c].owner == NONE) {
            result->first[s + 1] = result->first[s] + nodes[c].block.pivots;
            result->row_starts[s + 1] = result->row_starts[s] + nodes[c].block.below;
            s++;
        }
    }
    for (int32_t c = fundamental_count - 1, next = result->count; c >= 0; c--) {
        fundamental *node = &nodes[c];
        if (node->owner == NONE) {
            int32_t above = tree->parent[node->end - 1];
            node->owner = --next;
            result->parent[next] = above == NONE ? NONE : supernode_of[above];
        } else {
            node->owner = nodes[node->owner].owner;
        }
        /* A supernode fills from its end, which leaves first[s + 1] at the start of s. */
        for (int32_t j = node->end - 1; j >= (c ? nodes[c - 1].end : 0); j--) {
            supernode_of[j] = node->owner;
            result->order[--result->first[node->owner + 1]] = tree->order[j];
        }
    }
    memmove(result->first, result->first + 1, (size_t)result->count * sizeof *result->first);
    result->first[result->count] = tree->n;
}

static bool allocate_tree(brt_supernodes *result) {
    result->first = BRT_NEW(int32_t, result->count + INT64_C(1));
    result->parent = BRT_NEW(int32_t, result->count);
    result->row_starts = BRT_NEW(int64_t, result->count + INT64_C(1));
    if (!result->first || !result->parent || !result->row_starts) {
        return false;
    }
    result->first[0] = 0;
    result->row_starts[0] = 0;
    return true;
}

bool brt_group_columns(const brt_symbolic *tree, const int32_t *partners, brt_merge_rule *merge,
                       const void *context, brt_supernodes *result) {
    *result = (brt_supernodes){.n = tree->n, .order = BRT_NEW(int32_t, tree->n)};
    int32_t *scratch = BRT_NEW(int32_t, tree->n);
    if (!result->order || !scratch) {
        brt_free(scratch);
        return false;
    }
    bool *starts = (bool *)scratch;
    int32_t fundamental_count = mark_fundamental_starts(tree, partners, starts);
    fundamental *nodes = BRT_NEW(fundamental, fundamental_count);
    candidate *candidates = BRT_NEW(candidate, fundamental_count);
    bool done = nodes && candidates;
    if (done) {
        amalgamate(tree, starts, nodes, candidates, merge, context);
        for (int32_t c = 0; c < fundamental_count; c++) {
            result->count += nodes[c].owner == NONE;
        }
        done = allocate_tree(result);
    }
    if (done) {
        number_columns(tree, nodes, fundamental_count, scratch, result);
    }
    brt_free(nodes);
    brt_free(candidates);
    brt_free(scratch);
    return done;
}

static bool ends_supernode(const brt_pivot_block *block) {
    return !block->continues || block[1].first - block->first < PIVOT_BLOCK;
}

/* Its row starts leave room for more rows than there may be. */
static bool group_blocks(const brt_symbolic *symbolic, brt_supernodes *result) {
    const brt_pivot_block *blocks = symbolic->blocks;
    int32_t *supernode_of = BRT_NEW(int32_t, symbolic->block_count);
    *result = (brt_supernodes){
        .n = symbolic->n, .order = BRT_NEW(int32_t, symbolic->n), .block_width = PIVOT_BLOCK};
    for (int32_t b = 0; supernode_of && b < symbolic->block_count; b++) {
        supernode_of[b] = result->count;
        result->count += ends_supernode(&blocks[b]);
    }
    const bool done = supernode_of && result->order && allocate_tree(result);
    for (int32_t b = 0; done && b < symbolic->block_count; b++) {
        const int32_t s = supernode_of[b];
        result->first[s + 1] = blocks[b + 1].first;
        result->parent[s] = blocks[b].parent < 0 ? NONE : supernode_of[blocks[b].parent];
        result->row_starts[s + 1] = result->row_starts[s] + blocks[b].below;
    }
    if (done) {
        memcpy(result->order, symbolic->order, (size_t)symbolic->n * sizeof *result->order);
    }
    brt_free(supernode_of);
    return done;
}

typedef struct {
    brt_supernodes *nodes;
    int32_t *supernode_of;
} inversion;

static void invert_order(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const inversion *to = context;
    for (int32_t s = (int32_t)first; s < end; s++) {
        for (int32_t j = to->nodes->first[s]; j < to->nodes->first[s + 1]; j++) {
            to->supernode_of[j] = s;
            to->nodes->column_of[to->nodes->order[j]] = j;
        }
    }
}

berth_status brt_find_supernodes(const brt_pattern *pattern, const brt_symbolic *elimination,
                                 brt_merge_rule *merge, const void *context, int threads,
                                 brt_supernodes *supernodes, berth_error *error) {
    int32_t n = elimination->n;
    brt_supernodes result;
    bool done = elimination->blocks ? group_blocks(elimination, &result)
                                    : brt_group_columns(elimination, NULL, merge, context, &result);
    int32_t *supernode_of = BRT_NEW(int32_t, n);
    result.column_of = BRT_NEW(int32_t, n);
    done = done && supernode_of && result.column_of && !brt_is_cancelled();
    if (done) {
        brt_parallel_for(n >= THREADED_COLUMNS ? threads : 1, result.count, BRT_EVEN_RANGES,
                         invert_order, &(inversion){&result, supernode_of});
        done = brt_find_rows(pattern, supernode_of, threads, &result);
    }
    brt_free(supernode_of);
    if (!done) {
        brt_supernodes_free(&result);
    }
    *supernodes = result;
    return done ? BERTH_OK : brt_stopped(error, "the factor's structure");
}

void brt_supernodes_free(brt_supernodes *supernodes) {
    brt_free(supernodes->order);
    brt_free(supernodes->column_of);
    brt_free(supernodes->first);
    brt_free(supernodes->parent);
    brt_free(supernodes->row_starts);
    brt_free(supernodes->rows);
    *supernodes = (brt_supernodes){0};
}
