#include "assess/choice.h"

#include "assess/device.h"
#include "assess/windows.h"

#include <stdio.h>
#include <string.h>

static bool is_native_usable(const berth_device *device) {
    int api = brt_native_api(device->vendor);
    return api >= 0 && device->apis[api].status == BERTH_USABLE;
}

/* A vendor's variable governs its own runtime and its OpenCL, but not Vulkan. */
static bool is_selected_through_vulkan(const brt_report *report, const brt_device *device) {
    return report->apis == 1U << BERTH_VULKAN || device->shown.vendor == BERTH_OTHER_VENDOR;
}

int64_t brt_room_for_choice(const brt_report *report, const brt_device *device) {
    const berth_memory *memory = &device->shown.memory;
    const bool is_apu = device->shown.vendor == BERTH_AMD && device->shown.integrated == 1;
    if (memory->vulkan_budget.bytes >= 0 &&
        (memory->available.bytes < 0 || (is_apu && is_selected_through_vulkan(report, device)))) {
        return memory->vulkan_budget.bytes;
    }
    return memory->available.bytes >= 0 ? memory->available.bytes : memory->capacity.bytes;
}

const char *brt_obstacle_to_choice(const brt_report *report, const brt_device *device) {
    const berth_device *shown = &device->shown;
    brt_fact_prefix build = brt_prefix_at(report->facts, "build/");
    bool is_for_amd = brt_fact(&build, "rocblas");
    bool is_for_nvidia = brt_fact(&report->asked, "cuda_archs");
    if ((is_for_amd || is_for_nvidia) && !(is_for_amd && shown->vendor == BERTH_AMD) &&
        !(is_for_nvidia && shown->vendor == BERTH_NVIDIA)) {
        return "The build is for another vendor's GPUs.";
    }
    if (!shown->eligible) {
        return shown->problem_count && brt_is_served(report, device)
                   ? shown->problems->reason
                   : "None of the APIs that were named serves it.";
    }
    if (report->is_windows && shown->vendor == BERTH_AMD &&
        !is_selected_through_vulkan(report, device) && !brt_knows_windows_hip_order(report)) {
        return "Only HIP can say what its number is. Ask without --quick, and with neither "
               "HIP_VISIBLE_DEVICES nor CUDA_VISIBLE_DEVICES set; or use --api vulkan.";
    }
    bool is_selectable = is_selected_through_vulkan(report, device)
                             ? shown->apis[BERTH_VULKAN].index >= 0
                             : device->ordinal >= 0 || brt_is_mig_slice(device);
    return is_selectable ? NULL : "No variable is known to select it.";
}

/* An integrated GPU has the larger memory as a rule, and is the slower. */
static bool is_better(const brt_report *report, const brt_device *first, const brt_device *second) {
    const berth_device *a = &first->shown;
    const berth_device *b = &second->shown;
    if (a->status != b->status) {
        return a->status == BERTH_USABLE;
    }
    if ((a->integrated == 1) != (b->integrated == 1)) {
        return b->integrated == 1;
    }
    if (is_native_usable(a) != is_native_usable(b)) {
        return is_native_usable(a);
    }
    return brt_room_for_choice(report, first) > brt_room_for_choice(report, second);
}

static int rank_devices(const brt_report *report, const brt_device **ranked) {
    int count = 0;
    for (int i = 0; i < report->count; i++) {
        const brt_device *device = report->devices[i];
        if (!brt_obstacle_to_choice(report, device)) {
            int at = count++;
            for (; at > 0 && is_better(report, device, ranked[at - 1]); at--) {
                ranked[at] = ranked[at - 1];
            }
            ranked[at] = device;
        }
    }
    return count;
}

/* The host's memory is one pool, from which each device that shares it takes its need. */
static bool has_room(const brt_report *report, const brt_choice *choice, const brt_device *device,
                     int64_t need) {
    const char *own_pool = device->shown.memory.pool;
    int sharers = 1;
    for (int i = 0; i < choice->count; i++) {
        sharers += !strcmp(choice->devices[i]->shown.memory.pool, own_pool);
    }
    int64_t room = brt_room_for_choice(report, device);
    bool has_host_pool = !strcmp(own_pool, "host") && report->ram_available >= 0;
    int64_t pool = sharers > 1 && has_host_pool ? report->ram_available : room;
    return need == 0 || (room >= need && pool / sharers >= need);
}

