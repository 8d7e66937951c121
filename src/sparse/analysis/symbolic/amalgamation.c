/* Fundamental supernodes, and their relaxed amalgamation. Column j continues the supernode of
 * column j - 1 if that is its only child and count(j - 1) = count(j) + 1.
 *
 * Each thread takes a chunk of the postorder. Supernodes with a descendant in an earlier chunk are
 * finished afterwards, in turn.
 *
 * J. W. H. Liu, E. G. Ng and B. W. Peyton, "On finding supernodes for sparse matrix
 *   computations", SIAM J. Matrix Anal. Appl. 14(1), 242-252, 1993.
 * C. Ashcraft and R. Grimes, "The influence of relaxed supernode partitions on the multifrontal
 *   method", ACM Trans. Math. Software 15(4), 291-309, 1989. */
#include "sparse/analysis/symbolic/supernodes.h"

#include "base/memory.h"
#include "os/pool.h"
#include "sparse/matrix/counting_sort.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { NONE = -1, FEW_CHILDREN = 16, AHEAD = 16, ITEMS_PER_COLUMN = 4 };

/* A fundamental supernode, and whatever has been merged into it. */
typedef struct {
    brt_block block; /* of height 0 until it has its children */
    int32_t end;     /* past its last column */
    int32_t parent;
    union {
        int32_t sibling; /* the one below it on the stack of those that wait for their parent */
        int32_t supernode;
    };
    union {
        int32_t followers; /* among its parent's pivots, or NONE if it is not merged */
        int32_t new_end;
    };
} fundamental;

typedef struct {
    int32_t height;
    int32_t below;
    int32_t node;
} candidate;

typedef struct {
    const brt_symbolic *tree;
    const int32_t *partners;
    brt_merge_rule *merge;
    const void *context;
    int chunks;
    atomic_bool *starts; /* at first, whether a column has a child besides the column before */
    fundamental *nodes;
    candidate *candidates;
    int32_t first_nodes[BRT_MOST_CHUNKS + 1];
    int32_t tops[BRT_MOST_CHUNKS]; /* of the stacks that the chunks leave */
    _Atomic int32_t merges;
    int32_t *order;
} grouping;

static inline bool is_set(const atomic_bool *flag) {
    return atomic_load_explicit(flag, memory_order_relaxed);
}

static void mark_branches(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const grouping *g = context;
    const int32_t *parent = g->tree->parent;
    atomic_bool *starts = g->starts;
    for (int64_t j = first; j < end; j++) {
        if (parent[j] > j + 1) {
            atomic_store_explicit(&starts[parent[j]], true, memory_order_relaxed);
        }
    }
}

/* The second of a pair starts none. */
static void mark_starts(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    grouping *g = context;
    const brt_symbolic tree = *g->tree;
    const int32_t *partners = g->partners;
    atomic_bool *starts = g->starts;
    for (int chunk = (int)first; chunk < end; chunk++) {
        const int32_t stop = brt_chunk_start(tree.n, chunk + 1, g->chunks);
        int32_t count = 0;
        for (int32_t j = brt_chunk_start(tree.n, chunk, g->chunks); j < stop; j++) {
            if (partners && j < tree.n - AHEAD) {
                __builtin_prefetch(&partners[tree.order[j + AHEAD]]);
            }
            const bool is_start =
                j == 0 || j == tree.n - tree.kept || tree.parent[j - 1] != j ||
                (!(partners && partners[tree.order[j]] == tree.order[j - 1]) &&
                 (is_set(&starts[j]) || tree.counts[j - 1] != tree.counts[j] + 1));
            atomic_store_explicit(&starts[j], is_start, memory_order_relaxed);
            count += is_start;
        }
        g->first_nodes[chunk + 1] = count;
    }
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

static void merge_children(const grouping *g, brt_block *parent, const candidate *candidates,
                           int32_t count) {
    int32_t settled_height = 1;
    for (int32_t i = 0; i < count; i++) {
        const brt_block *child = &g->nodes[candidates[i].node].block;
        parent->height = (int32_t)brt_max(settled_height, child->height + 1);
        if (!g->merge(child, parent, g->context)) {
            settled_height = parent->height;
            continue;
        }
        int64_t new_rows = (int64_t)parent->pivots + parent->below - child->below;
        parent->zeros += child->zeros + child->pivots * new_rows;
        parent->pivots += child->pivots;
        parent->children += child->children - 1;
        settled_height = (int32_t)brt_max(settled_height, child->height);
        g->nodes[candidates[i].node].followers = 0;
    }
    parent->height = settled_height;
}

/* A root's parent is past every column, as an unsigned number. */
static inline bool lies_before(int32_t column, int32_t end) {
    return (uint32_t)column < (uint32_t)end;
}

/* Takes a node's children off the stack below it, and returns how many it merges. */
static int32_t adopt_children(const grouping *g, int32_t c, candidate *candidates) {
    const brt_symbolic *tree = g->tree;
    fundamental *nodes = g->nodes;
    fundamental *node = &nodes[c];
    const int32_t last_child = node->sibling;
    int32_t followers = node->block.pivots;
    int32_t count = 0;
    int32_t k = last_child;
    for (; k != NONE && lies_before(tree->parent[nodes[k].end - 1], node->end);
         k = nodes[k].sibling) {
        candidates[count++] = (candidate){nodes[k].block.height, nodes[k].block.below, k};
        node->block.columns += nodes[k].block.columns;
        nodes[k].parent = c;
    }
    node->sibling = k;
    node->block.children = count;
    sort_candidates(candidates, count);
    merge_children(g, &node->block, candidates, node->end <= tree->n - tree->kept ? count : 0);
    int32_t merges = 0;
    for (k = last_child; k != node->sibling; k = nodes[k].sibling) {
        if (nodes[k].followers != NONE) {
            nodes[k].followers = followers;
            followers += nodes[k].block.pivots;
            merges++;
        }
    }
    return merges;
}

static void amalgamate_chunk(grouping *g, int chunk) {
    const brt_symbolic tree = *g->tree;
    int32_t first = brt_chunk_start(tree.n, chunk, g->chunks);
    while (first < tree.n && !is_set(&g->starts[first])) {
        first++;
    }
    int32_t spine = first > 0 ? tree.parent[first - 1] : NONE;
    int32_t top = NONE;
    int32_t merges = 0;
    for (int32_t c = g->first_nodes[chunk]; c < g->first_nodes[chunk + 1]; top = c++) {
        int32_t end = first + 1;
        int64_t zeros = 0;
        for (; end < tree.n && !is_set(&g->starts[end]); end++) {
            zeros += (int64_t)(end - first) * (tree.counts[end] + 1 - tree.counts[end - 1]);
        }
        const brt_block block = {end - first, tree.counts[end - 1] - 1, zeros,
                                 .columns = end - first};
        g->nodes[c] = (fundamental){block, end, NONE, {top}, {NONE}};
        if (lies_before(spine, end)) {
            spine = tree.parent[end - 1];
        } else {
            merges += adopt_children(g, c, g->candidates + g->first_nodes[chunk]);
        }
        first = end;
    }
    g->tops[chunk] = top;
    g->merges += merges;
}

static void amalgamate_chunks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    for (int chunk = (int)first; chunk < end; chunk++) {
        amalgamate_chunk(context, chunk);
    }
}

