#include "device/driver.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "os/system.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A forked child has a driver's state without its threads, so a call to it may never return. */
static atomic_int starts[BRT_OPENCL + 1];
static bool is_inherited[BRT_OPENCL + 1];

static void inherit_drivers(void) {
    for (size_t api = 0; api < BRT_LENGTH(starts); api++) {
        is_inherited[api] = starts[api] > 0;
    }
}

static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, inherit_drivers);
}

bool brt_is_lost(const brt_gpu *gpu) {
    return gpu->is_stuck || is_inherited[gpu->traits.api];
}

berth_status brt_fail_if_lost(const brt_gpu *gpu, berth_error *error) {
    if (is_inherited[gpu->traits.api]) {
        return brt_fail(error, BERTH_DEVICE_FAILED,
                        "%s cannot be used in a process that was forked after it had started; "
                        "use the CPU here, or start the process with exec or Python's 'spawn'",
                        brt_gpu_api_name(gpu->traits.api));
    }
    return brt_fail_if_stuck(gpu, error);
}

static berth_status start_driver(brt_gpu *gpu, const brt_gpu_request *request, berth_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    starts[request->api]++;
    berth_status status = gpu->driver->open(gpu, request, error);
    starts[request->api] -= status == BERTH_MISSING_LIBRARY;
    return status;
}

/* No array of indices or values lies at an odd address. */
void *brt_opencl_array(void *memory_object) {
    return memory_object ? (char *)memory_object + 1 : NULL;
}

bool brt_is_device_array(const void *array, brt_gpu_api *api) {
    *api = (uintptr_t)array & 1                                         ? BRT_OPENCL
           : array && !is_inherited[BRT_HIP] && brt_is_hip_array(array) ? BRT_HIP
                                                                        : BRT_CUDA;
    return *api != BRT_CUDA || (array && !is_inherited[BRT_CUDA] && brt_is_cuda_array(array));
}

const char *brt_gpu_api_name(brt_gpu_api api) {
    return (const char *[]){[BRT_CUDA] = "cuda", [BRT_HIP] = "hip", [BRT_OPENCL] = "opencl"}[api];
}

static berth_status choose_fast_paths(brt_gpu *gpu, berth_error *error) {
    static const char *const names[] = {"proven", "none", "all"};
    const char *text = getenv("BERTH_FAST_PATHS");
    for (size_t i = 0; i < BRT_LENGTH(names); i++) {
        if (!text || !*text || !strcmp(text, names[i])) {
            gpu->fast_paths = (brt_fast_paths)i;
            return BERTH_OK;
        }
    }
    return brt_fail(error, BERTH_BAD_OPTION, "BERTH_FAST_PATHS is '%.32s', not proven, none or all",
                    text);
}

berth_status brt_gpu_open(const brt_gpu_request *request, brt_gpu **gpu, berth_error *error) {
    static const brt_gpu_driver *const drivers[] = {[BRT_CUDA] = &brt_cuda_driver,
                                                    [BRT_HIP] = &brt_hip_driver,
                                                    [BRT_OPENCL] = &brt_opencl_driver};
    const brt_gpu_driver *driver = drivers[request->api];
    *gpu = brt_allocate_zeroed(1, driver->bytes);
    if (!*gpu) {
        return brt_no_memory(error, "a device");
    }
    (*gpu)->driver = driver;
    (*gpu)->traits.api = request->api;
    berth_status status = brt_set_deadline(*gpu, error);
    status = status ? status : choose_fast_paths(*gpu, error);
    status = status ? status : brt_fail_if_lost(*gpu, error);
    status = status ? status : start_driver(*gpu, request, error);
    if (status) {
        brt_gpu_close(*gpu);
        *gpu = NULL;
    }
    return status;
}

void brt_gpu_close(brt_gpu *gpu) {
    if (gpu) {
        brt_gpu_unload_programs(gpu);
        if (gpu->driver->close && !brt_is_lost(gpu)) {
            gpu->driver->close(gpu);
        }
        brt_free(gpu->borrowed.items);
        brt_free(gpu);
    }
}

const brt_gpu_traits *brt_gpu_traits_of(const brt_gpu *gpu) {
    return &gpu->traits;
}

brt_gpu_request brt_request_for(const brt_gpu *gpu) {
    const long index = strtol(strchr(gpu->traits.spelling, ':') + 1, NULL, 10);
    return (brt_gpu_request){.api = gpu->traits.api, .index = (int)index};
}

void *brt_gpu_stream(const brt_gpu *gpu) {
    return gpu->stream;
}

