/* The solve's tasks over the fronts, in steps: a task needs only those of earlier steps.
 *
 * The portable schedule launches each step. The chained one launches many steps at once, and gives
 * a tile row or a strip to a single task, which waits for each of its inputs in turn. */
#include "sparse/gpu/plan.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <stdlib.h>

enum { LEAST_LANES = 16, DIRECT_TILES = 3, MOST_PARTIALS = 8 };

/* Subtrees of small fronts come first, by height. The rest follow by depth, which puts fronts of
 * like size in one level. */
typedef struct {
    int level;
    int lanes; /* 0 for a tiled front */
    int front;
} ranked_front;

typedef struct {
    brt_gpu_plan *plan;
    const front *fronts;
    ranked_front *ranked;
    int count;
    int small_levels;
    int *partials; /* for each ranked front, the slot of its first partial sum */
    int64_t slots;
    brt_work work;
    int64_t launched; /* tasks */
} solve_schedule;

static int by_level(const void *left, const void *right) {
    const ranked_front *a = left;
    const ranked_front *b = right;
    return a->level != b->level   ? a->level - b->level
           : a->lanes != b->lanes ? a->lanes - b->lanes
                                  : a->front - b->front;
}

static void rank_fronts(solve_schedule *self) {
    enum { ABOVE_TILES = -1 };
    const int32_t *children = self->plan->children.items;
    for (int i = self->count - 1; i >= 0; i--) {
        const front *f = &self->fronts[i];
        ranked_front own = {f->tiled ? ABOVE_TILES : 0, f->tiled ? 0 : LEAST_LANES, i};
        while (own.lanes && own.lanes < f->pivots + f->below) {
            own.lanes *= 2;
        }
        for (int k = 0; k < children[i] && own.level != ABOVE_TILES; k++) {
            int under = self->ranked[f->first_child + k].level;
            own.level = under == ABOVE_TILES ? under : (int)brt_max(own.level, under + 1);
        }
        self->ranked[i] = own;
        self->small_levels = (int)brt_max(self->small_levels, own.level + 1);
    }
    const int *levels = self->plan->levels.items;
    const int depths = (int)self->plan->levels.count - 1;
    for (int depth = 0; depth < depths; depth++) {
        for (int i = levels[depth]; i < levels[depth + 1]; i++) {
            if (self->ranked[i].level == ABOVE_TILES) {
                self->ranked[i].level = self->small_levels + depths - depth;
            }
        }
    }
    qsort(self->ranked, (size_t)self->count, sizeof *self->ranked, by_level);
}

static void add_task(solve_schedule *self, solve_task task) {
    brt_list_add(&self->plan->tables[TABLE_SOLVE_TASKS], &task, sizeof task);
}

static void launch_tasks(solve_schedule *self) {
    int64_t end = self->plan->tables[TABLE_SOLVE_TASKS].count;
    if (end > self->launched) {
        BRT_ADD(&self->plan->solve_stages, brt_stage, self->work, self->launched,
                .count = end - self->launched);
    }
    self->launched = end;
}

static void end_step(solve_schedule *self) {
    if (!self->plan->chained) {
        launch_tasks(self);
    }
}

static void start_work(solve_schedule *self, brt_work work) {
    if (work != self->work) {
        launch_tasks(self);
        self->work = work;
    }
}

/* The front list starts with the ranked fronts. */
static void add_bundles(solve_schedule *self, int first, int end) {
    for (int at = first; at < end;) {
        solve_task task = {.kind = TASK_BUNDLE, .front = at, .from = self->ranked[at].lanes};
        while (at < end && self->ranked[at].lanes == task.from && task.to < THREADS / task.from) {
            at++;
            task.to++;
        }
        add_task(self, task);
    }
}

static void add_forward_tasks(solve_schedule *self, int index, int step) {
    const front *f = &self->fronts[index];
    const int strips = tiles_in(f->pivots);
    const bool whole_rows = self->plan->chained || !step;
    solve_task task = {.front = index, .to = step};
    for (task.tile = step; task.tile < (whole_rows ? least(step + 1, strips) : strips);
         task.tile++) {
        task.from = whole_rows ? 0 : step - 1;
        task.kind = (task.from ? 0 : TASK_STARTS) | (task.tile == step ? TASK_ENDS : 0);
        add_task(self, task);
    }
    for (int tile = strips; step == strips && tile < strips + tiles_in(f->below); tile++) {
        add_task(self, (solve_task){TASK_STARTS, index, tile, .to = strips});
    }
}

