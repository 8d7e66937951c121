/* Joining each API's list to the devices: by LUID or UUID, then by address, and never by index or
 * name. */
#include "assess/steps.h"

#include "assess/wddm.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    brt_fact_prefix facts;
    int probe;
    int index;
    berth_vendor vendor;
    int64_t address;
    const char *uuid; /* without its prefix; "" if there is none */
} record;

static const char *bare_uuid(const char *uuid) {
    return brt_after(uuid, "GPU-") || brt_after(uuid, "MIG-") ? uuid + 4 : uuid;
}

static berth_vendor vendor_of(const brt_fact_prefix *facts, int probe) {
    switch (probe) {
    case BERTH_CUDA:
    case BERTH_NVML:
        return BERTH_NVIDIA;
    case BERTH_HIP:
    case BRT_ROCBLAS:
        return BERTH_AMD;
    case BRT_SYSMAN:
        return BERTH_INTEL;
    default:
        return brt_vendor_of(brt_fact_number(facts, "vendor"));
    }
}

/* AMD's APIs each make up a UUID of their own, and partitions share it. */
static bool has_uuid(const brt_device *device, const record *seen) {
    if (!*seen->uuid || seen->vendor == BERTH_AMD) {
        return false;
    }
    bool same = !strcmp(bare_uuid(device->uuid), seen->uuid);
    for (int probe = 0; probe < BRT_PROBES && !same; probe++) {
        same = brt_fact_is(&device->records[probe], "uuid", seen->uuid);
    }
    return same;
}

static bool has_luid(const brt_device *device, const record *seen) {
    return brt_has_same_luid(device, &seen->facts);
}

/* Runtimes give no PCI function, and AMD's OpenCL and Windows no domain. */
static bool has_address(const brt_device *device, const record *seen) {
    int64_t compared =
        brt_fact(&seen->facts, "no_domain") || device->adapter.facts ? 0xfff8 : ~INT64_C(7);
    return seen->address >= 0 && device->address >= 0 &&
           (device->address & compared) == (seen->address & compared);
}

/* Under WSL2, on a Jetson, or with a driver that gives no address. */
static bool could_be(const brt_device *device, const record *seen) {
    int64_t model = brt_fact_number(&seen->facts, "device");
    bool has_other_uuid = seen->probe == BERTH_CUDA && *device->uuid && *seen->uuid;
    return (seen->address < 0 || device->address < 0) && !has_other_uuid &&
           !brt_has_other_luid(device, &seen->facts) &&
           (model < 0 || device->model < 0 || model == device->model) &&
           (seen->vendor != BERTH_OTHER_VENDOR || device->address < 0 || model == device->model);
}

static bool is_listed_before(const brt_device *device, const brt_device *other) {
    return !other || (unsigned)device->rank < (unsigned)other->rank;
}

/* The first match that this API has not listed yet; failing that, one that it has. */
static brt_device *find_match(const brt_report *report, const record *seen,
                              bool (*matches)(const brt_device *, const record *)) {
    brt_device *best = NULL;
    brt_device *taken = NULL;
    for (int i = 0; i < report->count; i++) {
        brt_device *device = report->devices[i];
        if (device->shown.vendor != seen->vendor || !matches(device, seen)) {
            continue;
        }
        if (device->records[seen->probe].facts) {
            taken = taken ? taken : device;
        } else if (is_listed_before(device, best)) {
            best = device;
        }
    }
    return best ? best : taken;
}

static bool has_render_node(const brt_device *device, const record *seen) {
    return device->render_minor >= 0 &&
           device->render_minor == brt_fact_number(&seen->facts, "render_minor");
}

static int count_parts(const brt_report *report, const brt_device *card) {
    int count = 0;
    for (int i = 0; i < report->count; i++) {
        count += report->devices[i]->address == card->address;
    }
    return count;
}

/* The card's own record becomes its first part, and each further part is a copy. */
static brt_device *add_part(brt_report *report, brt_device *card, bool card_is_a_part) {
    brt_device *part = card_is_a_part ? brt_add_device(report, card) : card;
    if (part) {
        card->partition = card->partition < 0 ? 0 : card->partition;
        part->partition = count_parts(report, card) - 1;
    }
    return part;
}

static brt_device *add_slice(brt_report *report, brt_device *card, const record *seen) {
    bool is_divided = brt_is_mig_slice(card);
    brt_device *slice = add_part(report, card, is_divided);
    if (slice) {
        if (!is_divided) {
            stpcpy(slice->card_uuid, card->uuid);
        }
        slice->records[BERTH_NVML] = (brt_fact_prefix){0};
        slice->shown.apis[BERTH_NVML].index = BERTH_UNKNOWN;
        snprintf(slice->uuid, sizeof slice->uuid, "MIG-%s", seen->uuid);
    }
    return slice;
}

