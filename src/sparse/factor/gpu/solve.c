/* A solve: the vectors into its rows, one recorded sequence, and the rows back out. */
#include "sparse/factor/gpu/state.h"

static int awaited_row(const brt_gpu_plan *plan) {
    return plan->chained ? plan->n + plan->simplicial : (int)plan->solve_rows;
}

static brt_launch for_batch(const brt_gpu_state *self, brt_launch launch) {
    launch.groups[1] = self->spec.batch;
    return launch;
}

static bool is_of_sums(const brt_stage *stage) {
    return stage->work == WORK_SUMS || stage->work == WORK_FINISH_SUMS;
}

static bool goes_forward(const brt_stage *stage) {
    return is_of_sums(stage) ? stage->from == TABLE_FORWARD : stage->work <= WORK_FORWARD;
}

brt_launch brt_solve_launch(const brt_gpu_state *self, const brt_solve_kernels *kernels,
                            const brt_stage *stage) {
    const brt_gpu_plan *plan = &self->plan;
    void *const *all = self->arrays;
    void *rows = brt_solve_array(self, kernels, ARRAY_WORKSPACE);
    const bool is_forward = goes_forward(stage);
    brt_panels factor = brt_find_panels(self, stage->partition);
    if (self->spec.is_lu && is_forward == self->transposed) {
        factor.held.origin -= factor.held.entries; /* Uᵀ follows L */
    }
    factor.held.entries *= brt_sides_of(&self->spec);
    if (is_of_sums(stage)) {
        return for_batch(
            self,
            brt_sum_launch(self, kernels, stage, (brt_sum_arrays){rows, rows, factor.array, rows},
                           (sum_step){.result = {is_forward ? 0 : -plan->n, plan->solve_rows},
                                      .left = factor.held,
                                      .right = plan->solve_rows,
                                      .mode = is_forward ? SUM_SUBTRACTS : SUM_NEGATES,
                                      .targets = is_forward ? INDEX_32 : INDEX_NONE,
                                      .terms = is_forward ? TERMS_PAIRED : TERMS_IN_ORDER,
                                      .conjugates = self->spec.is_hermitian && !is_forward
                                                        ? CONJUGATES_LEFT
                                                        : CONJUGATES_NONE}));
    }
    const int kind = (int)stage->work - WORK_FORWARD_SMALL;
    void *const in_order[SOLVE_TICKETS] = {kernels->forward_small, kernels->forward,
                                           kernels->backward, kernels->backward_small};
    const solve_step step = {.factor = factor.held,
                             .rows = plan->solve_rows,
                             .pivots = (int64_t)brt_sides_of(&self->spec) * plan->n,
                             .n = plan->n,
                             .y = 2 * plan->n - plan->simplicial,
                             .slots = 3 * plan->n - plan->simplicial,
                             .first = (int)stage->first,
                             .ticket =
                                 plan->chained ? (int)plan->solve_rows - SOLVE_TICKETS + kind : -1,
                             .is_hermitian = self->spec.is_hermitian};
    return for_batch(self, BRT_LAUNCH(in_order[kind], stage->count, THREADS, step, factor.array,
                                      all[ARRAY_PIVOTS], rows, all[TABLE_FRONTS],
                                      all[TABLE_FRONT_LIST], all[TABLE_EXTEND_INDICES],
                                      all[TABLE_SCATTER_ROWPTR], all[TABLE_SCATTERS],
                                      all[TABLE_SLOT_COLUMNS], all[TABLE_SOLVE_TASKS]));
}

static brt_range stages_of(const brt_gpu_state *self, bool is_half, brt_op op) {
    const brt_stage *stages = self->plan.solve_stages.items;
    const int count = (int)self->plan.solve_stages.count;
    int middle = 0;
    while (is_half && middle < count && goes_forward(&stages[middle])) {
        middle++;
    }
    return is_half && op == BRT_PLAIN ? (brt_range){0, middle} : (brt_range){middle, count};
}

