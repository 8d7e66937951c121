#include "sparse/linalg/devices.h"

#include "base/numbers.h"
#include "os/pool.h"

#include <string.h>

enum {
    PARTIAL_DOUBLES = 4, /* in the sums of a row, if they are complex */
    TERMS_FOR_EACH_LANE = 8,
    RESIDENT_GROUPS = 4, /* of a compute unit */
    CPU_PART_WORK = 16384,
    CPU_ROW_WORK = 4, /* in terms */
    MOST_CPU_PARTS = 256
};

static int lanes_for(int32_t terms) {
    int lanes = 1;
    while (lanes < THREADS && lanes * TERMS_FOR_EACH_LANE < terms) {
        lanes *= 2;
    }
    return lanes;
}

/* Most groups are full of short sums, and this test of that is vectorised. */
static bool fills_group(const int32_t *starts, int32_t count) {
    int32_t spare = count - THREADS;
    for (int sum = 0; count >= THREADS && sum < THREADS; sum++) {
        spare |= TERMS_FOR_EACH_LANE - (starts[sum + 1] - starts[sum]);
    }
    return spare >= 0;
}

static void group_piece(const int32_t *starts, int32_t first, int32_t end, brt_list *groups) {
    for (int sum = first; sum < end;) {
        int32_t terms = starts[sum + 1] - starts[sum];
        if (terms > SEGMENT) {
            for (int segment = 0; segment < brt_divide_up(terms, SEGMENT); segment++) {
                BRT_ADD(groups, sum_group, sum, segment, THREADS, .partial = 0);
            }
            sum++;
            continue;
        }
        sum_group group = {.first = sum, .lanes = 1, .partial = -1};
        group.count =
            terms <= TERMS_FOR_EACH_LANE && fills_group(starts + sum, end - sum) ? THREADS : 0;
        for (sum += group.count; sum < end && (terms = starts[sum + 1] - starts[sum]) <= SEGMENT;
             sum++) {
            const int lanes =
                terms > group.lanes * TERMS_FOR_EACH_LANE ? lanes_for(terms) : group.lanes;
            if ((group.count + 1) * lanes > THREADS) {
                break;
            }
            group.lanes = lanes;
            group.count++;
        }
        brt_list_add(groups, &group, sizeof group);
    }
}

/* The pieces do not depend on the threads, since a group's lanes set the order of its sums. */
typedef struct {
    const int32_t *starts;
    int32_t first;
    int32_t count;
    int pieces;
    brt_list *groups; /* the first piece's */
    brt_list later[BRT_MOST_CHUNKS];
} grouper;

static void group_pieces(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    grouper *g = context;
    for (int piece = (int)first; piece < end; piece++) {
        brt_list own = piece ? (brt_list){0} : *g->groups;
        group_piece(g->starts, g->first + brt_chunk_start(g->count, piece, g->pieces),
                    g->first + brt_chunk_start(g->count, piece + 1, g->pieces), &own);
        *(piece ? &g->later[piece] : g->groups) = own;
    }
}

brt_sum_grouping brt_group_sums(const int32_t *starts, int32_t first, int32_t end, int threads,
                                brt_list *groups) {
    const int64_t first_group = groups->count;
    grouper g = {starts, first, end - first, brt_threads_for(end - first, BRT_MOST_CHUNKS),
                 .groups = groups};
    brt_parallel_for(threads, g.pieces, 1, group_pieces, &g);
    for (brt_list *piece = g.later + 1; piece < g.later + g.pieces; piece++) {
        groups->lacked_memory |= piece->lacked_memory;
        sum_group *place = BRT_EXTEND(groups, sum_group, piece->count);
        if (place) {
            memcpy(place, piece->items, (size_t)piece->count * sizeof *place);
        }
        brt_list_free(piece);
    }
    const int64_t first_finishing = groups->count;
    int partials = 0;
    for (int64_t i = first_group; i < first_finishing; i++) {
        sum_group *group = (sum_group *)groups->items + i;
        group->partial = group->partial < 0 ? -1 : partials++;
        const sum_group head = *group;
        if (head.partial >= 0 && !head.count) {
            int segments = (int)brt_divide_up(starts[head.first + 1] - starts[head.first], SEGMENT);
            BRT_ADD(groups, sum_group, head.first, segments, THREADS, head.partial);
        }
    }
    return (brt_sum_grouping){first_finishing, partials};
}

