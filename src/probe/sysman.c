/* Level Zero's sysman. It starts on its own, or on older drivers as a mode of the core; one process
 * must never try both. */
#include "probe/probe.h"

#include "base/memory.h"
#include "vendor/sysman.h"

#include <stdio.h>
#include <stdlib.h>

#define SYSMAN_FUNCTIONS(X)       \
    X(zesDevicePciGetProperties)  \
    X(zesDeviceEnumMemoryModules) \
    X(zesMemoryGetProperties)     \
    X(zesMemoryGetState)

/* The core's three functions have the same types, and its handles serve as sysman's. */
static struct {
    SYSMAN_START_FUNCTIONS(BRT_FUNCTION_FIELD)
    SYSMAN_FUNCTIONS(BRT_DECLARED_FIELD)
} zes;

static zes_device_handle_t devices[BRT_MOST_DEVICES];

static void start(const char *const *names) {
    /* A hidden card's memory is reported too. */
    unsetenv("ZE_AFFINITY_MASK");
    brt_require_library((const char *[]){LEVEL_ZERO_SONAME, NULL}, names, &zes);
    brt_stage("initialise");
    brt_require(zes.zesInit(0), names[0]);
}

static void load(const char *argument) {
    (void)argument;
    unsetenv("ZES_ENABLE_SYSMAN");
    start((const char *[]){SYSMAN_START_FUNCTIONS(BRT_FUNCTION_NAME)
                               SYSMAN_FUNCTIONS(BRT_DECLARED_NAME) NULL});
}

static void load_legacy(const char *argument) {
    (void)argument;
    setenv("ZES_ENABLE_SYSMAN", "1", 1);
    setenv("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE", 1);
    start((const char *[]){"zeInit", "zeDriverGet", "zeDeviceGet",
                           SYSMAN_FUNCTIONS(BRT_DECLARED_NAME) NULL});
}

static int count(void) {
    zes_driver_handle_t drivers[8];
    uint32_t driver_count = BRT_LENGTH(drivers);
    brt_require(zes.zesDriverGet(&driver_count, drivers), "zesDriverGet");
    uint32_t found = 0;
    for (uint32_t i = 0; i < driver_count && found < BRT_MOST_DEVICES; i++) {
        uint32_t more = BRT_MOST_DEVICES - found;
        brt_require(zes.zesDeviceGet(drivers[i], &more, devices + found), "zesDeviceGet");
        found += more;
    }
    return (int)found;
}

static void say_tile(uint32_t tile, const char *figure, uint64_t bytes) {
    char name[48];
    snprintf(name, sizeof name, "tile%u/%s", tile, figure);
    brt_say_number(name, bytes);
}

/* A module in system memory is left out: its size is only MemAvailable. */
static void describe(int index) {
    zes_pci_properties_t pci = {.stype = ZES_STRUCTURE_TYPE_PCI_PROPERTIES};
    zes_mem_handle_t modules[16];
    uint32_t module_count = BRT_LENGTH(modules);
    if (zes.zesDevicePciGetProperties(devices[index], &pci) ||
        zes.zesDeviceEnumMemoryModules(devices[index], &module_count, modules)) {
        return;
    }
    brt_say_pci(pci.address.domain, pci.address.bus, pci.address.device, pci.address.function);
    uint64_t total = 0;
    uint64_t free = 0;
    for (uint32_t i = 0; i < module_count && i < BRT_LENGTH(modules); i++) {
        zes_mem_properties_t about = {.stype = ZES_STRUCTURE_TYPE_MEM_PROPERTIES};
        zes_mem_state_t state = {.stype = ZES_STRUCTURE_TYPE_MEM_STATE};
        if (zes.zesMemoryGetProperties(modules[i], &about) ||
            about.location != ZES_MEM_LOC_DEVICE || zes.zesMemoryGetState(modules[i], &state)) {
            continue;
        }
        uint64_t size = state.size ? state.size : about.physicalSize;
        if (about.onSubdevice) {
            say_tile(about.subdeviceId, "total", size);
            say_tile(about.subdeviceId, "free", state.free);
        }
        total += size;
        free += state.free;
    }
    if (total) {
        brt_say_number("total", total);
        brt_say_number("free", free);
    }
}

const brt_source brt_sysman_source = {
    .name = "sysman", .load = load, .count = count, .describe = describe};

const brt_source brt_legacy_sysman_source = {
    .name = "legacy-sysman", .load = load_legacy, .count = count, .describe = describe};
