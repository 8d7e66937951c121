/* What each source says of a device's memory, side by side and before any is preferred. */
#include "assess/memory.h"

#include "assess/wddm.h"
#include "base/numbers.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

const char *const brt_memory_source_names[] = {"nvml",   "cuda",   "hip",     "kfd", "amdgpu",
                                               "sysfs",  "sysman", "i915",    "xe",  "level-zero",
                                               "opencl", "vulkan", "meminfo", "wddm"};

berth_status brt_parse_memory_source(const char *name, int *source, berth_error *error) {
    char known[128] = "";
    char *end = known;
    *source = BERTH_UNKNOWN;
    for (int i = 0; name && i < BRT_MEMORY_SOURCES; i++) {
        if (!strcasecmp(name, brt_memory_source_names[i])) {
            *source = i;
            return BERTH_OK;
        }
        end = stpcpy(stpcpy(end, i ? ", " : ""), brt_memory_source_names[i]);
    }
    return name ? brt_fail(error, BERTH_BAD_OPTION, "'%.64s' is not a memory source: use one of %s",
                           name, known)
                : BERTH_OK;
}

int64_t brt_room_left(int64_t total, int64_t used) {
    return total < 0 || used < 0 ? BERTH_UNKNOWN : brt_max(total - used, 0);
}

static brt_reading reading_in(const brt_fact_prefix *prefix) {
    int64_t total = brt_fact_number(prefix, "total");
    return (brt_reading){total > 0 ? total : BERTH_UNKNOWN,
                         total == 0 ? BERTH_UNKNOWN : brt_fact_number(prefix, "free")};
}

/* A refresh files its answer beside the first one. */
static brt_fact_prefix latest(const brt_fact_prefix *prefix) {
    brt_fact_prefix now = brt_inner_prefix(prefix, "now");
    return brt_prefix_exists(&now) ? now : *prefix;
}

/* Without the right to ask, Intel's drivers answer that nothing is in use. */
static brt_reading intel_reading(const brt_device *device, const brt_fact_prefix *card) {
    char tile[16];
    snprintf(tile, sizeof tile, "tile%d", device->partition);
    brt_fact_prefix prefix = device->partition < 0 ? *card : brt_inner_prefix(card, tile);
    brt_reading reading = reading_in(&prefix);
    reading.free = reading.free < reading.total ? reading.free : BERTH_UNKNOWN;
    return reading;
}

static brt_reading runtime_reading(const brt_device *device, int probe) {
    brt_fact_prefix record = brt_native_record(device);
    brt_fact_prefix check = brt_check_prefix(device, probe);
    return (brt_reading){reading_in(&record).total, brt_fact_number(&check, "free")};
}

/* The pool that the default allocator draws on is the one whose size the KFD bank has. With no
 * bank to go by, it is the larger, as in recent kernels. */
bool brt_allocates_from_gtt(const brt_device *device) {
    int64_t vram = brt_amdgpu_size(device, "mem_info_vram_total");
    int64_t bank = brt_fact_field(&device->kfd, "bank", "size_in_bytes");
    brt_fact_prefix runtime = brt_native_record(device);
    bank = bank > 0 ? bank : brt_fact_number(&runtime, "total");
    if (device->shown.integrated != 1) {
        return false;
    }
    return bank > 0 ? bank != vram
                    : vram <= 0 || vram < brt_amdgpu_size(device, "mem_info_gtt_total");
}

int64_t brt_amdgpu_size(const brt_device *device, const char *name) {
    int64_t bytes = brt_fact_number(&device->sysfs, name);
    return bytes >= 0 ? bytes : brt_fact_number(&device->ioctl, name);
}

static brt_reading pool_reading(const brt_fact_prefix *prefix, bool gtt) {
    int64_t total = brt_fact_number(prefix, gtt ? "mem_info_gtt_total" : "mem_info_vram_total");
    int64_t used = brt_fact_number(prefix, gtt ? "mem_info_gtt_used" : "mem_info_vram_used");
    total = total > 0 ? total : BERTH_UNKNOWN;
    return (brt_reading){total, brt_room_left(total, used)};
}

static void gather_amd(brt_device *device, bool refreshed) {
    brt_reading *readings = device->readings;
    bool gtt = brt_allocates_from_gtt(device);
    int64_t bank = brt_fact_field(&device->kfd, "bank", "size_in_bytes");
    bank = bank > 0 ? bank : BERTH_UNKNOWN;
    int64_t quota = refreshed ? BERTH_UNKNOWN : brt_fact_number(&device->quota, "free");
    if (quota < 0 && !gtt) {
        quota = brt_room_left(bank, brt_fact_number(&device->kfd, "used_memory"));
    }
    readings[BRT_FROM_KFD] = (brt_reading){bank, quota};
    readings[BRT_FROM_SYSFS] = pool_reading(&device->sysfs, gtt);
    readings[BRT_FROM_AMDGPU] = pool_reading(&device->ioctl, gtt);
    readings[BRT_FROM_HIP] =
        runtime_reading(device, device->records[BERTH_HIP].facts ? BERTH_HIP : BRT_ROCBLAS);
}

void brt_gather_readings(const brt_report *report, brt_device *device) {
    static const brt_memory_source read_once[] = {BRT_FROM_CUDA,   BRT_FROM_HIP,
                                                  BRT_FROM_AMDGPU, BRT_FROM_SYSMAN,
                                                  BRT_FROM_OPENCL, BRT_FROM_VULKAN};
    brt_reading *readings = device->readings;
    bool refreshed = brt_fact(&report->asked, "refreshed");
    for (int i = 0; i < BRT_MEMORY_SOURCES; i++) {
        readings[i] = (brt_reading){BERTH_UNKNOWN, BERTH_UNKNOWN};
    }
    if (device->shown.vendor == BERTH_NVIDIA) {
        brt_fact_prefix nvml = latest(&device->records[BERTH_NVML]);
        readings[BRT_FROM_NVML] =
            (brt_reading){reading_in(&device->records[BERTH_NVML]).total, reading_in(&nvml).free};
        readings[BRT_FROM_CUDA] = runtime_reading(device, BERTH_CUDA);
    } else if (device->shown.vendor == BERTH_AMD) {
        gather_amd(device, refreshed);
    } else if (device->shown.vendor == BERTH_INTEL) {
        brt_fact_prefix ioctl = latest(&device->ioctl);
        readings[strcmp(device->driver, "xe") ? BRT_FROM_I915 : BRT_FROM_XE] =
            intel_reading(device, &ioctl);
        readings[BRT_FROM_SYSMAN] = intel_reading(device, &device->records[BRT_SYSMAN]);
        readings[BRT_FROM_LEVEL_ZERO] = reading_in(&device->records[BERTH_LEVEL_ZERO]);
    }
    readings[BRT_FROM_OPENCL] = reading_in(&device->records[BERTH_OPENCL]);
    readings[BRT_FROM_VULKAN] = reading_in(&device->records[BERTH_VULKAN]);
    if (device->shown.integrated == 1) {
        readings[BRT_FROM_MEMINFO] = (brt_reading){report->host.total_bytes, report->ram_available};
    }
    readings[BRT_FROM_WDDM] = brt_adapter_reading(device);
    for (size_t i = 0; refreshed && i < sizeof read_once / sizeof *read_once; i++) {
        readings[read_once[i]].free = BERTH_UNKNOWN;
    }
}
