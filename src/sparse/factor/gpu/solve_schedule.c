/* The solve's tasks over the fronts, in steps: a task needs only those of earlier steps.
 *
 * The portable schedule launches each step. The chained one launches many steps at once, and gives
 * a tile row or a strip to a single task, which waits for each of its inputs in turn.
 *
 * E. Anderson and Y. Saad, "Solving sparse triangular linear systems on parallel computers",
 * Int. J. High Speed Computing 1(1), 1989, 73-95. */
#include "sparse/factor/gpu/plan.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <stdlib.h>

enum { LEAST_LANES = 16, DIRECT_TILES = 3, MOST_PARTIALS = 8 };

/* Outside a graph, a launch takes the host longer than a second strip takes a work-group. */
enum { PORTABLE_STRIDE = 2 };

/* Within a partition, subtrees of small fronts come first, by height. The rest follow by depth,
 * which puts fronts of like size in one level. */
typedef struct {
    int level;
    int lanes; /* 0 for a tiled front */
    int front;
    int partition;
} ranked_front;

typedef struct {
    brt_gpu_plan *plan;
    const front *fronts;
    const brt_partition *partitions;
    ranked_front *ranks;  /* by front */
    ranked_front *ranked; /* in order, a cut front once for each of its partitions */
    int count;
    int small_levels;
    int stride;    /* the strips that a step ends */
    int *partials; /* for each ranked front, the slot of its first partial sum */
    int64_t slots;
    brt_work work;
    int partition;
    int64_t launched; /* tasks */
} solve_schedule;

static int by_level(const void *left, const void *right) {
    const ranked_front *a = left;
    const ranked_front *b = right;
    return a->partition != b->partition ? a->partition - b->partition
           : a->level != b->level       ? a->level - b->level
           : a->lanes != b->lanes       ? a->lanes - b->lanes
                                        : a->front - b->front;
}

static void rank_fronts(solve_schedule *self) {
    enum { ABOVE_TILES = -1 };
    const int32_t *children = self->plan->children.items;
    for (int i = (int)self->plan->children.count - 1; i >= 0; i--) {
        const front *f = &self->fronts[i];
        ranked_front own = {f->tiled ? ABOVE_TILES : 0, f->tiled ? 0 : LEAST_LANES, i, 0};
        while (own.lanes && own.lanes < f->pivots + f->below) {
            own.lanes *= 2;
        }
        for (int k = 0; k < children[i] && own.level != ABOVE_TILES; k++) {
            int under = self->ranks[f->first_child + k].level;
            own.level = under == ABOVE_TILES ? under : (int)brt_max(own.level, under + 1);
        }
        self->ranks[i] = own;
        self->small_levels = (int)brt_max(self->small_levels, own.level + 1);
    }
    const int *levels = self->plan->levels.items;
    const int depths = (int)self->plan->levels.count - 1;
    for (int depth = 0; depth < depths; depth++) {
        for (int i = levels[depth]; i < levels[depth + 1]; i++) {
            if (self->ranks[i].level == ABOVE_TILES) {
                self->ranks[i].level = self->small_levels + depths - depth;
            }
        }
    }
}

static void order_fronts(solve_schedule *self) {
    for (int partition = 0; partition < self->plan->partitions.count; partition++) {
        for (brt_range level = self->partitions[partition].fronts; level.first < level.end;
             level = self->partitions[partition].strips.end ? (brt_range){0}
                                                            : brt_children_of(self->plan, level)) {
            for (int i = level.first; i < level.end; i++) {
                self->ranked[self->count] = self->ranks[i];
                self->ranked[self->count++].partition = partition;
            }
        }
    }
    qsort(self->ranked, (size_t)self->count, sizeof *self->ranked, by_level);
}

/* The strips that the partition holds of a ranked front. */
static brt_range held_strips(const solve_schedule *self, int at) {
    const brt_range cut = self->partitions[self->ranked[at].partition].strips;
    return cut.end ? cut : (brt_range){0, tiles_in(self->fronts[self->ranked[at].front].pivots)};
}

static void add_task(solve_schedule *self, solve_task task) {
    brt_list_add(&self->plan->tables[TABLE_SOLVE_TASKS], &task, sizeof task);
}

