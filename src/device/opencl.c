/* Any vendor's device through OpenCL 1.2. */
#include "device/opencl.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "os/clock.h"
#include "os/library.h"
#include "os/threads.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 256 };

/* What every kernel is written for, and what AMD's and Intel's drivers give. */
enum { LEAST_GROUP_SIZE = 256, LEAST_LOCAL_BYTES = 32 << 10 };

enum { AMD_ID = 0x1002 };

/* How long a wait only polls. */
enum { POLLING_MS = 2000 };

#define FUNCTION_NAME(name) #name,

berth_status brt_opencl_check(const opencl_gpu *self, cl_int result, const char *action,
                              berth_error *error) {
    if (result == CL_SUCCESS) {
        return BERTH_OK;
    }
    if (self->gpu.is_stuck) {
        return brt_fail_if_stuck(&self->gpu, error);
    }
    /* A buffer takes its memory at first use, so any call can be the one that finds none. */
    if (result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY) {
        return brt_fail(error, BERTH_OUT_OF_MEMORY,
                        "%s has too little memory to %s, with %" PRId64 " MiB asked for so far",
                        self->gpu.traits.spelling, action, self->gpu.held_bytes / BRT_MIB);
    }
    return brt_fail(error, BERTH_DEVICE_FAILED, "%s failed to %s: OpenCL error %d",
                    self->gpu.traits.spelling, action, result);
}

static int list_devices(const opencl_api *api, cl_device_id *devices) {
    /* Drivers start on these calls, and some cannot start on two threads at once. */
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&starting);
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    if (api->clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count)) {
        platform_count = 0;
    }
    int count = 0;
    for (int p = 0; p < brt_min(platform_count, MOST_PLATFORMS) && count < MOST_DEVICES; p++) {
        cl_uint found = 0;
        if (!api->clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST_DEVICES - count,
                                 devices + count, &found)) {
            count = (int)brt_min((int64_t)count + found, MOST_DEVICES);
        }
    }
    pthread_mutex_unlock(&starting);
    return count;
}

/* A query that fails leaves zero, which each caller takes as "cannot". */
static cl_ulong device_number(const opencl_api *api, cl_device_id device, cl_device_info name) {
    cl_ulong value = 0;
    api->clGetDeviceInfo(device, name, sizeof value, &value, NULL);
    return value;
}

static int best_device(const opencl_api *api, const cl_device_id *devices, int count) {
    int best = 0;
    int best_rank = -1;
    for (int i = 0; i < count; i++) {
        int rank = 2 * (device_number(api, devices[i], CL_DEVICE_DOUBLE_FP_CONFIG) != 0) +
                   !(device_number(api, devices[i], CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU);
        if (rank > best_rank) {
            best = i;
            best_rank = rank;
        }
    }
    return best;
}

/* Takes the context and device of the caller's queue or buffer. */
static berth_status adopt(opencl_gpu *self, const brt_gpu_request *request, berth_error *error) {
    const opencl_api *api = &self->api;
    cl_context context = NULL;
    cl_int result = CL_SUCCESS;
    if (request->stream) {
        cl_command_queue queue = request->stream;
        cl_command_queue_properties properties = 0;
        result =
            api->clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(void *), &context, NULL) |
            api->clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(void *), &self->device,
                                       NULL) |
            api->clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties,
                                       NULL);
        if (result || properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE ||
            api->clRetainCommandQueue(queue)) {
            return brt_fail(error, BERTH_BAD_OPTION, "the stream is not an in-order OpenCL queue");
        }
        self->gpu.stream = queue;
    } else {
        cl_device_id devices[MOST_DEVICES] = {0};
        result = api->clGetMemObjectInfo(brt_buffer_of(request->array), CL_MEM_CONTEXT,
                                         sizeof(void *), &context, NULL);
        result = result ? result
                        : api->clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices,
                                                devices, NULL);
        self->device = devices[0];
    }
    if (result || api->clRetainContext(context)) {
        return brt_fail(error, BERTH_BAD_OPTION, "an array is not an OpenCL buffer");
    }
    self->context = context;
    return BERTH_OK;
}

