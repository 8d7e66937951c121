/* HSA_OVERRIDE_GFX_VERSION: what it does as set, and when it would help. Berth never tries one. */
#include "assess/override.h"

#include "assess/windows.h"
#include "base/memory.h"
#include "vendor/hip.h"

#include <stdio.h>
#include <string.h>

#define VARIABLE "HSA_OVERRIDE_GFX_VERSION"

/* Targets with a relative of the same instruction set and register file. */
static const struct {
    const char *targets;
    brt_override override;
} relatives[] = {
    {"gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 ", {"gfx1030", "10.3.0"}},
    {"gfx1011 gfx1012 gfx1013 ", {"gfx1010", "10.1.0"}},
    {"gfx1101 ", {"gfx1100", "11.0.0"}},
    {"gfx1103 ", {"gfx1102", "11.0.2"}},
    {"gfx90c ", {"gfx900", "9.0.0"}},
};

const brt_override *brt_sound_override(const char *target) {
    for (size_t i = 0; i < BRT_LENGTH(relatives); i++) {
        if (brt_lists(relatives[i].targets, target)) {
            return &relatives[i].override;
        }
    }
    return NULL;
}

/* The runtime numbers only the nodes that the process can open. */
static int runtime_node_number(const brt_report *report, const brt_device *device) {
    int number = 0;
    for (int node = 0; node < device->kfd_node; node++) {
        const brt_fact_prefix facts = brt_prefix_at(report->facts, "kfd/%d/", node);
        char render[32];
        snprintf(render, sizeof render, "dri/renderD%d",
                 (int)brt_fact_field(&facts, "properties", "drm_render_minor"));
        number += brt_fact(&facts, "properties") &&
                  !brt_lists("missing blocked", brt_node_access(report, render));
    }
    return number;
}

/* Whether the runtime reads a variable for each node, as it does from 6.3 on: 0, 1 or unknown. */
static int reads_node_variables(const brt_device *device) {
    const brt_fact_prefix runtime = device->records[BRT_ROCBLAS].facts
                                        ? device->records[BRT_ROCBLAS]
                                        : brt_native_record(device);
    const int64_t version = brt_hip_version(&runtime);
    return version < 0 ? BERTH_UNKNOWN : version >= brt_hip_release(6, 3);
}

static bool has_unlike_neighbour(const brt_report *report, const brt_device *device) {
    bool has = false;
    for (int i = 0; i < report->count; i++) {
        const brt_device *other = report->devices[i];
        has |= other->kfd.facts && other->ordinal >= 0 && strcmp(other->arch, device->arch) != 0;
    }
    return has && device->kfd.facts && device->ordinal >= 0;
}

/* The plain variable applies to every GPU, so another model must be left out of it or hidden. */
void brt_spell_override(const brt_report *report, const brt_device *device, char *text,
                        size_t bytes) {
    char setting[128] = VARIABLE;
    if (has_unlike_neighbour(report, device) && reads_node_variables(device) == 1) {
        snprintf(setting, sizeof setting, VARIABLE "_%d", runtime_node_number(report, device));
    } else if (has_unlike_neighbour(report, device)) {
        snprintf(setting, sizeof setting, "ROCR_VISIBLE_DEVICES=%d " VARIABLE, device->ordinal);
    }
    const brt_override *override = brt_sound_override(device->arch);
    snprintf(text, bytes,
             "It can usually pass for a %s. In the environment of the program itself (a service "
             "does not see your shell's): export %s=%s",
             override->target, setting, override->version);
}

/* Exactly three decimal fields. */
static bool read_version(const char *value, char *target, size_t bytes) {
    int parts[3];
    const char *end = brt_parse_version(value, parts);
    if (!end || *end || strchr(value, '.') == strrchr(value, '.') || parts[0] > 63 ||
        parts[1] > 255 || parts[2] > 255) {
        return false;
    }
    snprintf(target, bytes, "gfx%d%x%x", parts[0], (unsigned)parts[1], (unsigned)parts[2]);
    return true;
}

/* The last digit is the stepping. RDNA 3 and 3.5 share an instruction set; each Instinct has its
 * own. */
static bool is_same_generation(const char *a, const char *b) {
    static const char instincts[] = "gfx908 gfx90a gfx940 gfx941 gfx942 gfx950 ";
    size_t length = strlen(a);
    if (length != strlen(b) || brt_lists(instincts, a) || brt_lists(instincts, b)) {
        return false;
    }
    return !strncmp(a, b, brt_after(a, "gfx11") ? 5 : length - 1);
}

