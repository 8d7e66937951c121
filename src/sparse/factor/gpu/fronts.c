/* Which fronts are tiled, and how each finds its children's rows. */
#include "sparse/factor/gpu/plan.h"

#include "os/pool.h"

#include <string.h>

/* A map costs every tile a pass, so a tiled front with many children maps only the large ones. */
enum { SMALL_CHILDREN = 24, TILED_CHILDREN = 6 };

static void choose_assembly(front *f, const front *children, int32_t count, int most_small_rows) {
    int size = f->pivots + f->below;
    f->tiled = size > most_small_rows || count > SMALL_CHILDREN;
    f->mapped = count;
    if (f->tiled && count > TILED_CHILDREN) {
        f->mapped = 0;
        while (f->mapped < TILED_CHILDREN && children[f->mapped].below >= size / 4) {
            f->mapped++;
        }
    }
}

void brt_choose_assembly(brt_gpu_plan *plan) {
    front *fronts = brt_table_items(plan, TABLE_FRONTS);
    const int32_t *children = plan->children.items;
    const int most_small_rows =
        MOST_SMALL_ROWS(brt_gpu_traits_of(plan->spec->gpu)->tier > 0, plan->spec->is_lu);
    for (int64_t i = 0; i < plan->children.count; i++) {
        choose_assembly(&fronts[i], fronts + fronts[i].first_child, children[i], most_small_rows);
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

static int64_t factor_place(const brt_gpu_plan *plan, int32_t row, int32_t column) {
    if (column < plan->scalars) {
        const int32_t *starts = brt_table_items(plan, TABLE_SCALAR_STARTS);
        const int32_t *rows = plan->scalar_rows.items;
        return starts[column] +
               brt_lower_bound(rows + starts[column], starts[column + 1] - starts[column], row);
    }
    const front *f = (front *)brt_table_items(plan, TABLE_FRONTS) + plan->front_of[column];
    return panel_place(f, row_in_front(plan, f, row), column - f->column);
}

bool brt_extend_places(brt_gpu_plan *plan, int table, int64_t count) {
    const size_t bytes = brt_places_kind(plan) == PLACES_LONG ? sizeof(int64_t) : sizeof(uint32_t);
    return brt_list_extend(&plan->tables[table], count, bytes);
}

void brt_set_place(const brt_gpu_plan *plan, int table, int64_t item, int32_t row, int32_t column) {
    const int64_t place = factor_place(plan, row, column);
    if (brt_places_kind(plan) == PLACES_LONG) {
        ((int64_t *)brt_table_items(plan, table))[item] = place;
    } else {
        ((uint32_t *)brt_table_items(plan, table))[item] = (uint32_t)place;
    }
}

static void fill_map(const brt_gpu_plan *plan, const front *f, const front *child, int32_t *map) {
    const int32_t *columns = brt_table_items(plan, TABLE_SLOT_COLUMNS);
    int32_t slot = child->slots;
    for (int32_t row = 0; row < f->pivots + f->below; row++) {
        int32_t column = row < f->pivots ? f->column + row : columns[f->slots + row - f->pivots];
        map[row] = slot < child->slots + child->below && columns[slot] == column ? slot++ : -1;
    }
}

/* The rows of the extra children follow the front's maps. starts[0] is already set. */
static void fill_extras(const brt_gpu_plan *plan, const front *f, int32_t children) {
    const front *fronts = brt_table_items(plan, TABLE_FRONTS);
    const int32_t *columns = brt_table_items(plan, TABLE_SLOT_COLUMNS);
    const int32_t size = f->pivots + f->below;
    const front *first = &fronts[f->first_child + f->mapped];
    const front *last = &fronts[f->first_child + children - 1];
    const int64_t rows_at = f->maps + (int64_t)f->mapped * size;
    int32_t *rows = (int32_t *)brt_table_items(plan, TABLE_MAPS) + rows_at;
    int32_t *starts = (int32_t *)brt_table_items(plan, TABLE_EXTRA_STARTS) + f->extras;
    extra *extras = brt_table_items(plan, TABLE_EXTRAS);
    memset(starts + 1, 0, (size_t)size * sizeof *starts);
    for (int32_t slot = first->slots; slot < last->slots + last->below; slot++) {
        rows[slot - first->slots] = row_in_front(plan, f, columns[slot]);
        starts[rows[slot - first->slots] + 1]++;
    }
    for (int32_t row = 0, start = starts[0]; row < size; row++) {
        int32_t count = starts[row + 1];
        starts[row + 1] = start;
        start += count;
    }
    for (const front *child = first; child <= last; child++) {
        for (int32_t slot = child->slots; slot < child->slots + child->below; slot++) {
            extras[starts[rows[slot - first->slots] + 1]++] =
                (extra){(int)(child - fronts), slot, rows_at + child->slots - first->slots};
        }
    }
}

static bool size_assembly(brt_gpu_plan *plan) {
    front *fronts = brt_table_items(plan, TABLE_FRONTS);
    const int32_t *children = plan->children.items;
    brt_list *extra_starts = &plan->tables[TABLE_EXTRA_STARTS];
    int64_t maps = 0;
    int32_t extras = 0;
    for (int64_t i = 0; i < plan->children.count; i++) {
        front *f = &fronts[i];
        f->maps = maps;
        maps += (int64_t)f->mapped * (f->pivots + f->below);
        f->extras = children[i] > f->mapped ? (int)extra_starts->count : -1;
        if (f->extras >= 0) {
            int32_t *starts = BRT_EXTEND(extra_starts, int32_t, f->pivots + f->below + 1);
            if (!starts) {
                return false;
            }
            starts[0] = extras;
        }
        for (int32_t child = f->mapped; child < children[i]; child++) {
            extras += fronts[f->first_child + child].below;
            maps += fronts[f->first_child + child].below;
        }
    }
    return BRT_EXTEND(&plan->tables[TABLE_MAPS], int32_t, maps) &&
           BRT_EXTEND(&plan->tables[TABLE_EXTRAS], extra, extras);
}

static void fill_assembly(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    brt_gpu_plan *plan = context;
    const front *fronts = brt_table_items(plan, TABLE_FRONTS);
    const int32_t *children = plan->children.items;
    int32_t *maps = brt_table_items(plan, TABLE_MAPS);
    for (int64_t i = first; i < end; i++) {
        const front *f = &fronts[i];
        for (int64_t child = 0; child < f->mapped; child++) {
            fill_map(plan, f, &fronts[f->first_child + child],
                     maps + f->maps + child * (f->pivots + f->below));
        }
        if (f->extras >= 0) {
            fill_extras(plan, f, children[i]);
        }
    }
}

bool brt_plan_assembly(brt_gpu_plan *plan) {
    if (!size_assembly(plan)) {
        return false;
    }
    brt_parallel_for(plan->n > 100000 ? plan->spec->threads : 1, plan->children.count, 64,
                     fill_assembly, plan);
    return true;
}
