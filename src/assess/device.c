#include "assess/device.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

berth_vendor brt_vendor_of(int64_t pci_vendor) {
    switch (pci_vendor) {
    case 0x10de:
        return BERTH_NVIDIA;
    case 0x1002:
        return BERTH_AMD;
    case 0x8086:
        return BERTH_INTEL;
    default:
        return BERTH_OTHER_VENDOR;
    }
}

brt_device *brt_add_device(brt_report *report, const brt_device *card) {
    if (report->count == BRT_MOST_DEVICES) {
        return NULL;
    }
    brt_device **devices = brt_reallocate(report->devices, report->count + 1, sizeof(brt_device *));
    report->devices = devices ? devices : report->devices;
    brt_device *device = devices ? BRT_NEW_ZEROED(brt_device, 1) : NULL;
    if (!device) {
        report->incomplete = true;
        return NULL;
    }
    if (card) {
        *device = *card;
        memset(device->records, 0, sizeof device->records);
    } else {
        device->address = device->model = device->render_minor = BERTH_UNKNOWN;
        device->kfd_node = device->partition = device->ordinal = device->rank = BERTH_UNKNOWN;
    }
    for (size_t i = 0; i < BRT_LENGTH(device->shown.apis); i++) {
        device->shown.apis[i] = (berth_view){BERTH_UNKNOWN, BERTH_UNCHECKED, BERTH_UNKNOWN};
    }
    devices[report->count++] = device;
    return device;
}

bool brt_is_mig_slice(const brt_device *device) {
    return brt_after(device->uuid, "MIG-") != NULL;
}

int brt_capability(const brt_device *device) {
    int64_t capability = brt_parse_number(brt_after(device->arch, "sm_"));
    return capability < 10000 ? (int)capability : BERTH_UNKNOWN;
}

bool brt_has_no_driver(const brt_device *device) {
    const char *uevent = brt_fact(&device->sysfs, "uevent");
    bool is_sound = brt_find_field(uevent, "PCI_ID") || brt_find_field(uevent, "PCI_CLASS") ||
                    brt_find_field(uevent, "PCI_SLOT_NAME");
    return is_sound && !*device->driver && !device->kfd.facts && !device->records[BERTH_NVML].facts;
}

void brt_device_node(const brt_device *device, char node[32]) {
    if (!strcmp(device->driver, "nvidia")) {
        snprintf(node, 32, "nvidia%d", (int)brt_fact_number(&device->sysfs, "minor"));
    } else {
        snprintf(node, 32, "dri/renderD%d", (int)device->render_minor);
    }
}

brt_fact_prefix brt_check_prefix(const brt_device *device, int probe) {
    bool is_unlisted_slice =
        probe == BERTH_CUDA && !device->records[probe].facts && brt_is_mig_slice(device);
    return brt_inner_prefix(&device->records[is_unlisted_slice ? BERTH_NVML : probe], "check");
}

brt_fact_prefix brt_native_record(const brt_device *device) {
    int api = brt_native_api(device->shown.vendor);
    if (api >= 0 && device->records[api].facts) {
        return device->records[api];
    }
    return api == BERTH_CUDA ? brt_check_prefix(device, BERTH_CUDA) : device->records[BRT_ROCBLAS];
}

bool brt_was_checked(const brt_device *device) {
    for (int probe = 0; probe < BRT_PROBES; probe++) {
        brt_fact_prefix check = brt_check_prefix(device, probe);
        if (brt_fact(&check, "stage") && !(probe == BERTH_VULKAN && device->has_vulkan_room)) {
            return true;
        }
    }
    return false;
}

bool brt_may_check(const brt_report *report, const brt_device *device, int probe) {
    bool is_asked = probe == BRT_ROCBLAS ? !device->is_rejected
                                         : probe < BRT_COMPUTE_APIS && report->apis >> probe & 1;
    return is_asked && brt_check_prefix(device, probe).facts && !device->hidden_by &&
           (!device->is_busy || (probe == BERTH_VULKAN && device->has_vulkan_room)) &&
           !device->is_exclusive && !device->is_broken &&
           (!device->is_mistargeted || probe == BERTH_VULKAN);
}

bool brt_could_serve(const brt_report *report, const brt_device *device, int api) {
    return report->apis >> api & 1 &&
           (api >= BERTH_OPENCL || api == brt_native_api(device->shown.vendor));
}

bool brt_is_unlisted(const brt_report *report, const brt_device *device) {
    const int native = brt_native_api(device->shown.vendor);
    if (native < 0 || device->hidden_by || device->is_broken || brt_is_mig_slice(device)) {
        return false;
    }
    const int api = brt_could_serve(report, device, native) ? native : BERTH_OPENCL;
    const brt_fact_prefix list = brt_probe_prefix(report, api);
    return brt_fact(&list, "end") && !device->records[api].facts;
}

bool brt_is_served(const brt_report *report, const brt_device *device) {
    bool is_served = false;
    for (int api = 0; api < BRT_COMPUTE_APIS; api++) {
        is_served |= brt_could_serve(report, device, api);
    }
    return is_served;
}
