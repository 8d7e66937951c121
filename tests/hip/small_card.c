/* An OpenCL layer that holds a device to the limits of a small card: version 1.2, work-groups of
 * 256, 32 KiB of local memory and 2 MiB in one allocation. SMALL_CARD may add any of the words
 *
 *     gpu       it says that it is one
 *     cramped   it has 1 MiB of memory of its own
 *     radeon    it is AMD's gfx1100 on PCI bus 3, and says that 512 KiB are free
 *     single    it has no doubles
 *     tiny      its work-groups hold only 64
 *     sourceless, choosy    it takes no source, or no binary
 *     stuck     no wait ever ends
 *     reset     as Intel's runtime after a reset: a poll sees no end, and a blocking wait fails
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { GROUP_SIZE = 256, LOCAL_BYTES = 32 << 10, ALLOCATION_BYTES = 2 << 20 };

static const cl_icd_dispatch *real;

static bool is(const char *word) {
    const char *words = getenv("SMALL_CARD");
    return words && strstr(words, word);
}

static cl_int answer(const void *value, size_t bytes, size_t room, void *to, size_t *used) {
    if (used) {
        *used = bytes;
    }
    if (to && room >= bytes) {
        memcpy(to, value, bytes);
    }
    return to && room < bytes ? CL_INVALID_VALUE : CL_SUCCESS;
}

#define ANSWER(type, value) answer(&(type){value}, sizeof(type), room, to, used)

static cl_int describe(cl_device_id device, cl_device_info what, size_t room, void *to,
                       size_t *used) {
    if (what == CL_DEVICE_VERSION) {
        return answer("OpenCL 1.2 ", sizeof "OpenCL 1.2 ", room, to, used);
    }
    if (what == CL_DEVICE_MAX_WORK_GROUP_SIZE) {
        return ANSWER(size_t, is("tiny") ? 64 : GROUP_SIZE);
    }
    if (what == CL_DEVICE_LOCAL_MEM_SIZE || what == CL_DEVICE_MAX_MEM_ALLOC_SIZE) {
        return ANSWER(cl_ulong, what == CL_DEVICE_LOCAL_MEM_SIZE ? LOCAL_BYTES : ALLOCATION_BYTES);
    }
    if (what == CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV) {
        return ANSWER(cl_bool, CL_TRUE);
    }
    if (what == CL_DEVICE_GLOBAL_MEM_SIZE && is("cramped")) {
        return ANSWER(cl_ulong, 1 << 20);
    }
    if (what == CL_DEVICE_HOST_UNIFIED_MEMORY && is("cramped")) {
        return ANSWER(cl_bool, CL_FALSE);
    }
    if (what == CL_DEVICE_VENDOR_ID && is("radeon")) {
        return ANSWER(cl_uint, 0x1002);
    }
    if (what == CL_DEVICE_NAME && is("radeon")) {
        return answer("gfx1100", sizeof "gfx1100", room, to, used);
    }
    if (what == CL_DEVICE_GLOBAL_FREE_MEMORY_AMD && is("radeon")) {
        return answer((size_t[]){512, 512}, 2 * sizeof(size_t), room, to, used);
    }
    if (what == CL_DEVICE_PCI_BUS_INFO_KHR && is("radeon")) {
        return ANSWER(cl_device_pci_bus_info_khr, .pci_bus = 3);
    }
    if (what == CL_DEVICE_TYPE && is("gpu")) {
        return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    }
    if (what == CL_DEVICE_DOUBLE_FP_CONFIG && is("single")) {
        return ANSWER(cl_device_fp_config, 0);
    }
    return real->clGetDeviceInfo(device, what, room, to, used);
}

static cl_mem allocate(cl_context in, cl_mem_flags flags, size_t bytes, void *host, cl_int *code) {
    if (bytes > ALLOCATION_BYTES) {
        *code = CL_INVALID_BUFFER_SIZE;
        return NULL;
    }
    return real->clCreateBuffer(in, flags, bytes, host, code);
}

static cl_program take_source(cl_context in, cl_uint count, const char **texts,
                              const size_t *lengths, cl_int *code) {
    if (is("sourceless")) {
        *code = CL_COMPILER_NOT_AVAILABLE;
        return NULL;
    }
    return real->clCreateProgramWithSource(in, count, texts, lengths, code);
}

static cl_program take_binary(cl_context in, cl_uint count, const cl_device_id *devices,
                              const size_t *sizes, const unsigned char **binaries, cl_int *verdicts,
                              cl_int *code) {
    if (is("choosy")) {
        *code = CL_INVALID_BINARY;
        return NULL;
    }
    return real->clCreateProgramWithBinary(in, count, devices, sizes, binaries, verdicts, code);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices,
                    const char *options, void (*notify)(cl_program, void *), void *data) {
    return options && strstr(options, "-cl-std=") && !strstr(options, "-cl-std=CL1.2")
               ? CL_INVALID_BUILD_OPTIONS
               : real->clBuildProgram(program, count, devices, options, notify, data);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *first,
                     const size_t *total, const size_t *group, cl_uint waits,
                     const cl_event *events, cl_event *event) {
    size_t threads = 1;
    for (cl_uint axis = 0; group && axis < axes; axis++) {
        threads *= group[axis];
    }
    cl_ulong local_bytes = 0;
    cl_int code = real->clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE,
                                                 sizeof local_bytes, &local_bytes, NULL);
    if (code || threads > GROUP_SIZE || local_bytes > LOCAL_BYTES) {
        return threads > GROUP_SIZE ? CL_INVALID_WORK_GROUP_SIZE : CL_OUT_OF_RESOURCES;
    }
    return real->clEnqueueNDRangeKernel(queue, kernel, axes, first, total, group, waits, events,
                                        event);
}

static cl_int poll_event(cl_event event, cl_event_info what, size_t room, void *to, size_t *used) {
    return is("stuck") || is("reset") ? ANSWER(cl_int, CL_SUBMITTED)
                                      : real->clGetEventInfo(event, what, room, to, used);
}

static cl_int wait_for(cl_uint count, const cl_event *events) {
    while (is("stuck")) {
        sleep(1);
    }
    return is("reset") ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
                       : real->clWaitForEvents(count, events);
}

cl_int clGetLayerInfo(cl_layer_info what, size_t room, void *to, size_t *used) {
    return what == CL_LAYER_API_VERSION ? ANSWER(cl_layer_api_version, CL_LAYER_API_VERSION_100)
                                        : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *own_entries,
                   const cl_icd_dispatch **own) {
    static const cl_icd_dispatch changed = {.clGetDeviceInfo = describe,
                                            .clCreateBuffer = allocate,
                                            .clCreateProgramWithSource = take_source,
                                            .clCreateProgramWithBinary = take_binary,
                                            .clBuildProgram = build,
                                            .clEnqueueNDRangeKernel = launch,
                                            .clWaitForEvents = wait_for,
                                            .clGetEventInfo = poll_event};
    (void)entries;
    real = target;
    *own = &changed;
    *own_entries = sizeof changed / sizeof(void *);
    return CL_SUCCESS;
}
