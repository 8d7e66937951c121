/* What the CPU needs beside the split: the lines of a solve that are not empty, and dense rows. */
#include "sparse/factor/split/state.h"

/* A first guess, which the throttles replace by what they measure. */
#define MS_PER_TERM 1e-6

void brt_plan_rows(brt_split_factor *self) {
    const brt_split *split = self->split;
    const int32_t *rowptr = split->sums.rowptr;
    const int threads = (int)brt_min(self->spec.threads, self->spec.batch);
    int32_t count = 0;
    for (int32_t line = 0; line < split->sums.n; line++) {
        count += rowptr[line] < rowptr[line + 1];
    }
    self->factor_throttle = brt_throttle_of(threads, MS_PER_TERM);
    self->solve_throttle = brt_throttle_of(self->spec.threads, MS_PER_TERM);
    BRT_DECLARE(&self->memory, BRT_SPACE, self->rows,
                brt_doubles(self->queue, (int64_t)threads * split->n));
    BRT_DECLARE(&self->memory, BRT_TABLE, self->sums, count + INT64_C(1));
    BRT_DECLARE(&self->memory, BRT_TABLE, self->segment_starts, split->stage_count + INT64_C(2));
    if (!self->sums || !self->segment_starts) {
        return;
    }
    self->segment_starts[0] = count = 0;
    for (int32_t segment = 0, k = 0; segment <= split->stage_count; segment++) {
        for (; k < split->stages[segment].first_sum; k++) {
            const int32_t line = split->sequence[k];
            self->sums[count] =
                (brt_sum){line < split->n ? line : line - split->n, rowptr[line], rowptr[line + 1]};
            count += rowptr[line] < rowptr[line + 1];
        }
        self->segment_starts[segment + 1] = count;
    }
}
