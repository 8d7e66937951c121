/* Which fronts are tiled, and the indices of their extend-add: F = M's entries + Σ Pᵀ C P, where C
 * is a child's contribution block and P takes its rows to the front's.
 *
 * J. W. H. Liu, "The multifrontal method for sparse matrix solution: theory and practice", SIAM
 * Review 34(1), 1992, 82-109. */
#include "sparse/factor/gpu/plan.h"

#include "os/pool.h"

#include <string.h>

/* A gather costs every tile a pass, so of many children a tiled front gathers only large ones. */
enum { SMALL_CHILDREN = 24, TILED_CHILDREN = 6 };

static void choose_assembly(front *f, const front *children, int32_t count, int most_small_rows) {
    int size = f->pivots + f->below;
    f->tiled = (short)(size > most_small_rows || count > SMALL_CHILDREN);
    f->gathered = count;
    if (f->tiled && count > TILED_CHILDREN) {
        f->gathered = 0;
        while (f->gathered < TILED_CHILDREN && children[f->gathered].below >= size / 4) {
            f->gathered++;
        }
    }
}

void brt_choose_assembly(brt_gpu_plan *plan) {
    front *fronts = brt_table_items(plan, TABLE_FRONTS);
    const int32_t *children = plan->children.items;
    const int most_small_rows = brt_plan_pivots(plan)
                                    ? PIVOT_BLOCK
                                    : MOST_SMALL_ROWS(brt_gpu_traits_of(plan->spec->gpu)->tier > 0,
                                                      brt_entry_weight(plan->spec));
    for (int64_t i = 0; i < plan->children.count; i++) {
        choose_assembly(&fronts[i], fronts + fronts[i].first_child, children[i],
                        i == 0 && plan->kept ? 0 : most_small_rows);
        fronts[i].square = brt_plan_pivots(plan);
    }
}

int32_t brt_lower_bound(const int32_t *values, int32_t count, int32_t wanted) {
    int32_t low = 0;
    while (count > 0) {
        int32_t half = count / 2;
        bool after = values[low + half] < wanted;
        low += after ? half + 1 : 0;
        count = after ? count - half - 1 : half;
    }
    return low;
}

static int32_t row_in_front(const brt_gpu_plan *plan, const front *f, int32_t column) {
    const int32_t *below = (int32_t *)brt_table_items(plan, TABLE_SLOT_COLUMNS) + f->slots;
    return column < f->column + f->pivots ? column - f->column
                                          : f->pivots + brt_lower_bound(below, f->below, column);
}

static int64_t factor_index(const brt_gpu_plan *plan, int32_t row, int32_t column) {
    if (column < plan->simplicial) {
        const int32_t *colptr = brt_table_items(plan, TABLE_SIMPLICIAL_COLPTR);
        const int32_t *rows = plan->tables[TABLE_SIMPLICIAL_ROWS].items;
        return colptr[column] +
               brt_lower_bound(rows + colptr[column], colptr[column + 1] - colptr[column], row);
    }
    const front *f = (front *)brt_table_items(plan, TABLE_FRONTS) + plan->front_of[column];
    return panel_index(f, row_in_front(plan, f, row), column - f->column);
}

void brt_prefetch_columns(const brt_gpu_plan *plan, const int32_t *columns, int count) {
    const int32_t *colptr = brt_table_items(plan, TABLE_SIMPLICIAL_COLPTR);
    const int32_t *rows = brt_table_items(plan, TABLE_SIMPLICIAL_ROWS);
    const front *fronts = brt_table_items(plan, TABLE_FRONTS);
    const int32_t *slots = brt_table_items(plan, TABLE_SLOT_COLUMNS);
    const int32_t *end = columns + count;
    for (const int32_t *j = columns; j < end; j++) {
        __builtin_prefetch(*j < plan->simplicial ? &colptr[*j] : &plan->front_of[*j]);
    }
    for (const int32_t *j = columns; j < end; j++) {
        __builtin_prefetch(*j < plan->simplicial ? (const void *)&rows[colptr[*j]]
                                                 : &fronts[plan->front_of[*j]]);
    }
    for (const int32_t *j = columns; j < end; j++) {
        if (*j >= plan->simplicial) {
            const front *f = &fronts[plan->front_of[*j]];
            __builtin_prefetch(slots + f->slots);
            __builtin_prefetch(slots + f->slots + f->below / 2);
        }
    }
}

bool brt_extend_value_index(brt_gpu_plan *plan, int table, int64_t count) {
    const size_t bytes = brt_index_kind(plan) == INDEX_64 ? sizeof(int64_t) : sizeof(uint32_t);
    return brt_list_extend(&plan->tables[table], count, bytes);
}

