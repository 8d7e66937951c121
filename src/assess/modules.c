/* Why a card lacks the kernel driver that it needs. */
#include "assess/steps.h"

#include "assess/nvidia.h"

#include <stdio.h>
#include <string.h>

/* Secure Boot binds modules only where the kernel then locks itself down. */
static bool requires_signatures(const brt_fact_prefix *system) {
    const char *lockdown = brt_fact(system, "lockdown");
    return brt_fact_is(system, "sig_enforce", "Y") ||
           (lockdown ? !strstr(lockdown, "[none]") : brt_fact_is(system, "secure_boot", "1"));
}

/* True if an installed module is the likely victim of a signature check. */
static bool diagnose_signature(brt_report *report, brt_device *device, berth_severity severity) {
    const brt_fact_prefix *system = &report->system;
    const bool is_nvidia = device->shown.vendor == BERTH_NVIDIA;
    const bool is_unloaded =
        is_nvidia
            ? brt_fact(system, "nvidia_module_file") && !brt_fact_or(system, "nvidia_version", NULL)
            : device->shown.vendor == BERTH_AMD && brt_fact(system, "amdgpu_module_file") &&
                  !brt_fact(system, "amdgpu");
    if (!is_unloaded || !requires_signatures(system)) {
        return false;
    }
    const char *module = is_nvidia ? "nvidia" : "amdgpu";
    char remedy[BRT_REMEDY_BYTES];
    snprintf(remedy, sizeof remedy,
             "If 'sudo modprobe %s' says that its key was rejected, install your distribution's "
             "signed modules, or enrol the key that signed this one and confirm at the next boot: "
             "sudo mokutil --import KEY. DKMS keeps it in /var/lib/dkms/mok.pub, or on Ubuntu in "
             "/var/lib/shim-signed/mok/MOK.der.",
             module);
    brt_add_problem(report, device, severity, "unsigned-module", remedy,
                    "The %s module is installed but not loaded, and %s lets the kernel load only "
                    "modules with a signature that it trusts.",
                    module, brt_fact_is(system, "secure_boot", "1") ? "Secure Boot" : "a setting");
    return true;
}

static void spell_nvidia_remedy(const brt_report *report, const brt_device *device, char *text,
                                size_t bytes) {
    const brt_fact_prefix *system = &report->system;
    if (brt_fact_or(system, "nvidia_version", NULL)) {
        snprintf(text, bytes,
                 "NVIDIA's module is loaded, but has not taken this card. It says why in: sudo "
                 "dmesg | grep -A5 -e 'NVRM.*%s' -e 'NVRM.*probe routine'",
                 device->pci);
    } else if (brt_needs_particular_modules(device)) {
        brt_spell_module_choice(report, device, text, bytes);
    } else if (brt_fact(system, "nvidia_module_file")) {
        snprintf(text, bytes,
                 "NVIDIA's module is installed. Take it off any blacklist in /etc/modprobe.d, "
                 "then: sudo modprobe nvidia");
    } else {
        snprintf(text, bytes,
                 "Install NVIDIA's driver%s (on Ubuntu: sudo ubuntu-drivers install), then: sudo "
                 "modprobe nvidia",
                 requires_signatures(system) ? " with signed modules, as this kernel requires"
                                             : "");
    }
}

static void diagnose_no_driver(brt_report *report, brt_device *device) {
    static const char *const remedies[] = {
        [BERTH_OTHER_VENDOR] = "Install and load the maker's kernel driver.",
        [BERTH_AMD] = "Install the firmware package, remove nomodeset from the kernel's arguments, "
                      "then: sudo modprobe amdgpu",
        [BERTH_INTEL] = "Use a kernel that knows this GPU, then: sudo modprobe -a i915 xe"};
    char remedy[BRT_REMEDY_BYTES];
    if (device->shown.vendor == BERTH_NVIDIA) {
        spell_nvidia_remedy(report, device, remedy, sizeof remedy);
    } else {
        snprintf(remedy, sizeof remedy, "%s", remedies[device->shown.vendor]);
    }
    brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "no-driver", remedy,
                    "No kernel driver is bound to it.");
}

static void diagnose_other_driver(brt_report *report, brt_device *device) {
    const bool is_nvidia = device->shown.vendor == BERTH_NVIDIA;
    char remedy[BRT_REMEDY_BYTES] =
        "If amdgpu supports it, boot with: radeon.si_support=0 radeon.cik_support=0 "
        "amdgpu.si_support=1 amdgpu.cik_support=1";
    if (is_nvidia && brt_fact(&report->system, "nvidia_module_file")) {
        snprintf(remedy, sizeof remedy,
                 "NVIDIA's module is installed, but nouveau took the card first. Rebuild the "
                 "initramfs and reboot after: echo 'blacklist nouveau' | sudo tee "
                 "/etc/modprobe.d/no-nouveau.conf");
    } else if (is_nvidia) {
        spell_nvidia_remedy(report, device, remedy, sizeof remedy);
    }
    if (!diagnose_signature(report, device, BERTH_SEVERITY_ADVICE)) {
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "other-driver", remedy,
                        "It is bound to %s, on which %s does not run.", device->driver,
                        is_nvidia ? "CUDA" : "HIP");
    }
}

void brt_diagnose_driver(brt_report *report, brt_device *device) {
    char remedy[BRT_REMEDY_BYTES];
    const char *refusal = brt_refusal_by_modules(report, device);
    if (refusal) {
        device->is_broken = true;
        brt_spell_module_choice(report, device, remedy, sizeof remedy);
        brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "wrong-modules", remedy, "%s",
                        refusal);
    } else if (brt_has_no_driver(device)) {
        device->is_broken = true;
        if (!diagnose_signature(report, device, BERTH_SEVERITY_ERROR)) {
            diagnose_no_driver(report, device);
        }
    } else if (brt_lists("vfio-pci pci-stub pciback", device->driver)) {
        snprintf(remedy, sizeof remedy,
                 "If no guest needs it: sudo driverctl unset-override %s, or remove its id from "
                 "vfio-pci.ids and reboot.",
                 device->pci);
        device->is_broken = true;
        brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "passed-through", remedy,
                        "It is bound to %s, which keeps it for a virtual machine.", device->driver);
    } else if (brt_lists("nouveau radeon", device->driver)) {
        diagnose_other_driver(report, device);
    }
}
