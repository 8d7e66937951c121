#include "assess/wddm.h"

#include "assess/memory.h"
#include "base/numbers.h"
#include "observe/wddm.h"

#include <string.h>

/* The Basic Render Driver and its like, of which not all are flagged as software. */
enum { MICROSOFT = 0x1414 };

static bool is_software(const brt_fact_prefix *adapter) {
    return brt_fact(adapter, "software") || brt_fact_number(adapter, "vendor") == MICROSOFT;
}

static const char *luid_in(const brt_fact_prefix *adapter) {
    return adapter->text + strlen(BRT_ADAPTERS);
}

void brt_add_adapters(brt_report *report) {
    for (brt_fact_prefix each = {0}; brt_next_prefix(report->facts, BRT_ADAPTERS, &each);) {
        brt_device *device =
            brt_fact(&each, "name") && !is_software(&each) ? brt_add_device(report, NULL) : NULL;
        if (device) {
            device->adapter = each;
            device->usage = brt_prefix_at(report->facts, BRT_USAGE "%s", luid_in(&each));
            device->address = brt_parse_pci(brt_fact(&each, "pci"));
            device->model = brt_fact_number(&each, "device");
            device->shown.vendor = brt_vendor_of(brt_fact_number(&each, "vendor"));
        }
    }
}

bool brt_has_same_luid(const brt_device *device, const brt_fact_prefix *record) {
    const char *luid = device->adapter.facts ? brt_fact(record, "luid") : NULL;
    const char *rest = luid ? brt_after(luid_in(&device->adapter), luid) : NULL;
    return rest && !strcmp(rest, "/");
}

bool brt_has_other_luid(const brt_device *device, const brt_fact_prefix *record) {
    return device->adapter.facts && brt_fact(record, "luid") && !brt_has_same_luid(device, record);
}

bool brt_is_software_adapter(const brt_report *report, const brt_fact_prefix *record) {
    const brt_fact_prefix adapter =
        brt_prefix_at(report->facts, BRT_ADAPTERS "%.20s/", brt_fact_or(record, "luid", ""));
    return is_software(record) || is_software(&adapter);
}

/* A refresh files its answer beside the first one, and then the first is stale. */
static brt_fact_prefix usage_of(const brt_device *device) {
    const brt_facts *facts = device->adapter.facts;
    const brt_fact_prefix now = brt_prefix_at(facts, BRT_USAGE "now/");
    return brt_prefix_exists(&now)
               ? brt_prefix_at(facts, "%s%s", now.text, luid_in(&device->adapter))
               : device->usage;
}

/* Where there is one memory, all of it is local. */
int brt_is_adapter_integrated(const brt_device *device, int by_runtimes) {
    const int64_t said = brt_fact_number(&device->adapter, "integrated");
    if (said >= 0 || by_runtimes >= 0) {
        return said > 0 || by_runtimes > 0;
    }
    const int64_t elsewhere = brt_fact_number(&device->usage, "non-local/budget");
    return elsewhere < 0 ? BERTH_UNKNOWN : elsewhere == 0;
}

static int64_t sum(int64_t a, int64_t b) {
    return a < 0 || b < 0 ? BERTH_UNKNOWN : a + b;
}

/* A card's own memory, or what the firmware and the driver have set aside for an APU. */
static int64_t dedicated_bytes(const brt_device *device) {
    const int64_t set_aside = brt_fact_number(&device->adapter, "dedicated_system");
    return sum(brt_fact_number(&device->adapter, "dedicated"),
               device->shown.integrated == 1 ? brt_max(set_aside, 0) : 0);
}

static int64_t shared_bytes(const brt_device *device) {
    return device->shown.integrated == 1 ? brt_fact_number(&device->adapter, "shared") : 0;
}

brt_reading brt_adapter_reading(const brt_device *device) {
    if (!device->adapter.facts) {
        return (brt_reading){BERTH_UNKNOWN, BERTH_UNKNOWN};
    }
    const brt_fact_prefix usage = usage_of(device);
    const int64_t shared = shared_bytes(device);
    const int64_t total = sum(dedicated_bytes(device), shared);
    const int64_t free =
        sum(brt_room_left(dedicated_bytes(device), brt_fact_number(&usage, "dedicated")),
            shared ? brt_room_left(shared, brt_fact_number(&usage, "shared")) : 0);
    return total > 0 ? (brt_reading){total, free} : (brt_reading){BERTH_UNKNOWN, BERTH_UNKNOWN};
}

