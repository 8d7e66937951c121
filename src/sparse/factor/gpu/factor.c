/* A factorisation: the caller's values in, one recorded sequence, and the pivots' tally out. */
#include "sparse/factor/gpu/state.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "sparse/arrays.h"

#include <math.h>
#include <string.h>

enum { CLEARED_BY_EACH = 8 };

/* A device without doubles reads a float from the start of each one's place in a step. */
static double for_device(const brt_gpu_state *self, double value) {
    if (self->number_bytes == sizeof(float)) {
        memcpy(&value, &(float){(float)value}, sizeof(float));
    }
    return value;
}

static values_step values_numbers(const brt_gpu_state *self) {
    const brt_pattern *pattern = self->problem.pattern;
    return (values_step){.given = pattern->given,
                         .shift = for_device(self, self->problem.rule.shift),
                         .symmetry_tolerance = BRT_SYMMETRY_TOLERANCE,
                         .n = pattern->n,
                         .entries = pattern->entries,
                         .has_sources = self->plan.tables[TABLE_SOURCES].count > 0,
                         .has_duplicates = pattern->duplicate_count > 0,
                         .has_mirrors = pattern->both_triangles,
                         .places = brt_places_kind(&self->plan)};
}

static brt_launch values_launch(const brt_gpu_state *self, const brt_stage *stage) {
    const brt_factor_kernels *kernels = &self->factor_kernels;
    const brt_panels own = brt_find_panels(self, stage->piece);
    void *const *all = self->arrays;
    values_step step = values_numbers(self);
    step.factor = own.held;
    switch (stage->work) {
    case WORK_CLEAR:
        return BRT_LAUNCH(kernels->clear_factor,
                          brt_divide_up(brt_groups_for(own.held.entries), CLEARED_BY_EACH), THREADS,
                          step, own.array);
    case WORK_PLACE_VALUES:
        return BRT_LAUNCH(kernels->place_values, brt_groups_for(step.entries), THREADS, step,
                          all[ARRAY_VALUES], all[TABLE_PLACES], own.array);
    case WORK_REGULARISE:
        return BRT_LAUNCH(kernels->regularise, step.shift != 0 ? brt_groups_for(step.n) : 0,
                          THREADS, step, all[TABLE_DIAGONALS], all[TABLE_PLACES],
                          all[TABLE_COLUMN_OF], all[TABLE_SIGNS], own.array);
    default:
        return BRT_LAUNCH(kernels->tally, self->summary_groups, THREADS, step, all[ARRAY_PIVOTS],
                          all[ARRAY_OUTCOMES], all[ARRAY_SCALES], all[ARRAY_SUMMARY]);
    }
}

static brt_launch sums_launch(const brt_gpu_state *self, const brt_stage *stage) {
    if (stage->from == TABLE_MATRIX_ROWS) {
        void *scales = self->arrays[ARRAY_SCALES];
        return brt_sum_launch(self, &self->double_kernels, stage,
                              (brt_sum_arrays){scales, scales, self->arrays[ARRAY_VALUES], scales},
                              (sum_step){.result = {0, self->plan.n},
                                         .left = {0, self->problem.pattern->entries},
                                         .vectors = 1,
                                         .mode = SUM_MAGNITUDES,
                                         .targets = PLACES_SHORT});
    }
    const brt_panels own = brt_find_panels(self, stage->piece);
    const brt_panels scalars = brt_find_panels(self, 0);
    return brt_sum_launch(self, &self->narrow.kernels, stage,
                          (brt_sum_arrays){own.array, own.array, scalars.array, scalars.array},
                          (sum_step){.result = own.held,
                                     .left = scalars.held,
                                     .right = scalars.held.entries,
                                     .vectors = 1,
                                     .targets = brt_places_kind(&self->plan),
                                     .terms = TERMS_NEARBY,
                                     .partner = self->problem.is_lu});
}

#define SMALL_THREADS(rows, side, reach) (side) * (side),