void brt_set_value_index(const brt_gpu_plan *plan, int table, int64_t item, int32_t row,
                         int32_t column) {
    const int64_t index = factor_index(plan, row, column);
    if (brt_index_kind(plan) == INDEX_64) {
        ((int64_t *)brt_table_items(plan, table))[item] = index;
    } else {
        ((uint32_t *)brt_table_items(plan, table))[item] = (uint32_t)index;
    }
}

static void fill_gather(const brt_gpu_plan *plan, const front *f, const front *child,
                        int32_t *gather) {
    const int32_t *columns = brt_table_items(plan, TABLE_SLOT_COLUMNS);
    int32_t slot = child->slots;
    for (int32_t row = 0; row < f->pivots + f->below; row++) {
        int32_t column = row < f->pivots ? f->column + row : columns[f->slots + row - f->pivots];
        gather[row] = slot < child->slots + child->below && columns[slot] == column ? slot++ : -1;
    }
}

/* The rows of the children that scatter follow the front's gathers. rowptr[0] is already set. */
static void fill_scatters(const brt_gpu_plan *plan, const front *f, int32_t children) {
    const front *fronts = brt_table_items(plan, TABLE_FRONTS);
    const int32_t *columns = brt_table_items(plan, TABLE_SLOT_COLUMNS);
    const int32_t size = f->pivots + f->below;
    const front *first = &fronts[f->first_child + f->gathered];
    const front *last = &fronts[f->first_child + children - 1];
    const int64_t rows_at = f->extend_indices + (int64_t)f->gathered * size;
    int32_t *rows = (int32_t *)brt_table_items(plan, TABLE_EXTEND_INDICES) + rows_at;
    int32_t *rowptr = (int32_t *)brt_table_items(plan, TABLE_SCATTER_ROWPTR) + f->scatters;
    scatter *scatters = brt_table_items(plan, TABLE_SCATTERS);
    memset(rowptr + 1, 0, (size_t)size * sizeof *rowptr);
    for (int32_t slot = first->slots; slot < last->slots + last->below; slot++) {
        rows[slot - first->slots] = row_in_front(plan, f, columns[slot]);
        rowptr[rows[slot - first->slots] + 1]++;
    }
    for (int32_t row = 0, start = rowptr[0]; row < size; row++) {
        int32_t count = rowptr[row + 1];
        rowptr[row + 1] = start;
        start += count;
    }
    for (const front *child = first; child <= last; child++) {
        for (int32_t slot = child->slots; slot < child->slots + child->below; slot++) {
            scatters[rowptr[rows[slot - first->slots] + 1]++] =
                (scatter){(int)(child - fronts), slot, rows_at + child->slots - first->slots};
        }
    }
}

bool brt_size_assembly(brt_gpu_plan *plan) {
    front *fronts = brt_table_items(plan, TABLE_FRONTS);
    const int32_t *children = plan->children.items;
    brt_list *scatter_rowptr = &plan->tables[TABLE_SCATTER_ROWPTR];
    int64_t extend_indices = 0;
    int32_t scatters = 0;
    for (int64_t i = 0; i < plan->children.count; i++) {
        front *f = &fronts[i];
        f->extend_indices = extend_indices;
        extend_indices += (int64_t)f->gathered * (f->pivots + f->below);
        f->scatters = children[i] > f->gathered ? (int)scatter_rowptr->count : -1;
        if (f->scatters >= 0) {
            int32_t *rowptr = BRT_EXTEND(scatter_rowptr, int32_t, f->pivots + f->below + 1);
            if (!rowptr) {
                return false;
            }
            rowptr[0] = scatters;
        }
        for (int32_t child = f->gathered; child < children[i]; child++) {
            scatters += fronts[f->first_child + child].below;
            extend_indices += fronts[f->first_child + child].below;
        }
    }
    return BRT_EXTEND(&plan->tables[TABLE_EXTEND_INDICES], int32_t, extend_indices) &&
           BRT_EXTEND(&plan->tables[TABLE_SCATTERS], scatter, scatters);
}

static void fill_assembly(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    brt_gpu_plan *plan = context;
    const front *fronts = brt_table_items(plan, TABLE_FRONTS);
    const int32_t *children = plan->children.items;
    int32_t *extend_indices = brt_table_items(plan, TABLE_EXTEND_INDICES);
    for (int64_t i = first; i < end; i++) {
        const front *f = &fronts[i];
        for (int64_t child = 0; child < f->gathered; child++) {
            fill_gather(plan, f, &fronts[f->first_child + child],
                        extend_indices + f->extend_indices + child * (f->pivots + f->below));
        }
        if (f->scatters >= 0) {
            fill_scatters(plan, f, children[i]);
        }
    }
}

bool brt_plan_assembly(brt_gpu_plan *plan) {
    brt_parallel_for(plan->n > 100000 ? plan->spec->threads : 1, plan->children.count, 64,
                     fill_assembly, plan);
    return true;
}
