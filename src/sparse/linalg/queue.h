/* Work on the CPU or on one GPU, done in order: the operations of kernels/linalg.
 *
 * A failure sticks: later work is skipped, and reductions give NaN, until brt_queue_status has
 * reported it. */
#ifndef BERTH_SPARSE_LINALG_QUEUE_H
#define BERTH_SPARSE_LINALG_QUEUE_H

#include "device/launch.h"
#include "os/pool.h"
#include "os/throttle.h"
#include "sparse/linalg/arena.h"
#include "sparse/matrix/scalars.h"

#define DEVICE static inline
#define GLOBAL
typedef int64_t int64;
#include "kernels/scalar.h"
#include "kernels/sum_groups.h"

#include "kernels/linalg/operations.h"

#define BRT_OPERATION(name, ...) OPERATION_##name,
#define BRT_PLAIN_OPERATION(name) OPERATION_##name,
typedef enum {
    OPERATIONS(BRT_PLAIN_OPERATION, BRT_OPERATION, BRT_PLAIN_OPERATION) OPERATION_FIRST_ROW_PASS,
    OPERATION_JOIN_PARTS = OPERATION_FIRST_ROW_PASS + ROW_PASS_COUNT,
    OPERATION_COUNT
} brt_operation;

/* The most right-hand sides of one matrix that any operation or factor takes together. */
enum { BRT_MOST_COLUMNS = 16 };

/* It must not move. */
typedef struct {
    brt_gpu *gpu; /* NULL for the CPU; the queue does not own it */
    int threads;
    bool is_complex;  /* as the matrix that is planned on it */
    brt_arena memory; /* for what lives as long as the queue does */
    void *kernels[OPERATION_COUNT];
    brt_throttle throttles[OPERATION_COUNT];
    double *tickets;
    double *parts; /* of a reduction */
    double *spare; /* the host's, if the owner declares it: as long as any block of the caller's */
    berth_error failure;
} brt_queue;

void brt_queue_start(brt_queue *queue, brt_gpu *gpu, int threads);

/* Loads the kernels, and reserves `memory`. After a failure it may be called again. */
berth_status brt_queue_reserve(brt_queue *queue, berth_error *error);
void brt_queue_free(brt_queue *queue);

/* Reports and forgets the failure, if there was one. */
berth_status brt_queue_status(brt_queue *queue, berth_error *error);

static inline brt_arena brt_arena_on(brt_queue *queue) {
    return (brt_arena){.gpu = queue->gpu, .failure = &queue->failure};
}

/* The type of its vectors, and the doubles or bytes in so many of their values. */
static inline berth_scalar brt_queue_type(const brt_queue *queue) {
    return brt_scalar_type(queue->is_complex, false);
}

static inline int64_t brt_doubles(const brt_queue *queue, int64_t count) {
    return count * brt_components(brt_queue_type(queue));
}

static inline int64_t brt_bytes(const brt_queue *queue, int64_t count) {
    return count * brt_scalar_bytes(brt_queue_type(queue));
}

/* `cols` vectors for each matrix of a batch. An OpenCL array has no address to add to, so the
 * offset travels beside it. It counts values, whatever their type. */
typedef struct {
    double *base; /* NULL for no block */
    block_layout at;
    int64_t rows;
    int cols;
    int batch;
    int format; /* only the caller's blocks have one of GIVEN_SINGLE and the rest */
} brt_dense;

/* Tasks of a level schedule that one launch does. */
typedef struct {
    int first_task;
    int end_task;
    int groups;
    bool is_chained;
} brt_task_range;

/* The blocks fill in their parts of `on` and `with`. There are as many vectors as `to` has, or
 * without it `from`, and unless `with.count` is set, as many items. */
typedef struct {
    brt_operation operation;
    brt_dense from;
    brt_dense other;
    brt_dense to;
    brt_dense given; /* the caller's, in place of `other` */
    bool is_on_host; /* a map whose arrays all lie there */
    work_arrays on;
    work_numbers with;

    /* Only for a recurrence. */
    const brt_list *ranges;
    bool is_ordered; /* a position needs earlier ones */
} brt_call;

/* A map or a recurrence. */
void brt_run(brt_queue *queue, brt_call call);

/* A reduction, with a result for each vector. There is one column, or a batch of one. */
void brt_reduce(brt_queue *queue, brt_call call, double *results);

/* The first item that a search finds, or -1. */
int64_t brt_find(brt_queue *queue, brt_call call);

/* Covers `tasks`, which hold `items` of work in all, on the CPU's threads if they repay it. */
void brt_share_out(brt_throttle *throttle, int64_t tasks, int64_t items, brt_loop_body *body,
                   void *context);

/* One value of an array on the queue's device. */
brt_number brt_number_at(brt_queue *queue, const double *array, int64_t index);

/* Between the host and an array of the queue's device. Offsets are in bytes. */
void brt_put(brt_queue *queue, void *array, int64_t offset, const void *host, int64_t bytes);
void brt_get(brt_queue *queue, const void *array, int64_t offset, void *host, int64_t bytes);

/* The program that holds every operation of a GPU's queue. */
const brt_gpu_code *brt_operations_code(bool is_complex);

#endif
