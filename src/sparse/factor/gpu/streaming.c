/* Running a factor that is in partitions: those on the host pass through two arrays on the device.
 */
#include "sparse/factor/gpu/state.h"

#include "base/numbers.h"

static window panels_of(const brt_gpu_state *self, int partition) {
    return ((brt_partition *)self->plan.partitions.items)[partition].panels;
}

static bool is_on_host(const brt_gpu_state *self, int partition) {
    return partition > 0 && partition <= self->host_partitions;
}

static int64_t bytes_of(const brt_gpu_state *self, int64_t entries) {
    return entries * self->batch_count * self->scalar_bytes;
}

/* The host holds the handed contribution blocks, and then its partitions. */
static char *home_of(const brt_gpu_state *self, int partition) {
    return self->host +
           bytes_of(self, self->plan.handed_entries + panels_of(self, partition).origin -
                              panels_of(self, 1).origin);
}

brt_panels brt_find_panels(const brt_gpu_state *self, int partition) {
    void *array = self->arrays[ARRAY_FACTOR];
    if (partition > self->host_partitions) {
        array = self->resident[partition - self->host_partitions - 1];
    } else if (partition) {
        array = self->arrays[partition == self->passing_partition ? ARRAY_PASSING : ARRAY_SOURCE];
    }
    return (brt_panels){array, panels_of(self, partition)};
}

static berth_status fetch(brt_gpu_state *self, int partition, int array, berth_error *error) {
    *(array == ARRAY_PASSING ? &self->passing_partition : &self->source_partition) = partition;
    return brt_gpu_queue_upload(self->spec.gpu, self->arrays[array], 0, home_of(self, partition),
                                bytes_of(self, panels_of(self, partition).entries), error);
}

static berth_status hand_contributions(const brt_gpu_state *self, const brt_stage *stage,
                                       berth_error *error) {
    const window handed = stage->handed;
    const int64_t scalar_bytes = self->scalar_bytes;
    const int64_t workspace =
        stage->workspace.entries ? stage->workspace.entries : self->plan.workspace_entries;
    berth_status status = BERTH_OK;
    for (int batch_index = 0; batch_index < self->batch_count && handed.entries && !status;
         batch_index++) {
        char *host =
            self->host + (batch_index * self->plan.handed_entries + handed.origin) * scalar_bytes;
        status = stage->work == WORK_TAKE_CONTRIBUTIONS
                     ? brt_gpu_queue_upload(self->spec.gpu, self->arrays[ARRAY_SOURCE],
                                            batch_index * handed.entries * scalar_bytes, host,
                                            handed.entries * scalar_bytes, error)
                     : brt_gpu_queue_download(self->spec.gpu, self->arrays[ARRAY_WORKSPACE],
                                              batch_index * workspace * scalar_bytes, host,
                                              handed.entries * scalar_bytes, error);
    }
    return status;
}

static berth_status keep_panels(const brt_gpu_state *self, int partition, berth_error *error) {
    if (!is_on_host(self, partition)) {
        return BERTH_OK;
    }
    return brt_gpu_queue_download(self->spec.gpu, self->arrays[ARRAY_PASSING], 0,
                                  home_of(self, partition),
                                  bytes_of(self, panels_of(self, partition).entries), error);
}

/* Waiting keeps the progress true, and the queue short enough to cancel. */
static berth_status start_partition(brt_gpu_state *self, int partition, berth_error *error) {
    const double done = (double)partition / (double)self->plan.partitions.count;
    self->passing_partition = partition;
    self->source_partition = 0;
    berth_status status = brt_gpu_wait(self->spec.gpu, error);
    return status ? status : brt_report(&self->spec.progress, "factor", done, error);
}

static berth_status factor_stage(brt_gpu_state *self, const brt_stage *stage, berth_error *error) {
    const int source = stage->partition - stage->earlier;
    berth_status status = BERTH_OK;
    if (stage->work == WORK_KEEP_PANELS) {
        return keep_panels(self, stage->partition, error);
    }
    if (stage->work == WORK_TAKE_CONTRIBUTIONS || stage->work == WORK_KEEP_CONTRIBUTIONS) {
        self->source_partition =
            stage->work == WORK_TAKE_CONTRIBUTIONS ? 0 : self->source_partition;
        return hand_contributions(self, stage, error);
    }
    if (stage->work == WORK_CLEAR) {
        status = start_partition(self, stage->partition, error);
    } else if (stage->earlier && is_on_host(self, source) && source != self->source_partition) {
        status = fetch(self, source, ARRAY_SOURCE, error);
    }
    const brt_launch launch = brt_factor_launch(self, stage);
    return status ? status : brt_gpu_launch(self->spec.gpu, &launch, error);
}

berth_status brt_stream_factoring(brt_gpu_state *self, berth_error *error) {
    const brt_stage *stages = self->plan.factor_stages.items;
    berth_status status = BERTH_OK;
    for (int64_t i = 0; i < self->plan.factor_stages.count && !status; i++) {
        status = factor_stage(self, &stages[i], error);
    }
    return status;
}

berth_status brt_stream_solves(brt_gpu_state *self, const brt_solve_kernels *kernels,
                               brt_range range, berth_error *error) {
    const brt_stage *stages = self->plan.solve_stages.items;
    berth_status status = BERTH_OK;
    for (int i = range.first; i < range.end && !status; i++) {
        if (is_on_host(self, stages[i].partition) &&
            stages[i].partition != self->passing_partition) {
            status = fetch(self, stages[i].partition, ARRAY_PASSING, error);
        }
        const brt_launch launch = brt_solve_launch(self, kernels, &stages[i]);
        status = status ? status : brt_gpu_launch(self->spec.gpu, &launch, error);
    }
    return status;
}
