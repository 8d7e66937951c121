/* The five figures. Limits combine by minimum, and one that is unknown does not bind. */
#include "assess/memory.h"

#include "assess/wddm.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const berth_figure brt_unknown_figure = {BERTH_UNKNOWN, "", ""};

void brt_tighten(berth_figure *figure, int64_t bytes, const char *source, const char *limit) {
    if (bytes >= 0 && (figure->bytes < 0 || bytes < figure->bytes)) {
        *figure = (berth_figure){bytes, source, limit};
    }
}

static void tighten_by(berth_figure *figure, berth_figure other) {
    brt_tighten(figure, other.bytes, other.source, other.limited_by);
}

static berth_figure larger(berth_figure a, berth_figure b) {
    return b.bytes > a.bytes ? b : a;
}

/* The first of the sources that has a total, or a free figure. The list ends with a negative. */
static berth_figure first_of(const brt_device *device, const int *sources, bool total,
                             const char *limit) {
    berth_figure figure = brt_unknown_figure;
    for (; *sources >= 0 && figure.bytes < 0; sources++) {
        brt_reading reading = device->readings[*sources];
        brt_tighten(&figure, total ? reading.total : reading.free,
                    brt_memory_source_names[*sources], limit);
    }
    return figure;
}

#define FIRST_TOTAL(device, limit, ...) \
    first_of(device, (const int[]){__VA_ARGS__, -1}, true, limit)
#define FIRST_FREE(device, limit, ...) \
    first_of(device, (const int[]){__VA_ARGS__, -1}, false, limit)

/* The host's RAM bounds a shared pool. Its cgroup does not: device allocations are not charged. */
static void share_with_host(const brt_report *report, brt_device *device) {
    berth_memory *memory = &device->shown.memory;
    memory->pool = "host";
    if (memory->capacity.bytes >= 0) {
        brt_tighten(&memory->capacity, report->host.total_bytes, "meminfo", "ram");
        if (report->ram_available < 0) {
            memory->available = brt_unknown_figure;
        }
        brt_tighten(&memory->available, report->ram_available, "meminfo", "ram");
    }
}

/* Measured where the probe made one. The guesses are above the 527 MiB of an 80 GB card and the
 * 457 MiB that ollama allows on desktop ones. */
static int64_t context_bytes(const brt_device *device) {
    brt_fact_prefix check = brt_check_prefix(device, BERTH_CUDA);
    int64_t after = brt_fact_number(&check, "free");
    int64_t cost = brt_fact_number(&device->records[BERTH_NVML], "free") - after;
    /* On Windows the difference also holds what the budget withholds. */
    if (!device->adapter.facts && after >= 0 && cost >= 0 && cost <= 2 * BRT_GIB) {
        return cost;
    }
    return (device->shown.memory.capacity.bytes > 32 * BRT_GIB ? 640 : 460) * BRT_MIB;
}

/* CUDA hands out 2 MiB pages, and their tables come from the same memory. */
static int64_t allocatable(int64_t free) {
    const int64_t page = 2 * BRT_MIB;
    return free < 0 ? free : brt_max(free / page - brt_divide_up(free, 64 * BRT_GIB), 0) * page;
}

static void figure_nvidia(const brt_report *report, brt_device *device) {
    berth_memory *memory = &device->shown.memory;
    if (device->shown.integrated == 1) {
        /* Here CUDA's free figure is MemFree, which counts the page cache as used. */
        memory->capacity = FIRST_TOTAL(device, "ram", BRT_FROM_CUDA, BRT_FROM_MEMINFO);
        memory->driver_free = FIRST_FREE(device, "ram", BRT_FROM_CUDA, BRT_FROM_NVML);
        share_with_host(report, device);
        return;
    }
    const brt_reading *nvml = &device->readings[BRT_FROM_NVML];
    memory->capacity =
        FIRST_TOTAL(device, "vram", BRT_FROM_CUDA, BRT_FROM_NVML, BRT_FROM_OPENCL, BRT_FROM_VULKAN);
    if (!strcmp(memory->capacity.source, "nvml")) {
        int64_t reserved = brt_fact_number(&device->records[BERTH_NVML], "reserved");
        memory->capacity.bytes = brt_room_left(nvml->total, brt_max(reserved, 0));
    }
    memory->driver_free = FIRST_FREE(device, "vram", BRT_FROM_NVML, BRT_FROM_CUDA);
    int64_t measured = device->readings[BRT_FROM_CUDA].free;
    if (brt_fact(&report->asked, "holds_context")) {
        memory->available = memory->driver_free;
    } else if (measured >= 0) {
        brt_tighten(&memory->available, measured, "cuda", "vram");
        brt_tighten(&memory->available, nvml->free, "nvml", "vram");
    } else {
        brt_tighten(&memory->available, brt_room_left(nvml->free, context_bytes(device)), "nvml",
                    "vram");
    }
    memory->available.bytes = allocatable(memory->available.bytes);
}

