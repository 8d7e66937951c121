/* Vulkan 1.1. A GPU is listed once for each driver that is installed for it. */
#include "probe/probe.h"

#include "base/memory.h"

#include <string.h>
#include <vulkan/vulkan_core.h>

extern const char brt_check_vulkan[];
extern const size_t brt_check_vulkan_bytes;

#define VULKAN_FUNCTIONS(X)                     \
    X(vkCreateInstance)                         \
    X(vkEnumeratePhysicalDevices)               \
    X(vkEnumerateDeviceExtensionProperties)     \
    X(vkGetPhysicalDeviceProperties2)           \
    X(vkGetPhysicalDeviceFeatures)              \
    X(vkGetPhysicalDeviceMemoryProperties2)     \
    X(vkGetPhysicalDeviceQueueFamilyProperties) \
    X(vkCreateDevice)                           \
    X(vkGetDeviceQueue)                         \
    X(vkCreateBuffer)                           \
    X(vkGetBufferMemoryRequirements)            \
    X(vkAllocateMemory)                         \
    X(vkBindBufferMemory)                       \
    X(vkMapMemory)                              \
    X(vkCreateShaderModule)                     \
    X(vkCreateDescriptorSetLayout)              \
    X(vkCreatePipelineLayout)                   \
    X(vkCreateComputePipelines)                 \
    X(vkCreateDescriptorPool)                   \
    X(vkAllocateDescriptorSets)                 \
    X(vkUpdateDescriptorSets)                   \
    X(vkCreateCommandPool)                      \
    X(vkAllocateCommandBuffers)                 \
    X(vkBeginCommandBuffer)                     \
    X(vkCmdBindPipeline)                        \
    X(vkCmdBindDescriptorSets)                  \
    X(vkCmdDispatch)                            \
    X(vkCmdPipelineBarrier)                     \
    X(vkEndCommandBuffer)                       \
    X(vkQueueSubmit)                            \
    X(vkQueueWaitIdle)

#define CALL(function, ...) brt_require(vk.function(__VA_ARGS__), #function)

static struct { VULKAN_FUNCTIONS(BRT_DECLARED_FIELD) } vk;

static VkPhysicalDevice devices[BRT_MOST_DEVICES];

static void load(const char *argument) {
    (void)argument;
    static const char *const names[] = {VULKAN_FUNCTIONS(BRT_DECLARED_NAME) NULL};
    brt_require_library((const char *[]){VULKAN_SONAME, NULL}, names, &vk);
    brt_stage("initialise");
}

static int count(void) {
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pApplicationName = "berth-probe",
                                     .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo request = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    .pApplicationInfo = &application};
    VkInstance instance = NULL;
    VkResult result = vk.vkCreateInstance(&request, NULL, &instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
        return 0;
    }
    brt_require(result, "vkCreateInstance");
    uint32_t found = BRT_MOST_DEVICES;
    result = vk.vkEnumeratePhysicalDevices(instance, &found, devices);
    if (result == VK_ERROR_INITIALIZATION_FAILED) {
        return 0;
    }
    brt_require(result < 0 ? result : VK_SUCCESS, "vkEnumeratePhysicalDevices");
    return (int)found;
}

static bool has_extension(VkPhysicalDevice device, const char *name) {
    static VkExtensionProperties extensions[1024];
    uint32_t found = BRT_LENGTH(extensions);
    if (vk.vkEnumerateDeviceExtensionProperties(device, NULL, &found, extensions) < 0) {
        return false;
    }
    while (found > 0 && strcmp(extensions[found - 1].extensionName, name) != 0) {
        found--;
    }
    return found > 0;
}