static berth_status record(const brt_gpu_state *self, const brt_solve_kernels *kernels,
                           brt_range range, brt_sequence *sequence, berth_error *error) {
    const brt_stage *stages = self->plan.solve_stages.items;
    for (int i = range.first; i < range.end; i++) {
        const brt_launch launch = brt_solve_launch(self, kernels, &stages[i]);
        brt_sequence_append(sequence, &launch);
    }
    const berth_status status = brt_sequence_record(self->spec.gpu, sequence, error);
    if (status) {
        brt_sequence_free(self->spec.gpu, sequence);
    }
    return status;
}

berth_status brt_gpu_record_solves(brt_gpu_state *self, brt_gpu_solves *solves,
                                   berth_error *error) {
    berth_status status = BERTH_OK;
    for (int transposed = 0; transposed <= self->spec.is_lu && !status; transposed++) {
        self->transposed = transposed;
        status = record(self, &solves->kernels, stages_of(self, false, BRT_PLAIN),
                        &solves->sequences[transposed], error);
    }
    return status;
}

static vector_step vector_numbers(const brt_gpu_state *self, brt_dense block, bool is_half) {
    return (vector_step){.offset = block.at.offset,
                         .ld = block.at.ld,
                         .batch_stride = block.at.batch_stride,
                         .rows = self->plan.solve_rows,
                         .n = self->plan.n,
                         .count = block.cols,
                         .awaited = awaited_row(&self->plan),
                         .is_half = is_half,
                         .simplicial = self->plan.simplicial};
}

static berth_status run(const brt_gpu_state *self, brt_launch launch, berth_error *error) {
    launch = for_batch(self, launch);
    return brt_gpu_launch(self->spec.gpu, &launch, error);
}

static berth_status run_stages(brt_gpu_state *self, brt_gpu_solves *solves, bool is_half, brt_op op,
                               berth_error *error) {
    self->transposed = self->spec.is_lu && op == BRT_TRANSPOSE;
    if (brt_is_cut(self)) {
        return brt_stream_solves(self, &solves->kernels, stages_of(self, is_half, op), error);
    }
    brt_sequence *sequence = is_half ? &solves->halves[op] : &solves->sequences[self->transposed];
    const berth_status status =
        is_half && !sequence->launches.count
            ? record(self, &solves->kernels, stages_of(self, true, op), sequence, error)
            : BERTH_OK;
    return status ? status : brt_sequence_run(self->spec.gpu, sequence, error);
}

static berth_status solve_block(brt_gpu_state *self, bool is_half, brt_op op, brt_dense b,
                                brt_dense x, berth_error *error) {
    brt_gpu_solves *solves = b.cols > 1 ? &self->wide : &self->narrow;
    const vector_step steps[] = {vector_numbers(self, b, is_half && op != BRT_PLAIN),
                                 vector_numbers(self, x, is_half && op == BRT_PLAIN)};
    const int64_t groups = brt_groups_for(self->plan.n);
    void *const *all = self->arrays;
    void *rows = brt_solve_array(self, &solves->kernels, ARRAY_WORKSPACE);
    berth_status status = run(self,
                              BRT_LAUNCH(solves->kernels.load_rows, groups, THREADS, steps[0],
                                         b.base, all[TABLE_COLUMN_OF], all[ARRAY_PIVOTS], rows),
                              error);
    status = status ? status : run_stages(self, solves, is_half, op, error);
    return status ? status
                  : run(self,
                        BRT_LAUNCH(solves->kernels.store_rows, groups, THREADS, steps[1], rows,
                                   all[TABLE_COLUMN_OF], all[ARRAY_PIVOTS], x.base),
                        error);
}

static berth_status solve(brt_gpu_state *self, bool is_half, brt_op op, brt_dense b, brt_dense x,
                          berth_error *error) {
    const int columns = b.cols;
    b.cols = x.cols = brt_takes_wide_kernels(columns) ? columns : 1;
    berth_status status = BERTH_OK;
    for (int done = 0; done < columns && !status; done += b.cols) {
        status = solve_block(self, is_half, op, b, x, error);
        b.at.offset += b.at.ld;
        x.at.offset += x.at.ld;
    }
    return status;
}

berth_status brt_gpu_solve(void *state, brt_op op, brt_dense b, brt_dense x, berth_error *error) {
    return solve(state, false, op, b, x, error);
}

berth_status brt_gpu_solve_half(void *state, brt_op op, brt_dense b, brt_dense x,
                                berth_error *error) {
    return solve(state, true, op, b, x, error);
}
