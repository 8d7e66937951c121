/* A solve: the vectors into its rows, one recorded sequence, and the rows back out. */
#include "sparse/factor/gpu/state.h"

static int awaited_row(const brt_gpu_plan *plan) {
    return plan->chained ? plan->n + plan->simplicial : (int)plan->solve_rows;
}

static brt_launch for_batch(const brt_gpu_state *self, brt_launch launch) {
    launch.groups[1] = self->spec.batch;
    return launch;
}

brt_launch brt_solve_launch(const brt_gpu_state *self, const brt_solve_kernels *kernels,
                            const brt_stage *stage) {
    const brt_gpu_plan *plan = &self->plan;
    void *const *all = self->arrays;
    void *rows = brt_solve_array(self, kernels, ARRAY_WORKSPACE);
    const bool is_sums = stage->work == WORK_SUMS || stage->work == WORK_FINISH_SUMS;
    const bool is_forward = is_sums ? stage->from == TABLE_FORWARD : stage->work <= WORK_FORWARD;
    brt_panels factor = brt_find_panels(self, stage->partition);
    if (self->spec.is_lu && is_forward == self->transposed) {
        factor.held.origin -= factor.held.entries; /* Uᵀ follows L */
    }
    if (is_sums) {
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

berth_status brt_gpu_record_solves(brt_gpu_state *self, brt_gpu_solves *solves,
                                   berth_error *error) {
    const brt_stage *stages = self->plan.solve_stages.items;
    berth_status status = BERTH_OK;
    for (int transposed = 0; transposed <= self->spec.is_lu && !status; transposed++) {
        self->transposed = transposed;
        for (int64_t i = 0; i < self->plan.solve_stages.count; i++) {
            brt_launch launch = brt_solve_launch(self, &solves->kernels, &stages[i]);
            brt_sequence_append(&solves->sequences[transposed], &launch);
        }
        status = brt_sequence_record(self->spec.gpu, &solves->sequences[transposed], error);
    }
    return status;
}

static vector_step vector_numbers(const brt_gpu_state *self, brt_dense block) {
    return (vector_step){.offset = block.at.offset,
                         .batch_stride = block.at.batch_stride,
                         .rows = self->plan.solve_rows,
                         .n = self->plan.n,
                         .count = block.cols,
                         .awaited = awaited_row(&self->plan)};
}

static berth_status run(const brt_gpu_state *self, brt_launch launch, berth_error *error) {
    launch = for_batch(self, launch);
    return brt_gpu_launch(self->spec.gpu, &launch, error);
}

static berth_status solve_block(brt_gpu_state *self, brt_op op, brt_dense b, brt_dense x,
                                berth_error *error) {
    const brt_gpu_solves *solves = b.cols > 1 ? &self->wide : &self->narrow;
    const vector_step steps[] = {vector_numbers(self, b), vector_numbers(self, x)};
    const int64_t groups = brt_groups_for(self->plan.n);
    void *const *all = self->arrays;
    void *rows = brt_solve_array(self, &solves->kernels, ARRAY_WORKSPACE);
    self->transposed = self->spec.is_lu && op == BRT_TRANSPOSE;
    berth_status status = run(self,
                              BRT_LAUNCH(solves->kernels.load_rows, groups, THREADS, steps[0],
                                         b.base, all[TABLE_COLUMN_OF], rows),
                              error);
    if (!status) {
        status = brt_is_cut(self) ? brt_stream_solves(self, &solves->kernels, error)
                                  : brt_sequence_run(self->spec.gpu,
                                                     &solves->sequences[self->transposed], error);
    }
    return status ? status
                  : run(self,
                        BRT_LAUNCH(solves->kernels.store_rows, groups, THREADS, steps[1], rows,
                                   all[TABLE_COLUMN_OF], x.base),
                        error);
}

berth_status brt_gpu_solve(void *state, brt_op op, brt_dense b, brt_dense x, berth_error *error) {
    brt_gpu_state *self = state;
    const int columns = b.cols;
    b.cols = x.cols = brt_takes_wide_kernels(columns) ? columns : 1;
    berth_status status = BERTH_OK;
    for (int done = 0; done < columns && !status; done += b.cols) {
        status = solve_block(self, op, b, x, error);
        b.at.offset += self->plan.n;
        x.at.offset += self->plan.n;
    }
    return status;
}
