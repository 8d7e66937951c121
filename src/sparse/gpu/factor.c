/* A factorisation: the caller's values in, one recorded sequence, and the pivots' tally out. */
#include "sparse/gpu/state.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "sparse/arrays.h"

#include <math.h>

enum { CLEARED_BY_EACH = 8 };

static values_step values_numbers(const brt_gpu_state *self) {
    const brt_pattern *pattern = self->problem.pattern;
    return (values_step){.factor = self->plan.factor_entries,
                         .given = pattern->given,
                         .shift = self->problem.rule.shift,
                         .symmetry_tolerance = BRT_SYMMETRY_TOLERANCE,
                         .n = pattern->n,
                         .entries = pattern->entries,
                         .has_duplicates = pattern->duplicate_count > 0,
                         .has_mirrors = pattern->both_triangles};
}

#define SMALL_THREADS(rows, side, reach) (side) * (side),

static brt_launch stage_launch(const brt_gpu_state *self, const brt_stage *stage) {
    static const int small_threads[] = {SMALL_CLASSES(SMALL_THREADS)};
    const brt_factor_kernels *kernels = &self->factor_kernels;
    const brt_gpu_plan *plan = &self->plan;
    void *const *all = self->arrays;
    const factor_step step = {.factor = plan->factor_entries,
                              .pool = plan->pool_entries,
                              .threshold = self->problem.rule.threshold,
                              .replacement = self->problem.rule.replacement,
                              .n = plan->n,
                              .first = (int)stage->first,
                              .count = (int)stage->count,
                              .from = stage->from,
                              .to = stage->to,
                              .scaled = plan->scalar_entries};
    const int64_t count = stage->count;
    switch (stage->work) {
    case WORK_SUMS:
    case WORK_FINISH_SUMS:
        return brt_sum_launch(
            self, &self->narrow.kernels, stage,
            (brt_sum_arrays){ARRAY_FACTOR, ARRAY_FACTOR, ARRAY_FACTOR, ARRAY_FACTOR},
            (sum_step){.left = step.factor, .right = step.factor, .vectors = 1, .has_targets = 1});
    case WORK_FINISH_SCALARS:
        return BRT_LAUNCH(kernels->finish_scalars, brt_groups_for(count), THREADS, step,
                          all[ARRAY_FACTOR], all[TABLE_SCALAR_STARTS], all[ARRAY_SCALES],
                          all[TABLE_SIGNS], all[ARRAY_PIVOTS], all[ARRAY_OUTCOMES]);
    case WORK_ADD_EXTRAS:
        return BRT_LAUNCH(kernels->add_extras, count, COLUMN_THREADS, step, all[ARRAY_FACTOR],
                          all[ARRAY_POOL], all[TABLE_FRONTS], all[TABLE_MAPS],
                          all[TABLE_EXTRA_STARTS], all[TABLE_EXTRAS], all[TABLE_COLUMN_TASKS]);
    case WORK_UPDATE_TILES:
        return BRT_LAUNCH(kernels->update_tiles, count, TILE_THREADS, step, all[ARRAY_FACTOR],
                          all[ARRAY_POOL], all[TABLE_FRONTS], all[TABLE_MAPS],
                          all[TABLE_TILE_TASKS], all[ARRAY_PIVOTS]);
    case WORK_FACTOR_DIAGONAL:
        return BRT_LAUNCH(kernels->factor_diagonal, count, THREADS, step, all[ARRAY_FACTOR],
                          all[TABLE_FRONTS], all[TABLE_TILE_TASKS], all[ARRAY_SCALES],
                          all[TABLE_SIGNS], all[ARRAY_PIVOTS], all[ARRAY_OUTCOMES]);
    case WORK_SCALE_TILES:
        return BRT_LAUNCH(kernels->scale_tiles, count, TILE_THREADS, step, all[ARRAY_FACTOR],
                          all[TABLE_FRONTS], all[TABLE_TILE_TASKS], all[ARRAY_PIVOTS]);
    default:
        return BRT_LAUNCH(kernels->small[stage->work], count, small_threads[stage->work], step,
                          all[ARRAY_FACTOR], all[ARRAY_POOL], all[TABLE_FRONTS], all[TABLE_MAPS],
                          all[TABLE_FRONT_LIST], all[ARRAY_SCALES], all[TABLE_SIGNS],
                          all[ARRAY_PIVOTS], all[ARRAY_OUTCOMES]);
    }
}

static void append(brt_gpu_state *self, int phase, int lane, brt_launch launch) {
    launch = brt_for_members(self, launch);
    launch.phase = phase;
    launch.lane = lane;
    brt_sequence_append(&self->factoring, &launch);
}