/* NULL where the record is a second driver's view of a GPU that has been listed. */
static brt_device *resolve_address(brt_report *report, brt_device *card, const record *seen) {
    bool is_taken = card->records[seen->probe].facts != NULL;
    bool has_other_uuid = *card->uuid && *seen->uuid;
    if (brt_fact(&seen->facts, "slice") || (seen->probe == BERTH_CUDA && has_other_uuid)) {
        return add_slice(report, card, seen);
    }
    if (seen->probe == BERTH_LEVEL_ZERO && (is_taken || brt_fact(&seen->facts, "tile"))) {
        brt_device *tile = add_part(report, card, is_taken);
        int64_t number = brt_fact_number(&seen->facts, "tile");
        if (tile && number >= 0 && number < BRT_MOST_DEVICES) {
            tile->partition = (int)number;
        }
        return tile;
    }
    if (is_taken && seen->probe == BERTH_HIP && !card->kfd.facts) {
        return add_part(report, card, true);
    }
    return brt_is_mig_slice(card) ? NULL : card;
}

static brt_device *resolve(brt_report *report, const record *seen) {
    brt_device *device = find_match(report, seen, has_luid);
    if (device || (device = find_match(report, seen, has_uuid)) ||
        (device = find_match(report, seen, has_render_node))) {
        return device;
    }
    if ((device = find_match(report, seen, has_address))) {
        return resolve_address(report, device, seen);
    }
    /* Only OpenCL and Vulkan list one GPU twice. */
    device = find_match(report, seen, could_be);
    bool may_repeat = (seen->probe == BERTH_OPENCL || seen->probe == BERTH_VULKAN) && device &&
                      (device->address >= 0 || device->records[BERTH_NVML].facts ||
                       device->records[BERTH_HIP].facts || device->records[BERTH_CUDA].facts);
    if (device && (!device->records[seen->probe].facts || may_repeat)) {
        return device;
    }
    device = seen->probe == BRT_SYSMAN ? NULL : brt_add_device(report, NULL);
    if (device) {
        device->shown.vendor = seen->vendor;
        device->address = seen->address;
    }
    return device;
}

static void attach(brt_device *device, const record *seen) {
    /* Of two drivers for one GPU the first counts, unless only the second has fp64. */
    const brt_fact_prefix *earlier = &device->records[seen->probe];
    int64_t fp64 = brt_fact_number(&seen->facts, "fp64");
    if (earlier->facts && fp64 <= brt_fact_number(earlier, "fp64")) {
        return;
    }
    device->records[seen->probe] = seen->facts;
    if (seen->probe <= BERTH_NVML) {
        int64_t card = brt_fact_number(&seen->facts, "card");
        berth_view *view = &device->shown.apis[seen->probe];
        view->index = card >= 0 && card < BRT_MOST_DEVICES ? (int)card : seen->index;
        view->fp64 = fp64 < 0 ? BERTH_UNKNOWN : fp64 > 0;
    }
    if (device->adapter.facts && device->address < 0 && brt_has_same_luid(device, &seen->facts)) {
        device->address = seen->address;
    }
    if (device->model < 0) {
        device->model = brt_fact_number(&seen->facts, "device");
    }
    bool names_it = seen->probe == BERTH_NVML || seen->probe == BERTH_CUDA;
    if (names_it && *seen->uuid && !brt_is_mig_slice(device)) {
        snprintf(device->uuid, sizeof device->uuid, "GPU-%s", seen->uuid);
        brt_copy_line(device->uuid, sizeof device->uuid, device->uuid);
    }
}

void brt_join_probe(brt_report *report, int probe) {
    brt_fact_prefix list = brt_probe_prefix(report, probe);
    int64_t count = brt_fact_number(&list, "count");
    for (int i = 0; i < count && i < BRT_MOST_DEVICES; i++) {
        record seen = {brt_prefix_at(report->facts, "%s%d/", list.text, i), probe, .index = i};
        char uuid[56];
        brt_copy_line(uuid, sizeof uuid, bare_uuid(brt_fact_or(&seen.facts, "uuid", "")));
        seen.uuid = uuid;
        seen.vendor = vendor_of(&seen.facts, probe);
        seen.address = brt_parse_pci(brt_fact(&seen.facts, "pci"));
        if (brt_is_software_adapter(report, &seen.facts) ||
            (!brt_fact(&seen.facts, "name") && seen.address < 0)) {
            continue;
        }
        brt_device *device = resolve(report, &seen);
        if (device) {
            attach(device, &seen);
        }
        /* Sysman speaks of a card, and has a line for each of its tiles. */
        for (int k = 0; device && probe == BRT_SYSMAN && k < report->count; k++) {
            if (has_address(report->devices[k], &seen)) {
                attach(report->devices[k], &seen);
            }
        }
    }
}
