/* Each part of the input is one of the system files below, or a variable, under its name. */
#include "fuzz/machine.h"

#include "base/memory.h"
#include "discovery/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define CARD "sys/bus/pci/devices/0000:03:00.0/"
#define NODES "sys/class/kfd/kfd/topology/nodes/"

static const char *const files[] = {"proc/meminfo",
                                    "proc/config.gz",
                                    "proc/self/cgroup",
                                    "proc/self/mountinfo",
                                    "proc/sys/kernel/osrelease",
                                    "proc/driver/nvidia/version",
                                    "proc/driver/nvidia/gpus/0000:01:00.0/information",
                                    "sys/fs/cgroup/job/memory.max",
                                    "sys/fs/cgroup/job/memory.current",
                                    "sys/fs/cgroup/job/memory.stat",
                                    "sys/fs/cgroup/job/dmem.max",
                                    "sys/class/drm/renderD128/device/uevent",
                                    "usr/share/misc/pci.ids",
                                    CARD "class",
                                    CARD "uevent",
                                    CARD "mem_info_vram_total",
                                    CARD "mem_info_vram_used",
                                    CARD "mem_info_gtt_total",
                                    NODES "1/properties",
                                    NODES "1/mem_banks/0/properties",
                                    NODES "2/properties"};
static const char *const variables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                        "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK",
                                        "HSA_OVERRIDE_GFX_VERSION"};

/* Under the working directory, which scripts/fuzz makes for the run. */
#define ROOT "fuzzed-root"

static char *path_of(const char *file) {
    static char path[256];
    snprintf(path, sizeof path, ROOT "/%s", file);
    return path;
}

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    (void)argc, (void)argv;
    for (size_t i = 0; i < BRT_LENGTH(files); i++) {
        char *path = path_of(files[i]);
        for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
            *slash = '\0';
            mkdir(path, 0700);
        }
    }
    return 0;
}

static void put(const char *name, const char *text, size_t length) {
    for (size_t i = 0; i < BRT_LENGTH(files); i++) {
        FILE *stream = strcmp(name, files[i]) ? NULL : fopen(path_of(name), "a");
        if (stream) {
            fwrite(text, 1, length, stream);
            fclose(stream);
        }
    }
    for (size_t i = 0; i < BRT_LENGTH(variables); i++) {
        if (!strcmp(name, variables[i])) {
            char value[512];
            snprintf(value, sizeof value, "%.*s", length ? (int)length - 1 : 0, text);
            setenv(name, value, 1);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    for (size_t i = 0; i < BRT_LENGTH(files); i++) {
        remove(path_of(files[i]));
    }
    for (size_t i = 0; i < BRT_LENGTH(variables); i++) {
        unsetenv(variables[i]);
    }
    for_each_part(data, bytes, put);

    berth_discovery_options options = {.size = sizeof options, .root = ROOT};
    berth_machine *machine;
    if (berth_discover(&options, &machine, NULL) || berth_refresh(machine, NULL)) {
        abort();
    }
    check_report(&machine->report);
    berth_machine_free(machine);
    return 0;
}
