#include "assess/nvidia.h"

#include "vendor/cuda_probe.h"
#include "vendor/nvml.h"

#include <stdio.h>
#include <string.h>

typedef enum {
    UNKNOWN_AGE,
    KEPLER_OR_OLDER,
    MAXWELL_TO_VOLTA,
    TURING_OR_AMPERE,
    ADA_OR_HOPPER,
    BLACKWELL_OR_NEWER
} age;

/* PCI device ids rise with the generations. Hopper's lie among Ampere's. */
static age age_of(const brt_device *device) {
    const int64_t id = device->model;
    if (device->shown.vendor != BERTH_NVIDIA || id < 0 || !device->sysfs.facts) {
        return UNKNOWN_AGE;
    }
    if (id < 0x1e00) {
        return id < 0x1340 ? KEPLER_OR_OLDER : MAXWELL_TO_VOLTA;
    }
    return id >= 0x2900                      ? BLACKWELL_OR_NEWER
           : id >= 0x2680 || id >> 8 == 0x23 ? ADA_OR_HOPPER
                                             : TURING_OR_AMPERE;
}

/* The open modules need the GPU System Processor, which came with Turing. */
static bool lacks_gsp(const brt_device *device) {
    return age_of(device) == KEPLER_OR_OLDER || age_of(device) == MAXWELL_TO_VOLTA;
}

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

bool brt_needs_particular_modules(const brt_device *device) {
    return lacks_gsp(device) || age_of(device) == BLACKWELL_OR_NEWER;
}

/* One that a virtual machine or nouveau has does not depend on NVIDIA's modules. */
static bool wants_modules(const brt_device *device) {
    return brt_has_no_driver(device) || !strcmp(device->driver, "nvidia");
}

const char *brt_refusal_by_modules(const brt_report *report, const brt_device *device) {
    const char *loaded = brt_fact_or(&report->system, "nvidia_version", "");
    if (!strstr(loaded, "Kernel Module") || !wants_modules(device) ||
        device->records[BERTH_NVML].facts || device->records[BERTH_CUDA].facts) {
        return NULL;
    }
    char module[32];
    int version[3];
    brt_nvidia_module_version(report, module);
    brt_parse_version(module, version);
    if (lacks_gsp(device) && brt_has_open_modules(report)) {
        return "NVIDIA's open kernel modules are loaded, and they drive no card older than Turing.";
    }
    if (lacks_gsp(device) && version[0] > (age_of(device) == KEPLER_OR_OLDER ? 479 : 589)) {
        return "The driver that is loaded has dropped cards of this generation.";
    }
    return age_of(device) == BLACKWELL_OR_NEWER && !brt_has_open_modules(report)
               ? "NVIDIA's proprietary kernel modules are loaded, and they drive no card from "
                 "Blackwell on."
               : NULL;
}

static const brt_device *find_card(const brt_report *report, age oldest, age newest) {
    for (int i = 0; i < report->count; i++) {
        const brt_device *card = report->devices[i];
        if (age_of(card) >= oldest && age_of(card) <= newest && wants_modules(card)) {
            return card;
        }
    }
    return NULL;
}

const brt_device *brt_find_card_without_gsp(const brt_report *report) {
    return find_card(report, KEPLER_OR_OLDER, MAXWELL_TO_VOLTA);
}

void brt_spell_module_choice(const brt_report *report, const brt_device *device, char *text,
                             size_t bytes) {
    const char *modules = "open kernel modules of driver 570 or later";
    const brt_device *dropped = brt_find_card_without_gsp(report);
    if (age_of(device) == KEPLER_OR_OLDER) {
        modules = "proprietary modules of driver 470, or before Kepler of 390 or older";
        dropped = find_card(report, ADA_OR_HOPPER, BLACKWELL_OR_NEWER);
    } else if (age_of(device) == MAXWELL_TO_VOLTA) {
        modules = "proprietary modules of driver 580 or earlier";
        dropped = find_card(report, BLACKWELL_OR_NEWER, BLACKWELL_OR_NEWER);
    }
    if (dropped) {
        snprintf(text, bytes,
                 "%s needs the %s, which do not drive %s. One module serves all cards, so give "
                 "one of the two to a virtual machine or another host.",
                 device->id, modules, dropped->id);
    } else {
        snprintf(text, bytes, "For %s, install the %s, and reboot.", device->id, modules);
    }
}

