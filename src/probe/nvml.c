/* NVML: identity and memory with no context. The list holds each card, then its MIG slices. */
#include "probe/probe.h"

#include "observe/protocol.h"
#include "vendor/nvml.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct { NVML_FUNCTIONS(BRT_FUNCTION_FIELD) } nvml;

static struct { NVML_OPTIONAL_FUNCTIONS(BRT_FUNCTION_FIELD) } optional;

#define ASK(function, ...) (optional.function ? optional.function(__VA_ARGS__) : NVML_UNSUPPORTED)

typedef struct {
    unsigned card;
    int slice; /* negative for the card itself */
    bool has_mig;
    nvml_result result;
    nvml_device handle;
} entry;

enum { MOST_PROCESSES = 512 };

static entry entries[BRT_MOST_DEVICES];
static bool lists_all_clients;

static const char *error_name(int code) {
    return optional.nvmlErrorString ? optional.nvmlErrorString(code) : NULL;
}

static void load(const char *argument) {
    lists_all_clients = !strcmp(argument, "clients");
    static const char *const names[] = {NVML_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    static const char *const optional_names[] = {NVML_OPTIONAL_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    static const char *const sonames[] = {NVML_PREFERRED_FILE, NVML_SONAME, NULL};
    bool has_preferred = access(sonames[0], R_OK) == 0;
    brt_library_bind(brt_require_library(sonames + !has_preferred, names, &nvml), optional_names,
                     &optional, NULL);
    brt_name_codes_with(error_name);
    brt_stage("initialise");
    brt_require(nvml.nvmlInit_v2(), "nvmlInit");
}

static entry find_entry(unsigned card, int slice) {
    entry found = {.card = card, .slice = slice};
    found.result = nvml.nvmlDeviceGetHandleByIndex_v2(card, &found.handle);
    if (!found.result && slice >= 0) {
        found.result =
            ASK(nvmlDeviceGetMigDeviceHandleByIndex, found.handle, (unsigned)slice, &found.handle);
    }
    return found;
}

static int count(void) {
    char version[NVML_TEXT_BYTES] = "";
    nvml_confidential_state confidential = {0};
    if (!ASK(nvmlSystemGetDriverVersion, version, sizeof version - 1)) {
        brt_say("driver", "%s", version);
    }
    if (!ASK(nvmlSystemGetConfComputeState, &confidential)) {
        brt_say_number("confidential", confidential.enabled);
    }
    unsigned cards = 0;
    brt_require(nvml.nvmlDeviceGetCount_v2(&cards), "nvmlDeviceGetCount");
    int found = 0;
    for (unsigned card = 0; card < cards && found < BRT_MOST_DEVICES; card++) {
        entry *whole = &entries[found++];
        *whole = find_entry(card, -1);
        unsigned mode = 0;
        unsigned pending = 0;
        unsigned slices = 0;
        whole->has_mig =
            !whole->result && !ASK(nvmlDeviceGetMigMode, whole->handle, &mode, &pending) && mode;
        if (whole->has_mig) {
            (void)ASK(nvmlDeviceGetMaxMigDeviceCount, whole->handle, &slices);
        }
        for (int slice = 0; slice < (int)slices && found < BRT_MOST_DEVICES; slice++) {
            entries[found] = find_entry(card, slice);
            found += !entries[found].result;
        }
    }
    return found;
}

/* True if little of it is free. */
static bool say_memory(nvml_device device) {
    nvml_memory_v2 memory = {.version = NVML_VERSION_OF(nvml_memory_v2, 2)};
    nvml_memory older = {0};
    nvml_result result = ASK(nvmlDeviceGetMemoryInfo_v2, device, &memory);
    if (result) {
        result = ASK(nvmlDeviceGetMemoryInfo, device, &older);
        memory = (nvml_memory_v2){.total = older.total, .free = older.free};
    }
    if (result) {
        brt_say("memory_error", "%d", result);
        return false;
    }
    brt_say_number("total", memory.total);
    brt_say_number("reserved", memory.reserved);
    brt_say_number("free", memory.free);
    return memory.free < BRT_ROOM_FOR_A_CHECK;
}

/* True in exclusive mode. */
static bool say_modes(nvml_device card) {
    int major = 0;
    int minor = 0;
    unsigned mode = 0;
    nvml_addressing addressing = {.version = NVML_VERSION_OF(nvml_addressing, 1)};
    if (!ASK(nvmlDeviceGetCudaComputeCapability, card, &major, &minor)) {
        brt_say("arch", "sm_%d%d", major, minor);
    }
    if (!ASK(nvmlDeviceGetComputeMode, card, &mode)) {
        brt_say_number("compute_mode", mode);
    }
    if (!ASK(nvmlDeviceGetAddressingMode, card, &addressing)) {
        brt_say_number("addressing", addressing.value);
    }
    return mode == NVML_MODE_EXCLUSIVE;
}

/* Returns how many there are, or -1 if the driver does not say. */
static int say_clients_from(nvml_result (*list)(nvml_device, unsigned *, nvml_process *),
                            nvml_device device, const char *kind) {
    static nvml_process found[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;
    if (!list || list(device, &count, found) || count > MOST_PROCESSES) {
        return -1;
    }
    for (unsigned i = 0; i < count; i++) {
        char name[48];
        snprintf(name, sizeof name, "client/%u/kind", found[i].pid);
        brt_say(name, "%s", kind);
        snprintf(name, sizeof name, "client/%u/bytes", found[i].pid);
        brt_say_number(name, found[i].bytes);
    }
    return (int)count;
}

/* A process may be in several lists, with its whole use in each. The last one gives its kind. */
static void say_clients(nvml_device device, bool is_exclusive) {
    say_clients_from(optional.nvmlDeviceGetGraphicsRunningProcesses_v3, device, "graphics");
    const int contexts =
        say_clients_from(optional.nvmlDeviceGetComputeRunningProcesses_v3, device, "compute");
    if (say_clients_from(optional.nvmlDeviceGetMPSComputeRunningProcesses_v3, device, "mps") > 0) {
        brt_say("mps", "1");
    }
    if (contexts >= 0) {
        brt_say("clients", "listed");
    }
    if (contexts >= 0 && is_exclusive) {
        brt_say("processes", "%d", contexts);
    }
}

static void describe(int index) {
    const entry *device = &entries[index];
    brt_say_number("card", device->card);
    if (device->result) {
        const char *name = error_name(device->result);
        brt_say("error", "%d (%s)", device->result, name ? name : "unnamed");
        return;
    }
    char text[NVML_TEXT_BYTES + 1] = "";
    brt_say("name", "%s",
            ASK(nvmlDeviceGetName, device->handle, text, NVML_TEXT_BYTES) ? "" : text);
    if (!ASK(nvmlDeviceGetUUID, device->handle, text, NVML_TEXT_BYTES)) {
        brt_say("uuid", "%s", text);
    }
    nvml_device card = device->slice < 0 ? device->handle : find_entry(device->card, -1).handle;
    nvml_pci pci = {0};
    if (!ASK(nvmlDeviceGetPciInfo_v3, card, &pci)) {
        brt_say_pci(pci.domain, pci.bus, pci.slot, 0);
    }
    unsigned instance = 0;
    if (device->slice >= 0) {
        brt_say("slice", "%d", device->slice);
        if (!ASK(nvmlDeviceGetGpuInstanceId, device->handle, &instance)) {
            brt_say_number("instance", instance);
        }
    }
    if (device->has_mig) {
        brt_say("mig", "1");
    }
    const bool is_exclusive = say_modes(card);
    const bool is_full = say_memory(device->handle);
    if (is_exclusive || is_full || lists_all_clients) {
        say_clients(device->handle, is_exclusive);
    }
}

/* The arguments are the card, and the slice or -1. */
static void read_memory(const char *arguments) {
    char *rest;
    unsigned card = (unsigned)strtoul(arguments, &rest, 10);
    entry device = find_entry(card, (int)strtol(rest, NULL, 10));
    if (!device.result) {
        say_memory(device.handle);
    }
}

const brt_source brt_nvml_source = {
    .name = "nvml", .load = load, .count = count, .describe = describe, .read = read_memory};
