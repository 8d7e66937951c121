/* libvulkan. A device has one heap or two, and the extensions that its script gives it something
 * for. */
#include "script.h"

#include <stdio.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

VkResult vkEnumeratePhysicalDevices(VkInstance instance, uint32_t *count, VkPhysicalDevice *list) {
    (void)instance;
    *count = (uint32_t)device_count();
    for (int i = 0; i < (int)*count; i++) {
        list[i] = handle_of(i);
    }
    return VK_SUCCESS;
}

VkResult vkEnumerateDeviceExtensionProperties(VkPhysicalDevice device, const char *layer,
                                              uint32_t *count, VkExtensionProperties *list) {
    static const char *const extensions[][2] = {
        {"pci", VK_EXT_PCI_BUS_INFO_EXTENSION_NAME},
        {"budget", VK_EXT_MEMORY_BUDGET_EXTENSION_NAME},
        {"render_minor", VK_EXT_PHYSICAL_DEVICE_DRM_EXTENSION_NAME}};
    *count = 0;
    for (int i = 0; i < 3; i++) {
        if (text_of(device_of(device), extensions[i][0], NULL)) {
            stpcpy(list[(*count)++].extensionName, extensions[i][1]);
        }
    }
    return layer ? VK_ERROR_LAYER_NOT_PRESENT : VK_SUCCESS;
}

static void fill_extension(int device, VkBaseOutStructure *part) {
    if (part->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES) {
        VkPhysicalDeviceIDProperties *identity = (void *)part;
        copy_uuid(device, identity->deviceUUID);
        identity->deviceLUIDValid = copy_luid(device, identity->deviceLUID);
    } else if (part->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT) {
        VkPhysicalDevicePCIBusInfoPropertiesEXT *pci = (void *)part;
        pci->pciDomain = address_of(device).domain;
        pci->pciBus = address_of(device).bus;
        pci->pciDevice = address_of(device).slot;
    } else if (part->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRM_PROPERTIES_EXT) {
        VkPhysicalDeviceDrmPropertiesEXT *drm = (void *)part;
        drm->hasRender = VK_TRUE;
        drm->renderMinor = number_of(device, "render_minor", 0);
    }
}

void vkGetPhysicalDeviceProperties2(VkPhysicalDevice handle, VkPhysicalDeviceProperties2 *about) {
    int device = device_of(handle);
    VkPhysicalDeviceProperties *plain = &about->properties;
    snprintf(plain->deviceName, sizeof plain->deviceName, "%s",
             text_of(device, "name", "Stand-in"));
    plain->vendorID = (uint32_t)number_of(device, "vendor", 0);
    plain->deviceID = (uint32_t)number_of(device, "device", 0);
    plain->deviceType = text_of(device, "software", NULL) ? VK_PHYSICAL_DEVICE_TYPE_CPU
                        : number_of(device, "integrated", 0)
                            ? VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU
                            : VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    for (VkBaseOutStructure *part = about->pNext; part; part = part->pNext) {
        fill_extension(device, part);
    }
}

void vkGetPhysicalDeviceFeatures(VkPhysicalDevice device, VkPhysicalDeviceFeatures *features) {
    features->shaderFloat64 = (VkBool32)number_of(device_of(device), "fp64", 0);
}

void vkGetPhysicalDeviceMemoryProperties2(VkPhysicalDevice handle,
                                          VkPhysicalDeviceMemoryProperties2 *memory) {
    int device = device_of(handle);
    memory->memoryProperties = (VkPhysicalDeviceMemoryProperties){
        .memoryHeapCount = text_of(device, "second_total", NULL) ? 2 : 1,
        .memoryHeaps = {{number_of(device, "total", 0), VK_MEMORY_HEAP_DEVICE_LOCAL_BIT},
                        {number_of(device, "second_total", 0), VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}};
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budgets = memory->pNext;
    if (budgets) {
        budgets->heapBudget[0] = number_of(device, "budget", 0);
        budgets->heapBudget[1] = number_of(device, "second_budget", 0);
        budgets->heapUsage[0] = number_of(device, "usage", 0);
    }
}

void vkGetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice device, uint32_t *count,
                                              VkQueueFamilyProperties *families) {
    (void)device;
    *count = 2;
    families[0].queueFlags = VK_QUEUE_TRANSFER_BIT;
    families[1].queueFlags = VK_QUEUE_COMPUTE_BIT;
}

VkResult vkCreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *request,
                        const VkAllocationCallbacks *allocator, VkDevice *device) {
    (void)allocator;
    current_device = device_of(physical);
    *device = handle_of(current_device);
    return request->pQueueCreateInfos->queueFamilyIndex == 1 ? act(current_device, "context")
                                                             : VK_ERROR_INITIALIZATION_FAILED;
}

VkResult vkMapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
                     VkDeviceSize bytes, VkMemoryMapFlags flags, void **mapped) {
    (void)memory, (void)bytes, (void)flags;
    *mapped = (char *)device_buffer + offset;
    return act(device_of(device), "allocate");
}

VkResult vkQueueWaitIdle(VkQueue queue) {
    (void)queue;
    run_kernel(device_buffer, BUFFER_VALUES);
    return act(current_device, "launch");
}

ONLY_ACTS(vkCreateInstance)
ONLY_ACTS(vkGetDeviceQueue)
ONLY_ACTS(vkCreateBuffer)
ONLY_ACTS(vkGetBufferMemoryRequirements)
ONLY_ACTS(vkAllocateMemory)
ONLY_ACTS(vkBindBufferMemory)
ONLY_ACTS(vkCreateShaderModule)
ONLY_ACTS(vkCreateDescriptorSetLayout)
ONLY_ACTS(vkCreatePipelineLayout)
ONLY_ACTS(vkCreateComputePipelines)
ONLY_ACTS(vkCreateDescriptorPool)
ONLY_ACTS(vkAllocateDescriptorSets)
ONLY_ACTS(vkUpdateDescriptorSets)
ONLY_ACTS(vkCreateCommandPool)
ONLY_ACTS(vkAllocateCommandBuffers)
ONLY_ACTS(vkBeginCommandBuffer)
ONLY_ACTS(vkCmdBindPipeline)
ONLY_ACTS(vkCmdBindDescriptorSets)
ONLY_ACTS(vkCmdDispatch)
ONLY_ACTS(vkCmdPipelineBarrier)
ONLY_ACTS(vkEndCommandBuffer)
ONLY_ACTS(vkQueueSubmit)
