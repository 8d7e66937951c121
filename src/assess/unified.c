/* The level of unified memory, and why it is not the full one. */
#include "assess/steps.h"

#include "assess/nvidia.h"
#include "vendor/nvml.h"

#include <stdio.h>
#include <string.h>

enum { KFD_HAS_SVM = 0x08000000 };

static int attribute(const brt_fact_prefix *runtime, const char *name) {
    int64_t value = brt_fact_number(runtime, name);
    return value < 0 ? BERTH_UNKNOWN : value > 0;
}

/* Each attribute that is set lifts the level by one, up to the first that is not. */
static berth_unified_level level_of(const berth_unified *unified) {
    const int steps[] = {unified->managedMemory, unified->concurrentManagedAccess,
                         unified->pageableMemoryAccess,
                         unified->pageableMemoryAccessUsesHostPageTables};
    for (int i = 0; i < 4; i++) {
        if (steps[i] != 1) {
            return steps[i] < 0 ? BERTH_UNIFIED_UNKNOWN
                                : (berth_unified_level)(BERTH_UNIFIED_NONE + i);
        }
    }
    return BERTH_UNIFIED_HARDWARE;
}

static void hmm_is_off(brt_report *report, brt_device *device, const char *because,
                       const char *detail, const char *remedy) {
    brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "hmm-off", remedy,
                    "HMM is off, so kernels cannot use memory from malloc: %s%.100s.", because,
                    detail);
}

static bool kernel_has_hmm(const int version[3]) {
    int release = 100 * version[0] + version[1];
    return release >= 603 || (release == 602 && version[2] >= 11) ||
           (release == 601 && version[2] >= 24);
}

static void diagnose_hmm_kernel(brt_report *report, brt_device *device) {
    static const char *const options[] = {"CONFIG_HMM_MIRROR", "CONFIG_DEVICE_PRIVATE"};
    const brt_fact_prefix *system = &report->system;
    const char *release = brt_fact(system, "release");
    int version[3];
    if (brt_parse_version(release, version) && !kernel_has_hmm(version)) {
        hmm_is_off(report, device, "it needs Linux 6.1.24, 6.2.11 or 6.3, and this is ", release,
                   "Upgrade the kernel, unless your distribution has backported HMM.");
    }
    for (int i = 0; i < 2; i++) {
        char remedy[64];
        snprintf(remedy, sizeof remedy, "Boot a kernel built with %s=y.", options[i]);
        if (brt_fact_is(system, options[i], "n")) {
            hmm_is_off(report, device, "the kernel was built without ", options[i], remedy);
        }
    }
}

static void explain_proprietary_modules(brt_report *report, brt_device *device) {
    char remedy[BRT_REMEDY_BYTES] =
        "Switch to the open kernel modules, and reboot: sudo apt install nvidia-open";
    const brt_device *older = brt_find_card_without_gsp(report);
    if (older) {
        snprintf(remedy, sizeof remedy,
                 "Use cudaMallocManaged. The open modules would drop the older card at %s (%s), "
                 "since one module serves all cards.",
                 older->id, older->name);
    }
    hmm_is_off(report, device, "it needs the open kernel modules, and these are proprietary", "",
               remedy);
}

static void diagnose_hmm_driver(brt_report *report, brt_device *device) {
    const brt_fact_prefix *system = &report->system;
    char module[32];
    int version[3];
    brt_nvidia_module_version(report, module);
    if (strstr(brt_fact_or(system, "nvidia_version", ""), "Kernel Module") &&
        !brt_has_open_modules(report)) {
        explain_proprietary_modules(report, device);
    }
    if (brt_parse_version(module, version) && version[0] < 535) {
        hmm_is_off(report, device, "it needs driver 535, and this is ", module,
                   "Upgrade NVIDIA's driver.");
    }
    if (!brt_fact(system, "nvidia_uvm") && !device->records[BERTH_CUDA].facts &&
        !strcmp(brt_node_access(report, "nvidia-uvm"), "missing")) {
        hmm_is_off(report, device, "the nvidia_uvm module is not loaded", "",
                   "Load it with: sudo modprobe nvidia_uvm");
    }
    if (brt_lists("Y 1", brt_fact_or(system, "uvm_disable_hmm", ""))) {
        hmm_is_off(report, device, "nvidia_uvm was loaded with uvm_disable_hmm=1", "",
                   "Remove that option and reboot. Find it with: grep -r uvm_disable_hmm "
                   "/etc/modprobe.d /proc/cmdline");
    }
    if (brt_fact_is(system, "uvm_enable_va_space_mm", "0")) {
        hmm_is_off(report, device, "nvidia_uvm was loaded with uvm_enable_va_space_mm=0", "",
                   "Remove that option from /etc/modprobe.d, and reboot.");
    }
    brt_fact_prefix nvml = brt_probe_prefix(report, BERTH_NVML);
    if (brt_fact_number(&nvml, "confidential") > 0) {
        hmm_is_off(report, device, "confidential computing excludes it", "",
                   "Use managed allocations, or turn confidential computing off.");
    }
}

