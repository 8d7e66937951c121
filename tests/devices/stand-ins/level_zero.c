/* libze_loader: the core, and sysman in both of its modes. */
#include "script.h"

#include <level_zero/zes_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_sysman;

ze_result_t zeInit(ze_init_flags_t flags) {
    (void)flags;
    has_sysman = getenv("ZES_ENABLE_SYSMAN") != NULL;
    int result = act(WHOLE_API, "zeInit");
    return result || device_count() ? result : ZE_RESULT_ERROR_UNINITIALIZED;
}

ze_result_t zesInit(uint32_t flags) {
    if (flags || getenv("ZES_ENABLE_SYSMAN")) {
        abort();
    }
    has_sysman = true;
    return act(WHOLE_API, "zesInit");
}

ze_result_t zeDriverGet(uint32_t *count, ze_driver_handle_t *drivers) {
    *count = 1;
    drivers[0] = handle_of(0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGet(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *devices) {
    (void)driver;
    *count = (uint32_t)device_count();
    for (int i = 0; i < (int)*count; i++) {
        devices[i] = handle_of(i);
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesDriverGet(uint32_t *count, zes_driver_handle_t *drivers) {
    return zeDriverGet(count, drivers);
}

ze_result_t zesDeviceGet(zes_driver_handle_t driver, uint32_t *count,
                         zes_device_handle_t *devices) {
    return zeDeviceGet(driver, count, devices);
}

ze_result_t zeDeviceGetProperties(ze_device_handle_t handle, ze_device_properties_t *about) {
    int device = device_of(handle);
    if (about->stype != ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES) {
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    }
    snprintf(about->name, sizeof about->name, "%s", text_of(device, "name", "Stand-in"));
    about->type = ZE_DEVICE_TYPE_GPU;
    about->vendorId = 0x8086;
    about->deviceId = (uint32_t)number_of(device, "device", 0);
    about->subdeviceId = (uint32_t)number_of(device, "tile", 0);
    about->maxMemAllocSize = (uint64_t)number_of(device, "largest", 1 << 30);
    about->flags = (number_of(device, "integrated", 0) ? ZE_DEVICE_PROPERTY_FLAG_INTEGRATED : 0) |
                   (text_of(device, "tile", NULL) ? ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE : 0);
    copy_uuid(device, about->uuid.id);
    ze_device_luid_ext_properties_t *more = about->pNext;
    if (more && more->stype == ZE_STRUCTURE_TYPE_DEVICE_LUID_EXT_PROPERTIES &&
        !copy_luid(device, more->luid.id)) {
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetMemoryProperties(ze_device_handle_t device, uint32_t *count,
                                        ze_device_memory_properties_t *memories) {
    *count = 1;
    memories->totalSize = (uint64_t)number_of(device_of(device), "total", 0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetModuleProperties(ze_device_handle_t device,
                                        ze_device_module_properties_t *about) {
    about->flags = number_of(device_of(device), "fp64", 0) ? ZE_DEVICE_MODULE_FLAG_FP64 : 0;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDevicePciGetPropertiesExt(ze_device_handle_t device, ze_pci_ext_properties_t *pci) {
    pci_address address = address_of(device_of(device));
    pci->address = (ze_pci_address_ext_t){address.domain, address.bus, address.slot, 0};
    return address.is_known ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
}

ze_result_t zesDevicePciGetProperties(zes_device_handle_t device, zes_pci_properties_t *pci) {
    pci_address address = address_of(device_of(device));
    pci->address = (zes_pci_address_t){address.domain, address.bus, address.slot, 0};
    return has_sysman ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNINITIALIZED;
}

/* A card's modules are those of every entry at its address, one to a tile. */
ze_result_t zesDeviceEnumMemoryModules(zes_device_handle_t device, uint32_t *count,
                                       zes_mem_handle_t *modules) {
    *count = 0;
    for (int i = 0; i < device_count(); i++) {
        if (address_of(i).bus == address_of(device_of(device)).bus) {
            modules[(*count)++] = handle_of(i);
        }
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesMemoryGetProperties(zes_mem_handle_t module, zes_mem_properties_t *about) {
    int device = device_of(module);
    about->location = number_of(device, "integrated", 0) ? ZES_MEM_LOC_SYSTEM : ZES_MEM_LOC_DEVICE;
    about->onSubdevice = text_of(device, "tile", NULL) != NULL;
    about->subdeviceId = (uint32_t)number_of(device, "tile", 0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesMemoryGetState(zes_mem_handle_t module, zes_mem_state_t *state) {
    state->size = (uint64_t)number_of(device_of(module), "sysman_total", 0);
    state->free = (uint64_t)number_of(device_of(module), "sysman_free", 0);
    return act(device_of(module), "zesMemoryGetState");
}

ze_result_t zeCommandListCreateImmediate(ze_context_handle_t context, ze_device_handle_t device,
                                         const ze_command_queue_desc_t *queue,
                                         ze_command_list_handle_t *list) {
    (void)context;
    current_device = device_of(device);
    *list = handle_of(current_device);
    return queue->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS ? act(current_device, "context")
                                                            : ZE_RESULT_NOT_READY;
}

ze_result_t zeMemAllocDevice(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *kind,
                             size_t bytes, size_t alignment, ze_device_handle_t device,
                             void **array) {
    (void)context, (void)kind, (void)bytes, (void)alignment;
    *array = device_buffer;
    return act(device_of(device), "allocate");
}

ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t list, void *to, const void *from,
                                          size_t bytes, ze_event_handle_t signal, uint32_t count,
                                          ze_event_handle_t *waits) {
    (void)list, (void)signal, (void)count, (void)waits;
    memcpy(to, from, bytes);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListAppendLaunchKernel(ze_command_list_handle_t list,
                                            ze_kernel_handle_t kernel,
                                            const ze_group_count_t *groups,
                                            ze_event_handle_t signal, uint32_t count,
                                            ze_event_handle_t *waits) {
    (void)kernel, (void)groups, (void)signal, (void)count, (void)waits;
    run_kernel(device_buffer, BUFFER_VALUES);
    return act(device_of(list), "launch");
}

ONLY_ACTS(zeContextCreate)
ONLY_ACTS(zeContextDestroy)
ONLY_ACTS(zeCommandListDestroy)
ONLY_ACTS(zeMemFree)
ONLY_ACTS(zeModuleCreate)
ONLY_ACTS(zeModuleDestroy)
ONLY_ACTS(zeKernelCreate)
ONLY_ACTS(zeKernelDestroy)
ONLY_ACTS(zeKernelSetGroupSize)
ONLY_ACTS(zeKernelSetArgumentValue)
