/* What stands between this process and a device before any runtime starts. */
#include "assess/steps.h"

#include "assess/clients.h"
#include "assess/memory.h"
#include "assess/nvidia.h"
#include "base/numbers.h"
#include "observe/protocol.h"
#include "vendor/nvml.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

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

static void diagnose_modes(brt_report *report, brt_device *device) {
    const brt_fact_prefix *nvml = &device->records[BERTH_NVML];
    const char *card = brt_nvidia_smi_id(device);
    char remedy[BRT_REMEDY_BYTES];
    if (brt_fact(nvml, "mig")) {
        snprintf(remedy, sizeof remedy,
                 "Make one with: sudo nvidia-smi mig -i %s -cgi PROFILE -C. If no other job has an "
                 "instance on this card, you may turn MIG off with: sudo nvidia-smi -i %s -mig 0",
                 card, card);
        device->is_broken = true;
        brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "mig-without-instances", remedy,
                        "MIG is on, and this process can see no instance.");
    }
    if (brt_fact_number(nvml, "compute_mode") == NVML_MODE_PROHIBITED) {
        snprintf(remedy, sizeof remedy, "Allow it with: sudo nvidia-smi -i %s -c DEFAULT", card);
        device->is_broken = true;
        brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "compute-prohibited", remedy,
                        "Its compute mode forbids contexts.");
    }
}

static bool has_context_of(const brt_report *report, const brt_device *device, const char *role) {
    bool has = false;
    brt_client client;
    for (brt_fact_prefix cursor = {0}; brt_next_client(report, device, &cursor, &client);) {
        has |= client.has_context && !strcmp(client.role, role);
    }
    return has;
}

/* In a container NVML may give the host's process ids, and then the caller's word has to do. */
static bool is_held_by_caller(const brt_report *report, const brt_device *device) {
    bool is_caller_seen = false;
    for (int i = 0; i < report->count; i++) {
        is_caller_seen |= has_context_of(report, report->devices[i], "caller");
    }
    return is_caller_seen ? has_context_of(report, device, "caller")
                          : brt_fact(&report->asked, "holds_context") &&
                                !has_context_of(report, device, "other");
}

/* Exclusive mode binds the MPS server, and not its clients. */
static void diagnose_exclusive_mode(brt_report *report, brt_device *device) {
    const brt_fact_prefix *nvml = &device->records[BERTH_NVML];
    device->is_exclusive = brt_fact_number(nvml, "processes") > 0 && !brt_fact(nvml, "mps") &&
                           !has_context_of(report, device, "mps");
    if (!device->is_exclusive) {
        return;
    }
    if (is_held_by_caller(report, device)) {
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "held-by-caller",
                        "To have it checked, discover before you make a context.",
                        "It is in exclusive mode and this process holds it, so no probe could.");
        return;
    }
    char holder[BRT_HOLDER_BYTES];
    brt_name_holder(report, device, holder, sizeof holder);
    device->is_busy = true;
    brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "busy",
                    "Wait for that process, or use another GPU.", "It is in exclusive mode.%s",
                    *holder ? holder : " Another process holds it.");
}

/* No wait frees a gibibyte of a small GPU, so a quarter of its memory will do. */
static void diagnose_room(brt_report *report, brt_device *device) {
    const berth_memory *memory = &device->shown.memory;
    bool allows_for_context = device->shown.vendor == BERTH_NVIDIA && device->shown.integrated != 1;
    int64_t free = allows_for_context ? memory->driver_free.bytes : memory->available.bytes;
    int64_t enough = memory->capacity.bytes > 0
                         ? brt_min(memory->capacity.bytes / 4, BRT_ROOM_FOR_A_CHECK)
                         : BRT_ROOM_FOR_A_CHECK;
    device->has_vulkan_room = brt_apu_vulkan_limit(report, device).bytes >= BRT_ROOM_FOR_A_CHECK;
    if (free < 0 || free >= enough || brt_was_checked(device) ||
        (device->has_vulkan_room && report->apis == 1U << BERTH_VULKAN)) {
        return;
    }
    char holder[BRT_HOLDER_BYTES];
    brt_name_holder(report, device, holder, sizeof holder);
    device->is_busy = true;
    brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "busy",
                    "Wait for the programs that 'berth devices --processes' lists, or use another "
                    "GPU.",
                    "Only %" PRId64 " MiB are free, so Berth made no %scontext on it.%s",
                    free / BRT_MIB, device->has_vulkan_room ? "HIP or OpenCL " : "", holder);
}

void brt_diagnose_access(brt_report *report, brt_device *device) {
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
    diagnose_modes(report, device);
    diagnose_exclusive_mode(report, device);
    diagnose_room(report, device);
}
