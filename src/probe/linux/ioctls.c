/* The kernel drivers' own memory queries. Their request numbers overlap, so the caller names the
 * driver that it found in sysfs, and then the render node's minor number. */
#include "probe/probe.h"

#include "vendor/ioctls.h"

#include <errno.h>
#include <fcntl.h>
#include <libdrm/amdgpu_drm.h>
#include <libdrm/i915_drm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { REPLY_BYTES = 4096 };

static int open_node(const char *stem, const char *number) {
    char path[64];
    snprintf(path, sizeof path, "%s%s", stem, number);
    int node = open(path, O_RDWR | O_CLOEXEC);
    if (node < 0) {
        brt_give_up("failed", "cannot open %s: %s", path, strerror(errno));
    }
    return node;
}

static void ask(int node, unsigned long request, void *argument) {
    if (ioctl(node, request, argument) != 0) {
        brt_give_up("failed", "the driver refused the query: %s", strerror(errno));
    }
}

static void ask_amdgpu(int node, uint32_t query, void *reply, uint32_t bytes) {
    struct drm_amdgpu_info request = {
        .return_pointer = (uintptr_t)reply, .return_size = bytes, .query = query};
    ask(node, DRM_IOCTL_AMDGPU_INFO, &request);
}

static void read_amdgpu(const char *minor) {
    int node = open_node("/dev/dri/renderD", minor);
    struct drm_amdgpu_info_device device = {0};
    struct drm_amdgpu_memory_info memory = {0};
    ask_amdgpu(node, AMDGPU_INFO_DEV_INFO, &device, sizeof device);
    brt_say_number("integrated", (device.ids_flags & AMDGPU_IDS_FLAGS_FUSION) != 0);
    ask_amdgpu(node, AMDGPU_INFO_MEMORY, &memory, sizeof memory);
    brt_say_number("mem_info_vram_total", memory.vram.total_heap_size);
    brt_say_number("mem_info_vram_used", memory.vram.heap_usage);
    brt_say_number("mem_info_gtt_total", memory.gtt.total_heap_size);
    brt_say_number("mem_info_gtt_used", memory.gtt.heap_usage);
    close(node);
}

/* The argument is a node's gpu_id. Kernels before 6.0 do not know the request. */
static void read_kfd(const char *gpu_id) {
    int node = open_node("/dev/kfd", "");
    kfd_available query = {.gpu_id = (uint32_t)strtoul(gpu_id, NULL, 10)};
    ask(node, KFD_ASK_AVAILABLE, &query);
    brt_say_number("free", query.available);
    close(node);
}

typedef struct {
    int tiles;
    uint64_t total, free, system_total, system_free;
} intel_memory;

static void add_tile(intel_memory *memory, uint64_t total, uint64_t free) {
    char name[32];
    snprintf(name, sizeof name, "tile%d/total", memory->tiles);
    brt_say_number(name, total);
    snprintf(name, sizeof name, "tile%d/free", memory->tiles++);
    brt_say_number(name, free);
    memory->total += total;
    memory->free += free;
}

static void say_intel_memory(const intel_memory *memory) {
    if (memory->tiles || memory->system_total) {
        brt_say_number("integrated", !memory->tiles);
        brt_say_number("total", memory->tiles ? memory->total : memory->system_total);
        brt_say_number("free", memory->tiles ? memory->free : memory->system_free);
    }
}

static void read_i915(const char *minor) {
    int node = open_node("/dev/dri/renderD", minor);
    uint64_t reply[REPLY_BYTES / 8] = {0};
    struct drm_i915_query_item item = {.query_id = DRM_I915_QUERY_MEMORY_REGIONS,
                                       .length = sizeof reply,
                                       .data_ptr = (uintptr_t)reply};
    ask(node, DRM_IOCTL_I915_QUERY,
        &(struct drm_i915_query){.num_items = 1, .items_ptr = (uintptr_t)&item});
    brt_require(item.length < 0 ? item.length : 0, "the query of i915's memory regions");
    struct drm_i915_query_memory_regions list;
    struct drm_i915_memory_region_info region;
    intel_memory memory = {0};
    memcpy(&list, reply, sizeof list);
    for (size_t i = 0; i < list.num_regions && i < REPLY_BYTES / sizeof region - 1; i++) {
        memcpy(&region, (char *)reply + sizeof list + i * sizeof region, sizeof region);
        if (region.region.memory_class == I915_MEMORY_CLASS_DEVICE) {
            add_tile(&memory, region.probed_size, region.unallocated_size);
        } else {
            memory.system_total = memory.system_free = region.probed_size;
        }
    }
    say_intel_memory(&memory);
    close(node);
}

/* xe takes only a buffer of the very size that it asks for. */
static void read_xe(const char *minor) {
    int node = open_node("/dev/dri/renderD", minor);
    uint64_t reply[REPLY_BYTES / 8] = {0};
    xe_query query = {.query = XE_ASK_REGIONS};
    ask(node, XE_ASK, &query);
    brt_require(query.size > sizeof reply, "the size query of xe's memory regions");
    query.data = (uintptr_t)reply;
    ask(node, XE_ASK, &query);
    xe_regions list;
    xe_region region;
    intel_memory memory = {0};
    memcpy(&list, reply, sizeof list);
    for (size_t i = 0; i < list.count && i < REPLY_BYTES / sizeof region - 1; i++) {
        memcpy(&region, (char *)reply + sizeof list + i * sizeof region, sizeof region);
        uint64_t free = region.used < region.total ? region.total - region.used : 0;
        if (region.kind == XE_REGION_IS_VRAM) {
            add_tile(&memory, region.total, free);
        } else {
            memory.system_total = region.total;
            memory.system_free = free;
        }
    }
    say_intel_memory(&memory);
    close(node);
}

const brt_source brt_amdgpu_source = {.name = "amdgpu", .read = read_amdgpu};
const brt_source brt_kfd_source = {.name = "kfd", .read = read_kfd};
const brt_source brt_i915_source = {.name = "i915", .read = read_i915};
const brt_source brt_xe_source = {.name = "xe", .read = read_xe};
