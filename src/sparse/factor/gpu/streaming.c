/* Running a factor that is in pieces: those on the host pass through two arrays on the device. */
#include "sparse/factor/gpu/state.h"

#include "base/numbers.h"

static window panels_of(const brt_gpu_state *self, int piece) {
    return ((brt_piece *)self->plan.pieces.items)[piece].panels;
}

static bool is_on_host(const brt_gpu_state *self, int piece) {
    return piece > 0 && piece <= self->host_pieces;
}

static int64_t bytes_of(const brt_gpu_state *self, int64_t entries) {
    return entries * self->members * self->real_bytes;
}

/* The host holds the handed update matrices, and then its pieces. */
static char *home_of(const brt_gpu_state *self, int piece) {
    return self->host + bytes_of(self, self->plan.handed_entries + panels_of(self, piece).origin -
                                           panels_of(self, 1).origin);
}

brt_panels brt_find_panels(const brt_gpu_state *self, int piece) {
    void *array = self->arrays[ARRAY_FACTOR];
    if (piece > self->host_pieces) {
        array = self->resident[piece - self->host_pieces - 1];
    } else if (piece) {
        array = self->arrays[piece == self->passing_piece ? ARRAY_PASSING : ARRAY_SOURCE];
    }
    return (brt_panels){array, panels_of(self, piece)};
}

static berth_status fetch(brt_gpu_state *self, int piece, int array, berth_error *error) {
    *(array == ARRAY_PASSING ? &self->passing_piece : &self->source_piece) = piece;
    return brt_gpu_queue_upload(self->spec.gpu, self->arrays[array], 0, home_of(self, piece),
                                bytes_of(self, panels_of(self, piece).entries), error);
}

static berth_status hand_updates(const brt_gpu_state *self, const brt_stage *stage,
                                 berth_error *error) {
    const window handed = stage->handed;
    const int64_t real = self->real_bytes;
    const int64_t pool = stage->pool.entries ? stage->pool.entries : self->plan.pool_entries;
    berth_status status = BERTH_OK;
    for (int member = 0; member < self->members && handed.entries && !status; member++) {
        char *host = self->host + (member * self->plan.handed_entries + handed.origin) * real;
        status =
            stage->work == WORK_TAKE_UPDATES
                ? brt_gpu_queue_upload(self->spec.gpu, self->arrays[ARRAY_SOURCE],
                                       member * handed.entries * real, host, handed.entries * real,
                                       error)
                : brt_gpu_queue_download(self->spec.gpu, self->arrays[ARRAY_POOL],
                                         member * pool * real, host, handed.entries * real, error);
    }
    return status;
}

static berth_status keep_panels(const brt_gpu_state *self, int piece, berth_error *error) {
    if (!is_on_host(self, piece)) {
        return BERTH_OK;
    }
    return brt_gpu_queue_download(self->spec.gpu, self->arrays[ARRAY_PASSING], 0,
                                  home_of(self, piece),
                                  bytes_of(self, panels_of(self, piece).entries), error);
}

/* Waiting keeps the progress true, and the queue short enough to cancel. */
static berth_status start_piece(brt_gpu_state *self, int piece, berth_error *error) {
    const double done = (double)piece / (double)self->plan.pieces.count;
    self->passing_piece = piece;
    self->source_piece = 0;
    berth_status status = brt_gpu_wait(self->spec.gpu, error);
    return status ? status : brt_report(&self->spec.progress, "factor", done, error);
}

static berth_status factor_stage(brt_gpu_state *self, const brt_stage *stage, berth_error *error) {
    const int source = stage->piece - stage->earlier;
    berth_status status = BERTH_OK;
    if (stage->work == WORK_KEEP_PANELS) {
        return keep_panels(self, stage->piece, error);
    }
    if (stage->work == WORK_TAKE_UPDATES || stage->work == WORK_KEEP_UPDATES) {
        self->source_piece = stage->work == WORK_TAKE_UPDATES ? 0 : self->source_piece;
        return hand_updates(self, stage, error);
    }
    if (stage->work == WORK_CLEAR) {
        status = start_piece(self, stage->piece, error);
    } else if (stage->earlier && is_on_host(self, source) && source != self->source_piece) {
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

berth_status brt_stream_sweeps(brt_gpu_state *self, const brt_solve_kernels *kernels,
                               berth_error *error) {
    const brt_stage *stages = self->plan.solve_stages.items;
    berth_status status = BERTH_OK;
    for (int64_t i = 0; i < self->plan.solve_stages.count && !status; i++) {
        if (is_on_host(self, stages[i].piece) && stages[i].piece != self->passing_piece) {
            status = fetch(self, stages[i].piece, ARRAY_PASSING, error);
        }
        const brt_launch launch = brt_sweep_launch(self, kernels, &stages[i]);
        status = status ? status : brt_gpu_launch(self->spec.gpu, &launch, error);
    }
    return status;
}
