/* What may keep a GPU's kernel module from loading. */
#include "observe/linux/files.h"

#include "base/memory.h"
#include "observe/text.h"
#include "os/file.h"

#include <string.h>

/* Where DKMS, akmods, NVIDIA's installer and the distributions' packages put it. */
static const char *const nvidia_patterns[] = {
    "*/nvidia*.ko*", "updates/dkms/nvidia*.ko*", "extra/nvidia*/nvidia*.ko*",
    "kernel/nvidia*/nvidia.ko*", "kernel/drivers/video/nvidia.ko*"};

/* The kernel's own amdgpu is signed with it, so only one that was built apart counts. */
static const char *const amdgpu_patterns[] = {"updates/dkms/amdgpu.ko*", "extra/amdgpu.ko*"};

static void note_module(const brt_folder *modules, const char *const *patterns, size_t count,
                        const char *name) {
    for (size_t i = 0; i < count; i++) {
        brt_list matches = brt_search_folder(modules->path, patterns[i]);
        if (matches.count) {
            brt_set_fact(modules->files->facts, "host/", name, "present");
        }
        modules->files->facts->incomplete |= matches.lacked_memory;
        brt_list_free(&matches);
    }
}

/* An EFI variable is four bytes of attributes, then its value. */
static void observe_secure_boot(const brt_folder *root) {
    FILE *stream = brt_open_text(
        root, "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c");
    unsigned char bytes[5];
    if (stream && fread(bytes, sizeof bytes, 1, stream) == 1) {
        brt_set_number(root->files->facts, "host/", "secure_boot", bytes[4]);
    }
    if (stream) {
        fclose(stream);
    }
}

static bool has_gpu_without_its_driver(const brt_facts *facts) {
    for (brt_fact_prefix device = {0}; brt_next_prefix(facts, "pci/", &device);) {
        const char *driver = brt_find_field(brt_fact(&device, "uevent"), "DRIVER");
        if (!driver || brt_after(driver, "nouveau")) {
            return true;
        }
    }
    return false;
}

void brt_observe_modules(brt_files *files) {
    /* Reading an EFI variable calls the firmware, which takes milliseconds. */
    if (!has_gpu_without_its_driver(files->facts)) {
        return;
    }
    brt_folder root;
    brt_folder_at(&root, files, brt_prefix_at(files->facts, "host/"), "%s", "");
    observe_secure_boot(&root);
    brt_note_file(&root, "sys/kernel/security/lockdown", "lockdown");
    brt_note_file(&root, "sys/module/module/parameters/sig_enforce", "sig_enforce");
    brt_note_presence(&root, "sys/module/amdgpu", "amdgpu");

    brt_folder modules;
    brt_folder_at(&modules, files, root.prefix, "/lib/modules/%s",
                  brt_fact_or(&root.prefix, "release", "unknown"));
    note_module(&modules, nvidia_patterns, BRT_LENGTH(nvidia_patterns), "nvidia_module_file");
    note_module(&modules, amdgpu_patterns, BRT_LENGTH(amdgpu_patterns), "amdgpu_module_file");
}