/* An integrated GPU's heaps are parts of one memory. A card's small ones are windows on its own. */
static void say_heaps(VkPhysicalDevice device, bool integrated) {
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budgets = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
        .pNext = has_extension(device, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME) ? &budgets : NULL};
    vk.vkGetPhysicalDeviceMemoryProperties2(device, &memory);
    uint64_t total = 0;
    uint64_t free = 0;
    for (uint32_t i = 0; i < memory.memoryProperties.memoryHeapCount; i++) {
        VkMemoryHeap heap = memory.memoryProperties.memoryHeaps[i];
        uint64_t budget = budgets.heapBudget[i] < heap.size ? budgets.heapBudget[i] : heap.size;
        uint64_t left = budget > budgets.heapUsage[i] ? budget - budgets.heapUsage[i] : 0;
        if (integrated) {
            total += heap.size;
            free += left;
        } else if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT && heap.size > total) {
            total = heap.size;
            free = left;
        }
    }
    brt_say_number("total", total);
    if (memory.pNext) {
        brt_say_number("free", free);
    }
}

static void describe(int index) {
    VkPhysicalDevice device = devices[index];
    VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
    VkPhysicalDeviceIDProperties identity = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES,
        .pNext = has_extension(device, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME) ? &pci : NULL};
    VkPhysicalDeviceDrmPropertiesEXT drm = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRM_PROPERTIES_EXT, .pNext = &identity};
    VkPhysicalDeviceProperties2 about = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
        .pNext = has_extension(device, VK_EXT_PHYSICAL_DEVICE_DRM_EXTENSION_NAME) ? (void *)&drm
                                                                                  : &identity};
    VkPhysicalDeviceFeatures features = {0};
    vk.vkGetPhysicalDeviceProperties2(device, &about);
    vk.vkGetPhysicalDeviceFeatures(device, &features);
    VkPhysicalDeviceType type = about.properties.deviceType;
    brt_say("name", "%.*s", VK_MAX_PHYSICAL_DEVICE_NAME_SIZE, about.properties.deviceName);
    if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) {
        brt_say("software", "1");
        return;
    }
    brt_say_number("vendor", about.properties.vendorID);
    brt_say_number("device", about.properties.deviceID);
    brt_say_number("integrated", type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU);
    brt_say_number("fp64", features.shaderFloat64);
    brt_say_uuid(identity.deviceUUID);
    if (identity.deviceLUIDValid) {
        brt_say_luid(identity.deviceLUID);
    }
    if (identity.pNext) {
        brt_say_pci(pci.pciDomain, pci.pciBus, pci.pciDevice, pci.pciFunction);
    }
    if (drm.hasRender) {
        brt_say_number("render_minor", (uint64_t)drm.renderMinor);
    }
    say_heaps(device, type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU);
}

typedef struct {
    VkPhysicalDevice physical;
    uint32_t family;
    VkDevice device;
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkDescriptorSet arguments;
} trial;

static void open_device(trial *test) {
    VkQueueFamilyProperties families[16];
    uint32_t found = BRT_LENGTH(families);
    vk.vkGetPhysicalDeviceQueueFamilyProperties(test->physical, &found, families);
    while (test->family < found && !(families[test->family].queueFlags & VK_QUEUE_COMPUTE_BIT)) {
        test->family++;
    }
    if (test->family == found) {
        brt_give_up("failed", "the device has no compute queue");
    }
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = test->family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){0}};
    VkDeviceCreateInfo request = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue};
    CALL(vkCreateDevice, test->physical, &request, NULL, &test->device);
}

/* Every device has a coherent memory type that the host can map. */
static brt_test_data *map_buffer(trial *test) {
    const VkFlags mappable =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = sizeof(brt_test_data),
                                 .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    VkMemoryRequirements needs = {0};
    VkPhysicalDeviceMemoryProperties2 memory = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
    CALL(vkCreateBuffer, test->device, &buffer, NULL, &test->buffer);
    vk.vkGetBufferMemoryRequirements(test->device, test->buffer, &needs);
    vk.vkGetPhysicalDeviceMemoryProperties2(test->physical, &memory);
    VkMemoryAllocateInfo request = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                    .allocationSize = needs.size};
    for (uint32_t type = memory.memoryProperties.memoryTypeCount; type-- > 0;) {
        if (needs.memoryTypeBits >> type & 1 &&
            (memory.memoryProperties.memoryTypes[type].propertyFlags & mappable) == mappable) {
            request.memoryTypeIndex = type;
        }
    }
    void *mapped = NULL;
    CALL(vkAllocateMemory, test->device, &request, NULL, &test->memory);
    CALL(vkBindBufferMemory, test->device, test->buffer, test->memory, 0);
    CALL(vkMapMemory, test->device, test->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    return mapped;
}

