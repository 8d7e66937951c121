/* AMD cards through HIP 5, 6 or 7. */
#include "device/driver.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "device/graph.h"
#include "device/hip_runtime.h"
#include "device/stages.h"
#include "os/system.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

typedef struct {
    brt_gpu gpu;
    brt_hip api;
    int device;
    int callers_device;
    char target[256];  /* such as "gfx90a:sramecc+:xnack-" */
    brt_stages stages; /* none on an APU */
    hip_event stage_done[BRT_STAGES];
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
    snprintf(traits->driver, sizeof traits->driver, "%d", api->version);
    traits->shares_host_memory = integrated;
    traits->launch_flops = brt_launch_flops(&self->gpu, brt_has_wddm());
    traits->has_fp64 = true;
    traits->largest_array_bytes = INT64_MAX;
    return result ? result : read_target(self);
}

/* With no event, it waits for the whole stream. The query has the deadline, and the synchronisation
 * makes the GPU's writes visible. */
static hip_result await(hip_gpu *self, hip_event event) {
    hip_result result;
    double since_ms = 0;
    do {
        result =
            event ? self->api.hipEventQuery(event) : self->api.hipStreamQuery(self->gpu.stream);
    } while (result == HIP_NOT_READY && brt_keep_waiting(&self->gpu, &since_ms));
    return result || event ? result : self->api.hipStreamSynchronize(self->gpu.stream);
}

static hip_result queue_copy(const hip_gpu *self, const brt_gpu_copy *copy) {
    char *array = (char *)copy->array + copy->offset;
    return self->api.hipMemcpyAsync(copy->to_host ? copy->host : array,
                                    copy->to_host ? array : copy->host, (size_t)copy->bytes,
                                    HIP_EITHER_WAY, self->gpu.stream);
}

static hip_result queue_stage(brt_gpu *gpu, const brt_gpu_copy *chunk, int stage) {
    const hip_gpu *self = (hip_gpu *)gpu;
    const hip_result result = queue_copy(self, chunk);
    return result ? result : self->api.hipEventRecord(self->stage_done[stage], gpu->stream);
}

static hip_result await_stage(brt_gpu *gpu, int stage) {
    return await((hip_gpu *)gpu, ((hip_gpu *)gpu)->stage_done[stage]);
}

static hip_result make_stages(hip_gpu *self) {
    hip_result result = self->api.hipHostMalloc((void **)&self->stages.pinned,
                                                (size_t)BRT_STAGES * BRT_STAGE_BYTES, 0);
    for (int i = 0; i < BRT_STAGES && !result; i++) {
        result = self->api.hipEventCreateWithFlags(&self->stage_done[i], HIP_EVENT_WITHOUT_TIMING);
    }
    return result;
}

static berth_status hip_open(brt_gpu *gpu, const brt_gpu_request *request, berth_error *error) {
    hip_gpu *self = (hip_gpu *)gpu;
    berth_status status = brt_load_hip((int)brt_max(request->index, 0), &self->api, error);
    status = status ? status : choose_device(self, request, error);
    gpu->stream = request->stream;
    status = status ? status : check(self, read_traits(self), "start", error);
    brt_gpu_room room;
    status = status ? status : brt_check_override(gpu, &room, error);
    if (!status && self->api.version < brt_hip_release(6, 2)) {
        /* Until then HIP calls every APU a card. */
        gpu->traits.shares_host_memory = room.is_integrated;
    }
    if (status || gpu->traits.shares_host_memory) {
        return status;
    }
    self->stages = (brt_stages){NULL, request->host_threads, queue_stage, await_stage};
    return check(self, INSIDE(self, make_stages(self)), "start", error);
}

