/* Level Zero's core. Sysman, which gives free memory, has children of its own. */
#include "probe/probe.h"

#include "base/memory.h"
#include "vendor/sysman.h"

#include <stdlib.h>

extern const char brt_check_level_zero[];
extern const size_t brt_check_level_zero_bytes;

#define LEVEL_ZERO_FUNCTIONS(X)        \
    X(zeInit)                          \
    X(zeDriverGet)                     \
    X(zeDeviceGet)                     \
    X(zeDeviceGetProperties)           \
    X(zeDeviceGetMemoryProperties)     \
    X(zeDeviceGetModuleProperties)     \
    X(zeContextCreate)                 \
    X(zeContextDestroy)                \
    X(zeCommandListCreateImmediate)    \
    X(zeCommandListDestroy)            \
    X(zeCommandListAppendMemoryCopy)   \
    X(zeCommandListAppendLaunchKernel) \
    X(zeMemAllocDevice)                \
    X(zeMemFree)                       \
    X(zeModuleCreate)                  \
    X(zeModuleDestroy)                 \
    X(zeKernelCreate)                  \
    X(zeKernelDestroy)                 \
    X(zeKernelSetGroupSize)            \
    X(zeKernelSetArgumentValue)

static struct { LEVEL_ZERO_FUNCTIONS(BRT_DECLARED_FIELD) } ze;

static __typeof__(zeDevicePciGetPropertiesExt) *get_address;
static ze_driver_handle_t drivers[BRT_MOST_DEVICES]; /* each device's */
static ze_device_handle_t devices[BRT_MOST_DEVICES];

static void load(const char *argument) {
    (void)argument;
    static const char *const names[] = {LEVEL_ZERO_FUNCTIONS(BRT_DECLARED_NAME) NULL};
    unsetenv("ZES_ENABLE_SYSMAN");
    void *library = brt_require_library((const char *[]){LEVEL_ZERO_SONAME, NULL}, names, &ze);
    brt_library_bind(library, (const char *[]){"zeDevicePciGetPropertiesExt", NULL}, &get_address,
                     NULL);
    brt_stage("initialise");
}

static int count(void) {
    ze_result_t result = ze.zeInit(ZE_INIT_FLAG_GPU_ONLY);
    if (result == ZE_RESULT_ERROR_UNINITIALIZED) {
        return 0;
    }
    brt_require(result, "zeInit");
    ze_driver_handle_t listed[8];
    uint32_t driver_count = BRT_LENGTH(listed);
    brt_require(ze.zeDriverGet(&driver_count, listed), "zeDriverGet");
    uint32_t found = 0;
    for (uint32_t i = 0; i < driver_count && found < BRT_MOST_DEVICES; i++) {
        uint32_t more = BRT_MOST_DEVICES - found;
        brt_require(ze.zeDeviceGet(listed[i], &more, devices + found), "zeDeviceGet");
        for (; more > 0 && found < BRT_MOST_DEVICES; more--) {
            drivers[found++] = listed[i];
        }
    }
    return (int)found;
}

static void say_total(ze_device_handle_t device) {
    ze_device_memory_properties_t memories[8];
    uint32_t memory_count = BRT_LENGTH(memories);
    for (uint32_t i = 0; i < memory_count; i++) {
        memories[i] =
            (ze_device_memory_properties_t){.stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES};
    }
    if (ze.zeDeviceGetMemoryProperties(device, &memory_count, memories) == ZE_RESULT_SUCCESS) {
        uint64_t total = 0;
        for (uint32_t i = 0; i < memory_count && i < BRT_LENGTH(memories); i++) {
            total += memories[i].totalSize;
        }
        brt_say_number("total", total);
    }
}

/* A call of its own, since a driver that has no LUID may refuse the whole of it. */
static void say_luid(ze_device_handle_t device) {
    ze_device_luid_ext_properties_t luid = {.stype = ZE_STRUCTURE_TYPE_DEVICE_LUID_EXT_PROPERTIES};
    ze_device_properties_t about = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, .pNext = &luid};
    if (ze.zeDeviceGetProperties(device, &about) == ZE_RESULT_SUCCESS) {
        brt_say_luid(luid.luid.id);
    }
}