/* Neither 0 nor 1, which name the legacy default stream, can be captured. */
bool brt_gpu_is_in_callers_graph(brt_gpu *gpu) {
    return (uintptr_t)gpu->stream > 1 && gpu->driver->is_capturing && !brt_is_lost(gpu) &&
           gpu->driver->is_capturing(gpu);
}

static berth_status fail_unless_free_to(brt_gpu *gpu, const char *action, berth_error *error) {
    return brt_gpu_is_in_callers_graph(gpu)
               ? brt_fail(error, BERTH_UNSUPPORTED,
                          "the stream is being captured in a graph, and this call has to %s",
                          action)
               : brt_fail_if_lost(gpu, error);
}

berth_status brt_gpu_check_array(brt_gpu *gpu, const void *array, int64_t bytes, const char *name,
                                 berth_error *error) {
    if (brt_is_lost(gpu)) {
        return brt_fail_if_lost(gpu, error);
    }
    bool same_api = ((uintptr_t)array & 1) == (gpu->traits.api == BRT_OPENCL);
    int64_t extent = same_api ? gpu->driver->extent(gpu, array) : -1;
    if (extent < 0) {
        return brt_fail(error, BERTH_BAD_OPTION, "%s is on another device or context than %s", name,
                        gpu->traits.spelling);
    }
    if (!gpu->traits.has_fp64) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "%s must be on the host, since %s has no double precision", name,
                        gpu->traits.spelling);
    }
    if (extent < bytes) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "%s holds %" PRId64 " bytes on %s, and %" PRId64 " are needed", name,
                        extent, gpu->traits.spelling, bytes);
    }
    return BERTH_OK;
}

/* Fails in the place of a driver that would not. Reading the room starts a probe, so small arrays
 * come out of the margin that plans leave. */
static berth_status refuse_to_spill(brt_gpu *gpu, int64_t bytes, berth_error *error) {
    gpu->unchecked_bytes += bytes;
    if (gpu->unchecked_bytes < 32 * BRT_MIB || !brt_has_wddm()) {
        return BERTH_OK;
    }
    brt_gpu_room room;
    const berth_status status = brt_gpu_read_room(gpu, &room, error);
    const int64_t left = room.available_bytes >= 0 ? room.available_bytes
                         : room.capacity_bytes >= 0
                             ? brt_max(room.capacity_bytes - gpu->held_bytes, 0)
                             : INT64_MAX;
    if (!status && bytes > left) {
        return brt_fail(error, BERTH_OUT_OF_MEMORY,
                        "%s has %" PRId64 " MiB available, and %" PRId64 " MiB are needed",
                        gpu->traits.spelling, left / BRT_MIB, brt_divide_up(bytes, BRT_MIB));
    }
    gpu->unchecked_bytes = 0;
    return status;
}

berth_status brt_gpu_allocate(brt_gpu *gpu, int64_t bytes, void **array, berth_error *error) {
    *array = NULL;
    bytes = brt_max(bytes, 1);
    berth_status status = fail_unless_free_to(gpu, "allocate", error);
    if (brt_gpu_has_allocator(gpu)) {
        status = status ? status : brt_borrow(gpu, bytes, array, error);
    } else {
        status = status ? status : refuse_to_spill(gpu, bytes, error);
        status = status ? status : gpu->driver->allocate(gpu, bytes, array, error);
        bytes = status ? 0 : gpu->driver->extent(gpu, *array);
    }
    gpu->held_bytes += status ? 0 : bytes;
    gpu->peak_bytes = brt_max(gpu->peak_bytes, gpu->held_bytes);
    return status;
}

void brt_gpu_release(brt_gpu *gpu, void *array) {
    if (!array || brt_is_lost(gpu)) {
        return;
    }
    if (brt_gpu_has_allocator(gpu)) {
        gpu->held_bytes -= brt_give_back(gpu, array);
    } else {
        gpu->held_bytes -= gpu->driver->extent(gpu, array);
        gpu->driver->release(gpu, array);
    }
}

static int64_t aligned(int64_t bytes) {
    return brt_round_up(brt_max(bytes, 1), BRT_ARRAY_ALIGNMENT);
}

int64_t brt_gpu_group_bytes(const brt_gpu *gpu, const int64_t *bytes, int count) {
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        total += aligned(bytes[i]);
    }
    return brt_round_up(total, brt_max(gpu->driver->page_bytes, 1));
}

berth_status brt_gpu_allocate_group(brt_gpu *gpu, const int64_t *bytes, int count, void **arrays,
                                    berth_error *error) {
    memset(arrays, 0, (size_t)count * sizeof *arrays);
    berth_status status = BERTH_OK;
    if (gpu->driver->page_bytes) {
        status = brt_gpu_allocate(gpu, brt_gpu_group_bytes(gpu, bytes, count), arrays, error);
        for (int i = 1; i < count && !status; i++) {
            arrays[i] = (char *)arrays[i - 1] + aligned(bytes[i - 1]);
        }
        return status;
    }
    for (int i = 0; i < count && !status; i++) {
        status = brt_gpu_allocate(gpu, aligned(bytes[i]), &arrays[i], error);
    }
    if (status) {
        brt_gpu_release_group(gpu, arrays, count);
    }
    return status;
}