static brt_setting *add_setting(brt_choice *choice, const char *name, const char *value) {
    brt_setting *setting = &choice->settings[choice->setting_count++];
    setting->name = name;
    stpcpy(setting->value, value);
    return setting;
}

static void append_text(brt_setting *setting, const char *item) {
    char *end = strchr(setting->value, '\0');
    stpcpy(stpcpy(end, end > setting->value ? "," : ""), item);
}

static void append_number(brt_setting *setting, int number) {
    char digits[16];
    snprintf(digits, sizeof digits, "%d", number);
    append_text(setting, digits);
}

static bool all_have_uuids(const brt_choice *choice) {
    bool have = true;
    for (int i = 0; i < choice->count; i++) {
        const char *uuid = choice->devices[i]->shown.uuid;
        have &= strlen(uuid) > 4 && !uuid[strspn(uuid, "GPUMI-0123456789abcdefABCDEF")];
    }
    return have;
}

/* CUDA's default order is its own secret, so numbers go by address. */
static int position_on_bus(const brt_report *report, const brt_device *device) {
    int position = 0;
    for (brt_device *const *other = report->devices; (*other)->address != device->address;
         other++) {
        position += (*other)->shown.vendor == BERTH_NVIDIA && (*other)->ordinal >= 0;
    }
    return position;
}

static void select_by_vendor(const brt_report *report, brt_choice *choice) {
    static const char *const names[] = {"", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                        "ZE_AFFINITY_MASK"};
    berth_vendor vendor = choice->devices[0]->shown.vendor;
    bool by_uuid = vendor != BERTH_INTEL && all_have_uuids(choice);
    brt_setting *list = add_setting(
        choice, vendor == BERTH_AMD && report->is_windows ? "HIP_VISIBLE_DEVICES" : names[vendor],
        "");
    for (int i = 0; i < choice->count; i++) {
        const brt_device *device = choice->devices[i];
        if (by_uuid) {
            append_text(list, device->shown.uuid);
        } else {
            append_number(list, vendor == BERTH_NVIDIA ? position_on_bus(report, device)
                                                       : device->ordinal);
        }
    }
    if (vendor == BERTH_NVIDIA && !by_uuid) {
        add_setting(choice, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    }
}

/* These number what ROCr leaves, so an old value would now hide the very devices that were chosen.
 */
static void reset_later_filters(const brt_report *report, brt_choice *choice) {
    const brt_fact_prefix *environment = &report->environment;
    const char *const stale[] = {brt_fact(environment, "HIP_VISIBLE_DEVICES") ||
                                         brt_fact(environment, "CUDA_VISIBLE_DEVICES")
                                     ? "HIP_VISIBLE_DEVICES"
                                     : NULL,
                                 brt_fact(environment, "GPU_DEVICE_ORDINAL") ? "GPU_DEVICE_ORDINAL"
                                                                             : NULL};
    for (int k = 0; k < 2; k++) {
        brt_setting *list = stale[k] ? add_setting(choice, stale[k], "") : NULL;
        for (int i = 0; list && i < choice->count; i++) {
            append_number(list, i);
        }
    }
}

static void write_settings(const brt_report *report, brt_choice *choice) {
    if (is_selected_through_vulkan(report, choice->devices[0])) {
        brt_setting *list = add_setting(choice, "GGML_VK_VISIBLE_DEVICES", "");
        for (int i = 0; i < choice->count; i++) {
            append_number(list, choice->devices[i]->shown.apis[BERTH_VULKAN].index);
        }
        return;
    }
    select_by_vendor(report, choice);
    if (choice->devices[0]->shown.vendor == BERTH_AMD && !report->is_windows) {
        reset_later_filters(report, choice);
    }
}

void brt_choose_devices(const brt_report *report, const brt_wish *wish, brt_choice *choice) {
    const brt_device *ranked[BRT_MOST_DEVICES];
    int count = rank_devices(report, ranked);
    choice->count = choice->setting_count = 0;
    for (int first = 0; first < count; first++) {
        if (!has_room(report, choice, ranked[first], wish->need_bytes)) {
            continue;
        }
        choice->devices[choice->count++] = ranked[first];
        for (int i = first + 1; i < count && choice->count != wish->count; i++) {
            if (ranked[i]->shown.vendor == ranked[first]->shown.vendor &&
                has_room(report, choice, ranked[i], wish->need_bytes)) {
                choice->devices[choice->count++] = ranked[i];
            }
        }
        if (choice->count >= wish->count) {
            write_settings(report, choice);
            return;
        }
        choice->count = 0;
    }
}
