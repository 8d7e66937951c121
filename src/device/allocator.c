/* Device memory from the caller's allocator. A driver knows only the pool that an array was cut
 * from, so its size is kept here. */
#include "device/driver.h"

#include "base/error.h"
#include "base/numbers.h"

#include <inttypes.h>

typedef struct {
    void *array;
    int64_t bytes;
} loan;

void brt_gpu_use_allocator(brt_gpu *gpu, const berth_gpu_allocator *allocator) {
    gpu->allocator = *allocator;
}

bool brt_gpu_has_allocator(const brt_gpu *gpu) {
    return gpu->allocator.allocate != NULL;
}

static berth_status check_loan(brt_gpu *gpu, const loan *taken, berth_error *error) {
    brt_gpu_api api;
    if (!brt_is_device_array(taken->array, &api) || api != gpu->traits.api ||
        gpu->driver->extent(gpu, taken->array) < taken->bytes ||
        (brt_gpu_groups_are_contiguous(gpu) && (uintptr_t)taken->array % BRT_ARRAY_ALIGNMENT)) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "the allocator must give %" PRId64 " bytes on %s, aligned to %d",
                        taken->bytes, gpu->traits.spelling, BRT_ARRAY_ALIGNMENT);
    }
    const int64_t count = gpu->borrowed.count;
    gpu->borrowed.lacked_memory = false;
    brt_list_add(&gpu->borrowed, taken, sizeof *taken);
    return gpu->borrowed.count > count ? BERTH_OK : brt_no_memory(error, "a list of arrays");
}

berth_status brt_borrow(brt_gpu *gpu, int64_t bytes, void **array, berth_error *error) {
    const berth_gpu_allocator *allocator = &gpu->allocator;
    const loan taken = {allocator->allocate(bytes, gpu->stream, allocator->context), bytes};
    if (!taken.array) {
        return brt_fail(error, BERTH_OUT_OF_MEMORY, "the allocator refused %" PRId64 " MiB on %s",
                        brt_divide_up(bytes, BRT_MIB), gpu->traits.spelling);
    }
    const berth_status status = check_loan(gpu, &taken, error);
    if (status) {
        allocator->release(taken.array, bytes, gpu->stream, allocator->context);
    }
    *array = status ? NULL : taken.array;
    return status;
}

int64_t brt_give_back(brt_gpu *gpu, void *array) {
    loan *loans = gpu->borrowed.items;
    loan *found = loans;
    while (found->array != array) {
        found++;
    }
    const int64_t bytes = found->bytes;
    *found = loans[--gpu->borrowed.count];
    /* A driver's own release waits too. A GPU that is stuck may still write to the array. */
    if (!brt_gpu_wait(gpu, NULL) || !brt_is_lost(gpu)) {
        gpu->allocator.release(array, bytes, gpu->stream, gpu->allocator.context);
    }
    return bytes;
}
