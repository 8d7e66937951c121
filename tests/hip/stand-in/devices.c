#include "runtime.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

hip_ledger ledger;
_Thread_local int current_device;
static _Thread_local hipError_t last_error;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

const char *target_of(int device) {
    static _Thread_local char target[64];
    const char *list = getenv("STAND_IN_TARGETS");
    for (; list && device; device--) {
        list = strchr(list, ',');
        list = list ? list + 1 : NULL;
    }
    if (!list || !*list) {
        return "";
    }
    snprintf(target, sizeof target, "%.*s%s", (int)strcspn(list, ","), list,
             strncmp(list, "gfx9", 4) ? "" : ":xnack-");
    return target;
}

hipError_t begin_call(const char *name) {
    pthread_mutex_lock(&lock);
    ledger.calls++;
    if (ledger.failing_call && ledger.is_lost && ledger.calls >= ledger.failing_call) {
        return hipErrorLaunchFailure;
    }
    return ledger.calls == ledger.failing_call ? hipErrorOutOfMemory
           : has_fault(name)                   ? hipErrorNotReady
                                               : hipSuccess;
}

hipError_t end_call(hipError_t result) {
    pthread_mutex_unlock(&lock);
    last_error = result && result != hipErrorNotReady ? result : last_error;
    return result;
}

hipError_t hipGetLastError(void) {
    hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

const char *hipGetErrorName(hipError_t error) {
    return error == hipErrorOutOfMemory ? "hipErrorOutOfMemory" : "hipErrorUnknown";
}

hipError_t hipRuntimeGetVersion(int *version) {
    *version = HIP_VERSION;
    return hipSuccess;
}

static hipError_t exists(int device) {
    return *target_of(device) ? hipSuccess : hipErrorInvalidDevice;
}

hipError_t hipGetDeviceCount(int *count) {
    for (*count = 0; !exists(*count);) {
        ++*count;
    }
    return CALL(*count ? hipSuccess : hipErrorNoDevice);
}

hipError_t hipSetDevice(int device) {
    hipError_t result = CALL(exists(device));
    current_device = result ? current_device : device;
    return result;
}

hipError_t hipGetDevice(int *device) {
    *device = current_device;
    return CALL(hipSuccess);
}

hipError_t hipDeviceGetName(char *name, int length, hipDevice_t device) {
    snprintf(name, (size_t)length, "Stand-in %s", target_of(device));
    return CALL(exists(device));
}

/* From 6 on, the header makes this hipGetDevicePropertiesR0600. */
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
    memset(properties, 0, sizeof *properties);
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s", target_of(device));
    return CALL(exists(device));
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
    switch (attribute) {
    case hipDeviceAttributeMultiprocessorCount:
        *value = 4;
        return CALL(exists(device));
    case hipDeviceAttributeIntegrated:
        *value = HIP_VERSION >= 60200000 && strstr(target_of(device), "gfx1103");
        return CALL(exists(device));
    default:
        return CALL(hipErrorInvalidValue);
    }
}

/* Every stream shares the one queue, and holds only its device's number. */
hipError_t hipStreamCreate(hipStream_t *stream) {
    static int numbers[] = {0, 1, 2, 3};
    *stream = (hipStream_t)&numbers[current_device];
    return hipSuccess;
}

int hipGetStreamDeviceId(hipStream_t stream) {
    return stream ? *(int *)stream : current_device;
}
