/* The selected inverse's plan and launches: a phase for each level, from the roots down. */
#include "sparse/factor/gpu/state.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <string.h>

/* Levels find their columns X together, as far as those take no more than this, or than the
 * largest level's. */
enum { SHARED_COLUMNS = 1 << 25, BAND_TILES = 16 };

typedef struct {
    brt_gpu_inverse *z;
    const front *fronts;
    int count;
    brt_list tasks;
    int64_t staged; /* tasks */
    int phase;
} inverse_schedule;

static brt_range next_level(const inverse_schedule *self, brt_range level) {
    return (brt_range){level.end,
                       level.end < self->count ? self->fronts[level.end].first_child : level.end};
}

static int64_t column_entries(const front *f) {
    return f->tiled ? (int64_t)f->pivots * (f->pivots + f->below) : 0;
}

static int64_t add_up(const inverse_schedule *self, brt_range fronts, bool squares) {
    int64_t entries = 0;
    for (const front *f = self->fronts + fronts.first; f < self->fronts + fronts.end; f++) {
        entries += squares ? (int64_t)f->below * f->below : column_entries(f);
    }
    return entries;
}

/* The levels take the two ends of the squares' array in turn. A root is its own parent. */
static void place_squares(const inverse_schedule *self, int simplicial) {
    brt_gpu_inverse *z = self->z;
    const brt_range roots = next_level(self, (brt_range){0});
    int64_t above = 0;
    for (brt_range level = roots; level.first < level.end; level = next_level(self, level)) {
        const int64_t own = add_up(self, level, true);
        z->step.squares = brt_max(z->step.squares, above + own);
        z->step.columns = brt_max(z->step.columns, add_up(self, level, false));
        above = own;
    }
    z->step.columns = brt_max(
        z->step.columns, brt_min(SHARED_COLUMNS, add_up(self, (brt_range){0, self->count}, false)));
    bool is_odd = false;
    int parent = 0;
    for (brt_range level = roots; level.first < level.end; level = next_level(self, level)) {
        int64_t at = is_odd ? z->step.squares - add_up(self, level, true) : 0;
        for (int i = level.first; i < level.end; i++) {
            const front *f = &self->fronts[i];
            while (parent + 1 < i && self->fronts[parent + 1].first_child <= i) {
                parent++;
            }
            z->places[i] = (inverse_front){.square = at, .parent = level.first ? parent : i};
            at += (int64_t)f->below * f->below;
            for (int k = 0; k < f->pivots; k++) {
                z->front_of[f->column + k - simplicial] = i;
            }
        }
        is_odd = !is_odd;
    }
}

/* Its tasks are those added since the last one. */
static void end_stage(inverse_schedule *self, brt_inverse_work work, int lane, int64_t depth) {
    if (self->tasks.count > self->staged) {
        BRT_ADD(&self->z->stages, brt_inverse_stage, work, (int)self->staged,
                (int)(self->tasks.count - self->staged), self->phase, lane,
                2 * depth * TILE * TILE);
    }
    self->staged = self->tasks.count;
}

/* Each tile row goes left by itself, a strip in each launch. */
static void schedule_columns(inverse_schedule *self, brt_range fronts) {
    brt_list active = {0};
    int64_t at = 0;
    for (int i = fronts.first; i < fronts.end; i++) {
        self->z->places[i].columns = at;
        at += column_entries(&self->fronts[i]);
        if (self->fronts[i].tiled) {
            BRT_ADD(&active, int, i);
        }
    }
    int *indices = active.items;
    self->phase++;
    for (int distance = 0; active.count; distance++) {
        int64_t kept = 0;
        for (int64_t i = 0; i < active.count; i++) {
            const front *f = &self->fronts[indices[i]];
            const int strips = tiles_in(f->pivots);
            for (int row = distance; row < strips + tiles_in(f->below); row++) {
                BRT_ADD(&self->tasks, tile_task, indices[i], row,
                        least(row, strips - 1) - distance);
            }
            if (distance + 1 < strips) {
                indices[kept++] = indices[i];
            }
        }
        active.count = kept;
        end_stage(self, INVERT_COLUMNS, 0, (distance + INT64_C(1)) * TILE);
    }
    self->tasks.lacked_memory |= active.lacked_memory;
    brt_list_free(&active);
}

