#include "assess/nvidia.h"

#include "vendor/cuda_probe.h"
#include "vendor/nvml.h"

#include <stdio.h>
#include <string.h>

bool brt_has_open_modules(const brt_report *report) {
    return strstr(brt_fact_or(&report->system, "nvidia_version", ""), "Open Kernel Module") != NULL;
}

void brt_nvidia_module_version(const brt_report *report, char version[32]) {
    const char *words = brt_fact(&report->system, "nvidia_version");
    while (brt_next_item(&words, " ", version, 32)) {
        if (strchr(version, '.') && !version[strspn(version, "0123456789.")]) {
            return;
        }
    }
    brt_fact_prefix nvml = brt_probe_prefix(report, BERTH_NVML);
    brt_copy_line(version, 32, brt_fact(&nvml, "driver"));
}

/* NVIDIA's libraries have their version in their file names. */
static void explain_mismatch(const brt_report *report, const brt_fact_prefix *outcome,
                             brt_diagnosis *found) {
    const char *library = brt_fact_or(outcome, "library", "the one on the loader's path");
    char module[32];
    brt_nvidia_module_version(report, module);
    found->code = "driver-mismatch";
    found->remedy = strstr(library, "compat")
                        ? "Take that compat folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, "
                          "then: sudo ldconfig"
                        : "Reboot to load the module that was installed last. If that does not "
                          "help, reinstall the driver.";
    snprintf(found->cause, sizeof found->cause,
             " The kernel module is version %s, but the library that was loaded is %.250s.",
             *module ? module : "unknown", library);
}

static void explain_refused_start(const brt_report *report, brt_diagnosis *found) {
    if (brt_fact_is(&report->system, "machine", "aarch64") &&
        brt_fact_is(&report->system, "CONFIG_ARM_SMMU_V3_SVA", "n")) {
        *found = (brt_diagnosis){"kernel-without-sva",
                                 "Boot a kernel that was built with CONFIG_ARM_SMMU_V3_SVA=y.",
                                 " This kernel lacks CONFIG_ARM_SMMU_V3_SVA, which the GPU needs."};
    } else if (brt_has_open_modules(report) &&
               !brt_fact_is(&report->system, "uvm_disable_hmm", "Y")) {
        *found =
            (brt_diagnosis){"hmm-blocks-cuda",
                            "Reboot after: echo 'options nvidia_uvm uvm_disable_hmm=1' | sudo tee "
                            "/etc/modprobe.d/nvidia-uvm-no-hmm.conf",
                            " With the open modules the usual cause is HMM."};
    }
}

void brt_explain_cuda(const brt_report *report, const brt_fact_prefix *outcome,
                      brt_diagnosis *found) {
    switch (brt_fact_number(outcome, "code")) {
    case CUDA_NOT_INITIALISED:
        explain_refused_start(report, found);
        break;
    case CUDA_IS_STUB:
        found->code = "stub-library";
        found->remedy = "Take the toolkit's stubs folder out of LD_LIBRARY_PATH.";
        snprintf(found->cause, sizeof found->cause, " %.250s is only for linking against.",
                 brt_fact_or(outcome, "library", "That library"));
        break;
    case CUDA_MISMATCH:
    case CUDA_NO_FORWARD_COMPATIBILITY:
        explain_mismatch(report, outcome, found);
        break;
    case CUDA_BAD_ECC:
        *found = (brt_diagnosis){"memory-errors", "Reset the GPU with: sudo nvidia-smi -r", ""};
        break;
    case CUDA_NO_COMPILER:
        *found =
            (brt_diagnosis){"no-jit", "Install the driver's libnvidia-ptxjitcompiler.so.1.", ""};
        break;
    case CUDA_SYSTEM_NOT_READY:
        *found = (brt_diagnosis){"fabric-not-ready",
                                 "Start its daemon with: sudo systemctl start nvidia-fabricmanager",
                                 " The usual cause is an NVSwitch that is not set up."};
        break;
    case CUDA_UNKNOWN_ERROR:
        *found =
            (brt_diagnosis){"uvm-stale",
                            "Stop every program that uses the GPU, then: sudo rmmod nvidia_uvm && "
                            "sudo modprobe nvidia_uvm",
                            " This is what CUDA says after the machine has been suspended."};
        break;
    default:
        break;
    }
}

void brt_explain_nvml(const brt_report *report, const brt_fact_prefix *outcome,
                      brt_diagnosis *found) {
    switch (brt_fact_number(outcome, "code")) {
    case NVML_MISMATCH:
        explain_mismatch(report, outcome, found);
        break;
    case NVML_NO_DRIVER:
        *found = (brt_diagnosis){"driver-not-loaded", "Load it with: sudo modprobe nvidia", ""};
        break;
    case NVML_BLOCKED:
    case NVML_UNKNOWN_ERROR:
        *found =
            (brt_diagnosis){"access-withdrawn",
                            "In a container, restart the container. Otherwise look in: sudo dmesg",
                            " In a container this means that a systemd reload withdrew its access "
                            "to the devices; the GPUs themselves are healthy."};
        break;
    default:
        break;
    }
}
