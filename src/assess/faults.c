/* Why a runtime failed, and what to do about it. */
#include "assess/steps.h"

#include "vendor/cuda_probe.h"
#include "vendor/nvml.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *code;
    const char *remedy;
    char cause[400];
} diagnosis;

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
    brt_scope nvml = brt_listing_scope(report, BERTH_NVML);
    brt_copy_line(version, 32, brt_fact(&nvml, "driver"));
}

/* NVIDIA's libraries have their version in their file names. */
static void explain_mismatch(const brt_report *report, const brt_scope *outcome, diagnosis *found) {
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

static void explain_refused_start(const brt_report *report, diagnosis *found) {
    if (brt_fact_is(&report->system, "machine", "aarch64") &&
        brt_fact_is(&report->system, "CONFIG_ARM_SMMU_V3_SVA", "n")) {
        *found = (diagnosis){"kernel-without-sva",
                             "Boot a kernel that was built with CONFIG_ARM_SMMU_V3_SVA=y.",
                             " This kernel lacks CONFIG_ARM_SMMU_V3_SVA, which the GPU needs."};
    } else if (brt_has_open_modules(report) &&
               !brt_fact_is(&report->system, "uvm_disable_hmm", "Y")) {
        *found = (diagnosis){"hmm-blocks-cuda",
                             "Reboot after: echo 'options nvidia_uvm uvm_disable_hmm=1' | sudo tee "
                             "/etc/modprobe.d/nvidia-uvm-no-hmm.conf",
                             " With the open modules the usual cause is HMM."};
    }
}

static void explain_cuda(const brt_report *report, const brt_scope *outcome, diagnosis *found) {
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
        *found = (diagnosis){"memory-errors", "Reset the GPU with: sudo nvidia-smi -r", ""};
        break;
    case CUDA_NO_COMPILER:
        *found = (diagnosis){"no-jit", "Install the driver's libnvidia-ptxjitcompiler.so.1.", ""};
        break;
    case CUDA_SYSTEM_NOT_READY:
        *found = (diagnosis){"fabric-not-ready",
                             "Start its daemon with: sudo systemctl start nvidia-fabricmanager",
                             " The usual cause is an NVSwitch that is not set up."};
        break;
    case CUDA_UNKNOWN_ERROR:
        *found = (diagnosis){"uvm-stale",
                             "Stop every program that uses the GPU, then: sudo rmmod nvidia_uvm && "
                             "sudo modprobe nvidia_uvm",
                             " This is what CUDA says after the machine has been suspended."};
        break;
    default:
        break;
    }
}

static void explain_nvml(const brt_report *report, const brt_scope *outcome, diagnosis *found) {
    switch (brt_fact_number(outcome, "code")) {
    case NVML_MISMATCH:
        explain_mismatch(report, outcome, found);
        break;
    case NVML_NO_DRIVER:
        *found = (diagnosis){"driver-not-loaded", "Load it with: sudo modprobe nvidia", ""};
        break;
    case NVML_BLOCKED:
    case NVML_UNKNOWN_ERROR:
        *found = (diagnosis){"access-withdrawn",
                             "In a container, restart the container. Otherwise look in: sudo dmesg",
                             " In a container this means that a systemd reload withdrew its access "
                             "to the devices; the GPUs themselves are healthy."};
        break;
    default:
        break;
    }
}

void brt_add_probe_problem(brt_report *report, brt_device *device, int listing,
                           const brt_scope *outcome) {
    diagnosis found = {"probe-failed",
                       "Update or reinstall that runtime, and look for the kernel driver's "
                       "complaints in: sudo dmesg",
                       ""};
    if (brt_ended_as(outcome, "timeout")) {
        found =
            (diagnosis){"timeout",
                        "If the machine is only slow, allow more time: export BERTH_TIMEOUT=60. "
                        "If that does not help, reboot.",
                        " Its driver is unresponsive."};
    } else if (!brt_ended_as(outcome, "failed")) {
        found.code = "probe-crashed";
    } else if (brt_fact(outcome, "wrong_at")) {
        found.code = "wrong-answer";
    } else if (listing == BERTH_CUDA) {
        explain_cuda(report, outcome, &found);
    } else if (listing == BERTH_NVML) {
        explain_nvml(report, outcome, &found);
    }
    char what[600];
    brt_describe_outcome(outcome, what, sizeof what);
    brt_add_problem(report, device, BERTH_SEVERITY_ERROR, found.code, found.remedy, "%s %s.%s",
                    brt_listing_titles[listing], what, found.cause);
}