/* Tiles run by bands of columns, so that neighbours share rows in the cache. */
static void add_tiles(inverse_schedule *self, int index, brt_range rows, int columns) {
    for (int band = 0; band < columns; band += BAND_TILES) {
        for (int row = rows.first; row < rows.end; row++) {
            for (int column = band; column <= row && column < least(columns, band + BAND_TILES);
                 column++) {
                BRT_ADD(&self->tasks, tile_task, index, row, column);
            }
        }
    }
}

static void schedule_level(inverse_schedule *self, brt_range level) {
    self->phase++;
    for (brt_inverse_work work = GATHER_SQUARE; work <= INVERT_SMALL; work++) {
        int64_t depth = 0;
        for (int i = level.first; i < level.end; i++) {
            const front *f = &self->fronts[i];
            const int strips = tiles_in(f->pivots);
            const int below = tiles_in(f->below);
            if (!f->tiled && work == INVERT_SMALL) {
                BRT_ADD(&self->tasks, tile_task, .front = i);
            } else if (f->tiled && work != INVERT_SMALL) {
                const int first = work == INVERT_BELOW ? strips : 0;
                add_tiles(self, i,
                          (brt_range){first, first + (work == INVERT_PIVOTS ? strips : below)},
                          work == GATHER_SQUARE ? below : strips);
            }
            depth = brt_max(depth, f->pivots + f->below);
        }
        end_stage(self, work, work == INVERT_SMALL,
                  work == INVERT_SMALL || work == GATHER_SQUARE ? SMALL_FRONT : depth);
    }
}

static void schedule(inverse_schedule *self) {
    int prepared = 0; /* the fronts before it have had their columns */
    for (brt_range level = next_level(self, (brt_range){0}); level.first < level.end;
         level = next_level(self, level)) {
        int64_t room = level.first < prepared ? -1 : self->z->step.columns;
        const int first = prepared;
        for (brt_range next = level;
             room >= 0 && next.first < next.end && (room -= add_up(self, next, false)) >= 0;
             next = next_level(self, next)) {
            prepared = next.end;
        }
        schedule_columns(self, (brt_range){first, prepared});
        schedule_level(self, level);
    }
}

void brt_gpu_forget_inverse(brt_gpu_state *self) {
    brt_sequence_free(self->spec.gpu, &self->inverse.sequence);
    brt_list_free(&self->inverse.stages);
    self->inverse = (brt_gpu_inverse){0};
}

static void plan_with_fronts(brt_gpu_state *self, const front *fronts, brt_arena *arena) {
    const brt_gpu_plan *plan = &self->plan;
    const int64_t batch = self->spec.batch;
    brt_gpu_inverse *z = &self->inverse;
    inverse_schedule planning = {z, fronts, .count = (int)plan->tables[TABLE_FRONTS].count};
    z->step = (inverse_step){.factor = plan->factor_entries,
                             .n = plan->n,
                             .simplicial = plan->simplicial,
                             .scaled = plan->simplicial_entries,
                             .value_index = brt_index_kind(plan),
                             .is_hermitian = self->spec.is_hermitian};
    BRT_DECLARE(arena, BRT_TABLE, z->places, planning.count);
    BRT_DECLARE(arena, BRT_TABLE, z->front_of, plan->n - plan->simplicial);
    if (z->places && z->front_of) {
        place_squares(&planning, plan->simplicial);
        schedule(&planning);
    }
    BRT_DECLARE(arena, BRT_TABLE, z->tasks, planning.tasks.count);
    if (z->tasks && planning.tasks.count) {
        memcpy(z->tasks, planning.tasks.items, (size_t)planning.tasks.count * sizeof *z->tasks);
    }
    if (planning.tasks.lacked_memory || z->stages.lacked_memory) {
        brt_arena_lacks_memory(arena);
    }
    brt_list_free(&planning.tasks);
    brt_declare(arena, BRT_SPACE, &z->entries, z->step.factor * batch, self->scalar_bytes);
    brt_declare(arena, BRT_SPACE, &z->squares, z->step.squares * batch, self->scalar_bytes);
    brt_declare(arena, BRT_SPACE, &z->columns, z->step.columns * batch, self->scalar_bytes);
}