/* Tall strips are cut, so that no one work-group reads a long column while the others wait. */
static int partial_tiles(const front *f) {
    return (int)brt_max(DIRECT_TILES, brt_divide_up(tiles_in(f->below), MOST_PARTIALS));
}

static int partial_count(const front *f) {
    int tiles = tiles_in(f->below);
    return tiles > DIRECT_TILES ? (int)brt_divide_up(tiles, partial_tiles(f)) : 0;
}

static void add_partial_tasks(solve_schedule *self, int at) {
    const front *f = &self->fronts[self->ranked[at].front];
    const int strips = tiles_in(f->pivots);
    const int count = partial_count(f);
    self->partials[at] = (int)self->slots;
    for (int strip = strips - 1; strip >= 0; strip--) {
        for (int i = 0; i < count; i++) {
            int from = strips + i * partial_tiles(f);
            add_task(self, (solve_task){TASK_PARTIAL, self->ranked[at].front, strip, from,
                                        least(from + partial_tiles(f), strips + tiles_in(f->below)),
                                        .partial = (int)self->slots + (strip * count + i) * TILE});
        }
    }
    self->slots += (int64_t)strips * count * TILE;
}

static void add_backward_tasks(solve_schedule *self, int at, int step) {
    const front *f = &self->fronts[self->ranked[at].front];
    const int strips = tiles_in(f->pivots);
    const int ending = strips - 1 - step;
    const int partials = partial_count(f);
    const bool starts = self->plan->chained || step <= 1;
    const int last = self->plan->chained || !step ? ending : 0;
    for (int strip = ending; strip >= last && strip >= 0; strip--) {
        int to = starts ? strips + (partials ? 0 : tiles_in(f->below)) : ending + 2;
        add_task(self,
                 (solve_task){(starts ? TASK_STARTS : 0) | (strip == ending ? TASK_ENDS : 0),
                              self->ranked[at].front, strip, ending + 1, to,
                              self->partials[at] + strip * partials * TILE, .partials = partials});
    }
}

static void schedule_level(solve_schedule *self, int first, int end, bool backward) {
    bool is_small = self->ranked[first].level < self->small_levels;
    start_work(self, backward ? (is_small ? WORK_BACKWARD_SMALL : WORK_BACKWARD)
                              : (is_small ? WORK_FORWARD_SMALL : WORK_FORWARD));
    int tiled_end = first;
    int strips = 0;
    for (; tiled_end < end && !self->ranked[tiled_end].lanes; tiled_end++) {
        strips = (int)brt_max(strips, tiles_in(self->fronts[self->ranked[tiled_end].front].pivots));
        if (backward) {
            add_partial_tasks(self, tiled_end);
        }
    }
    end_step(self);
    for (int step = 0; step <= strips; step++) {
        for (int at = first; at < tiled_end; at++) {
            if (backward) {
                add_backward_tasks(self, at, step);
            } else {
                add_forward_tasks(self, self->ranked[at].front, step);
            }
        }
        add_bundles(self, step ? end : tiled_end, end);
        end_step(self);
    }
}

static void schedule_levels(solve_schedule *self) {
    for (int first = 0, end = 0; first < self->count; first = end) {
        while (end < self->count && self->ranked[end].level == self->ranked[first].level) {
            end++;
        }
        schedule_level(self, first, end, false);
    }
    for (int end = self->count, first = end; end > 0; end = first) {
        while (first > 0 && self->ranked[first - 1].level == self->ranked[end - 1].level) {
            first--;
        }
        schedule_level(self, first, end, true);
    }
    launch_tasks(self);
}

bool brt_schedule_solve(brt_gpu_plan *plan) {
    const int count = (int)plan->tables[TABLE_FRONTS].count;
    solve_schedule self = {.plan = plan,
                           .fronts = brt_table_items(plan, TABLE_FRONTS),
                           .ranked = BRT_NEW_ZEROED(ranked_front, count),
                           .count = count,
                           .partials = BRT_NEW_ZEROED(int, count),
                           .slots = plan->tables[TABLE_SLOT_COLUMNS].count};
    int *list = BRT_EXTEND(&plan->tables[TABLE_FRONT_LIST], int, count);
    bool whole = self.ranked && self.partials && list;
    if (whole) {
        rank_fronts(&self);
        for (int i = 0; i < count; i++) {
            list[i] = self.ranked[i].front;
        }
        schedule_levels(&self);
        plan->solve_rows = 3 * (int64_t)plan->n - plan->scalars + self.slots + SOLVE_TICKETS;
    }
    brt_free(self.ranked);
    brt_free(self.partials);
    return whole;
}
