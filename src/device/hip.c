/* AMD cards through HIP 5, 6 or 7. */
#include "device/driver.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "device/hip_runtime.h"
#include "device/host.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

typedef struct {
    brt_gpu gpu;
    brt_hip api;
    int device;
    int callers_device;
    char target[256]; /* such as "gfx90a:sramecc+:xnack-" */
} hip_gpu;

/* The caller must not find a failure of the solver's as their own last error. */
static bool succeeds(const hip_gpu *self, hip_result result) {
    if (result) {
        self->api.hipGetLastError();
    }
    return !result;
}

static berth_status check(const hip_gpu *self, hip_result result, const char *action,
                          berth_error *error) {
    if (succeeds(self, result)) {
        return BERTH_OK;
    }
    if (self->gpu.is_stuck) {
        return brt_fail_if_stuck(&self->gpu, error);
    }
    return brt_fail(error, result == HIP_NO_MEMORY ? BERTH_OUT_OF_MEMORY : BERTH_DEVICE_FAILED,
                    "%s failed to %s: %s (%d)", self->gpu.traits.spelling, action,
                    self->api.hipGetErrorName(result), result);
}

static hip_result enter(hip_gpu *self) {
    hip_result result = self->api.hipGetDevice(&self->callers_device);
    return result ? result : self->api.hipSetDevice(self->device);
}

static hip_result leave(const hip_gpu *self, hip_result result) {
    hip_result restoring = self->callers_device == self->device
                               ? HIP_OK
                               : self->api.hipSetDevice(self->callers_device);
    return result ? result : restoring;
}

/* Evaluates `call` with the solver's device current. */
#define INSIDE(self, call) (enter(self) ? HIP_BAD_DEVICE : leave(self, call))

static berth_status choose_device(hip_gpu *self, const brt_gpu_request *request,
                                  berth_error *error) {
    int count = 0;
    hip_result result = self->api.hipGetDeviceCount(&count);
    int index = request->index;
    hip_pointer_facts facts;
    /* 1 and 2 name the default streams of whichever device is current. */
    if (!result && (uintptr_t)request->stream > 2) {
        const int owner = self->api.hipGetStreamDeviceId(request->stream);
        if (owner < 0 || (index >= 0 && index != owner)) {
            return brt_fail(error, BERTH_BAD_OPTION, "the stream is not one of that HIP device");
        }
        index = owner;
    } else if (index < 0 && request->array &&
               brt_describe_hip_pointer(&self->api, request->array, &facts)) {
        index = facts.device;
    }
    self->device = (int)brt_max(index, 0);
    if (result || self->device >= count) {
        return brt_fail(error, BERTH_NO_DEVICE, "there is no hip:%d: HIP shows %d device%s",
                        self->device, count, count == 1 ? "" : "s");
    }
    snprintf(self->gpu.traits.spelling, sizeof self->gpu.traits.spelling, "hip:%d", self->device);
    return BERTH_OK;
}

static hip_result read_target(hip_gpu *self) {
    _Alignas(16) char properties[HIP_PROPERTIES_ROOM] = "";
    const bool is_new = self->api.layouts.hipGetDevicePropertiesR0600;
    hip_result result =
        is_new ? self->api.layouts.hipGetDevicePropertiesR0600(properties, self->device)
               : self->api.layouts.hipGetDeviceProperties(properties, self->device);
    snprintf(self->target, sizeof self->target, "%.255s",
             properties + (is_new ? HIP_R0600_TARGET_AT : HIP_OLD_TARGET_AT));
    return result;
}

static hip_result read_traits(hip_gpu *self) {
    const brt_hip *api = &self->api;
    brt_gpu_traits *traits = &self->gpu.traits;
    int integrated = 0;
    hip_result result = api->hipDeviceGetName(traits->name, sizeof traits->name - 1, self->device);
    int *values[] = {&traits->compute_units, &integrated};
    const int attributes[] = {HIP_MULTIPROCESSORS, HIP_INTEGRATED};
    for (int i = 0; i < 2 && !result; i++) {
        result = api->hipDeviceGetAttribute(values[i], attributes[i], self->device);
    }
    traits->shares_host_memory = integrated;
    traits->has_fp64 = true;
    traits->largest_array_bytes = INT64_MAX;
    return result ? result : read_target(self);
}

static berth_status hip_open(brt_gpu *gpu, const brt_gpu_request *request, berth_error *error) {
    hip_gpu *self = (hip_gpu *)gpu;
    berth_status status = brt_load_hip((int)brt_max(request->index, 0), &self->api, error);
    status = status ? status : choose_device(self, request, error);
    gpu->stream = request->stream;
    return status ? status : check(self, read_traits(self), "start", error);
}

