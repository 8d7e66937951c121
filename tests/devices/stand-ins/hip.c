/* libamdhip64, of whichever release's header it is compiled against. */
#include "script.h"

#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int64_t release(void) {
    return number_of(WHOLE_API, "version", HIP_VERSION) / 100000;
}

/* The runtime checks only an override's syntax, and reads one for each node from 6.3 on. NULL if
 * that is wrong, and then it starts on no GPU. */
static const char *target_of(int device) {
    static char target[32];
    char variable[48];
    snprintf(variable, sizeof variable, "HSA_OVERRIDE_GFX_VERSION_%d", device + 1);
    const char *value = release() >= 603 ? getenv(variable) : NULL;
    value = value ? value : getenv("HSA_OVERRIDE_GFX_VERSION");
    unsigned parts[3];
    if (!value) {
        return text_of(device, "arch", "");
    }
    if (sscanf(value, "%u.%u.%u%c", parts, parts + 1, parts + 2, &(char){0}) != 3 ||
        parts[0] > 63 || parts[1] > 255 || parts[2] > 255) {
        return NULL;
    }
    snprintf(target, sizeof target, "gfx%u%x%x", parts[0], parts[1], parts[2]);
    return target;
}

hipError_t hipRuntimeGetVersion(int *version) {
    *version = (int)number_of(WHOLE_API, "version", HIP_VERSION);
    return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count) {
    int result = act(WHOLE_API, "hipGetDeviceCount");
    *count = device_count();
    for (int device = 0; device < *count; device++) {
        *count = target_of(device) ? *count : 0;
    }
    return result || *count ? result : hipErrorNoDevice;
}

const char *hipGetErrorName(hipError_t error) {
    return error == hipErrorNoBinaryForGpu ? "hipErrorNoBinaryForGpu" : "hipErrorUnknown";
}

hipError_t hipDeviceGetName(char *name, int length, hipDevice_t device) {
    snprintf(name, (size_t)length, "%s", text_of(device, "name", "Stand-in"));
    return hipSuccess;
}

/* From 6 on, the header makes this hipGetDevicePropertiesR0600. */
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
    memset(properties, 0, sizeof *properties);
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s", target_of(device));
#if HIP_VERSION_MAJOR >= 6
    copy_luid(device, properties->luid);
#endif
    return hipSuccess;
}

#if HIP_VERSION_MAJOR >= 6
/* The plain name is still exported, and succeeds with another layout. */
int fill_other_layout(void *properties) __asm__("hipGetDeviceProperties");
int fill_other_layout(void *properties) {
    memset(properties, 'x', sizeof(hipDeviceProp_t));
    return hipSuccess;
}
#endif

static int64_t attribute_of(hipDeviceAttribute_t attribute, int device) {
    switch (attribute) {
    case hipDeviceAttributePciDomainID:
        return address_of(device).domain;
    case hipDeviceAttributePciBusId:
        return address_of(device).bus;
    case hipDeviceAttributePciDeviceId:
        return address_of(device).slot;
    case hipDeviceAttributeMultiprocessorCount:
        return 4;
    case hipDeviceAttributeIntegrated:
        return release() >= 602 && number_of(device, "integrated", 0);
    case hipDeviceAttributeManagedMemory:
        return number_of(device, "managed", 1);
    case hipDeviceAttributeConcurrentManagedAccess:
        return number_of(device, "concurrent", 1);
    case hipDeviceAttributePageableMemoryAccess:
        return number_of(device, "pageable", 0);
    case hipDeviceAttributePageableMemoryAccessUsesHostPageTables:
        return number_of(device, "host_tables", 0);
    case hipDeviceAttributeDirectManagedMemAccessFromHost:
        return number_of(device, "direct", 0);
    case hipDeviceAttributeHostNativeAtomicSupported:
        return number_of(device, "atomics", 0);
    default:
        return -1;
    }
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
    *value = (int)attribute_of(attribute, device);
    return *value < 0 ? hipErrorInvalidValue : hipSuccess;
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device) {
    *bytes = (size_t)number_of(device, "total", 0);
    return hipSuccess;
}

hipError_t hipSetDevice(int device) {
    current_device = device;
    return act(device, "context");
}

hipError_t hipGetDevice(int *device) {
    *device = current_device;
    return hipSuccess;
}

hipError_t hipMemGetInfo(size_t *free, size_t *total) {
    *free = (size_t)number_of(current_device, "free", 0);
    return hipDeviceTotalMem(total, current_device);
}

hipError_t hipMalloc(void **array, size_t bytes) {
    *array = malloc(bytes);
    return act(current_device, "allocate");
}

hipError_t hipFree(void *array) {
    free(array);
    return hipSuccess;
}

hipError_t hipMemcpy(void *to, const void *from, size_t bytes, hipMemcpyKind kind) {
    memcpy(to, from, bytes);
    return kind == hipMemcpyHostToDevice || kind == hipMemcpyDeviceToHost ? hipSuccess
                                                                          : hipErrorInvalidValue;
}

/* The stand-in compiler's code is the name of its target. */
hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
    *module = handle_of(current_device);
    return strcmp(image, target_of(current_device)) ? hipErrorNoBinaryForGpu : hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned groups, unsigned groups_y,
                                 unsigned groups_z, unsigned lanes, unsigned lanes_y,
                                 unsigned lanes_z, unsigned shared_bytes, hipStream_t stream,
                                 void **arguments, void **extra) {
    (void)function;
    if (groups_y * groups_z * lanes_y * lanes_z != 1 || shared_bytes || stream || extra) {
        return hipErrorInvalidValue;
    }
    run_kernel(*(uint32_t **)arguments[0], (size_t)groups * lanes);
    return act(current_device, "launch");
}

ONLY_ACTS(hipModuleGetFunction)

/* Enough for the solver to open a device and plan. */
ONLY_ACTS(hipGetLastError)
ONLY_ACTS(hipGetStreamDeviceId)
ONLY_ACTS(hipStreamQuery)
ONLY_ACTS(hipStreamSynchronize)
ONLY_ACTS(hipStreamIsCapturing)
ONLY_ACTS(hipMemGetAddressRange)
ONLY_ACTS(hipHostMalloc)
ONLY_ACTS(hipHostFree)
ONLY_ACTS(hipMemcpyAsync)
ONLY_ACTS(hipEventCreateWithFlags)
ONLY_ACTS(hipEventRecord)
ONLY_ACTS(hipEventQuery)
ONLY_ACTS(hipEventDestroy)
ONLY_ACTS(hipModuleUnload)

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *pointer) {
    (void)attributes, (void)pointer;
    return hipErrorInvalidValue;
}
