#include "sparse/linalg/devices.h"

#include "base/numbers.h"
#include "device/host.h"
#include "os/clock.h"

#include <math.h>
#include <string.h>

/* A first guess, which the throttles replace by what they measure. */
#define MS_PER_ITEM 2e-6

enum { MOST_PARTS = 256, PARTS_AT_ONCE = 16 * MOST_PARTS, LEAST_THREADED_ITEMS = 16384 };

void brt_queue_start(brt_queue *queue, brt_gpu *gpu, int threads) {
    *queue = (brt_queue){.gpu = gpu, .threads = threads};
    queue->memory = brt_arena_on(queue);
    for (int operation = 0; operation < OPERATION_COUNT; operation++) {
        queue->throttles[operation] = brt_throttle_of(threads, MS_PER_ITEM);
    }
    static double zeros[BRT_MOST_COLUMNS];
    queue->tickets = zeros;
    BRT_DECLARE(&queue->memory, BRT_BORROWED, queue->tickets, BRT_MOST_COLUMNS);
    BRT_DECLARE(&queue->memory, BRT_SPACE, queue->parts, PARTS_AT_ONCE);
}

berth_status brt_queue_reserve(brt_queue *queue, berth_error *error) {
    const berth_status status =
        queue->gpu && !queue->memory.is_reserved ? brt_load_operations(queue, error) : BERTH_OK;
    return status ? status : brt_arena_reserve(&queue->memory, error);
}

void brt_queue_free(brt_queue *queue) {
    brt_arena_free(&queue->memory);
}

berth_status brt_queue_status(brt_queue *queue, berth_error *error) {
    const berth_status status = queue->failure.status;
    if (status && error) {
        *error = queue->failure;
    }
    queue->failure.status = BERTH_OK;
    return status;
}

static void run(brt_queue *queue, brt_call *call, int parts) {
    if (queue->failure.status || call->with.count == 0) {
        return;
    }
    call->on.from = call->from.base;
    call->on.other = call->other.base;
    call->on.to = call->to.base;
    call->with.from = call->from.at;
    call->on.given = (char *)call->given.base;
    call->with.format = call->given.format;
    call->with.other = call->given.base ? call->given.at : call->other.at;
    call->with.to = call->to.at;
    call->with.cols = call->to.cols;
    static brt_runner *const on_cpu[] = {BRT_EACH_WIDE_TYPE(brt_run_on_cpu)};
    (queue->gpu && !call->is_on_host ? brt_run_on_gpu : on_cpu[queue->is_complex])(queue, call,
                                                                                   parts);
}

void brt_run(brt_queue *queue, brt_call call) {
    call.with.count = call.with.count ? call.with.count : call.to.rows;
    run(queue, &call, 0);
}

#define NO_JOIN(name) 0,
#define JOIN_OF(name, how) how,

void brt_reduce(brt_queue *queue, brt_call call, double *results) {
    static const int joins[] = {OPERATIONS(NO_JOIN, JOIN_OF, NO_JOIN)};
    call.with.count = call.with.count ? call.with.count : call.from.rows;
    call.from.at.ld = call.from.batch > 1 ? call.from.at.batch_stride : call.from.at.ld;
    const int vectors = call.from.cols * call.from.batch;
    const int parts = (int)brt_min(brt_divide_up(call.with.count, BRT_ITEMS_PER_PART), MOST_PARTS);
    double found[PARTS_AT_ONCE];
    for (int first = 0, count; first < vectors; first += count) {
        count = (int)brt_min(vectors - first, PARTS_AT_ONCE / brt_max(parts, 1));
        call.to = (brt_dense){.cols = count, .batch = 1};
        run(queue, &call, parts);
        brt_get(queue, queue->parts, 0, found, (int64_t)count * parts * (int64_t)sizeof *found);
        for (int k = 0; k < count; k++) {
            double result = queue->failure.status ? NAN : 0;
            for (int part = 0; part < parts && !queue->failure.status; part++) {
                /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): brt_get fills it or fails */
                result = join(joins[call.operation], result, found[k * parts + part]);
            }
            results[first + k] = result;
        }
        call.from.at.offset += count * call.from.at.ld;
    }
}

int64_t brt_find(brt_queue *queue, brt_call call) {
    double found = 0;
    call.with.count = call.with.count ? call.with.count : call.from.rows;
    brt_reduce(queue, call, &found);
    return found > 0 ? call.with.count - (int64_t)found : -1;
}

brt_number brt_number_at(brt_queue *queue, const double *array, int64_t index) {
    brt_number value = 0;
    brt_get(queue, array, brt_bytes(queue, index), &value, brt_bytes(queue, 1));
    return value;
}

void brt_share_out(brt_throttle *throttle, int64_t tasks, int64_t items, brt_loop_body *body,
                   void *context) {
    if (items < LEAST_THREADED_ITEMS || tasks == 1 || throttle->threads == 1) {
        body(context, 0, tasks, 0);
        return;
    }
    const double start = brt_now_ms();
    brt_parallel_for(brt_throttle_threads(throttle), tasks, BRT_EVEN_RANGES, body, context);
    brt_throttle_record(throttle, (double)items, brt_now_ms() - start);
}

void brt_put(brt_queue *queue, void *array, int64_t offset, const void *host, int64_t bytes) {
    if (queue->failure.status || bytes == 0) {
        return;
    }
    if (queue->gpu) {
        brt_gpu_upload(queue->gpu, array, offset, host, bytes, &queue->failure);
    } else {
        brt_host_copy((char *)array + offset, host, bytes, queue->threads);
    }
}

void brt_get(brt_queue *queue, const void *array, int64_t offset, void *host, int64_t bytes) {
    if (queue->failure.status || bytes == 0) {
        return;
    }
    if (queue->gpu) {
        brt_gpu_download(queue->gpu, array, offset, host, bytes, &queue->failure);
    } else {
        brt_host_copy(host, (const char *)array + offset, bytes, queue->threads);
    }
}