static berth_status choose_device(opencl_gpu *self, const brt_gpu_request *request,
                                  berth_error *error) {
    cl_device_id devices[MOST_DEVICES];
    int count = list_devices(&self->api, devices);
    int index = request->index;
    if (!count || index >= count) {
        return brt_fail(error, BERTH_NO_DEVICE, "there is no opencl:%d: OpenCL shows %d device%s",
                        (int)brt_max(index, 0), count, count == 1 ? "" : "s");
    }
    if (request->stream || (uintptr_t)request->array & 1) {
        berth_status status = adopt(self, request, error);
        if (status) {
            return status;
        }
        if (index >= 0 && devices[index] != self->device) {
            return brt_fail(error, BERTH_BAD_OPTION, "the stream or array is not on opencl:%d",
                            index);
        }
        index = count - 1;
        while (index > 0 && devices[index] != self->device) {
            index--;
        }
    } else {
        index = index < 0 ? best_device(&self->api, devices, count) : index;
        self->device = devices[index];
    }
    snprintf(self->gpu.traits.spelling, sizeof self->gpu.traits.spelling, "opencl:%d", index);
    return BERTH_OK;
}

static bool has_no_watchdog(const opencl_gpu *self) {
    cl_bool has_one = CL_TRUE;
    self->api.clGetDeviceInfo(self->device, OPENCL_NVIDIA_WATCHDOG, sizeof has_one, &has_one, NULL);
    return !has_one || self->gpu.traits.is_cpu;
}