/* A library left over on a machine with no such GPU complains, and that is no fault. */
static bool says_no_gpu(int listing, const brt_scope *outcome) {
    int64_t code = brt_fact_number(outcome, "code");
    if (listing == BERTH_NVML) {
        return code == NVML_NO_DRIVER;
    }
    return listing == BERTH_CUDA ? code == CUDA_IS_STUB : code >= 0 && listing < BERTH_OPENCL;
}

static bool is_served_by(const brt_device *device, int listing) {
    int native = brt_native_api(device->shown.vendor);
    return !device->hidden_by && !device->is_broken &&
           (listing == native || (listing == BERTH_NVML && native == BERTH_CUDA));
}

/* A fault of a vendor's own library goes to that vendor's devices, and any other to the machine. */
static void diagnose_listing(brt_report *report, int listing) {
    brt_scope outcome = brt_listing_scope(report, listing);
    if (!brt_lists("failed crashed timeout garbled", brt_outcome(&outcome))) {
        return;
    }
    bool is_explained = false;
    for (int i = 0; i < report->count; i++) {
        brt_device *device = report->devices[i];
        if (is_served_by(device, listing)) {
            brt_add_probe_problem(report, device, listing, &outcome);
            if (!brt_ended_as(&outcome, "timeout") && !device->records[listing].facts) {
                device->shown.apis[listing].status = BERTH_UNUSABLE;
            }
            device->is_broken =
                listing == BERTH_NVML && brt_fact_number(&outcome, "code") == NVML_MISMATCH;
        }
        int native = brt_native_api(device->shown.vendor);
        is_explained |= native == (listing == BERTH_NVML ? BERTH_CUDA : listing);
    }
    if (!is_explained && !says_no_gpu(listing, &outcome)) {
        brt_add_probe_problem(report, NULL, listing, &outcome);
    }
}

/* NVML cannot say where a card is that it cannot open, so it is one that NVML did not list. */
static void diagnose_lost_card(brt_report *report, const char *error) {
    static const char remedy[] = "Look for its Xid in: sudo dmesg | grep -i xid. Then reboot.";
    bool is_placed = false;
    for (int i = 0; i < report->count; i++) {
        brt_device *device = report->devices[i];
        if (is_served_by(device, BERTH_NVML) && !device->records[BERTH_NVML].facts &&
            !device->records[BERTH_CUDA].facts) {
            is_placed = device->is_broken = true;
            brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "gpu-lost", remedy,
                            "NVML cannot open it: error %s.", error);
        }
    }
    if (!is_placed) {
        brt_add_problem(report, NULL, BERTH_SEVERITY_ADVICE, "gpu-lost", remedy,
                        "NVML cannot open one of the cards that it counts: error %s.", error);
    }
}

void brt_diagnose_listings(brt_report *report) {
    diagnose_listing(report, BERTH_NVML);
    for (brt_scope card = {0}; brt_next_scope(report->facts, "nvml/", &card);) {
        if (brt_fact(&card, "error")) {
            diagnose_lost_card(report, brt_fact(&card, "error"));
            break;
        }
    }
    for (int api = 0; api < BRT_COMPUTE_APIS; api++) {
        if (report->apis >> api & 1) {
            diagnose_listing(report, api);
        }
    }

    brt_scope first = brt_listing_scope(report, BERTH_NVML);
    if (brt_fact_is(&first, "stage", "start")) {
        brt_add_problem(report, NULL, BERTH_SEVERITY_ERROR, "no-probe",
                        "Install berth-probe beside libberth or beside this program.",
                        "berth-probe could not be started, so no device was checked: %s.",
                        brt_fact_or(&first, "message", "no reason was given"));
    }
}
