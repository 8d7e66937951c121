/* Arrays on the CPU or on one GPU, and the operations of kernels/iterative on them.
 *
 * Arrays are declared while planning, and reserved together. A failure sticks: later operations do
 * nothing, and reductions give NaN, until brt_machine_status has reported it. */
#ifndef BERTH_SPARSE_ITERATIVE_MACHINE_H
#define BERTH_SPARSE_ITERATIVE_MACHINE_H

#include "base/list.h"
#include "device/gpu.h"
#include "os/throttle.h"

#define DEVICE static inline
#define GLOBAL
#include "kernels/iterative/operations.h"

#define BRT_OPERATION(name, ...) OPERATION_##name,
#define BRT_PLAIN_OPERATION(name) OPERATION_##name,
typedef enum {
    OPERATIONS(BRT_PLAIN_OPERATION, BRT_OPERATION, BRT_PLAIN_OPERATION) OPERATION_COUNT
} brt_operation;

/* A reduction joins at most this many parts, whatever the thread count. */
enum { BRT_MOST_PARTS = 256, BRT_ITEMS_PER_PART = 2048 };

/* Tasks that one launch does. */
typedef struct {
    int first_task;
    int end_task;
    int groups;
    bool is_chained;
} brt_task_range;

typedef struct {
    brt_operation operation;
    work_arrays on;
    work_numbers with;
    int vectors; /* 0 means 1 */

    /* Only for a chain. */
    const brt_list *ranges;
    bool is_ordered; /* a position needs earlier ones */
} brt_work;

typedef struct {
    brt_gpu *gpu; /* NULL for the CPU */
    int threads;
    int most_vectors; /* of one operation; it may rise until the arrays are reserved */
    brt_list arrays;
    bool is_reserved;

    void **device_arrays;
    void *kernels[OPERATION_COUNT];
    double *tickets;
    double *device_parts;
    double *parts;
    brt_throttle throttles[OPERATION_COUNT];

    berth_error failure;
} brt_machine;

/* The machine must not move afterwards. It does not own the GPU. */
void brt_machine_start(brt_machine *machine, brt_gpu *gpu, int threads);
void brt_machine_free(brt_machine *machine);

/* Reports and forgets the failure, if there was one. */
berth_status brt_machine_status(brt_machine *machine, berth_error *error);
void brt_machine_lacks_memory(brt_machine *machine);

/* `pointer` is the address of a pointer, which must not move. A table is host memory to fill, or
 * NULL for a lack of it; space holds nothing yet. Reserving points both at the machine's memory. */
void brt_declare_table(brt_machine *machine, void *pointer, int64_t count, size_t item_bytes);
void brt_declare_space(brt_machine *machine, double **pointer, int64_t count);
#define BRT_TABLE(machine, pointer, count) \
    brt_declare_table(machine, &(pointer), count, sizeof *(pointer))

int64_t brt_machine_bytes(const brt_machine *machine);

/* After a failure it may be called again. */
berth_status brt_machine_reserve(brt_machine *machine, berth_error *error);

/* A map or a chain. */
void brt_run(brt_machine *machine, const brt_work *work);

/* A reduction, with a result for each vector. */
void brt_reductions(brt_machine *machine, const brt_work *work, double *results);
double brt_reduction(brt_machine *machine, const brt_work *work);

/* The first item that a search finds, or -1. */
int32_t brt_find(brt_machine *machine, const brt_work *work);

/* Between the host and an array of the machine's device. Offsets are in bytes. */
void brt_put(brt_machine *machine, void *array, int64_t offset, const void *host, int64_t bytes);
void brt_get(brt_machine *machine, const void *array, int64_t offset, void *host, int64_t bytes);

/* What machine.c asks of cpu.c and gpu.c. Reductions leave their parts in `machine->parts`. */
void brt_run_on_cpu(brt_machine *machine, const brt_work *work, int parts);
berth_status brt_run_on_gpu(brt_machine *machine, const brt_work *work, int parts);
berth_status brt_load_operations(brt_machine *machine, berth_error *error);

#endif
