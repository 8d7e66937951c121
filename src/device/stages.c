#include "device/stages.h"

#include "base/numbers.h"
#include "device/host.h"

static int stage_at(int64_t done) {
    return (int)(done / BRT_STAGE_BYTES % BRT_STAGES);
}

static brt_gpu_copy chunk_at(const brt_stages *stages, const brt_gpu_copy *copy, int64_t done) {
    return (brt_gpu_copy){.array = copy->array,
                          .offset = copy->offset + done,
                          .host = stages->pinned + (int64_t)stage_at(done) * BRT_STAGE_BYTES,
                          .bytes = brt_min(copy->bytes - done, BRT_STAGE_BYTES),
                          .to_host = copy->to_host,
                          .is_queued = true};
}

static int upload(brt_gpu *gpu, const brt_stages *stages, const brt_gpu_copy *copy) {
    int result = 0;
    for (int64_t done = 0; done < copy->bytes && !result; done += BRT_STAGE_BYTES) {
        const brt_gpu_copy chunk = chunk_at(stages, copy, done);
        result = stages->await(gpu, stage_at(done));
        if (!result) {
            brt_host_copy(chunk.host, (char *)copy->host + done, chunk.bytes, stages->host_threads);
            result = stages->queue(gpu, &chunk, stage_at(done));
        }
    }
    return result;
}

/* Each chunk is asked for before the host takes the one before it. */
static int download(brt_gpu *gpu, const brt_stages *stages, const brt_gpu_copy *copy) {
    brt_gpu_copy next = chunk_at(stages, copy, 0);
    int result = stages->queue(gpu, &next, 0);
    for (int64_t done = 0; done < copy->bytes && !result; done += BRT_STAGE_BYTES) {
        const brt_gpu_copy chunk = next;
        if (done + BRT_STAGE_BYTES < copy->bytes) {
            next = chunk_at(stages, copy, done + BRT_STAGE_BYTES);
            result = stages->queue(gpu, &next, stage_at(done + BRT_STAGE_BYTES));
        }
        result = result ? result : stages->await(gpu, stage_at(done));
        if (!result) {
            brt_host_copy((char *)copy->host + done, chunk.host, chunk.bytes, stages->host_threads);
        }
    }
    return result;
}

int brt_copy_in_stages(brt_gpu *gpu, const brt_stages *stages, const brt_gpu_copy *copy) {
    return copy->to_host ? download(gpu, stages, copy) : upload(gpu, stages, copy);
}