static int64_t hip_extent(brt_gpu *gpu, const void *array) {
    hip_gpu *self = (hip_gpu *)gpu;
    hip_pointer_facts facts;
    void *start = NULL;
    size_t bytes = 0;
    if ((brt_describe_hip_pointer(&self->api, array, &facts) && !facts.is_managed &&
         facts.device != self->device) ||
        !succeeds(self, self->api.hipMemGetAddressRange(&start, &bytes, (void *)array))) {
        return -1;
    }
    return (const char *)start + bytes - (const char *)array;
}

static int64_t hip_free_bytes(brt_gpu *gpu) {
    hip_gpu *self = (hip_gpu *)gpu;
    size_t free_bytes = 0;
    size_t total = 0;
    if (!succeeds(self, INSIDE(self, self->api.hipMemGetInfo(&free_bytes, &total)))) {
        return -1;
    }
    return brt_max((int64_t)free_bytes,
                   self->gpu.traits.shares_host_memory ? brt_host_available_bytes(false) : 0);
}

/* On an APU hipMalloc may draw on a small carve-out alone, but kernels work just as well in the
 * host's memory, in place. Managed memory would need hipMemAdvise, which crashes on APUs. */
static hip_result take_memory(const hip_gpu *self, size_t bytes, void **array) {
    hip_result result = self->api.hipMalloc(array, bytes);
    if (result == HIP_NO_MEMORY && self->gpu.traits.shares_host_memory &&
        (int64_t)bytes <= brt_host_available_bytes(false)) {
        self->api.hipGetLastError();
        result = self->api.hipHostMalloc(array, bytes, HIP_HOST_NON_COHERENT);
    }
    return result;
}

/* Freeing needs no current device, and so works on a lost one. */
static void hip_release(brt_gpu *gpu, void *array) {
    hip_gpu *self = (hip_gpu *)gpu;
    hip_pointer_facts facts;
    const bool is_on_device = brt_describe_hip_pointer(&self->api, array, &facts);
    succeeds(self, is_on_device ? self->api.hipFree(array) : self->api.hipHostFree(array));
}

/* Memory may have been taken before the caller's device failed to come back. */
static berth_status keep_or_release(brt_gpu *gpu, berth_status status, void **array) {
    if (status && *array) {
        hip_release(gpu, *array);
        *array = NULL;
    }
    return status;
}

static berth_status hip_allocate(brt_gpu *gpu, int64_t bytes, void **array, berth_error *error) {
    hip_gpu *self = (hip_gpu *)gpu;
    berth_status status =
        check(self, INSIDE(self, take_memory(self, (size_t)bytes, array)), "allocate", error);
    if (status == BERTH_OUT_OF_MEMORY) {
        brt_describe(error, status, "%s has %" PRId64 " MiB free, and %" PRId64 " MiB are needed",
                     gpu->traits.spelling, hip_free_bytes(gpu) / BRT_MIB,
                     brt_divide_up(bytes, BRT_MIB));
    }
    return keep_or_release(gpu, status, array);
}

static berth_status hip_allocate_host(brt_gpu *gpu, int64_t bytes, void **host,
                                      berth_error *error) {
    hip_gpu *self = (hip_gpu *)gpu;
    hip_result result = INSIDE(self, self->api.hipHostMalloc(host, (size_t)bytes, 0));
    return keep_or_release(gpu, check(self, result, "pin the host's memory", error), host);
}

/* The query has the deadline, and the synchronisation makes the GPU's writes visible. */
static hip_result await(hip_gpu *self) {
    hip_result result;
    double since_ms = 0;
    do {
        result = self->api.hipStreamQuery(self->gpu.stream);
    } while (result == HIP_NOT_READY && brt_keep_waiting(&self->gpu, &since_ms));
    return result ? result : self->api.hipStreamSynchronize(self->gpu.stream);
}

static berth_status hip_wait(brt_gpu *gpu, berth_error *error) {
    hip_gpu *self = (hip_gpu *)gpu;
    return check(self, INSIDE(self, await(self)), "finish its work", error);
}

/* The caller's memory goes to the runtime as it is, with no stage between. Such a copy blocks, so
 * the wait that has a deadline comes before it. */
