/* The host: its memory, its kernel and the GPU modules' settings. */
#include "observe/linux/files.h"

#include "base/memory.h"
#include "observe/text.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

static const struct {
    const char *file;
    const char *name;
} plain_files[] = {
    {"proc/sys/kernel/osrelease", "release"},
    {"proc/sys/kernel/arch", "machine"},
    {"sys/module/nvidia_uvm/parameters/uvm_disable_hmm", "uvm_disable_hmm"},
    {"sys/module/nvidia_uvm/parameters/uvm_enable_va_space_mm", "uvm_enable_va_space_mm"},
    {"sys/module/nvidia_uvm/parameters/uvm_ats_mode", "uvm_ats_mode"},
    {"sys/module/amdgpu/parameters/noretry", "noretry"},
    {"sys/module/ttm/parameters/pages_limit", "pages_limit"},
    {"sys/module/amdttm/parameters/pages_limit", "amdttm_pages_limit"},
};

static const char *const kernel_options[] = {"CONFIG_HMM_MIRROR", "CONFIG_DEVICE_PRIVATE",
                                             "CONFIG_HSA_AMD_SVM", "CONFIG_ARM_SMMU_V3_SVA"};

/* An option whose dependencies are off is not in the file at all, so absence means "n". */
static bool observe_kernel_options(const brt_folder *root, const char *file) {
    char path[PATH_MAX];
    gzFile stream = brt_is_plain_file(root, file, path) ? gzopen(path, "re") : NULL;
    if (!stream) {
        return false;
    }
    bool enabled[BRT_LENGTH(kernel_options)] = {0};
    bool is_config = false;
    for (char line[256]; gzgets(stream, line, sizeof line);) {
        if (!brt_after(line, "CONFIG_")) {
            continue;
        }
        is_config = true;
        for (size_t i = 0; i < BRT_LENGTH(kernel_options); i++) {
            enabled[i] |= brt_after(brt_after(line, kernel_options[i]), "=y") != NULL;
        }
    }
    bool whole = gzeof(stream);
    is_config &= gzclose(stream) == Z_OK && whole;
    for (size_t i = 0; is_config && i < BRT_LENGTH(kernel_options); i++) {
        brt_set_fact(root->files->facts, "host/", kernel_options[i], enabled[i] ? "y" : "n");
    }
    return is_config;
}

static void observe_nvidia_version(const brt_folder *root) {
    char text[1024];
    if (brt_read_text(root, "proc/driver/nvidia/version", text, sizeof text)) {
        /* From the first bracket on, it names who built the module and where. */
        text[strcspn(text, "(\n")] = '\0';
        brt_set_fact(root->files->facts, "host/", "nvidia_version", text);
    }
}

void brt_observe_host_memory(brt_files *files) {
    brt_folder root;
    brt_folder_at(&root, files, brt_prefix_at(files->facts, "host/"), "%s", "");
    brt_watch_file(&root, "proc/meminfo", "meminfo");
    brt_watch_file(&root, "proc/spl/kstat/zfs/arcstats", "arcstats");
    brt_note_file(&root, "sys/module/amdgpu/parameters/no_system_mem_limit", "no_system_mem_limit");
}

void brt_observe_host(brt_files *files) {
    brt_facts *facts = files->facts;
    brt_folder root;
    brt_folder_at(&root, files, brt_prefix_at(facts, "host/"), "%s", "");
    struct utsname system;
    if (!*files->root && uname(&system) == 0) {
        brt_set_fact(facts, "host/", "machine", system.machine);
    }
    brt_observe_host_memory(files);
    for (size_t i = 0; i < BRT_LENGTH(plain_files); i++) {
        brt_note_file(&root, plain_files[i].file, plain_files[i].name);
    }
    brt_note_presence(&root, "dev/dxg", "dxg");
    brt_note_presence(&root, "etc/nv_tegra_release", "tegra");
    brt_note_presence(&root, "sys/module/nvidia_uvm", "nvidia_uvm");
    observe_nvidia_version(&root);
    brt_observe_environment(facts);

    /* Unpacking the configuration takes milliseconds, and only these drivers depend on it. */
    brt_fact_prefix kfd = brt_prefix_at(facts, "kfd/");
    if ((brt_fact(&root.prefix, "nvidia_version") || brt_prefix_exists(&kfd)) &&
        !observe_kernel_options(&root, "proc/config.gz")) {
        char file[128];
        snprintf(file, sizeof file, "boot/config-%s", brt_fact_or(&root.prefix, "release", ""));
        observe_kernel_options(&root, file);
    }
}
