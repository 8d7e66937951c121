/* One GPU behind any API: its memory and its queue of work.
 *
 * A device array is what callers of the solver pass: a CUDA or HIP address, or a tagged cl_mem.
 * Work runs in the order that it is queued. Every call leaves the caller's current context as it
 * was. */
#ifndef BERTH_DEVICE_GPU_H
#define BERTH_DEVICE_GPU_H

#include "discovery/room.h"

#include <berth/sparse.h>

#include <stdbool.h>
#include <stdint.h>

typedef enum { BRT_CUDA, BRT_HIP, BRT_OPENCL } brt_gpu_api;

/* As --device spells it. */
const char *brt_gpu_api_name(brt_gpu_api api);

typedef struct {
    brt_gpu_api api;
    /* Among the API's devices, in its own order: for OpenCL, all types on all platforms. With -1,
     * the stream's or the array's device, else the first GPU that will do, else a CPU device. */
    int index;
    void *stream;      /* the caller's, or NULL */
    const void *array; /* one of the caller's device arrays, or NULL */
    int host_threads;  /* the most that a copy may use; 0 means one */
} brt_gpu_request;

typedef struct {
    brt_gpu_api api;
    char spelling[24]; /* as --device takes it */
    char name[128];
    char driver[64]; /* its version */
    int compute_units;
    int tier; /* the kernels' NVIDIA_TIER: a compute capability such as 90, or 0 */
    bool has_fp64;
    bool is_cpu;
    bool shares_host_memory;
    bool can_wait_across_groups; /* a running work-group keeps running while another spins */
    int64_t largest_array_bytes;
    int64_t launch_flops; /* a watchdog might end a longer launch; INT64_MAX if there is none */
} brt_gpu_traits;

typedef struct brt_gpu brt_gpu;

/* Whether `array` is a device array, and whose. It loads no driver. */
bool brt_is_device_array(const void *array, brt_gpu_api *api);
void *brt_opencl_array(void *memory_object);

berth_status brt_gpu_open(const brt_gpu_request *request, brt_gpu **gpu, berth_error *error);
void brt_gpu_close(brt_gpu *gpu);
const brt_gpu_traits *brt_gpu_traits_of(const brt_gpu *gpu);

/* What opens the same device again. */
brt_gpu_request brt_request_for(const brt_gpu *gpu);

/* The CUstream, hipStream_t or cl_command_queue that work goes to. */
void *brt_gpu_stream(const brt_gpu *gpu);

/* Fails unless the device array is this GPU's and holds at least `bytes`. */
berth_status brt_gpu_check_array(brt_gpu *gpu, const void *array, int64_t bytes, const char *name,
                                 berth_error *error);

/* Whether the caller is capturing the stream in a graph. Work then joins that graph a launch at a
 * time, and a copy, a wait or an allocation fails before it can spoil the capture. */
bool brt_gpu_is_in_callers_graph(brt_gpu *gpu);

/* Before the first allocation. */
void brt_gpu_use_allocator(brt_gpu *gpu, const berth_gpu_allocator *allocator);
bool brt_gpu_has_allocator(const brt_gpu *gpu);

berth_status brt_gpu_allocate(brt_gpu *gpu, int64_t bytes, void **array, berth_error *error);
void brt_gpu_release(brt_gpu *gpu, void *array);

/* Arrays that live and die together. They take brt_gpu_group_bytes, with no rounding for each. */
int64_t brt_gpu_group_bytes(const brt_gpu *gpu, const int64_t *bytes, int count);
berth_status brt_gpu_allocate_group(brt_gpu *gpu, const int64_t *bytes, int count, void **arrays,
                                    berth_error *error);
void brt_gpu_release_group(brt_gpu *gpu, void **arrays, int count);

/* Whether each array of a group follows the one before it, at an address that kernels reach. */
bool brt_gpu_groups_are_contiguous(const brt_gpu *gpu);

/* The driver's figure, or -1 where the API has none. */
int64_t brt_gpu_free_bytes(brt_gpu *gpu);

/* What discovery's rules make of the GPU's memory now, with this process's use counted. */
berth_status brt_gpu_read_room(brt_gpu *gpu, brt_gpu_room *room, berth_error *error);

/* The most that this handle has held at once. */
int64_t brt_gpu_peak_bytes(const brt_gpu *gpu);

/* Offsets are in bytes. Both are finished with the host's memory when they return. */
berth_status brt_gpu_upload(brt_gpu *gpu, void *array, int64_t offset, const void *host,
                            int64_t bytes, berth_error *error);
berth_status brt_gpu_download(brt_gpu *gpu, const void *array, int64_t offset, void *host,
                              int64_t bytes, berth_error *error);

/* Host memory that the device can copy to and from by itself. Releasing it waits for the queue. */
berth_status brt_gpu_allocate_host(brt_gpu *gpu, int64_t bytes, void **host, berth_error *error);
void brt_gpu_release_host(brt_gpu *gpu, void *host);

/* Copies within such memory. They take their turn in the queue, and return before it comes. */
berth_status brt_gpu_queue_upload(brt_gpu *gpu, void *array, int64_t offset, const void *host,
                                  int64_t bytes, berth_error *error);
berth_status brt_gpu_queue_download(brt_gpu *gpu, const void *array, int64_t offset, void *host,
                                    int64_t bytes, berth_error *error);

/* Any call that waits fails with BERTH_DEVICE_FAILED after BERTH_GPU_TIMEOUT seconds. */
berth_status brt_gpu_wait(brt_gpu *gpu, berth_error *error);

#endif