static hip_result copy_bytes(hip_gpu *self, const brt_gpu_copy *copy) {
    char *array = (char *)copy->array + copy->offset;
    hip_result result = copy->is_queued ? HIP_OK : await(self);
    if (!result) {
        result = self->api.hipMemcpyAsync(copy->to_host ? copy->host : array,
                                          copy->to_host ? array : copy->host, (size_t)copy->bytes,
                                          HIP_EITHER_WAY, self->gpu.stream);
    }
    return result || copy->is_queued ? result : await(self);
}

static berth_status hip_copy(brt_gpu *gpu, const brt_gpu_copy *copy, berth_error *error) {
    hip_gpu *self = (hip_gpu *)gpu;
    return check(self, INSIDE(self, copy_bytes(self, copy)), brt_copy_action(copy), error);
}

/* A module reads its code object when a kernel is first asked for, so that must outlive it. */
typedef struct {
    hip_module module;
    brt_binary code;
} hip_kernels;

static void empty(hip_gpu *self, hip_kernels *loaded) {
    if (loaded->module) {
        succeeds(self, self->api.hipModuleUnload(loaded->module));
    }
    brt_free(loaded->code.data);
    *loaded = (hip_kernels){0};
}

static void hip_unload(brt_gpu *gpu, void *program, void *const *kernels, int count) {
    (void)kernels;
    (void)count;
    empty((hip_gpu *)gpu, program);
    brt_free(program);
}

static berth_status load_module(hip_gpu *self, hip_kernels *loaded, berth_error *error) {
    return check(self,
                 INSIDE(self, self->api.hipModuleLoadData(&loaded->module, loaded->code.data)),
                 "load the solver's kernels", error);
}

static berth_status hip_load(brt_gpu *gpu, const brt_gpu_code *code, void **program,
                             berth_error *error) {
    hip_gpu *self = (hip_gpu *)gpu;
    hip_kernels *loaded = *program = BRT_NEW_ZEROED(hip_kernels, 1);
    if (!loaded) {
        return brt_no_memory(error, "a device's kernels");
    }
    struct stat file = {0};
    stat(self->api.path, &file);
    char compiler[PATH_MAX + 64];
    snprintf(compiler, sizeof compiler, "HIP %d %s %jd", self->api.version, self->api.path,
             (intmax_t)file.st_mtime);
    const brt_kernel_key key = {code->source, code->defines, compiler, self->target};
    if (brt_recall_kernels(&key, &loaded->code) && !load_module(self, loaded, NULL)) {
        return BERTH_OK;
    }
    empty(self, loaded);
    berth_error cause;
    if (brt_compile_hip(&self->api, &key, &loaded->code, &cause)) {
        return brt_fail(error, BERTH_DEVICE_FAILED, "%s (%s) has no kernels: %s",
                        gpu->traits.spelling, self->target, cause.message);
    }
    berth_status status = load_module(self, loaded, error);
    if (!status) {
        brt_remember_kernels(&key, &loaded->code);
    }
    return status;
}

static berth_status hip_find(brt_gpu *gpu, void *program, const char *name, void **kernel,
                             berth_error *error) {
    hip_gpu *self = (hip_gpu *)gpu;
    const hip_kernels *loaded = program;
    hip_function function = NULL;
    hip_result result =
        INSIDE(self, self->api.hipModuleGetFunction(&function, loaded->module, name));
    *kernel = function;
    return check(self, result, "find a kernel", error);
}

static berth_status hip_launch(brt_gpu *gpu, const brt_launch *launch, berth_error *error) {
    hip_gpu *self = (hip_gpu *)gpu;
    void *arguments[BRT_LAUNCH_ARRAYS + 1];
    brt_point_at_arguments(launch, arguments);
    const int64_t *groups = launch->groups;
    return check(self,
                 INSIDE(self, self->api.hipModuleLaunchKernel(launch->kernel, groups[0], groups[1],
                                                              groups[2], launch->threads, 1, 1, 0,
                                                              gpu->stream, arguments, NULL)),
                 "launch a kernel", error);
}

const brt_gpu_driver brt_hip_driver = {
    .bytes = sizeof(hip_gpu),
    .page_bytes = 2 * BRT_MIB,
    .open = hip_open,
    .extent = hip_extent,
    .free_bytes = hip_free_bytes,
    .allocate = hip_allocate,
    .release = hip_release,
    .allocate_host = hip_allocate_host,
    .release_host = hip_release,
    .copy = hip_copy,
    .wait = hip_wait,
    .load = hip_load,
    .find = hip_find,
    .unload = hip_unload,
    .launch = hip_launch,
};
