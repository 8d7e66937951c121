/* From the outcomes of a device's checks to its status. */
#include "assess/steps.h"

#include "assess/clients.h"
#include "vendor/cuda_probe.h"
#include "vendor/hip.h"

static bool found_it_full(int api, const brt_fact_prefix *check) {
    int64_t code = brt_fact_number(check, "code");
    return (api == BERTH_CUDA && (code == CUDA_NO_MEMORY || code == CUDA_UNAVAILABLE)) ||
           (api == BERTH_HIP && code == HIP_NO_MEMORY);
}

static berth_verdict judge_check(brt_report *report, brt_device *device, int api) {
    brt_fact_prefix check = brt_check_prefix(device, api);
    const char *title = brt_probe_titles[api];
    char what[600];
    brt_describe_outcome(&check, what, sizeof what);
    if (brt_ended_as(&check, "")) {
        return device->is_mistargeted && api != BERTH_VULKAN && check.facts
                   ? BERTH_UNUSABLE
                   : device->shown.apis[api].status;
    }
    if (brt_ended_as(&check, "done") || brt_fact_is(&check, "stage", "release")) {
        return BERTH_USABLE;
    }
    if (found_it_full(api, &check)) {
        char holder[BRT_HOLDER_BYTES];
        brt_name_holder(report, device, holder, sizeof holder);
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "busy",
                        device->shown.integrated == 1
                            ? "The page cache may be in the way: sync && echo 3 | sudo tee "
                              "/proc/sys/vm/drop_caches"
                            : "Wait for the programs that hold it, or use another GPU.",
                        "It is full or taken for now: %s %s.%s", title, what, holder);
        return BERTH_BUSY;
    }
    bool blames_compiler =
        brt_fact_is(&check, "stage", "compile") && !brt_ended_as(&check, "timeout");
    if (brt_ended_as(&check, "skipped") || blames_compiler) {
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "not-checked",
                        blames_compiler ? "Install a ROCm whose hiprtc knows this GPU."
                                        : "Supply what is missing, and ask again.",
                        "No kernel was tried: %s %s.", title, what);
        return BERTH_UNCHECKED;
    }
    brt_add_probe_problem(report, device, api, &check);
    return brt_ended_as(&check, "timeout") ? BERTH_UNCHECKED : BERTH_UNUSABLE;
}

/* Whether the API gave its whole list, or is not installed. */
static bool has_answered(const brt_fact_prefix *list) {
    return brt_ended_as(list, "done") ||
           (brt_ended_as(list, "skipped") && brt_fact_is(list, "stage", "load"));
}

static bool has_error(const brt_device *device) {
    return device->problems.count > 0 && device->problems.items[0].severity == BERTH_SEVERITY_ERROR;
}

/* The status of a device on which no check has an outcome. */
static berth_verdict judge_unlisted(brt_report *report, brt_device *device) {
    bool was_tried = false;
    bool is_open = false;
    for (int api = 0; api < BRT_COMPUTE_APIS; api++) {
        brt_fact_prefix list = brt_probe_prefix(report, api);
        if (!brt_could_serve(report, device, api)) {
            continue;
        }
        if (brt_ended_as(&list, "timeout")) {
            brt_add_probe_problem(report, device, api, &list);
        }
        was_tried = true;
        is_open |= brt_check_prefix(device, api).facts ||
                   !(has_answered(&list) || brt_lists("failed crashed", brt_outcome(&list)));
    }
    if (!was_tried || is_open) {
        return BERTH_UNCHECKED;
    }
    if (!has_error(device)) {
        brt_explain_missing_runtime(report, device, BERTH_SEVERITY_ERROR);
    }
    return BERTH_UNUSABLE;
}

static berth_verdict judge_device(brt_report *report, brt_device *device) {
    unsigned seen = 0;
    for (int api = 0; api < BRT_COMPUTE_APIS; api++) {
        if (brt_could_serve(report, device, api)) {
            device->shown.apis[api].status = judge_check(report, device, api);
            seen |= 1U << device->shown.apis[api].status;
        }
    }
    brt_fact_prefix product = brt_check_prefix(device, BRT_ROCBLAS);
    if (device->hidden_by) {
        return BERTH_HIDDEN;
    }
    if (device->is_rejected) {
        return BERTH_UNUSABLE;
    }
    if (device->is_in_doubt) {
        return BERTH_UNCHECKED;
    }
    if (seen >> BERTH_USABLE & 1 || brt_fact(&product, "multiplied")) {
        return BERTH_USABLE;
    }
    if (device->is_broken) {
        return BERTH_UNUSABLE;
    }
    if (device->is_busy || seen >> BERTH_BUSY & 1) {
        return BERTH_BUSY;
    }
    return seen >> BERTH_UNUSABLE & 1 ? BERTH_UNUSABLE : judge_unlisted(report, device);
}

static void note_other_apis(brt_report *report, brt_device *device) {
    int native = brt_native_api(device->shown.vendor);
    if (native < 0 || !brt_could_serve(report, device, native)) {
        return;
    }
    brt_fact_prefix list = brt_probe_prefix(report, native);
    if (has_answered(&list) && !brt_check_prefix(device, native).facts &&
        !device->records[BRT_ROCBLAS].facts && !has_error(device)) {
        brt_explain_missing_runtime(report, device, BERTH_SEVERITY_ADVICE);
    }
    const char *ordinals = brt_fact(&report->environment, "GPU_DEVICE_ORDINAL");
    if (ordinals && native == BERTH_HIP && brt_could_serve(report, device, BERTH_OPENCL) &&
        !device->records[BERTH_OPENCL].facts) {
        brt_add_problem(report, device, BERTH_SEVERITY_ADVICE, "hidden",
                        "To use it: unset GPU_DEVICE_ORDINAL",
                        "GPU_DEVICE_ORDINAL='%.200s' may be what hides it from OpenCL.", ordinals);
    }
}

void brt_give_verdict(brt_report *report, brt_device *device) {
    berth_device *shown = &device->shown;
    shown->status = judge_device(report, device);
    for (int api = 0; api < BRT_COMPUTE_APIS; api++) {
        const bool was_left_alone =
            shown->status == BERTH_BUSY ||
            (device->is_busy && api != BERTH_VULKAN && device->records[api].facts);
        if (shown->status == BERTH_HIDDEN) {
            shown->apis[api].status = BERTH_HIDDEN;
        } else if (was_left_alone && shown->apis[api].status == BERTH_UNCHECKED) {
            shown->apis[api].status = BERTH_BUSY;
        }
    }
    if (shown->status == BERTH_USABLE) {
        note_other_apis(report, device);
    }
    shown->eligible =
        brt_is_served(report, device) &&
        (shown->status == BERTH_USABLE || (shown->status == BERTH_UNCHECKED && !has_error(device)));
}
