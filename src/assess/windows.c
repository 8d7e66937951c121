#include "assess/windows.h"

#include "assess/problems.h"
#include "assess/wddm.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "observe/wddm.h"
#include "vendor/cuda_probe.h"
#include "vendor/nvml.h"

#include <stdio.h>
#include <string.h>

/* Windows promises no more than RAM and the page file can hold, so an allocation fails at the
 * commit limit even while RAM is free. */
void brt_assess_windows_host(brt_report *report) {
    berth_host *host = &report->host;
    const int64_t ram = brt_fact_number(&report->system, "ram_available");
    const int64_t commit = brt_fact_number(&report->system, "commit_available");
    const bool commit_binds = commit >= 0 && commit < ram;
    host->total_bytes = brt_fact_number(&report->system, "ram_total");
    host->available_bytes = report->ram_available = commit_binds ? commit : ram;
    host->limited_by = commit_binds ? "commit" : ram >= 0 ? "ram" : "";
    host->swap_free_bytes = commit < 0 || ram < 0 ? BERTH_UNKNOWN : brt_max(commit - ram, 0);
    host->cgroup_limit_bytes = host->huge_pages_free_bytes = BERTH_UNKNOWN;
}

int64_t brt_windows_hip_order(const brt_device *device) {
    return device->shown.integrated != 1;
}

bool brt_is_whole_windows_list(const brt_report *report) {
    const brt_fact_prefix list = brt_probe_prefix(report, BERTH_HIP);
    return report->is_windows && brt_ended_as(&list, "done") &&
           brt_fact_number(&list, "count") > 0 &&
           !brt_fact(&report->environment, "HIP_VISIBLE_DEVICES") &&
           !brt_fact(&report->environment, "CUDA_VISIBLE_DEVICES");
}

bool brt_knows_windows_hip_order(const brt_report *report) {
    int count = 0;
    for (int i = 0; i < report->count; i++) {
        count += report->devices[i]->shown.vendor == BERTH_AMD;
    }
    return count == 1 || brt_is_whole_windows_list(report);
}

void brt_diagnose_wddm(brt_report *report) {
    const brt_fact_prefix adapters = brt_prefix_at(report->facts, BRT_ADAPTERS);
    if (brt_ended_as(&adapters, "") || brt_ended_as(&adapters, "done") ||
        brt_fact_is(&adapters, "stage", "start")) {
        return;
    }
    char what[600];
    brt_describe_outcome(&adapters, what, sizeof what);
    brt_add_problem(report, NULL, BERTH_SEVERITY_ERROR, "adapters-unlisted",
                    "Update the graphics drivers, and restart. Device Manager marks one that has "
                    "not started.",
                    "DXGI %s. So a GPU that no other API lists is missing here.", what);
}

static double gib(int64_t bytes) {
    return (double)bytes / (double)BRT_GIB;
}

static void diagnose_usage(brt_report *report, brt_device *device) {
    const berth_figure *available = &device->shown.memory.available;
    if (available->bytes < 0) {
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "usage-unknown",
                        "Task Manager's Performance page shows what is in use.",
                        "Windows gave neither its budget nor its use, and the runtime's own free "
                        "figure ignores other programs. The free figure is unknown.");
    } else if (device->adapter.facts && !brt_knows_adapter_use(device) &&
               device->shown.vendor != BERTH_NVIDIA) {
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "usage-unknown",
                        "If Task Manager shows no GPU memory either, rebuild the counters as an "
                        "administrator: lodctr /R",
                        "The GPU performance counters gave nothing, so the free figure may not "
                        "allow for all that other programs hold.");
    }
}