const char *brt_nvidia_smi_id(const brt_device *device) {
    return *device->pci ? device->pci : *device->uuid ? device->uuid : "ID";
}

/* NVIDIA's libraries have their version in their file names. */
static void explain_mismatch(const brt_report *report, const brt_fact_prefix *outcome,
                             brt_diagnosis *found) {
    const char *library = brt_fact_or(outcome, "library", "the one on the loader's path");
    char module[32];
    brt_nvidia_module_version(report, module);
    found->code = "driver-mismatch";
    snprintf(found->remedy, sizeof found->remedy, "%s",
             strstr(library, "compat")
                 ? "Take that compat folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, "
                   "then: sudo ldconfig"
                 : "Reboot to load the module that was installed last. If that does not "
                   "help, reinstall the driver.");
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

/* Only a card's own check shows that it is the one to reset. */
static void explain_memory_errors(const brt_device *device, const brt_fact_prefix *outcome,
                                  brt_diagnosis *found) {
    *found = (brt_diagnosis){"memory-errors",
                             "Find the card with: nvidia-smi -q -d ECC. Then reset it alone with: "
                             "sudo nvidia-smi -r -i ADDRESS",
                             ""};
    if (device && strstr(outcome->text, "/check/")) {
        snprintf(found->remedy, sizeof found->remedy,
                 "Stop the programs that use it, then reset it with: sudo nvidia-smi -r -i %s",
                 brt_nvidia_smi_id(device));
    }
}

static void explain_unknown_error(const brt_report *report, brt_diagnosis *found) {
    if (!brt_fact(&report->system, "nvidia_uvm")) {
        *found = (brt_diagnosis){"uvm-not-loaded",
                                 "On the host, load it and make its nodes with: sudo modprobe "
                                 "nvidia_uvm && sudo nvidia-modprobe -u -c 0",
                                 " CUDA needs the nvidia_uvm module, which is not loaded."};
    } else if (!strcmp(brt_node_access(report, "nvidia-uvm"), "missing")) {
        *found = (brt_diagnosis){"node-missing",
                                 "Start a container with --device /dev/nvidia-uvm. On the host, "
                                 "make it with: sudo nvidia-modprobe -u -c 0",
                                 " CUDA needs /dev/nvidia-uvm, which is not here."};
    } else {
        *found = (brt_diagnosis){"uvm-stale",
                                 "Stop every program that uses an NVIDIA GPU, then: sudo rmmod "
                                 "nvidia_uvm && sudo modprobe nvidia_uvm",
                                 " This is what CUDA says after the machine has been suspended."};
    }
}

void brt_explain_cuda(const brt_report *report, const brt_device *device,
                      const brt_fact_prefix *outcome, brt_diagnosis *found) {
    switch (brt_fact_number(outcome, "code")) {
    case CUDA_NOT_INITIALISED:
        explain_refused_start(report, found);
        break;
    case CUDA_IS_STUB:
        *found = (brt_diagnosis){"stub-library",
                                 "Take the toolkit's stubs folder out of LD_LIBRARY_PATH.", ""};
        snprintf(found->cause, sizeof found->cause, " %.250s is only for linking against.",
                 brt_fact_or(outcome, "library", "That library"));
        break;
    case CUDA_MISMATCH:
    case CUDA_NO_FORWARD_COMPATIBILITY:
        explain_mismatch(report, outcome, found);
        break;
    case CUDA_BAD_ECC:
        explain_memory_errors(device, outcome, found);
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
        explain_unknown_error(report, found);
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
