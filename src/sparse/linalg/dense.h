/* Arithmetic on blocks of vectors in a queue's memory, and their way to and from the caller. */
#ifndef BERTH_SPARSE_LINALG_DENSE_H
#define BERTH_SPARSE_LINALG_DENSE_H

#include "sparse/linalg/queue.h"

/* Vectors that lie one after another from `offset` on. */
static inline brt_dense brt_block_at(const double *base, int64_t offset, int64_t rows, int cols,
                                     int batch) {
    return (brt_dense){(double *)base, {offset, rows, rows * cols}, rows, cols, batch, 0};
}

static inline brt_dense brt_vector(const double *base, int64_t rows) {
    return brt_block_at(base, 0, rows, 1, 1);
}

/* The vector that is `index` over the whole batch. */
static inline brt_dense brt_vector_of(brt_dense block, int index) {
    const int64_t start = vector_start(block.at, index / block.cols, index % block.cols);
    return (brt_dense){block.base, {start, block.rows, block.rows}, block.rows, 1, 1, block.format};
}

static inline brt_dense brt_rows_of(brt_dense block, int64_t first, int64_t rows) {
    block.at.offset += first;
    block.rows = rows;
    return block;
}

/* A Hermitian matrix's transposed operation is its adjoint. */
typedef enum { BRT_PLAIN, BRT_TRANSPOSE } brt_op;

/* A linear map. `from` is apart from `to`, and a failure goes into the queue. */
typedef struct {
    void (*apply)(const void *self, brt_op op, brt_dense from, brt_dense to);
    const void *self;
} brt_operator;

static inline void brt_apply(brt_operator map, brt_op op, brt_dense from, brt_dense to) {
    map.apply(map.self, op, from, to);
}

/* y = a x + b y. With b zero, y is not read; with a zero, nor is x. */
void brt_axpby(brt_queue *queue, double a, brt_dense x, double b, brt_dense y);

/* z = a x + b y + c z. */
void brt_combine(brt_queue *queue, double a, brt_dense x, double b, brt_dense y, double c,
                 brt_dense z);

/* These take single vectors. NaN counts as infinite, and the 2-norm does not overflow on its way.
 * A complex product gives its real part, and a complex size is |re| + |im|. */
double brt_dot(brt_queue *queue, brt_dense x, brt_dense y);
double brt_largest(brt_queue *queue, brt_dense x);
double brt_norm(brt_queue *queue, brt_dense x);
int64_t brt_first_not_finite(brt_queue *queue, brt_dense x);

/* Room for a number for each vector of a basis, in the queue's type. */
typedef struct {
    double *on_host;
    double *on_device;
} brt_staging;

/* to += scale Σ numbers[k] basis_k, for vectors that lie one after another. */
void brt_add_multiples(brt_queue *queue, brt_dense basis, double scale, const brt_number *numbers,
                       brt_staging staging, brt_dense to);

/* One pass of classical Gram-Schmidt, which leaves v's products with the basis on the host. */
void brt_gram_schmidt(brt_queue *queue, brt_dense basis, brt_dense v, brt_number *products,
                      brt_staging staging);

/* Whether operations can use the caller's array where it is. */
bool brt_is_resident(const brt_queue *queue, const double *array);

/* Copies from or to the caller's block, which is on the host or on the queue's device. A
 * format that differs is converted where the block lies, on the host through the queue's spare. */
void brt_import(brt_queue *queue, brt_dense callers, brt_dense to);
void brt_export(brt_queue *queue, brt_dense from, brt_dense callers);

/* The same, but a GPU that fails halfway leaves the caller's host array as it was. */
void brt_export_whole(brt_queue *queue, brt_dense from, brt_dense callers);

/* Copies to the host from the caller's array, which is there or on `gpu`. The offset is in bytes.
 */
berth_status brt_fetch(brt_gpu *gpu, const void *array, int64_t offset, void *host, int64_t bytes,
                       berth_error *error);

#endif
