/* Which devices the environment leaves to each vendor's runtime, and in what order. */
#include "assess/steps.h"

#include "assess/nvidia.h"
#include "assess/windows.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    brt_device *devices[BRT_MOST_DEVICES];
    int count;
} lineup;

enum { ENDS_LIST = -1, IS_SKIPPED = -2 };

/* The position in `all` that one entry of a variable names. */
typedef int entry_rule(const lineup *all, char *entry);

static int position_of(const lineup *list, const brt_device *device) {
    for (int i = 0; i < list->count; i++) {
        if (list->devices[i] == device) {
            return i;
        }
    }
    return BERTH_UNKNOWN;
}

static int index_in(const lineup *all, const char *entry, int base) {
    char *end;
    long index = strtol(entry, &end, base);
    return end > entry && !*end && index >= 0 && index < all->count ? (int)index : ENDS_LIST;
}

static int unique_uuid_in(const lineup *all, const char *prefix) {
    int found = ENDS_LIST;
    for (int i = 0; i < all->count; i++) {
        const brt_device *device = all->devices[i];
        const char *uuid = brt_is_mig_slice(device) ? device->card_uuid : device->uuid;
        if (!strncasecmp(uuid, prefix, strlen(prefix))) {
            if (found >= 0) {
                return ENDS_LIST;
            }
            found = i;
        }
    }
    return found;
}

static char *trim(char *entry) {
    for (char *end = strchr(entry, '\0'); end > entry && end[-1] == ' ';) {
        *--end = '\0';
    }
    return entry + strspn(entry, " ");
}

/* Slices are dealt with apart. The driver reads a number and ignores what follows it. */
static int cuda_rule(const lineup *all, char *entry) {
    entry = trim(entry);
    if (brt_after(entry, "MIG-")) {
        return IS_SKIPPED;
    }
    if (brt_after(entry, "GPU-")) {
        return entry[4] ? unique_uuid_in(all, entry) : ENDS_LIST;
    }
    entry[strspn(entry, "+0123456789")] = '\0';
    return index_in(all, entry, 10);
}

static int rocr_rule(const lineup *all, char *entry) {
    entry = trim(entry);
    if (strncasecmp(entry, "GPU-", 4) != 0) {
        return index_in(all, entry, 0);
    }
    return strlen(entry) >= 5 && strlen(entry) <= 20 ? unique_uuid_in(all, entry) : ENDS_LIST;
}

static int hip_rule(const lineup *all, char *entry) {
    for (int i = 0; i < all->count && strstr(entry, "GPU-"); i++) {
        if (strstr(all->devices[i]->uuid, entry)) {
            return i;
        }
    }
    bool is_plain = !entry[strspn(entry, "0123456789")] && (entry[0] != '0' || !entry[1]);
    return is_plain ? index_in(all, entry, 10) : ENDS_LIST;
}

static int flat_mask_rule(const lineup *all, char *entry) {
    int index = index_in(all, trim(entry), 10);
    return index < 0 ? IS_SKIPPED : index;
}

static int composite_mask_rule(const lineup *all, char *entry) {
    entry[strcspn(entry, ".")] = '\0';
    return flat_mask_rule(all, entry);
}

/* Leaves in `list` what the variable selects, in its order, and marks the rest as hidden by it. */
static void filter(const brt_report *report, lineup *list, const char *variable, entry_rule *rule) {
    const char *entries = brt_fact(&report->environment, variable);
    if (!entries) {
        return;
    }
    lineup all = *list;
    list->count = 0;
    for (char entry[96]; brt_next_item(&entries, ",", entry, sizeof entry);) {
        int position = rule(&all, entry);
        bool repeats = position >= 0 && position_of(list, all.devices[position]) >= 0;
        if (repeats && rule == cuda_rule) {
            list->count = 0;
        }
        if (position == ENDS_LIST || (repeats && (rule == cuda_rule || rule == rocr_rule))) {
            break;
        }
        if (position >= 0 && !repeats) {
            list->devices[list->count++] = all.devices[position];
        }
    }
    for (int i = 0; i < all.count; i++) {
        if (position_of(list, all.devices[i]) < 0) {
            all.devices[i]->hidden_by = variable;
        }
    }
}

/* Sorts by a key, stably, and numbers the devices. */
static void line_up(lineup *list, int64_t (*key)(const brt_device *)) {
    for (int i = 1; key && i < list->count; i++) {
        for (int at = i; at > 0 && key(list->devices[at - 1]) > key(list->devices[at]); at--) {
            brt_device *moved = list->devices[at];
            list->devices[at] = list->devices[at - 1];
            list->devices[at - 1] = moved;
        }
    }
    for (int i = 0; i < list->count; i++) {
        list->devices[i]->ordinal = i;
    }
}