berth_status brt_gpu_plan_inverse(void *state, brt_arena *arena, berth_error *error) {
    brt_gpu_state *self = state;
    brt_gpu *gpu = self->spec.gpu;
    brt_gpu_forget_inverse(self);
    if (brt_is_cut(self)) {
        return brt_fail(error, BERTH_OUT_OF_MEMORY,
                        "the selected inverse needs the factor in one piece on %s, where it does "
                        "not fit; take the device cpu",
                        brt_gpu_traits_of(gpu)->spelling);
    }
    front *fronts = brt_allocate(self->bytes[TABLE_FRONTS], 1);
    berth_status status = fronts ? brt_gpu_download(gpu, self->arrays[TABLE_FRONTS], 0, fronts,
                                                    self->bytes[TABLE_FRONTS], error)
                                 : brt_no_memory(error, "the selected inverse's plan");
    if (!status &&
        !(status = brt_load_inverse_kernels(&self->spec, self->inverse.kernels, error))) {
        plan_with_fronts(self, fronts, arena);
    }
    brt_free(fronts);
    return status;
}

static brt_launch front_launch(const brt_gpu_state *self, const brt_inverse_stage *stage) {
    const brt_gpu_inverse *z = &self->inverse;
    void *const *all = self->arrays;
    const int threads = stage->work == INVERT_SMALL || stage->work == GATHER_SQUARE
                            ? INVERT_THREADS
                            : TILE_THREADS_WITH(brt_gpu_traits_of(self->spec.gpu)->tier > 0);
    inverse_step step = z->step;
    step.first = stage->first;
    brt_launch launch =
        BRT_LAUNCH(z->kernels[stage->work], stage->count, threads, step, all[ARRAY_FACTOR],
                   all[ARRAY_PIVOTS], z->entries, z->squares, z->columns, all[TABLE_FRONTS],
                   z->places, all[TABLE_SLOT_COLUMNS], z->tasks);
    launch.group_flops = stage->group_flops;
    launch.origin_at = offsetof(inverse_step, first);
    launch.phase = stage->phase;
    launch.lane = stage->lane;
    return launch;
}

static brt_launch simplicial_launch(const brt_gpu_state *self, int level) {
    const brt_gpu_inverse *z = &self->inverse;
    void *const *all = self->arrays;
    inverse_step step = z->step;
    step.first = self->plan.simplicial_levels[level];
    step.count = self->plan.simplicial_levels[level + 1] - step.first;
    brt_launch launch = BRT_LAUNCH(z->kernels[INVERT_SIMPLICIAL], brt_groups_for(step.count),
                                   THREADS, step, all[ARRAY_FACTOR], all[ARRAY_PIVOTS], z->entries,
                                   all[TABLE_FRONTS], all[TABLE_SLOT_COLUMNS], z->front_of,
                                   all[TABLE_SIMPLICIAL_COLPTR], all[TABLE_BACKWARD + SUM_TERMS]);
    launch.phase = INT32_MAX;
    return launch;
}

static berth_status record(brt_gpu_state *self, berth_error *error) {
    brt_gpu_inverse *z = &self->inverse;
    const int64_t stages = z->stages.count;
    for (int64_t i = 0; i < stages + SIMPLICIAL_LEVELS; i++) {
        brt_launch launch =
            i < stages ? front_launch(self, (brt_inverse_stage *)z->stages.items + i)
                       : simplicial_launch(self, (int)(stages + SIMPLICIAL_LEVELS - 1 - i));
        launch.groups[1] = self->spec.batch;
        brt_sequence_append(&z->sequence, &launch);
    }
    const berth_status status = brt_sequence_record(self->spec.gpu, &z->sequence, error);
    if (status) {
        brt_sequence_free(self->spec.gpu, &z->sequence);
    }
    return status;
}

berth_status brt_gpu_invert(void *state, brt_dense results, berth_error *error) {
    brt_gpu_state *self = state;
    brt_gpu_inverse *z = &self->inverse;
    berth_status status = brt_report(&self->spec.progress, "inverse", 0, error);
    status = status || z->sequence.launches.count ? status : record(self, error);
    status = status ? status : brt_sequence_run(self->spec.gpu, &z->sequence, error);
    inverse_step step = z->step;
    step.count = (int)results.rows;
    step.results = results.at.batch_stride;
    brt_launch launch = BRT_LAUNCH(z->kernels[SELECT_ENTRIES], brt_groups_for(step.count), THREADS,
                                   step, z->entries, self->arrays[TABLE_VALUE_INDEX],
                                   self->arrays[TABLE_MIRRORED], results.base);
    launch.groups[1] = self->spec.batch;
    return status ? status : brt_gpu_launch(self->spec.gpu, &launch, error);
}
