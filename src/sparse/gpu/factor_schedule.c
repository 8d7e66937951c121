/* The factorisation's launches: one phase for each level, from the deepest to the roots.
 *
 * A level's tiled fronts advance together, a strip at a time. A strip looks left as far as the
 * start of its block, and a finished block updates all the later strips at once. The update
 * matrix is computed last, in one pass over the whole panel. */
#include "sparse/gpu/plan.h"

#include "base/numbers.h"

enum {
    BLOCK_STRIPS = 8,
    BAND_TILES = 16 /* tiles run by bands of columns, so that neighbours share rows in the cache */
};

typedef struct {
    brt_gpu_plan *plan;
    const front *fronts;
    int phase;
    brt_list active; /* int: the level's tiled fronts that have strips left */
} level_schedule;

static int small_class(const front *f) {
#define CLASS_ROWS(rows, side, reach) rows,
    static const int most_rows[] = {SMALL_CLASSES(CLASS_ROWS)};
    int found = 0;
    while (found + 1 < SMALL_CLASS_COUNT && most_rows[found] < f->pivots + f->below) {
        found++;
    }
    return found;
}

/* Ends a stage whose tasks are those that `table` has gained since `stage.first`. */
static void add_stage(level_schedule *self, brt_table table, brt_stage stage) {
    stage.count = self->plan->tables[table].count - stage.first;
    stage.phase = self->phase;
    if (stage.count) {
        brt_list_add(&self->plan->factor_stages, &stage, sizeof stage);
    }
}

static void schedule_small(level_schedule *self, int first, int end) {
    brt_list *list = &self->plan->tables[TABLE_FRONT_LIST];
    for (int size = SMALL_CLASS_COUNT - 1; size >= 0; size--) {
        brt_stage stage = {.work = size, .first = list->count, .lane = 1 + size};
        for (int i = first; i < end; i++) {
            if (!self->fronts[i].tiled && small_class(&self->fronts[i]) == size) {
                BRT_ADD(list, int, i);
            }
        }
        add_stage(self, TABLE_FRONT_LIST, stage);
    }
}

static void schedule_extras(level_schedule *self, int first, int end) {
    brt_list *tasks = &self->plan->tables[TABLE_COLUMN_TASKS];
    brt_stage stage = {.work = WORK_ADD_EXTRAS, .first = tasks->count};
    for (int i = first; i < end; i++) {
        const front *f = &self->fronts[i];
        for (int column = 0; f->extras >= 0 && column < f->pivots + f->below; column++) {
            BRT_ADD(tasks, column_task, i, column);
        }
    }
    add_stage(self, TABLE_COLUMN_TASKS, stage);
}

static int tile_count(const front *f) {
    return tiles_in(f->pivots) + tiles_in(f->below);
}

/* The tiles on and under the diagonal in the tile columns `from` to `to`. */
static void add_tiles(level_schedule *self, int index, int from, int to) {
    for (int band = from; band < to; band += BAND_TILES) {
        for (int row = band; row < tile_count(&self->fronts[index]); row++) {
            for (int column = band; column <= row && column < least(to, band + BAND_TILES);
                 column++) {
                BRT_ADD(&self->plan->tables[TABLE_TILE_TASKS], tile_task, index, row, column);
            }
        }
    }
}

static void schedule_strip(level_schedule *self, int strip) {
    brt_list *tasks = &self->plan->tables[TABLE_TILE_TASKS];
    const int *active = self->active.items;
    const bool ends_block = strip && strip % BLOCK_STRIPS == 0;
    brt_stage stage = {.work = WORK_UPDATE_TILES,
                       .first = tasks->count,
                       .from = ends_block ? strip - BLOCK_STRIPS : strip - strip % BLOCK_STRIPS,
                       .to = strip};
    for (int64_t i = 0; i < self->active.count; i++) {
        const front *f = &self->fronts[active[i]];
        if (strip || f->mapped) {
            add_tiles(self, active[i], strip, ends_block ? tiles_in(f->pivots) : strip + 1);
        }
    }
    add_stage(self, TABLE_TILE_TASKS, stage);

    stage = (brt_stage){.work = WORK_FACTOR_DIAGONAL, .first = tasks->count};
    for (int64_t i = 0; i < self->active.count; i++) {
        BRT_ADD(tasks, tile_task, active[i], strip, strip);
    }
    add_stage(self, TABLE_TILE_TASKS, stage);

    stage = (brt_stage){.work = WORK_SCALE_TILES, .first = tasks->count};
    for (int64_t i = 0; i < self->active.count; i++) {
        for (int row = strip + 1; row < tile_count(&self->fronts[active[i]]); row++) {
            BRT_ADD(tasks, tile_task, active[i], row, strip);
        }
    }
    add_stage(self, TABLE_TILE_TASKS, stage);
}

static void schedule_tiled(level_schedule *self, int first, int end) {
    for (int i = first; i < end; i++) {
        if (self->fronts[i].tiled) {
            BRT_ADD(&self->active, int, i);
        }
    }
    int *active = self->active.items;
    int strips = 0;
    while (self->active.count) {
        schedule_strip(self, strips++);
        int64_t kept = 0;
        for (int64_t i = 0; i < self->active.count; i++) {
            if (tiles_in(self->fronts[active[i]].pivots) > strips) {
                active[kept++] = active[i];
            }
        }
        self->active.count = kept;
    }
    brt_stage stage = {.work = WORK_UPDATE_TILES,
                       .first = self->plan->tables[TABLE_TILE_TASKS].count,
                       .to = strips};
    for (int i = first; i < end; i++) {
        if (self->fronts[i].tiled) {
            add_tiles(self, i, tiles_in(self->fronts[i].pivots), tile_count(&self->fronts[i]));
        }
    }
    add_stage(self, TABLE_TILE_TASKS, stage);
}

void brt_schedule_factor(brt_gpu_plan *plan) {
    level_schedule self = {.plan = plan, .fronts = brt_table_items(plan, TABLE_FRONTS)};
    const int *levels = plan->levels.items;
    for (int64_t level = plan->levels.count - 2; level >= 0; level--) {
        self.phase++;
        schedule_extras(&self, levels[level], levels[level + 1]);
        schedule_tiled(&self, levels[level], levels[level + 1]);
        schedule_small(&self, levels[level], levels[level + 1]);
    }
    plan->factor_stages.lacked_memory |= self.active.lacked_memory;
    brt_list_free(&self.active);
}
