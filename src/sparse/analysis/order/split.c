/* P M Pᵀ is block lower triangular, so xₖ = Mₖₖ⁻¹ (bₖ - Σ Mₖⱼ xⱼ), and the blocks off the diagonal
 * suffer no fill.
 *
 * T. A. Davis and E. Palamadai Natarajan, "Algorithm 907: KLU, a direct sparse solver for circuit
 * simulation problems", ACM Trans. Math. Softw. 37(3), 2010, article 36. */
#include "sparse/analysis/order/split.h"

#include "base/memory.h"
#include "os/cancel.h"
#include "os/pool.h"
#include "sparse/analysis/order/components.h"
#include "sparse/analysis/order/markowitz.h"
#include "sparse/analysis/order/sums.h"
#include "sparse/matrix/counting_sort.h"
#include "sparse/matrix/entries.h"
#include "sparse/matrix/graph.h"

/* A block with fewer entries takes simplicial pivots whatever its shape. */
enum { LARGE_ENTRIES = 4000 };

/* The share of a nearly symmetric block's entries that have a mirror image. */
#define NEARLY_SYMMETRIC 0.8

/* The share of a network's rows that are short: at most SHORT_ROW long, and well under the mean. */
#define NETWORK_SHARE 0.07
#define SHORT_SHARE 0.62
enum { SHORT_ROW = 5, SAMPLES = 256, LONGEST_STEP = 64 };

/* A block with a core has an odd level, 2 s + 1 in stage s. It needs only blocks of lower levels,
 * and any other block needs only those and earlier ones of its own level. */
typedef struct {
    int32_t first; /* member */
    int32_t pivots;
    int32_t level;
    bool is_loaded; /* Markowitz's lines hold its rows */
    bool feeds_core;
} block;

typedef struct {
    const brt_csr *rows;
    const brt_split_request *request;
    int32_t *block_of;
    int32_t *members; /* by blocks. Only the pivots stay, once those are taken */
    int32_t block_count;
    block *blocks; /* and one more */
    int32_t stage_count;
    brt_markowitz *markowitz;
    bool has_cores;
    bool is_fine;
} splitter;

static int32_t size_of(const block *b) {
    return b[1].first - b->first;
}

static bool has_core(const block *b) {
    return b->pivots < size_of(b);
}

static void list_members(splitter *s, const int32_t *order) {
    memset(s->blocks, 0, ((size_t)s->block_count + 1) * sizeof *s->blocks);
    for (int32_t u = 0; u < s->rows->n; u++) {
        s->blocks[s->block_of[u]].first++;
    }
    for (int32_t b = 0; b < s->block_count; b++) {
        s->blocks[b + 1].first += s->blocks[b].first;
    }
    for (int32_t k = s->rows->n - 1; k >= 0; k--) {
        const int32_t u = order ? order[k] : k;
        s->members[--s->blocks[s->block_of[u]].first] = u;
    }
}

static bool has_entry(const brt_csr *rows, int32_t row, int32_t column) {
    const int32_t length = rows->rowptr[row + 1] - rows->rowptr[row];
    const int32_t *columns = rows->columns + rows->rowptr[row];
    return length > 0 && columns[brt_line_of(columns, length, column)] == column;
}

static bool is_large(const splitter *s, const block *b) {
    int64_t entries = 0;
    for (int32_t k = b->first; size_of(b) > 1 && k < b[1].first; k++) {
        const int32_t u = s->members[k];
        entries += brt_min(s->rows->rowptr[u + 1] - s->rows->rowptr[u], size_of(b));
    }
    return entries >= LARGE_ENTRIES;
}

/* A mesh has hardly a short row, and gains from dissection. A network is mostly trees and chains.
 */
typedef struct {
    bool is_symmetric;
    bool is_network;
} block_shape;

