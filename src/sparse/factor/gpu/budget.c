/* The size of every array, and a plan that keeps them within the device's limits. */
#include "sparse/factor/gpu/state.h"

#include "base/numbers.h"

enum {
    PASSING_SHARES =
        2 + WORKSPACE_PARTITIONS, /* the partitions' worth of memory that streaming takes */
    FEWEST_PARTITIONS = 16,       /* larger ones only take room from those that could stay */
    ARRAY_SLACK = 256             /* covers an array's alignment */
};

static int64_t entry_bytes(const brt_gpu_state *self) {
    return self->batch_count * self->scalar_bytes;
}

int64_t brt_partition_bytes(const brt_gpu_state *self, int64_t partition) {
    return ((brt_partition *)self->plan.partitions.items)[partition].panels.entries *
           entry_bytes(self);
}

/* Where arrays are addresses in one allocation, the contribution blocks run on over a whole
 * factor's unscaled simplicial columns, which are idle by then. */
static int64_t borrowed_bytes(const brt_gpu_state *self) {
    return brt_gpu_groups_are_contiguous(self->spec.gpu) && !brt_is_cut(self)
               ? self->plan.simplicial_entries * self->scalar_bytes
               : 0;
}

void brt_size_solves(const brt_gpu_state *self, int columns, int64_t bytes[2]) {
    const int64_t width =
        brt_takes_wide_kernels(columns) ? brt_wide_width(self->spec.gpu, self->spec.is_complex) : 1;
    bytes[0] = self->plan.solve_rows * width * self->scalar_bytes * self->spec.batch;
    bytes[1] = self->plan.partials * width * self->scalar_bytes * self->batch_count;
}

/* Returns the bytes of those that no choice of partitions would shrink. */
static int64_t size_arrays(brt_gpu_state *self) {
    const brt_gpu_plan *plan = &self->plan;
    const int64_t n = plan->n;
    int64_t solves[2];
    brt_size_solves(self, self->spec.columns, solves);
    const int64_t number = self->number_bytes;
    int64_t *bytes = self->bytes;
    for (int table = 0; table < TABLE_COUNT; table++) {
        bytes[table] = plan->tables[table].count * (int64_t)plan->tables[table].item_bytes;
    }
    bytes[ARRAY_FACTOR] = brt_partition_bytes(self, 0);
    bytes[ARRAY_PASSING] =
        plan->partition_entries ? (plan->partition_entries + TILE) * entry_bytes(self) : 0;
    bytes[ARRAY_SOURCE] = bytes[ARRAY_PASSING];
    bytes[ARRAY_SCALES] = n * number * self->batch_count;
    bytes[ARRAY_PIVOTS] = n * entry_bytes(self);
    bytes[ARRAY_OUTCOMES] = n * self->batch_count;
    bytes[ARRAY_RECORDS] =
        brt_plan_pivots(plan) ? n * self->batch_count * (int64_t)sizeof(pivot_record) : 0;
    bytes[ARRAY_COMPLEMENT] = (int64_t)plan->kept * plan->kept * self->spec.batch * number *
                              (self->spec.is_complex ? 2 : 1);
    bytes[ARRAY_PARTIALS] = solves[1];
    bytes[ARRAY_SUMMARY] = (int64_t)sizeof(pivot_stats) * self->summary_groups * self->spec.batch;
    bytes[ARRAY_WORKSPACE] =
        brt_max(plan->workspace_entries * entry_bytes(self) - borrowed_bytes(self), solves[0]);
    self->device_bytes = brt_gpu_group_bytes(self->spec.gpu, bytes, ARRAY_COUNT);
    return self->device_bytes - bytes[ARRAY_FACTOR] - bytes[ARRAY_WORKSPACE] +
           2 * entry_bytes(self) * plan->simplicial_entries;
}

/* The last partitions stay, because the factorisation reads the top of the tree more than once. */
static void keep_partitions(brt_gpu_state *self, int64_t limit) {
    const int64_t page = brt_gpu_group_bytes(self->spec.gpu, &(int64_t){1}, 1);
    int64_t kept = 0;
    for (self->host_partitions = (int)self->plan.partitions.count - 1; self->host_partitions > 0;
         self->host_partitions--) {
        const int64_t more =
            brt_round_up(brt_partition_bytes(self, self->host_partitions), ARRAY_SLACK);
        if (brt_round_up(kept + more, page) > limit - self->device_bytes) {
            break;
        }
        kept += more;
    }
    self->device_bytes += brt_round_up(kept, page);
    for (int partition = 1; partition <= self->host_partitions; partition++) {
        self->streamed_bytes += brt_partition_bytes(self, partition);
    }
    self->host_bytes = self->streamed_bytes + self->plan.handed_entries * entry_bytes(self);
}

static berth_status build(brt_gpu_state *self, const brt_symbolic *elimination,
                          int64_t partition_entries, berth_error *error) {
    brt_gpu_plan_free(&self->plan);
    self->plan = (brt_gpu_plan){
        .spec = &self->spec,
        .chained = brt_gpu_traits_of(self->spec.gpu)->can_wait_across_groups && !partition_entries,
        .partition_entries = partition_entries};
    return brt_gpu_plan_build(elimination, &self->plan, error);
}

berth_status brt_plan_within_limits(brt_gpu_state *self, const brt_symbolic *elimination,
                                    berth_error *error) {
    const brt_gpu_traits *traits = brt_gpu_traits_of(self->spec.gpu);
    const int64_t others = self->spec.other_bytes;
    const int64_t limit = self->spec.memory_limit ? self->spec.memory_limit - others : INT64_MAX;
    /* Only the whole plan tells what the tables take, and so what is left for the partitions. */
    berth_status status = build(self, elimination, 0, error);
    if (status) {
        return status;
    }
    const int64_t spare = limit - size_arrays(self);
    const int64_t whole = self->device_bytes;
    const int64_t factor = self->bytes[ARRAY_FACTOR];
    if (whole <= limit &&
        brt_max(factor, self->bytes[ARRAY_WORKSPACE]) <= traits->largest_array_bytes) {
        return BERTH_OK;
    }
    int64_t partition = brt_max(factor / FEWEST_PARTITIONS, (spare - factor) / PASSING_SHARES);
    partition = brt_min(brt_min(partition, factor), spare / PASSING_SHARES);
    partition = brt_min(partition, traits->largest_array_bytes / WORKSPACE_PARTITIONS);
    do {
        status = build(self, elimination, brt_max(partition / entry_bytes(self), 1), error);
        if (status) {
            return status;
        }
        size_arrays(self);
        partition -= (self->device_bytes - limit) / 2 + partition / FEWEST_PARTITIONS;
    } while (self->device_bytes > limit &&
             self->plan.partition_entries > self->plan.least_partition);
    if (self->device_bytes > limit) {
        return brt_fail(error, BERTH_OUT_OF_MEMORY,
                        "%s (%s) may use %.1f MiB, and even with the factor kept on the host the "
                        "plan needs %.1f MiB",
                        traits->spelling, traits->name, (double)(limit + others) / BRT_MIB,
                        (double)(brt_min(whole, self->device_bytes) + others) / BRT_MIB);
    }
    keep_partitions(self, limit);
    return BERTH_OK;
}
