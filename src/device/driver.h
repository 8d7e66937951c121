/* What an API supplies. Its own state follows the brt_gpu at the start of one allocation. */
#ifndef BERTH_DEVICE_DRIVER_H
#define BERTH_DEVICE_DRIVER_H

#include "device/deadline.h"
#include "device/launch.h"

typedef struct {
    void *array;
    int64_t offset;
    void *host;
    int64_t bytes;
    bool to_host;
    bool is_queued; /* it need not be finished on return */
} brt_gpu_copy;

static inline const char *brt_copy_action(const brt_gpu_copy *copy) {
    return copy->to_host ? "return its results" : "take data from the host";
}

typedef struct {
    size_t bytes; /* of the struct that starts with a brt_gpu */

    /* Arrays are addresses, so one allocation can be cut into several. The API gives memory in
     * pages of this size. 0 where arrays are handles. */
    int64_t page_bytes;

    /* `close` follows an `open` that failed, too. It is optional. */
    berth_status (*open)(brt_gpu *gpu, const brt_gpu_request *request, berth_error *error);
    void (*close)(brt_gpu *gpu);

    /* How many bytes lie at `array`, or -1 if it belongs to another device. */
    int64_t (*extent)(brt_gpu *gpu, const void *array);

    /* Overwrites what the runtime knows of a view that starts out unknown. */
    void (*describe)(brt_gpu *gpu, brt_runtime_view *view);

    berth_status (*allocate)(brt_gpu *gpu, int64_t bytes, void **array, berth_error *error);
    void (*release)(brt_gpu *gpu, void *array);
    berth_status (*allocate_host)(brt_gpu *gpu, int64_t bytes, void **host, berth_error *error);
    void (*release_host)(brt_gpu *gpu, void *host);
    berth_status (*copy)(brt_gpu *gpu, const brt_gpu_copy *copy, berth_error *error);
    berth_status (*wait)(brt_gpu *gpu, berth_error *error);

    berth_status (*load)(brt_gpu *gpu, const brt_gpu_code *code, void **program,
                         berth_error *error);
    berth_status (*find)(brt_gpu *gpu, void *program, const char *name, void **kernel,
                         berth_error *error);
    void (*unload)(brt_gpu *gpu, void *program, void *const *kernels, int count);
    berth_status (*launch)(brt_gpu *gpu, const brt_launch *launch, berth_error *error);

    /* Optional, all three or none. `record` may leave no recording. */
    berth_status (*record)(brt_gpu *gpu, brt_sequence *sequence, berth_error *error);
    berth_status (*replay)(brt_gpu *gpu, void *recording, berth_error *error);
    void (*forget)(brt_gpu *gpu, void *recording);

    bool (*is_capturing)(brt_gpu *gpu); /* optional; of a stream that is not the default one */
} brt_gpu_driver;

enum { BRT_ARRAY_ALIGNMENT = 256 };

typedef struct brt_gpu_program brt_gpu_program;
typedef struct brt_prefetch brt_prefetch;

/* As BERTH_FAST_PATHS chooses. A path is proven once it has been timed on a card. */
typedef enum { BRT_PROVEN_PATHS, BRT_NO_FAST_PATHS, BRT_ALL_FAST_PATHS } brt_fast_paths;

struct brt_gpu {
    const brt_gpu_driver *driver;
    brt_gpu_traits traits;
    void *stream;
    brt_gpu_program *programs;
    brt_prefetch *prefetch;
    brt_sequence *capture;         /* takes the launches in the device's place, or is NULL */
    berth_gpu_allocator allocator; /* the caller's, or zero */
    brt_list borrowed;             /* what it has given */
    int64_t held_bytes;
    int64_t peak_bytes;
    int64_t unchecked_bytes; /* allocated since the room was last read */
    brt_fast_paths fast_paths;
    long patience_seconds;
    bool is_stuck;
};

extern const brt_gpu_driver brt_cuda_driver;
extern const brt_gpu_driver brt_hip_driver;
extern const brt_gpu_driver brt_opencl_driver;

/* Whether the GPU is stuck, or its driver was started before a fork. No driver is called then. */
bool brt_is_lost(const brt_gpu *gpu);
berth_status brt_fail_if_lost(const brt_gpu *gpu, berth_error *error);

/* Fails if HSA_OVERRIDE_GFX_VERSION would give the GPU the code of another instruction set. */
berth_status brt_check_override(brt_gpu *gpu, brt_gpu_room *room, berth_error *error);

/* With the caller's allocator. The second gives the array's bytes. */
berth_status brt_borrow(brt_gpu *gpu, int64_t bytes, void **array, berth_error *error);
int64_t brt_give_back(brt_gpu *gpu, void *array);

bool brt_is_cuda_array(const void *array);
bool brt_is_hip_array(const void *array);
void brt_gpu_unload_programs(brt_gpu *gpu);

/* The `launch_flops` of a device whose compute units are known. */
int64_t brt_launch_flops(const brt_gpu *gpu, bool has_watchdog);

/* Steps `*done`, at first 0, through the chunks of a launch that no watchdog will end. */
bool brt_next_chunk(const brt_gpu *gpu, const brt_launch *whole, int64_t *done, brt_launch *chunk);

/* Fills up to BRT_LAUNCH_ARRAYS + 1 pointers, as CUDA and HIP take them. */
void brt_point_at_arguments(const brt_launch *launch, void **arguments);

#endif