bool brt_knows_adapter_use(const brt_device *device) {
    return device->readings[BRT_FROM_WDDM].free >= 0;
}

static int64_t budget_left(const brt_device *device, int64_t context_bytes) {
    const brt_fact_prefix usage = usage_of(device);
    const int64_t budget = brt_fact_number(&usage, "local/budget");
    const int64_t local = brt_room_left(budget > 0 ? budget : BERTH_UNKNOWN,
                                        sum(brt_fact_number(&usage, "local/used"), context_bytes));
    const int64_t elsewhere = brt_room_left(brt_fact_number(&usage, "non-local/budget"),
                                            brt_fact_number(&usage, "non-local/used"));
    return device->shown.integrated == 1 ? sum(local, brt_max(elsewhere, 0)) : local;
}

/* Only the shared part comes out of the host's RAM. */
static void figure_apu(const brt_report *report, brt_device *device) {
    berth_memory *memory = &device->shown.memory;
    const brt_fact_prefix usage = usage_of(device);
    const int64_t dedicated = dedicated_bytes(device);
    device->dedicated_free =
        brt_room_left(dedicated, brt_max(brt_fact_number(&usage, "dedicated"), 0));
    memory->pool = "host";
    brt_tighten(&memory->capacity, sum(dedicated, report->host.total_bytes), "wddm", "ram");
    if (memory->available.bytes >= 0) {
        brt_tighten(&memory->available, sum(device->dedicated_free, report->host.available_bytes),
                    "wddm", report->host.limited_by);
    }
}

/* HIP's and OpenCL's free figures count only the caller's allocations, and HIP's total is no limit.
 * NVIDIA's and Intel's management libraries do count every process. */
void brt_figure_adapter(const brt_report *report, brt_device *device, int64_t context_bytes) {
    berth_memory *memory = &device->shown.memory;
    const brt_reading *reading = &device->readings[BRT_FROM_WDDM];
    const bool is_apu = device->shown.integrated == 1;
    const char *pool = is_apu ? "shared" : "vram";
    if (report->is_windows && (is_apu || device->shown.vendor == BERTH_AMD)) {
        memory->available = brt_unknown_figure;
    }
    if (!device->adapter.facts) {
        return;
    }
    if (is_apu && reading->total >= 0) {
        memory->capacity = brt_unknown_figure;
    }
    brt_tighten(&memory->capacity, reading->total, "wddm", pool);
    brt_tighten(&memory->available, budget_left(device, context_bytes), "wddm", "budget");
    brt_tighten(&memory->available, brt_room_left(reading->free, context_bytes), "wddm", pool);
    if (memory->driver_free.bytes < 0 || (is_apu && device->shown.vendor != BERTH_AMD)) {
        memory->driver_free = brt_unknown_figure;
        brt_tighten(&memory->driver_free, reading->free, "wddm", pool);
    }
    if (is_apu) {
        figure_apu(report, device);
    }
}

/* Managed memory does not migrate on demand here, so it reaches no further than any other. */
void brt_forbid_spilling(const brt_report *report, brt_device *device) {
    berth_memory *memory = &device->shown.memory;
    const berth_figure *available = &memory->available;
    const bool is_wsl_card = brt_fact(&report->system, "dxg") && device->shown.integrated != 1;
    if (!report->is_windows && !is_wsl_card) {
        return;
    }
    memory->reachable = *available;
    if (memory->managed.bytes >= 0) {
        memory->managed = *available;
    }
    const int64_t vulkan = device->readings[BRT_FROM_VULKAN].free;
    if (device->adapter.facts && vulkan >= 0) {
        memory->vulkan_budget = (berth_figure){vulkan, "vulkan", "budget"};
        const berth_figure *limit = available->bytes >= 0 ? available : &memory->capacity;
        brt_tighten(&memory->vulkan_budget, limit->bytes, limit->source, limit->limited_by);
    }
}