static void diagnose_hmm(brt_report *report, brt_device *device) {
    static const char use_managed[] = "Nothing changes that here. Use cudaMallocManaged.";
    const brt_fact_prefix *system = &report->system;
    const char *machine = brt_fact_or(system, "machine", "x86_64");
    int capability = brt_capability(device);
    int earlier = device->problems.count;
    if (brt_fact(system, "dxg")) {
        hmm_is_off(report, device, "WSL2 does not have it", "", use_managed);
    } else if (strcmp(machine, "x86_64") != 0 && brt_fact_is(system, "uvm_ats_mode", "0")) {
        hmm_is_off(report, device, "nvidia_uvm was loaded with uvm_ats_mode=0", "",
                   "Remove that option from /etc/modprobe.d, and reboot.");
    } else if (strcmp(machine, "x86_64") != 0) {
        hmm_is_off(report, device, "the driver enables it only on x86-64, and this is ", machine,
                   use_managed);
    } else if (capability >= 0 && capability < 75) {
        hmm_is_off(report, device, "it needs compute capability 7.5, and this is ", device->arch,
                   use_managed);
    } else {
        diagnose_hmm_driver(report, device);
        diagnose_hmm_kernel(report, device);
    }
    if (device->problems.count == earlier && device->shown.unified.pageableMemoryAccess == 0) {
        hmm_is_off(report, device, "every condition that can be read here is met", "",
                   "Check that the kernel has CONFIG_HMM_MIRROR=y and CONFIG_DEVICE_PRIVATE=y.");
    }
}

static bool never_has_xnack(const brt_device *device) {
    return brt_after(device->arch, "gfx10") || brt_after(device->arch, "gfx11") ||
           brt_after(device->arch, "gfx120");
}

static void xnack_is_off(brt_report *report, brt_device *device, const char *because,
                         const char *detail, const char *remedy) {
    brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "xnack-off", remedy,
                    "XNACK is off, so kernels cannot use memory from malloc: %s%s.", because,
                    detail);
}

static void diagnose_xnack(brt_report *report, brt_device *device) {
    int64_t capability = brt_fact_field(&device->kfd, "properties", "capability");
    int earlier = device->problems.count;
    if (never_has_xnack(device)) {
        xnack_is_off(report, device, "the hardware lacks it on ", device->arch,
                     "Nothing changes that on this GPU. Use hipMallocManaged or hipHostMalloc.");
        return;
    }
    if ((capability >= 0 && !(capability & KFD_HAS_SVM)) ||
        brt_fact_is(&report->system, "CONFIG_HSA_AMD_SVM", "n")) {
        xnack_is_off(report, device, "the kernel driver has no shared virtual memory", "",
                     "Boot a kernel built with CONFIG_DEVICE_PRIVATE=y and CONFIG_HSA_AMD_SVM=y.");
    }
    for (int i = 0; i < report->count; i++) {
        if (report->devices[i]->kfd.facts && never_has_xnack(report->devices[i]) &&
            report->devices[i]->ordinal >= 0) {
            xnack_is_off(report, device, "a process has it only if all of its GPUs do, unlike ",
                         report->devices[i]->id,
                         "Run in a container that is given only this GPU's render node.");
        }
    }
    if (!brt_lists("gfx90a gfx940 gfx941 gfx942 gfx950", device->arch)) {
        if (!brt_fact_is(&report->system, "noretry", "0")) {
            xnack_is_off(report, device, "amdgpu does not retry page faults", "",
                         "Boot with the kernel argument: amdgpu.noretry=0");
        }
    } else if (!brt_fact_is(&report->environment, "HSA_XNACK", "1")) {
        xnack_is_off(report, device, "HSA_XNACK is not 1", "",
                     "For programs built for xnack+ or for either: export HSA_XNACK=1");
    }
    if (device->problems.count == earlier) {
        xnack_is_off(report, device, "every condition that can be read here is met", "",
                     "Check that the kernel has CONFIG_HSA_AMD_SVM=y, and no amdgpu.noretry=1.");
    }
}

void brt_assess_unified(brt_report *report, brt_device *device) {
    brt_fact_prefix runtime = brt_native_record(device);
    berth_unified *unified = &device->shown.unified;
    *unified = (berth_unified){BERTH_UNIFIED_UNKNOWN,
                               attribute(&runtime, "managedMemory"),
                               attribute(&runtime, "concurrentManagedAccess"),
                               attribute(&runtime, "pageableMemoryAccess"),
                               attribute(&runtime, "pageableMemoryAccessUsesHostPageTables"),
                               attribute(&runtime, "directManagedMemAccessFromHost"),
                               attribute(&runtime, "hostNativeAtomicSupported")};
    unified->level = level_of(unified);
    /* Windows has neither HMM nor XNACK, so there is nothing to turn on. */
    if (device->hidden_by || device->is_broken || report->is_windows) {
        return;
    }
    /* Without CUDA's word, NVML's or the files' will do. */
    int64_t addressing = brt_fact_number(&device->records[BERTH_NVML], "addressing");
    bool files_may_tell = addressing < 0 && brt_fact(&report->system, "nvidia_version") &&
                          device->shown.integrated != 1;
    bool is_off = unified->pageableMemoryAccess == 0;
    if (device->shown.vendor == BERTH_AMD && is_off) {
        diagnose_xnack(report, device);
    } else if (device->shown.vendor == BERTH_NVIDIA &&
               (is_off || (unified->pageableMemoryAccess < 0 &&
                           (addressing == NVML_ADDRESSING_NONE || files_may_tell)))) {
        diagnose_hmm(report, device);
    }
}