static berth_status check_limits(const opencl_gpu *self, berth_error *error) {
    const cl_ulong threads = device_number(&self->api, self->device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    const cl_ulong bytes = device_number(&self->api, self->device, CL_DEVICE_LOCAL_MEM_SIZE);
    if (threads < LEAST_GROUP_SIZE || bytes < LEAST_LOCAL_BYTES) {
        return brt_fail(error, BERTH_NO_DEVICE,
                        "%s (%s) has work-groups of %d with %d KiB of local memory, and the solver "
                        "needs %d with %d KiB",
                        self->gpu.traits.spelling, self->gpu.traits.name, (int)threads,
                        (int)(bytes >> 10), LEAST_GROUP_SIZE, LEAST_LOCAL_BYTES >> 10);
    }
    return BERTH_OK;
}

static void read_traits(opencl_gpu *self) {
    const opencl_api *api = &self->api;
    brt_gpu_traits *traits = &self->gpu.traits;
    api->clGetDeviceInfo(self->device, CL_DEVICE_NAME, sizeof traits->name - 1, traits->name, NULL);
    api->clGetDeviceInfo(self->device, CL_DRIVER_VERSION, sizeof traits->driver - 1, traits->driver,
                         NULL);
    traits->compute_units = (int)device_number(api, self->device, CL_DEVICE_MAX_COMPUTE_UNITS);
    traits->has_fp64 = device_number(api, self->device, CL_DEVICE_DOUBLE_FP_CONFIG);
    traits->is_cpu = device_number(api, self->device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
    traits->shares_host_memory =
        traits->is_cpu || device_number(api, self->device, CL_DEVICE_HOST_UNIFIED_MEMORY);
    traits->largest_array_bytes =
        (int64_t)device_number(api, self->device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    if (self->gpu.fast_paths != BRT_NO_FAST_PATHS && !traits->is_cpu) {
        traits->tier = (int)(10 * device_number(api, self->device, OPENCL_NVIDIA_MAJOR) +
                             device_number(api, self->device, OPENCL_NVIDIA_MINOR));
        traits->can_wait_across_groups = traits->tier >= 70;
    }
    traits->launch_flops = brt_launch_flops(&self->gpu, !has_no_watchdog(self));
}

static berth_status opencl_open(brt_gpu *gpu, const brt_gpu_request *request, berth_error *error) {
    static const char *const names[] = {OPENCL_SOLVER_FUNCTIONS(FUNCTION_NAME) NULL};
    opencl_gpu *self = (opencl_gpu *)gpu;
    void *library = NULL;
    berth_status status = brt_library_open((const char *[]){OPENCL_SONAME, NULL}, &library, error);
    status = status ? status : brt_library_bind(library, names, &self->api, error);
    status = status ? status : choose_device(self, request, error);
    if (status) {
        return status;
    }
    read_traits(self);
    const bool is_amds = device_number(&self->api, self->device, CL_DEVICE_VENDOR_ID) == AMD_ID;
    if ((status = check_limits(self, error)) ||
        (is_amds && (status = brt_check_override(gpu, &(brt_gpu_room){0}, error)))) {
        return status;
    }
    cl_int result = CL_SUCCESS;
    if (!self->context) {
        self->context = self->api.clCreateContext(NULL, 1, &self->device, NULL, NULL, &result);
    }
    if (!result && !gpu->stream) {
        gpu->stream = self->api.clCreateCommandQueue(self->context, self->device, 0, &result);
        self->owns_queue = true;
    }
    return brt_opencl_check(self, result, "start", error);
}

static void opencl_close(brt_gpu *gpu) {
    opencl_gpu *self = (opencl_gpu *)gpu;
    if (gpu->stream) {
        brt_gpu_wait(gpu, NULL);
    }
    if (gpu->stream && !gpu->is_stuck) {
        self->api.clReleaseCommandQueue(gpu->stream);
    }
    if (self->context && !gpu->is_stuck) {
        self->api.clReleaseContext(self->context);
    }
}

static int64_t opencl_extent(brt_gpu *gpu, const void *array) {
    opencl_gpu *self = (opencl_gpu *)gpu;
    /* A caller's buffer is checked before each use, and may be a new one under an old handle. */
    self->latest.kernel = NULL;
    cl_mem buffer = brt_buffer_of(array);
    cl_context context = NULL;
    size_t bytes = 0;
    self->api.clGetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof(void *), &context, NULL);
    self->api.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    return context == self->context ? (int64_t)bytes : -1;
}

static void opencl_describe(brt_gpu *gpu, brt_runtime_view *view) {
    const opencl_gpu *self = (opencl_gpu *)gpu;
    cl_device_pci_bus_info_khr at;
    bool has_domain;
    size_t free_kib[2];
    view->api = BERTH_OPENCL;
    view->name = gpu->traits.name;
    view->vendor = (int64_t)device_number(&self->api, self->device, CL_DEVICE_VENDOR_ID);
    view->integrated = gpu->traits.shares_host_memory;
    view->total_bytes = (int64_t)device_number(&self->api, self->device, CL_DEVICE_GLOBAL_MEM_SIZE);
    if (brt_opencl_address(self->api.clGetDeviceInfo, self->device, &at, &has_domain)) {
        view->domain = (int)at.pci_domain;
        view->bus = (int)at.pci_bus;
        view->slot = (int)at.pci_device;
    }
    if (!self->api.clGetDeviceInfo(self->device, OPENCL_AMD_FREE_KIB, sizeof free_kib, free_kib,
                                   NULL)) {
        view->free_bytes = (int64_t)free_kib[0] * BRT_KIB;
    }
}

static berth_status opencl_allocate(brt_gpu *gpu, int64_t bytes, void **array, berth_error *error) {
    opencl_gpu *self = (opencl_gpu *)gpu;
    if (bytes > gpu->traits.largest_array_bytes) {
        return brt_fail(error, BERTH_OUT_OF_MEMORY,
                        "%s gives at most %" PRId64 " MiB at once, and %" PRId64 " MiB are needed",
                        gpu->traits.spelling, gpu->traits.largest_array_bytes / BRT_MIB,
                        brt_divide_up(bytes, BRT_MIB));
    }
    cl_int result = CL_SUCCESS;
    *array = brt_opencl_array(
        self->api.clCreateBuffer(self->context, CL_MEM_READ_WRITE, (size_t)bytes, NULL, &result));
    return brt_opencl_check(self, result, "allocate", error);
}

static void opencl_release(brt_gpu *gpu, void *array) {
    opencl_gpu *self = (opencl_gpu *)gpu;
    self->latest.kernel = NULL;
    self->api.clReleaseMemObject(brt_buffer_of(array));
}

static berth_status opencl_allocate_host(brt_gpu *gpu, int64_t bytes, void **host,
                                         berth_error *error) {
    (void)gpu;
    *host = brt_allocate(bytes, 1);
    return *host ? BERTH_OK : brt_no_memory(error, "the part of the factor that it keeps");
}

static void opencl_release_host(brt_gpu *gpu, void *host) {
    (void)gpu;
    brt_free(host);
}

typedef struct {
    __typeof__(clWaitForEvents) *wait;
    cl_event event;
    cl_int result;
    atomic_bool has_ended;
} blocking_wait;

static void *block_on_event(void *argument) {
    blocking_wait *waiting = argument;
    waiting->result = waiting->wait(1, &waiting->event);
    waiting->has_ended = true;
    return NULL;
}

/* NULL if no thread can be had. */
static blocking_wait *start_blocking_wait(const opencl_api *api, cl_event event) {
    blocking_wait *waiting = BRT_NEW(blocking_wait, 1);
    if (waiting) {
        *waiting = (blocking_wait){.wait = api->clWaitForEvents, .event = event};
    }
    if (waiting && !brt_start_thread(block_on_event, waiting)) {
        brt_free(waiting);
        return NULL;
    }
    return waiting;
}

/* Intel's runtime notices a reset only in a blocking wait, so a long wait moves to a thread. If the
 * GPU is stuck, that thread keeps what it was given. */
static cl_int follow(opencl_gpu *self, cl_event marker, cl_int *state) {
    blocking_wait *waiting = NULL;
    cl_int result = CL_SUCCESS;
    double since_ms = 0;
    do {
        if (!waiting) {
            result = self->api.clGetEventInfo(marker, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                              sizeof *state, state, NULL);
        } else if (waiting->has_ended) {
            *state = waiting->result;
            brt_free(waiting);
            return CL_SUCCESS;
        }
        if (result || *state <= CL_COMPLETE) {
            return result;
        }
        if (!waiting && since_ms != 0 && brt_now_ms() - since_ms > POLLING_MS) {
            waiting = start_blocking_wait(&self->api, marker);
        }
    } while (brt_keep_waiting(&self->gpu, &since_ms));
    return CL_SUCCESS;
}

static cl_int await(opencl_gpu *self) {
    const opencl_api *api = &self->api;
    cl_event marker = NULL;
    cl_int state = CL_QUEUED;
    cl_int result = api->clEnqueueMarkerWithWaitList(self->gpu.stream, 0, NULL, &marker);
    result = result ? result : api->clFlush(self->gpu.stream);
    result = result ? result : follow(self, marker, &state);
    if (marker && !self->gpu.is_stuck) {
        api->clReleaseEvent(marker);
    }
    if (result) {
        /* Queued copies must be over before their memory is freed. */
        api->clFinish(self->gpu.stream);
    }
    self->unsent_flops = 0;
    self->is_idle = !result && !state && self->owns_queue;
    return result ? result : state;
}

static berth_status opencl_wait(brt_gpu *gpu, berth_error *error) {
    opencl_gpu *self = (opencl_gpu *)gpu;
    return brt_opencl_check(self, await(self), "finish its work", error);
}

/* A copy that was given up on might still write to the host, so the wait comes before it. */
static berth_status opencl_copy(brt_gpu *gpu, const brt_gpu_copy *copy, berth_error *error) {
    opencl_gpu *self = (opencl_gpu *)gpu;
    cl_mem buffer = brt_buffer_of(copy->array);
    const size_t offset = (size_t)copy->offset;
    const size_t bytes = (size_t)copy->bytes;
    cl_int result = copy->is_queued || self->is_idle ? CL_SUCCESS : await(self);
    if (!result) {
        result = copy->to_host
                     ? self->api.clEnqueueReadBuffer(gpu->stream, buffer, !copy->is_queued, offset,
                                                     bytes, copy->host, 0, NULL, NULL)
                     : self->api.clEnqueueWriteBuffer(gpu->stream, buffer, !copy->is_queued, offset,
                                                      bytes, copy->host, 0, NULL, NULL);
    }
    self->is_idle &= !copy->is_queued;
    return brt_opencl_check(self, result, brt_copy_action(copy), error);
}

const brt_gpu_driver brt_opencl_driver = {
    .bytes = sizeof(opencl_gpu),
    .open = opencl_open,
    .close = opencl_close,
    .extent = opencl_extent,
    .describe = opencl_describe,
    .allocate = opencl_allocate,
    .release = opencl_release,
    .allocate_host = opencl_allocate_host,
    .release_host = opencl_release_host,
    .copy = opencl_copy,
    .wait = opencl_wait,
    .load = brt_opencl_load,
    .find = brt_opencl_find,
    .unload = brt_opencl_unload,
    .launch = brt_opencl_launch,
};