static void hip_close(brt_gpu *gpu) {
    hip_gpu *self = (hip_gpu *)gpu;
    for (int i = 0; i < BRT_STAGES && self->stage_done[i]; i++) {
        succeeds(self, await(self, self->stage_done[i]));
        succeeds(self, self->api.hipEventDestroy(self->stage_done[i]));
    }
    if (self->stages.pinned && !gpu->is_stuck) {
        succeeds(self, self->api.hipHostFree(self->stages.pinned));
    }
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

static void hip_describe(brt_gpu *gpu, brt_runtime_view *view) {
    hip_gpu *self = (hip_gpu *)gpu;
    size_t free_bytes = 0;
    size_t total = 0;
    view->api = BERTH_HIP;
    view->version = self->api.version;
    view->target = self->target;
    view->integrated = gpu->traits.shares_host_memory;
    succeeds(self, self->api.hipDeviceGetAttribute(&view->domain, HIP_PCI_DOMAIN, self->device));
    succeeds(self, self->api.hipDeviceGetAttribute(&view->bus, HIP_PCI_BUS, self->device));
    succeeds(self, self->api.hipDeviceGetAttribute(&view->slot, HIP_PCI_SLOT, self->device));
    if (succeeds(self, INSIDE(self, self->api.hipMemGetInfo(&free_bytes, &total)))) {
        view->free_bytes = (int64_t)free_bytes;
        view->total_bytes = (int64_t)total;
    }
}

/* On an APU hipMalloc may draw on a small carve-out alone, but kernels work just as well in the
 * host's memory, in place. Managed memory would need hipMemAdvise, which crashes on APUs. */
static hip_result take_memory(const hip_gpu *self, size_t bytes, void **array) {
    hip_result result = self->api.hipMalloc(array, bytes);
    if (result == HIP_NO_MEMORY && self->gpu.traits.shares_host_memory &&
        (int64_t)bytes <= berth_private_host_room(false)) {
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
                     gpu->traits.spelling, brt_gpu_free_bytes(gpu) / BRT_MIB,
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

static berth_status hip_wait(brt_gpu *gpu, berth_error *error) {
    hip_gpu *self = (hip_gpu *)gpu;
    return check(self, INSIDE(self, await(self, NULL)), "finish its work", error);
}

/* On an APU a stage would only add a copy. The runtime blocks on the caller's memory, so there the
 * wait that has a deadline comes first. */
static hip_result copy_bytes(hip_gpu *self, const brt_gpu_copy *copy) {
    if (copy->is_queued) {
        return queue_copy(self, copy);
    }
    if (self->stages.pinned) {
        return brt_copy_in_stages(&self->gpu, &self->stages, copy);
    }
    hip_result result = await(self, NULL);
    result = result ? result : queue_copy(self, copy);
    return result ? result : await(self, NULL);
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

static hip_result add_node(brt_gpu *gpu, void *graph, const brt_launch *launch, void *const *before,
                           size_t count, void **node) {
    void *arguments[BRT_LAUNCH_ARRAYS + 1];
    brt_point_at_arguments(launch, arguments);
    const hip_kernel_node kernel = {
        .block = {launch->threads, 1, 1},
        .function = launch->kernel,
        .grid = {launch->groups[0], launch->groups[1], launch->groups[2]},
        .parameters = arguments};
    return ((hip_gpu *)gpu)
        ->api.graphs.hipGraphAddKernelNode((hip_node *)node, graph, (const hip_node *)before, count,
                                           &kernel);
}

static hip_result build_graph(hip_gpu *self, brt_sequence *sequence) {
    hip_graph graph = NULL;
    hip_executable executable = NULL;
    hip_result result = self->api.graphs.hipGraphCreate(&graph, 0);
    result = result ? result : brt_fill_graph(&self->gpu, graph, sequence, add_node);
    result =
        result ? result : self->api.graphs.hipGraphInstantiate(&executable, graph, NULL, NULL, 0);
    sequence->recording = executable;
    if (graph) {
        succeeds(self, self->api.graphs.hipGraphDestroy(graph));
    }
    return result;
}

/* No card has run these graphs, so they wait to be asked for. */
static berth_status hip_record(brt_gpu *gpu, brt_sequence *sequence, berth_error *error) {
    hip_gpu *self = (hip_gpu *)gpu;
    return self->api.has_graphs && gpu->fast_paths == BRT_ALL_FAST_PATHS
               ? check(self, INSIDE(self, build_graph(self, sequence)), "record a graph", error)
               : BERTH_OK;
}

static berth_status hip_replay(brt_gpu *gpu, void *recording, berth_error *error) {
    hip_gpu *self = (hip_gpu *)gpu;
    return check(self, INSIDE(self, self->api.graphs.hipGraphLaunch(recording, gpu->stream)),
                 "launch a graph", error);
}

static void hip_forget(brt_gpu *gpu, void *recording) {
    hip_gpu *self = (hip_gpu *)gpu;
    succeeds(self, self->api.graphs.hipGraphExecDestroy(recording));
}

static bool hip_is_capturing(brt_gpu *gpu) {
    hip_gpu *self = (hip_gpu *)gpu;
    unsigned status = 0;
    return succeeds(self, INSIDE(self, self->api.hipStreamIsCapturing(gpu->stream, &status))) &&
           status;
}

const brt_gpu_driver brt_hip_driver = {
    .bytes = sizeof(hip_gpu),
    .page_bytes = 2 * BRT_MIB,
    .open = hip_open,
    .close = hip_close,
    .extent = hip_extent,
    .describe = hip_describe,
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
    .record = hip_record,
    .replay = hip_replay,
    .forget = hip_forget,
    .is_capturing = hip_is_capturing,
};
