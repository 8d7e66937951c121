/* Supernodes with their rows, from an elimination tree or from its blocks of pivots. */
#include "sparse/analysis/symbolic/supernodes.h"

#include "base/error.h"
#include "base/memory.h"
#include "os/pool.h"
#include "sparse/analysis/symbolic/rows.h"

#include <string.h>

enum { NONE = -1, THREADED_COLUMNS = 100000 };

bool brt_allocate_supernodes(brt_supernodes *result) {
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
    const bool done = supernode_of && result->order && brt_allocate_supernodes(result);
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

typedef struct {
    const brt_symbolic *tree;
    const int32_t *column_of;
    int32_t *supernode_of;
} pruning;

/* A column that has only the rows of its last child adds none to its supernode. */
static void leave_out_implied(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const pruning p = *(pruning *)context;
    const brt_symbolic tree = *p.tree;
    for (int64_t j = brt_max(first, 1); j < end; j++) {
        if (tree.parent[j - 1] == j && tree.counts[j - 1] == tree.counts[j] + 1) {
            p.supernode_of[p.column_of[tree.order[j]]] = NONE;
        }
    }
}

berth_status brt_find_supernodes(const brt_pattern *pattern, const brt_symbolic *elimination,
                                 brt_merge_rule *merge, const void *context, int threads,
                                 brt_supernodes *supernodes, berth_error *error) {
    int32_t n = elimination->n;
    brt_supernodes result;
    bool done = elimination->blocks
                    ? group_blocks(elimination, &result)
                    : brt_group_columns(elimination, NULL, merge, context, threads, &result);
    int32_t *supernode_of = BRT_NEW(int32_t, n);
    result.column_of = BRT_NEW(int32_t, n);
    done = done && supernode_of && result.column_of && !brt_is_cancelled();
    if (done) {
        const int team = n >= THREADED_COLUMNS ? threads : 1;
        brt_parallel_for(team, result.count, BRT_EVEN_RANGES, invert_order,
                         &(inversion){&result, supernode_of});
        brt_parallel_for(team, elimination->blocks ? 0 : n, BRT_EVEN_RANGES, leave_out_implied,
                         &(pruning){elimination, result.column_of, supernode_of});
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