static void bind_arguments(trial *test) {
    const VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayout shape = VK_NULL_HANDLE;
    VkDescriptorSetLayoutCreateInfo one_buffer = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = 1,
        .pBindings =
            &(VkDescriptorSetLayoutBinding){0, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT, 0}};
    CALL(vkCreateDescriptorSetLayout, test->device, &one_buffer, NULL, &shape);
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &shape};
    CALL(vkCreatePipelineLayout, test->device, &layout, NULL, &test->layout);

    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = 1,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &(VkDescriptorPoolSize){storage, 1}};
    VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                       .descriptorSetCount = 1,
                                       .pSetLayouts = &shape};
    CALL(vkCreateDescriptorPool, test->device, &pool, NULL, &set.descriptorPool);
    CALL(vkAllocateDescriptorSets, test->device, &set, &test->arguments);
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = test->arguments,
                                  .descriptorCount = 1,
                                  .descriptorType = storage,
                                  .pBufferInfo =
                                      &(VkDescriptorBufferInfo){test->buffer, 0, VK_WHOLE_SIZE}};
    vk.vkUpdateDescriptorSets(test->device, 1, &write, 0, NULL);
}

static void build_pipeline(trial *test) {
    VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = brt_check_vulkan_bytes,
                                     .pCode = (const uint32_t *)brt_check_vulkan};
    VkComputePipelineCreateInfo pipeline = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = test->layout};
    CALL(vkCreateShaderModule, test->device, &code, NULL, &pipeline.stage.module);
    CALL(vkCreateComputePipelines, test->device, VK_NULL_HANDLE, 1, &pipeline, NULL,
         &test->pipeline);
}

static void dispatch(const trial *test) {
    const VkPipelineBindPoint compute = VK_PIPELINE_BIND_POINT_COMPUTE;
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = test->family};
    VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandBufferCount = 1};
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VkMemoryBarrier to_host = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    VkCommandBuffer commands = NULL;
    CALL(vkCreateCommandPool, test->device, &pool, NULL, &one.commandPool);
    CALL(vkAllocateCommandBuffers, test->device, &one, &commands);
    CALL(vkBeginCommandBuffer, commands, &begin);
    vk.vkCmdBindPipeline(commands, compute, test->pipeline);
    vk.vkCmdBindDescriptorSets(commands, compute, test->layout, 0, 1, &test->arguments, 0, NULL);
    vk.vkCmdDispatch(commands, BRT_TEST_GROUPS, 1, 1);
    vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                            VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL, 0, NULL);
    CALL(vkEndCommandBuffer, commands);

    VkSubmitInfo work = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
    VkQueue queue = NULL;
    vk.vkGetDeviceQueue(test->device, test->family, 0, &queue);
    CALL(vkQueueSubmit, queue, 1, &work, VK_NULL_HANDLE);
    CALL(vkQueueWaitIdle, queue);
}

/* The device and its dozen objects are released when the child ends. */
static void check(int index) {
    if (brt_check_vulkan_bytes == 0) {
        brt_give_up("skipped", "Berth was built without glslang, so it has no test kernel");
    }
    trial test = {.physical = devices[index]};
    open_device(&test);

    brt_stage("copy");
    brt_test_data *data = map_buffer(&test);
    *data = brt_test_input();
    brt_require_copy(data);

    brt_stage("kernel");
    bind_arguments(&test);
    build_pipeline(&test);
    dispatch(&test);
    brt_require_result(data);
}

const brt_source brt_vulkan_source = {
    .name = "vulkan", .load = load, .count = count, .describe = describe, .check = check};
