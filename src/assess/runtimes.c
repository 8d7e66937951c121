/* Why a vendor's runtime does not list a device whose kernel driver is bound. */
#include "assess/steps.h"

#include <stdio.h>
#include <string.h>

/* No ROCm lists a card that KFD, the compute side of amdgpu, has not taken. */
static bool explain_missing_kfd_node(brt_report *report, brt_device *device,
                                     berth_severity severity) {
    if (strcmp(device->driver, "amdgpu") != 0 || device->kfd.facts) {
        return false;
    }
    const brt_fact_prefix topology = brt_prefix_at(report->facts, "kfd/");
    if (brt_prefix_exists(&topology)) {
        brt_add_problem(report, device, severity, "no-kfd-node",
                        "If 'sudo dmesg | grep kfd' says that PCI rejects atomics, move the card "
                        "to a slot that is wired to the CPU, with no riser. If it says that the "
                        "card is not supported, use a newer kernel. Vulkan needs no KFD.",
                        "The kernel's KFD has no node for %s, so no release of ROCm can list it.",
                        device->id);
        return true;
    }
    if (!strcmp(brt_node_access(report, "kfd"), "missing")) {
        brt_add_problem(report, device, severity, "no-kfd-node",
                        "Boot a kernel built with CONFIG_HSA_AMD=y. Vulkan needs no KFD.",
                        "This kernel shows no KFD, so no release of ROCm can list it.");
        return true;
    }
    return false;
}

static bool explain_unloadable_driver(brt_report *report, brt_device *device,
                                      berth_severity severity) {
    const brt_fact_prefix tried = brt_drivers_prefix(report->facts, device->shown.vendor);
    if (!brt_ended_as(&tried, "failed")) {
        return false;
    }
    char remedy[BRT_REMEDY_BYTES];
    brt_spell_load_remedy(&tried, remedy, sizeof remedy);
    brt_add_problem(report, device, severity, "runtime-does-not-load", remedy,
                    "Its runtime is installed, but %.300s does not load: %.600s.",
                    brt_fact_or(&tried, "library", "its driver"),
                    brt_fact_or(&tried, "message", "no reason was given"));
    return true;
}

void brt_explain_missing_runtime(brt_report *report, brt_device *device, berth_severity severity) {
    static const char *const remedies[] = {
        "Install its maker's Vulkan or OpenCL driver.",
        "Install the driver's libcuda.so.1. In a container, set "
        "NVIDIA_DRIVER_CAPABILITIES=compute,utility when it starts.",
        "Install a ROCm whose HIP knows this GPU, and set ROCM_PATH unless it is in /opt/rocm. Or, "
        "for Vulkan: sudo apt install mesa-vulkan-drivers",
        "Install Intel's compute runtime: sudo apt install libze1 libze-intel-gpu1 "
        "intel-opencl-icd"};
    const int native = brt_native_api(device->shown.vendor);
    const bool wants_native = native >= 0 && brt_could_serve(report, device, native);
    if ((wants_native && explain_missing_kfd_node(report, device, severity)) ||
        explain_unloadable_driver(report, device, severity)) {
        return;
    }
    if (!wants_native) {
        brt_add_problem(report, device, severity, "no-runtime", remedies[BERTH_OTHER_VENDOR],
                        "None of the APIs that were tried lists it.");
        return;
    }
    const brt_fact_prefix list = brt_probe_prefix(report, native);
    brt_add_problem(report, device, severity, "no-runtime", remedies[device->shown.vendor],
                    "%s %s%s.", brt_probe_titles[native],
                    brt_ended_as(&list, "done") ? "does not list it" : "is not installed",
                    severity == BERTH_SEVERITY_ERROR ? ", and no other API lists it" : "");
}
