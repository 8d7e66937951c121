#include "sparse/api/arrays.h"

#include "base/error.h"
#include "base/memory.h"
#include "sparse/linalg/dense.h"
#include "sparse/matrix/entries.h"

void *berth_opencl_array(void *memory_object) {
    return brt_opencl_array(memory_object);
}

berth_status brt_check_array(brt_gpu *gpu, const void *array, int64_t count, size_t item_bytes,
                             const char *name, berth_error *error) {
    brt_gpu_api api;
    if (!array) {
        return count == 0 ? BERTH_OK : brt_fail(error, BERTH_NULL_POINTER, "%s is NULL", name);
    }
    if (!brt_is_device_array(array, &api)) {
        return BERTH_OK;
    }
    if (!gpu) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "%s is in a device's memory, but the solver runs on the CPU; give "
                        "berth_analyse the device \"%s\"",
                        name, brt_gpu_api_name(api));
    }
    return brt_gpu_check_array(gpu, array, count * (int64_t)item_bytes, name, error);
}

/* A bad count or a missing array is left for the pattern's checks to name. */
static berth_status bring(brt_gpu *gpu, brt_host_indices *host, const void **array, int64_t count,
                          const char *name, berth_error *error) {
    brt_gpu_api api;
    if (!*array || count < 0 || count > INT32_MAX || !brt_is_device_array(*array, &api)) {
        return BERTH_OK;
    }
    size_t width = host->matrix.index_bits == 64 ? sizeof(int64_t) : sizeof(int32_t);
    berth_status status = brt_check_array(gpu, *array, count, width, name, error);
    if (status) {
        return status;
    }
    void *copy = brt_allocate(count, width);
    if (!copy) {
        return brt_no_memory(error, name);
    }
    host->copies[host->copy_count++] = copy;
    status = brt_fetch(gpu, *array, 0, copy, count * (int64_t)width, error);
    *array = copy;
    return status;
}

berth_status brt_bring_indices(brt_gpu *gpu, const berth_matrix *matrix, const void *permutation,
                               brt_host_indices *host, berth_error *error) {
    *host = (brt_host_indices){.matrix = *matrix, .permutation = permutation};
    berth_matrix *copy = &host->matrix;
    int64_t entries = matrix->entries;
    berth_status status;
    if (matrix->layout == BERTH_TRIPLETS) {
        status = bring(gpu, host, &copy->column_indices, entries, "the array of columns", error);
    } else if (!(status = bring(gpu, host, &copy->starts, brt_line_count(matrix) + 1,
                                "the array of starts", error))) {
        int64_t end = brt_index_at(copy->starts, matrix->index_bits, brt_line_count(matrix));
        entries = end < 0 ? end : end - matrix->base;
    }
    if (status ||
        (status = bring(gpu, host, &copy->indices, entries, "the array of indices", error))) {
        return status;
    }
    return bring(gpu, host, &host->permutation, matrix->cols, "the permutation", error);
}

void brt_host_indices_free(brt_host_indices *host) {
    for (int i = 0; i < host->copy_count; i++) {
        brt_free(host->copies[i]);
    }
}
