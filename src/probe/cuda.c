/* The CUDA driver. */
#include "probe/probe.h"

#include "vendor/cuda_probe.h"

extern const char brt_check_ptx[];

static struct {
    CUDA_COMMON_FUNCTIONS(BRT_FUNCTION_FIELD)
    CUDA_PROBE_FUNCTIONS(BRT_FUNCTION_FIELD)
} cuda;

static struct { CUDA_OPTIONAL_PROBE_FUNCTIONS(BRT_FUNCTION_FIELD) } optional;

static bool has_devices;

static const char *error_name(int code) {
    const char *name = NULL;
    return cuda.cuGetErrorName(code, &name) == CUDA_OK ? name : NULL;
}

static void load(const char *argument) {
    (void)argument;
    static const char *const names[] = {CUDA_COMMON_FUNCTIONS(BRT_FUNCTION_NAME)
                                            CUDA_PROBE_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    static const char *const optional_names[] = {CUDA_OPTIONAL_PROBE_FUNCTIONS(BRT_FUNCTION_NAME)
                                                     NULL};
    void *library = brt_require_library((const char *[]){CUDA_SONAME, NULL}, names, &cuda);
    brt_library_bind(library, optional_names, &optional, NULL);
    brt_name_codes_with(error_name);
    brt_stage("initialise");
    int version = 0;
    if (cuda.cuDriverGetVersion(&version) == CUDA_OK) {
        brt_say("version", "%d", version);
    }
    cuda_result result = cuda.cuInit(0);
    brt_require(result == CUDA_NO_DEVICE ? CUDA_OK : result, "cuInit");
    has_devices = result == CUDA_OK;
}

static int count(void) {
    int devices = 0;
    if (has_devices) {
        brt_require(cuda.cuDeviceGetCount(&devices), "cuDeviceGetCount");
    }
    return devices;
}

static int attribute(int which, cuda_device device) {
    int value = 0;
    return cuda.cuDeviceGetAttribute(&value, which, device) == CUDA_OK ? value : BERTH_UNKNOWN;
}

static cuda_device device_at(int index) {
    cuda_device device = 0;
    brt_require(cuda.cuDeviceGet(&device, index), "cuDeviceGet");
    return device;
}

static void describe(int index) {
    static const int unified[] = {CUDA_MANAGED_MEMORY,     CUDA_CONCURRENT_ACCESS,
                                  CUDA_PAGEABLE_ACCESS,    CUDA_HOST_PAGE_TABLES,
                                  CUDA_DIRECT_HOST_ACCESS, CUDA_HOST_ATOMICS};
    cuda_device device = device_at(index);
    char name[256] = "";
    uint8_t uuid[16] = {0};
    size_t total = 0;
    cuda.cuDeviceGetName(name, sizeof name - 1, device);
    brt_say("name", "%s", name);
    if (optional.cuDeviceGetUuid_v2 && !optional.cuDeviceGetUuid_v2((cuda_uuid *)uuid, device)) {
        brt_say_uuid(uuid);
    }
    char luid[8] = {0};
    if (optional.cuDeviceGetLuid && !optional.cuDeviceGetLuid(luid, &(unsigned){0}, device)) {
        brt_say_luid(luid);
    }
    brt_say_pci(attribute(CUDA_PCI_DOMAIN, device), attribute(CUDA_PCI_BUS, device),
                attribute(CUDA_PCI_SLOT, device), 0);
    brt_say("arch", "sm_%d%d", attribute(CUDA_CAPABILITY_MAJOR, device),
            attribute(CUDA_CAPABILITY_MINOR, device));
    brt_say("integrated", "%d", attribute(CUDA_INTEGRATED, device));
    brt_say("fp64", "1");
    if (cuda.cuDeviceTotalMem_v2(&total, device) == CUDA_OK) {
        brt_say_number("total", total);
    }
    brt_say_unified(unified, attribute, device);
}

static void check(int index) {
    cuda_device device = device_at(index);
    cuda_context context = NULL;
    size_t free = 0;
    size_t total = 0;
    brt_require(cuda.cuDevicePrimaryCtxRetain(&context, device), "cuDevicePrimaryCtxRetain");
    brt_require(cuda.cuCtxPushCurrent_v2(context), "cuCtxPushCurrent");
    if (cuda.cuMemGetInfo_v2(&free, &total) == CUDA_OK) {
        brt_say_number("free", free);
    }

    brt_stage("copy");
    brt_test_data data = brt_test_input();
    brt_test_data back = {0};
    cuda_address array = 0;
    brt_require(cuda.cuMemAlloc_v2(&array, sizeof data), "cuMemAlloc");
    brt_require(cuda.cuMemcpyHtoD_v2(array, &data, sizeof data), "cuMemcpyHtoD");
    brt_require(cuda.cuMemcpyDtoH_v2(&back, array, sizeof back), "cuMemcpyDtoH");
    brt_require_copy(&back);

    brt_stage("kernel");
    cuda_module module = NULL;
    cuda_function kernel = NULL;
    brt_require(cuda.cuModuleLoadData(&module, brt_check_ptx), "cuModuleLoadData");
    brt_require(cuda.cuModuleGetFunction(&kernel, module, BRT_TEST_KERNEL), "cuModuleGetFunction");
    brt_require(cuda.cuLaunchKernel(kernel, BRT_TEST_GROUPS, 1, 1, BRT_TEST_GROUP_SIZE, 1, 1, 0,
                                    NULL, (void *[]){&array}, NULL),
                "cuLaunchKernel");
    brt_require(cuda.cuMemcpyDtoH_v2(&back, array, sizeof back), "cuMemcpyDtoH");
    brt_require_result(&back);

    brt_begin_release();
    cuda.cuCtxPopCurrent_v2(&context);
    cuda.cuDevicePrimaryCtxRelease_v2(device);
}

const brt_source brt_cuda_source = {
    .name = "cuda", .load = load, .count = count, .describe = describe, .check = check};