/* Judges by a sample of its rows. With no members, the block is the whole matrix. */
static block_shape shape_of(const splitter *s, const block *b) {
    const brt_csr *rows = s->rows;
    const uint32_t step = (uint32_t)brt_min(brt_divide_up(size_of(b), SAMPLES), LONGEST_STEP);
    double sampled = 0;
    double lengths[SHORT_ROW + 2] = {0};
    double entries = 0;
    double mirrored = 0;
    for (uint32_t k = 0; k < size_of(b) / step; k++, sampled++) {
        const int32_t member = (int32_t)(b->first + k * step + brt_scramble(k) % step);
        const int32_t u = s->members ? s->members[member] : member;
        const int32_t end =
            (int32_t)brt_min(rows->rowptr[u + 1], rows->rowptr[u] + (int64_t)SAMPLES);
        const double before = entries;
        for (int32_t e = rows->rowptr[u]; e < end; e++) {
            if (!s->members || s->block_of[rows->columns[e]] == s->block_of[u]) {
                entries++;
                mirrored += has_entry(rows, rows->columns[e], u);
            }
        }
        lengths[brt_min((int64_t)(entries - before), SHORT_ROW + 1)]++;
    }
    double short_rows = 0;
    for (int length = 0; length <= SHORT_ROW && length * sampled <= SHORT_SHARE * entries;
         length++) {
        short_rows += lengths[length];
    }
    return (block_shape){mirrored >= NEARLY_SYMMETRIC * entries,
                         short_rows >= NETWORK_SHARE * sampled};
}

bool brt_is_network(const brt_csr *rows) {
    return shape_of(&(splitter){.rows = rows}, (block[]){{0}, {.first = rows->n}}).is_network;
}

static bool may_have_pivots(const splitter *s, const block *b) {
    if (s->request->style >= BRT_SPLIT_BLOCKS) {
        return false;
    }
    const block_shape shape = shape_of(s, b);
    return !shape.is_symmetric || (shape.is_network && s->request->style == BRT_SPLIT_FINELY);
}

static bool take_pivots(splitter *s) {
    const brt_split_request *request = s->request;
    brt_markowitz_free(s->markowitz);
    s->markowitz =
        brt_start_markowitz(s->rows, s->block_of, request->withheld, request->keeps_order);
    list_members(s, request->given);
    s->is_fine = s->has_cores = false;
    for (block *b = s->blocks; s->markowitz && b < s->blocks + s->block_count; b++) {
        const bool large = is_large(s, b);
        if ((b->is_loaded = !large || may_have_pivots(s, b))) {
            b->pivots = brt_take_pivots(s->markowitz, s->members + b->first, size_of(b));
        }
        if (b->pivots < 0 || brt_is_cancelled_at(b - s->blocks)) {
            return false;
        }
        s->is_fine |= large && b->pivots > 0;
        s->has_cores |= has_core(b);
    }
    return s->markowitz;
}

/* Puts the unknowns of each core back after its block's pivots. */
static void restore_members(splitter *s) {
    for (int32_t u = 0; u < s->rows->n; u++) {
        if (!s->markowitz->is_pivot[u]) {
            block *b = &s->blocks[s->block_of[u]];
            s->members[b->first + b->pivots + b->level++] = u;
        }
    }
}

static void find_levels(splitter *s) {
    const brt_csr *rows = s->rows;
    bool has_cores = false;
    for (block *b = s->blocks; b < s->blocks + s->block_count; b++) {
        int32_t level = b->level = 0;
        for (int32_t k = b->first; has_cores && k < b[1].first; k++) {
            const int32_t u = s->members[k];
            for (int32_t e = rows->rowptr[u]; e < rows->rowptr[u + 1]; e++) {
                level = (int32_t)brt_max(level, s->blocks[s->block_of[rows->columns[e]]].level);
            }
        }
        b->level = level + level % 2 + has_core(b);
        has_cores |= has_core(b);
        s->stage_count = (int32_t)brt_max(s->stage_count, (b->level + 1) / 2);
    }
}

/* Joins the blocks of neighbouring stages with those between them. The blocks that need no core
 * stay as they are, as do those that no core needs. */
static void merge_stages(splitter *s) {
    const brt_csr *rows = s->rows;
    for (block *b = s->blocks + s->block_count - 1; b >= s->blocks; b--) {
        b->feeds_core |= has_core(b);
        for (int32_t k = b->first; b->feeds_core && k < b[1].first; k++) {
            const int32_t u = s->members[k];
            for (int32_t e = rows->rowptr[u]; e < rows->rowptr[u + 1]; e++) {
                s->blocks[s->block_of[rows->columns[e]]].feeds_core = true;
            }
        }
    }
    const int32_t span = (int32_t)brt_divide_up(s->stage_count, s->request->most_stages);
    int32_t before = 0;
    for (block *b = s->blocks; b < s->blocks + s->block_count; b++) {
        before += b->level == 0;
    }
    int32_t first = 0;
    int32_t last = before + (int32_t)brt_divide_up(s->stage_count, span);
    for (block *b = s->blocks; b < s->blocks + s->block_count; b++) {
        const int32_t number = b->level == 0   ? first++
                               : b->feeds_core ? before + (b->level - 1) / 2 / span
                                               : last++;
        for (int32_t k = b->first; k < b[1].first; k++) {
            s->block_of[s->members[k]] = number;
        }
    }
    s->block_count = last;
}