static brt_launch elimination_launch(const brt_gpu_state *self, const brt_stage *stage) {
    static const int small_threads[] = {SMALL_CLASSES(SMALL_THREADS)};
    const brt_factor_kernels *kernels = &self->factor_kernels;
    const brt_gpu_plan *plan = &self->plan;
    void *const *all = self->arrays;
    const brt_panels own = brt_find_panels(self, stage->piece);
    const brt_panels pool = {all[ARRAY_POOL],
                             stage->pool.entries ? stage->pool : (window){0, plan->pool_entries}};
    brt_panels source = brt_find_panels(self, stage->piece - stage->earlier);
    if (stage->work == WORK_ADD_EXTRAS) {
        const bool is_cut = ((brt_piece *)plan->pieces.items)[stage->piece].strips.end;
        source = is_cut ? (brt_panels){all[ARRAY_SOURCE], stage->handed} : pool;
    }
    const factor_step step = {.factor = own.held,
                              .source = source.held,
                              .pool = pool.held,
                              .threshold = for_device(self, self->problem.rule.threshold),
                              .replacement = for_device(self, self->problem.rule.replacement),
                              .n = plan->n,
                              .first = (int)stage->first,
                              .count = (int)stage->count,
                              .from = stage->from,
                              .to = stage->to,
                              .scaled = plan->scalar_entries,
                              .partner = self->problem.is_lu};
    const int64_t count = stage->count;
    switch (stage->work) {
    case WORK_FINISH_SCALARS:
        return BRT_LAUNCH(kernels->finish_scalars, brt_groups_for(count), THREADS, step, own.array,
                          all[TABLE_SCALAR_STARTS], all[ARRAY_SCALES], all[TABLE_SIGNS],
                          all[ARRAY_PIVOTS], all[ARRAY_OUTCOMES]);
    case WORK_ADD_EXTRAS:
        return BRT_LAUNCH(kernels->add_extras, count, COLUMN_THREADS, step, own.array, pool.array,
                          source.array, all[TABLE_FRONTS], all[TABLE_MAPS], all[TABLE_EXTRA_STARTS],
                          all[TABLE_EXTRAS], all[TABLE_COLUMN_TASKS]);
    case WORK_UPDATE_TILES:
        return BRT_LAUNCH(kernels->update_tiles, count, TILE_THREADS, step, own.array, pool.array,
                          source.array, all[TABLE_FRONTS], all[TABLE_MAPS], all[TABLE_TILE_TASKS],
                          all[ARRAY_PIVOTS]);
    case WORK_FACTOR_DIAGONAL:
        return BRT_LAUNCH(kernels->sweeps.diagonal, count, THREADS, step, own.array,
                          all[TABLE_FRONTS], all[TABLE_TILE_TASKS], all[ARRAY_SCALES],
                          all[TABLE_SIGNS], all[ARRAY_PIVOTS], all[ARRAY_OUTCOMES]);
    case WORK_SCALE_TILES:
        return BRT_LAUNCH(kernels->scale_tiles, count, TILE_THREADS, step, own.array,
                          all[TABLE_FRONTS], all[TABLE_TILE_TASKS], all[ARRAY_PIVOTS]);
    default:
        return BRT_LAUNCH(kernels->sweeps.small[stage->work], count, small_threads[stage->work],
                          step, own.array, pool.array, all[TABLE_FRONTS], all[TABLE_MAPS],
                          all[TABLE_FRONT_LIST], all[ARRAY_SCALES], all[TABLE_SIGNS],
                          all[ARRAY_PIVOTS], all[ARRAY_OUTCOMES]);
    }
}

#define SMALL_FLOPS(rows, side, reach) (rows) * (rows) * (rows),

/* The other kernels make one pass over their memory, which no watchdog minds. */
static int64_t group_flops(const brt_stage *stage) {
    static const int small_flops[] = {SMALL_CLASSES(SMALL_FLOPS)};
    const int64_t product = INT64_C(2) * TILE * TILE * TILE;
    switch (stage->work) {
    case WORK_UPDATE_TILES:
        return product * brt_max(stage->to - stage->from, 1);
    case WORK_FACTOR_DIAGONAL:
    case WORK_SCALE_TILES:
        return product;
    default:
        return stage->work < WORK_CLEAR ? small_flops[stage->work] : 0;
    }
}

brt_launch brt_factor_launch(const brt_gpu_state *self, const brt_stage *stage) {
    const brt_work work = stage->work;
    const bool moves_values = (work >= WORK_CLEAR && work <= WORK_REGULARISE) || work == WORK_TALLY;
    const bool holds_both_members = work < WORK_CLEAR || work == WORK_FACTOR_DIAGONAL;
    brt_launch launch = moves_values        ? values_launch(self, stage)
                        : work >= WORK_SUMS ? sums_launch(self, stage)
                                            : elimination_launch(self, stage);
    launch.groups[1] = holds_both_members ? self->problem.batch : self->members;
    launch.group_flops = group_flops(stage);
    launch.phase = stage->phase;
    launch.lane = stage->lane;
    return launch;
}

berth_status brt_gpu_record_factoring(brt_gpu_state *self, berth_error *error) {
    const brt_stage *stages = self->plan.factor_stages.items;
    for (int64_t i = 0; i < self->plan.factor_stages.count; i++) {
        const brt_launch launch = brt_factor_launch(self, &stages[i]);
        brt_sequence_append(&self->factoring, &launch);
    }
    return brt_sequence_record(self->problem.gpu, &self->factoring, error);
}

