/* Solves, and the steps of a refined one. The life cycle decides how many to take. */
#include "sparse/factor/gpu/state.h"

#include "base/numbers.h"

typedef struct {
    const void *array;
    vector_layout layout;
} vectors;

static int awaited_row(const brt_gpu_plan *plan) {
    return plan->chained ? plan->n + plan->scalars : (int)plan->solve_rows;
}

static brt_launch for_batch(const brt_gpu_state *self, brt_launch launch) {
    launch.groups[1] = self->problem.batch;
    return launch;
}

brt_launch brt_sweep_launch(const brt_gpu_state *self, const brt_solve_kernels *kernels,
                            const brt_stage *stage) {
    const brt_gpu_plan *plan = &self->plan;
    void *const *all = self->arrays;
    const bool is_sums = stage->work == WORK_SUMS || stage->work == WORK_FINISH_SUMS;
    const bool is_forward = is_sums ? stage->from == TABLE_FORWARD : stage->work <= WORK_FORWARD;
    brt_panels factor = brt_find_panels(self, stage->piece);
    if (self->problem.is_lu && is_forward == self->transposed) {
        factor.held.origin -= factor.held.entries; /* the second member, Uᵀ */
    }
    if (is_sums) {
        return for_batch(
            self, brt_sum_launch(self, kernels, stage,
                                 (brt_sum_arrays){all[ARRAY_POOL], all[ARRAY_POOL], factor.array,
                                                  all[ARRAY_POOL]},
                                 (sum_step){.result = {is_forward ? 0 : -plan->n, plan->solve_rows},
                                            .left = factor.held,
                                            .right = plan->solve_rows,
                                            .vectors = 1,
                                            .mode = is_forward ? SUM_SUBTRACTS : SUM_NEGATES,
                                            .targets = is_forward ? PLACES_SHORT : PLACES_NONE,
                                            .terms = is_forward ? TERMS_PAIRED : TERMS_IN_ORDER}));
    }
    const int sweep = (int)stage->work - WORK_FORWARD_SMALL;
    void *const sweeps[SOLVE_TICKETS] = {kernels->forward_small, kernels->forward,
                                         kernels->backward, kernels->backward_small};
    const solve_step step = {.factor = factor.held,
                             .rows = plan->solve_rows,
                             .n = plan->n,
                             .y = 2 * plan->n - plan->scalars,
                             .slots = 3 * plan->n - plan->scalars,
                             .first = (int)stage->first,
                             .ticket = plan->chained ? (int)plan->solve_rows - SOLVE_TICKETS + sweep
                                                     : -1};
    return for_batch(self, BRT_LAUNCH(sweeps[sweep], stage->count, THREADS, step, factor.array,
                                      all[ARRAY_PIVOTS], all[ARRAY_POOL], all[TABLE_FRONTS],
                                      all[TABLE_FRONT_LIST], all[TABLE_MAPS],
                                      all[TABLE_EXTRA_STARTS], all[TABLE_EXTRAS],
                                      all[TABLE_SLOT_COLUMNS], all[TABLE_SOLVE_TASKS]));
}

berth_status brt_gpu_record_sweeps(brt_gpu_state *self, brt_gpu_sweeper *sweeper,
                                   berth_error *error) {
    const brt_stage *stages = self->plan.solve_stages.items;
    berth_status status = BERTH_OK;
    for (int transposed = 0; transposed <= self->problem.is_lu && !status; transposed++) {
        self->transposed = transposed;
        for (int64_t i = 0; i < self->plan.solve_stages.count; i++) {
            brt_launch launch = brt_sweep_launch(self, &sweeper->kernels, &stages[i]);
            brt_sequence_append(&sweeper->sweeps[transposed], &launch);
        }
        status = brt_sequence_record(self->problem.gpu, &sweeper->sweeps[transposed], error);
    }
    return status;
}

static vector_step vector_numbers(const brt_gpu_state *self, vectors from, vectors to) {
    return (vector_step){.from = from.layout,
                         .to = to.layout,
                         .rows = self->plan.solve_rows,
                         .n = self->plan.n,
                         .count = self->count,
                         .awaited = awaited_row(&self->plan)};
}