/* KFD's own limit on the host memory that all compute processes may pin. */
static int64_t kfd_system_limit(const brt_report *report) {
    int64_t ram = report->host.total_bytes;
    return ram < 4 * BRT_GIB || brt_fact_is(&report->system, "no_system_mem_limit", "Y")
               ? BERTH_UNKNOWN
               : ram - ram / 64 - 1536 * BRT_MIB;
}

/* KFD's figure is a quota: it counts compute buffers only, and never looks at free RAM. */
static void figure_amd(const brt_report *report, brt_device *device) {
    berth_memory *memory = &device->shown.memory;
    bool gtt = brt_allocates_from_gtt(device);
    const char *pool = gtt ? "gtt" : device->shown.integrated == 1 ? "carve-out" : "vram";
    const char *quota = gtt ? "ttm" : pool;
    berth_figure whole = FIRST_TOTAL(device, pool, BRT_FROM_SYSFS, BRT_FROM_AMDGPU);
    berth_figure whole_free = FIRST_FREE(device, pool, BRT_FROM_AMDGPU, BRT_FROM_SYSFS);
    memory->capacity = FIRST_TOTAL(device, quota, BRT_FROM_KFD, BRT_FROM_HIP);
    if (memory->capacity.bytes >= 0 || device->partition < 0) {
        tighten_by(&memory->capacity, whole);
    }
    if (memory->capacity.bytes < 0) {
        memory->capacity = FIRST_TOTAL(device, pool, BRT_FROM_OPENCL, BRT_FROM_VULKAN);
    }

    memory->driver_free = FIRST_FREE(device, quota, BRT_FROM_HIP, BRT_FROM_KFD, BRT_FROM_OPENCL);
    int64_t gtt_used = brt_amdgpu_size(device, "mem_info_gtt_used");
    if (gtt && memory->capacity.bytes >= 0) {
        brt_tighten(&memory->capacity, kfd_system_limit(report), "meminfo", "kfd-system-limit");
        if (memory->driver_free.bytes < 0) {
            brt_tighten(&memory->driver_free, brt_room_left(memory->capacity.bytes, gtt_used),
                        "sysfs", memory->capacity.limited_by);
        }
    } else if (memory->driver_free.bytes < 0 && device->partition < 0) {
        memory->driver_free = whole_free;
    }
    memory->available = memory->driver_free;
    tighten_by(&memory->available, FIRST_FREE(device, quota, BRT_FROM_KFD));
    if (memory->capacity.bytes >= 0) {
        tighten_by(&memory->available, whole_free);
    }
    if (gtt) {
        share_with_host(report, device);
    }
}

berth_figure brt_apu_vulkan_limit(const brt_report *report, const brt_device *device) {
    const int64_t carve_out = brt_room_left(brt_amdgpu_size(device, "mem_info_vram_total"),
                                            brt_amdgpu_size(device, "mem_info_vram_used"));
    berth_figure limit = brt_unknown_figure;
    if (device->shown.vendor == BERTH_AMD && device->shown.integrated == 1 && carve_out >= 0) {
        brt_tighten(&limit,
                    brt_room_left(brt_amdgpu_size(device, "mem_info_gtt_total"),
                                  brt_amdgpu_size(device, "mem_info_gtt_used")),
                    "sysfs", "gtt");
    }
    if (limit.bytes >= 0) {
        brt_tighten(&limit, report->ram_available, "meminfo", "ram");
        limit.bytes += carve_out;
    }
    return limit;
}

static void figure_intel_or_other(const brt_report *report, brt_device *device) {
    berth_memory *memory = &device->shown.memory;
    if (device->shown.integrated == 1) {
        memory->capacity = FIRST_TOTAL(device, "runtime", BRT_FROM_LEVEL_ZERO, BRT_FROM_OPENCL,
                                       BRT_FROM_XE, BRT_FROM_I915, BRT_FROM_VULKAN);
        brt_reading xe = device->readings[BRT_FROM_XE];
        brt_tighten(&memory->driver_free,
                    brt_room_left(memory->capacity.bytes, brt_room_left(xe.total, xe.free)), "xe",
                    "runtime");
        memory->available = memory->driver_free;
        share_with_host(report, device);
        return;
    }
    memory->capacity = FIRST_TOTAL(device, "vram", BRT_FROM_SYSMAN, BRT_FROM_XE, BRT_FROM_I915,
                                   BRT_FROM_LEVEL_ZERO, BRT_FROM_OPENCL, BRT_FROM_VULKAN);
    memory->driver_free = FIRST_FREE(device, "vram", BRT_FROM_SYSMAN, BRT_FROM_XE, BRT_FROM_I915);
    memory->available = memory->driver_free;
}

static void figure_forced(brt_device *device, int source) {
    berth_memory *memory = &device->shown.memory;
    memory->capacity = FIRST_TOTAL(device, "memory-source", source);
    memory->driver_free = memory->available = FIRST_FREE(device, "memory-source", source);
}