void brt_diagnose_adapter(brt_report *report, brt_device *device) {
    const int64_t dedicated = brt_fact_number(&device->adapter, "dedicated");
    diagnose_usage(report, device);
    if (device->shown.integrated == 1 && dedicated > 64 * BRT_GIB) {
        brt_add_problem(
            report, device, BERTH_SEVERITY_ADVICE, "large-carve-out",
            "Use the newest driver, and prefer one large allocation to several. If "
            "loading still fails, give graphics 64 GB, and the GPU will share the rest.",
            "The firmware gives it %.0f GiB, but some drivers do not deliver that. "
            "They put later allocations in shared memory, or fail near 64 GiB.",
            gib(dedicated));
    }
}

void brt_diagnose_windows_override(brt_report *report, brt_device *device) {
    if (brt_fact(&report->environment, "HSA_OVERRIDE_GFX_VERSION")) {
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "override-ignored",
                        "Use a build that has kernels for this GPU, or one for Vulkan.",
                        "HSA_OVERRIDE_GFX_VERSION has no effect on Windows.");
    }
}

void brt_explain_on_windows(int probe, const brt_fact_prefix *outcome, brt_diagnosis *found) {
    const int64_t code = brt_fact_number(outcome, "code");
    if (probe == BERTH_CUDA ? code == CUDA_MISMATCH
                            : probe == BERTH_NVML && code == NVML_MISMATCH) {
        found->code = "driver-mismatch";
    } else if (probe == BERTH_NVML && code == NVML_NO_DRIVER) {
        found->code = "driver-not-loaded";
    }
}

#define UPDATE "Install the newest graphics driver from its maker, and restart."

static const char *const remedies[][2] = {
    {"busy", "Close the programs that 'berth devices --processes' lists, or use another GPU."},
    {"driver-mismatch",
     "Restart, to finish the driver's update. If that does not help, reinstall it."},
    {"driver-not-loaded", "Enable the card in Device Manager, or reinstall its driver."},
    {"gpu-lost", "Look for nvlddmkm in Event Viewer's System log. Then restart."},
    {"no-probe", "Put berth-probe.exe beside libberth.dll or beside this program, and see that no "
                 "virus scanner has removed it."},
    {"no-runtime", UPDATE " It brings the runtimes, which one from Windows Update may lack."},
    {"probe-crashed", UPDATE},
    {"probe-failed", UPDATE},
    {"timeout", "If the machine is only slow, allow more time: set BERTH_TIMEOUT to 60. If that "
                "does not help, restart."},
    {"wrong-answer", "Undo any overclocking. " UPDATE},
};

/* These codes have several remedies, so each goes by the words that are only for Linux. */
static const char *const rewordings[][2] = {
    {"whose hiprtc", "Install AMD's HIP SDK, of the driver's release of HIP, and set HIP_PATH."},
    {"eval ", "Use a build that has kernels for this GPU, or one for Vulkan."},
    {"export ", "Use a build that has kernels for this GPU, or one for Vulkan."},
    {"librocblas.so", "Name the folder that holds rocblas.dll, and ask without --quick."},
};

bool brt_spell_windows_remedy(const brt_device *device, const char *code, const char *on_linux,
                              char text[BRT_REMEDY_BYTES]) {
    const char *variable = strstr(on_linux, "unset ");
    if (variable) {
        variable += strlen("unset ");
        snprintf(text, BRT_REMEDY_BYTES,
                 "To use it, in PowerShell: Remove-Item Env:%.64s. In cmd: set %.64s=", variable,
                 variable);
        return true;
    }
    if (device && strstr(on_linux, "nvidia-smi -i") && !strcmp(code, "compute-prohibited")) {
        snprintf(text, BRT_REMEDY_BYTES, "As an administrator: nvidia-smi -i %s -c DEFAULT",
                 brt_nvidia_smi_id(device));
        return true;
    }
    const char *found = NULL;
    for (size_t i = 0; i < BRT_LENGTH(remedies); i++) {
        found = strcmp(code, remedies[i][0]) ? found : remedies[i][1];
    }
    for (size_t i = 0; i < BRT_LENGTH(rewordings) && !found; i++) {
        found = strstr(on_linux, rewordings[i][0]) ? rewordings[i][1] : NULL;
    }
    return found && stpcpy(text, found);
}