static bool find_blocks(splitter *s) {
    s->block_count = brt_find_components(s->rows, s->block_of);
    s->blocks = s->block_count < 0 ? NULL : BRT_NEW(block, s->block_count + INT64_C(1));
    while (s->blocks && take_pivots(s)) {
        s->stage_count = 0;
        if (s->has_cores) {
            restore_members(s);
            find_levels(s);
        }
        if (s->stage_count <= s->request->most_stages) {
            return true;
        }
        merge_stages(s);
    }
    return false;
}

/* Lists the blocks by level, and leaves where each level ends. */
static void sort_blocks(const splitter *s, int32_t *ends, int32_t *sorted) {
    for (int32_t b = 0; b < s->block_count; b++) {
        ends[s->blocks[b].level + 1]++;
    }
    for (int32_t level = 0; level < 2 * s->stage_count; level++) {
        ends[level + 1] += ends[level];
    }
    for (int32_t b = 0; b < s->block_count; b++) {
        sorted[ends[s->blocks[b].level]++] = b;
    }
}

static int32_t *list_lines(int32_t *sequence, int32_t first, int32_t end, int32_t step) {
    for (int32_t k = 0; k < end - first; k++) {
        *sequence++ = step > 0 ? first + k : end - 1 - k;
    }
    return sequence;
}

/* A core's unknowns keep A's order. */
static void number_cores(const splitter *s, brt_split *split) {
    split->simplicial = split->n;
    for (const block *b = s->blocks; s->has_cores && b < s->blocks + s->block_count; b++) {
        if (has_core(b)) {
            split->simplicial -= size_of(b) - b->pivots;
            split->stages[b->level / 2].first += size_of(b) - b->pivots;
        }
    }
    for (int32_t stage = 0; stage <= s->stage_count; stage++) {
        split->stages[stage].first += stage ? split->stages[stage - 1].first : split->simplicial;
    }
    for (int32_t u = split->n - 1; split->simplicial < split->n && u >= 0; u--) {
        if (!s->markowitz->is_pivot[u]) {
            split->unknowns[--split->stages[s->blocks[s->block_of[u]].level / 2].first] = u;
        }
    }
}

static void number_pivots(const splitter *s, const int32_t *ends, const int32_t *sorted,
                          brt_split *split) {
    const int32_t n = split->n;
    int32_t *next = split->sequence;
    for (int32_t level = 0, k = 0, count = 0, first = 0; level <= 2 * s->stage_count; level++) {
        for (; k < ends[level]; k++) {
            const block *b = &s->blocks[sorted[k]];
            for (int32_t member = b->first; member < b->first + b->pivots; member++) {
                *next++ = count;
                split->unknowns[count++] = s->members[member];
            }
            if (level % 2 == 0) {
                next = list_lines(next, n + first, n + count, -1);
                first = count;
            }
        }
        if (level % 2) {
            brt_split_stage *stage = &split->stages[level / 2];
            next = list_lines(next, stage->first, stage[1].first, 1);
            stage->first_sum = (int32_t)(next - split->sequence);
            next = list_lines(next, n + stage->first, n + stage[1].first, 1);
            next = list_lines(next, n + first, n + count, -1);
            first = count;
        }
    }
    split->stages[s->stage_count].first_sum = 2 * n;
}

static bool number_unknowns(const splitter *s, brt_split *split) {
    int32_t *ends = BRT_NEW_ZEROED(int32_t, 2 * (int64_t)s->stage_count + 2);
    int32_t *sorted = BRT_NEW(int32_t, s->block_count);
    split->stage_count = s->stage_count;
    split->stages = BRT_NEW_ZEROED(brt_split_stage, s->stage_count + INT64_C(1));
    split->sequence = BRT_NEW(int32_t, 2 * (int64_t)split->n);
    const bool has_room = ends && sorted && split->stages && split->sequence;
    if (has_room) {
        sort_blocks(s, ends, sorted);
        number_cores(s, split);
        number_pivots(s, ends, sorted, split);
        for (int32_t p = 0; p < split->n; p++) {
            split->positions[split->unknowns[p]] = p;
        }
    }
    brt_free(ends);
    brt_free(sorted);
    return has_room;
}