/* Lines are "drm/ADDRESS/vram BYTES", or vram0 for Intel's cards. */
static int64_t dmem_bytes(const brt_fact_prefix *group, const char *file,
                          const brt_device *device) {
    char region[48];
    snprintf(region, sizeof region, "drm/%s/vram%s", device->pci,
             device->shown.vendor == BERTH_INTEL ? "0" : "");
    return brt_fact_field(group, file, region);
}

static void apply_dmem(const brt_report *report, brt_device *device) {
    berth_memory *memory = &device->shown.memory;
    for (brt_fact_prefix group = {0}; brt_next_prefix(report->facts, "cgroup/", &group);) {
        int64_t limit = brt_fact(&group, "dmem.max") ? dmem_bytes(&group, "dmem.max", device) : -1;
        if (limit >= 0 && memory->available.bytes >= 0) {
            int64_t used = brt_max(dmem_bytes(&group, "dmem.current", device), 0);
            brt_tighten(&memory->available, brt_room_left(limit, used), "cgroup", "dmem");
        }
        brt_tighten(&memory->capacity, limit, "cgroup", "dmem");
    }
}

/* Managed memory is the process's own, so the cgroup binds it. On a card that can oversubscribe, it
 * may lie in either memory. */
static berth_figure figure_managed(const brt_report *report, const brt_device *device) {
    const berth_host *host = &report->host;
    berth_figure in_host = brt_unknown_figure;
    brt_tighten(&in_host, host->available_bytes,
                strcmp(host->limited_by, "cgroup") ? "meminfo" : "cgroup", host->limited_by);
    brt_fact_prefix runtime = brt_native_record(device);
    int64_t managed = brt_fact_number(&runtime, "managedMemory");
    if (device->shown.integrated == 1 || (managed == 1 && device->shown.vendor == BERTH_AMD)) {
        return in_host;
    }
    if (managed < 1) {
        return brt_unknown_figure;
    }
    return brt_fact_number(&runtime, "concurrentManagedAccess") == 1
               ? larger(device->shown.memory.available, in_host)
               : device->shown.memory.available;
}

/* Compute instances of one MIG instance share its memory. */
static void name_pool(brt_device *device) {
    int64_t instance = brt_fact_number(&device->records[BERTH_NVML], "instance");
    if (instance >= 0) {
        snprintf(device->pool, sizeof device->pool, "%s/instance%" PRId64, device->pci, instance);
    } else {
        stpcpy(device->pool, device->id);
    }
}

/* Mesa's budget for an integrated GPU may take no notice of the host's free memory. */
static berth_figure figure_vulkan_budget(const brt_report *report, const brt_device *device) {
    const berth_memory *memory = &device->shown.memory;
    const berth_figure apu = brt_apu_vulkan_limit(report, device);
    berth_figure budget = FIRST_FREE(device, "budget", BRT_FROM_VULKAN);
    if (budget.bytes < 0) {
        return budget;
    }
    tighten_by(&budget, apu.bytes >= 0 ? apu : memory->capacity);
    if (apu.bytes < 0 && !strcmp(memory->pool, "host")) {
        brt_tighten(&budget, report->ram_available, "meminfo", "ram");
    }
    return budget;
}

static void figure_device(const brt_report *report, brt_device *device, int forced) {
    berth_memory *memory = &device->shown.memory;
    if (!*device->pool) {
        name_pool(device);
    }
    *memory = (berth_memory){brt_unknown_figure, brt_unknown_figure, brt_unknown_figure,
                             brt_unknown_figure, brt_unknown_figure, brt_unknown_figure,
                             device->pool};
    brt_gather_readings(report, device);
    if (device->shown.vendor == BERTH_NVIDIA) {
        figure_nvidia(report, device);
    } else if (device->shown.vendor == BERTH_AMD) {
        figure_amd(report, device);
    } else {
        figure_intel_or_other(report, device);
    }
    const bool needs_context =
        device->shown.vendor == BERTH_NVIDIA && !brt_fact(&report->asked, "holds_context");
    brt_figure_adapter(report, device, needs_context ? context_bytes(device) : 0);
    if (forced >= 0) {
        figure_forced(device, forced);
    } else if (memory->pool == device->pool) {
        apply_dmem(report, device);
    }

    if (memory->available.bytes >= 0) {
        tighten_by(&memory->available, memory->capacity);
    }
    memory->vulkan_budget = figure_vulkan_budget(report, device);
    memory->managed = figure_managed(report, device);
    memory->reachable = larger(memory->driver_free, memory->managed);
    brt_forbid_spilling(report, device);
}

void brt_assess_memory(brt_report *report) {
    int forced;
    brt_parse_memory_source(brt_fact(&report->asked, "memory_source"), &forced, NULL);
    brt_assess_host(report);
    for (int i = 0; i < report->count; i++) {
        figure_device(report, report->devices[i], forced);
    }
}