static void describe(int index) {
    ze_device_handle_t device = devices[index];
    ze_device_properties_t about = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    ze_device_module_properties_t modules = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES};
    ze_pci_ext_properties_t pci = {.stype = ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES};
    brt_require(ze.zeDeviceGetProperties(device, &about), "zeDeviceGetProperties");
    brt_say("name", "%.*s", ZE_MAX_DEVICE_NAME, about.name);
    if (about.type != ZE_DEVICE_TYPE_GPU) {
        brt_say("software", "1");
        return;
    }
    brt_say_number("vendor", about.vendorId);
    brt_say_number("device", about.deviceId);
    brt_say_uuid(about.uuid.id);
    say_luid(device);
    brt_say_number("integrated", (about.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED) != 0);
    brt_say_number("largest", about.maxMemAllocSize);
    if (about.flags & ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE) {
        brt_say_number("tile", about.subdeviceId);
    }
    if (get_address && get_address(device, &pci) == ZE_RESULT_SUCCESS) {
        brt_say_pci(pci.address.domain, pci.address.bus, pci.address.device, pci.address.function);
    }
    if (ze.zeDeviceGetModuleProperties(device, &modules) == ZE_RESULT_SUCCESS) {
        brt_say_number("fp64", (modules.flags & ZE_DEVICE_MODULE_FLAG_FP64) != 0);
    }
    say_total(device);
}

static void copy(ze_command_list_handle_t list, void *to, const void *from) {
    brt_require(
        ze.zeCommandListAppendMemoryCopy(list, to, from, sizeof(brt_test_data), NULL, 0, NULL),
        "zeCommandListAppendMemoryCopy");
}

static void run_kernel(ze_context_handle_t context, ze_device_handle_t device,
                       ze_command_list_handle_t list, void *array) {
    if (brt_check_level_zero_bytes == 0) {
        brt_give_up("skipped", "Berth was built without SPIRV-Tools, so it has no test kernel");
    }
    ze_module_desc_t code = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                             .format = ZE_MODULE_FORMAT_IL_SPIRV,
                             .inputSize = brt_check_level_zero_bytes,
                             .pInputModule = (const uint8_t *)brt_check_level_zero};
    ze_kernel_desc_t name = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC,
                             .pKernelName = BRT_TEST_KERNEL};
    ze_module_handle_t module = NULL;
    ze_kernel_handle_t kernel = NULL;
    brt_require(ze.zeModuleCreate(context, device, &code, &module, NULL), "zeModuleCreate");
    brt_require(ze.zeKernelCreate(module, &name, &kernel), "zeKernelCreate");
    brt_require(ze.zeKernelSetGroupSize(kernel, BRT_TEST_GROUP_SIZE, 1, 1), "zeKernelSetGroupSize");
    brt_require(ze.zeKernelSetArgumentValue(kernel, 0, sizeof array, &array),
                "zeKernelSetArgumentValue");
    brt_require(ze.zeCommandListAppendLaunchKernel(
                    list, kernel, &(ze_group_count_t){BRT_TEST_GROUPS, 1, 1}, NULL, 0, NULL),
                "zeCommandListAppendLaunchKernel");
    ze.zeKernelDestroy(kernel);
    ze.zeModuleDestroy(module);
}

static void check(int index) {
    ze_device_handle_t device = devices[index];
    ze_context_desc_t plain = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    ze_command_queue_desc_t blocking = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                        .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
    ze_context_handle_t context = NULL;
    ze_command_list_handle_t list = NULL;
    brt_require(ze.zeContextCreate(drivers[index], &plain, &context), "zeContextCreate");
    brt_require(ze.zeCommandListCreateImmediate(context, device, &blocking, &list),
                "zeCommandListCreateImmediate");

    brt_stage("copy");
    ze_device_mem_alloc_desc_t local = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    brt_test_data data = brt_test_input();
    brt_test_data back = {0};
    void *array = NULL;
    brt_require(ze.zeMemAllocDevice(context, &local, sizeof data, 64, device, &array),
                "zeMemAllocDevice");
    copy(list, array, &data);
    copy(list, &back, array);
    brt_require_copy(&back);

    brt_stage("kernel");
    run_kernel(context, device, list, array);
    copy(list, &back, array);
    brt_require_result(&back);

    brt_begin_release();
    ze.zeMemFree(context, array);
    ze.zeCommandListDestroy(list);
    ze.zeContextDestroy(context);
}

const brt_source brt_level_zero_source = {
    .name = "level-zero", .load = load, .count = count, .describe = describe, .check = check};
