/* Whether somebody else's build will run on a card. No target is refused on principle. */
#include "assess/override.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef struct {
    int capability;
    bool has_ptx;
    char variant; /* 'a' for one model alone, 'f' for its family */
} cuda_target;

/* Takes the spellings of nvcc, CMake and PyTorch: sm_90a, compute_75, 86-real, 8.6+PTX. */
static bool read_cuda_target(const char *text, cuda_target *target) {
    const char *virtual = brt_after(text, "compute_");
    const char *real = brt_after(text, "sm_");
    const char *digits = virtual ? virtual : real ? real : text;
    int parts[3];
    const char *rest = brt_parse_version(digits, parts);
    if (!rest) {
        return false;
    }
    bool is_dotted = memchr(digits, '.', (size_t)(rest - digits));
    *target = (cuda_target){is_dotted ? 10 * parts[0] + parts[1] : parts[0], virtual, 0};
    if (*rest == 'a' || *rest == 'f') {
        target->variant = *rest++;
    }
    target->has_ptx |= !strcasecmp(rest, "+PTX") || !strcmp(rest, "-virtual");
    return target->capability >= 10 && target->capability < 1000 && parts[1] < 10 && !parts[2] &&
           (!*rest || !strcasecmp(rest, "+PTX") || brt_lists("-real -virtual", rest));
}

/* Machine code runs on later models of its major version. PTX runs on anything later. */
static bool runs_on(const cuda_target *target, int capability) {
    if (target->variant == 'a' || capability < target->capability) {
        return capability == target->capability;
    }
    return capability / 10 == target->capability / 10 || (target->has_ptx && !target->variant);
}

berth_status brt_cuda_build_runs(const char *archs, int capability, bool *runs,
                                 berth_error *error) {
    int count = 0;
    *runs = false;
    for (char item[32]; brt_next_item(&archs, ",; ", item, sizeof item);) {
        cuda_target target;
        if (*item && !read_cuda_target(item, &target)) {
            return brt_fail(error, BERTH_BAD_OPTION,
                            "'%s' is not a CUDA architecture such as 86, 8.6, sm_86 or 90+PTX",
                            item);
        }
        count += *item != '\0';
        *runs |= *item && runs_on(&target, capability);
    }
    return count ? BERTH_OK
                 : brt_fail(error, BERTH_BAD_OPTION, "the list of CUDA architectures is empty");
}

static void diagnose_cuda_build(brt_report *report, brt_device *device, const char *archs) {
    int capability = brt_capability(device);
    bool runs;
    if (brt_cuda_build_runs(archs, capability, &runs, NULL) || runs) {
        return;
    }
    if (capability < 0) {
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "build-unknown",
                        "Install NVIDIA's driver.",
                        "Its compute capability is unknown, so the build could not be judged.");
        return;
    }
    char remedy[200];
    snprintf(remedy, sizeof remedy,
             "Use a build%s that has sm_%d: cmake -DCMAKE_CUDA_ARCHITECTURES=%d",
             capability < 50   ? " made with CUDA 11 or older"
             : capability < 75 ? " made with CUDA 12, since CUDA 13 cannot make one,"
                               : "",
             capability, capability);
    device->is_rejected = true;
    brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "build-lacks-target", remedy,
                    "A build for %.200s has no code that an sm_%d can run, so its first kernel "
                    "would fail. Only an entry marked +PTX serves later generations.",
                    archs, capability);
}

static const char *generic_target(const char *target) {
    static const char *const families[][2] = {
        {"gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c "},
        {"gfx9-4-generic", "gfx942 gfx950 "},
        {"gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013 "},
        {"gfx10-3-generic", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 "},
        {"gfx11-generic", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 "},
        {"gfx12-generic", "gfx1200 gfx1201 "}};
    for (size_t i = 0; i < BRT_LENGTH(families); i++) {
        if (brt_lists(families[i][1], target)) {
            return families[i][0];
        }
    }
    return "";
}

static void reject(brt_report *report, brt_device *device, const char *targets, const char *code,
                   const char *what) {
    const brt_override *override = brt_sound_override(device->arch);
    char remedy[BRT_REMEDY_BYTES];
    if (override && brt_lists(targets, override->target) &&
        strcmp(device->target, override->target) != 0) {
        brt_spell_override(report, device, remedy, sizeof remedy);
    } else {
        snprintf(remedy, sizeof remedy,
                 "Use a build that has %s, or keep this card from it with: eval \"$(berth pick "
                 "--rocblas DIR)\"",
                 *device->target ? device->target : "its target");
    }
    brt_fact_prefix build = brt_prefix_at(report->facts, "build/");
    device->is_rejected = true;
    brt_add_problem(report, device, BERTH_SEVERITY_ERROR, code, remedy, "The rocBLAS in %.200s %s.",
                    brt_fact(&build, "rocblas"), what);
}

/* The files come first, because a target that they lack makes rocBLAS abort. That they have it is
 * no proof, so then the outcome of the trial decides. */
static void diagnose_rocblas(brt_report *report, brt_device *device, const brt_fact_prefix *build) {
    const char *targets = brt_fact(build, "rocblas_targets");
    bool is_named = brt_lists(targets, device->target);
    char what[700];
    if (targets && *device->target && !is_named && !brt_lists(targets, "any") &&
        !brt_lists(targets, generic_target(device->target))) {
        snprintf(what, sizeof what, "has no kernels for %s and would abort. It has: %.*s",
                 device->target, *targets ? (int)strlen(targets) - 1 : 4,
                 *targets ? targets : "none");
        reject(report, device, targets, "build-lacks-target", what);
        return;
    }
    brt_fact_prefix list = brt_probe_prefix(report, BRT_ROCBLAS);
    brt_fact_prefix trial = brt_check_prefix(device, BRT_ROCBLAS);
    const brt_fact_prefix *outcome =
        brt_ended_as(&trial, "") && !brt_ended_as(&list, "done") ? &list : &trial;
    brt_describe_outcome(outcome, what, sizeof what);
    if (brt_lists("crashed garbled", brt_outcome(outcome)) || brt_ended_as(&trial, "failed")) {
        reject(report, device, targets, "build-fails", what);
    } else if (brt_ended_as(outcome, "timeout")) {
        brt_add_probe_problem(report, device, BRT_ROCBLAS, outcome);
        device->is_in_doubt = true;
    } else if (brt_ended_as(&list, "failed") || (!is_named && !brt_ended_as(&trial, "done"))) {
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "build-unknown",
                        "Name the folder that holds librocblas.so, and ask without --quick.",
                        "That rocBLAS was not tried on it%s%s.",
                        brt_ended_as(&list, "failed") ? ": it " : ", and its files do not settle ",
                        brt_ended_as(&list, "failed") ? what : "whether it would run");
    }
}

void brt_diagnose_build(brt_report *report, brt_device *device) {
    brt_fact_prefix build = brt_prefix_at(report->facts, "build/");
    const char *archs = brt_fact(&report->asked, "cuda_archs");
    if (device->hidden_by || device->is_broken) {
        return;
    }
    if (device->shown.vendor == BERTH_NVIDIA && archs) {
        diagnose_cuda_build(report, device, archs);
    } else if (device->shown.vendor == BERTH_AMD && brt_fact(&build, "rocblas")) {
        diagnose_rocblas(report, device, &build);
    }
}
