/* libOpenCL, with each device on a platform of its own. "addressed" names the query that gives a
 * device's address: khronos, nvidia or amd. */
#include "script.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <string.h>

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    *count = (cl_uint)device_count();
    for (cl_uint i = 0; i < *count && i < room; i++) {
        platforms[i] = handle_of((int)i);
    }
    return *count ? act(WHOLE_API, "clGetPlatformIDs") : CL_PLATFORM_NOT_FOUND_KHR;
}

static cl_device_type type_of(int device) {
    return text_of(device, "software", NULL) ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id *devices, cl_uint *count) {
    *count = room && type & type_of(device_of(platform));
    if (*count) {
        devices[0] = (cl_device_id)platform;
    }
    return *count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

typedef struct {
    void *value;
    size_t room;
} reply;

static cl_int answer(reply to, const void *value, size_t bytes) {
    if (bytes > to.room) {
        return CL_INVALID_VALUE;
    }
    memcpy(to.value, value, bytes);
    return CL_SUCCESS;
}

#define ANSWER(to, type, ...) answer(to, &(type){__VA_ARGS__}, sizeof(type))

static cl_int answer_address(int device, cl_device_info what, reply to) {
    pci_address at = address_of(device);
    const char *way = at.is_known ? text_of(device, "addressed", "khronos") : "";
    if (what == CL_DEVICE_PCI_BUS_INFO_KHR && !strcmp(way, "khronos")) {
        return ANSWER(to, cl_device_pci_bus_info_khr, at.domain, at.bus, at.slot, 0);
    }
    if (what >= 0x4008 && what <= 0x400A && !strcmp(way, "nvidia")) {
        return ANSWER(to, cl_uint,
                      what == 0x4008   ? at.bus
                      : what == 0x4009 ? at.slot << 3
                                       : at.domain);
    }
    cl_uchar topology[24] = {1, [21] = (cl_uchar)at.bus, (cl_uchar)at.slot};
    return what == CL_DEVICE_TOPOLOGY_AMD && !strcmp(way, "amd")
               ? answer(to, topology, sizeof topology)
               : CL_INVALID_VALUE;
}

cl_int clGetDeviceInfo(cl_device_id handle, cl_device_info what, size_t room, void *value,
                       size_t *bytes) {
    (void)bytes;
    int device = device_of(handle);
    const char *name = text_of(device, "name", "Stand-in");
    reply to = {value, room};
    cl_uchar uuid[CL_UUID_SIZE_KHR];
    size_t free_kib[2] = {0};
    switch (what) {
    case CL_DEVICE_NAME:
        return answer(to, name, strlen(name) + 1);
    case CL_DEVICE_TYPE:
        return ANSWER(to, cl_device_type, type_of(device));
    case CL_DEVICE_VENDOR_ID:
        return ANSWER(to, cl_uint, (cl_uint)number_of(device, "vendor", 0));
    case CL_DEVICE_DOUBLE_FP_CONFIG:
        return ANSWER(to, cl_device_fp_config, number_of(device, "fp64", 1) ? CL_FP_FMA : 0);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return ANSWER(to, cl_bool, (cl_bool)number_of(device, "integrated", 0));
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return ANSWER(to, cl_ulong, (cl_ulong)number_of(device, "total", 0));
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return ANSWER(to, cl_ulong, (cl_ulong)number_of(device, "total", 0) / 4);
    case CL_DEVICE_GLOBAL_FREE_MEMORY_AMD:
        free_kib[0] = (size_t)number_of(device, "free", 0) / 1024;
        return free_kib[0] ? answer(to, free_kib, sizeof free_kib) : CL_INVALID_VALUE;
    case CL_DEVICE_UUID_KHR:
        copy_uuid(device, uuid);
        return answer(to, uuid, sizeof uuid);
    case CL_DEVICE_LUID_VALID_KHR:
        return ANSWER(to, cl_bool, copy_luid(device, uuid));
    case CL_DEVICE_LUID_KHR:
        copy_luid(device, uuid);
        return answer(to, uuid, CL_LUID_SIZE_KHR);
    default:
        return answer_address(device, what, to);
    }
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data,
                           cl_int *result) {
    (void)properties, (void)count, (void)notify, (void)data;
    current_device = device_of(devices[0]);
    *result = act(current_device, "context");
    return handle_of(current_device);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem array, cl_bool blocks, size_t offset,
                            size_t bytes, const void *from, cl_uint count, const cl_event *waits,
                            cl_event *event) {
    (void)queue, (void)array, (void)count, (void)waits, (void)event;
    memcpy((char *)device_buffer + offset, from, bytes);
    return blocks ? CL_SUCCESS : CL_INVALID_VALUE;
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem array, cl_bool blocks, size_t offset,
                           size_t bytes, void *to, cl_uint count, const cl_event *waits,
                           cl_event *event) {
    (void)queue, (void)array, (void)count, (void)waits, (void)event;
    memcpy(to, (char *)device_buffer + offset, bytes);
    return blocks ? CL_SUCCESS : CL_INVALID_VALUE;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *items, const size_t *group,
                              cl_uint count, const cl_event *waits, cl_event *event) {
    (void)queue, (void)kernel, (void)offset, (void)group, (void)count, (void)waits, (void)event;
    run_kernel(device_buffer, items[0]);
    return dimensions == 1 ? act(current_device, "launch") : CL_INVALID_WORK_DIMENSION;
}

ONLY_ACTS(clCreateCommandQueue)
ONLY_ACTS(clCreateBuffer)
ONLY_ACTS(clCreateProgramWithSource)
ONLY_ACTS(clBuildProgram)
ONLY_ACTS(clCreateKernel)
ONLY_ACTS(clSetKernelArg)
ONLY_ACTS(clReleaseKernel)
ONLY_ACTS(clReleaseProgram)
ONLY_ACTS(clReleaseMemObject)
ONLY_ACTS(clReleaseCommandQueue)
ONLY_ACTS(clReleaseContext)