static void assign_ranks(const lineup *list) {
    for (int i = 0; i < list->count; i++) {
        list->devices[i]->rank = i;
    }
}

static int64_t kfd_order(const brt_device *device) {
    return device->kfd_node;
}

/* CUDA's own heuristic is not published. Its list, where there is one, overrules this guess. */
static int64_t fastest_first(const brt_device *device) {
    int64_t mib = brt_fact_number(&device->records[BERTH_NVML], "total") >> 20;
    return -((int64_t)brt_capability(device) * (INT64_C(1) << 40) + mib);
}

static int64_t cards_first(const brt_device *device) {
    return device->shown.integrated == 1;
}

static bool is_shut_out(const char *access) {
    return !strcmp(access, "missing") || !strcmp(access, "blocked");
}

static bool nvml_lists_all(const brt_report *report) {
    brt_fact_prefix list = brt_probe_prefix(report, BERTH_NVML);
    int64_t count = brt_fact_number(&list, "count");
    bool has_fault = false;
    for (int i = 0; i < count && i < BRT_MOST_DEVICES; i++) {
        brt_fact_prefix record = brt_prefix_at(report->facts, "nvml/%d/", i);
        has_fault |= brt_fact(&record, "error") != NULL;
    }
    return count > 0 && !has_fault && brt_ended_as(&list, "done");
}

static const char *node_access(const brt_report *report, const brt_device *device) {
    char node[32];
    brt_device_node(device, node);
    return brt_node_access(report, node);
}

/* A container or a batch job sees the whole host in sysfs, but is given only some of the nodes. */
static bool is_withheld(const brt_report *report, const brt_device *device) {
    if (device->records[BERTH_NVML].facts || brt_is_mig_slice(device) ||
        brt_refusal_by_modules(report, device)) {
        return false;
    }
    if (!strcmp(device->driver, "nvidia") && nvml_lists_all(report)) {
        return !device->records[BERTH_CUDA].facts;
    }
    bool has_another = false;
    for (int i = 0; i < report->count; i++) {
        const brt_device *other = report->devices[i];
        has_another |= other->records[BERTH_NVML].facts || brt_native_record(other).facts ||
                       !strcmp(node_access(report, other), "granted");
    }
    return has_another && is_shut_out(node_access(report, device));
}

/* Those that the runtime would count. A card that MIG divides is counted once. */
static void gather(const brt_report *report, berth_vendor vendor, lineup *list) {
    static const char *const drivers[] = {"", "nvidia tegra ", "amdgpu ", "i915 xe "};
    bool has_kfd = false;
    for (int i = 0; i < report->count; i++) {
        has_kfd |= report->devices[i]->kfd.facts != NULL;
    }
    list->count = 0;
    for (int i = 0; i < report->count; i++) {
        brt_device *device = report->devices[i];
        bool is_bound = *device->driver ? brt_lists(drivers[vendor], device->driver)
                                        : !brt_has_no_driver(device);
        if (device->shown.vendor == vendor && is_bound && !device->hidden_by &&
            !brt_refusal_by_modules(report, device) &&
            !(brt_is_mig_slice(device) && device->partition > 0) &&
            (vendor != BERTH_AMD || !has_kfd || device->kfd.facts)) {
            list->devices[list->count++] = device;
        }
    }
}

static bool names_slice(const char *entries, const brt_device *slice) {
    for (char entry[96]; brt_next_item(&entries, ",", entry, sizeof entry);) {
        const char *name = trim(entry);
        if (brt_after(name, "MIG-") && !strncasecmp(slice->uuid, name, strlen(name))) {
            return true;
        }
    }
    return false;
}

