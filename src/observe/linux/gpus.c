/* What the kernel publishes about GPUs: PCI and DRM devices, KFD nodes, and who may open them. */
#include "observe/linux/files.h"

#include "base/memory.h"
#include "observe/text.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Groups from this number up are people's own, and bear their names. */
enum { FIRST_USER_GROUP = 1000 };

static const char *const fixed_files[] = {"vendor",
                                          "device",
                                          "product_name",
                                          "mem_info_vram_total",
                                          "mem_info_gtt_total",
                                          "mem_info_vram_vendor"};

/* Asks for access without opening the node, which would wake the GPU. */
static void observe_node(brt_files *files, const char *file) {
    brt_folder dev;
    brt_folder_at(&dev, files, brt_prefix_at(files->facts, "node/%s/", file), "/dev");
    const char *prefix = dev.prefix.text;
    char path[PATH_MAX];
    struct stat status;
    if (!brt_path_in(&dev, file, path) || stat(path, &status) != 0) {
        brt_set_fact(files->facts, prefix, "access", *files->root ? NULL : "missing");
        return;
    }
    const char *access = "granted";
    if (faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS) != 0) {
        access = errno == EPERM ? "blocked" : errno == EACCES ? "denied" : NULL;
    }
    brt_set_fact(files->facts, prefix, "access", access);
    if (!access || strcmp(access, "denied") != 0) {
        return;
    }
    brt_set_number(files->facts, prefix, "mode", status.st_mode & ACCESSPERMS);
    brt_set_number(files->facts, prefix, "gid", status.st_gid);
    struct group entry;
    struct group *group = NULL;
    char members[4096];
    if (status.st_gid < FIRST_USER_GROUP && !*files->root &&
        getgrgid_r(status.st_gid, &entry, members, sizeof members, &group) == 0 && group) {
        brt_set_fact(files->facts, prefix, "group", group->gr_name);
    }
}

static void observe_numbered_node(brt_files *files, const char *stem, int64_t number) {
    char file[32];
    if (number >= 0 && number <= INT_MAX) {
        snprintf(file, sizeof file, "%s%d", stem, (int)number);
        observe_node(files, file);
    }
}

/* The system's list of PCI names has a vendor to a line, and its devices indented below. */
static void look_up_model(const brt_folder *device) {
    brt_folder share;
    brt_folder_at(&share, device->files, device->prefix, "/usr/share");
    FILE *stream = brt_open_text(&share, "hwdata/pci.ids");
    stream = stream ? stream : brt_open_text(&share, "misc/pci.ids");
    if (!stream) {
        return;
    }
    char vendor[16];
    char model[16];
    snprintf(vendor, sizeof vendor, "%04x  ", (unsigned)brt_fact_number(&device->prefix, "vendor"));
    snprintf(model, sizeof model, "\t%04x  ", (unsigned)brt_fact_number(&device->prefix, "device"));
    bool in_vendor = false;
    for (char line[256]; fgets(line, sizeof line, stream);) {
        if (line[0] != '\t' && line[0] != '#') {
            if (in_vendor) {
                break;
            }
            in_vendor = brt_after(line, vendor);
        } else if (in_vendor && brt_after(line, model)) {
            brt_copy_line(line, sizeof line, line + strlen(model));
            brt_set_fact(device->files->facts, device->prefix.text, "model", line);
        }
    }
    fclose(stream);
}

static void observe_nvidia_entry(const brt_folder *device, const char *address) {
    static const char *const fields[][2] = {{"Model", "model"},
                                            {"GPU UUID", "uuid"},
                                            {"Device Minor", "minor"},
                                            {"GPU Excluded", "excluded"}};
    brt_folder entry;
    brt_folder_at(&entry, device->files, device->prefix, "/proc/driver/nvidia/gpus/%s", address);
    char text[2048];
    if (!brt_read_text(&entry, "information", text, sizeof text)) {
        return;
    }
    for (size_t i = 0; i < BRT_LENGTH(fields); i++) {
        char line[128];
        brt_copy_line(line, sizeof line, brt_find_field(text, fields[i][0]));
        brt_set_fact(device->files->facts, device->prefix.text, fields[i][1], *line ? line : NULL);
    }
    observe_numbered_node(device->files, "nvidia", brt_fact_number(&device->prefix, "minor"));
}

static void observe_pci_files(brt_folder *device, const char *address) {
    device->prefix = brt_prefix_at(device->files->facts, "pci/%s/", address);
    brt_note_file(device, "class", "class");
    brt_note_file(device, "uevent", "uevent");
    for (size_t i = 0; i < BRT_LENGTH(fixed_files); i++) {
        brt_note_file(device, fixed_files[i], fixed_files[i]);
    }
    brt_note_presence(device, "board_info", "board_info");
    brt_watch_file(device, "power/runtime_status", "runtime_status");
    brt_watch_file(device, "mem_info_vram_used", "mem_info_vram_used");
    brt_watch_file(device, "mem_info_gtt_used", "mem_info_gtt_used");
}

