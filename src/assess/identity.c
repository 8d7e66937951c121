/* A device's id, name and architecture, and whether it is integrated. */
#include "assess/steps.h"

#include "assess/wddm.h"
#include "base/memory.h"
#include "vendor/hip.h"
#include "vendor/nvml.h"

#include <stdio.h>
#include <string.h>

static const char amd_apu_targets[] =
    "gfx700 gfx703 gfx705 gfx801 gfx810 gfx902 gfx909 gfx90c gfx1013 gfx1033 gfx1035 gfx1036 "
    "gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 ";
static const char amd_card_targets[] =
    "gfx701 gfx702 gfx802 gfx803 gfx900 gfx904 gfx906 gfx908 gfx90a gfx940 gfx941 gfx942 gfx950 "
    "gfx1010 gfx1011 gfx1012 gfx1030 gfx1031 gfx1032 gfx1034 gfx1100 gfx1101 gfx1102 gfx1200 "
    "gfx1201 ";
static const char nvidia_soc_targets[] = "sm_53 sm_62 sm_72 sm_87 sm_101 sm_110 sm_121 ";

/* The one APU whose target is also a card's. */
enum { MI300A = 0x74a0 };

/* Intel's integrated GPUs are always at 00:02.0. */
enum { INTEL_INTEGRATED_ADDRESS = 2 << 3 };

/* Best first. */
static const int describers[] = {BERTH_NVML,       BERTH_CUDA,   BERTH_HIP,   BRT_ROCBLAS,
                                 BERTH_LEVEL_ZERO, BERTH_VULKAN, BERTH_OPENCL};

static const char *first_said(const brt_device *device, const char *name) {
    const char *said = NULL;
    for (size_t i = 0; i < BRT_LENGTH(describers) && !said; i++) {
        said = brt_fact_or(&device->records[describers[i]], name, NULL);
    }
    return said;
}

static void find_name(brt_device *device) {
    static const char *const makers[] = {"", "NVIDIA ", "AMD ", "Intel "};
    const char *name = first_said(device, "name");
    name = name ? name : brt_fact_or(&device->adapter, "name", NULL);
    name = name ? name : brt_fact_or(&device->sysfs, "product_name", NULL);
    name = name ? name : brt_fact_or(&device->sysfs, "model", NULL);
    const char *maker = makers[device->shown.vendor];
    if (name) {
        brt_copy_line(device->name, sizeof device->name, name);
    } else if (device->model >= 0) {
        snprintf(device->name, sizeof device->name, "%sGPU %04x", maker, (unsigned)device->model);
    } else {
        snprintf(device->name, sizeof device->name, "%sGPU", maker);
    }
}

/* Only a card's firmware says who made its memory. */
static bool names_vram_maker(const brt_device *device) {
    return brt_lists("samsung infineon elpida etron nanya hynix mosel winbond esmt micron",
                     brt_fact_or(&device->sysfs, "mem_info_vram_vendor", ""));
}

/* Only amdgpu's own flag is certain. board_info is hidden on APUs, but old kernels lack it. */
static int amd_is_integrated(const brt_device *device) {
    int64_t vram = brt_fact_number(&device->sysfs, "mem_info_vram_total");
    int64_t bank = brt_fact_field(&device->kfd, "bank", "size_in_bytes");
    bool has_sizes = brt_fact(&device->sysfs, "mem_info_vram_total") ||
                     brt_fact(&device->sysfs, "mem_info_gtt_total");
    if (brt_fact(&device->sysfs, "board_info")) {
        return false;
    }
    if (brt_lists(amd_apu_targets, device->arch) || device->model == MI300A) {
        return true;
    }
    if (!brt_lists(amd_card_targets, device->arch)) {
        if (names_vram_maker(device)) {
            return false;
        }
        return device->kfd.facts && *device->arch && has_sizes ? true : BERTH_UNKNOWN;
    }
    return has_sizes && vram >= 0 && bank >= 0 && bank != vram && device->partition < 0;
}

/* Before 6.2, AMD's HIP and OpenCL call every APU a card. OpenCL does not say which release it is.
 */
static int64_t said_of_amd(const brt_device *device) {
    const brt_fact_prefix hip = brt_native_record(device);
    const int64_t said = brt_fact_number(&hip, "integrated");
    if (said > 0 || (said == 0 && brt_hip_version(&hip) >= brt_hip_release(6, 2))) {
        return said;
    }
    return brt_fact_number(&device->records[BERTH_OPENCL], "integrated") > 0
               ? 1
               : brt_fact_number(&device->records[BERTH_VULKAN], "integrated");
}

static int is_integrated(const brt_device *device) {
    brt_fact_prefix native = brt_native_record(device);
    int64_t said = brt_fact_number(&device->ioctl, "integrated");
    if (device->shown.vendor == BERTH_AMD) {
        said = said < 0 ? said_of_amd(device) : said;
        return said < 0 ? amd_is_integrated(device) : said > 0;
    }
    said = said < 0 ? brt_fact_number(&native, "integrated") : said;
    if (said >= 0) {
        return said > 0;
    }
    const brt_fact_prefix *nvml = &device->records[BERTH_NVML];
    if (brt_lists(nvidia_soc_targets, device->arch) || !strcmp(device->driver, "tegra") ||
        brt_fact_number(nvml, "memory_error") == NVML_UNSUPPORTED ||
        brt_fact_number(nvml, "total") == 0) {
        return true;
    }
    if (nvml->facts) {
        return false;
    }
    said = brt_parse_number(first_said(device, "integrated"));
    if (said >= 0) {
        return said > 0;
    }
    return device->shown.vendor == BERTH_INTEL && device->address == INTEL_INTEGRATED_ADDRESS
               ? true
               : BERTH_UNKNOWN;
}

static void find_id(const brt_report *report, int index) {
    brt_device *device = report->devices[index];
    if (device->address >= 0) {
        brt_format_pci(device->pci, device->address);
        snprintf(device->id, sizeof device->id, device->partition < 0 ? "%s" : "%s/%d", device->pci,
                 device->partition);
    }
    bool is_unique = *device->id;
    for (int i = 0; i < index && is_unique; i++) {
        is_unique = strcmp(report->devices[i]->id, device->id) != 0;
    }
    if (!is_unique) {
        snprintf(device->id, sizeof device->id, "gpu%d", index);
    }
}

static bool shares_uuid(const brt_report *report, const brt_device *device) {
    int count = 0;
    for (int i = 0; i < report->count; i++) {
        count += !strcmp(report->devices[i]->uuid, device->uuid);
    }
    return count > 1;
}

void brt_describe_devices(brt_report *report) {
    for (int i = 0; i < report->count; i++) {
        brt_device *device = report->devices[i];
        find_id(report, i);
        find_name(device);
        if (!*device->arch) {
            brt_copy_line(device->arch, sizeof device->arch, first_said(device, "arch"));
            device->arch[strcspn(device->arch, ":")] = '\0';
        }
        berth_device *shown = &device->shown;
        shown->size = sizeof *shown;
        shown->id = device->id;
        shown->pci = device->pci;
        shown->name = device->name;
        shown->arch = device->arch;
        /* A UUID that several partitions have selects none of them. */
        shown->uuid = shares_uuid(report, device) ? "" : device->uuid;
        shown->integrated = brt_is_adapter_integrated(device, is_integrated(device));
    }
}