static berth_status run(const brt_gpu_state *self, brt_launch launch, int64_t vector_count,
                        berth_error *error) {
    launch = for_batch(self, launch);
    launch.groups[2] = vector_count;
    return brt_gpu_launch(self->problem.gpu, &launch, error);
}

static berth_status sweep(brt_gpu_state *self, vectors b, vectors x, berth_error *error) {
    const brt_gpu_sweeper *sweeper = self->count > 1 ? &self->wide : &self->narrow;
    const vector_step step = vector_numbers(self, b, x);
    const int64_t groups = brt_groups_for(step.n);
    void *const *all = self->arrays;
    berth_status status = run(self,
                              BRT_LAUNCH(sweeper->kernels.load_rows, groups, THREADS, step, b.array,
                                         all[TABLE_COLUMN_OF], all[ARRAY_POOL]),
                              1, error);
    if (!status) {
        status = brt_is_cut(self) ? brt_stream_sweeps(self, &sweeper->kernels, error)
                                  : brt_sequence_run(self->problem.gpu,
                                                     &sweeper->sweeps[self->transposed], error);
    }
    return status ? status
                  : run(self,
                        BRT_LAUNCH(sweeper->kernels.store_rows, groups, THREADS, step,
                                   all[ARRAY_POOL], all[TABLE_COLUMN_OF], x.array),
                        1, error);
}

static vectors held(const brt_gpu_state *self, int array) {
    return (vectors){self->arrays[array], {0, self->count}};
}

static vectors callers(const double *array, const brt_columns *columns) {
    return (vectors){array, {columns->first, columns->stride}};
}

static bool is_on_device(const double *array) {
    brt_gpu_api api;
    return brt_is_device_array(array, &api);
}

enum { MOVE_ALL, MOVE_CHOSEN, ADD_CHOSEN };

static berth_status move(const brt_gpu_state *self, vectors from, vectors to, int how,
                         berth_error *error) {
    vector_step step = vector_numbers(self, from, to);
    step.chosen = how != MOVE_ALL;
    step.adds = how == ADD_CHOSEN;
    return run(self,
               BRT_LAUNCH(self->double_kernels.move_vectors, brt_groups_for(step.n), THREADS, step,
                          from.array, to.array, self->arrays[ARRAY_CHOSEN]),
               self->count, error);
}

/* Uploads b, or if there is none downloads x. */
static berth_status cross(const brt_gpu_state *self, const double *b, double *x,
                          const brt_columns *columns, berth_error *error) {
    const int64_t n = self->plan.n;
    const int pieces = columns->stride == columns->count ? 1 : self->problem.batch;
    const int64_t bytes = self->problem.batch / pieces * n * columns->count * self->number_bytes;
    berth_status status = BERTH_OK;
    for (int piece = 0; piece < pieces && !status; piece++) {
        const int64_t start = (piece * columns->stride + columns->first) * n;
        status = b ? brt_gpu_upload(self->problem.gpu, self->arrays[ARRAY_B], piece * bytes,
                                    b + start, bytes, error)
                   : brt_gpu_download(self->problem.gpu, self->arrays[ARRAY_X], piece * bytes,
                                      x + start, bytes, error);
    }
    return status;
}

berth_status brt_gpu_solve(void *state, const double *b, double *x, const brt_columns *columns,
                           berth_error *error) {
    brt_gpu_state *self = state;
    self->count = columns->count;
    self->transposed = self->problem.is_lu && columns->transposed;
    const bool uploads = !is_on_device(b);
    const bool downloads = x == b ? uploads : !is_on_device(x);
    berth_status status = uploads ? cross(self, b, NULL, columns, error) : BERTH_OK;
    if (!status) {
        status = sweep(self, uploads ? held(self, ARRAY_B) : callers(b, columns),
                       downloads ? held(self, ARRAY_X) : callers(x, columns), error);
    }
    return !status && downloads ? cross(self, NULL, x, columns, error) : status;
}