static void launch_tasks(solve_schedule *self) {
    int64_t end = self->plan->tables[TABLE_SOLVE_TASKS].count;
    if (end > self->launched) {
        BRT_ADD(&self->plan->front_stages, brt_stage, self->work, self->launched,
                .count = end - self->launched, .partition = self->partition);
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

static int steps_of(const solve_schedule *self, brt_range strips) {
    return (int)brt_divide_up(strips.end - strips.first, self->stride);
}

/* A step ends some strips, and adds those that the step before ended to the tiles under them. */
static void add_forward_tasks(solve_schedule *self, int at, int step) {
    const int index = self->ranked[at].front;
    const front *f = &self->fronts[index];
    const brt_range strips = held_strips(self, at);
    const int steps = steps_of(self, strips);
    const int first = least(strips.first + step * self->stride, strips.end);
    const bool whole_rows = self->plan->chained || !step || step == steps;
    const int from = whole_rows ? strips.first : first - self->stride;
    const int starts = from ? 0 : TASK_STARTS;
    const int ended = least(first + self->stride, strips.end);
    int end = whole_rows || step > steps ? ended : strips.end;
    if (step < steps) {
        add_task(self, (solve_task){starts | TASK_ENDS, index, first, from, first,
                                    .more = ended - first - 1});
    } else if (step == steps) {
        end = tiles_in(f->pivots) + tiles_in(f->below);
    }
    for (int tile = ended; tile < end; tile++) {
        add_task(self, (solve_task){starts, index, tile, from, .to = first});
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
    const brt_range held = held_strips(self, at);
    self->partials[at] = (int)self->slots - held.first * count * TILE;
    for (int strip = held.end - 1; strip >= held.first; strip--) {
        for (int i = 0; i < count; i++) {
            int from = strips + i * partial_tiles(f);
            add_task(self,
                     (solve_task){TASK_PARTIAL, self->ranked[at].front, strip, from,
                                  least(from + partial_tiles(f), strips + tiles_in(f->below)),
                                  .partial = self->partials[at] + (strip * count + i) * TILE});
        }
    }
    self->slots += (int64_t)(held.end - held.first) * count * TILE;
}

static void add_backward_tasks(solve_schedule *self, int at, int step) {
    const front *f = &self->fronts[self->ranked[at].front];
    const int strips = tiles_in(f->pivots);
    const brt_range held = held_strips(self, at);
    const int from = held.end - step * self->stride;
    const int ended = (int)brt_max(from - self->stride, held.first);
    const int partials = partial_count(f);
    const bool starts = self->plan->chained || step <= 1;
    const int last = self->plan->chained || !step ? ended : held.first;
    solve_task task = {.front = self->ranked[at].front,
                       .from = from,
                       .to = starts ? strips + (partials ? 0 : tiles_in(f->below))
                                    : from + self->stride,
                       .partials = partials};
    for (task.tile = from - 1; task.tile >= last; task.tile -= 1 + task.more) {
        const bool ends = task.tile == from - 1;
        task.kind = (starts ? TASK_STARTS : 0) | (ends ? TASK_ENDS : 0);
        task.partial = self->partials[at] + task.tile * partials * TILE;
        task.more = ends ? task.tile - ended : 0;
        add_task(self, task);
    }
}

static void schedule_level(solve_schedule *self, int first, int end, bool backward) {
    bool is_small = self->ranked[first].level < self->small_levels;
    start_work(self, backward ? (is_small ? WORK_BACKWARD_SMALL : WORK_BACKWARD)
                              : (is_small ? WORK_FORWARD_SMALL : WORK_FORWARD));
    self->partition = self->ranked[first].partition;
    int tiled_end = first;
    int steps = 0;
    for (; tiled_end < end && !self->ranked[tiled_end].lanes; tiled_end++) {
        steps = (int)brt_max(steps, steps_of(self, held_strips(self, tiled_end)));
        if (backward) {
            add_partial_tasks(self, tiled_end);
        }
    }
    end_step(self);
    for (int step = 0; step <= steps; step++) {
        for (int at = first; at < tiled_end; at++) {
            if (backward) {
                add_backward_tasks(self, at, step);
            } else {
                add_forward_tasks(self, at, step);
            }
        }
        add_bundles(self, step ? end : tiled_end, end);
        end_step(self);
    }
}

static bool share_level(const ranked_front *a, const ranked_front *b) {
    return a->partition == b->partition && a->level == b->level;
}

static void schedule_levels(solve_schedule *self) {
    for (int first = 0, end = 0; first < self->count; first = end) {
        while (end < self->count && share_level(&self->ranked[end], &self->ranked[first])) {
            end++;
        }
        schedule_level(self, first, end, false);
    }
    for (int end = self->count, first = end; end > 0; end = first) {
        while (first > 0 && share_level(&self->ranked[first - 1], &self->ranked[end - 1])) {
            first--;
        }
        schedule_level(self, first, end, true);
    }
    launch_tasks(self);
}

bool brt_schedule_solve(brt_gpu_plan *plan) {
    const int64_t most = plan->children.count + plan->partitions.count;
    solve_schedule self = {.plan = plan,
                           .fronts = brt_table_items(plan, TABLE_FRONTS),
                           .partitions = plan->partitions.items,
                           .ranks = BRT_NEW_ZEROED(ranked_front, most),
                           .ranked = BRT_NEW_ZEROED(ranked_front, most),
                           .stride =
                               brt_gpu_traits_of(plan->spec->gpu)->tier > 0 ? 1 : PORTABLE_STRIDE,
                           .partials = BRT_NEW_ZEROED(int, most),
                           .slots = plan->tables[TABLE_SLOT_COLUMNS].count};
    bool whole = self.ranks && self.ranked && self.partials;
    if (whole) {
        rank_fronts(&self);
        order_fronts(&self);
        for (int i = 0; i < self.count; i++) {
            BRT_ADD(&plan->tables[TABLE_FRONT_LIST], int, self.ranked[i].front);
        }
        schedule_levels(&self);
        plan->solve_rows = 3 * (int64_t)plan->n - plan->simplicial + self.slots + SOLVE_TICKETS;
    }
    brt_free(self.ranks);
    brt_free(self.ranked);
    brt_free(self.partials);
    return whole;
}
