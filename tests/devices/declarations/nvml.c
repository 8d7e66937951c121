#include "same.h"

#include "vendor/nvml.h"

#include <nvml.h>

SAME_VALUE(NVML_OK, NVML_SUCCESS);
SAME_VALUE(NVML_UNSUPPORTED, NVML_ERROR_NOT_SUPPORTED);
SAME_VALUE(NVML_NO_DRIVER, NVML_ERROR_DRIVER_NOT_LOADED);
SAME_VALUE(NVML_BLOCKED, NVML_ERROR_OPERATING_SYSTEM);
SAME_VALUE(NVML_MISMATCH, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME_VALUE(NVML_UNKNOWN_ERROR, NVML_ERROR_UNKNOWN);
SAME_VALUE(NVML_MODE_PROHIBITED, NVML_COMPUTEMODE_PROHIBITED);
SAME_VALUE(NVML_MODE_EXCLUSIVE, NVML_COMPUTEMODE_EXCLUSIVE_PROCESS);
SAME_VALUE(NVML_ADDRESSING_NONE, NVML_DEVICE_ADDRESSING_MODE_NONE);
SAME_VALUE(NVML_TEXT_BYTES, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
SAME_VALUE(NVML_VERSION_OF(nvml_memory_v2, 2), nvmlMemory_v2);
SAME_VALUE(NVML_VERSION_OF(nvml_addressing, 1), nvmlDeviceAddressingMode_v1);

SAME_SIZE(nvml_memory, nvmlMemory_t);
SAME_FIELD(nvml_memory, total, nvmlMemory_t, total);
SAME_FIELD(nvml_memory, free, nvmlMemory_t, free);
SAME_FIELD(nvml_memory_v2, total, nvmlMemory_v2_t, total);
SAME_FIELD(nvml_memory_v2, reserved, nvmlMemory_v2_t, reserved);
SAME_FIELD(nvml_memory_v2, free, nvmlMemory_v2_t, free);
SAME_SIZE(nvml_pci, nvmlPciInfo_t);
SAME_FIELD(nvml_pci, domain, nvmlPciInfo_t, domain);
SAME_FIELD(nvml_pci, bus, nvmlPciInfo_t, bus);
SAME_FIELD(nvml_pci, slot, nvmlPciInfo_t, device);
SAME_FIELD(nvml_addressing, value, nvmlDeviceAddressingMode_t, value);
SAME_SIZE(nvml_confidential_state, nvmlConfComputeSystemState_t);
SAME_FIELD(nvml_confidential_state, enabled, nvmlConfComputeSystemState_t, ccFeature);
SAME_SIZE(nvml_process, nvmlProcessInfo_t);
SAME_FIELD(nvml_process, pid, nvmlProcessInfo_t, pid);
SAME_FIELD(nvml_process, bytes, nvmlProcessInfo_t, usedGpuMemory);

#define nvml_process nvmlProcessInfo_t
#define nvml_memory nvmlMemory_t
#define nvml_memory_v2 nvmlMemory_v2_t
#define nvml_pci nvmlPciInfo_t
#define nvml_addressing nvmlDeviceAddressingMode_t
#define nvml_confidential_state nvmlConfComputeSystemState_t

NVML_FUNCTIONS(SAME_WIDTHS)
SAME_POINTERS(nvml_result, nvmlDeviceGetCount_v2, (unsigned *))
SAME_FUNCTIONS(NVML_OPTIONAL_FUNCTIONS)