static berth_status find_residual(const brt_gpu_state *self, berth_error *error) {
    const brt_stage *stages = self->plan.matrix_stages.items;
    void *const *all = self->arrays;
    const int64_t entries = (int64_t)self->count * self->plan.n;
    const sum_step step = {.result = {0, entries},
                           .left = {0, self->problem.pattern->entries},
                           .right = entries,
                           .vector = self->plan.n,
                           .vectors = self->count};
    berth_status status = BERTH_OK;
    for (int64_t i = 0; i < self->plan.matrix_stages.count && !status; i++) {
        brt_launch launch = brt_sum_launch(
            self, &self->double_kernels, &stages[i],
            (brt_sum_arrays){all[ARRAY_RESIDUAL], all[ARRAY_B], all[ARRAY_VALUES], all[ARRAY_X]},
            step);
        status = run(self, launch, self->count, error);
    }
    return status;
}

/* With no `chosen`, it fills every vector's norms. */
static berth_status measure(const brt_gpu_state *self, const bool *chosen, brt_norms *norms,
                            berth_error *error) {
    const vector_step step = vector_numbers(self, held(self, ARRAY_X), held(self, ARRAY_X));
    const int64_t count = (int64_t)self->problem.batch * self->count;
    const int groups = self->summary_groups;
    void *const *all = self->arrays;
    berth_status status = find_residual(self, error);
    if (!status) {
        status =
            run(self,
                BRT_LAUNCH(self->double_kernels.find_norms, groups, THREADS, step,
                           all[ARRAY_RESIDUAL], all[ARRAY_X], all[ARRAY_B], all[ARRAY_SUMMARY]),
                self->count, error);
    }
    if (!status) {
        status = brt_gpu_download(self->problem.gpu, all[ARRAY_SUMMARY], 0, self->summary,
                                  count * groups * (int64_t)sizeof *norms, error);
    }
    const brt_norms *shares = self->summary;
    for (int64_t v = 0; v < count && !status; v++) {
        brt_norms total = {0};
        for (int64_t i = v * groups; i < (v + 1) * groups; i++) {
            total = (brt_norms){larger_or_nan(total.residual, shares[i].residual),
                                larger_or_nan(total.x, shares[i].x),
                                larger_or_nan(total.b, shares[i].b)};
        }
        if (!chosen || chosen[v]) {
            norms[v] = total;
        }
    }
    return status;
}

berth_status brt_gpu_begin(void *state, const double *b, const brt_columns *columns,
                           brt_norms *norms, berth_error *error) {
    brt_gpu_state *self = state;
    self->count = columns->count;
    berth_status status =
        is_on_device(b) ? move(self, callers(b, columns), held(self, ARRAY_B), MOVE_ALL, error)
                        : cross(self, b, NULL, columns, error);
    status = status ? status : sweep(self, held(self, ARRAY_B), held(self, ARRAY_X), error);
    return status ? status : measure(self, NULL, norms, error);
}

static berth_status choose(const brt_gpu_state *self, const bool *chosen, berth_error *error) {
    return brt_gpu_upload(self->problem.gpu, self->arrays[ARRAY_CHOSEN], 0, chosen,
                          (int64_t)self->problem.batch * self->count, error);
}

berth_status brt_gpu_correct(void *state, const bool *chosen, brt_norms *norms,
                             berth_error *error) {
    brt_gpu_state *self = state;
    const vectors x = held(self, ARRAY_X);
    const vectors residual = held(self, ARRAY_RESIDUAL);
    berth_status status = choose(self, chosen, error);
    status = status ? status : sweep(self, residual, residual, error);
    status = status ? status : move(self, x, held(self, ARRAY_EARLIER_X), MOVE_CHOSEN, error);
    status = status ? status : move(self, residual, x, ADD_CHOSEN, error);
    return status ? status : measure(self, chosen, norms, error);
}

berth_status brt_gpu_undo(void *state, const bool *chosen, berth_error *error) {
    const brt_gpu_state *self = state;
    berth_status status = choose(self, chosen, error);
    return status
               ? status
               : move(self, held(self, ARRAY_EARLIER_X), held(self, ARRAY_X), MOVE_CHOSEN, error);
}

berth_status brt_gpu_end(void *state, double *x, const brt_columns *columns, berth_error *error) {
    const brt_gpu_state *self = state;
    return is_on_device(x) ? move(self, held(self, ARRAY_X), callers(x, columns), MOVE_ALL, error)
                           : cross(self, NULL, x, columns, error);
}
