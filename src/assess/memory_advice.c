/* Where memory is there but out of reach, or cannot be counted. */
#include "assess/memory.h"

#include "assess/windows.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static double gib(int64_t bytes) {
    return (double)bytes / (double)BRT_GIB;
}

static void advise_on_apu(brt_report *report, brt_device *device) {
    const berth_memory *memory = &device->shown.memory;
    int64_t carve_out = brt_amdgpu_size(device, "mem_info_vram_total");
    int64_t ram = report->host.total_bytes;
    if (carve_out > memory->capacity.bytes) {
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "carve-out-unused",
                        "Upgrade the kernel (6.16.9 is known to use it), or shrink the carve-out "
                        "in the firmware so that Linux has that memory.",
                        "The firmware reserves %.1f GiB for this GPU, but this kernel lets compute "
                        "use only %.1f GiB of host memory instead.",
                        gib(carve_out), gib(memory->capacity.bytes));
    } else if (!strcmp(memory->available.limited_by, "ttm") && device->partition < 0 &&
               report->ram_available > memory->capacity.bytes + ram / 8) {
        const char *module = brt_fact(&report->system, "amdttm_pages_limit") ? "amdttm" : "ttm";
        char remedy[256];
        snprintf(remedy, sizeof remedy,
                 "To allow seven eighths of RAM, rebuild the initramfs and reboot after: echo "
                 "'options %s pages_limit=%" PRId64 "' | sudo tee /etc/modprobe.d/ttm.conf",
                 module, ram / 8 * 7 / 4096);
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "ttm-limit", remedy,
                        "The kernel's TTM limit holds device allocations to %.1f GiB, though the "
                        "host has %.1f GiB available. Managed allocations are not held to it.",
                        gib(memory->capacity.bytes), gib(report->ram_available));
    }
}

void brt_diagnose_memory(brt_report *report, brt_device *device) {
    const berth_memory *memory = &device->shown.memory;
    const char *forced = brt_fact(&report->asked, "memory_source");
    const brt_reading *readings = device->readings;
    bool was_asked = readings[BRT_FROM_SYSMAN].total > 0 || readings[BRT_FROM_I915].total > 0 ||
                     readings[BRT_FROM_XE].total > 0;
    if (forced) {
        if (memory->available.bytes < 0) {
            brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "memory-source-silent",
                            "See which sources have one with: berth devices -v",
                            "The memory source %s, which was forced, has no free figure for it.",
                            forced);
        }
    } else if (report->is_windows) {
        brt_diagnose_adapter(report, device);
    } else if (brt_allocates_from_gtt(device) && device->shown.vendor == BERTH_AMD &&
               memory->capacity.bytes > 0) {
        advise_on_apu(report, device);
    } else if (was_asked && memory->available.bytes < 0 && device->shown.integrated != 1) {
        brt_add_problem(
            report, device, BERTH_SEVERITY_ADVICE, "free-memory-refused",
            "Run as root. Or, if no runtime is found through LD_LIBRARY_PATH, which berth-probe "
            "would then ignore: sudo setcap cap_perfmon=ep \"$(command -v berth-probe)\"",
            "The driver says that all of its memory is free, which is how it refuses a "
            "process without CAP_PERFMON. The free figure is unknown.");
    }
}
