#include "sparse/linalg/dense.h"

#include <math.h>
#include <string.h>

void brt_combine(brt_queue *queue, double a, brt_dense x, double b, brt_dense y, double c,
                 brt_dense z) {
    brt_run(queue, (brt_call){OPERATION_combine, x, y, z, .with = {.a = a, .b = b, .c = c}});
}

void brt_axpby(brt_queue *queue, double a, brt_dense x, double b, brt_dense y) {
    brt_combine(queue, a, x, 0, x, b, y);
}

static double reduce(brt_queue *queue, brt_operation operation, double scale, brt_dense x,
                     brt_dense y) {
    double result = 0;
    brt_reduce(queue, (brt_call){operation, x, y, .with.a = scale}, &result);
    return result;
}

double brt_dot(brt_queue *queue, brt_dense x, brt_dense y) {
    return reduce(queue, OPERATION_dot_product, 1, x, y);
}

double brt_largest(brt_queue *queue, brt_dense x) {
    return reduce(queue, OPERATION_largest, 1, x, x);
}

double brt_norm(brt_queue *queue, brt_dense x) {
    const double square = brt_dot(queue, x, x);
    if (square > 1e-200 && isfinite(square)) {
        return sqrt(square);
    }
    const double most = brt_largest(queue, x);
    if (most == 0 || !isfinite(most)) {
        return most;
    }
    const double scale = most < 1 ? 0x1p600 : 0x1p-600;
    return sqrt(reduce(queue, OPERATION_dot_product, scale, x, x)) / scale;
}

int64_t brt_first_not_finite(brt_queue *queue, brt_dense x) {
    return brt_find(queue, (brt_call){OPERATION_first_not_finite, .from = x});
}

void brt_add_multiples(brt_queue *queue, brt_dense basis, double scale, const brt_number *numbers,
                       brt_staging staging, brt_dense to) {
    for (int k = 0; k < basis.cols; k++) {
        brt_write_number(brt_queue_type(queue), staging.on_host, k, numbers[k]);
    }
    brt_put(queue, staging.on_device, 0, staging.on_host, brt_bytes(queue, basis.cols));
    brt_run(queue,
            (brt_call){OPERATION_add_multiples, basis, .to = to, .on.values = staging.on_device,
                       .with = {.a = scale, .terms = basis.cols}});
}

void brt_gram_schmidt(brt_queue *queue, brt_dense basis, brt_dense v, brt_number *products,
                      brt_staging staging) {
    v.at.ld = 0; /* the same for each of the basis's vectors */
    double *imaginary = staging.on_host + basis.cols;
    brt_call product = {OPERATION_dot_product, basis, v, .with.a = 1};
    brt_reduce(queue, product, staging.on_host);
    if (queue->is_complex) {
        product.with.mode = MODE_IMAGINARY;
        brt_reduce(queue, product, imaginary);
    }
    for (int k = 0; k < basis.cols; k++) {
        products[k] = __builtin_complex(staging.on_host[k], queue->is_complex ? imaginary[k] : 0.0);
    }
    brt_add_multiples(queue, basis, -1, products, staging, v);
}

bool brt_is_resident(const brt_queue *queue, const double *array) {
    brt_gpu_api api;
    return !queue->gpu || brt_is_device_array(array, &api);
}

/* How many values lie together in both blocks. */
static int64_t run_length(brt_dense a, brt_dense b) {
    const int64_t member = a.rows * a.cols;
    if (a.cols > 1 && (a.at.ld != a.rows || b.at.ld != a.rows)) {
        return a.rows;
    }
    return a.at.batch_stride == member && b.at.batch_stride == member ? member * a.batch : member;
}

static void cross(brt_queue *queue, brt_dense host, brt_dense own, bool to_host) {
    const int64_t number = brt_bytes(queue, 1);
    const int64_t length = run_length(host, own);
    for (int64_t done = 0; done < own.rows * own.cols * own.batch; done += length) {
        const int vector = (int)(done / own.rows);
        double *callers = host.base + brt_doubles(queue, brt_vector_of(host, vector).at.offset);
        const int64_t offset = brt_vector_of(own, vector).at.offset * number;
        if (to_host) {
            brt_get(queue, own.base, offset, callers, length * number);
        } else {
            brt_put(queue, own.base, offset, callers, length * number);
        }
    }
}

static brt_dense spare_like(const brt_queue *queue, brt_dense block) {
    return brt_block_at(queue->spare, 0, block.rows, block.cols, block.batch);
}

static void take(brt_queue *queue, brt_dense callers, brt_dense to, bool is_on_host) {
    brt_run(queue,
            (brt_call){OPERATION_take_given, .to = to, .given = callers, .is_on_host = is_on_host});
}

static void give(brt_queue *queue, brt_dense from, brt_dense callers, bool is_on_host) {
    const brt_dense shape = {.rows = from.rows, .cols = from.cols, .batch = from.batch};
    brt_run(queue, (brt_call){OPERATION_give_back, from, .to = shape, .given = callers,
                              .is_on_host = is_on_host});
}

void brt_import(brt_queue *queue, brt_dense callers, brt_dense to) {
    if (brt_is_resident(queue, callers.base)) {
        take(queue, callers, to, false);
    } else if (callers.format) {
        take(queue, callers, spare_like(queue, to), true);
        cross(queue, spare_like(queue, to), to, false);
    } else {
        cross(queue, callers, to, false);
    }
}

void brt_export_whole(brt_queue *queue, brt_dense from, brt_dense callers) {
    if (brt_is_resident(queue, callers.base)) {
        give(queue, from, callers, false);
    } else {
        cross(queue, spare_like(queue, from), from, true);
        give(queue, spare_like(queue, from), callers, true);
    }
}

void brt_export(brt_queue *queue, brt_dense from, brt_dense callers) {
    if (callers.format || brt_is_resident(queue, callers.base)) {
        brt_export_whole(queue, from, callers);
    } else {
        cross(queue, callers, from, true);
    }
}

berth_status brt_fetch(brt_gpu *gpu, const void *array, int64_t offset, void *host, int64_t bytes,
                       berth_error *error) {
    brt_gpu_api api;
    if (bytes == 0) {
        return BERTH_OK;
    }
    if (brt_is_device_array(array, &api)) {
        return brt_gpu_download(gpu, array, offset, host, bytes, error);
    }
    memcpy(host, (const char *)array + offset, (size_t)bytes);
    return BERTH_OK;
}