static void observe_pci_device(brt_folder *device, int64_t address) {
    char text[BRT_PCI_BYTES];
    brt_format_pci(text, address);
    device->prefix = brt_prefix_at(device->files->facts, "pci/%s/", text);
    if (brt_prefix_exists(&device->prefix)) {
        return;
    }
    observe_pci_files(device, text);
    observe_nvidia_entry(device, text);
    if (!brt_fact(&device->prefix, "model")) {
        look_up_model(device);
    }
}

static bool is_display_or_accelerator(const brt_folder *device) {
    char text[512];
    int64_t class = brt_read_text(device, "class", text, sizeof text) ? brt_parse_number(text) : -1;
    if (class < 0 && brt_read_text(device, "uevent", text, sizeof text)) {
        const char *digits = brt_find_field(text, "PCI_CLASS");
        class = digits ? strtol(digits, NULL, 16) : -1;
    }
    return class >> 16 == 0x03 || class >> 16 == 0x12;
}

static void observe_pci_bus(brt_files *files) {
    brt_folder device;
    brt_folder_at(&device, files, (brt_fact_prefix){0}, "/sys/bus/pci/devices");
    DIR *listing = opendir(device.path);
    for (const char *name; (name = brt_next_name(listing));) {
        brt_folder_at(&device, files, (brt_fact_prefix){0}, "/sys/bus/pci/devices/%s", name);
        if (brt_parse_pci(name) >= 0 && is_display_or_accelerator(&device)) {
            observe_pci_device(&device, brt_parse_pci(name));
        }
    }
}

/* Copies of sysfs often lose their links, and then uevent still has the address. */
static int64_t address_of(const brt_folder *device) {
    char text[PATH_MAX];
    int64_t address = realpath(device->path, text) ? brt_parse_pci(strrchr(text, '/') + 1) : -1;
    if (address < 0 && brt_read_text(device, "uevent", text, sizeof text)) {
        address = brt_parse_pci(brt_find_field(text, "PCI_SLOT_NAME"));
    }
    return address;
}

static void observe_drm(brt_files *files) {
    brt_folder device;
    brt_folder_at(&device, files, (brt_fact_prefix){0}, "/sys/class/drm");
    DIR *listing = opendir(device.path);
    for (const char *name; (name = brt_next_name(listing));) {
        int64_t minor = brt_parse_number(brt_after(name, "renderD"));
        if (minor < 0 && brt_parse_number(brt_after(name, "card")) < 0) {
            continue;
        }
        brt_folder_at(&device, files, (brt_fact_prefix){0}, "/sys/class/drm/%s/device", name);
        int64_t address = address_of(&device);
        if (address < 0) {
            continue;
        }
        observe_pci_device(&device, address);
        if (minor >= 0) {
            brt_set_number(files->facts, device.prefix.text, "render_minor", minor);
            observe_numbered_node(files, "dri/renderD", minor);
        }
    }
}

static void observe_kfd(brt_files *files) {
    static const char nodes[] = "/sys/class/kfd/kfd/topology/nodes";
    brt_folder node;
    brt_folder_at(&node, files, (brt_fact_prefix){0}, nodes);
    DIR *listing = opendir(node.path);
    for (const char *name; (name = brt_next_name(listing));) {
        int64_t number = brt_parse_number(name);
        if (number < 0 || number >= BRT_MOST_DEVICES) {
            continue;
        }
        brt_folder_at(&node, files, brt_prefix_at(files->facts, "kfd/%d/", (int)number), "%s/%s",
                      nodes, name);
        brt_note_file(&node, "properties", "properties");
        brt_note_file(&node, "gpu_id", "gpu_id");
        brt_note_file(&node, "mem_banks/0/properties", "bank");
        brt_watch_file(&node, "mem_banks/0/used_memory", "used_memory");
        if (brt_fact_field(&node.prefix, "properties", "simd_count") > 0) {
            observe_numbered_node(files, "dri/renderD",
                                  brt_fact_field(&node.prefix, "properties", "drm_render_minor"));
        }
    }
}

void brt_observe_gpu_at(brt_files *files, int64_t address, bool may_be_amd) {
    char pci[BRT_PCI_BYTES];
    brt_folder device;
    brt_format_pci(pci, address);
    brt_folder_at(&device, files, (brt_fact_prefix){0}, "/sys/bus/pci/devices/%s", pci);
    if (address >= 0) {
        observe_pci_files(&device, pci);
    }
    if (may_be_amd) {
        observe_kfd(files);
    }
}

void brt_observe_gpus(brt_files *files) {
    observe_pci_bus(files);
    observe_drm(files);
    observe_kfd(files);
    observe_node(files, "kfd");
    observe_node(files, "nvidiactl");
    observe_node(files, "nvidia-uvm");
}