/* What AMD's runtime takes the card for. Its OpenCL gives that as the device's name. */
static bool read_reported_target(const brt_device *device, char *target, size_t bytes) {
    const brt_fact_prefix hip = brt_native_record(device);
    const char *name = brt_fact_or(&device->records[BERTH_OPENCL], "name", "");
    const char *reported = brt_fact_or(&hip, "arch", brt_after(name, "gfx") ? name : NULL);
    if (reported) {
        snprintf(target, bytes, "%.*s", (int)strcspn(reported, ":"), reported);
    }
    return reported;
}

/* Where the release is unknown, the runtime's target shows whether it took the node's own value. */
static bool is_ignored(const brt_device *device, const char *value) {
    char wanted[sizeof device->target];
    char reported[sizeof device->target];
    if (reads_node_variables(device) != BERTH_UNKNOWN) {
        return !reads_node_variables(device);
    }
    return read_version(value, wanted, sizeof wanted) &&
           read_reported_target(device, reported, sizeof reported) && strcmp(wanted, reported) != 0;
}

static void judge_override(brt_report *report, brt_device *device, const char *variable,
                           const char *value) {
    char remedy[96];
    snprintf(remedy, sizeof remedy, "To stop it: unset %s", variable);
    if (!read_version(value, device->target, sizeof device->target)) {
        brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "bad-override", remedy,
                        "%s='%.100s' is not three decimal numbers such as 10.3.0 (gfx90a is "
                        "9.0.10), so AMD's runtime finds no GPU at all.",
                        variable, value);
        return;
    }
    /* The runtime's own word outranks these rules. */
    if (device->kfd.facts) {
        read_reported_target(device, device->target, sizeof device->target);
    }
    if (device->hidden_by || !device->kfd.facts || !*device->arch ||
        !strcmp(device->target, device->arch)) {
        return;
    }
    const brt_override *sound = brt_sound_override(device->arch);
    device->is_mistargeted = !is_same_generation(device->arch, device->target);
    const char *effect = device->is_mistargeted
                             ? " That is another instruction set, whose code can hang the GPU, so "
                               "Berth ran none through AMD's runtime."
                         : sound && !strcmp(sound->target, device->target)
                             ? ""
                             : " The two are not known to match, so some kernels may fail.";
    brt_add_problem(report, device,
                    device->is_mistargeted ? BERTH_SEVERITY_ERROR : BERTH_SEVERITY_ADVICE,
                    device->is_mistargeted ? "unsafe-override" : "override", remedy,
                    "%s=%s makes this %s pass for a %s.%s", variable, value, device->arch,
                    device->target, effect);
}

void brt_diagnose_override(brt_report *report, brt_device *device) {
    if (device->shown.vendor != BERTH_AMD) {
        return;
    }
    stpcpy(device->target, device->arch);
    if (report->is_windows) {
        brt_diagnose_windows_override(report, device);
        return;
    }
    char variable[48];
    snprintf(variable, sizeof variable, VARIABLE "_%d", runtime_node_number(report, device));
    const char *own =
        device->kfd.facts && device->ordinal >= 0 ? brt_fact(&report->environment, variable) : NULL;
    if (own && is_ignored(device, own)) {
        own = NULL;
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "override-ignored",
                        "Upgrade ROCm, or set " VARIABLE
                        " and hide the other models with ROCR_VISIBLE_DEVICES.",
                        "%s has no effect, since ROCm reads it only from 6.3 on.", variable);
    }
    if (!own) {
        stpcpy(variable, VARIABLE);
    }
    const char *value = brt_fact(&report->environment, variable);
    brt_fact_prefix build = brt_prefix_at(report->facts, "build/");
    if (value) {
        judge_override(report, device, variable, value);
    } else if (brt_sound_override(device->arch) && !brt_fact(&build, "rocblas") &&
               !brt_lists("gfx1012 gfx1101", device->arch)) {
        char remedy[BRT_REMEDY_BYTES];
        brt_spell_override(report, device, remedy, sizeof remedy);
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "uncommon-target", remedy,
                        "Most builds of rocBLAS and PyTorch have no kernels for %s. 'berth doctor "
                        "--rocblas DIR' tells whether yours has.",
                        device->arch);
    }
}