void brt_gpu_release_group(brt_gpu *gpu, void **arrays, int count) {
    for (int i = 0; i < (gpu->driver->page_bytes ? 1 : count); i++) {
        brt_gpu_release(gpu, arrays[i]);
    }
    memset(arrays, 0, (size_t)count * sizeof *arrays);
}

bool brt_gpu_groups_are_contiguous(const brt_gpu *gpu) {
    return gpu->driver->page_bytes > 0;
}

static brt_runtime_view describe(brt_gpu *gpu) {
    brt_runtime_view view = {.version = -1,
                             .vendor = -1,
                             .domain = -1,
                             .bus = -1,
                             .slot = -1,
                             .integrated = -1,
                             .total_bytes = -1,
                             .free_bytes = -1};
    if (!brt_is_lost(gpu)) {
        gpu->driver->describe(gpu, &view);
    }
    return view;
}

int64_t brt_gpu_free_bytes(brt_gpu *gpu) {
    return describe(gpu).free_bytes;
}

berth_status brt_gpu_read_room(brt_gpu *gpu, brt_gpu_room *room, berth_error *error) {
    const brt_runtime_view view = describe(gpu);
    *room =
        (brt_gpu_room){.available_bytes = BERTH_UNKNOWN,
                       .capacity_bytes = view.total_bytes > 0 ? view.total_bytes : BERTH_UNKNOWN,
                       .is_integrated = true,
                       .is_host_pool = true};
    const berth_status status = brt_fail_if_lost(gpu, error);
    return status || gpu->traits.is_cpu ? status : berth_private_room(&view, room, error);
}

berth_status brt_check_override(brt_gpu *gpu, brt_gpu_room *room, berth_error *error) {
    const berth_status status = brt_gpu_read_room(gpu, room, error);
    return status || !*room->unsafe_override
               ? status
               : brt_fail(error, BERTH_NO_DEVICE, "%s cannot be used: %s", gpu->traits.spelling,
                          room->unsafe_override);
}

int64_t brt_gpu_peak_bytes(const brt_gpu *gpu) {
    return gpu->peak_bytes;
}

berth_status brt_gpu_allocate_host(brt_gpu *gpu, int64_t bytes, void **host, berth_error *error) {
    *host = NULL;
    berth_status status = brt_fail_if_lost(gpu, error);
    return status ? status : gpu->driver->allocate_host(gpu, brt_max(bytes, 1), host, error);
}

void brt_gpu_release_host(brt_gpu *gpu, void *host) {
    if (host && (!brt_gpu_wait(gpu, NULL) || !brt_is_lost(gpu))) {
        gpu->driver->release_host(gpu, host);
    }
}

static berth_status make_copy(brt_gpu *gpu, brt_gpu_copy copy, berth_error *error) {
    berth_status status = fail_unless_free_to(gpu, "copy to or from the host", error);
    return status || !copy.bytes ? status : gpu->driver->copy(gpu, &copy, error);
}

berth_status brt_gpu_upload(brt_gpu *gpu, void *array, int64_t offset, const void *host,
                            int64_t bytes, berth_error *error) {
    return make_copy(gpu, (brt_gpu_copy){array, offset, (void *)host, .bytes = bytes}, error);
}

berth_status brt_gpu_download(brt_gpu *gpu, const void *array, int64_t offset, void *host,
                              int64_t bytes, berth_error *error) {
    return make_copy(gpu, (brt_gpu_copy){(void *)array, offset, host, bytes, .to_host = true},
                     error);
}

berth_status brt_gpu_queue_upload(brt_gpu *gpu, void *array, int64_t offset, const void *host,
                                  int64_t bytes, berth_error *error) {
    return make_copy(gpu, (brt_gpu_copy){array, offset, (void *)host, bytes, .is_queued = true},
                     error);
}

berth_status brt_gpu_queue_download(brt_gpu *gpu, const void *array, int64_t offset, void *host,
                                    int64_t bytes, berth_error *error) {
    return make_copy(
        gpu, (brt_gpu_copy){(void *)array, offset, host, bytes, .to_host = true, .is_queued = true},
        error);
}

berth_status brt_gpu_wait(brt_gpu *gpu, berth_error *error) {
    berth_status status = fail_unless_free_to(gpu, "wait for it", error);
    return status ? status : gpu->driver->wait(gpu, error);
}
