/* OpenCL. The list holds the devices of all types on all platforms, in order. */
#include "probe/probe.h"

#include "vendor/opencl.h"

extern const char brt_check_cl[];

#define OPENCL_FUNCTIONS(X)      \
    X(clGetPlatformIDs)          \
    X(clGetDeviceIDs)            \
    X(clGetDeviceInfo)           \
    X(clCreateContext)           \
    X(clCreateCommandQueue)      \
    X(clCreateBuffer)            \
    X(clEnqueueWriteBuffer)      \
    X(clEnqueueReadBuffer)       \
    X(clCreateProgramWithSource) \
    X(clBuildProgram)            \
    X(clCreateKernel)            \
    X(clSetKernelArg)            \
    X(clEnqueueNDRangeKernel)    \
    X(clReleaseKernel)           \
    X(clReleaseProgram)          \
    X(clReleaseMemObject)        \
    X(clReleaseCommandQueue)     \
    X(clReleaseContext)

enum { MOST_PLATFORMS = 32 };

static struct { OPENCL_FUNCTIONS(BRT_DECLARED_FIELD) } cl;

static cl_device_id devices[BRT_MOST_DEVICES];

static void load(const char *argument) {
    (void)argument;
    static const char *const names[] = {OPENCL_FUNCTIONS(BRT_DECLARED_NAME) NULL};
    brt_require_library((const char *[]){OPENCL_SONAME, NULL}, names, &cl);
    brt_stage("initialise");
}

static int count(void) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    cl_int result = cl.clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count);
    brt_require(result == CL_PLATFORM_NOT_FOUND_KHR ? CL_SUCCESS : result, "clGetPlatformIDs");
    cl_uint found = 0;
    for (cl_uint i = 0; i < platform_count && i < MOST_PLATFORMS && found < BRT_MOST_DEVICES; i++) {
        cl_uint more = 0;
        if (cl.clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, BRT_MOST_DEVICES - found,
                              devices + found, &more) == CL_SUCCESS) {
            found += more;
        }
    }
    return (int)found;
}

static bool ask(cl_device_id device, cl_device_info what, void *answer, size_t bytes) {
    return cl.clGetDeviceInfo(device, what, bytes, answer, NULL) == CL_SUCCESS;
}

static void say_address(cl_device_id device) {
    cl_device_pci_bus_info_khr at;
    bool has_domain;
    if (!brt_opencl_address(cl.clGetDeviceInfo, device, &at, &has_domain)) {
        return;
    }
    brt_say_pci(at.pci_domain, at.pci_bus, at.pci_device, at.pci_function);
    if (!has_domain) {
        brt_say("no_domain", "1");
    }
}

static void describe(int index) {
    cl_device_id device = devices[index];
    char name[256] = "";
    cl_device_type type = 0;
    cl_uint vendor = 0;
    cl_device_fp_config fp64 = 0;
    if (!ask(device, OPENCL_AMD_BOARD_NAME, name, sizeof name - 1) || !*name) {
        ask(device, CL_DEVICE_NAME, name, sizeof name - 1);
    }
    ask(device, CL_DEVICE_TYPE, &type, sizeof type);
    ask(device, CL_DEVICE_VENDOR_ID, &vendor, sizeof vendor);
    ask(device, CL_DEVICE_DOUBLE_FP_CONFIG, &fp64, sizeof fp64);
    brt_say("name", "%s", name);
    brt_say_number("vendor", vendor);
    brt_say_number("fp64", fp64 != 0);
    /* Oclgrind claims every type at once. */
    if (!(type & CL_DEVICE_TYPE_GPU) || type & CL_DEVICE_TYPE_CPU) {
        brt_say("software", "1");
        return;
    }

    cl_bool unified = CL_FALSE;
    cl_ulong total = 0;
    size_t free_kib[2] = {0};
    uint8_t uuid[CL_UUID_SIZE_KHR] = {0};
    say_address(device);
    if (ask(device, CL_DEVICE_UUID_KHR, uuid, sizeof uuid)) {
        brt_say_uuid(uuid);
    }
    cl_bool has_luid = CL_FALSE;
    cl_uchar luid[CL_LUID_SIZE_KHR];
    if (ask(device, CL_DEVICE_LUID_VALID_KHR, &has_luid, sizeof has_luid) && has_luid &&
        ask(device, CL_DEVICE_LUID_KHR, luid, sizeof luid)) {
        brt_say_luid(luid);
    }
    if (ask(device, CL_DEVICE_HOST_UNIFIED_MEMORY, &unified, sizeof unified)) {
        brt_say_number("integrated", unified);
    }
    if (ask(device, CL_DEVICE_GLOBAL_MEM_SIZE, &total, sizeof total)) {
        brt_say_number("total", total);
    }
    if (ask(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, &total, sizeof total)) {
        brt_say_number("largest", total);
    }
    if (ask(device, OPENCL_AMD_FREE_KIB, free_kib, sizeof free_kib)) {
        brt_say_number("free", (uint64_t)free_kib[0] * 1024);
    }
}

static void download(cl_command_queue queue, cl_mem array, brt_test_data *data) {
    brt_require(cl.clEnqueueReadBuffer(queue, array, CL_TRUE, 0, sizeof *data, data, 0, NULL, NULL),
                "clEnqueueReadBuffer");
}

static void check(int index) {
    cl_int result = CL_SUCCESS;
    cl_context context = cl.clCreateContext(NULL, 1, &devices[index], NULL, NULL, &result);
    brt_require(result, "clCreateContext");
    cl_command_queue queue = cl.clCreateCommandQueue(context, devices[index], 0, &result);
    brt_require(result, "clCreateCommandQueue");

    brt_stage("copy");
    brt_test_data data = brt_test_input();
    brt_test_data back = {0};
    cl_mem array = cl.clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof data, NULL, &result);
    brt_require(result, "clCreateBuffer");
    brt_require(
        cl.clEnqueueWriteBuffer(queue, array, CL_TRUE, 0, sizeof data, &data, 0, NULL, NULL),
        "clEnqueueWriteBuffer");
    download(queue, array, &back);
    brt_require_copy(&back);

    brt_stage("kernel");
    cl_program program =
        cl.clCreateProgramWithSource(context, 1, (const char *[]){brt_check_cl}, NULL, &result);
    brt_require(result, "clCreateProgramWithSource");
    brt_require(cl.clBuildProgram(program, 1, &devices[index], "", NULL, NULL), "clBuildProgram");
    cl_kernel kernel = cl.clCreateKernel(program, BRT_TEST_KERNEL, &result);
    brt_require(result, "clCreateKernel");
    brt_require(cl.clSetKernelArg(kernel, 0, sizeof(cl_mem), &array), "clSetKernelArg");
    size_t items = sizeof data.values / sizeof *data.values;
    brt_require(cl.clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL),
                "clEnqueueNDRangeKernel");
    download(queue, array, &back);
    brt_require_result(&back);

    brt_begin_release();
    cl.clReleaseKernel(kernel);
    cl.clReleaseProgram(program);
    cl.clReleaseMemObject(array);
    cl.clReleaseCommandQueue(queue);
    cl.clReleaseContext(context);
}

const brt_source brt_opencl_source = {
    .name = "opencl", .load = load, .count = count, .describe = describe, .check = check};