/* The row may also list pivots, and unknowns of other blocks. */
static const int32_t *row_in_core(const splitter *s, int32_t u, int32_t *length) {
    if (s->markowitz && s->blocks[s->block_of[u]].is_loaded) {
        *length = s->markowitz->rows[u].length;
        return s->markowitz->items + s->markowitz->rows[u].start;
    }
    *length = s->rows->rowptr[u + 1] - s->rows->rowptr[u];
    return s->rows->columns + s->rows->rowptr[u];
}

typedef struct {
    const splitter *s;
    brt_split *split;
} core_listing;

/* With no room for the columns yet, it leaves each row's length. */
static void list_core_rows(void *context, int64_t first_row, int64_t end_row, int thread) {
    (void)thread;
    const splitter *s = ((core_listing *)context)->s;
    const brt_split *split = ((core_listing *)context)->split;
    const brt_csr core = split->core;
    const int32_t first = split->simplicial;
    for (int32_t i = (int32_t)first_row; i < end_row; i++) {
        const int32_t u = split->unknowns[first + i];
        int32_t length;
        const int32_t *row = row_in_core(s, u, &length);
        int32_t *columns = core.columns ? core.columns + core.rowptr[i] : NULL;
        int32_t count = 1;
        for (int32_t k = 0; k < length; k++) {
            const int32_t q = split->positions[row[k]];
            if (q >= first && (s->block_count == 1 || s->block_of[row[k]] == s->block_of[u])) {
                if (columns) {
                    columns[count] = q - first;
                }
                count++;
            }
        }
        if (columns) {
            columns[0] = i;
        } else {
            core.rowptr[i + 1] = count;
        }
    }
}

static bool list_cores(const splitter *s, brt_split *split) {
    brt_csr *core = &split->core;
    core->n = split->n - split->simplicial;
    if (!(core->rowptr = BRT_NEW(int32_t, core->n + INT64_C(1)))) {
        return false;
    }
    const int threads = brt_threads_for(s->rows->entries, s->request->threads);
    core_listing listing = {s, split};
    brt_parallel_for(threads, core->n, BRT_EVEN_RANGES, list_core_rows, &listing);
    const int64_t entries = brt_add_up(core->rowptr, core->n, 1);
    if (entries > BRT_MOST_ENTRIES || !(core->columns = BRT_NEW(int32_t, entries))) {
        return false;
    }
    core->entries = (int32_t)entries;
    brt_parallel_for(threads, core->n, BRT_EVEN_RANGES, list_core_rows, &listing);
    return (core->value_index = BRT_NEW(int32_t, entries));
}

static bool split_blocks(splitter *s, brt_split *split) {
    const int64_t n = split->n;
    s->block_of = BRT_NEW(int32_t, n);
    s->members = BRT_NEW(int32_t, n);
    if (!s->block_of || !s->members || !find_blocks(s) || !number_unknowns(s, split) ||
        !brt_list_sums(s->markowitz, s->block_count > 1, s->request->threads, split)) {
        return false;
    }
    if (s->request->counts_levels) {
        brt_count_levels(split, s->members);
    }
    split->products = (double)s->markowitz->products;
    if (brt_is_one_core(split)) {
        brt_csr_free(&split->sums);
        brt_free(split->lower_starts);
        brt_free(split->sequence);
        split->lower_starts = split->sequence = NULL;
    }
    return true;
}

bool brt_find_split(const brt_csr *rows, const brt_split_request *request, brt_split *split,
                    bool *is_fine) {
    splitter s = {rows, request, .block_count = 1};
    *split = (brt_split){.n = rows->n,
                         .unknowns = BRT_NEW(int32_t, rows->n),
                         .positions = BRT_NEW(int32_t, rows->n)};
    bool ok = split->unknowns && split->positions;
    if (ok && request->style != BRT_SPLIT_NOTHING && rows->n <= INT32_MAX / 2) {
        ok = split_blocks(&s, split);
    } else {
        for (int32_t u = 0; ok && u < rows->n; u++) {
            split->unknowns[u] = split->positions[u] = u;
        }
    }
    ok = ok && list_cores(&s, split);
    *is_fine = s.is_fine;
    brt_markowitz_free(s.markowitz);
    brt_free(s.block_of);
    brt_free(s.members);
    brt_free(s.blocks);
    return ok;
}
