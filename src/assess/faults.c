/* Which devices a failed probe counts against. */
#include "assess/steps.h"

#include "vendor/cuda_probe.h"
#include "vendor/nvml.h"

/* A library left over on a machine with no such GPU complains, and that is no fault. */
static bool says_no_gpu(int probe, const brt_fact_prefix *outcome) {
    int64_t code = brt_fact_number(outcome, "code");
    if (probe == BERTH_NVML) {
        return code == NVML_NO_DRIVER;
    }
    return probe == BERTH_CUDA ? code == CUDA_IS_STUB : code >= 0 && probe < BERTH_OPENCL;
}

static bool is_served_by(const brt_device *device, int probe) {
    int native = brt_native_api(device->shown.vendor);
    return !device->hidden_by && !device->is_broken &&
           (probe == native || (probe == BERTH_NVML && native == BERTH_CUDA));
}

/* A fault of a vendor's own library goes to that vendor's devices, and any other to the machine. */
static void diagnose_probe(brt_report *report, int probe) {
    brt_fact_prefix outcome = brt_probe_prefix(report, probe);
    if (!brt_lists("failed crashed timeout garbled", brt_outcome(&outcome))) {
        return;
    }
    bool is_explained = false;
    for (int i = 0; i < report->count; i++) {
        brt_device *device = report->devices[i];
        if (is_served_by(device, probe)) {
            brt_add_probe_problem(report, device, probe, &outcome);
            if (!brt_ended_as(&outcome, "timeout") && !device->records[probe].facts) {
                device->shown.apis[probe].status = BERTH_UNUSABLE;
            }
            device->is_broken =
                probe == BERTH_NVML && brt_fact_number(&outcome, "code") == NVML_MISMATCH;
        }
        int native = brt_native_api(device->shown.vendor);
        is_explained |= native == (probe == BERTH_NVML ? BERTH_CUDA : probe);
    }
    if (!is_explained && !says_no_gpu(probe, &outcome)) {
        brt_add_probe_problem(report, NULL, probe, &outcome);
    }
}

/* NVML cannot say where a card is that it cannot open, so it is one that NVML did not list. */
static void diagnose_lost_card(brt_report *report, const char *error) {
    static const char remedy[] = "Look for its Xid in: sudo dmesg | grep -i xid. Then reboot.";
    bool is_placed = false;
    for (int i = 0; i < report->count; i++) {
        brt_device *device = report->devices[i];
        if (is_served_by(device, BERTH_NVML) && !device->records[BERTH_NVML].facts &&
            !device->records[BERTH_CUDA].facts) {
            is_placed = device->is_broken = true;
            brt_add_problem(report, device, BERTH_SEVERITY_ERROR, "gpu-lost", remedy,
                            "NVML cannot open it: error %s.", error);
        }
    }
    if (!is_placed) {
        brt_add_problem(report, NULL, BERTH_SEVERITY_ADVICE, "gpu-lost", remedy,
                        "NVML cannot open one of the cards that it counts: error %s.", error);
    }
}

void brt_diagnose_probes(brt_report *report) {
    diagnose_probe(report, BERTH_NVML);
    for (brt_fact_prefix card = {0}; brt_next_prefix(report->facts, "nvml/", &card);) {
        if (brt_fact(&card, "error")) {
            diagnose_lost_card(report, brt_fact(&card, "error"));
            break;
        }
    }
    for (int api = 0; api < BRT_COMPUTE_APIS; api++) {
        if (report->apis >> api & 1) {
            diagnose_probe(report, api);
        }
    }

    brt_fact_prefix first = brt_probe_prefix(report, BERTH_NVML);
    if (brt_fact(&first, "privileged") && brt_fact(&report->system, "library_path")) {
        brt_add_problem(report, NULL, BERTH_SEVERITY_ADVICE, "library-path-ignored",
                        "List the runtimes' folders in /etc/ld.so.conf.d and run 'sudo ldconfig', "
                        "or: sudo setcap -r \"$(command -v berth-probe)\"",
                        "berth-probe has been given a capability, so its loader ignores "
                        "LD_LIBRARY_PATH, and may miss a runtime that other programs find.");
    }
    if (brt_fact_is(&first, "stage", "start")) {
        brt_add_problem(report, NULL, BERTH_SEVERITY_ERROR, "no-probe",
                        "Install berth-probe beside libberth or beside this program.",
                        "berth-probe could not be started, so no device was checked: %s.",
                        brt_fact_or(&first, "message", "no reason was given"));
    }
}