static int32_t unknown_of(const brt_gpu_plan *plan, int column) {
    return column < plan->n ? plan->order[column] : -1;
}

static brt_factor_result join_member(const brt_gpu_state *self, int64_t member) {
    const tally *tallies = (tally *)self->summary + member * self->summary_groups;
    tally total = tallies[0];
    for (int i = 1; i < self->summary_groups; i++) {
        total = join_tallies(total, tallies[i]);
    }
    return (brt_factor_result){.positive = total.counts[0],
                               .negative = total.counts[1],
                               .perturbed = total.counts[2],
                               .regularised = total.counts[3],
                               .first_perturbed = unknown_of(&self->plan, total.firsts[0]),
                               .first_not_finite = unknown_of(&self->plan, total.firsts[1]),
                               .first_wrong_sign = unknown_of(&self->plan, total.firsts[2]),
                               .norm = self->number_bytes == sizeof(double) ? total.norm : 0};
}

/* What the caller passes for each member: all of a matrix's values, or its diagonal. */
typedef struct {
    const double *values;
    int64_t count;
    bool is_diagonal;
} intake;

/* A bad value spoils the norm, and only then does the host look for it. */
static berth_status name_bad_value(const brt_gpu_state *self, const intake *in, int member,
                                   berth_error *error) {
    const int64_t bytes = in->count * (int64_t)sizeof(double);
    double *copy = BRT_NEW(double, in->count);
    berth_status status =
        copy ? brt_fetch(self->problem.gpu, in->values, member * bytes, copy, bytes, error)
             : brt_no_memory(error, "a copy of the values");
    if (!status) {
        status = in->is_diagonal ? brt_set_diagonal(self->problem.pattern, copy, NULL, error)
                                 : brt_pattern_gather(self->problem.pattern, copy, NULL, error);
    }
    brt_free(copy);
    return brt_name_member(self->problem.batch, member, status, error);
}

static berth_status take_values(brt_gpu_state *self, const intake *in, berth_error *error) {
    brt_gpu *gpu = self->problem.gpu;
    void *const *all = self->arrays;
    const void *given = in->values;
    brt_gpu_api api;
    if (!brt_is_device_array(given, &api)) {
        given = all[ARRAY_POOL];
        berth_status status = brt_gpu_upload(gpu, all[ARRAY_POOL], 0, in->values,
                                             in->count * self->members * self->number_bytes, error);
        if (status) {
            return status;
        }
    }
    const values_step step = values_numbers(self);
    const brt_factor_kernels *kernels = &self->factor_kernels;
    brt_launch launch =
        in->is_diagonal ? BRT_LAUNCH(kernels->take_diagonal, brt_groups_for(step.n), THREADS, step,
                                     given, all[TABLE_DIAGONALS], all[ARRAY_VALUES])
                        : BRT_LAUNCH(kernels->take_values, brt_groups_for(step.entries), THREADS,
                                     step, given, all[TABLE_SOURCES], all[TABLE_DUPLICATES],
                                     all[TABLE_MIRRORS], all[ARRAY_VALUES]);
    launch.groups[1] = self->members;
    return brt_gpu_launch(gpu, &launch, error);
}

static berth_status factor(brt_gpu_state *self, const intake *in, brt_factor_result *results,
                           berth_error *error) {
    brt_gpu *gpu = self->problem.gpu;
    berth_status status = brt_report(&self->problem.progress, "factor", 0, error);
    status = status ? status : take_values(self, in, error);
    if (!status) {
        status = brt_is_cut(self) ? brt_stream_factoring(self, error)
                                  : brt_sequence_run(gpu, &self->factoring, error);
    }
    if (!status) {
        int64_t tallies = (int64_t)self->members * self->summary_groups;
        status = brt_gpu_download(gpu, self->arrays[ARRAY_SUMMARY], 0, self->summary,
                                  tallies * (int64_t)sizeof(tally), error);
    }
    for (int member = 0; member < self->members && !status; member++) {
        const brt_factor_result result = join_member(self, member);
        if (member < self->problem.batch) {
            results[member] = result;
        }
        status = isfinite(result.norm) ? BERTH_OK : name_bad_value(self, in, member, error);
    }
    return status;
}

berth_status brt_gpu_factor(void *state, const double *values, brt_factor_result *results,
                            berth_error *error) {
    brt_gpu_state *self = state;
    return factor(self, &(intake){values, self->problem.pattern->given, false}, results, error);
}

berth_status brt_gpu_refactor_diagonal(void *state, const double *diagonal,
                                       brt_factor_result *results, berth_error *error) {
    brt_gpu_state *self = state;
    return factor(self, &(intake){diagonal, self->plan.n, true}, results, error);
}