/* The matrix goes into the cleared factor while its rows are measured. */
static void append_start(brt_gpu_state *self) {
    const brt_factor_kernels *kernels = &self->factor_kernels;
    const values_step step = values_numbers(self);
    void *const *all = self->arrays;
    append(self, 0, 0,
           BRT_LAUNCH(kernels->clear_factor,
                      brt_divide_up(brt_groups_for(step.factor), CLEARED_BY_EACH), THREADS, step,
                      all[ARRAY_FACTOR]));
    append(self, 0, 0,
           BRT_LAUNCH(kernels->place_values, brt_groups_for(step.entries), THREADS, step,
                      all[ARRAY_VALUES], all[TABLE_PLACES], all[ARRAY_FACTOR]));
    append(self, 0, 0,
           BRT_LAUNCH(kernels->regularise, step.shift != 0 ? brt_groups_for(step.n) : 0, THREADS,
                      step, all[TABLE_DIAGONALS], all[TABLE_PLACES], all[TABLE_COLUMN_OF],
                      all[TABLE_SIGNS], all[ARRAY_FACTOR]));
    const brt_stage *stages = self->plan.matrix_stages.items;
    for (int64_t i = 0; i < self->plan.matrix_stages.count; i++) {
        append(
            self, 0, 1,
            brt_sum_launch(self, &self->double_kernels, &stages[i],
                           (brt_sum_arrays){ARRAY_SCALES, ARRAY_SCALES, ARRAY_VALUES, ARRAY_SCALES},
                           (sum_step){.left = step.entries,
                                      .right = step.n,
                                      .vectors = 1,
                                      .mode = SUM_MAGNITUDES,
                                      .has_targets = 1}));
    }
}

berth_status brt_gpu_record_factoring(brt_gpu_state *self, berth_error *error) {
    append_start(self);
    const brt_stage *stages = self->plan.factor_stages.items;
    int phase = 0;
    for (int64_t i = 0; i < self->plan.factor_stages.count; i++) {
        phase = 1 + stages[i].phase;
        append(self, phase, stages[i].lane, stage_launch(self, &stages[i]));
    }
    const values_step step = values_numbers(self);
    void *const *all = self->arrays;
    append(self, phase + 1, 0,
           BRT_LAUNCH(self->factor_kernels.tally, self->summary_groups, THREADS, step,
                      all[ARRAY_PIVOTS], all[ARRAY_OUTCOMES], all[ARRAY_SCALES],
                      all[ARRAY_SUMMARY]));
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
                               .norm = total.norm};
}

/* What the caller passes for each member: all of a matrix's values, or its diagonal. */
typedef struct {
    const double *values;
    int64_t count;
    bool is_diagonal;
} intake;

static berth_status check_diagonal(const brt_pattern *pattern, const double *diagonal,
                                   berth_error *error) {
    for (int32_t j = 0; j < pattern->n; j++) {
        if (!isfinite(diagonal[j])) {
            return brt_fail(error, BERTH_NOT_FINITE, "the diagonal's entry in row %d is %g",
                            j + pattern->base, diagonal[j]);
        }
    }
    return BERTH_OK;
}

/* A bad value spoils the norm, and only then does the host look for it. */
static berth_status name_bad_value(const brt_gpu_state *self, const intake *in, int member,
                                   berth_error *error) {
    const int64_t bytes = in->count * (int64_t)sizeof(double);
    double *copy = BRT_NEW(double, in->count);
    berth_status status =
        copy ? brt_fetch(self->problem.gpu, in->values, member * bytes, copy, bytes, error)
             : brt_no_memory(error, "a copy of the values");
    if (!status) {
        status = in->is_diagonal ? check_diagonal(self->problem.pattern, copy, error)
                                 : brt_pattern_gather(self->problem.pattern, copy, NULL, error);
    }
    if (status && error && self->problem.batch > 1) {
        brt_describe(error, status, "member %d: %s", member, error->message);
    }
    brt_free(copy);
    return status;
}

static berth_status take_values(brt_gpu_state *self, const intake *in, berth_error *error) {
    brt_gpu *gpu = self->problem.gpu;
    void *const *all = self->arrays;
    const void *given = in->values;
    brt_gpu_api api;
    if (!brt_is_device_array(given, &api)) {
        given = all[ARRAY_POOL];
        berth_status status =
            brt_gpu_upload(gpu, all[ARRAY_POOL], 0, in->values,
                           in->count * self->problem.batch * (int64_t)sizeof(double), error);
        if (status) {
            return status;
        }
    }
    const values_step step = values_numbers(self);
    const brt_factor_kernels *kernels = &self->factor_kernels;
    const brt_launch launch = brt_for_members(
        self, in->is_diagonal
                  ? BRT_LAUNCH(kernels->take_diagonal, brt_groups_for(step.n), THREADS, step, given,
                               all[TABLE_DIAGONALS], all[ARRAY_VALUES])
                  : BRT_LAUNCH(kernels->take_values, brt_groups_for(step.entries), THREADS, step,
                               given, all[TABLE_SOURCES], all[TABLE_DUPLICATES], all[TABLE_MIRRORS],
                               all[ARRAY_VALUES]));
    return brt_gpu_launch(gpu, &launch, error);
}

static berth_status factor(brt_gpu_state *self, const intake *in, brt_factor_result *results,
                           berth_error *error) {
    brt_gpu *gpu = self->problem.gpu;
    berth_status status = brt_report(&self->problem.progress, "factor", 0, error);
    status = status ? status : take_values(self, in, error);
    status = status ? status : brt_sequence_run(gpu, &self->factoring, error);
    if (!status) {
        int64_t tallies = (int64_t)self->problem.batch * self->summary_groups;
        status = brt_gpu_download(gpu, self->arrays[ARRAY_SUMMARY], 0, self->summary,
                                  tallies * (int64_t)sizeof(tally), error);
    }
    for (int member = 0; member < self->problem.batch && !status; member++) {
        results[member] = join_member(self, member);
        status =
            isfinite(results[member].norm) ? BERTH_OK : name_bad_value(self, in, member, error);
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
