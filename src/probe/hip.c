/* HIP, both the system's and the one that a build's rocBLAS brings with it. */
#include "probe/probe.h"

#include "base/memory.h"
#include "os/rocm.h"
#include "vendor/hip.h"

#include <stdio.h>

extern const char brt_check_hip[];

static struct { HIP_FUNCTIONS(BRT_FUNCTION_FIELD) } hip;

static struct { HIP_PROPERTY_FUNCTIONS(BRT_FUNCTION_FIELD) } layouts;

static struct { ROCBLAS_FUNCTIONS(BRT_FUNCTION_FIELD) } rocblas;

static const char *const hip_names[] = {HIP_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
static void *runtime;
static int major_version;

static void initialise(void) {
    static const char *const names[] = {HIP_PROPERTY_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    brt_library_bind(runtime, names, &layouts, NULL);
    brt_name_codes_with(hip.hipGetErrorName);
    brt_stage("initialise");
}

static void load(const char *argument) {
    (void)argument;
    brt_hip_files files;
    brt_list_hip_files(&files);
    runtime = brt_require_library(files.names, hip_names, &hip);
    initialise();
}

static int count(void) {
    int devices = 0;
    int version = 0;
    hip_result result = hip.hipGetDeviceCount(&devices);
    if (result == HIP_NO_DEVICE || result == HIP_BAD_DEVICE) {
        return 0;
    }
    brt_require(result, "hipGetDeviceCount");
    brt_require(hip.hipRuntimeGetVersion(&version), "hipRuntimeGetVersion");
    brt_say("version", "%d", version);
    major_version = version / 10000000;
    if (major_version < 5) {
        brt_give_up("failed", "HIP %d is too old: its attributes have other numbers",
                    major_version);
    }
    return devices;
}

static int attribute(int which, int device) {
    int value = 0;
    return hip.hipDeviceGetAttribute(&value, which, device) == HIP_OK ? value : BERTH_UNKNOWN;
}

/* Such as "gfx90a:sramecc+:xnack-". It lasts until the next call. */
static const char *target_of(int device) {
    static _Alignas(16) char properties[HIP_PROPERTIES_ROOM];
    if (layouts.hipGetDevicePropertiesR0600 &&
        layouts.hipGetDevicePropertiesR0600(properties, device) == HIP_OK) {
        return properties + HIP_R0600_TARGET_AT;
    }
    return !layouts.hipGetDevicePropertiesR0600 && layouts.hipGetDeviceProperties &&
                   layouts.hipGetDeviceProperties(properties, device) == HIP_OK
               ? properties + HIP_OLD_TARGET_AT
               : "";
}

static void say_luid(int device) {
    _Alignas(16) char properties[HIP_PROPERTIES_ROOM] = "";
    if (layouts.hipGetDevicePropertiesR0600 &&
        layouts.hipGetDevicePropertiesR0600(properties, device) == HIP_OK) {
        brt_say_luid(properties + HIP_R0600_LUID_AT);
    }
}

static void describe(int device) {
    static const int unified[] = {HIP_MANAGED_MEMORY,   HIP_CONCURRENT_ACCESS,  HIP_PAGEABLE_ACCESS,
                                  HIP_HOST_PAGE_TABLES, HIP_DIRECT_HOST_ACCESS, HIP_HOST_ATOMICS};
    char name[256] = "";
    size_t total = 0;
    hip.hipDeviceGetName(name, sizeof name - 1, device);
    brt_say("name", "%s", name);
    brt_say_pci(attribute(HIP_PCI_DOMAIN, device), attribute(HIP_PCI_BUS, device),
                attribute(HIP_PCI_SLOT, device), 0);
    say_luid(device);
    brt_say("arch", "%s", target_of(device));
    brt_say("integrated", "%d", attribute(HIP_INTEGRATED, device));
    brt_say("fp64", "1");
    if (hip.hipDeviceTotalMem(&total, device) == HIP_OK) {
        brt_say_number("total", total);
    }
    brt_say_unified(unified, attribute, device);
}

static void enter(int device) {
    size_t free = 0;
    size_t total = 0;
    brt_require(hip.hipSetDevice(device), "hipSetDevice");
    if (hip.hipMemGetInfo(&free, &total) == HIP_OK) {
        brt_say_number("free", free);
    }
    brt_stage("copy");
}

static void *upload(const void *data, size_t bytes) {
    void *array = NULL;
    brt_require(hip.hipMalloc(&array, bytes), "hipMalloc");
    brt_require(hip.hipMemcpy(array, data, bytes, HIP_TO_DEVICE), "hipMemcpy");
    return array;
}

static void download(void *data, const void *array, size_t bytes) {
    brt_require(hip.hipMemcpy(data, array, bytes, HIP_TO_HOST), "hipMemcpy");
}

static void *check_copies(int device) {
    enter(device);
    brt_test_data data = brt_test_input();
    brt_test_data back = {0};
    void *array = upload(&data, sizeof data);
    download(&back, array, sizeof back);
    brt_require_copy(&back);
    return array;
}

static void check(int device) {
    void *array = check_copies(device);

    /* A failure here says nothing about the GPU. */
    brt_stage("compile");
    char *code = brt_run_hiprtc(runtime, major_version, target_of(device), brt_check_hip, NULL,
                                &(size_t){0});

    brt_stage("kernel");
    hip_module module = NULL;
    hip_function kernel = NULL;
    brt_require(hip.hipModuleLoadData(&module, code), "hipModuleLoadData");
    brt_require(hip.hipModuleGetFunction(&kernel, module, BRT_TEST_KERNEL), "hipModuleGetFunction");
    brt_require(hip.hipModuleLaunchKernel(kernel, BRT_TEST_GROUPS, 1, 1, BRT_TEST_GROUP_SIZE, 1, 1,
                                          0, NULL, (void *[]){&array}, NULL),
                "hipModuleLaunchKernel");
    brt_test_data back = {0};
    download(&back, array, sizeof back);
    brt_require_result(&back);

    brt_begin_release();
    hip.hipFree(array);
    brt_free(code);
}

const brt_source brt_hip_source = {
    .name = "hip", .load = load, .count = count, .describe = describe, .check = check};

static void check_context(int device) {
    hip.hipFree(check_copies(device));
}

/* What the solver asks before it loads HIP itself. */
const brt_source brt_hip_context_source = {
    .name = "hip-context", .load = load, .count = count, .check = check_context};

/* Looking HIP up through rocBLAS finds the very runtime that it was linked with. Where a lookup
 * does not reach that far, it is the one that has come in with it. */
static void load_rocblas(const char *path) {
    static const char *const names[] = {ROCBLAS_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    runtime = brt_require_library((const char *[]){path, NULL},
                                  (const char *[]){"rocblas_initialize", NULL}, &rocblas);
    brt_library_bind(runtime, names, &rocblas, NULL);
    atomic_ullong never_looked = 0;
    if (brt_library_bind(runtime, hip_names, &hip, NULL) &&
        (!(runtime = brt_library_if_loaded(brt_hip_sonames, &never_looked)) ||
         brt_library_bind(runtime, hip_names, &hip, NULL))) {
        load("");
    } else {
        initialise();
    }
}

/* A build can initialise and still fail every product. */
static void check_product(void) {
    enum { N = 16 };
    float a[N * N];
    float product[N * N] = {0};
    for (int i = 0; i < N * N; i++) {
        a[i] = (float)(i % 7);
    }
    float *input = upload(a, sizeof a);
    float *output = upload(product, sizeof product);
    rocblas_session session = NULL;
    if (rocblas.rocblas_create_handle(&session) ||
        rocblas.rocblas_sgemm(session, ROCBLAS_UNTRANSPOSED, ROCBLAS_UNTRANSPOSED, N, N, N,
                              &(float){1}, input, N, input, N, &(float){0}, output, N)) {
        brt_give_up("failed", "rocblas_sgemm returned an error");
    }
    download(product, output, sizeof product);
    for (int i = 0; i < N * N; i++) {
        float right = 0;
        for (int k = 0; k < N; k++) {
            right += a[i % N + k * N] * a[k + i / N * N];
        }
        if (product[i] != right) {
            brt_give_up("failed", "rocblas_sgemm gave a wrong product");
        }
    }
    brt_say("multiplied", "1");
}

static void check_rocblas(int device) {
    enter(device);
    brt_stage("rocblas");
    rocblas.rocblas_initialize();
    if (rocblas.rocblas_create_handle && rocblas.rocblas_sgemm) {
        brt_stage("product");
        check_product();
    }
}

const brt_source brt_rocblas_source = {.name = "rocblas",
                                       .load = load_rocblas,
                                       .count = count,
                                       .describe = describe,
                                       .check = check_rocblas};