static int64_t work_before(const brt_csr *rows, int32_t row) {
    return rows->rowptr[row] + (int64_t)CPU_ROW_WORK * row;
}

static void group_for_threads(const brt_csr *rows, brt_list *groups) {
    const int64_t work = work_before(rows, rows->n);
    const int64_t parts = brt_min(brt_divide_up(work, CPU_PART_WORK), MOST_CPU_PARTS);
    for (int32_t part = 1, first = 0, row = 0; part <= parts; part++, first = row) {
        for (int32_t step = rows->n; step > 0; step /= 2) {
            while (step <= rows->n - row && work_before(rows, row + step) <= work * part / parts) {
                row += step;
            }
        }
        BRT_ADD(groups, sum_group, .first = first, .count = row - first);
    }
}

void brt_plan_product(brt_arena *arena, const brt_csr *rows, int cols, int batch, int threads,
                      brt_product *product) {
    brt_list groups = {0};
    *product = (brt_product){.rows = *rows};
    if (arena->gpu) {
        const brt_sum_grouping grouping =
            brt_group_sums(rows->rowptr, 0, rows->n, threads, &groups);
        const int64_t units = brt_max(brt_gpu_traits_of(arena->gpu)->compute_units, 1);
        const int64_t resident = brt_divide_up(RESIDENT_GROUPS * units, batch);
        product->group_ends[0] = (int)grouping.first_finishing;
        product->group_ends[1] = (int)groups.count;
        product->parts[0] = (int)brt_min(grouping.first_finishing, resident);
        product->parts[1] = (int)brt_min(groups.count - grouping.first_finishing, resident);
        product->partial_count = grouping.partials;
        BRT_DECLARE_COLUMNS(arena, product->partials,
                            PARTIAL_DOUBLES * (int64_t)grouping.partials * batch, cols);
    } else {
        group_for_threads(rows, &groups);
        product->parts[0] = (int)groups.count;
    }
    BRT_DECLARE(arena, BRT_BORROWED, product->rows.rowptr, (int64_t)rows->n + 1);
    BRT_DECLARE(arena, BRT_BORROWED, product->rows.columns, rows->entries);
    BRT_DECLARE(arena, BRT_BORROWED, product->rows.value_index, rows->entries);
    BRT_DECLARE(arena, BRT_TABLE, product->groups, groups.count);
    if (groups.lacked_memory) {
        brt_arena_lacks_memory(arena);
    } else if (product->groups && groups.items) {
        memcpy(product->groups, groups.items, (size_t)groups.count * sizeof(sum_group));
    }
    brt_list_free(&groups);
}

void brt_pass_over_rows(brt_queue *queue, brt_row_pass pass) {
    const brt_product *product = pass.product;
    if (queue->failure.status) {
        return;
    }
    pass.on.groups = product->groups;
    pass.on.rowptr = product->rows.rowptr;
    pass.on.columns = product->rows.columns;
    pass.on.value_index = product->rows.value_index;
    pass.on.partials = product->partials;
    pass.on.x = pass.x.base;
    pass.on.b = pass.b.base;
    pass.on.earlier = pass.earlier.base;
    pass.on.y = pass.y.base;
    pass.with.x = pass.x.at;
    pass.with.b = pass.b.at;
    pass.with.earlier = pass.earlier.at;
    pass.with.y = pass.y.at;
    pass.with.cols = pass.y.cols;
    pass.with.partials = product->partial_count;
    pass.with.parts = product->parts[0] + product->parts[1];
    static brt_passer *const on_cpu[] = {BRT_EACH_WIDE_TYPE(brt_pass_on_cpu)};
    (queue->gpu ? brt_pass_on_gpu : on_cpu[queue->is_complex])(queue, &pass);
}
