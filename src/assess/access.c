/* What stands between this process and a device before any runtime starts. */
#include "assess/steps.h"

#include "base/numbers.h"
#include "vendor/nvml.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static void diagnose_driver(brt_report *report, brt_device *device) {
    static const char *const remedies[] = {
        "Install and load the maker's kernel driver.",
        "Install NVIDIA's driver (on Ubuntu: sudo ubuntu-drivers install), then: sudo modprobe "
        "nvidia",
        "Install the firmware package, remove nomodeset from the kernel's arguments, then: sudo "
        "modprobe amdgpu",
        "Use a kernel that knows this GPU, then: sudo modprobe -a i915 xe"};
    if (brt_has_no_driver(device)) {
        device->is_broken = true;
        brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "no-driver",
                        remedies[device->shown.vendor], "No kernel driver is bound to it.");
    } else if (brt_lists("vfio-pci pci-stub pciback", device->driver)) {
        char remedy[160];
        snprintf(remedy, sizeof remedy,
                 "If no guest needs it: sudo driverctl unset-override %s, or remove its id from "
                 "vfio-pci.ids and reboot.",
                 device->pci);
        device->is_broken = true;
        brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "passed-through", remedy,
                        "It is bound to %s, which keeps it for a virtual machine.", device->driver);
    } else if (brt_lists("nouveau radeon", device->driver)) {
        bool is_nvidia = device->shown.vendor == BERTH_NVIDIA;
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "other-driver",
                        is_nvidia ? remedies[BERTH_NVIDIA]
                                  : "If amdgpu supports it, boot with: radeon.si_support=0 "
                                    "radeon.cik_support=0 amdgpu.si_support=1 amdgpu.cik_support=1",
                        "It is bound to %s, on which %s does not run.", device->driver,
                        is_nvidia ? "CUDA" : "HIP");
    }
}

/* Joining a group helps only if that group may read and write, and is not root's. */
static void explain_denial(brt_report *report, brt_device *device, const char *node) {
    brt_fact_prefix prefix = brt_prefix_at(report->facts, "node/%s/", node);
    int64_t mode = brt_fact_number(&prefix, "mode") & ACCESSPERMS;
    int64_t gid = brt_fact_number(&prefix, "gid");
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, gid);
    const char *group = brt_fact_or(&prefix, "group", number);
    if (group[strspn(group, "abcdefghijklmnopqrstuvwxyz0123456789_-")]) {
        group = number;
    }
    char remedy[256];
    if (gid > 0 && (mode & S_IRGRP) && (mode & S_IWGRP)) {
        snprintf(remedy, sizeof remedy,
                 "Log in again after (or, for a container, pass --group-add %s): sudo usermod -aG "
                 "%.32s \"$USER\"",
                 number, group);
    } else {
        snprintf(remedy, sizeof remedy,
                 "No group that you could join has access, so give the node to one that you are "
                 "in: sudo chgrp render /dev/%s && sudo chmod g+rw /dev/%s",
                 node, node);
    }
    brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "node-denied", remedy,
                    "/dev/%s exists, but this account may not open it (group %s, mode %04o).", node,
                    group, (unsigned)mode);
}

/* True if the node cannot be opened. */
static bool diagnose_node(brt_report *report, brt_device *device, const char *node) {
    const char *access = brt_node_access(report, node);
    if (!strcmp(access, "denied")) {
        explain_denial(report, device, node);
    } else if (!strcmp(access, "blocked")) {
        brt_add_problem(
            report, device, BERTH_SEVERITY_ERROR, "node-blocked",
            "Restart the container. If it lost the GPU while it ran, a systemd reload "
            "took it: pass the nodes with --device so that it cannot recur.",
            "/dev/%s exists, but the device cgroup of this container or job forbids it.", node);
    } else if (!strcmp(access, "missing") && !brt_after(node, "nvidia")) {
        /* NVIDIA's libraries make their nodes on first use. */
        char remedy[96];
        snprintf(remedy, sizeof remedy, "Start the container with: --device /dev/%s", node);
        brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "node-missing", remedy,
                        "The kernel has this GPU, but there is no /dev/%s here.", node);
    } else {
        return false;
    }
    return true;
}

/* ROCr skips a node that is absent or forbidden, but gives up on all GPUs at one that is denied. */
static void diagnose_neighbours(brt_report *report, brt_device *device) {
    for (int i = 0; i < report->count; i++) {
        char node[32];
        brt_device_node(report->devices[i], node);
        if (report->devices[i]->kfd.facts && !strcmp(brt_node_access(report, node), "denied")) {
            explain_denial(report, device, node);
            return;
        }
    }
}

static void diagnose_nvml(brt_report *report, brt_device *device) {
    const brt_fact_prefix *nvml = &device->records[BERTH_NVML];
    if (brt_fact(nvml, "mig")) {
        device->is_broken = true;
        brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "mig-without-instances",
                        "Make one with: sudo nvidia-smi mig -cgi PROFILE -C, or turn MIG off with: "
                        "sudo nvidia-smi -mig 0",
                        "MIG is on, and this process can see no instance.");
    }
    if (brt_fact_number(nvml, "compute_mode") == NVML_MODE_PROHIBITED) {
        device->is_broken = true;
        brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "compute-prohibited",
                        "Allow it with: sudo nvidia-smi -c DEFAULT",
                        "Its compute mode forbids contexts.");
    }
    if (brt_fact_number(nvml, "processes") > 0) {
        device->is_busy = true;
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "busy",
                        "Wait for that process, which nvidia-smi names, or use another GPU.",
                        "It is in exclusive mode, and a process holds it.");
    }
}

static void diagnose_room(brt_report *report, brt_device *device) {
    const berth_memory *memory = &device->shown.memory;
    bool allows_for_context = device->shown.vendor == BERTH_NVIDIA && device->shown.integrated != 1;
    int64_t free = allows_for_context ? memory->driver_free.bytes : memory->available.bytes;
    if (free >= 0 && free < BRT_GIB) {
        device->is_busy = true;
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "busy",
                        "Wait for the programs that hold its memory, or use another GPU.",
                        "Only %" PRId64 " MiB are free, so Berth made no context on it.",
                        free / BRT_MIB);
    }
}

void brt_diagnose_access(brt_report *report, brt_device *device) {
    diagnose_driver(report, device);
    if (device->hidden_by || device->is_broken) {
        return;
    }
    char node[32];
    brt_device_node(device, node);
    device->is_broken = diagnose_node(report, device, node);
    if (!strcmp(device->driver, "nvidia")) {
        device->is_broken |= diagnose_node(report, device, "nvidiactl");
        diagnose_node(report, device, "nvidia-uvm");
    } else if (device->kfd.facts) {
        diagnose_node(report, device, "kfd");
        diagnose_neighbours(report, device);
    }
    diagnose_nvml(report, device);
    if (!brt_was_checked(device)) {
        diagnose_room(report, device);
    }
}