static int32_t reverse_stack(fundamental *nodes, int32_t top) {
    int32_t reversed = NONE;
    while (top != NONE) {
        const int32_t below = nodes[top].sibling;
        nodes[top].sibling = reversed;
        reversed = top;
        top = below;
    }
    return reversed;
}

static void join_chunks(grouping *g) {
    int32_t top = g->tops[0];
    int32_t merges = 0;
    for (int chunk = 1; chunk < g->chunks; chunk++) {
        for (int32_t c = reverse_stack(g->nodes, g->tops[chunk]), next; c != NONE; c = next) {
            next = g->nodes[c].sibling;
            g->nodes[c].sibling = top;
            merges += g->nodes[c].block.height ? 0 : adopt_children(g, c, g->candidates);
            top = c;
        }
    }
    g->merges += merges;
}

/* The supernodes that nobody took are already in a postorder. */
static void number_supernodes(const grouping *g, brt_supernodes *result) {
    int32_t s = result->count;
    result->first[s] = result->n;
    for (int32_t c = g->first_nodes[g->chunks] - 1; c >= 0; c--) {
        fundamental *node = &g->nodes[c];
        if (node->followers == NONE) {
            node->new_end = result->first[s];
            result->row_starts[s] = node->block.below;
            node->supernode = --s;
            result->first[s] = node->new_end - node->block.pivots;
            result->parent[s] = node->parent == NONE ? NONE : g->nodes[node->parent].supernode;
        } else {
            node->supernode = g->nodes[node->parent].supernode;
            node->new_end = g->nodes[node->parent].new_end - node->followers;
        }
    }
    for (; s < result->count; s++) {
        result->row_starts[s + 1] += result->row_starts[s];
    }
}

static void move_columns(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const grouping *g = context;
    const int32_t *order = g->tree->order;
    int32_t j = first ? g->nodes[first - 1].end : 0;
    for (int64_t c = first; c < end; c++) {
        const fundamental node = g->nodes[c];
        for (; j < node.end; j++) {
            g->order[j - node.end + node.new_end] = order[j];
        }
    }
}

static bool find_fundamentals(grouping *g) {
    const int32_t n = g->tree->n;
    if (!(g->starts = BRT_NEW_ZEROED(atomic_bool, n))) {
        return false;
    }
    brt_parallel_for(g->chunks, n, BRT_EVEN_RANGES, mark_branches, g);
    brt_parallel_for(g->chunks, g->chunks, BRT_EVEN_RANGES, mark_starts, g);
    const int64_t count = brt_add_up(g->first_nodes, g->chunks, 1);
    g->nodes = BRT_NEW(fundamental, count);
    g->candidates = BRT_NEW(candidate, count);
    return g->nodes && g->candidates;
}

bool brt_group_columns(const brt_symbolic *tree, const int32_t *partners, brt_merge_rule *merge,
                       const void *context, int threads, brt_supernodes *result) {
    *result = (brt_supernodes){.n = tree->n, .order = BRT_NEW(int32_t, tree->n)};
    grouping g = {tree,
                  partners,
                  merge,
                  context,
                  brt_threads_for(ITEMS_PER_COLUMN * (int64_t)tree->n, threads),
                  .order = result->order};
    bool done = g.order && find_fundamentals(&g);
    if (done) {
        brt_parallel_for(g.chunks, g.chunks, BRT_EVEN_RANGES, amalgamate_chunks, &g);
        join_chunks(&g);
        result->count = g.first_nodes[g.chunks] - g.merges;
        done = brt_allocate_supernodes(result);
    }
    if (done) {
        number_supernodes(&g, result);
        brt_parallel_for(g.chunks, g.first_nodes[g.chunks], BRT_EVEN_RANGES, move_columns, &g);
    }
    brt_free((void *)g.starts);
    brt_free(g.nodes);
    brt_free(g.candidates);
    return done;
}
