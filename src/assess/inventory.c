/* The devices that the kernel's files show: PCI functions, and the KFD nodes that divide them. */
#include "assess/steps.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DISPLAY_CLASS = 0x03, ACCELERATOR_CLASS = 0x12 };

/* Makers whose only displays are BMCs or emulated: Cirrus, Matrox, QEMU, Silicon Motion, Hyper-V,
 * VMware, XGI, Huawei, ASPEED, Parallels, virtio, QXL, Amazon, S3 and VirtualBox. */
static const int64_t console_makers[] = {0x1013, 0x102b, 0x1234, 0x126f, 0x1414,
                                         0x15ad, 0x18ca, 0x19e5, 0x1a03, 0x1ab8,
                                         0x1af4, 0x1b36, 0x1d0f, 0x5333, 0x80ee};

/* ATI's ES1000 and Rage XL, which old servers have as consoles. */
enum { ES1000 = 0x515e, RAGE_XL = 0x4752 };

/* uevent repeats both ids, as "PCI_ID=1002:687F". */
static int64_t pci_id(const brt_fact_prefix *sysfs, const char *file, int offset) {
    int64_t id = brt_fact_number(sysfs, file);
    const char *pair = brt_find_field(brt_fact(sysfs, "uevent"), "PCI_ID");
    if ((id < 0 || id > 0xffff) && pair && strspn(pair, "0123456789ABCDEF:") == 9) {
        return strtol(pair + offset, NULL, 16);
    }
    return id > 0xffff ? BERTH_UNKNOWN : id;
}

static bool is_gpu(int64_t class, int64_t maker, int64_t model) {
    for (size_t i = 0; i < BRT_LENGTH(console_makers); i++) {
        if (maker == console_makers[i]) {
            return false;
        }
    }
    bool is_amd = brt_vendor_of(maker) == BERTH_AMD;
    if (is_amd && (model == ES1000 || model == RAGE_XL)) {
        return false;
    }
    return class < 0 || class >> 16 == DISPLAY_CLASS ||
           (class >> 16 == ACCELERATOR_CLASS && is_amd);
}

static void add_pci_device(brt_report *report, const brt_fact_prefix *sysfs) {
    int64_t address = brt_parse_pci(brt_after(sysfs->text, "pci/"));
    int64_t maker = pci_id(sysfs, "vendor", 0);
    int64_t model = pci_id(sysfs, "device", 5);
    brt_device *device = address >= 0 && is_gpu(brt_fact_number(sysfs, "class"), maker, model)
                             ? brt_add_device(report, NULL)
                             : NULL;
    if (!device) {
        return;
    }
    device->sysfs = *sysfs;
    device->address = address;
    device->model = model;
    device->shown.vendor = brt_vendor_of(maker);
    device->render_minor = brt_fact_number(sysfs, "render_minor");
    device->ioctl = brt_inner_prefix(sysfs, "ioctl");
    brt_copy_line(device->driver, sizeof device->driver,
                  brt_find_field(brt_fact(sysfs, "uevent"), "DRIVER"));
    const char *uuid = brt_fact_or(sysfs, "uuid", "");
    /* Until the driver has initialised the card, it shows question marks. */
    brt_copy_line(device->uuid, sizeof device->uuid, strchr(uuid, '?') ? "" : uuid);
}

static brt_device *device_at(const brt_report *report, int64_t address, int64_t render_minor) {
    for (int i = 0; i < report->count; i++) {
        brt_device *device = report->devices[i];
        if (address >= 0 ? device->address == address
                         : render_minor >= 0 && device->render_minor == render_minor) {
            return device;
        }
    }
    return NULL;
}

/* An id of 64 bits, which is too wide for an ordinary fact's number. */
static void take_unique_id(brt_device *device, const brt_fact_prefix *node) {
    const char *digits = brt_find_field(brt_fact(node, "properties"), "unique_id");
    char *end = NULL;
    unsigned long long id = digits && *digits != '-' ? strtoull(digits, &end, 10) : 0;
    device->uuid[0] = '\0';
    if (id && (!*end || *end == '\n')) {
        snprintf(device->uuid, sizeof device->uuid, "GPU-%016llx", id);
    }
}

/* A partition's number is in the low bits of its location, where a PCI function's would be. */
static void add_kfd_node(brt_report *report, const brt_fact_prefix *node, int number) {
    int64_t location = brt_fact_field(node, "properties", "location_id");
    int64_t domain = brt_fact_field(node, "properties", "domain");
    int64_t render_minor = brt_fact_field(node, "properties", "drm_render_minor");
    int64_t address = location >= 0 && location <= 0xffff && domain <= UINT32_MAX
                          ? (domain > 0 ? domain << 16 : 0) | location
                          : BERTH_UNKNOWN;
    int partition = 0;
    if (address >= 0 && !device_at(report, address, BERTH_UNKNOWN)) {
        partition = (int)(address & 7);
        address -= partition;
    }
    brt_device *card = device_at(report, address, render_minor);
    bool is_taken = card && card->kfd.facts;
    brt_device *device = card && !is_taken ? card : brt_add_device(report, card);
    if (!device) {
        return;
    }
    if (is_taken && card->partition < 0) {
        card->partition = 0;
    }
    device->partition = is_taken || partition ? partition : BERTH_UNKNOWN;
    device->shown.vendor = BERTH_AMD;
    device->kfd = *node;
    device->kfd_node = number;
    device->quota = brt_inner_prefix(node, "ioctl");
    device->address = card ? card->address : address;
    device->render_minor = render_minor > 0 ? render_minor : device->render_minor;
    if (device->model < 0) {
        device->model = brt_fact_field(node, "properties", "device_id");
    }
    int64_t version = brt_fact_field(node, "properties", "gfx_target_version");
    if (version > 0 && version < 1000000) {
        snprintf(device->arch, sizeof device->arch, "gfx%d%x%x", (int)(version / 10000),
                 (unsigned)(version / 100 % 100), (unsigned)(version % 100));
    }
    take_unique_id(device, node);
}

void brt_take_inventory(brt_report *report) {
    for (brt_fact_prefix sysfs = {0}; brt_next_prefix(report->facts, "pci/", &sysfs);) {
        add_pci_device(report, &sysfs);
    }
    brt_fact_prefix nodes = brt_prefix_at(report->facts, "kfd/");
    for (int number = 0, most = brt_prefix_exists(&nodes) ? BRT_MOST_DEVICES : 0; number < most;
         number++) {
        brt_fact_prefix node = brt_prefix_at(report->facts, "kfd/%d/", number);
        int64_t simds = brt_fact_field(&node, "properties", "simd_count");
        if (simds > 0 || (simds < 0 && brt_fact_field(&node, "properties", "vendor_id") > 0)) {
            add_kfd_node(report, &node, number);
        }
    }

    /* Jetson's GPU is on no bus. From Thor on it is on PCI, and is in the list already. */
    bool has_nvidia = false;
    for (int i = 0; i < report->count; i++) {
        has_nvidia |= report->devices[i]->shown.vendor == BERTH_NVIDIA;
    }
    brt_device *tegra =
        brt_fact(&report->system, "tegra") && !has_nvidia ? brt_add_device(report, NULL) : NULL;
    if (tegra) {
        tegra->shown.vendor = BERTH_NVIDIA;
        stpcpy(tegra->driver, "tegra");
    }
}
