/* The caller's arrays, which may be on the host or on a device. */
#ifndef BERTH_SPARSE_ARRAYS_H
#define BERTH_SPARSE_ARRAYS_H

#include "device/gpu.h"

#include <berth/sparse.h>

/* Fails unless `gpu`, or with NULL the CPU, can take `count` items from the array. */
berth_status brt_check_array(brt_gpu *gpu, const void *array, int64_t count, size_t item_bytes,
                             const char *name, berth_error *error);

/* A matrix and a permutation whose index arrays are all on the host. */
typedef struct {
    berth_matrix matrix;
    const void *permutation;
    void *copies[4];
    int copy_count;
} brt_host_indices;

/* Copies the arrays that are on `gpu`. Free the result after a failure too. */
berth_status brt_bring_indices(brt_gpu *gpu, const berth_matrix *matrix, const void *permutation,
                               brt_host_indices *host, berth_error *error);
void brt_host_indices_free(brt_host_indices *host);

#endif
