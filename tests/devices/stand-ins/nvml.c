/* libnvidia-ml. MIG slices come last in the script, each with the "card" that it is part of. */
#include "script.h"

#include <nvml.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static nvmlReturn_t copy_text(int device, const char *name, char *text, unsigned length) {
    const char *value = text_of(device, name, NULL);
    snprintf(text, length, "%s", value ? value : "");
    return value ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

static nvmlReturn_t copy_number(nvmlDevice_t device, const char *name, unsigned *value) {
    *value = (unsigned)number_of(device_of(device), name, 0);
    return text_of(device_of(device), name, NULL) ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlInit_v2(void) {
    int result = act(WHOLE_API, "nvmlInit");
    return result || device_count() ? result : NVML_ERROR_DRIVER_NOT_LOADED;
}

const char *nvmlErrorString(nvmlReturn_t result) {
    return result == NVML_ERROR_UNKNOWN ? "Unknown Error" : NULL;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length) {
    return copy_text(WHOLE_API, "driver", version, length);
}

nvmlReturn_t nvmlSystemGetConfComputeState(nvmlConfComputeSystemState_t *state) {
    *state = (nvmlConfComputeSystemState_t){.ccFeature = number_of(WHOLE_API, "confidential", 0)};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
    for (*count = 0; (int)*count < device_count() && !text_of((int)*count, "card", NULL);) {
        ++*count;
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
    *device = handle_of((int)index);
    return act((int)index, "handle");
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length) {
    return copy_text(device_of(device), "name", name, length);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length) {
    return copy_text(device_of(device), "uuid", uuid, length);
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci) {
    pci_address address = address_of(device_of(device));
    *pci = (nvmlPciInfo_t){.domain = address.domain, .bus = address.bus, .device = address.slot};
    return address.is_known ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
    memory->total = number_of(device_of(device), "total", 0);
    memory->free = number_of(device_of(device), "free", 0);
    memory->used = memory->total - memory->free;
    return act(device_of(device), "memory");
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory) {
    if (memory->version != nvmlMemory_v2 || act(device_of(device), "memory_v2")) {
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    }
    nvmlMemory_t plain;
    nvmlReturn_t result = nvmlDeviceGetMemoryInfo(device, &plain);
    memory->total = plain.total;
    memory->free = plain.free;
    memory->reserved = number_of(device_of(device), "reserved", 0);
    memory->used = plain.used - memory->reserved;
    return result;
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor) {
    *major = (int)number_of(device_of(device), "capability", 86) / 10;
    *minor = (int)number_of(device_of(device), "capability", 86) % 10;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeMode(nvmlDevice_t device, nvmlComputeMode_t *mode) {
    int index = device_of(device);
    *mode = text_of(index, "exclusive", NULL)    ? NVML_COMPUTEMODE_EXCLUSIVE_PROCESS
            : text_of(index, "prohibited", NULL) ? NVML_COMPUTEMODE_PROHIBITED
                                                 : NVML_COMPUTEMODE_DEFAULT;
    return NVML_SUCCESS;
}

/* A list is as in "12:30M,15:1G", of process ids and their memory. */
static nvmlReturn_t list_processes(nvmlDevice_t device, const char *kind, unsigned *count,
                                   nvmlProcessInfo_t *processes) {
    const unsigned room = *count;
    *count = 0;
    for (char *at = (char *)text_of(device_of(device), kind, ""); *at; at += strspn(at, "MG,")) {
        nvmlProcessInfo_t process = {.pid = (unsigned)strtoul(at, &at, 10)};
        process.usedGpuMemory = strtoull(at + 1, &at, 10);
        process.usedGpuMemory <<= *at == 'G' ? 30 : *at == 'M' ? 20 : 0;
        if (++*count <= room) {
            processes[*count - 1] = process;
        }
    }
    return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                     nvmlProcessInfo_t *processes) {
    return list_processes(device, "compute", count, processes);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                      nvmlProcessInfo_t *processes) {
    return list_processes(device, "graphics", count, processes);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                        nvmlProcessInfo_t *processes) {
    return list_processes(device, "mps", count, processes);
}

nvmlReturn_t nvmlDeviceGetAddressingMode(nvmlDevice_t device, nvmlDeviceAddressingMode_t *mode) {
    return mode->version == nvmlDeviceAddressingMode_v1
               ? copy_number(device, "addressing", &mode->value)
               : NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending) {
    *pending = 0;
    return copy_number(device, "mig", current);
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count) {
    *count = 7 * (unsigned)number_of(device_of(device), "mig", 0);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index,
                                                 nvmlDevice_t *slice) {
    for (int i = 0; i < device_count(); i++) {
        if (number_of(i, "card", -1) == device_of(device) && index-- == 0) {
            *slice = handle_of(i);
            return NVML_SUCCESS;
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned *id) {
    return copy_number(device, "instance", id);
}