static void apply_nvidia(brt_report *report) {
    static const char variable[] = "CUDA_VISIBLE_DEVICES";
    lineup list;
    gather(report, BERTH_NVIDIA, &list);
    bool by_address = brt_fact_is(&report->environment, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    line_up(&list, by_address ? NULL : fastest_first);
    filter(report, &list, variable, cuda_rule);
    assign_ranks(&list);

    const char *entries = brt_fact(&report->environment, variable);
    bool card_is_named = false;
    for (int i = 0; entries && i < report->count; i++) {
        brt_device *slice = report->devices[i];
        if (brt_is_mig_slice(slice)) {
            card_is_named = slice->partition == 0 ? !slice->hidden_by : card_is_named;
            slice->hidden_by = card_is_named || names_slice(entries, slice) ? NULL : variable;
        }
    }
}

/* ROCr, which Windows lacks, filters and renumbers first. HIP takes CUDA's variable where its own
 * is unset. */
static void apply_amd(brt_report *report) {
    lineup list;
    gather(report, BERTH_AMD, &list);
    if (report->is_windows) {
        line_up(&list, brt_windows_hip_order);
    } else {
        line_up(&list, kfd_order);
        filter(report, &list, "ROCR_VISIBLE_DEVICES", rocr_rule);
    }
    if (brt_fact(&report->environment, "HIP_VISIBLE_DEVICES")) {
        filter(report, &list, "HIP_VISIBLE_DEVICES", hip_rule);
    } else {
        filter(report, &list, "CUDA_VISIBLE_DEVICES", hip_rule);
    }
    assign_ranks(&list);
}

static void apply_intel(brt_report *report) {
    const brt_fact_prefix *environment = &report->environment;
    lineup list;
    gather(report, BERTH_INTEL, &list);
    bool by_address = brt_fact_is(environment, "ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1");
    bool composite = brt_fact_is(environment, "ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE");
    line_up(&list, by_address ? NULL : cards_first);
    if (brt_fact_or(environment, "ZE_AFFINITY_MASK", NULL)) {
        filter(report, &list, "ZE_AFFINITY_MASK", composite ? composite_mask_rule : flat_mask_rule);
    }
    assign_ranks(&list);
}

void brt_apply_visibility(brt_report *report) {
    for (int i = 0; i < report->count; i++) {
        brt_device *device = report->devices[i];
        device->ordinal = device->rank = BERTH_UNKNOWN;
        device->hidden_by = is_withheld(report, device) ? "" : NULL;
    }
    apply_nvidia(report);
    apply_amd(report);
    apply_intel(report);
}

static void explain(brt_report *report, brt_device *device) {
    const char *variable = device->hidden_by;
    if (!*variable) {
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "withheld",
                        "If you need it, ask for it when the container or the job starts: docker "
                        "run --gpus or --device, NVIDIA_VISIBLE_DEVICES, or srun --gres.",
                        "The host has this GPU, but this container or job was not given it.");
        return;
    }
    bool is_stray = device->shown.vendor == BERTH_AMD && brt_after(variable, "CUDA");
    bool is_second = device->shown.vendor == BERTH_AMD && !report->is_windows &&
                     !brt_after(variable, "ROCR") &&
                     brt_fact(&report->environment, "ROCR_VISIBLE_DEVICES");
    char remedy[64];
    snprintf(remedy, sizeof remedy, "To use it: unset %s", variable);
    brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "hidden", remedy,
                    "%s='%.200s' hides it.%s%s", variable,
                    brt_fact_or(&report->environment, variable, ""),
                    is_stray ? " HIP reads that variable when HIP_VISIBLE_DEVICES is unset." : "",
                    is_second ? " Its numbers count only what ROCR_VISIBLE_DEVICES leaves." : "");
}

/* Where the runtime has given its list, that is the truth, and the rules only name the variable. */
static void defer_to_runtime(const brt_report *report, brt_device *device, int api) {
    bool cuda_is_filtered = brt_fact(&report->environment, "CUDA_VISIBLE_DEVICES");
    bool is_masked = brt_fact_or(&report->environment, "ZE_AFFINITY_MASK", NULL);
    brt_fact_prefix list = brt_probe_prefix(report, api);
    bool is_left_out = brt_ended_as(&list, "done") && brt_fact_number(&list, "count") > 0 &&
                       device->rank >= 0 && !brt_is_mig_slice(device);
    if (device->records[api].facts) {
        device->hidden_by = NULL;
        device->rank = device->shown.apis[api].index;
        const bool lists_all = api == BERTH_LEVEL_ZERO
                                   ? !is_masked
                                   : api == BERTH_HIP && brt_is_whole_windows_list(report);
        device->ordinal = lists_all ? device->rank : device->ordinal;
    } else if (is_left_out && api == BERTH_CUDA && cuda_is_filtered) {
        device->hidden_by = "CUDA_VISIBLE_DEVICES";
    } else if (is_left_out && api == BERTH_LEVEL_ZERO && is_masked) {
        device->hidden_by = "ZE_AFFINITY_MASK";
    }
}

void brt_settle_visibility(brt_report *report) {
    for (int i = 0; i < report->count; i++) {
        brt_device *device = report->devices[i];
        int api = brt_native_api(device->shown.vendor);
        if (api >= 0) {
            defer_to_runtime(report, device, api);
        }
        if (device->hidden_by) {
            explain(report, device);
        }
    }
}
